//! The manual's good examples in C compile. Nothing is loaded into a kernel.

use fpguard_rules::RULES;

use crate::support::{Sandbox, example, page};

#[test]
fn good_examples_compile() {
    let mut compiled = 0;
    for rule in
        RULES.iter().filter(|rule| rule.name.starts_with("bpf-") || rule.name == "profiler-static-rate")
    {
        let files = example(&page(rule.name), "Good");
        let sandbox = Sandbox::with(&files);
        for file in files.keys().filter(|file| file.ends_with(".c")) {
            match file.ends_with(".bpf.c") {
                true => sandbox.compile_bpf(file, "sampler.o"),
                false => drop(sandbox.output("clang", &["-Werror", "-c", file])),
            }
            compiled += 1;
        }
    }
    assert_eq!(compiled, 13);
}
