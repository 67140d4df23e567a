//! Starlark's values and operators.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::eval::shell::arithmetic;
use crate::source::{Gap, Text};
use crate::syntax::starlark::Function;

pub(super) type Shared<T> = Rc<RefCell<T>>;
pub(super) type Names = Shared<FxHashMap<String, Value>>;

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    None,
    Bool(bool),
    Number(i64),
    String(Text),
    List(Shared<Vec<Value>>),
    /// A dictionary, or the fields of a struct.
    Dict(Shared<Vec<(Value, Value)>>),
    /// With the scopes that it was defined in, outermost first.
    Function(Arc<Function>, Vec<Names>),
    /// A name that the project does not define: a built-in, or a symbol from another repository.
    Foreign(String),
    /// The branches of a `select`, which is resolved when its target is built.
    Select(Rc<[(Value, Value)]>),
    /// A sum with a part that is not known yet.
    Sum(Rc<[Value; 2]>),
    Unknown(Arc<Gap>),
}

pub(super) fn shared<T>(value: T) -> Shared<T> {
    Rc::new(RefCell::new(value))
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Value::List(shared(items.into_iter().collect()))
    }

    pub fn string(text: &str) -> Self {
        Value::String(text.into())
    }

    pub fn text(&self) -> Text {
        match self {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string().as_str().into(),
            Value::Bool(holds) => if *holds { "True" } else { "False" }.into(),
            Value::None => "None".into(),
            Value::Unknown(gap) => Text::unknown(gap.clone()),
            _ => Text::unknown(Gap::harmless(None, "this value")),
        }
    }

    pub fn truth(&self) -> Option<bool> {
        Some(match self {
            Value::None => false,
            Value::Bool(holds) => *holds,
            Value::Number(number) => *number != 0,
            Value::String(text) => !text.is_empty(),
            Value::List(_) | Value::Dict(_) => self.size() > 0,
            Value::Unknown(_) | Value::Foreign(_) => return None,
            _ => true,
        })
    }

    pub fn size(&self) -> usize {
        match self {
            Value::String(text) => text.len(),
            Value::List(items) => items.borrow().len(),
            Value::Dict(pairs) => pairs.borrow().len(),
            _ => 0,
        }
    }

    /// What a loop over the value goes through.
    pub fn items(&self) -> Vec<Value> {
        match self {
            Value::List(items) => items.borrow().clone(),
            Value::Dict(pairs) => pairs.borrow().iter().map(|(key, _)| key.clone()).collect(),
            _ => Vec::new(),
        }
    }

    pub fn pairs(&self) -> Vec<(Value, Value)> {
        if let Value::Dict(pairs) = self { pairs.borrow().clone() } else { Vec::new() }
    }

    /// Lists are compared by their strings alone, since one may contain itself.
    pub fn equals(&self, other: &Value) -> bool {
        let alike = |a: &Value, b: &Value| {
            std::mem::discriminant(a) == std::mem::discriminant(b)
                && a.size() == b.size()
                && a.text().as_str() == b.text().as_str()
        };
        alike(self, other) && self.items().iter().zip(&other.items()).all(|(a, b)| alike(a, b))
    }

    pub fn get(&self, key: &Value) -> Option<Value> {
        match (self, key) {
            (Value::Dict(pairs), _) => {
                pairs.borrow().iter().find(|(own, _)| own.equals(key)).map(|(_, value)| value.clone())
            }
            (Value::List(items), Value::Number(index)) => items
                .borrow()
                .get(usize::try_from(if *index < 0 { index + self.size() as i64 } else { *index }).ok()?)
                .cloned(),
            _ => None,
        }
    }

    pub fn put(&self, key: Value, value: Value) {
        let Value::Dict(pairs) = self else { return };
        let position = pairs.borrow().iter().position(|(own, _)| own.equals(&key));
        match position {
            Some(index) => pairs.borrow_mut()[index].1 = value,
            None => pairs.borrow_mut().push((key, value)),
        }
    }

    pub fn slice(&self, from: &Value, to: &Value) -> Value {
        let size = self.size() as i64;
        let bound = |value: &Value, default: i64| {
            if let Value::Number(at) = value { if *at < 0 { at + size } else { *at } } else { default }
                .clamp(0, size) as usize
        };
        let range = bound(from, 0)..bound(to, size).max(bound(from, 0));
        match self {
            Value::String(text) => Value::String(text.slice(range)),
            Value::List(items) => Value::list(items.borrow()[range].to_vec()),
            other => other.clone(),
        }
    }

    /// `None` for an operation that can't be followed.
    pub fn apply(operator: &str, left: &Value, right: &Value) -> Option<Value> {
        let is_late = |value: &Value| {
            matches!(value, Value::Select(_) | Value::Sum(_) | Value::Unknown(_) | Value::Foreign(_))
        };
        Some(match (operator, left, right) {
            ("+" | "|", ..) if is_late(left) || is_late(right) => {
                Value::Sum(Rc::new([left.clone(), right.clone()]))
            }
            (_, Value::Unknown(_), _) | (_, _, Value::Unknown(_)) => return None,
            ("==" | "!=", ..) => Value::Bool(left.equals(right) == (operator == "==")),
            ("in", Value::String(part), Value::String(whole)) => {
                Value::Bool(whole.as_str().contains(part.as_str()))
            }
            ("in", _, Value::List(_) | Value::Dict(_)) => {
                Value::Bool(right.items().iter().any(|item| item.equals(left)))
            }
            ("+", Value::String(first), Value::String(second)) => {
                Value::String(Text::join([first, second], ""))
            }
            ("+", Value::List(_), Value::List(_)) => {
                Value::list(left.items().into_iter().chain(right.items()))
            }
            ("+" | "|", Value::Dict(_), Value::Dict(_)) => {
                let both = Value::Dict(shared(left.pairs()));
                right.pairs().into_iter().for_each(|(key, value)| both.put(key, value));
                both
            }
            ("%", Value::String(template), _) => {
                let values =
                    if matches!(right, Value::List(_)) { right.items() } else { vec![right.clone()] };
                Value::String(crate::tools::print::format(
                    template,
                    &values.iter().map(Value::text).collect::<Vec<_>>(),
                ))
            }
            (_, Value::Number(first), Value::Number(second)) => {
                let number =
                    arithmetic::apply(if operator == "//" { "/" } else { operator }, *first, *second)?;
                if matches!(operator, "<" | ">" | "<=" | ">=") {
                    Value::Bool(number != 0)
                } else {
                    Value::Number(number)
                }
            }
            _ => return None,
        })
    }
}
