//! Exit codes, bad input, and what `fix` does to the disk.

use std::fs;

use crate::support::Sandbox;

const LOSES: &str = "-- Makefile --\nCFLAGS = -O2\napp: main.o\n\t$(CC) -o $@ $^\n-- main.c --\n";
const STRIPS: &str = "-- build.sh --\ncc -o app main.c\nstrip app\n";

#[test]
fn the_exit_code_follows_fail_on_in_every_format() {
    let sandbox = Sandbox::new(STRIPS);
    for format in ["text", "concise", "json"] {
        assert_eq!(sandbox.fpguard(&["check", "--format", format]).code, 1);
        assert_eq!(sandbox.fpguard(&["check", "--format", format, "--fail-on", "error"]).code, 0);
    }
}

#[test]
fn a_finding_about_an_image_names_its_main_program() {
    let download = |name| format!("RUN git clone https://example.com/{name} && make -C {name}\n");
    let own = "COPY main.c .\nRUN cc -o server main.c\n".to_owned();
    for steps in [download("parser") + &own + &download("probe"), download("parser") + &download("server")] {
        let sandbox = Sandbox::new(&format!("-- main.c --\n-- Dockerfile --\nFROM alpine\n{steps}"));
        let report = sandbox.fpguard(&["check", "--format", "concise"]).stdout;
        assert!(report.contains("[musl-libc]: server: "), "{report}");
    }
}

#[test]
fn an_empty_run_says_that_nothing_was_judged() {
    let run = Sandbox::new("").fpguard(&["check"]);
    assert_eq!(
        (run.code, run.stdout.as_str()),
        (0, "0 files read, no artifacts, so nothing was judged. No findings.\n")
    );
}

#[test]
fn a_missing_path_or_a_bad_config_is_exit_2_with_the_cause() {
    let sandbox = Sandbox::new(LOSES);
    let run = sandbox.fpguard(&["check", "nowhere"]);
    assert_eq!((run.code, run.stderr.as_str()), (2, "error: can't open nowhere: entity not found\n"));
    for (config, cause) in [
        ("stratgy = 'sframe'", "1:1: unknown key `stratgy`; did you mean `strategy`?"),
        ("[rules]\nstrip-symbol = 'off'", "2:1: unknown rule `strip-symbol`; did you mean `strip-symbols`?"),
        ("[ignore]\n'a' = ['musl']", "2:8: unknown rule `musl`; did you mean `musl-libc`?"),
        ("arch = []", "1:8: expected at least one architecture"),
        ("exclude = 'legacy'", "1:11: expected an array of strings"),
        ("[[build]]\ncomand = 'make'", "2:1: unknown key `comand`; did you mean `command`?"),
    ] {
        sandbox.write("fpguard.toml", config.as_bytes());
        let run = sandbox.fpguard(&["check"]);
        assert_eq!((run.code, run.stderr), (2, format!("error: fpguard.toml:{cause}\n")));
    }
}

#[test]
fn a_bad_file_is_one_finding_and_the_run_goes_on() {
    let sandbox = Sandbox::new(STRIPS);
    sandbox.write("a/Dockerfile", b"\0\x01\x02");
    sandbox.write("b/Makefile", &vec![b'#'; 5 << 20]);
    sandbox.write("c/Dockerfile/notes", b"a folder, not a file");
    assert_eq!(sandbox.rules(), ["unreadable-file", "unreadable-file", "strip-symbols"]);
}

#[test]
fn text_from_files_can_not_steer_the_terminal() {
    let sandbox = Sandbox::new("-- build.sh --\ncc -O2 -o 'a\u{1b}[2Jb' main.c # \u{1b}]0;title\u{7}\n");
    for args in [&["check"][..], &["check", "--format", "concise"], &["explain"]] {
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_fpguard"))
            .args(args)
            .env("CLICOLOR_FORCE", "1")
            .current_dir(sandbox.path())
            .output()
            .unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.contains("[2Jb") && !text.contains("\u{1b}[2J") && !text.contains('\u{7}'), "{text}");
    }
}

