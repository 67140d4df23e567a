//! `find` and `xargs`, through which builds list sources and strip whole trees.

use std::rc::Rc;

use regex::Regex;

use super::{filters, options};
use crate::eval::disk::{Entry, Found};
use crate::eval::ledger::Form;
use crate::eval::{Command, Evaluator, Exit};
use crate::source::{Gap, Text, from_posix, path, pattern, regex};

/// The tests whose result is known for each file. Any other is taken to hold, except that it removes nothing.
const DECIDED: &[&str] = &[
    "-a",
    "-and",
    "-depth",
    "-empty",
    "-executable",
    "-iname",
    "-maxdepth",
    "-mindepth",
    "-mount",
    "-name",
    "-not",
    "-o",
    "-or",
    "-path",
    "-print",
    "-prune",
    "-type",
    "-wholename",
    "-xdev",
    "-xtype",
];

const MAX_DEPTH: usize = 32;

/// What each `-regex` may mean. Its kind of expression is set by another option, so a match of either kind counts.
type Expressions<'t> = [(&'t str, [Option<Rc<Regex>>; 2])];

struct Candidate<'t> {
    expressions: &'t Expressions<'t>,
    shown: String,
    found: Found,
    is_program: bool,
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let args = &command.args()
        [command.args().iter().take_while(|word| matches!(word.as_str(), "-L" | "-H" | "-P")).count()..];
    let (starts, expression) =
        args.split_at(args.iter().take_while(|word| !word.as_str().starts_with(['-', '(', '!'])).count());
    let (tests, action) = expression.split_at(
        expression
            .iter()
            .position(|word| matches!(word.as_str(), "-exec" | "-execdir" | "-delete"))
            .unwrap_or(expression.len()),
    );
    let value_of = |test: &str| tests.windows(2).find(|pair| pair[0] == *test).map(|pair| &pair[1]);
    let [least, depth] = [("-mindepth", 0), ("-maxdepth", MAX_DEPTH)].map(|(test, default)| {
        value_of(test).and_then(|depth| depth.as_str().parse().ok()).unwrap_or(default)
    });
    let whole = |written, extended| regex(&format!("^(?:{})$", from_posix(written, extended)));
    let expressions: &Vec<_> = &(tests.windows(2).filter(|pair| pair[0] == *"-regex"))
        .map(|pair| (pair[1].as_str(), [false, true].map(|extended| whole(pair[1].as_str(), extended))))
        .collect();
    let mut matched = Vec::new();
    for start in starts.iter().cloned().chain(starts.is_empty().then(|| ".".into())) {
        let mut open = vec![(start.as_str().to_owned(), 0)];
        while let Some((shown, level)) = open.pop() {
            let place = path::join(&command.cwd, &shown);
            let found = evaluator.find(&place);
            let is_program = matches!(found, Found::Here(Entry::Product(id)) if evaluator.ledger.products[id].made.form != Form::Part);
            let candidate = Candidate { expressions, shown, found, is_program };
            let (mut rest, mut pruned) = (tests, false);
            if candidate.found.is_here()
                && level >= least
                && alternatives(&mut rest, &candidate, &mut pruned, 0)
                && !pruned
            {
                matched.push(Text::derived(&candidate.shown, start.span()));
            }
            if candidate.found.is_folder() && level < depth && !pruned {
                open.extend(
                    evaluator
                        .list(&place)
                        .iter()
                        .rev()
                        .map(|name| (format!("{}/{name}", candidate.shown.trim_end_matches('/')), level + 1)),
                );
            }
        }
        let name = value_of("-name").map(|name| name.as_str().trim_start_matches('*'));
        // The builds that make jars have no model.
        let is_jar = name.is_some_and(|name| name.ends_with(".jar"));
        if matched.is_empty() && (is_jar || evaluator.disk.may_hide(&command.path(&start))) {
            matched.push(Text::join(
                [
                    start,
                    "/".into(),
                    Text::unknown(Gap::harmless(Some(command.at), "what `find` finds")),
                    name.unwrap_or("").into(),
                ],
                "",
            ));
        }
    }
    let Some((verb, template)) = action.split_first() else {
        return match value_of("-printf") {
            Some(format) => print(format, &matched).map_or_else(|| Exit::unmodelled(command), Exit::printing),
            None if command.has(&["-print0"]) => {
                Exit::printing(Text::join(matched.into_iter().chain([Text::default()]), "\0"))
            }
            None => filters::print_lines(matched),
        };
    };
    let template =
        &template[..template.iter().position(|word| word == ";" || word == "+").unwrap_or(template.len())];
    let removes =
        verb == "-delete" || template.first().is_some_and(|program| path::name(program.as_str()) == "rm");
    let is_open = |word: &Text| word.as_str().starts_with('-') && !DECIDED.contains(&word.as_str());
    if removes && tests.iter().any(is_open) {
        return Exit::unmodelled(command);
    }
    for file in &matched {
        // `-delete` spares a folder that still holds something.
        if verb == "-delete" && !evaluator.list(&command.path(file)).is_empty() {
            continue;
        }
        let argv = if verb == "-delete" {
            vec!["rm".into(), file.clone()]
        } else {
            template.iter().map(|word| word.replace("{}", file)).collect()
        };
        evaluator.run(&command.with_argv(argv));
    }
    Exit::unmodelled(command)
}

