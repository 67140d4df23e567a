//! A build that nothing calls is only presumed to ship. The presumption is weak if an image or a release job builds
//! the same code in another way.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Start, names, workshops};
use crate::facts::{Launch, Root};
use crate::tools::jvm_builds::BUILD_OUTPUTS;

pub(super) fn mark(roots: &mut [Root]) {
    let mut released: FxHashMap<u64, usize> = FxHashMap::default();
    for (index, root) in roots.iter().enumerate().filter(|(_, root)| states_a_release(root)) {
        sources(root).for_each(|source| _ = released.entry(source).or_insert(index));
    }
    for index in 0..roots.len() {
        let root = &roots[index];
        if states_a_release(root) {
            continue;
        }
        let own: BTreeSet<u64> = sources(root).collect();
        let mut releases: Vec<usize> =
            own.iter().filter_map(|source| released.get(source).copied()).collect();
        releases.sort_unstable();
        // Besides, it may build libraries that the release takes from elsewhere. A script may well be out of use.
        let repeats = |release: usize| {
            (root.start == Start::Script || releases.len() * 4 > own.len())
                && releases.len() * 2 > sources(&roots[release]).collect::<BTreeSet<_>>().len()
        };
        let release = releases.first().filter(|&&release| releases.len() * 2 > own.len() || repeats(release));
        let release =
            release.map(|&release| &roots[release]).or_else(|| image_that_starts_alike(root, roots));
        roots[index].released_by = release.map(|release| release.path.clone());
        roots[index].is_beside_release = !releases.is_empty();
        set_debug_builds_aside(&mut roots[index]);
    }
}

/// A script that starts a program straight from the build's output is a developer's, if an image starts that runtime.
fn image_that_starts_alike<'r>(script: &Root, roots: &'r [Root]) -> Option<&'r Root> {
    let runs_output = |launch: &&Launch| {
        let mut words = launch.command.words.iter().map(|word| word.as_str().trim_start_matches("./"));
        words.any(|word| BUILD_OUTPUTS.iter().any(|folder| word.starts_with(folder)))
    };
    let own = script.artifacts.iter().flat_map(|artifact| &artifact.launches);
    let runtime = own.filter(|_| script.start == Start::Script).find(runs_output)?.runtime;
    roots.iter().filter(|root| states_a_release(root)).find(|root| {
        let in_images = root.artifacts.iter().chain(&root.superseded).filter(|artifact| artifact.in_image);
        in_images.flat_map(|artifact| &artifact.launches).any(|launch| launch.runtime == runtime)
    })
}

/// Beside a release of the same code, a debug build is a developer's own.
pub(super) fn set_debug_builds_aside(root: &mut Root) {
    if root.is_beside_release {
        root.superseded.extend(root.artifacts.extract_if(.., |artifact| artifact.is_debug_build));
    }
}

fn sources(root: &Root) -> impl Iterator<Item = u64> {
    root.artifacts.iter().flat_map(|artifact| &artifact.compiles).filter_map(|compile| compile.identity)
}

fn states_a_release(root: &Root) -> bool {
    // A script whose images are all for development is like any other.
    if root.start == Start::Script || root.start == Start::ImageScript && root.images.is_empty() {
        return names::is_for_releasing(&root.path);
    }
    root.start.states_a_release() && !workshops::is_unused(root)
}
