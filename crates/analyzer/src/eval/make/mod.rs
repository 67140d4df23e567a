//! The GNU make interpreter.

mod conditionals;
mod expand;
mod functions;
mod implicit;
mod options;
mod prerequisites;
mod reading;
mod recipes;
mod reuse;
mod rules;
mod update;
mod variables;
mod words;

use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use options::Options;

use super::disk::{Content, Entry, Found};
use super::{Command, Env, Evaluator, Exit, Interpreter, Status};
use crate::source::{FileId, Gap, Span, Text, path};
use crate::syntax::make::{self as syntax, Makefile, Statement};
use crate::tools::unseen;
use rules::Rules;
use variables::{Origin, Scope, Variables};

pub(crate) const DEFAULT_NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
static BUILTIN: LazyLock<Makefile> = LazyLock::new(|| syntax::parse(&include_str!("builtin.mk").into()));

struct Make<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    options: Options,
    /// The environment that make started in.
    env: Env,
    globals: Variables,
    /// The variables of `foreach` and `call`, innermost last.
    locals: Vec<(String, Text)>,
    /// The target-specific variables in force.
    scope: Scope,
    automatic: Option<Rc<recipes::Automatic>>,
    /// The variables being expanded, to stop at one that refers to itself.
    expanding: Vec<String>,
    /// The calls being expanded whose arguments are partly unknown.
    unsure_calls: Vec<Text>,
    exports_all: bool,
    rules: Rules,
    files: Vec<FileId>,
    missing_includes: Vec<String>,
    /// Whether `configure` would write one of those.
    needs_configure: bool,
    /// An included file of the project's that is out of sight, and may have set any flags variable.
    unseen_flags: Option<Arc<Gap>>,
    /// For each target dealt with, whether its recipe or a prerequisite's ran; nothing while that is under way.
    updated: FxHashMap<String, Option<bool>>,
    recipe_env: Option<Env>,
    /// What `$(shell)` gave while recipes ran; they ask the same questions over and over.
    answers: Option<FxHashMap<String, Text>>,
    reusable: reuse::Reusable,
    stdout: Text,
    at: Span,
}

impl<'a> Interpreter<'a> for Make<'_, 'a> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

/// The model of `make`.
pub(crate) fn invoke(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let options = Options::of(command);
    if options.switches.contains('v') {
        return Exit::line("GNU Make 4.3".into());
    }
    if options.switches.contains(['n', 'q']) {
        return Exit::unmodelled(command);
    }
    let name = Text::join(std::iter::once(&"make".into()).chain(&options.goals), " ").to_string();
    // Under an undecided condition, a makefile that calls itself in the same way has most likely changed a file that ends that.
    let call = evaluator.doubt().map(|_| format!("{} {}", options.folder, Text::join(&command.argv, " ")));
    evaluator
        .unless_repeated(call, |evaluator| {
            evaluator.build(command, name, |evaluator| match find_makefiles(evaluator, command, &options) {
                Ok(files) => run(evaluator, command, &options, &files),
                Err(Found::Here(Entry::Generated(build))) => build.run(evaluator, command, &options),
                Err(found) => unseen::make(evaluator, command, &options, found),
            })
        })
        .unwrap_or(Status::Presumed.into())
}

/// A makefile's content under the name that `MAKEFILE_LIST` gives it.
pub(crate) type Named = (Text, Content);

fn find_makefiles(
    evaluator: &mut Evaluator,
    command: &Command,
    options: &Options,
) -> Result<Vec<Named>, Found> {
    let mut names = options.files.clone();
    if names.is_empty() {
        let mut present = DEFAULT_NAMES
            .into_iter()
            .filter(|name| evaluator.find(&path::join(&options.folder, name)).is_here());
        names.push(present.next().unwrap_or("Makefile").into());
        let builds_from_source = |goal: &Text| {
            ["c", "cc", "cpp"]
                .iter()
                .any(|kind| evaluator.find(&path::join(&options.folder, &format!("{goal}.{kind}"))).is_here())
        };
        if options.goals.iter().any(builds_from_source)
            && !evaluator.find(&path::join(&options.folder, names[0].as_str())).is_here()
        {
            return Ok(Vec::new());
        }
    }
    let read = |name: Text| {
        let path = path::join(&options.folder, name.as_str());
        let piped = command.stdin.clone().filter(|_| name == *"-").map(Content::Text);
        let content = piped
            .or_else(|| evaluator.read(&path))
            .filter(|content| !content.as_str().starts_with(crate::source::UNKNOWN));
        content.map(|content| (name, content)).ok_or_else(|| evaluator.find(&path))
    };
    names.into_iter().map(read).collect()
}

pub(crate) fn run(evaluator: &mut Evaluator, command: &Command, options: &Options, files: &[Named]) -> Exit {
    let products = evaluator.ledger.products.len();
    let mut make = Make::load(evaluator, command, options, files);
    if make.remake_includes() {
        make = Make::load(evaluator, command, options, files);
    }
    let goals = match &options.goals[..] {
        [] => make.value(".DEFAULT_GOAL").possible_words().into_iter().take(1).collect(),
        goals => goals.to_vec(),
    };
    make.build(&goals);
    // A call that only lints or cleans does not speak for the build.
    if make.evaluator.ledger.products.len() > products {
        make.files.iter().for_each(|&file| make.evaluator.reach(file));
    }
    Exit { status: Status::Presumed, stdout: make.stdout }
}

