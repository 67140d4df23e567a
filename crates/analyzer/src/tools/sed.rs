//! `sed`, for scripts of `s` and `d` commands. A build may rewrite its own flags with one.

use std::rc::Rc;

use regex::Regex;

use super::{filters, options};
use crate::eval::{Command, Evaluator, Exit, Status};
use crate::source::{Gap, Text};

struct Step {
    address: Option<Rc<Regex>>,
    action: Action,
}

enum Action {
    Delete,
    /// The pattern, the replacement and the flags.
    Substitute(Rc<Regex>, Text, String),
    Translate(Vec<(char, char)>),
}

/// A POSIX regular expression in the syntax of the regex crate.
pub(crate) fn modern(posix: &str, extended: bool) -> String {
    let (mut regex, mut characters, mut in_brackets) = (String::new(), posix.chars(), false);
    while let Some(character) = characters.next() {
        let is_operator = |character: char| "(){}|+?".contains(character);
        match character {
            '\\' if !in_brackets => match characters.next() {
                Some(next) if is_operator(next) && !extended => regex.push(next),
                Some('<' | '>') => regex.push_str(r"\b"),
                next => regex.extend(std::iter::once('\\').chain(next)),
            },
            // In a basic expression these anchor only at the ends.
            '$' if !extended && !in_brackets && !ends_branch(characters.as_str()) => regex.push_str(r"\$"),
            '^' if !extended && !in_brackets && !regex.is_empty() && !regex.ends_with(['(', '|']) => {
                regex.push_str(r"\^")
            }
            _ if is_operator(character) && !extended && !in_brackets => regex.extend(['\\', character]),
            _ => regex.push(character),
        }
        in_brackets = character == '[' || in_brackets && (character != ']' || regex.ends_with(":]"));
    }
    regex
}

fn ends_branch(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(r"\)") || rest.starts_with(r"\|")
}

/// The text up to an unescaped delimiter, and what follows that.
fn until(text: &str, delimiter: char) -> Option<(&str, &str)> {
    let mut escaped = false;
    text.split_once(|character| {
        let ends = character == delimiter && !escaped;
        escaped = !escaped && character == '\\';
        ends
    })
}

fn parse(script: &Text, extended: bool) -> Option<Vec<Step>> {
    let compile = |posix: &str| {
        crate::source::regex(&modern(posix, extended)).filter(|_| !posix.contains(crate::source::UNKNOWN))
    };
    let (mut steps, mut rest) = (Vec::new(), script.as_str());
    loop {
        rest = rest.trim_start_matches([';', ' ', '\n']);
        if rest.is_empty() {
            return Some(steps);
        }
        let mut address = None;
        if let Some(after) = rest.strip_prefix('/') {
            let (posix, after) = until(after, '/')?;
            (address, rest) = (Some(compile(posix)?), after.trim_start());
        }
        if let Some(after) = rest.strip_prefix('d') {
            steps.push(Step { address, action: Action::Delete });
            rest = after;
            continue;
        }
        let translates = rest.starts_with('y');
        let mut characters = rest.strip_prefix(['s', 'y'])?.chars();
        let delimiter = characters.next()?;
        let (posix, after) = until(characters.as_str(), delimiter)?;
        let (with, after) = until(after, delimiter)?;
        let flags;
        (flags, rest) = after.split_at(after.find([';', '\n']).unwrap_or(after.len()));
        flags.trim().chars().all(|flag| "gp".contains(flag)).then_some(())?;
        let action = match translates {
            true if posix.len() > 256 || posix.contains('\\') || with.contains('\\') => return None,
            true => Action::Translate(posix.chars().zip(with.chars()).collect()),
            false => Action::Substitute(compile(posix)?, script.sub(with), flags.to_owned()),
        };
        steps.push(Step { address, action });
    }
}

fn translate(line: &Text, pairs: &[(char, char)]) -> Text {
    let mut result = Text::default();
    for (at, character) in line.as_str().char_indices() {
        match pairs.iter().find(|(from, _)| *from == character && character != crate::source::UNKNOWN) {
            Some((_, to)) => result.push_str(to.encode_utf8(&mut [0; 4])),
            None => result.push_slice(line, at..at + character.len_utf8()),
        }
    }
    result
}

