//! Lists of prerequisites. Every object may list every header, so the targets of one rule share its list.

use std::cell::Cell;
use std::rc::Rc;

use super::Make;
use super::rules::plain;
use crate::source::Text;

/// What the rules for one target list, in order.
#[derive(Clone, Default)]
pub(super) struct Prerequisites(Vec<Rc<List>>);

struct List {
    names: Vec<Text>,
    /// Once all of them are dealt with: whether a recipe ran for any.
    remade: Cell<Option<bool>>,
}

impl From<Vec<Text>> for Prerequisites {
    fn from(names: Vec<Text>) -> Self {
        let list = (!names.is_empty()).then(|| Rc::new(List { names, remade: Cell::new(None) }));
        Self(list.into_iter().collect())
    }
}

impl Prerequisites {
    pub fn iter(&self) -> impl Iterator<Item = &Text> {
        self.0.iter().flat_map(|list| &list.names)
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|list| list.names.len()).sum()
    }

    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}

impl Make<'_, '_> {
    /// Gives them as they were found along `vpath`, and whether a recipe ran for any.
    pub(super) fn update_all(&mut self, listed: Prerequisites) -> (Prerequisites, bool) {
        let (mut found, mut any) = (Prerequisites::default(), false);
        for list in listed.0 {
            if let Some(remade) = list.remade.get() {
                any |= remade;
                found.0.push(list);
                continue;
            }
            self.evaluator.spend(list.names.len());
            let names: Vec<Text> = list.names.iter().map(|name| self.prerequisite(name, &mut any)).collect();
            found.append(names.into());
            if Rc::strong_count(&list) > 1 {
                let remade = |any: bool, name: &Text| Some(any | (*self.updated.get(name.as_str())?)?);
                list.remade.set(list.names.iter().try_fold(false, remade));
            }
        }
        (found, any)
    }

    fn prerequisite(&mut self, name: &Text, needed: &mut bool) -> Text {
        if let Some(remade) = self.updated.get(name.as_str()) {
            *needed |= *remade == Some(true);
            return name.clone();
        }
        let elsewhere = if self.rules.has_recipe(name.as_str()) { None } else { self.locate(name.as_str()) };
        let name = elsewhere
            .filter(|found| name != found.as_str())
            .map_or_else(|| name.clone(), |found| Text::derived(&found, name.span()));
        if name.len() > 1 || name.known().is_some() {
            *needed |= self.update(plain(name.as_str()));
        }
        name
    }
}
