//! The shell interpreter.

pub(crate) mod arithmetic;
mod builtins;
mod control;
mod fields;
mod parameters;
mod simple;
mod state;
mod streams;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::calls::Calls;
use super::disk::Content;
use super::{Command, Evaluator, Exit, Interpreter, Status};
use crate::source::{Span, Text, path};
use crate::syntax::SyntaxError;
use crate::syntax::shell::{self as syntax, Script};
pub(crate) use state::Functions;
use state::State;

/// Starts the name of the variable that stands for an exported function.
const EXPORTED_FUNCTION: &str = "BASH_FUNC_";

struct Shell<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    state: State,
    stdin: Option<Text>,
    stdout: Text,
    /// The place of the current command.
    at: Span,
    /// Set for generated text such as a recipe, whose words come from all over: its commands are all at `at`.
    anchored: bool,
    /// How many unset variables and missing files were taken at face value.
    guesses: usize,
    /// Whether the latest test rested on such a guess.
    test_guessed: bool,
    /// Whether the latest statement was an `exit` that was stepped over for that reason.
    has_given_up: bool,
    /// Set inside a condition, where a failure ends no script.
    is_tested: bool,
    /// Whether an image's build would fail if the next statement did.
    must_succeed: bool,
    /// Whether one side of an undecided condition left the current loop.
    may_have_left: bool,
    /// The ways in which one side of an undecided condition has left the current shell or function without failing.
    early_successes: Vec<Flow>,
    /// Whether the current pass of a loop has run `sleep`.
    has_slept: bool,
    /// `$_`.
    last_argument: Text,
    calls: Calls,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Bash,
    /// Debian's `sh`, whose `echo` takes backslashes for escapes.
    Dash,
    /// BusyBox's, or one that is not known.
    Posix,
}

/// How a command ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Continue(usize),
    Break(usize),
    Return,
    Exit,
}

impl<'a> Interpreter<'a> for Shell<'_, 'a> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

/// The model of `sh`, `bash` and their kin.
pub(crate) fn invoke(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let dialect = match command.program() {
        "dash" => Dialect::Dash,
        "sh" if evaluator.image.as_ref().is_some_and(|image| image.musl().is_none()) => Dialect::Dash,
        "ash" | "sh" => Dialect::Posix,
        _ => Dialect::Bash,
    };
    evaluator.with(|evaluator| &mut evaluator.dialect, dialect, |evaluator| start(evaluator, command))
}

fn start(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let (mut inline, mut from_stdin, mut options) = (false, false, Vec::new());
    let mut rest = command.args();
    while let Some((option, after)) =
        rest.split_first().filter(|(word, _)| word.as_str().starts_with(['-', '+']))
    {
        let letters = if option.as_str().starts_with("--") { "" } else { option.as_str() };
        if letters.contains('n') || option == "--version" {
            return Exit::unmodelled(command);
        }
        inline |= letters.contains('c');
        from_stdin |= letters.contains('s');
        options.extend((!letters.is_empty()).then(|| option.clone()));
        options.extend(after.first().filter(|_| letters.ends_with('o')).cloned());
        rest = after.get(usize::from(letters.ends_with(['o', 'O']))..).unwrap_or_default();
        if option == "--" {
            break;
        }
    }
    let run = |evaluator: &mut Evaluator| run_operands(evaluator, command, rest, inline, from_stdin);
    evaluator.with(|evaluator| &mut evaluator.shell_options, options, run)
}

fn run_operands(
    evaluator: &mut Evaluator,
    command: &Command,
    rest: &[Text],
    inline: bool,
    from_stdin: bool,
) -> Exit {
    let Some((first, after)) = rest.split_first().filter(|_| !from_stdin) else {
        let Some(text) = command.stdin.as_ref() else { return Exit::success() };
        let argv = command.argv[..1].iter().chain(rest).cloned().collect();
        return run_text(evaluator, text, &Command { stdin: None, ..command.with_argv(argv) });
    };
    if inline {
        let argv = if after.is_empty() { &command.argv[..1] } else { after };
        return run_text(evaluator, first, &command.with_argv(argv.to_vec()));
    }
    let script = command.with_argv(rest.to_vec());
    if let Some(model) = crate::tools::model_for_script(evaluator, &script) {
        return model(evaluator, &script);
    }
    evaluator.run_script_once(&command.path(first), &script).unwrap_or_else(|| match crate::tools::model_for(
        script.program(),
    ) {
        Some(model) => model(evaluator, &script),
        None => evaluator.run_unknown(&script),
    })
}

