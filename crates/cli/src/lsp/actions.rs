//! Code actions and hovers.

use fpguard_analyzer::{Project, SourceFile, Span};
use fpguard_rules::{Finding, Remedy, Report, Severity, Verdict};
use serde_json::{Map, Value, json};

use super::Client;
use crate::output::{explain, plain};
use crate::workspace::Workspace;
use crate::write;

pub const QUICK_FIX: &str = "quickfix";
pub const FIX_ALL: &str = "source.fixAll.fpguard";

/// A file that the editor asks about, in its project.
pub struct Subject<'s> {
    pub client: &'s Client,
    pub workspace: &'s Workspace,
    pub report: &'s Report,
    pub file: &'s SourceFile,
}

impl Subject<'_> {
    fn is_here(&self, at: Span) -> bool {
        self.workspace.project.file(at.file).path() == self.file.path()
    }

    pub fn code_actions(&self, params: &Value) -> Option<Value> {
        let lines = self.client.lines(self.file.content());
        let whole_line = |position: &Value, character: u32| {
            lines.offset(&json!({ "line": position["line"], "character": character }))
        };
        let (start, end) =
            (whole_line(&params["range"]["start"], 0)?, whole_line(&params["range"]["end"], u32::MAX)?);
        let own: Vec<&Finding> =
            self.report.findings.iter().filter(|finding| self.is_here(finding.at)).collect();
        let uri = &params["textDocument"]["uri"];
        let mut actions = Vec::new();
        for finding in
            own.iter().filter(|finding| finding.at.range().start <= end && start <= finding.at.range().end)
        {
            let diagnostic = self.client.diagnostic(self.workspace, finding).1;
            let action = |title: String, what: &str, is_preferred: bool| {
                let data = json!({ "uri": uri, "do": what, "rule": finding.rule, "offset": finding.at.range().start });
                json!({ "title": title, "kind": QUICK_FIX, "diagnostics": [diagnostic], "isPreferred": is_preferred, "data": data })
            };
            actions.extend(finding.remedies.first().map(|remedy| {
                action(
                    format!("{}: {}", if remedy.safe { "Fix" } else { "Unsafe fix" }, remedy.title),
                    "fix",
                    remedy.safe,
                )
            }));
            actions.extend(
                Remedy::ignore(&self.workspace.project, finding)
                    .map(|_| action(format!("Ignore {} here", finding.rule), "ignore", false)),
            );
        }
        if own.iter().any(|finding| {
            finding.severity > Severity::Note && finding.remedies.iter().any(|remedy| remedy.safe)
        }) {
            actions.push(json!({ "title": "Fix all that fpguard finds in this file", "kind": FIX_ALL, "data": { "uri": uri, "do": "all" } }));
        }
        let wanted = params["context"]["only"].as_array();
        actions.retain(|action| {
            wanted.is_none_or(|kinds| {
                kinds
                    .iter()
                    .filter_map(Value::as_str)
                    .any(|kind| action["kind"].as_str().is_some_and(|own| own.starts_with(kind)))
            })
        });
        // Checking a fix takes an evaluation, so it waits until the action is chosen, if the editor allows.
        Some(
            actions
                .into_iter()
                .filter_map(
                    |action| {
                        if self.client.resolves_edits { Some(action) } else { self.resolve(action).ok() }
                    },
                )
                .collect(),
        )
    }

    pub fn resolve(&self, mut action: Value) -> Result<Value, String> {
        let (Workspace { project, settings, .. }, data) = (self.workspace, &action["data"]);
        let fixed = if data["do"] == "all" {
            let mut settings = settings.clone();
            settings.fixes_only_in = Some(self.file.path().to_owned());
            fpguard_rules::fix(project, &settings, Severity::Warning, false).project
        } else {
            let is_it = |finding: &&Finding| {
                self.is_here(finding.at)
                    && data["rule"] == finding.rule
                    && data["offset"] == finding.at.range().start
            };
            let finding = self.report.findings.iter().find(is_it).ok_or("the file has changed since")?;
            let as_safe =
                |remedy: &&Remedy| finding.remedies.first().is_some_and(|first| remedy.safe || !first.safe);
            let remedies: Vec<Remedy> = if data["do"] == "ignore" {
                Remedy::ignore(project, finding).into_iter().collect()
            } else {
                finding.remedies.iter().filter(as_safe).cloned().collect()
            };
            fpguard_rules::try_fix(project, settings, self.report, finding, &remedies)
                .map_err(|why| format!("fpguard did not make this edit: {why}"))?
                .1
        };
        action["edit"] =
            self.edit(&fixed).ok_or("this fix needs a new file, which the editor can't create")?;
        Ok(action)
    }

    fn edit(&self, fixed: &Project) -> Option<Value> {
        let (mut plain_edits, mut steps, mut creates) = (Map::new(), Vec::new(), false);
        for change in write::changes(self.workspace, fixed) {
            let (path, old) =
                (self.workspace.top.join(&change.name), self.workspace.project.open(&change.name));
            let (uri, lines) =
                (self.client.uri(&path), self.client.lines(old.as_ref().map_or("", |old| old.content())));
            let edits: Vec<Value> = change
                .replacements()
                .into_iter()
                .map(|(range, text)| json!({ "range": lines.range(range), "newText": text }))
                .collect();
            let version = self.client.documents.get(&path).map(|document| &document.version);
            creates |= old.is_none();
            steps.extend(old.is_none().then(|| json!({ "kind": "create", "uri": uri })));
            steps.push(json!({ "textDocument": { "uri": uri, "version": version }, "edits": edits }));
            plain_edits.insert(uri, edits.into());
        }
        if creates {
            self.client.creates_files.then(|| json!({ "documentChanges": steps }))
        } else {
            Some(json!({ "changes": plain_edits }))
        }
    }

    pub fn hover(&self, params: &Value) -> Option<Value> {
        let offset = self.client.lines(self.file.content()).offset(&params["position"])?;
        let is_under_cursor = |at: Span| at.range().contains(&offset) && self.is_here(at);
        let mut text = Vec::new();
        for artifact in self.report.roots.iter().flat_map(|root| &root.artifacts) {
            let mut commands = artifact
                .compiles
                .iter()
                .map(|compile| &compile.command)
                .chain(artifact.launches.iter().map(|launch| &launch.command))
                .chain(artifact.strips.iter().map(|strip| &strip.command));
            if is_under_cursor(artifact.at)
                || commands.any(|command| {
                    is_under_cursor(command.at)
                        || command.relevant.iter().filter_map(|flag| flag.span()).any(is_under_cursor)
                })
            {
                text.extend(
                    format!(
                        "{}: {}\n",
                        Verdict::of(artifact, self.workspace.settings.strategy).name(),
                        plain(&artifact.name)
                    )
                    .bytes(),
                );
                explain::write_artifact(self.workspace, artifact, &mut text).ok()?;
            }
        }
        let text = String::from_utf8(text).ok().filter(|text| !text.is_empty())?;
        // A fence that is longer than any in the text keeps that text.
        let fence = "`".repeat(3 + text.split(|character| character != '`').map(str::len).max().unwrap_or(0));
        Some(json!({ "contents": { "kind": "markdown", "value": format!("{fence}text\n{text}{fence}") } }))
    }
}
