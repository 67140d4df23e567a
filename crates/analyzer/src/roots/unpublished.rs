//! A project whose workflows publish has said what it ships. What they leave out may well be for a test, or out of use.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Start;
use crate::eval::deploy::links::ImageKey;
use crate::facts::Root;
use crate::source::path;

pub(super) fn mark(roots: &mut [Root], deployed: &BTreeSet<ImageKey>) {
    let (mut by_folder, mut any) = (FxHashMap::<String, String>::default(), None);
    for workflow in roots.iter().filter(|root| root.start == Start::Workflow) {
        for image in &workflow.images {
            by_folder.entry(path::parent(&image.key.0).to_owned()).or_insert_with(|| workflow.path.clone());
            any.get_or_insert_with(|| workflow.path.clone());
        }
    }
    for root in roots {
        let folder = path::parent(&root.path);
        let publisher = match root.start {
            Start::Dockerfile if root.images.iter().all(|image| !deployed.contains(&image.key)) => {
                by_folder.get(folder)
            }
            Start::Cargo | Start::CMake | Start::GoModule if !matches!(folder, "" | "src") => any.as_ref(),
            _ => None,
        };
        root.left_out_by = publisher.cloned();
    }
}
