//! Health checks and stop scripts that find a service by its command line, which a new flag would change.

use crate::eval::{Command, Evaluator};
use crate::source::{SourceFile, Text, path};

/// How the names of the scripts start that look after a service.
const KEEPERS: &[&str] =
    &["check", "health", "kill", "liveness", "readiness", "restart", "shutdown", "status", "stop"];

/// The lines of a file that search among processes.
struct Searches(Vec<String>);

fn searches(text: &Text) -> Searches {
    let code = text.as_str();
    let starts =
        ["grep", "pkill"].into_iter().flat_map(|tool| memchr::memmem::find_iter(code.as_bytes(), tool));
    Searches(
        starts.filter_map(|at| code[at..].lines().next()).map(|line| line.replace(['[', ']'], "")).collect(),
    )
}

/// Whether something looks for the program's name with its first argument.
pub(super) fn looks_for(evaluator: &mut Evaluator, command: &Command) -> bool {
    let Some(first) = command.args().first().and_then(Text::known) else { return false };
    let (project, own) = (evaluator.project, evaluator.project.file(command.at.file));
    let is_keeper =
        |name: &&str| path::extension(name) == "sh" && KEEPERS.iter().any(|start| name.starts_with(start));
    let folder = path::parent(own.path());
    let keepers = project.names_in(folder).into_iter().filter(is_keeper).map(|name| path::join(folder, name));
    let image = evaluator.image.as_ref().map(|image| project.file(image.at.file).path().to_owned());
    let files: Vec<String> =
        keepers.chain([own.path().to_owned(), evaluator.root.path.clone()]).chain(image).collect();
    // A pattern need not hold all of a path.
    let wanted = format!("{} {}", command.program(), first.split('/').next().unwrap_or(first));
    let has_it = |file: &SourceFile| file.parsed(searches).0.iter().any(|line| line.contains(&wanted));
    let found = files.iter().filter_map(|file| project.open(file)).any(|file| has_it(&file));
    evaluator.root.inputs.extend(files);
    found
}
