//! The programs that bring files from elsewhere.

use super::{Model, options};
use crate::eval::disk::Hidden;
use crate::eval::{Command, Evaluator, Exit};
use crate::source::path;

pub(crate) fn is_url(word: &str) -> bool {
    word.contains("://") || word.starts_with("git@")
}

pub(crate) fn is_archive(name: &str) -> bool {
    matches!(path::extension(name), "tar" | "gz" | "tgz" | "xz" | "txz" | "bz2" | "tbz2" | "zst" | "zip")
}

pub(super) fn model_for(program: &str) -> Option<Model> {
    match program {
        "curl" | "wget" => Some(download),
        "git" => Some(git),
        _ => None,
    }
}

fn download(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let output = if command.program() == "curl" { ["-o", "--output"] } else { ["-O", "--output-document"] };
    let parsed = options::parse(command.args(), &output.join(" "));
    super::publish::note_sent(evaluator, command);
    if let Some(file) = parsed.value(&output).filter(|file| *file != "-") {
        evaluator.disk.hide(&command.path(file), Hidden { at: command.at, downloaded: true });
    }
    Exit::unmodelled(command)
}

fn git(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(
        command.args(),
        "-C -c -b -o -j --branch --depth --origin --config --jobs --reference",
    );
    let folder = parsed.value(&["-C"]).map_or(command.cwd.clone(), |folder| command.path(folder));
    let place = match &parsed.operands[..] {
        [verb, _, place, ..] if verb == "clone" => Some(place.as_str()),
        [verb, url] if verb == "clone" => {
            Some(path::name(url.as_str().trim_end_matches('/')).trim_end_matches(".git"))
        }
        [verb, ..] if verb == "fetch" && evaluator.project_path(&folder).is_none() => Some("."),
        _ => None,
    };
    if let Some(place) = place.map(|place| path::join(&folder, place)) {
        evaluator.disk.hide(&place, Hidden { at: command.at, downloaded: true });
        evaluator.make_folder(&place);
    }
    Exit::unmodelled(command)
}
