//! Adds, replaces and removes words, in whatever quoting surrounds them.

use std::ops::Range;

use super::lines::CONTINUATIONS;
use super::{Edit, Flag, Format, guard, line_start, uses, yaml};
use crate::source::{SourceFile, path};

/// Says what `-Wl,` does, where a comma would end a function's argument.
pub(super) const PASS_TO_LINKER: &str = "-Xlinker";

/// How a word stands in its file.
struct Setting<'f> {
    before: &'f str,
    after: &'f str,
    /// The quote right before and right after it.
    quote: Option<char>,
}

impl<'f> Setting<'f> {
    fn of(file: &'f SourceFile, word: &Range<usize>) -> Self {
        let (before, after) = (&file.content()[..word.start], &file.content()[word.end..]);
        let quote =
            ['"', '\''].into_iter().find(|&quote| before.ends_with(quote) && after.starts_with(quote));
        Self { before, after, quote }
    }

    /// What precedes the opening quote, and what follows the closing one.
    fn outside(&self) -> Option<(&'f str, &'f str)> {
        self.quote.map(|_| (&self.before[..self.before.len() - 1], &self.after[1..]))
    }

    fn is_element(&self) -> bool {
        self.outside().is_some_and(|(before, after)| {
            let closes =
                after.trim_start().starts_with([']', '#']) && before.trim_end().ends_with(['[', ',', '\\']);
            after.trim_start().starts_with(',') && !before.trim_end().ends_with([':', '=']) || closes
        })
    }

    /// As `java` does in `"$JAVA_HOME/bin/java"`.
    fn ends_quoted_word(&self) -> bool {
        let start = self.before.rsplit([' ', '\t', '\n']).next().unwrap_or_default();
        start.starts_with("\"$") && self.after.starts_with("\" ")
    }

    /// What goes between two elements of the list.
    fn separator(&self) -> String {
        let (before, after) = self.outside().unwrap_or_default();
        let own_line =
            before.rsplit_once('\n').map(|(_, start)| start).filter(|start| start.trim().is_empty());
        let ends_line = after.trim_start_matches([',', ' ']).starts_with(['\n', '\r']);
        let is_tight = after.starts_with(",\"") || before.ends_with("\",");
        own_line
            .filter(|_| ends_line)
            .map_or_else(|| if is_tight { "," } else { ", " }.to_owned(), |indent| format!(",\n{indent}"))
    }

    fn elements(&self, words: &[String]) -> String {
        let quote = self.quote.unwrap_or('"');
        words.iter().map(|word| format!("{quote}{word}{quote}")).collect::<Vec<_>>().join(&self.separator())
    }
}

