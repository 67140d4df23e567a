//! `fpguard lsp`: the same engine, on an editor's buffers.

mod actions;
mod convert;
mod preview;
mod publish;
mod session;
mod transport;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::walk::relative;
use crate::workspace;
use actions::{FIX_ALL, QUICK_FIX, Subject};
use convert::path_of;
use session::Session;

const EDIT: &str = "textDocument/didChange";

/// What the editor can do, and what it has open.
#[derive(Default)]
pub struct Client {
    is_utf8: bool,
    resolves_edits: bool,
    creates_files: bool,
    watches_files: bool,
    /// Each with its URI.
    folders: Vec<(PathBuf, String)>,
    documents: BTreeMap<PathBuf, Document>,
}

struct Document {
    uri: String,
    version: Value,
    text: String,
}

#[derive(Default)]
struct Server {
    client: Client,
    sessions: Vec<Session>,
    /// The diagnostics that the editor has, by URI.
    published: BTreeMap<String, Vec<Value>>,
    /// Documents that get an answer even if nothing about them changed.
    awaited: Vec<String>,
    /// Those that have arrived, and are not taken in yet.
    waiting_edits: Arc<AtomicUsize>,
    is_shut_down: bool,
}

/// Serves until the editor leaves, and says whether it asked for a shutdown first.
pub fn serve() -> io::Result<bool> {
    let mut server = Server::default();
    let incoming = transport::incoming(server.waiting_edits.clone());
    // Edits that are waiting are taken in before anything is evaluated.
    while let Some(message) = incoming.try_recv().ok().map_or_else(
        || server.guarded(Server::publish).map(|()| incoming.recv().ok()),
        |message| Ok(Some(message)),
    )? {
        match message {
            Ok(Message::Notification(notification)) if notification.method == "exit" => break,
            Ok(Message::Notification(notification)) => {
                server.guarded(|server| server.take_in(&notification))?
            }
            Ok(Message::Request(request)) => server.answer(request)?,
            Ok(Message::Response(_)) => {}
            Err(cause) => {
                let body = json!({ "jsonrpc": "2.0", "id": null, "error": { "code": ErrorCode::ParseError as i32, "message": cause } }).to_string();
                write!(io::stdout(), "Content-Length: {}\r\n\r\n{body}", body.len())?;
                io::stdout().flush()?;
            }
        }
    }
    Ok(server.is_shut_down)
}

fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

impl Server {
    /// A bug costs one step, and not the editor's server.
    fn guarded(&mut self, step: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        catch_unwind(AssertUnwindSafe(|| step(self))).unwrap_or(Ok(()))
    }

    fn answer(&mut self, request: Request) -> io::Result<()> {
        self.guarded(Server::publish)?;
        let result = catch_unwind(AssertUnwindSafe(|| self.respond(&request.method, &request.params)));
        send(
            match result
                .unwrap_or_else(|_| Err((ErrorCode::InternalError, "this is a bug in fpguard".to_owned())))
            {
                Ok(value) => Response::new_ok(request.id, value),
                Err((code, message)) => Response::new_err(request.id, code as i32, message),
            },
        )
    }

    fn respond(&mut self, method: &str, params: &Value) -> Result<Value, (ErrorCode, String)> {
        let uri = &params["textDocument"]["uri"];
        match method {
            _ if self.is_shut_down => Err((ErrorCode::InvalidRequest, "the server is shut down".to_owned())),
            "initialize" => Ok(self.initialize(params)),
            "shutdown" => {
                self.is_shut_down = true;
                Ok(Value::Null)
            }
            _ if self.sessions.iter().any(|session| session.preview.is_some()) => {
                Err((ErrorCode::ContentModified, "a newer edit has arrived".to_owned()))
            }
            "textDocument/hover" => {
                Ok(self.about(uri, |subject| subject.hover(params)).flatten().unwrap_or_default())
            }
            "textDocument/codeAction" => {
                Ok(self.about(uri, |subject| subject.code_actions(params)).flatten().unwrap_or(json!([])))
            }
            "codeAction/resolve" => {
                let resolved = self.about(&params["data"]["uri"], |subject| subject.resolve(params.clone()));
                resolved
                    .unwrap_or(Err("the file is in no project".to_owned()))
                    .map_err(|why| (ErrorCode::RequestFailed, why))
            }
            _ => Err((ErrorCode::MethodNotFound, format!("fpguard has no method {method}"))),
        }
    }

