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
            let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.name() };
            let trace = finding.trace.iter().map(|(at, why)| format!("{}: {why}", workspace.position(*at)));
            let fix = finding.remedies.first().map(|remedy| format!("fix: {}", remedy.title));
            let lines: Vec<String> = [finding.message.clone(), finding.label.clone()]
                .into_iter()
                .chain(trace)
                .chain(finding.help.clone())
                .chain(fix)
                .collect();
            let (file, line, column) = (property(&position.path), position.line, position.column);
            writeln!(
                out,
                "::{level} file={file},line={line},col={column},title=fpguard {}::{}",
                finding.rule,
                data(&lines.join("\n"))
            )?;
        }
    }
    Ok(())
}
