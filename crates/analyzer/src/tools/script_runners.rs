//! Programs from npm that run commands or scripts.

use super::{Model, launchers, options};
use crate::eval::{Command, Evaluator, Exit, shell, side_by_side};
use crate::source::Text;
use crate::syntax::dotenv;

const WITH_VALUE: &str = "-c -l -m -n -p -s -t --default-input-target --hide --kill-signal --max-processes \
    --name-separator --names --prefix --prefix-colors --prefix-length --restart-after --restart-tries --success \
    --teardown --timestamp-format";
const WORKSPACE_OPTIONS: &str = "-F --api --cache --cache-dir --concurrency --cwd --env-mode --filter --log-order --log-prefix \
    --loglevel --output-logs --scope --team --token --ui";
/// Parts of the names of tasks that end before a service starts.
const PREPARING: &[&str] = &["build", "clean", "generate", "migrat"];
/// `npm:start` is short for `npm run start`.
const MANAGERS: &[&str] = &["npm", "pnpm", "yarn"];

pub(super) fn model_for(program: &str) -> Option<Model> {
    match program {
        "concurrently" => Some(concurrently),
        "npm-run-all" | "npm-run-all2" | "run-p" | "run-s" => Some(run_all),
        "dotenv" | "env-cmd" => Some(with_files_of_variables),
        "lerna" | "turbo" => Some(in_workspace),
        _ => None,
    }
}

fn concurrently(evaluator: &mut Evaluator, command: &Command) -> Exit {
    side_by_side(evaluator, options::parse(command.args(), WITH_VALUE).operands, |evaluator, code| {
        let code = match code.split_once(':').filter(|(manager, _)| MANAGERS.contains(&manager.as_str())) {
            Some((manager, script)) => Text::join([manager, script], " run "),
            None => code,
        };
        shell::run_text(evaluator, &code, &command.with_argv(vec!["sh".into()]));
    });
    Exit::unmodelled(command)
}

/// dotenv-cli leaves the variables that are set as they are, and env-cmd replaces them.
fn with_files_of_variables(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let is_env_cmd = command.program() == "env-cmd";
    let parsed = options::parse_leading(command.args(), "-e -f -r -v --environments --file --rc-file");
    let operands = parsed.operands.iter().skip_while(|word| matches!(word.as_str(), "--" | "run"));
    let mut inner = command.with_argv(operands.cloned().collect());
    // This option names a set of files, and only sometimes has a value.
    if inner.argv.is_empty() || parsed.has(&["-c"]) {
        return evaluator.run_unknown(command);
    }
    let mut files: Vec<Text> =
        parsed.values(if is_env_cmd { &["-f", "--file"] } else { &["-e", "-f"] }).cloned().collect();
    files.extend(files.is_empty().then(|| ".env".into()));
    let replaces = parsed.has(&["-o", "--override"]) || is_env_cmd && !parsed.has(&["--no-override"]);
    for content in files.iter().filter_map(|file| evaluator.peek(&command.path(file))) {
        for line in dotenv::parse(&content.text()) {
            if replaces || inner.env.get(&line.name).is_none() {
                inner.env.set(&line.name, line.value);
            }
        }
    }
    evaluator.run(&inner)
}

/// Lerna and Turborepo are followed into one package that is named.
fn in_workspace(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let mut halves = command.args().splitn(2, |word| word == "--");
    let parsed = options::parse(halves.next().unwrap_or_default(), WORKSPACE_OPTIONS);
    let passed = halves.next().unwrap_or_default();
    let members: Vec<&Text> = parsed.values(&["--scope", "--filter", "-F"]).collect();
    let member = match members[..] {
        [member] if !member.as_str().contains(['*', '!']) && !member.as_str().contains("...") => member,
        _ if passed.first().is_some_and(|program| program == "node") => {
            return evaluator.run(&command.with_argv(passed.to_vec()));
        }
        _ => return launchers::hidden_node_script(evaluator, command, format!("`{}`", command.program())),
    };
    let run = |evaluator: &mut Evaluator, task: &[Text]| {
        let own = ["pnpm".into(), "--filter".into(), member.clone()];
        evaluator.run(&command.with_argv([&own, task, passed].concat()));
    };
    // Turborepo takes several tasks, and Lerna one with its arguments.
    let words: Vec<Text> = parsed.operands.iter().filter(|word| *word != "run").cloned().collect();
    let tasks = words.chunks(if command.program() == "turbo" { 1 } else { usize::MAX });
    let (first, rest): (Vec<&[Text]>, Vec<&[Text]>) =
        tasks.partition(|task| PREPARING.iter().any(|part| task[0].as_str().contains(part)));
    first.into_iter().for_each(|task| run(evaluator, task));
    side_by_side(evaluator, rest, run);
    Exit::unmodelled(command)
}

/// Each `--parallel` or `--serial` starts a group of scripts. Patterns such as `start:*` have no model.
fn run_all(evaluator: &mut Evaluator, command: &Command) -> Exit {
    if command.args().iter().any(|word| word.as_str().contains(['*', '{'])) {
        return evaluator.run_unknown(command);
    }
    let is_parallel = |word: &Text| {
        word == "--parallel"
            || !word.as_str().starts_with("--")
                && word.as_str().starts_with('-')
                && word.as_str().contains('p')
    };
    let starts_group =
        |word: &Text| is_parallel(word) || matches!(word.as_str(), "-s" | "--serial" | "--sequential");
    let run = |evaluator: &mut Evaluator, script: &Text| {
        evaluator.run(
            &command.with_argv(["npm".into(), "run".into()].into_iter().chain(script.words()).collect()),
        );
    };
    for group in command.args().chunk_by(|_, next| !starts_group(next)) {
        let scripts = options::parse(group, "--max-parallel --npm-path").operands;
        match command.program() == "run-p" || group.first().is_some_and(is_parallel) {
            true => side_by_side(evaluator, &scripts, run),
            false => scripts.iter().for_each(|script| run(evaluator, script)),
        }
    }
    Exit::unmodelled(command)
}
