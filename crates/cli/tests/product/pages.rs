//! The examples in the manual are run.

use fpguard_rules::{RULES, Strategy};

use crate::support::{Sandbox, example, page};

#[test]
fn each_page_has_a_bad_example_that_fires_and_a_good_one_that_does_not() {
    for rule in RULES {
        assert!(page(rule.name).starts_with(&format!("# {}\n\n", rule.name)));
        for heading in ["Why", "Fix", "Limits"] {
            assert!(page(rule.name).contains(&format!("\n## {heading}\n")), "{} lacks {heading}", rule.name);
        }
        let strategy = Strategy::ALL.into_iter().find(|&strategy| rule.default(strategy).is_some()).unwrap();
        let project = |heading| {
            let sandbox = Sandbox::with(&example(&page(rule.name), heading));
            sandbox.write("fpguard.toml", format!("strategy = \"{}\"", strategy.name()).as_bytes());
            sandbox
        };
        assert!(project("Bad").rules().iter().any(|fired| fired == rule.name), "{}", rule.name);
        let good = project("Good");
        assert_eq!(good.rules(), [""; 0], "{}", rule.name);
        let summary = good.fpguard(&["check"]).stdout;
        assert!(
            !summary.contains("nothing was judged")
                || rule.name == "profiler-static-rate" && summary.starts_with("1 file read"),
            "{}: {summary}",
            rule.name
        );
    }
}

#[test]
fn the_readme_shows_what_the_demo_prints() {
    let readme = include_str!("../../../../README.md");
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_fpguard"))
        .args(["check", "demo"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.contains("error[") && readme.contains(&printed), "{printed}");
}