#[test]
fn a_named_file_is_judged_as_its_callers_use_it() {
    let sandbox = Sandbox::new(
        "-- Dockerfile --\nFROM gcc\nCOPY . .\nRUN make -C app CFLAGS=-O0\n-- app/Makefile --\nCFLAGS = -O2\napp: app.c\n-- app/app.c --\n-- other/build.sh --\ncc -O2 a.c\n",
    );
    let run = sandbox.fpguard(&["check", "app/Makefile"]);
    assert_eq!((run.code, run.stdout.as_str()), (0, "2 files read, 1 artifact: 1 kept. No findings.\n"));
}

#[test]
fn files_that_git_ignores_are_never_read() {
    let sandbox = Sandbox::new(&format!("{LOSES}-- .gitignore --\nMakefile\n"));
    assert_eq!(sandbox.report()["files"], 0);
}

#[test]
fn an_exported_tree_keeps_cargos_config_in_an_ignored_folder() {
    let sandbox = Sandbox::new(
        "-- Cargo.toml --\n[package]\nname = \"app\"\n-- src/main.rs --\n-- .gitignore --\n.*\n-- .cargo/config.toml --\n[build]\nrustflags = [\"-Cforce-frame-pointers=yes\"]\n",
    );
    std::fs::remove_dir_all(sandbox.path().join(".git")).unwrap();
    assert_eq!(sandbox.report()["artifacts"][0]["verdict"], "kept");
}

#[test]
fn fix_names_the_download_that_it_edits() {
    let sandbox = Sandbox::new(
        "-- Dockerfile --\nFROM gcc:14\nRUN git clone https://example.com/ffmpeg && cd ffmpeg && ./configure && make install\nRUN git clone https://example.com/clock && cd clock && ./configure && make install\nCMD [\"clock\"]\n",
    );
    let run = sandbox.fpguard(&["fix", "--diff"]);
    assert!(run.stderr.starts_with("would fix c-frame-pointer at Dockerfile:3"), "{}", run.stderr);
}

#[test]
fn a_named_launcher_starts_a_service() {
    let sandbox = Sandbox::new("-- bin/shop --\n#!/bin/sh\nexec java -jar /opt/shop.jar\n");
    let printed = sandbox.fpguard(&["explain", "bin/shop"]).stdout;
    assert!(printed.starts_with("lost: shop.jar"), "{printed}");
}

#[test]
fn explain_names_a_chart_whose_containers_are_all_elsewhere() {
    let sandbox = Sandbox::new(
        "-- Chart.yaml --\nname: shop\ndependencies:\n- {name: kafka, repository: 'https://charts.example.com'}\n",
    );
    let printed = sandbox.fpguard(&["explain"]).stdout;
    assert!(printed.starts_with("passed over Chart.yaml: by default it runs no container"), "{printed}");
}

#[test]
fn explain_shows_where_each_flag_came_from() {
    let sandbox = Sandbox::new(
        "-- Makefile --\ninclude flags.mk\nCFLAGS += -fno-omit-frame-pointer\napp: app.c\n-- flags.mk --\nCFLAGS = -O3\n-- app.c --\n-- tests/Makefile --\n",
    );
    let expected = "\
kept: app  (root Makefile)
  kept     app.c  (Makefile:3)
           $ cc -O3 -fno-omit-frame-pointer app.c -o app
           -O3                      from flags.mk:1
           -fno-omit-frame-pointer  from Makefile:2

passed over tests/Makefile: among tests, examples or documentation
";
    let printed = sandbox.fpguard(&["explain"]).stdout;
    assert!(printed.starts_with(expected), "{printed}");
}

#[test]
fn rules_prints_a_page() {
    let sandbox = Sandbox::new("");
    assert!(sandbox.fpguard(&["rules", "musl-libc"]).stdout.starts_with("# musl-libc\n"));
    assert_eq!(sandbox.fpguard(&["rules", "musl"]).code, 2);
}

