//! GCC, Clang and the drivers that act like them.

mod call;
mod driver;
mod frames;
pub(crate) mod link;
mod queries;
mod reuse;

use std::sync::Arc;

pub(crate) use driver::{is_driver, reject_for_target, split_name, target_of};
pub(crate) use frames::{FRAME_POINTER, is_relevant, judge_options};
pub(crate) use queries::asks_for_another_platform;
pub(crate) use reuse::Judgement;

use super::Model;
use crate::edit::Compiler;
use crate::eval::ledger::{Form, Made};
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator, Exit, Status};
use crate::facts::{CommandLine, Compile, Musl};
use crate::source::{Text, path};
use call::{Call, Mode};
use driver::Driver;

/// The platform that a compiler's options ask for.
pub(crate) fn target_in(options: &[Text]) -> Option<Target> {
    Call::of(&Driver::default(), options).target
}

pub(super) fn model_for(program: &str) -> Option<Model> {
    is_driver(program).then_some(run)
}

pub(crate) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let driver = Driver::named(command.program()).unwrap_or_default();
    let expanded = with_response_files(evaluator, command);
    let command = expanded.as_ref().unwrap_or(command);
    let call = Call::of(&driver, command.args());
    let target = evaluator.machine.target(call.target.clone().or(driver.target.clone()));
    if let Some(answer) = queries::answer(evaluator, &driver, command, target.as_ref()) {
        return answer;
    }
    if driver.rejects(evaluator, command, target.as_ref()) && evaluator.probing {
        return Exit::failure();
    }
    // The probes of a build are taken to pass.
    let exit = Exit {
        status: if evaluator.probing { Status::Success } else { Status::Presumed },
        stdout: Text::default(),
    };
    if call.mode == Mode::Preprocess {
        call.output.iter().for_each(|output| evaluator.write_unknown(&command.path(output), command.at));
        return Exit {
            stdout: if call.output.is_some() {
                Text::default()
            } else {
                Text::unknown(crate::source::Gap::harmless(Some(command.at), "this output"))
            },
            ..exit
        };
    }
    let is_for_tests = evaluator.is_in_helper_script() && command.args().iter().any(instruments);
    let is_judged =
        !evaluator.probing && !is_for_tests && !evaluator.machine.arches(target.as_ref()).is_empty();
    let compiles =
        if is_judged { compiles(evaluator, &driver, command, &call, target.as_ref()) } else { Vec::new() };
    if call.mode == Mode::Link {
        link::link(evaluator, command, &call, compiles, is_judged);
        return exit;
    }
    // A generator names several sources and one output, for code that all gets the same options.
    if let Some(output) = call.output.as_ref().filter(|_| call.sources.len() > 1) {
        let silent = !is_judged
            || call.sources.iter().all(|(source, _)| evaluator.is_test_path(&command.path(source)));
        evaluator.produce(
            &command.path(output),
            command.at,
            Made { form: Form::Part, compiles, silent, ..Made::default() },
        );
        return exit;
    }
    let mut compiles = compiles.into_iter();
    for (source, language) in &call.sources {
        let output = call
            .output
            .clone()
            .unwrap_or_else(|| format!("{}.o", path::stem(source.as_str())).as_str().into());
        let silent = !is_judged || evaluator.is_test_path(&command.path(source));
        let compiles = language.and_then(|_| compiles.next()).into_iter().collect();
        evaluator.produce(
            &command.path(&output),
            command.at,
            Made { form: Form::Part, compiles, silent, ..Made::default() },
        );
    }
    exit
}

/// Whether an option makes the program measure or check itself, as no release does.
fn instruments(word: &Text) -> bool {
    matches!(word.as_str(), "--coverage" | "-fprofile-arcs" | "-ftest-coverage" | "-fcoverage-mapping")
        || word.as_str().strip_prefix("-fsanitize=").is_some_and(|checks| {
            checks.split(',').any(|check| matches!(check, "address" | "fuzzer" | "memory" | "thread"))
        })
}

fn with_response_files(evaluator: &mut Evaluator, command: &Command) -> Option<Command> {
    command.argv.iter().find(|word| word.as_str().starts_with('@'))?;
    let expand = |word: &Text| {
        let content = word.strip_prefix("@").and_then(|name| evaluator.peek(&command.path(&name)));
        content.map_or_else(|| vec![word.clone()], |content| content.text().words().collect())
    };
    Some(command.with_argv(command.argv.iter().flat_map(expand).collect()))
}

/// The libc that a word stands for, which names a compiler or a target.
pub(super) fn musl_of(command: &Command, word: &Text) -> Musl {
    let name_start = word.len() - path::name(word.as_str()).len();
    // Where the processor is filled in, the rest is one cause for all of them.
    let is_filled_in = |&at: &usize| at > name_start && word.slice(name_start..at + 1).exact_span().is_none();
    let start = word.as_str().rfind("musl").filter(is_filled_in).unwrap_or(0);
    Musl {
        at: command.place_of(&word.slice(start..)),
        name: path::name(&word.to_string()).to_owned(),
        is_image: false,
    }
}

fn compiles(
    evaluator: &mut Evaluator,
    driver: &Driver,
    command: &Command,
    call: &Call,
    target: Option<&Target>,
) -> Vec<Compile> {
    let line: Arc<CommandLine> =
        command.line(command.args().iter().filter(|word| frames::is_relevant(word)).cloned().collect());
    let toolchain = call.musl_target.clone().or_else(|| driver.musl.then(|| command.argv[0].clone()));
    let musl = toolchain.map(|word| musl_of(command, &word));
    let musl = musl.or_else(|| evaluator.image.as_ref()?.musl_toolchain());
    let mut compiles: Vec<Compile> = Vec::new();
    for (source, language) in
        call.sources.iter().filter_map(|(source, language)| Some((source, (*language)?)))
    {
        let alike = compiles.iter().find(|earlier| earlier.language == language).cloned();
        let compile = alike.unwrap_or_else(|| Compile {
            source: String::new(),
            folder: evaluator.shown_folder(&command.cwd),
            language,
            command: line.clone(),
            code: judge_options(evaluator, command, command.args(), language, target, driver.takes_sframe()),
            musl: musl.clone(),
            debug_info: frames::debug_info(command, command.args()),
            compiler: Compiler {
                variable: evaluator.compiler_variable(&command.argv[0]),
                ..Compiler::of(command, language)
            },
            pinned: target.is_some(),
            identity: None,
        });
        let identity = evaluator.identity_of(&command.path(source), "");
        compiles.push(Compile { source: source.to_string(), identity, ..compile });
    }
    compiles
}
