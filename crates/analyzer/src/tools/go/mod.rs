//! `go build` and `go install`. Go keeps its own frame pointers; only the C half of cgo needs a flag.

mod cgo;
mod packages;

use std::sync::Arc;

use super::cc;
use crate::edit::{Compiler, Intent};
use crate::eval::disk::Entry;
use crate::eval::ledger::{Form, Made};
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator, Exit};
use crate::facts::{Arch, Code, CommandLine, Compile, Language, Musl, Outcome, Removal, Strip};
use crate::roots::first_word;
use crate::source::{Text, path};
use packages::Module;

/// Options of a build that is only made to be tested.
const INSTRUMENTING: &[&str] = &["asan", "cover", "msan", "race"];
const WITH_VALUE: &[&str] = &[
    "o",
    "C",
    "ldflags",
    "gcflags",
    "asmflags",
    "tags",
    "mod",
    "modfile",
    "p",
    "buildmode",
    "installsuffix",
    "pkgdir",
    "toolexec",
    "overlay",
    "pgo",
    "compiler",
];
/// Where `go env -w` stores.
const SETTINGS: &str = "/root/.config/go/env";
/// The settings whose defaults are known.
const ANSWERED: &[&str] = &[
    "CC",
    "CGO_CFLAGS",
    "CGO_CPPFLAGS",
    "CGO_CXXFLAGS",
    "CGO_ENABLED",
    "GOARCH",
    "GOHOSTARCH",
    "GOHOSTOS",
    "GOOS",
    "GOPATH",
];
/// What cgo compiles with while `CGO_CFLAGS` is empty.
pub(super) const DEFAULT_C_FLAGS: &str = "-O2 -g";

struct Build<'b> {
    command: &'b Command,
    options: Vec<(String, Text)>,
    target: Option<Target>,
}

/// The command with what `go env -w` has stored, where its own variables leave that open.
fn with_stored_settings(evaluator: &mut Evaluator, command: &Command) -> Command {
    let mut with_all = command.clone();
    let chosen = command.env.get("GOENV").filter(|file| !file.is_empty()).map(|file| command.path(file));
    for line in evaluator
        .peek(chosen.as_deref().unwrap_or(SETTINGS))
        .map(|stored| stored.text())
        .iter()
        .flat_map(Text::lines)
    {
        let setting = line.split_once('=');
        if let Some((name, value)) =
            setting.filter(|(name, _)| command.env.get(name.as_str()).is_none_or(Text::is_empty))
        {
            with_all.env.set(name.as_str(), value);
        }
    }
    with_all
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    if let [verb, option, settings @ ..] = command.args()
        && verb == "env"
        && (option == "-w" || option == "-u")
    {
        let earlier = evaluator.peek(SETTINGS).map(|stored| stored.text());
        let is_unset =
            |line: &Text| settings.iter().any(|name| line.as_str().split('=').next() == name.known());
        let kept = earlier.iter().flat_map(Text::lines).filter(|line| !is_unset(line));
        evaluator.write(SETTINGS, Entry::Written(Text::join(kept.chain(settings.iter().cloned()), "\n")));
        return Exit::unmodelled(command);
    }
    let command = &with_stored_settings(evaluator, command);
    let inherited: Vec<Text> = command.env.get("GOFLAGS").iter().flat_map(|flags| flags.words()).collect();
    let (mut options, mut operands, mut words) =
        (Vec::new(), Vec::new(), inherited.iter().chain(command.args()));
    while let Some(word) = words.next() {
        let name = word.as_str().trim_start_matches('-');
        match word.sub(name).split_once('=') {
            _ if name.len() == word.len() => operands.push(word.first_choice()),
            Some((name, value)) => options.push((name.to_string(), value)),
            None if WITH_VALUE.contains(&name) => {
                options.push((name.to_owned(), words.next().cloned().unwrap_or_default()))
            }
            None if INSTRUMENTING.contains(&name) => options.push((name.to_owned(), "true".into())),
            None => {}
        }
    }
    let Some((verb, operands)) = operands.split_first() else { return Exit::unmodelled(command) };
    match (verb.as_str(), operands.first().map(Text::as_str)) {
        ("env", Some(name)) if ANSWERED.contains(&name) => {
            return Exit::line(setting(evaluator, command, name));
        }
        ("mod", Some("init")) => {
            let name = operands.get(1).map_or(path::name(&command.cwd), Text::as_str);
            let place = path::join(&command.cwd, "go.mod");
            if !evaluator.find(&place).is_here() {
                evaluator.write(&place, Entry::Written(format!("module {name}\n").as_str().into()));
            }
        }
        ("list", None) if command.has(&["-m"]) && command.args().len() == 2 => {
            if let Some(name) = Module::name_at(evaluator, &command.cwd) {
                return Exit::line(name);
            }
        }
        ("run", _)
            if operands
                .iter()
                .skip(1)
                .any(|goal| matches!(first_word(goal.as_str()), "build" | "install")) =>
        {
            return super::unseen::unknown_program(evaluator, command);
        }
        ("build" | "install", _) if !evaluator.probing => {
            let folder = options
                .iter()
                .rfind(|(name, _)| name == "C")
                .map_or(command.cwd.clone(), |(_, folder)| command.path(folder));
            let command = &Command { cwd: folder, ..command.clone() };
            let known =
                |name: &str| command.env.get(name).and_then(Text::known).filter(|value| !value.is_empty());
            let cross = if known("GOOS").is_some_and(|system| system != "linux") {
                Some(Target::NotLinux)
            } else {
                known("GOARCH").map(|processor| Target::of_processor(processor).unwrap_or(Target::NotLinux))
            };
            let build = Build { command, options, target: evaluator.machine.target(cross) };
            if !evaluator.machine.arches(build.target.as_ref()).is_empty() {
                evaluator.build(command, "go".to_owned(), |evaluator| {
                    build.run(evaluator, verb == "install", operands)
                });
            }
        }
        _ => {}
    }
    Exit::unmodelled(command)
}

