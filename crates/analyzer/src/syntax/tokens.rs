//! The tokens of C, Go, Rust and TypeScript, which are alike enough for one lexer.

use std::sync::Arc;

use compact_str::CompactString;

use crate::source::{SourceFile, Span, path};

const OPERATORS: &[&str] = &[
    "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=",
    "/=", "%=", "|=", "&=", "^=", "##", "::", "..",
];

#[derive(Clone, Debug)]
pub(crate) struct Token {
    /// A string keeps its quotes.
    pub text: CompactString,
    pub span: Span,
    /// Nothing but blanks and comments precede it on its line. A continued line counts as one.
    pub starts_line: bool,
    /// It stands in the first column.
    pub at_margin: bool,
    outline: [u8; 2],
}

/// A text's first byte and its length, which tell most tokens apart.
#[inline]
fn outline(text: &str) -> [u8; 2] {
    [text.bytes().next().unwrap_or(0), text.len().min(255) as u8]
}

impl Token {
    /// Another text in the same place.
    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.into(), outline: outline(text), ..*self }
    }

    #[inline]
    pub fn is(&self, text: &str) -> bool {
        self.outline == outline(text) && (text.len() == 1 || self.text == text)
    }

    #[inline]
    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    #[inline]
    pub fn is_name(&self) -> bool {
        let first = self.outline[0];
        first.is_ascii_alphabetic()
            || first == b'_'
            || !first.is_ascii() && self.text.starts_with(char::is_alphabetic)
    }

    pub fn string(&self) -> Option<&str> {
        self.text.strip_prefix(['"', '\'', '`']).map(|rest| rest.trim_end_matches(['"', '\'', '`']))
    }

    pub fn integer(&self) -> Option<i64> {
        let digits = self
            .text
            .starts_with(|first: char| first.is_ascii_digit())
            .then(|| self.text.replace('_', "").to_ascii_lowercase())?;
        let digits = digits.split(['u', 'i', 'l']).next()?;
        let (digits, radix) = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8)]
            .into_iter()
            .find_map(|(start, radix)| {
                Some((digits.strip_prefix(start).filter(|rest| !rest.is_empty())?, radix))
            })
            .unwrap_or((digits, 10));
        i64::from_str_radix(digits, radix).ok()
    }

    /// The lower-case words of a name in any style.
    pub fn words(&self) -> Vec<String> {
        words(&self.text)
    }

    /// How it changes the depth of brackets.
    pub fn nesting(&self) -> isize {
        match self.outline[0] {
            b'(' | b'[' | b'{' => 1,
            b')' | b']' | b'}' => -1,
            _ => 0,
        }
    }
}

pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for character in name.chars() {
        spaced.extend((after_lower && character.is_uppercase()).then_some(' '));
        spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
        after_lower = character.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// The index of the bracket that closes the one at `open`, or the length if none does.
pub(crate) fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += token.nesting();
        depth <= 0
    };
    tokens.iter().skip(open).position(closes).map_or(tokens.len(), |length| open + length)
}

/// What the brackets that open at `open` hold.
pub(crate) fn inside(tokens: &[Token], open: usize) -> &[Token] {
    tokens.get(open + 1..closing(tokens, open)).unwrap_or_default()
}

/// The parts between separators that are outside all brackets.
pub(crate) fn split<'t>(tokens: &'t [Token], separators: &[&str]) -> Vec<&'t [Token]> {
    let mut depth = 0;
    let separates = |token: &Token| {
        depth += token.nesting();
        depth == 0 && token.is_any(separators)
    };
    tokens.split(separates).collect()
}

/// From the first token to the last, as far as they are written together.
pub(crate) fn extent(tokens: &[Token]) -> Option<Span> {
    let first = tokens.first()?.span;
    let last = tokens
        .last()
        .map(|last| last.span)
        .filter(|last| last.file == first.file && last.start >= first.start && last.end - first.start < 200);
    Some(Span { end: last.map_or(first.end, |last| last.end), ..first })
}

pub(crate) fn of(file: &SourceFile) -> Arc<Vec<Token>> {
    file.cached(|| lex(file))
}

fn lex(file: &SourceFile) -> Vec<Token> {
    let (source, is_rust) = (file.content(), path::extension(file.path()) == "rs");
    let (mut tokens, mut at, mut starts_line) =
        (Vec::with_capacity(source.len() / 4), file.body_start(), true);
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        let skipped = match first {
            ' ' | '\t' => rest.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count(),
            '\\' if rest.starts_with("\\\n") => 2,
            '\\' if rest.starts_with("\\\r\n") => 3,
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            _ if first.is_whitespace() => first.len_utf8(),
            _ => 0,
        };
        starts_line |= first == '\n';
        if skipped > 0 {
            at += skipped;
            continue;
        }
        let is_lifetime =
            is_rust && first == '\'' && !rest.starts_with("'\\") && rest.chars().nth(2) != Some('\'');
        let length = match first {
            '"' | '\'' | '`' if !is_lifetime => string_length(rest, first, is_rust || first == '`'),
            _ if first.is_alphanumeric() || first == '_' => {
                let plain =
                    rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
                let is_fraction = |(index, next): &(usize, char)| {
                    first.is_ascii_digit()
                        && *next == '.'
                        && rest[index + 1..].starts_with(|digit: char| digit.is_ascii_digit())
                };
                rest[plain..]
                    .char_indices()
                    .map(|(index, next)| (plain + index, next))
                    .find(|next| !next.1.is_alphanumeric() && next.1 != '_' && !is_fraction(next))
                    .map_or(rest.len(), |(end, _)| end)
            }
            _ if !rest.as_bytes().get(1).is_some_and(|next| b"-+<>=&|#:.".contains(next)) => first.len_utf8(),
            _ => OPERATORS
                .iter()
                .find(|operator| rest.starts_with(**operator))
                .map_or(first.len_utf8(), |operator| operator.len()),
        };
        let at_margin = starts_line && (at == file.body_start() || source[..at].ends_with('\n'));
        tokens.push(Token {
            text: rest[..length].into(),
            span: Span::new(file.id, at..at + length),
            starts_line,
            at_margin,
            outline: outline(&rest[..length]),
        });
        (at, starts_line) = (at + length, false);
    }
    tokens
}

fn string_length(rest: &str, quote: char, spans_lines: bool) -> usize {
    let mut escaped = false;
    let ends = |&(_, next): &(usize, char)| {
        let ends = !escaped && (next == quote || next == '\n' && !spans_lines);
        escaped = !escaped && next == '\\' || escaped && next == '\r';
        ends
    };
    rest.char_indices().skip(1).find(ends).map_or(rest.len(), |(end, last)| end + usize::from(last == quote))
}
