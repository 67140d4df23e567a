use fpguard_analyzer::facts::{Config, KernelSetting, Setting};

use super::Context;
use crate::{Budget, Finding, Severity};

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
    let configs = context
        .root
        .profiler_code
        .configs
        .iter()
        .flat_map(|config| in_config(config, &context.settings.budget));
    context.root.kernel_settings.iter().filter_map(lifted_guard).chain(configs).collect()
}

fn in_config(config: &Config, budget: &Budget) -> Vec<Finding> {
    let keys = [
        ("the stack depth", config.depth, budget.native_frames, Severity::Error),
        ("the instruction budget", config.instructions, budget.instructions, Severity::Warning),
        ("the back-off threshold", config.backoff, budget.backoff_us, Severity::Warning),
        ("truncation telemetry", config.telemetry, 1, Severity::Warning),
    ];
    let mut findings: Vec<Finding> = Vec::new();
    for (what, setting, limit, severity) in keys {
        let (at, fault) = match (setting, config.table_strategy) {
            (Setting::Literal(value, at), _) if value > limit as f64 => {
                (at, format!("sets {what} to {value}, over {limit}"))
            }
            (Setting::Literal(value, at), _)
                if value <= 0.0 && (severity == Severity::Error || limit == 1) =>
            {
                (at, format!("switches {what} off"))
            }
            (Setting::Missing, Some((strategy, at)))
                if strategy == "dwarf" || severity == Severity::Error =>
            {
                (at, format!("unwinds with `{strategy}`, and does not set {what}"))
            }
            _ => continue,
        };
        match findings.iter_mut().find(|earlier| earlier.at == at) {
            Some(earlier) => earlier.message += &format!(" or {what}"),
            None => findings.push(
                Finding::new(at, format!("the profiler's config {fault}"), "set here").at_most(severity),
            ),
        }
    }
    findings
}
