//! The language server.

use serde_json::{Value, json};

use crate::editor_client::Editor;
use crate::support::Sandbox;

const IMAGE: &str = "FROM gcc:14\nCOPY . .\nRUN make CFLAGS=-O2\n";
const PROJECT: &str = "-- Makefile --\nCFLAGS = -O0\napp: main.o\n\t$(CC) -o $@ $^\n-- main.c --\n-- Dockerfile --\nFROM gcc:14\nCOPY . .\nRUN make\n";

fn on_the_command_line(sandbox: &Sandbox) -> Vec<String> {
    let place = |finding: &Value| {
        format!(
            "{}:{}:{} {}",
            finding["path"].as_str().unwrap(),
            finding["line"],
            finding["column"],
            finding["rule"].as_str().unwrap()
        )
    };
    let mut all: Vec<String> = sandbox.report()["findings"].as_array().unwrap().iter().map(place).collect();
    all.sort();
    all
}

fn actions(editor: &mut Editor, path: &str, line: u32) -> Vec<Value> {
    let at = json!({ "line": line, "character": 0 });
    let params = json!({ "textDocument": { "uri": editor.uri(path) }, "range": { "start": at, "end": at }, "context": {} });
    editor.ask("textDocument/codeAction", &params).unwrap().as_array().unwrap().clone()
}

#[test]
fn the_editor_and_the_command_line_agree_on_every_case_also_after_edits() {
    for case in crate::cases::all() {
        let sandbox = Sandbox::with(&case.files);
        let (mut editor, expected) =
            (Editor::start(sandbox.path(), true, &json!({})), on_the_command_line(&sandbox));
        assert_eq!(editor.settled(), expected, "{}", case.name);
        for (path, bytes) in
            case.files.iter().filter(|(path, bytes)| !bytes.is_empty() && *path != "fpguard.toml")
        {
            editor.open(path, "");
            let emptied = editor.settled();
            editor.change(path, &json!({ "text": String::from_utf8_lossy(bytes) }));
            assert_eq!(editor.settled(), expected, "{}: {path}", case.name);
            sandbox.write(path, b"");
            assert_eq!(emptied, on_the_command_line(&sandbox), "{}: without {path}", case.name);
            sandbox.write(path, bytes);
        }
    }
}

#[test]
fn an_unsaved_edit_moves_findings_between_files_and_closing_takes_it_back() {
    let sandbox = Sandbox::new(PROJECT);
    let mut editor = Editor::start(sandbox.path(), false, &json!({}));
    editor.open("Makefile", &sandbox.read("Makefile"));
    editor.change("Makefile", &json!({ "range": { "start": { "line": 0, "character": 11 }, "end": { "line": 0, "character": 99 } }, "text": "2" }));
    assert_eq!(editor.settled(), ["Makefile:1:10 c-frame-pointer"]);
    editor.open("Dockerfile", IMAGE);
    assert_eq!(editor.settled(), ["Dockerfile:3:17 c-frame-pointer"]);
    for path in ["Dockerfile", "Makefile"] {
        editor.tell("textDocument/didClose", &json!({ "textDocument": { "uri": editor.uri(path) } }));
    }
    assert_eq!(editor.settled(), [""; 0]);
    assert_eq!(editor.finish(), 0);
}

#[test]
fn columns_are_counted_as_the_editor_asks() {
    let sandbox = Sandbox::new("-- my scripts/build.sh --\necho é😀; cc -O2 main.c\n");
    for (encoding, column) in [("utf-16", 14), ("utf-8", 17)] {
        let mut editor =
            Editor::start(sandbox.path(), true, &json!({ "general": { "positionEncodings": [encoding] } }));
        assert_eq!(editor.settled(), [format!("my scripts/build.sh:1:{column} c-frame-pointer")]);
    }
}

#[test]
fn the_config_and_new_files_are_picked_up_and_junk_is_survived() {
    let sandbox = Sandbox::new(PROJECT);
    let mut editor = Editor::start(sandbox.path(), true, &json!({}));
    editor.open("other/build.sh", "cc -O2 main.c\n");
    editor.send_bytes(b"junk\r\n\r\nContent-Length: 3\r\n\r\n{]\xff");
    editor.tell("textDocument/didChange", &json!({ "textDocument": 7, "contentChanges": [null] }));
    assert!(editor.ask("no/such", &json!([])).is_err());
    assert_eq!(editor.settled(), ["other/build.sh:1:4 c-frame-pointer"]);
    for (config, expected) in
        [("\nstrategy = 3", &["fpguard.toml:2:1 config"][..]), ("strategy = \"eh-frame\"", &[])]
    {
        sandbox.write("fpguard.toml", config.as_bytes());
        editor.tell(
            "workspace/didChangeWatchedFiles",
            &json!({ "changes": [{ "uri": editor.uri("fpguard.toml"), "type": 2 }] }),
        );
        assert_eq!(editor.settled(), expected);
    }
}

