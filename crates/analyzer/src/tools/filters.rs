//! The text filters that builds pick flags and platforms with. What they can't do is unknown output.

use super::Model;
use super::options::{self, Parsed};
use crate::eval::shell::arithmetic;
use crate::eval::{Command, Evaluator, Exit, Status};
use crate::source::{Gap, Text, UNKNOWN, from_posix, pattern};

/// The options of `grep` that have a model, and those that change only what it prints.
const PLAIN_GREP: &str = "-E -F -G -I -P -a -c -e -h -i -m -o -q -s -v -w -x --color --colour --line-buffered --quiet --silent --text";
const DECORATING_GREP: &str = "-A -B -C -H -b -n";

type Filter = fn(&Parsed, Vec<Text>) -> Option<Vec<Text>>;

pub(super) fn model_for(program: &str) -> Option<Model> {
    Some(match program {
        "cat" => |evaluator, command| {
            let parsed = options::parse(command.args(), "");
            let files = &parsed.operands;
            // `cat program > copy`
            if let ([file], true) = (&files[..], evaluator.generating) {
                evaluator.let_escape(&command.path(file));
            }
            let input = input(evaluator, command, files);
            if parsed.has_only("-u") { Exit::printing(input) } else { unknown_result(command, &input) }
        },
        "head" => |evaluator, command| {
            by_lines(evaluator, command, "-n -c", |parsed, lines| {
                Some(lines.into_iter().take(count(parsed)?).collect())
            })
        },
        "tail" => |evaluator, command| {
            by_lines(evaluator, command, "-n -c", |parsed, lines| {
                let first = parsed.value(&["-n"]).and_then(|first| first.as_str().strip_prefix('+'));
                let skipped = match first {
                    Some(first) => first.parse::<usize>().ok()?.saturating_sub(1),
                    None => lines.len().saturating_sub(count(parsed)?),
                };
                Some(lines.into_iter().skip(skipped).collect())
            })
        },
        "sort" | "uniq" => |evaluator, command| {
            by_lines(evaluator, command, "-k -t", if command.program() == "sort" { sort } else { unique })
        },
        "wc" => |evaluator, command| {
            by_lines(evaluator, command, "", |parsed, lines| {
                parsed.has(&["-l"]).then(|| vec![lines.len().to_string().as_str().into()])
            })
        },
        "cut" => |evaluator, command| by_lines(evaluator, command, "-d -f -c", cut),
        "grep" | "egrep" | "fgrep" => grep,
        "tr" => |_, command| translate(command).map_or_else(|| Exit::unmodelled(command), Exit::printing),
        "tee" => tee,
        "expr" => |_, command| {
            expr(command.args()).map_or_else(
                || Exit::unmodelled(command),
                |value| Exit {
                    status: Some(value != 0).into(),
                    ..Exit::line(value.to_string().as_str().into())
                },
            )
        },
        "seq" => |_, command| sequence(command.args()).map_or_else(|| Exit::unmodelled(command), Exit::line),
        _ => return None,
    })
}

/// The named files one after another, or else standard input.
pub(super) fn input(evaluator: &mut Evaluator, command: &Command, files: &[Text]) -> Text {
    let unknown = |what: String| Text::unknown(Gap::harmless(Some(command.at), what));
    let stdin = || command.stdin.clone().unwrap_or_else(|| unknown("this command's input".to_owned()));
    let mut read = |file: &Text| match evaluator.peek(&command.path(file)) {
        _ if file == "-" => stdin(),
        None if file == "/etc/apk/arch" => format!("{}\n", evaluator.machine.look().uname()).as_str().into(),
        Some(content) => content.text(),
        None => unknown(format!("the content of `{file}`")),
    };
    if files.is_empty() { stdin() } else { Text::join(files.iter().map(&mut read), "") }
}

fn unknown_result(command: &Command, input: &Text) -> Exit {
    let what = format!("the output of `{}`", command.program());
    Exit { status: Status::Presumed, stdout: Text::unknown(Gap::result_of(Some(command.at), what, [input])) }
}

pub(super) fn print_lines(lines: Vec<Text>) -> Exit {
    if lines.is_empty() { Exit::success() } else { Exit::line(Text::join(lines, "\n")) }
}

