use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    context
        .profilers()
        .filter_map(|(artifact, profiler)| {
            Some(Finding::about(
                artifact,
                profiler.unlimited_cpu?,
                &format!("{} runs with no CPU limit", profiler.name),
                "this container has none",
            ))
        })
        .collect()
}
