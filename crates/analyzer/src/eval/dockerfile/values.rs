//! Docker's own expansion of quotes and variables, and the `ARG` and `ENV` instructions.

use super::{ANY_ARGUMENT, Builder, Stage};
use crate::eval::{Env, Interpreter};
use crate::source::{Gap, Text, pattern};
use crate::syntax::dockerfile::{Instruction, words};
use crate::syntax::identifier_length;

impl Builder<'_, '_, '_> {
    pub(super) fn expand(&mut self, text: &Text, env: &Env) -> Text {
        self.expand_as(text, env, true)
    }

    /// In a heredoc, quotes are plain text.
    pub(super) fn expand_as(&mut self, text: &Text, env: &Env, quotes: bool) -> Text {
        let (source, mut expanded, mut quote, mut at) = (text.as_str(), Text::default(), None, 0);
        while let Some(character) = source[at..].chars().next() {
            let next = at + character.len_utf8();
            let following = source[next..].chars().next();
            let is_special = |following: char| {
                quote.is_none() && quotes
                    || following == '$'
                    || following == self.escape
                    || following == '"' && quotes
            };
            at = match (character, quote) {
                ('"' | '\'', None) if quotes => {
                    quote = Some(character);
                    next
                }
                (_, Some(open)) if open == character => {
                    quote = None;
                    next
                }
                ('$', None | Some('"')) => self.variable(text, next, env, &mut expanded),
                (_, None | Some('"')) if character == self.escape && following.is_some_and(is_special) => {
                    expanded.push_slice(text, next..=next);
                    source.ceil_char_boundary(next + 1)
                }
                _ => {
                    let may_be_special = |other| matches!(other, '"' | '\'' | '$') || other == self.escape;
                    let end = source[next..].find(may_be_special).map_or(source.len(), |plain| next + plain);
                    expanded.push_slice(text, at..end);
                    end
                }
            };
        }
        if self.evaluator.spend_on(&expanded) { expanded } else { Text::default() }
    }

    /// Expands the reference that starts at `start`, just after its `$`, and gives its end.
    fn variable(&mut self, text: &Text, start: usize, env: &Env, expanded: &mut Text) -> usize {
        let rest = &text.as_str()[start..];
        let Some(braced) = rest.strip_prefix('{') else {
            let name = &rest[..identifier_length(rest)];
            expanded.push(&if name.is_empty() {
                text.slice(start - 1..start)
            } else {
                self.lookup(name, env).unwrap_or_default()
            });
            return start + name.len();
        };
        let mut depth = 1;
        let closes = |character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            depth == 0
        };
        let inner = &braced[..braced.find(closes).unwrap_or(braced.len())];
        let (name, operation) = inner.split_at(identifier_length(inner));
        let value = self.lookup(name, env);
        let is_set = value.as_ref().is_some_and(|value| !operation.starts_with(':') || !value.is_empty());
        let (sign, word) = operation.trim_start_matches(':').split_at_checked(1).unwrap_or_default();
        let value = value.unwrap_or_default();
        let result = match (sign, is_set) {
            ("-", false) | ("+", true) => {
                self.nested(|builder| builder.expand(&text.sub(word), env)).unwrap_or_default()
            }
            ("+", false) => Text::default(),
            ("#" | "%", _) if !pattern::has_wildcard(word) => {
                let (affix, whole) = (word.trim_start_matches(sign), value.as_str());
                value.sub(
                    if sign == "#" { whole.strip_prefix(affix) } else { whole.strip_suffix(affix) }
                        .unwrap_or(whole),
                )
            }
            ("#" | "%" | "/", _) => {
                Text::unknown(Gap::result_of(text.sub(inner).span(), "this substitution", [&value]))
            }
            _ => value,
        };
        expanded.push(&result);
        (start + inner.len() + 2).min(text.len())
    }

    fn lookup(&mut self, name: &str, env: &Env) -> Option<Text> {
        env.get(name).cloned().or_else(|| env.is(&self.globals).then(|| self.platform_arg(name))?)
    }

    fn platform_arg(&mut self, name: &str) -> Option<Text> {
        let part = name.strip_prefix("TARGET").or(name.strip_prefix("BUILD"))?;
        let mut processor = || {
            self.evaluator.machine.pinned = self.request.platform.clone();
            self.evaluator.machine.look().platform_name()
        };
        Some(match part {
            "OS" => "linux".into(),
            "VARIANT" => Text::default(),
            "ARCH" => processor().into(),
            "PLATFORM" => format!("linux/{}", processor()).as_str().into(),
            _ => return None,
        })
    }

    /// The names that an `ARG` declares, each with the caller's value or its own default.
    fn declared(&mut self, instruction: &Instruction, env: &Env) -> Vec<(String, Option<Text>)> {
        let declare = |word: Text| {
            let (name, default) =
                word.split_once('=').map_or((word.clone(), None), |(name, default)| (name, Some(default)));
            let may_be_options = default.as_ref().is_none_or(|text| {
                text.is_empty() || text.as_str().trim_start_matches(['"', '\'']).starts_with('-')
            });
            let given = self
                .request
                .args
                .iter()
                .rev()
                .find(|(given, _)| name == **given || given == ANY_ARGUMENT && may_be_options)
                .map(|(_, value)| value.clone());
            // A caller's value that is not known, such as a version, most likely resembles the default.
            let given = given.filter(|value| {
                default.is_none() || value.len() != 1 || value.known().is_some() || value.may_hold_flags()
            });
            (name.to_string(), given.or_else(|| default.map(|default| self.expand(&default, env))))
        };
        words(&instruction.arguments, '\\').into_iter().map(declare).collect()
    }

    pub(super) fn global_arg(&mut self, instruction: &Instruction) {
        if instruction.keyword != "ARG" {
            return self.evaluator.problem(
                instruction.span,
                format!("`{}` comes before the first `FROM`", instruction.keyword),
            );
        }
        for (name, value) in self.declared(instruction, &self.globals.clone()) {
            if let Some(value) = value {
                let why = || format!("the stage does not declare `ARG {name}` again, so it is empty there");
                self.evaluator.shadow(&value, None, value.span(), why);
                self.globals.set(&name, value);
            }
        }
    }

    pub(super) fn arg(&mut self, stage: &mut Stage, instruction: &Instruction) {
        let globals = self.globals.clone();
        for (name, value) in self.declared(instruction, &stage.build_env) {
            if let Some(value) = value.or_else(|| self.lookup(&name, &globals)) {
                if value.as_str().contains("-XX:") || value.as_str().contains("--interpreted") {
                    self.evaluator.shadow(&value, None, value.span(), || {
                        "an ARG is gone when the container starts".to_owned()
                    });
                }
                stage.build_env.set(&name, value);
            }
        }
    }

    pub(super) fn env(&mut self, stage: &mut Stage, instruction: &Instruction) {
        let words = words(&instruction.arguments, self.escape);
        let pairs = match words.first() {
            Some(name) if !name.as_str().contains('=') => {
                vec![(name.clone(), instruction.arguments.slice(name.len()..).trim())]
            }
            _ => words.iter().filter_map(|word| word.split_once('=')).collect(),
        };
        // Every value on the line sees what was set before the line.
        let before = stage.build_env.clone();
        for (name, value) in pairs {
            let (name, value) = (self.expand(&name, &before), self.expand(&value, &before));
            if let Some(old) = before.get(name.as_str()) {
                self.evaluator.shadow(old, Some(&value), Some(instruction.span), || {
                    format!("a later ENV replaces this {name}")
                });
            }
            stage.env.set(name.as_str(), value.clone());
            stage.build_env.set(name.as_str(), value);
        }
    }
}
