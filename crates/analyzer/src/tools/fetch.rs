//! `curl` and `wget`, and what an address tells.

use super::options;
use crate::eval::disk::Hidden;
use crate::eval::{Command, Evaluator, Exit};
use crate::source::path;

pub(crate) fn is_url(word: &str) -> bool {
    word.contains("://") || word.starts_with("git@")
}

pub(crate) fn is_archive(name: &str) -> bool {
    matches!(path::extension(name), "tar" | "gz" | "tgz" | "xz" | "txz" | "bz2" | "tbz2" | "zst" | "zip")
}

pub(super) fn download(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let output = if command.program() == "curl" { ["-o", "--output"] } else { ["-O", "--output-document"] };
    let parsed = options::parse(command.args(), &output.join(" "));
    super::publish::note_sent(evaluator, command);
    if let Some(file) = parsed.value(&output).filter(|file| *file != "-") {
        evaluator.disk.hide(&command.path(file), Hidden::new(command.at, true));
    }
    Exit::unmodelled(command)
}
