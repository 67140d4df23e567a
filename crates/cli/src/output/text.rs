//! Findings for people: with their source lines, or one to a line.

use std::io::{self, Write};

use codespan_reporting::diagnostic::{self, Diagnostic, Label};
use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term::{self, termcolor::Ansi};
use fpguard_analyzer::{FileId, SourceFile, Span};
use fpguard_rules::{Finding, Fixed, Severity};

use super::{Checked, count, is_unprintable, plain};
use crate::workspace::Workspace;

const MAX_PLACES: usize = 8;
/// The most of a line that is underlined.
const MAX_LINE_BYTES: usize = 400;

pub fn write(all: &[Checked], out: &mut Vec<u8>) -> io::Result<()> {
    let config = term::Config { start_context_lines: 2, end_context_lines: 0, ..term::Config::default() };
    for checked in all {
        let (mut files, mut known) = (SimpleFiles::new(), Vec::new());
        for finding in &checked.report.findings {
            let diagnostic = diagnostic(&checked.workspace, finding, &mut files, &mut known);
            term::emit_to_write_style(&mut Ansi::new(&mut *out), &config, &files, &diagnostic)
                .map_err(io::Error::other)?;
        }
    }
    Ok(())
}

/// Says so if a profiler that the project deploys needs no frame pointers.
pub fn write_hint(all: &[Checked], out: &mut Vec<u8>) -> io::Result<()> {
    let mut undecided = all.iter().filter(|checked| !checked.workspace.settings.has_chosen_strategy);
    if let Some((checked, profiler)) = undecided
        .find_map(|checked| Some((checked, checked.profilers().find(|profiler| profiler.reads_eh_frame)?)))
    {
        let place = checked.workspace.position(profiler.at);
        writeln!(
            out,
            "hint: {} ({place}) needs no frame pointers; if it is your only profiler, set `strategy = \"eh-frame\"`",
            profiler.name
        )?;
    }
    Ok(())
}

fn diagnostic(
    workspace: &Workspace,
    finding: &Finding,
    files: &mut SimpleFiles<String, String>,
    known: &mut Vec<FileId>,
) -> Diagnostic<usize> {
    let places: Vec<(Span, &String)> = std::iter::once((finding.at, &finding.label))
        .chain(finding.trace.iter().map(|(span, why)| (*span, why)))
        .collect();
    let labels = places.iter().enumerate().map(|(index, (span, message))| {
        let file = workspace.project.file(span.file);
        let id = known.iter().position(|&other| other == span.file).unwrap_or_else(|| {
            known.push(span.file);
            files.add(plain(&workspace.show(file.path())), printable(&file))
        });
        let range = shown_range(&file, *span);
        if index == 0 { Label::primary(id, range) } else { Label::secondary(id, range) }
            .with_message(plain(message))
    });
    let labels = labels.collect();
    let others = Some(finding.artifacts.len())
        .filter(|&all| all > 1)
        .map(|all| format!("note: the same cause affects {}", count(all - 1, "more artifact")));
    let fix = finding
        .remedies
        .first()
        .map(|remedy| format!("{}: {}", if remedy.safe { "fix" } else { "unsafe fix" }, remedy.title));
    let places: Vec<String> =
        finding.elsewhere.iter().take(MAX_PLACES).map(|span| workspace.position(*span).to_string()).collect();
    let rest = if finding.elsewhere.len() > MAX_PLACES {
        format!(" and {} more", finding.elsewhere.len() - MAX_PLACES)
    } else {
        String::new()
    };
    let elsewhere = (!places.is_empty()).then(|| format!("note: likewise at {}{rest}", places.join(", ")));
    let notes = [elsewhere.or(others), finding.help.as_ref().map(|help| format!("help: {help}")), fix];
    let severity = match finding.severity {
        Severity::Error => diagnostic::Severity::Error,
        Severity::Warning => diagnostic::Severity::Warning,
        Severity::Note => diagnostic::Severity::Note,
    };
    Diagnostic::new(severity)
        .with_code(finding.rule)
        .with_message(plain(&finding.message))
        .with_labels(labels)
        .with_notes(notes.iter().flatten().map(|note| plain(note)).collect())
}

/// The first line of a span: the rest of a long command says no more about where it is.
fn shown_range(file: &SourceFile, span: Span) -> std::ops::Range<usize> {
    let skipped = byte_order_mark(file);
    let written = file.content().get(span.range()).unwrap_or_default();
    let line = written.lines().next().unwrap_or_default().trim_end_matches(['\\', ' ', '\t']);
    let start = span.range().start.saturating_sub(skipped);
    start..start + line.floor_char_boundary(MAX_LINE_BYTES)
}

fn byte_order_mark(file: &SourceFile) -> usize {
    file.content().len() - file.content().trim_start_matches('\u{feff}').len()
}

/// The content, with its offsets kept and nothing that a terminal would act on.
fn printable(file: &SourceFile) -> String {
    let content = &file.content()[byte_order_mark(file)..];
    if content.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return content.to_owned();
    }
    let mut shown = String::with_capacity(content.len());
    for character in content.chars() {
        match character {
            '\r' => shown.push(' '),
            _ if is_unprintable(character) && !matches!(character, '\n' | '\t') => {
                shown.extend(std::iter::repeat_n('?', character.len_utf8()))
            }
            _ => shown.push(character),
        }
    }
    shown
}

pub fn write_concise(all: &[Checked], out: &mut Vec<u8>) -> io::Result<()> {
    for checked in all {
        for finding in &checked.report.findings {
            let position = checked.workspace.position(finding.at);
            writeln!(
                out,
                "{position}:{}: {}[{}]: {}",
                position.column,
                finding.severity.name(),
                finding.rule,
                plain(&finding.message)
            )?;
        }
    }
    Ok(())
}

/// One line for each fix that was made or turned down.
pub fn write_fixes(
    workspace: &Workspace,
    fixed: &Fixed,
    is_preview: bool,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    for finding in &fixed.applied {
        writeln!(
            out,
            "{} {} at {}",
            if is_preview { "would fix" } else { "fixed" },
            finding.rule,
            workspace.position(finding.at)
        )?;
    }
    for file in fixed.project.edited() {
        let folder = file.path().strip_suffix("configure.ac");
        if let Some(script) = folder.and_then(|folder| fixed.project.open(&format!("{folder}configure"))) {
            writeln!(
                out,
                "{} gets the change when `autoconf` writes it again",
                workspace.show(script.path())
            )?;
        }
    }
    for declined in &fixed.declined {
        writeln!(
            out,
            "did not fix {} at {}: {}",
            declined.finding.rule,
            workspace.position(declined.finding.at),
            declined.why
        )?;
    }
    Ok(())
}
