//! s6-overlay, whose `/init` starts the services that an image defines in folders.

use crate::eval::{Command, Evaluator, Exit};
use crate::source::{Text, path};

pub(crate) const INIT: &str = "/init";
/// Each folder in one of these is a service, if it has a `run` script.
const SERVICE_FOLDERS: [&str; 2] = ["/etc/s6-overlay/s6-rc.d", "/etc/services.d"];

/// Starts the image's services side by side, and says whether it has any.
pub(crate) fn start_services(evaluator: &mut Evaluator, command: &Command) -> bool {
    let mut has_any = false;
    for folder in SERVICE_FOLDERS {
        for name in evaluator.list(folder) {
            let service = path::join(folder, &name);
            let script = path::join(&service, "run");
            let is_run_once = evaluator
                .peek(&path::join(&service, "type"))
                .is_some_and(|kind| kind.as_str().trim() != "longrun");
            if !is_run_once && evaluator.find(&script).is_here() {
                let start = Command { cwd: service, ..command.with_argv(vec![script.as_str().into()]) };
                evaluator.start_beside(&start);
                has_any = true;
            }
        }
    }
    has_any
}

/// An execline script is one command, however many lines it has. Its blocks have no model.
pub(super) fn execline(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let script = command.args().iter().find(|word| !word.as_str().starts_with('-'));
    let Some(script) = script.and_then(|script| evaluator.read(&command.path(script))) else {
        return Exit::unmodelled(command);
    };
    let text = script.text();
    let lines = text.lines().filter(|line| !line.as_str().trim_start().starts_with('#'));
    let argv: Vec<Text> = lines.flat_map(|line| line.words().collect::<Vec<_>>()).collect();
    let at = argv.first().and_then(Text::span);
    match at.filter(|_| argv.iter().all(|word| !word.as_str().contains(['{', '$', '"']))) {
        Some(at) => evaluator.run(&Command { at, ..command.with_argv(argv) }),
        None => Exit::unmodelled(command),
    }
}
