//! Neovim, actionlint, and the schemas of SARIF and of the config.

use crate::support::{Sandbox, example};

const LOSES: &str = "-- build.sh --\ncc -o app main.c\nstrip app\n-- Dockerfile --\nFROM node:22\nENV A=--interpreted-frames-native-stack\nCMD node a.js\n";

const DRIVE_NEOVIM: &str = r#"
vim.cmd.edit('build.sh')
local function wait(what, test)
  assert(vim.wait(60000, test, 20), what)
end
wait('a diagnostic', function() return #vim.diagnostic.get(0) == 1 end)
io.write(vim.diagnostic.get(0)[1].code)
vim.api.nvim_win_set_cursor(0, { 2, 0 })
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
wait('the fix', function() return #vim.diagnostic.get(0) == 0 end)
vim.cmd.write()
"#;

#[test]
fn neovim_with_the_manuals_set_up_shows_a_finding_and_applies_its_fix() {
    let sandbox = Sandbox::new(LOSES);
    let set_up = String::from_utf8(
        example(include_str!("../../../../docs/editors.md"), "Neovim").remove("init.lua").unwrap(),
    )
    .unwrap();
    let set_up = set_up.replace("{ 'fpguard',", &format!("{{ '{}',", env!("CARGO_BIN_EXE_fpguard")));
    sandbox.write("drive.lua", format!("vim.cmd('filetype on')\n{set_up}{DRIVE_NEOVIM}").as_bytes());
    assert_eq!(sandbox.output("nvim", &["--clean", "--headless", "-l", "drive.lua"]), "strip-symbols");
    assert_eq!(sandbox.read("build.sh"), "cc -o app main.c\nstrip -S app\n");
}

#[test]
fn sarif_is_valid_also_when_it_is_empty() {
    let schema = std::env::var("SARIF_SCHEMA")
        .expect("set SARIF_SCHEMA to the schema of SARIF 2.1.0, as .ci/run does");
    let new_file = "-- Cargo.toml --\n[package]\nname = \"app\"\n-- src/main.rs --\n";
    for (project, code) in [("", 0), (LOSES, 1), (new_file, 1)] {
        let sandbox = Sandbox::new(project);
        assert_eq!(sandbox.fpguard(&["check", "--format", "sarif", "--output-file", "out.json"]).code, code);
        // One pattern in the schema has a bare `]`, which Unicode mode refuses.
        sandbox
            .output("check-jsonschema", &["--regex-variant=nonunicode", "--schemafile", &schema, "out.json"]);
    }
}

#[test]
fn the_schema_takes_what_init_writes_and_refuses_a_typo() {
    let (sandbox, schema) = (Sandbox::new(""), concat!(env!("CARGO_MANIFEST_DIR"), "/fpguard.schema.json"));
    sandbox.fpguard(&["init"]);
    sandbox.output("check-jsonschema", &["--schemafile", schema, "fpguard.toml"]);
    sandbox.write("fpguard.toml", b"[budget]\nsample-herz = 9");
    assert_eq!(sandbox.run("check-jsonschema", &["--schemafile", schema, "fpguard.toml"]).code, 1);
}

/// actionlint reads an action through a workflow that uses it, which this project's own does.
#[test]
fn the_workflow_and_the_action_pass_actionlint() {
    let sandbox = Sandbox::new("");
    sandbox.write("action.yml", include_bytes!("../../../../action.yml"));
    sandbox.write(".github/workflows/ci.yml", include_bytes!("../../../../.github/workflows/ci.yml"));
    sandbox.output("actionlint", &[]);
    sandbox.output("check-jsonschema", &["--builtin-schema", "github-actions", "action.yml"]);
}
