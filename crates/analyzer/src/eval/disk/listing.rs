//! What folders hold, and which paths match a pattern.

use std::collections::BTreeSet;

use super::Tree;
use crate::eval::Evaluator;
use crate::source::{path, pattern};

impl Evaluator<'_> {
    /// The names in a folder, sorted. Some may turn out to be ignored or removed.
    fn names_in(&mut self, folder: &str) -> BTreeSet<String> {
        let folder = self.disk.resolve(folder);
        let first = |rest: &str| rest.split('/').next().filter(|name| !name.is_empty()).map(str::to_owned);
        let mut names: BTreeSet<String> =
            self.disk.entries_below(&folder).filter_map(|(rest, _)| first(rest)).collect();
        for (at, tree) in &self.disk.trees {
            let Tree::Project(source, _) = tree else { continue };
            match path::below(at, &folder) {
                Some(rest) => names
                    .extend(self.project.names_in(&path::join(source, rest)).into_iter().map(str::to_owned)),
                None => names.extend(path::below(&folder, at).and_then(first)),
            }
        }
        self.spend(names.len() / 4);
        names
    }

    /// A folder behind two links lists as empty, which ends every walk through a ring of links.
    pub fn list(&mut self, folder: &str) -> Vec<String> {
        let is_behind_links = self.disk.follow(folder).is_some_and(|next| self.disk.follow(&next).is_some())
            || self.project_path(folder).is_some_and(|source| self.project.is_behind_links(&source));
        if is_behind_links {
            return Vec::new();
        }
        self.names_in(folder)
            .into_iter()
            .filter(|name| self.find(&path::join(folder, name)).is_here())
            .collect()
    }

    /// The existing paths that match a shell pattern, spelt as the pattern is.
    pub fn glob(&mut self, cwd: &str, wanted: &str) -> Vec<String> {
        if !self.spend(path::extra_steps(wanted)) {
            return Vec::new();
        }
        let mut matched = vec![if wanted.starts_with('/') { "/".to_owned() } else { String::new() }];
        let mut parts = wanted.split('/').filter(|part| !part.is_empty()).peekable();
        while let Some(part) = parts.next() {
            let slash = if parts.peek().is_some() || wanted.ends_with('/') { "/" } else { "" };
            let mut next = Vec::new();
            for prefix in matched {
                if !pattern::has_wildcard(part) {
                    next.push(format!("{prefix}{}{slash}", pattern::unescape(part)));
                    continue;
                }
                let fits = |name: &String| {
                    pattern::matches(part, name) && (part.starts_with('.') || !name.starts_with('.'))
                };
                let names = self.names_in(&path::join(cwd, &prefix));
                next.extend(names.into_iter().filter(fits).map(|name| format!("{prefix}{name}{slash}")));
            }
            matched = next;
        }
        matched.retain(|found| {
            let there = self.find(&path::join(cwd, found));
            if found.ends_with('/') { there.is_folder() } else { there.is_here() }
        });
        matched
    }
}
