//! The same rules and verdicts, on what was built.

use fpguard_binary::facts::{BpfProgram, Content, Group, Inspected, Language, Libc, Program, Sframe, Share};

use crate::{RULES, Settings, Severity, Strategy, Verdict};

/// Hand-written assembly lacks frames and tables in many a program that is built right.
const KEPT_PERCENT: f64 = 99.0;
/// Assembly and static libraries bring some frames into a program that is built without.
const LOST_PERCENT: f64 = 10.0;
/// This many functions from one place, nearly all without a frame, are a library and no stray.
const LEAST_LIBRARY: u64 = 10;
const MOST_PERCENT: f64 = 50.0;
const GROUPS_NAMED: usize = 5;

#[non_exhaustive]
pub struct Verified {
    /// `None` for a BPF object, and for what could not be read.
    pub verdict: Option<Verdict>,
    pub findings: Vec<Flaw>,
}

/// A finding about a file as a whole.
#[non_exhaustive]
pub struct Flaw {
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
}

pub fn verify(inspected: &Inspected, settings: &Settings) -> Verified {
    let mut judge = Judge { settings, findings: Vec::new() };
    let verdict = match &inspected.content {
        Content::Program(program) => Some(judge.program(program, inspected.member.is_some())),
        Content::Bpf(programs) => {
            programs.iter().for_each(|program| judge.bpf(program));
            None
        }
        Content::Unreadable(cause) => {
            judge.report("unreadable-file", format!("this file can't be read: {cause}"));
            None
        }
        Content::Missing(what) => {
            judge.report("undecided", format!("the image lacks {what}"));
            Some(Verdict::Unknown)
        }
    };
    Verified { verdict, findings: judge.findings }
}

fn by_share(share: Share) -> Verdict {
    match share.percent() {
        KEPT_PERCENT.. => Verdict::Kept,
        ..=LOST_PERCENT => Verdict::Lost,
        _ => Verdict::Partial,
    }
}

fn by_frames(program: &Program) -> Verdict {
    let is_library =
        |group: &Group| group.frames.whole >= LEAST_LIBRARY && group.frames.percent() <= LOST_PERCENT;
    match by_share(program.own_frames) {
        _ if program.bounded.percent() < MOST_PERCENT => Verdict::Unknown,
        Verdict::Lost if program.language == Language::Go => Verdict::Partial,
        Verdict::Kept if program.groups.iter().any(is_library) => Verdict::Partial,
        verdict => verdict,
    }
}

struct Judge<'j> {
    settings: &'j Settings,
    findings: Vec<Flaw>,
}

impl Judge<'_> {
    fn report(&mut self, rule: &'static str, message: String) {
        self.report_at_most(Severity::Error, rule, message);
    }

    fn report_at_most(&mut self, most: Severity, rule: &'static str, message: String) {
        let severity =
            RULES.iter().find(|known| known.name == rule).and_then(|known| self.settings.severity(known));
        self.findings.extend(severity.map(|severity| Flaw { rule, severity: severity.min(most), message }));
    }

    fn program(&mut self, program: &Program, is_in_image: bool) -> Verdict {
        let (frames, tables) = (self.frames(program), by_share(program.unwind_tables));
        // Where nothing unwinds by the tables, some generated code without them is no matter.
        let walks_frames = self.settings.strategy == Strategy::FramePointer;
        if tables != Verdict::Kept && !(walks_frames && program.unwind_tables.percent() >= MOST_PERCENT) {
            self.report(
                "unwind-tables-removed",
                format!("unwind tables cover {:.0}% of the code", program.unwind_tables.percent().floor()),
            );
        }
        let sframe = if program.language == Language::C { self.sframe(program) } else { frames };
        if !program.has_symbols && program.debug_link.is_none() {
            let (most, rest) = match (program.language, &program.build_id) {
                (Language::Go, _) => {
                    (Severity::Note, "only a profiler that reads Go's own table can name its frames")
                }
                (_, Some(_)) => {
                    (Severity::Error, "its frames have no names, unless a symbol server knows its build ID")
                }
                (_, None) => (Severity::Error, "its frames have no names"),
            };
            self.report_at_most(
                most,
                "strip-symbols",
                format!("it has no symbol table and no debug link, so {rest}"),
            );
        }
        if is_in_image && program.uncompressed_dwarf_bytes > 0 {
            self.report(
                "debug-info-in-image",
                format!(
                    "it ships {} KiB of uncompressed DWARF",
                    program.uncompressed_dwarf_bytes.div_ceil(1024)
                ),
            );
        }
        let verdict = match self.settings.strategy {
            Strategy::FramePointer => frames,
            Strategy::EhFrame => tables,
            Strategy::Sframe => sframe,
        };
        if verdict == Verdict::Unknown {
            self.report(
                "undecided",
                "neither symbols nor unwind tables tell where most of its functions are".to_owned(),
            );
        }
        verdict
    }

    fn frames(&mut self, program: &Program) -> Verdict {
        let (verdict, is_musl) = (by_frames(program), program.libc == Some(Libc::Musl));
        if is_musl
            && (if program.holds_libc { verdict != Verdict::Kept } else { !program.has_libc_beside_it })
        {
            self.report(
                "musl-libc",
                "stacks end where they enter musl, unless that is rebuilt with frame pointers".to_owned(),
            );
        }
        if matches!(verdict, Verdict::Partial | Verdict::Lost) {
            let rule = match (program.language, program.groups.first().map(|group| group.language)) {
                (Language::Go, _) => "cgo-frame-pointer",
                (_, Some(Language::Rust)) => "rust-frame-pointer",
                _ => "c-frame-pointer",
            };
            let named = program
                .groups
                .iter()
                .take(GROUPS_NAMED)
                .map(|group| format!("{} ({})", group.name, group.frames.whole - group.frames.part));
            let (Share { part, whole }, most) = (program.frames, named.collect::<Vec<_>>().join(", "));
            self.report(
                rule,
                format!(
                    "{} of {whole} functions that make calls set up no frame, most in {most}",
                    whole - part
                ),
            );
        } else if verdict == Verdict::Kept
            && program.language == Language::C
            && program.arch == "x86_64"
            && program.frames.whole > 0
        {
            self.report("forced-frame-pointer", "it keeps frame pointers as well".to_owned());
        }
        verdict
    }

    fn sframe(&mut self, program: &Program) -> Verdict {
        let (verdict, message) = match &program.sframe {
            None => (Verdict::Lost, "it has no `.sframe` section".to_owned()),
            Some(Sframe::Useless(why)) => {
                (Verdict::Lost, format!("its `.sframe` section can't be used: {why}"))
            }
            Some(Sframe::Usable { functions, .. }) => (
                by_share(*functions),
                format!(
                    "its `.sframe` section describes {} of {} functions",
                    functions.part, functions.whole
                ),
            ),
        };
        if verdict != Verdict::Kept {
            self.report("sframe-missing", message);
        }
        verdict
    }

    fn bpf(&mut self, program: &BpfProgram) {
        let (name, limit) = (&program.name, self.settings.budget.instructions);
        match program.longest_path {
            None => self.report(
                "undecided",
                format!("{name}: how often one of its loops runs can't be told from the object"),
            ),
            Some(length) if length > limit => {
                let kind = if program.has_loops {
                    "an upper bound on its longest path is"
                } else {
                    "its longest path is"
                };
                self.report("bpf-instruction-budget", format!("{name}: {kind} {length} instructions, over {limit}; helpers are not counted, and the path may be infeasible"));
            }
            Some(_) => {}
        }
    }
}
