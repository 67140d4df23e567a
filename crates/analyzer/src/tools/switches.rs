//! Options of which the last one wins.

use std::sync::Arc;

use crate::source::{Gap, Text, UNKNOWN};

#[derive(Clone)]
pub(crate) enum Switch<'w> {
    On(&'w Text),
    Off(&'w Text),
    Unset,
    /// A piece that may hold flags comes after every visible one.
    Unknown(Arc<Gap>),
}

/// The gap that makes a word possibly any flag at all.
pub(crate) fn open_gap(word: &Text) -> Option<&Arc<Gap>> {
    word.gaps().next().filter(|gap| word.as_str().starts_with(UNKNOWN) && gap.may_hold_flags())
}

pub(crate) fn last<'w>(words: &'w [Text], sign: impl Fn(&str) -> Option<bool>) -> Switch<'w> {
    let decides = |word: &'w Text| match sign(word.as_str()) {
        Some(true) => Some(Switch::On(word)),
        Some(false) => Some(Switch::Off(word)),
        None => open_gap(word).cloned().map(Switch::Unknown),
    };
    words.iter().rev().find_map(decides).unwrap_or(Switch::Unset)
}

pub(crate) fn pair<'w>(words: &'w [Text], on: &str, off: &str) -> Switch<'w> {
    last(words, |word| (word == on || word == off).then(|| word == on))
}
