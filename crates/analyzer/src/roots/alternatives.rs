//! A build that nothing calls is only presumed to ship. The presumption is weak if an image or a release job builds
//! the same code in another way.

use rustc_hash::FxHashMap;

use crate::facts::Root;

pub(super) fn mark(roots: &mut [Root]) {
    let sources = |root: &Root| -> Vec<u64> {
        let compiles = root.artifacts.iter().flat_map(|artifact| &artifact.compiles);
        compiles.filter_map(|compile| compile.identity).collect()
    };
    let mut released: FxHashMap<u64, usize> = FxHashMap::default();
    for (index, root) in roots.iter().enumerate().filter(|(_, root)| root.start.states_a_release()) {
        sources(root).into_iter().for_each(|source| _ = released.entry(source).or_insert(index));
    }
    for index in 0..roots.len() {
        let own = if roots[index].start.states_a_release() { Vec::new() } else { sources(&roots[index]) };
        let releases: Vec<usize> = own.iter().filter_map(|source| released.get(source).copied()).collect();
        let release = releases.first().filter(|_| releases.len() * 2 > own.len());
        roots[index].released_by = release.map(|&release| roots[release].path.clone());
    }
}
