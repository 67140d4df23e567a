use super::Context;
use crate::{Finding, Severity};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let in_source = context.root.profiler_code.user_space_unwinding.map(|at| {
        Finding::new(
            at,
            "samples are unwound with DWARF in user space".to_owned(),
            "this is slow for continuous sampling",
        )
        .at_most(Severity::Warning)
    });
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
        .chain(in_source)
        .collect()
}
