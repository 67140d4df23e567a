//! What evaluation found out. This is all that rules read.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::edit::{Compiler, Intent, Site};
use crate::eval::deploy::links::{BuiltImage, ImageKey, Links};
pub use crate::probe::facts::*;
use crate::roots::Start;
use crate::source::{Gap, Span, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Arch {
    X86_64,
    Aarch64,
}

impl Arch {
    pub fn name(self) -> &'static str {
        match self {
            Arch::X86_64 => "x86_64",
            Arch::Aarch64 => "aarch64",
        }
    }
}

/// One place where evaluation starts, and all that it led to.
#[derive(Debug)]
pub struct Root {
    pub path: String,
    pub artifacts: Vec<Artifact>,
    pub rejected: Vec<RejectedFlag>,
    pub problems: Vec<Problem>,
    pub profiler_code: ProfilerCode,
    pub kernel_settings: Vec<KernelSetting>,
    /// How many YAML documents that seem to matter could not be parsed.
    pub broken_documents: usize,
    /// Every project path that was read or looked for.
    pub inputs: FxHashSet<String>,
    /// The inputs that were read.
    pub files: BTreeSet<String>,
    /// Every command, if the request asked for that.
    pub transcript: Vec<Vec<String>>,
    /// With the transcript: the options behind each program that the build checks against a written sum.
    pub checksummed: Vec<Vec<String>>,
    /// Set if nothing calls this build, and that other root builds most of the same code for a release.
    pub released_by: Option<String>,
    /// Set if nothing calls this build, though that workflow publishes others like it.
    pub left_out_by: Option<String>,
    /// Nothing calls this build, and another root releases at least some of the same code.
    pub(crate) is_beside_release: bool,
    /// The build files that this root speaks for.
    pub(crate) reached: BTreeSet<String>,
    pub(crate) start: Start,
    /// What evaluating it takes.
    pub(crate) steps: usize,
    pub(crate) links: Arc<Links>,
    pub(crate) images: Vec<BuiltImage>,
    /// The project's images that its containers run.
    pub(crate) deployed: BTreeSet<ImageKey>,
    /// Those of them whose container stands for the published image too.
    pub(crate) deployed_as_published: BTreeSet<ImageKey>,
    /// What another root shows not to ship: how a deployed image starts by itself, and a debug build beside a release.
    pub(crate) superseded: Vec<Artifact>,
}

impl Root {
    pub(crate) fn new(path: &str, start: Start, links: &Arc<Links>) -> Self {
        let (artifacts, rejected, problems, transcript, reached, kernel_settings) = Default::default();
        let (broken_documents, images, deployed, superseded, profiler_code) = Default::default();
        let (inputs, files) = ([path.to_owned()].into_iter().collect(), [path.to_owned()].into());
        Self {
            path: path.to_owned(),
            artifacts,
            rejected,
            problems,
            inputs,
            files,
            transcript,
            checksummed: Vec::new(),
            released_by: None,
            left_out_by: None,
            is_beside_release: false,
            reached,
            start,
            steps: 0,
            kernel_settings,
            broken_documents,
            links: links.clone(),
            images,
            deployed,
            deployed_as_published: BTreeSet::new(),
            superseded,
            profiler_code,
        }
    }

    /// Takes in what another evaluation read and found, apart from its artifacts.
    pub(crate) fn absorb(&mut self, other: &Root) {
        let is_new_flag = |flag: &&RejectedFlag| self.rejected.iter().all(|known| known.at != flag.at);
        self.rejected.extend(other.rejected.iter().filter(is_new_flag).cloned().collect::<Vec<_>>());
        let is_new_file =
            |problem: &&Problem| self.problems.iter().all(|known| known.at.file != problem.at.file);
        self.problems.extend(other.problems.iter().filter(is_new_file).cloned().collect::<Vec<_>>());
        self.inputs.extend(
            other.inputs.iter().filter(|input| !self.inputs.contains(*input)).cloned().collect::<Vec<_>>(),
        );
        self.steps += other.steps;
        self.files.extend(other.files.iter().cloned());
        self.reached.extend(other.reached.iter().cloned());
        self.transcript.extend(other.transcript.iter().cloned());
        self.checksummed.extend(other.checksummed.iter().cloned());
        self.kernel_settings.extend(other.kernel_settings.iter().cloned());
        self.images.extend(other.images.iter().cloned());
        self.deployed.extend(other.deployed.iter().cloned());
        self.deployed_as_published.extend(other.deployed_as_published.iter().cloned());
    }
}

