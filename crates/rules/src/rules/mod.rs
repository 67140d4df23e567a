//! One file per rule. A rule reads facts and says what to add where; it never sees source text.

mod bpf_dwarf_interpreter;
mod bpf_forbidden_call;
mod bpf_frame_ceiling;
mod bpf_instruction_budget;
mod bpf_recursion;
mod bpf_sframe_header;
mod bpf_silent_truncation;
mod bpf_stack_copy;
mod bpf_time_budget;
mod bpf_unbounded_loop;
mod bpf_uncounted_drop;
mod bpf_user_stack;
mod c_frame_pointer;
mod c_leaf_frame_pointer;
mod cgo_frame_pointer;
mod debug_info_in_image;
mod forced_frame_pointer;
mod jvm_frame_pointer;
mod musl_libc;
mod node_native_stack;
mod node_perf_map_unwritable;
mod profiler_cpu_limit;
mod profiler_dwarf_unwinding;
mod profiler_sample_rate;
mod profiler_static_rate;
mod profiler_unwind_budget;
mod rejected_flag;
mod rust_frame_pointer;
mod sframe_missing;
mod strip_symbols;
mod undecided;
mod unreadable_file;
mod unwind_tables_removed;

use fpguard_analyzer::facts::{
    Artifact, Cause, Code, Compile, Language, Launch, Loss, Outcome, Profiler, Root, Runtime, Sampler, Strip,
};
use rustc_hash::FxHashSet;

use crate::{Finding, Settings, Severity, Strategy};

pub struct Rule {
    pub name: &'static str,

    defaults: [Option<Severity>; 3],
    pub(crate) check: fn(&Context) -> Vec<Finding>,
    /// The rule whose finding at the same place makes this one's redundant.
    pub(crate) covered_by: Option<&'static str>,
}

const E: Option<Severity> = Some(Severity::Error);
const W: Option<Severity> = Some(Severity::Warning);
const N: Option<Severity> = Some(Severity::Note);
const OFF: Option<Severity> = None;

macro_rules! rule {
    ($name:literal, $module:ident, $defaults:expr) => {
        Rule { name: $name, defaults: $defaults, check: $module::check, covered_by: None }
    };
}

/// The defaults are for the strategies frame-pointer, eh-frame and sframe.
pub const RULES: &[Rule] = &[
    rule!("c-frame-pointer", c_frame_pointer, [E, OFF, OFF]),
    Rule {
        covered_by: Some("c-frame-pointer"),
        ..rule!("c-leaf-frame-pointer", c_leaf_frame_pointer, [W, OFF, OFF])
    },
    rule!("rust-frame-pointer", rust_frame_pointer, [E, OFF, E]),
    rule!("cgo-frame-pointer", cgo_frame_pointer, [E, OFF, OFF]),
    rule!("jvm-frame-pointer", jvm_frame_pointer, [E, OFF, E]),
    rule!("node-native-stack", node_native_stack, [W, OFF, W]),
    rule!("node-perf-map-unwritable", node_perf_map_unwritable, [E, E, E]),
    rule!("musl-libc", musl_libc, [W, OFF, OFF]),
    rule!("strip-symbols", strip_symbols, [W, W, W]),
    rule!("unwind-tables-removed", unwind_tables_removed, [W, E, E]),
    rule!("rejected-flag", rejected_flag, [E, E, E]),
    Rule {
        covered_by: Some("unwind-tables-removed"),
        ..rule!("sframe-missing", sframe_missing, [OFF, OFF, E])
    },
    rule!("debug-info-in-image", debug_info_in_image, [OFF, OFF, E]),
    rule!("forced-frame-pointer", forced_frame_pointer, [OFF, OFF, N]),
    rule!("bpf-unbounded-loop", bpf_unbounded_loop, [E, E, E]),
    rule!("bpf-recursion", bpf_recursion, [E, E, E]),
    rule!("bpf-frame-ceiling", bpf_frame_ceiling, [E, E, E]),
    rule!("bpf-time-budget", bpf_time_budget, [W, W, W]),
    rule!("bpf-instruction-budget", bpf_instruction_budget, [W, W, W]),
    rule!("bpf-forbidden-call", bpf_forbidden_call, [E, E, E]),
    rule!("bpf-silent-truncation", bpf_silent_truncation, [W, W, W]),
    rule!("bpf-stack-copy", bpf_stack_copy, [E, E, E]),
    rule!("bpf-user-stack", bpf_user_stack, [W, W, W]),
    rule!("bpf-dwarf-interpreter", bpf_dwarf_interpreter, [E, E, E]),
    rule!("bpf-sframe-header", bpf_sframe_header, [E, E, E]),
    rule!("bpf-uncounted-drop", bpf_uncounted_drop, [N, N, N]),
    rule!("profiler-dwarf-unwinding", profiler_dwarf_unwinding, [E, W, E]),
    rule!("profiler-unwind-budget", profiler_unwind_budget, [E, E, E]),
    rule!("profiler-sample-rate", profiler_sample_rate, [W, W, W]),
    rule!("profiler-static-rate", profiler_static_rate, [N, N, N]),
    rule!("profiler-cpu-limit", profiler_cpu_limit, [N, N, N]),
    rule!("undecided", undecided, [N, N, N]),
    rule!("unreadable-file", unreadable_file, [W, W, W]),
    // Only the engine knows what a comment hid.
    Rule { name: crate::ignores::UNUSED, defaults: [W, W, W], check: |_| Vec::new(), covered_by: None },
];

