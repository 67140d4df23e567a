//! What a project's Kustomize overlays tell about its other manifests.

use std::collections::BTreeSet;

use crate::source::{SourceFile, path};
use crate::syntax::yaml;

const PATCH_LISTS: [&str; 2] = ["patches", "patchesStrategicMerge"];
/// How the path of a JSON patch goes on after a container's number.
const INDEXED: [&str; 3] = ["/args/", "/command/", "/env/"];

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Overlays {
    /// The files that only amend objects of another.
    pub patches: BTreeSet<String>,
    /// Whether a JSON patch names a word of a command, or a variable, by its position.
    pub counts_words: bool,
    pub counts_variables: bool,
}

pub(crate) fn is_overlay(text: &str) -> bool {
    crate::source::has_any(text.as_bytes(), &["\npatches", "/containers/"]) || text.starts_with("patches")
}

impl Overlays {
    pub fn add(&mut self, file: &SourceFile) {
        let text = file.content();
        if !is_overlay(text) {
            return;
        }
        let [args, command, env] = INDEXED.map(|list| {
            let mut pointers =
                text.lines().filter_map(|line| line.split_once("/containers/")?.1.split_once(list));
            pointers.any(|(_, rest)| rest.starts_with(|first: char| first.is_ascii_digit()))
        });
        self.counts_words |= args || command;
        self.counts_variables |= env;
        if path::stem(file.path()) == "kustomization" {
            let stream = file.parsed(yaml::parse);
            let entries = PATCH_LISTS.iter().flat_map(|list| stream.first().at(&[list]).items());
            let named = entries.filter_map(|entry| entry.text().or(entry.text_at(&["path"])));
            self.patches.extend(named.map(|patch| path::join(path::parent(file.path()), patch.as_str())));
        }
    }
}
