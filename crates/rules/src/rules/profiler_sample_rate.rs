use fpguard_analyzer::facts::Setting;

use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let limit = context.settings.budget.sample_hz;
    let in_source = context.root.profiler_code.configs.iter().filter_map(|config| match config.rate {
        Setting::Literal(hertz, at) if hertz > limit as f64 => Some(Finding::new(
            at,
            format!("the profiler samples at {hertz} Hz, over {limit}"),
            "this sets the rate",
        )),
        _ => None,
    });
    context
        .profilers()
        .filter_map(|(artifact, profiler)| {
            let rate = profiler.rate.as_ref().filter(|rate| rate.hertz > limit)?;
            let predicate = format!("{} samples at {} Hz, over {limit}", profiler.name, rate.hertz);
            Some(Finding::about(artifact, rate.at, &predicate, "this sets the rate"))
        })
        .chain(in_source)
        .collect()
}
