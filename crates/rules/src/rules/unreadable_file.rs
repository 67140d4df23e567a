use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let problems = context.root.problems.iter();
    problems
        .map(|problem| {
            Finding::new(
                problem.at,
                format!("this file can't be read in full: {}", problem.cause),
                "verdicts rest on what could be read",
            )
        })
        .collect()
}
