use fpguard_analyzer::facts::Constant;

use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    context.each_sampler(|sampler| {
        sampler.stack_copies.iter().map(|copy| {
            let amount = if copy.factors.is_empty() {
                "an unknown amount".to_owned()
            } else {
                format!("{} bytes", Constant::product(&copy.factors))
            };
            Finding::new(
                copy.at,
                format!("sampling code copies {amount} of raw stack"),
                "this reads from the stack pointer",
            )
            .with_factors(&copy.factors, &["bytes", "times"])
        })
    })
}
