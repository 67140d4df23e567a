//! `sed`. A build may rewrite its own flags with it.

mod editing;
mod script;

use super::{filters, options};
use crate::eval::{Command, Evaluator, Exit, Status};
use crate::source::{Gap, Text, path};
use editing::edit;
use script::{Action, Step};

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
    let only_replaces = |step: &Step| matches!(step.action, Action::Substitute(_) | Action::Translate(_));
    if !script::parse(&rest[0], true).is_some_and(|steps| steps.iter().all(only_replaces)) {
        return Status::Presumed.into();
    }
    let sed = ["sed", "-E", "-i"].map(Text::from);
    run(evaluator, &command.with_argv(sed.into_iter().chain(rest.iter().cloned()).collect()))
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let args: Vec<Text> = command.args().iter().map(without_backup_suffix).collect();
    let parsed = options::parse(&args, "-e -f --expression");
    let given: Vec<&Text> = parsed.values(&["-e", "--expression"]).collect();
    let files = &parsed.operands[usize::from(given.is_empty()).min(parsed.operands.len())..];
    let script = Text::join(
        given.into_iter().chain(parsed.operands.first().filter(|_| files.len() < parsed.operands.len())),
        "\n",
    );
    let steps = script::parse(&script, parsed.has(&["-E", "-r", "--regexp-extended"]))
        .filter(|_| !parsed.has(&["-f", "--file", "-z", "--null-data"]));
    let is_quiet = parsed.has(&["-n", "--quiet", "--silent"]);
    if !parsed.has(&["-i", "--in-place"]) {
        let input = filters::input(evaluator, command, files);
        let unknown =
            || Text::unknown(Gap::result_of(Some(command.at), "the output of `sed`", [&input, &script]));
        let is_readable = input.known().is_some() || input.len() > 2 && !is_quiet;
        return match steps.filter(|_| is_readable) {
            Some(steps) => filters::print_lines(edit(evaluator, &steps, &input, is_quiet)),
            None => Exit { status: Status::Presumed, stdout: unknown() },
        };
    }
    for file in files.iter().map(|file| command.path(file)) {
        if let Some((steps, content)) = steps.as_ref().zip(evaluator.peek(&file)) {
            let edited = filters::print_lines(edit(evaluator, steps, &content.text(), is_quiet)).stdout;
            if edited.as_str() != content.as_str() {
                // What builds from the edited copy can't tell its origin, but for `docker build`.
                let original = content.file().filter(|_| !crate::roots::is_dockerfile(path::name(&file)));
                original.into_iter().for_each(|original| evaluator.reach(original.id));
                evaluator.write(&file, crate::eval::disk::Entry::Written(edited));
            }
        }
    }
    Status::Presumed.into()
}

/// All that follows `-i` in its word names the backup.
fn without_backup_suffix(word: &Text) -> Text {
    let letters =
        word.as_str().strip_prefix('-').map(|letters| letters.trim_start_matches(['E', 'n', 'r', 's', 'u']));
    letters
        .and_then(|rest| rest.strip_prefix('i'))
        .map_or(word.clone(), |suffix| word.slice(..word.len() - suffix.len()))
}
