//! Builds whose sources or rules are out of sight. All that shows is what they are handed.

use std::rc::Rc;

use super::handed::Handed;
use super::{Model, releases};
use crate::edit::Site;
use crate::eval::disk::{Entry, Found, Generated, Hidden};
use crate::eval::make::Options;
use crate::eval::{Command, Evaluator, Exit};
use crate::roots::Start;
use crate::source::{Gap, Text, path};

/// Stands for a call with only options, and paths as their values.
const ONLY_OPTIONS: &str = "";
/// Build tools with no model, each with the first arguments that make it build; none means any.
const UNMODELLED: &[(&str, &[&str])] = &[
    ("meson", &["compile", "install"]),
    ("nix", &["build"]),
    ("nix-build", &[]),
    ("scons", &[]),
    ("b2", &[]),
    ("waf", &[]),
    ("xmake", &[]),
    ("buck2", &["build"]),
    ("cargo-c", &[]),
    ("conan", &["build", "create"]),
    ("dist", &["build"]),
    ("abuild", &[ONLY_OPTIONS, "-r", "build"]),
    ("apkg", &["build"]),
    ("dpkg-buildpackage", &[]),
    ("debuild", &[]),
    ("dh", &["binary", "binary-arch"]),
    ("rpmbuild", &[]),
    ("xcaddy", &["build"]),
    ("xk6", &["build"]),
    ("tauri", &["build"]),
    ("tinygo", &["build"]),
    ("gccgo", &[]),
    ("xgo", &[]),
    ("apxs", &["-c", "-ci", "-cia"]),
    ("apxs2", &["-c", "-ci", "-cia"]),
];
/// With these options they only pack sources, or write installers.
const NO_COMPILING: &[(&str, &str)] = &[
    ("abuild", "checksum"),
    ("conan", "profile"),
    ("rpmbuild", "-bs"),
    ("dpkg-buildpackage", "-S"),
    ("debuild", "-S"),
    ("dist", "--artifacts=global"),
];
/// Options that only a hand-written `configure` has.
const NOT_AUTOCONFS: &[&str] = &["--cc=", "--cross-prefix=", "--extra-cflags=", "--extra-ldflags="];
/// How the long options that Autoconf accepts begin, apart from those for folders.
const AUTOCONFS: &[&str] = &[
    "build",
    "cache-file",
    "config-cache",
    "disable",
    "enable",
    "exec",
    "host",
    "libexec",
    "localstate",
    "no-",
    "prefix",
    "program-",
    "quiet",
    "silent",
    "sysconf",
    "target",
    "verbose",
    "with",
    "x-",
];
const FILE_MOVERS: &[&str] = &["chmod", "cp", "install", "ln", "mkdir", "mv", "rm"];
const DEBIAN_BUILDERS: &[&str] = &["debuild", "dh", "dpkg-buildpackage"];
pub(crate) const MESON: &str = "meson.build";
/// Programs that run a project's own steps, written in a language with no model.
const TASK_RUNNERS: &[&str] = &["cargo-make", "invoke", "just", "mage", "mise", "rake", "task"];
const INTERPRETERS: &[&str] = &["perl", "python", "python3", "ruby"];
/// The names and extensions that show native code in a folder.
const NATIVE_SOURCES: &[&str] =
    &["CMakeLists.txt", "Cargo.toml", "configure.ac", "meson.build", "c", "cc", "cpp"];
/// Marks a folder in which an unseen build has run.
pub(super) const BUILT: &str = ".built";
/// Goals that compile nothing.
const IDLE_GOALS: &[&str] =
    &["clean", "distclean", "test", "check", "lint", "fmt", "docs", "doc", "help", "uninstall", "unittest"];

/// With a generated makefile, `dist` only packs the sources.
pub(crate) fn compiles_nothing(goal: &Text) -> bool {
    is_idle(goal) || goal == "dist"
}

pub(crate) fn is_idle(goal: &Text) -> bool {
    goal.as_str().split(['-', '_']).any(|part| IDLE_GOALS.contains(&part))
        || goal.as_str().split(['-', '_']).filter(|part| *part != "install").eq(["headers"])
        || ["bump", "update"].iter().any(|verb| goal.as_str().starts_with(verb))
            && goal.as_str().ends_with("version")
}

pub(super) fn model_for(program: &str) -> Option<Model> {
    UNMODELLED.iter().any(|(name, _)| *name == program).then_some(unmodelled_tool)
}

fn unmodelled_tool(evaluator: &mut Evaluator, command: &Command) -> Exit {
    if command.program() == "meson" {
        let named = command.args().iter().map(|word| command.path(word));
        let mut folders = path::ancestors(&command.cwd).take(2).map(str::to_owned).chain(named);
        let near = folders.find_map(|folder| evaluator.peek(&path::join(&folder, MESON)));
        near.and_then(|content| content.id()).into_iter().for_each(|file| evaluator.reach(file));
    }
    let verbs =
        UNMODELLED.iter().find(|(name, _)| *name == command.program()).map_or(&[][..], |(_, verbs)| verbs);
    let only_packs =
        NO_COMPILING.iter().any(|&(name, option)| name == command.program() && command.has(&[option]));
    let is_bare = verbs.contains(&ONLY_OPTIONS)
        && command.args().iter().all(|word| word.as_str().starts_with(['-', '/']));
    if (verbs.is_empty() || is_bare || command.has(verbs))
        && !command.has(&["--version"])
        && !only_packs
        && !compiles_nothing_judged(evaluator, command)
    {
        unknown_build(
            evaluator,
            command,
            format!("what `{}` builds, since fpguard has no model of it", command.program()),
        );
    }
    Exit::unmodelled(command)
}

