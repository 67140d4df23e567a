use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    context.each_sampler(|sampler| {
        sampler.unbounded_loops.iter().map(|&at| {
            Finding::new(
                at,
                "a loop in sampling code has no bound".to_owned(),
                "no counter is compared with a limit here",
            )
        })
    })
}
