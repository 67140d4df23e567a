//! Lists a project's files.
//!
//! The `ignore` crate's own walker would open any `.gitignore`, also a pipe or a link out of the project.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use fpguard_analyzer::Listing;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;

use crate::{config, git_index};

/// With fewer folders side by side, threads cost more than they save.
const MIN_PARALLEL_FOLDERS: usize = 4;
/// Files that projects track inside an ignored folder. A fix that did not know them would drop their flags.
const KEPT_IN_EXPORTS: &[(&str, &str)] = &[(".cargo", "config"), (".cargo", "config.toml")];

pub fn relative(top: &Path, path: &Path) -> Option<String> {
    let parts: Option<Vec<&str>> = path.strip_prefix(top).ok()?.iter().map(|part| part.to_str()).collect();
    Some(parts?.join("/"))
}

fn work_tree_above(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// Everything that git does not ignore, hidden folders included, and whatever the user named.
pub fn list(top: &Path, named: &[String]) -> Listing {
    let work_tree = work_tree_above(top);
    let tracked = work_tree.map(git_index::tracked_files).unwrap_or_default();
    let prefix = work_tree
        .and_then(|above| relative(above, top))
        .filter(|folder| !folder.is_empty())
        .map(|folder| folder + "/")
        .unwrap_or_default();
    let mut walk = Walk { top, tracked: HashSet::new(), in_work_tree: work_tree.is_some() };
    for file in tracked.iter().filter_map(|path| path.strip_prefix(&prefix)) {
        let with_folders = std::iter::successors(Some(file), |path| Some(path.rsplit_once('/')?.0));
        with_folders.take_while(|path| walk.tracked.insert(path)).count();
    }
    let mut outer: Vec<Patterns> =
        work_tree.iter().map(|above| Patterns::new(above, ".git/info/exclude")).collect();
    let above: Vec<&Path> = top
        .ancestors()
        .skip(1)
        .take_while(|folder| work_tree.is_some_and(|work_tree| folder.starts_with(work_tree)))
        .collect();
    outer.extend(above.into_iter().rev().map(|folder| Patterns::new(folder, ".gitignore")));
    let mut listing = walk.folder("", &outer.iter().collect::<Vec<_>>(), true);

    walk.in_work_tree = false;
    for path in named.iter().map(String::as_str).chain([config::FILE_NAME]).filter(|path| !path.is_empty()) {
        let is_listed = |file: &String| {
            file.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        match fs::symlink_metadata(top.join(path)) {
            _ if listing.files.iter().any(is_listed) => {}
            Ok(found) if found.is_file() => listing.files.push(path.to_owned()),
            Ok(found) if found.is_dir() => listing = joined(listing, walk.folder(path, &[], true)),
            _ => {}
        }
    }
    listing
}

/// Whether git would ignore a new file. No pattern brings one back from an ignored folder.
pub fn is_ignored(top: &Path, path: &str) -> bool {
    let (file, outermost) = (top.join(path), work_tree_above(top).unwrap_or(top));
    let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(outermost));
    let files: Vec<Patterns> = folders
        .map(|folder| Patterns::new(folder, ".gitignore"))
        .chain([Patterns::new(outermost, ".git/info/exclude")])
        .map(|patterns| Patterns { only_for: Some(file.clone()), ..patterns })
        .collect();
    file.ancestors().take_while(|place| *place != top).any(|place| {
        // Both lie on the way to the file, so the shorter is above.
        let mut above = files.iter().filter(|file| file.folder.as_os_str().len() < place.as_os_str().len());
        above.find_map(|patterns| patterns.ignores(place, place != file)) == Some(true)
    })
}

fn joined(mut first: Listing, mut second: Listing) -> Listing {
    first.files.append(&mut second.files);
    first.links.append(&mut second.links);
    first
}

/// An ignore file. Compiling one takes long, and a clean checkout never needs it.
struct Patterns {
    folder: PathBuf,
    name: &'static str,
    /// If it is asked about one path only, the patterns that plainly miss that need no compiling.
    only_for: Option<PathBuf>,
    compiled: OnceLock<Option<Gitignore>>,
}

impl Patterns {
    fn new(folder: &Path, name: &'static str) -> Self {
        Self { folder: folder.to_owned(), name, only_for: None, compiled: OnceLock::new() }
    }

    fn ignores(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let compile = || {
            let (file, mut builder) = (self.folder.join(self.name), GitignoreBuilder::new(&self.folder));
            fs::symlink_metadata(&file).ok().filter(fs::Metadata::is_file)?;
            let (bytes, wanted) =
                (fs::read(file).ok()?, self.only_for.as_ref().map(|path| path.to_string_lossy()));
            let may_match = |line: &&str| {
                let mut literals =
                    line.split(['[', '\\']).next().unwrap_or_default().split(['!', '/', '*', '?', ' ']);
                wanted.as_ref().is_none_or(|path| literals.all(|literal| path.contains(literal)))
            };
            // A pattern that can't be read costs that pattern only.
            for line in
                String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().filter(may_match)
            {
                _ = builder.add_line(None, line);
            }
            builder.build().ok()
        };
        let found = self.compiled.get_or_init(compile).as_ref()?.matched_path_or_any_parents(path, is_folder);
        (!found.is_none()).then(|| found.is_ignore())
    }
}

struct Walk<'w> {
    top: &'w Path,
    /// The tracked files, and the folders that hold them. These count whatever a pattern says.
    tracked: HashSet<&'w str>,
    in_work_tree: bool,
}

