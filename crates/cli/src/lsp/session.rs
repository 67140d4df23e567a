//! One project, kept up to date with the editor's buffers and the disk.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use fpguard_analyzer::Listing;
use fpguard_rules::{Finding, Report};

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
    /// The files that the project has in a newer version than the report.
    unchecked: Vec<String>,
    /// What some of the roots found in the older versions, and find in the newer.
    pub preview: Option<[Vec<Finding>; 2]>,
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
            unchecked: Vec::new(),
            preview: None,
            changed: BTreeSet::new(),
            is_stale: true,
            edits: MAX_EDITS,
        }
    }

    pub fn start_afresh(&mut self) {
        (self.is_stale, self.edits) = (true, MAX_EDITS);
    }

    /// Takes what has changed into the project.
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
        match &mut self.state {
            Ok((workspace, _))
                if self.edits < MAX_EDITS && changed.iter().all(|(path, _)| path != config::FILE_NAME) =>
            {
                for (path, bytes) in changed {
                    workspace.project.set(&path, bytes);
                    self.unchecked.extend((!self.unchecked.contains(&path)).then_some(path));
                }
            }
            _ => self.state = self.load(client),
        }
    }

    /// Where a check would take long, makes a preview and says so.
    pub fn look_ahead(&mut self) -> bool {
        self.preview = self.state.as_ref().ok().and_then(|(workspace, report)| {
            fpguard_rules::preview(&workspace.project, &workspace.settings, report, &self.unchecked)
        });
        self.preview.is_some()
    }

    /// Brings the report up to date. With a preview to show meanwhile, it gives way to a newer edit.
    pub fn check(&mut self, has_newer_edit: &(dyn Fn() -> bool + Sync)) -> bool {
        let (Ok((workspace, report)), [_, ..]) = (&mut self.state, &self.unchecked[..]) else { return true };
        let (Workspace { project, settings, .. }, may_stop) = (workspace, self.preview.is_some());
        let should_stop = || may_stop && has_newer_edit();
        if fpguard_rules::check_again_unless(project, settings, report, &self.unchecked, &should_stop) {
            (self.unchecked, self.preview) = Default::default();
        }
        self.unchecked.is_empty()
    }

    fn load(&mut self, client: &Client) -> Result<(Workspace, Report), String> {
        (self.edits, self.unchecked, self.preview) = Default::default();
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
