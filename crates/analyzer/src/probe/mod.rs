//! The source code of profilers: BPF programs in C, and what user space does with them.

pub(crate) mod bpf;
mod configs;
pub mod facts;

use std::sync::OnceLock;

use rayon::prelude::*;

use crate::eval::Evaluator;
use crate::source::{Project, SourceFile, has_any, path};
use crate::syntax::tokens::{self, Token};

const EXTENSIONS: &[&str] = &["c", "h", "cc", "cpp", "go", "rs", "ts", "mts", "tsx"];
/// Where a metric may be named, beside those.
const OTHER_EXTENSIONS: &[&str] = &["py", "js", "json", "java"];
/// The first two mark a program, without which a header is only ever included.
const SIGNS_OF_BPF: &[&str] =
    &["SEC(\"", "bpf_perf_event_data", "SEC(", "bpf_probe_read", "bpf_tail_call", "bpf_get_stack"];
const SIGNS_OF_SAMPLING: &[&str] =
    &["unw_step", "dwfl_thread_getframes", "PERF_SAMPLE_STACK_USER", "sample_freq"];
/// Parts of the rate keys, in each style of name.
const SIGNS_OF_RATES: &[&str] = &[
    "ample_",
    "ampleRate",
    "ampleFreq",
    "amples_per",
    "amplesPer",
    "ampling_freq",
    "amplingFreq",
    "AMPLE",
    "BitFreq",
    "SamplePolicy",
];
const SIGNS_OF_CONFIGS: &[&str] = &[
    "nwind",
    "tack_depth",
    "tackDepth",
    "UNWIND",
    "STACK_DEPTH",
    "perf_event",
    "PerfEvent",
    "perf.Attr",
    "PERF_SAMPLE_STACK_USER",
];
const SETS_FREQUENCY: &[&str] = &["sample_freq", "SetSampleFreq", "PerfBitFreq", "set_freq", "SamplePolicy"];
const OPENS_EVENT: &[&str] = &["perf_event_attr", "PerfEventAttr", "SetSampleFreq", "SamplePolicy"];
const UNWINDS: &[&str] = &["unw_step", "dwfl_thread_getframes"];
const ATTACHES: &[&str] = &["attach_perf_event", "PERF_EVENT_IOC_SET_BPF", "SetBPF", "SamplePolicy"];
const CHANGES_PERIOD: &[&str] = &["PERF_EVENT_IOC_PERIOD", "UpdatePeriod", "update_period", "set_period"];

/// Headers that tools generate from the kernel or from a BPF object are left out.
pub(crate) fn is_source(file: &str) -> bool {
    EXTENSIONS.contains(&path::extension(file)) && !file.contains("vmlinux") && !file.contains(".skel.")
}

pub(crate) fn may_hold_clues(file: &str) -> bool {
    is_source(file) || OTHER_EXTENSIONS.contains(&path::extension(file))
}

pub(crate) fn may_be_bpf(file: &str, bytes: &[u8]) -> bool {
    matches!(path::extension(file), "c" | "h")
        && has_any(bytes, &["bpf", "SEC("])
        && has_any(bytes, if file.ends_with(".h") { &SIGNS_OF_BPF[..2] } else { SIGNS_OF_BPF })
}

pub(crate) fn may_be_profiler(file: &str, bytes: &[u8]) -> bool {
    match path::extension(file) {
        "c" | "h" | "cc" | "cpp" => has_any(bytes, SIGNS_OF_SAMPLING),
        _ => {
            has_any(bytes, &["ampl", "AMPL"])
                && has_any(bytes, SIGNS_OF_CONFIGS)
                && has_any(bytes, SIGNS_OF_RATES)
                || has_any(bytes, &["PERF_SAMPLE_STACK_USER"])
        }
    }
}

