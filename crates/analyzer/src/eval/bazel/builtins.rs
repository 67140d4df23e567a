//! Starlark's built-in functions and methods, and Bazel's own. Any other call with a `name` declares a target.

use super::starlark::Arguments;
use super::value::{Names, Value, shared};
use super::{Bazel, Target};
use crate::source::{Gap, Text, path, pattern};

/// Macros of other modules, each with the rule that it hands its attributes to.
const LIKE_NATIVE_RULES: &[(&str, &str)] =
    &[("pybind_extension", "cc_binary"), ("pybind_library", "cc_library")];

impl Bazel<'_, '_> {
    pub(super) fn builtin(&mut self, name: &str, args: Arguments, scopes: &[Names]) -> Value {
        let first = args.positional.first().cloned().unwrap_or_default();
        self.evaluator.spend(first.size() / 4);
        match name {
            "load" => return self.load_symbols(&args, scopes),
            "select" | "with_or" => return Value::Select(first.pairs().into()),
            "glob" => return self.glob(&args),
            "len" => return Value::Number(first.size() as i64),
            "str" | "Label" | "package_relative_label" => return Value::String(first.text()),
            "bool" => return Value::Bool(first.truth() == Some(true)),
            "list" | "tuple" | "depset" | "sorted" => return Value::list(first.items()),
            "dict" | "struct" => {
                return Value::apply("|", &Value::Dict(shared(first.pairs())), &args.named_as_dict())
                    .unwrap_or_default();
            }
            "enumerate" => {
                return Value::list(
                    first
                        .items()
                        .into_iter()
                        .zip(0..)
                        .map(|(item, index)| Value::list([Value::Number(index), item])),
                );
            }
            "zip" => {
                return Value::list(
                    first
                        .items()
                        .into_iter()
                        .zip(args.positional.get(1).map(Value::items).unwrap_or_default())
                        .map(|(a, b)| Value::list([a, b])),
                );
            }
            "any" | "all" => {
                return Value::Bool(
                    first.items().iter().any(|item| item.truth() == Some(name == "any")) == (name == "any"),
                );
            }
            "range" => {
                let bounds: Vec<i64> = args
                    .positional
                    .iter()
                    .filter_map(|bound| if let Value::Number(number) = bound { Some(*number) } else { None })
                    .collect();
                let range = if let [from, to, ..] = bounds[..] {
                    from..to
                } else {
                    0..bounds.first().copied().unwrap_or(0)
                };
                return Value::list(range.take(10_000).map(Value::Number));
            }
            "type" => {
                return Value::string(match first {
                    Value::String(_) => "string",
                    Value::List(_) => "list",
                    Value::Dict(_) => "dict",
                    Value::Select(_) | Value::Sum(_) => "select",
                    _ => "other",
                });
            }
            "package_name" => return Value::string(&self.package),
            "repository_name" => return Value::string("@"),
            "existing_rule" => return Value::None,
            "rule" | "macro" => return Value::Foreign("the project's own rule".to_owned()),
            "register_toolchains" => self.toolchains.extend(args.positional.iter().map(Value::text)),
            _ => {}
        }
        let Some(own_name) = args.get(usize::MAX, "name").map(Value::text) else {
            let names_flags = ["opt", "flag"].iter().any(|sign| name.to_lowercase().contains(sign));
            return if names_flags {
                Value::Unknown(Gap::flags(Some(self.at), format!("what `{name}` gives")))
            } else {
                self.unknown()
            };
        };
        let target = Target {
            kind: LIKE_NATIVE_RULES
                .iter()
                .find(|(own, _)| *own == name)
                .map_or(name, |(_, rule)| rule)
                .to_owned(),
            package: self.package.clone(),
            name: own_name.as_str().to_owned(),
            attributes: args.named,
            at: self.at,
        };
        self.targets.insert((target.package.clone(), target.name.clone()), target.into());
        Value::None
    }

    fn load_symbols(&mut self, args: &Arguments, scopes: &[Names]) -> Value {
        let Some((label, symbols)) = args.positional.split_first() else { return Value::None };
        let module = self.module(label.text().as_str());
        let plain = symbols.iter().map(|symbol| (symbol.text().to_string(), symbol.clone()));
        for (local, original) in plain.chain(args.named.iter().cloned()) {
            let original = original.text().to_string();
            let value = module
                .as_ref()
                .and_then(|module| module.borrow().get(&original).cloned())
                .unwrap_or(Value::Foreign(original));
            scopes
                .iter()
                .take(1)
                .for_each(|globals| drop(globals.borrow_mut().insert(local.clone(), value.clone())));
        }
        Value::None
    }

