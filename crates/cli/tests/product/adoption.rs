//! Ignores, baselines, `init`, and the formats and habits that CI and scripts rely on.

use fpguard_analyzer::Project;
use fpguard_rules::{Remedy, Settings, check, try_fix};
use serde_json::{Value, json};

use crate::support::Sandbox;

const TWO_LOSSES: &str = "-- build.sh --\ncc -O2 -o app main.c\nstrip app\n";
/// As version 1 wrote it. Every later release must read it.
const BASELINE_1: &str = r#"{
  "version": 1,
  "findings": [
    {
      "path": "build.sh",
      "rule": "c-frame-pointer",
      "text": "cc -O2 -o app main.c",
      "count": 1
    },
    {
      "path": "build.sh",
      "rule": "strip-symbols",
      "text": "strip app",
      "count": 1
    }
  ]
}
"#;

fn reported(sandbox: &Sandbox, options: &[&str]) -> Vec<String> {
    let run = sandbox.fpguard(&[&["check", "--format", "concise", "--quiet"], options].concat());
    assert_eq!(run.code, i32::from(!run.stdout.is_empty()), "{}", run.stderr);
    run.stdout.lines().map(|line| line.split(['[', ']']).nth(1).unwrap().to_owned()).collect()
}

#[test]
fn every_finding_outside_json_can_be_ignored_where_it_is() {
    let mut ignored = 0;
    for case in crate::cases::all().into_iter().filter(|case| !case.files.contains_key("fpguard.toml")) {
        let (project, settings) = (Project::in_memory(case.files), Settings::default());
        let report = check(&project, &settings);
        for finding in report
            .findings
            .iter()
            .filter(|finding| !matches!(finding.rule, "unused-ignore" | "unreadable-file"))
        {
            let Some(remedy) = Remedy::ignore(&project, finding) else { continue };
            let outcome = try_fix(&project, &settings, &report, finding, &[remedy]).map(|(_, edited)| edited);
            // A comment among the lines that a patch must find would stop the build.
            if case.name == "an-edit-to-the-context-of-a-patch" {
                assert_eq!(outcome.err(), Some("it would change more than the intended flags"));
                continue;
            }
            let edited = outcome.unwrap_or_else(|why| panic!("{}: {why}", case.name));
            let unused = |project: &Project| {
                check(project, &settings)
                    .findings
                    .iter()
                    .filter(|finding| finding.rule == "unused-ignore")
                    .count()
            };
            assert_eq!(unused(&edited), unused(&project), "{}", case.name);
            ignored += 1;
        }
    }
    assert!(ignored > 100);
}

#[test]
fn rules_are_chosen_on_the_command_line() {
    let sandbox = Sandbox::new(TWO_LOSSES);
    assert_eq!(reported(&sandbox, &["--select", "strip-*,musl-libc"]), ["strip-symbols"]);
    assert_eq!(reported(&sandbox, &["--ignore", "strip-symbols"]), ["c-frame-pointer"]);
    assert_eq!(
        reported(&sandbox, &["--strategy", "eh-frame", "--select", "c-frame-pointer"]),
        ["c-frame-pointer"]
    );
    assert!(
        sandbox
            .fpguard(&["check", "--select", "strip-symbol"])
            .stderr
            .contains("did you mean `strip-symbols`?")
    );
    sandbox.write("build.sh", b"cc -O2 -o app main.c # fpguard: ignore[c-frame-pointer]\nstrip app\n");
    sandbox.write("fpguard.toml", b"[ignore]\n\"*.sh\" = [\"strip-symbols\"]");
    assert_eq!(reported(&sandbox, &[]), [""; 0]);
    assert_eq!(reported(&sandbox, &["--no-ignores"]), ["c-frame-pointer", "strip-symbols"]);
}

#[test]
fn a_baseline_survives_moved_lines_and_lets_regressions_through() {
    let sandbox = Sandbox::new(TWO_LOSSES);
    assert_eq!(sandbox.fpguard(&["check", "--write-baseline", "known.json"]).code, 0);
    assert_eq!(sandbox.read("known.json"), BASELINE_1);
    sandbox.write("build.sh", b"set -e\r\n\r\n  cc  -O2 -o app main.c\r\nstrip app\r\n");
    assert_eq!(reported(&sandbox, &["--baseline", "known.json"]), [""; 0]);
    assert!(
        sandbox.fpguard(&["check", "--baseline", "known.json"]).stdout.contains("(2 more in the baseline)")
    );
    sandbox.write("build.sh", b"cc -O2 -o app main.c\nstrip app\ncd lib\ncc -O2 -o app main.c\n");
    assert_eq!(reported(&sandbox, &["--baseline", "known.json"]), ["c-frame-pointer"]);
}

