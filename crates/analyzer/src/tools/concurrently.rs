//! `concurrently`, which runs each of its operands as a command beside the others.

use super::options;
use crate::eval::{Command, Evaluator, Exit, shell, side_by_side};
use crate::source::Text;

const WITH_VALUE: &str = "-c -l -m -n -p -s -t --default-input-target --hide --kill-signal --max-processes \
    --name-separator --names --prefix --prefix-colors --prefix-length --restart-after --restart-tries --success \
    --teardown --timestamp-format";
/// `npm:start` is short for `npm run start`.
const MANAGERS: &[&str] = &["npm", "pnpm", "yarn"];

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    side_by_side(evaluator, options::parse(command.args(), WITH_VALUE).operands, |evaluator, code| {
        let code = match code.split_once(':').filter(|(manager, _)| MANAGERS.contains(&manager.as_str())) {
            Some((manager, script)) => Text::join([manager, script], " run "),
            None => code,
        };
        shell::run_text(evaluator, &code, &command.with_argv(vec!["sh".into()]));
    });
    Exit::unmodelled(command)
}
