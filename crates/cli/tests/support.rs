//! Small projects on disk, and ways to run programs in them.

// Each test binary uses its own part of this.
#![allow(dead_code, clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use fpguard_analyzer::facts::Root;
use fpguard_analyzer::{Project, Request};
use serde_json::Value;
use tempfile::TempDir;

pub type Files = BTreeMap<String, Vec<u8>>;

pub struct Sandbox(TempDir);

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Splits text at `-- name --` lines into what precedes the first and the named sections.
pub fn sections(text: &str) -> (String, Vec<(String, String)>) {
    let (mut head, mut sections) = (String::new(), Vec::<(String, String)>::new());
    for line in text.lines() {
        match line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --")) {
            Some(name) => sections.push((name.to_owned(), String::new())),
            None => *sections.last_mut().map_or(&mut head, |(_, body)| body) += &format!("{line}\n"),
        }
    }
    (head, sections)
}

pub fn files(fixture: &str) -> Files {
    sections(fixture).1.into_iter().map(|(name, body)| (name, body.into_bytes())).collect()
}

pub fn page(rule: &str) -> String {
    fs::read_to_string(format!("{}/docs/rules/{rule}.md", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The code blocks under a heading of a page, with the header that examples in C share. Each names its file.
pub fn example(page: &str, heading: &str) -> Files {
    let section = page
        .split("\n## ")
        .find(|section| section.starts_with(heading))
        .unwrap_or_else(|| panic!("no {heading} in {page}"));
    let blocks = section.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let mut files: Files = blocks
        .map(|(info, body)| (info.split(' ').nth(1).unwrap().to_owned(), body.as_bytes().to_vec()))
        .collect();
    if files.contains_key("sampler.bpf.c") {
        files.extend(example(include_str!("../../../docs/bpf.md"), "The examples' header"));
    }
    files
}

/// Evaluates one named file in memory, and records its commands.
pub fn evaluate(files: Files, named: &str) -> Vec<Root> {
    let arches = [fpguard_analyzer::facts::Arch::X86_64];
    let request = Request {
        arches: &arches,
        named: &[named.to_owned()],
        config: None,
        is_excluded: &|_| false,
        transcribe: true,
    };
    fpguard_analyzer::analyze(&Project::in_memory(files), &request).roots
}

/// The image, command, arguments and variables of each container, by its name.
pub fn containers(files: Files, named: &str) -> Vec<Vec<Vec<String>>> {
    let is_field =
        |line: &Vec<String>| matches!(line[0].as_str(), "container" | "command" | "args" | "variable");
    let lines: Vec<Vec<String>> =
        evaluate(files, named).into_iter().flat_map(|root| root.transcript).filter(is_field).collect();
    let mut all: Vec<_> = lines.chunk_by(|_, next| next[0] != "container").map(<[_]>::to_vec).collect();
    all.sort();
    all
}

impl Sandbox {
    pub fn new(fixture: &str) -> Self {
        Self::with(&files(fixture))
    }

    pub fn with(files: &Files) -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        fs::create_dir(sandbox.path().join(".git")).unwrap();
        files.iter().for_each(|(name, bytes)| sandbox.write(name, bytes));
        sandbox
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path().join(name)).unwrap()).into_owned()
    }

    pub fn run(&self, program: &str, args: &[&str]) -> Run {
        let kept = ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
        let env = std::env::vars().filter(|(name, _)| kept.contains(&name.as_str()));
        let output = Command::new(program).args(args).env_clear().envs(env).current_dir(self.path()).output();
        let output = output.unwrap_or_else(|error| panic!("this test needs `{program}`: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Runs a program that must succeed, and gives what it prints.
    pub fn output(&self, program: &str, args: &[&str]) -> String {
        let run = self.run(program, args);
        assert_eq!(run.code, 0, "{program} {args:?}: {}{}", run.stdout, run.stderr);
        run.stdout
    }

    pub fn compile_bpf(&self, source: &str, object: &str) {
        let arch = std::env::consts::ARCH;
        let (headers, registers) = (
            format!("-I/usr/include/{arch}-linux-gnu"),
            if arch == "x86_64" { "-D__TARGET_ARCH_x86" } else { "-D__TARGET_ARCH_arm64" },
        );
        self.output(
            "clang",
            &[
                "-O2",
                "-g",
                "-target",
                "bpf",
                "-Werror",
                &headers,
                registers,
                &format!("-D__{arch}__"),
                "-c",
                source,
                "-o",
                object,
            ],
        );
    }

    pub fn fpguard(&self, args: &[&str]) -> Run {
        self.run(env!("CARGO_BIN_EXE_fpguard"), args)
    }

    pub fn report(&self) -> Value {
        let run = self.fpguard(&["check", "--format", "json"]);
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("no report: {}", run.stderr))
    }

    /// The report of `verify`.
    pub fn verified(&self, args: &[&str]) -> Value {
        let run = self.fpguard(&[&["verify", "--format", "json"], args].concat());
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("no report: {}", run.stderr))
    }

    /// Runs shell code that must succeed.
    pub fn shell(&self, code: &str) -> String {
        self.output("sh", &["-ec", code])
    }

    pub fn rules(&self) -> Vec<String> {
        column(&self.report(), "findings", "rule")
    }
}

/// One key of each entry in a list of a report.
pub fn column(report: &Value, list: &str, key: &str) -> Vec<String> {
    report[list].as_array().unwrap().iter().map(|entry| entry[key].as_str().unwrap().to_owned()).collect()
}
