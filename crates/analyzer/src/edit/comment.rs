//! Writes an ignore comment.

use super::{Edit, Format, indentation, line_start};
use crate::source::SourceFile;
use crate::syntax::ignores::opener;

/// Above the line, then above each statement that holds it, since a comment is plain text in some places.
pub(super) fn ignore(file: &SourceFile, at: usize, rule: &str) -> Vec<Vec<Edit>> {
    let (Some(opener), format) = (opener(file), Format::of(file)) else { return Vec::new() };
    let lines = std::iter::successors(Some(line_start(file, at)), |&start| {
        (start > file.body_start()).then(|| line_start(file, start - 1))
    });
    let is_joined =
        |start: usize| file.content()[..start].trim_end().ends_with('\\') && format != Format::Dockerfile;
    let mut least = usize::MAX;
    let encloses = |&start: &usize| {
        let (width, is_blank) = (
            indentation(file, start).len(),
            file.content()[start..].lines().next().is_none_or(|line| line.trim().is_empty()),
        );
        let fits =
            width < least && !is_blank && !is_joined(start) && !file.content()[start..].starts_with("#!");
        least = if fits { width } else { least };
        fits
    };
    // Make would hand a comment that follows a tab to the shell, and print it.
    let indent = |start: usize| if format == Format::Make { "" } else { indentation(file, start) };
    // A finding on the first line may be about the whole file, and that line may have to stay first.
    let for_file = (line_start(file, at) == file.body_start())
        .then(|| vec![Edit::lines_after(file, at, &format!("{opener} fpguard: ignore-file[{rule}]"))]);
    lines
        .filter(encloses)
        .take(4)
        .map(|start| {
            vec![Edit::insert(file, start, format!("{}{opener} fpguard: ignore[{rule}]\n", indent(start)))]
        })
        .chain(for_file)
        .collect()
}
