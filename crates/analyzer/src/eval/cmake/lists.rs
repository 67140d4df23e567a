//! `list()`.

use std::collections::BTreeSet;

use super::CMake;
use super::arguments::{after, all_items, has, list};
use crate::source::Text;

impl CMake<'_, '_> {
    pub(super) fn list(&mut self, operation: &str, variable: &str, args: &[Text]) {
        if operation == "APPEND" {
            return self.append(variable, ";", args);
        }
        let value = self.value(variable);
        let mut items = all_items(&value);
        self.evaluator.spend(items.len());
        let count = items.len() as i64;
        let index = |word: &Text| {
            word.as_str().parse::<i64>().ok().and_then(|index| {
                usize::try_from(if index < 0 { count.saturating_add(index) } else { index }).ok()
            })
        };
        let number = |number: i64| Text::from(number.to_string().as_str());
        match (operation, args) {
            ("LENGTH" | "GET" | "FIND" | "JOIN" | "SUBLIST", [inputs @ .., output]) => {
                let result = match (operation, inputs) {
                    ("LENGTH", _) => value.known().map(|_| number(count)),
                    ("GET", _) => inputs
                        .iter()
                        .map(|word| items.get(index(word)?))
                        .collect::<Option<Vec<_>>>()
                        .map(list),
                    ("FIND", [wanted]) => items
                        .iter()
                        .position(|item| item == wanted.as_str())
                        .map(|at| number(at as i64))
                        .or(value.known().map(|_| number(-1))),
                    ("JOIN", [glue]) => {
                        Some(value.replace(";", glue).map_choices(|side| side.replace(";", glue)))
                    }
                    ("SUBLIST", [from, length]) => index(from).map(|from| {
                        list(items.iter().skip(from).take(length.as_str().parse().unwrap_or(usize::MAX)))
                    }),
                    _ => None,
                };
                return self.set(output.as_str(), result.unwrap_or_else(|| self.unknown("list", [&value])));
            }
            ("PREPEND", _) => drop(items.splice(..0, args.iter().cloned())),
            ("INSERT", [at, added @ ..]) => {
                let at = index(at).unwrap_or(0).min(items.len());
                items.splice(at..at, added.iter().cloned());
            }
            ("REMOVE_ITEM", _) => items.retain(|item| item.known().is_none_or(|item| !has(args, item))),
            ("REMOVE_AT", _) => {
                items = items
                    .into_iter()
                    .enumerate()
                    .filter(|(at, _)| args.iter().all(|word| index(word) != Some(*at)))
                    .map(|(_, item)| item)
                    .collect()
            }
            ("REMOVE_DUPLICATES", _) => {
                let mut seen = rustc_hash::FxHashSet::default();
                items.retain(|item| item.known().is_none_or(|item| seen.insert(item.to_owned())));
            }
            ("REVERSE", _) => items.reverse(),
            ("SORT", _) => {
                items.sort_by(|a, b| a.as_str().cmp(b.as_str()));
                if has(args, "DESCENDING") {
                    items.reverse();
                }
            }
            ("POP_FRONT" | "POP_BACK", _) => {
                for output in args.iter().map(Some).chain(args.is_empty().then_some(None)) {
                    let popped = if operation == "POP_BACK" || items.is_empty() {
                        items.pop()
                    } else {
                        Some(items.remove(0))
                    };
                    output.into_iter().for_each(|output| self.variables.set(output.as_str(), popped.clone()));
                }
            }
            ("FILTER", [mode, _, wanted]) => {
                let regex = self.regex(wanted);
                items.retain(|item| {
                    regex
                        .as_ref()
                        .zip(item.known())
                        .is_none_or(|(regex, item)| regex.is_match(item) == (mode == "INCLUDE"))
                });
            }
            ("TRANSFORM", [action, rest @ ..]) => {
                let change = |cmake: &mut Self, item: &Text| match (action.as_str(), rest) {
                    ("APPEND", [suffix, ..]) => Text::join([item, suffix], ""),
                    ("PREPEND", [prefix, ..]) => Text::join([prefix, item], ""),
                    ("REPLACE", [wanted, with, ..]) => cmake.replace_matches(wanted, with, item),
                    ("TOUPPER", _) => item.recased(str::make_ascii_uppercase),
                    ("TOLOWER", _) => item.recased(str::make_ascii_lowercase),
                    _ => item.trim(),
                };
                let wanted = after(rest, "REGEX").and_then(|wanted| self.regex(wanted));
                let numbers = |keyword: &str| -> Vec<usize> {
                    rest.iter().skip_while(|word| *word != keyword).skip(1).map_while(index).collect()
                };
                let (chosen, range): (BTreeSet<usize>, _) =
                    (numbers("AT").into_iter().collect(), numbers("FOR"));
                let is_chosen = |at: usize, item: &Text| match range[..] {
                    [from, to, ref step @ ..] => {
                        (from..=to).contains(&at)
                            && (at - from).is_multiple_of(step.first().copied().unwrap_or(1))
                    }
                    _ if !chosen.is_empty() => chosen.contains(&at),
                    _ => wanted.as_ref().is_none_or(|wanted| wanted.is_match(item.as_str())),
                };
                let each = items.iter().enumerate();
                let changed = each
                    .map(|(at, item)| if is_chosen(at, item) { change(self, item) } else { item.clone() });
                let changed = list(changed.collect::<Vec<_>>());
                return self.set(after(rest, "OUTPUT_VARIABLE").map_or(variable, Text::as_str), changed);
            }
            _ => return,
        }
        self.set(variable, list(items));
    }
}
