//! Ignore comments, and the lines that each covers. They work on lines, so that they reach into embedded code.

use std::ops::Range;
use std::sync::Arc;

use crate::source::{SourceFile, Span, path};

const MARKER: &str = "fpguard:";
const OPENERS: &[&str] = &["#", "//", "/*", "dnl"];

/// `fpguard: ignore[rule, other-rule] reason`, or the same with `ignore-file`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ignore {
    pub at: Span,
    /// Empty if the comment is malformed.
    pub rules: Vec<(String, Span)>,
    pub covers: Range<usize>,
}

pub fn ignores(file: &SourceFile) -> Arc<Vec<Ignore>> {
    if !crate::source::has_any(file.content().as_bytes(), &[MARKER]) {
        return Arc::default();
    }
    file.parsed(|_| {
        let lines = Lines { file, all: file.body().split_inclusive('\n').collect() };
        (0..lines.all.len()).filter_map(|index| lines.comment(index)).collect()
    })
}

/// How a comment starts in this file, if it can hold one.
pub(crate) fn opener(file: &SourceFile) -> Option<&'static str> {
    match path::extension(file.path()) {
        "json" => None,
        _ if crate::probe::is_source(file.path()) => Some("//"),
        "ac" | "m4" => Some("dnl"),
        _ => Some("#"),
    }
}

struct Lines<'f> {
    file: &'f SourceFile,
    all: Vec<&'f str>,
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_continued(line: &str) -> bool {
    line.trim_end().ends_with('\\')
}

impl Lines<'_> {
    fn offset(&self, part: &str) -> usize {
        part.as_ptr() as usize - self.file.content().as_ptr() as usize
    }

    fn span(&self, part: &str) -> Span {
        Span::new(self.file.id, self.offset(part)..self.offset(part) + part.len())
    }

    fn is_code(&self, index: usize) -> bool {
        let line = self.all[index].trim_start().trim_start_matches(['{', '-', '@', ' ']);
        !self.all[index].trim().is_empty() && !OPENERS.iter().any(|opener| line.starts_with(opener))
    }

    fn comment(&self, index: usize) -> Option<Ignore> {
        let (before, after) = self.all[index].split_once(MARKER)?;
        let code = OPENERS.iter().find_map(|opener| before.trim_end().strip_suffix(opener))?;
        let is_in_string = code.matches('"').count() % 2 == 1 && opener(self.file).is_some();
        let rest = after.trim_start().strip_prefix("ignore").filter(|_| !is_in_string)?;
        let is_for_file = rest.starts_with("-file");
        let listed = rest
            .trim_start_matches("-file")
            .trim_start()
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'));
        let names = listed
            .into_iter()
            .flat_map(|(names, _)| names.split(','))
            .map(str::trim)
            .filter(|name| !name.is_empty());
        let lines = match self.is_code(index) {
            _ if is_for_file => 0..self.all.len(),
            // In a shell, only the last of several joined lines can have a comment.
            true => {
                (0..index).rfind(|&above| !is_continued(self.all[above])).map_or(0, |above| above + 1)
                    ..index + 1
            }
            false => self.below(index),
        };
        let edge =
            |index: usize| self.all.get(index).map_or(self.file.content().len(), |line| self.offset(line));
        Some(Ignore {
            at: self.span(self.all[index][before.len()..].trim_end()),
            rules: names.map(|name| (name.to_owned(), self.span(name))).collect(),
            covers: edge(lines.start)..edge(lines.end),
        })
    }

    /// The statement after a comment, or in the midst of joined lines, the next command.
    fn below(&self, comment: usize) -> Range<usize> {
        let Some(start) = (comment..self.all.len()).find(|&index| self.is_code(index)) else {
            return comment..self.all.len();
        };
        let is_joined = (0..comment)
            .rfind(|&above| self.is_code(above))
            .is_some_and(|above| is_continued(self.all[above]));
        let (first, is_c) = (self.all[start], opener(self.file) == Some("//"));
        let (mut last, mut brackets, mut heredoc) = (start, 0, None);
        for next in (start + 1..self.all.len()).filter(|&index| self.is_code(index)) {
            let (line, following) = (self.all[last].trim_end(), self.all[next].trim());
            let code = line.split(" #").next().unwrap_or(line);
            brackets += code.matches(['(', '[', '{']).count() as isize
                - code.matches([')', ']', '}']).count() as isize;
            let opened = line
                .split_once("<<")
                .map(|(_, rest)| rest.trim_start_matches(['-', '"', '\'']))
                .map(|rest| &rest[..super::identifier_length(rest)]);
            heredoc =
                heredoc.filter(|end| line.trim() != *end).or(opened.filter(|end| !end.is_empty() && !is_c));
            let goes_on = if is_joined {
                let separates = |separator: &str| {
                    following.starts_with(separator)
                        || line.trim_end_matches('\\').trim_end().ends_with(separator)
                };
                is_continued(line) && !["&&", "||", ";"].into_iter().any(separates)
            } else {
                let is_its_item = first.trim_end().ends_with(':')
                    && !first.trim_start().starts_with('-')
                    && following.starts_with("- ")
                    && indentation(self.all[next]) == indentation(first);
                let is_unfinished =
                    if is_c { !line.ends_with([';', '}', ',']) } else { following.starts_with("{{") };
                is_continued(line)
                    || brackets > 0
                    || heredoc.is_some()
                    || indentation(self.all[next]) > indentation(first)
                    || is_its_item
                    || is_unfinished
            };
            if !goes_on {
                break;
            }
            last = next;
        }
        comment..last + 1
    }
}
