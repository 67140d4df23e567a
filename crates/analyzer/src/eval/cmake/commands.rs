//! The built-in commands: which one goes where, and those that set variables.

use super::CMake;
use super::arguments::{after, has, list, sections};
use super::flow::Flow;
use super::model::Deferred;
use crate::eval::{Interpreter, shell};
use crate::source::{Gap, Text};
use crate::syntax::cmake as syntax;

/// Commands that decide nothing about flags, whatever they are given.
const WITHOUT_EFFECT: &[&str] = &[
    "message",
    "mark_as_advanced",
    "add_feature_info",
    "configure_file",
    "add_compile_definitions",
    "target_compile_definitions",
];

impl CMake<'_, '_> {
    pub(super) fn builtin(&mut self, name: &str, args: &[Text]) -> Flow {
        match (name, args) {
            ("break", _) => return Flow::Break,
            ("continue", _) => return Flow::Continue,
            ("return", _) => {
                self.propagate(args);
                return Flow::Return;
            }
            ("message", [mode, ..]) if mode == "FATAL_ERROR" && !self.doubts.is_empty() => {
                return Flow::Abort;
            }
            ("include_guard", _) => {
                let file = self.value("CMAKE_CURRENT_LIST_FILE").to_string();
                return if self.guarded_files.insert(file) { Flow::Next } else { Flow::Return };
            }
            ("cmake_language", [form, rest @ ..]) if form == "CALL" => return self.call_by_name(rest),
            ("cmake_language", [form, rest @ ..]) if form == "DEFER" => self.defer(rest),
            ("cmake_language", [form, _, code @ ..]) if form == "EVAL" => {
                let code = Text::join(code, " ");
                if self.evaluator.spend(code.len() / 8) {
                    self.nested(|cmake| cmake.run(&syntax::parse(&code).body));
                }
            }
            ("set" | "unset", [variable, values @ ..]) => {
                self.assign(variable.first_choice().as_str(), values, name == "unset")
            }
            ("cmake_minimum_required" | "cmake_policy", _) => self.policy_command(args),
            ("option", [variable, rest @ ..]) if self.variables.cached(variable.as_str()).is_none() => {
                let is_set = self.variables.normal(variable.as_str()).is_some();
                if is_set && self.has_policy("CMP0077", "3.13") != Some(false) {
                    return Flow::Next;
                }
                self.variables
                    .set_cache(variable.as_str(), Some(rest.get(1).cloned().unwrap_or("OFF".into())));
                if is_set {
                    self.variables.set(variable.as_str(), None);
                }
            }
            ("list", [operation, variable, rest @ ..]) => {
                self.list(operation.as_str(), variable.as_str(), rest)
            }
            ("string", [operation, rest @ ..]) => self.string(operation.as_str(), rest),
            ("separate_arguments", [variable, rest @ ..]) => {
                let text = rest.last().cloned().unwrap_or_else(|| self.value(variable.as_str()));
                let words = if rest.is_empty() { text.words().collect() } else { text.quoted_words() };
                self.set(variable.as_str(), list(words));
            }
            ("math", [_, variable, expression, ..]) => {
                let command = self.command(Vec::new(), "/");
                let value = shell::calculate(self.evaluator, expression.as_str(), &command);
                self.set(
                    variable.as_str(),
                    value.map_or_else(|| self.unknown(name, []), |value| value.to_string().as_str().into()),
                );
            }
            ("cmake_parse_arguments", _) => self.parse_arguments(args),
            ("execute_process", _) => self.execute_process(args),
            ("file", [operation, rest @ ..]) => self.file(operation.as_str(), rest),
            ("get_filename_component" | "cmake_path" | "aux_source_directory", _) => {
                self.path_command(name, args)
            }
            _ if self.module_command(name, args)
                || self.other_language_command(name, args)
                || self.target_command(name, args)
                || self.dependency_command(name, args) => {}
            // A command from a module that is out of sight, given such a flag, may well add it.
            _ if !WITHOUT_EFFECT.contains(&name)
                && args.iter().any(|word| word.as_str().contains("frame-pointer")) =>
            {
                self.doubt_flags(Gap::flags(Some(self.at), format!("what `{name}` does")));
            }
            _ => {}
        }
        Flow::Next
    }

