//! What configuring leaves behind: directories and targets, with their properties.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::edit::CMakeForm;
use crate::eval::Command;
use crate::facts::Language;
use crate::source::{Gap, Span, Text};

/// An undecided condition, and the side of it.
pub(super) type Doubt = (Arc<Gap>, usize);
pub(super) type Properties = FxHashMap<String, Text>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LoneGoal {
    BuildsNothing,
    RunsScript,
}

pub(super) struct Model {
    pub directories: Vec<Directory>,
    pub targets: Vec<Target>,
    pub names: FxHashMap<String, usize>,
    /// The command that first enables C or C++, and which.
    pub home: Option<(Span, Language)>,
    pub enables_both_at_home: bool,
    pub languages: Vec<String>,
    /// How a fix adds options for the whole project.
    pub form_of_fix: CMakeForm,
    /// Targets with the folder that they are installed to, below the prefix.
    pub installs: Vec<(String, Text)>,
    /// The names that tests, and steps of the build, run as programs.
    pub run_by_tests: FxHashSet<String>,
    pub run_by_build: FxHashSet<String>,
    /// The custom targets that need no other.
    pub lone_goals: FxHashMap<String, LoneGoal>,
    /// The commands of custom targets that strip or pack a binary, each with the goal that runs it.
    pub reworks: Vec<(String, Command)>,
    pub progress: Cell<Progress>,
    /// Parts of the project that are out of sight.
    pub gaps: Vec<Arc<Gap>>,
    /// A file of the project's that is out of sight, and may also define targets.
    pub unseen_include: Option<Arc<Gap>>,
    /// The cache entries that a second configure step would keep.
    pub settings: Vec<(String, Text)>,
    /// `CPACK_STRIP_FILES`, as it stood when CPack was included.
    pub strips_packages: Text,
    pub is_for_linux: bool,
    pub is_running: Cell<bool>,
    pub at: Span,
}

/// A command that runs at its directory's end.
#[derive(Clone)]
pub(super) struct Deferred {
    pub id: Option<Text>,
    pub words: Vec<Text>,
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Default)]
pub(super) struct Directory {
    pub source: String,
    pub binary: String,
    pub parent: Option<usize>,
    pub deferred: Vec<Deferred>,
    pub properties: Properties,
    /// By the source's full path.
    pub source_properties: FxHashMap<String, Properties>,
    /// The variables that count as they stand at the directory's end.
    pub variables: BTreeMap<String, Text>,
    pub is_excluded: bool,
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Executable,
    Static,
    Shared,
    Objects,
    Interface,
    /// Source that is downloaded into this build, and inherits its flags.
    Fetched,
    /// A build of its own, which inherits nothing.
    External,
}

pub(super) struct Target {
    pub name: String,
    pub kind: Kind,
    pub directory: usize,
    pub properties: Properties,
    /// What runs after it is linked, or for an external project, what builds it.
    pub commands: Vec<Command>,
    pub is_excluded: bool,
    pub doubts: Vec<Doubt>,
    pub at: Span,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Progress {
    #[default]
    Configured,
    /// Only goals that build tests or nothing have run, so the project is left to be a root of its own.
    SetAside,
    Built,
}

impl Model {
    pub fn new(source: &str, binary: &str, at: Span) -> Self {
        let (
            targets,
            names,
            home,
            languages,
            installs,
            run_by_tests,
            run_by_build,
            gaps,
            unseen_include,
            settings,
        ) = Default::default();
        let directories =
            vec![Directory { source: source.to_owned(), binary: binary.to_owned(), ..Directory::default() }];
        Self {
            directories,
            targets,
            names,
            home,
            languages,
            installs,
            run_by_tests,
            run_by_build,
            gaps,
            unseen_include,
            settings,
            lone_goals: FxHashMap::default(),
            reworks: Vec::new(),
            progress: Cell::default(),
            strips_packages: Text::default(),
            is_for_linux: true,
            enables_both_at_home: false,
            form_of_fix: CMakeForm::default(),
            is_running: Cell::new(false),
            at,
        }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.names.get(name).copied()
    }
}

impl Target {
    pub fn property(&self, name: &str) -> Text {
        self.properties.get(name).cloned().unwrap_or_default()
    }
}

impl Directory {
    pub fn variable(&self, name: &str) -> Text {
        self.variables.get(name).cloned().unwrap_or_default()
    }
}

/// Adds to a list property.
pub(super) fn append(properties: &mut Properties, name: &str, value: &Text, before: bool) {
    let slot = properties.entry(name.to_owned()).or_default();
    if before {
        *slot = Text::join([value, slot], ";");
    } else if !value.is_empty() {
        slot.push_str(if slot.is_empty() { "" } else { ";" });
        slot.push(value);
    }
}

/// A value that holds only under the conditions that were entered since its owner was made.
pub(super) fn guarded(value: Text, now: &[Doubt], since: &[Doubt]) -> Text {
    let shared = now
        .iter()
        .zip(since)
        .take_while(|(ours, theirs)| Arc::ptr_eq(&ours.0, &theirs.0) && ours.1 == theirs.1)
        .count();
    now[shared..].iter().rev().fold(value, |value, (condition, side)| match side {
        _ if value.is_empty() => value,
        0 => Text::choice(condition, [value, Text::default()]),
        _ => Text::choice(condition, [Text::default(), value]),
    })
}
