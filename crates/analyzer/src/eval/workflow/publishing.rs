//! A glance at whether a job may publish. It spares the evaluation of jobs that only test, which most are.

use super::{MAX_CALL_DEPTH, actions, composite};
use crate::eval::{CHECKOUT, Evaluator};
use crate::roots::is_development_file;
use crate::source::{Span, path};
use crate::syntax::yaml::Node;

/// Words of a script without which it publishes nothing.
const SIGNS_OF_PUBLISHING: &[&str] = &[
    "push",
    "publish",
    "upload",
    "uploads.github.com",
    "release create",
    "s3 cp",
    "s3 sync",
    "gsutil",
    "skopeo",
    "make release",
    "just release",
    "goreleaser",
    "release.sh",
    "deploy.sh",
];
/// The signs that count even in a job for tests, or in a script that a step runs.
const SURE_SIGNS: &[&str] = &["--push", "docker push", "gh release"];

pub(super) fn may_publish(
    evaluator: &mut Evaluator,
    steps: &Node,
    at: Span,
    is_check: bool,
    depth: usize,
) -> bool {
    steps.items().iter().any(|step| {
        let code = step.str_at(&["run"]);
        actions::may_publish(step, is_check)
            || code.lines().any(|line| seems_to_publish(line) && (!is_check || has_sure_sign(line)))
            || !is_check && calls_publishing_script(evaluator, code)
            || depth < MAX_CALL_DEPTH
                && evaluator.spend(1)
                && composite(evaluator, step, at).is_some_and(|(action, _)| {
                    let is_check = is_check || is_development_file(path::name(step.str_at(&["uses"])));
                    may_publish(evaluator, action.at(&["runs", "steps"]), at, is_check, depth + 1)
                })
    })
}

pub(super) fn seems_to_publish_itself(step: &Node) -> bool {
    actions::may_publish(step, true) || step.str_at(&["run"]).lines().any(seems_to_publish)
}

fn has_sure_sign(line: &str) -> bool {
    SURE_SIGNS.iter().any(|sign| line.contains(sign))
}

fn calls_publishing_script(evaluator: &mut Evaluator, code: &str) -> bool {
    let words = code.split_ascii_whitespace().map(|word| word.trim_matches(['"', '\'', ';']));
    words.filter(|word| word.ends_with(".sh") && !is_development_file(path::name(word))).any(|script| {
        let content = evaluator.peek(&path::join(CHECKOUT, script));
        content.is_some_and(|content| {
            content.as_str().lines().any(|line| has_sure_sign(line) && seems_to_publish(line))
        })
    })
}

pub(super) fn is_named_for_checking(workflow: &str) -> bool {
    let stem = path::stem(workflow).replace('-', "_");
    is_development_file(&stem) && !["_and_publish", "_and_release"].iter().any(|job| stem.contains(job))
        || matches!(stem.as_str(), "checks" | "pr" | "pr_checks" | "pull_request")
}

/// Such a job may leave the push to a goal or a script of any name.
pub(super) fn is_named_for_publishing(job: &str) -> bool {
    job.to_lowercase().split(['-', '_']).any(|part| matches!(part, "push" | "publish"))
}

/// Each command on a line is looked at apart.
fn seems_to_publish(line: &str) -> bool {
    !line.trim_start().starts_with('#') && line.split("&&").any(is_publishing_command)
}

fn is_publishing_command(line: &str) -> bool {
    let is_command = !["echo ", "git "].iter().any(|start| line.trim_start().starts_with(start));
    let has_whole = |sign: &&str| {
        line.contains(*sign)
            && line.match_indices(*sign).any(|(at, _)| {
                !line[at + sign.len()..]
                    .starts_with(|next: char| next.is_alphabetic() || matches!(next, ')' | '_'))
            })
    };
    // A bucket may have any name.
    let is_report = || line.split(' ').filter(|word| !word.contains("://")).any(actions::names_evidence);
    is_command && SIGNS_OF_PUBLISHING.iter().any(has_whole) && (line.contains("push") || !is_report())
}
