//! The commands that make targets and add to them.

use super::CMake;
use super::arguments::{after, has, items, list, possible_items, sections};
use super::conditions::truth;
use super::model::{Kind, LoneGoal, Properties, Target, append, guarded};
use crate::source::{Text, UNKNOWN, path};

/// How their names end.
const REWORKING_PROGRAMS: &[&str] = &["objcopy", "strip", "upx"];
/// What a custom target can run without building anything.
const IDLE_PROGRAMS: &[&str] = &["cp", "doxygen", "echo", "git", "gzip", "mkdir", "mv", "rm", "tar"];
/// The properties that a new target takes from its directory, and from `CMAKE_` variables.
const FROM_DIRECTORY: &[&str] = &["COMPILE_OPTIONS", "LINK_OPTIONS", "LINK_LIBRARIES"];
const FROM_VARIABLES: &[&str] =
    &["RUNTIME_OUTPUT_DIRECTORY", "LIBRARY_OUTPUT_DIRECTORY", "ARCHIVE_OUTPUT_DIRECTORY"];

impl CMake<'_, '_> {
    /// Returns whether the command was one of these.
    pub(super) fn target_command(&mut self, name: &str, args: &[Text]) -> bool {
        let directory = &mut self.model.directories[self.directory];
        let mut add = |property: &str| {
            append(
                &mut directory.properties,
                property,
                &guarded(list(args), &self.doubts, &directory.doubts),
                false,
            )
        };
        match (name, args) {
            ("add_compile_options", _) => add("COMPILE_OPTIONS"),
            ("add_definitions", _) => add("DEFINITIONS"),
            ("add_link_options", _) => add("LINK_OPTIONS"),
            ("link_libraries", _) => add("LINK_LIBRARIES"),
            ("remove_definitions", _) => {
                _ = directory
                    .properties
                    .entry("DEFINITIONS".to_owned())
                    .and_modify(|all| *all = list(items(all).filter(|item| !has(args, item.as_str()))))
            }
            ("add_executable" | "add_library", [target, rest @ ..]) => {
                self.add_target(target, rest, name == "add_executable")
            }
            ("target_compile_options", [target, rest @ ..]) => {
                self.add_usage(target, "COMPILE_OPTIONS", rest)
            }
            ("target_link_options", [target, rest @ ..]) => self.add_usage(target, "LINK_OPTIONS", rest),
            ("target_link_libraries", [target, rest @ ..]) => self.add_usage(target, "LINK_LIBRARIES", rest),
            ("target_sources", [target, rest @ ..]) => self.add_usage(target, "SOURCES", rest),
            ("add_dependencies", [target, rest @ ..]) => {
                self.model.lone_goals.remove(target.as_str());
                self.add_usage(target, "DEPENDENCIES", rest)
            }
            ("add_test", _) => {
                self.model.run_by_tests.extend(after(args, "COMMAND").or(args.get(1)).map(program_target))
            }
            ("gtest_discover_tests" | "catch_discover_tests", [target, ..]) => {
                _ = self.model.run_by_tests.insert(target.to_string())
            }
            ("add_custom_target", [target, rest @ ..])
                if self.add_custom_build(target.as_str(), rest, !has(rest, "ALL")) => {}
            ("add_custom_command", [form, output, ..])
                if form == "OUTPUT"
                    && path::extension(output.as_str()) == "a"
                    && self.add_custom_build(path::name(output.as_str()), args, false) => {}
            ("add_custom_target", [target, rest @ ..]) if builds_nothing(rest) => {
                _ = self.model.lone_goals.insert(target.to_string(), LoneGoal::BuildsNothing)
            }
            ("add_custom_target", [target, rest @ ..]) if only_runs_scripts(rest) => {
                _ = self.model.lone_goals.insert(target.to_string(), LoneGoal::RunsScript)
            }
            ("add_custom_target", [target, rest @ ..]) => self.add_reworks(target.as_str(), rest),
            ("add_custom_command", _) => self.add_commands(args),
            ("install", [form, ..]) if form == "TARGETS" => {
                let runtime = args.iter().position(|word| word == "RUNTIME").unwrap_or(0);
                let folder = after(&args[runtime..], "DESTINATION").cloned().unwrap_or("bin".into());
                let targets: Vec<Text> =
                    sections(args, "TARGETS").flatten().flat_map(possible_items).collect();
                if self.evaluator.spend_on_copies(targets.len(), [&folder]) {
                    self.model
                        .installs
                        .extend(targets.iter().map(|target| (target.to_string(), folder.clone())));
                }
            }
            _ => return self.property_command(name, args),
        }
        true
    }

    pub(super) fn new_target(&mut self, name: &str, kind: Kind) -> &mut Target {
        let inherited = FROM_DIRECTORY.iter().filter_map(|&name| {
            Some((name.to_owned(), self.model.directories[self.directory].properties.get(name)?.clone()))
        });
        let mut properties: Properties = inherited.collect();
        properties.extend(
            FROM_VARIABLES
                .iter()
                .filter_map(|&name| Some((name.to_owned(), self.get(&format!("CMAKE_{name}"))?))),
        );
        self.evaluator.spend_on_copies(1, properties.values());
        let (index, is_excluded) =
            (self.model.targets.len(), self.model.directories[self.directory].is_excluded);
        self.model.names.insert(name.to_owned(), index);
        self.model.targets.push(Target {
            name: name.to_owned(),
            kind,
            directory: self.directory,
            properties,
            commands: Vec::new(),
            is_excluded,
            doubts: self.doubts.clone(),
            at: self.at,
        });
        &mut self.model.targets[index]
    }

