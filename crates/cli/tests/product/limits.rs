//! Odd entries in a project, and threads.

use crate::support::{Sandbox, evaluate, files};

const NEIGHBOUR: &str = "-- other/build.sh --\ncc -O2 main.c\n";

#[test]
fn links_pipes_and_folders_named_like_build_files_are_passed_by() {
    let sandbox = Sandbox::new(&format!(
        "{NEIGHBOUR}-- a/Makefile/Dockerfile/empty --\n-- b/Dockerfile --\nFROM gcc\nCOPY . .\nRUN make; . ./loop; sh build.sh\n"
    ));
    sandbox.output("sh", &["-c", "cd b; ln -s loop loop; ln -s .. up; ln -s /etc/passwd build.sh; mkfifo Makefile ../fpguard.toml ../.gitignore"]);
    assert!(sandbox.fpguard(&["check", ".", "b/Makefile"]).stdout.contains("other/build.sh:1:4"));
}

#[test]
fn a_walk_through_a_ring_of_links_ends_with_a_verdict() {
    for made in ["", "ln -s . x; ln -s . y; ln -s . z\n"] {
        let sandbox =
            Sandbox::new(&format!("-- a.c --\n-- build.sh --\n{made}cc -O2 $(find . -name '*.c')\n"));
        if made.is_empty() {
            sandbox.output("sh", &["-c", "ln -s . x; ln -s . y; ln -s . z"]);
        }
        assert!(sandbox.fpguard(&["check"]).stdout.contains("1 artifact: 1 lost"));
    }
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let sandbox = Sandbox::new("");
    for (index, case) in crate::cases::all().iter().enumerate() {
        case.files
            .iter()
            .filter(|(name, _)| *name != "fpguard.toml")
            .for_each(|(name, bytes)| sandbox.write(&format!("p{index}/{name}"), bytes));
    }
    let on = |threads: u32| {
        sandbox
            .run(
                "env",
                &[
                    &format!("RAYON_NUM_THREADS={threads}"),
                    env!("CARGO_BIN_EXE_fpguard"),
                    "check",
                    "--format",
                    "json",
                ],
            )
            .stdout
    };
    let alone = on(1);
    assert!(alone.len() > 50_000);
    assert_eq!([on(2), on(16)], [alone.as_str(); 2]);
}

/// A worker that waits takes up other roots, on whatever is left of its stack.
#[test]
fn deep_recursion_ends_however_little_stack_is_left() {
    let ring = "-- sampler.bpf.c --\n#define DEPTH OTHER\n#define OTHER DEPTH\n\
        SEC(\"perf_event\") int on_tick(void *ctx) {\n    for (int i = 0; i < DEPTH; i++)\n        step(i);\n\
        return bpf_get_stackid(ctx, &traces, 0);\n}\n";
    for kilobytes in [128, 512, 1792] {
        let thread = std::thread::Builder::new().stack_size(kilobytes << 10);
        let roots = thread.spawn(|| evaluate(files(ring), "sampler.bpf.c")).unwrap().join().unwrap();
        assert_eq!(roots[0].profiler_code.samplers[0].name, "on_tick");
    }
}
