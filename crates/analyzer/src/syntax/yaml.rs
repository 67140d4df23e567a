//! YAML whose scalars keep their origins, through quoting and folding too.

use std::ops::Range;
use std::sync::Arc;

use granit_parser::{Event, Options, Parser, ScalarStyle};
use rustc_hash::FxHashMap;

use super::{MAX_NESTING, SyntaxError};
use crate::source::{Span, Text, UNKNOWN};

/// The most entries that merge keys may copy in one document.
const MAX_MERGED: usize = 100_000;
/// An alias shares its node, so a document can be far deeper than it is written.
const MAX_DEPTH: usize = 2 * MAX_NESTING;

/// Clones share their content, so an alias costs nothing. Whoever walks a whole tree needs a budget.
#[derive(Clone, Debug, Default)]
pub(crate) enum Node {
    #[default]
    Null,
    /// Written without quotes, so it may stand for a number or a boolean.
    Plain(Text),
    String(Text),
    List(Arc<[Node]>),
    Map(Arc<[(Text, Node)]>),
}

pub(crate) struct Document {
    /// `Null` if the document is broken.
    pub root: Node,
    pub error: Option<SyntaxError>,
    /// Where it lies in the text that was parsed.
    pub range: Range<usize>,
}

/// Every document of a file.
#[derive(Default)]
pub(crate) struct Stream(pub Vec<Document>);

impl Node {
    pub fn entry(&self, key: &str) -> Option<&(Text, Node)> {
        self.entries().iter().rev().find(|(name, _)| name == key)
    }

    /// What the keys lead to, or `Null`.
    pub fn at(&self, keys: &[&str]) -> &Node {
        keys.iter().try_fold(self, |node, key| Some(&node.entry(key)?.1)).unwrap_or(&Node::Null)
    }

    pub fn text(&self) -> Option<&Text> {
        match self {
            Node::Plain(text) | Node::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn text_at(&self, keys: &[&str]) -> Option<&Text> {
        self.at(keys).text()
    }

    /// The scalar that the keys lead to, or an empty string.
    pub fn str_at(&self, keys: &[&str]) -> &str {
        self.text_at(keys).map_or("", Text::as_str)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Node::Null)
    }

    pub fn items(&self) -> &[Node] {
        if let Node::List(items) = self { items } else { &[] }
    }

    /// The items of a list, or the node itself where one may stand for a list.
    pub fn one_or_many(&self) -> &[Node] {
        match self {
            Node::List(_) | Node::Null => self.items(),
            _ => std::slice::from_ref(self),
        }
    }

    pub fn entries(&self) -> &[(Text, Node)] {
        if let Node::Map(entries) = self { entries } else { &[] }
    }

    /// Where the first thing in it is written.
    pub fn span(&self) -> Option<Span> {
        match self {
            Node::Null => None,
            Node::Plain(text) | Node::String(text) => text.extent(..),
            Node::List(items) => items.first()?.span(),
            Node::Map(entries) => entries.first()?.0.span(),
        }
    }
}

impl Stream {
    pub fn first(&self) -> &Node {
        self.0.iter().map(|document| &document.root).find(|root| !root.is_null()).unwrap_or(&Node::Null)
    }
}

pub(crate) fn parse(text: &Text) -> Stream {
    Stream(parse_wanted(text, |_| true))
}

/// Parses each document on its own, so that a broken one costs no other, and only those that are `wanted`.
pub(crate) fn parse_wanted(text: &Text, wanted: impl Fn(&str) -> bool) -> Vec<Document> {
    let source = text.as_str();
    let starts_document = |&at: &usize| source[at + 3..].chars().next().is_none_or(char::is_whitespace);
    let markers =
        memchr::memmem::find_iter(source.as_bytes(), "\n---").map(|at| at + 1).filter(starts_document);
    let bounds: Vec<usize> = std::iter::once(0).chain(markers).chain([source.len()]).collect();
    let ranges =
        bounds.windows(2).map(|pair| pair[0]..pair[1]).filter(|range| wanted(&source[range.clone()]));
    let read = |range: Range<usize>| match Builder::new(text, range.start).read(&source[range.clone()]) {
        Ok(root) => Document { root, error: None, range },
        Err(error) => Document { root: Node::Null, error: Some(error), range },
    };
    ranges.map(read).collect()
}

struct Builder<'t> {
    text: &'t Text,
    offset: usize,
    /// Each anchored node, with its depth.
    anchors: FxHashMap<usize, (Node, usize)>,
    open: Vec<Collection>,
    merged: usize,
}

