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