    fn add_target(&mut self, name: &Text, args: &[Text], is_executable: bool) {
        let name = name.first_choice();
        if let Some(real) = after(args, "ALIAS") {
            return self
                .model
                .names
                .extend(self.model.find(real.as_str()).map(|real| (name.as_str().to_owned(), real)));
        }
        let kind = match args.first().map(Text::first_choice).as_ref().map(Text::as_str) {
            _ if has(args, "IMPORTED") => Kind::Interface,
            _ if is_executable => Kind::Executable,
            Some("SHARED" | "MODULE") => Kind::Shared,
            Some("OBJECT") => Kind::Objects,
            Some("INTERFACE") => Kind::Interface,
            Some("STATIC") => Kind::Static,
            _ if truth(&self.value("BUILD_SHARED_LIBS")) == Some(true) => Kind::Shared,
            _ => Kind::Static,
        };
        let sources = self.located(args);
        let target = self.new_target(name.as_str(), kind);
        target.is_excluded |= has(args, "EXCLUDE_FROM_ALL");
        if kind == Kind::Interface {
            target.properties.clear();
        }
        target.properties.insert("SOURCES".to_owned(), sources);
    }

    /// Sources by their full paths, since the target may belong to another directory.
    fn located(&self, sources: &[Text]) -> Text {
        let locate = |source: Text| {
            if source.as_str().starts_with(['$', '/', UNKNOWN]) || source.as_str().ends_with('>') {
                source
            } else {
                self.in_source(&source).as_str().into()
            }
        };
        list(sources.iter().flat_map(possible_items).map(locate))
    }

    fn add_usage(&mut self, target: &Text, property: &str, args: &[Text]) {
        let Some(index) = self.model.find(target.first_choice().as_str()) else { return };
        let before = args.first().is_some_and(|first| first == "BEFORE");
        let is_scope = |word: &Text| {
            matches!(word.as_str().trim_start_matches("LINK_"), "PUBLIC" | "PRIVATE" | "INTERFACE")
        };
        for group in args[usize::from(before)..].chunk_by(|_, next| !is_scope(next)) {
            let (scope, values) =
                if is_scope(&group[0]) { (group[0].as_str(), &group[1..]) } else { ("PUBLIC", group) };
            let value = if property == "SOURCES" {
                self.located(values)
            } else {
                guarded(list(values), &self.doubts, &self.model.targets[index].doubts)
            };
            let properties = &mut self.model.targets[index].properties;
            if !scope.ends_with("INTERFACE") {
                append(properties, property, &value, before);
            }
            if !scope.ends_with("PRIVATE") {
                append(properties, &format!("INTERFACE_{property}"), &value, before);
            }
        }
    }

    fn add_reworks(&mut self, target: &str, args: &[Text]) {
        let goal = if has(args, "ALL") { "all" } else { target };
        let folder = after(args, "WORKING_DIRECTORY").map_or("", Text::as_str);
        let reworks = |argv: &&[Text]| {
            argv.first()
                .is_some_and(|program| REWORKING_PROGRAMS.iter().any(|end| program.as_str().ends_with(end)))
        };
        for argv in sections(args, "COMMAND").filter(reworks).filter(|_| self.doubts.is_empty()) {
            let command = self.command(argv.to_vec(), &path::join(self.binary_folder(), folder));
            self.model.reworks.push((goal.to_owned(), command));
        }
    }

    fn add_commands(&mut self, args: &[Text]) {
        let after_link = after(args, "TARGET")
            .and_then(|target| self.model.find(target.as_str()))
            .filter(|_| self.doubts.is_empty());
        for argv in sections(args, "COMMAND").filter(|argv| !argv.is_empty()) {
            let argv = argv.iter().chain(sections(args, "ARGS").flatten()).cloned().collect();
            let command = self.command(argv, self.binary_folder());
            match after_link {
                Some(target) => self.model.targets[target].commands.push(command),
                None if has(args, "OUTPUT") => {
                    _ = self.model.run_by_build.insert(program_target(&command.argv[0]))
                }
                None => {}
            }
        }
    }
}

/// Whether a custom target only packs sources or handles files.
fn builds_nothing(args: &[Text]) -> bool {
    let is_idle = |argv: &[Text]| match argv {
        [_, option, verb, ..] if option == "-E" => !matches!(verb.as_str(), "chdir" | "env" | "time"),
        [.., config] if config.as_str().ends_with("SourceConfig.cmake") => true,
        [program, ..] => IDLE_PROGRAMS.contains(&crate::source::path::name(program.as_str())),
        [] => true,
    };
    stands_alone(args) && sections(args, "COMMAND").all(is_idle)
}

/// A script for `install` takes what the other targets have built.
fn only_runs_scripts(args: &[Text]) -> bool {
    let is_script = |argv: &[Text]| {
        argv.iter().any(|word| path::name(word.as_str()) == "cmake")
            && after(argv, "-P").is_some_and(|script| !script.as_str().contains("install"))
    };
    stands_alone(args) && sections(args, "COMMAND").all(is_script)
}

/// Whether a custom target needs no other, and all its commands can be told. The first needs no keyword.
fn stands_alone(args: &[Text]) -> bool {
    args.iter().find(|word| *word != "ALL").is_some_and(|first| first == "COMMAND")
        && args.iter().all(|word| word != "DEPENDS" && !word.as_str().contains("$<TARGET_"))
}

/// The target that a command's first word names, by itself or as `$<TARGET_FILE:name>`.
fn program_target(word: &Text) -> String {
    crate::source::path::name(word.as_str().trim_start_matches("$<TARGET_FILE:").trim_end_matches('>'))
        .to_owned()
}
