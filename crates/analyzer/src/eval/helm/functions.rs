//! The functions of Go templates, Sprig and Helm. One that is not here gives an unknown piece.

use std::cmp::Ordering;

use super::value::Value;
use super::{Renderer, encode, strings, versions};
use crate::source::{Gap, Text, path};
use crate::syntax::{template, yaml};

/// The API groups that every cluster has, beside those that end in `.k8s.io`.
const CORE_GROUPS: &[&str] = &["v1", "apps", "autoscaling", "batch", "policy"];
const MAX_RANGE: i64 = 10_000;

impl Renderer<'_, '_> {
    pub(super) fn unknown(&self, what: &str, args: &[Value]) -> Value {
        let inputs: Vec<Text> =
            args.iter().flat_map(|arg| arg.items().iter().chain([arg])).filter_map(Value::scalar).collect();
        Value::String(Text::unknown(Gap::result_of(Some(self.at), format!("the result of {what}"), &inputs)))
    }

    pub(super) fn call(&mut self, name: &str, args: &[Value]) -> Value {
        let result = self
            .general(name, args)
            .or_else(|| {
                args.iter()
                    .all(|arg| !arg.is_unknown())
                    .then(|| self.on_collections(name, args).or_else(|| on_numbers(name, args)))?
            })
            .or_else(|| strings::call(name, args));
        self.collections
            .extend(result.iter().filter(|value| matches!(value, Value::List(_) | Value::Map(_))).cloned());
        let cost = match &result {
            Some(Value::String(text)) => text.steps(),
            other => 1 + other.as_ref().map_or(0, |value| value.items().len()),
        };
        result
            .filter(|_| self.evaluator.spend(cost))
            .unwrap_or_else(|| self.unknown(&format!("`{name}`"), args))
    }

    pub(super) fn method(&mut self, name: &str, args: &[Value]) -> Value {
        match (name, args) {
            ("Has", [Value::String(api)]) => {
                let group = api.as_str().split('/').next().unwrap_or_default();
                Value::Bool(
                    CORE_GROUPS.contains(&group)
                        || group.ends_with(".k8s.io")
                            && !group.starts_with("autoscaling.")
                            && !group.starts_with("gateway."),
                )
            }
            ("Get", [Value::String(file)]) => {
                let content = self.evaluator.peek(&path::join(&self.folder, file.as_str()));
                Value::String(content.map(|content| content.text()).unwrap_or_default())
            }
            _ => self.unknown(&format!("`{name}`"), args),
        }
    }

