//! Expands arguments, and reads them as lists and keyword sections.

use super::CMake;
use crate::eval::Interpreter;
use crate::source::{Gap, Text};
use crate::syntax::cmake::{Argument, Quoting};
use crate::syntax::identifier_length;

/// The items of a list, empty ones included.
pub(super) fn all_items(list: &Text) -> Vec<Text> {
    items_where(list, |_| true)
}

pub(super) fn items_where(list: &Text, is_wanted: impl Fn(&str) -> bool) -> Vec<Text> {
    let (mut escaped, mut brackets) = (false, 0usize);
    let parts = list.as_str().split(|character| {
        brackets = (brackets + usize::from(character == '[')).saturating_sub(usize::from(character == ']'));
        let splits = character == ';' && !escaped && brackets == 0;
        escaped = character == '\\';
        splits
    });
    list.subs(parts.filter(|part| !list.is_empty() && is_wanted(part))).collect()
}

pub(super) fn items(list: &Text) -> impl Iterator<Item = Text> + use<> {
    items_where(list, |item| !item.is_empty()).into_iter()
}

/// Every item that a list may hold, whichever way its conditions go.
pub(super) fn possible_items(list: &Text) -> Vec<Text> {
    let resolve = |item: Text| match item.sides() {
        Some((_, sides)) if item.len() == 1 => sides.iter().flat_map(possible_items).collect(),
        Some(_) => items(&item.first_choice()).collect(),
        None => vec![item],
    };
    items(list).flat_map(resolve).collect()
}

pub(super) fn list<T: std::borrow::Borrow<Text>>(items: impl IntoIterator<Item = T>) -> Text {
    Text::join(items, ";")
}

fn is_keyword(word: &Text) -> bool {
    word.len() > 1 && word.as_str().bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
}

/// What follows each use of a keyword, up to the next word that looks like one.
pub(super) fn sections<'a>(args: &'a [Text], keyword: &'a str) -> impl Iterator<Item = &'a [Text]> {
    let starts = args.iter().enumerate().filter(move |(_, word)| *word == keyword);
    starts
        .map(|(index, _)| &args[index + 1..])
        .map(|rest| &rest[..rest.iter().position(is_keyword).unwrap_or(rest.len())])
}

pub(super) fn after<'a>(args: &'a [Text], keyword: &str) -> Option<&'a Text> {
    args.get(args.iter().position(|word| word == keyword)? + 1)
}

pub(super) fn has(args: &[Text], keyword: &str) -> bool {
    args.iter().any(|word| word == keyword)
}

impl CMake<'_, '_> {
    /// The values, each with whether it was quoted.
    pub(super) fn expand_marked(&mut self, arguments: &[Argument]) -> Vec<(Text, bool)> {
        self.expand_each(arguments, |value, is_quoted| (value, is_quoted))
    }

    pub(super) fn expand_all(&mut self, arguments: &[Argument]) -> Vec<Text> {
        self.expand_each(arguments, |value, _| value)
    }

    fn expand_each<T>(&mut self, arguments: &[Argument], mark: impl Fn(Text, bool) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(arguments.len());
        for argument in arguments {
            let value = if argument.quoting == Quoting::Brackets {
                argument.text.clone()
            } else {
                self.expand(&argument.text)
            };
            if !self.evaluator.spend_on(&value) {
                return Vec::new();
            }
            match argument.quoting {
                Quoting::None if value.as_str().contains(';') => {
                    values.extend(items(&value).map(|item| mark(item, false)))
                }
                Quoting::None => values.extend((!value.is_empty()).then(|| mark(value, false))),
                _ => values.push(mark(value, true)),
            }
        }
        values
    }

    pub(super) fn expand(&mut self, text: &Text) -> Text {
        let is_special = text.as_str().bytes().any(|byte| matches!(byte, b'$' | b'\\'));
        if is_special { self.expand_from(text, &mut 0, false) } else { text.clone() }
    }

    /// Expands up to the end, or inside a reference up to its closing brace.
    fn expand_from(&mut self, text: &Text, at: &mut usize, in_reference: bool) -> Text {
        let (source, mut expanded) = (text.as_str(), Text::default());
        while let Some(special) = source[*at..]
            .bytes()
            .position(|byte| matches!(byte, b'$' | b'\\') || byte == b'}' && in_reference)
            .map(|offset| *at + offset)
        {
            expanded.push_slice(text, *at..special);
            let rest = &source[special..];
            *at = special + 1;
            if rest.starts_with('}') || expanded.len() > crate::source::MAX_TEXT_BYTES {
                return expanded;
            } else if let Some(kind) =
                ["${", "$ENV{", "$CACHE{"].into_iter().find(|opener| rest.starts_with(opener))
            {
                *at = special + kind.len();
                let plain = &source[*at..*at + identifier_length(&source[*at..])];
                let value = if source[*at + plain.len()..].starts_with('}') && self.evaluator.spend(1) {
                    *at += plain.len() + 1;
                    self.lookup(kind, plain)
                } else {
                    let name = self.nested(|cmake| cmake.expand_from(text, at, true)).unwrap_or_default();
                    self.reference(kind, &name)
                };
                expanded.push_owned(value);
            } else if let Some(escaped) = rest.strip_prefix('\\').and_then(|rest| rest.chars().next()) {
                *at += escaped.len_utf8();
                match escaped {
                    'n' => expanded.push_str("\n"),
                    't' => expanded.push_str("\t"),
                    '\n' => {}
                    ';' => expanded.push_slice(text, special..*at),
                    _ => expanded.push_slice(text, special + 1..*at),
                }
            } else {
                expanded.push_slice(text, special..*at);
            }
        }
        expanded.push_slice(text, std::mem::replace(at, source.len())..);
        expanded
    }

    fn reference(&mut self, kind: &str, name: &Text) -> Text {
        let Some(known) = name.known() else {
            return match name.sides().filter(|_| name.gaps().count() == 1) {
                Some((condition, sides)) => {
                    let [first, second] = sides.map(|name| self.reference(kind, &name));
                    Text::either(&condition, &first, &second)
                }
                None => Text::unknown(Gap::harmless(Some(self.at), format!("the value of `{name}`"))),
            };
        };
        self.lookup(kind, known)
    }

    fn lookup(&mut self, kind: &str, known: &str) -> Text {
        match kind {
            "$ENV{" => self.env.get(known).cloned().unwrap_or_default(),
            "$CACHE{" => self.variables.cached(known).cloned().unwrap_or_default(),
            _ => self
                .macro_arguments
                .iter()
                .rev()
                .find_map(|arguments| arguments.get(known))
                .cloned()
                .unwrap_or_else(|| self.value(known)),
        }
    }
}