fn substitute(line: &Text, regex: &Regex, with: &Text, every: bool) -> Text {
    let (mut result, mut done) = (Text::default(), 0);
    for groups in regex.captures_iter(line.as_str()).take(if every { 1000 } else { 1 }) {
        let group = |index: usize| groups.get(index).map_or(0..0, |group| group.range());
        result.push_slice(line, done..group(0).start);
        done = group(0).end;
        let mut characters = with.as_str().char_indices();
        while let Some((at, character)) = characters.next() {
            match (character, (character == '\\').then(|| characters.next()).flatten()) {
                ('&', _) => result.push_slice(line, group(0)),
                (_, Some((_, digit @ '0'..='9'))) => {
                    result.push_slice(line, group(digit as usize - '0' as usize))
                }
                (_, Some((_, 'n'))) => result.push_str("\n"),
                (_, Some((at, _))) => result.push_slice(with, at..=at),
                (_, None) => result.push_slice(with, at..=at),
            }
        }
    }
    result.push_slice(line, done..);
    result
}

fn edit(evaluator: &mut Evaluator, steps: &[Step], input: &Text, quiet: bool) -> Vec<Text> {
    let mut printed = Vec::new();
    'lines: for mut line in input.lines() {
        for step in steps {
            if !evaluator.spend(1 + line.len() / 16)
                || step.address.as_ref().is_some_and(|address| !address.is_match(line.as_str()))
            {
                continue;
            }
            match &step.action {
                Action::Delete => continue 'lines,
                Action::Substitute(regex, with, flags) if regex.is_match(line.as_str()) => {
                    line = substitute(&line, regex, with, flags.contains('g'));
                    printed.extend(flags.contains('p').then(|| line.clone()));
                }
                Action::Substitute(..) => {}
                Action::Translate(pairs) => line = translate(&line, pairs),
            }
        }
        printed.extend((!quiet).then_some(line));
    }
    printed
}

/// `perl -pi -e s/a/b/` is the portable `sed -i`, as long as the replacement refers to no group.
pub(super) fn perl(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let (options, rest) = command
        .args()
        .split_at(command.args().iter().take_while(|word| word.as_str().starts_with('-')).count());
    let has = |letter: char| {
        options
            .iter()
            .any(|word| word.as_str().split('.').next().is_some_and(|letters| letters.contains(letter)))
    };
    let is_plain = |script: &Text| {
        let refers = |pair: &[u8]| pair[0] == b'$' && (pair[1].is_ascii_alphanumeric() || pair[1] == b'{');
        !script.as_str().contains('&') && !script.as_str().as_bytes().windows(2).any(refers)
    };
    if !(has('p') && has('i') && has('e') && rest.first().is_some_and(is_plain)) {
        return evaluator.run_unknown(command);
    }
    let sed = ["sed", "-E", "-i"].map(Text::from);
    run(evaluator, &command.with_argv(sed.into_iter().chain(rest.iter().cloned()).collect()))
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let args: Vec<Text> = command
        .args()
        .iter()
        .map(|word| if word.as_str().starts_with("-i.") { "-i".into() } else { word.clone() })
        .collect();
    let parsed = options::parse(&args, "-e -f --expression");
    let given: Vec<&Text> = parsed.values(&["-e", "--expression"]).collect();
    let files = &parsed.operands[usize::from(given.is_empty()).min(parsed.operands.len())..];
    let script = Text::join(
        given.into_iter().chain(parsed.operands.first().filter(|_| files.len() < parsed.operands.len())),
        "\n",
    );
    let steps = parse(&script, parsed.has(&["-E", "-r"])).filter(|_| !parsed.has(&["-f"]));
    if !parsed.has(&["-i", "--in-place"]) {
        let input = filters::input(evaluator, command, files);
        let unknown =
            || Text::unknown(Gap::result_of(Some(command.at), "the output of `sed`", [&input, &script]));
        let is_readable = input.known().is_some() || input.len() > 2 && !parsed.has(&["-n"]);
        return match steps.filter(|_| is_readable) {
            Some(steps) => filters::print_lines(edit(evaluator, &steps, &input, parsed.has(&["-n"]))),
            None => Exit { status: Status::Presumed, stdout: unknown() },
        };
    }
    for file in files.iter().map(|file| command.path(file)) {
        if let Some((steps, content)) = steps.as_ref().zip(evaluator.peek(&file)) {
            let edited = filters::print_lines(edit(evaluator, steps, &content.text(), false)).stdout;
            if edited.as_str() != content.as_str() {
                content.file().into_iter().for_each(|original| evaluator.reach(original.id));
                evaluator.write(&file, crate::eval::disk::Entry::Written(edited));
            }
        }
    }
    Status::Presumed.into()
}
