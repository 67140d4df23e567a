//! Builds whose sources or rules are out of sight. All that shows is what they are handed.

use std::rc::Rc;

use super::handed::Handed;
use super::releases;
use crate::eval::disk::{Entry, Found, Generated, Hidden};
use crate::eval::make::Options;
use crate::eval::{Command, Evaluator, Exit};
use crate::roots::{Start, first_word};
use crate::source::{Gap, Text, path};

/// Programs that run a project's own steps, written in a language with no model.
const TASK_RUNNERS: &[&str] = &["cargo-make", "invoke", "just", "mage", "mise", "rake", "task"];
const INTERPRETERS: &[&str] = &["perl", "python", "python3", "ruby"];
/// The names and extensions that show native code in a folder.
const NATIVE_SOURCES: &[&str] =
    &["CMakeLists.txt", "Cargo.toml", "configure.ac", "meson.build", "c", "cc", "cpp"];
const CONFIGURING: &[&str] = &["--disable-", "--enable-", "--prefix", "--with"];
/// Marks a folder in which an unseen build has run.
pub(super) const BUILT: &str = ".built";
/// Goals that compile nothing.
const IDLE_GOALS: &[&str] =
    &["clean", "distclean", "test", "check", "lint", "fmt", "docs", "doc", "help", "uninstall", "unittest"];

/// With a generated makefile, `dist` and `package_source` only pack the sources.
pub(crate) fn compiles_nothing(goal: &Text) -> bool {
    is_idle(goal) || matches!(goal.as_str(), "dist" | "package_source")
}

pub(crate) fn is_idle(goal: &Text) -> bool {
    goal.as_str().split(['-', '_']).any(|part| IDLE_GOALS.contains(&part))
        || goal.as_str().split(['-', '_']).filter(|part| *part != "install").eq(["headers"])
        || ["bump", "update"].iter().any(|verb| goal.as_str().starts_with(verb))
            && goal.as_str().ends_with("version")
}

pub(crate) fn unknown_build(evaluator: &mut Evaluator, command: &Command, what: String) {
    evaluator.produce_unknown(command, Gap::flags(Some(command.at), what));
}

/// A program with no model. A generator among them may leave a makefile.
pub(crate) fn unknown_program(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let program = command.argv.first().map(|program| command.path(program)).unwrap_or_default();
    // The kernel's `scripts/config` only edits its settings.
    if matches!(command.program(), "config" | "Configure")
        && !program.ends_with("scripts/config")
        && matches!(evaluator.find(&program), Found::Unknown(Some(_)))
    {
        return super::configure::run(evaluator, command);
    }
    // Only one that goes on to configure takes these options.
    if command.program() == "autogen.sh"
        && command.args().iter().any(|word| CONFIGURING.iter().any(|start| word.as_str().starts_with(start)))
        && is_downloaded(&evaluator.find(&program))
    {
        return super::configure::run(evaluator, command);
    }
    if let Some(inner) =
        super::cargo::frontends::through_runner(command).or_else(|| super::wrappers::in_environment(command))
    {
        return evaluator.run(&inner);
    }
    if command.program().starts_with("qmake")
        && command.args().iter().all(|word| !matches!(word.as_str(), "-query" | "-v" | "--version"))
        && !is_downloaded(&evaluator.find(&path::join(&command.cwd, "Makefile")))
    {
        let handed = Handed {
            command: command.clone(),
            release: releases::name_of(&command.cwd, &command.cwd, false),
            flags: Vec::new(),
            defaults: "",
            site: None,
            is_downloaded: false,
            target: None,
        };
        evaluator.write(&path::join(&command.cwd, "Makefile"), Entry::Generated(Rc::new(handed)));
    }
    // Such a module is Perl code, or else is compiled with the flags that Perl itself was built with.
    if command.program() == "perl" && command.has(&["Makefile.PL"]) {
        write_idle_makefile(evaluator, command);
    }
    let is_native =
        |name: &String| NATIVE_SOURCES.iter().any(|sign| name == sign || path::extension(name) == *sign);
    let name = command.program();
    let (in_image, in_job) = (evaluator.image.is_some(), evaluator.root.start == Start::Workflow);
    let why = match () {
        () if matches!(name, "cargo" | "go") => ((in_image || in_job)
            && command.args().iter().skip(1).any(is_told_to_build))
        .then_some("it runs a program of the project's own for that"),
        () if name.ends_with("-cargo") && (in_image || in_job) => {
            command.has(&["build"]).then_some("fpguard has no model of it")
        }
        () if TASK_RUNNERS.contains(&name) && (in_image || in_job)
            || INTERPRETERS.contains(&name) && in_image =>
        {
            (command.args().iter().any(is_told_to_build)
                && !command.args().iter().any(|word| path::extension(word.as_str()) == "txt")
                && evaluator.list(&command.cwd).iter().any(is_native))
            .then_some(if name == "just" {
                "fpguard can't follow that recipe"
            } else {
                "fpguard has no model of it"
            })
        }
        () if in_image
            && path::extension(name) == "sh"
            && (is_told_to_build(&name.into()) || name == "make.sh") =>
        {
            match evaluator.find(&program) {
                found if is_downloaded(&found) => Some("it is downloaded"),
                Found::Unknown(Some(_)) => Some("the project does not hold it"),
                _ => None,
            }
        }
        () => None,
    };
    let Some(why) = why else { return Exit::unmodelled(command) };
    // `./make.sh install` after `./make.sh` builds nothing new.
    if mark_first_run(evaluator, &command.cwd, name) {
        unknown_build(evaluator, command, format!("what `{}` builds, since {why}", Text::from(name)));
    }
    Exit::unmodelled(command)
}

