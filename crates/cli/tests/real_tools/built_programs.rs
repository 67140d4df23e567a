//! `verify` on what real compilers build, against a count from `objdump`.

use serde_json::Value;

use crate::support::{Sandbox, column, example, page};

const ARM_GCC: &str = "aarch64-linux-gnu-gcc";

/// `count` functions that make calls, with leaves between them.
fn library(prefix: &str, count: usize) -> String {
    let function = |n: usize| {
        format!(
            "int {prefix}_leaf{n}(int x) {{ return x * {n} + 1; }}\n\
             static __attribute__((noinline)) int inner{n}(int x) {{ return printf(\"%d\", x) + {n}; }}\n\
             int {prefix}_{n}(int x) {{ if (x == {n}) return 0; if (x < 0) abort(); return inner{n}(x) * x; }}\n"
        )
    };
    format!("#include <stdio.h>\n#include <stdlib.h>\n{}", (0..count / 2).map(function).collect::<String>())
}

fn c_project() -> Sandbox {
    let sandbox = Sandbox::new("");
    let main = library("own", 120) + "int main(int n, char **v) { return own_1(n) + 1; }\n";
    sandbox.write("main.c", main.as_bytes());
    sandbox.write("bundled.c", library("zip", 40).as_bytes());
    sandbox
}

/// Of the functions in the disassembly that make a call, the percentage that point the frame register at the stack.
fn counted(sandbox: &Sandbox, objdump: &str, file: &str) -> f64 {
    let listing = sandbox.output(objdump, &["-d", "--no-show-raw-insn", "-j", ".text", file]);
    let listing = listing.replace(['\t', ' '], "");
    let has = |body: &str, marks: &[&str]| marks.iter().any(|mark| body.contains(mark));
    let is_stub =
        |body: &str| has(body.lines().next().unwrap_or_default(), &["<_start", "_dtors_aux", ".cold"]);
    let callers = listing.split("\n\n").filter(|body| !is_stub(body) && has(body, &[":call", ":bl"]));
    let set_ups = ["mov%rsp,%rbp", "(%rsp),%rbp", "movx29,sp", "addx29,sp", "subx29,sp"];
    let is_go = listing.contains("<runtime.main>");
    let frames: Vec<bool> = callers
        .map(|body| set_ups.iter().any(|mark| body.contains(mark) && (is_go || !mark.starts_with('('))))
        .collect();
    100.0 * frames.iter().filter(|&&has_frame| has_frame).count() as f64 / frames.len() as f64
}

fn artifact(sandbox: &Sandbox, args: &[&str]) -> (Value, Vec<String>) {
    let report = sandbox.verified(args);
    (report["artifacts"][0].clone(), column(&report, "findings", "rule"))
}

/// The same holds once the file is stripped.
fn assert_built(sandbox: &Sandbox, build: &str, verdict: &str, rule: Option<&str>) {
    let prefix = if build.contains("aarch64") || build.contains("arm64") { "aarch64-linux-gnu-" } else { "" };
    sandbox.shell(&format!("{build}\n{prefix}strip -o bare app"));
    let expected = counted(sandbox, &format!("{prefix}objdump"), "app");
    for file in ["app", "bare"] {
        let (found, rules) = artifact(sandbox, &[file]);
        let [part, whole] = ["part", "whole"].map(|key| found["facts"]["frames"][key].as_f64().unwrap());
        assert!(
            (100.0 * part / whole - expected).abs() <= 2.0,
            "{build}: {file} has {part} of {whole}, not {expected}%"
        );
        assert_eq!(rules.iter().any(|rule| rule == "strip-symbols"), file == "bare", "{build}");
        let is_lacking = |found: &Value| found["verdict"] != "kept";
        if file == "app" {
            assert_eq!(found["verdict"], verdict, "{build}");
            assert_eq!(rules, Vec::from_iter(rule), "{build}");
        } else {
            // Without names, Rust's prebuilt libraries can't be told from the program's own code.
            assert_eq!(is_lacking(&found), verdict != "kept", "{build}, stripped");
        }
    }
}