    fn about<T>(&self, uri: &Value, ask: impl FnOnce(&Subject) -> T) -> Option<T> {
        let path = path_of(uri)?;
        let session = self
            .sessions
            .iter()
            .filter(|session| path.starts_with(&session.top))
            .max_by_key(|session| &session.top)?;
        let (workspace, report) = session.state.as_ref().ok()?;
        let file = workspace.project.open(&relative(&session.top, &path)?)?;
        Some(ask(&Subject { client: &self.client, workspace, report, file: &file }))
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let can = &params["capabilities"];
        let lists = |list: &Value, item: &str| {
            list.as_array().is_some_and(|items| items.iter().any(|own| own == item))
        };
        self.client.is_utf8 = lists(&can["general"]["positionEncodings"], "utf-8");
        self.client.resolves_edits =
            lists(&can["textDocument"]["codeAction"]["resolveSupport"]["properties"], "edit");
        self.client.creates_files = lists(&can["workspace"]["workspaceEdit"]["resourceOperations"], "create");
        self.client.watches_files = can["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
        let folders = params["workspaceFolders"]
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![json!({ "uri": params["rootUri"] })]);
        self.add_folders(&folders);
        json!({
            "serverInfo": { "name": "fpguard", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "positionEncoding": if self.client.is_utf8 { "utf-8" } else { "utf-16" },
                "textDocumentSync": { "openClose": true, "change": 2, "save": true },
                "hoverProvider": true,
                "codeActionProvider": { "codeActionKinds": [QUICK_FIX, FIX_ALL], "resolveProvider": true },
                "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
            },
        })
    }

    fn add_folders(&mut self, folders: &[Value]) {
        self.client.folders.extend(
            folders
                .iter()
                .filter_map(|folder| Some((path_of(&folder["uri"])?, folder["uri"].as_str()?.to_owned()))),
        );
    }

    /// One session for the project of each workspace folder and each open file.
    fn arrange_sessions(&mut self) {
        let folders = self.client.folders.iter().map(|(folder, _)| folder.as_path());
        let mut wanted: Vec<(&Path, &Path)> =
            folders.clone().map(|folder| (workspace::top_above(folder).unwrap_or(folder), folder)).collect();
        for folder in self.client.documents.keys().filter_map(|path| path.parent()) {
            let top = workspace::top_above(folder)
                .or(folders.clone().find(|known| folder.starts_with(known)))
                .unwrap_or(folder);
            if !wanted.iter().any(|(known, named)| *known == top && folder.starts_with(named)) {
                wanted.push((top, top));
            }
        }
        self.sessions.retain(|session| wanted.iter().any(|(top, _)| *top == session.top));
        for (top, folder) in wanted {
            let named = relative(top, folder).unwrap_or_default();
            match self.sessions.iter_mut().find(|session| session.top == top) {
                Some(session) if session.named.contains(&named) => {}
                Some(session) => {
                    session.named.push(named);
                    session.start_afresh();
                }
                None => self.sessions.push(Session::new(top.to_owned(), named)),
            }
        }
    }

    fn take_in(&mut self, Notification { method, params }: &Notification) -> io::Result<()> {
        self.waiting_edits.fetch_sub(usize::from(method == EDIT), Ordering::SeqCst);
        let document = &params["textDocument"];
        let (path, uri) =
            (path_of(&document["uri"]), document["uri"].as_str().unwrap_or_default().to_owned());
        let listed = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let mut changed: Vec<PathBuf> = path.iter().cloned().collect();
        match (method.as_str(), path) {
            ("initialized", _) if self.client.watches_files => {
                let watch = json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": { "watchers": [{ "globPattern": "**/*" }] } });
                send(Request::new(
                    "watch".to_owned().into(),
                    "client/registerCapability".to_owned(),
                    json!({ "registrations": [watch] }),
                ))?;
            }
            ("textDocument/didOpen", Some(path)) => {
                let text = document["text"].as_str().unwrap_or_default().to_owned();
                self.awaited.push(uri.clone());
                self.client
                    .documents
                    .insert(path, Document { uri, version: document["version"].clone(), text });
            }
            (EDIT, Some(path)) => {
                listed(&params["contentChanges"])
                    .iter()
                    .for_each(|change| _ = self.edit(&path, &document["version"], change));
                self.awaited.push(uri);
            }
            ("textDocument/didClose", Some(path)) => drop(self.client.documents.remove(&path)),
            ("workspace/didChangeWorkspaceFolders", _) => {
                self.client.folders.retain(|(_, uri)| {
                    listed(&params["event"]["removed"]).iter().all(|removed| removed["uri"] != **uri)
                });
                self.add_folders(&listed(&params["event"]["added"]));
            }
            ("workspace/didChangeWatchedFiles", _) => {
                changed.extend(listed(&params["changes"]).iter().filter_map(|change| path_of(&change["uri"])))
            }
            ("initialized" | "textDocument/didSave" | "workspace/didChangeConfiguration", _) => {}
            _ => return Ok(()),
        }
        let is_typing = method == EDIT;
        if !is_typing {
            self.arrange_sessions();
        }
        for session in &mut self.sessions {
            session.changed.extend(changed.iter().cloned());
            session.is_stale |= !is_typing;
        }
        Ok(())
    }

    fn edit(&mut self, path: &Path, version: &Value, change: &Value) -> Option<()> {
        let old = &self.client.documents.get(path)?.text;
        let edge = |key: &str| {
            self.client.lines(old).offset(&change["range"][key]).map(|offset| old.floor_char_boundary(offset))
        };
        let range = if change["range"].is_null() {
            0..old.len()
        } else {
            edge("start")?..edge("end")?.max(edge("start")?)
        };
        let document = self.client.documents.get_mut(path)?;
        document.text.replace_range(range, change["text"].as_str()?);
        document.version = version.clone();
        Some(())
    }
}
