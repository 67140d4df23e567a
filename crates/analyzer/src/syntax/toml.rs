//! TOML as a tree whose strings keep their origins.

use toml_edit::{Document, Item, Key, TableLike, Value};

use super::SyntaxError;
use crate::source::{Span, Text, UNKNOWN};

#[derive(Debug, Default)]
pub(crate) struct Toml {
    pub root: Node,
    pub errors: Vec<SyntaxError>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    /// The value; for a table with a header, the header.
    pub span: Option<Span>,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    String(Text),
    /// A number, boolean or date, as written.
    Scalar(Text),
    Array(Vec<Node>),
    Table(Vec<(Text, Node)>),
}

impl Default for Kind {
    fn default() -> Self {
        Kind::Table(Vec::new())
    }
}

impl Node {
    pub fn entries(&self) -> &[(Text, Node)] {
        match &self.kind {
            Kind::Table(entries) => entries,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Node] {
        match &self.kind {
            Kind::Array(items) => items,
            _ => &[],
        }
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |table, key| {
            table.entries().iter().find(|(name, _)| name == *key).map(|(_, node)| node)
        })
    }

    pub fn text(&self) -> Option<&Text> {
        match &self.kind {
            Kind::String(text) | Kind::Scalar(text) => Some(text),
            _ => None,
        }
    }
}

/// For an unknown piece, since TOML allows no control characters. One byte keeps the spans.
const STAND_IN: &str = "_";

pub(crate) fn parse(text: &Text) -> Toml {
    match Document::parse(text.as_str().replace(UNKNOWN, STAND_IN)) {
        Ok(document) => Toml { root: table(text, document.as_table(), None), errors: Vec::new() },
        Err(error) => {
            let at = error.span().map_or(0, |span| span.start).min(text.len().saturating_sub(1));
            // The lines before the broken one are still of use.
            let sound = text
                .slice(..text.as_str().as_bytes()[..at].iter().rposition(|&byte| byte == b'\n').unwrap_or(0));
            let root = Document::parse(sound.as_str())
                .map(|document| table(&sound, document.as_table(), None))
                .unwrap_or_default();
            Toml { root, errors: vec![SyntaxError::new(text.extent(at..=at), error.message())] }
        }
    }
}

fn table(text: &Text, table: &dyn TableLike, span: Option<Span>) -> Node {
    let name =
        |key: &str| Text::derived(key, table.key(key).and_then(Key::span).and_then(|span| text.extent(span)));
    Node { span, kind: Kind::Table(table.iter().map(|(key, item)| (name(key), node(text, item))).collect()) }
}

fn node(text: &Text, item: &Item) -> Node {
    let place = |span: Option<std::ops::Range<usize>>| span.and_then(|span| text.extent(span));
    match item {
        Item::Value(inner) => value(text, inner),
        Item::Table(inner) => {
            table(text, inner, place(inner.span()).filter(|_| !inner.is_implicit() && !inner.is_dotted()))
        }
        Item::ArrayOfTables(tables) => Node {
            span: None,
            kind: Kind::Array(tables.iter().map(|inner| table(text, inner, place(inner.span()))).collect()),
        },
        Item::None => Node::default(),
    }
}

fn value(text: &Text, value: &Value) -> Node {
    let written = value.span().map(|span| text.slice(span)).unwrap_or_default();
    let span = written.extent(..);
    let kind = match value {
        Value::String(string) => Kind::String(with_origins(&written, string.value())),
        Value::Array(items) => Kind::Array(items.iter().map(|item| self::value(text, item)).collect()),
        Value::InlineTable(inner) => return table(text, inner, span),
        _ => Kind::Scalar(written),
    };
    Node { span, kind }
}

/// A decoded string, each of whose words points at its own bytes where no escape changed it.
fn with_origins(written: &Text, decoded: &str) -> Text {
    let (mut text, mut done) = (Text::default(), 1);
    let as_parsed = written.as_str().replace(UNKNOWN, STAND_IN);
    for word in decoded.replace(UNKNOWN, "?").split_inclusive([' ', '"', '\n']) {
        let (word, end) = word.split_at(word.trim_end_matches([' ', '"', '\n']).len());
        match as_parsed.get(done..).and_then(|rest| rest.find(word)) {
            Some(at) => {
                text.push_slice(written, done + at..done + at + word.len());
                done += at + word.len();
            }
            None => text.push(&Text::derived(word, written.span())),
        }
        if written.as_str().get(done..).is_some_and(|rest| rest.starts_with(end)) {
            text.push_slice(written, done..done + end.len());
            done += end.len();
        } else {
            text.push_str(end);
        }
    }
    text
}
