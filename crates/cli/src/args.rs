use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};
use fpguard_rules::{RULES, Severity, Strategy};

use crate::config;

const EXAMPLES: &str = "\
Examples:
  fpguard check .                  report on the project in this folder
  fpguard fix --diff               preview the edits
  fpguard explain Dockerfile       show where each flag comes from
  fpguard verify build/server      confirm it on what was built
  fpguard rules c-frame-pointer    read about a rule

Exit code: 0 if nothing is at or above --fail-on, 1 for findings, 2 if fpguard could not do its job.";

const CHECK_EXAMPLES: &str = "\
Examples:
  fpguard check services/api ../other-repository
  fpguard check --select 'bpf-*' --fail-on error
  fpguard check --format sarif --output-file fpguard.sarif
  fpguard check --write-baseline baseline.json    and later    --baseline baseline.json";

const VERIFY_EXAMPLES: &str = "\
Examples:
  fpguard verify target/release/server
  docker save -o image.tar shop/api && fpguard verify image.tar";

const FIX_EXAMPLES: &str = "\
Examples:
  fpguard fix --diff
  fpguard fix --unsafe --select jvm-frame-pointer";

/// Tells whether a profiler will get whole, named stacks from what a repository ships.
#[derive(Parser)]
#[command(name = "fpguard", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// When to colour the output; `auto` heeds NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
}

#[derive(Subcommand)]
pub enum Command {
    /// Report what breaks or blanks stacks
    #[command(after_help = CHECK_EXAMPLES)]
    Check {
        #[command(flatten)]
        scope: Scope,
        #[command(flatten)]
        reporting: Reporting,
        /// Leave out the findings that this baseline holds
        #[arg(long, value_name = "FILE")]
        baseline: Option<PathBuf>,
        /// Record the findings as a baseline, in place of reporting them
        #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "format", "output_file"])]
        write_baseline: Option<PathBuf>,
    },
    /// Make the edits that pass their check, and report what is left
    #[command(after_help = FIX_EXAMPLES)]
    Fix {
        #[command(flatten)]
        scope: Scope,
        #[command(flatten)]
        reporting: Reporting,
        /// Print the edits as a patch, and write nothing
        #[arg(long, conflicts_with = "format")]
        diff: bool,
        /// Also make edits that may override a deliberate choice
        #[arg(long = "unsafe")]
        allow_unsafe: bool,
    },
    /// Show each artifact's verdict, its command lines, and where each flag came from
    Explain {
        #[command(flatten)]
        scope: Scope,
    },
    /// Judge built programs, folders of them, image archives and BPF objects
    #[command(after_help = VERIFY_EXAMPLES)]
    Verify {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Take every ELF file of an image, and not only what its entrypoint loads
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        choices: Choices,
        #[command(flatten)]
        reporting: Reporting,
    },
    /// List the rules, or print one's page
    Rules { name: Option<String> },
    /// Write an fpguard.toml, with the strategy that fits the project's profiler
    Init {
        #[arg(default_value = ".", value_name = "FOLDER")]
        folder: PathBuf,
    },
    /// Serve an editor over standard input and output
    Lsp {
        /// Some editors pass this; it is the only transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print the JSON Schema of fpguard.toml
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args, Default)]
pub struct Scope {
    /// Files or folders, each checked in its project's context [default: .]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Take this file's content from standard input
    #[arg(long, value_name = "PATH")]
    pub stdin_filename: Option<PathBuf>,
    #[command(flatten)]
    pub choices: Choices,
}

/// What the command line changes of the config.
#[derive(Args, Default)]
pub struct Choices {
    /// How your profiler walks stacks [default: the config's, else frame-pointer]
    #[arg(long, value_parser = by_name(Strategy::ALL, Strategy::name))]
    pub strategy: Option<Strategy>,
    /// Run only these rules; a name may end in `*`
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = rules_named)]
    pub select: Vec<Rules>,
    /// Don't run these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = rules_named)]
    pub ignore: Vec<Rules>,
    /// Disregard ignore comments and the config's [ignore]
    #[arg(long)]
    pub no_ignores: bool,
}

#[derive(Clone)]
pub struct Rules(pub Vec<&'static str>);

#[derive(Args)]
pub struct Reporting {
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// The lowest severity that makes the exit code 1
    #[arg(long, value_name = "LEVEL", default_value = "warning", value_parser = by_name([Severity::Error, Severity::Warning, Severity::Note], Severity::name))]
    pub fail_on: Severity,
    /// Write the report to this file
    #[arg(long, short, value_name = "FILE")]
    pub output_file: Option<PathBuf>,
    /// Print the findings, and no summary
    #[arg(long, short)]
    pub quiet: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Concise,
    Json,
    Sarif,
    Github,
}

fn rules_named(given: &str) -> Result<Rules, String> {
    let names = RULES.iter().map(|rule| rule.name);
    let matching: Vec<&str> = names
        .filter(|name| given.trim().strip_suffix('*').is_some_and(|start| name.starts_with(start)))
        .collect();
    Ok(Rules(if matching.is_empty() { vec![config::rule_named(given.trim())?.name] } else { matching }))
}

fn by_name<T: Copy + Send + Sync + 'static>(
    values: [T; 3],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.map(name))
        .map(move |given| values.into_iter().find(|&value| name(value) == given).unwrap_or(values[0]))
}
