//! The parser's position, its errors, and heredocs that wait for the end of the line.

use std::sync::{Arc, OnceLock};

use super::{Part, Word};
use crate::source::{Span, Text};
use crate::syntax::{MAX_NESTING, SyntaxError};

pub(super) struct Parser<'a> {
    pub text: &'a Text,
    pub at: usize,
    pub depth: usize,
    pub errors: Vec<SyntaxError>,
    pub statements: Vec<Span>,
    pub heredocs: Vec<PendingHeredoc>,
    /// Errors so far, including those that `errors` no longer takes.
    pub failures: usize,
}

pub(super) struct PendingHeredoc {
    pub end: String,
    pub quoted: bool,
    pub strips_tabs: bool,
    pub body: Arc<OnceLock<Word>>,
}

pub(super) fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a Text, depth: usize) -> Self {
        Self {
            text,
            at: 0,
            depth,
            errors: Vec::new(),
            statements: Vec::new(),
            heredocs: Vec::new(),
            failures: 0,
        }
    }

    pub fn rest(&self) -> &'a str {
        self.text.as_str().get(self.at..).unwrap_or("")
    }

    pub fn peek(&self) -> Option<u8> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> Option<u8> {
        self.text.as_str().as_bytes().get(self.at + ahead).copied()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    /// Takes `length` bytes, or more to finish a character.
    pub fn take(&mut self, length: usize) -> Text {
        let start = self.at;
        self.at = self.text.as_str().ceil_char_boundary((start + length).min(self.text.len()));
        self.text.slice(start..self.at)
    }

    /// The next run of word characters, to compare with reserved words.
    pub fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().take(16).position(|byte| ends_word(byte) || byte == b'\\');
        rest.get(..length.unwrap_or(rest.len().min(16))).unwrap_or("")
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat(word)
    }

    pub fn expect_word(&mut self, word: &str, opened: usize) {
        self.skip_lines();
        if !self.eat_word(word) {
            self.fail(opened, format!("expected `{word}` to match this"));
        }
    }

    pub fn expect(&mut self, token: &str, opened: usize) {
        if !self.eat(token) {
            self.fail(opened, format!("expected `{token}` to close this"));
        }
    }

    pub fn fail(&mut self, at: usize, message: impl Into<String>) {
        self.failures += 1;
        if self.errors.is_empty() {
            let at = at.min(self.text.len().saturating_sub(1));
            self.errors.push(SyntaxError::new(self.text.extent(at..=at), message));
        }
    }

    pub fn span_from(&self, start: usize) -> Option<Span> {
        let written = self.text.as_str().get(start..self.at)?.trim_ascii_end();
        self.text.extent(start..start + written.len())
    }

    /// Runs a step that may recurse. Past the limit the rest of the input is given up.
    pub fn nested<T: Default>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_NESTING {
            self.fail(self.at, format!("nesting is deeper than the limit of {MAX_NESTING}"));
            self.at = self.text.len();
            return T::default();
        }
        self.depth += 1;
        let result = stacker::maybe_grow(64 << 10, 1 << 20, || step(self));
        self.depth -= 1;
        result
    }

    /// Parses other text, such as a heredoc or the inside of backticks, as part of this input.
    pub fn parse_other<T>(&mut self, text: &Text, step: impl FnOnce(&mut Parser<'_>) -> T) -> T {
        let mut other = Parser::new(text, self.depth + 1);
        let result = step(&mut other);
        self.errors.append(&mut other.errors);
        result
    }

    /// Skips spaces, continuations and a comment.
    pub fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                Some(b' ' | b'\t') => self.at += 1,
                Some(b'\\') if self.peek_at(1) == Some(b'\n') => self.at += 2,
                Some(b'#') => self.skip_to_line_end(),
                _ => return,
            }
        }
    }

    pub fn skip_to_line_end(&mut self) {
        self.at += self.rest().find('\n').unwrap_or(self.rest().len());
    }

    pub fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_heredocs();
            self.skip_blanks();
        }
    }

    fn read_heredocs(&mut self) {
        for heredoc in std::mem::take(&mut self.heredocs) {
            let mut body = Text::default();
            for line in self.rest().split_inclusive('\n') {
                self.at += line.len();
                let line = if heredoc.strips_tabs { line.trim_start_matches('\t') } else { line };
                if line.strip_suffix('\n').unwrap_or(line) == heredoc.end {
                    break;
                }
                body.push(&self.text.sub(line));
            }
            let word = if heredoc.quoted {
                vec![Part::Literal(body)]
            } else {
                // Errors in a heredoc only matter to the shell if it runs; the text is rarely ours to judge.
                vec![Part::DoubleQuoted(Parser::new(&body, self.depth + 1).quoted_parts(None))]
            };
            heredoc.body.get_or_init(|| word);
        }
    }
}