impl Rule {
    pub fn default(&self, strategy: Strategy) -> Option<Severity> {
        self.defaults[strategy as usize]
    }
}

pub(crate) struct Context<'c> {
    pub root: &'c Root,
    pub settings: &'c Settings,
}

const C_FAMILY: &[Language] = &[Language::C, Language::Cxx];

impl<'c> Context<'c> {
    fn compiles(
        &self,
        languages: &'c [Language],
    ) -> impl Iterator<Item = (&'c Artifact, &'c Compile)> + use<'c> {
        let all = self
            .root
            .artifacts
            .iter()
            .flat_map(|artifact| artifact.compiles.iter().map(move |compile| (artifact, compile)));
        all.filter(|(_, compile)| languages.contains(&compile.language))
    }

    /// Each distinct way in which code of these languages loses one property.
    fn losses(
        &self,
        languages: &'c [Language],
        property: fn(&Code) -> &Outcome,
    ) -> Vec<(&'c Artifact, &'c Compile, &'c Loss)> {
        distinct_losses(self.compiles(languages), property)
    }

    fn launch_losses(&self, runtime: Runtime) -> impl Iterator<Item = (&'c Artifact, &'c Loss)> + use<'c> {
        let of_runtime = move |launch: &&Launch| launch.runtime == runtime;
        self.root.artifacts.iter().flat_map(move |artifact| {
            artifact
                .launches
                .iter()
                .filter(of_runtime)
                .filter_map(move |launch| Some((artifact, launch.profiling.loss()?)))
        })
    }

    fn each_sampler<I: IntoIterator<Item = Finding>>(
        &self,
        check: impl Fn(&'c Sampler) -> I,
    ) -> Vec<Finding> {
        self.root.profiler_code.samplers.iter().flat_map(check).collect()
    }

    fn profilers(&self) -> impl Iterator<Item = (&'c Artifact, &'c Profiler)> + use<'c> {
        self.root
            .artifacts
            .iter()
            .flat_map(|artifact| artifact.profilers.iter().map(move |profiler| (artifact, profiler)))
    }

    fn strips(&self) -> impl Iterator<Item = (&'c Artifact, &'c Strip)> + use<'c> {
        self.root
            .artifacts
            .iter()
            .flat_map(|artifact| artifact.strips.iter().map(move |strip| (artifact, strip)))
    }
}

fn distinct_losses<'c>(
    compiles: impl Iterator<Item = (&'c Artifact, &'c Compile)>,
    property: fn(&Code) -> &Outcome,
) -> Vec<(&'c Artifact, &'c Compile, &'c Loss)> {
    let mut seen = FxHashSet::default();
    let all = compiles.flat_map(|(artifact, compile)| {
        compile.code.iter().filter_map(move |code| Some((artifact, compile, property(code).loss()?)))
    });
    all.filter(|(artifact, compile, loss)| {
        seen.insert((
            artifact.at,
            &artifact.name,
            compile.command.at,
            &compile.folder,
            compile.language,
            compile.command.variables.first().map(|(name, _)| name),
            loss.at,
        ))
    })
    .collect()
}

/// Names the code that a loss is about, with its folder if other folders are spared.
fn code_in(artifact: &Artifact, compile: &Compile, loss: &Loss) -> String {
    let elsewhere = || artifact.compiles.iter().filter(|other| other.folder != compile.folder);
    let shares_loss = |other: &Compile| {
        let mut outcomes = other
            .code
            .iter()
            .flat_map(|code| [&code.frames, &code.leaf_frames, &code.unwind_tables, &code.sframe]);
        C_FAMILY.contains(&other.language)
            && outcomes.any(|outcome| outcome.loss().is_some_and(|its| its.at == loss.at))
    };
    let has_both =
        artifact.compiles.iter().any(|other| other.language != compile.language && shares_loss(other));
    let language = match loss.cause {
        Cause::Unseen(_) => "C or C++",
        _ if has_both => "C and C++",
        _ => compile.language.name(),
    };
    if !compile.folder.is_empty() && elsewhere().next().is_some() && !elsewhere().any(shares_loss) {
        format!("{language} code in {}", compile.folder)
    } else {
        format!("{language} code")
    }
}
