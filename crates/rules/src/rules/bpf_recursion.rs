use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    context.each_sampler(|sampler| {
        sampler.recursion.as_ref().map(|(at, cycle)| {
            let names: Vec<&str> = cycle.iter().chain(cycle.first()).map(String::as_str).collect();
            Finding::new(
                *at,
                format!("sampling code calls itself: {}", names.join(" -> ")),
                "this call closes the cycle",
            )
        })
    })
}
