//! The conditions of `if` and `while`. `None` is an answer that can't be known.

use std::cmp::Ordering;

use super::CMake;
use super::arguments::items;
use crate::source::Text;
use crate::syntax::MAX_NESTING;

type Tokens<'t> = &'t [(Text, bool)];

const UNARY: &[&str] = &[
    "COMMAND",
    "DEFINED",
    "EXISTS",
    "IS_ABSOLUTE",
    "IS_DIRECTORY",
    "IS_SYMLINK",
    "POLICY",
    "TARGET",
    "TEST",
];

/// Whether a value counts as true where it is not taken for a variable's name.
pub(super) fn truth(value: &Text) -> Option<bool> {
    if let Some((_, [first, second])) = value.sides().filter(|_| value.len() == 1) {
        return truth(&first).filter(|holds| truth(&second) == Some(*holds));
    }
    let word = value
        .known()
        .or((value.len() > 1 && !value.as_str().starts_with(crate::source::UNKNOWN)).then_some("1"))?;
    Some(
        !["", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(word))
            && !word.ends_with("-NOTFOUND"),
    )
}

pub(super) fn compare(operator: &str, left: &Text, right: &Text) -> Option<bool> {
    if operator == "STREQUAL" {
        return Text::equals(left, right);
    }
    let (left, right) = (left.known()?, right.known()?);
    let version = |text: &str| -> [u64; 4] {
        let mut parts = text.split('.').map(|part| {
            part.split(|next: char| !next.is_ascii_digit()).next().and_then(|digits| digits.parse().ok())
        });
        std::array::from_fn(|_| parts.next().flatten().unwrap_or(0))
    };
    let (relation, order) = match (operator.strip_prefix("VERSION_"), operator.strip_prefix("STR")) {
        (Some(relation), _) => (relation, Some(version(left).cmp(&version(right)))),
        (_, Some(relation)) => (relation, Some(left.cmp(right))),
        _ => (
            operator,
            left.trim()
                .parse::<f64>()
                .ok()
                .zip(right.trim().parse().ok())
                .and_then(|(left, right)| left.partial_cmp(&right)),
        ),
    };
    Some(order.is_some_and(|order| match order {
        Ordering::Less => relation.starts_with("LESS"),
        Ordering::Equal => relation.ends_with("EQUAL"),
        Ordering::Greater => relation.starts_with("GREATER"),
    }))
}

fn is_binary(word: &str) -> bool {
    let relation = word.trim_start_matches("VERSION_").trim_start_matches("STR");
    matches!(relation, "EQUAL" | "LESS" | "GREATER" | "LESS_EQUAL" | "GREATER_EQUAL")
        || matches!(word, "MATCHES" | "IN_LIST" | "IS_NEWER_THAN" | "PATH_EQUAL")
}

fn keyword<'t>(tokens: Tokens<'t>, index: usize) -> &'t str {
    tokens.get(index).filter(|(_, quoted)| !quoted).map_or("", |(word, _)| word.as_str())
}

impl CMake<'_, '_> {
    pub(super) fn condition(&mut self, mut tokens: Tokens) -> Option<bool> {
        self.chain(&mut tokens, 0)
    }

    /// `AND` and `OR` bind alike, from left to right.
    fn chain(&mut self, rest: &mut Tokens, depth: usize) -> Option<bool> {
        let mut holds = self.term(rest, depth);
        while let operator @ ("AND" | "OR") = keyword(rest, 0) {
            *rest = &rest[1..];
            let (next, decisive) = (self.term(rest, depth), Some(operator == "OR"));
            holds = if holds == decisive || next == decisive { decisive } else { holds.and(next) };
        }
        holds
    }