#[test]
fn a_diff_writes_nothing_and_an_unsafe_fix_waits_to_be_asked() {
    let sandbox = Sandbox::new(&format!(
        "{LOSES}-- Dockerfile --\nFROM eclipse-temurin\nCMD java -XX:-PreserveFramePointer Main\n"
    ));
    let (makefile, dockerfile) = (sandbox.read("Makefile"), sandbox.read("Dockerfile"));
    assert!(sandbox.fpguard(&["fix", "--diff"]).stdout.starts_with("--- a/Makefile\n+++ b/Makefile\n"));
    assert_eq!(sandbox.read("Makefile"), makefile);
    assert_eq!(sandbox.fpguard(&["fix"]).code, 1);
    assert_eq!(sandbox.read("Dockerfile"), dockerfile);
    assert_eq!(sandbox.fpguard(&["fix", "--unsafe"]).code, 0);
}

#[test]
fn a_failed_fix_leaves_every_file_as_it_was() {
    let sandbox = Sandbox::new(&format!("{LOSES}{STRIPS}"));
    let (path, makefile) = (sandbox.path().join("build.sh"), sandbox.read("Makefile"));
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    let run = sandbox.fpguard(&["fix"]);
    assert_eq!(
        (run.code, run.stderr.as_str()),
        (2, "error: can't write build.sh: it is read-only; no file was changed\n")
    );
    assert_eq!(sandbox.read("Makefile"), makefile);
    assert_eq!(fs::read_dir(sandbox.path()).unwrap().count(), 4);
}

#[test]
#[cfg(unix)]
fn a_fix_keeps_the_mode_and_every_other_byte() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new("");
    let path = sandbox.path().join("build.sh");
    sandbox.write("build.sh", b"# gr\xf6\xdfe\ncc -o app main.c\nstrip app");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o751)).unwrap();
    assert_eq!(sandbox.fpguard(&["fix"]).code, 0);
    assert_eq!(fs::read(&path).unwrap(), b"# gr\xf6\xdfe\ncc -o app main.c\nstrip -S app");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o751);
}

#[test]
#[cfg(unix)]
fn a_link_out_of_the_project_is_not_followed() {
    let (sandbox, outside) = (
        Sandbox::new("-- Makefile --\ninclude flags.mk\napp: app.c\n-- app.c --\n"),
        Sandbox::new("-- flags.mk --\nCFLAGS = -O2\n"),
    );
    std::os::unix::fs::symlink(outside.path().join("flags.mk"), sandbox.path().join("flags.mk")).unwrap();
    assert_eq!(sandbox.rules(), ["undecided"]);
}

#[test]
fn a_fix_names_the_generated_script_that_it_leaves_behind() {
    let project = "-- configure.ac --\nAC_INIT\nAC_PROG_CC\nAC_OUTPUT([Makefile])\n-- Makefile.am --\nbin_PROGRAMS = a\n-- a.c --\n";
    for (script, is_named) in [("-- configure --\n# Generated by GNU Autoconf\n", true), ("", false)] {
        let run = Sandbox::new(&format!("{project}{script}")).fpguard(&["fix"]);
        assert!(run.stdout.contains("fixed c-frame-pointer"), "{}", run.stdout);
        assert_eq!(run.stdout.contains("configure gets the change when `autoconf`"), is_named);
    }
}

#[test]
fn no_fix_creates_a_file_that_git_would_ignore() {
    let project =
        "-- Cargo.toml --\n[package]\nname = \"app\"\n-- src/main.rs --\n-- .gitignore --\n/target\n";
    for (pattern, is_ignored) in [
        (".cargo", true),
        ("*.tom[l]", true),
        (".*", true),
        (".*\n!.cargo", false),
        (".cargo\n!.cargo/config.toml", true),
        (".cargo/*\n!.cargo/config.toml", false),
        ("*.o", false),
    ] {
        let sandbox = Sandbox::new(&format!("{project}{pattern}\n"));
        sandbox.fpguard(&["fix", "Cargo.toml"]);
        assert_eq!(sandbox.path().join(".cargo/config.toml").exists(), !is_ignored, "{pattern}");
    }
}
