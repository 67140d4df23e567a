//! Applies ignore comments, and finds those that do nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use fpguard_analyzer::facts::Root;
use fpguard_analyzer::{FileId, Ignore, Project, Span, ignores};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Finding, RULES, Settings};

pub(crate) const UNUSED: &str = "unused-ignore";

pub(crate) struct Comments<'c> {
    project: &'c Project,
    settings: &'c Settings,
    by_file: FxHashMap<FileId, Arc<Vec<Ignore>>>,
    /// The rule names, in comments, that hid something.
    used: FxHashSet<Span>,
}

impl<'c> Comments<'c> {
    pub fn new(project: &'c Project, settings: &'c Settings) -> Self {
        Self { project, settings, by_file: FxHashMap::default(), used: FxHashSet::default() }
    }

    pub fn hide(&mut self, rule: &str, at: Span) -> bool {
        let comments = self.by_file.entry(at.file).or_insert_with(|| ignores(&self.project.file(at.file)));
        let covering = comments
            .iter()
            .filter(|comment| self.settings.honours_ignores && comment.covers.contains(&at.range().start));
        let names: Vec<Span> = covering
            .flat_map(|comment| &comment.rules)
            .filter(|(name, _)| name == rule)
            .map(|(_, span)| *span)
            .collect();
        self.used.extend(&names);
        !names.is_empty()
    }

    /// Only of a file that was asked about are all the findings known.
    pub fn unused(&self, roots: &[&Root]) -> Vec<Finding> {
        let files: BTreeSet<&String> = roots
            .iter()
            .flat_map(|root| &root.files)
            .filter(|file| self.settings.honours_ignores && self.settings.asks_for(file))
            .collect();
        let mut findings = Vec::new();
        for comments in
            files.into_iter().filter_map(|path| self.project.open(path)).map(|file| ignores(&file))
        {
            for comment in comments.iter() {
                if comment.rules.is_empty() {
                    findings.push(Finding::new(
                        comment.at,
                        "this ignore comment names no rule".to_owned(),
                        "write `fpguard: ignore[rule] reason`",
                    ));
                }
                findings.extend(comment.rules.iter().filter_map(|(name, at)| self.fault(name, *at)));
            }
        }
        findings
    }

    fn fault(&self, name: &str, at: Span) -> Option<Finding> {
        let Some(rule) = RULES.iter().find(|rule| rule.name == name) else {
            let likeness = |rule: &&crate::Rule| (strsim::jaro_winkler(name, rule.name) * 1e6) as u32;
            let nearest = RULES.iter().max_by_key(likeness)?.name;
            return Some(Finding::new(
                at,
                format!("`{name}` is no rule, so it hides nothing"),
                format!("did you mean `{nearest}`?"),
            ));
        };
        // A rule that is off in this run may be on in another.
        let is_idle = !self.used.contains(&at) && self.settings.severity(rule).is_some() && name != UNUSED;
        is_idle.then(|| {
            Finding::new(
                at,
                format!("there is no `{name}` finding here to ignore"),
                "this covers its own line, or else the statement below",
            )
        })
    }
}
