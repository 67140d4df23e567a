//! Brings an environment variable into being.

use super::{Edit, Flag, Format, Place, above_comments, guard, indentation, lead};
use crate::source::SourceFile;
use crate::syntax::{dockerfile, shell};

pub(super) fn create(
    file: &SourceFile,
    name: &str,
    base: &str,
    place: &Place,
    flags: &[Flag],
) -> Vec<Vec<Edit>> {
    let at = match place {
        Place::Before(span) | Place::After(span) => span.range(),
        Place::Command(program) => program.command.range(),
        Place::Yaml(section) => section.key.range(),
    };
    let Some(guarded) = guard::spell(file, at.start, flags) else { return Vec::new() };
    let value = format!("{base} {}", guarded.words.join(" "));
    // Whoever runs a script or a makefile may set the variable too.
    let callers = match Format::of(file) {
        _ if !base.is_empty() => String::new(),
        Format::Make => format!("$${name}"),
        Format::Shell => format!("${{{name}-}}"),
        _ => String::new(),
    };
    let assignment = format!("{name}=\"{}\"", format!("{callers} {}", value.trim_start()).trim_start());
    let instruction = |start: usize, assignment: &str| {
        let keyword = if file.content()[start..].starts_with(char::is_lowercase) { "env" } else { "ENV" };
        format!("{}{keyword} {assignment}", indentation(file, start))
    };
    let before = |start: usize, assignment: &str| {
        vec![Edit::insert(file, above_comments(file, start), instruction(start, assignment) + "\n")]
    };
    // The base image may set it, unseen.
    let extended = format!("{name}=\"${{{name}}} {}\"", value.trim_start());
    match place {
        Place::Yaml(section) => section.add(file, name, value.trim_start()),
        Place::Before(_) => vec![before(at.start, &extended)],
        Place::After(_) => vec![vec![Edit::lines_after(file, at.end, &instruction(at.start, &extended))]],
        Place::Command(program) => {
            // A wrapper may take the command as one word of code, and hand its own variables on.
            let script = (Format::of(file) == Format::Shell).then(|| file.parsed(shell::parse));
            let statements = script.iter().flat_map(|script| &script.statements);
            let wrapper = statements
                .filter(|statement| statement.contains(program.command))
                .map(|statement| statement.range().start)
                .max();
            let starts =
                program.candidates(file).into_iter().map(|word| word.start).chain([at.start]).chain(wrapper);
            let insert = |start: usize, text: String| {
                guarded.helpers.iter().cloned().chain([Edit::insert(file, start, text)]).collect()
            };
            let prefixed = starts.map(|start| insert(start, format!("{assignment} ")));
            // No shell reads the command that a container is given, or that CMake runs.
            let through_env = (program.candidates(file).into_iter())
                .map(|word| insert(word.start, format!("env \"{name}={}\" ", value.trim_start())));
            let parsed = (Format::of(file) == Format::Dockerfile).then(|| file.parsed(dockerfile::parse));
            let enclosing = parsed
                .iter()
                .flat_map(|parsed| &parsed.instructions)
                .find(|instruction| instruction.span.contains(program.command));
            extend(file, name, at.end, &guarded.words.join(" "))
                .into_iter()
                .chain(prefixed)
                .chain(enclosing.map(|instruction| before(instruction.span.range().start, &assignment)))
                .chain(through_env)
                .collect()
        }
    }
}

/// Adds to the nearest earlier `NAME="…"`, which came to nothing when it was evaluated.
fn extend(file: &SourceFile, name: &str, before: usize, words: &str) -> Option<Vec<Edit>> {
    let opening = format!(" {name}=\"");
    let start = file.content()[..before].rfind(&opening)? + opening.len();
    let length = file.content()[start..].find('"')?;
    let is_code = !lead(file, start).contains('#');
    is_code.then(|| {
        vec![Edit::insert(file, start + length, format!("{}{words}", if length > 0 { " " } else { "" }))]
    })
}
