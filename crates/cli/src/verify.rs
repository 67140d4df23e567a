//! `fpguard verify`: reads what was built.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use fpguard_analyzer::Listing;
use fpguard_binary::Options;
use fpguard_binary::facts::Inspected;
use fpguard_rules::Verified;

use crate::args::Choices;
use crate::output::plain;
use crate::workspace::{self, Workspace};
use crate::{Failure, config};

/// A shorter run shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Judged {
    pub inspected: Inspected,
    pub verified: Verified,
}

impl Judged {
    pub fn name(&self) -> String {
        let Inspected { file, member, .. } = &self.inspected;
        member.as_ref().map_or(file.clone(), |member| format!("{file}:{member}"))
    }
}

/// The settings are those of the project around the working folder.
pub fn run(files: &[PathBuf], all: bool, choices: &Choices) -> Result<Vec<Judged>, Failure> {
    files.iter().try_for_each(|file| {
        file.metadata().map(drop).map_err(|error| workspace::cannot_open(file, &error))
    })?;
    let working_folder = workspace::working_folder()?;
    let top = workspace::top_above(&working_folder).unwrap_or(&working_folder);
    let listing = Listing {
        files: top
            .join(config::FILE_NAME)
            .is_file()
            .then(|| config::FILE_NAME.to_owned())
            .into_iter()
            .collect(),
        ..Listing::default()
    };
    let mut settings = Workspace::new(top, &working_folder, Vec::new(), listing, Vec::new())?.settings;
    choices.apply(&mut settings);

    let (is_watched, due, count) =
        (io::stderr().is_terminal(), Cell::new(Instant::now() + PATIENCE), Cell::new(0));
    let has_shown = Cell::new(false);
    let progress = |name: &str| {
        count.set(count.get() + 1);
        if is_watched && Instant::now() >= due.get() {
            due.set(Instant::now() + REFRESH);
            has_shown.set(true);
            _ = write!(io::stderr(), "{CLEAR_LINE}{} files, at {:.60}", count.get(), plain(name));
        }
    };
    let inspected: Vec<Inspected> = files
        .iter()
        .flat_map(|file| fpguard_binary::inspect(file, &Options { all, progress: &progress }))
        .collect();
    if has_shown.get() {
        _ = write!(io::stderr(), "{CLEAR_LINE}");
    }
    Ok(inspected
        .into_iter()
        .map(|inspected| Judged { verified: fpguard_rules::verify(&inspected, &settings), inspected })
        .collect())
}
