//! What the editor shows between an edit and the end of a long check.

use std::time::{Duration, Instant};

use serde_json::Value;
use similar::{Algorithm, DiffTag};

/// After this long, a comparison settles for a coarser result.
const PATIENCE: Duration = Duration::from_millis(20);

/// With the URI of its file.
pub type Diagnostic = (String, Value);

/// The last full result, changed as the result of some roots has changed.
pub fn carry_over(mut all: Vec<Diagnostic>, [before, after]: [Vec<Diagnostic>; 2]) -> Vec<Diagnostic> {
    let holds = |list: &[Diagnostic], (uri, diagnostic): &Diagnostic| {
        let is_alike = |other: &Value| ["code", "range"].iter().all(|key| other[key] == diagnostic[key]);
        list.iter().any(|(own, other)| own == uri && is_alike(other))
    };
    all.retain(|known| !holds(&before, known) || holds(&after, known));
    let new: Vec<Diagnostic> =
        after.into_iter().filter(|new| !holds(&all, new) && !holds(&before, new)).collect();
    all.extend(new);
    all
}

/// Where the byte at `offset` of an older text is now. One that is gone leads to what took its place.
pub fn moved(old: &str, new: &str, offset: usize) -> usize {
    let [old_words, new_words] = [old, new].map(|text| text.split_inclusive([' ', '\n']).collect::<Vec<_>>());
    let deadline = Some(Instant::now() + PATIENCE);
    let (mut old_start, mut new_start) = (0, 0);
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old_words, &new_words, deadline) {
        let (before, after) = (old_words[step.old_range()].concat(), new_words[step.new_range()].concat());
        if let Some(inner) = offset.checked_sub(old_start).filter(|&inner| inner < before.len()) {
            let is_same = |(ours, theirs): &(u8, u8)| ours == theirs;
            let head = match step.tag() {
                DiffTag::Equal => before.len(),
                _ => before.bytes().zip(after.bytes()).take_while(is_same).count(),
            };
            let tail = before.bytes().rev().zip(after.bytes().rev()).take_while(is_same).count();
            let from_end = before.len() - inner;
            let inner =
                if inner >= head && from_end <= tail { after.len() - from_end } else { inner.min(head) };
            return new.floor_char_boundary(new_start + inner);
        }
        (old_start, new_start) = (old_start + before.len(), new_start + after.len());
    }
    new.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_follow_their_text_through_several_edits() {
        let (old, new) = ("a\ncc -O2 é.c\ngone\nstrip\n", "new\na\ncc -g -O2 é.c\nstrip\nlast\n");
        for word in ["a", "cc", "O2", "é", "strip"] {
            assert_eq!(Some(moved(old, new, old.find(word).unwrap_or_default())), new.find(word), "{word}");
        }
        assert_eq!(moved("a\nb", "", 2), 0);
    }
}
