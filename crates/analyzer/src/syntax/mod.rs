//! One parser per format. None fails: each gives what it could read, plus errors.

pub(crate) mod c;
pub(crate) mod cmake;
pub(crate) mod dockerfile;
pub(crate) mod dockerignore;
pub(crate) mod dotenv;
pub(crate) mod go;
pub(crate) mod hcl;
pub(crate) mod ignores;
pub(crate) mod json;
pub(crate) mod just;
pub(crate) mod make;
pub(crate) mod shell;
pub(crate) mod starlark;
pub(crate) mod template;
pub(crate) mod tokens;
pub(crate) mod toml;
pub(crate) mod yaml;

use crate::source::Span;

/// Brackets and blocks nest no deeper than this in any format.
pub(crate) const MAX_NESTING: usize = 100;

#[derive(Clone, Debug)]
pub(crate) struct SyntaxError {
    pub span: Option<Span>,
    pub message: String,
}

impl SyntaxError {
    pub(crate) fn new(span: Option<Span>, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }
}

/// The characters of a line of shell code that stand outside quotes, with their places.
pub(crate) fn outside_quotes(code: &str) -> impl Iterator<Item = (usize, char)> {
    let mut open = None;
    code.char_indices().filter(move |&(_, letter)| {
        let was_open = open.is_some();
        open = match open {
            Some(quote) => Some(quote).filter(|&quote| quote != letter),
            None => Some(letter).filter(|letter| matches!(letter, '"' | '\'')),
        };
        !was_open && open.is_none()
    })
}

/// Whether `name` can be the name of a shell or environment variable.
pub(crate) fn is_identifier(name: &str) -> bool {
    !name.is_empty() && identifier_length(name) == name.len()
}

pub(crate) fn identifier_length(text: &str) -> usize {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// The character that `101` or `x41` stands for after a backslash, and the length of that. Of the control characters, only
/// NUL and the one that parts Cargo's encoded flags count.
pub(crate) fn numeric_escape(rest: &str) -> Option<(char, usize)> {
    let (radix, most, digits) = rest.strip_prefix('x').map_or((8, 3, rest), |digits| (16, 2, digits));
    let count = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
    let byte = u8::from_str_radix(&digits[..count], radix)
        .ok()
        .filter(|byte| byte.is_ascii_graphic() || matches!(byte, 0 | 0x1f))?;
    Some((char::from(byte), rest.len() - digits.len() + count))
}
