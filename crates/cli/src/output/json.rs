//! Findings and verdicts for programs.

use std::io::{self, Write};

use fpguard_rules::Finding;
use serde::Serialize;

use super::{Checked, broken_documents, files_read};
use crate::workspace::{Position, Workspace};

#[derive(Serialize)]
struct Document<'r> {
    version: u32,
    files: usize,
    read: Vec<String>,
    broken_documents: usize,
    findings: Vec<JsonFinding<'r>>,
    artifacts: Vec<JsonArtifact<'r>>,
}

#[derive(Serialize)]
struct JsonFinding<'r> {
    rule: &'r str,
    severity: &'r str,
    message: &'r str,
    #[serde(flatten)]
    position: Position,
    label: &'r str,
    help: Option<&'r str>,
    artifacts: &'r [String],
    trace: Vec<Step<'r>>,
    elsewhere: Vec<Position>,
    fix: Option<Fix<'r>>,
}

#[derive(Serialize)]
struct Step<'r> {
    #[serde(flatten)]
    position: Position,
    message: &'r str,
}

#[derive(Serialize)]
struct Fix<'r> {
    title: &'r str,
    safe: bool,
}

#[derive(Serialize)]
struct JsonArtifact<'r> {
    name: &'r str,
    root: String,
    verdict: &'r str,
    #[serde(flatten)]
    position: Position,
}

pub fn write(all: &[Checked], out: &mut Vec<u8>) -> io::Result<()> {
    let mut document = Document {
        version: 1,
        files: files_read(all),
        read: all
            .iter()
            .flat_map(|checked| checked.files().into_iter().map(|file| checked.workspace.show(file)))
            .collect(),
        broken_documents: broken_documents(all),
        findings: Vec::new(),
        artifacts: Vec::new(),
    };
    for checked in all {
        let workspace = &checked.workspace;
        document.findings.extend(checked.report.findings.iter().map(|finding| convert(workspace, finding)));
        document.artifacts.extend(checked.artifacts().map(|(root, artifact, verdict)| JsonArtifact {
            name: &artifact.name,
            root: workspace.show(&root.path),
            verdict: verdict.name(),
            position: workspace.position(artifact.at),
        }));
    }
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

fn convert<'r>(workspace: &Workspace, finding: &'r Finding) -> JsonFinding<'r> {
    JsonFinding {
        rule: finding.rule,
        severity: finding.severity.name(),
        message: &finding.message,
        position: workspace.position(finding.at),
        label: &finding.label,
        help: finding.help.as_deref(),
        artifacts: &finding.artifacts,
        trace: finding
            .trace
            .iter()
            .map(|(span, message)| Step { position: workspace.position(*span), message })
            .collect(),
        elsewhere: finding.elsewhere.iter().map(|span| workspace.position(*span)).collect(),
        fix: finding.remedies.first().map(|remedy| Fix { title: &remedy.title, safe: remedy.safe }),
    }
}
