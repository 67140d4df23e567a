//! Times `fpguard lsp` from an edit to its diagnostics: `cargo bench --bench editor -- FOLDER...`
//!
//! It edits up to 200 of the files that a check reads, spread evenly. Each gets a new first line, which loses
//! frame pointers where the file's kind has such a line, and then has it taken out again.

#![allow(clippy::unwrap_used)]

#[path = "../crates/cli/tests/editor_client.rs"]
mod editor_client;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const MAX_FILES: usize = 200;
/// By the end of a file's name.
const HARMFUL_LINES: &[(&str, &str)] = &[
    ("CMakeLists.txt", "add_compile_options(-fomit-frame-pointer)"),
    (".cmake", "add_compile_options(-fomit-frame-pointer)"),
    ("Makefile", "override CFLAGS += -fomit-frame-pointer"),
];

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
        let (mut first, mut shown, mut checked) = (Vec::new(), Vec::new(), Vec::new());
        let mut with_effect = 0;
        for file in files.iter().step_by(files.len().div_ceil(MAX_FILES).max(1)) {
            let Ok(text) = fs::read_to_string(Path::new(&folder).join(file)) else { continue };
            let harm = HARMFUL_LINES.iter().find(|(end, _)| file.ends_with(end)).map_or("", |(_, line)| line);
            editor.open(file, &text);
            for text in [format!("{harm}\n{text}"), text] {
                let before = editor.settled();
                editor.history.clear();
                let start = Instant::now();
                editor.change(file, &json!({ "text": text }));
                let after = editor.settled();
                checked.push(start.elapsed());
                first.push(editor.history[0].0 - start);
                // Here an answer counts only if no later one corrects it.
                let right = editor.history.iter().rev().take_while(|(_, places)| *places == after);
                shown.push(right.last().unwrap().0 - start);
                with_effect += usize::from(before != after);
            }
        }
        println!("{folder}: {} edits, of which {with_effect} change the diagnostics", shown.len());
        println!("  until the first diagnostics show: {}", spread(first));
        println!("  until the final diagnostics show: {}", spread(shown));
        println!("  until every root is checked:      {}", spread(checked));
    }
}

fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    let at = |share: usize| times[(times.len() * share / 100).min(times.len() - 1)];
    let [median, most, nearly_all, worst] = [50, 90, 95, 100].map(|share| at(share).as_millis());
    format!("median {median} ms, 90% {most} ms, 95% {nearly_all} ms, worst {worst} ms")
}