#[test]
fn a_damaged_or_newer_baseline_is_refused_and_kept() {
    let sandbox = Sandbox::new(TWO_LOSSES);
    for (content, cause) in [
        (&BASELINE_1[..40], "damaged"),
        (r#"{"version": 2}"#, "needs a newer fpguard"),
        ("{}", "no known `version`"),
    ] {
        sandbox.write("known.json", content.as_bytes());
        for option in ["--baseline", "--write-baseline"] {
            let run = sandbox.fpguard(&["check", option, "known.json"]);
            assert!(
                run.code == 2 && run.stderr.contains("known.json") && run.stderr.contains(cause),
                "{}",
                run.stderr
            );
            assert_eq!(sandbox.read("known.json"), content);
        }
    }
}

#[test]
fn init_follows_the_profiler_and_never_overwrites() {
    let sandbox = Sandbox::new(
        "-- compose.yaml --\nservices:\n  agent: {image: ghcr.io/parca-dev/parca-agent, cpus: 1}\n",
    );
    assert!(
        sandbox.fpguard(&["check"]).stdout.contains("hint: Parca (compose.yaml:2) needs no frame pointers")
    );
    assert_eq!(sandbox.fpguard(&["init"]).code, 0);
    let written = sandbox.read("fpguard.toml");
    assert!(written.contains("\nstrategy = \"eh-frame\"\n"));
    assert!(!sandbox.fpguard(&["check"]).stdout.contains("hint"));
    assert_eq!((sandbox.fpguard(&["init"]).code, sandbox.read("fpguard.toml")), (2, written));
}

#[test]
fn the_schema_is_current_and_has_the_keys_that_the_config_takes() {
    let sandbox = Sandbox::new("");
    let printed = sandbox.fpguard(&["schema"]).stdout;
    assert_eq!(
        printed,
        include_str!("../../../../fpguard.schema.json"),
        "run `cargo run -- schema > fpguard.schema.json`"
    );
    let schema: Value = serde_json::from_str(&printed).unwrap();
    let documented = include_str!("../../../../docs/usage.md")
        .split("```toml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    sandbox.write("fpguard.toml", documented.as_bytes());
    assert_eq!(sandbox.fpguard(&["check"]).stderr, "");
    let document: toml_edit::Document<&str> = toml_edit::Document::parse(documented).unwrap();
    let mut keys: Vec<&str> = document.iter().map(|(key, _)| key).collect();
    keys.sort_unstable();
    assert!(schema["properties"].as_object().unwrap().keys().eq(keys));
}

#[test]
fn sarif_has_checked_fixes_and_fingerprints_that_outlast_a_move() {
    let sandbox = Sandbox::new("-- my [1].sh --\ncc -o app main.c\nstrip app\n");
    let result = || {
        assert_eq!(sandbox.fpguard(&["check", "--format", "sarif", "--output-file", "out.sarif"]).stdout, "");
        serde_json::from_str::<Value>(&sandbox.read("out.sarif")).unwrap()["runs"][0]["results"][0].take()
    };
    let first = result();
    assert_eq!(first["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "my%20%5B1%5D.sh");
    let replacement = json!({ "deletedRegion": { "startLine": 2, "startColumn": 7, "endLine": 2, "endColumn": 7 }, "insertedContent": { "text": "-S " } });
    assert_eq!(first["fixes"][0]["artifactChanges"][0]["replacements"], json!([replacement]));
    sandbox.write("my [1].sh", b"\n\ncc -o app main.c\nstrip app\n");
    assert_eq!(result()["partialFingerprints"], first["partialFingerprints"]);
}

#[test]
fn a_file_name_can_not_forge_an_annotation() {
    let sandbox = Sandbox::new("");
    sandbox.write("a,b%\n::stop::\u{1b}.sh", b"cc -O2 -o '\n::error::50%' main.c\n");
    let printed = sandbox.fpguard(&["check", "--format", "github", "--quiet"]).stdout;
    assert!(printed.starts_with("::error file=a%2Cb%25%0A%3A%3Astop%3A%3A\\u{1b}.sh,line=1,col=4,title=fpguard c-frame-pointer::%0A::error::50%25"), "{printed}");
    assert_eq!(printed.lines().count(), 1);
}

#[test]
fn standard_input_stands_in_for_a_file() {
    let sandbox = Sandbox::new("-- build.sh --\ncc -o app main.c\n");
    let piped = |command: &str, file: &str| {
        sandbox.run(
            "sh",
            &[
                "-c",
                &format!(
                    "printf 'cc main.c\\nstrip a.out' | '{}' {command} --stdin-filename {file}",
                    env!("CARGO_BIN_EXE_fpguard")
                ),
            ],
        )
    };
    assert!(piped("check", "new/make.sh").stdout.contains("new/make.sh:2:1"));
    assert_eq!(piped("fix", "build.sh").stdout, "cc main.c\nstrip -S a.out");
    assert_eq!(sandbox.read("build.sh"), "cc -o app main.c\n");
}

#[test]
fn colour_pipes_completions_and_several_projects() {
    let sandbox = Sandbox::new(
        "-- a/fpguard.toml --\nstrategy = \"eh-frame\"\n-- a/build.sh --\ncc -O2 a.c\n-- b/fpguard.toml --\n-- b/build.sh --\ncc -O2 b.c\n",
    );
    assert_eq!(reported(&sandbox, &["a", "b/build.sh"]), ["c-frame-pointer"]);
    let in_shell = |code: &str| {
        sandbox.run("sh", &["-c", &code.replace("fpguard", &format!("'{}'", env!("CARGO_BIN_EXE_fpguard")))])
    };
    for (code, is_coloured) in [
        ("fpguard check --color always", true),
        ("CLICOLOR_FORCE=1 fpguard check", true),
        ("CLICOLOR_FORCE=1 NO_COLOR=1 fpguard check", false),
    ] {
        assert_eq!(in_shell(code).stdout.contains('\u{1b}'), is_coloured, "{code}");
    }
    assert_eq!(in_shell("(sleep 0.2; fpguard rules) | true").stderr, "");
    assert!(sandbox.fpguard(&["completions", "fish"]).stdout.contains("write-baseline"));
}