#[test]
fn c_programs_and_libraries() {
    let sandbox = c_project();
    for compiler in ["gcc", "clang", ARM_GCC] {
        let by_default = if compiler == ARM_GCC { "kept" } else { "lost" };
        for (flags, verdict) in [
            ("-O2", by_default),
            ("-O0", "kept"),
            ("-O2 -fomit-frame-pointer", "lost"),
            ("-O2 -fno-omit-frame-pointer", "kept"),
            ("-Os -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -no-pie", "kept"),
            ("-O3 -fno-omit-frame-pointer -momit-leaf-frame-pointer -shared -fPIC", "kept"),
        ] {
            let rule = (verdict == "lost").then_some("c-frame-pointer");
            assert_built(&sandbox, &format!("{compiler} {flags} main.c bundled.c -o app"), verdict, rule);
        }
    }
}

#[test]
fn a_bundled_library_stands_out() {
    let sandbox = c_project();
    for compiler in ["gcc", "clang", ARM_GCC] {
        let build = format!(
            "{compiler} -O2 -fomit-frame-pointer -c bundled.c\n{compiler} -O2 -fno-omit-frame-pointer main.c bundled.o -o app"
        );
        assert_built(&sandbox, &build, "partial", Some("c-frame-pointer"));
        let groups = column(&artifact(&sandbox, &["app"]).0["facts"], "groups", "name");
        assert!(
            groups.contains(&"bundled.c".to_owned())
                && groups.iter().all(|name| name == "bundled.c" || name == "zip*"),
            "{groups:?}"
        );
    }
}

#[test]
fn frames_that_alloca_forces_do_not_make_a_loss_partial() {
    let sandbox = Sandbox::new(
        "-- main.c --\n#include <stdio.h>\nint sized(int n) { char b[n]; return !fgets(b, n, stdin); }\nint main(void) { return !puts(\"\"); }",
    );
    for compiler in ["gcc", "clang", ARM_GCC] {
        assert_built(
            &sandbox,
            &format!("{compiler} -O2 -fomit-frame-pointer main.c -o app"),
            "lost",
            Some("c-frame-pointer"),
        );
    }
}

#[test]
fn rust_programs() {
    let function = |n| {
        format!(
            "#[inline(never)] fn f{n}(x: usize) -> usize {{ println!(\"{n} {{x}}\"); f{}(x + 1) + 1 }}\n",
            n + 1
        )
    };
    let source = (0..60).map(function).collect::<String>()
        + "fn f60(x: usize) -> usize { x }\nfn main() { f0(std::env::args().count()); }";
    let sandbox = Sandbox::new("");
    sandbox.write("app.rs", source.as_bytes());
    assert_built(&sandbox, "rustc -O app.rs", "lost", Some("rust-frame-pointer"));
    assert_built(&sandbox, "rustc -O -C force-frame-pointers=yes app.rs", "kept", None);
}

#[test]
fn go_programs() {
    let sandbox = Sandbox::new(
        "-- go.mod --\nmodule app\n-- main.go --\npackage main\nimport \"fmt\"\nfunc main() { fmt.Println(1) }",
    );
    assert_built(&sandbox, "CGO_ENABLED=0 go build -buildvcs=false", "kept", None);
    assert_built(&sandbox, "CGO_ENABLED=0 GOARCH=arm64 go build -buildvcs=false", "kept", None);
    sandbox.write("c.go", b"package main\n// int zip_1(int);\nimport \"C\"\nfunc init() { C.zip_1(2) }\n");
    sandbox.write("bundled.c", library("zip", 40).as_bytes());
    assert_built(&sandbox, "go build -buildvcs=false", "partial", Some("cgo-frame-pointer"));
    assert_built(&sandbox, "CGO_CFLAGS='-O2 -fno-omit-frame-pointer' go build -buildvcs=false", "kept", None);
}

