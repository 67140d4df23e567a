//! What a compiler says about itself.

use super::driver::{Driver, Family};
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator, Exit};

pub(super) fn answer(
    evaluator: &mut Evaluator,
    driver: &Driver,
    command: &Command,
    target: Option<&Target>,
) -> Option<Exit> {
    let is_clang = driver.family == Family::Clang;
    let mut processor = || target.cloned().unwrap_or_else(|| evaluator.machine.look()).uname();
    let answer = command.args().iter().find_map(|word| {
        Some(match word.as_str() {
            "--version" | "-v" if word == "-v" && command.args().len() > 1 => return None,
            "--version" | "-v" if is_clang => "clang version 18.1.0".to_owned(),
            "--version" => format!(
                "{} (GCC) 13.2.0\nCopyright (C) 2023 Free Software Foundation, Inc.",
                command.program()
            ),
            "-v" => "gcc version 13.2.0 (GCC)".to_owned(),
            "-dumpversion" | "-dumpfullversion" => if is_clang { "18.1.0" } else { "13.2.0" }.to_owned(),
            "-dumpmachine" => format!("{}-linux-gnu", processor()),
            "-dM" => {
                let macros = [
                    "__GNUC__ 13",
                    "__linux__ 1",
                    "__ELF__ 1",
                    &format!("__{}__ 1", processor()),
                    if is_clang { "__clang__ 1" } else { "__STDC__ 1" },
                ];
                macros.map(|definition| format!("#define {definition}")).join("\n")
            }
            other => other.trim_start_matches('-').strip_prefix("print-prog-name=")?.to_owned(),
        })
    });
    let prints_path =
        command.args().iter().any(|word| word.as_str().trim_start_matches('-').starts_with("print-"));
    answer
        .map(|answer| Exit::line(answer.as_str().into()))
        .or_else(|| prints_path.then(|| Exit::unmodelled(command)))
}

/// Whether a probe's source, header or symbol is one that only another compiler or system accepts.
pub(crate) fn asks_for_another_platform(source: &str) -> bool {
    const SIGNS: &[&str] = &[
        "_MSC_VER",
        "_WIN32",
        "windows.h",
        "winsock",
        "_CRAYC",
        "__APPLE__",
        "mach/",
        "__INTEL_COMPILER",
        "__ICC",
        "__PGI",
        "__IBMC__",
        "__xlc__",
        "__HP_",
        "__clang__",
        "__SUNPRO",
        "_AIX",
        "__EMSCRIPTEN__",
        "__FreeBSD__",
        "kqueue",
    ];
    let is_required = |line: &&str| {
        !line.trim_start().starts_with('#')
            || line.contains("ifndef")
            || line.contains('!')
            || line.contains("include") && source.lines().count() < 4
    };
    source.lines().filter(is_required).any(|line| SIGNS.iter().any(|sign| line.contains(sign)))
}