/// What a makefile offers when no caller names a goal.
pub(crate) struct Offer {
    pub goals: FxHashSet<String>,
    /// Empty if there are no rules.
    pub default_goal: String,
    /// A rule that links a program.
    pub link: Option<Span>,
    /// An included file that is out of sight, and may hold the rules that compile.
    pub unseen: Option<Arc<Gap>>,
    pub needs_configure: bool,
    /// The goals whose own recipe builds an image.
    pub image_goals: Vec<String>,
    /// `CFLAGS` and `CXXFLAGS`, where the file sets them.
    pub flags: Vec<(&'static str, Text)>,
}

pub(crate) fn survey(evaluator: &mut Evaluator, command: &Command) -> Option<Offer> {
    let options = Options::of(command);
    let files = find_makefiles(evaluator, command, &options).ok()?;
    evaluator.probe(|evaluator| {
        let mut make = Make::load(evaluator, command, &options, &files);
        let flags = ["CFLAGS", "CXXFLAGS"].map(|name| (name, make.value(name)));
        Some(Offer {
            goals: make.rules.goals(),
            default_goal: make.value(".DEFAULT_GOAL").first_choice().trim().as_str().to_owned(),
            link: make.rules.first_link(),
            unseen: make.unseen_flags.clone(),
            needs_configure: make.needs_configure,
            image_goals: make.rules.image_goals(),
            flags: flags.into_iter().filter(|(_, value)| value.written_span().is_some()).collect(),
        })
    })
}

impl<'e, 'a> Make<'e, 'a> {
    fn load(evaluator: &'e mut Evaluator<'a>, command: &Command, options: &Options, files: &[Named]) -> Self {
        let mut make = Self {
            evaluator,
            options: options.clone(),
            env: command.env.clone(),
            globals: Variables::default(),
            locals: Vec::new(),
            scope: None,
            automatic: None,
            expanding: Vec::new(),
            unsure_calls: Vec::new(),
            exports_all: false,
            rules: Rules::default(),
            files: Vec::new(),
            missing_includes: Vec::new(),
            needs_configure: false,
            unseen_flags: None,
            updated: FxHashMap::default(),
            recipe_env: None,
            answers: None,
            reusable: Default::default(),
            stdout: Text::default(),
            at: command.at,
        };
        make.read_lines(&BUILTIN, Origin::Default);
        make.rules.seal_builtin();
        make.define_start_variables();
        for (name, content) in files {
            make.read_file(name, content);
        }
        make.finish_reading();
        make.at = command.at;
        make
    }

    fn define_start_variables(&mut self) {
        let from_env = if self.options.switches.contains('e') {
            Origin::EnvironmentOverride
        } else {
            Origin::Environment
        };
        for (name, value) in
            self.env.clone().iter().filter(|(name, _)| !matches!(*name, "SHELL" | "MAKEFLAGS"))
        {
            self.define(name, value.clone(), true, from_env);
            self.set_export(name, true);
        }
        let folder = Text::from(self.options.folder.as_str());
        self.define("CURDIR", folder.clone(), false, Origin::File);
        if self.env.get("PWD").is_none() {
            self.define("PWD", folder, false, Origin::Environment);
        }
        self.define("MAKELEVEL", "0".into(), false, Origin::Default);
        self.define("MAKEFLAGS", self.options.switches.as_str().into(), false, Origin::File);
        self.define("MAKECMDGOALS", Text::join(&self.options.goals, " "), false, Origin::Default);
        for word in self.options.assignments.clone() {
            if let Some(Statement::Assign(assignment)) = syntax::definition(&word) {
                self.assign(&assignment, Origin::CommandLine);
            }
        }
    }

    fn finish_reading(&mut self) {
        let mut own = Options::default();
        own.inherit(&self.value("MAKEFLAGS"));
        self.rules.finish(!own.switches.contains(['r', 'R']) && !self.options.switches.contains(['r', 'R']));
        if self.globals.get("MAKEOVERRIDES").is_some_and(|overrides| overrides.value.is_empty()) {
            self.options.assignments.clear();
        }
        self.options.assignments.extend(own.assignments);
        self.exports_all |= self.rules.is_target(".EXPORT_ALL_VARIABLES");
        let mut long: Vec<_> = self
            .globals
            .iter()
            .filter(|(_, variable)| {
                ["frame-pointer", "gsframe"].iter().any(|sign| variable.value.as_str().contains(sign))
            })
            .collect();
        long.sort_by_key(|(name, _)| *name);
        for (name, variable) in long {
            self.evaluator.shadow(&variable.value, None, variable.value.span(), || {
                format!("this value of {name} does not reach the compiler")
            });
        }
    }

    /// Makes the included files that were missing and have a rule. Make then starts again.
    fn remake_includes(&mut self) -> bool {
        let mut missing = std::mem::take(&mut self.missing_includes);
        missing.retain(|name| {
            self.rules.has_recipe(name) && !matches!(path::extension(name), "d" | "dep" | "deps" | "depend")
        });
        self.build(&missing.iter().map(|name| name.as_str().into()).collect::<Vec<_>>());
        missing.iter().any(|name| self.find(name).is_here())
    }

    fn path(&self, name: &str) -> String {
        path::join(&self.options.folder, name)
    }

    fn find(&mut self, name: &str) -> Found {
        self.evaluator.find(&self.path(name))
    }

    fn shell_command(&self, env: Env) -> Command {
        Command {
            argv: vec!["/bin/sh".into()],
            env,
            cwd: self.options.folder.clone(),
            stdin: None,
            at: self.at,
        }
    }
}