    fn glob(&mut self, args: &Arguments) -> Value {
        let patterns = |index, name| {
            args.get(index, name)
                .map(Value::items)
                .unwrap_or_default()
                .iter()
                .map(|pattern| pattern.text().as_str().split('/').map(str::to_owned).collect())
                .collect::<Vec<Vec<String>>>()
        };
        let (wanted, unwanted, folder) =
            (patterns(0, "include"), patterns(1, "exclude"), path::join(&self.workspace, &self.package));
        let (mut found, mut open) = (Vec::new(), vec![String::new()]);
        while let Some(inner) = open.pop().filter(|inner| inner.len() < 1000) {
            for name in self.evaluator.list(&path::join(&folder, &inner)) {
                let relative = path::join(&inner, &name);
                let goes_deeper = wanted.iter().any(|pattern| {
                    pattern.len() > relative.split('/').count() || pattern.iter().any(|part| part == "**")
                });
                if wanted.iter().any(|pattern| pattern::matches_path(pattern, &relative))
                    && !unwanted.iter().any(|pattern| pattern::matches_path(pattern, &relative))
                {
                    found.push(Value::string(&relative));
                } else if goes_deeper
                    && self.evaluator.find(&path::join(&folder, &relative)).is_folder()
                    && self.build_file(&path::join(&self.package.clone(), &relative)).is_none()
                {
                    open.push(relative);
                }
            }
        }
        Value::list(found)
    }

    pub(super) fn method(&mut self, owner: &Value, name: &str, args: &Arguments) -> Option<Value> {
        let [first, second] =
            std::array::from_fn(|index| args.positional.get(index).cloned().unwrap_or_default());
        self.evaluator.spend((owner.size() + first.size()) / 8).then_some(())?;
        match (owner, name) {
            (Value::List(items), "append") => items.borrow_mut().push(first),
            (Value::List(items), "extend") => {
                let more = if matches!(first, Value::List(_)) { first.items() } else { vec![first] };
                items.borrow_mut().extend(more);
            }
            (Value::List(items), "remove") => {
                let kept = owner.items().into_iter().filter(|item| !item.equals(&first)).collect();
                *items.borrow_mut() = kept;
            }
            (Value::Dict(_), "get") => return Some(owner.get(&first).unwrap_or(second)),
            (Value::Dict(pairs), "pop") => {
                let (value, kept) = (
                    owner.get(&first),
                    owner.pairs().into_iter().filter(|(key, _)| !key.equals(&first)).collect(),
                );
                *pairs.borrow_mut() = kept;
                return Some(value.unwrap_or(second));
            }
            (Value::Dict(_), "setdefault") => {
                owner.put(first.clone(), owner.get(&first).unwrap_or(second));
                return owner.get(&first);
            }
            (Value::Dict(_), "update") => first
                .pairs()
                .into_iter()
                .chain(args.named_as_dict().pairs())
                .for_each(|(key, value)| owner.put(key, value)),
            (Value::Dict(_), "keys") => return Some(Value::list(owner.items())),
            (Value::Dict(_), "values") => {
                return Some(Value::list(owner.pairs().into_iter().map(|(_, value)| value)));
            }
            (Value::Dict(_), "items") => {
                return Some(Value::list(
                    owner.pairs().into_iter().map(|(key, value)| Value::list([key, value])),
                ));
            }
            (Value::String(text), _) => return string_method(text, name, args, &first, &second),
            _ => return None,
        }
        Some(Value::None)
    }
}

fn string_method(text: &Text, name: &str, args: &Arguments, first: &Value, second: &Value) -> Option<Value> {
    let (whole, part) = (text.as_str(), first.text());
    Some(Value::String(match name {
        "startswith" => return Some(Value::Bool(whole.starts_with(part.as_str()))),
        "endswith" => return Some(Value::Bool(whole.ends_with(part.as_str()))),
        "split" if matches!(first, Value::None) => return Some(Value::list(text.words().map(Value::String))),
        "split" if !part.is_empty() => {
            return Some(Value::list(whole.split(part.as_str()).map(|piece| Value::String(text.sub(piece)))));
        }
        "join" => Text::join(first.items().iter().map(Value::text), whole),
        "replace" if !part.is_empty() => text.replace(part.as_str(), &second.text()),
        "removeprefix" => text.sub(whole.strip_prefix(part.as_str()).unwrap_or(whole)),
        "removesuffix" => text.sub(whole.strip_suffix(part.as_str()).unwrap_or(whole)),
        "upper" => text.recased(str::make_ascii_uppercase),
        "lower" => text.recased(str::make_ascii_lowercase),
        "strip" => text.trim(),
        "format" => {
            let mut unnamed = args.positional.iter();
            let mut fill = |piece: Text| match piece.split_once('}') {
                Some((key, rest)) => {
                    let value = if key.is_empty() {
                        unnamed.next()
                    } else {
                        args.get(key.as_str().parse().unwrap_or(usize::MAX), key.as_str())
                    };
                    Text::join([value.map(Value::text).unwrap_or_default(), rest], "")
                }
                None => piece,
            };
            Text::join(
                text.split('{')
                    .enumerate()
                    .map(|(index, piece)| if index == 0 { piece } else { fill(piece) }),
                "",
            )
        }
        _ => return None,
    }))
}
