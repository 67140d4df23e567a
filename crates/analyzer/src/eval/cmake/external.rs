//! `ExternalProject`, which builds source apart from this project.

use super::CMake;
use super::arguments::{after, has, sections};
use super::conditions::truth;
use super::model::Kind;
use crate::eval::Command;
use crate::source::{Text, path};
use crate::syntax::is_identifier;
use crate::tools::{identity, releases};

impl CMake<'_, '_> {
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

    pub(super) fn add_external(&mut self, name: &str, args: &[Text]) {
        let is_on = |keyword: &str| after(args, keyword).is_some_and(|value| truth(value) == Some(true));
        let folder = |keyword: &str| {
            let given = after(args, keyword).and_then(Text::known).filter(|folder| !folder.is_empty());
            given.map(|folder| path::join(self.binary_folder(), folder))
        };
        let prefix = folder("PREFIX").unwrap_or(path::join(self.binary_folder(), &format!("{name}-prefix")));
        let binary = folder("BINARY_DIR").unwrap_or(path::join(&prefix, &format!("src/{name}-build")));
        let install = folder("INSTALL_DIR").unwrap_or(prefix.clone());
        let source = self.source_of(args, path::join(&prefix, &format!("src/{name}")));
        let binary = if is_on("BUILD_IN_SOURCE") { source.as_str().to_owned() } else { binary };

        let plain = |words: &[&str]| words.iter().map(|&word| Text::from(word)).collect::<Vec<_>>();
        let settings =
            ["CMAKE_ARGS", "CMAKE_CACHE_ARGS"].into_iter().flat_map(|keyword| sections(args, keyword));
        let cmake = plain(&["cmake", "-S", source.as_str()]).into_iter().chain(settings.flatten().cloned());
        let mut steps = step(args, "CONFIGURE_COMMAND").unwrap_or(vec![cmake.collect()]);
        let build = step(args, "BUILD_COMMAND").unwrap_or(vec![plain(&["make"])]);
        // Where there is no build step, the next one does its work.
        let is_left_to_install = build.is_empty();
        steps.extend(build);
        if is_left_to_install {
            steps.extend(step(args, "INSTALL_COMMAND").unwrap_or(vec![plain(&["make", "install"])]));
        }
        let fill = |word: &Text| {
            word.replace("<SOURCE_DIR>", &source)
                .replace("<BINARY_DIR>", &binary.as_str().into())
                .replace("<INSTALL_DIR>", &install.as_str().into())
                .replace("$(MAKE)", &"make".into())
        };
        let lines = steps.iter().map(|line| line.iter().map(fill).collect::<Vec<_>>());
        let commands = lines.flat_map(|line| self.commands_in(&line, &binary)).collect();
        let origin = after(args, "GIT_REPOSITORY").map(|address| identity::repository_name(address.as_str()));
        let ships_no_c = releases::ships_no_c(origin.unwrap_or(name), true);
        if !crate::roots::is_test_framework(name) && !ships_no_c {
            let target = self.new_target(name, Kind::External);
            target.commands = commands;
            target.is_excluded |= is_on("EXCLUDE_FROM_ALL");
        }
    }

    /// The line goes to a shell, where `&&`, `cd`, `export` and variables before the program have their meaning.
    fn commands_in(&mut self, line: &[Text], folder: &str) -> Vec<Command> {
        let (mut commands, mut folder, mut env) = (Vec::new(), folder.to_owned(), Vec::new());
        // CMake quotes a whole word that has a blank, which makes it a program's name.
        let is_assignment = |word: &Text| {
            word.as_str()
                .split_once('=')
                .is_some_and(|(name, value)| is_identifier(name) && !value.contains(' '))
        };
        for words in line.split(|word| word == "&&") {
            match words {
                [] => {}
                [program, place] if program == "cd" => folder = path::join(&folder, place.as_str()),
                [program, settings @ ..] if program == "export" => env.extend_from_slice(settings),
                _ if !self.evaluator.spend_on_copies(1, &env) => break,
                _ => {
                    let mut leading = words.iter().take_while(|word| word.as_str().contains('=')).peekable();
                    let has_variables = leading.peek().is_some() || !env.is_empty();
                    let wrapper = (has_variables && leading.all(is_assignment)).then(|| Text::from("env"));
                    let argv = wrapper.into_iter().chain(env.iter().chain(words).cloned());
                    commands.push(self.command(argv.collect(), &folder));
                }
            }
        }
        commands
    }
}

/// The lines of a step, if it is given: its own, and each `COMMAND` that follows at once.
fn step(args: &[Text], keyword: &str) -> Option<Vec<Vec<Text>>> {
    let mut rest = &args[args.iter().position(|word| word == keyword)?..];
    let mut lines = Vec::new();
    while let Some(line) = sections(rest, rest[0].as_str()).next() {
        lines.extend(line.iter().any(|word| !word.is_empty()).then(|| line.to_vec()));
        rest = &rest[1 + line.len()..];
        if !has(rest.get(..1).unwrap_or_default(), "COMMAND") {
            break;
        }
    }
    Some(lines)
}
