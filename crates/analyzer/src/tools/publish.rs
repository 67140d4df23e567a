//! Programs that make files or images public.

use super::{Model, options};
use crate::eval::{Command, Evaluator, Exit};

/// The program, its first operands, and how many operands after and at the end name no file to publish.
const UPLOADS: &[(&str, &[&str], usize, usize)] = &[
    ("gh", &["release", "upload"], 1, 0),
    ("gh", &["release", "create"], 1, 0),
    ("cloudsmith", &["push"], 2, 0),
    ("oras", &["push"], 1, 0),
    ("package_cloud", &["push"], 1, 0),
    ("aws", &["s3", "cp"], 0, 1),
    ("aws", &["s3", "sync"], 0, 1),
    ("gsutil", &["cp"], 0, 1),
    ("gcloud", &["storage", "cp"], 0, 1),
];
const WITH_VALUE: &str = "-R -t -n -F --repo --title --notes --notes-file --target --acl --region --profile --endpoint-url --annotation --artifact-type --config";

pub(super) fn model_for(program: &str) -> Option<Model> {
    match program {
        "skopeo" | "crane" => Some(|evaluator, command| {
            evaluator.published.images |= command.has(&["copy", "push"]);
            Exit::unmodelled(command)
        }),
        "hub" => Some(|evaluator, command| {
            let parsed = options::parse(command.args(), "-a --attach");
            evaluator
                .published
                .files
                .extend(parsed.values(&["-a", "--attach"]).map(|file| command.path(file)));
            Exit::unmodelled(command)
        }),
        _ => UPLOADS.iter().any(|(name, ..)| *name == program).then_some(upload),
    }
}

fn upload(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let operands = options::parse(command.args(), WITH_VALUE).operands;
    evaluator.published.images |= command.program() == "oras" && command.has(&["copy", "cp"]);
    // A label or a media type may follow the name.
    let separator = if command.program() == "oras" { ':' } else { '#' };
    for (_, verbs, skipped, dropped) in UPLOADS.iter().filter(|(name, ..)| *name == command.program()) {
        let is_it = verbs.iter().zip(&operands).all(|(verb, word)| word == *verb);
        let files = operands
            .get(verbs.len() + skipped..operands.len().saturating_sub(*dropped))
            .filter(|_| is_it)
            .unwrap_or_default();
        let local = files.iter().filter(|file| !super::fetch::is_url(file.as_str()));
        evaluator
            .published
            .files
            .extend(local.map(|file| command.path(&file.split(separator).next().unwrap_or_default())));
    }
    evaluator.run_unknown(command)
}

/// `curl`, sending a file to GitHub's release assets.
pub(super) fn note_sent(evaluator: &mut Evaluator, command: &Command) {
    if command.args().iter().any(|word| word.as_str().contains("uploads.github.com")) {
        let parsed = options::parse(command.args(), "-T --upload-file --data-binary");
        let bodies = parsed.values(&["--data-binary"]).filter_map(|body| body.strip_prefix("@"));
        let files = parsed.values(&["-T", "--upload-file"]).cloned().chain(bodies);
        evaluator.published.files.extend(files.map(|file| command.path(&file)));
    }
}
