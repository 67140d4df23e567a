//! `string()`, and CMake's regular expressions.

use std::rc::Rc;

use regex::{Captures, Regex};

use super::CMake;
use super::arguments::list;
use crate::source::Text;

impl CMake<'_, '_> {
    /// CMake has no counted repeats or classes, and a backslash in brackets is itself.
    pub(super) fn regex(&mut self, written: &Text) -> Option<Rc<Regex>> {
        let (mut modern, mut characters, mut bracket_start) = (String::new(), written.known()?.chars(), None);
        while let Some(character) = characters.next() {
            match (character, bracket_start) {
                (']', Some(start)) if !matches!(&modern[start..], "[" | "[^") => {
                    modern.push(']');
                    bracket_start = None;
                }
                ('\\' | '[' | ']' | '&' | '~', Some(_)) | ('{' | '}', None) => {
                    modern.extend(['\\', character])
                }
                ('\\', None) => {
                    modern.push_str(&regex::escape(&characters.next().map(String::from).unwrap_or_default()))
                }
                _ => {
                    bracket_start = bracket_start.or((character == '[').then_some(modern.len()));
                    modern.push(character);
                }
            }
        }
        self.evaluator.spend(4 + modern.len() / 4);
        crate::source::regex(&format!("(?s){modern}"))
    }

    pub(super) fn note_groups(&mut self, subject: &Text, groups: Option<&Captures>) {
        let last = groups.and_then(|groups| (0..groups.len()).rfind(|&index| groups.get(index).is_some()));
        self.set("CMAKE_MATCH_COUNT", last.unwrap_or(0).to_string().as_str().into());
        for index in 0..groups
            .map_or(0, Captures::len)
            .max(if self.variables.normal("CMAKE_MATCH_1").is_some() { 4 } else { 0 })
        {
            let group = groups.and_then(|groups| groups.get(index)).map(|group| subject.slice(group.range()));
            let unknown =
                || if subject.known().is_some() { Text::default() } else { self.unknown("MATCHES", []) };
            self.set(&format!("CMAKE_MATCH_{index}"), group.unwrap_or_else(unknown));
        }
    }

    pub(super) fn replace_matches(&mut self, wanted: &Text, with: &Text, subject: &Text) -> Text {
        let Some(regex) = self.regex(wanted).filter(|_| self.evaluator.spend(subject.len() / 4)) else {
            return self.unknown("string", [subject]);
        };
        let (mut result, mut done) = (Text::default(), 0);
        for groups in regex.captures_iter(subject.as_str()).take(10_000) {
            let group = |index: usize| groups.get(index).map_or(0..0, |group| group.range());
            result.push_slice(subject, done..group(0).start);
            done = group(0).end;
            for (index, part) in with.split('\\').enumerate() {
                let number =
                    part.as_str().chars().next().and_then(|digit| digit.to_digit(10)).filter(|_| index > 0);
                number.into_iter().for_each(|number| result.push_slice(subject, group(number as usize)));
                result.push_slice(&part, usize::from(number.is_some())..);
            }
            if result.len() > crate::source::MAX_TEXT_BYTES {
                break;
            }
        }
        result.push_slice(subject, done..);
        result
    }

