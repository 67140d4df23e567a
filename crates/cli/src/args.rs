use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use fpguard_rules::{Severity, Strategy};

/// Tells whether a profiler will get whole, named stacks from what a repository ships.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit code: 0 if nothing is at or above --fail-on, 1 for findings, 2 if fpguard could not do its job."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Report what breaks or blanks stacks
    Check {
        #[command(flatten)]
        scope: Scope,
        #[command(flatten)]
        reporting: Reporting,
    },
    /// Make the edits that pass their check, and report what is left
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
    /// List the rules, or print one's page
    Rules { name: Option<String> },
}

#[derive(Args)]
pub struct Scope {
    /// Files or folders, each checked in its project's context
    #[arg(default_value = ".", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// How your profiler walks stacks [default: the config's, else frame-pointer]
    #[arg(long, value_parser = by_name(Strategy::ALL, Strategy::name))]
    pub strategy: Option<Strategy>,
}

#[derive(Args)]
pub struct Reporting {
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// The lowest severity that makes the exit code 1
    #[arg(long, value_name = "LEVEL", default_value = "warning", value_parser = by_name([Severity::Error, Severity::Warning, Severity::Note], Severity::name))]
    pub fail_on: Severity,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Concise,
    Json,
}

fn by_name<T: Copy + Send + Sync + 'static>(
    values: [T; 3],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.map(name))
        .map(move |given| values.into_iter().find(|&value| name(value) == given).unwrap_or(values[0]))
}
