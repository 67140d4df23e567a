//! Regular expressions from users' files. Builds use the same few again and again, so each is compiled once.

use std::cell::RefCell;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

const MAX_CACHED: usize = 512;
const MAX_COMPILED_BYTES: usize = 1 << 20;

thread_local! {
    static COMPILED: RefCell<FxHashMap<String, Option<Rc<Regex>>>> = RefCell::default();
}

/// `None` if the pattern is invalid or too large.
pub(crate) fn regex(pattern: &str) -> Option<Rc<Regex>> {
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(known) = compiled.get(pattern) {
            return known.clone();
        }
        if compiled.len() >= MAX_CACHED {
            compiled.clear();
        }
        let built = RegexBuilder::new(pattern).size_limit(MAX_COMPILED_BYTES).build().ok().map(Rc::new);
        compiled.insert(pattern.to_owned(), built.clone());
        built
    })
}

/// A POSIX regular expression in the syntax of the regex crate.
pub(crate) fn from_posix(posix: &str, extended: bool) -> String {
    let (mut regex, mut characters, mut in_brackets) = (String::new(), posix.chars(), false);
    while let Some(character) = characters.next() {
        let is_operator = |character: char| "(){}|+?".contains(character);
        match character {
            '\\' if !in_brackets => match characters.next() {
                Some(next) if is_operator(next) && !extended => regex.push(next),
                Some('<' | '>') => regex.push_str(r"\b"),
                next => regex.extend(std::iter::once('\\').chain(next)),
            },
            // In a basic expression these anchor only at the ends.
            '$' if !extended && !in_brackets && !ends_branch(characters.as_str()) => regex.push_str(r"\$"),
            '^' if !extended && !in_brackets && !regex.is_empty() && !regex.ends_with(['(', '|']) => {
                regex.push_str(r"\^")
            }
            _ if is_operator(character) && !extended && !in_brackets => regex.extend(['\\', character]),
            _ => regex.push(character),
        }
        in_brackets = character == '[' || in_brackets && (character != ']' || regex.ends_with(":]"));
    }
    regex
}

fn ends_branch(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(r"\)") || rest.starts_with(r"\|")
}
