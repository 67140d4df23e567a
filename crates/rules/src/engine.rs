//! Runs the analysis and the rules, and merges what they find.

use std::collections::hash_map::Entry;

use fpguard_analyzer::facts::Root;
use fpguard_analyzer::{FileId, PassedOver, Project, Request, Span};
use rustc_hash::FxHashMap;

use crate::rules::{Context, RULES};
use crate::{Finding, Settings, Severity};

#[non_exhaustive]
pub struct Report {
    /// In the order of their places.
    pub findings: Vec<Finding>,
    pub roots: Vec<Root>,
    pub passed_over: Vec<PassedOver>,
}

pub fn check(project: &Project, settings: &Settings) -> Report {
    let analysis = with_request(settings, false, |request| fpguard_analyzer::analyze(project, request));
    Report {
        findings: findings(project, settings, &analysis.roots),
        roots: analysis.roots,
        passed_over: analysis.passed_over,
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
    Place(Span),
    /// Builds and launchers that are out of sight, and are started from one file.
    UnseenIn(FileId),
    Generated,
    Project,
}

pub(crate) fn findings<'r>(
    project: &Project,
    settings: &Settings,
    roots: impl IntoIterator<Item = &'r Root>,
) -> Vec<Finding> {
    let mut all: Vec<Finding> = Vec::new();
    let mut known: FxHashMap<(&str, Cause), usize> = FxHashMap::default();
    let mut generated = FxHashMap::default();
    for root in roots {
        for (rule, severity) in RULES.iter().filter_map(|rule| Some((rule, settings.severity(rule)?))) {
            for finding in (rule.check)(&Context { root, settings }) {
                let file = project.file(finding.at.file);
                if settings.hides(rule.name, file.path()) {
                    continue;
                }
                let cause = match !settings.keeps_causes_apart
                    && *generated
                        .entry(finding.at.file)
                        .or_insert_with(|| fpguard_analyzer::is_generated(&file))
                {
                    _ if finding.is_project_wide => Cause::Project,
                    true => Cause::Generated,
                    false
                        if finding.is_unseen
                            && !settings.keeps_causes_apart
                            && !known.contains_key(&(rule.name, Cause::Place(finding.at))) =>
                    {
                        Cause::UnseenIn(finding.at.file)
                    }
                    false => Cause::Place(finding.at),
                };
                // A rule lowers a finding that the files don't prove; the config can only lower it further.
                let severity = if finding.severity == Severity::Error {
                    severity
                } else {
                    severity.min(finding.severity)
                };
                let (at, finding) = (finding.at, Finding { rule: rule.name, severity, ..finding });
                match known.entry((rule.name, cause)) {
                    Entry::Occupied(first) => all[*first.get()].absorb(finding),
                    Entry::Vacant(slot) => {
                        slot.insert(all.len());
                        known.insert((rule.name, Cause::Place(at)), all.len());
                        all.push(finding);
                    }
                }
            }
        }
    }
    all.retain(|finding| !is_covered(finding, &known));
    all.iter_mut().for_each(|finding| rank_remedies(project, finding));
    all.sort_by_cached_key(|finding| {
        (project.file(finding.at.file).path().to_owned(), finding.at.range().start, finding.rule)
    });
    all
}

/// Whether another rule's finding, at the same place, already stands for this one.
fn is_covered(finding: &Finding, known: &FxHashMap<(&str, Cause), usize>) -> bool {
    let covering = RULES.iter().find(|rule| rule.name == finding.rule).and_then(|rule| rule.covered_by);
    covering.is_some_and(|rule| known.contains_key(&(rule, Cause::Place(finding.at))))
}

/// Drops the remedies that can't be written, and puts the safe ones first.
fn rank_remedies(project: &Project, finding: &mut Finding) {
    finding
        .remedies
        .retain(|remedy| remedy.intents.iter().all(|intent| !intent.spellings(project).is_empty()));
    for remedy in &mut finding.remedies {
        remedy.safe &=
            !remedy.intents.iter().any(|intent| fpguard_analyzer::is_foreign(&project.file(intent.file())));
    }
    finding.remedies.sort_by_key(|remedy| !remedy.safe);
}