impl Walk<'_> {
    fn folder(&self, folder: &str, outer: &[&Patterns], is_start: bool) -> Listing {
        let place = self.top.join(folder);
        let entries: Vec<fs::DirEntry> = fs::read_dir(&place).into_iter().flatten().flatten().collect();
        let named = entries
            .iter()
            .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?)));
        let entries: Vec<(String, fs::FileType)> = named.filter(|(name, _)| name != ".git").collect();
        let has_own = (self.in_work_tree || is_start) && entries.iter().any(|(name, _)| name == ".gitignore");
        let own = has_own.then(|| Patterns::new(&place, ".gitignore"));
        let patterns: Vec<&Patterns> = outer.iter().copied().chain(&own).collect();
        let (mut listing, mut folders) = (Listing::default(), Vec::new());
        for (name, kind) in entries {
            let path = if folder.is_empty() { name } else { format!("{folder}/{name}") };
            // An exported tree may hold tracked files that a pattern matches, so there only whole folders are skipped.
            let may_be_ignored =
                (self.in_work_tree || kind.is_dir()) && !self.tracked.contains(path.as_str());
            if may_be_ignored
                && patterns.iter().rev().find_map(|file| file.ignores(&self.top.join(&path), kind.is_dir()))
                    == Some(true)
            {
                let kept =
                    KEPT_IN_EXPORTS.iter().filter(|(holder, _)| path.rsplit('/').next() == Some(holder));
                let kept = kept.filter(|_| !self.in_work_tree).map(|(_, name)| format!("{path}/{name}"));
                let is_file = |file: &String| {
                    fs::symlink_metadata(self.top.join(file)).is_ok_and(|found| found.is_file())
                };
                listing.files.extend(kept.filter(is_file));
            } else if kind.is_dir() {
                folders.push(path);
            } else if kind.is_file() {
                listing.files.push(path);
            } else if let Some(target) =
                kind.is_symlink().then(|| fs::read_link(self.top.join(&path)).ok()).flatten()
            {
                listing.links.insert(path, target.to_string_lossy().into_owned());
            }
        }
        let descend = |folder: &String| self.folder(folder, &patterns, false);
        match folders.len() < MIN_PARALLEL_FOLDERS {
            true => folders.iter().map(descend).fold(listing, joined),
            false => joined(listing, folders.par_iter().map(descend).reduce(Listing::default, joined)),
        }
    }
}
