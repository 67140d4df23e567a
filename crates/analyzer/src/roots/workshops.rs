//! Many Dockerfiles exist for what happens while they are built: a linter runs, or another compiler is tried.
//! Beside an image that is meant to run, such a one does not ship.

use std::collections::BTreeSet;

use super::{Request, Start, names};
use crate::eval::deploy::links::{ImageKey, name_by_place};
use crate::facts::Root;
use crate::source::path;

pub(super) const REASON: &str = "its image starts nothing, and is neither pushed nor deployed";

/// Nothing calls the Dockerfile, its images are only workshops, and it is not named for what is copied out of them.
pub(super) fn is_unused(root: &Root) -> bool {
    root.start == Start::Dockerfile
        && !root.images.is_empty()
        && root.images.iter().all(|image| image.is_workshop)
        && !names::is_for_releasing(&root.path)
}

/// Takes them out, unless they are all that tells how some of the project's code is built.
pub(super) fn extract(roots: &mut Vec<Root>, request: &Request, deployed: &BTreeSet<ImageKey>) -> Vec<Root> {
    let has_real_image = roots.iter().any(|root| {
        root.images
            .iter()
            .any(|image| !image.is_workshop && (image.has_builds || root.start == Start::Workflow))
    });
    if !has_real_image {
        return Vec::new();
    }
    let used = roots.iter().filter(|root| !is_unused(root)).flat_map(|root| &root.images);
    let bases: BTreeSet<String> = used.map(|image| path::name(&image.base).to_owned()).collect();
    let is_named = |file: &str| {
        request.named.iter().any(|named| named == file || !named.is_empty() && named == path::parent(file))
    };
    let is_dispensable = |root: &mut Root| {
        is_unused(root)
            && (root.released_by.is_some() || root.artifacts.iter().all(|artifact| !artifact.has_own_code))
            && !is_named(&root.path)
            && root.images.iter().all(|image| {
                let name = name_by_place(&image.request.file);
                !deployed.contains(&image.key) && !bases.iter().any(|base| base.ends_with(name))
            })
    };
    roots.extract_if(.., is_dispensable).collect()
}
