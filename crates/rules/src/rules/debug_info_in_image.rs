use fpguard_analyzer::facts::Artifact;

use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let report = |artifact: &Artifact| {
        let mut places: Vec<_> = artifact.compiles.iter().filter_map(|compile| compile.debug_info).collect();
        places.dedup();
        let finding = |at| {
            Finding::about(
                artifact,
                at,
                "uncompressed debug information reaches the image",
                "this asks for it, and no later step removes it",
            )
        };
        places
            .into_iter()
            .map(|at| {
                finding(at).with_help(
                    "split it off with `objcopy --only-keep-debug`, and serve that file with debuginfod",
                )
            })
            .collect::<Vec<_>>()
    };
    context.root.artifacts.iter().filter(|artifact| artifact.in_image).flat_map(report).collect()
}
