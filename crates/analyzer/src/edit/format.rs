//! The kinds of file, as far as they differ in how a flag is written.

use crate::eval::make::DEFAULT_NAMES;
use crate::source::{SourceFile, path};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Dockerfile,
    Make,
    Shell,
    /// Each line has a shell of its own, so there is no place for a probe.
    Just,
    /// Built on any machine, and with no way to put a probe beside a word.
    Declarative,
    /// YAML, and files of `NAME=value` lines: a value runs to the end of its line.
    Lines,
    /// Other data. As in `Lines`, nothing can be asked at build time.
    Other,
}

pub(super) fn is_cmake(file: &SourceFile) -> bool {
    path::name(file.path()) == "CMakeLists.txt" || path::extension(file.path()) == "cmake"
}

impl Format {
    pub fn of(file: &SourceFile) -> Self {
        let name = path::name(file.path());
        match path::extension(name) {
            "sh" | "bash" => Format::Shell,
            _ if crate::syntax::just::is_justfile(name) => Format::Just,
            _ if is_cmake(file) => Format::Declarative,
            "bzl" | "bazel" | "bazelrc" | "ac" | "m4" | "am" | "go" => Format::Declarative,
            _ if matches!(name, "CMakePresets.json" | "BUILD" | "configure.in") => Format::Declarative,
            "yml" | "yaml" | "tpl" => Format::Lines,
            "hcl" | "json" | "toml" | "options" | "args" => Format::Other,
            _ if crate::roots::is_dockerfile(name) => Format::Dockerfile,
            _ if file.body().starts_with("#!") && !file.content()[file.head().range()].contains("make") => {
                Format::Shell
            }
            // The build may have read only a copy that it has edited.
            _ if file.is_parsed_as::<crate::syntax::make::Makefile>() || DEFAULT_NAMES.contains(&name) => {
                Format::Make
            }
            _ if file.is_parsed_as::<crate::syntax::shell::Script>() => Format::Shell,
            _ if name.split('.').any(|part| part == "env") => Format::Lines,
            _ if name.ends_with("akefile.in")
                && ["$(shell ", "\nifeq", "\nifneq"].iter().any(|gnu| file.content().contains(gnu)) =>
            {
                Format::Make
            }
            _ => Format::Declarative,
        }
    }
}
