use fpguard_analyzer::facts::{Artifact, Outcome};

use super::Context;
use crate::Finding;
use crate::verdict::{deciding, deciding_launch};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let strategy = context.settings.strategy;
    let report = |artifact: &Artifact| {
        let compiles = artifact
            .compiles
            .iter()
            .flat_map(|compile| compile.code.iter().map(move |code| deciding(compile, code, strategy)));
        let outcomes =
            compiles.chain(artifact.launches.iter().map(|launch| deciding_launch(launch, strategy)));
        let mut gaps: Vec<_> = outcomes
            .filter_map(|outcome| if let Outcome::Unknown(gap) = outcome { Some(gap) } else { None })
            .chain(&artifact.gaps)
            .collect();
        gaps.dedup_by_key(|gap| gap.span);
        let finding = |gap: &&std::sync::Arc<fpguard_analyzer::Gap>| {
            Finding::about(
                artifact,
                gap.span.unwrap_or(artifact.at),
                &format!("the verdict depends on {}", gap.what),
                "the files don't show this",
            )
        };
        gaps.iter().map(finding).collect::<Vec<_>>()
    };
    context.root.artifacts.iter().flat_map(report).collect()
}
