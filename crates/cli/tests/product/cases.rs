//! Runs `testdata/*.txt`: a small project in, findings and fixed text out. See `testdata/README.md`.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use crate::support::{Files, Sandbox, sections};

const OUTCOME: &str = "=> outcome";

pub struct Case {
    pub name: String,
    /// The case as written, up to its outcome.
    input: String,
    pub files: Files,
    outcome: String,
}

fn groups() -> Vec<PathBuf> {
    let all = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/testdata"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut groups: Vec<PathBuf> =
        all.filter(|path| path.extension().is_some_and(|extension| extension == "txt")).collect();
    groups.sort();
    groups
}

fn parse(text: &str) -> (&str, Vec<Case>) {
    let mut chunks = text.split("\n=== ");
    let introduction = chunks.next().unwrap();
    let case = |chunk: &str| {
        let (input, outcome) = chunk.split_once(&format!("\n{OUTCOME}\n")).unwrap_or((chunk.trim_end(), ""));
        let (head, sections) = sections(input);
        let empty =
            head.lines().filter_map(|line| line.strip_prefix("empty: ")).flat_map(str::split_whitespace);
        let files = empty
            .map(|name| (name.to_owned(), Vec::new()))
            .chain(sections.into_iter().map(|(name, body)| (name, body.into_bytes())));
        Case {
            name: head.lines().next().unwrap().to_owned(),
            input: input.to_owned(),
            files: files.collect(),
            outcome: outcome.to_owned(),
        }
    };
    (introduction, chunks.map(case).collect())
}

pub fn all() -> Vec<Case> {
    groups().iter().flat_map(|group| parse(&fs::read_to_string(group).unwrap()).1).collect()
}

fn findings(sandbox: &Sandbox) -> String {
    let (report, mut text) = (sandbox.report(), String::new());
    let string = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    for artifact in report["artifacts"].as_array().unwrap() {
        writeln!(text, "{}: {}", string(&artifact["verdict"]), string(&artifact["name"])).unwrap();
    }
    for finding in report["findings"].as_array().unwrap() {
        let fix = finding["fix"]["safe"]
            .as_bool()
            .map_or("", |safe| if safe { ", safe fix" } else { ", unsafe fix" });
        writeln!(
            text,
            "{}[{}] {}:{}{fix}",
            string(&finding["severity"]),
            string(&finding["rule"]),
            string(&finding["path"]),
            finding["line"]
        )
        .unwrap();
        for step in finding["trace"].as_array().unwrap() {
            writeln!(text, "  {}:{}: {}", string(&step["path"]), step["line"], string(&step["message"]))
                .unwrap();
        }
    }
    text
}

/// The findings, the lines that `fix --unsafe` changes, and any fix that it turns down.
fn outcome(files: &Files) -> String {
    let sandbox = Sandbox::with(files);
    let mut text = findings(&sandbox);
    if text.contains(" fix\n") {
        let preview = sandbox.fpguard(&["fix", "--unsafe", "--diff"]);
        let changed = preview
            .stdout
            .split_inclusive('\n')
            .filter(|line| line.starts_with(['+', '-']) && !line.starts_with("--- "));
        text.extend(
            changed.chain(preview.stderr.split_inclusive('\n').filter(|line| line.starts_with("did not"))),
        );
        sandbox.fpguard(&["fix", "--unsafe"]);
        text += &sandbox.fpguard(&["fix", "--unsafe", "--diff"]).stdout;
    }
    if text.is_empty() { "nothing\n".to_owned() } else { text }
}

#[test]
fn every_case_has_its_recorded_outcome() {
    let mut wrong = Vec::new();
    for group in groups() {
        let text = fs::read_to_string(&group).unwrap();
        let (introduction, cases) = parse(&text);
        assert!(!cases.is_empty(), "{group:?}");
        let mut updated = introduction.to_owned();
        for case in cases {
            let actual = outcome(&case.files);
            write!(updated, "\n=== {}\n{OUTCOME}\n{actual}", case.input).unwrap();
            if actual != case.outcome {
                wrong.push(format!("{}\n-- recorded --\n{}-- actual --\n{actual}", case.name, case.outcome));
            }
        }
        if std::env::var_os("UPDATE_OUTCOMES").is_some() {
            fs::write(&group, updated).unwrap();
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn files_saved_on_windows_get_the_same_findings_and_fixes_in_their_own_form() {
    let convert = |bytes: &[u8]| format!("\u{feff}{}", String::from_utf8_lossy(bytes).replace('\n', "\r\n"));
    for case in all() {
        let converted = case.files.iter().map(|(name, bytes)| (name.clone(), convert(bytes).into_bytes()));
        let (plain, windows) = (Sandbox::with(&case.files), Sandbox::with(&converted.collect()));
        assert_eq!(findings(&windows), findings(&plain), "{}", case.name);
        for sandbox in [&plain, &windows] {
            sandbox.fpguard(&["fix", "--unsafe"]);
        }
        for name in case.files.keys() {
            assert_eq!(windows.read(name), convert(plain.read(name).as_bytes()), "{}", case.name);
        }
    }
}
