//! s6-overlay, whose `/init` starts the services that an image defines in folders.

use crate::eval::{Command, Env, Evaluator, Exit, side_by_side};
use crate::source::{Text, path};

pub(crate) const INIT: &str = "/init";
/// Of the services here, those start that the bundle `user` holds or needs.
const DEFINITIONS: &str = "/etc/s6-overlay/s6-rc.d";
/// All of the services here start.
const LEGACY_SERVICES: &str = "/etc/services.d";
/// Commands of execline that change variables in a way that has no model.
const UNMODELLED: &[&str] = &["emptyenv", "envfile", "s6-envdir", "unexport"];

/// Starts the image's services side by side, and says whether it has any.
pub(crate) fn start_services(evaluator: &mut Evaluator, command: &Command) -> bool {
    let mut folders = enabled(evaluator);
    folders.extend(evaluator.list(LEGACY_SERVICES).iter().map(|name| path::join(LEGACY_SERVICES, name)));
    folders.retain(|folder| evaluator.find(&path::join(folder, "run")).is_here());
    let keeps_env = command.env.get("S6_KEEP_ENV").is_some_and(|value| value != "0");
    let env = if keeps_env { command.env.clone() } else { Env::standard() };
    side_by_side(evaluator, &folders, |evaluator, folder| {
        let argv = vec![path::join(folder, "run").as_str().into()];
        let start = Command { cwd: folder.clone(), env: env.clone(), ..command.with_argv(argv) };
        let container_env = Some(command.env.clone());
        evaluator.with(
            |evaluator| &mut evaluator.container_env,
            container_env,
            |evaluator| evaluator.run(&start),
        );
    });
    !folders.is_empty()
}

fn enabled(evaluator: &mut Evaluator) -> Vec<String> {
    let (mut folders, mut next) = (vec![path::join(DEFINITIONS, "user")], 0);
    while let Some(folder) = folders.get(next).cloned() {
        for list in ["contents", "dependencies"].map(|name| path::join(&folder, name)) {
            let mut names = evaluator.list(&format!("{list}.d"));
            names.extend(
                evaluator
                    .peek(&list)
                    .iter()
                    .flat_map(|file| file.as_str().split_whitespace())
                    .map(str::to_owned),
            );
            for needed in names.iter().map(|name| path::join(DEFINITIONS, name)) {
                if evaluator.spend(1 + folders.len() / 8) && !folders.contains(&needed) {
                    folders.push(needed);
                }
            }
        }
        next += 1;
    }
    folders
}

/// Gives a command the container's variables, which s6 otherwise keeps from its services.
pub(super) fn with_container_env(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let env = evaluator.container_env.clone().unwrap_or(command.env.clone());
    evaluator.run(&Command { env, ..command.with_argv(command.args().to_vec()) })
}

/// An execline script is one command, however many lines it has. Its blocks and substitutions have no model.
pub(super) fn execline(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let script = command.args().iter().find(|word| !word.as_str().starts_with('-'));
    let Some(script) = script.and_then(|script| evaluator.read(&command.path(script))) else {
        return Exit::unmodelled(command);
    };
    let text = script.text();
    let lines = text.lines().filter(|line| !line.as_str().trim_start().starts_with('#'));
    let mut inner = command.with_argv(lines.flat_map(|line| line.words().collect::<Vec<_>>()).collect());
    let is_unmodelled =
        |word: &Text| word.as_str().contains(['{', '$', '"']) || UNMODELLED.contains(&word.as_str());
    let Some(at) = inner.argv.first().and_then(Text::span).filter(|_| !inner.argv.iter().any(is_unmodelled))
    else {
        return Exit::unmodelled(command);
    };
    let takes_env = inner.argv.extract_if(.., |word| path::name(word.as_str()) == "with-contenv").count() > 0;
    if let Some(env) = evaluator.container_env.clone().filter(|_| takes_env) {
        inner.env = env;
    }
    let (mut words, mut argv) = (std::mem::take(&mut inner.argv).into_iter(), Vec::new());
    while let Some(word) = words.next() {
        if word != *"export" {
            argv.push(word);
        } else if let Some((name, value)) = words.next().zip(words.next()) {
            inner.env.set(name.as_str(), value);
        }
    }
    evaluator.run(&Command { at, argv, ..inner })
}
