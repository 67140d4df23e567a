//! `cargo`, and the tools that pass its command line on: `cross`, `cargo zigbuild`, `cargo chef`.

mod chores;
mod config;
mod flags;
pub(crate) mod frontends;
mod job;
mod profile;
mod toolchain;
mod workspace;

use super::options::{self, Parsed};
use super::{binutils, rustc, unseen};
use crate::eval::ledger::{Form, Made};
use crate::eval::{Command, Evaluator, Exit};
use crate::facts::Compile;
use crate::source::{Text, path};
use config::Config;
use job::Job;
use profile::Profile;
pub(crate) use toolchain::DEFAULT_TOOLCHAIN;
use workspace::{Binary, Workspace};

const WITH_VALUE: &str = "-C -Z -p -j -F --config --crate-type --package --bin --exclude --features --target --target-dir --profile --manifest-path \
    --path --root --git --branch --tag --rev --version --jobs --example --test --bench --recipe-path --color --message-format --artifact-dir --out-dir";
/// Subcommands that only pass the rest on.
const PREFIXES: &[&str] = &["auditable", "chef", "lambda", "pgo"];
/// Subcommands with no model, and the programs behind them.
const OTHER_PROGRAMS: &[(&str, &str)] =
    &[("cbuild", "cargo-c"), ("cinstall", "cargo-c"), ("make", "cargo-make")];
const LAMBDA_TARGETS: &[(&str, &str)] =
    &[("--arm64", "aarch64-unknown-linux-gnu"), ("--x86-64", "x86_64-unknown-linux-gnu")];
/// Programs that builds install to run, not to ship.
const BUILD_TOOLS: &[&str] = &[
    "bindgen-cli",
    "cbindgen",
    "cross",
    "diesel_cli",
    "dylint-link",
    "just",
    "mdbook",
    "sccache",
    "sqlx-cli",
    "trunk",
    "wasm-bindgen-cli",
    "wasm-pack",
];
/// Options of a build that is only made to be measured.
const INSTRUMENTING: &[&str] =
    &["instrument-coverage", "profile-generate", "sanitizer=address", "sanitizer=thread"];
