//! The kinds of root, and how they rank.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Start {
    /// A `[[build]]` of the config.
    Named(usize),
    /// The goals of a makefile that build images.
    ImageGoals,
    ImageScript,
    Workflow,
    GoReleaser,
    Bake,
    ComposeBuilds,
    Dockerfile,
    Script,
    Package,
    Makefile,
    MakeFragment,
    Autotools,
    Bazel,
    /// A `BUILD` file with no workspace above it.
    BazelFragment,
    CMake,
    /// It has no model, so its root only says that it is not judged.
    Meson,
    Cargo,
    /// A Cargo config with no manifest under or above it.
    CargoConfig,
    GoModule,
    ComposeServices,
    Manifest,
    Chart,
    Bpf,
    /// BPF code in a header that no source file includes.
    BpfHeader,
    ProfilerSource,
}

impl Start {
    pub(super) fn tier(self) -> u8 {
        match self {
            Start::Named(_) => 0,
            Start::ImageGoals
            | Start::ImageScript
            | Start::Workflow
            | Start::GoReleaser
            | Start::Bake
            | Start::ComposeBuilds => 1,
            Start::Dockerfile => 2,
            Start::ComposeServices | Start::Manifest | Start::Chart => 3,
            Start::Script | Start::Package => 4,
            Start::Autotools => 5,
            Start::Makefile => 6,
            Start::Bazel | Start::CMake | Start::Meson | Start::Cargo | Start::GoModule => 7,
            Start::MakeFragment | Start::CargoConfig | Start::BazelFragment => 9,
            Start::Bpf | Start::ProfilerSource => 10,
            Start::BpfHeader => 11,
        }
    }

    /// Whether it says how something is built for production, which other roots leave to be presumed.
    pub(super) fn states_a_release(self) -> bool {
        self.tier() <= Start::Dockerfile.tier()
    }

    /// Whether it starts containers, and so must know which images the project builds.
    pub(super) fn deploys(self) -> bool {
        matches!(self, Start::ComposeServices | Start::Manifest | Start::Chart)
    }

    /// Whether any source file of the project may bear on it.
    pub(super) fn reads_code(self) -> bool {
        matches!(self, Start::Bpf | Start::BpfHeader | Start::ProfilerSource)
    }

    /// Whether it stays a root even if its file is reached for another purpose.
    pub(super) fn is_caller(self) -> bool {
        matches!(self, Start::Named(_) | Start::ImageGoals | Start::ComposeServices | Start::ProfilerSource)
    }

    /// Whether it speaks for the folders beneath it.
    pub(super) fn nests(self) -> bool {
        matches!(
            self,
            Start::Makefile
                | Start::Autotools
                | Start::Bazel
                | Start::BazelFragment
                | Start::CMake
                | Start::Cargo
        )
    }

    /// Whether a file of the other kind, beneath one of this kind, belongs to the same build.
    pub(super) fn covers(self, other: Start) -> bool {
        self == other
            || matches!(
                (self, other),
                (Start::Makefile | Start::Autotools, Start::Makefile | Start::MakeFragment)
                    | (Start::Bazel, Start::BazelFragment)
            )
    }
}
