//! A justfile and those that it imports, as one set of names.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::eval::Evaluator;
use crate::source::{FileId, path};
use crate::syntax::just::{self as syntax, Assignment, Attribute, Justfile, Recipe};

const SYSTEMS: &[&str] = &["linux", "unix", "macos", "windows", "openbsd", "freebsd", "netbsd", "dragonfly"];
const MAX_IMPORTS: usize = 64;

pub(super) struct File {
    pub place: String,
    pub id: Option<FileId>,
    pub parsed: Arc<Justfile>,
}

/// The justfile, then those that it imports.
pub(super) fn load(evaluator: &mut Evaluator, justfile: &str) -> Vec<File> {
    let (mut files, mut open) = (Vec::<File>::new(), vec![justfile.to_owned()]);
    while let Some(place) = open.pop().filter(|_| files.len() < MAX_IMPORTS) {
        let is_new = files.iter().all(|file| file.place != place);
        let Some(content) = evaluator.read(&place).filter(|_| is_new) else { continue };
        if !evaluator.spend(content.as_str().len() / 4) {
            break;
        }
        let parsed = content.parsed(syntax::parse);
        open.extend(parsed.imports.iter().map(|import| path::join(path::parent(&place), import.as_str())));
        files.push(File { place, id: content.id(), parsed });
    }
    files
}

#[derive(Default)]
pub(super) struct Items<'f> {
    pub settings: FxHashMap<&'f str, &'f Attribute>,
    pub assignments: FxHashMap<&'f str, &'f Assignment>,
    pub recipes: FxHashMap<&'f str, &'f Recipe>,
    pub aliases: FxHashMap<&'f str, &'f str>,
    pub default: Option<&'f Recipe>,
}

pub(super) fn has(attributes: &[Attribute], name: &str) -> bool {
    attributes.iter().any(|attribute| attribute.name == name)
}

fn is_for_linux(recipe: &&Recipe) -> bool {
    let mut systems = SYSTEMS.iter().filter(|system| has(&recipe.attributes, system));
    systems.next().is_none_or(|first| matches!(*first, "linux" | "unix"))
}

impl<'f> Items<'f> {
    /// The importing file wins, and within a file the last of a name.
    pub fn of(files: &'f [File]) -> Self {
        let mut items = Self::default();
        for file in files.iter().rev().map(|file| &file.parsed) {
            items.settings.extend(file.settings.iter().map(|item| (item.name.as_str(), item)));
            items.assignments.extend(file.assignments.iter().map(|item| (item.name.as_str(), item)));
            items
                .recipes
                .extend(file.recipes.iter().filter(is_for_linux).map(|item| (item.name.as_str(), item)));
            items
                .aliases
                .extend(file.aliases.iter().map(|(alias, target)| (alias.as_str(), target.as_str())));
        }
        let all = || files.iter().flat_map(|file| &file.parsed.recipes).filter(is_for_linux);
        let default = all().find(|recipe| has(&recipe.attributes, "default")).or(all().next());
        items.default = default.and_then(|recipe| items.recipes.get(recipe.name.as_str()).copied());
        items
    }
}