    fn defer(&mut self, args: &[Text]) {
        let call: Vec<Text> = args.iter().skip_while(|word| *word != "CALL").skip(1).cloned().collect();
        let owner = self.directory_at(after(args, "DIRECTORY"));
        let deferred = &mut self.model.directories[owner].deferred;
        if has(args, "CANCEL_CALL") {
            deferred.retain(|call| call.id.as_ref().is_none_or(|id| !has(args, id.as_str())));
        } else {
            deferred.push(Deferred {
                id: after(args, "ID").cloned(),
                words: call,
                doubts: self.doubts.clone(),
            });
        }
    }

    /// Runs the command that the first word names.
    pub(super) fn call_by_name(&mut self, words: &[Text]) -> Flow {
        let Some((name, args)) = words.split_first() else { return Flow::Next };
        self.nested(|cmake| cmake.dispatch(&name.as_str().to_ascii_lowercase(), args)).unwrap_or(Flow::Next)
    }

    fn assign(&mut self, name: &str, args: &[Text], unsets: bool) {
        let joined = |values: &[Text]| (!values.is_empty() && !unsets).then(|| list(values));
        if let Some(name) = name.strip_prefix("ENV{").and_then(|rest| rest.strip_suffix('}')) {
            return self.env.set(name, args.first().cloned().unwrap_or_default());
        }
        match (
            args.iter().rposition(|word| word == "CACHE").filter(|at| unsets || args.len() - at >= 3),
            args.split_last(),
        ) {
            (Some(_), _) if unsets => self.variables.set_cache(name, None),
            (Some(at), _)
                if self.variables.cached(name).is_some()
                    && !has(&args[at..], "FORCE")
                    && args[at + 1] != *"INTERNAL" =>
            {
                self.evaluator.shadow(&list(&args[..at]), self.variables.cached(name), Some(self.at), || {
                    "without FORCE, this leaves the cache's value as it is".to_owned()
                });
            }
            (Some(at), _) => {
                self.variables.set_cache(name, Some(list(&args[..at])));
                // Before policy CMP0126, a new cache entry also ended the normal variable.
                if self.variables.normal(name).is_some() && self.has_policy("CMP0126", "3.21") != Some(true) {
                    self.variables.set(name, None);
                }
            }
            (None, Some((last, values))) if last == "PARENT_SCOPE" => {
                self.variables.set_parent(name, joined(values))
            }
            _ => {
                let value = joined(args);
                if let Some(old) = self
                    .variables
                    .normal(name)
                    .or(self.variables.cached(name))
                    .filter(|_| name.contains("FLAGS"))
                {
                    self.evaluator.shadow(old, value.as_ref(), Some(self.at), || {
                        format!("a later `set` replaces this {name}")
                    });
                }
                self.variables.set(name, value);
            }
        }
    }

    /// Runs a command for what it prints. What it builds at this time is not followed.
    fn execute_process(&mut self, args: &[Text]) {
        let folder = after(args, "WORKING_DIRECTORY")
            .map_or(self.binary_folder().to_owned(), |folder| self.in_source(folder));
        let (mut output, mut status) = (None, None);
        for argv in sections(args, "COMMAND") {
            let command = crate::eval::Command { stdin: output, ..self.command(argv.to_vec(), &folder) };
            let exit = self.evaluator.probe(|evaluator| evaluator.run(&command));
            (output, status) = (Some(exit.stdout), Some(exit.status));
        }
        let output = output.unwrap_or_default();
        let result = if status == Some(crate::eval::Status::Failure) { "1" } else { "0" };
        let printed = if has(args, "OUTPUT_STRIP_TRAILING_WHITESPACE") { output.trim() } else { output };
        for (keyword, value) in [
            ("OUTPUT_VARIABLE", printed),
            ("ERROR_VARIABLE", self.unknown("execute_process", [])),
            ("RESULT_VARIABLE", result.into()),
        ] {
            after(args, keyword).into_iter().for_each(|variable| self.set(variable.as_str(), value.clone()));
        }
    }
}
