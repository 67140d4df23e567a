//! Puts fixed files in place: all of them, or none.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use fpguard_analyzer::Project;
use similar::{DiffOp, DiffTag, DiffableStr, TextDiff};
use tempfile::NamedTempFile;

use crate::Failure;
use crate::workspace::Workspace;

pub struct Change {
    /// From the project's top.
    pub name: String,
    top: PathBuf,
    path: PathBuf,
    shown: String,
    /// `None` for a new file.
    old: Option<Vec<u8>>,
    new: Vec<u8>,
}

pub fn changes(workspace: &Workspace, fixed: &Project) -> Vec<Change> {
    let change = |file: std::sync::Arc<fpguard_analyzer::SourceFile>| Change {
        name: file.path().to_owned(),
        top: workspace.top.clone(),
        path: workspace.top.join(file.path()),
        shown: workspace.show(file.path()),
        old: workspace.project.open(file.path()).map(|old| old.bytes().to_vec()),
        new: file.bytes().to_vec(),
    };
    fixed.edited().map(change).filter(|change| change.old.as_ref() != Some(&change.new)).collect()
}

pub fn commit(changes: &[Change]) -> Result<(), Failure> {
    let failure = |change: &Change, error: io::Error| {
        Failure::Message(format!("can't write {}: {error}; no file was changed", change.shown))
    };
    let prepare = |change: &Change| {
        change.check().and_then(|()| stage(&change.path, &change.new)).map_err(|error| failure(change, error))
    };
    let staged: Vec<NamedTempFile> = changes.iter().map(prepare).collect::<Result<_, _>>()?;
    for (index, (change, file)) in changes.iter().zip(staged).enumerate() {
        if let Err(error) = put(&change.path, file) {
            changes[..index].iter().for_each(Change::undo);
            return Err(failure(change, error));
        }
    }
    Ok(())
}

/// Writes a file of fpguard's own, whole or not at all.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = crate::workspace::real_path(path)?;
    put(&path, stage(&path, bytes)?)
}

/// The nearest folder above a file that exists.
fn existing_folder(path: &Path) -> io::Result<&Path> {
    Ok(path.ancestors().skip(1).find(|folder| folder.exists()).ok_or(ErrorKind::NotFound)?)
}

fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let open = |path: &Path| fs::OpenOptions::new().write(true).create_new(true).open(path);
    let mut file = tempfile::Builder::new().prefix(".fpguard").make_in(existing_folder(path)?, open)?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn put(path: &Path, file: NamedTempFile) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

impl Change {
    fn check(&self) -> io::Result<()> {
        if !fs::canonicalize(existing_folder(&self.path)?)?.starts_with(&self.top) || self.path.is_symlink() {
            return Err(io::Error::other("it lies outside the project"));
        }
        let now = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read?),
        };
        match (&now, &self.old) {
            (Some(_), None) => Err(io::Error::other("a file that git ignores is in the way")),
            _ if now != self.old => Err(io::Error::other("it changed after it was read")),
            (Some(_), _) if fs::metadata(&self.path)?.permissions().readonly() => {
                Err(io::Error::other("it is read-only"))
            }
            _ => Ok(()),
        }
    }

    fn undo(&self) {
        _ = match &self.old {
            Some(old) => stage(&self.path, old).and_then(|file| put(&self.path, file)),
            None => fs::remove_file(&self.path),
        };
    }

    /// The stretches of the old content that differ, each with its new text.
    pub fn replacements(&self) -> Vec<(Range<usize>, String)> {
        let (old, new) = (self.old.as_deref().unwrap_or_default(), &self.new[..]);
        let diff = TextDiff::from_lines(old, new);
        let starts = |text: &[u8]| -> Vec<usize> {
            std::iter::once(0)
                .chain(text.tokenize_lines().into_iter().scan(0, |end, line| {
                    *end += line.len();
                    Some(*end)
                }))
                .collect()
        };
        let (old_starts, new_starts) = (starts(old), starts(new));
        let replacement = |step: &DiffOp| {
            let (mut from, mut to) = (
                old_starts[step.old_range().start]..old_starts[step.old_range().end],
                new_starts[step.new_range().start]..new_starts[step.new_range().end],
            );
            // Fixes add and remove ASCII only, so what is left after this holds no part of a character.
            let is_shared = |(ours, theirs): &(&u8, &u8)| ours == theirs;
            let head = old[from.clone()].iter().zip(&new[to.clone()]).take_while(is_shared).count();
            (from.start, to.start) = (from.start + head, to.start + head);
            let tail = old[from.clone()]
                .iter()
                .rev()
                .zip(new[to.clone()].iter().rev())
                .take_while(is_shared)
                .count();
            (from.start..from.end - tail, String::from_utf8_lossy(&new[to.start..to.end - tail]).into_owned())
        };
        diff.ops().iter().filter(|step| step.tag() != DiffTag::Equal).map(replacement).collect()
    }

    pub fn write_patch(&self, out: &mut Vec<u8>) -> io::Result<()> {
        let old_name = if self.old.is_some() { format!("a/{}", self.shown) } else { "/dev/null".to_owned() };
        let diff = TextDiff::from_lines(self.old.as_deref().unwrap_or_default(), &self.new[..]);
        diff.unified_diff().header(&old_name, &format!("b/{}", self.shown)).to_writer(out)
    }
}
