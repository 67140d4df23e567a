//! Whether stacks can be walked. Names, leaf frames and the libc have findings of their own.

use fpguard_analyzer::facts::{Arch, Artifact, Code, Compile, Language, Launch, Outcome, Runtime, Strip};

use crate::Strategy;

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Prebuilt,
    Kept,
    Unknown,
    Partial,
    Lost,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Prebuilt => "prebuilt",
            Verdict::Kept => "kept",
            Verdict::Unknown => "unknown",
            Verdict::Partial => "partial",
            Verdict::Lost => "lost",
        }
    }

    fn of_outcome(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Kept => Verdict::Kept,
            Outcome::Lost(_) => Verdict::Lost,
            Outcome::Unknown(_) => Verdict::Unknown,
        }
    }

    pub fn of_code(compile: &Compile, code: &Code, strategy: Strategy) -> Self {
        Self::of_outcome(deciding(compile, code, strategy))
    }

    /// The worst over the architectures.
    pub fn of_compile(compile: &Compile, strategy: Strategy) -> Self {
        compile.code.iter().map(|code| Self::of_code(compile, code, strategy)).max().unwrap_or(Verdict::Kept)
    }

    pub fn of_launch(launch: &Launch, strategy: Strategy) -> Self {
        Self::of_outcome(deciding_launch(launch, strategy))
    }

    pub fn of(artifact: &Artifact, strategy: Strategy) -> Self {
        if artifact.strips.iter().any(|strip| strip.certain && blinds(strip, strategy)) {
            return Verdict::Lost;
        }
        let on = |arch: Arch| {
            let compiles = artifact.compiles.iter().flat_map(|compile| {
                compile
                    .code
                    .iter()
                    .filter(move |code| code.arch == arch)
                    .map(move |code| deciding(compile, code, strategy))
            });
            let outcomes =
                compiles.chain(artifact.launches.iter().map(|launch| deciding_launch(launch, strategy)));
            let parts: Vec<Verdict> = outcomes
                .map(Self::of_outcome)
                .chain(artifact.gaps.iter().map(|_| Verdict::Unknown))
                .collect();
            match parts.iter().max() {
                Some(Verdict::Lost) if parts.contains(&Verdict::Kept) => Verdict::Partial,
                worst => worst.copied().unwrap_or(Verdict::Prebuilt),
            }
        };
        on(Arch::X86_64).max(on(Arch::Aarch64))
    }
}

/// What the strategy's unwinder needs of this code.
pub(crate) fn deciding<'c>(compile: &Compile, code: &'c Code, strategy: Strategy) -> &'c Outcome {
    match (strategy, compile.language) {
        (Strategy::EhFrame, _) => &code.unwind_tables,
        (Strategy::Sframe, Language::C | Language::Cxx | Language::Cgo) => &code.sframe,
        _ => &code.frames,
    }
}

/// Node's frames can be walked with no flag, and `.eh_frame` profilers have their own JVM unwinder.
pub(crate) fn deciding_launch(launch: &Launch, strategy: Strategy) -> &Outcome {
    if launch.runtime == Runtime::Jvm && strategy != Strategy::EhFrame {
        &launch.profiling
    } else {
        &Outcome::Kept
    }
}

fn blinds(strip: &Strip, strategy: Strategy) -> bool {
    match strategy {
        Strategy::FramePointer => false,
        Strategy::EhFrame => strip.unwind_tables.is_some(),
        Strategy::Sframe => strip.sframe.is_some(),
    }
}
