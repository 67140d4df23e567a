use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let limit = context.settings.budget.sample_hz;
    context
        .profilers()
        .filter_map(|(artifact, profiler)| {
            let rate = profiler.rate.as_ref().filter(|rate| rate.hertz > limit)?;
            let predicate = format!("{} samples at {} Hz, over {limit}", profiler.name, rate.hertz);
            Some(Finding::about(artifact, rate.at, &predicate, "this sets the rate"))
        })
        .collect()
}
