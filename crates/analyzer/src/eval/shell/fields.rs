//! Expands words: substitution, field splitting, braces and globs.

use std::ops::Range;

use compact_str::CompactString;

use super::Shell;
use crate::eval::Interpreter;
use crate::eval::disk::Entry;
use crate::source::{Gap, Text, pattern};
use crate::syntax::shell::{List, Part, Word};

const MAX_BRACE_WORDS: usize = 1024;

/// Collects the fields that one word expands to.
pub(super) struct Fields {
    done: Vec<Field>,
    current: Field,
    /// `None` where the result is one string.
    separators: Option<CompactString>,
}

#[derive(Default)]
struct Field {
    text: Text,
    quoted: Vec<Range<usize>>,
    has_braces: bool,
}

impl Field {
    fn exists(&self) -> bool {
        !self.text.is_empty() || !self.quoted.is_empty()
    }

    fn pattern(&self, escape: fn(&str, &mut String)) -> String {
        let (text, mut pattern, mut done) = (self.text.as_str(), String::new(), 0);
        for range in &self.quoted {
            pattern.push_str(&text[done..range.start]);
            escape(&text[range.clone()], &mut pattern);
            done = range.end;
        }
        pattern + &text[done..]
    }
}

impl Fields {
    fn new(separators: Option<CompactString>) -> Self {
        Self { done: Vec::new(), current: Field::default(), separators }
    }

    fn end_field(&mut self) {
        if self.current.exists() {
            self.done.push(std::mem::take(&mut self.current));
        }
    }

    /// Adds the result of an expansion, which is split unless it is quoted.
    pub fn push(&mut self, text: &Text, quoted: bool) {
        let start = self.current.text.len();
        let Some(separators) = self.separators.clone().filter(|_| !quoted) else {
            self.current.text.push(text);
            self.current.quoted.extend(quoted.then_some(start..self.current.text.len()));
            return;
        };
        let (mut done, mut after_blank) = (0, false);
        for (at, separator) in text.as_str().match_indices(|character| separators.contains(character)) {
            self.current.text.push_slice(text, done..at);
            after_blank &= at == done;
            done = at + separator.len();
            let is_blank = separator.trim_ascii().is_empty();
            if !is_blank && !after_blank && !self.current.exists() {
                self.done.push(Field::default());
            }
            after_blank = is_blank && (after_blank || self.current.exists());
            self.end_field();
        }
        self.current.text.push_slice(text, done..);
    }

    /// Adds `$@` or an array: each item is a field of its own.
    pub fn push_list(&mut self, items: &[Text], quoted: bool) {
        for (index, item) in items.iter().enumerate() {
            match self.separators {
                Some(_) if index > 0 => self.end_field(),
                None if index > 0 => self.current.text.push_str(" "),
                _ => {}
            }
            self.push(item, quoted);
        }
    }
}

pub(super) fn substitutes(word: &Word) -> bool {
    word.iter().any(|part| match part {
        Part::Substitution(_) => true,
        Part::DoubleQuoted(inner) => substitutes(inner),
        _ => false,
    })
}

impl Shell<'_, '_> {
    pub(super) fn separators(&self) -> CompactString {
        self.state.get("IFS").map_or(" \t\n", Text::as_str).into()
    }

    pub(super) fn fields(&mut self, word: &Word) -> Vec<Text> {
        let mut texts = Vec::new();
        self.add_fields(word, &mut texts);
        texts
    }

