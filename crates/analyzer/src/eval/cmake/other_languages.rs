//! Other languages than C and C++: Corrosion's commands, custom steps that run `cargo` or `go`, and compilers that
//! refuse GCC's options.

use super::CMake;
use super::arguments::{after, has, sections};
use super::model::Kind;
use crate::eval::Evaluator;
use crate::source::{Text, path};

/// How the name of the target for one import starts.
const CRATES: &str = "crates in ";

/// The languages whose compilers refuse GCC's options.
const REFUSING: &[&str] = &["ASM_MASM", "ASM_NASM", "ASM_YASM", "CUDA", "ISPC", "Swift"];

/// Whether the model stands in for a command, even where the project has a copy of its source.
pub(super) fn is_modelled(name: &str) -> bool {
    matches!(name, "corrosion_import_crate" | "corrosion_add_target_rustflags")
}

/// Whether a file enables such a language, under any condition.
struct EnablesRefuser(bool);

/// Whether some choice of options may bring in a compiler that a flag for all languages would stop.
pub(super) fn may_enable_refuser(evaluator: &Evaluator, source: &str) -> bool {
    let scan = |text: &Text| {
        let enables = |call: &str| {
            let (head, arguments) = call.rsplit_once('(').unwrap_or_default();
            let command = head.split_whitespace().next_back().unwrap_or_default();
            ["enable_language", "project"].iter().any(|name| command.eq_ignore_ascii_case(name))
                && arguments.split_whitespace().any(|word| REFUSING.contains(&word.trim_matches('"')))
        };
        let is_mentioned = REFUSING.iter().any(|language| text.as_str().contains(language));
        EnablesRefuser(is_mentioned && text.as_str().split(')').any(enables))
    };
    let (project, Some(folder)) = (evaluator.project, evaluator.project_path(source)) else { return false };
    let all = project.paths_below(&folder);
    // A variable may name the language.
    all.iter().any(|file| file.ends_with(".cu"))
        || all
            .iter()
            .filter(|file| file.ends_with("CMakeLists.txt") || file.ends_with(".cmake"))
            .filter_map(|file| project.open(file))
            .any(|file| file.parsed(scan).0)
}

impl CMake<'_, '_> {
    /// Returns whether the command was one of these.
    pub(super) fn other_language_command(&mut self, name: &str, args: &[Text]) -> bool {
        match (name, args) {
            ("corrosion_import_crate", _) => self.import_crates(args),
            ("corrosion_add_target_rustflags", [_, flags @ ..]) => self.add_rustflags(flags),
            ("add_custom_target", [target, rest @ ..]) => {
                return self.add_own_tool(target.as_str(), rest, !has(rest, "ALL"));
            }
            ("add_custom_command", [form, output, ..]) if form == "OUTPUT" => {
                return self.add_own_tool(path::name(output.as_str()), args, false);
            }
            _ => return false,
        }
        true
    }

    /// Corrosion runs Cargo in the manifest's folder, and copies what it makes to the build folder.
    fn import_crates(&mut self, args: &[Text]) {
        let Some(manifest) = after(args, "MANIFEST_PATH").map(|file| self.in_source(file)) else { return };
        let mut argv: Vec<Text> =
            ["env", "cargo", "build", "--artifact-dir", self.binary_folder()].map(Text::from).into();
        let is_debug = matches!(self.value("CMAKE_BUILD_TYPE").as_str(), "" | "Debug");
        let profile =
            after(args, "PROFILE").cloned().unwrap_or(if is_debug { "dev" } else { "release" }.into());
        argv.extend(["--profile".into(), profile]);
        argv.extend(sections(args, "CRATES").flatten().flat_map(|name| ["-p".into(), name.clone()]));
        argv.extend((!has(args, "CRATES")).then(|| "--workspace".into()));
        let command = self.command(argv, path::parent(&manifest));
        self.new_target(&format!("{CRATES}{manifest}"), Kind::External).commands = vec![command];
    }

    /// They replace the caller's `RUSTFLAGS`, and are taken to be for all crates of the latest import.
    fn add_rustflags(&mut self, flags: &[Text]) {
        let latest = self.model.targets.iter_mut().rfind(|target| target.name.starts_with(CRATES));
        let Some(command) = latest.and_then(|target| target.commands.first_mut()) else { return };
        if command.argv[1] == *"cargo" {
            command.argv.insert(1, "RUSTFLAGS=".into());
        }
        command.argv[1].push_word(&Text::join(flags, " "));
    }

    fn add_own_tool(&mut self, name: &str, args: &[Text], is_excluded: bool) -> bool {
        let builds =
            |pair: &[Text]| matches!(path::name(pair[0].as_str()), "cargo" | "go") && pair[1] == *"build";
        let steps: Vec<&[Text]> = sections(args, "COMMAND").collect();
        if !steps.iter().any(|argv| argv.windows(2).any(builds)) || crate::roots::is_development_file(name) {
            return false;
        }
        let folder =
            path::join(self.binary_folder(), after(args, "WORKING_DIRECTORY").map_or("", Text::as_str));
        let commands = steps.into_iter().map(|argv| self.command(argv.to_vec(), &folder)).collect();
        // A custom command has no name of its own, and its output's may be a target's too.
        let own = if self.model.find(name).is_some() { format!("step for {name}") } else { name.to_owned() };
        let target = self.new_target(&own, Kind::External);
        target.commands = commands;
        target.is_excluded |= is_excluded;
        true
    }
}
