//! A downloaded source's build, judged by the flags that it is handed.

use std::sync::Arc;

use super::unseen::{BUILT, compiles_nothing, unknown_build};
use super::{binutils, cc, releases};
use crate::edit::{Compiler, Site};
use crate::eval::disk::{Entry, Generated};
use crate::eval::ledger::{Form, Made};
use crate::eval::machine::Target;
use crate::eval::make::Options;
use crate::eval::{Command, Evaluator, Exit};
use crate::facts::{Cause, CommandLine, Compile, Language, Outcome};
use crate::source::{Text, path};

const STATIC_ONLY: &[&str] = &["--disable-shared", "--enable-shared=no", "--static", "no-shared"];
/// Words in the name of a variable whose options are not a compiler's.
const OTHER_TOOLS: &[&str] =
    &["CARGO", "CMAKE", "CONFIGURE", "GOFLAGS", "MAKE", "MAKEOPTS", "MESON", "NINJA"];

fn asks_for_static(option: &str) -> bool {
    STATIC_ONLY.contains(&option)
        || option.split_once('=').is_some_and(|(name, value)| {
            name.starts_with("-D") && name.contains("SHARED") && matches!(value, "OFF" | "0" | "NO" | "FALSE")
        })
}

/// Whether `make` builds a Go project. C projects call their main goal `all`, and Go projects `build`.
fn builds_go(evaluator: &mut Evaluator, make: &Command, goals: &[Text], has_c_flags: bool) -> bool {
    let has_go = evaluator.image.as_ref().is_some_and(|image| image.tag_of("golang").is_some());
    let has_only_go = make.env.get("GOPATH").is_some()
        && evaluator.image.as_ref().is_some_and(|image| image.lacks_c_compiler())
        && !evaluator.find(super::host::GCC_FOLDER).is_here();
    let import_path = make.cwd.split_once("go/src/").map_or("", |(_, rest)| rest);
    // Further down lies what a Go project has cloned for itself.
    let is_in_gopath = import_path.split('/').count() <= 3
        && import_path.split_once('/').is_some_and(|(host, _)| host.contains('.'));
    let has_goal = goals.iter().any(|goal| goal.as_str().split(['-', '_']).next() == Some("build"));
    make.env.get("CGO_ENABLED").is_some_and(|value| value == "0")
        || !has_c_flags && (is_in_gopath || has_only_go || has_go && has_goal)
}

fn builds_packages(goal: &Text) -> bool {
    goal.as_str().split(['-', '_']).any(|part| matches!(part, "deb" | "debs" | "rpm" | "rpms"))
}

/// The language that a flags variable is for, unless it is for all.
fn only_language(variable: &str) -> Option<Language> {
    match variable {
        _ if variable.contains("CXX") => Some(Language::Cxx),
        _ => (variable == "CFLAGS" || variable.starts_with("CMAKE_C_")).then_some(Language::C),
    }
}

/// What a configure step was handed.
pub(crate) struct Handed {
    pub command: Command,
    /// What its folders call it, such as `zlib-1.3`.
    pub release: String,
    pub flags: Vec<(String, Text)>,
    /// The flags that the build is taken to have by itself.
    pub defaults: &'static str,
    /// Where the flags go if none are handed over yet.
    pub site: Option<Site>,
    pub is_downloaded: bool,
    /// The platform that it is set up for in a way that `command` does not show.
    pub target: Option<Target>,
}

