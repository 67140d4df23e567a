use fpguard_analyzer::edit::{Flag, Refuser};
use fpguard_analyzer::facts::{Compile, Loss};

use super::{C_FAMILY, Context, code_in};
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
    context.losses(C_FAMILY, |code| &code.leaf_frames).into_iter().map(report).collect()
}