/// One top-level build command, one launch, or an image with neither.
#[derive(Clone, Debug)]
pub struct Artifact {
    pub name: String,
    pub at: Span,
    pub compiles: Vec<Compile>,
    pub launches: Vec<Launch>,
    pub strips: Vec<Strip>,
    /// Parts of the build that are out of sight.
    pub gaps: Vec<Arc<Gap>>,
    /// The image that it runs in, if that is built on musl.
    pub runs_on_musl: Option<Musl>,
    pub in_image: bool,
    /// Whether it compiles anything but downloaded source.
    pub has_own_code: bool,
    pub profilers: Vec<Profiler>,
    /// Whether all of its code is built with the profile that Cargo has for development.
    pub(crate) is_debug_build: bool,
    /// Set if it stands for how that image starts by itself.
    pub(crate) start_of: Option<ImageKey>,
    pub(crate) part_of: Option<ImageKey>,
}

impl Artifact {
    /// Whether it is an image's program, of which only the file is seen to be copied in.
    pub(crate) fn is_built_outside(&self) -> bool {
        self.start_of.is_some() && !self.gaps.is_empty()
    }

    pub(crate) fn new(name: String, at: Span) -> Self {
        let (compiles, launches, strips, gaps, profilers, start_of) = Default::default();
        Self {
            name,
            at,
            compiles,
            launches,
            strips,
            gaps,
            profilers,
            start_of,
            part_of: None,
            runs_on_musl: None,
            in_image: false,
            has_own_code: false,
            is_debug_build: false,
        }
    }
}

/// A command as its program receives it.
#[derive(Debug)]
pub struct CommandLine {
    /// Variables that the program reads options from.
    pub variables: Vec<(String, Text)>,
    pub words: Vec<Text>,
    /// The options, from either, that bear on stacks.
    pub relevant: Vec<Text>,
    pub at: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Cxx,
    Rust,
    Go,
    /// The C half of a Go program.
    Cgo,
    /// Java, compiled ahead of time by `native-image`.
    NativeImage,
}

impl Language {
    pub fn name(self) -> &'static str {
        match self {
            Language::C => "C",
            Language::Cxx => "C++",
            Language::Rust => "Rust",
            Language::Go => "Go",
            Language::Cgo => "cgo",
            Language::NativeImage => "Java",
        }
    }
}

/// One source file, or one body of source that is out of sight, becoming machine code.
#[derive(Clone, Debug)]
pub struct Compile {
    pub source: String,
    /// The folder that the command runs in: from the project's top where it has a place there.
    pub folder: String,
    pub language: Language,
    pub command: Arc<CommandLine>,
    /// One for each judged architecture.
    pub code: Vec<Code>,
    pub musl: Option<Musl>,
    /// Where uncompressed debug information is asked for, unless a later step removes it.
    pub debug_info: Option<Span>,
    /// What a fix would ask whether it takes a flag.
    pub compiler: Compiler,
    /// Whether the command itself fixes the architecture.
    pub(crate) pinned: bool,
    /// The same for every build of this code, if it is the project's own.
    pub(crate) identity: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Code {
    pub arch: Arch,
    pub frames: Outcome,
    pub leaf_frames: Outcome,
    pub unwind_tables: Outcome,
    pub sframe: Outcome,
    /// The option that keeps frame pointers, if one does.
    pub forced_frames: Option<Span>,
}

impl Code {
    pub(crate) fn with_frames(arch: Arch, frames: Outcome) -> Self {
        let [leaf_frames, unwind_tables, sframe] = [const { Outcome::Kept }; 3];
        Self { arch, frames, leaf_frames, unwind_tables, sframe, forced_frames: None }
    }

    pub(crate) fn outcomes_mut(&mut self) -> [&mut Outcome; 4] {
        [&mut self.frames, &mut self.leaf_frames, &mut self.unwind_tables, &mut self.sframe]
    }
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Kept,
    Lost(Arc<Loss>),
    Unknown(Arc<Gap>),
}

impl Outcome {
    pub(crate) fn lost(at: Span, cause: Cause, sites: Vec<Site>, dead_flag: Option<DeadFlag>) -> Self {
        Outcome::Lost(Arc::new(Loss { at, cause, sites, dead_flag }))
    }

    pub fn loss(&self) -> Option<&Loss> {
        match self {
            Outcome::Lost(loss) => Some(loss),
            _ => None,
        }
    }