struct Collection {
    anchor: usize,
    children: Vec<Node>,
    depth: usize,
}

impl<'t> Builder<'t> {
    fn new(text: &'t Text, offset: usize) -> Self {
        Self { text, offset, anchors: FxHashMap::default(), open: Vec::new(), merged: 0 }
    }

    fn error(&self, at: usize, message: &str) -> SyntaxError {
        let at = (self.offset + at).min(self.text.as_str().trim_end().len().saturating_sub(1));
        SyntaxError::new(self.text.extent(at..=at), message)
    }

    fn read(mut self, source: &str) -> Result<Node, SyntaxError> {
        let masked = source.contains(UNKNOWN).then(|| source.replace(UNKNOWN, "_"));
        let mut options = Options::default();
        options.strict_indentation = false;
        for step in Parser::new_from_str_with_options(masked.as_deref().unwrap_or(source), options) {
            let (event, span) =
                step.map_err(|error| self.error(error.marker().byte_offset().unwrap_or(0), &error.info()))?;
            let range = span.byte_range().unwrap_or_default();
            let (node, anchor, depth) = match event {
                Event::Scalar { value, style, anchor_id, .. } => {
                    (self.scalar(&value, &style, range.clone()), anchor_id, 0)
                }
                Event::Alias { anchor_id, .. } => {
                    let (node, depth) = self.anchors.get(&anchor_id).cloned().unwrap_or_default();
                    (node, 0, depth)
                }
                Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                    self.open.push(Collection { anchor: anchor_id, children: Vec::new(), depth: 0 });
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let Some(Collection { anchor, children, depth }) = self.open.pop() else { continue };
                    let is_list = matches!(event, Event::SequenceEnd { .. });
                    (
                        if is_list { Node::List(children.into()) } else { self.map(children) },
                        anchor,
                        depth + 1,
                    )
                }
                _ => continue,
            };
            if depth > MAX_DEPTH || self.merged > MAX_MERGED {
                return Err(self.error(range.start, "it is nested too deeply, or merges too many keys"));
            }
            if anchor != 0 {
                self.anchors.insert(anchor, (node.clone(), depth));
            }
            let Some(parent) = self.open.last_mut() else { return Ok(node) };
            parent.depth = parent.depth.max(depth);
            parent.children.push(node);
        }
        Ok(Node::Null)
    }

    fn map(&mut self, children: Vec<Node>) -> Node {
        let (mut inherited, mut own, mut children) = (Vec::new(), Vec::new(), children.into_iter());
        while let Some((key, value)) = children.next().zip(children.next()) {
            match key {
                Node::Plain(key) if key == *"<<" => {
                    // Lookups take the last entry of a name, and the first source wins.
                    let sources = value.one_or_many().iter().rev().flat_map(Node::entries);
                    inherited.extend(
                        sources
                            .take(MAX_MERGED + 1 - self.merged.min(MAX_MERGED))
                            .cloned()
                            .inspect(|_| self.merged += 1),
                    );
                }
                Node::Plain(key) | Node::String(key) => own.push((key, value)),
                _ => {}
            }
        }
        Node::Map(if inherited.is_empty() { own.into() } else { inherited.into_iter().chain(own).collect() })
    }

    fn scalar(&self, value: &str, style: &ScalarStyle, range: Range<usize>) -> Node {
        let written = self.text.slice(self.offset + range.start..self.offset + range.end);
        match style {
            ScalarStyle::Plain { .. } if matches!(value, "" | "~" | "null" | "Null" | "NULL") => Node::Null,
            ScalarStyle::Plain { .. } if written.len() == value.len() && !written.as_str().contains('\n') => {
                Node::Plain(written)
            }
            ScalarStyle::SingleQuoted { .. } => Node::String(align(value, &written.slice(1..), Some('\''))),
            ScalarStyle::DoubleQuoted { .. } => Node::String(align(value, &written.slice(1..), Some('\\'))),
            _ => Node::String(align(value, &written, None)),
        }
    }
}