    fn general(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        let evaluator = &mut *self.evaluator;
        Some(match (name, args) {
            ("true" | "false", []) => Value::Bool(name == "true"),
            ("envOrDefault", [Value::String(name), default]) => {
                self.env.get(name.as_str()).map_or(default.clone(), |value| Value::String(value.clone()))
            }
            ("nil", []) | ("fail", _) => Value::Nil,
            ("include" | "template", [Value::String(template), dot @ ..]) => {
                self.include(template, dot.first().unwrap_or(&Value::Nil))
            }
            ("tpl", [Value::String(code), dot]) if code.as_str().contains("{{") => {
                Value::String(self.render(&template::parse(code).body, dot))
            }
            // The release that ships supplies what the chart asks for.
            ("required", [_, value]) if value.truth() == Some(false) && value.scalar()?.is_empty() => {
                return None;
            }
            ("tpl", [value, _]) | ("required", [_, value]) | ("default", [value]) => value.clone(),
            ("default", [fallback, value]) => self.choose(value, value, fallback)?,
            ("ternary", [first, second, test]) => self.choose(test, first, second)?,
            ("coalesce", _) => {
                args.iter().find(|value| value.truth() != Some(false)).cloned().unwrap_or_default()
            }
            ("not" | "empty", [value]) => Value::Bool(!value.truth()?),
            ("eq", [first, others @ ..]) => Value::Bool(
                others.iter().map(|other| first.equals(other)).collect::<Option<Vec<_>>>()?.contains(&true),
            ),
            ("ne" | "deepEqual", [first, second]) => Value::Bool(first.equals(second)? == (name != "ne")),
            ("list" | "tuple", _) => args.iter().cloned().collect(),
            ("dict", _) => Value::map(args.chunks(2).filter_map(|pair| {
                Some((pair[0].scalar()?.as_str().to_owned(), pair.get(1).cloned().unwrap_or_default()))
            })),
            ("set", [map, key, value]) => {
                map.set(key.scalar()?.as_str(), value.clone());
                map.clone()
            }
            ("append" | "push" | "mustAppend", [list, item]) if !list.is_unknown() => {
                list.items().iter().chain([item]).cloned().collect()
            }
            ("lookup", _) => Value::map::<String>([]),
            ("printf", [Value::String(format), rest @ ..]) => {
                Value::String(encode::printf(format, rest, evaluator))
            }
            ("print" | "toString" | "cat", _) => {
                let parts: Vec<Text> = args.iter().map(|arg| encode::shown(arg, evaluator)).collect();
                Value::String(Text::join(parts, if name == "cat" { " " } else { "" }))
            }
            ("toYaml" | "mustToYaml" | "toYamlPretty", [value]) => {
                Value::String(encode::yaml(value, evaluator))
            }
            ("toJson" | "mustToJson" | "toRawJson", [value]) => Value::String(encode::json(value, evaluator)),
            ("fromYaml" | "fromJson" | "fromYamlArray" | "fromJsonArray", [Value::String(text)])
                if text.known().is_some() =>
            {
                Value::of_yaml(yaml::parse(text).first(), evaluator)
            }
            ("semverCompare", [Value::String(wanted), Value::String(version)]) => {
                Value::Bool(versions::satisfies(wanted.known()?, version.known()?)?)
            }
            _ => return None,
        })
    }

    fn choose(&self, test: &Value, first: &Value, second: &Value) -> Option<Value> {
        Some(match test.truth() {
            Some(truth) => if truth { first } else { second }.clone(),
            None => Value::String(Text::either(
                &Gap::condition(Some(self.at)),
                &first.scalar()?,
                &second.scalar()?,
            )),
        })
    }

