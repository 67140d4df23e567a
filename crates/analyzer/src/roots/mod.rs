//! Finds where evaluation starts, and evaluates each such root.

mod candidates;
mod names;
mod start;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub(crate) use names::{
    is_aside, is_build_environment, is_development_file, is_dockerfile, is_for_development, is_test_framework,
};
pub(crate) use start::Start;

use crate::eval::deploy::links::{ImageKey, Links};
use crate::facts::{Arch, Root};
use crate::source::{Project, SourceFile, path};
use candidates::Candidate;
use start::World;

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
    pub memory: Memory,
}

/// What else an analysis found out, which spares the next one work.
#[derive(Default)]
pub struct Memory {
    examined: candidates::Examined,
    unreported: Vec<Root>,
}

/// A build file that is no root, and that no root reads.
pub struct PassedOver {
    pub path: String,
    pub why: String,
}

pub fn analyze(project: &Project, request: &Request) -> Analysis {
    analyze_again(project, request, Vec::new(), Memory::default(), &[])
}

/// Evaluates only the roots that a change to these files bears on. The request and the list of files must be the same.
pub fn analyze_again(
    project: &Project,
    request: &Request,
    earlier: Vec<Root>,
    memory: Memory,
    changed: &[String],
) -> Analysis {
    let Memory { mut examined, unreported } = memory;
    changed.iter().for_each(|file| drop(examined.remove(file)));
    let has_new_code = changed.iter().any(|file| crate::probe::is_source(file));
    let is_current = |root: &Root| {
        !(changed.iter().any(|file| root.inputs.contains(file)) || has_new_code && root.start.reads_code())
    };
    let mut current: FxHashMap<(String, Start), Root> = earlier
        .into_iter()
        .chain(unreported)
        .filter(is_current)
        .map(|root| ((root.path.clone(), root.start), root))
        .collect();
    let (candidates, mut passed_over) = candidates::find(project, request, &mut examined);
    let mut roots: Vec<Root> = Vec::new();
    let mut reached: BTreeMap<String, Start> = BTreeMap::new();
    let world = World { project, request, images: &Default::default() };
    let mut links: Arc<Links> = Arc::default();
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
        let is_linked_alike = |root: &Root| !root.start.deploys() || root.links.matches(&links);
        let jobs: Vec<(&Candidate, Option<Root>)> = open
            .into_iter()
            .map(|candidate| {
                (
                    candidate,
                    current.remove(&(candidate.path.clone(), candidate.start)).filter(is_linked_alike),
                )
            })
            .collect();
        let is_small = jobs.iter().filter(|(_, known)| known.is_none()).count() < MIN_PARALLEL_ROOTS;
        let evaluate = |(candidate, known): (&Candidate, Option<Root>)| {
            known.unwrap_or_else(|| start::evaluate(world, &candidate.path, candidate.start, &links))
        };
        let evaluated: Vec<Root> = if is_small {
            jobs.into_iter().map(evaluate).collect()
        } else {
            jobs.into_par_iter().with_max_len(1).map(evaluate).collect()
        };
        for root in evaluated {
            reached.extend(
                root.reached.iter().filter_map(|path| Some((path.clone(), candidates::kind_of(path)?))),
            );
            roots.push(root);
        }
    }
    let mut unreported = drop_reached(&mut roots);
    let deployed: BTreeSet<ImageKey> = roots.iter().flat_map(|root| root.deployed.iter().cloned()).collect();
    roots.iter_mut().for_each(|root| supersede(root, |image| deployed.contains(image)));
    let is_asked_for = |file: &String| request.named.iter().any(|named| path::below(named, file).is_some());
    unreported.extend(
        roots.extract_if(.., |root| !is_asked_for(&root.path) && !root.files.iter().any(is_asked_for)),
    );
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
    Analysis { roots, passed_over, memory: Memory { examined, unreported } }
}

/// A file that another root reaches is judged only as reached. Of two that reach each other, one stays.
fn drop_reached(roots: &mut Vec<Root>) -> Vec<Root> {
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
    roots.extract_if(.., |_| indices.next().is_some_and(|index| dropped.contains(&index))).collect()
}

/// Evaluates roots again, in a project whose files may have changed.
pub fn reevaluate(project: &Project, request: &Request, roots: &[&Root]) -> Vec<Root> {
    let world = World { project, request, images: &Default::default() };
    let again = |root: &&Root| {
        let mut again = start::evaluate(world, &root.path, root.start, &root.links);
        supersede(&mut again, |image| {
            root.superseded.iter().any(|artifact| artifact.start_of.as_ref() == Some(image))
        });
        again
    };
    if roots.len() < MIN_PARALLEL_ROOTS {
        roots.iter().map(again).collect()
    } else {
        roots.par_iter().map(again).collect()
    }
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
        [
            "do not edit",
            "generated by",
            "auto-generated",
            "autogenerated",
            "@generated",
            "is generated",
            "was generated",
        ]
        .iter()
        .any(|sign| line.contains(sign))
    })
}
