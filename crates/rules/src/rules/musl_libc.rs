use fpguard_analyzer::facts::{Artifact, Compile, Language, Musl};

use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let is_validated = |musl: &Musl| musl.is_image && context.settings.validated_images.is_match(&musl.name);
    let report = |artifact: &Artifact| {
        let linked = artifact.compiles.iter().find_map(|compile| compile.musl.as_ref());
        let musl = artifact
            .runs_on_musl
            .as_ref()
            .filter(|_| uses_libc(artifact))
            .or(linked)
            .filter(|musl| !is_validated(musl))?;
        let finding = Finding::about(
            artifact,
            musl.at,
            "stacks end where they enter musl",
            format!("`{}` brings musl", musl.name),
        );
        Some(finding.with_help("musl is built with neither frame pointers nor unwind tables; list an image that rebuilds it under `validated-images`"))
    };
    // The first to be reported gives its name, and downloads are built before the program that needs them.
    let (own, others): (Vec<_>, Vec<_>) =
        context.root.artifacts.iter().partition(|artifact| artifact.has_own_code);
    own.into_iter().chain(others.into_iter().rev()).filter_map(report).collect()
}

/// Pure Go calls no libc, and of a build that is out of sight nothing is known.
fn uses_libc(artifact: &Artifact) -> bool {
    let has_native_code =
        artifact.compiles.iter().any(|compile| compile.language != Language::Go && !brings_its_libc(compile));
    has_native_code || artifact.compiles.is_empty() && artifact.gaps.is_empty() && artifact.strips.is_empty()
}

/// Linked statically, it has the libc of the image that built it.
fn brings_its_libc(compile: &Compile) -> bool {
    let mut options =
        compile.command.words.iter().flat_map(|word| word.as_str().split([' ', '=', '"', '\'']));
    compile.musl.is_none() && options.any(|option| option == "-static")
}
