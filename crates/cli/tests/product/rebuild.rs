//! A fix, built with the real compiler.

use crate::support::Sandbox;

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
