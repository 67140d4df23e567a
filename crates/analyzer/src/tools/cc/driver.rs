//! What a compiler's name tells, and the flags that each kind refuses.

use super::call::is_definition;
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator};
use crate::source::Text;
use crate::tools::old_assemblers;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Family {
    Gcc,
    Clang,
    /// `cc` may be either.
    #[default]
    Unknown,
}

#[derive(Default)]
pub(super) struct Driver {
    pub family: Family,
    pub is_cxx: bool,
    pub target: Option<Target>,
    pub musl: bool,
}

const NAMES: &[(&str, Family, bool)] = &[
    ("gcc", Family::Gcc, false),
    ("g++", Family::Gcc, true),
    ("clang", Family::Clang, false),
    ("clang++", Family::Clang, true),
    ("cc", Family::Unknown, false),
    ("c++", Family::Unknown, true),
    ("c99", Family::Unknown, false),
    ("mpicc", Family::Unknown, false),
    ("mpicxx", Family::Unknown, true),
    ("mpic++", Family::Unknown, true),
];
/// Prefixes that name no target.
const NATIVE_PREFIXES: &[&str] = &["", "musl", "xx", "gcc10", "gcc12", "gcc14"];

const LEAF_FLAGS: [&str; 2] = ["-mno-omit-leaf-frame-pointer", "-momit-leaf-frame-pointer"];

/// The flag, who refuses it (`Unknown` for every compiler), and what works instead.
const REFUSED: &[(&str, Family, &[&str])] = &[
    ("-gline-tables-only", Family::Gcc, &["-g1"]),
    ("-gmlt", Family::Gcc, &["-g1"]),
    ("-Xclang", Family::Gcc, &[]),
    ("-gsframe", Family::Gcc, &["-Wa,--gsframe"]),
    ("--gsframe", Family::Unknown, &["-Wa,--gsframe"]),
    ("-Wl,--gsframe", Family::Unknown, &["-Wa,--gsframe"]),
    ("-fno-omit-leaf-frame-pointer", Family::Unknown, &[]),
    ("-fno-omit-frame-pointers", Family::Unknown, &["-fno-omit-frame-pointer"]),
    ("-mno-omit-frame-pointer", Family::Unknown, &["-fno-omit-frame-pointer"]),
];

pub(crate) fn is_driver(program: &str) -> bool {
    Driver::named(program).is_some()
}

/// The platform that a cross compiler's name asks for.
pub(crate) fn target_of(program: &str) -> Option<Target> {
    Driver::named(program)?.target
}

/// Records what a cross build that is out of sight is handed, and GCC refuses for that processor.
pub(crate) fn reject_for_target(
    evaluator: &mut Evaluator,
    command: &Command,
    handed: &[Text],
    target: Option<&Target>,
) {
    let has_clang = command
        .argv
        .iter()
        .chain(["CC", "CXX"].iter().filter_map(|name| command.env.get(name)))
        .any(|word| ["clang", "zig"].iter().any(|name| word.as_str().contains(name)));
    if let Some(Target::OtherLinux(processor)) = target.filter(|_| !has_clang) {
        for word in
            handed.iter().filter(|word| LEAF_FLAGS.contains(&word.as_str()) && !has_leaf_flags(processor))
        {
            evaluator.reject(command, word, &format!("GCC for {processor}"), &[]);
        }
    }
}

fn has_leaf_flags(other_processor: &str) -> bool {
    other_processor == "i686"
}

/// A tool's name without its version, and the prefix before it.
pub(crate) fn split_name(program: &str) -> (&str, &str) {
    let is_suffix = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_digit()) || matches!(part, "posix" | "win32")
    };
    let name = program.rsplit_once('-').filter(|(_, last)| is_suffix(last)).map_or(program, |(name, _)| name);
    name.rsplit_once('-').unwrap_or(("", name))
}

impl Driver {
    pub fn named(program: &str) -> Option<Self> {
        let (prefix, name) = split_name(program);
        let name = name.trim_start_matches(crate::source::UNKNOWN);
        let &(_, family, is_cxx) = NAMES.iter().find(|(known, ..)| *known == name)?;
        let is_native = NATIVE_PREFIXES.contains(&prefix) || prefix.starts_with(crate::source::UNKNOWN);
        let target = if is_native { None } else { Some(Target::of_triple(prefix)?) };
        Some(Self { family, is_cxx, target, musl: prefix.contains("musl") })
    }

    pub fn takes_sframe(&self) -> bool {
        self.family != Family::Clang
    }

    /// Records the flags that this compiler refuses, and says whether there are any.
    pub fn rejects(&self, evaluator: &mut Evaluator, command: &Command, target: Option<&Target>) -> bool {
        // A plain `cc` is blamed for nothing, but answers a probe as the GCC that unseen builds are taken to use.
        let may_be_gcc = self.family == Family::Gcc || self.family == Family::Unknown && evaluator.probing;
        let other_processor = match target {
            Some(Target::OtherLinux(name)) if may_be_gcc => Some(*name),
            _ => None,
        };
        let own_assembler =
            || !command.has(&["-fno-integrated-as", "-no-integrated-as", "-Wa,--allow-experimental-sframe"]);
        let mut any = false;
        for (index, word) in command
            .args()
            .iter()
            .enumerate()
            .filter(|(_, word)| word.len() > 4 && word.as_str().starts_with('-') && !is_definition(word))
        {
            let is_passed_on = matches!(command.argv[index].as_str(), "-Xassembler" | "-Xlinker");
            let about_frames =
                || command.args().get(index + 1).is_some_and(|next| next.as_str().contains("frame-pointer"));
            let listed = REFUSED
                .iter()
                .find(|(flag, family, _)| word == *flag && [Family::Unknown, self.family].contains(family));
            let instead = match word.as_str() {
                "-Xclang" if !about_frames() => None,
                flag if LEAF_FLAGS.contains(&flag) => {
                    other_processor.filter(|name| !has_leaf_flags(name)).map(|_| &[][..])
                }
                "-mbackchain" => {
                    (self.family == Family::Gcc && target.is_some() && other_processor != Some("s390x"))
                        .then_some(&[][..])
                }
                "-Wa,--gsframe" => (self.family == Family::Clang && own_assembler()
                    || other_processor.is_some_and(|name| name != "s390x")
                    || evaluator.probing && old_assemblers::are_in_use(evaluator))
                .then_some(&[][..]),
                _ => listed.filter(|_| !is_passed_on).map(|(.., instead)| *instead),
            };
            if let Some(instead) = instead {
                evaluator.reject(command, word, &command.shown_program(), instead);
                any = true;
            }
        }
        any
    }
}
