use fpguard_analyzer::facts::KernelSetting;

use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let frames = context.settings.budget.native_frames;
    let lifted_guard = |KernelSetting { name, value, at }: &KernelSetting| {
        let message = match (name.as_str(), *value) {
            ("perf_event_max_stack", depth) if depth > frames => {
                format!("the kernel may walk {depth} frames for each sample, over {frames}")
            }
            ("perf_cpu_time_max_percent", 0 | 100) => {
                "the kernel no longer throttles sampling that takes too long".to_owned()
            }
            _ => return None,
        };
        Some(Finding::new(*at, message, format!("this sets `kernel.{name}` for the whole node")))
    };
    context.root.kernel_settings.iter().filter_map(lifted_guard).collect()
}
