//! Keeps the editor's diagnostics up to date.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::Ordering;

use fpguard_rules::Finding;
use lsp_server::Notification;
use serde_json::{Value, json};

use super::preview::{self, Diagnostic};
use super::session::Session;
use super::{Server, send};
use crate::config;

impl Server {
    pub(super) fn publish(&mut self) -> io::Result<()> {
        self.sessions.iter_mut().for_each(|session| session.update(&self.client));
        if self.sessions.iter_mut().fold(false, |any, session| session.look_ahead() | any) {
            self.send_changes()?;
        }
        let has_newer_edit = || self.waiting_edits.load(Ordering::SeqCst) > 0;
        if self.sessions.iter_mut().all(|session| session.check(&has_newer_edit)) {
            self.send_changes()?;
        }
        Ok(())
    }

    fn send_changes(&mut self) -> io::Result<()> {
        let mut current: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for (uri, diagnostic) in self.sessions.iter().flat_map(|session| self.diagnostics(session)) {
            let all = current.entry(uri).or_default();
            all.extend(Some(diagnostic).filter(|diagnostic| !all.contains(diagnostic)));
        }
        let mut due: Vec<String> = current
            .keys()
            .chain(self.published.keys())
            .filter(|uri| current.get(*uri) != self.published.get(*uri))
            .cloned()
            .collect();
        due.append(&mut self.awaited);
        due.sort();
        due.dedup();
        self.published = current;
        for uri in due {
            let mut params =
                json!({ "uri": uri, "diagnostics": self.published.get(&uri).map_or(&[][..], Vec::as_slice) });
            if let Some(document) = self
                .client
                .documents
                .values()
                .find(|document| document.uri == uri && document.version.is_number())
            {
                params["version"] = document.version.clone();
            }
            send(Notification::new("textDocument/publishDiagnostics".to_owned(), params))?;
        }
        Ok(())
    }

    fn diagnostics(&self, session: &Session) -> Vec<Diagnostic> {
        match &session.state {
            Ok((workspace, report)) => {
                let convert = |findings: &Vec<Finding>| {
                    findings.iter().map(|finding| self.client.diagnostic(workspace, finding)).collect()
                };
                match &session.preview {
                    Some(sides) => {
                        preview::carry_over(convert(&report.findings), sides.each_ref().map(convert))
                    }
                    None => convert(&report.findings),
                }
            }
            Err(mistake) => {
                let line = mistake
                    .split(':')
                    .nth(1)
                    .and_then(|line| line.parse::<u32>().ok())
                    .map_or(0, |line| line.saturating_sub(1));
                let range = json!({ "start": { "line": line, "character": 0 }, "end": { "line": line + 1, "character": 0 } });
                let diagnostic =
                    json!({ "range": range, "severity": 1, "source": "fpguard", "message": mistake });
                Some((self.client.uri(&session.top.join(config::FILE_NAME)), diagnostic))
                    .filter(|_| !mistake.is_empty())
                    .into_iter()
                    .collect()
            }
        }
    }
}
