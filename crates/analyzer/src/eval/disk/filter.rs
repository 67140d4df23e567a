//! What `.dockerignore` and `COPY --exclude` keep out of a copy of the project.

use std::rc::Rc;
use std::sync::Arc;

use super::{Disk, Tree};
use crate::source::{Project, path};
use crate::syntax::dockerignore::Dockerignore;

#[derive(Clone, Default)]
pub(super) struct Filters(Vec<Rc<Filter>>);

struct Filter {
    /// The project folder that it applies to.
    folder: String,
    /// That folder's path, from where the patterns start.
    seen_as: String,
    patterns: Arc<Dockerignore>,
}

impl Filters {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn exclude(&self, source: &str) -> bool {
        self.0.iter().any(|filter| {
            path::below(&filter.folder, source).is_some_and(|rest| match filter.seen_as.as_str() {
                "" => filter.patterns.excludes(rest),
                lead => filter.patterns.excludes(&path::join(lead, rest)),
            })
        })
    }

    /// Whether an exception keeps something in a folder that is excluded.
    pub fn let_some_in(&self, project: &Project, folder: &str) -> bool {
        self.0.iter().any(|filter| filter.patterns.has_exceptions())
            && project.paths_below(folder).iter().any(|file| !self.exclude(file))
    }
}

impl Disk {
    /// Takes out all that the patterns match below a folder, whether the project holds it or a command wrote it.
    pub fn leave_out(&mut self, top: &str, patterns: &Arc<Dockerignore>) {
        self.entries.retain(|place, _| path::below(top, place).is_none_or(|rest| !patterns.excludes(rest)));
        self.filter_trees(top, patterns, |_| true);
    }

    pub(super) fn filter_trees(
        &mut self,
        top: &str,
        patterns: &Arc<Dockerignore>,
        is_meant: fn(&str) -> bool,
    ) {
        for (at, tree) in self.trees.iter_mut().filter(|(at, _)| is_meant(at)) {
            let Tree::Project(source, filters) = tree else { continue };
            let (folder, seen_as) = match (path::below(at, top), path::below(top, at)) {
                (Some(rest), _) => (path::join(source, rest), ""),
                (None, Some(rest)) => (source.clone(), rest),
                (None, None) => continue,
            };
            filters.0.push(Rc::new(Filter {
                folder,
                seen_as: seen_as.to_owned(),
                patterns: patterns.clone(),
            }));
        }
    }
}