fn by_lines(evaluator: &mut Evaluator, command: &Command, with_value: &str, filter: Filter) -> Exit {
    let parsed = options::parse(command.args(), with_value);
    let input = input(evaluator, command, &parsed.operands);
    input
        .known()
        .and_then(|_| filter(&parsed, input.lines().collect()))
        .map_or_else(|| unknown_result(command, &input), print_lines)
}

fn count(parsed: &Parsed) -> Option<usize> {
    match (parsed.value(&["-n"]), parsed.options.first()) {
        (Some(count), _) => count.as_str().parse().ok().filter(|_| !count.as_str().starts_with('+')),
        (None, Some(option)) => option.words[0].as_str()[1..].parse().ok(),
        (None, None) => Some(10),
    }
}

fn sort(parsed: &Parsed, mut lines: Vec<Text>) -> Option<Vec<Text>> {
    let numbers = |line: &Text| {
        line.as_str()
            .split(|character: char| !character.is_ascii_digit())
            .map(|part| part.parse::<u64>().ok())
            .collect::<Vec<_>>()
    };
    lines.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    if parsed.has(&["-n", "-V"]) {
        lines.sort_by_key(numbers);
    }
    if parsed.has(&["-r"]) {
        lines.reverse();
    }
    if parsed.has(&["-u", "--unique"]) {
        lines.dedup_by(|a, b| a.as_str() == b.as_str());
    }
    parsed.has_only("-n -V -r -u -s --unique").then_some(lines)
}

fn unique(parsed: &Parsed, mut lines: Vec<Text>) -> Option<Vec<Text>> {
    lines.dedup_by(|a, b| a.as_str() == b.as_str());
    parsed.options.is_empty().then_some(lines)
}

fn cut(parsed: &Parsed, lines: Vec<Text>) -> Option<Vec<Text>> {
    let range = |part: &str| {
        let (from, to) = part.split_once('-').unwrap_or((part, part));
        Some(
            if from.is_empty() { 1 } else { from.parse().ok()? }..=if to.is_empty() {
                usize::MAX
            } else {
                to.parse().ok()?
            },
        )
    };
    let ranges: Vec<_> = parsed
        .value(&["-f", "-c"])
        .filter(|_| parsed.has_only("-c -d -f -s"))?
        .as_str()
        .split(',')
        .map(range)
        .collect::<Option<_>>()?;
    let delimiter =
        parsed.value(&["-d"]).and_then(|delimiter| delimiter.as_str().chars().next()).unwrap_or('\t');
    let pick = |parts: Vec<Text>, glue: &str| {
        Text::join(
            parts
                .iter()
                .zip(1..)
                .filter(|(_, index)| ranges.iter().any(|range| range.contains(index)))
                .map(|(part, _)| part),
            glue,
        )
    };
    let cut = |line: Text| match parsed.has(&["-c"]) {
        true => pick((0..line.len()).map(|at| line.slice(at..=at)).collect(), ""),
        false if line.as_str().contains(delimiter) => {
            pick(line.split(delimiter).collect(), &delimiter.to_string())
        }
        false => line,
    };
    let is_kept = |line: &Text| !parsed.has(&["-s"]) || line.as_str().contains(delimiter);
    Some(lines.into_iter().filter(is_kept).map(cut).collect())
}

