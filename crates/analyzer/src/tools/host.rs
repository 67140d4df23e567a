//! What the build machine says about itself.

use super::{Model, options};
use crate::eval::{Command, Evaluator, Exit, Status};
use crate::source::{Gap, Text};

/// Programs of other systems, and the names that GNU's tools go by there.
const NOT_ON_LINUX: &[&str] = &[
    "brew",
    "cl",
    "cygpath",
    "gfind",
    "ggrep",
    "gnproc",
    "greadlink",
    "grealpath",
    "gsed",
    "sw_vers",
    "xcrun",
];

/// How the names of the packages start that bring a C compiler.
const WITH_GCC: &[&str] =
    &["alpine-sdk", "build-base", "build-essential", "clang", "Development Tools", "g++", "gcc"];
pub(crate) const APK_FOLDER: &str = "/lib/apk/db";
pub(super) const GCC_FOLDER: &str = "/usr/lib/gcc";

pub(super) fn model_for(program: &str) -> Option<Model> {
    Some(match program {
        "uname" => uname,
        "arch" => |evaluator, _| Exit::line(evaluator.machine.look().uname().into()),
        "printenv" => |_, command| match command.args() {
            [name] => name.known().map_or(Exit::unmodelled(command), |name| {
                command.env.get(name).cloned().map_or(Exit::failure(), Exit::line)
            }),
            [] => print_variables(command),
            _ => Exit::unmodelled(command),
        },
        "nproc" => |_, _| Exit::line("4".into()),
        "getconf" => |_, command| match command.args().last().map_or("", Text::as_str) {
            "LONG_BIT" => Exit::line("64".into()),
            name if name.contains("NPROCESSORS") => Exit::line("4".into()),
            // A 64-bit system needs no options for large files.
            name if name.starts_with("LFS_") => Exit::line(Text::default()),
            _ => Exit::unmodelled(command),
        },
        "pwd" => |_, command| Exit::line(command.cwd.as_str().into()),
        "dpkg" => |evaluator, command| match command.has(&["--print-architecture"]) {
            true => Exit::line(evaluator.machine.look().platform_name().into()),
            false if command.has(&["-b", "--build"]) => evaluator.run_unknown(command),
            false => super::archives::unpack_package(evaluator, command),
        },
        "dpkg-deb" => |evaluator, command| match command.has(super::archives::UNPACKING) {
            true => super::archives::unpack_package(evaluator, command),
            false => evaluator.run_unknown(command),
        },
        "apk" => |evaluator, command| match command.has(&["--print-arch"]) {
            true => Exit::line(evaluator.machine.look().uname().into()),
            false => {
                evaluator.make_folder(APK_FOLDER);
                add_packages(evaluator, command)
            }
        },
        "apt" | "apt-get" | "dnf" | "microdnf" | "yum" | "zypper" => add_packages,
        "xx-info" => |evaluator, command| match command.args().first().map(Text::as_str) {
            Some("os") => Exit::line("linux".into()),
            Some("arch") => Exit::line(evaluator.machine.look().platform_name().into()),
            Some("march") => Exit::line(evaluator.machine.look().uname().into()),
            _ => Exit::unmodelled(command),
        },
        "which" | "command" | "type" | "hash" => locate,
        "dpkg-buildflags" | "rpm" => distribution_flags,
        "pg_config" => postgres_settings,
        _ => return None,
    })
}

pub(super) fn print_variables(command: &Command) -> Exit {
    let lines = command.env.iter().map(|(name, value)| Text::join([&name.into(), value], "="));
    super::filters::print_lines(lines.collect())
}

/// Go looks for a C compiler, which a bare system has only once it is added.
fn add_packages(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let brings_gcc = |word: &Text| WITH_GCC.iter().any(|start| word.as_str().starts_with(start));
    if command.has(&["add", "groupinstall", "install"]) && command.args().iter().any(brings_gcc) {
        evaluator.make_folder(GCC_FOLDER);
    }
    Exit::unmodelled(command)
}

fn uname(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), "");
    let mut parts: Vec<Text> = Vec::new();
    if parsed.options.is_empty() || parsed.has(&["-s", "-a", "--kernel-name"]) {
        parts.push("Linux".into());
    }
    if parsed.has(&["-r", "-a"]) {
        parts.push("6.1.0".into());
    }
    if parsed.has(&["-m", "-p", "-i", "-a", "--machine"]) {
        parts.push(evaluator.machine.look().uname().into());
    }
    if parsed.has(&["-o", "-a"]) {
        parts.push("GNU/Linux".into());
    }
    if parts.is_empty() { Exit::unmodelled(command) } else { Exit::line(Text::join(parts, " ")) }
}

/// The tools of a build are taken to be installed. Of any other program that is unknown.
fn locate(_: &mut Evaluator, command: &Command) -> Exit {
    match command.args().last() {
        Some(name) if super::is_known_program(name) => Exit::line(Text::join(
            [if name.as_str().contains('/') { "" } else { "/usr/bin/" }.into(), name.clone()],
            "",
        )),
        Some(name) if NOT_ON_LINUX.contains(&name.as_str()) => Exit::failure(),
        _ => Exit { status: Status::Unknown, ..Exit::unmodelled(command) },
    }
}

/// These keep frame pointers on some distributions and not on others.
fn distribution_flags(_: &mut Evaluator, command: &Command) -> Exit {
    let asks = |word: &Text| {
        ["CFLAGS", "CXXFLAGS", "optflags", "build_c", "--export"]
            .iter()
            .any(|name| word.as_str().contains(name))
    };
    if !command.args().iter().any(asks) {
        return Exit::unmodelled(command);
    }
    let flags = Text::unknown(Gap::flags(Some(command.at), format!("the output of `{}`", command.program())));
    if !command.args().iter().any(|word| word.as_str().starts_with("--export")) {
        return Exit::line(flags);
    }
    let as_script = !command.has(&["--export=configure", "--export=cmdline"]);
    let assignments = ["CFLAGS=", "CXXFLAGS="].map(|name| {
        Text::join([if as_script { "export " } else { "" }.into(), name.into(), flags.clone()], "")
    });
    Exit::line(Text::join(assignments, if as_script { "\n" } else { " " }))
}

/// It tells how the installed PostgreSQL was built.
fn postgres_settings(_: &mut Evaluator, command: &Command) -> Exit {
    match command.args().first().map(Text::as_str) {
        Some("--cc") => Exit::line("gcc".into()),
        Some("--cflags") => {
            Exit::line(Text::unknown(Gap::flags(Some(command.at), "the output of `pg_config --cflags`")))
        }
        _ => Exit::unmodelled(command),
    }
}
