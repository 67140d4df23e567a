//! Programs that have Cargo build a library for another language, and then pack it.

use super::config::read_toml;
use crate::eval::{Command, Evaluator, Exit};
use crate::source::{Text, path};
use crate::syntax::toml::Node;
use crate::tools::options::{self, Parsed};

struct Frontend {
    /// The word that names it: a program, or a subcommand of Cargo.
    name: &'static str,
    /// Its subcommands that build, each with whether it makes a release unless it is told otherwise.
    verbs: &'static [(&'static str, bool)],
    with_value: &'static str,
    /// Cargo's options that take a value, each with this program's names for it.
    passed_on: &'static [(&'static str, &'static [&'static str])],
}

const FRONTENDS: &[Frontend] = &[
    Frontend {
        name: "maturin",
        verbs: &[("build", false), ("publish", true)],
        with_value: "-b -F -i -j -m -o --bindings --compatibility --features --interpreter --jobs --manifest-path \
            --manylinux --out --profile --target --target-dir",
        passed_on: &[("--manifest-path", &["-m", "--manifest-path"]), ("--target", &["--target"])],
    },
    Frontend {
        name: "napi",
        verbs: &[("build", false)],
        with_value: "-c -F -o -p -t --cargo-cwd --cargo-flags --config --dts --features --js --manifest-path \
            --output-dir --package --profile --target --target-dir",
        passed_on: &[
            ("--manifest-path", &["--manifest-path"]),
            ("--package", &["-p", "--package"]),
            ("--target", &["-t", "--target"]),
        ],
    },
    Frontend {
        name: "pgrx",
        verbs: &[("install", false), ("package", true)],
        with_value: "-c -F -p --features --manifest-path --out-dir --package --pg-config --profile --target",
        passed_on: &[
            ("--manifest-path", &["--manifest-path"]),
            ("--package", &["-p", "--package"]),
            ("--target", &["--target"]),
        ],
    },
];

/// Programs that start a tool from a package.
const RUNNERS: &[&str] = &["bunx", "npx", "pipx", "poetry", "uv", "uvx"];

fn named(name: &str) -> Option<&'static Frontend> {
    FRONTENDS.iter().find(|frontend| frontend.name == name)
}

pub(crate) fn is_frontend(name: &str) -> bool {
    named(name).is_some()
}

/// The frontend's own command, in one such as `npx napi build` or `python -m maturin build`.
pub(crate) fn through_runner(command: &Command) -> Option<Command> {
    let args = command.args();
    let is_call = |pair: &[Text]| {
        named(pair[0].as_str())
            .is_some_and(|frontend| frontend.verbs.iter().any(|(verb, _)| pair[1] == **verb))
    };
    let at = args.windows(2).position(is_call)?;
    let is_module = at == 1 && args[0] == *"-m";
    (is_module || RUNNERS.contains(&command.program()) && !command.has(&["pip", "install", "add"]))
        .then(|| command.with_argv(args[at..].to_vec()))
}

pub(crate) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let mut words = command.argv.iter().enumerate();
    if let Some((at, frontend)) = words.find_map(|(at, word)| Some((at, named(path::name(word.as_str()))?))) {
        frontend.run(evaluator, command, &options::parse(&command.argv[at + 1..], frontend.with_value));
    }
    Exit::unmodelled(command)
}

impl Frontend {
    fn run(&self, evaluator: &mut Evaluator, command: &Command, given: &Parsed) {
        let verb =
            given.operands.first().and_then(|verb| self.verbs.iter().find(|(known, _)| verb == *known));
        let Some(&(_, is_release)) = verb.filter(|_| !evaluator.probing && !given.has(&["-h", "--help"]))
        else {
            return;
        };
        let mut command = command.clone();
        command.cwd =
            given.value(&["--cargo-cwd"]).map_or(command.cwd.clone(), |folder| command.path(folder));
        let project = (self.name == "maturin")
            .then(|| read_toml(evaluator, &path::join(&command.cwd, "pyproject.toml"), &command))
            .flatten();
        let setting = |key: &str| project.as_ref()?.root.get(&["tool", "maturin", key]).and_then(Node::text);

        let mut args: Vec<Text> = vec!["build".into()];
        if given.has(&["-r", "--release"]) || is_release && !given.has(&["-d", "--debug"]) {
            args.push("--release".into());
        }
        for &(option, names) in self.passed_on.iter().chain(&[("--profile", &["--profile"][..])]) {
            let value = given.value(names).or_else(|| setting(&option[2..]));
            args.extend(value.into_iter().flat_map(|value| [option.into(), value.clone()]));
        }
        let strip =
            given.options.iter().find(|option| option.is(&["--strip"])).map(|option| &option.words[0]);
        let mut strip = strip.or(setting("strip").filter(|setting| *setting == "true"));
        if self.name == "napi" {
            // It hands its own flags over in the variable, which then hides Cargo's config.
            let by_image = evaluator
                .image
                .as_ref()
                .and_then(|image| image.musl())
                .filter(|_| args.iter().all(|word| word != "--target"));
            let by_image = by_image.map(|musl| Text::derived(&musl.name, Some(command.at)));
            let musl = args.iter().find(|word| word.as_str().ends_with("musl")).or(by_image.as_ref());
            for (cause, flag) in [(musl, "-Ctarget-feature=-crt-static"), (strip.take(), "-Clink-arg=-s")] {
                let Some(cause) = cause else { continue };
                let mut flags = command.env.get("RUSTFLAGS").cloned().unwrap_or_default();
                flags.push_word(&Text::derived(flag, cause.span()));
                command.env.set("RUSTFLAGS", flags);
            }
        }
        evaluator.build(&command, self.name.to_owned(), |evaluator| {
            let first = evaluator.ledger.products.len();
            // With no library in the crate, it packs the programs.
            for only in [Some("--lib"), None] {
                if evaluator.ledger.products[first..].iter().all(|product| product.made.silent) {
                    let args = [args.clone(), only.into_iter().map(Text::from).collect()].concat();
                    super::build(evaluator, &command, "build", &options::parse(&args, super::WITH_VALUE));
                }
            }
            pack(evaluator, &command, first, strip);
        });
    }
}

/// What was built since the product `first` goes into a package whose name is not known.
fn pack(evaluator: &mut Evaluator, command: &Command, first: usize, strip: Option<&Text>) {
    let built = evaluator.disk.products("/").filter(|&(_, id)| id >= first);
    for place in built.map(|(place, _)| path::join("/", place)).collect::<Vec<_>>() {
        strip.into_iter().for_each(|option| super::strip_fully(evaluator, command, option, &place));
        evaluator.let_escape(&place);
    }
}