impl Handed {
    /// The flags variables among `NAME=value` arguments and in the environment.
    pub fn variables(command: &Command) -> Vec<(String, Text)> {
        let value = |name: &str| {
            command
                .args()
                .iter()
                .rev()
                .find_map(|word| word.strip_prefix(name)?.strip_prefix("="))
                .or_else(|| command.env.get(name).cloned())
        };
        ["LDFLAGS", "CPPFLAGS", "CFLAGS", "CXXFLAGS"]
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), value(name)?)))
            .collect()
    }

    fn build(&self, evaluator: &mut Evaluator, command: &Command, goals: &[Text], more: &[(String, Text)]) {
        if !self.is_downloaded {
            let is_tool =
                releases::ships_no_c(&self.release, true) && evaluator.project_path(&command.cwd).is_none();
            if is_tool || evaluator.machine.arches(self.cross_target().as_ref()).is_empty() {
                return;
            }
            return unknown_build(
                evaluator,
                &self.command,
                format!("the build that `{}` sets up", self.command.program()),
            );
        }
        let name = self.release.as_str();
        let all: Vec<&(String, Text)> = self.flags.iter().chain(more).collect();
        // Its language is not known, so it is taken to have those that it is handed flags for.
        let is_for = |language: Language| all.iter().any(|(name, _)| only_language(name) == Some(language));
        let languages = [
            (Language::C, is_for(Language::C) || !is_for(Language::Cxx)),
            (Language::Cxx, is_for(Language::Cxx)),
        ];
        let mut compiles = Vec::new();
        for (language, _) in languages.into_iter().filter(|(_, is_used)| *is_used) {
            let own = all.iter().filter(|(name, _)| {
                name != "LDFLAGS" && only_language(name).is_none_or(|only| only == language)
            });
            let handed: Vec<Text> = own.flat_map(|(_, value)| value.words()).collect();
            compiles.push(self.compile(evaluator, command, name, language, &handed));
        }
        let is_configured = !matches!(self.command.program(), "make" | "gmake");
        let has_c_flags = all.iter().any(|(name, _)| name != "LDFLAGS");
        let is_go = !is_configured && builds_go(evaluator, command, goals, has_c_flags);
        let is_judged = compiles.iter().any(|compile| !compile.code.is_empty());
        let for_linker: Vec<Text> = all.iter().flat_map(|(_, value)| value.words()).collect();
        let strip = command
            .args()
            .iter()
            .find(|word| matches!(word.as_str(), "install-strip" | "install/strip" | "--strip"))
            .map(|goal| binutils::strip_on_install(command, goal, name));
        let strip = strip.or_else(|| cc::link::stripping(&self.command, &for_linker, name));
        // `-lzstd` takes what `zstd-1.5` or `libzstd` has installed.
        let library = name.split('-').next().unwrap_or_default().trim_start_matches("lib");
        if !evaluator.probing {
            evaluator.ledger.libraries.insert(format!("lib{library}.a"), evaluator.ledger.products.len());
        }
        evaluator.produce_untracked(
            name,
            command.at,
            Made {
                form: Form::Program,
                compiles,
                silent: releases::ships_no_c(name, is_configured) || is_go || !is_judged,
                strip,
                is_downloaded: true,
                is_static: self.command.args().iter().any(|word| asks_for_static(word.as_str())),
                ..Made::default()
            },
        );
    }

    /// The platform that an option such as `--host`, or the compiler's name asks for.
    fn cross_target(&self) -> Option<Target> {
        if self.target.is_some() {
            return self.target.clone();
        }
        let options = ["--host=", "--cross-prefix=", "--target="];
        if let Some(triple) = options.iter().find_map(|option| self.command.value_after(option)) {
            return Target::of_triple(triple);
        }
        let handed: Vec<Text> = self.flags.iter().flat_map(|(_, value)| value.words()).collect();
        if let Some(target) = cc::target_in(&handed) {
            return Some(target);
        }
        let compiler = self.command.value_after("CC=").or_else(|| self.command.env.get("CC")?.known())?;
        cc::target_of(compiler.split(' ').map(path::name).find(|word| cc::is_driver(word))?)
    }

    fn compile(
        &self,
        evaluator: &mut Evaluator,
        command: &Command,
        name: &str,
        language: Language,
        handed: &[Text],
    ) -> Compile {
        let has_level = handed.iter().any(|word| word.as_str().starts_with("-O"));
        let options: Vec<Text> = Text::from(if has_level { "" } else { self.defaults })
            .words()
            .chain(handed.iter().cloned())
            .collect();
        let target = evaluator.machine.target(self.cross_target());
        cc::reject_for_target(evaluator, &self.command, handed, target.as_ref());
        let mut code = cc::judge_options(evaluator, &self.command, &options, language, target.as_ref(), true);
        for outcome in
            code.iter_mut().flat_map(|code| [&mut code.frames, &mut code.leaf_frames, &mut code.sframe])
        {
            if let Some(loss) = outcome.loss().filter(|loss| !matches!(loss.cause, Cause::Flags(_))) {
                let sites = Site::by_last_option(handed).into_iter().chain(self.site.clone());
                let cause = Cause::Unseen("the downloaded source's build".to_owned());
                *outcome = Outcome::lost(
                    self.command.place_of_program(),
                    cause,
                    sites.collect(),
                    loss.dead_flag.clone(),
                );
            }
        }
        let relevant = handed.iter().filter(|word| word.may_hold_flags()).cloned().collect();
        Compile {
            source: name.to_owned(),
            folder: evaluator.shown_folder(&command.cwd),
            language,
            command: Arc::new(CommandLine {
                variables: self.flags.clone(),
                words: self.command.argv.clone(),
                relevant,
                at: self.command.at,
            }),
            code,
            musl: evaluator.image.as_ref().and_then(|image| image.musl_toolchain()),
            debug_info: None,
            compiler: Compiler::behind(&self.command),
            pinned: target.is_some(),
            identity: None,
        }
    }
}

impl Generated for Handed {
    fn run(&self, evaluator: &mut Evaluator, command: &Command, options: &Options) -> Exit {
        let done = path::join(&options.folder, BUILT);
        let packaging = options
            .goals
            .iter()
            .find(|goal| self.is_downloaded && self.command.program() != "cmake" && builds_packages(goal));
        if let Some(goal) = packaging.filter(|_| !evaluator.find(&done).is_here()) {
            unknown_build(
                evaluator,
                command,
                format!("what `{goal}` builds, since a package's recipe configures anew"),
            );
        } else if options.goals.is_empty() || !options.goals.iter().all(compiles_nothing) {
            let is_for_compiler = |(name, _): &(Text, Text)| {
                let is_for_others = name.as_str().split('_').any(|part| OTHER_TOOLS.contains(&part));
                crate::eval::holds_flags(name.as_str()) && !is_for_others
                    || matches!(name.as_str(), "CPPFLAGS" | "LDFLAGS")
            };
            let more: Vec<(String, Text)> = options
                .assignments
                .iter()
                .filter_map(|word| word.split_once('='))
                .map(|(name, value)| (name.sub(name.as_str().trim_end_matches(['+', ':', '?'])), value))
                .filter(is_for_compiler)
                .map(|(name, value)| (name.to_string(), value))
                .collect();
            // `make install` after `make` builds nothing new.
            let strips = command.args().iter().any(|word| word.as_str().contains("strip"));
            if strips || !evaluator.find(&done).is_here() {
                self.build(
                    evaluator,
                    &Command { cwd: options.folder.clone(), ..command.clone() },
                    &options.goals,
                    &more,
                );
                // The other side of an undecided condition may build it with other flags.
                if evaluator.doubt().is_none() {
                    evaluator.write(&done, Entry::Written(Text::default()));
                }
            }
        }
        Exit::unmodelled(command)
    }
}
