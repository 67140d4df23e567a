//! HCL and its JSON form, as Docker Bake reads them.

use std::ops::Range;

use hcl_edit::structure::Body;

use super::SyntaxError;
use super::json::{self, Json};
use crate::source::Text;

/// The keys of a JSON file that stand for blocks.
const BLOCKS: [&str; 4] = ["function", "group", "target", "variable"];
/// The parser's time grows with the square of an object's size.
const MAX_BYTES: usize = 192 << 10;

#[derive(Default)]
pub(crate) struct Hcl {
    /// Empty if the file is broken.
    pub body: Body,
    pub error: Option<SyntaxError>,
    /// What the spans in `body` refer to.
    source: Text,
}

impl Hcl {
    pub fn written(&self, span: Option<Range<usize>>) -> Text {
        self.source.slice(span.unwrap_or_default())
    }

    /// A string's value, in which each stretch between escapes keeps its origin.
    pub fn string(&self, span: Option<Range<usize>>, value: &str) -> Text {
        let written = self.written(span);
        let (mut string, mut rest) = (Text::default(), written.as_str());
        let may_be_escaped = |character: char| character.is_control() || "\"\\$%".contains(character);
        for piece in value.split_inclusive(may_be_escaped) {
            let plain = piece.trim_end_matches(may_be_escaped);
            let Some(at) = rest.find(plain) else {
                string.push(&Text::derived(&value[string.len()..], written.span()));
                break;
            };
            let length = if rest[at..].starts_with(piece) { piece.len() } else { plain.len() };
            string.push(&written.sub(&rest[at..at + length]));
            string.push_str(&piece[length..]);
            rest = &rest[at + length..];
        }
        string
    }
}

pub(crate) fn parse(text: &Text) -> Hcl {
    if text.len() > MAX_BYTES {
        let error = SyntaxError::new(None, format!("it is larger than {} KiB", MAX_BYTES >> 10));
        return Hcl { error: Some(error), ..Hcl::default() };
    }
    if text.as_str().trim_start().starts_with('{') { parse_json(text) } else { parse_native(text.clone()) }
}

fn parse_native(source: Text) -> Hcl {
    match hcl_edit::parser::parse_body(source.as_str()) {
        Ok(body) => Hcl { body, error: None, source },
        Err(error) => {
            let at = error.location().offset().min(source.as_str().trim_end().len().saturating_sub(1));
            let error = SyntaxError::new(source.extent(at..=at), error.message());
            Hcl { error: Some(error), ..Hcl::default() }
        }
    }
}

/// Every string of the JSON form is a template, so it is spelled out as HCL.
fn parse_json(text: &Text) -> Hcl {
    let document = json::parse(text);
    if document.error.is_some() {
        return Hcl { error: document.error, ..Hcl::default() };
    }
    let mut native = Text::default();
    for (key, value) in document.value.members() {
        if !BLOCKS.contains(&key.as_str()) {
            push_attribute(&mut native, key, value);
            continue;
        }
        for (label, block) in value.members() {
            native.push(key);
            native.push_str(" ");
            push_string(&mut native, label);
            native.push_str(" {\n");
            block.members().iter().for_each(|(name, value)| push_attribute(&mut native, name, value));
            native.push_str("}\n");
        }
    }
    parse_native(native)
}

fn push_attribute(native: &mut Text, name: &Text, value: &Json) {
    // `$schema` and `//` are for editors and readers.
    if name.as_str().starts_with(|first: char| first.is_alphabetic() || first == '_') {
        native.push(name);
        native.push_str(" = ");
        push_value(native, value);
        native.push_str("\n");
    }
}

fn push_value(native: &mut Text, value: &Json) {
    match value {
        Json::Scalar(text) => native.push(text),
        Json::String(text) => push_string(native, text),
        Json::Array(items) => {
            native.push_str("[");
            for item in items {
                push_value(native, item);
                native.push_str(",");
            }
            native.push_str("]");
        }
        Json::Object(members) => {
            native.push_str("{");
            for (key, value) in members {
                push_string(native, key);
                native.push_str(" = ");
                push_value(native, value);
                native.push_str("\n");
            }
            native.push_str("}");
        }
    }
}

fn push_string(native: &mut Text, string: &Text) {
    native.push_str("\"");
    let (mut done, mut braces) = (0, 0usize);
    for (at, character) in string.as_str().char_indices() {
        let before = &string.as_str()[..at];
        let opens_code = || {
            ["$", "%"].iter().any(|sign| before.strip_suffix(sign).is_some_and(|rest| !rest.ends_with(sign)))
        };
        match character {
            '{' if braces > 0 || opens_code() => braces += 1,
            '}' => braces = braces.saturating_sub(1),
            '"' | '\\' | '\n' | '\r' if braces == 0 => {
                native.push_slice(string, done..at);
                native.push_str(&character.escape_default().to_string());
                done = at + 1;
            }
            _ => {}
        }
    }
    native.push_slice(string, done..);
    native.push_str("\"");
}
