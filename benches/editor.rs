//! Times `fpguard lsp` from an edit to its diagnostics: `cargo bench --bench editor -- FOLDER...`
//!
//! It edits up to 200 of the files that a check reads, spread evenly, by adding a line to each.

#![allow(clippy::unwrap_used)]

#[path = "../crates/cli/tests/editor_client.rs"]
mod editor_client;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};

const MAX_FILES: usize = 200;

fn main() {
    for folder in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let report = Command::new(env!("CARGO_BIN_EXE_fpguard"))
            .args(["check", "--format", "json"])
            .current_dir(&folder)
            .output()
            .unwrap();
        let report: Value = serde_json::from_slice(&report.stdout).unwrap();
        let files: Vec<&str> = report["read"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        let mut editor = editor_client::Editor::start(Path::new(&folder), true, &json!({}));
        let mut times = Vec::new();
        for file in files.iter().step_by(files.len().div_ceil(MAX_FILES).max(1)) {
            let Ok(text) = fs::read_to_string(Path::new(&folder).join(file)) else { continue };
            editor.open(file, &text);
            editor.diagnostics();
            let start = Instant::now();
            editor.change(file, &json!({ "text": format!("\n{text}") }));
            editor.diagnostics();
            times.push(start.elapsed());
        }
        times.sort();
        let at = |share: usize| times[(times.len() * share / 100).min(times.len() - 1)];
        println!(
            "{folder}: {} edits, median {:.0?}, 95% {:.0?}, worst {:.0?}",
            times.len(),
            at(50),
            at(95),
            at(100)
        );
    }
}