    /// What holds whichever way an unknown condition goes.
    pub(crate) fn agreed(
        outcomes: impl IntoIterator<Item = Outcome>,
        condition: Option<&Arc<Gap>>,
    ) -> Outcome {
        let merge = |first: Outcome, next: Outcome| match (first, next, condition) {
            (unknown @ Outcome::Unknown(_), _, _) | (_, unknown @ Outcome::Unknown(_), _) => unknown,
            (first, next, Some(gap)) if first.loss().is_some() != next.loss().is_some() => {
                Outcome::Unknown(gap.clone())
            }
            (first, _, _) => first,
        };
        outcomes.into_iter().reduce(merge).unwrap_or(Outcome::Kept)
    }
}

#[derive(Debug)]
pub struct Loss {
    /// The place a person would edit.
    pub at: Span,
    pub cause: Cause,
    /// Where a new flag would win, best first.
    pub sites: Vec<Site>,
    /// The right flag, if it is written somewhere and has no effect.
    pub dead_flag: Option<DeadFlag>,
}

#[derive(Clone, Debug)]
pub enum Cause {
    /// Options that ask for the loss. The last one decides.
    Flags(Vec<Text>),
    /// This option changes the tool's default.
    Implied(Text),
    /// The tool's default.
    Default,
    /// A setting decides, and the sentence says how.
    Setting(String),
    /// Nothing is handed to a build or launcher that is out of sight; the phrase names it.
    Unseen(String),
}

#[derive(Clone, Debug)]
pub struct DeadFlag {
    pub at: Span,
    pub why: String,
    /// Turns on the project's own option for this flag.
    pub switch: Option<Switch>,
}

#[derive(Clone, Debug)]
pub struct Switch {
    pub name: String,
    pub turn_on: Intent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    Jvm,
    Node,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub runtime: Runtime,
    pub command: Arc<CommandLine>,
    /// Whether the runtime is told to expose its own frames to a native profiler.
    pub profiling: Outcome,
    /// An option that writes a perf map, and the setting that forbids the write.
    pub unwritable_perf_map: Option<(Span, Span)>,
}

/// A profiling agent that a container runs.
#[derive(Clone, Debug)]
pub struct Profiler {
    pub name: &'static str,
    pub at: Span,
    pub rate: Option<Rate>,
    /// The option that makes it copy raw stacks for unwinding in user space.
    pub copies_stacks: Option<Span>,
    /// Its container, if that has no CPU limit.
    pub unlimited_cpu: Option<Span>,
    pub reads_eh_frame: bool,
}

#[derive(Clone, Debug)]
pub struct Rate {
    pub hertz: u64,
    pub at: Span,
}

/// A value that a container writes to one of the kernel's `perf_*` settings.
#[derive(Clone, Debug)]
pub struct KernelSetting {
    pub name: String,
    pub value: u64,
    pub at: Span,
}

/// A step that takes something out of a binary.
#[derive(Clone, Debug)]
pub struct Strip {
    pub binary: String,
    pub command: Arc<CommandLine>,
    pub symbols: Option<Removal>,
    pub unwind_tables: Option<Removal>,
    pub sframe: Option<Removal>,
    /// The option with which `.sframe` survives on some linkers only.
    pub sframe_hazard: Option<Text>,
    /// It is told to keep `.sframe` by name.
    pub names_sframe: bool,
    /// It removes or compresses debug information.
    pub shrinks_debug_info: bool,
    /// It wraps the whole binary, so that no profiler can read what else is kept.
    pub packs: bool,
    /// The binary is written in Go, whose own function table outlives a strip.
    pub of_go: bool,
    /// A debug file was taken from the binary while it still had its symbols.
    pub debug_file_kept: bool,
    /// False under a condition that could not be decided.
    pub certain: bool,
}

impl Strip {
    pub(crate) fn new(binary: &str, command: Arc<CommandLine>) -> Self {
        let (symbols, unwind_tables, sframe, sframe_hazard) = Default::default();
        let [names_sframe, shrinks_debug_info, packs, of_go, debug_file_kept] = [false; 5];
        let binary = Text::from(crate::source::path::name(binary)).to_string();
        Self {
            binary,
            command,
            symbols,
            unwind_tables,
            sframe,
            sframe_hazard,
            names_sframe,
            shrinks_debug_info,
            packs,
            of_go,
            debug_file_kept,
            certain: true,
        }
    }

    pub(crate) fn has_effect(&self) -> bool {
        self.shrinks_debug_info
            || self.sframe_hazard.is_some()
            || [&self.symbols, &self.unwind_tables, &self.sframe].iter().any(|removal| removal.is_some())
    }
}

#[derive(Clone, Debug)]
pub struct Removal {
    pub at: Span,
    /// The option or program that does it.
    pub by: String,
    /// How to make the step spare it; empty if no option can.
    pub undo: Vec<Intent>,
}

#[derive(Clone, Debug)]
pub struct Musl {
    pub at: Span,
    /// An image reference, or a compiler or target name.
    pub name: String,
    pub is_image: bool,
}

#[derive(Clone, Debug)]
pub struct RejectedFlag {
    pub flag: Text,
    pub at: Span,
    /// The program that refuses it.
    pub by: String,
    /// The words that work in its place, if any do.
    pub instead: &'static [&'static str],
}

/// A file that could not be read or parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub at: Span,
    pub cause: String,
}