/// Gives each character of a decoded scalar the origin of the one that it was decoded from.
fn align(value: &str, written: &Text, escape: Option<char>) -> Text {
    let (source, mut aligned) = (written.as_str(), Text::default());
    // The stretch `copied..at` of the source is still to be appended as it is.
    let (mut copied, mut at) = (0, 0);
    for wanted in value.chars() {
        let mut next = source[at..].chars().next();
        if next == Some(wanted) && next != escape || next == Some(UNKNOWN) && wanted == '_' {
            at += wanted.len_utf8();
            continue;
        }
        aligned.push_slice(written, copied..at);
        // Indentation, folded line ends and escaped ones are not part of the value.
        while next.is_some_and(|next| next.is_ascii_whitespace() && !wanted.is_ascii_whitespace())
            || escape == Some('\\') && source[at..].starts_with("\\\n")
        {
            at += 1 + usize::from(next == Some('\\'));
            next = source[at..].chars().next();
        }
        let length = match next {
            Some(first) if Some(first) == escape => match source.as_bytes().get(at + 1) {
                Some(b'x') => 4,
                Some(b'u') => 6,
                Some(b'U') => 10,
                _ => 2,
            },
            Some(first)
                if first == wanted || first == UNKNOWN && wanted == '_' || first.is_ascii_whitespace() =>
            {
                first.len_utf8()
            }
            _ => 0,
        };
        let end = source.ceil_char_boundary((at + length).min(source.len()));
        copied = if length <= 4 && source[at..end].replace(UNKNOWN, "_").ends_with(wanted) {
            end - wanted.len_utf8()
        } else {
            let decoded = if wanted == UNKNOWN { '?' } else { wanted };
            aligned.push(&Text::derived(decoded.encode_utf8(&mut [0; 4]), written.extent(at..end)));
            end
        };
        at = end;
    }
    aligned.push_slice(written, copied..at);
    aligned
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Project;

    fn parse_file(source: &str) -> Arc<Stream> {
        let project = Project::in_memory([("a.yaml".to_owned(), source.into())].into());
        project.open("a.yaml").map(|file| file.parsed(parse)).expect("the file was just added")
    }

    #[test]
    fn every_style_keeps_the_value_and_each_words_origin() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..300 {
            let words: Vec<String> = (0..random.usize(1..6))
                .map(|index| format!("-{}{index}", ["é", "Xa", "b=c"][random.usize(..3)]))
                .collect();
            let (open, close, glue, decoded) = [
                ("", "", "\n    ", " "),
                ("'", "'", " it''s\n  ", " it's "),
                ("\"", "\"", "\\t\\u00e9\\\" \\\n   ", "\té\" "),
                ("|-\n    ", "", "\n\n      ", "\n\n  "),
                (">-\n  ", "", "\n  ", " "),
            ][random.usize(..5)];
            let source = format!("# é\nkey: {open}{}{close}\nnext: 1\n", words.join(glue));
            let stream = parse_file(&source);
            let value = stream.first().text_at(&["key"]).expect(&source);
            assert_eq!(value.as_str(), words.join(decoded));
            for word in value.words().filter(|word| word.as_str().starts_with('-')) {
                assert_eq!(&source[word.exact_span().expect(&source).range()], word.as_str());
            }
        }
    }

    #[test]
    fn a_broken_document_costs_no_other() {
        let stream = parse_file("a: 1\n---\nb: [\n---\nc: &c {d: 2}\ne: {<<: *c, f: 3}\n");
        assert_eq!(
            stream.0.iter().map(|document| document.error.is_some()).collect::<Vec<_>>(),
            [false, true, false]
        );
        assert_eq!(stream.0[2].root.str_at(&["e", "d"]), "2");
    }

    #[test]
    fn merge_keys_that_double_end_in_an_error() {
        let levels = (1..60).map(|level| format!("k{level}: &k{level} {{<<: [*k{0}, *k{0}]}}\n", level - 1));
        assert!(
            parse_file(&format!("k0: &k0 {{a: 1}}\n{}", levels.collect::<String>())).0[0].error.is_some()
        );
    }
}
