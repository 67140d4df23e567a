//! What rustc's options do to frames, unwind tables and symbols.

use super::{cc, switches};
use crate::edit::{Compiler, Intent, Site};
use crate::eval::ledger::{Form, Made};
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator, Exit};
use crate::facts::{Arch, Cause, Code, CommandLine, Compile, Language, Musl, Outcome, Removal, Strip};
use crate::source::{Text, path, readings};

pub(crate) const FORCE: &str = "force-frame-pointers";
/// The release since which aarch64 Linux keeps frame pointers by default.
const AARCH64_DEFAULT_SINCE: u32 = 89;

/// One `-C name=value`.
struct Codegen<'w> {
    name: String,
    value: Text,
    /// The word that holds the name, after a lone `-C` if there is one.
    words: &'w [Text],
}

fn codegen_options(words: &[Text]) -> Vec<Codegen<'_>> {
    let option = |index: usize| {
        let is_detached = index > 0 && matches!(words[index - 1].as_str(), "-C" | "--codegen");
        let setting = if is_detached {
            Some(words[index].clone())
        } else {
            words[index].strip_prefix("--codegen=").or(words[index].strip_prefix("-C"))
        };
        let setting = setting.filter(|setting| !setting.is_empty())?;
        let (name, value) = setting.split_once('=').unwrap_or((setting, "yes".into()));
        Some(Codegen {
            name: name.as_str().replace('_', "-"),
            value,
            words: &words[index - usize::from(is_detached)..=index],
        })
    };
    (0..words.len()).filter_map(option).collect()
}

impl Codegen<'_> {
    fn is_on(&self) -> bool {
        matches!(self.value.as_str(), "y" | "yes" | "on" | "true" | "always" | "non-leaf")
    }

    fn is_off(&self) -> bool {
        matches!(self.value.as_str(), "n" | "no" | "off" | "false")
    }

    fn word(&self) -> &Text {
        &self.words[self.words.len() - 1]
    }
}

/// One build of Rust code for one architecture.
pub(crate) struct Build<'b> {
    pub command: &'b Command,
    pub flags: &'b [Text],
    pub arch: Arch,
    /// The minor version of a pinned toolchain.
    pub version: Option<u32>,
    /// What holds if no flag forces frame pointers.
    pub unforced: Outcome,
}

impl Build<'_> {
    pub fn code(&self, evaluator: &mut Evaluator) -> Code {
        self.reject_misspellings(evaluator);
        let (readings, condition) = readings(self.flags.to_vec());
        let by_default =
            self.arch == Arch::Aarch64 && self.version.is_none_or(|minor| minor >= AARCH64_DEFAULT_SINCE);
        // Unlike with C compilers, any "yes" wins, wherever it stands.
        let frames = |words: &Vec<Text>| match words.iter().find_map(switches::open_gap) {
            _ if by_default
                || codegen_options(words).iter().any(|option| option.name == FORCE && option.is_on()) =>
            {
                Outcome::Kept
            }
            Some(gap) => Outcome::Unknown(gap.clone()),
            None => self.unforced.clone(),
        };
        let tables = |words: &Vec<Text>| match codegen_options(words)
            .iter()
            .rfind(|option| option.name == "force-unwind-tables")
        {
            Some(option) if option.is_off() => Outcome::lost(
                self.command.place_of(option.word()),
                Cause::Flags(option.words.to_vec()),
                Vec::new(),
                None,
            ),
            _ => Outcome::Kept,
        };
        let unwind_tables = Outcome::agreed(readings.iter().map(tables), condition.as_ref());
        Code {
            unwind_tables,
            ..Code::with_frames(self.arch, Outcome::agreed(readings.iter().map(frames), condition.as_ref()))
        }
    }

    fn reject_misspellings(&self, evaluator: &mut Evaluator) {
        for word in self.flags {
            match word.as_str().split_once(' ') {
                Some(("-C" | "--codegen", rest)) if rest.starts_with(FORCE) => {
                    evaluator.reject(self.command, word, "rustc", &["-C", "force-frame-pointers=yes"])
                }
                None if word == "-fno-omit-frame-pointer" => {
                    evaluator.reject(self.command, word, "rustc", &["-Cforce-frame-pointers=yes"])
                }
                _ => {}
            }
        }
        for option in codegen_options(self.flags).iter().filter(|option| option.value.known().is_some()) {
            if option.name == "force-frame-pointer"
                || option.name == FORCE && !option.is_on() && !option.is_off()
            {
                let instead: &[&str] = if option.words.len() == 2 {
                    &["force-frame-pointers=yes"]
                } else {
                    &["-Cforce-frame-pointers=yes"]
                };
                evaluator.reject(
                    self.command,
                    option.word(),
                    "rustc",
                    if option.is_off() || option.value == *"0" { &[] } else { instead },
                );
            }
        }
    }

    pub fn compile(
        &self,
        evaluator: &mut Evaluator,
        source: &str,
        line: CommandLine,
        musl: Option<Musl>,
        pinned: bool,
    ) -> Compile {
        let options = codegen_options(self.flags);
        let debug = options
            .iter()
            .rfind(|option| option.name == "debuginfo")
            .filter(|option| !matches!(option.value.as_str(), "0" | "none"));
        let language = Language::Rust;
        Compile {
            source: source.to_owned(),
            folder: evaluator.shown_folder(&self.command.cwd),
            language,
            command: line.into(),
            code: vec![self.code(evaluator)],
            musl,
            debug_info: debug
                .map(Codegen::word)
                .or(self.flags.iter().find(|word| *word == "-g"))
                .map(|word| self.command.place_of(word)),
            compiler: Compiler::of(self.command, language),
            pinned,
            identity: None,
        }
    }
}

