//! The `fpguard` command.

mod args;
mod baseline;
mod commands;
mod config;
mod git_index;
mod init;
mod lsp;
mod output;
mod pages;
mod verify;
mod walk;
mod workspace;
mod write;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{ColorChoice, Parser};

/// Evaluation makes and drops many small strings, which took a quarter of the time with glibc's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Each thread may hold a whole build's commands, so memory grows with their number.
const MAX_THREADS: usize = 6;

/// Why fpguard could not do its job.
#[derive(Debug)]
pub enum Failure {
    Message(String),
    Output(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Output(error)
    }
}

fn main() -> ExitCode {
    let args::Arguments { command, color } = args::Arguments::parse();
    match color {
        ColorChoice::Auto => {}
        ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
    limit_threads();
    let mut text = Vec::new();
    let result = commands::run(&command, &mut text);
    let written = print(anstream::stdout().lock(), &text);
    let message = match result.and_then(|passed| Ok(written.map(|()| passed)?)) {
        Ok(passed) => return ExitCode::from(u8::from(!passed)),
        Err(Failure::Message(message)) => message,
        Err(Failure::Output(error)) => format!("can't write the output: {error}"),
    };
    _ = writeln!(io::stderr(), "error: {}", output::plain(&message));
    ExitCode::from(2)
}

/// Unless the user has chosen a number. On a small machine, the pool still starts only when it is needed.
fn limit_threads() {
    let has_more = std::thread::available_parallelism().is_ok_and(|cores| cores.get() > MAX_THREADS);
    if has_more && std::env::var_os("RAYON_NUM_THREADS").is_none() {
        _ = rayon::ThreadPoolBuilder::new().num_threads(MAX_THREADS).build_global();
    }
}

/// A reader that stops early changes nothing about what was found.
fn print(mut stream: impl Write, text: &[u8]) -> io::Result<()> {
    stream
        .write_all(text)
        .and_then(|()| stream.flush())
        .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