#[test]
fn tables_names_and_the_libc() {
    const NO_TABLES: &str = "-fno-asynchronous-unwind-tables";
    let sandbox = c_project();
    let cases: &[(&str, &str, &str, &[&str])] = &[
        ("gcc -O2 main.c bundled.c", "eh-frame", "kept", &[]),
        (&format!("gcc -O2 {NO_TABLES} main.c bundled.c"), "eh-frame", "lost", &["unwind-tables-removed"]),
        (
            &format!("gcc -O2 {NO_TABLES} -c bundled.c; gcc -O2 main.c bundled.o"),
            "eh-frame",
            "partial",
            &["unwind-tables-removed"],
        ),
        (
            &format!("gcc {NO_TABLES} -s main.c"),
            "frame-pointer",
            "unknown",
            &["unwind-tables-removed", "strip-symbols", "undecided"],
        ),
        (
            "gcc -g main.c; objcopy --only-keep-debug a.out a.debug; objcopy -S --add-gnu-debuglink=a.debug a.out",
            "frame-pointer",
            "kept",
            &[],
        ),
        ("musl-gcc main.c", "frame-pointer", "kept", &["musl-libc"]),
        (
            "musl-gcc -static main.c",
            "frame-pointer",
            "partial",
            &["musl-libc", "c-frame-pointer", "unwind-tables-removed"],
        ),
        ("gcc -O2 main.c", "sframe", "lost", &["sframe-missing"]),
        ("gcc -O2 -Wa,--gsframe main.c bundled.c", "sframe", "kept", &[]),
        (
            "gcc -O2 -c bundled.c; gcc -O2 -Wa,--gsframe main.c bundled.o",
            "sframe",
            "partial",
            &["sframe-missing"],
        ),
        ("gcc -O2 -Wa,--gsframe -fuse-ld=gold main.c bundled.c", "sframe", "lost", &["sframe-missing"]),
    ];
    for (build, strategy, verdict, expected) in cases {
        sandbox.shell(build);
        let (found, rules) = artifact(&sandbox, &["a.out", "--strategy", strategy]);
        assert_eq!(
            (found["verdict"].as_str().unwrap(), &rules),
            (*verdict, &expected.iter().map(|&rule| rule.to_owned()).collect()),
            "{build}"
        );
    }
}

#[test]
fn the_longest_path_of_a_bpf_program() {
    let measure = |source: &[u8]| {
        let sandbox = Sandbox::with(&example(&page("bpf-instruction-budget"), "Bad"));
        if !source.is_empty() {
            sandbox.write("sampler.bpf.c", &[b"#include \"sampler.h\"\n", source].concat());
        }
        sandbox.compile_bpf("sampler.bpf.c", "sampler.o");
        let report = sandbox.verified(&["sampler.o"]);
        let program = &report["bpf_programs"][0];
        (
            program["longest_path"].as_u64(),
            program["is_upper_bound"] == true,
            column(&report, "findings", "rule").concat(),
        )
    };
    assert_eq!(
        measure(b"SEC(\"perf_event\") int tick(void *ctx) { return 0; }"),
        (Some(2), false, String::new())
    );
    let called = b"static __noinline long now(void) { return bpf_ktime_get_ns(); }\nSEC(\"perf_event\") int tick(void *ctx) { return now(); }";
    assert_eq!(measure(called), (Some(4), false, String::new()));
    let endless = b"SEC(\"perf_event\") int tick(void *ctx) { while (bpf_ktime_get_ns()) {} return 0; }";
    assert_eq!(measure(endless), (None, true, "undecided".to_owned()));
    let (length, is_bound, rule) = measure(b"");
    assert!((128 * 64..128 * 64 * 20).contains(&length.unwrap()) && is_bound, "{length:?}");
    assert_eq!(rule, "bpf-instruction-budget");
}
