//! `git`: what it brings onto the disk, and what it tells about the checkout.

use std::sync::Arc;

use super::identity::repository_name;
use super::options::{self, Parsed};
use crate::eval::disk::{Disk, Hidden};
use crate::eval::{Command, Evaluator, Exit};
use crate::source::{SourceFile, Text, path, pattern};

const WITH_VALUE: &str = "-C -c -b -o -j --branch --depth --origin --config --jobs --reference --filter";
const SUBMODULES: &str = ".gitmodules";

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), WITH_VALUE);
    let folder = parsed.value(&["-C"]).map_or(command.cwd.clone(), |folder| command.path(folder));
    let command = &Command { cwd: folder, ..command.clone() };
    match &parsed.operands[..] {
        [verb, source, rest @ ..] if verb == "clone" => clone(evaluator, command, source, rest.first()),
        [verb, ..] if verb == "fetch" && evaluator.project_path(&command.cwd).is_none() => {
            download(evaluator, command, &command.cwd)
        }
        // An image that copies only `.git` gets the project's files from there.
        [verb, paths @ ..]
            if restores_all(verb.as_str(), paths, &parsed) && has_only_history(evaluator, &command.cwd) =>
        {
            evaluator.graft(Disk::with_project("/"), &command.cwd)
        }
        [verb, patterns @ ..] if verb == "ls-files" && parsed.options.is_empty() => {
            return tracked_files(evaluator, command, patterns).unwrap_or_else(|| Exit::unmodelled(command));
        }
        [verb, patches @ ..] if verb == "apply" || verb == "am" => {
            return super::patch::apply_all(evaluator, command, patches, Some(1));
        }
        [verb] if verb == "rev-parse" => {
            return locate(evaluator, command, &parsed).map_or_else(|| Exit::unmodelled(command), Exit::line);
        }
        _ => {}
    }
    Exit::unmodelled(command)
}

fn restores_all(verb: &str, paths: &[Text], parsed: &Parsed) -> bool {
    match verb {
        "checkout" | "restore" => paths.last().is_some_and(|path| path == "."),
        _ => verb == "reset" && parsed.has(&["--hard"]),
    }
}

fn has_only_history(evaluator: &mut Evaluator, folder: &str) -> bool {
    let history = path::join(folder, ".git");
    evaluator.disk.hides_exactly(&history)
        && evaluator.project_path(folder).is_none()
        && !super::unseen::is_downloaded(&evaluator.find(&history))
}

fn clone(evaluator: &mut Evaluator, command: &Command, source: &Text, place: Option<&Text>) {
    let name = repository_name(source.as_str());
    let place = path::join(&command.cwd, place.map_or(name, Text::as_str));
    let is_own = if super::fetch::is_url(source.as_str()) {
        evaluator.identity().is_at(source.as_str())
    } else {
        // A folder that is mounted from outside shows only by the name that its copy gets.
        source.known().is_some()
            && match evaluator.project_path(&command.path(source)) {
                Some(folder) => folder.is_empty() && !source.is_empty(),
                None => evaluator.identity().is_called(path::name(&place)),
            }
    };
    if is_own {
        evaluator.has_trial_clone |= evaluator.is_in_helper_script();
        evaluator.graft(Disk::with_project("/"), &place);
    } else {
        download(evaluator, command, &place);
    }
}

fn download(evaluator: &mut Evaluator, command: &Command, place: &str) {
    evaluator.disk.hide(place, Hidden::new(command.at, true));
    evaluator.make_folder(place);
}

/// In these patterns, `*` matches a slash too.
fn tracked_files(evaluator: &mut Evaluator, command: &Command, patterns: &[Text]) -> Option<Exit> {
    let patterns: Vec<&str> = patterns.iter().map(Text::known).collect::<Option<_>>()?;
    let folder = evaluator
        .project_path(&command.cwd)
        .filter(|_| patterns.iter().any(|wanted| wanted.contains(".c")))?;
    let all = evaluator.project.paths_below(&folder);
    let files = all.iter().filter_map(|file| path::below(&folder, file));
    let files = files.filter(|file| patterns.iter().any(|wanted| pattern::matches(wanted, file)));
    evaluator
        .spend(all.len() * patterns.len())
        .then(|| super::filters::print_lines(files.map(Text::from).collect()))
}

/// Opens a file of the project that the build itself does not read.
fn consult(evaluator: &mut Evaluator, file: &str) -> Option<Arc<SourceFile>> {
    evaluator.root.inputs.insert(file.to_owned());
    evaluator.project.open(file)
}

/// What `rev-parse` answers about the place that it runs in.
fn locate(evaluator: &mut Evaluator, command: &Command, parsed: &Parsed) -> Option<Text> {
    let inside = evaluator.project_path(&command.cwd)?;
    let is_in_download = super::unseen::is_downloaded(&evaluator.find(&path::join(&command.cwd, ".git")));
    if !inside.is_empty() && (is_in_download || is_in_submodule(evaluator, &command.cwd)) {
        return None;
    }
    let top =
        path::ancestors(&command.cwd).find(|above| path::below(above, &command.cwd) == Some(&inside))?;
    let as_folder = |place: String| if inside.is_empty() { String::new() } else { place + "/" };
    let [question] =
        &parsed.options.iter().filter(|option| !option.is(&["-C", "-c"])).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let answer = match question.name.as_str() {
        "--show-toplevel" => top.to_owned(),
        "--show-prefix" => as_folder(inside.clone()),
        "--show-cdup" => as_folder(path::relative(&command.cwd, top)),
        _ => return None,
    };
    Some(answer.as_str().into())
}

/// Whether a folder belongs to a submodule, whose files a checkout may lack.
pub(crate) fn is_in_submodule(evaluator: &mut Evaluator, folder: &str) -> bool {
    let Some((inside, list)) = evaluator.project_path(folder).zip(consult(evaluator, SUBMODULES)) else {
        return false;
    };
    let mut settings = list.content().lines().filter_map(|line| line.split_once('='));
    settings.any(|(key, value)| key.trim() == "path" && path::below(value.trim(), &inside).is_some())
}
