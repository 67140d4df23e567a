//! An editor's side of the language server protocol.

// The tests and the benchmark each use their own part of this.
#![allow(dead_code, clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

pub struct Editor {
    server: Child,
    from_server: BufReader<ChildStdout>,
    top: PathBuf,
    /// By path from the top.
    diagnostics: BTreeMap<String, Vec<Value>>,
    /// The places after each message with diagnostics, and when that came.
    pub history: Vec<(Instant, Vec<String>)>,
}

impl Editor {
    pub fn start(top: &Path, has_folder: bool, capabilities: &Value) -> Self {
        let mut server = Command::new(env!("CARGO_BIN_EXE_fpguard"))
            .arg("lsp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let from_server = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self {
            server,
            from_server,
            top: top.canonicalize().unwrap(),
            diagnostics: BTreeMap::new(),
            history: Vec::new(),
        };
        let folders = has_folder.then(|| json!([{ "uri": editor.uri(""), "name": "project" }]));
        editor
            .ask("initialize", &json!({ "capabilities": capabilities, "workspaceFolders": folders }))
            .unwrap();
        editor.tell("initialized", &json!({}));
        editor
    }

    pub fn uri(&self, path: &str) -> String {
        format!("file://{}/{}", self.top.display(), path.replace(' ', "%20"))
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send(&mut self, message: impl Into<Message>) {
        let mut bytes = Vec::new();
        message.into().write(&mut bytes).unwrap();
        self.send_bytes(&bytes);
    }

    pub fn tell(&mut self, method: &str, params: &Value) {
        self.send(Notification::new(method.to_owned(), params));
    }

    pub fn ask(&mut self, method: &str, params: &Value) -> Result<Value, String> {
        self.send(Request::new(1.into(), method.to_owned(), params));
        self.answer()
    }

    /// Takes in diagnostics up to the next answer.
    pub fn answer(&mut self) -> Result<Value, String> {
        loop {
            // The answer to junk has no id, which this reader refuses.
            match Message::read(&mut self.from_server).map(Option::unwrap) {
                Ok(Message::Response(response)) => {
                    return response.response_result.map_err(|error| error.message);
                }
                Ok(Message::Notification(Notification { params, .. })) => {
                    let uri = percent_encoding::percent_decode_str(params["uri"].as_str().unwrap())
                        .decode_utf8_lossy();
                    let path = uri.strip_prefix(&self.uri("")).unwrap().to_owned();
                    self.diagnostics.insert(path, params["diagnostics"].as_array().unwrap().clone());
                    self.history.push((Instant::now(), self.places()));
                }
                _ => {}
            }
        }
    }

    pub fn open(&mut self, path: &str, text: &str) {
        self.tell(
            "textDocument/didOpen",
            &json!({ "textDocument": { "uri": self.uri(path), "version": 1, "text": text } }),
        );
    }

    pub fn change(&mut self, path: &str, change: &Value) {
        self.tell(
            "textDocument/didChange",
            &json!({ "textDocument": { "uri": self.uri(path), "version": 2 }, "contentChanges": [change] }),
        );
    }

    /// The places once the server has caught up.
    pub fn settled(&mut self) -> Vec<String> {
        self.ask("textDocument/hover", &json!({})).unwrap();
        self.places()
    }

    /// Where the editor shows a diagnostic now, and of which rule.
    pub fn places(&self) -> Vec<String> {
        let place = |path: &str, diagnostic: &Value| {
            let start = &diagnostic["range"]["start"];
            let [line, column] = ["line", "character"].map(|key| start[key].as_u64().unwrap() + 1);
            format!("{path}:{line}:{column} {}", diagnostic["code"].as_str().unwrap_or("config"))
        };
        let all = self.diagnostics.iter().flat_map(|(path, all)| all.iter().map(|one| place(path, one)));
        let mut all: Vec<String> = all.collect();
        all.sort();
        all
    }

    pub fn finish(mut self) -> i32 {
        self.ask("shutdown", &Value::Null).unwrap();
        self.tell("exit", &Value::Null);
        self.server.wait().unwrap().code().unwrap()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        _ = self.server.wait();
    }
}
