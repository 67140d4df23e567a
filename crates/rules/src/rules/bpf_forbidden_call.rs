use fpguard_analyzer::facts::Harm;

use super::Context;
use crate::{Finding, Severity};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    context.each_sampler(|sampler| {
        sampler.forbidden_calls.iter().map(|call| {
            let (what, severity) = match call.harm {
                Harm::Sleeps => ("may sleep", Severity::Error),
                Harm::Locks => ("takes a lock", Severity::Error),
                Harm::WalksMap => ("walks a whole hash map", Severity::Error),
                Harm::NeedsLibc => ("calls a function that BPF does not have", Severity::Error),
                Harm::Allocates => ("allocates memory", Severity::Warning),
            };
            Finding::new(
                call.at,
                format!("sampling code {what}, with `{}`", call.name),
                "this runs in an interrupt",
            )
            .at_most(severity)
        })
    })
}
