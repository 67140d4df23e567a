use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    context.each_sampler(|sampler| {
        sampler.uncounted_drops.iter().map(|&at| {
            Finding::new(
                at,
                "a sample that can't be stored is lost without a trace".to_owned(),
                "nothing counts a failure of this call",
            )
        })
    })
}
