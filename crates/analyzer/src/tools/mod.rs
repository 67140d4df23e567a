//! One model per program: a command in; facts, files and more commands out.

mod agents;
mod archives;
pub(crate) mod binutils;
pub(crate) mod cargo;
pub(crate) mod cc;
pub(crate) mod checksums;
pub(crate) mod configure;
pub(crate) mod docker;
pub(crate) mod fetch;
mod file_names;
pub(crate) mod files;
mod filters;
mod find;
mod getopt;
pub(crate) mod git;
mod go;
pub(crate) mod goreleaser;
pub(crate) mod handed;
pub(crate) mod host;
pub(crate) mod identity;
pub(crate) mod images;
mod java;
pub(crate) mod jvm_builds;
pub(crate) mod launchers;
mod node;
pub(crate) mod old_assemblers;
pub(crate) mod old_runtimes;
pub(crate) mod options;
mod patch;
pub(crate) mod print;
mod process_checks;
mod publish;
pub(crate) mod releases;
pub(crate) mod rustc;
pub(crate) mod s6;
mod script_runners;
mod sed;
pub(crate) mod switches;
pub(crate) mod test;
pub(crate) mod unmodelled;
pub(crate) mod unseen;
mod version;
mod wrappers;

use crate::eval::{Command, Evaluator, Exit, autotools, bazel, cmake, just, make, npm, shell};
use crate::source::{Text, path};

pub(crate) type Model = fn(&mut Evaluator, &Command) -> Exit;

/// Programs that neither move files nor start a service, and whose output is unknown.
const INERT: &[&str] = &[
    "addgroup",
    "adduser",
    "awk",
    "chgrp",
    "chmod",
    "chown",
    "cmp",
    "ctest",
    "date",
    "df",
    "dig",
    "diff",
    "du",
    "envsubst",
    "file",
    "getent",
    "groupadd",
    "groupmod",
    "hostname",
    "id",
    "inotifywait",
    "jq",
    "keytool",
    "kill",
    "ldconfig",
    "ldd",
    "locale-gen",
    "logger",
    "mongosh",
    "mysql",
    "mysqladmin",
    "nc",
    "nm",
    "nslookup",
    "objdump",
    "pg_isready",
    "pgrep",
    "ping",
    "pkg-config",
    "pkgconf",
    "ps",
    "psql",
    "ranlib",
    "readelf",
    "redis-cli",
    "rmdir",
    "rustup",
    "s6-svc",
    "s6-svwait",
    "setcap",
    "size",
    "sleep",
    "stat",
    "strings",
    "sync",
    "tput",
    "ulimit",
    "umask",
    "update-alternatives",
    "update-ca-certificates",
    "useradd",
    "usermod",
    "whoami",
];

pub(crate) fn model_for(program: &str) -> Option<Model> {
    Some(match program {
        "sh" | "bash" | "dash" | "ash" | "ksh" | "zsh" => shell::invoke,
        "make" | "gmake" | "gnumake" => make::invoke,
        "just" => just::invoke,
        "goreleaser" => goreleaser::run,
        "cmake" | "cmake3" => cmake::invoke,
        "cpack" | "cpack3" => cmake::cpack,
        "ninja" | "ninja-build" | "samu" => cmake::ninja,
        "autoconf" | "autoreconf" => autotools::regenerate,
        "bazel" | "bazelisk" => bazel::invoke,
        "npm" | "yarn" | "pnpm" => npm::invoke,
        "docker" | "podman" | "buildah" | "nerdctl" | "docker-compose" | "podman-compose" => docker::run,
        "cargo" | "cargo-zigbuild" | "cross" | "xx-cargo" => cargo::run,
        "maturin" | "napi" => cargo::frontends::run,
        "rustc" => rustc::run,
        "go" | "xx-go" => go::run,
        "java" => java::run,
        "native-image" => java::native_image,
        "node" | "nodejs" => node::run,
        "true" => |_, _| Exit::success(),
        "false" => |_, _| Exit::failure(),
        "test" | "[" => test::run,
        "execlineb" => s6::execline,
        "with-contenv" => s6::with_container_env,
        "curl" | "wget" => fetch::download,
        "git" | "hg" => git::run,
        "patch" => patch::run,
        "getopt" => getopt::run,
        "echo" => print::echo,
        "printf" => print::printf,
        "sed" | "gsed" => sed::run,
        "perl" => sed::perl,
        "find" => find::run,
        "xargs" => find::xargs,
        "install" => binutils::install,
        "upx" | "upx-ucl" => binutils::upx,
        "tar" | "bsdtar" | "unzip" | "zip" => archives::run,
        _ if INERT.contains(&program) => |_, command| Exit::unmodelled(command),
        _ => {
            let families = [
                cc::model_for,
                binutils::model_for,
                checksums::model_for,
                files::model_for,
                file_names::model_for,
                filters::model_for,
                host::model_for,
                wrappers::model_for,
                unmodelled::model_for,
                agents::model_for,
                publish::model_for,
                script_runners::model_for,
            ];
            return families.into_iter().find_map(|family| family(program));
        }
    })
}

/// Scripts that a tool generates or ships, whose model knows better than their text, and tools with several jobs.
pub(crate) fn model_for_script(evaluator: &Evaluator, command: &Command) -> Option<Model> {
    match command.program() {
        "configure" => Some(autotools::configure),
        "libtool" => Some(wrappers::libtool),
        "zig" if command.args().first().is_some_and(|verb| verb == "build") => unmodelled::model_for("zig"),
        "gradlew" | "mvnw" => Some(|evaluator, command| evaluator.run_unknown(command)),
        _ => launchers::model_for(evaluator, command),
    }
}

pub(crate) fn is_known_program(word: &Text) -> bool {
    model_for(path::name(word.as_str())).is_some()
}
