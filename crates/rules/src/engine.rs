//! Runs the analysis and the rules, and merges what they find.

use fpguard_analyzer::facts::Root;
use fpguard_analyzer::{Analysis, FileId, Memory, PassedOver, Project, Request, Span};
use rustc_hash::FxHashMap;

use crate::ignores::{Comments, UNUSED};
use crate::rules::{Context, RULES};
use crate::{Finding, Remedy, Settings, Severity};

#[non_exhaustive]
pub struct Report {
    /// In the order of their places.
    pub findings: Vec<Finding>,
    pub roots: Vec<Root>,
    pub passed_over: Vec<PassedOver>,
    pub(crate) memory: Memory,
}

pub fn check(project: &Project, settings: &Settings) -> Report {
    Report::of(
        project,
        settings,
        with_request(settings, false, |request| fpguard_analyzer::analyze(project, request)),
    )
}

/// The same as `check`, after a change to the content of some files and to nothing else.
pub fn check_again(project: &Project, settings: &Settings, earlier: Report, changed: &[String]) -> Report {
    let analyze = |request: &Request| {
        fpguard_analyzer::analyze_again(project, request, earlier.roots, earlier.memory, changed)
    };
    Report::of(project, settings, with_request(settings, false, analyze))
}

/// `check_again` in place. If `should_stop` says so in time, it returns false and leaves the report as it is.
pub fn check_again_unless(
    project: &Project,
    settings: &Settings,
    report: &mut Report,
    changed: &[String],
    should_stop: &(dyn Fn() -> bool + Sync),
) -> bool {
    let Report { roots, memory, .. } = report;
    let analyze = |request: &Request| {
        fpguard_analyzer::analyze_again_unless(project, request, roots, memory, changed, should_stop)
    };
    with_request(settings, false, analyze)
        .map(|analysis| *report = Report::of(project, settings, analysis))
        .is_some()
}

/// Where checking again takes long: what the quickest roots that read these files found before, and find now.
pub fn preview(
    project: &Project,
    settings: &Settings,
    earlier: &Report,
    changed: &[String],
) -> Option<[Vec<Finding>; 2]> {
    let before = fpguard_analyzer::sample(&earlier.roots, changed)?;
    let settings = &settings.for_some_roots();
    let after =
        with_request(settings, false, |request| fpguard_analyzer::reevaluate(project, request, &before));
    Some([findings(project, settings, before), findings(project, settings, &after)])
}

impl Report {
    fn of(project: &Project, settings: &Settings, Analysis { roots, passed_over, memory }: Analysis) -> Self {
        Self { findings: findings(project, settings, &roots), roots, passed_over, memory }
    }
}

pub(crate) fn with_request<T>(settings: &Settings, transcribe: bool, step: impl FnOnce(&Request) -> T) -> T {
    let is_excluded = |path: &str| settings.excludes(path);
    step(&Request {
        arches: &settings.arches,
        named: &settings.named,
        config: settings.config.as_deref(),
        is_excluded: &is_excluded,
        transcribe,
    })
}

/// What makes two findings of a rule one.
#[derive(PartialEq, Eq, Hash)]
enum Cause {
    /// By its start, which is all that a report shows.
    Place(FileId, usize),
    /// Builds and launchers that are out of sight, and are started from one file.
    UnseenIn(FileId),
    Generated,
    Project,
}

impl Cause {
    fn place(at: Span) -> Self {
        Cause::Place(at.file, at.range().start)
    }
}