/// What `cargo vendor` prints, for its caller to put into a config.
const VENDOR_CONFIG: &str = "[source.crates-io]\nreplace-with = \"vendored-sources\"\n\n[source.vendored-sources]\ndirectory = \"vendor\"\n";
/// Under the target folder, it stands for the dependencies that an image's earlier step compiled.
const COOKED: &str = ".cooked";

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let own = command.args().split(|word| word == "--").next().unwrap_or_default();
    let mut args = options::without_emptied(own, "--target --bin -p --package --features");
    args.retain(|word| !word.as_str().starts_with('+'));
    let first = options::parse(&args, WITH_VALUE);
    let command = &Command {
        cwd: first.value(&["-C"]).map_or(command.cwd.clone(), |folder| command.path(folder)),
        ..command.clone()
    };
    let verb = |parsed: &Parsed| {
        parsed
            .operands
            .iter()
            .find(|word| !PREFIXES.contains(&word.as_str()) && word.known().is_some())
            .map(|word| word.as_str().to_owned())
    };
    let Some(written) = verb(&first).filter(|_| !evaluator.probing) else { return Exit::unmodelled(command) };
    if frontends::is_frontend(&written) {
        return frontends::run(evaluator, command);
    }
    if written == "vendor" {
        return Exit::printing(VENDOR_CONFIG.into());
    }
    // With arguments, it is cargo-binutils' command of the same name.
    if let [word] = command.args()
        && word == "strip"
    {
        let folder = command
            .env
            .get("CARGO_TARGET_DIR")
            .map_or(path::join(&command.cwd, "target"), |own| command.path(own));
        let built: Vec<String> =
            evaluator.disk.products(&folder).map(|(place, _)| path::join(&folder, place)).collect();
        built.iter().for_each(|place| strip_fully(evaluator, command, word, place));
    }
    if !matches!(
        written.as_str(),
        "build" | "install" | "test" | "check" | "fmt" | "clippy" | "doc" | "clean" | "fetch"
    ) {
        let alias =
            Config::discover(evaluator, command, &[&command.cwd], &[]).words(command, &["alias", &written]);
        if let Some(at) = args.iter().position(|word| *word == *written).filter(|_| !alias.is_empty()) {
            args.splice(at..=at, alias.into_iter().take_while(|word| word != "--"));
        }
    }
    let options = options::parse(&args, WITH_VALUE);
    let verb = verb(&options).unwrap_or_default();
    if let Some((_, program)) = OTHER_PROGRAMS.iter().find(|(own, _)| *own == verb) {
        let argv = std::iter::once((*program).into()).chain(args).collect();
        return evaluator.run(&command.with_argv(argv));
    }
    let builds = matches!(verb.as_str(), "build" | "b" | "rustc" | "zigbuild" | "install" | "cook" | "deb")
        || is_run(&verb) && evaluator.is_launching();
    // An alias such as `xtask` runs a program of the workspace, which may start any build.
    if verb == "run" && written != verb && !builds {
        return super::unseen::unknown_program(evaluator, command);
    }
    let only_tests =
        options.has(&["--example", "--examples", "--test", "--tests", "--bench", "--benches", "--list"])
            && !options.has(&["--bin", "--bins"]);
    let only_asks = command.has(&["--help", "-h"]) || verb != "install" && command.has(&["--version"]);
    let script = path::stem(&evaluator.root.path);
    // A debug build is a developer's own beside a release goal, and in a script that is not named for building.
    let is_aside = evaluator.has_released
        || evaluator.root.start == crate::roots::Start::Script
            && !["build", "release", "deploy", "package", "install"].iter().any(|sign| script.contains(sign));
    let only_tries = is_aside
        && evaluator.image.is_none()
        && !evaluator.is_launching()
        && matches!(verb.as_str(), "build" | "b")
        && !options.has(&["-r", "--release", "--profile"])
        && options.operands.iter().all(|word| word.known().is_some());
    // Only a program for no operating system does without `std`.
    let lists = options.values(&["-Z"]).filter_map(|option| option.as_str().strip_prefix("build-std="));
    let rebuilt: Vec<&str> = lists.flat_map(|crates| crates.split(',')).collect();
    let is_bare_metal = rebuilt.contains(&"core") && !rebuilt.contains(&"std");
    let tests_a_build = verb == "test" && evaluator.image.is_some() && evaluator.ledger.has_built();
    let start = |evaluator: &mut Evaluator| {
        evaluator.build(command, "cargo".to_owned(), |evaluator| build(evaluator, command, &verb, &options))
    };
    if builds && !only_tests && !only_asks && !only_tries && !is_bare_metal || tests_a_build {
        start(evaluator);
    } else if is_run(&verb) && !only_tests && evaluator.ledger.has_built() {
        evaluator.without_reaching(start);
    }
    Exit::unmodelled(command)
}

fn is_run(verb: &str) -> bool {
    matches!(verb, "run" | "r")
}

