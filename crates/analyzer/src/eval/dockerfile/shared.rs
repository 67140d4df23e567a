//! Many workflows, scripts and Compose files build the same image. It is evaluated once for all of them.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::Request;
use crate::eval::{CHECKOUT, Evaluator};
use crate::facts::{Arch, Root};
use crate::roots::Start;
use crate::source::{Project, Span, Text};

/// What a build made, and whether it looked at the architecture.
type Slot = Arc<OnceLock<(Root, bool)>>;

type Build = (Request, Arch, Slot);

#[derive(Default)]
pub(crate) struct SharedImages(Mutex<FxHashMap<String, Vec<Build>>>);

impl SharedImages {
    /// The images that a change to these files leaves as they are.
    pub fn without(&self, project: &Project, changed: &[String]) -> Self {
        let is_changed = |span: Span| changed.iter().any(|file| file == project.file(span.file).path());
        let holds = |(request, _, slot): &&Build| {
            slot.get().is_some_and(|(built, _)| !changed.iter().any(|file| built.inputs.contains(file)))
                && !request
                    .with_bases()
                    .into_iter()
                    .flat_map(Request::texts)
                    .flat_map(Text::with_sides)
                    .flat_map(Text::all_spans)
                    .any(is_changed)
        };
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept =
            all.iter().map(|(file, builds)| (file.clone(), builds.iter().filter(holds).cloned().collect()));
        Self(Mutex::new(kept.collect()))
    }

    /// Also says whether another root asked for it first.
    fn slot(&self, request: &Request, arch: Arch) -> (Slot, bool) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all.entry(request.file.clone()).or_default();
        let holds_here =
            |built: &Arch, slot: &Slot| *built == arch || slot.get().is_some_and(|(_, looked)| !looked);
        known
            .iter()
            .find(|(other, built, slot)| holds_here(built, slot) && other.is(request))
            .map(|(.., slot)| (slot.clone(), true))
            .unwrap_or_else(|| {
                let slot = Slot::default();
                known.push((request.clone(), arch, slot.clone()));
                (slot, false)
            })
    }
}

/// Builds an image whose context no command has changed, so that its caller has no bearing on it.
/// The caller must not itself be in an image, for which others may be waiting.
pub(super) fn build(evaluator: &mut Evaluator, request: &Request, head: Span) {
    let (arch, _) = evaluator.machine.looked_at();
    let (slot, is_taken) = evaluator.shared.images.slot(request, arch);
    // While another thread builds it, this one takes up other roots.
    while is_taken && slot.get().is_none() && rayon::yield_now() == Some(rayon::Yield::Executed) {}
    let (built, looked) = slot.get_or_init(|| {
        let mut root = Root::new(
            crate::source::path::below(CHECKOUT, &request.file).unwrap_or_default(),
            Start::Dockerfile,
            &evaluator.root.links,
        );
        let mut own = Evaluator::new(
            evaluator.project,
            &mut root,
            evaluator.machine.afresh(),
            evaluator.shared,
            head,
            evaluator.transcribe,
        );
        super::build(&mut own, request);
        let (artifacts, looked) = own.finish();
        root.artifacts = artifacts;
        (root, looked)
    });
    let first = evaluator.root.images.len();
    evaluator.root.absorb(built);
    evaluator.root.images[first..].iter_mut().for_each(|image| image.request.tags.clone_from(&request.tags));
    evaluator.add_artifacts(built.artifacts.clone());
    evaluator.spend(
        built.inputs.len() + built.artifacts.iter().map(|artifact| artifact.compiles.len()).sum::<usize>(),
    );
    if *looked {
        evaluator.machine.note_look();
    }
}
