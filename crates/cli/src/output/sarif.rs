//! SARIF 2.1.0, for code scanning services.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use fpguard_analyzer::{SourceFile, Span};
use fpguard_rules::{Finding, RULES, Rule, Severity, Strategy};
use serde_json::{Value, json};

use super::{Checked, summary, uri_path};
use crate::baseline::Key;
use crate::workspace::Workspace;
use crate::{pages, write};

pub fn write(all: &[Checked], out: &mut Vec<u8>) -> io::Result<()> {
    let mut repeats = BTreeMap::new();
    let findings =
        all.iter().flat_map(|checked| checked.report.findings.iter().map(move |finding| (checked, finding)));
    write_run(
        findings.map(|(checked, finding)| in_source(checked, finding, &mut repeats)).collect(),
        &summary(all),
        out,
    )
}

pub(super) fn write_run(results: Vec<Value>, summary: &str, out: &mut Vec<u8>) -> io::Result<()> {
    let document = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "fpguard", "version": env!("CARGO_PKG_VERSION"), "rules": RULES.iter().map(rule).collect::<Vec<_>>() } },
            "columnKind": "unicodeCodePoints",
            "results": results,
            "properties": { "summary": summary },
        }],
    });
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

/// FNV-1a. Services match alerts across runs by this, so it must never change.
fn digest(key: &Key) -> u64 {
    let bytes = [&key.rule, &key.path, &key.text].into_iter().flat_map(|part| part.bytes().chain([0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

fn rule(rule: &Rule) -> Value {
    let (summary, page) = (pages::summary(rule.name), pages::page(rule.name));
    let level = Strategy::ALL
        .into_iter()
        .find_map(|strategy| rule.default(strategy))
        .map_or("none", |severity| severity.name());
    json!({
        "id": rule.name,
        "shortDescription": { "text": summary },
        "fullDescription": { "text": summary },
        "help": { "text": page, "markdown": page },
        "defaultConfiguration": { "level": level },
    })
}

/// SARIF reads brackets as links, and braces as places for arguments.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}") })
}

fn region(file: &SourceFile, range: Range<usize>) -> Value {
    let ((start_line, start_column), (end_line, end_column)) =
        (file.position(range.start), file.position(range.end));
    json!({ "startLine": start_line, "startColumn": start_column, "endLine": end_line, "endColumn": end_column })
}

fn location(workspace: &Workspace, at: Span, label: &str) -> Value {
    let file = workspace.project.file(at.file);
    let physical = json!({ "artifactLocation": { "uri": uri_path(&workspace.show(file.path())) }, "region": region(&file, at.range()) });
    json!({ "physicalLocation": physical, "message": message(label) })
}

/// `repeats` tells apart the findings of one key.
pub(super) fn result(
    key: Key,
    severity: Severity,
    text: &str,
    location: Value,
    repeats: &mut BTreeMap<Key, usize>,
) -> Value {
    let seen = repeats.entry(key.clone()).or_default();
    *seen += 1;
    json!({
        "ruleId": key.rule,
        "ruleIndex": RULES.iter().position(|rule| rule.name == key.rule),
        "level": severity.name(),
        "message": message(text),
        "locations": [location],
        "partialFingerprints": { "fpguard/v1": format!("{:016x}:{seen}", digest(&key)) },
    })
}

fn in_source(checked: &Checked, finding: &Finding, repeats: &mut BTreeMap<Key, usize>) -> Value {
    let workspace = &checked.workspace;
    let others = super::related_places(finding);
    let related = others.enumerate().map(|(id, (at, why))| {
        let mut related = location(workspace, at, why);
        related["id"] = id.into();
        related
    });
    let key = Key::new(&workspace.project, finding.rule, finding.at);
    let mut result = result(
        key,
        finding.severity,
        &finding.message,
        location(workspace, finding.at, &finding.label),
        repeats,
    );
    result["relatedLocations"] = related.collect();
    result["fixes"] = fix(checked, finding).into_iter().collect();
    result
}

/// Only a safe fix that passes its check, since a service may apply it unseen.
fn fix(Checked { workspace, report, .. }: &Checked, finding: &Finding) -> Option<Value> {
    let remedies: Vec<_> = finding.remedies.iter().filter(|remedy| remedy.safe).cloned().collect();
    let (remedy, fixed) =
        fpguard_rules::try_fix(&workspace.project, &workspace.settings, report, finding, &remedies).ok()?;
    let change = |change: write::Change| {
        let old = workspace.project.open(&change.name);
        let replacement = |(range, text): (Range<usize>, String)| {
            let deleted =
                old.as_ref().map_or(json!({ "charOffset": 0, "charLength": 0 }), |old| region(old, range));
            json!({ "deletedRegion": deleted, "insertedContent": { "text": text } })
        };
        let replacements: Vec<Value> = change.replacements().into_iter().map(replacement).collect();
        json!({ "artifactLocation": { "uri": uri_path(&workspace.show(&change.name)) }, "replacements": replacements })
    };
    let changes: Vec<Value> = write::changes(workspace, &fixed).into_iter().map(change).collect();
    Some(json!({ "description": message(&remedy.title), "artifactChanges": changes }))
}
