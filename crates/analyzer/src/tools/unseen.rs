//! Builds whose sources or rules are out of sight. All that shows is what they are handed.

use std::rc::Rc;
use std::sync::Arc;

use super::{Model, binutils, cc};
use crate::edit::{Compiler, Place, Program, Site};
use crate::eval::disk::{Entry, Found, Generated, Hidden};
use crate::eval::ledger::{Form, Made};
use crate::eval::make::Options;
use crate::eval::{Command, Evaluator, Exit};
use crate::facts::{Cause, CommandLine, Compile, Language, Outcome};
use crate::source::{Gap, Text, path};

/// Build tools with no model, each with the first arguments that make it build; none means any.
const UNMODELLED: &[(&str, &[&str])] = &[
    ("meson", &["compile", "install"]),
    ("scons", &[]),
    ("b2", &[]),
    ("waf", &[]),
    ("xmake", &[]),
    ("buck2", &["build"]),
    ("dist", &["build"]),
    ("dpkg-buildpackage", &[]),
    ("debuild", &[]),
    ("rpmbuild", &[]),
    ("tinygo", &["build"]),
    ("gccgo", &[]),
];
/// Programs that run a project's own steps, written in a language with no model.
const RUNNERS: &[&str] =
    &["invoke", "just", "mage", "mise", "perl", "python", "python3", "rake", "ruby", "task"];
/// The names and extensions that show native code in a folder.
const NATIVE_SOURCES: &[&str] =
    &["CMakeLists.txt", "Cargo.toml", "configure.ac", "meson.build", "c", "cc", "cpp"];
const STATIC_ONLY: &[&str] = &["--disable-shared", "--enable-shared=no", "--static", "no-shared"];
/// Releases whose `configure` is not Autoconf's, and reads no `CPPFLAGS`.
const OWN_CONFIGURE: &[&str] = &["angie", "nginx", "openresty", "tengine"];
/// Marks a folder in which an unseen build has run.
const BUILT: &str = ".built";
/// Goals that compile nothing.
const IDLE_GOALS: &[&str] =
    &["clean", "distclean", "test", "check", "lint", "fmt", "docs", "doc", "help", "uninstall"];

fn is_idle(goal: &Text) -> bool {
    goal.as_str().split(['-', '_']).any(|part| IDLE_GOALS.contains(&part))
}

fn asks_for_static(option: &str) -> bool {
    STATIC_ONLY.contains(&option)
        || option.split_once('=').is_some_and(|(name, value)| {
            name.starts_with("-D") && name.contains("SHARED") && matches!(value, "OFF" | "0" | "NO" | "FALSE")
        })
}

pub(super) fn model_for(program: &str) -> Option<Model> {
    UNMODELLED.iter().any(|(name, _)| *name == program).then_some(unmodelled_tool)
}

fn unmodelled_tool(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let verbs =
        UNMODELLED.iter().find(|(name, _)| *name == command.program()).map_or(&[][..], |(_, verbs)| verbs);
    if (verbs.is_empty() || command.has(verbs)) && !command.has(&["--version"]) {
        unknown_build(
            evaluator,
            command,
            format!("what `{}` builds, since fpguard has no model of it", command.program()),
        );
    }
    Exit::unmodelled(command)
}

pub(crate) fn unknown_build(evaluator: &mut Evaluator, command: &Command, what: String) {
    evaluator.produce_unknown(command, Gap::flags(Some(command.at), what));
}

