//! A fix, built with the real compiler.

use crate::support::{Sandbox, column};

const PROJECT: &str = r#"
-- Makefile --
CFLAGS = -O2 -DGREETING='"hello"'

app: main.o
	$(CC) -o $@ $^
-- main.c --
#include <stdio.h>

int main(void) {
#ifdef __OPTIMIZE__
    puts("optimised " GREETING);
#endif
    return puts("done") < 0;
}
"#;

fn sets_up_a_frame(sandbox: &Sandbox) -> bool {
    sandbox.output("make", &["-B", "main.o", "CPPFLAGS=-save-temps=obj"]);
    let assembly = sandbox.read("main.s");
    assembly.contains("%rsp, %rbp") || assembly.contains("x29, sp")
}

#[test]
fn a_fixed_makefile_keeps_both_frames_and_optimisation() {
    let sandbox = Sandbox::new(PROJECT);
    if cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        assert!(!sets_up_a_frame(&sandbox), "the loss that fpguard reports is not real");
    }
    assert_eq!(sandbox.fpguard(&["fix"]).code, 0);
    assert!(sets_up_a_frame(&sandbox));
    assert!(sandbox.output("make", &["-B"]).contains("-mno-omit-leaf-frame-pointer"));
    assert_eq!(sandbox.output(sandbox.path().join("app").to_str().unwrap(), &[]), "optimised hello\ndone\n");
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn check_and_verify_agree_before_and_after_a_fix() {
    let sandbox = Sandbox::new(PROJECT);
    let verdicts = || {
        sandbox.output("make", &["-B"]);
        [sandbox.report(), sandbox.verified(&["app"])]
            .map(|report| column(&report, "artifacts", "verdict").concat())
    };
    assert_eq!(verdicts(), ["lost", "lost"]);
    assert_eq!(sandbox.fpguard(&["verify", "app"]).code, 1);
    assert_eq!(sandbox.fpguard(&["fix"]).code, 0);
    assert_eq!(verdicts(), ["kept", "kept"]);
    assert_eq!(sandbox.fpguard(&["verify", "app"]).code, 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_damaged_program_is_one_finding_and_never_a_panic() {
    let sandbox = Sandbox::new(PROJECT);
    sandbox.output("make", &["CFLAGS=-g -DGREETING="]);
    let whole = std::fs::read(sandbox.path().join("app")).unwrap();
    sandbox.write("out/app", &whole);
    sandbox.write("out/short", &whole[..whole.len() / 2]);
    sandbox.write("out/riscv", &[&whole[..18], &[243, 0], &whole[20..]].concat());
    sandbox.write("out/notes.txt", b"no program");
    let report = sandbox.verified(&["out", "Makefile"]);
    assert_eq!(column(&report, "artifacts", "name"), ["out/app"]);
    assert_eq!(column(&report, "findings", "path"), ["out/riscv", "out/short", "Makefile"]);
    for (message, cause) in
        column(&report, "findings", "message").iter().zip(["RISC-V", "truncated", "no ELF file"])
    {
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(sandbox.fpguard(&["verify", "missing"]).code, 2);

    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..3000 {
        let mut bytes = whole.clone();
        for _ in 0..random.usize(1..200) {
            let value = random.u8(..);
            bytes[random.usize(20..whole.len())] = random.choice([0, 0xff, value]).unwrap();
        }
        fpguard_binary::inspect_elf(&bytes);
    }
}