/// `None` for a format that asks for more than paths.
fn print(format: &Text, files: &[Text]) -> Option<Text> {
    let format = super::print::unescape(format);
    let fill = |file: &Text| {
        let parts =
            [("%p", file.as_str()), ("%f", path::name(file.as_str())), ("%h", path::parent(file.as_str()))];
        parts.into_iter().fold(format.clone(), |text, (marker, part)| text.replace(marker, &file.sub(part)))
    };
    let is_plain = format.as_str().split('%').skip(1).all(|rest| rest.starts_with(['p', 'f', 'h']));
    is_plain.then(|| Text::join(files.iter().map(fill), ""))
}

/// Reads tests joined by `-o`, up to a closing bracket.
fn alternatives(rest: &mut &[Text], candidate: &Candidate, pruned: &mut bool, depth: usize) -> bool {
    let (mut any, mut all, mut negated) = (false, true, false);
    while let Some(word) =
        rest.split_off_first().filter(|word| *word != ")" && depth < crate::syntax::MAX_NESTING)
    {
        let mut value = || rest.split_off_first().map_or("", Text::as_str);
        let holds = match word.as_str() {
            "!" | "-not" => {
                negated = !negated;
                continue;
            }
            "-o" | "-or" => {
                (any, all) = (any || all, true);
                continue;
            }
            "(" => alternatives(rest, candidate, pruned, depth + 1),
            "-name" => pattern::matches(value(), path::name(&candidate.shown)),
            "-iname" => {
                pattern::matches(&value().to_lowercase(), &path::name(&candidate.shown).to_lowercase())
            }
            "-path" | "-wholename" => pattern::matches(value(), &candidate.shown),
            "-type" | "-xtype" => value() == if candidate.found.is_folder() { "d" } else { "f" },
            "-executable" => candidate.is_program,
            "-perm" => !value().is_empty() && candidate.is_program,
            "-regex" => {
                let written = value();
                let own = candidate.expressions.iter().filter(|(known, _)| *known == written);
                own.flat_map(|(_, kinds)| kinds)
                    .any(|whole| whole.as_ref().is_none_or(|whole| whole.is_match(&candidate.shown)))
            }
            "-maxdepth" | "-mindepth" | "-newer" | "-size" | "-mtime" | "-printf" => !value().is_empty(),
            "-empty" => false,
            "-prune" => {
                *pruned |= all;
                true
            }
            _ => true,
        };
        all &= holds != std::mem::take(&mut negated);
    }
    any || all
}

pub(super) fn xargs(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse_leading(command.args(), "-a -I -n -P -L -d -s");
    let listed = parsed.value(&["-a"]).and_then(|file| Some(evaluator.peek(&command.path(file))?.text()));
    let input = listed.or(command.stdin.clone()).unwrap_or_default().replace("\0", &"\n".into());
    let template = if parsed.operands.is_empty() { vec!["echo".into()] } else { parsed.operands.clone() };
    let mut run = |argv: Vec<Text>| {
        let output = evaluator.run(&Command { stdin: None, ..command.with_argv(argv) }).stdout;
        evaluator.spend_on(&output).then_some(output)
    };
    let outputs: Vec<Text> = match parsed.value(&["-I"]).filter(|marker| !marker.is_empty()) {
        Some(marker) => input
            .lines()
            .map_while(|line| run(template.iter().map(|word| word.replace(marker.as_str(), &line)).collect()))
            .collect(),
        None if input.trim().is_empty() => Vec::new(),
        None => {
            let most =
                parsed.value(&["-n"]).and_then(|most| most.as_str().parse().ok()).filter(|&most| most > 0);
            let words: Vec<Text> =
                if parsed.has(&["-d"]) { input.lines().collect() } else { input.words().collect() };
            words
                .chunks(most.unwrap_or(words.len().max(1)))
                .map_while(|some| run([&template, some].concat()))
                .collect()
        }
    };
    Exit { stdout: Text::join(outputs, ""), ..Exit::unmodelled(command) }
}
