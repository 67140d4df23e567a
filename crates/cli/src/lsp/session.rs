//! One project, kept up to date with the editor's buffers and the disk.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use fpguard_analyzer::Listing;
use fpguard_rules::Report;

use super::Client;
use crate::walk::{list, relative};
use crate::workspace::Workspace;
use crate::{Failure, config};

/// A project keeps every version of a file, so it is made anew after this many.
const MAX_EDITS: usize = 1000;

pub struct Session {
    pub top: PathBuf,
    /// The folders to report on.
    pub named: Vec<String>,
    listing: Listing,
    /// An error is that of the config.
    pub state: Result<(Workspace, Report), String>,
    pub changed: BTreeSet<PathBuf>,
    /// Something may have happened on the disk.
    pub is_stale: bool,
    edits: usize,
}

impl Session {
    pub fn new(top: PathBuf, named: String) -> Self {
        Self {
            top,
            named: vec![named],
            listing: Listing::default(),
            state: Err(String::new()),
            changed: BTreeSet::new(),
            is_stale: true,
            edits: MAX_EDITS,
        }
    }

    pub fn start_afresh(&mut self) {
        (self.is_stale, self.edits) = (true, MAX_EDITS);
    }

    /// Evaluates what has changed.
    pub fn update(&mut self, client: &Client) {
        let mut changed: BTreeSet<String> =
            std::mem::take(&mut self.changed).iter().filter_map(|path| relative(&self.top, path)).collect();
        if std::mem::take(&mut self.is_stale) {
            let mut listing = list(&self.top, &self.named);
            listing.files.extend(
                client
                    .documents
                    .keys()
                    .filter(|path| !path.exists())
                    .filter_map(|path| relative(&self.top, path)),
            );
            listing.files.sort_unstable();
            if (&listing.files, &listing.links) != (&self.listing.files, &self.listing.links) {
                (self.listing, self.edits) = (listing, MAX_EDITS);
            }
            changed.extend(
                self.state
                    .iter()
                    .flat_map(|(_, report)| &report.roots)
                    .flat_map(|root| root.files.iter().cloned())
                    .chain([config::FILE_NAME.to_owned()]),
            );
        }
        let content = |path: &Path| {
            client
                .documents
                .get(path)
                .map(|document| document.text.clone().into_bytes())
                .or_else(|| fs::read(path).ok())
        };
        let is_listed = |path: &String| self.listing.files.binary_search(path).is_ok();
        let differs = |(path, bytes): &(String, Vec<u8>)| {
            self.state.as_ref().ok().and_then(|(workspace, _)| workspace.project.open(path)).is_none_or(
                |old| {
                    old.bytes() != bytes && old.fault().is_none()
                        || old.fault().is_some() && client.documents.contains_key(&self.top.join(path))
                },
            )
        };
        let changed: Vec<(String, Vec<u8>)> = changed
            .into_iter()
            .filter(is_listed)
            .filter_map(|path| content(&self.top.join(&path)).map(|bytes| (path, bytes)))
            .filter(differs)
            .collect();
        if changed.is_empty() && self.edits < MAX_EDITS {
            return;
        }
        self.edits += changed.len();
        self.state = match std::mem::replace(&mut self.state, Err(String::new())) {
            Ok((mut workspace, report))
                if self.edits < MAX_EDITS && changed.iter().all(|(path, _)| path != config::FILE_NAME) =>
            {
                let paths: Vec<String> = changed.iter().map(|(path, _)| path.clone()).collect();
                changed.into_iter().for_each(|(path, bytes)| workspace.project.set(&path, bytes));
                let report =
                    fpguard_rules::check_again(&workspace.project, &workspace.settings, report, &paths);
                Ok((workspace, report))
            }
            _ => self.load(client),
        };
    }

    fn load(&mut self, client: &Client) -> Result<(Workspace, Report), String> {
        self.edits = 0;
        let buffers = client.documents.iter().filter_map(|(path, document)| {
            Some((relative(&self.top, path)?, document.text.clone().into_bytes()))
        });
        let buffers = buffers.filter(|(path, _)| self.listing.files.binary_search(path).is_ok()).collect();
        let workspace =
            Workspace::new(&self.top, &self.top, self.named.clone(), self.listing.clone(), buffers).map_err(
                |failure| match failure {
                    Failure::Message(message) => message,
                    Failure::Output(error) => error.to_string(),
                },
            )?;
        let report = fpguard_rules::check(&workspace.project, &workspace.settings);
        Ok((workspace, report))
    }
}
