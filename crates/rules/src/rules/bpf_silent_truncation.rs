use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    context.each_sampler(|sampler| {
        let (marks, counts) = (
            sampler.unwinders.iter().any(|unwinder| unwinder.marks_cut),
            sampler.unwinders.iter().any(|unwinder| unwinder.counts_cut),
        );
        let lack = match (marks, counts) {
            (true, true) => return None,
            (false, true) => "is not marked, so it looks whole",
            (true, false) => "is not counted",
            (false, false) => "is neither marked nor counted",
        };
        Some(Finding::new(
            sampler.unwinders.first()?.at,
            format!("a stack that is cut short {lack}"),
            "this walk can end before the stack does",
        ))
    })
}