    fn on_collections(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        let key = |value: &Value| Some(value.scalar()?.known()?.to_owned());
        let holds = |list: &[Value], item: &Value| list.iter().any(|other| other.equals(item) == Some(true));
        let name = name.strip_prefix("must").map_or(name.to_owned(), |rest| {
            rest.get(..1).unwrap_or_default().to_lowercase() + rest.get(1..).unwrap_or_default()
        });
        self.evaluator.spend(
            args.iter().map(|arg| arg.items().len().pow(if name == "uniq" { 2 } else { 1 }) / 8).sum(),
        );
        Some(match (name.as_str(), args) {
            ("index" | "get", [first, keys @ ..]) => {
                keys.iter().try_fold(first.clone(), |value, step| match &value {
                    Value::List(items) => items.get(step.number()? as usize).cloned(),
                    _ => Some(value.get(&key(step)?)),
                })?
            }
            ("dig", [keys @ .., fallback, map]) => {
                match keys.iter().try_fold(map.clone(), |value, step| Some(value.get(&key(step)?)))? {
                    Value::Nil => fallback.clone(),
                    found => found,
                }
            }
            ("hasKey", [map, wanted]) => Value::Bool(map.entries().contains_key(&key(wanted)?)),
            ("keys", _) => {
                args.iter().flat_map(|map| map.entries().into_keys()).map(|key| key.as_str().into()).collect()
            }
            ("values", [map]) => map.entries().into_values().collect(),
            ("pluck", [wanted, maps @ ..]) => {
                maps.iter().filter_map(|map| map.entries().remove(&key(wanted)?)).collect()
            }
            ("pick" | "omit", [map, keys @ ..]) => Value::map(
                map.entries()
                    .into_iter()
                    .filter(|(own, _)| holds(keys, &own.as_str().into()) == (name == "pick")),
            ),
            ("unset", [map @ Value::Map(entries), wanted]) => {
                let wanted = key(wanted)?;
                entries.borrow_mut().remove(&wanted);
                map.clone()
            }
            ("merge" | "mergeOverwrite", [first, others @ ..]) => {
                let replaces: fn(&Value) -> bool =
                    if name == "merge" { |old| old.truth() == Some(false) } else { |_| true };
                others.iter().for_each(|other| first.merge(other, replaces, self.evaluator));
                first.clone()
            }
            ("deepCopy", [value]) => value.copy(self.evaluator),
            ("len", [Value::String(text)]) => Value::Int(text.known()?.len() as i64, None),
            ("len", [value]) => Value::Int((value.items().len() + value.entries().len()) as i64, None),
            ("kindIs", [kind, value]) => Value::Bool(key(kind)? == value.kind()),
            ("kindOf", [value]) => value.kind().into(),
            ("typeOf", [value]) => type_name(value).into(),
            ("typeIs" | "typeIsLike", [wanted, value]) => Value::Bool(key(wanted)? == type_name(value)),
            ("first", [list]) => list.items().first().cloned().unwrap_or_default(),
            ("last", [list]) => list.items().last().cloned().unwrap_or_default(),
            ("rest", [list]) => list.items().iter().skip(1).cloned().collect(),
            ("initial", [list]) => list.items().split_last()?.1.iter().cloned().collect(),
            ("reverse", [list]) => list.items().iter().rev().cloned().collect(),
            ("prepend", [list, item]) => [item].into_iter().chain(list.items()).cloned().collect(),
            ("concat", _) => args.iter().flat_map(Value::items).cloned().collect(),
            ("has", [item, list]) => Value::Bool(holds(list.items(), item)),
            ("without", [list, dropped @ ..]) => {
                list.items().iter().filter(|item| !holds(dropped, item)).cloned().collect()
            }
            ("compact", [list]) => {
                list.items().iter().filter(|item| item.truth() != Some(false)).cloned().collect()
            }
            ("uniq", [Value::List(items)]) if self.evaluator.spend(1) => (0..items.len())
                .filter(|&index| !holds(&items[..index], &items[index]))
                .map(|index| items[index].clone())
                .collect(),
            ("sortAlpha", [list]) => {
                let mut items = list.items().to_vec();
                items.sort_by_cached_key(key);
                items.into_iter().collect()
            }
            _ => return None,
        })
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Nil => "<nil>",
        Value::List(_) => "[]interface {}",
        Value::Map(_) => "map[string]interface {}",
        _ => value.kind(),
    }
}

fn on_numbers(name: &str, args: &[Value]) -> Option<Value> {
    let numbers: Vec<f64> = args.iter().map(Value::number).collect::<Option<_>>()?;
    let span = args.iter().find_map(Value::span);
    let fold = |step: fn(i64, i64) -> Option<i64>| {
        let (first, rest) = numbers.split_first()?;
        Some(Value::Int(rest.iter().try_fold(*first as i64, |all, next| step(all, *next as i64))?, span))
    };
    let order = || match args {
        [Value::String(first), Value::String(second)] => Some(first.as_str().cmp(second.as_str())),
        _ => numbers.first()?.partial_cmp(numbers.get(1)?),
    };
    match name {
        "int" | "int64" | "atoi" | "add" => fold(i64::checked_add),
        "add1" => Some(Value::Int((*numbers.first()? as i64).checked_add(1)?, span)),
        "sub" => fold(i64::checked_sub),
        "mul" => fold(i64::checked_mul),
        "div" => fold(i64::checked_div),
        "mod" => fold(i64::checked_rem),
        "max" => fold(|first, second| Some(first.max(second))),
        "min" => fold(|first, second| Some(first.min(second))),
        "float64" => Some(Value::Float(*numbers.first()?, span)),
        "until" => Some(
            (0..(*numbers.first()? as i64).min(MAX_RANGE)).map(|index| Value::Int(index, None)).collect(),
        ),
        "lt" => Some(Value::Bool(order()? == Ordering::Less)),
        "le" => Some(Value::Bool(order()? != Ordering::Greater)),
        "gt" => Some(Value::Bool(order()? == Ordering::Greater)),
        "ge" => Some(Value::Bool(order()? != Ordering::Less)),
        _ => None,
    }
}
