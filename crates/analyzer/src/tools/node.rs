//! `node`.

use std::sync::Arc;

use super::java::{end_of, new_variable};
use super::process_checks;
use super::switches::{self, Switch};
use crate::edit::Site;
use crate::eval::disk::{Entry, Found};
use crate::eval::{Command, Evaluator, Exit, Sight};
use crate::facts::{Artifact, Cause, CommandLine, DeadFlag, Launch, Outcome, Runtime};
use crate::source::{Span, Text, path, readings};
use crate::syntax::dotenv;

const NATIVE_STACK: &str = "--interpreted-frames-native-stack";
/// Either of these makes interpreted functions show up under their own frames.
const SWITCHES: [&str; 2] = ["interpreted-frames-native-stack", "perf-prof"];
const PERF_MAPS: [&str; 2] = ["perf-basic-prof", "perf-basic-prof-only-functions"];
pub(super) const VARIABLE: &str = "NODE_OPTIONS";
const WITH_VALUE: &[&str] = &[
    "-r",
    "--require",
    "--import",
    "--loader",
    "--experimental-loader",
    "-C",
    "--conditions",
    "--env-file",
    "--env-file-if-exists",
    "--title",
    "--inspect-port",
    "--icu-data-dir",
    "--diagnostic-dir",
    "--disable-warning",
    "--dns-result-order",
    "--heapsnapshot-signal",
    "--max-http-header-size",
    "--openssl-config",
    "--redirect-warnings",
    "--report-directory",
    "--tls-cipher-list",
    "--unhandled-rejections",
];
const NO_SERVICE: &[&str] = &["-e", "--eval", "-p", "--print", "-v", "--version", "-c", "--check", "--test"];
/// The options of their own Node do not reach what these start.
const SPAWNERS: &[&str] = &["concurrently", "cross-env", "dotenv", "env-cmd", "npm", "pnpm", "tsx", "yarn"];

/// V8 takes one dash or two, and underscores for dashes.
fn normal(word: &str) -> String {
    word.trim_start_matches('-').replace('_', "-")
}

fn switch<'w>(words: &'w [Text], name: &str) -> Switch<'w> {
    switches::last(words, |word| {
        let word = normal(word);
        (word == name || word.strip_prefix("no-") == Some(name)).then(|| word == name)
    })
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let (args, mut count) = (command.args(), 0);
    while let Some(word) = args.get(count).filter(|word| {
        word.as_str().starts_with('-') || word.len() == 1 && word.known().is_none() && count + 1 < args.len()
    }) {
        count += 1 + usize::from(WITH_VALUE.contains(&word.as_str()));
    }
    let (own, program) = args.split_at(count.min(args.len()));
    let is_service = evaluator.is_launching() && !own.iter().any(|word| NO_SERVICE.contains(&word.as_str()));
    let Some(script) = program.first().filter(|_| is_service) else { return Exit::unmodelled(command) };
    if let Some(tool) = spawner(script) {
        return evaluator
            .run(&command.with_argv([tool].into_iter().chain(program[1..].iter().cloned()).collect()));
    }
    let mut command = command.clone();
    let files = env_files(evaluator, &command, own);
    let from_files = files.iter().flatten().flatten().rfind(|line| line.name == VARIABLE);
    if let Some(line) = from_files.filter(|_| command.env.get(VARIABLE).is_none()) {
        command.env.set(VARIABLE, line.value.clone());
    }
    // A variable of the process hides that of a file.
    let may_hide_value = from_files.is_some() || files.iter().any(Option::is_none);
    let first_own = args.iter().find(|word| word.span().is_some()).and_then(Site::before);
    let is_line_usable = !picks_child_options(evaluator, &command.path(script))
        && !process_checks::looks_for(evaluator, &command);
    let sites = [
        Site::after_program(&command).filter(|_| is_line_usable),
        first_own.filter(|_| is_line_usable),
        end_of(evaluator, &command, VARIABLE),
        new_variable(evaluator, VARIABLE).filter(|_| !may_hide_value),
    ];
    let at = command.place_of_program();
    let dead =
        DeadFlag::among(program, NATIVE_STACK, "after the script's name, this is an argument for the script")
            .or_else(|| evaluator.dead_flag(NATIVE_STACK, at, &command.env));
    let unset = Outcome::lost(at, Cause::Default, sites.into_iter().flatten().collect(), dead);
    let name = Text::from(path::name(&command.path(script))).to_string();
    launch(evaluator, &command, own, name, Sight::Seen, unset);
    Exit::unmodelled(&command)
}

/// The tool that a script is, if that starts the service as a process of its own.
fn spawner(script: &Text) -> Option<Text> {
    let (place, name) = (script.as_str(), path::name(script.as_str()));
    let name =
        if place.contains(".yarn/releases/") { "yarn" } else { path::stem(name).trim_end_matches("-cli") };
    let is_installed = ["node_modules/", ".yarn/", "/usr/bin/", "/usr/local/bin/", "/opt/yarn"]
        .iter()
        .any(|folder| place.contains(folder));
    (is_installed && SPAWNERS.contains(&name)).then(|| Text::derived(name, script.span()))
}

