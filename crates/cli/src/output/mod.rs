//! The output formats.

pub mod binaries;
pub mod explain;
pub mod github;
pub mod json;
pub mod sarif;
pub mod text;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use fpguard_analyzer::Span;
use fpguard_analyzer::facts::{Artifact, Profiler, Root};
use fpguard_rules::{Finding, Report, Severity, Verdict};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::workspace::Workspace;

pub struct Checked {
    pub workspace: Workspace,
    pub report: Report,
    /// How many findings a baseline took out.
    pub in_baseline: usize,
}

impl Checked {
    pub fn new(report: Report, workspace: Workspace) -> Self {
        Self { workspace, report, in_baseline: 0 }
    }

    fn files(&self) -> BTreeSet<&String> {
        self.report.roots.iter().flat_map(|root| &root.files).collect()
    }

    pub fn profilers(&self) -> impl Iterator<Item = &Profiler> {
        self.artifacts().flat_map(|(_, artifact, _)| &artifact.profilers)
    }

    fn artifacts(&self) -> impl Iterator<Item = (&Root, &Artifact, Verdict)> {
        let strategy = self.workspace.settings.strategy;
        let all = self.report.roots.iter().flat_map(move |root| {
            root.artifacts.iter().map(move |artifact| (root, artifact, Verdict::of(artifact, strategy)))
        });
        // Several roots, or entries of a matrix, often lead to the same build.
        let mut seen = HashSet::new();
        all.filter(move |(_, artifact, verdict)| seen.insert((&artifact.name, artifact.at, verdict.name())))
    }
}

/// Whether a character from a user's file could move the cursor or reorder text in a terminal.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A finding's trace, and the other places that it stands for.
pub fn related_places(finding: &Finding) -> impl Iterator<Item = (Span, &str)> {
    let trace = finding.trace.iter().map(|(at, why)| (*at, why.as_str()));
    trace.chain(finding.elsewhere.iter().map(|at| (*at, "likewise here")))
}

/// A path as part of a URI.
pub fn uri_path(path: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    utf8_percent_encode(path, RESERVED).to_string()
}

/// Text from a user's file, on one line and with nothing that a terminal would act on.
pub fn plain(text: &str) -> String {
    text.chars()
        .flat_map(|character| {
            if is_unprintable(character) { character.escape_default().collect() } else { vec![character] }
        })
        .collect()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn files_read(checked: &[Checked]) -> usize {
    checked.iter().map(|checked| checked.files().len()).sum()
}

/// How many sampling programs and profiler configs were judged.
fn pieces_of_code(checked: &[Checked]) -> usize {
    let code = checked.iter().flat_map(|checked| &checked.report.roots).map(|root| &root.profiler_code);
    code.map(|code| code.samplers.len() + code.configs.len()).sum()
}

fn broken_documents(checked: &[Checked]) -> usize {
    checked.iter().flat_map(|checked| &checked.report.roots).map(|root| root.broken_documents).sum()
}

fn seen(verdicts: impl Iterator<Item = Verdict>, has_other_results: bool) -> String {
    let mut numbers: BTreeMap<Verdict, usize> = BTreeMap::new();
    verdicts.for_each(|verdict| *numbers.entry(verdict).or_default() += 1);
    let by_verdict: Vec<String> =
        numbers.iter().map(|(verdict, number)| format!("{number} {}", verdict.name())).collect();
    match numbers.values().sum() {
        0 if has_other_results => "no artifacts".to_owned(),
        0 => "no artifacts, so nothing was judged".to_owned(),
        total => format!("{}: {}", count(total, "artifact"), by_verdict.join(", ")),
    }
}

fn found(severities: impl Iterator<Item = Severity>) -> String {
    let mut numbers: BTreeMap<Severity, usize> = BTreeMap::new();
    severities.for_each(|severity| *numbers.entry(severity).or_default() += 1);
    let by_severity: Vec<String> =
        numbers.iter().rev().map(|(severity, &number)| count(number, severity.name())).collect();
    if numbers.is_empty() { "No findings".to_owned() } else { by_severity.join(", ") }
}

/// What was seen and what was found, so that an empty run can't pass for a clean one.
pub fn summary(checked: &[Checked]) -> String {
    let pieces = pieces_of_code(checked);
    let seen = seen(checked.iter().flat_map(Checked::artifacts).map(|(.., verdict)| verdict), pieces > 0);
    let seen =
        if pieces == 0 { seen } else { format!("{seen}; {} of profiler code", count(pieces, "piece")) };
    let findings: Vec<&Finding> = checked.iter().flat_map(|checked| &checked.report.findings).collect();
    let fixable = |safe: bool| {
        findings
            .iter()
            .filter(|finding| {
                finding.severity > Severity::Note
                    && finding.remedies.first().is_some_and(|remedy| remedy.safe == safe)
            })
            .count()
    };
    let offer = match (fixable(true), fixable(false)) {
        (0, 0) => String::new(),
        (safe, 0) => format!("; `fpguard fix` can fix {safe}"),
        (0, risky) => format!("; `fpguard fix --unsafe` can fix {risky}"),
        (safe, risky) => format!("; `fpguard fix` can fix {safe}, and {risky} more with `--unsafe`"),
    };
    let known = match checked.iter().map(|checked| checked.in_baseline).sum() {
        0usize => String::new(),
        known => format!(" ({known} more in the baseline)"),
    };
    let broken = match broken_documents(checked) {
        0 => String::new(),
        broken => format!(" ({} not parsed)", count(broken, "YAML document")),
    };
    format!(
        "{} read{broken}, {seen}. {}{known}{offer}.",
        count(files_read(checked), "file"),
        found(findings.iter().map(|finding| finding.severity))
    )
}
