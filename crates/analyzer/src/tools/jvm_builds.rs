//! Maven and Gradle files are not evaluated. Where one sets up how a JVM starts, a flag that it names is taken to count.

use crate::eval::{Command, Evaluator};
use crate::source::{Project, Text, path};

/// Where Maven and Gradle leave a jar.
pub(crate) const BUILD_OUTPUTS: &[&str] = &["target/", "build/libs/"];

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

/// The flag that a generated start script has by itself. Its build file lies in a subproject that is named like the
/// script, with the caller, or above it.
pub(super) fn flag_of_start_script(evaluator: &mut Evaluator, command: &Command) -> Option<Text> {
    let caller = evaluator.project.file(command.at.file);
    let folders = path::ancestors(path::parent(caller.path()))
        .flat_map(|folder| [path::join(folder, command.program()), folder.to_owned()]);
    let (file, start) =
        folders.flat_map(|folder| GRADLE.map(|name| path::join(&folder, name))).find_map(|place| {
            let file = evaluator.project.open(&place);
            evaluator.root.inputs.insert(place);
            find_outside_comments(file.as_ref()?.content(), START_SCRIPT_OPTIONS)
                .and_then(|start| Some((file?, start)))
        })?;
    let named =
        find_outside_comments(file.content(), "applicationName").map(|at| statement(&file.content()[at..]));
    if named.is_some_and(|named| !named.contains(command.program())) {
        return None;
    }
    Some(Text::written(
        file.id,
        start + find_outside_comments(statement(&file.content()[start..]), FLAG)?,
        FLAG,
    ))
}

/// Up to the end of the line, or of the brackets that open on it.
fn statement(code: &str) -> &str {
    let mut depth = 0_usize;
    let ends = |next: char| {
        match next {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        next == '\n' && depth == 0
    };
    code.split(ends).next().unwrap_or(code)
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
