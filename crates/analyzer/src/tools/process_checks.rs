//! Scripts that depend on how a runtime looks from outside, which a fix would change.

use crate::eval::{Command, Evaluator};
use crate::source::{Text, path};
use crate::syntax::outside_quotes;

/// Words in the names of the scripts that look after a service.
const KEEPERS: &[&str] =
    &["check", "health", "kill", "liveness", "readiness", "restart", "shutdown", "status", "stop"];
/// Where those lie, beside the file with the command.
const FOLDERS: [&str; 4] = ["", "bin", "docker", "scripts"];
const SEARCHERS: [&str; 4] = ["awk", "grep", "pkill", "PATTERN"];
/// A pattern need not hold all of an argument.
const MATCHED_CHARACTERS: usize = 4;

/// With more scripts of one name, none of them says anything about a launcher.
const MAX_NAMESAKES: usize = 4;

/// Each command of a file that may search among processes.
struct Searches(Vec<String>);

fn searches(text: &Text) -> Searches {
    let code = text.as_str();
    let starts = SEARCHERS.into_iter().flat_map(|tool| memchr::memmem::find_iter(code.as_bytes(), tool));
    let lines = starts.filter_map(|at| code[at..].lines().next());
    let end =
        |line: &str| outside_quotes(line).find(|(_, letter)| ";&|)".contains(*letter)).map(|(at, _)| at);
    Searches(lines.map(|line| line[..end(line).unwrap_or(line.len())].replace(['[', ']'], "")).collect())
}

/// Whether something looks for the program's name with its first argument.
pub(super) fn looks_for(evaluator: &mut Evaluator, command: &Command) -> bool {
    let Some(first) = command.args().first().and_then(Text::known) else { return false };
    let (project, own) = (evaluator.project, evaluator.project.file(command.at.file));
    let image = evaluator.image.as_ref().map(|image| project.file(image.at.file).path().to_owned());
    let mut files: Vec<String> =
        [own.path().to_owned(), evaluator.root.path.clone()].into_iter().chain(image).collect();
    let is_keeper =
        |name: &&str| path::extension(name) == "sh" && KEEPERS.iter().any(|word| name.contains(word));
    for folder in FOLDERS.map(|folder| path::join(path::parent(own.path()), folder)) {
        files.extend(
            project.names_in(&folder).into_iter().filter(is_keeper).map(|name| path::join(&folder, name)),
        );
    }
    let wanted =
        format!("{} {}", command.program(), first.chars().take(MATCHED_CHARACTERS).collect::<String>());
    let mut opened = files.iter().filter_map(|file| project.open(file));
    let found = opened.any(|file| file.parsed(searches).0.iter().any(|line| line.contains(&wanted)));
    evaluator.root.inputs.extend(files);
    found
}

/// Whether a script of the launcher's name takes Java's version from the first line that it prints. With one of Java's own
/// variables, that line is a banner.
pub(super) fn would_read_banner(evaluator: &mut Evaluator, command: &Command) -> bool {
    let (project, name) = (evaluator.project, command.program());
    if path::extension(name) != "sh" || project.paths_named(name).len() > MAX_NAMESAKES {
        return false;
    }
    let takes_first_line = |line: &str| {
        let filters = line.split_once("-version 2>&1 |").map(|(_, filters)| filters);
        filters.is_some_and(|filters| !filters.contains("grep") && !filters.contains("version"))
    };
    evaluator.root.inputs.extend(project.paths_named(name).cloned());
    project
        .paths_named(name)
        .filter_map(|file| project.open(file))
        .any(|file| file.body().lines().any(takes_first_line))
}
