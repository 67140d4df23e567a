//! The lines around a place in a file.

use crate::source::SourceFile;

pub(super) const CONTINUATIONS: [&str; 2] = ["\\\n", "\\\r\n"];

/// Whether a backslash joins the line that starts here to the one before it.
fn is_continued(file: &SourceFile, start: usize) -> bool {
    CONTINUATIONS.iter().any(|end| file.content()[..start].ends_with(end))
}

pub(super) fn line_start(file: &SourceFile, at: usize) -> usize {
    file.content()[..at].rfind('\n').map_or(file.body_start().min(at), |newline| newline + 1)
}

/// What stands before a place on its line.
pub(super) fn lead(file: &SourceFile, at: usize) -> &str {
    &file.content()[line_start(file, at)..at]
}

/// The same, with the lines that a backslash joins to it.
pub(super) fn logical_lead(file: &SourceFile, at: usize) -> &str {
    let mut start = line_start(file, at);
    while is_continued(file, start) {
        start = line_start(file, start - 1);
    }
    &file.content()[start..at]
}

/// With what follows the place too.
pub(super) fn logical_line(file: &SourceFile, at: usize) -> &str {
    let content = file.content();
    let mut ends = content[at..].match_indices('\n').map(|(offset, _)| at + offset);
    let end = ends.find(|&end| !is_continued(file, end + 1));
    &content[at - logical_lead(file, at).len()..end.unwrap_or(content.len())]
}

/// The start of the line, or of the comment lines that belong to it.
pub(super) fn above_comments(file: &SourceFile, at: usize) -> usize {
    let mut start = line_start(file, at);
    while start > file.body_start() {
        let previous = line_start(file, start - 1);
        let line = file.content()[previous..start].trim_start();
        // The comments at the very top are about the file, and may be directives.
        if !line.starts_with('#') || previous == file.body_start() {
            return if line.starts_with('#') { line_start(file, at) } else { start };
        }
        start = previous;
    }
    start
}

pub(super) fn indentation(file: &SourceFile, at: usize) -> &str {
    let line = &file.content()[line_start(file, at)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