    fn term(&mut self, rest: &mut Tokens, depth: usize) -> Option<bool> {
        let (tokens, first, second) = (*rest, keyword(rest, 0), keyword(rest, 1));
        let mut take = |count: usize| *rest = tokens.get(count..).unwrap_or_default();
        match tokens {
            [] => Some(false),
            _ if matches!(first, "AND" | "OR" | ")") => Some(false),
            _ if depth > MAX_NESTING => {
                take(tokens.len());
                None
            }
            _ if first == "(" => {
                take(1);
                let holds = self.chain(rest, depth + 1);
                *rest = rest.get(1..).unwrap_or_default();
                holds
            }
            [_, _, ..] if first == "NOT" => {
                take(1);
                self.term(rest, depth + 1).map(|holds| !holds)
            }
            [left, _, right, ..] if is_binary(second) => {
                take(3);
                self.binary(second, left, right)
            }
            [_, (operand, _), ..] if UNARY.contains(&first) => {
                take(2);
                self.unary(first, operand)
            }
            // An unquoted variable that is empty leaves `MATCHES` without a subject.
            [_, _, ..] if first == "MATCHES" => {
                take(2);
                Some(false)
            }
            [(word, quoted), ..] => {
                take(1);
                let is_true =
                    ["ON", "YES", "TRUE", "Y"].iter().any(|name| name.eq_ignore_ascii_case(word.as_str()))
                        || word.as_str().parse::<f64>().is_ok_and(|number| number != 0.0);
                match word.known() {
                    _ if is_true => Some(true),
                    Some(name) => {
                        if *quoted {
                            Some(false)
                        } else {
                            truth(&self.value(name))
                        }
                    }
                    None => truth(word).filter(|holds| !holds),
                }
            }
        }
    }

    fn unary(&mut self, operator: &str, operand: &Text) -> Option<bool> {
        let name = operand.known()?;
        let braced = |opener: &str| name.strip_prefix(opener)?.strip_suffix('}');
        match operator {
            "DEFINED" => match (braced("ENV{"), braced("CACHE{")) {
                (Some(name), _) => Some(self.env.get(name).is_some()),
                (_, Some(name)) => Some(self.variables.cached(name).is_some()),
                _ => self.get(name).map_or(Some(false), |value| {
                    (value.len() != 1 || value.known().is_some()).then_some(true)
                }),
            },
            "EXISTS" | "IS_DIRECTORY" if name.is_empty() => Some(false),
            "EXISTS" | "IS_DIRECTORY" => {
                let found = self.evaluator.find(&self.in_source(operand));
                found.exists().map(|exists| exists && (operator == "EXISTS" || found.is_folder()))
            }
            "IS_ABSOLUTE" => Some(name.starts_with('/')),
            "TARGET" => self
                .model
                .find(name)
                .map(|_| true)
                .or((!name.contains("::") || self.packages.is_empty()).then_some(false)),
            "COMMAND" => Some(
                self.callables.contains_key(&name.to_ascii_lowercase())
                    || name.to_ascii_lowercase().starts_with("cmake_")
                    || name.starts_with("target_")
                    || matches!(name, "add_compile_definitions" | "add_compile_options" | "add_link_options"),
            ),
            _ => Some(operator == "POLICY"),
        }
    }

    fn binary(&mut self, operator: &str, left: &(Text, bool), right: &(Text, bool)) -> Option<bool> {
        let mut operand = |(word, quoted): &(Text, bool)| {
            word.known().filter(|_| !quoted).and_then(|name| self.get(name)).unwrap_or(word.clone())
        };
        let left = operand(left);
        match operator {
            "MATCHES" => {
                let regex = self.regex(&right.0)?;
                let groups = regex.captures(left.as_str());
                self.note_groups(&left, groups.as_ref());
                // A piece that shows no sign of flags is not the flag that is looked for.
                let is_settled = left.known().is_some()
                    || right.0.may_hold_flags() && !left.gaps().any(|gap| gap.may_hold_flags());
                if groups.is_some() { Some(true) } else { is_settled.then_some(false) }
            }
            "IN_LIST" => {
                let results: Vec<Option<bool>> =
                    items(&self.value(right.0.as_str())).map(|item| Text::equals(&item, &left)).collect();
                if results.contains(&Some(true)) {
                    Some(true)
                } else {
                    (!results.contains(&None)).then_some(false)
                }
            }
            "IS_NEWER_THAN" => Some(true),
            "PATH_EQUAL" => Text::equals(&left, &operand(right)),
            _ => compare(operator, &left, &operand(right)),
        }
    }
}
