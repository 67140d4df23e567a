//! `FetchContent`, which builds source as part of this project, and `ExternalProject`, which builds it apart.

use super::CMake;
use super::arguments::{after, has, sections};
use super::model::Kind;
use crate::eval::disk::Hidden;
use crate::source::{Text, path};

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
    fn source_of(&mut self, args: &[Text], download: String) -> Text {
        let mut named = [after(args, "SOURCE_DIR"), after(args, "URL")]
            .into_iter()
            .flatten()
            .filter(|folder| !folder.is_empty())
            .map(|folder| self.in_source(folder))
            .collect::<Vec<_>>()
            .into_iter();
        let own = named.find(|folder| self.evaluator.find(folder).is_folder());
        let is_missing = !["URL", "GIT_REPOSITORY", "SVN_REPOSITORY", "DOWNLOAD_COMMAND"]
            .iter()
            .any(|keyword| has(args, keyword));
        let folder = own
            .or(after(args, "SOURCE_DIR").filter(|_| is_missing).map(|folder| self.in_source(folder)))
            .unwrap_or_else(|| {
                self.evaluator.disk.hide(&download, Hidden::new(self.at, true));
                download
            });
        path::join(&folder, after(args, "SOURCE_SUBDIR").map_or("", Text::as_str)).as_str().into()
    }

    pub(super) fn add_fetched(&mut self, name: &str) {
        if self.model.find(&format!("fetched {name}")).is_none() && !crate::roots::is_test_framework(name) {
            self.new_target(&format!("fetched {name}"), Kind::Fetched).is_excluded = true;
        }
    }

    /// A custom step that runs make in another tree is an external project by another name.
    pub(super) fn add_custom_build(&mut self, name: &str, args: &[Text], is_excluded: bool) -> bool {
        let Some(folder) =
            after(args, "WORKING_DIRECTORY").map(|folder| path::join(self.binary_folder(), folder.as_str()))
        else {
            return false;
        };
        let steps: Vec<Vec<Text>> = sections(args, "COMMAND")
            .map(|argv| argv.iter().map(|word| word.replace("$(MAKE)", &"make".into())).collect())
            .collect();
        let runs_make = |argv: &Vec<Text>| {
            argv.first().is_some_and(|program| matches!(path::name(program.as_str()), "make" | "gmake"))
        };
        let is_own = self.model.directories.iter().any(|directory| directory.binary == folder);
        if is_own || !steps.iter().any(runs_make) || crate::roots::is_development_file(name) {
            return false;
        }
        let commands = steps.into_iter().map(|argv| self.command(argv, &folder)).collect();
        let target = self.new_target(name, Kind::External);
        target.commands = commands;
        target.is_excluded |= is_excluded;
        true
    }

    fn add_external(&mut self, name: &str, args: &[Text]) {
        let prefix = path::join(self.binary_folder(), &format!("{name}-prefix"));
        let source = self.source_of(args, path::join(&prefix, &format!("src/{name}")));
        let in_source =
            after(args, "BUILD_IN_SOURCE").is_some_and(|value| super::conditions::truth(value) == Some(true));
        let binary = if in_source {
            source.as_str().to_owned()
        } else {
            after(args, "BINARY_DIR").map_or(path::join(&prefix, "build"), |folder| self.in_source(folder))
        };
        let step = |keyword: &'static str| sections(args, keyword).next().map(<[Text]>::to_vec);
        let words = |words: &[&str]| words.iter().map(|&word| Text::from(word)).collect::<Vec<_>>();
        let settings = ["CMAKE_ARGS", "CMAKE_CACHE_ARGS"]
            .into_iter()
            .flat_map(|keyword| sections(args, keyword))
            .flatten()
            .cloned();
        let configure = step("CONFIGURE_COMMAND").unwrap_or_else(|| {
            words(&["cmake", "-S", source.as_str()]).into_iter().chain(settings).collect()
        });
        let fill = |word: &Text| {
            word.replace("<SOURCE_DIR>", &source)
                .replace("<INSTALL_DIR>", &prefix.as_str().into())
                .replace("$(MAKE)", &"make".into())
        };
        let steps = [configure, step("BUILD_COMMAND").unwrap_or(words(&["make"]))]
            .into_iter()
            .filter(|argv| argv.iter().any(|word| !word.is_empty()));
        let commands = steps.map(|argv| self.command(argv.iter().map(fill).collect(), &binary)).collect();
        if !crate::roots::is_test_framework(name) {
            let target = self.new_target(name, Kind::External);
            target.commands = commands;
            target.is_excluded |= after(args, "EXCLUDE_FROM_ALL")
                .is_some_and(|value| super::conditions::truth(value) == Some(true));
        }
    }
}