pub(super) fn insert(file: &SourceFile, anchor: Range<usize>, after: bool, flags: &[Flag]) -> Vec<Vec<Edit>> {
    // Inside `${NAME:+...}`, a flag would be there only while that variable is set.
    let lead = super::lead(file, anchor.start);
    let conditional = lead
        .rfind("${")
        .filter(|&open| !lead[open..].contains('}') && lead[open..].contains(":+"))
        .map(|open| anchor.start - lead.len() + open);
    let (anchor, after) = conditional.map_or((anchor, after), |open| (open..open + 1, false));
    let anchor = with_its_variable(file, anchor);
    // A piece that ends at a comma is an argument of a function that builds the word. One that a variable follows
    // may be only the start of a word.
    let is_fragment = file.content()[anchor.end..].starts_with(if after { '$' } else { ',' });
    let Some(guarded) = guard::spell(file, anchor.start, flags)
        .filter(|_| !is_fragment && !uses::must_stay_one_word(file, anchor.clone()))
        .filter(|_| !uses::is_matrix_label(file, anchor.start))
    else {
        return Vec::new();
    };
    if guarded.words.is_empty() {
        return vec![guarded.helpers];
    }
    let (setting, words) = (Setting::of(file, &anchor), guarded.words.join(" "));
    let put = |range: &Range<usize>, text: &str, glue: &str| match after {
        true => Edit::insert(file, range.end, format!("{glue}{text}")),
        false => Edit::insert(file, range.start, format!("{text}{glue}")),
    };
    let plain = put(&anchor, &words, " ");
    let quoted = anchor.start.saturating_sub(1)..anchor.end + 1;
    let mut spellings = Vec::new();
    let in_lines = Format::of(file) == Format::Lines;
    spellings.extend(
        yaml::items(file, &anchor, after, &guarded.words).filter(|_| in_lines).map(|edit| vec![edit]),
    );
    if setting.is_element() {
        spellings.push(vec![put(&quoted, &setting.elements(&guarded.words), &setting.separator())]);
    } else if !in_lines
        && setting.outside().is_some_and(|(before, _)| before.ends_with([' ', '\t', '\n', '(']))
    {
        spellings.push(vec![put(&quoted, &words, " ")]);
    }
    let with_escaped_spaces = || vec![put(&anchor, &guarded.words.join("\\ "), "\\ ")];
    if (setting.before.ends_with("\\ ") || setting.after.starts_with("\\ ")) && !words.contains('$') {
        spellings.push(with_escaped_spaces());
    }
    // To make, quotes around its own variable's value are part of that value.
    let is_makes_own = |value: &Range<usize>| {
        Format::of(file) == Format::Make
            && uses::assigned(file, value.start).is_some_and(|(_, before)| before.is_empty())
    };
    let wrapped = bare_value(file, &anchor).filter(|value| !is_makes_own(value)).map(|value| {
        vec![Edit::insert(file, value.start, "\""), plain.clone(), Edit::insert(file, value.end, "\"")]
    });
    let runs_to_line_end = in_lines
        || Format::of(file) == Format::Make
            && !file.content()[line_start(file, anchor.start)..].starts_with('\t');
    spellings.extend(wrapped.clone().filter(|_| !runs_to_line_end));
    spellings.push(vec![plain.clone()]);
    spellings.extend(wrapped.filter(|_| runs_to_line_end));
    if after && setting.ends_quoted_word() {
        spellings.push(vec![put(&quoted, &words, " ")]);
    }
    // In a script of `package.json`, quotes are escaped.
    if path::extension(file.path()) == "json"
        && setting.before.ends_with('=')
        && !setting.after.starts_with('\\')
    {
        let quote = |at: usize| Edit::insert(file, at, "\\\"");
        spellings.push(vec![quote(anchor.start), plain.clone(), quote(anchor.end)]);
    }
    if super::format::is_cmake(file) {
        spellings.push(with_escaped_spaces());
    }
    if words.contains('$') {
        spellings.extend(single_quotes(file, &anchor).map(|quotes| {
            quotes.map(|at| Edit::replace(file, at..at + 1, "\"")).into_iter().chain([plain]).collect()
        }));
    }
    spellings.into_iter().map(|edits| guarded.helpers.iter().cloned().chain(edits).collect()).collect()
}

/// All of `${JAVA:-java}`, since a program needs its flag also where the variable names another.
fn with_its_variable(file: &SourceFile, word: Range<usize>) -> Range<usize> {
    let Setting { before, after, .. } = Setting::of(file, &word);
    let named = before.strip_suffix(":-").and_then(|before| before.rsplit_once("${"));
    match named.filter(|(_, name)| crate::syntax::is_identifier(name) && after.starts_with('}')) {
        Some((lead, _)) if !file.content()[word.clone()].starts_with('-') && !lead.ends_with('$') => {
            lead.len()..word.end + 1
        }
        _ => word,
    }
}

