//! Lists a project's files.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use fpguard_analyzer::Listing;
use ignore::WalkBuilder;
use ignore::gitignore::Gitignore;

use crate::{config, git_index};

pub fn relative(top: &Path, path: &Path) -> Option<String> {
    let parts: Option<Vec<&str>> = path.strip_prefix(top).ok()?.iter().map(|part| part.to_str()).collect();
    Some(parts?.join("/"))
}

/// Everything that git does not ignore, hidden folders included, and whatever the user named.
pub fn list(top: &Path, named: &[String]) -> Listing {
    let mut listing = Listing::default();
    let work_tree = top.ancestors().find(|above| above.join(".git").exists());
    add_tree(&mut listing, top, top, work_tree.is_some());
    if let Some(work_tree) = work_tree {
        add_tracked(&mut listing, top, work_tree);
    }
    for path in named.iter().map(String::as_str).chain([config::FILE_NAME]) {
        let is_listed = |file: &String| {
            path.is_empty()
                || file.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        if !listing.files.iter().any(is_listed) && !listing.links.contains_key(path) {
            add_tree(&mut listing, top, &top.join(path), false);
        }
    }
    listing
}

fn add_tree(listing: &mut Listing, top: &Path, start: &Path, in_work_tree: bool) {
    // An exported tree may hold tracked files that a pattern matches, so there only whole folders are skipped.
    let skipped = if in_work_tree || !start.join(".gitignore").is_file() {
        Gitignore::empty()
    } else {
        Gitignore::new(start.join(".gitignore")).0
    };
    let is_wanted = move |entry: &ignore::DirEntry| {
        entry.file_name() != ".git"
            && !(entry.file_type().is_some_and(|kind| kind.is_dir())
                && skipped.matched(entry.path(), true).is_ignore())
    };
    let mut walk = WalkBuilder::new(start);
    walk.standard_filters(false)
        .git_ignore(in_work_tree)
        .git_exclude(in_work_tree)
        .parents(in_work_tree)
        .filter_entry(is_wanted);
    for entry in walk.build().flatten() {
        let Some((path, kind)) = relative(top, entry.path()).zip(entry.file_type()) else { continue };
        if kind.is_file() {
            listing.files.push(path);
        } else if let Some(target) = kind.is_symlink().then(|| fs::read_link(entry.path()).ok()).flatten() {
            listing.links.insert(path, target.to_string_lossy().into_owned());
        }
    }
}

fn add_tracked(listing: &mut Listing, top: &Path, work_tree: &Path) {
    let prefix = relative(work_tree, top)
        .filter(|folder| !folder.is_empty())
        .map(|folder| folder + "/")
        .unwrap_or_default();
    let listed: HashSet<&str> = listing.files.iter().map(String::as_str).collect();
    let tracked = git_index::tracked_files(work_tree);
    // The index is the repository's own data, so a path in it may lead anywhere.
    let is_plain_file = |path: &&str| {
        fs::canonicalize(top.join(path))
            .is_ok_and(|real| real.is_file() && relative(top, &real).as_deref() == Some(path))
    };
    let mut missed: Vec<String> = tracked
        .iter()
        .filter_map(|path| path.strip_prefix(&prefix))
        .filter(|path| !listed.contains(path))
        .filter(is_plain_file)
        .map(str::to_owned)
        .collect();
    missed.dedup();
    listing.files.extend(missed);
}
