//! The command line of `docker compose`.

use crate::eval::deploy::compose;
use crate::eval::{Command, Evaluator, Exit};
use crate::source::Text;
use crate::tools::options;

const WITH_VALUE: &str = "-f -p -m --file --project-name --project-directory --env-file --profile --ansi --progress \
    --build-arg --builder --memory --ssh";

/// What follows `docker compose` or `docker-compose`.
pub(super) fn arguments(command: &Command) -> Option<&[Text]> {
    match command.args() {
        all if command.program().ends_with("-compose") => Some(all),
        [first, rest @ ..] if first == "compose" => Some(rest),
        _ => None,
    }
}

/// Whether shell code, as written, seems to be a build with options before its verb.
pub(super) fn mentions_build(code: &str) -> bool {
    let words = code.split_ascii_whitespace().skip_while(|word| !word.ends_with("compose"));
    let words: Vec<Text> = words.skip(1).map(Text::from).collect();
    options::parse_leading(&words, WITH_VALUE).operands.first().is_some_and(|verb| verb == "build")
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command, args: &[Text]) -> Exit {
    let parsed = options::parse(&options::without_emptied(args, WITH_VALUE), WITH_VALUE);
    super::note_push(evaluator, command.has(&["push", "--push"]));
    if let [verb, services @ ..] = &parsed.operands[..]
        && verb == "build"
        && !evaluator.probing
        && !parsed.has(&["--print", "--check", "--dry-run"])
    {
        compose::build_as_called(evaluator, command, &parsed, services);
    }
    Exit::unmodelled(command)
}
