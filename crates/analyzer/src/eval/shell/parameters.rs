//! `$name` and the operators of `${name...}`.

use std::collections::BTreeSet;

use super::Shell;
use super::fields::Fields;
use crate::eval::{Status, holds_flags};
use crate::source::{Gap, Text, pattern};
use crate::syntax::shell::{Operation, Parameter, Word, bare};

enum Value {
    Unset,
    One(Text),
    /// From `@`, or `*` if `joined`.
    Many {
        items: Vec<Text>,
        joined: bool,
    },
}

impl Value {
    fn map(self, mut change: impl FnMut(&Text) -> Text) -> Self {
        match self {
            Value::Unset => Value::Unset,
            Value::One(text) => Value::One(change(&text)),
            Value::Many { items, joined } => {
                Value::Many { items: items.iter().map(change).collect(), joined }
            }
        }
    }

    fn is_missing(&self, or_empty: bool) -> bool {
        match self {
            Value::Unset => true,
            Value::One(text) => or_empty && text.is_empty(),
            Value::Many { items, .. } => {
                items.is_empty() || or_empty && items.len() == 1 && items[0].is_empty()
            }
        }
    }
}

impl Shell<'_, '_> {
    pub(super) fn parameter(&mut self, parameter: &Parameter, quoted: bool, fields: &mut Fields) {
        let value = self.lookup(parameter);
        let value = match &parameter.operation {
            Operation::Fallback { sign, colon, word } => match (sign, value.is_missing(*colon), value) {
                (b'-', true, _) | (b'+', false, _) => {
                    fields.push(&Text::default(), quoted);
                    return self.expand(word, quoted, true, fields);
                }
                (b'+', true, _) => Value::Unset,
                (b'=', true, _) => {
                    let default = self.string(word);
                    self.state.set(&parameter.name, default.clone());
                    Value::One(default)
                }
                // The script insists on a value, so a real run has one.
                (b'?', true, _) => Value::One(self.unknown(parameter, [])),
                (b'-' | b'=', false, Value::One(text)) if text.len() == 1 && text.known().is_none() => {
                    let default = self.string(word);
                    Value::One(
                        text.map_choices(|side| if side.is_empty() { default.clone() } else { side.clone() }),
                    )
                }
                (_, _, value) => value,
            },
            _ => self.transform(parameter, value),
        };
        match value {
            Value::Unset => fields.push(&Text::default(), quoted),
            Value::One(text) if self.evaluator.spend_on(&text) => fields.push(&text, quoted),
            Value::Many { items, joined } if self.evaluator.spend(items.iter().map(Text::steps).sum()) => {
                if joined && quoted {
                    let glue: String = self.separators().chars().take(1).collect();
                    fields.push(&Text::join(items, &glue), true);
                } else {
                    fields.push_list(&items, quoted);
                }
            }
            _ => {}
        }
    }

    fn unknown<const N: usize>(&self, parameter: &Parameter, inputs: [&Text; N]) -> Text {
        Text::unknown(Gap::result_of(parameter.span, format!("the value of `{}`", parameter.name), inputs))
    }

    fn lookup(&mut self, parameter: &Parameter) -> Value {
        let name = parameter.name.as_str();
        let value = match &parameter.index {
            _ if name == "BASH_SOURCE" => Value::One(self.state.source.clone()),
            Some(index) => self.element(name, index, parameter.indirect),
            None if parameter.indirect && name.len() > 1 && name.ends_with('@') => {
                self.evaluator.spend(self.state.size());
                let names = self.state.private_scalars().chain(self.state.env.iter()).map(|(name, _)| name);
                let names: BTreeSet<&str> =
                    names.filter(|own| own.starts_with(name.trim_end_matches('@'))).collect();
                Value::Many { items: names.into_iter().map(Text::from).collect(), joined: false }
            }
            None if parameter.indirect => match self.named(name) {
                Value::One(target) => self.named(target.as_str()),
                other => other,
            },
            None => self.named(name),
        };
        self.guesses += usize::from(value.is_missing(true) || name == "#");
        value
    }

    fn element(&mut self, name: &str, index: &Word, keys: bool) -> Value {
        let array = self.state.array(name);
        self.evaluator.spend(array.items.len());
        if let Some(all @ ("@" | "*")) = bare(index) {
            let items = if keys {
                array.items.iter().map(|(key, _)| key.as_str().into()).collect()
            } else {
                array.values()
            };
            return Value::Many { items, joined: all == "*" };
        }
        let index = self.string(index);
        if index.known().is_none() {
            return Value::One(Text::unknown(Gap::result_of(
                Some(self.at),
                format!("this element of `{name}`"),
                &array.values(),
            )));
        }
        array.get(&self.array_key(&array, &index)).cloned().map_or(Value::Unset, Value::One)
    }