/// A program with no model. A generator among them may leave a makefile.
pub(crate) fn unknown_program(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let program = command.argv.first().map(|program| command.path(program)).unwrap_or_default();
    if matches!(command.program(), "config" | "Configure")
        && matches!(evaluator.find(&program), Found::Unknown(Some(_)))
    {
        return configure(evaluator, command);
    }
    // Such a module is Perl code, or else is compiled with the flags that Perl itself was built with.
    if command.program() == "perl" && command.has(&["Makefile.PL"]) {
        write_idle_makefile(evaluator, command);
    }
    let is_told_to_build = |word: &Text| {
        word.as_str().split(['-', '_', '.', '/']).any(|part| matches!(part, "build" | "compile" | "release"))
            && !word.as_str().starts_with('-')
    };
    let is_native =
        |name: &String| NATIVE_SOURCES.iter().any(|sign| name == sign || path::extension(name) == *sign);
    let name = command.program();
    let why = match evaluator.image {
        None => None,
        _ if RUNNERS.contains(&name) => (command.args().iter().any(is_told_to_build)
            && evaluator.list(&command.cwd).iter().any(is_native))
        .then_some("fpguard has no model of it"),
        _ => (path::extension(name) == "sh"
            && (is_told_to_build(&name.into()) || name == "make.sh")
            && is_downloaded(&evaluator.find(&program)))
        .then_some("it is downloaded"),
    };
    let Some(why) = why else { return Exit::unmodelled(command) };
    // `./make.sh install` after `./make.sh` builds nothing new.
    let done = path::join(&command.cwd, &format!("{BUILT}-{name}"));
    if !evaluator.find(&done).is_here() {
        evaluator.write(&done, Entry::Written(Text::default()));
        unknown_build(evaluator, command, format!("what `{}` builds, since {why}", Text::from(name)));
    }
    Exit::unmodelled(command)
}

/// Leaves a makefile whose goals build nothing that is judged.
pub(crate) fn write_idle_makefile(evaluator: &mut Evaluator, command: &Command) {
    evaluator.write(&path::join(&command.cwd, "Makefile"), Entry::Written("all: ;\n%: ;\n".into()));
}

/// What a configure step was handed.
pub(crate) struct Handed {
    pub command: Command,
    pub flags: Vec<(String, Text)>,
    /// The flags that the build is taken to have by itself.
    pub defaults: &'static str,
    /// Where the flags go if none are handed over yet.
    pub site: Option<Site>,
    pub is_downloaded: bool,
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

