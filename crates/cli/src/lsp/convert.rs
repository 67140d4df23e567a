//! Paths, places and findings in the protocol's terms.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fpguard_analyzer::Span;
use fpguard_rules::{Finding, Severity};
use line_index::{LineCol, LineIndex, TextSize, WideEncoding, WideLineCol};
use serde_json::{Value, json};

use super::{Client, preview};
use crate::output::uri_path;
use crate::workspace::Workspace;

pub fn path_of(uri: &Value) -> Option<PathBuf> {
    let encoded = uri.as_str()?.strip_prefix("file://")?;
    let decoded = percent_encoding::percent_decode_str(encoded.strip_prefix("localhost").unwrap_or(encoded))
        .decode_utf8()
        .ok()?;
    let path = Path::new(if cfg!(windows) { decoded.trim_start_matches('/') } else { &decoded });
    path.is_absolute().then(|| crate::workspace::real_path(path).unwrap_or_else(|_| path.to_owned()))
}

/// A text, as the editor counts in it.
pub struct Lines {
    index: LineIndex,
    /// An editor does not show a byte-order mark.
    skipped: usize,
    is_utf8: bool,
}

impl Lines {
    pub fn position(&self, offset: usize) -> Value {
        let offset = TextSize::new(offset.saturating_sub(self.skipped) as u32).min(self.index.len());
        let place = self.index.try_line_col(offset).unwrap_or(LineCol { line: 0, col: 0 });
        let wide = self.index.to_wide(WideEncoding::Utf16, place).filter(|_| !self.is_utf8);
        json!({ "line": place.line, "character": wide.map_or(place.col, |wide| wide.col) })
    }

    pub fn range(&self, range: Range<usize>) -> Value {
        json!({ "start": self.position(range.start), "end": self.position(range.end) })
    }

    /// A position past the end of its line or of the text stands for that end.
    pub fn offset(&self, position: &Value) -> Option<usize> {
        let [line, col] =
            ["line", "character"].map(|key| position[key].as_u64().map(|number| number.min(1 << 30) as u32));
        let Some(whole) = self.index.line(line?) else {
            return Some(usize::from(self.index.len()) + self.skipped);
        };
        let col = if self.is_utf8 {
            col?
        } else {
            self.index.to_utf8(WideEncoding::Utf16, WideLineCol { line: line?, col: col? })?.col
        };
        let end = usize::from(whole.end()) - usize::from(self.index.line(line? + 1).is_some());
        Some((usize::from(whole.start()) + col as usize).min(end) + self.skipped)
    }
}

impl Client {
    pub fn lines(&self, text: &str) -> Lines {
        let shown = text.strip_prefix('\u{feff}').unwrap_or(text);
        Lines { index: LineIndex::new(shown), skipped: text.len() - shown.len(), is_utf8: self.is_utf8 }
    }

    /// As the editor spells it, which may be through a link.
    pub fn uri(&self, path: &Path) -> String {
        let open = self.documents.get(path).map(|document| document.uri.clone());
        let in_folder = || {
            self.folders.iter().find_map(|(folder, uri)| {
                Some(format!(
                    "{}/{}",
                    uri.trim_end_matches('/'),
                    uri_path(&crate::walk::relative(folder, path)?)
                ))
            })
        };
        open.or_else(in_folder).unwrap_or_else(|| {
            format!(
                "file:///{}",
                uri_path(&path.to_string_lossy().replace('\\', "/")).trim_start_matches('/')
            )
        })
    }

    pub fn location(&self, workspace: &Workspace, at: Span) -> (String, Value) {
        let file = workspace.project.file(at.file);
        let (uri, range) = (self.uri(&workspace.top.join(file.path())), at.range());
        let Some(newer) = workspace.project.open(file.path()).filter(|latest| !Arc::ptr_eq(latest, &file))
        else {
            return (uri, self.lines(file.content()).range(range));
        };
        let moved = |offset: usize| preview::moved(file.content(), newer.content(), offset);
        let (start, last) = (moved(range.start), moved(range.end.saturating_sub(1)));
        (
            uri,
            self.lines(newer.content()).range(start..newer.content().ceil_char_boundary(last + 1).max(start)),
        )
    }

    pub fn diagnostic(&self, workspace: &Workspace, finding: &Finding) -> (String, Value) {
        let related = |(at, why): (Span, &str)| {
            let (uri, range) = self.location(workspace, at);
            json!({ "location": { "uri": uri, "range": range }, "message": why })
        };
        let others = crate::output::related_places(finding);
        let severity = match finding.severity {
            Severity::Error => 1,
            Severity::Warning => 2,
            Severity::Note => 3,
        };
        let lines: Vec<&str> =
            [&finding.message, &finding.label].into_iter().chain(&finding.help).map(String::as_str).collect();
        let (uri, range) = self.location(workspace, finding.at);
        let diagnostic = json!({
            "range": range,
            "severity": severity,
            "code": finding.rule,
            "source": "fpguard",
            "message": lines.join("\n"),
            "relatedInformation": others.map(related).collect::<Vec<_>>(),
        });
        (uri, diagnostic)
    }
}
