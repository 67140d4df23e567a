//! Scopes over the cache, with a journal that lets both sides of an undecided condition run.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::CMake;
use crate::source::{Gap, Text};

/// Parts of the names of what `find_package` sets. Others with the package's prefix are the project's options.
const PACKAGE_RESULTS: &[&str] = &["FOUND", "VERSION", "LIBRAR", "INCLUDE", "EXECUTABLE"];
/// After that prefix, the names that tell where the package's own CMake files are.
const PACKAGE_PLACES: &[&str] = &["DIR", "CMAKE_DIR", "USE_FILE"];

const CACHE: usize = 0;

/// `None` is a variable that was unset in this scope, which hides those further out but not the cache.
type Slot = Option<Text>;

pub(super) struct Variables {
    scopes: Vec<FxHashMap<String, Slot>>,
    /// What each change replaced, while a side of an undecided condition runs.
    journal: Option<Journal>,
}

pub(super) type Journal = BTreeMap<(usize, String), Option<Slot>>;

impl Variables {
    pub fn new() -> Self {
        Self { scopes: vec![FxHashMap::default(); 2], journal: None }
    }

    pub fn normal(&self, name: &str) -> Option<&Text> {
        self.seen_from(self.scopes.len() - 1, name)
    }

    fn seen_from(&self, level: usize, name: &str) -> Option<&Text> {
        self.scopes[level.min(1)..=level].iter().rev().find_map(|scope| scope.get(name))?.as_ref()
    }

    pub fn cached(&self, name: &str) -> Option<&Text> {
        self.seen_from(CACHE, name)
    }

    fn store(&mut self, level: usize, name: &str, slot: Slot) {
        let old = match self.scopes[level].get_mut(name) {
            Some(known) => Some(std::mem::replace(known, slot)),
            None => self.scopes[level].insert(name.to_owned(), slot),
        };
        if let Some(journal) = &mut self.journal {
            journal.entry((level, name.to_owned())).or_insert(old);
        }
    }

    pub fn set(&mut self, name: &str, slot: Slot) {
        self.store(self.scopes.len() - 1, name, slot);
    }

    /// The value, if the current scope holds it and a change to it need not be journalled.
    fn own(&mut self, name: &str) -> Option<&mut Text> {
        let level = self.scopes.len() - 1;
        let is_noted =
            self.journal.as_ref().is_none_or(|journal| journal.contains_key(&(level, name.to_owned())));
        self.scopes[level].get_mut(name).filter(|_| is_noted)?.as_mut()
    }

    pub fn set_cache(&mut self, name: &str, slot: Slot) {
        self.store(CACHE, name, slot);
    }

    /// The current scope keeps the value that it saw before.
    pub fn set_parent(&mut self, name: &str, slot: Slot) {
        if self.scopes.len() > 2 {
            self.set(name, self.normal(name).cloned());
            self.store(self.scopes.len() - 2, name, slot);
        }
    }

    pub fn push(&mut self) {
        self.scopes.push(FxHashMap::default());
    }

    pub fn pop(&mut self) -> FxHashMap<String, Slot> {
        let level = self.scopes.len() - 1;
        self.journal.iter_mut().for_each(|journal| drop(journal.split_off(&(level, String::new()))));
        self.scopes.pop().unwrap_or_default()
    }

    pub fn begin_side(&mut self) -> Option<Journal> {
        self.journal.replace(Journal::new())
    }

    /// Undoes a side's changes, and gives the values that it left.
    pub fn end_side(&mut self, outer: Option<Journal>) -> BTreeMap<(usize, String), Slot> {
        let journal = std::mem::replace(&mut self.journal, outer).unwrap_or_default();
        let undo = |((level, name), old): ((usize, String), Option<Slot>)| {
            let new = match old {
                Some(old) => self.scopes[level].insert(name.clone(), old),
                None => self.scopes[level].remove(&name),
            };
            ((level, name), new.flatten())
        };
        journal.into_iter().map(undo).collect()
    }

