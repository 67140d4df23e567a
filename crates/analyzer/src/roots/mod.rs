//! Finds where evaluation starts, and evaluates each such root.

mod candidates;
mod names;
mod start;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

pub(crate) use names::{is_aside, is_development_file, is_dockerfile, is_for_development, is_test_framework};
pub(crate) use start::Start;

use crate::eval::deploy::links::{ImageKey, Links};
use crate::facts::{Arch, Root};
use crate::source::{Project, SourceFile, path};
use candidates::Candidate;

/// With fewer roots in a wave, starting threads costs more than it saves.
const MIN_PARALLEL_ROOTS: usize = 3;

pub struct Request<'r> {
    pub arches: &'r [Arch],
    /// The files and folders that the user asked about; an empty path is the whole project.
    pub named: &'r [String],
    /// The file whose `[[build]]` commands are roots.
    pub config: Option<&'r str>,
    pub is_excluded: &'r (dyn Fn(&str) -> bool + Sync),
    /// Whether to record every command, so that two evaluations can be compared.
    pub transcribe: bool,
}

pub struct Analysis {
    pub roots: Vec<Root>,
    pub passed_over: Vec<PassedOver>,
}

/// A build file that is no root, and that no root reads.
pub struct PassedOver {
    pub path: String,
    pub why: String,
}

pub fn analyze(project: &Project, request: &Request) -> Analysis {
    let (candidates, mut passed_over) = candidates::find(project, request);
    let mut roots: Vec<Root> = Vec::new();
    let mut reached: BTreeMap<String, Start> = BTreeMap::new();
    let mut links = Arc::default();
    for wave in candidates.chunk_by(|a, b| a.wave() == b.wave()) {
        if wave[0].start.deploys() {
            let manifests = wave.iter().filter(|candidate| candidate.start == Start::Manifest);
            links = Arc::new(Links::new(project, &roots, manifests.map(|candidate| candidate.path.as_str())));
        }
        let mut open: Vec<&Candidate> = Vec::new();
        for candidate in wave
            .iter()
            .filter(|candidate| candidate.start.is_caller() || !reached.contains_key(&candidate.path))
        {
            match candidates::enclosing_build(candidate, &reached) {
                Some(why) => passed_over.push(PassedOver { path: candidate.path.clone(), why }),
                None => open.push(candidate),
            }
        }
        let evaluate = |candidate: &&Candidate| {
            start::evaluate(project, request, &candidate.path, candidate.start, &links)
        };
        let evaluated: Vec<Root> = if open.len() < MIN_PARALLEL_ROOTS {
            open.iter().map(evaluate).collect()
        } else {
            open.par_iter().map(evaluate).collect()
        };
        for root in evaluated {
            reached.extend(
                root.reached.iter().filter_map(|path| Some((path.clone(), candidates::kind_of(path)?))),
            );
            roots.push(root);
        }
    }
    drop_reached(&mut roots);
    let deployed: BTreeSet<ImageKey> = roots.iter().flat_map(|root| root.deployed.iter().cloned()).collect();
    roots.iter_mut().for_each(|root| supersede(root, |image| deployed.contains(image)));
    let is_asked_for = |file: &String| request.named.iter().any(|named| path::below(named, file).is_some());
    roots.retain(|root| is_asked_for(&root.path) || root.files.iter().any(is_asked_for));
    passed_over.retain(|skipped| {
        is_asked_for(&skipped.path) && roots.iter().all(|root| !root.files.contains(&skipped.path))
    });
    let is_idle = |root: &&Root| {
        root.start == Start::Dockerfile
            && root.artifacts.is_empty()
            && root.superseded.is_empty()
            && root.problems.is_empty()
    };
    passed_over.extend(roots.iter().filter(is_idle).map(|root| PassedOver {
        path: root.path.clone(),
        why: "only for development, or for another platform".to_owned(),
    }));
    passed_over.sort_by(|a, b| a.path.cmp(&b.path));
    Analysis { roots, passed_over }
}

/// A file that another root reaches is judged only as reached. Of two that reach each other, one stays.
fn drop_reached(roots: &mut Vec<Root>) {
    let mut callers: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, root) in roots.iter().enumerate() {
        root.reached
            .iter()
            .filter(|path| **path != root.path)
            .for_each(|path| callers.entry(path).or_default().push(index));
    }
    let mut dropped = BTreeSet::new();
    for (index, root) in roots.iter().enumerate().filter(|(_, root)| !root.start.is_caller()) {
        if callers
            .get(root.path.as_str())
            .is_some_and(|callers| callers.iter().any(|caller| !dropped.contains(caller)))
        {
            dropped.insert(index);
        }
    }
    let mut indices = 0..;
    roots.retain(|_| indices.next().is_none_or(|index| !dropped.contains(&index)));
}

/// Evaluates a root again, in a project whose files may have changed.
pub fn reevaluate(project: &Project, request: &Request, root: &Root) -> Root {
    let mut again = start::evaluate(project, request, &root.path, root.start, &root.links);
    supersede(&mut again, |image| {
        root.superseded.iter().any(|artifact| artifact.start_of.as_ref() == Some(image))
    });
    again
}

/// An image that a manifest runs is judged as it is started there, and not as it would start by itself.
fn supersede(root: &mut Root, is_deployed: impl Fn(&ImageKey) -> bool) {
    let all = std::mem::take(&mut root.artifacts).into_iter().chain(std::mem::take(&mut root.superseded));
    (root.superseded, root.artifacts) =
        all.partition(|artifact| artifact.start_of.as_ref().is_some_and(&is_deployed));
}

/// Whether a file is vendored or generated, so that an edit there would not last.
pub fn is_foreign(file: &SourceFile) -> bool {
    names::is_vendored(file.path()) || is_generated(file)
}

pub fn is_generated(file: &SourceFile) -> bool {
    let mut head = file.content()[file.body_start()..]
        .lines()
        .take(8)
        .filter(|line| line.trim_start().starts_with(['#', '/']))
        .map(str::to_lowercase);
    head.any(|line| {
        ["do not edit", "generated by", "auto-generated", "autogenerated", "@generated", "is generated"]
            .iter()
            .any(|sign| line.contains(sign))
    })
}