    pub(super) fn string(&mut self, operation: &str, args: &[Text]) {
        let joined = |parts: &[Text]| Text::join(parts, "");
        let number = |number: i64| Text::from(number.to_string().as_str());
        let (output, value) = match (operation, args) {
            ("APPEND", [output, parts @ ..]) => return self.append(output.as_str(), "", parts),
            ("PREPEND", [output, parts @ ..]) => {
                (output, Some(joined(&[joined(parts), self.value(output.as_str())])))
            }
            ("CONCAT", [output, parts @ ..]) => (output, Some(joined(parts))),
            ("JOIN", [glue, output, parts @ ..]) => (output, Some(Text::join(parts, glue.as_str()))),
            ("REPLACE", [from, to, output, parts @ ..]) => (output, Some(replace(&joined(parts), from, to))),
            ("TOUPPER", [input, output]) => (output, Some(recase(input, str::make_ascii_uppercase))),
            ("TOLOWER", [input, output]) => (output, Some(recase(input, str::make_ascii_lowercase))),
            ("STRIP" | "GENEX_STRIP", [input, output]) => (output, Some(input.trim())),
            ("CONFIGURE", [input, output, options @ ..]) => {
                let filled = self.fill_at_signs(input);
                let is_done = options.iter().any(|option| option == "@ONLY");
                (output, Some(if is_done { filled } else { self.expand(&filled) }))
            }
            ("LENGTH", [input, output]) => (output, input.known().map(|input| number(input.len() as i64))),
            ("MAKE_C_IDENTIFIER", [input, output]) => (
                output,
                input.known().map(|input| {
                    input.replace(|other: char| !other.is_ascii_alphanumeric(), "_").as_str().into()
                }),
            ),
            // Only whether two are the same ever matters.
            ("MD5" | "SHA1" | "SHA256", [output, input]) => (output, Some(input.clone())),
            ("FIND", [within, wanted, output, mode @ ..]) => {
                let found = if mode.is_empty() {
                    within.as_str().find(wanted.as_str())
                } else {
                    within.as_str().rfind(wanted.as_str())
                };
                let is_settled = within.known().is_some()
                    || wanted.may_hold_flags() && !within.gaps().any(|gap| gap.may_hold_flags());
                (output, found.map(|at| number(at as i64)).or(is_settled.then(|| number(-1))))
            }
            ("SUBSTRING", [input, from, length, output]) => {
                let from = from.as_str().parse::<usize>().ok().filter(|_| input.known().is_some());
                (
                    output,
                    from.map(|from| {
                        input.slice(
                            from..length
                                .as_str()
                                .parse()
                                .map_or(input.len(), |length| from.saturating_add(length)),
                        )
                    }),
                )
            }
            ("COMPARE", [relation, left, right, output]) => {
                let holds = super::conditions::compare(
                    &format!("STR{}", relation.as_str().trim_start_matches("NOT")),
                    left,
                    right,
                );
                (output, holds.map(|holds| number((holds != relation.as_str().starts_with("NOT")).into())))
            }
            ("REGEX", [mode, wanted, with, output, parts @ ..]) if mode == "REPLACE" => {
                (output, Some(self.replace_matches(wanted, with, &joined(parts))))
            }
            ("REGEX", [mode, wanted, output, parts @ ..]) => {
                (output, self.find_matches(wanted, &joined(parts), mode == "MATCHALL"))
            }
            ("TIMESTAMP" | "JSON" | "UUID", [output, ..]) | (_, [.., output]) => (output, None),
            _ => return,
        };
        self.set(output.as_str(), value.unwrap_or_else(|| self.unknown("string", args)));
    }

    /// Replaces each `@NAME@`.
    fn fill_at_signs(&mut self, template: &Text) -> Text {
        let (mut filled, mut rest) = (Text::default(), template.as_str());
        while let Some((before, after)) =
            rest.split_once('@').filter(|_| filled.len() < crate::source::MAX_TEXT_BYTES)
        {
            filled.push(&template.sub(before));
            let reference = after.split_once('@').filter(|(name, _)| crate::syntax::is_identifier(name));
            filled.push(&reference.map_or("@".into(), |(name, _)| self.value(name)));
            rest = reference.map_or(after, |(_, rest)| rest);
        }
        filled.push(&template.sub(rest));
        filled
    }

    fn find_matches(&mut self, wanted: &Text, subject: &Text, all: bool) -> Option<Text> {
        let regex = self.regex(wanted).filter(|_| self.evaluator.spend(subject.len() / 4))?;
        self.note_groups(subject, regex.captures(subject.as_str()).as_ref());
        let found: Vec<Text> = regex
            .find_iter(subject.as_str())
            .take(if all { usize::MAX } else { 1 })
            .map(|found| subject.slice(found.range()))
            .collect();
        (!found.is_empty() || subject.known().is_some()).then(|| list(found))
    }
}

fn replace(text: &Text, from: &Text, to: &Text) -> Text {
    from.known()
        .filter(|from| !from.is_empty())
        .map_or(text.clone(), |known| text.replace(known, to).map_choices(|side| replace(side, from, to)))
}

fn recase(text: &Text, change: fn(&mut str)) -> Text {
    text.recased(change).map_choices(|side| recase(side, change))
}