/// Runs shell code with `command`'s words as `$0`, `$1` and so on.
pub(crate) fn run_text(evaluator: &mut Evaluator, text: &Text, command: &Command) -> Exit {
    if !evaluator.spend(text.len() / 8) {
        return Status::Presumed.into();
    }
    let script = syntax::parse(text);
    let as_written = text.extent(..).is_some_and(|extent| extent.range().len() >= text.as_str().trim().len());
    // An error in generated text may stem from a value that was guessed.
    if as_written && text.known().is_some() && evaluator.image.is_some() && !evaluator.ledger.in_build() {
        evaluator.syntax_errors(&script.errors, command.at);
    }
    Shell::new(evaluator, command, !as_written).run(&script)
}

/// Runs shell code that stands in a file, with values from elsewhere filled in.
pub(crate) fn run_filled(evaluator: &mut Evaluator, text: &Text, command: &Command) -> Exit {
    evaluator.spend(text.len() / 8);
    Shell::new(evaluator, command, false).run(&syntax::parse(text))
}

/// Runs generated shell code, all of whose commands count as written at `command.at`.
pub(crate) fn run_generated(evaluator: &mut Evaluator, text: &Text, command: &Command) -> Exit {
    evaluator.spend(text.len() / 8);
    Shell::new(evaluator, command, true).run(&syntax::parse(text))
}

/// Runs generated shell code for the variables that it leaves.
pub(crate) fn run_for_variables(
    evaluator: &mut Evaluator,
    script: &Script,
    command: &Command,
) -> BTreeMap<String, Text> {
    let mut shell = Shell::new(evaluator, command, false);
    // An `exit` here follows from a check that is not modelled.
    script.body.chunks(1).for_each(|statement| _ = shell.list(statement));
    let all = shell.state.private_scalars().chain(shell.state.env.iter());
    all.map(|(name, value)| (name.to_owned(), value.clone())).collect()
}

/// The value of an integer expression in C's syntax.
pub(crate) fn calculate(evaluator: &mut Evaluator, expression: &str, command: &Command) -> Option<i64> {
    Shell::new(evaluator, command, true).calculate(expression)
}

pub(crate) fn run_file(evaluator: &mut Evaluator, content: &Content, command: &Command) -> Exit {
    let script = load(evaluator, content, command.at);
    Shell::new(evaluator, command, false).run(&script)
}

fn load(evaluator: &mut Evaluator, content: &Content, at: Span) -> Arc<Script> {
    let script = content.parsed(syntax::parse);
    if let Some(file) = content.file() {
        evaluator.reach(file.id);
        let is_reached = |error: &&SyntaxError| {
            let before = error.span.and_then(|span| file.content().get(..span.range().start));
            !before.unwrap_or_default().lines().any(is_last_line_of_code)
        };
        evaluator.syntax_errors(script.errors.first().filter(is_reached).cloned().as_slice(), at);
    } else {
        // A script that was filled in runs as its copy.
        let origins: FxHashSet<_> = content.text().all_spans().map(|span| span.file).collect();
        let project = evaluator.project;
        let scripts = origins.into_iter().filter(|&file| path::extension(project.file(file).path()) == "sh");
        scripts.for_each(|file| evaluator.reach(file));
    }
    script
}

/// Installers keep their data after such a line, where the shell never looks, and other languages their code.
fn is_last_line_of_code(line: &str) -> bool {
    let program = line.strip_prefix("exec ").and_then(|rest| rest.split_whitespace().next());
    matches!(line.trim_end(), "exit" | "exit 0" | "exit $?")
        || program.is_some_and(|word| !word.contains(['<', '>']))
}

impl<'e, 'a> Shell<'e, 'a> {
    fn new(evaluator: &'e mut Evaluator<'a>, command: &Command, anchored: bool) -> Self {
        let mut functions = evaluator.exported_functions.clone();
        functions.retain(|name, _| command.env.get(&format!("{EXPORTED_FUNCTION}{name}")).is_some());
        Self {
            state: State::new(command, functions),
            evaluator,
            stdin: command.stdin.clone(),
            stdout: Text::default(),
            at: command.at,
            anchored,
            guesses: 0,
            test_guessed: false,
            has_given_up: false,
            must_succeed: false,
            is_tested: false,
            may_have_left: false,
            early_successes: Vec::new(),
            has_slept: false,
            last_argument: Text::default(),
            calls: Calls::default(),
        }
    }

    fn run(mut self, script: &Script) -> Exit {
        // A step of an image's build ends as its last statement does.
        let is_step = std::mem::take(&mut self.evaluator.is_starting_step);
        let options = std::mem::take(&mut self.evaluator.shell_options);
        self.set(&options);
        let (first, last) = script.body.split_at(script.body.len().saturating_sub(1));
        self.until(Flow::Exit, |shell| match shell.list(first) {
            Flow::Next => {
                shell.must_succeed = is_step;
                shell.list(last)
            }
            flow => flow,
        });
        Exit { status: self.state.status, stdout: self.stdout }
    }
}
