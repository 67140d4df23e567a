//! Holds the Cargo model against `cargo build -v`, on generated configs.

use fastrand::Rng;

use crate::support::{Files, Sandbox, evaluate};

/// Each source of flags has a marker of its own, so the order on rustc's command line shows too.
fn project(random: &mut Rng, triple: &str) -> Files {
    let (mut markers, as_strings) = (0.., random.bool());
    let mut marker = || format!("--cfg=marker{}", markers.next().unwrap());
    let mut config = |random: &mut Rng| {
        let tables = [
            "build",
            &format!("target.{triple}"),
            "target.'cfg(unix)'",
            "target.'cfg(any(windows, not(debug_assertions)))'",
            "target.'cfg(all(target_os = \"linux\"))'",
        ];
        let table = |name: &&str| match random.u8(..8) {
            0 | 1 if as_strings => format!("[{name}]\nrustflags = \"{} {}\"\n", marker(), marker()),
            0 | 1 => format!("[{name}]\nrustflags = [\"{}\"]\n", marker()),
            2 if !as_strings => format!("[{name}]\nrustflags = []\n"),
            _ => String::new(),
        };
        tables.iter().map(table).collect::<String>()
    };
    let (outer, inner) = (config(random), config(random));
    let for_target = format!("CARGO_TARGET_{}_RUSTFLAGS", triple.to_uppercase().replace('-', "_"));
    let variable = |name: &&str| match random.u8(..10) {
        0 if !as_strings || !name.starts_with("CARGO_") => format!("export {name}={}\n", marker()),
        1 if *name == "RUSTFLAGS" => "export RUSTFLAGS=\n".to_owned(),
        _ => String::new(),
    };
    let exports: String = ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_RUSTFLAGS", &for_target]
        .iter()
        .map(variable)
        .collect();
    let build = if random.bool() {
        "cd app && cargo build -v --release"
    } else {
        "cargo build -v --release --manifest-path app/Cargo.toml"
    };
    let files = [
        (".cargo/config.toml", outer),
        ("app/.cargo/config.toml", inner),
        ("app/Cargo.toml", "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n".to_owned()),
        ("app/src/main.rs", "fn main() {}\n".to_owned()),
        ("build.sh", format!("{exports}{build} 2>&1\n")),
    ];
    files.map(|(name, text)| (name.to_owned(), text.into_bytes())).into()
}

#[test]
fn generated_configs_give_the_flags_that_cargo_passes() {
    let triple = "x86_64-unknown-linux-gnu";
    assert!(Sandbox::new("").output("rustc", &["-vV"]).contains(triple), "this test needs {triple}");
    let markers = |line: &str| {
        line.split([' ', '\'', '`'])
            .filter(|word| word.starts_with("--cfg=marker"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    for seed in 0..80 {
        let files = project(&mut Rng::with_seed(seed), triple);
        let printed = Sandbox::with(&files).output("sh", &["build.sh"]);
        let expected = markers(printed.lines().find(|line| line.contains("--crate-name app")).unwrap());
        let roots = evaluate(files.clone(), "build.sh");
        let actual =
            markers(&roots[0].transcript.iter().find(|command| command[0] == "rustc").unwrap().join(" "));
        let shown: String = files
            .iter()
            .map(|(name, bytes)| format!("-- {name} --\n{}", String::from_utf8_lossy(bytes)))
            .collect();
        assert_eq!(actual, expected, "seed {seed}\n{shown}");
    }
}