fn is_told_to_build(word: &Text) -> bool {
    let mut parts = word.as_str().split(['-', '_', '.', '/']).map(first_word);
    parts.any(|part| matches!(part, "build" | "compile" | "release")) && !word.as_str().starts_with('-')
}

/// Records that a program has built in a folder. False if it had already.
pub(crate) fn mark_first_run(evaluator: &mut Evaluator, folder: &str, program: &str) -> bool {
    let mark = path::join(folder, &format!("{BUILT}-{program}"));
    let is_first = !evaluator.find(&mark).is_here();
    if is_first {
        evaluator.write(&mark, Entry::Written(Text::default()));
    }
    is_first
}

/// Leaves a makefile whose goals build nothing that is judged.
pub(crate) fn write_idle_makefile(evaluator: &mut Evaluator, command: &Command) {
    evaluator.write(&path::join(&command.cwd, "Makefile"), Entry::Written("all: ;\n%: ;\n".into()));
}

pub(crate) fn is_downloaded(found: &Found) -> bool {
    matches!(found, Found::Unknown(Some(Hidden { downloaded: true, .. })))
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
        return Handed {
            command: command.clone(),
            release: releases::name_of(&options.folder, &options.folder, false),
            flags,
            defaults: "-O2",
            site: None,
            is_downloaded: true,
            target: None,
        }
        .run(evaluator, command, options);
    }
    let builds = options.goals.is_empty() || !options.goals.iter().all(is_idle);
    // Outside an image, a folder that is simply absent is more likely a wrong guess at where a script runs.
    // A container that starts make expects its user's files.
    let is_expected = evaluator.image.is_some() && !evaluator.is_launching()
        || command.env.get("MAKELEVEL").is_some()
        || !matches!(found, Found::Absent);
    let is_for_the_kernel = ["/lib/modules/", "/usr/src/linux", "/usr/share/selinux/", "M=/"]
        .iter()
        .any(|start| command.args().iter().any(|word| word.as_str().starts_with(start)));
    // Further goals of the same makefile are the same doubt.
    if builds
        && is_expected
        && !is_for_the_kernel
        && !evaluator.is_test_path(&options.folder)
        && mark_first_run(evaluator, &options.folder, "make")
    {
        let folder = evaluator.shown_folder(&options.folder);
        unknown_build(
            evaluator,
            command,
            format!("the makefile in `{}`", if folder.is_empty() { "." } else { &folder }),
        );
    }
    Exit::unmodelled(command)
}
