//! What a profiler's own source code shows.

use crate::source::Span;

#[derive(Debug, Default)]
pub struct ProfilerCode {
    pub samplers: Vec<Sampler>,
    pub configs: Vec<Config>,
    /// Where samples are unwound with DWARF in user space.
    pub user_space_unwinding: Option<Span>,
    /// Where a rate is set that nothing in the project can lower.
    pub fixed_rate: Option<Span>,
}

/// A number, and the place that decides it.
#[derive(Clone, Copy, Debug)]
pub struct Constant {
    pub value: u64,
    pub at: Span,
}

impl Constant {
    pub fn product(factors: &[Constant]) -> u64 {
        factors.iter().fold(1, |product, factor| product.saturating_mul(factor.value))
    }
}

/// A BPF program that runs on a timer, or walks a stack.
#[derive(Debug)]
pub struct Sampler {
    pub name: String,
    pub at: Span,
    pub unwinders: Vec<Unwinder>,
    pub unbounded_loops: Vec<Span>,
    /// A call that closes a cycle, and the functions on that.
    pub recursion: Option<(Span, Vec<String>)>,
    /// How many frames each call of `bpf_get_stack` has room for.
    pub helper_depths: Vec<Constant>,
    pub heaviest_nest: Option<Nest>,
    pub forbidden_calls: Vec<ForbiddenCall>,
    pub stack_copies: Vec<StackCopy>,
    /// A stack helper, if nothing ever takes the user stack.
    pub kernel_stack_only: Option<Span>,
    pub dwarf_interpreter: Option<Span>,
    pub sframe_fault: Option<(Span, SframeFault)>,
    pub uncounted_drops: Vec<Span>,
}

impl Sampler {
    pub(super) fn new(name: String, at: Span) -> Self {
        let (unwinders, unbounded_loops, recursion, helper_depths, heaviest_nest, forbidden_calls) =
            Default::default();
        let (stack_copies, kernel_stack_only, dwarf_interpreter, sframe_fault, uncounted_drops) =
            Default::default();
        Self {
            name,
            at,
            unwinders,
            unbounded_loops,
            recursion,
            helper_depths,
            heaviest_nest,
            forbidden_calls,
            stack_copies,
            kernel_stack_only,
            dwarf_interpreter,
            sframe_fault,
            uncounted_drops,
        }
    }
}

/// A loop that reads foreign memory and appends frames.
#[derive(Debug)]
pub struct Unwinder {
    pub at: Span,
    pub is_interpreted: bool,
    pub frames_per_run: Option<Constant>,
    pub runs: Runs,
    /// A limit on the index of the next frame.
    pub depth_guard: Option<Constant>,
    pub aborts_on_time: bool,
    /// In nanoseconds.
    pub time_limit: Option<Constant>,
    pub marks_cut: bool,
    pub counts_cut: bool,
}

/// How often tail calls can run an unwinder for one sample.
#[derive(Clone, Copy, Debug)]
pub enum Runs {
    Once,
    Counted(Constant),
    /// No counter guards this tail call, so only the kernel limits it.
    Assumed(Span),
}

/// Loops inside one another, by the trips of each that is known.
#[derive(Debug)]
pub struct Nest {
    pub at: Span,
    pub factors: Vec<Constant>,
}

#[derive(Debug)]
pub struct ForbiddenCall {
    pub name: String,
    pub at: Span,
    pub harm: Harm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Sleeps,
    Locks,
    Allocates,
    WalksMap,
    NeedsLibc,
}

#[derive(Debug)]
pub struct StackCopy {
    pub at: Span,
    /// The size of one read, then the trips of each loop that steps it. None if the size is not known.
    pub factors: Vec<Constant>,
}

impl StackCopy {
    pub(super) const LEAST_BYTES: u64 = 1024;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SframeFault {
    NoMagic,
    WrongMagic,
    NoVersion,
}

/// A literal in TypeScript, Go or Rust that has both a rate key and an unwind key.
#[derive(Debug)]
pub struct Config {
    pub rate: Setting,
    pub depth: Setting,
    pub instructions: Setting,
    pub backoff: Setting,
    /// 0 if it is switched off.
    pub telemetry: Setting,
    /// `dwarf` or `hybrid`, if that is the strategy, and where it says so.
    pub table_strategy: Option<(&'static str, Span)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Setting {
    Missing,
    /// Computed, or perhaps taken from another value.
    Unknown,
    Literal(f64, Span),
}
