//! Maven and Gradle files are not evaluated. Where one sets up how a JVM starts, a flag that it names is taken to count.

use crate::eval::{Command, Evaluator};
use crate::source::{Project, Text, path};

const GRADLE: [&str; 2] = ["build.gradle", "build.gradle.kts"];
const FLAG: &str = "-XX:+PreserveFramePointer";
/// What Gradle's application plugin writes into the start script.
const START_SCRIPT_OPTIONS: &str = "applicationDefaultJvmArgs";

/// The flag, from each build file in a folder that names it.
pub(crate) fn flags_in(project: &Project, folder: &str) -> Vec<Text> {
    let names = std::iter::once("pom.xml").chain(GRADLE);
    let files = names.filter_map(|name| project.open(&path::join(folder, name)));
    files
        .filter_map(|file| Some(Text::written(file.id, find_outside_comments(file.content(), FLAG)?, FLAG)))
        .collect()
}

/// The flag that a generated start script has by itself. Its build file lies with the caller, above it, or in a
/// subproject that is named like the script.
pub(super) fn flag_of_start_script(evaluator: &mut Evaluator, command: &Command) -> Option<Text> {
    let caller = evaluator.project.file(command.at.file);
    let folders = path::ancestors(path::parent(caller.path()))
        .flat_map(|folder| [folder.to_owned(), path::join(folder, command.program())]);
    folders.flat_map(|folder| GRADLE.map(|name| path::join(&folder, name))).find_map(|place| {
        let file = evaluator.project.open(&place);
        evaluator.root.inputs.insert(place);
        let file = file?;
        let start = find_outside_comments(file.content(), START_SCRIPT_OPTIONS)?;
        let list = file.content()[start..].split([']', ')']).next()?;
        Some(Text::written(file.id, start + find_outside_comments(list, FLAG)?, FLAG))
    })
}

fn find_outside_comments(build: &str, word: &str) -> Option<usize> {
    let is_live = |at: &usize| {
        let before = build[..*at].trim_start_matches('\u{feff}');
        let line = before.rsplit('\n').next().unwrap_or_default();
        // In a pattern such as `**/*.class`, no comment starts.
        let is_open = |start: &str, end: &str| before.rfind(start) > before.rfind(end);
        let is_after_slashes = line.split_whitespace().any(|part| part.starts_with("//"));
        !(is_open("<!--", "-->") || is_open(" /*", "*/") || is_open("\n/*", "*/") || is_after_slashes)
    };
    build.match_indices(word).take(64).map(|(at, _)| at).find(is_live)
}
