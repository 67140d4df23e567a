//! The values that templates compute with.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::eval::{Evaluator, Interpreter};
use crate::source::{Span, Text};
use crate::syntax::yaml::Node;

pub(super) type Entries = BTreeMap<String, Value>;

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Nil,
    Bool(bool),
    Int(i64, Option<Span>),
    /// Every number in `values.yaml` is one of these.
    Float(f64, Option<Span>),
    /// A value that is not known at all is a string of one unknown piece.
    String(Text),
    List(Rc<[Value]>),
    /// `set` and `merge` change a map in place, so one can come to hold itself.
    Map(Rc<RefCell<Entries>>),
}

impl From<&str> for Value {
    fn from(string: &str) -> Self {
        Value::String(string.into())
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Value::List(items.into_iter().collect())
    }
}

impl Value {
    pub fn map<K: Into<String>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        Value::Map(Rc::new(RefCell::new(
            entries.into_iter().map(|(key, value)| (key.into(), value)).collect(),
        )))
    }

    pub fn of_yaml(node: &Node, evaluator: &mut Evaluator) -> Self {
        let convert = |evaluator: &mut Evaluator| match node {
            Node::Null => Value::Nil,
            Node::Plain(text) => Self::of_plain(text),
            Node::String(text) if evaluator.spend_on(text) => Value::String(text.clone()),
            Node::String(_) => Value::Nil,
            Node::List(items) => items.iter().map(|item| Self::of_yaml(item, evaluator)).collect(),
            Node::Map(entries) => {
                Value::map(entries.iter().map(|(key, value)| (key.as_str(), Self::of_yaml(value, evaluator))))
            }
        };
        evaluator.nested(convert).unwrap_or_default()
    }

    /// Helm reads YAML 1.1, in which `yes` and `off` are booleans.
    pub fn of_plain(text: &Text) -> Self {
        let is_numeric = text.as_str().ends_with(|last: char| last.is_ascii_digit());
        match text.as_str() {
            "true" | "True" | "TRUE" | "yes" | "Yes" | "on" | "On" => Value::Bool(true),
            "false" | "False" | "FALSE" | "no" | "No" | "off" | "Off" => Value::Bool(false),
            word => word
                .parse()
                .ok()
                .filter(|_| is_numeric)
                .map_or_else(|| Value::String(text.clone()), |number| Value::Float(number, text.span())),
        }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Value::String(text) if text.len() == 1 && text.known().is_none())
    }

    pub fn truth(&self) -> Option<bool> {
        Some(match self {
            Value::Nil => false,
            Value::Bool(truth) => *truth,
            Value::Int(number, _) => *number != 0,
            Value::Float(number, _) => *number != 0.0,
            Value::String(text) => !Text::equals(text, &Text::default())?,
            Value::List(items) => !items.is_empty(),
            Value::Map(entries) => !entries.borrow().is_empty(),
        })
    }

    pub fn get(&self, key: &str) -> Value {
        match self {
            Value::Map(entries) => entries.borrow().get(key).cloned().unwrap_or_default(),
            _ if self.is_unknown() => self.clone(),
            _ => Value::Nil,
        }
    }

    pub fn set(&self, key: &str, value: Value) {
        if let Value::Map(entries) = self {
            entries.borrow_mut().insert(key.to_owned(), value);
        }
    }

    pub fn items(&self) -> &[Value] {
        if let Value::List(items) = self { items } else { &[] }
    }

    pub fn entries(&self) -> Entries {
        if let Value::Map(entries) = self { entries.borrow().clone() } else { Entries::new() }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Value::Int(number, _) => Some(*number as f64),
            Value::Float(number, _) => Some(*number),
            Value::Bool(truth) => Some(f64::from(*truth)),
            Value::String(text) => Some(text.known()?.trim().parse().unwrap_or(0.0)),
            _ => Some(0.0),
        }
    }

    pub fn span(&self) -> Option<Span> {
        match self {
            Value::Int(_, span) | Value::Float(_, span) => *span,
            Value::String(text) => text.span(),
            _ => None,
        }
    }

    /// Go's name for the kind of value.
    pub fn kind(&self) -> &'static str {
        match self {
            Value::Nil => "invalid",
            Value::Bool(_) => "bool",
            Value::Int(..) => "int",
            Value::Float(..) => "float64",
            Value::String(_) => "string",
            Value::List(_) => "slice",
            Value::Map(_) => "map",
        }
    }

    pub fn equals(&self, other: &Value) -> Option<bool> {
        match (self, other) {
            (Value::String(ours), Value::String(theirs)) => Text::equals(ours, theirs),
            _ if self.is_unknown() || other.is_unknown() => None,
            (Value::Int(..) | Value::Float(..), Value::Int(..) | Value::Float(..))
            | (Value::Bool(_), Value::Bool(_)) => Some(self.number() == other.number()),
            (Value::List(_), Value::List(_)) | (Value::Map(_), Value::Map(_)) => {
                (self.truth() == Some(false) || other.truth() == Some(false))
                    .then(|| self.truth() == other.truth())
            }
            _ => Some(self.kind() == other.kind()),
        }
    }

    /// The text of a scalar, as `%v` prints it; `None` for a list or a map.
    pub fn scalar(&self) -> Option<Text> {
        Some(match self {
            Value::Nil => Text::default(),
            Value::Bool(truth) => truth.to_string().as_str().into(),
            Value::Int(number, span) => Text::derived(&number.to_string(), *span),
            Value::Float(number, span) if number.abs() >= 1e6 => {
                let scientific = format!("{number:e}");
                let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
                Text::derived(&format!("{digits}e+{exponent:0>2}"), *span)
            }
            Value::Float(number, span) => Text::derived(&number.to_string(), *span),
            Value::String(text) => text.clone(),
            Value::List(_) | Value::Map(_) => return None,
        })
    }

    pub fn copy(&self, evaluator: &mut Evaluator) -> Value {
        let copy = |evaluator: &mut Evaluator| match self {
            Value::List(items) => items.iter().map(|item| item.copy(evaluator)).collect(),
            Value::Map(_) => {
                Value::map(self.entries().into_iter().map(|(key, value)| (key, value.copy(evaluator))))
            }
            _ => self.clone(),
        };
        evaluator.nested(copy).unwrap_or_default()
    }

    /// Merges maps into this one, at every depth. `replaces` decides between an old value and a new one.
    pub fn merge(&self, other: &Value, replaces: fn(&Value) -> bool, evaluator: &mut Evaluator) {
        for (key, new) in other.entries() {
            match (self.get(&key), &new) {
                (old @ Value::Map(_), Value::Map(_)) => {
                    _ = evaluator.nested(|evaluator| old.merge(&new, replaces, evaluator))
                }
                (old, _) if evaluator.spend(1) && replaces(&old) => self.set(&key, new),
                _ => {}
            }
        }
    }
}