/// Whether its recipe or its profile shows that it compiles nothing for Linux.
fn compiles_nothing_judged(evaluator: &mut Evaluator, command: &Command) -> bool {
    let spec = command.args().iter().find(|word| path::extension(word.as_str()) == "spec");
    if let Some(spec) = spec.filter(|_| command.program() == "rpmbuild") {
        return evaluator.peek(&command.path(spec)).is_some_and(|spec| {
            !spec.as_str().starts_with(crate::source::UNKNOWN) && only_packs_files(spec.as_str())
        });
    }
    let names_profile =
        |word: &Text| word.as_str().starts_with("-pr") || word.as_str().starts_with("--profile");
    let is_for_others = |pair: &[Text]| {
        names_profile(&pair[0]) && crate::roots::is_for_another_platform(path::name(pair[1].as_str()))
    };
    let is_wasm = |word: &Text| ["wasm", "wasi"].iter().any(|sign| word.as_str().contains(sign));
    if command.args().windows(2).any(is_for_others)
        || command.program() == "tinygo" && command.args().iter().any(is_wasm)
    {
        return true;
    }
    DEBIAN_BUILDERS.contains(&command.program())
        && evaluator.peek(&path::join(&command.cwd, "debian/control")).is_some_and(|control| {
            let mut kinds =
                control.as_str().lines().filter_map(|line| line.strip_prefix("Architecture:")).peekable();
            kinds.peek().is_some() && kinds.all(|kind| kind.trim() == "all")
        })
}

/// Whether an RPM spec is for any processor, or builds nothing and only moves files into place.
fn only_packs_files(spec: &str) -> bool {
    let code = || spec.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut of_main_package = code().take_while(|line| !line.starts_with("%package"));
    let mut steps = code()
        .skip_while(|line| !matches!(*line, "%build" | "%install"))
        .skip_while(|line| *line == "%build");
    let moves_files = |line: &str| FILE_MOVERS.contains(&line.split(' ').next().unwrap_or_default());
    of_main_package.any(|line| line.starts_with("BuildArch:") && line.ends_with("noarch"))
        || steps.next() == Some("%install")
            && steps
                .take_while(|line| {
                    !["%files", "%pre", "%post", "%clean"].iter().any(|next| line.starts_with(next))
                })
                .all(moves_files)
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
        return configure(evaluator, command);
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
        () if matches!(name, "cargo" | "go") => (in_image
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
        () => (in_image
            && path::extension(name) == "sh"
            && (is_told_to_build(&name.into()) || name == "make.sh")
            && is_downloaded(&evaluator.find(&program)))
        .then_some("it is downloaded"),
    };
    let Some(why) = why else { return Exit::unmodelled(command) };
    // `./make.sh install` after `./make.sh` builds nothing new.
    if mark_first_run(evaluator, &command.cwd, name) {
        unknown_build(evaluator, command, format!("what `{}` builds, since {why}", Text::from(name)));
    }
    Exit::unmodelled(command)
}

fn is_told_to_build(word: &Text) -> bool {
    word.as_str().split(['-', '_', '.', '/']).any(|part| matches!(part, "build" | "compile" | "release"))
        && !word.as_str().starts_with('-')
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

/// A configure script that can't be read.
pub(crate) fn configure(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let script = command.path(&command.argv[0]);
    let found = evaluator.find(&script);
    let release = releases::name_of(path::parent(&script), &command.cwd, false);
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
    let mut site = Some(Site::variable_for(evaluator, command, "CPPFLAGS", ""));
    if releases::has_own_configure(&release)
        || NOT_AUTOCONFS
            .iter()
            .any(|option| command.args().iter().any(|word| word.as_str().starts_with(option)))
    {
        flags.retain(|(name, _)| name != "CPPFLAGS");
        site = None;
    }
    // There is no telling which variables such a script reads.
    site.take_if(|_| command.args().iter().filter_map(Text::known).any(is_refused_by_autoconf));
    // OpenSSL reads no flags from variables before 1.1.1, nor once its command line has one.
    let given: Vec<&Text> = command
        .args()
        .iter()
        .filter(|word| ["-f", "-m", "-D", "-O", "-W"].iter().any(|start| word.as_str().starts_with(start)))
        .collect();
    if matches!(command.program(), "config" | "Configure") && script.contains("openssl") {
        if !given.is_empty() {
            (flags, site) = (vec![("CFLAGS".to_owned(), Text::join(given, " "))], None);
        } else if flags.is_empty() {
            site = Site::after_program(command);
        }
    }
    let handed = Handed {
        command: command.clone(),
        release,
        flags,
        defaults: "-O2",
        site,
        is_downloaded: is_downloaded(&found),
        target: None,
    };
    // What is configured anew is built anew.
    let mark = path::join(&command.cwd, BUILT);
    if evaluator.find(&mark).is_here() {
        evaluator.remove(&mark);
    }
    evaluator.write(&path::join(&command.cwd, "Makefile"), Entry::Generated(Rc::new(handed)));
    Exit::unmodelled(command)
}

fn is_refused_by_autoconf(word: &str) -> bool {
    let name = word.split('=').next().and_then(|option| option.strip_prefix("--"));
    name.is_some_and(|name| !name.ends_with("dir") && !AUTOCONFS.iter().any(|start| name.starts_with(start)))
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