    fn named(&mut self, name: &str) -> Value {
        let unknown =
            |shell: &Self| Text::unknown(Gap::harmless(Some(shell.at), format!("the value of `{name}`")));
        if let Ok(position) = name.parse::<usize>() {
            let text =
                position.checked_sub(1).map_or(Some(&self.state.name), |index| self.state.args.get(index));
            return text.cloned().map_or(Value::Unset, Value::One);
        }
        Value::One(match (name, self.state.get(name)) {
            ("@" | "*", _) => return Value::Many { items: self.state.args.clone(), joined: name == "*" },
            ("#", _) => self.state.args.len().to_string().as_str().into(),
            ("?", _) => match self.state.status {
                Status::Success | Status::Presumed => "0".into(),
                Status::Failure => "1".into(),
                Status::Unknown => unknown(self),
            },
            ("_", None) => self.last_argument.clone(),
            ("PWD", _) => self.state.cwd.as_str().into(),
            (_, Some(text)) => text.clone(),
            ("$" | "!", _) => "1".into(),
            ("OPTIND", _) => "1".into(),
            ("OSTYPE", _) => "linux-gnu".into(),
            ("BASH_VERSION", _) => "5.2.0".into(),
            ("HOSTTYPE", _) => self.evaluator.machine.look().uname().into(),
            ("RANDOM" | "SECONDS" | "LINENO" | "UID" | "EUID" | "HOSTNAME" | "PPID" | "BASHPID", _) => {
                unknown(self)
            }
            _ => match self
                .state
                .missing_source
                .clone()
                .filter(|_| holds_flags(name) && !is_configure_switch(name))
            {
                Some(gap) => Text::unknown(gap),
                None => return Value::Unset,
            },
        })
    }

    fn transform(&mut self, parameter: &Parameter, value: Value) -> Value {
        match &parameter.operation {
            Operation::Value | Operation::Fallback { .. } => value,
            Operation::Length => Value::One(match &value {
                Value::Unset => "0".into(),
                Value::One(text) if text.known().is_none() => self.unknown(parameter, []),
                Value::One(text) => text.as_str().chars().count().to_string().as_str().into(),
                Value::Many { items, .. } => items.len().to_string().as_str().into(),
            }),
            Operation::Trim { suffix, longest, pattern } => {
                let wanted = self.pattern(pattern);
                value.map(|text| {
                    if self.affords_search(text) {
                        trim(text, &wanted, *suffix, *longest)
                    } else {
                        text.clone()
                    }
                })
            }
            Operation::Replace { mode, pattern, with } => {
                let (wanted, with) = (self.pattern(pattern), self.string(with));
                value.map(|text| {
                    if self.affords_search(text) {
                        replace(text, &wanted, &with, *mode)
                    } else {
                        text.clone()
                    }
                })
            }
            Operation::Case { upper, all } => value.map(|text| {
                text.recased(|string| {
                    let end = if *all { string.len() } else { string.ceil_char_boundary(1) };
                    if *upper {
                        string[..end].make_ascii_uppercase()
                    } else {
                        string[..end].make_ascii_lowercase()
                    }
                })
            }),
            Operation::Slice { offset, length } => {
                let offset = self.calculate_word(offset);
                let length = length.as_ref().map_or(Some(i64::MAX), |length| self.calculate_word(length));
                match (value, offset.zip(length)) {
                    (Value::Many { mut items, joined }, Some((offset, length))) => {
                        if parameter.index.is_none() {
                            items.insert(0, self.state.name.clone());
                        }
                        Value::Many { items: items[window(items.len(), offset, length)].to_vec(), joined }
                    }
                    (Value::One(text), Some((offset, length))) if text.known().is_some() => {
                        Value::One(text.slice(window(text.len(), offset, length)))
                    }
                    (value, _) => value.map(|text| self.unknown(parameter, [text])),
                }
            }
            Operation::Unsupported => value.map(|text| self.unknown(parameter, [text])),
        }
    }

    /// Trying a pattern at every position takes quadratic time.
    fn affords_search(&mut self, text: &Text) -> bool {
        self.evaluator.spend(text.len().saturating_mul(text.len()) / 512)
    }
}

fn window(size: usize, offset: i64, length: i64) -> std::ops::Range<usize> {
    let size = size as i64;
    let start = if offset < 0 { size.saturating_add(offset) } else { offset };
    let end = if length < 0 { size.saturating_add(length) } else { start.saturating_add(length) };
    if start < 0 { 0..0 } else { start.min(size) as usize..end.clamp(start.min(size), size) as usize }
}

fn boundaries(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    text.char_indices().map(|(at, _)| at).chain([text.len()])
}

/// Where a match of the start, or of the end, of `text` has its other edge.
fn anchored_match(text: &str, wanted: &str, suffix: bool, longest: bool) -> Option<usize> {
    let fits = |at: &usize| pattern::matches(wanted, if suffix { &text[*at..] } else { &text[..*at] });
    if suffix == longest { boundaries(text).find(fits) } else { boundaries(text).rfind(fits) }
}

fn trim(text: &Text, wanted: &str, suffix: bool, longest: bool) -> Text {
    match anchored_match(text.as_str(), wanted, suffix, longest) {
        Some(at) if suffix => text.slice(..at),
        Some(at) => text.slice(at..),
        None => text.clone(),
    }
}

fn replace(text: &Text, wanted: &str, with: &Text, mode: u8) -> Text {
    let source = text.as_str();
    if matches!(mode, b'#' | b'%') {
        return match anchored_match(source, wanted, mode == b'%', true) {
            Some(at) if mode == b'%' => Text::join([&text.slice(..at), with], ""),
            Some(at) => Text::join([with, &text.slice(at..)], ""),
            None => text.clone(),
        };
    }
    let starts_with = format!("{wanted}*");
    let (mut parts, mut done) = (Vec::new(), 0);
    for start in boundaries(source) {
        if start < done || !pattern::matches(&starts_with, &source[start..]) {
            continue;
        }
        if let Some(length @ 1..) = anchored_match(&source[start..], wanted, false, true) {
            parts.extend([text.slice(done..start), with.clone()]);
            done = start + length;
            if mode != b'/' {
                break;
            }
        }
    }
    parts.push(text.slice(done..));
    Text::join(parts, "")
}

/// `configure` sets these from its options.
fn is_configure_switch(name: &str) -> bool {
    name.starts_with("enable_") || name.starts_with("with_")
}