    pub fn merge(&mut self, condition: &Gap, sides: [BTreeMap<(usize, String), Slot>; 2]) {
        let mut keys: Vec<&(usize, String)> = sides.iter().flat_map(BTreeMap::keys).collect();
        keys.sort();
        keys.dedup();
        for key @ (level, name) in keys {
            let before = self.seen_from(*level, name).or(self.cached(name));
            let [first, second] = sides.each_ref().map(|side| side.get(key).map_or(before, Option::as_ref));
            let empty = Text::default();
            let merged = first
                .or(second)
                .map(|_| either_list(condition, first.unwrap_or(&empty), second.unwrap_or(&empty)));
            self.store(*level, name, merged);
        }
    }
}

/// Like [`Text::either`], but a list that one side only added to keeps its earlier items certain.
fn either_list(condition: &Gap, first: &Text, second: &Text) -> Text {
    let shared = first
        .as_str()
        .split(';')
        .zip(second.as_str().split(';'))
        .take_while(|(a, b)| a == b)
        .map(|(item, _)| item.len() + 1)
        .sum::<usize>();
    let is_list = first.as_str().contains(';') || second.as_str().contains(';');
    if !is_list || first.as_str() == second.as_str() {
        return Text::either(condition, first, second);
    }
    let rests = [first, second].map(|side| side.slice(shared..));
    let choice = Text::choice(condition, rests);
    if shared == 0 { choice } else { Text::join([first.slice(..shared - 1), choice], ";") }
}

impl CMake<'_, '_> {
    pub(super) fn get(&mut self, name: &str) -> Option<Text> {
        if let Some(value) = self.variables.normal(name).or(self.variables.cached(name)) {
            return Some(value.clone());
        }
        if name == "CMAKE_HOST_SYSTEM_PROCESSOR" || name == "CMAKE_SYSTEM_PROCESSOR" && self.knows_system {
            return Some(self.evaluator.machine.look().uname().into());
        }
        let is_set_by = |(prefix, _): &&(String, _)| {
            name.split_at_checked(prefix.len()).is_some_and(|(start, rest)| {
                start.eq_ignore_ascii_case(prefix)
                    && (PACKAGE_RESULTS.iter().any(|part| name.contains(part))
                        || PACKAGE_PLACES.contains(&rest))
            })
        };
        self.packages.iter().find(is_set_by).map(|(_, gap)| Text::unknown(gap.clone()))
    }

    pub(super) fn value(&mut self, name: &str) -> Text {
        self.get(name).unwrap_or_default()
    }

    pub(super) fn set(&mut self, name: &str, value: Text) {
        self.evaluator.spend_on(&value);
        self.variables.set(name, Some(value));
    }

    /// Adds in place, since loops build long lists an item at a time.
    pub(super) fn append(&mut self, name: &str, glue: &str, parts: &[Text]) {
        if self.variables.own(name).is_none() {
            let inherited = self.value(name);
            self.set(name, inherited);
        }
        let Some(value) = self.variables.own(name) else { return };
        for part in parts {
            value.push_str(if value.is_empty() { "" } else { glue });
            value.push(part);
        }
        self.evaluator.spend_on_growth(value, parts);
    }

    /// Runs `step` in a scope of its own.
    pub(super) fn scoped<T>(&mut self, is_function: bool, step: impl FnOnce(&mut Self) -> T) -> T {
        self.variables.push();
        let result = step(self);
        for (name, value) in self.variables.pop().into_iter().filter(|(name, _)| {
            is_function && name.starts_with("CMAKE_") && name.contains("_FLAGS") && !name.contains("REQUIRED")
        }) {
            let outer = self.variables.normal(&name).cloned();
            self.evaluator.shadow(&value.unwrap_or_default(), outer.as_ref(), Some(self.at), || {
                format!("this reaches only the function's own copy of {name}")
            });
        }
        result
    }
}
