use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let report = |at| Finding {
        is_project_wide: true,
        ..Finding::new(
            at,
            "the profiler can't lower its rate under load".to_owned(),
            "nothing changes this frequency later",
        )
    };
    context.root.profiler_code.fixed_rate.map(report).into_iter().collect()
}
