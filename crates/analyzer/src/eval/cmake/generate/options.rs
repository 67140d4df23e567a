//! The options that a target gets, from its directory, its own properties and the targets that it links.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Builder;
use crate::eval::cmake::arguments::{all_items, items_where, possible_items};
use crate::eval::cmake::genex::Context;
use crate::eval::cmake::model::{Kind, Target};
use crate::eval::ledger::ProductId;
use crate::source::{Text, UNKNOWN, path};
use crate::tools::cc;

/// An item of a link property.
#[derive(Clone)]
pub(super) enum Link {
    Target(usize),
    Other(Text),
}

/// A target's own links and those that it passes on, each for compiling and for linking.
pub(super) type KnownLinks = [[Option<Rc<[Link]>>; 2]; 2];

/// A list's items as words of a command line, each only where it first occurs.
pub(super) fn option_words(list: &Text) -> Vec<Text> {
    fn spaced(list: &Text) -> Text {
        list.replace(";", &" ".into())
            .replace("SHELL:", &Text::default())
            .replace("LINKER:", &"-Wl,".into())
            .map_choices(spaced)
    }
    let all = all_items(list);
    let (mut seen, mut words) = (FxHashSet::default(), Vec::new());
    for item in all.iter().filter(|item| item.known().is_none_or(|item| seen.insert(item))) {
        match item.known().filter(|item| !item.contains([';', ':'])) {
            Some(_) => words.extend(item.words()),
            None => words.extend(spaced(item).words()),
        }
    }
    words
}

fn is_option(item: &Text) -> bool {
    item.as_str().starts_with('-') && !item.as_str().starts_with("-l")
}

fn is_archive(item: &Text) -> bool {
    item.as_str().ends_with(".a")
}

impl Builder<'_, '_> {
    /// What an earlier step made of the archives that are linked by path, or were looked for by their file's name.
    pub(super) fn archives(&mut self, items: &[Text]) -> Vec<ProductId> {
        let made = |item: &Text| {
            let by_name = self.evaluator.ledger.libraries.get(path::name(item.as_str())).copied();
            self.evaluator.product_at(item.as_str()).or(by_name)
        };
        items.iter().filter(|item| is_archive(item)).filter_map(made).collect()
    }

    fn links(&mut self, index: usize, passed_on: bool, linking: bool) -> Rc<[Link]> {
        let property = if passed_on { "INTERFACE_LINK_LIBRARIES" } else { "LINK_LIBRARIES" };
        let (model, context) = (self.model(), Context { linking, ..self.context });
        let resolve = |name: Text| {
            let is_fetched_as = |target: &Target| {
                target.kind == Kind::Fetched
                    && name
                        .as_str()
                        .to_lowercase()
                        .contains(&target.name.trim_start_matches("fetched ").to_lowercase())
            };
            let found = model
                .find(name.as_str())
                .or_else(|| linking.then(|| model.targets.iter().position(is_fetched_as))?);
            let as_file = || {
                let file = format!("lib{}.a", name.as_str().replace('-', "_"));
                (linking && self.evaluator.ledger.libraries.contains_key(&file)).then(|| file.as_str().into())
            };
            found.map_or_else(|| Link::Other(as_file().unwrap_or(name.clone())), Link::Target)
        };
        let read = || {
            possible_items(&context.evaluate(&model.targets[index].property(property)))
                .into_iter()
                .map(resolve)
                .collect()
        };
        self.links[index][usize::from(passed_on)][usize::from(linking)].get_or_insert_with(read).clone()
    }

    /// The targets that `index` links and those that they pass on, each once, and the options and archives among them.
    pub(super) fn linked(&mut self, index: usize, linking: bool) -> (Vec<usize>, Vec<Text>) {
        let (mut found, mut options, mut seen) =
            (Vec::new(), Vec::new(), vec![false; self.model().targets.len()]);
        seen[index] = true;
        let mut open = vec![(self.links(index, false, linking), 0)];
        while let Some((list, next)) = open.last_mut() {
            *next += 1;
            match list.get(*next - 1) {
                Some(&Link::Target(used))
                    if !std::mem::replace(&mut seen[used], true) && self.evaluator.spend(1) =>
                {
                    found.push(used);
                    open.push((self.links(used, true, linking), 0));
                    if linking && matches!(self.model().targets[used].kind, Kind::Static | Kind::Objects) {
                        open.push((self.links(used, false, linking), 0));
                    }
                }
                Some(Link::Other(item)) if linking && (is_option(item) || is_archive(item)) => {
                    options.push(item.clone())
                }
                Some(_) => {}
                None => drop(open.pop()),
            }
        }
        (found, options)
    }

    /// A property's own value, then what the used targets add to it.
    pub(super) fn gathered(&self, target: &Target, used: &[usize], property: &str, language: &str) -> Text {
        let interface = format!("INTERFACE_{property}");
        let passed_on =
            used.iter().filter_map(|&other| self.model().targets[other].properties.get(&interface));
        Context { language, ..self.context }
            .evaluate(&Text::join(target.properties.get(property).into_iter().chain(passed_on), ";"))
    }

    pub(super) fn variable_words(&self, target: &Target, name: &str) -> Vec<Text> {
        let directory = &self.model().directories[target.directory];
        let names = [name.to_owned(), format!("{name}_{}", self.context.configuration.to_uppercase())];
        names
            .iter()
            .flat_map(|name| directory.variable(name).words().map(unquoted).collect::<Vec<_>>())
            .collect()
    }

    /// The compiler and every option that all of a target's sources in one language get.
    pub(super) fn flags(&self, target: &Target, language: &str, used: &[usize]) -> Vec<Text> {
        let directory = &self.model().directories[target.directory];
        let compiler = Some(directory.variable(&format!("CMAKE_{language}_COMPILER")).first_choice())
            .filter(|compiler| compiler.words().any(|word| cc::is_driver(path::name(word.as_str()))));
        let mut words: Vec<Text> =
            compiler.unwrap_or(if language == "C" { "cc" } else { "c++" }.into()).words().collect();
        let triple = directory.variable(&format!("CMAKE_{language}_COMPILER_TARGET"));
        // GCC has one target, so CMake tells it none.
        if !triple.is_empty() && words.iter().any(|word| word.as_str().contains("clang")) {
            words.push(Text::join([&"--target=".into(), &triple], ""));
        }
        words.extend(self.variable_words(target, &format!("CMAKE_{language}_FLAGS")));
        let may_hold_options = |item: &str| {
            !item.starts_with("-D")
                || item.bytes().any(|byte| byte.is_ascii_whitespace() || byte == UNKNOWN as u8)
        };
        let added = directory.properties.get("DEFINITIONS").map(|all| items_where(all, may_hold_options));
        words.extend(
            added.iter().flatten().flat_map(option_words).filter(|word| !word.as_str().starts_with("-D")),
        );
        words.extend(target.property("COMPILE_FLAGS").words());
        words.extend(option_words(&self.gathered(target, used, "COMPILE_OPTIONS", language)));
        words
    }
}

/// The variables for flags go to a shell as they are, and it takes the quotes off.
fn unquoted(word: Text) -> Text {
    let inner =
        ['"', '\''].into_iter().find_map(|quote| word.as_str().strip_prefix(quote)?.strip_suffix(quote));
    inner.map(|inner| word.sub(inner)).unwrap_or(word)
}
