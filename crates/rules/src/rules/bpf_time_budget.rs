use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let limit = context.settings.budget.sample_ns;
    context.each_sampler(|sampler| {
        let untimed = sampler.unwinders.iter().find(|unwinder| !unwinder.aborts_on_time).map(|unwinder| {
            Finding::new(
                unwinder.at,
                "a stack walk never stops for the time that it has taken".to_owned(),
                "no exit of this loop depends on the clock",
            )
            .with_help(&format!(
                "save `bpf_ktime_get_ns()` at the start, and stop once {limit} ns have passed"
            ))
        });
        let allowed = sampler
            .unwinders
            .iter()
            .filter_map(|unwinder| unwinder.time_limit)
            .filter(move |allowed| allowed.value > limit);
        untimed.into_iter().chain(allowed.map(move |allowed| {
            Finding::new(
                allowed.at,
                format!("a stack walk may take {} ns, over {limit}", allowed.value),
                "this is its time limit",
            )
        }))
    })
}