/// Judges code that runs in user space.
pub(crate) fn examine(evaluator: &mut Evaluator, file: &SourceFile) {
    let all = tokens::of(file);
    let starts_tests =
        |window: &[Token]| window.iter().map(|token| &*token.text).eq(["cfg", "(", "test", ")", "]", "mod"]);
    let tokens = &all[..all.windows(6).position(starts_tests).unwrap_or(all.len())];
    let find = |names: &[&str]| tokens.iter().find(|token| token.is_any(names)).map(|token| token.span);
    let samples = tokens.iter().any(|token| token.is("SIGPROF") || token.text.ends_with("perf_event_open"));
    let is_assigned = |at: usize| {
        tokens[..at].iter().rev().take(3).any(|before| before.is_any(&["=", "|", "|=", ":"]))
            && tokens.get(at + 1).is_none_or(|next| !next.is("="))
            && !tokens[at - 1].is("&")
    };
    let copies = (1..tokens.len())
        .find(|&at| tokens[at].is("PERF_SAMPLE_STACK_USER") && is_assigned(at))
        .map(|at| tokens[at].span);
    let clue = |clue: Clue| evaluator.root.links.clues.holds(evaluator.project, clue);
    let is_declaration = tokens
        .windows(3)
        .any(|window| window[1].is("perf_event_attr") && window[0].is("struct") && window[2].is("{"));
    let fixed_rate = find(SETS_FREQUENCY).filter(|_| {
        find(OPENS_EVENT).is_some() && !is_declaration && clue(Clue::AttachesBpf) && !clue(Clue::LowersRate)
    });
    let code = &mut evaluator.root.profiler_code;
    code.fixed_rate = fixed_rate;
    code.user_space_unwinding = find(UNWINDS).filter(|_| samples).or(copies);
    if matches!(path::extension(file.path()), "go" | "rs" | "ts" | "mts" | "tsx") {
        code.configs = configs::find(tokens);
    }
}

/// Something that may be written anywhere in a project's own user-space code.
#[derive(Clone, Copy)]
pub(crate) enum Clue {
    AttachesBpf,
    LowersRate,
    CountsTruncation,
    ChecksSframe,
}

/// What a file must hold to be worth reading for each clue.
const SIGNS_OF_CLUES: [&[&str]; 4] = [
    ATTACHES,
    &["IOC_PERIOD", "pdatePeriod", "_period", "daptive", "ackoff", "hrottl"],
    &["runcat"],
    &["dee2", "DEE2", "SFRAME_MAGIC"],
];

/// Each is looked for only when a root asks, and only once.
#[derive(Debug, Default)]
pub(crate) struct Clues {
    /// For each file of the project, the clues whose signs it has.
    signs: OnceLock<Vec<[bool; 4]>>,
    found: [OnceLock<bool>; 4],
}

/// A worker that waited in `get_or_init` could take up another root, which would ask the same and never end.
fn once<T>(known: &OnceLock<T>, find: impl FnOnce() -> T) -> &T {
    known.get().unwrap_or_else(|| {
        let found = find();
        known.get_or_init(|| found)
    })
}

impl Clues {
    fn holds(&self, project: &Project, clue: Clue) -> bool {
        let signs_in = |file: &String| {
            let search = |bytes: &[u8]| {
                let found = SIGNS_OF_CLUES.map(|signs| has_any(bytes, signs));
                if found.contains(&true) && may_be_bpf(file, bytes) { Default::default() } else { found }
            };
            let is_own = may_hold_clues(file) && !file.split('/').any(crate::roots::is_aside);
            if is_own { project.scan(file, search) } else { Default::default() }
        };
        let signs = once(&self.signs, || project.paths().par_iter().map(signs_in).collect());
        let mut likely = project.paths().iter().zip(signs).filter(|(_, signs)| signs[clue as usize]);
        *self.found[clue as usize].get_or_init(|| {
            likely.any(|(file, _)| project.open(file).is_some_and(|file| clue.is_in(&tokens::of(&file))))
        })
    }
}

impl Clue {
    fn is_in(self, tokens: &[Token]) -> bool {
        let mut used = tokens.windows(2).filter(|pair| !pair[0].is("define")).map(|pair| &pair[1]);
        match self {
            Clue::AttachesBpf => used.any(|name| ATTACHES.iter().any(|sign| name.text.ends_with(sign))),
            Clue::LowersRate => used.filter(|name| name.is_name()).any(|name| {
                let has =
                    |signs: &[&str]| signs.iter().any(|sign| name.text.to_ascii_lowercase().contains(sign));
                name.is_any(CHANGES_PERIOD)
                    || has(&["adaptive", "backoff", "throttl"]) && has(&["sampl", "freq", "threshold"])
            }),
            Clue::CountsTruncation => used.filter_map(Token::string).any(|name| {
                name.to_ascii_lowercase().contains("truncat")
                    && name.contains(['_', '.'])
                    && !name.contains([' ', '/'])
            }),
            Clue::ChecksSframe => {
                let is_compared = |word: &str| {
                    tokens.windows(4).any(|window| {
                        window.iter().any(|token| token.is_any(&["==", "!=", "<", ">"]))
                            && window.iter().any(|token| token.text.to_ascii_lowercase().contains(word))
                    })
                };
                (is_compared("dee2") || is_compared("magic")) && is_compared("version")
            }
        }
    }
}
