//! Directories, included files, `project()`, and the standard modules that search.

use std::sync::Arc;

use super::CMake;
use super::arguments::{after, has, items, possible_items};
use super::model::{Directory, append, guarded};
use crate::eval::Interpreter;
use crate::eval::disk::{Content, Found, Hidden};
use crate::facts::Language;
use crate::source::{Gap, Text, path};
use crate::syntax::cmake as syntax;

/// How the names of the modules that come with CMake start.
const STANDARD_MODULES: &[&str] = &[
    "AddFile",
    "Bundle",
    "CMake",
    "CPack",
    "CTest",
    "Check",
    "Dart",
    "ExternalProject",
    "FeatureSummary",
    "FetchContent",
    "Find",
    "Fortran",
    "GNUInstallDirs",
    "GenerateExport",
    "GetPrereq",
    "GoogleTest",
    "InstallRequired",
    "ProcessorCount",
    "SelectLibrary",
    "Test",
    "Use",
    "WriteBasic",
    "WriteCompiler",
];
/// What a directory's targets read at its end, besides each language's flags.
const FINAL_VARIABLES: &[&str] = &[
    "CMAKE_GENERATOR",
    "CMAKE_BUILD_TYPE",
    "CMAKE_CXX_COMPILER",
    "CMAKE_CXX_COMPILER_TARGET",
    "CMAKE_CXX_COMPILER_VERSION",
    "CMAKE_C_COMPILER",
    "CMAKE_C_COMPILER_TARGET",
    "CMAKE_C_COMPILER_VERSION",
    "CMAKE_INSTALL_PREFIX",
    "CMAKE_STRIP",
    "CPACK_STRIP_FILES",
    "EXECUTABLE_OUTPUT_PATH",
    "LIBRARY_OUTPUT_PATH",
];
const FLAG_OWNERS: &[&str] = &["C", "CXX", "EXE_LINKER", "SHARED_LINKER"];
const CONFIGURATIONS: &[&str] = &["", "_DEBUG", "_RELEASE", "_RELWITHDEBINFO", "_MINSIZEREL"];

impl CMake<'_, '_> {
    /// Returns whether the command was one of these.
    pub(super) fn module_command(&mut self, name: &str, args: &[Text]) -> bool {
        match (name, args) {
            ("project", [project, rest @ ..]) => self.project(project, rest),
            ("enable_language", _) => self.enable_languages(
                &args.iter().map(Text::as_str).filter(|word| *word != "OPTIONAL").collect::<Vec<_>>(),
                true,
            ),
            ("include", [file, rest @ ..]) => self.include(&file.first_choice(), has(rest, "OPTIONAL")),
            ("add_subdirectory", [folder, rest @ ..]) => {
                for folder in possible_items(folder) {
                    self.add_subdirectory(
                        &folder,
                        rest.first()
                            .filter(|binary| !matches!(binary.as_str(), "EXCLUDE_FROM_ALL" | "SYSTEM")),
                        has(rest, "EXCLUDE_FROM_ALL"),
                    );
                }
            }
            ("find_package" | "pkg_check_modules" | "pkg_search_module", [package, rest @ ..]) => {
                self.packages.push((
                    format!("{package}_"),
                    Gap::harmless(Some(self.at), format!("whether `{package}` is installed")),
                ));
                self.run_own_finder(package);
                let program = package.recased(str::make_ascii_lowercase);
                if crate::tools::is_known_program(&program) {
                    self.set(&format!("{package}_EXECUTABLE").to_uppercase(), program);
                }
                if package == "PkgConfig" {
                    self.set("PKG_CONFIG_FOUND", "TRUE".into());
                }
                if has(rest, "REQUIRED") || matches!(package.as_str(), "PkgConfig" | "Threads") {
                    self.set(&format!("{package}_FOUND"), "TRUE".into());
                    self.set(&format!("{package}_FOUND").to_uppercase(), "TRUE".into());
                }
            }
            ("find_program" | "find_library" | "find_path" | "find_file", [variable, rest @ ..])
                if self.variables.cached(variable.as_str()).is_none() =>
            {
                let found = match (name, after(rest, "NAMES").or(rest.first())) {
                    ("find_program", Some(wanted)) if crate::tools::is_known_program(wanted) => {
                        wanted.clone()
                    }
                    ("find_library", Some(wanted)) if wanted.as_str().ends_with(".a") => {
                        Text::join([&self.unknown(name, []), wanted], "/")
                    }
                    _ => self.unknown(name, []),
                };
                self.variables.set_cache(variable.as_str(), Some(found));
            }
            ("test_big_endian", [variable]) => self.set(variable.as_str(), "0".into()),
            ("processorcount", [variable]) => self.set(variable.as_str(), "4".into()),
            ("cmake_host_system_information" | "get_cmake_property", [first, rest @ ..]) => self.set(
                rest.first().filter(|_| first == "RESULT").unwrap_or(first).as_str(),
                self.unknown(name, []),
            ),
            _ => return self.probe(name, args),
        }
        true
    }

