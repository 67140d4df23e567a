//! One model of BPF C: finds the programs that sample stacks, and what they do.

mod constants;
mod expressions;
mod hazards;
mod loops;
mod preprocess;
mod reporting;
mod unit;
mod unwinders;

use super::Clue;
use super::facts::{Constant, Nest, Runs, Sampler};
use crate::eval::Evaluator;
use crate::source::SourceFile;
use crate::syntax::c::Function;
use expressions::{calls, mentions};
use loops::Bound;
use unit::Unit;

/// Programs of these types are judged only if they walk a stack themselves.
const TRACING: &[&str] = &[
    "kprobe",
    "kretprobe",
    "ksyscall",
    "uprobe",
    "uretprobe",
    "usdt",
    "tracepoint",
    "tp",
    "raw_tp",
    "raw_tracepoint",
    "fentry",
    "fexit",
];
const USER_STACK: u64 = 256;
const USER_BUILD_ID: u64 = 2048;
const MAX_NESTED_LOOPS: usize = 3;

pub(crate) fn examine(evaluator: &mut Evaluator, file: &SourceFile) {
    let preprocessed = preprocess::run(evaluator, file);
    let unit = Unit::new(&preprocessed);
    let mut samplers: Vec<Sampler> = Vec::new();
    for entry in &unit.functions {
        let section = entry.section.as_deref().unwrap_or_default();
        let takes_event =
            entry.parameters.iter().any(|parameter| mentions(parameter, &["bpf_perf_event_data"]));
        let is_timed = section.starts_with("perf_event")
            || takes_event && (entry.section.is_some() || !unit.is_called(entry));
        if is_timed || TRACING.iter().any(|kind| section.starts_with(kind)) {
            let program: Vec<&Function> = std::iter::once(entry).chain(unit.reach(entry.body)).collect();
            let loops: usize =
                program.iter().map(|function| unit.loops(function, &function.statements).len()).sum();
            // Each loop is followed into all that it calls.
            evaluator.visit(Some(entry.name.span));
            if evaluator
                .spend(program.iter().map(|function| function.body.len()).sum::<usize>() * (1 + loops) / 16)
            {
                samplers.extend(sampler(evaluator, &unit, &program, is_timed));
            }
        }
    }
    if samplers.iter().any(|sampler| !sampler.unwinders.is_empty()) {
        samplers.iter_mut().for_each(|sampler| sampler.kernel_stack_only = None);
    }
    evaluator.root.profiler_code.samplers = samplers;
}

fn sampler<'t>(
    evaluator: &Evaluator,
    unit: &Unit<'t>,
    program: &[&Function<'t>],
    is_timed: bool,
) -> Option<Sampler> {
    let loops: Vec<_> =
        program.iter().flat_map(|function| unit.loops(function, &function.statements)).collect();
    let clue = |clue: Clue| evaluator.root.links.clues.holds(evaluator.project, clue);
    let mut unwinders: Vec<_> = loops
        .iter()
        .filter_map(|site| site.unwinder(program, evaluator.project.file(site.inner.at.file).path()))
        .collect();
    for unwinder in unwinders.iter_mut().filter(|unwinder| unwinder.marks_cut && !unwinder.counts_cut) {
        unwinder.counts_cut = clue(Clue::CountsTruncation);
    }
    (is_timed || !unwinders.is_empty()).then_some(())?;
    let mut sampler = Sampler::new(program[0].name.text.to_string(), program[0].name.span);
    sampler.forbidden_calls = program.iter().flat_map(|function| unit.forbidden_calls(function)).collect();
    sampler.stack_copies = program.iter().flat_map(|function| unit.stack_copies(function)).collect();
    let is_helper = |name: &str| matches!(name, "bpf_get_stack" | "bpf_get_stackid" | "get_stackid");
    let helpers: Vec<_> = program
        .iter()
        .flat_map(|&function| calls(function.body, is_helper).map(move |call| (function, call)))
        .collect();
    if helpers.is_empty() && unwinders.is_empty() && sampler.stack_copies.is_empty() {
        return Some(sampler);
    }
    let flags = |(function, call): &(&Function<'t>, expressions::Call)| {
        Some(unit.constant(call.arguments.last()?, function)?.value)
    };
    let hands_over = program.iter().any(|function| mentions(function.body, unwinders::TAIL_CALLS));
    let takes_no_user_stack = !hands_over
        && sampler.stack_copies.is_empty()
        && helpers.iter().all(|helper| flags(helper).is_some_and(|flags| flags & USER_STACK == 0));
    sampler.kernel_stack_only =
        helpers.first().filter(|_| takes_no_user_stack).map(|(_, call)| call.name.span);
    for helper @ (function, call) in helpers.iter().filter(|(_, call)| call.name.is("bpf_get_stack")) {
        let bytes = call
            .arguments
            .get(2)
            .and_then(|size| unit.constant(size, function))
            .filter(|_| flags(helper).is_none_or(|flags| flags & USER_BUILD_ID == 0));
        sampler.helper_depths.extend(bytes.map(|bytes| Constant { value: bytes.value / 8, ..bytes }));
    }
    sampler.unbounded_loops =
        loops.iter().filter(|site| matches!(site.bound(), Bound::None)).map(|site| site.inner.at).collect();
    let nest = |site: &loops::Site| {
        let runs = unwinders.iter().find_map(|unwinder| {
            if let Runs::Counted(runs) = unwinder.runs {
                (unwinder.at == site.inner.at).then_some(runs)
            } else {
                None
            }
        });
        Nest {
            at: site.inner.at,
            factors: site.nested_trips(MAX_NESTED_LOOPS).into_iter().chain(runs).collect(),
        }
    };
    sampler.heaviest_nest = loops.iter().rev().map(nest).max_by_key(|nest| Constant::product(&nest.factors));
    sampler.recursion = unit.recursion(program);
    sampler.dwarf_interpreter = unit.dwarf_interpreter(program);
    sampler.sframe_fault = unit
        .sframe_fault(program)
        .filter(|(_, fault)| *fault == super::facts::SframeFault::WrongMagic || !clue(Clue::ChecksSframe));
    sampler.uncounted_drops =
        program.iter().flat_map(|function| reporting::uncounted_drops(unit, function)).collect();
    sampler.unwinders = unwinders;
    Some(sampler)
}
