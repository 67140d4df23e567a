//! What folders hold, and which paths match a pattern.

use super::Tree;
use crate::eval::Evaluator;
use crate::source::{path, pattern};

impl Evaluator<'_> {
    /// The wanted names in a folder, sorted. Some may turn out to be ignored or removed.
    fn names_in(
        &mut self,
        folder: &str,
        is_wanted: impl Fn(&str) -> bool,
        only_folders: bool,
    ) -> Vec<String> {
        let folder = self.disk.resolve(folder);
        let mut names: Vec<&str> =
            self.disk.entries_below(&folder).map(|(rest, _)| path::first(rest)).collect();
        for (at, tree) in &self.disk.trees {
            let Tree::Project(source, _) = tree else { continue };
            match path::below(at, &folder) {
                Some(rest) => {
                    let all = self.project.entries_in(&path::join(source, rest));
                    names.extend(
                        all.into_iter()
                            .filter(|(_, is_file)| !only_folders || !is_file)
                            .map(|(name, _)| name),
                    )
                }
                None => names.extend(path::below(&folder, at).map(path::first)),
            }
        }
        names.sort_unstable();
        names.dedup();
        let steps = names.len() / 4;
        let wanted =
            names.into_iter().filter(|name| !name.is_empty() && is_wanted(name)).map(str::to_owned).collect();
        self.spend(steps);
        wanted
    }

    /// A folder behind two links lists as empty, which ends every walk through a ring of links.
    pub fn list(&mut self, folder: &str) -> Vec<String> {
        let is_behind_links = self.disk.follow(folder).is_some_and(|next| self.disk.follow(&next).is_some())
            || self.project_path(folder).is_some_and(|source| self.project.is_behind_links(&source));
        if is_behind_links {
            return Vec::new();
        }
        self.names_in(folder, |_| true, false)
            .into_iter()
            .filter(|name| self.find(&path::join(folder, name)).is_here())
            .collect()
    }

    /// The existing paths that match a shell pattern, spelt as the pattern is.
    pub fn glob(&mut self, cwd: &str, wanted: &str) -> Vec<String> {
        if !self.spend(path::extra_steps(wanted)) {
            return Vec::new();
        }
        // Each job of a matrix asks the same about the project's own files.
        let fixed = pattern::fixed_start(wanted);
        let folder = path::join(cwd, path::parent(fixed));
        let is_lasting = fixed.len() < wanted.len()
            && !wanted.contains("..")
            && self.disk.link_names.is_empty()
            && self.project_path(&folder).is_some()
            && self.disk.is_untouched(&folder)
            && !self.disk.has_entries_in(&folder);
        if !is_lasting {
            return self.search(cwd, wanted);
        }
        let key = (cwd.to_owned(), wanted.to_owned());
        let found = self.project_globs.get(&key).cloned().unwrap_or_else(|| self.search(cwd, wanted));
        self.spend(found.len());
        self.project_globs.entry(key).or_insert_with(|| found.clone());
        found
    }

    fn search(&mut self, cwd: &str, wanted: &str) -> Vec<String> {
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
                let fits = |name: &str| {
                    pattern::matches(part, name) && (part.starts_with('.') || !name.starts_with('.'))
                };
                let names = self.names_in(&path::join(cwd, &prefix), fits, !slash.is_empty());
                next.extend(names.into_iter().map(|name| format!("{prefix}{name}{slash}")));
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
