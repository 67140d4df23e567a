//! Programs that only start another.

use super::{Model, options};
use crate::eval::{Command, Env, Evaluator, Exit};
use crate::source::Text;
use crate::syntax::is_identifier;

/// The name, its options that take a value, and how many operands come before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("__cacert_entrypoint.sh", "", 0),
    ("bear", "--output", 0),
    ("busybox", "", 0),
    ("catatonit", "", 0),
    ("ccache", "", 0),
    ("chpst", "-u -U -e", 0),
    ("chroot", "", 1),
    ("chrt", "", 1),
    ("corepack", "", 0),
    ("cross-env", "", 0),
    ("cross-env-shell", "", 0),
    ("distcc", "", 0),
    ("dumb-init", "-r --rewrite", 0),
    ("eatmydata", "", 0),
    ("env", "-u -C -S --unset --chdir", 0),
    ("fakeroot", "", 0),
    ("flock", "-w", 1),
    ("gosu", "", 1),
    ("icecc", "", 0),
    ("ionice", "-c -n", 0),
    ("mold", "", 0),
    ("nice", "-n", 0),
    ("nohup", "", 0),
    ("numactl", "-N -m -C", 0),
    ("retry", "", 0),
    ("runuser", "-u -g -c", 0),
    ("s6-setuidgid", "", 1),
    ("sccache", "", 0),
    ("scl", "", 2),
    ("setpriv", "--reuid --regid", 0),
    ("setsid", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("su", "-c -s --command", 1),
    ("su-exec", "", 1),
    ("sudo", "-u -g", 0),
    ("taskset", "", 1),
    ("time", "-f -o", 0),
    ("timeout", "-s -k", 1),
    ("tini", "-p -e", 0),
    ("tini-static", "-p -e", 0),
    ("xvfb-run", "-s", 0),
    ("zig", "", 0),
];

/// Programs that start another in an environment of theirs: the name, the verb for that, and the options with a value.
const ENVIRONMENTS: &[(&str, &str, &str)] = &[
    ("bundle", "exec", ""),
    ("conda", "run", "-n -p --name --prefix"),
    ("mamba", "run", "-n -p --name --prefix"),
    ("micromamba", "run", "-n -p --name --prefix"),
    ("pdm", "run", ""),
    ("pipenv", "run", ""),
    ("poetry", "run", ""),
    (
        "uv",
        "run",
        "-p -w --directory --extra --group --only-group --package --project --python --with --with-requirements",
    ),
];

/// The options of `start-stop-daemon` that take a value.
const DAEMON_OPTIONS: &str = "-a -c -d -g -I -k -n -N -O -p -P -r -R -s -u -x --chdir --chroot --chuid --exec --group --iosched \
    --name --nicelevel --output --pidfile --procsched --retry --signal --startas --umask --user";

pub(super) fn model_for(program: &str) -> Option<Model> {
    match program {
        "start-stop-daemon" => Some(start_daemon),
        _ => WRAPPERS.iter().any(|(name, ..)| *name == program).then_some(run),
    }
}

/// The program is the value of an option, and no option before `--` is handed to it.
fn start_daemon(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let mut halves = command.args().splitn(2, |word| word == "--");
    let parsed = options::parse(halves.next().unwrap_or_default(), DAEMON_OPTIONS);
    let program = parsed.value(&["-a", "--startas"]).or(parsed.value(&["-x", "--exec"]));
    let Some(program) = program.filter(|_| parsed.has(&["-S", "--start"]) && !parsed.has(&["-t", "--test"]))
    else {
        return Exit::unmodelled(command);
    };
    let argv = [program]
        .into_iter()
        .chain(&parsed.operands)
        .chain(halves.next().unwrap_or_default())
        .cloned()
        .collect();
    let cwd = parsed.value(&["-d", "--chdir"]).map_or("/".to_owned(), |folder| command.path(folder));
    let is_detached = evaluator.detached || parsed.has(&["-b", "--background"]);
    let inner = Command { cwd, ..command.with_argv(argv) };
    evaluator.with(|evaluator| &mut evaluator.detached, is_detached, |evaluator| evaluator.run(&inner))
}

/// The command behind one such as `uv run`, if its program has a model or is a script.
pub(super) fn in_environment(command: &Command) -> Option<Command> {
    let (verb, rest) = command.args().split_first()?;
    let (.., with_value) =
        ENVIRONMENTS.iter().find(|(name, own, _)| *name == command.program() && verb == *own)?;
    let parsed = options::parse_leading(rest, with_value);
    let cwd = parsed.value(&["--directory"]).map_or(command.cwd.clone(), |folder| command.path(folder));
    let inner = parsed.operands;
    let is_followed = |program: &Text| super::is_known_program(program) || program.as_str().ends_with(".sh");
    inner.first().is_some_and(is_followed).then(|| Command { cwd, ..command.with_argv(inner) })
}

fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let program = command.program();
    let &(_, with_value, skipped) =
        WRAPPERS.iter().find(|(name, ..)| *name == program).unwrap_or(&("", "", 0));
    let mut parsed = if program == "su" {
        options::parse(command.args(), with_value)
    } else {
        options::parse_leading(command.args(), with_value)
    };
    let code = parsed.value(&["-c", "--command"]);
    if program == "su" || program == "runuser" && code.is_some() {
        let mut shell = command.with_argv(vec!["sh".into()]);
        shell.argv.extend(code.into_iter().flat_map(|code| ["-c".into(), code.clone()]));
        shell.stdin.clone_from(&command.stdin);
        shell.argv.extend(parsed.operands.iter().filter(|word| *word != "-").skip(1).cloned());
        if command.has(&["-", "-l", "--login"]) {
            shell.env = Env::standard();
        }
        return evaluator.run(&shell);
    }
    let new_root = parsed.operands.first().filter(|_| program == "chroot").map(|folder| command.path(folder));
    let mut inner = command.with_argv(std::mem::take(&mut parsed.operands));
    let split: Vec<Text> = parsed.value(&["-S"]).into_iter().flat_map(Text::words).collect();
    inner.argv.splice(..skipped.min(inner.argv.len()), split);
    if program == "env" && parsed.has(&["-i", "--ignore-environment"])
        || program == "setpriv" && parsed.has(&["--reset-env"])
        || program == "sudo" && !parsed.has(&["-E", "--preserve-env"])
    {
        inner.env = Env::standard();
    }
    if program == "env" {
        parsed.values(&["-u", "--unset"]).for_each(|name| drop(inner.env.remove(name.as_str())));
        inner.cwd = parsed.value(&["-C", "--chdir"]).map_or(inner.cwd, |folder| command.path(folder));
    }
    let sets_variables = matches!(program, "cross-env" | "cross-env-shell" | "env" | "sudo" | "time");
    while let Some(first) = inner.argv.first() {
        match first.split_once('=').filter(|(name, _)| sets_variables && is_identifier(name.as_str())) {
            Some((name, value)) => inner.env.set(name.as_str(), value),
            None if first == "--" => {}
            None => break,
        }
        inner.argv.remove(0);
    }
    // An image's CMD is written apart from the ENTRYPOINT that wraps it.
    let written = inner.argv.first().and_then(Text::exact_span).filter(|program| {
        evaluator.is_launching() && !command.at.contains(*program) && program.file == command.at.file
    });
    inner.at = written
        .filter(|_| {
            command.argv[0].exact_span().is_some()
                && crate::roots::is_dockerfile(crate::source::path::name(
                    evaluator.project.file(command.at.file).path(),
                ))
        })
        .unwrap_or(inner.at);
    match &inner.argv[..] {
        [] if program == "env" => super::host::print_variables(&inner),
        [] => Exit::unmodelled(command),
        code if program == "scl" && code.len() == 1 || program == "cross-env-shell" => {
            evaluator.run(&inner.with_argv(vec!["sh".into(), "-c".into(), Text::join(code, " ")]))
        }
        _ => {
            match new_root.filter(|folder| folder != "/" && evaluator.disk.subtree(folder).holds_project()) {
                Some(folder) => run_beneath(evaluator, &folder, inner),
                None => evaluator.run(&inner),
            }
        }
    }
}

/// Runs a command that sees only this folder, as `/`. Where the project was not copied there, it may be mounted.
fn run_beneath(evaluator: &mut Evaluator, folder: &str, command: Command) -> Exit {
    let inside = evaluator.disk.subtree(folder);
    let outside = std::mem::replace(&mut evaluator.disk, inside);
    let exit = evaluator.run(&Command { cwd: "/".to_owned(), ..command });
    let inside = std::mem::replace(&mut evaluator.disk, outside);
    evaluator.graft(inside.into_written(), folder);
    exit
}

pub(super) fn libtool(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let operands = options::parse_leading(command.args(), "--mode --tag").operands;
    let Some(source) = operands.last().filter(|_| !command.has(&["--mode=clean", "--mode=finish"])) else {
        return Exit::unmodelled(command);
    };
    let mut argv = operands.clone();
    if command.has(&["--mode=compile"]) {
        argv.push("-c".into());
        if operands.iter().all(|word| word != "-o") {
            argv.extend([
                "-o".into(),
                Text::from(format!("{}.lo", crate::source::path::stem(source.as_str())).as_str()),
            ]);
        }
    }
    evaluator.run(&command.with_argv(argv))
}