    fn project(&mut self, name: &Text, args: &[Text]) {
        let (source, binary) = (Text::from(self.source_folder()), Text::from(self.binary_folder()));
        let version = after(args, "VERSION").cloned().unwrap_or_default();
        let part = |index: usize| match version.known() {
            Some(_) => version.split('.').nth(index).unwrap_or_default(),
            None => version.clone(),
        };
        for (suffix, value) in [
            ("SOURCE_DIR", source),
            ("BINARY_DIR", binary),
            ("VERSION", version.clone()),
            ("VERSION_MAJOR", part(0)),
            ("VERSION_MINOR", part(1)),
            ("VERSION_PATCH", part(2)),
        ] {
            if self.directory == 0 && suffix.starts_with("VERSION") {
                self.variables.set_cache(&format!("CMAKE_PROJECT_{suffix}"), Some(value.clone()));
            }
            self.set(&format!("PROJECT_{suffix}"), value.clone());
            self.variables.set_cache(&format!("{name}_{suffix}"), Some(value));
        }
        self.set("PROJECT_NAME", name.clone());
        self.set("PROJECT_IS_TOP_LEVEL", if self.directory == 0 { "ON" } else { "OFF" }.into());
        if self.get("CMAKE_PROJECT_NAME").is_none() {
            self.variables.set_cache("CMAKE_PROJECT_NAME", Some(name.clone()));
            self.load_toolchain();
        }
        let is_value = |index: usize| {
            index > 0 && matches!(args[index - 1].as_str(), "VERSION" | "DESCRIPTION" | "HOMEPAGE_URL")
        };
        let named = args.iter().enumerate().filter(|&(index, word)| {
            !is_value(index)
                && !matches!(word.as_str(), "VERSION" | "DESCRIPTION" | "HOMEPAGE_URL" | "LANGUAGES")
        });
        let languages: Vec<&str> = named.map(|(_, word)| word.as_str()).collect();
        self.enable_languages(if languages.is_empty() { &["C", "CXX"] } else { &languages }, true);
        self.get("CMAKE_PROJECT_INCLUDE").iter().flat_map(items).for_each(|file| self.include(&file, false));
    }

    fn enable_languages(&mut self, languages: &[&str], is_written: bool) {
        if self.get("CMAKE_SYSTEM_NAME").is_none() {
            self.variables.set_cache("CMAKE_SYSTEM_NAME", Some("Linux".into()));
        }
        self.knows_system = true;
        for &language in languages.iter().filter(|language| **language != "NONE") {
            if self.model.languages.iter().any(|enabled| enabled == language) {
                continue;
            }
            self.model.languages.push(language.to_owned());
            let (kind, names) = match language {
                "C" => (Language::C, ["C", "CFLAGS", "CC", "cc"]),
                "CXX" => (Language::Cxx, ["CXX", "CXXFLAGS", "CXX", "c++"]),
                _ => continue,
            };
            self.dispatch("__enable_language", &names.map(Text::from));
            self.model.enables_both_at_home |= self.model.home.is_some_and(|(at, _)| at == self.at);
            self.model.home = self.model.home.or(is_written.then_some((self.at, kind)));
        }
    }