    pub fn build(&self, evaluator: &mut Evaluator, command: &Command, more: &[Text]) {
        if !self.is_downloaded {
            return unknown_build(
                evaluator,
                &self.command,
                format!("the build that `{}` sets up", self.command.program()),
            );
        }
        let for_compiler = self.flags.iter().filter(|(name, _)| name != "LDFLAGS").map(|(_, value)| value);
        let handed: Vec<Text> = for_compiler.chain(more).flat_map(|value| value.words()).collect();
        let for_linker: Vec<Text> =
            self.flags.iter().map(|(_, value)| value).chain(more).flat_map(|value| value.words()).collect();
        let has_level = handed.iter().any(|word| word.as_str().starts_with("-O"));
        let options: Vec<Text> = Text::from(if has_level { "" } else { self.defaults })
            .words()
            .chain(handed.iter().cloned())
            .collect();
        let (language, target) = (Language::C, evaluator.machine.target(None));
        let mut code = cc::judge_options(evaluator, &self.command, &options, language, target.as_ref(), true);
        for outcome in
            code.iter_mut().flat_map(|code| [&mut code.frames, &mut code.leaf_frames, &mut code.sframe])
        {
            if let Some(loss) = outcome.loss().filter(|loss| !matches!(loss.cause, Cause::Flags(_))) {
                let sites = handed
                    .iter()
                    .rev()
                    .find(|word| word.as_str().starts_with('-'))
                    .and_then(Site::beside)
                    .into_iter()
                    .chain(self.site.clone());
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
        let mut folders = command
            .cwd
            .rsplit('/')
            .filter(|folder| !matches!(*folder, "build" | "_build" | "out" | "obj" | "source" | "src" | ""));
        let name = Text::from(folders.next().unwrap_or("the downloaded source")).to_string();
        let compile = Compile {
            source: name.clone(),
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
        };
        let strip = command
            .args()
            .iter()
            .find(|word| matches!(word.as_str(), "install-strip" | "install/strip"))
            .map(|goal| binutils::strip_on_install(command, goal, &name));
        let strip = strip.or_else(|| cc::link::stripping(&self.command, &for_linker, &name));
        evaluator.produce_untracked(
            &name,
            command.at,
            Made {
                form: Form::Program,
                compiles: vec![compile],
                strip,
                is_downloaded: true,
                is_static: self.command.args().iter().any(|word| asks_for_static(word.as_str())),
                ..Made::default()
            },
        );
    }
}

impl Generated for Handed {
    fn run(&self, evaluator: &mut Evaluator, command: &Command, options: &Options) -> Exit {
        if options.goals.is_empty() || !options.goals.iter().all(is_idle) {
            let is_for_compiler =
                |(name, _): &(Text, Text)| crate::eval::holds_flags(name.as_str()) || name == "CPPFLAGS";
            let more: Vec<Text> = options
                .assignments
                .iter()
                .filter_map(|word| word.split_once('='))
                .filter(is_for_compiler)
                .map(|(_, value)| value)
                .collect();
            // `make install` after `make` builds nothing new.
            let (done, strips) = (
                path::join(&options.folder, BUILT),
                command.args().iter().any(|word| word.as_str().contains("strip")),
            );
            if strips || !evaluator.find(&done).is_here() {
                self.build(evaluator, &Command { cwd: options.folder.clone(), ..command.clone() }, &more);
                // The other side of an undecided condition may build it with other flags.
                if evaluator.doubt().is_none() {
                    evaluator.write(&done, Entry::Written(Text::default()));
                }
            }
        }
        Exit::unmodelled(command)
    }
}

pub(crate) fn is_downloaded(found: &Found) -> bool {
    matches!(found, Found::Unknown(Some(Hidden { downloaded: true, .. })))
}

/// A configure script that can't be read.
pub(crate) fn configure(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let found = evaluator.find(&command.path(&command.argv[0]));
    let mut flags = Handed::variables(command);
    let own_options = command
        .args()
        .iter()
        .filter_map(|word| word.split_once('=').filter(|(name, _)| name.as_str().starts_with("--")));
    flags.extend(
        own_options
            .filter(|(name, _)| name.as_str().ends_with("cflags") || name.as_str().ends_with("cc-opt"))
            .map(|(name, value)| (name.to_string(), value)),
    );
    // Unlike CFLAGS, CPPFLAGS leaves the default `-g -O2` in place.
    let mut site = Some(Site::variable("CPPFLAGS", "", Place::Command(Program::of(command))));
    if OWN_CONFIGURE.iter().any(|name| path::name(&command.cwd).starts_with(name)) {
        flags.retain(|(name, _)| name != "CPPFLAGS");
        site = None;
    }
    let handed = Handed {
        command: command.clone(),
        flags,
        defaults: "-O2",
        site,
        is_downloaded: is_downloaded(&found),
    };
    evaluator.write(&path::join(&command.cwd, "Makefile"), Entry::Generated(Rc::new(handed)));
    Exit::unmodelled(command)
}

/// `make` in a folder whose makefile can't be read.
pub(crate) fn make(evaluator: &mut Evaluator, command: &Command, options: &Options, found: Found) -> Exit {
    for folder in path::ancestors(&options.folder) {
        if let Found::Here(Entry::Generated(build)) = evaluator.find(&path::join(folder, "Makefile"))
            && !build.is_running()
        {
            return build.run(evaluator, command, &Options { folder: folder.to_owned(), ..options.clone() });
        }
    }
    if is_downloaded(&found) {
        let flags = Handed::variables(command)
            .into_iter()
            .filter(|(name, _)| options.value_of(name).is_none())
            .collect();
        return Handed { command: command.clone(), flags, defaults: "-O2", site: None, is_downloaded: true }
            .run(evaluator, command, options);
    }
    let builds = options.goals.is_empty() || !options.goals.iter().all(is_idle);
    // Outside an image, a folder that is simply absent is more likely a wrong guess at where a script runs.
    let is_expected = evaluator.image.is_some()
        || command.env.get("MAKELEVEL").is_some()
        || !matches!(found, Found::Absent);
    // Further goals of the same makefile are the same doubt.
    let done = path::join(&options.folder, &format!("{BUILT}-make"));
    if builds && is_expected && !evaluator.is_test_path(&options.folder) && !evaluator.find(&done).is_here() {
        evaluator.write(&done, Entry::Written(Text::default()));
        let folder = evaluator.shown_folder(&options.folder);
        unknown_build(
            evaluator,
            command,
            format!("the makefile in `{}`", if folder.is_empty() { "." } else { &folder }),
        );
    }
    Exit::unmodelled(command)
}
