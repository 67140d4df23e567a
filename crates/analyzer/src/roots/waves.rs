//! Evaluates candidates a wave at a time, since what one wave reaches is no root in the next.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::{self, Candidate};
use super::start::{self, World};
use super::{PassedOver, Start};
use crate::eval::deploy::links::Links;
use crate::facts::Root;

/// With fewer roots in a wave, starting threads costs more than it saves.
pub(super) const MIN_PARALLEL_ROOTS: usize = 3;

/// The roots, and the candidates that lie beneath one of them.
pub(super) fn evaluate(
    world: World,
    candidates: &[Candidate],
    known: Vec<Root>,
) -> (Vec<Root>, Vec<PassedOver>) {
    let mut known: FxHashMap<(String, Start), Root> =
        known.into_iter().map(|root| ((root.path.clone(), root.start), root)).collect();
    let (mut roots, mut passed_over): (Vec<Root>, _) = (Vec::new(), Vec::new());
    let mut reached: BTreeMap<String, Start> = BTreeMap::new();
    let mut links: Arc<Links> = Arc::default();
    for wave in candidates.chunk_by(|a, b| a.wave() == b.wave()) {
        if wave[0].start.deploys() {
            let manifests = wave.iter().filter(|candidate| candidate.start == Start::Manifest);
            links = Arc::new(Links::new(
                world.project,
                &roots,
                manifests.map(|candidate| candidate.path.as_str()),
            ));
        }
        let is_linked_alike = |root: &Root| !root.start.deploys() || root.links.matches(&links);
        let mut jobs: Vec<(&Candidate, Option<Root>)> = Vec::new();
        for candidate in wave
            .iter()
            .filter(|candidate| candidate.start.is_caller() || !reached.contains_key(&candidate.path))
        {
            match candidates::enclosing_build(candidate, &reached) {
                Some(why) => passed_over.push(PassedOver { path: candidate.path.clone(), why }),
                None => jobs.push((
                    candidate,
                    known.remove(&(candidate.path.clone(), candidate.start)).filter(is_linked_alike),
                )),
            }
        }
        let is_small = jobs.iter().filter(|(_, known)| known.is_none()).count() < MIN_PARALLEL_ROOTS;
        let evaluate = |(candidate, known): (&Candidate, Option<Root>)| {
            known.unwrap_or_else(|| start::evaluate(world, &candidate.path, candidate.start, &links))
        };
        let evaluated: Vec<Root> = if is_small {
            jobs.into_iter().map(evaluate).collect()
        } else {
            jobs.into_par_iter().with_max_len(1).map(evaluate).collect()
        };
        // One that another calls will be judged only as called, and may then reach less.
        let called: FxHashSet<&String> = (evaluated.iter())
            .flat_map(|root| root.reached.iter().filter(|path| **path != root.path))
            .collect();
        for root in evaluated.iter().filter(|root| root.start.is_caller() || !called.contains(&root.path)) {
            reached.extend(
                root.reached.iter().filter_map(|path| Some((path.clone(), candidates::kind_of(path)?))),
            );
        }
        roots.extend(evaluated);
    }
    (roots, passed_over)
}
