use fpguard_analyzer::facts::{Constant, Runs, Unwinder};

use super::Context;
use crate::{Finding, Severity};

/// The kernel's limit on tail calls in one chain.
const MAX_TAIL_CALLS: u64 = 33;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let budget = &context.settings.budget;
    context.each_sampler(|sampler| {
        let helpers =
            sampler.helper_depths.iter().filter(|depth| depth.value > budget.native_frames).map(|depth| {
                Finding::new(
                    depth.at,
                    format!("`bpf_get_stack` may take {} frames, over {}", depth.value, budget.native_frames),
                    "a frame takes 8 of these bytes",
                )
            });
        let walks = sampler.unwinders.iter().filter_map(|unwinder| match unwinder.is_interpreted {
            true => Some(
                too_deep(unwinder, "an interpreter's", budget.interpreted_frames)?.at_most(Severity::Warning),
            ),
            false => too_deep(unwinder, "a native", budget.native_frames),
        });
        helpers.chain(walks).collect::<Vec<_>>()
    })
}

fn too_deep(unwinder: &Unwinder, kind: &str, limit: u64) -> Option<Finding> {
    let (runs, unit) = match unwinder.runs {
        Runs::Once => (None, ""),
        Runs::Counted(runs) => (Some(runs), "tail calls"),
        Runs::Assumed(at) => {
            (Some(Constant { value: MAX_TAIL_CALLS, at }), "tail calls (assumed, as no counter guards them)")
        }
    };
    let mut factors: Vec<Constant> = std::iter::once(unwinder.frames_per_run?).chain(runs).collect();
    if let Some(guard) = unwinder.depth_guard.filter(|guard| guard.value < Constant::product(&factors)) {
        factors = vec![guard];
    }
    let depth = Some(Constant::product(&factors)).filter(|&depth| depth > limit)?;
    let arithmetic = match factors[..] {
        [frames, runs] => format!("{} frames x {} {unit} = {depth}", frames.value, runs.value),
        _ => format!("{depth} frames"),
    };
    Some(
        Finding::new(
            unwinder.at,
            format!("{kind} stack walk may reach {arithmetic}, over {limit}"),
            "this loop appends the frames",
        )
        .with_factors(&factors, &["frames", unit]),
    )
}