/// The unquoted value of the `NAME=value` word that the anchor is in.
fn bare_value(file: &SourceFile, anchor: &Range<usize>) -> Option<Range<usize>> {
    let Setting { before, after, .. } = Setting::of(file, anchor);
    let start = before.rfind([' ', '\t', '\n']).map_or(0, |blank| blank + 1);
    let equals = start + before[start..].find('=')?;
    let end = anchor.end + after.find([' ', '\t', '\r', '\n', ';', '&', '|']).unwrap_or(after.len());
    (!file.content()[start..end].contains(['"', '\''])).then_some(equals + 1..end)
}

/// The single quotes around the anchor, if double ones would mean the same.
fn single_quotes(file: &SourceFile, anchor: &Range<usize>) -> Option<[usize; 2]> {
    let Setting { before, after, .. } = Setting::of(file, anchor);
    let (open, close) = (before.rfind('\'')?, anchor.end + after.find('\'')?);
    (!file.content()[open..close].contains(['$', '"', '`', '\\', '\n'])).then_some([open, close])
}

pub(super) fn replace(file: &SourceFile, word: Range<usize>, flags: &[Flag]) -> Vec<Vec<Edit>> {
    let setting = Setting::of(file, &word);
    let words: Vec<String> = flags.iter().map(|flag| flag.word.to_owned()).collect();
    let quoted = word.start.saturating_sub(1)..word.end + 1;
    let mut spellings = Vec::new();
    if words.is_empty() && uses::is_sole_value(file, &word) {
        return Vec::new();
    } else if words.is_empty() {
        spellings.extend(yaml::without_item(file, &word).filter(|_| Format::of(file) == Format::Lines));
        spellings.extend(setting.outside().map(|(before, after)| {
            Edit::replace(file, removal(before, after, &quoted, setting.is_element()), "")
        }));
        spellings.push(Edit::replace(file, removal(setting.before, setting.after, &word, false), ""));
        if setting.before.ends_with(',') {
            spellings.insert(0, Edit::replace(file, word.start - 1..word.end, ""));
        }
    } else if file.content()[word.clone()] == *"-s" && uses::reaches_other_program(file, word.start) {
        return Vec::new();
    } else if let Some(option) = words[0].strip_prefix("-Wl,") {
        let ways = [words.join(" "), format!("{PASS_TO_LINKER} {option}")];
        spellings.extend(ways.map(|way| Edit::replace(file, word.clone(), way)));
    } else {
        spellings.extend(
            (setting.is_element() && words.len() > 1)
                .then(|| Edit::replace(file, quoted, setting.elements(&words))),
        );
        spellings.push(Edit::replace(file, word, words.join(" ")));
    }
    spellings.into_iter().map(|edit| vec![edit]).collect()
}

/// The word with the separator that goes with it. Neighbours that go too must not claim the same one.
fn removal(before: &str, after: &str, word: &Range<usize>, in_list: bool) -> Range<usize> {
    let blanks = [' ', '\t'];
    let lead = before.trim_end_matches(blanks);
    if in_list {
        return match before.trim_end().strip_suffix(',') {
            Some(earlier) => earlier.len()..word.end,
            None => {
                word.start
                    ..word.end + after.len() - after.trim_start().trim_start_matches(',').trim_start().len()
            }
        };
    }
    let rest = after.trim_start_matches(blanks);
    let continued = CONTINUATIONS.into_iter().find_map(|end| rest.strip_prefix(end));
    let earlier_line = CONTINUATIONS.into_iter().find_map(|end| lead.strip_suffix(end));
    let ends_statement = rest.is_empty() || rest.starts_with(['\n', '\r']);
    if let Some(earlier) = earlier_line.filter(|_| ends_statement) {
        return earlier.trim_end_matches(blanks).len()..word.end;
    }
    match continued {
        Some(next_line) if lead.ends_with('\n') => lead.len()..word.end + after.len() - next_line.len(),
        _ if lead.len() < before.len() && !lead.ends_with('\n') => lead.len()..word.end,
        _ => word.start..word.end + after.len() - rest.len(),
    }
}