    /// Other modules only look for files, which can't be followed.
    fn run_own_finder(&mut self, package: &Text) {
        for folder in possible_items(&self.value("CMAKE_MODULE_PATH")) {
            let place = path::join(&self.in_source(&folder), &format!("Find{package}.cmake"));
            if let Some(content) = self.evaluator.peek(&place) {
                if content.as_str().contains("frame-pointer") {
                    self.nested(|cmake| cmake.read_file(&place, &content));
                }
                return;
            }
        }
    }

    fn include_standard(&mut self, module: &str) {
        if module == "CTest" {
            self.builtin("option", &["BUILD_TESTING", "", "ON"].map(Text::from));
        } else if module == "CPack" {
            self.model.strips_packages = self.value("CPACK_STRIP_FILES");
        }
    }

    pub(super) fn include(&mut self, written: &Text, optional: bool) {
        let in_cmake = path::below("/usr/share/cmake/Modules", written.as_str());
        if let Some(module) = in_cmake.and_then(|file| file.strip_suffix(".cmake")) {
            return self.include_standard(module);
        }
        let is_module = !written.as_str().contains('/') && path::extension(written.as_str()) != "cmake";
        let folders: Vec<String> =
            if path::extension(written.as_str()) != "cmake" && !written.as_str().starts_with('/') {
                possible_items(&self.value("CMAKE_MODULE_PATH"))
                    .iter()
                    .map(|folder| self.in_source(folder))
                    .collect()
            } else {
                Vec::new()
            };
        let candidates: Vec<String> = folders
            .iter()
            .map(|folder| path::join(folder, &format!("{written}.cmake")))
            .chain([self.in_source(written)])
            .collect();
        let is_standard =
            is_module && STANDARD_MODULES.iter().any(|start| written.as_str().starts_with(start));
        if let Some((place, content)) =
            candidates.iter().find_map(|place| Some((place, self.evaluator.read(place)?)))
        {
            let policies = self.policies();
            self.read_file(place, &content);
            return self.restore_policies(policies);
        }
        self.include_standard(written.as_str());
        // What a package, a download or the build itself provides holds none of the project's own flags.
        let top_binary = self.model.directories[0].binary.clone();
        let is_generated = |place: &str| {
            top_binary != self.model.directories[0].source && path::below(&top_binary, place).is_some()
        };
        let suspects: Vec<&String> =
            if is_module { folders.iter().collect() } else { candidates.last().into_iter().collect() };
        let suspects: Vec<&String> = suspects.into_iter().filter(|place| !is_generated(place)).collect();
        let is_the_projects = suspects.into_iter().any(|place| {
            matches!(
                self.evaluator.find(place),
                Found::Absent | Found::Unknown(Some(Hidden { downloaded: false, .. }))
            )
        });
        if !optional && !is_standard && is_the_projects {
            let gap = Gap::flags(
                Some(self.at),
                format!("the included file `{}`", Text::from(path::name(written.as_str()))),
            );
            self.model.unseen_include.get_or_insert(gap.clone());
            self.doubt_flags(gap);
        }
    }

    /// Notes that something unseen may have added options for the targets that follow.
    pub(super) fn doubt_flags(&mut self, gap: Arc<Gap>) {
        let directory = &mut self.model.directories[self.directory];
        append(
            &mut directory.properties,
            "COMPILE_OPTIONS",
            &guarded(Text::unknown(gap), &self.doubts, &directory.doubts),
            false,
        );
    }

    fn read_file(&mut self, place: &str, content: &Content) {
        let listfile = content.parsed(syntax::parse);
        if let Some(file) = content.file() {
            self.evaluator.reach(file.id);
            self.evaluator.syntax_errors(&listfile.errors, self.at);
        }
        let names = [("CMAKE_CURRENT_LIST_FILE", place), ("CMAKE_CURRENT_LIST_DIR", path::parent(place))];
        let outer = names.map(|(name, _)| self.variables.normal(name).cloned());
        names.iter().for_each(|(name, value)| self.set(name, (*value).into()));
        let macro_arguments = std::mem::take(&mut self.macro_arguments);
        self.run(&listfile.body);
        self.macro_arguments = macro_arguments;
        names.iter().zip(outer).for_each(|((name, _), value)| self.variables.set(name, value));
    }

