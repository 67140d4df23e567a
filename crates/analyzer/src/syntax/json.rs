//! JSON whose strings keep their origins, through escapes too.

use super::{MAX_NESTING, SyntaxError};
use crate::source::{Text, UNKNOWN};

#[derive(Debug)]
pub(crate) enum Json {
    String(Text),
    /// A number, `true`, `false` or `null`.
    Scalar(Text),
    Array(Vec<Json>),
    Object(Vec<(Text, Json)>),
}

pub(crate) struct Document {
    /// What came before the error, if there is one.
    pub value: Json,
    pub error: Option<SyntaxError>,
}

impl Json {
    pub(crate) fn get(&self, key: &str) -> Option<&Json> {
        let Json::Object(members) = self else { return None };
        members.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub(crate) fn items(&self) -> &[Json] {
        if let Json::Array(items) = self { items } else { &[] }
    }

    pub(crate) fn members(&self) -> &[(Text, Json)] {
        if let Json::Object(members) = self { members } else { &[] }
    }

    pub(crate) fn text(&self) -> Option<&Text> {
        match self {
            Json::String(text) | Json::Scalar(text) => Some(text),
            _ => None,
        }
    }
}

pub(crate) fn parse(text: &Text) -> Document {
    let mut parser = Parser { text, at: 0, error: None };
    let value = parser.value(0);
    if parser.peek().is_some() {
        parser.fail("text after the end of the JSON value");
    }
    Document { value, error: parser.error }
}

/// The strings of a valid array that holds nothing else.
pub(crate) fn string_array(text: &Text) -> Option<Vec<Text>> {
    if !text.as_str().trim_start().starts_with('[') {
        return None;
    }
    let Document { value: Json::Array(items), error: None } = parse(text) else { return None };
    items.into_iter().map(|item| if let Json::String(text) = item { Some(text) } else { None }).collect()
}

struct Parser<'a> {
    text: &'a Text,
    at: usize,
    error: Option<SyntaxError>,
}

impl Parser<'_> {
    fn rest(&self) -> &str {
        self.text.as_str().get(self.at..).unwrap_or("")
    }

    fn peek(&mut self) -> Option<u8> {
        self.at += self.rest().len() - self.rest().trim_ascii_start().len();
        self.rest().bytes().next()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn fail(&mut self, message: &str) {
        let at = self.at.min(self.text.as_str().trim_end().len().saturating_sub(1));
        self.error.get_or_insert_with(|| SyntaxError::new(self.text.extent(at..=at), message));
        self.at = self.text.len();
    }

    fn value(&mut self, depth: usize) -> Json {
        if depth > MAX_NESTING {
            self.fail("brackets are nested too deeply");
        }
        if self.eat(b'[') {
            return Json::Array(self.sequence(b']', |parser| parser.value(depth + 1)));
        }
        if self.eat(b'{') {
            return Json::Object(self.sequence(b'}', |parser| {
                let key = parser.string();
                if !parser.eat(b':') {
                    parser.fail("expected `:`");
                }
                (key, parser.value(depth + 1))
            }));
        }
        if self.peek() == Some(b'"') {
            return Json::String(self.string());
        }
        let length =
            self.rest().bytes().take_while(|b| b.is_ascii_alphanumeric() || b"+-.".contains(b)).count();
        let scalar = self.text.slice(self.at..self.at + length);
        if !matches!(scalar.as_str(), "true" | "false" | "null") && scalar.as_str().parse::<f64>().is_err() {
            self.fail("expected a JSON value");
        }
        self.at += length;
        Json::Scalar(scalar)
    }

    fn sequence<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while self.error.is_none() && !self.eat(close) {
            if !items.is_empty() && !self.eat(b',') {
                self.fail(&format!("expected `,` or `{}`", close as char));
                break;
            }
            items.push(item(self));
        }
        items
    }

    fn string(&mut self) -> Text {
        let mut string = Text::default();
        if !self.eat(b'"') {
            self.fail("expected a string");
        }
        while let Some(length) = self.rest().find(['"', '\\', '\n']) {
            string.push_slice(self.text, self.at..self.at + length);
            self.at += length;
            match self.rest().as_bytes()[0] {
                b'"' => {
                    self.at += 1;
                    return string;
                }
                b'\\' => self.escape(&mut string),
                _ => break,
            }
        }
        self.fail("a string is not closed");
        string
    }

    fn escape(&mut self, string: &mut Text) {
        let (character, length) = match self.rest().as_bytes().get(1) {
            Some(b'"' | b'\\' | b'/') => {
                string.push_slice(self.text, self.at + 1..self.at + 2);
                self.at += 2;
                return;
            }
            Some(b'n') => ('\n', 2),
            Some(b't') => ('\t', 2),
            Some(b'r') => ('\r', 2),
            Some(b'b' | b'f') => (' ', 2),
            Some(b'u') => match self.rest().get(2..6).and_then(|hex| u32::from_str_radix(hex, 16).ok()) {
                Some(code) => (char::from_u32(code).filter(|&c| c != UNKNOWN).unwrap_or('?'), 6),
                None => return self.fail("a `\\u` escape needs four hex digits"),
            },
            _ => return self.fail("unknown escape in a string"),
        };
        string.push(&Text::derived(&character.to_string(), self.text.extent(self.at..self.at + length)));
        self.at += length;
    }
}
