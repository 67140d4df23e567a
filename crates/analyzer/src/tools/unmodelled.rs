//! Build tools and package builders with no model. What they build is unknown, unless it shows that they compile nothing.

use super::Model;
use super::unseen::unknown_build;
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator, Exit};
use crate::source::{Text, path};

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
    ("gbp", &["buildpackage"]),
    ("pbuilder", &["build", "--build"]),
    ("pdebuild", &[]),
    ("sbuild", &[]),
    ("dh", &["binary", "binary-arch"]),
    ("rpmbuild", &[]),
    ("rules", &["binary", "binary-arch"]),
    ("xcaddy", &["build"]),
    ("xk6", &["build"]),
    ("tauri", &["build"]),
    ("tinygo", &["build"]),
    ("gccgo", &[]),
    ("xgo", &[]),
    ("zig", &["build"]),
    ("apxs", &["-c", "-ci", "-cia"]),
    ("apxs2", &["-c", "-ci", "-cia"]),
];
/// With these options they only pack sources, write installers or test.
const NO_COMPILING: &[(&str, &str)] = &[
    ("abuild", "checksum"),
    ("conan", "profile"),
    ("rpmbuild", "-bs"),
    ("dpkg-buildpackage", "-S"),
    ("debuild", "-S"),
    ("gbp", "-S"),
    ("dist", "--artifacts=global"),
    ("zig", "test"),
];
const FILE_MOVERS: &[&str] = &["chmod", "cp", "install", "ln", "mkdir", "mv", "rm"];
const DEBIAN_BUILDERS: &[&str] =
    &["debuild", "dh", "dpkg-buildpackage", "gbp", "pbuilder", "pdebuild", "rules", "sbuild"];
pub(crate) const MESON: &str = "meson.build";

pub(super) fn model_for(program: &str) -> Option<Model> {
    UNMODELLED.iter().any(|(name, _)| *name == program).then_some(run)
}

fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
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
    let names_other_target = |word: &Text| {
        let target = word.as_str().strip_prefix("-Dtarget=").and_then(Target::of_triple);
        target.is_some_and(|target| !matches!(target, Target::Judged(_)))
    };
    if command.args().windows(2).any(is_for_others)
        || command.args().iter().any(names_other_target)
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