    pub(super) fn add_subdirectory(&mut self, folder: &Text, binary: Option<&Text>, is_excluded: bool) {
        let source = self.in_source(folder);
        let found = self.evaluator.find(&path::join(&source, "CMakeLists.txt"));
        if !found.is_here() {
            if crate::tools::unseen::is_downloaded(&found) {
                self.add_fetched(path::name(&source).trim_end_matches("-src"));
            } else if !self.evaluator.is_test_path(&path::join(&source, "CMakeLists.txt"))
                && self.doubts.is_empty()
                && !crate::roots::is_test_framework(path::name(&source))
            {
                self.model.gaps.push(Gap::flags(
                    Some(self.at),
                    format!("the subdirectory `{}`", Text::from(path::name(&source))),
                ));
            }
            return;
        }
        let own_name = path::below(self.source_folder(), &source).unwrap_or(path::name(&source));
        let binary = path::join(self.binary_folder(), binary.map_or(own_name, Text::as_str));
        let parent = &self.model.directories[self.directory];
        self.evaluator.spend_on_copies(1, parent.properties.values());
        let directory = Directory {
            source,
            binary,
            parent: Some(self.directory),
            properties: parent.properties.clone(),
            is_excluded: is_excluded || parent.is_excluded,
            doubts: self.doubts.clone(),
            ..Directory::default()
        };
        self.model.directories.push(directory);
        let outer = std::mem::replace(&mut self.directory, self.model.directories.len() - 1);
        self.scoped(false, Self::read_directory);
        self.directory = outer;
    }

    pub(super) fn read_directory(&mut self) {
        self.set("CMAKE_CURRENT_SOURCE_DIR", self.source_folder().into());
        self.set("CMAKE_CURRENT_BINARY_DIR", self.binary_folder().into());
        let place = path::join(self.source_folder(), "CMakeLists.txt");
        if let Some(content) = self.evaluator.read(&place) {
            let has_project = self.directory > 0
                || content
                    .as_str()
                    .lines()
                    .any(|line| line.trim_start().to_ascii_lowercase().starts_with("project"));
            if let Some(file) = content.file().filter(|_| !has_project) {
                // CMake acts as if a `project()` stood first.
                self.model.at = file.head();
                self.enable_languages(&["C", "CXX"], false);
            }
            self.read_file(&place, &content);
        }
        for call in std::mem::take(&mut self.model.directories[self.directory].deferred) {
            let outer = std::mem::replace(&mut self.doubts, call.doubts);
            self.call_by_name(&call.words);
            self.doubts = outer;
        }
        self.close_directory();
    }

    /// Keeps the directory's own values. Where it has none, the cache counts as it stands when configuring ends.
    fn close_directory(&mut self) {
        let own = self
            .final_names()
            .into_iter()
            .filter_map(|name| Some((name.clone(), self.variables.normal(&name)?.clone())));
        let variables = &mut self.model.directories[self.directory].variables;
        *variables = own.collect();
        self.evaluator.spend_on_copies(1, variables.values());
    }

    pub(super) fn fill_from_cache(&mut self) {
        for name in self.final_names() {
            let Some(value) = self.variables.cached(&name) else { continue };
            if !self.evaluator.spend_on_copies(self.model.directories.len(), [value]) {
                return;
            }
            for directory in
                self.model.directories.iter_mut().filter(|directory| !directory.variables.contains_key(&name))
            {
                directory.variables.insert(name.clone(), value.clone());
            }
        }
    }

    fn final_names(&mut self) -> Vec<String> {
        let chosen = format!("_{}", self.value("CMAKE_BUILD_TYPE").first_choice()).to_uppercase();
        let flags = FLAG_OWNERS.iter().flat_map(|owner| {
            CONFIGURATIONS
                .iter()
                .copied()
                .chain([chosen.as_str()])
                .map(move |end| format!("CMAKE_{owner}_FLAGS{end}"))
        });
        flags.chain(FINAL_VARIABLES.iter().map(|&name| name.to_owned())).collect()
    }
}
