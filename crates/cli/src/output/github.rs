//! Annotations for GitHub Actions.

use std::io::{self, Write};

use fpguard_rules::Severity;

use super::{Checked, plain};

/// A line end would start another workflow command.
fn data(text: &str) -> String {
    let lines: Vec<String> = text.replace('%', "%25").replace('\r', "%0D").split('\n').map(plain).collect();
    lines.join("%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

pub fn write(all: &[Checked], out: &mut Vec<u8>) -> io::Result<()> {
    for Checked { workspace, report, .. } in all {
        for finding in &report.findings {
            let position = workspace.position(finding.at);

            let trace = finding.trace.iter().map(|(at, why)| format!("{}: {why}", workspace.position(*at)));
            let fix = finding.remedies.first().map(|remedy| format!("fix: {}", remedy.title));
            let lines: Vec<String> = [finding.message.clone(), finding.label.clone()]
                .into_iter()
                .chain(trace)
                .chain(finding.help.clone())
                .chain(fix)
                .collect();
            annotate(
                finding.severity,
                &position.path,
                (position.line, position.column),
                finding.rule,
                &lines.join("\n"),
                out,
            )?;
        }
    }
    Ok(())
}

pub(super) fn annotate(
    severity: Severity,
    file: &str,
    (line, column): (usize, usize),
    rule: &str,
    text: &str,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let level = if severity == Severity::Note { "notice" } else { severity.name() };
    writeln!(
        out,
        "::{level} file={},line={line},col={column},title=fpguard {rule}::{}",
        property(file),
        data(text)
    )
}
