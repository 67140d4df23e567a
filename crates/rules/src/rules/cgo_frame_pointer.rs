use fpguard_analyzer::facts::{Language, Loss};

use super::Context;
use crate::{Finding, Remedy};

const FLAG: &str = "-fno-omit-frame-pointer";

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let report = |(artifact, _, loss): (_, _, &Loss)| {
        Finding::of_loss(
            artifact,
            loss,
            "the C half of this Go program is built without frame pointers",
            "cgo optimises, and no flag keeps them",
        )
        .with_remedies(Remedy::replace(loss, &[FLAG]).map(|flip| flip.safe_if(false)))
        .with_remedies(loss.sites.iter().map(|site| Remedy::add(site, &[FLAG.into()])))
    };
    context.losses(&[Language::Cgo], |code| &code.frames).into_iter().map(report).collect()
}