    pub(super) fn add_fields(&mut self, word: &Word, texts: &mut Vec<Text>) {
        if let [Part::Bare(text)] = &word[..]
            && !text.as_str().bytes().any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'{' | b'~'))
        {
            return texts.push(text.clone());
        }
        let mut fields = Fields::new(Some(self.separators()));
        self.expand(word, false, false, &mut fields);
        fields.end_field();
        for field in fields.done {
            if field.has_braces {
                for text in braces(&field.text) {
                    self.glob(Field { text, ..Field::default() }, texts);
                }
            } else {
                self.glob(field, texts);
            }
        }
    }

    pub(super) fn split(&self, text: &Text) -> Vec<Text> {
        let mut fields = Fields::new(Some(self.separators()));
        fields.push(text, false);
        fields.end_field();
        fields.done.into_iter().map(|field| field.text).collect()
    }

    fn glob(&mut self, field: Field, texts: &mut Vec<Text>) {
        let may_match = self.state.globs && field.text.as_str().contains(['*', '?', '[']);
        let wanted =
            may_match.then(|| field.pattern(pattern::escape)).filter(|wanted| pattern::has_wildcard(wanted));
        let found = wanted.map(|wanted| self.evaluator.glob(&self.state.cwd, &wanted)).unwrap_or_default();
        if found.is_empty() {
            texts.push(field.text);
        } else {
            texts.extend(found.iter().map(|path| Text::derived(path, field.text.span())));
        }
    }

    fn unsplit(&mut self, word: &Word) -> Field {
        let mut fields = Fields::new(None);
        self.expand(word, false, false, &mut fields);
        fields.current
    }

    pub(super) fn string(&mut self, word: &Word) -> Text {
        self.unsplit(word).text
    }

    pub(super) fn pattern(&mut self, word: &Word) -> String {
        self.unsplit(word).pattern(pattern::escape)
    }

    pub(super) fn regex(&mut self, word: &Word) -> String {
        self.unsplit(word).pattern(|literal, regex| regex.push_str(&regex::escape(literal)))
    }

    /// In a `nested` word, such as a fallback, even plain text is the result of an expansion.
    pub(super) fn expand(&mut self, word: &Word, quoted: bool, nested: bool, fields: &mut Fields) {
        for (index, part) in word.iter().enumerate() {
            match part {
                Part::Bare(text) if quoted || nested => fields.push(text, quoted),
                Part::Bare(text) => {
                    let after_tilde = text
                        .strip_prefix("~")
                        .filter(|rest| index == 0 && (rest.is_empty() || rest.as_str().starts_with('/')));
                    if after_tilde.is_some() {
                        fields.push(self.state.get("HOME").unwrap_or(&Text::default()), true);
                    }
                    fields.current.has_braces |= text.as_str().contains('{');
                    fields.current.text.push(after_tilde.as_ref().unwrap_or(text));
                }
                Part::Literal(text) => fields.push(text, true),
                Part::DoubleQuoted(inner) if inner.is_empty() => fields.push(&Text::default(), true),
                Part::DoubleQuoted(inner) => self.expand(inner, true, nested, fields),
                Part::Parameter(parameter) => {
                    self.nested(|shell| shell.parameter(parameter, quoted, fields));
                }
                Part::Substitution(body) => {
                    let output = self.substitute(body);
                    fields.push(&output.sub(output.as_str().trim_end_matches('\n')), quoted);
                }
                Part::Process(body) => {
                    let pipe = format!("/tmp/pipe{}", self.at.start);
                    let output = self.substitute(body);
                    self.evaluator.write(&pipe, Entry::Written(output));
                    fields.push(&pipe.as_str().into(), true);
                }
                Part::Arithmetic(expression) => match self.calculate_word(expression) {
                    Some(value) => fields.push(&Text::derived(&value.to_string(), Some(self.at)), quoted),
                    None => fields.push(&Text::unknown(Gap::harmless(Some(self.at), "this sum")), quoted),
                },
            }
        }
    }

    fn substitute(&mut self, body: &List) -> Text {
        let outer = std::mem::replace(&mut self.evaluator.probing, true);
        let ((), mut output) = self.capture(|shell| shell.subshell(|shell| shell.list(body)));
        self.evaluator.probing = outer;
        if let [statement] = &body[..]
            && let [command] = &statement.first.commands[..]
            && matches!(&command.kind, crate::syntax::shell::Kind::Simple { words, .. } if words.is_empty())
        {
            // `$(< file)`.
            self.redirected(&command.redirects, |shell| {
                output = shell.stdin.clone().unwrap_or_default();
                super::Flow::Next
            });
        }
        if self.evaluator.spend_on(&output) { output } else { Text::default() }
    }
}

fn braces(word: &Text) -> Vec<Text> {
    let (mut done, mut open) = (Vec::new(), vec![word.clone()]);
    while let Some(word) = open.pop() {
        match innermost_alternatives(&word).filter(|_| done.len() + open.len() < MAX_BRACE_WORDS) {
            Some(words) => open.extend(words.into_iter().rev()),
            None => done.push(word),
        }
    }
    done
}

fn innermost_alternatives(word: &Text) -> Option<Vec<Text>> {
    let close = word.as_str().find('}')?;
    let open = word.as_str()[..close].rfind('{')?;
    let inner = word.slice(open + 1..close);
    let alternatives: Vec<Text> = if inner.as_str().contains(',') {
        inner.split(',').collect()
    } else {
        sequence(inner.as_str())?.iter().map(|item| Text::derived(item, inner.span())).collect()
    };
    let (before, after) = (word.slice(..open), word.slice(close + 1..));
    Some(alternatives.iter().map(|middle| Text::join([&before, middle, &after], "")).collect())
}

/// The items of `1..9`, `01..10..3` or `z..a`.
fn sequence(range: &str) -> Option<Vec<String>> {
    let (first, rest) = range.split_once("..")?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let letter = |end: &str| Some(end.parse::<char>().ok().filter(char::is_ascii_alphabetic)? as i64);
    let letters = letter(first).zip(letter(last));
    let (from, to) = letters.or_else(|| first.parse().ok().zip(last.parse().ok()))?;
    let is_padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded { first.len().max(last.len()).min(20) } else { 0 };
    let step = step.parse::<i64>().ok()?.checked_abs()?.max(1) * if from <= to { 1 } else { -1 };
    let numbers = std::iter::successors(Some(from), |number| number.checked_add(step))
        .take_while(|number| (from.min(to)..=from.max(to)).contains(number));
    let spell = |number: i64| match letters {
        Some(_) => char::from(number as u8).to_string(),
        None => format!("{number:0width$}"),
    };
    Some(numbers.take(MAX_BRACE_WORDS).map(spell).collect())
}