fn setting(evaluator: &mut Evaluator, command: &Command, name: &str) -> Text {
    command.env.get(name).filter(|value| !value.is_empty()).cloned().unwrap_or_else(|| match name {
        "CC" => "gcc".into(),
        "CGO_CFLAGS" | "CGO_CXXFLAGS" => DEFAULT_C_FLAGS.into(),
        "CGO_CPPFLAGS" => Text::default(),
        "CGO_ENABLED" => "1".into(),
        "GOPATH" => "/root/go".into(),
        _ if name.ends_with("OS") => "linux".into(),
        _ => evaluator.machine.look().platform_name().into(),
    })
}

impl Build<'_> {
    fn option(&self, wanted: &str) -> Option<&Text> {
        self.options.iter().rfind(|(name, _)| name == wanted).map(|(_, value)| value)
    }

    fn run(&self, evaluator: &mut Evaluator, installs: bool, operands: &[Text]) {
        let command = self.command;
        // Where either may be meant, x86_64 is the one that loses its frames by default.
        let processor = if self.target == Some(Target::Judged(Arch::Aarch64)) { "arm64" } else { "amd64" };
        let tags = self.option("tags").map_or("", Text::as_str).split([',', ' ']).chain([processor]);
        let mut module = Module::find(evaluator, &command.cwd, tags.map(str::to_owned).collect());
        let files: Vec<String> = operands.iter().map(|file| command.path(file)).collect();
        if let Some(module) = &mut module
            && files.iter().all(|file| path::extension(file) == "go" && evaluator.find(file).is_here())
        {
            module.chosen_files = files;
        }
        let (programs, libraries) = self.programs(evaluator, module.as_mut(), operands);
        let is_discarded = self.option("o").is_none() && !installs && programs.len() + libraries > 1;
        for (name, folder) in &programs {
            // What is installed from elsewhere is a tool for the developer or the build, unless it is copied or started.
            let is_tool = installs && folder.is_none() && module.is_some()
                || folder.is_none() && (evaluator.image.is_none() || super::model_for(name).is_some());
            let silent = is_tool
                || INSTRUMENTING.iter().any(|name| self.option(name).is_some_and(|value| value != "false"))
                || folder
                    .as_ref()
                    .is_some_and(|folder| evaluator.is_test_path(&path::join(folder, "main.go")));
            let mut compiles =
                vec![self.compile(evaluator, Language::Go, name, command.line(Vec::new()), None)];
            let (halves, parts) = self.cgo(evaluator, module.as_mut().zip(folder.as_deref()), name);
            compiles.extend(halves);
            let output = match self.option("o").map(|output| (output, command.path(output))) {
                Some((written, place))
                    if written.as_str().ends_with('/')
                        || programs.len() > 1
                        || evaluator.is_folder(&place) =>
                {
                    path::join(&place, name)
                }
                Some((_, place)) => place,
                None if installs => path::join(
                    &command
                        .env
                        .get("GOBIN")
                        .map_or_else(|| self.install_folder(evaluator), |bin| command.path(bin)),
                    name,
                ),
                None => path::join(&command.cwd, name),
            };
            let made = Made {
                form: Form::Program,
                parts,
                compiles,
                strip: self.strip(&output),
                silent,
                is_discarded,
                ..Made::default()
            };
            if is_discarded {
                evaluator.produce_untracked(name, command.at, made);
            } else {
                evaluator.produce(&output, command.at, made);
            }
        }
    }

    /// A cross build gets a folder of its own. Outside an image, the machine is taken to be the usual one.
    fn install_folder(&self, evaluator: &mut Evaluator) -> String {
        let folder = path::join(setting(evaluator, self.command, "GOPATH").as_str(), "bin");
        let host = evaluator.machine.pinned.clone().unwrap_or(Target::Judged(Arch::X86_64));
        match self.target.as_ref().filter(|target| evaluator.image.is_none() && **target != host) {
            Some(target) => path::join(&folder, &format!("linux_{}", target.platform_name())),
            None => folder,
        }
    }

    /// Each program's name, and its folder if that is in the module. Then the number of other packages.
    fn programs(
        &self,
        evaluator: &mut Evaluator,
        mut module: Option<&mut Module>,
        operands: &[Text],
    ) -> (Vec<(String, Option<String>)>, usize) {
        let (mut programs, mut libraries) = (Vec::new(), 0);
        let named = operands.iter().map(Text::as_str).filter(|operand| operand.len() > 1 || *operand == ".");
        let named: Vec<&str> =
            Some(named.collect::<Vec<_>>()).filter(|named| !named.is_empty()).unwrap_or(vec!["."]);
        for operand in named.iter().take(if path::extension(named[0]) == "go" { 1 } else { usize::MAX }) {
            let (written, is_tree) =
                operand.strip_suffix("/...").map_or((*operand, false), |folder| (folder, true));
            let is_file = path::extension(written) == "go";
            let local = (written.starts_with(['.', '/']) || is_file).then(|| {
                path::join(&self.command.cwd, if is_file { path::parent(written) } else { written })
            });
            let Some((module, folder)) = module.as_deref_mut().and_then(|module| {
                local.clone().or(module.folder_of(written)).map(|folder| (module, folder))
            }) else {
                programs.push((
                    last_element(local.as_deref().unwrap_or(written.split('@').next().unwrap_or(written))),
                    local,
                ));
                continue;
            };
            for folder in if is_tree { module.folders_below(evaluator, &folder) } else { vec![folder] } {
                if !is_tree || module.package(evaluator, &folder).is_main {
                    let name = if is_file {
                        path::stem(written).to_owned()
                    } else {
                        last_element(if folder == module.folder { &module.name } else { &folder })
                    };
                    programs.push((name, Some(folder)));
                } else {
                    libraries += usize::from(module.package(evaluator, &folder).has_code);
                }
            }
        }
        (programs, libraries)
    }

    fn compile(
        &self,
        evaluator: &Evaluator,
        language: Language,
        source: &str,
        command: Arc<CommandLine>,
        code: Option<Vec<Code>>,
    ) -> Compile {
        let kept = || {
            evaluator
                .machine
                .arches(self.target.as_ref())
                .into_iter()
                .map(|arch| Code::with_frames(arch, Outcome::Kept))
                .collect()
        };
        Compile {
            source: Text::from(source).to_string(),
            folder: evaluator.shown_folder(&self.command.cwd),
            language,
            command,
            code: code.unwrap_or_else(kept),
            musl: self.musl(evaluator).filter(|_| language == Language::Cgo || self.links_externally()),
            // Go's linker compresses it.
            debug_info: None,
            compiler: Compiler::behind(self.command),
            pinned: self.target.is_some(),
            identity: None,
        }
    }

    /// Go takes its default for any value but `0` and `1`, even for `false`.
    fn cgo_switch(&self) -> Option<&Text> {
        self.command
            .env
            .get("CGO_ENABLED")
            .filter(|value| value.known().is_none_or(|value| matches!(value, "0" | "1")))
    }

    /// The C compiler then links the program, with its libc.
    fn links_externally(&self) -> bool {
        let flags = self.option("ldflags").map_or("", Text::as_str);
        let words: Vec<&str> = flags.split([' ', '=', '"', '\'']).filter(|word| !word.is_empty()).collect();
        words.windows(2).any(|pair| pair == ["-linkmode", "external"])
            && self.cgo_switch().is_none_or(|value| value == "1")
    }

    fn musl(&self, evaluator: &Evaluator) -> Option<Musl> {
        let mut compiler = self.command.env.get("CC").into_iter().flat_map(Text::words);
        let named = compiler.find(|word| path::name(word.as_str()).contains("musl"));
        named
            .map(|word| cc::musl_of(self.command, &word))
            .or_else(|| evaluator.image.as_ref()?.musl_toolchain())
    }

    fn strip(&self, output: &str) -> Option<Strip> {
        let flags = self.option("ldflags")?;
        // Go's own quotes hold the value of another option, such as `-X`.
        let mut is_quoted = false;
        let word = flags
            .words()
            .filter(|word| {
                let was_quoted = is_quoted;
                is_quoted ^= word.as_str().matches('\'').count() % 2 == 1;
                !was_quoted || flags.as_str().starts_with('\'')
            })
            .map(|word| word.strip_prefix("all=").unwrap_or(word))
            .find(|word| word.as_str().trim_matches(['"', '\'']) == "-s")?;
        // Where `-w` is written beside it, that stays.
        let has_own = flags.words().any(|other| {
            other == *"-w"
                && other.exact_span().zip(word.exact_span()).is_some_and(|(other, own)| {
                    other.file == own.file && other.start.abs_diff(own.start) == 3
                })
        });
        let mut strip = Strip::new(output, self.command.line(vec![word.clone()]));
        strip.symbols = Some(Removal {
            at: self.command.place_of(&word),
            by: "-s".to_owned(),
            undo: Intent::replace(&word, if has_own { &[] } else { &["-w"] }).into_iter().collect(),
        });
        Some(Strip { of_go: true, ..strip })
    }
}

/// The name of the program that an import path builds: a major version is not part of it.
fn last_element(import: &str) -> String {
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    import.rsplit('/').find(|part| !part.is_empty() && !is_version(part)).unwrap_or("main").to_owned()
}
