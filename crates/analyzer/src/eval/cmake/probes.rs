//! The modules that try a flag or a piece of code on the compiler.

use super::CMake;
use crate::source::Text;

impl CMake<'_, '_> {
    /// Probes are taken to pass, unless the compiler is known to refuse the flag.
    pub(super) fn probe(&mut self, name: &str, args: &[Text]) -> bool {
        let is_standard = [
            "_compiler_flag",
            "_linker_flag",
            "_exists",
            "_compiles",
            "_runs",
            "_include_file",
            "_include_files",
            "_file_cxx",
            "_type_size",
            "_has_member",
            "_ipo_supported",
        ];
        let position = match name {
            "try_compile" | "try_run" => 0,
            _ if !name.starts_with("check_") || !is_standard.iter().any(|end| name.ends_with(end)) => {
                return false;
            }
            "check_library_exists" | "check_struct_has_member" => 3,
            "check_compiler_flag"
            | "check_linker_flag"
            | "check_source_compiles"
            | "check_source_runs"
            | "check_symbol_exists"
            | "check_cxx_symbol_exists" => 2,
            _ => 1,
        };
        let Some(variable) =
            args.get(position).filter(|variable| self.get(variable.as_str()).is_none() || position == 0)
        else {
            return true;
        };
        let flag = args[..position].last().filter(|_| name.ends_with("_compiler_flag"));
        let is_foreign = args[..position]
            .iter()
            .any(|source| crate::tools::cc::asks_for_another_platform(source.as_str()));
        let passes = !is_foreign
            && flag.is_none_or(|flag| {
                let compiler = self.value(if name.contains("cxx") || args[0] == *"CXX" {
                    "CMAKE_CXX_COMPILER"
                } else {
                    "CMAKE_C_COMPILER"
                });
                let command =
                    self.command(compiler.words().chain(flag.words()).chain(["-E".into()]).collect(), "/tmp");
                !flag.as_str().starts_with('/')
                    && self.evaluator.probe(|evaluator| evaluator.run(&command)).status
                        != crate::eval::Status::Failure
            });
        self.variables.set_cache(
            variable.as_str(),
            Some(
                if name == "check_type_size" {
                    "8"
                } else if passes {
                    "1"
                } else {
                    ""
                }
                .into(),
            ),
        );
        true
    }
}
