//! The findings that a project already had, so that only new ones fail.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use fpguard_analyzer::{Project, Span};
use fpguard_rules::Finding;
use serde::{Deserialize, Serialize};

use crate::output::Checked;
use crate::{Failure, write};

const VERSION: u64 = 1;
const MAX_LINE_CHARACTERS: usize = 200;

/// What tells a finding from others, wherever its line moves.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    /// From the project's top.
    pub path: String,
    pub rule: String,
    /// The finding's line, with its blanks made single spaces.
    pub text: String,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u64,
    findings: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    key: Key,
    count: usize,
}

#[derive(Default)]
pub struct Baseline(BTreeMap<Key, usize>);

impl Key {
    pub fn new(project: &Project, rule: &str, at: Span) -> Self {
        let file = project.file(at.file);
        let start = file.content()[..at.range().start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = file.content()[start..].lines().next().unwrap_or_default().trim_start_matches('\u{feff}');
        let text =
            line.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MAX_LINE_CHARACTERS).collect();
        Self { path: file.path().to_owned(), rule: rule.to_owned(), text }
    }

    /// One for each place that the finding stands for.
    fn all(project: &Project, finding: &Finding) -> Vec<Self> {
        std::iter::once(&finding.at)
            .chain(&finding.elsewhere)
            .map(|&at| Self::new(project, finding.rule, at))
            .collect()
    }
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let bytes = fs::read(path).map_err(|error| error.kind().to_string());
        bytes
            .and_then(|bytes| Self::parse(&bytes))
            .map_err(|cause| Failure::Message(format!("can't read the baseline {}: {cause}", path.display())))
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let damaged = |error: serde_json::Error| format!("it is damaged: {error}");
        let document: serde_json::Value =
            serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
                .map_err(damaged)?;
        match document["version"].as_u64() {
            Some(VERSION) => {}
            Some(version) if version > VERSION => {
                return Err(format!("its format is version {version}, which needs a newer fpguard"));
            }
            _ => return Err("it has no known `version`".to_owned()),
        }
        let mut baseline = Self::default();
        for Entry { key, count } in serde_json::from_value::<Stored>(document).map_err(damaged)?.findings {
            let total = baseline.0.entry(key).or_default();
            *total = total.saturating_add(count);
        }
        Ok(baseline)
    }

    /// Replaces a baseline, but never a file that can't be read as one.
    pub fn write(checked: &[Checked], path: &Path) -> Result<usize, Failure> {
        let failure =
            |cause: String| Failure::Message(format!("can't write the baseline {}: {cause}", path.display()));
        match fs::read(path) {
            Ok(old) if !old.is_empty() => drop(
                Self::parse(&old).map_err(|cause| failure(format!("{cause}; remove it to start afresh")))?,
            ),
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(failure(error.kind().to_string()));
            }
            _ => {}
        }
        let mut counts: BTreeMap<Key, usize> = BTreeMap::new();
        for checked in checked {
            let keys = checked
                .report
                .findings
                .iter()
                .flat_map(|finding| Key::all(&checked.workspace.project, finding));
            keys.for_each(|key| *counts.entry(key).or_default() += 1);
        }
        let stored = Stored {
            version: VERSION,
            findings: counts.into_iter().map(|(key, count)| Entry { key, count }).collect(),
        };
        let text = serde_json::to_string_pretty(&stored).map_err(|error| failure(error.to_string()))? + "\n";
        write::replace(path, text.as_bytes()).map_err(|error| failure(error.kind().to_string()))?;
        Ok(checked.iter().map(|checked| checked.report.findings.len()).sum())
    }

    /// Takes out the findings that it holds.
    pub fn apply(&mut self, checked: &mut Checked) {
        let before = checked.report.findings.len();
        let mut take =
            |key: &Key| self.0.get_mut(key).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
        checked.report.findings.retain(|finding| {
            Key::all(&checked.workspace.project, finding).iter().filter(|key| !take(key)).count() > 0
        });
        checked.in_baseline = before - checked.report.findings.len();
    }
}