pub(crate) fn findings<'r>(
    project: &Project,
    settings: &Settings,
    roots: impl IntoIterator<Item = &'r Root>,
) -> Vec<Finding> {
    let roots: Vec<&Root> = roots.into_iter().collect();
    let rules = || RULES.iter().filter_map(|rule| Some((rule, settings.severity(rule)?)));
    let mut merger = Merger {
        project,
        settings,
        comments: Comments::new(project, settings),
        all: Vec::new(),
        known: FxHashMap::default(),
        generated: FxHashMap::default(),
    };
    for root in &roots {
        for (rule, severity) in rules() {
            (rule.check)(&Context { root, settings })
                .into_iter()
                .for_each(|finding| merger.add(rule.name, severity, finding.seen_from(root)));
        }
    }
    for (rule, severity) in rules().filter(|(rule, _)| rule.name == UNUSED) {
        merger
            .comments
            .unused(&roots)
            .into_iter()
            .for_each(|finding| merger.add(rule.name, severity, finding));
    }
    let Merger { mut all, known, .. } = merger;
    all.retain(|finding| !is_covered(finding, &known));
    all.iter_mut().for_each(|finding| rank_remedies(project, finding));
    all.sort_by_cached_key(|finding| {
        (project.file(finding.at.file).path().to_owned(), finding.at.range().start, finding.rule)
    });
    all
}

struct Merger<'m> {
    project: &'m Project,
    settings: &'m Settings,
    comments: Comments<'m>,
    all: Vec<Finding>,
    known: FxHashMap<(&'static str, Cause), usize>,
    generated: FxHashMap<FileId, bool>,
}

impl Merger<'_> {
    fn add(&mut self, rule: &'static str, severity: Severity, finding: Finding) {
        let (at, file) = (finding.at, self.project.file(finding.at.file));
        if self.comments.hide(rule, at) || self.settings.hides(rule, file.path()) {
            return;
        }
        let cause =
            match *self.generated.entry(at.file).or_insert_with(|| fpguard_analyzer::is_generated(&file)) {
                _ if self.settings.keeps_causes_apart
                    || self.known.contains_key(&(rule, Cause::place(at))) =>
                {
                    Cause::place(at)
                }
                _ if finding.is_project_wide => Cause::Project,
                true => Cause::Generated,
                false if finding.is_unseen => Cause::UnseenIn(at.file),
                false => Cause::place(at),
            };
        // A rule lowers a finding that the files don't prove; the config can only lower it further.
        let severity =
            if finding.severity == Severity::Error { severity } else { severity.min(finding.severity) };
        let finding = Finding { rule, severity, ..finding };
        let index = *self.known.entry((rule, cause)).or_insert(self.all.len());
        self.known.insert((rule, Cause::place(at)), index);
        match self.all.get_mut(index) {
            Some(first) => first.absorb(finding),
            None => self.all.push(finding),
        }
    }
}

/// Whether another rule's finding, at the same place, already stands for this one.
fn is_covered(finding: &Finding, known: &FxHashMap<(&str, Cause), usize>) -> bool {
    let covering = RULES.iter().find(|rule| rule.name == finding.rule).and_then(|rule| rule.covered_by);
    covering.is_some_and(|rule| known.contains_key(&(rule, Cause::place(finding.at))))
}

/// Drops the remedies that can't be written or would not last, and puts the safe ones first.
fn rank_remedies(project: &Project, finding: &mut Finding) {
    finding
        .remedies
        .retain(|remedy| remedy.intents.iter().all(|intent| !intent.spellings(project).is_empty()));
    // A project that holds the generator tends to check in CI that its output is untouched.
    let generator = |remedy: &Remedy| {
        remedy
            .intents
            .iter()
            .find_map(|intent| fpguard_analyzer::generator_of(project, &project.file(intent.file())))
    };
    let best = finding.remedies.first().and_then(|remedy| Some((remedy.title.clone(), generator(remedy)?)));
    finding.remedies.retain(|remedy| generator(remedy).is_none());
    if let Some((title, generator)) = best.filter(|_| finding.remedies.is_empty()) {
        finding.help = Some(format!("{title} in the source of this file, which comes from {generator}"));
    }
    for remedy in &mut finding.remedies {
        remedy.safe &=
            !remedy.intents.iter().any(|intent| fpguard_analyzer::is_foreign(&project.file(intent.file())));
    }
    finding.remedies.sort_by_key(|remedy| !remedy.safe);
    if let Some(at) = finding.fixed_at {
        let file = project.file(at.file);
        let place = format!(" at {}:{}", file.path(), file.position(at.range().start).0);
        finding.remedies.iter_mut().for_each(|remedy| remedy.title.push_str(&place));
    }
}
