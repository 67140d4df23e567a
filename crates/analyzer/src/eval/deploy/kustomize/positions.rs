//! Patches that name a word of a command, or a variable, by its position. A fix must not move those, whether or not the
//! overlay is judged.

use super::target::matches;
use super::{is_kustomization, listed_patches};
use crate::source::{Project, has_any, path};
use crate::syntax::identifier_length;
use crate::syntax::yaml::{self, Node};

const LISTS: [&str; 3] = ["args", "command", "env"];
/// Aliases can repeat a list many times over.
const MAX_TARGETS: usize = 256;
/// Where a kustomization, Flux and Argo CD keep their patches.
const HOLDERS: [&[&str]; 3] = [&[], &["spec"], &["spec", "source", "kustomize"]];

/// A container's list, and the pattern for its workload's name.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Positions(Vec<(&'static str, String)>);

impl Positions {
    pub fn find(project: &Project) -> Self {
        let mut found = Self::default();
        let all = || project.paths().iter().filter(|file| matches!(path::extension(file), "yaml" | "yml"));
        if !all().any(|file| is_kustomization(file)) {
            return found;
        }
        let has_patches = |file: &&String| {
            is_kustomization(file) || project.scan(file, |bytes| has_any(bytes, &["/containers/"]))
        };
        for file in all().filter(has_patches).filter_map(|file| project.open(file)) {
            let (stream, mut bytes) = (file.parsed(yaml::parse), 0);
            for holder in stream.0.iter().flat_map(|document| HOLDERS.map(|keys| document.root.at(keys))) {
                found.add_all(project, file.path(), holder, &mut bytes);
            }
        }
        found.0.sort();
        found.0.dedup();
        found
    }

    fn add_all(&mut self, project: &Project, file: &str, holder: &Node, bytes: &mut usize) {
        for listed in listed_patches(project, file, holder, bytes) {
            self.add(listed.text.as_str(), listed.selector);
        }
        let replacements = holder.at(&["replacements"]).items().iter();
        for target in
            replacements.flat_map(|replacement| replacement.at(&["targets"]).items()).take(MAX_TARGETS)
        {
            for pointer in target.at(&["fieldPaths"]).items().iter().take(MAX_TARGETS) {
                self.add(pointer.str_at(&[]), target.at(&["select"]));
            }
        }
    }

    fn add(&mut self, text: &str, selector: &Node) {
        // A test of a whole list fails once that has a new item.
        let has_test = text.contains("op: test");
        for pointer in text.split("containers").skip(1).filter(|rest| rest.starts_with(['/', '.'])) {
            let mut steps = pointer.split(['/', '.']).skip(2);
            let (step, position) = (steps.next().unwrap_or_default(), steps.next().unwrap_or_default());
            let is_fixed = has_test || position.starts_with(char::is_numeric);
            let list = LISTS.into_iter().find(|known| is_fixed && step[..identifier_length(step)] == **known);
            self.0.extend(list.map(|list| (list, selector.str_at(&["name"]).to_owned())));
        }
    }

    /// An overlay may know the workload by a longer name.
    pub fn counted_in(&self, workload: &str) -> Vec<&'static str> {
        let fits = |name: &str| {
            name.split('-').any(|part| part == workload)
                || workload.contains('-') && name.contains(workload)
                || matches(name, workload)
        };
        self.0.iter().filter(|(_, name)| fits(name)).map(|(list, _)| *list).collect()
    }
}
