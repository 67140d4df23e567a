//! Recipes ask for the same variables again and again. A value that no target bears on is expanded once.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Make;
use super::variables::Scope;
use crate::source::Text;

#[derive(Default)]
pub(super) struct Reusable {
    /// The target-specific variables that the values were expanded under.
    scope: Scope,
    /// Each with the compiler variables that its expansion passed through.
    values: FxHashMap<String, (Text, Vec<(String, Text)>)>,
    /// How often an expansion has used something that may differ the next time.
    changeable: usize,
}

impl Reusable {
    pub fn note_changeable(&mut self) {
        self.changeable += 1;
    }

    pub fn forget(&mut self) {
        self.note_changeable();
        self.values.clear();
    }
}

impl Make<'_, '_> {
    pub(super) fn reused(&mut self, name: &str, expand: impl FnOnce(&mut Self) -> Text) -> Text {
        if self.automatic.is_none() || !self.locals.is_empty() {
            return expand(self);
        }
        if self.reusable.scope.as_ref().map(Rc::as_ptr) != self.scope.as_ref().map(Rc::as_ptr) {
            self.reusable.scope = self.scope.clone();
            self.reusable.forget();
        }
        if let Some((value, compilers)) = self.reusable.values.get(name) {
            self.evaluator.compiler_variables.extend_from_slice(compilers);
            return if self.evaluator.spend_on(value) { value.clone() } else { Text::default() };
        }
        let (changeable, named) = (self.reusable.changeable, self.evaluator.compiler_variables.len());
        let value = expand(self);
        let points_at_recipe = value.gaps().any(|gap| gap.span == Some(self.at));
        if changeable == self.reusable.changeable && !points_at_recipe {
            let compilers = self.evaluator.compiler_variables.get(named..).unwrap_or_default().to_vec();
            self.reusable.values.insert(name.to_owned(), (value.clone(), compilers));
        }
        value
    }
}
