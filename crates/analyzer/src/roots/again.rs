//! Evaluation after the content of some files has changed.

use rayon::prelude::*;

use super::start::{self, World};
use super::waves::MIN_PARALLEL_ROOTS;
use super::{Analysis, Memory, Request, analyze_with, supersede};
use crate::eval::{Shared, helm};
use crate::facts::Root;
use crate::source::{Project, path};

/// About as many steps as pass between two keystrokes.
const QUICK_STEPS: usize = 100_000;

fn is_outdated(root: &Root, changed: &[String]) -> bool {
    changed.iter().any(|file| {
        root.inputs.contains(file) || root.start.reads_code() && crate::probe::may_hold_clues(file)
    })
}

/// Whether it gives the same result whatever other roots find.
fn stands_alone(root: &Root) -> bool {
    !root.start.deploys() && !root.start.reads_code()
}

/// Evaluates only the roots that a change to these files bears on. The request and the list of files must be the same.
pub fn analyze_again(
    project: &Project,
    request: &Request,
    earlier: Vec<Root>,
    memory: Memory,
    changed: &[String],
) -> Analysis {
    let memory = Memory { images: memory.images.without(project, changed), ..memory };
    complete(project, request, earlier, memory, changed, Vec::new())
}

/// The same as `analyze_again`. If `should_stop` says so in time, it gives up, and leaves what it was given as it is.
pub fn analyze_again_unless(
    project: &Project,
    request: &Request,
    earlier: &mut Vec<Root>,
    memory: &mut Memory,
    changed: &[String],
    should_stop: &(dyn Fn() -> bool + Sync),
) -> Option<Analysis> {
    let all = earlier.iter().chain(&memory.unreported);
    let due: Vec<&Root> = all.filter(|root| stands_alone(root) && is_outdated(root, changed)).collect();
    let shared = Shared {
        images: memory.images.without(project, changed),
        should_stop: Some(should_stop),
        ..Shared::default()
    };
    let fresh = evaluate(World { project, request, shared: &shared }, &due);
    if should_stop() {
        return None;
    }
    let memory = Memory { images: shared.images, ..std::mem::take(memory) };
    Some(complete(project, request, std::mem::take(earlier), memory, changed, fresh))
}

fn complete(
    project: &Project,
    request: &Request,
    earlier: Vec<Root>,
    Memory { mut examined, unreported, images }: Memory,
    changed: &[String],
    mut fresh: Vec<Root>,
) -> Analysis {
    for known in &mut examined {
        changed.iter().for_each(|file| drop(known.remove(file)));
        // The scripts and tests beside a Compose file tell whether it is for tests.
        for script in changed.iter().filter(|file| super::unshipped::may_run_compose(file)) {
            known.retain(|file, _| path::parent(file) != path::parent(script));
        }
        // A chart tells which of those beneath it are its parts, and a crate or module whether they are the project's own.
        for manifest in
            changed.iter().filter(|file| matches!(path::name(file), helm::MANIFEST | "Cargo.toml" | "go.mod"))
        {
            known.retain(|file, _| path::below(path::parent(manifest), file).is_none());
        }
        // A licence decides for other files whether they are vendored.
        if changed.iter().any(|file| super::bundled::is_licence(file)) {
            known.clear();
        }
    }
    fresh.extend(earlier.into_iter().chain(unreported).filter(|root| !is_outdated(root, changed)));
    analyze_with(project, request, fresh, examined, images)
}

/// If the roots that these files bear on take long, the quickest of them: enough to read each file once.
pub fn sample<'r>(roots: &'r [Root], changed: &[String]) -> Option<Vec<&'r Root>> {
    let mut due: Vec<&Root> = roots.iter().filter(|root| is_outdated(root, changed)).collect();
    due.sort_by_key(|root| (root.artifacts.is_empty(), root.steps));
    let is_first_reader = |index: usize| {
        changed.iter().any(|file| due.iter().position(|root| root.files.contains(file)) == Some(index))
    };
    let (chosen, left): (Vec<usize>, Vec<usize>) = (0..due.len()).partition(|&index| is_first_reader(index));
    let steps = |indices: &[usize]| indices.iter().map(|&index| due[index].steps).sum::<usize>();
    (steps(&left) > QUICK_STEPS.max(steps(&chosen)))
        .then(|| chosen.into_iter().map(|index| due[index]).collect())
}

/// Evaluates roots again, in a project whose files may have changed.
pub fn reevaluate(project: &Project, request: &Request, roots: &[&Root]) -> Vec<Root> {
    evaluate(World { project, request, shared: &Shared::default() }, roots)
}

impl Memory {
    /// Like `reevaluate`, but it builds no image again that the change leaves alone. Gives what to remember if the change stays.
    pub fn reevaluate(
        &self,
        project: &Project,
        request: &Request,
        roots: &[&Root],
        changed: &[String],
    ) -> (Vec<Root>, Memory) {
        let shared = Shared { images: self.images.without(project, changed), ..Shared::default() };
        let roots = evaluate(World { project, request, shared: &shared }, roots);
        (roots, Memory { images: shared.images, ..Memory::default() })
    }
}

fn evaluate(world: World, roots: &[&Root]) -> Vec<Root> {
    let again = |root: &&Root| {
        let mut again = start::evaluate(world, &root.path, root.start, &root.links);
        supersede(&mut again, |image| {
            root.superseded.iter().any(|artifact| artifact.start_of.as_ref() == Some(image))
        });
        again.released_by.clone_from(&root.released_by);
        again.left_out_by.clone_from(&root.left_out_by);
        again.is_beside_release = root.is_beside_release;
        super::alternatives::set_debug_builds_aside(&mut again);
        again
    };
    if roots.len() < MIN_PARALLEL_ROOTS {
        roots.iter().map(again).collect()
    } else {
        roots.par_iter().with_max_len(1).map(again).collect()
    }
}