fn grep(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), "-e -m -f -A -B -C");
    let mut wanted: Vec<&Text> = parsed.values(&["-e"]).collect();
    let files = &parsed.operands[usize::from(wanted.is_empty()).min(parsed.operands.len())..];
    wanted.extend(parsed.operands.first().filter(|_| files.len() < parsed.operands.len()));
    let input = input(evaluator, command, files);
    let (fixed, extended) = (
        parsed.has(&["-F"]) || command.program() == "fgrep",
        parsed.has(&["-E", "-P"]) || command.program() == "egrep",
    );
    let sources: Vec<String> = wanted
        .iter()
        .map(|word| if fixed { regex::escape(word.as_str()) } else { from_posix(word.as_str(), extended) })
        .collect();
    let (open, close) = if parsed.has(&["-x"]) {
        ("^", "$")
    } else if parsed.has(&["-w"]) {
        (r"(?:^|\W)", r"(?:\W|$)")
    } else {
        ("", "")
    };
    let regex = crate::source::regex(&format!(
        "{}{open}(?:{}){close}",
        if parsed.has(&["-i"]) { "(?i)" } else { "" },
        sources.join("|")
    ));
    let is_known = wanted.iter().all(|word| word.known().is_some())
        && parsed.has_only(&format!("{PLAIN_GREP} {DECORATING_GREP}"));
    let Some(regex) = regex.filter(|_| is_known && evaluator.spend(input.len() / 4)) else {
        return Exit { status: Status::Unknown, ..unknown_result(command, &input) };
    };
    let mut lines: Vec<Text> =
        input.lines().filter(|line| regex.is_match(line.as_str()) != parsed.has(&["-v"])).collect();
    // An unknown piece may be empty, and so match no `.`.
    let is_certain = |line: &Text| {
        let known = line.as_str().replace(UNKNOWN, "");
        line.known().is_some() || !parsed.has(&["-v"]) && !known.is_empty() && regex.is_match(&known)
    };
    let status =
        if lines.iter().any(is_certain) { Status::Success } else { input.known().map(|_| false).into() };
    lines.truncate(parsed.value(&["-m"]).and_then(|most| most.as_str().parse().ok()).unwrap_or(usize::MAX));
    let adds_to_lines = files.len() > 1 && !parsed.has(&["-h"]) || !parsed.has_only(PLAIN_GREP);
    if parsed.has(&["-o"]) {
        lines = lines
            .iter()
            .flat_map(|line| regex.find_iter(line.as_str()).map(|found| line.slice(found.range())))
            .collect();
    }
    let printed = match () {
        _ if parsed.has(&["-q", "--quiet", "--silent"]) => Exit::success(),
        _ if input.known().is_none() || adds_to_lines => unknown_result(command, &input),
        _ if parsed.has(&["-c"]) => Exit::line(lines.len().to_string().as_str().into()),
        _ => print_lines(lines),
    };
    Exit { status, ..printed }
}

fn character_set(set: &Text) -> Option<Vec<char>> {
    let set = super::print::unescape(&set.replace("\\r", &"\r".into()));
    if let Some(class) = set.known()?.strip_prefix("[:").and_then(|rest| rest.strip_suffix(":]")) {
        return Some(('\0'..='\x7f').filter(|&character| pattern::in_class(class, character)).collect());
    }
    Some(pattern::with_ranges(&set.as_str().chars().collect::<Vec<_>>()))
}

fn translate(command: &Command) -> Option<Text> {
    let parsed = options::parse(command.args(), "");
    let (input, from) = (
        command.stdin.as_ref().filter(|_| !parsed.has(&["-c", "-s"]))?,
        character_set(parsed.operands.first()?)?,
    );
    let to = if parsed.has(&["-d"]) { Vec::new() } else { character_set(parsed.operands.get(1)?)? };
    let (mut output, mut done) = (Text::default(), 0);
    for (at, character) in input.as_str().char_indices().filter(|&(_, character)| character != UNKNOWN) {
        if let Some(index) = from.iter().position(|&listed| listed == character) {
            output.push_slice(input, done..at);
            output.push_str(
                &to.get(index)
                    .or(to.last())
                    .filter(|&&to| to != UNKNOWN)
                    .map(char::to_string)
                    .unwrap_or_default(),
            );
            done = at + character.len_utf8();
        }
    }
    output.push_slice(input, done..);
    Some(output)
}

fn tee(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let (parsed, input) = (options::parse(command.args(), ""), command.stdin.clone().unwrap_or_default());
    parsed
        .operands
        .iter()
        .for_each(|file| evaluator.write_text(&command.path(file), &input, parsed.has(&["-a"])));
    Exit::printing(input)
}

fn expr(args: &[Text]) -> Option<i64> {
    let [left, operator, right] = args else { return None };
    arithmetic::apply(operator.as_str(), left.as_str().parse().ok()?, right.as_str().parse().ok()?)
}

fn sequence(args: &[Text]) -> Option<Text> {
    let numbers: Vec<i64> = args.iter().map(|word| word.as_str().parse().ok()).collect::<Option<_>>()?;
    let (first, step, last) = match numbers[..] {
        [last] => (1, 1, last),
        [first, last] => (first, 1, last),
        [first, step, last] if step > 0 => (first, usize::try_from(step).ok()?, last),
        _ => return None,
    };
    // Builds count only to retry or wait, so a few passes stand for all.
    Some(Text::join(
        (first..=last).step_by(step).take(100).map(|number| Text::from(number.to_string().as_str())),
        "\n",
    ))
}
