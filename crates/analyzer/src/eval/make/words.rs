//! `%` patterns, and the functions that work word by word.

use crate::source::{Text, UNKNOWN, hints_at_unwinding, path};

#[derive(Clone, Copy)]
pub(super) struct Pattern<'a> {
    prefix: &'a str,
    /// `None` without a `%`.
    suffix: Option<&'a str>,
}

impl<'a> Pattern<'a> {
    pub fn new(pattern: &'a str) -> Self {
        let (prefix, suffix) =
            pattern.split_once(['%']).map_or((pattern, None), |(prefix, suffix)| (prefix, Some(suffix)));
        Self { prefix, suffix }
    }

    pub fn stem<'w>(&self, word: &'w str) -> Option<&'w str> {
        let rest = word.strip_prefix(self.prefix)?;
        self.suffix.map_or(rest.is_empty().then_some(rest), |suffix| rest.strip_suffix(suffix))
    }
}

/// The pattern with a stem in place of its first `%`.
pub(super) fn fill(pattern: &Text, stem: &Text) -> Text {
    let Some(at) = pattern.as_str().find('%') else { return pattern.clone() };
    let mut filled = pattern.slice(..at);
    filled.push(stem);
    filled.push_slice(pattern, at + 1..);
    filled
}

/// Changes each word. One that is wholly unknown may be many words or none, and stays unknown.
pub(super) fn map(text: &Text, change: &mut dyn FnMut(Text) -> Text) -> Text {
    let mut mapped = Text::default();
    for word in text.words() {
        let wholly_unknown = word.as_str().chars().all(|character| character == UNKNOWN);
        mapped.push_word(&if wholly_unknown {
            word.map_choices(|side| map(side, change))
        } else {
            change(word)
        });
        if mapped.len() > crate::source::MAX_TEXT_BYTES {
            break;
        }
    }
    mapped
}

pub(super) fn substitute(text: &Text, from: &Pattern, to: &Text) -> Text {
    let around = to.split_once('%').filter(|_| from.suffix.is_some());
    map(text, &mut |word| match (from.stem(word.as_str()), &around) {
        (Some(stem), Some((before, after))) => {
            let mut filled = before.clone();
            filled.push_slice(&word, from.prefix.len()..from.prefix.len() + stem.len());
            filled.push(after);
            filled
        }
        (Some(_), None) => to.clone(),
        (None, _) => word,
    })
}

pub(super) fn filter(patterns: &Text, text: &Text, keep: bool) -> Text {
    let (wild, exact): (Vec<&str>, Vec<&str>) =
        patterns.as_str().split_ascii_whitespace().partition(|pattern| pattern.contains('%'));
    let exact: rustc_hash::FxHashSet<&str> = exact.into_iter().collect();
    let is_wanted = |word: &str| {
        exact.contains(word) || wild.iter().any(|pattern| Pattern::new(pattern).stem(word).is_some())
    };
    let mut kept =
        map(text, &mut |word| if is_wanted(word.as_str()) == keep { word } else { Text::default() });
    // An unknown word with no sign of such options is none of them.
    if keep && patterns.as_str().split_ascii_whitespace().all(hints_at_unwinding) {
        kept = Text::join(kept.words().filter(Text::may_hold_flags), " ");
    }
    // Unknown words may all be filtered away, so the blanks between them prove nothing. One stands for all.
    if kept.as_str().chars().all(|character| matches!(character, UNKNOWN | ' ')) && kept.sides().is_none() {
        let all: Vec<Text> = kept.words().collect();
        kept = all.iter().find(|word| word.may_hold_flags()).or(all.first()).cloned().unwrap_or_default();
    }
    if keep && kept.is_empty() && !text.trim().is_empty() {
        kept = patterns.map_choices(|side| filter(side, text, true));
        kept = Text::join(kept.words().filter(|word| word.known().is_none()), " ");
    }
    kept
}

/// The part of a file name that `dir`, `notdir`, `suffix` or `basename` gives.
pub(super) fn file_part(function: &str, word: &Text) -> Text {
    let name_start = word.len() - path::name(word.as_str()).len();
    let dot = name_start + path::stem(word.as_str()).len();
    match function {
        "dir" if name_start == 0 => "./".into(),
        "dir" => word.slice(..name_start),
        "notdir" => word.slice(name_start..),
        "suffix" => word.slice(dot..),
        _ => word.slice(..dot),
    }
}
