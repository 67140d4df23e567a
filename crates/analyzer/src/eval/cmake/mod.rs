//! The CMake interpreter. Configuring makes a [`Model`]; building turns that into compiler commands.

mod arguments;
mod commands;
mod conditions;
mod dependencies;
mod external;
mod flow;
mod generate;
mod genex;
mod invocation;
mod lists;
mod model;
mod modules;
mod other_languages;
mod paths;
mod policies;
mod presets;
mod probes;
mod properties;
mod strings;
mod targets;
mod toolchain;
mod variables;

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use invocation::{cpack, invoke, ninja};

use super::calls::Calls;
use super::{Command, Env, Evaluator, Interpreter, machine};
use crate::edit::CMakeForm;
use crate::source::{Gap, Span, Text};
use crate::syntax::cmake::{self as syntax, Listfile, Node};
use model::{Doubt, Model};
use variables::Variables;

static PLATFORM: LazyLock<Listfile> = LazyLock::new(|| syntax::parse(&include_str!("platform.cmake").into()));

struct CMake<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    env: Env,
    variables: Variables,
    /// The arguments of the macros being run in the current function, innermost last.
    macro_arguments: Vec<FxHashMap<String, Text>>,
    callables: FxHashMap<String, Callable>,
    calls: Calls,
    global_properties: FxHashMap<String, Text>,
    /// The undecided conditions that the current command is under.
    doubts: Vec<Doubt>,
    /// How often an undecided condition held a `break()` or `return()` on one side.
    undecided_exits: usize,
    guarded_files: FxHashSet<String>,
    /// The prefixes of variables that a `find_package` may have set.
    packages: Vec<(String, Arc<Gap>)>,
    declared: FxHashMap<String, Vec<Text>>,
    pushed_policies: Vec<policies::Policies>,
    /// Set by the first `project()`, before which CMake tells nothing of the system that it builds for.
    knows_system: bool,
    model: Model,
    directory: usize,
    at: Span,
}

#[derive(Clone)]
struct Callable {
    parameters: Vec<String>,
    body: Arc<Vec<Node>>,
    is_macro: bool,
    file: Text,
}

impl<'a> Interpreter<'a> for CMake<'_, 'a> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

/// The state before the project's first line.
fn start<'e, 'a>(
    evaluator: &'e mut Evaluator<'a>,
    command: &Command,
    source: &str,
    binary: &str,
    settings: &[(String, Text)],
) -> CMake<'e, 'a> {
    let mut cmake = CMake {
        evaluator,
        env: command.env.clone(),
        variables: Variables::new(),
        macro_arguments: Vec::new(),
        callables: FxHashMap::default(),
        calls: Calls::default(),
        global_properties: FxHashMap::default(),
        doubts: Vec::new(),
        undecided_exits: 0,
        guarded_files: FxHashSet::default(),
        packages: Vec::new(),
        declared: FxHashMap::default(),
        pushed_policies: Vec::new(),
        knows_system: false,
        model: Model::new(source, binary, command.at),
        directory: 0,
        at: command.at,
    };
    settings.iter().for_each(|(name, value)| cmake.variables.set_cache(name, Some(value.clone())));
    cmake.run(&PLATFORM.body);
    cmake.set("CMAKE_SOURCE_DIR", source.into());
    cmake.set("CMAKE_BINARY_DIR", binary.into());
    cmake
}

/// Runs the configure step of the project in `source`.
fn configure(
    evaluator: &mut Evaluator,
    command: &Command,
    source: &str,
    binary: &str,
    settings: &[(String, Text)],
) -> Model {
    let mut cmake = start(evaluator, command, source, binary, settings);
    cmake.read_directory();
    cmake.fill_from_cache();
    cmake.model.is_for_linux &= cmake.is_for_linux();
    let has_other_languages =
        cmake.model.languages.iter().any(|language| !matches!(language.as_str(), "C" | "CXX"))
            || !cmake.model.gaps.is_empty()
            || other_languages::may_enable_refuser(cmake.evaluator, source);
    if has_other_languages && cmake.model.form_of_fix == CMakeForm::Options {
        cmake.model.form_of_fix = CMakeForm::OptionsByLanguage;
    }
    // What is out of sight is built for that processor too.
    if matches!(cmake.cross_target(), Some(machine::Target::OtherLinux(_))) {
        cmake.model.gaps.clear();
    }
    let kept = ["CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS"]
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), cmake.variables.cached(name)?.clone())));
    cmake.model.settings = kept.chain(settings.iter().cloned()).collect();
    cmake.model
}

impl CMake<'_, '_> {
    fn unknown<'t>(&self, what: &str, inputs: impl IntoIterator<Item = &'t Text>) -> Text {
        Text::unknown(Gap::result_of(Some(self.at), format!("the result of `{what}`"), inputs))
    }

    fn source_folder(&self) -> &str {
        &self.model.directories[self.directory].source
    }

    fn binary_folder(&self) -> &str {
        &self.model.directories[self.directory].binary
    }

    fn command(&self, argv: Vec<Text>, cwd: &str) -> Command {
        Command { argv, env: self.env.clone(), cwd: cwd.to_owned(), stdin: None, at: self.at }
    }
}