#[test]
fn actions_fix_ignore_and_fix_all_and_a_hover_explains() {
    let sandbox = Sandbox::new(PROJECT);
    let mut editor = Editor::start(sandbox.path(), true, &json!({}));
    editor.open("Dockerfile", IMAGE);
    let (uri, offered) = (editor.uri("Dockerfile"), actions(&mut editor, "Dockerfile", 2));
    let inserted =
        |action: &Value| action["edit"]["changes"][&uri][0]["newText"].as_str().unwrap().to_owned();
    let fix = "\"-O2 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer\"";
    assert_eq!(
        offered.iter().map(inserted).collect::<Vec<_>>(),
        [fix, "# fpguard: ignore[c-frame-pointer]\n", fix]
    );
    assert_eq!(actions(&mut editor, "Dockerfile", 0).len(), 1);
    let hover = editor
        .ask(
            "textDocument/hover",
            &json!({ "textDocument": { "uri": uri }, "position": { "line": 2, "character": 5 } }),
        )
        .unwrap();
    let text = hover["contents"]["value"].as_str().unwrap();
    assert!(
        text.contains("lost: app") && text.contains("$ cc -O2") && text.contains("from Dockerfile:3"),
        "{text}"
    );
}

#[test]
fn a_fix_that_needs_a_new_file_is_worked_out_when_it_is_chosen() {
    let sandbox = Sandbox::new("-- Cargo.toml --\n[package]\nname = \"app\"\n-- src/main.rs --\n");
    let can = json!({
        "textDocument": { "codeAction": { "resolveSupport": { "properties": ["edit"] } } },
        "workspace": { "workspaceEdit": { "resourceOperations": ["create"] } },
    });
    let mut editor = Editor::start(sandbox.path(), true, &can);
    let offered = actions(&mut editor, "Cargo.toml", 0).remove(0);
    assert!(offered["edit"].is_null());
    let steps = &editor.ask("codeAction/resolve", &offered).unwrap()["edit"]["documentChanges"];
    assert_eq!(steps[0], json!({ "kind": "create", "uri": editor.uri(".cargo/config.toml") }));
    assert!(steps[1]["edits"][0]["newText"].as_str().unwrap().contains("force-frame-pointers"));
}

/// Eight scripts run one long makefile. Only the last asks for the branch that `SPECIAL` guards.
fn slow_project() -> Sandbox {
    let sandbox = Sandbox::new("-- main.c --\n");
    sandbox.write("Makefile", slow_makefile("", "-O2").as_bytes());
    for number in 1..=8 {
        let special = if number == 8 { "SPECIAL=1 a b c" } else { "" };
        sandbox.write(&format!("build{number}.sh"), format!("make {special} app\n").as_bytes());
    }
    sandbox
}

fn slow_makefile(first: &str, level: &str) -> String {
    let digits = "0 1 2 3 4 5 6 7 8 9";
    format!(
        "{first}CFLAGS = {level}\nifdef SPECIAL\nCFLAGS = -O0 -fomit-frame-pointer\nendif\napp: main.o\n\t$(CC) -o $@ $^\n\
         D = {digits}\nX := $(foreach a,$D,$(foreach b,$D,$(foreach c,$D,$(foreach d,$D,$a$b$c$d))))\n"
    )
}

#[test]
fn during_a_long_check_one_root_speaks_first_and_other_findings_move_with_their_lines() {
    let sandbox = slow_project();
    let mut editor = Editor::start(sandbox.path(), true, &json!({}));
    editor.open("Makefile", &sandbox.read("Makefile"));
    assert_eq!(editor.settled(), ["Makefile:1:10 c-frame-pointer", "Makefile:3:14 c-frame-pointer"]);
    editor.history.clear();
    let mended = slow_makefile("\n", "-O0").replace("-fomit", "-fno-omit");
    editor.change("Makefile", &json!({ "text": mended }));
    editor.settled();
    let shown: Vec<&[String]> = editor.history.iter().map(|(_, places)| &places[..]).collect();
    assert_eq!(shown, [&["Makefile:4:14 c-frame-pointer"][..], &[]]);
}

#[test]
fn a_long_check_gives_way_to_a_newer_edit() {
    let sandbox = slow_project();
    let mut editor = Editor::start(sandbox.path(), true, &json!({}));
    editor.open("Makefile", &sandbox.read("Makefile"));
    editor.settled();
    editor.change("Makefile", &json!({ "text": slow_makefile("\n", "-O2") }));
    editor.send(lsp_server::Request::new(1.into(), "textDocument/hover".to_owned(), json!({})));
    editor.change("Makefile", &json!({ "text": slow_makefile("\n\n", "-O0") }));
    // The request may be answered before the second edit arrives.
    assert!(editor.answer().map_or_else(|why| why.contains("newer edit"), |hover| hover.is_null()));
    assert_eq!(editor.settled(), ["Makefile:5:14 c-frame-pointer"]);
}

#[test]
fn an_image_that_an_edit_does_not_touch_keeps_its_findings_and_one_that_it_touches_does_not() {
    let script = |level: &str| format!("docker build --build-arg LEVEL={level} .\n");
    let sandbox = Sandbox::new(
        "-- main.c --\n-- Dockerfile --\nFROM gcc:14\nARG LEVEL\nCOPY . .\nRUN cc $LEVEL main.c\n",
    );
    sandbox.write("inner.sh", script("-O2").as_bytes());
    sandbox.write("outer.sh", b"sh inner.sh # docker build\n");
    let mut editor = Editor::start(sandbox.path(), true, &json!({}));
    for (path, text, expected) in [
        ("outer.sh", "\nsh inner.sh # docker build\n".to_owned(), &["inner.sh:1:32 c-frame-pointer"][..]),
        ("inner.sh", format!("\n{}", script("-O2")), &["inner.sh:2:32 c-frame-pointer"]),
        ("Dockerfile", "FROM gcc:14\nCOPY . .\nRUN cc main.c\n".to_owned(), &[]),
    ] {
        editor.open(path, &text);
        assert_eq!(editor.settled(), expected, "{path}");
    }
}