/// A flag on the command line then misses the script's child processes, or makes its workers fail.
fn picks_child_options(evaluator: &mut Evaluator, script: &str) -> bool {
    let Found::Here(Entry::Source(source)) = evaluator.find(script) else { return false };
    evaluator.root.inputs.insert(source.clone());
    evaluator.project.open(&source).is_some_and(|file| {
        let code = file.content();
        let has = |signs: &[&str]| signs.iter().any(|sign| code.contains(sign));
        has(&["execArgv"]) && has(&["fork(", "Worker("])
            || has(&["child_process"]) && has(&["\"node\"", "'node'", "process.execPath"])
    })
}

/// What each `--env-file` assigns, if it is in sight.
fn env_files(
    evaluator: &mut Evaluator,
    command: &Command,
    own: &[Text],
) -> Vec<Option<Vec<dotenv::Assignment>>> {
    let named = own.iter().enumerate().filter(|(_, word)| word.as_str().starts_with("--env-file"));
    let files = named.filter_map(|(index, word)| {
        word.split_once('=').map(|(_, file)| file).or(own.get(index + 1).cloned())
    });
    files.map(|file| Some(dotenv::parse(&evaluator.peek(&command.path(&file))?.text()))).collect()
}

/// A Node process that something out of sight starts. It inherits `NODE_OPTIONS`.
pub(super) fn through(evaluator: &mut Evaluator, command: &Command, what: String, sight: Sight) {
    let detached =
        command.args().windows(2).filter(|pair| pair[0] == *"--node-args").map(|pair| pair[1].clone());
    let passed = command.args().iter().filter_map(|word| word.strip_prefix("--node-args=")).chain(detached);
    let leading =
        command.args().iter().take_while(|word| command.program() == "tsx" && word.as_str().starts_with('-'));
    let own: Vec<Text> =
        passed.flat_map(|words| words.words().collect::<Vec<_>>()).chain(leading.cloned()).collect();
    let at =
        command.env.get(VARIABLE).and_then(|value| value.extent(..)).unwrap_or(command.place_of_program());
    let sites = [end_of(evaluator, command, VARIABLE), new_variable(evaluator, VARIABLE)]
        .into_iter()
        .flatten()
        .collect();
    let unset =
        Outcome::lost(at, Cause::Unseen(what), sites, evaluator.dead_flag(NATIVE_STACK, at, &command.env));
    let name = Some(Text::from(command.program()).to_string())
        .filter(|name| !name.is_empty())
        .unwrap_or("node".to_owned());
    launch(evaluator, command, &own, name, sight, unset);
}

fn launch(
    evaluator: &mut Evaluator,
    command: &Command,
    own: &[Text],
    name: String,
    sight: Sight,
    unset: Outcome,
) {
    let variable = command.env.get(VARIABLE);
    let options: Vec<Text> =
        variable.iter().flat_map(|value| value.words()).chain(own.iter().cloned()).collect();
    for word in &options {
        match normal(word.as_str()).strip_suffix("=true") {
            Some("interpreted-frames-native-stack") => {
                evaluator.reject(command, word, "node", &[NATIVE_STACK])
            }
            Some("perf-prof") => evaluator.reject(command, word, "node", &["--perf-prof"]),
            Some("perf-basic-prof") => evaluator.reject(command, word, "node", &["--perf-basic-prof"]),
            _ => {}
        }
    }
    let (readings, condition) = readings(options.clone());
    let judge = |words: &Vec<Text>| {
        let states = SWITCHES.map(|name| switch(words, name));
        match states {
            [Switch::On(_), _] | [_, Switch::On(_)] => Outcome::Kept,
            [Switch::Unknown(gap), _] | [_, Switch::Unknown(gap)] => Outcome::Unknown(gap),
            [Switch::Off(word), _] => {
                Outcome::lost(command.place_of(word), Cause::Flags(vec![word.clone()]), Vec::new(), None)
            }
            _ => unset.clone(),
        }
    };
    let profiling = Outcome::agreed(readings.iter().map(judge), condition.as_ref());
    let relevant = options.iter().filter(|word| word.may_hold_flags()).cloned().collect();
    let variables = variable.map(|value| (VARIABLE.to_owned(), value.clone())).into_iter().collect();
    let line = Arc::new(CommandLine { variables, words: command.argv.clone(), relevant, at: command.at });
    let launches = vec![Launch {
        runtime: Runtime::Node,
        command: line,
        profiling,
        unwritable_perf_map: unwritable_perf_map(evaluator, command, &options),
    }];
    evaluator.started(Some(Artifact { launches, ..Artifact::new(name, command.at) }), sight);
}

fn unwritable_perf_map(evaluator: &Evaluator, command: &Command, options: &[Text]) -> Option<(Span, Span)> {
    let flag = PERF_MAPS
        .into_iter()
        .find_map(|name| if let Switch::On(word) = switch(options, name) { Some(word) } else { None })?;
    let chosen = options.iter().rfind(|word| normal(word.as_str()).starts_with("perf-basic-prof-path="));
    let folder = chosen
        .and_then(|word| word.split_once('='))
        .map_or("/tmp".to_owned(), |(_, folder)| command.path(&folder));
    Some((command.place_of(flag), evaluator.confinement.forbids(&folder)?))
}
