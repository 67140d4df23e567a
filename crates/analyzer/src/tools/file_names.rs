//! The programs that work out one path from another.

use super::Model;
use super::options::{self, Parsed};
use crate::eval::{Command, Evaluator, Exit};
use crate::source::{Text, path};

const RESOLVING: &[&str] =
    &["-f", "-e", "-m", "--canonicalize", "--canonicalize-existing", "--canonicalize-missing"];

pub(super) fn model_for(program: &str) -> Option<Model> {
    Some(match program {
        "dirname" => |_, command| each(&options::parse(command.args(), "").operands, folder_of),
        "basename" => basename,
        "readlink" => |evaluator, command| match options::parse(command.args(), "") {
            parsed if parsed.has(RESOLVING) => resolve(evaluator, command, &parsed),
            parsed => {
                let is_plain = |file: &Text| {
                    let place = command.path(file);
                    evaluator.disk.resolve(&place) == place && evaluator.find(&place).exists().is_some()
                };
                if parsed.operands.iter().all(is_plain) { Exit::failure() } else { Exit::unmodelled(command) }
            }
        },
        "realpath" => |evaluator, command| {
            resolve(evaluator, command, &options::parse(command.args(), "--relative-to --relative-base"))
        },
        _ => return None,
    })
}

/// Prints a line for each file. Of one that is wholly unknown, so is the answer.
fn each(files: &[Text], answer: impl Fn(&Text) -> Text) -> Exit {
    if files.is_empty() {
        return Exit::failure();
    }
    let lines = files.iter().map(Text::first_choice).map(|file| match file.known() {
        None if file.len() == 1 => file,
        _ => answer(&file),
    });
    Exit::line(Text::join(lines, "\n"))
}

fn without_final_slashes(file: &Text) -> &str {
    Some(file.as_str().trim_end_matches('/')).filter(|trimmed| !trimmed.is_empty()).unwrap_or(file.as_str())
}

fn folder_of(file: &Text) -> Text {
    let folder = path::parent(without_final_slashes(file));
    if folder.is_empty() { ".".into() } else { file.sub(folder) }
}

fn basename(_: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse_leading(command.args(), "-s --suffix");
    let (files, suffix) = match &parsed.operands[..] {
        [_, suffix] if parsed.options.is_empty() => (&parsed.operands[..1], Some(suffix)),
        files => (files, parsed.value(&["-s", "--suffix"])),
    };
    each(files, |file| {
        let name = path::name(without_final_slashes(file));
        let stem = suffix.and_then(|suffix| name.strip_suffix(suffix.as_str()));
        file.sub(stem.filter(|stem| !stem.is_empty()).unwrap_or(name))
    })
}

fn resolve(evaluator: &mut Evaluator, command: &Command, parsed: &Parsed) -> Exit {
    let real = |file: &Text| match parsed.has(&["-s", "--strip", "--no-symlinks"])
        && command.program() == "realpath"
    {
        true => command.path(file),
        false => evaluator.disk.resolve(&command.path(file)).into_owned(),
    };
    let base = parsed.value(&["--relative-base"]);
    let origin = parsed.value(&["--relative-to"]).or(base);
    if origin.is_some_and(|origin| origin.known().is_none()) {
        return Exit::unmodelled(command);
    }
    each(&parsed.operands, |file| {
        if file.known().is_none() {
            return file.clone();
        }
        let place = real(file);
        let is_in_base = base.is_none_or(|base| path::below(&real(base), &place).is_some());
        let shown = origin.filter(|_| is_in_base).map(|origin| path::relative(&real(origin), &place));
        Text::derived(
            shown.as_deref().map_or(&place, |way| if way.is_empty() { "." } else { way }),
            file.span(),
        )
    })
}