pub(crate) fn relevant(flags: &[Text]) -> Vec<Text> {
    flags
        .iter()
        .filter(|word| {
            word.may_hold_flags() && !word.as_str().contains("link-arg") || word.as_str().contains("strip")
        })
        .cloned()
        .collect()
}

/// A `strip` setting of rustc or of a Cargo profile.
fn strip_setting(command: &Command, value: &Text, binary: &str) -> Option<Strip> {
    let mut strip = Strip::new(binary, command.line(vec![value.clone()]));
    strip.shrinks_debug_info = matches!(value.as_str(), "true" | "symbols" | "debuginfo");
    if matches!(value.as_str(), "true" | "symbols") {
        // On a command line, the shell would take away the quotes that TOML needs.
        let gentle: &[&str] = match value.as_str() {
            "true" if value.span().is_some_and(|span| command.at.contains(span)) => &["false"],
            "true" => &["\"debuginfo\""],
            _ => &["debuginfo"],
        };
        let undo = Intent::replace(value, gentle).into_iter().collect();
        strip.symbols = Some(Removal { at: command.place_of(value), by: format!("strip = {value}"), undo });
    }
    strip.has_effect().then_some(strip)
}

/// What the flags take out of the binary, by themselves or through the linker. They override the profile.
pub(crate) fn stripping(
    command: &Command,
    flags: &[Text],
    by_profile: Option<Text>,
    binary: &str,
) -> Option<Strip> {
    let options = codegen_options(flags);
    let for_linker: Vec<Text> = options
        .iter()
        .filter(|option| option.name.starts_with("link-arg"))
        .flat_map(|option| option.value.words())
        .collect();
    let by_linker = cc::link::stripping(command, &for_linker, binary)
        .map(|strip| Strip { sframe_hazard: None, ..strip })
        .filter(Strip::has_effect);
    let by_flag = options.iter().rfind(|option| option.name == "strip").map(|option| option.value.clone());
    by_linker.or_else(|| strip_setting(command, &by_flag.or(by_profile)?, binary))
}

/// `rustc`, called directly.
pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let value = |option: &str| {
        let detached = command.args().windows(2).find(|pair| pair[0] == *option).map(|pair| pair[1].clone());
        detached
            .or_else(|| command.args().iter().find_map(|word| word.strip_prefix(option)?.strip_prefix("=")))
    };
    if command.has(&["-vV", "-Vv"]) {
        return Exit::line(
            format!("rustc 1.90.0\nhost: {}-unknown-linux-gnu", evaluator.machine.look().uname())
                .as_str()
                .into(),
        );
    }
    let Some(source) = command.args().iter().find(|word| path::extension(word.as_str()) == "rs") else {
        return Exit::unmodelled(command);
    };
    let triple = value("--target");
    let target =
        evaluator.machine.target(triple.as_ref().and_then(|triple| Target::of_triple(triple.as_str())));
    let musl = triple
        .filter(|triple| triple.as_str().contains("musl"))
        .map(|triple| super::cc::musl_of(command, &triple));
    let (at, sites) =
        evaluator.flag_home.as_ref().map_or(
            (command.place_of_program(), Site::after_program(command).into_iter().collect()),
            |home| (home.at, home.sites.clone()),
        );
    let unforced = Outcome::lost(at, Cause::Default, sites, None);
    let arches = evaluator.machine.arches(target.as_ref());
    let compile = |arch: Arch| {
        let line = CommandLine {
            variables: Vec::new(),
            words: command.argv.clone(),
            relevant: relevant(command.args()),
            at: command.at,
        };
        Build { command, flags: command.args(), arch, version: None, unforced: unforced.clone() }.compile(
            evaluator,
            &source.to_string(),
            line,
            musl.clone(),
            target.is_some(),
        )
    };
    let compiles: Vec<Compile> = arches.into_iter().map(compile).collect();
    let output = command.path(&value("-o").unwrap_or(path::stem(source.as_str()).into()));
    let form =
        if value("--crate-type").is_some_and(|kind| matches!(kind.as_str(), "lib" | "rlib" | "staticlib")) {
            Form::Part
        } else {
            Form::Program
        };
    let archives: Vec<Text> = command
        .args()
        .iter()
        .filter_map(|word| word.split_once('='))
        .map(|(_, file)| file)
        .filter(|file| path::extension(file.as_str()) == "rlib")
        .collect();
    let parts = cc::link::inputs(evaluator, command, &archives, false);
    let silent =
        compiles.is_empty() || command.has(&["--test"]) || evaluator.is_test_path(&command.path(source));
    evaluator.produce(
        &output,
        command.at,
        Made {
            form,
            parts,
            compiles,
            strip: stripping(command, command.args(), None, &output),
            silent,
            ..Made::default()
        },
    );
    Exit::unmodelled(command)
}
