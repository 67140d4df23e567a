use fpguard_analyzer::facts::Constant;

use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let limit = context.settings.budget.instructions;
    context.each_sampler(|sampler| {
        let nest = sampler.heaviest_nest.as_ref().filter(|nest| Constant::product(&nest.factors) > limit)?;
        let factors: Vec<String> = nest.factors.iter().map(|factor| factor.value.to_string()).collect();
        let product = if factors.len() > 1 {
            format!(" = {}", Constant::product(&nest.factors))
        } else {
            String::new()
        };
        let message = format!(
            "loop passes alone may reach {}{product}, over {limit} instructions",
            factors.join(" x ")
        );
        Some(
            Finding::new(nest.at, message, "this is the outermost loop")
                .with_factors(&nest.factors, &["times"]),
        )
    })
}
