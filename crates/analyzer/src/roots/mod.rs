//! Finds where evaluation starts, and evaluates each such root.

mod again;
mod alternatives;
mod bundled;
mod candidates;
mod content;
mod environments;
mod generated;
mod image_goals;
mod kind;
mod names;
mod script;
mod start;
mod test_commands;
mod unpublished;
mod unshipped;
mod waves;
mod workshops;

use std::collections::{BTreeMap, BTreeSet};

pub use again::{analyze_again, analyze_again_unless, reevaluate, sample};
pub(crate) use environments::{is_build_environment, is_idle_start};
pub use generated::{generator_of, is_foreign, is_generated};
pub(crate) use kind::Start;
pub(crate) use names::{
    first_word, is_a_chore, is_aside, is_development_file, is_dockerfile, is_for_another_platform,
    is_for_development, is_for_releasing, is_named_for_analysis, is_named_for_tests, is_test_framework,
};
pub(crate) use test_commands::runs_tests;
pub(crate) use unshipped::is_compose_root;

use crate::eval::deploy::links::ImageKey;
use crate::eval::dockerfile::SharedImages;
use crate::eval::{Shared, helm};
use crate::facts::{Arch, Root};
use crate::source::{Project, path};
use candidates::{Candidate, Examined, Kind, MIN_PARALLEL_FILES};
use start::World;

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
    /// Of builds, and of code.
    examined: [Examined; 2],
    unreported: Vec<Root>,
    images: SharedImages,
}

/// A build file that is no root, and that no root reads.
pub struct PassedOver {
    pub path: String,
    pub why: String,
}

pub fn analyze(project: &Project, request: &Request) -> Analysis {
    analyze_with(project, request, Vec::new(), Default::default(), SharedImages::default())
}

/// Evaluates the roots that are not among those `known`.
fn analyze_with(
    project: &Project,
    request: &Request,
    known: Vec<Root>,
    mut examined: [Examined; 2],
    images: SharedImages,
) -> Analysis {
    let shared = Shared { images, ..Shared::default() };
    let world = World { project, request, shared: &shared };
    let (builds, code) = candidates::kinds(project, request);
    let (known_code, known_builds) = known.into_iter().partition(|root| root.start.reads_code());
    let evaluate = |mut all: Vec<Candidate>, kinds: &[Kind], examined: &mut Examined, known: Vec<Root>| {
        let (found, mut passed_over) = candidates::find(project, request, kinds, examined);
        all.extend(found);
        let (roots, beneath) = waves::evaluate(world, &all, known);
        passed_over.extend(beneath);
        (roots, passed_over)
    };
    let [examined_builds, examined_code] = &mut examined;
    let of_builds =
        || evaluate(candidates::configured(project, request), &builds, examined_builds, known_builds);
    let of_code = || evaluate(Vec::new(), &code, examined_code, known_code);
    // No build reaches a profiler's code, so neither has to wait for the other.
    let ((mut roots, mut passed_over), (code_roots, _)) = if code.len() < MIN_PARALLEL_FILES {
        (of_builds(), of_code())
    } else {
        rayon::join(of_builds, of_code)
    };
    roots.extend(code_roots);
    let mut unreported = drop_reached(&mut roots);
    unreported.extend(drop_chart_parts(&mut roots));
    let deployed: BTreeSet<ImageKey> = roots.iter().flat_map(|root| root.deployed.iter().cloned()).collect();
    let published: BTreeSet<ImageKey> =
        roots.iter().flat_map(|root| root.deployed_as_published.iter().cloned()).collect();
    for root in &mut roots {
        // Others pull what a workflow pushes, even if Compose builds a copy and starts that in its own way.
        let replaced = if root.start == Start::Workflow { &published } else { &deployed };
        supersede(root, |image| replaced.contains(image));
    }
    alternatives::mark(&mut roots);
    unpublished::mark(&mut roots, &deployed);
    for root in workshops::extract(&mut roots, request, &deployed) {
        passed_over.push(PassedOver { path: root.path.clone(), why: workshops::REASON.to_owned() });
        unreported.push(root);
    }
    let is_asked_for = |file: &String| request.named.iter().any(|named| path::below(named, file).is_some());
    unreported.extend(
        roots.extract_if(.., |root| !is_asked_for(&root.path) && !root.files.iter().any(is_asked_for)),
    );
    passed_over.retain(|skipped| {
        is_asked_for(&skipped.path) && roots.iter().all(|root| !root.files.contains(&skipped.path))
    });
    passed_over.extend(roots.iter().filter_map(|root| {
        Some(PassedOver { path: root.path.clone(), why: why_it_is_empty(root)?.to_owned() })
    }));
    passed_over.sort_by(|a, b| a.path.cmp(&b.path));
    Analysis { roots, passed_over, memory: Memory { examined, unreported, images: shared.images } }
}

/// For a root from which a user expects an artifact, and that has none.
fn why_it_is_empty(root: &Root) -> Option<&'static str> {
    let is_empty = root.artifacts.is_empty() && root.superseded.is_empty() && root.problems.is_empty();
    match root.start {
        Start::Dockerfile if is_empty => Some("only for development, or for another platform"),
        Start::Chart if is_empty && root.deployed.is_empty() => Some(
            "by default it runs no container, or only images that are judged as built; packed and remote dependencies are not read",
        ),
        _ => None,
    }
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

/// A chart that renders only with the templates of another, which depends on it, is judged there.
fn drop_chart_parts(roots: &mut Vec<Root>) -> Vec<Root> {
    let charts = roots.iter().filter(|root| root.start == Start::Chart);
    let parts: BTreeSet<String> = charts
        .flat_map(|root| {
            root.files.iter().filter(|file| **file != root.path && path::name(file) == helm::MANIFEST)
        })
        .cloned()
        .collect();
    roots.extract_if(.., |root| root.broken_documents > 0 && parts.contains(&root.path)).collect()
}

/// An image that a manifest runs is judged as it is started there, and not as it would start by itself.
fn supersede(root: &mut Root, is_deployed: impl Fn(&ImageKey) -> bool) {
    let all = std::mem::take(&mut root.artifacts).into_iter().chain(std::mem::take(&mut root.superseded));
    (root.superseded, root.artifacts) =
        all.partition(|artifact| artifact.start_of.as_ref().is_some_and(&is_deployed));
}

/// Whether a file may be a root, and is no script.
pub(crate) fn is_build_file(file: &str) -> bool {
    candidates::kind_of(file).is_some_and(|kind| kind != Start::Script)
}
