use std::collections::BTreeMap;

use fpguard_analyzer::facts::Arch;
use globset::GlobSet;

use crate::{Rule, Severity};

/// How the project's profiler walks stacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    #[default]
    FramePointer,
    EhFrame,
    Sframe,
}

impl Strategy {
    pub const ALL: [Strategy; 3] = [Strategy::FramePointer, Strategy::EhFrame, Strategy::Sframe];

    pub fn name(self) -> &'static str {
        match self {
            Strategy::FramePointer => "frame-pointer",
            Strategy::EhFrame => "eh-frame",
            Strategy::Sframe => "sframe",
        }
    }
}

/// The limits for a profiler.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Budget {
    pub native_frames: u64,
    pub interpreted_frames: u64,
    pub sample_ns: u64,
    pub backoff_us: u64,
    pub instructions: u64,
    pub sample_hz: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            native_frames: 128,
            interpreted_frames: 64,
            sample_ns: 15_000,
            backoff_us: 5,
            instructions: 4096,
            sample_hz: 99,
        }
    }
}

#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    pub strategy: Strategy,
    /// False while the strategy is only the default.
    pub has_chosen_strategy: bool,
    pub arches: Vec<Arch>,
    pub budget: Budget,
    pub exclude: GlobSet,
    pub validated_images: GlobSet,
    /// Severities that replace the strategy's; `None` is off.
    pub severities: BTreeMap<&'static str, Option<Severity>>,
    /// Files, and the rules that are not reported in them.
    pub ignores: Vec<(GlobSet, Vec<&'static str>)>,
    /// Whether ignore comments and `ignores` count.
    pub honours_ignores: bool,
    /// Set if only the findings in one file are to be fixed.
    pub fixes_only_in: Option<String>,
    /// The project's config file, if it has one.
    pub config: Option<String>,
    /// The files and folders to report on; an empty path is the whole project.
    pub named: Vec<String>,
    /// Set while a fix is checked, so that mending one of several merged causes shows.
    pub(crate) keeps_causes_apart: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let (strategy, exclude, validated_images, severities, ignores, config) = Default::default();
        let (arches, named) = (vec![Arch::X86_64, Arch::Aarch64], vec![String::new()]);
        Self {
            strategy,
            has_chosen_strategy: false,
            arches,
            budget: Budget::default(),
            exclude,
            validated_images,
            severities,
            ignores,
            config,
            named,
            keeps_causes_apart: false,
            honours_ignores: true,
            fixes_only_in: None,
        }
    }
}

impl Settings {
    /// With only some roots in view, every other root's ignore comments would seem unused.
    pub(crate) fn for_some_roots(&self) -> Self {
        let mut settings = self.clone();
        settings.severities.insert(crate::ignores::UNUSED, None);
        settings
    }

    pub fn severity(&self, rule: &Rule) -> Option<Severity> {
        self.severities.get(rule.name).copied().unwrap_or(rule.default(self.strategy))
    }

    /// A pattern for a folder covers what is in it.
    pub(crate) fn excludes(&self, path: &str) -> bool {
        !self.exclude.is_empty()
            && path
                .match_indices('/')
                .map(|(at, _)| &path[..at])
                .chain([path])
                .any(|part| self.exclude.is_match(part))
    }

    pub(crate) fn asks_for(&self, path: &str) -> bool {
        self.named.iter().any(|named| {
            named.is_empty()
                || path.strip_prefix(named).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        })
    }

    pub(crate) fn hides(&self, rule: &str, path: &str) -> bool {
        self.excludes(path)
            || self.honours_ignores
                && self.ignores.iter().any(|(files, rules)| rules.contains(&rule) && files.is_match(path))
    }
}
