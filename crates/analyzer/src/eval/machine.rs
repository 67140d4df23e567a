//! The machine that a build runs on, and the ones that it builds for.

use crate::facts::Arch;
use crate::source::Text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Judged(Arch),
    /// Linux on another processor, by its `uname -m` name.
    OtherLinux(&'static str),
    /// Windows, macOS, wasm, BPF or bare metal.
    NotLinux,
}

/// The `uname -m` name, the name in image platforms, and the starts of other spellings.
const PROCESSORS: &[(&str, &str, &[&str])] = &[
    ("x86_64", "amd64", &["x86_64", "amd64", "x86-64"]),
    ("aarch64", "arm64", &["aarch64", "arm64"]),
    ("i686", "386", &["i386", "i486", "i586", "i686", "386", "x86"]),
    ("armv7l", "arm", &["arm", "thumb"]),
    ("ppc64le", "ppc64le", &["ppc", "powerpc"]),
    ("s390x", "s390x", &["s390"]),
    ("riscv64", "riscv64", &["riscv"]),
    ("mips64", "mips64le", &["mips"]),
    ("loongarch64", "loong64", &["loong"]),
    ("sparc64", "sparc64", &["sparc"]),
    ("alpha", "alpha", &["alpha-"]),
    ("arc", "arc", &["arc-", "arc64", "arceb"]),
    ("csky", "csky", &["csky"]),
    ("m68k", "m68k", &["m68k"]),
    ("microblaze", "microblaze", &["microblaze"]),
    ("nios2", "nios2", &["nios2"]),
    ("openrisc", "openrisc", &["or1k"]),
    ("parisc", "hppa", &["hppa"]),
    ("sh4", "sh4", &["sh2", "sh3", "sh4"]),
];

impl Target {
    pub fn of_processor(spelling: &str) -> Option<Self> {
        let known =
            PROCESSORS.iter().find(|(_, _, starts)| starts.iter().any(|start| spelling.starts_with(start)));
        Some(match known?.0 {
            "x86_64" => Target::Judged(Arch::X86_64),
            "aarch64" => Target::Judged(Arch::Aarch64),
            other => Target::OtherLinux(other),
        })
    }

    /// From a file's name, such as `Dockerfile.arm64`.
    pub fn named_in(name: &str) -> Option<Self> {
        let is_processor =
            |word: &&str| matches!(*word, "amd64" | "arm64" | "aarch64") || names_other_processor(word);
        let mut named = name.split(['-', '_', '.']).filter(is_processor);
        named.next().filter(|_| named.next().is_none()).and_then(Self::of_processor)
    }

    /// What a build for these platforms is pinned to: the only one, or the first if none is judged.
    pub fn of_platforms(platforms: &[Text]) -> Option<Self> {
        let all: Vec<Self> =
            platforms.iter().map(|platform| Self::of_platform(platform.as_str())).collect::<Option<_>>()?;
        let is_settled = all.len() == 1 || !all.iter().any(|target| matches!(target, Target::Judged(_)));
        all.into_iter().next().filter(|_| is_settled)
    }

    /// From `linux/arm64`.
    pub fn of_platform(platform: &str) -> Option<Self> {
        match platform.split_once('/') {
            Some(("linux", processor)) => Self::of_processor(processor),
            Some(("windows" | "darwin" | "wasi" | "freebsd", _)) => Some(Target::NotLinux),
            _ => Self::of_processor(platform),
        }
    }

    /// From `aarch64-linux-gnu`, or `None` if this is no target triple.
    pub fn of_triple(triple: &str) -> Option<Self> {
        const NOT_LINUX: &[&str] =
            &["wasm", "bpf", "avr", "xtensa", "msp430", "nvptx", "amdgcn", "mingw", "o64", "oa64"];
        if NOT_LINUX.iter().any(|start| triple.starts_with(start)) || triple.contains("android") {
            return Some(Target::NotLinux);
        }
        let processor = Self::of_processor(triple)?;
        Some(if triple.contains("linux") || !triple.contains('-') { processor } else { Target::NotLinux })
    }

    pub fn uname(&self) -> &'static str {
        match self {
            Target::Judged(arch) => arch.name(),
            Target::OtherLinux(name) => name,
            Target::NotLinux => Arch::X86_64.name(),
        }
    }

    pub fn platform_name(&self) -> &'static str {
        PROCESSORS
            .iter()
            .find(|(uname, ..)| *uname == self.uname())
            .map_or("amd64", |(_, platform, _)| platform)
    }
}

/// Whether a word, such as a `case` pattern or a platform, names a processor that is never judged.
pub(crate) fn names_other_processor(word: &str) -> bool {
    const NAMES: &[&str] =
        &["armhf", "armel", "armv6", "armv7", "arm32", "ppc64", "powerpc", "s390x", "riscv64", "mips"];
    NAMES.iter().any(|name| word.starts_with(name))
}

pub(crate) struct Machine<'a> {
    judged: &'a [Arch],
    current: Arch,
    /// Set by `FROM --platform`.
    pub pinned: Option<Target>,
    looked: bool,
    /// Called when a build first turns out to depend on the architecture.
    on_look: &'a dyn Fn(),
}

impl<'a> Machine<'a> {
    pub fn new(judged: &'a [Arch], current: Arch, on_look: &'a dyn Fn()) -> Self {
        Self { judged, current, pinned: None, looked: false, on_look }
    }

    pub fn afresh(&self) -> Self {
        Self::new(self.judged, self.current, self.on_look)
    }

    pub fn note_look(&mut self) {
        if !std::mem::replace(&mut self.looked, true) {
            (self.on_look)();
        }
    }

    /// The machine, for a build that asks. Its commands then hold for this architecture alone.
    pub fn look(&mut self) -> Target {
        if self.pinned.is_none() {
            self.note_look();
        }
        self.pinned.clone().unwrap_or(Target::Judged(self.current))
    }

    pub fn looked_at(&self) -> (Arch, bool) {
        (self.current, self.looked)
    }

    /// The target, if the tool or the image fixes it.
    pub fn target(&self, cross: Option<Target>) -> Option<Target> {
        cross.or_else(|| self.pinned.clone())
    }

    /// The architectures to judge code for. None means silence.
    pub fn arches(&self, target: Option<&Target>) -> Vec<Arch> {
        let wanted = |arch: &Arch| target.is_none_or(|target| *target == Target::Judged(*arch));
        self.judged.iter().copied().filter(wanted).collect()
    }
}
