use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    context
        .profilers()
        .filter_map(|(artifact, profiler)| {
            let predicate = format!("{} copies raw stack with every sample", profiler.name);
            let finding = Finding::about(
                artifact,
                profiler.copies_stacks?,
                &predicate,
                "this copies 8 KiB by default, and cuts deeper stacks short",
            );
            Some(finding.with_help(
                "keep frame pointers and use `--call-graph fp`, or run a profiler that unwinds in the kernel",
            ))
        })
        .collect()
}
