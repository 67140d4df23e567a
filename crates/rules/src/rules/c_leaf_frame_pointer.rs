use std::hash::Hash;

use fpguard_analyzer::edit::{Flag, Refuser};
use fpguard_analyzer::facts::{Artifact, Code, Compile, Loss, Outcome};
use rustc_hash::FxHashSet;

use super::{C_FAMILY, Context, code_in, distinct_losses};
use crate::{Finding, Remedy};

pub(super) const NAME: &str = "c-leaf-frame-pointer";
pub(super) const FLAG: &str = "-mno-omit-leaf-frame-pointer";

/// GCC refuses it on most other processors.
pub(super) fn flag(compile: &Compile) -> Flag {
    Flag { word: FLAG, guard: Some(("LEAF", Refuser::Driver, compile.compiler.clone())) }
}

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let report = |(artifact, compile, loss): (_, &Compile, &Loss)| {
        let predicate =
            format!("{} has no frame pointers in leaf functions", code_in(artifact, compile, loss));
        // Whoever wrote the omit also knows that the compiler takes its opposite.
        let flip = Remedy::replace(loss, &[FLAG]).map(|flip| flip.safe_if(false));
        Finding::of_loss(
            artifact,
            loss,
            &predicate,
            &format!("on aarch64, leaf functions need `{FLAG}` as well"),
        )
        .with_help("a sample in such a function does not show its direct caller")
        .with_remedies(flip)
        .with_remedies(loss.sites.iter().map(|site| Remedy::add(site, &[flag(compile)])))
    };
    // Leaf frames matter only once the others are kept, on each architecture that the command is run for.
    let is_unkept = |code: &Code| !matches!(code.frames, Outcome::Kept);
    let mut unkept = FxHashSet::default();
    for (artifact, compile) in context.compiles(C_FAMILY) {
        unkept.extend(
            compile
                .code
                .iter()
                .filter(|code| is_unkept(code))
                .map(|code| (call(artifact, compile), code.arch)),
        );
    }
    let kept = context.compiles(C_FAMILY).filter(|(artifact, compile)| {
        context.settings.arches.iter().all(|&arch| match compile.code.iter().find(|code| code.arch == arch) {
            Some(own) => !is_unkept(own),
            None => !unkept.contains(&(call(artifact, compile), arch)),
        })
    });
    distinct_losses(kept, |code| &code.leaf_frames).into_iter().map(report).collect()
}

/// What the compiles of one file for several architectures have in common.
fn call<'c>(artifact: &'c Artifact, compile: &'c Compile) -> impl Hash + Eq + use<'c> {
    (artifact.at, &artifact.name, compile.command.at, &compile.source)
}
