//! `FetchContent`, which builds downloaded source as part of this project.

use super::CMake;
use super::arguments::{after, has};
use super::model::Kind;
use crate::eval::disk::{Entry, Hidden};
use crate::source::{Text, UNKNOWN, path};
use crate::tools::releases;

impl CMake<'_, '_> {
    /// Returns whether the command was one of these.
    pub(super) fn dependency_command(&mut self, name: &str, args: &[Text]) -> bool {
        match (name, args) {
            ("fetchcontent_declare", [dependency, rest @ ..]) => {
                _ = self.declared.entry(dependency.as_str().to_lowercase()).or_insert(rest.to_vec())
            }
            ("fetchcontent_populate", [dependency, ..]) => drop(self.populate(dependency)),
            ("fetchcontent_makeavailable", _) => {
                for dependency in args {
                    let source = self.populate(dependency);
                    self.add_subdirectory(
                        &source,
                        Some(&format!("_deps/{dependency}-build").as_str().into()),
                        false,
                    );
                }
            }
            ("cpmaddpackage" | "cpmfindpackage", [first, ..]) => {
                let package = after(args, "NAME").map_or(
                    path::name(first.as_str()).split(['#', '@']).next().unwrap_or_default(),
                    Text::as_str,
                );
                self.add_fetched(package);
            }
            ("externalproject_add", [project, rest @ ..]) => self.add_external(project.as_str(), rest),
            _ => return false,
        }
        true
    }

    /// Gives the dependency's source folder.
    fn populate(&mut self, dependency: &Text) -> Text {
        let name = dependency.as_str().to_lowercase();
        let download = path::join(&self.model.directories[0].binary, &format!("_deps/{name}-src"));
        let source = self.source_of(&self.declared.get(&name).cloned().unwrap_or_default(), download);
        self.set(&format!("{name}_SOURCE_DIR"), source.clone());
        let binary = path::join(&self.model.directories[0].binary, &format!("_deps/{name}-build"));
        self.set(&format!("{name}_BINARY_DIR"), binary.as_str().into());
        self.set(&format!("{name}_POPULATED"), "TRUE".into());
        source
    }

    /// The source's folder, which is marked as downloaded unless the project holds it.
    pub(super) fn source_of(&mut self, args: &[Text], download: String) -> Text {
        let [chosen, archive] = ["SOURCE_DIR", "URL"].map(|keyword| {
            after(args, keyword).filter(|place| !place.is_empty()).map(|place| self.in_source(place))
        });
        let own =
            chosen.iter().chain(&archive).find(|folder| self.evaluator.find(folder).is_folder()).cloned();
        let is_missing = !["URL", "GIT_REPOSITORY", "SVN_REPOSITORY", "DOWNLOAD_COMMAND"]
            .iter()
            .any(|keyword| has(args, keyword));
        let folder = own.or(chosen.clone().filter(|_| is_missing)).unwrap_or_else(|| {
            // The usual place has the dependency's name. Another leads there, unless it names a known release.
            let (named, plain) = match chosen {
                Some(chosen) if releases::has_own_configure(path::name(&chosen)) => (Some(chosen), None),
                other => (None, other.filter(|plain| path::below(plain, &download).is_none())),
            };
            let download = named.filter(|named| !named.contains(UNKNOWN)).unwrap_or(download);
            self.evaluator.disk.hide(&download, Hidden::new(self.at, true));
            plain.into_iter().for_each(|plain| self.evaluator.write(&plain, Entry::Link(download.clone())));
            download
        });
        path::join(&folder, after(args, "SOURCE_SUBDIR").map_or("", Text::as_str)).as_str().into()
    }

    pub(super) fn add_fetched(&mut self, name: &str) {
        if self.model.find(&format!("fetched {name}")).is_none() && !crate::roots::is_test_framework(name) {
            self.new_target(&format!("fetched {name}"), Kind::Fetched).is_excluded = true;
        }
    }
}