fn build(evaluator: &mut Evaluator, command: &Command, verb: &str, options: &Parsed) {
    let crates: Vec<&Text> = options.operands.iter().skip_while(|word| *word != "install").skip(1).collect();
    let is_download =
        verb == "install" && !options.has(&["--path"]) && (!crates.is_empty() || options.has(&["--git"]));
    let named = options
        .value(&["--manifest-path"])
        .map(|manifest| path::parent(&command.path(manifest)).to_owned())
        .or(options.value(&["--path"]).map(|folder| command.path(folder)));
    let start = named.unwrap_or(command.cwd.clone());
    let searched: &[&str] = if is_download {
        &[]
    } else if verb == "install" {
        &[&command.cwd, &start]
    } else {
        &[&command.cwd]
    };
    let config = Config::discover(
        evaluator,
        command,
        searched,
        &options.values(&["--config"]).cloned().collect::<Vec<_>>(),
    );
    let workspace = if is_download { None } else { Workspace::find(evaluator, command, &start) };
    let profile = Profile::chosen(command, verb, options, &config, workspace.as_ref());
    let job = Job { command, config: &config, workspace: workspace.as_ref(), profile, start: &start };
    let binaries = match &workspace {
        _ if verb == "cook" => Vec::new(),
        Some(workspace) => workspace.binaries(evaluator, command, options),
        _ if is_download => {
            let named = crates
                .into_iter()
                .chain(options.value(&["--git"]))
                .take(if options.has(&["--git"]) { 1 } else { usize::MAX });
            let files =
                named.map(|name| path::stem(name.as_str().split('@').next().unwrap_or_default()).to_owned());
            // Outside an image, what is installed from elsewhere is for the developer's own machine.
            files
                .map(|file| Binary {
                    is_for_development: evaluator.image.is_none()
                        || file.starts_with("cargo-")
                        || BUILD_TOOLS.contains(&file.as_str()),
                    file,
                    folder: None,
                })
                .collect()
        }
        _ => vec![Binary {
            file: options
                .value(&["--bin"])
                .or(options.value(&["-p", "--package"]))
                .and_then(Text::known)
                .unwrap_or("a Rust program")
                .to_owned(),
            folder: None,
            is_for_development: false,
        }],
    };
    let mut triples: Vec<Option<Text>> = options
        .values(&["--target"])
        .map(|triple| Some(triple.first_choice()).filter(|triple| !triple.is_empty()))
        .collect();
    if command.has(&["lambda"]) {
        let processors = LAMBDA_TARGETS.iter().filter(|(option, _)| command.has(&[option]));
        triples.extend(processors.map(|&(_, triple)| Some(triple.into())));
    }
    if triples.is_empty() {
        triples.push(
            config.value(command, &["build", "target"]).or_else(|| evaluator.image.as_ref()?.cargo_target()),
        );
    }
    let target_folder = options
        .value(&["--target-dir"])
        .or(command.env.get("CARGO_TARGET_DIR"))
        .cloned()
        .or(config.value(command, &["build", "target-dir"]));
    let target_folder =
        target_folder.map_or_else(|| path::join(job.top(), "target"), |folder| command.path(&folder));
    let is_foreign = evaluator.image.is_none()
        && workspace.is_none()
        && unseen::is_downloaded(&evaluator.find(&path::join(&start, "Cargo.toml")));
    for triple in triples.into_iter().map(|triple| triple.filter(|triple| triple != "host-tuple")) {
        let cache = path::join(&target_folder, &format!("{COOKED}-{}", job.profile.folder()));
        let cooked =
            evaluator.product_at(&cache).map(|id| evaluator.ledger.products[id].made.compiles.clone());
        if verb == "test" {
            cooked.iter().for_each(|built| job.fix_together_with(evaluator, triple.as_ref(), built));
            continue;
        }
        let (compiles, flags) =
            job.compiles(evaluator, triple.as_ref(), cooked.as_deref().unwrap_or_default(), is_download);
        let only_packs = command.has(&["--no-build"]);
        let only_rebuilds = is_run(verb) && !evaluator.is_launching();
        if evaluator.image.is_some() && !is_download && !only_packs && !only_rebuilds && !compiles.is_empty()
        {
            let made =
                Made { form: Form::Program, compiles: compiles.clone(), silent: true, ..Made::default() };
            evaluator.produce(&cache, command.at, made);
        }
        let folder = match verb {
            _ if options.has(&["--out-dir", "--artifact-dir"]) => options
                .value(&["--out-dir", "--artifact-dir"])
                .map(|folder| command.path(folder))
                .unwrap_or_default(),
            "install" => path::join(
                &options
                    .value(&["--root"])
                    .or(command.env.get("CARGO_INSTALL_ROOT"))
                    .map_or(config::home(command), |root| command.path(root)),
                "bin",
            ),
            _ => [triple.as_ref().map_or("", |triple| without_glibc(triple.as_str())), job.profile.folder()]
                .iter()
                .fold(target_folder.clone(), |folder, part| path::join(&folder, part)),
        };
        if only_packs {
            binaries.iter().for_each(|binary| job.pack(evaluator, &path::join(&folder, &binary.file)));
            continue;
        }
        // Options after `--` reach the final crate alone, which is where stripping happens.
        let for_linking: Vec<Text> = flags
            .into_iter()
            .chain(command.args().iter().skip_while(|word| *word != "--").cloned())
            .collect();
        let is_instrumented =
            for_linking.iter().any(|word| INSTRUMENTING.iter().any(|sign| word.as_str().contains(sign)));
        for binary in binaries.iter().filter(|_| !compiles.is_empty()) {
            // `cargo run` builds a program anew if its flags differ, but makes none ship.
            if only_rebuilds && !was_built_otherwise(evaluator, &path::join(&folder, &binary.file), &compiles)
            {
                continue;
            }
            let by_default = job.profile.debug_info().is_none().then(|| Text::from("debuginfo"));
            let by_profile = job.profile.setting("strip");
            let is_overridden = by_profile.clone().or(by_default).is_some_and(|strip| strip == *"debuginfo");
            let mut strip = rustc::stripping(command, &for_linking, by_profile, &binary.file);
            // The driver hands `-s` on before rustc's `--strip-debug`, and most linkers take the last.
            for strip in strip.iter_mut().filter(|_| is_overridden) {
                strip.certain &= strip.symbols.as_ref().is_none_or(|removal| removal.by != "-s");
            }
            let strip = job.packaged(strip, verb, &binary.file);
            let manifest = path::join(binary.folder.as_deref().unwrap_or(job.top()), "Cargo.toml");
            let identity = evaluator.identity_of(&manifest, &binary.file);
            let compiles = compiles
                .iter()
                .map(|compile| Compile { source: binary.file.clone(), identity, ..compile.clone() })
                .collect();
            // An archive ships only in a program that links it.
            let is_archive = path::extension(&binary.file) == "a";
            let made = Made {
                form: if is_archive { Form::Part } else { Form::Program },
                compiles,
                strip: strip.filter(|_| !is_archive),
                silent: binary.is_for_development || is_archive || is_instrumented,
                is_downloaded: is_foreign,
                is_debug_build: job.profile.folder() == "debug",
                ..Made::default()
            };
            match workspace.is_some() || is_download {
                true => evaluator.produce(&path::join(&folder, &binary.file), command.at, made),
                false => evaluator.produce_untracked(&binary.file, command.at, made),
            }
            if verb == "deb" {
                evaluator.let_escape(&path::join(&folder, &binary.file));
            }
        }
    }
}

fn was_built_otherwise(evaluator: &mut Evaluator, place: &str, compiles: &[Compile]) -> bool {
    let flags = |compiles: &[Compile]| {
        let variables = &compiles.first()?.command.variables;
        Some(variables.iter().map(|(_, value)| value.as_str()).collect::<String>())
    };
    let earlier =
        evaluator.product_at(place).and_then(|id| flags(&evaluator.ledger.products[id].made.compiles));
    earlier.is_some() && earlier != flags(compiles)
}

fn strip_fully(evaluator: &mut Evaluator, command: &Command, option: &Text, place: &str) {
    binutils::alter(evaluator, command, place, place, binutils::strip_on_install(command, option, place));
}

/// `cargo zigbuild` takes a glibc version after the triple.
fn without_glibc(triple: &str) -> &str {
    triple.split_once("gnu.").map_or(triple, |(start, _)| &triple[..start.len() + 3])
}
