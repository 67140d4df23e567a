//! The file system that evaluated commands see: parts of the project, laid out as `COPY` and `cp` left
//! them, and what commands wrote. Nothing here touches a real disk.

mod content;
mod filter;
mod listing;
mod writing;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

pub(crate) use content::Content;
use filter::Filters;

use super::ledger::ProductId;
use super::{Command, Evaluator, Exit, make};
use crate::source::{Listed, Span, Text, UNKNOWN, path};
use crate::syntax::dockerignore::Dockerignore;
use crate::tools::git::is_in_submodule;

/// What a base image or the host keeps here is unknown; anywhere else, what was not put there is absent.
const SYSTEM_FOLDERS: &[&str] = &[
    "/bin", "/dev", "/etc", "/home", "/lib", "/lib64", "/opt", "/proc", "/root", "/run", "/sbin", "/sys",
    "/usr", "/var",
];
/// Folders among those that are empty on Linux, or belong to macOS.
const NEVER_THERE: &[&str] =
    &["/usr/src", "/usr/local/src", "/opt/homebrew", "/opt/local", "/usr/local/opt", "/usr/local/Cellar"];
const MAX_LINK_HOPS: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Disk {
    entries: BTreeMap<String, Entry>,
    /// Oldest first; they lie under the entries.
    trees: Vec<(String, Tree)>,
    /// The last names of its links. Only a path with such a name needs a search for one.
    link_names: FxHashSet<String>,
}

#[derive(Clone)]
pub(crate) enum Entry {
    /// A project file, by its path there.
    Source(String),
    Written(Text),
    Product(ProductId),
    /// A build file that a configure step wrote.
    Generated(Rc<dyn Generated>),
    Folder,
    Link(String),
}

/// What `make` or `ninja` does in a folder that a configure step prepared.
pub(crate) trait Generated {
    fn run(&self, evaluator: &mut Evaluator, command: &Command, options: &make::Options) -> Exit;

    /// If so, a `make` in a folder beneath it is one of its own steps, and means another build.
    fn is_running(&self) -> bool {
        false
    }

    /// What a second configure step in the same folder keeps.
    fn settings(&self) -> &[(String, Text)] {
        &[]
    }
}

#[derive(Clone)]
enum Tree {
    Project(String, Filters),
    Hidden(Hidden),
    Removed,
}

/// Files that exist, but not in the project.
#[derive(Clone)]
pub(crate) struct Hidden {
    pub at: Span,
    /// Downloaded, or at least made by no build outside the image.
    pub downloaded: bool,
    /// A step with no model has made them from the project's own files.
    pub is_assembled: bool,
}

impl Hidden {
    pub fn new(at: Span, downloaded: bool) -> Self {
        Self { at, downloaded, is_assembled: !downloaded }
    }
}

pub(crate) enum Found {
    Here(Entry),
    Absent,
    Unknown(Option<Hidden>),
}

impl Found {
    pub fn exists(&self) -> Option<bool> {
        match self {
            Found::Here(_) => Some(true),
            Found::Absent => Some(false),
            Found::Unknown(_) => None,
        }
    }

    pub fn is_here(&self) -> bool {
        matches!(self, Found::Here(_))
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Found::Here(Entry::Folder))
    }
}

impl Disk {
    pub fn with_project(at: &str) -> Self {
        Self {
            entries: BTreeMap::new(),
            trees: vec![(at.to_owned(), Tree::Project(String::new(), Filters::default()))],
            link_names: FxHashSet::default(),
        }
    }

    fn entries_below<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a Entry)> {
        let sharing_prefix =
            self.entries.range::<str, _>((std::ops::Bound::Included(folder), std::ops::Bound::Unbounded));
        let candidates = sharing_prefix.take_while(move |(path, _)| path.starts_with(folder));
        candidates.filter_map(move |(path, entry)| Some((path::below(folder, path)?, entry)))
    }

    pub fn has_entries_in(&self, folder: &str) -> bool {
        self.entries_below(&self.resolve(folder)).next().is_some()
    }

    /// What a command has put at exactly this path.
    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.entries.get(path)
    }

    pub fn product(&self, path: &str) -> Option<ProductId> {
        match self.entries.get(&*self.resolve(path))? {
            Entry::Product(id) => Some(*id),
            _ => None,
        }
    }

    /// The products at or below a path, each with the rest of its path.
    pub fn products<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, ProductId)> {
        self.entries_below(folder).filter_map(|(rest, entry)| match entry {
            Entry::Product(id) => Some((rest, *id)),
            _ => None,
        })
    }

    /// Whether a build in this folder would see the project's own files there, and nothing else.
    pub fn is_untouched(&self, folder: &str) -> bool {
        let is_elsewhere = |at: &String| path::below(at, folder).or(path::below(folder, at)).is_none();
        self.entries_below(folder).all(|(_, entry)| matches!(entry, Entry::Folder | Entry::Product(_)))
            && self.trees.iter().all(|(at, tree)| {
                at == super::CHECKOUT
                    && matches!(tree, Tree::Project(top, filters) if top.is_empty() && filters.count() == 0)
                    || is_elsewhere(at)
            })
    }

    pub fn holds_project(&self) -> bool {
        self.trees.iter().any(|(_, tree)| matches!(tree, Tree::Project(..)))
    }

    pub fn size(&self) -> usize {
        self.entries.len() + self.trees.len()
    }

    /// Whether a step with no model may have put something at or below a path.
    pub fn may_hide(&self, path: &str) -> bool {
        let overlaps = |at: &str| path::below(at, path).or(path::below(path, at)).is_some();
        let is_unknown = |entry: &Entry| matches!(entry, Entry::Written(text) if text.len() == 1 && text.known().is_none());
        is_system(path)
            || self.entries_below(path).all(|(_, entry)| matches!(entry, Entry::Folder) || is_unknown(entry))
                && !self.trees.iter().any(|(at, _)| overlaps(at))
            || self.trees.iter().any(|(at, tree)| matches!(tree, Tree::Hidden(_)) && overlaps(at))
    }

    /// The download that a name with an unknown end, such as `shop-$VERSION`, is most likely in.
    fn download_beginning(&self, start: &str) -> Option<Hidden> {
        let (_, latest) =
            self.trees.iter().rfind(|(at, _)| path::below(at, path::parent(start)).is_some())?;
        match latest {
            Tree::Hidden(hidden) if hidden.downloaded && !start.ends_with('/') => Some(hidden.clone()),
            _ => None,
        }
    }

    /// Whether it holds files that were made outside it, and not downloaded.
    pub fn has_unseen_files(&self) -> bool {
        self.trees.iter().any(|(_, tree)| matches!(tree, Tree::Hidden(Hidden { downloaded: false, .. })))
    }

    /// Whether such a file, which the project does not hold, was put here.
    pub fn has_unseen(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.trees.iter().any(|(at, tree)| matches!(tree, Tree::Hidden(_)) && is_wanted(at))
    }

    pub fn hide(&mut self, at: &str, hidden: Hidden) {
        self.trees.push((at.to_owned(), Tree::Hidden(hidden)));
    }

    /// Whether something unseen was put at this very path, and not at a folder above it.
    pub fn hides_exactly(&self, path: &str) -> bool {
        self.hidden_at(path).is_some()
    }

    fn hidden_at(&self, path: &str) -> Option<Hidden> {
        self.trees.iter().rev().find_map(|(at, tree)| match tree {
            Tree::Hidden(hidden) if at == path => Some(hidden.clone()),
            _ => None,
        })
    }

    /// Makes this a build context: products stay outside, and the ignore file applies.
    pub fn into_context(mut self, ignore: Option<Arc<Dockerignore>>) -> Self {
        // Among downloaded files, the place of a product must not pass for one of those.
        let download_over = |place: &str| {
            self.trees.iter().find_map(|(at, tree)| match tree {
                Tree::Hidden(hidden) if hidden.downloaded => path::below(at, place).map(|_| hidden.at),
                _ => None,
            })
        };
        let built: Vec<(String, Span)> = (self.products("/"))
            .map(|(place, _)| format!("/{place}"))
            .filter_map(|place| download_over(&place).map(|at| (place, at)))
            .collect();
        built.iter().for_each(|(place, at)| self.hide(place, Hidden::new(*at, false)));
        self.entries.retain(|_, entry| !matches!(entry, Entry::Product(_)));
        if let Some(patterns) = &ignore {
            self.filter_trees("/", patterns, |at| at == "/");
        }
        self
    }

    /// What commands put here, without the project's own files.
    pub fn into_written(mut self) -> Self {
        self.trees.retain(|(at, tree)| at != "/" && matches!(tree, Tree::Hidden(_)));
        self
    }

    /// What is below a folder, as a disk of its own.
    pub fn subtree(&self, folder: &str) -> Disk {
        let entries = self.entries_below(folder).map(|(rest, entry)| (format!("/{rest}"), entry.clone()));
        let trees = self.trees.iter().filter_map(|(at, tree)| match (path::below(folder, at), tree) {
            (Some(rest), _) => Some((format!("/{rest}"), tree.clone())),
            (None, Tree::Project(source, filter)) => Some((
                "/".to_owned(),
                Tree::Project(path::join(source, path::below(at, folder)?), filter.clone()),
            )),
            (None, _) => path::below(at, folder).map(|_| ("/".to_owned(), tree.clone())),
        });
        Disk { entries: entries.collect(), trees: trees.collect(), link_names: self.link_names.clone() }
    }

    fn insert(&mut self, path: String, entry: Entry) {
        if matches!(entry, Entry::Link(_)) {
            self.link_names.insert(path::name(&path).to_owned());
        }
        self.entries.insert(path, entry);
    }

    pub fn resolve<'p>(&self, path: &'p str) -> Cow<'p, str> {
        let mut path = Cow::Borrowed(path);
        for _ in 0..MAX_LINK_HOPS {
            let Some(followed) = self.follow(&path) else { break };
            path = followed.into();
        }
        path
    }

    /// The path after one link, if it has any.
    fn follow(&self, path: &str) -> Option<String> {
        if self.link_names.is_empty() {
            return None;
        }
        let mut name_end = path.len();
        let mut above = memchr::memrchr_iter(b'/', path.as_bytes()).filter_map(|slash| {
            let end = std::mem::replace(&mut name_end, slash);
            self.link_names.contains(&path[slash + 1..end]).then(|| &path[..end])
        });
        above.find_map(|above| match self.entries.get(above)? {
            Entry::Link(target) => Some(path::join(target, path::below(above, path)?)),
            _ => None,
        })
    }
}

impl Evaluator<'_> {
    pub fn find(&mut self, path: &str) -> Found {
        if !self.spend((1 + self.disk.trees.len() / 8) * (1 + path::extra_steps(path))) {
            return Found::Unknown(None);
        }
        if let Some(at) = memchr::memchr(UNKNOWN as u8, path.as_bytes()) {
            return Found::Unknown(
                self.disk.hidden_at(path).or_else(|| self.disk.download_beginning(&path[..at])),
            );
        }
        let path = self.disk.resolve(path);
        match self.disk.entries.get(&*path) {
            Some(Entry::Link(_)) => return Found::Unknown(None),
            Some(entry) => return Found::Here(entry.clone()),
            None if matches!(&path, Cow::Owned(target) if target.contains(UNKNOWN)) => {
                return Found::Unknown(None);
            }
            None => {}
        }
        let (mut hidden, mut accounted) = (None, false);
        for (at, tree) in self.disk.trees.iter().rev() {
            let Some(rest) = path::below(at, &path) else { continue };
            match tree {
                Tree::Project(folder, filter) => {
                    let source = path::join(folder, rest);
                    let listed = self.project.find(&source);
                    let ignored = listed.is_some() && filter.exclude(&source);
                    if !self.root.inputs.contains(&source) {
                        self.root.inputs.insert(source.clone());
                    }
                    match listed {
                        Some(Listed::File(real)) if !ignored => {
                            return Found::Here(Entry::Source(real.into_owned()));
                        }
                        Some(Listed::Folder(_)) if !ignored || filter.let_some_in(self.project, &source) => {
                            return Found::Here(Entry::Folder);
                        }
                        _ => accounted |= at != "/",
                    }
                }
                Tree::Hidden(files) if at != "/" || !is_system(&path) => {
                    hidden = hidden.or_else(|| Some((at.clone(), files.clone())))
                }
                Tree::Hidden(_) => {}
                Tree::Removed => {
                    accounted = true;
                    break;
                }
            }
        }
        let holds_tree = || {
            self.disk.trees.iter().any(|(at, tree)| {
                matches!(tree, Tree::Project(..))
                    && path::below(&path, at).is_some_and(|rest| !rest.is_empty())
            })
        };
        if path == "/" || self.disk.entries_below(&path).next().is_some() || holds_tree() {
            return Found::Here(Entry::Folder);
        }
        match hidden {
            // An archive that is unpacked further up does not bring the project's submodules.
            Some((at, Hidden { downloaded: true, .. }))
                if accounted && is_in_submodule(self, &path) && !is_in_submodule(self, &at) =>
            {
                Found::Absent
            }
            Some((_, files)) => Found::Unknown(Some(files)),
            None if !accounted && (is_system(&path) || is_base_entrypoint(&path)) => Found::Unknown(None),
            None => Found::Absent,
        }
    }

    /// Reads a file that a verdict needs, so one that can't be read is a problem.
    pub fn read(&mut self, path: &str) -> Option<Content> {
        match self.find(path) {
            Found::Here(Entry::Source(source)) => {
                let file = self.project.open(&source)?;
                self.root.inputs.insert(source.clone());
                self.root.files.insert(source);
                if let Some(fault) = file.fault() {
                    self.problem(file.head(), fault);
                    return None;
                }
                self.spend(file.content().len() / crate::source::BYTES_PER_STEP)
                    .then_some(Content::File(file))
            }
            Found::Here(Entry::Written(text)) => self.spend_on(&text).then_some(Content::Text(text)),
            _ => None,
        }
    }

    /// Reads a file that may well be binary or large, and is then simply unknown.
    pub fn peek(&mut self, path: &str) -> Option<Content> {
        match self.find(path) {
            Found::Here(Entry::Source(source)) if self.project.open(&source)?.fault().is_some() => None,
            _ => self.read(path),
        }
    }

    /// The project's name for a path, if the path lies in a copy of one of its folders.
    pub fn project_path(&self, path: &str) -> Option<String> {
        self.disk.trees.iter().rev().find_map(|(at, tree)| match tree {
            Tree::Project(folder, _) => Some(path::join(folder, path::below(at, path)?)),
            _ => None,
        })
    }

    /// A number for a file of the project, or for a part of what it describes, wherever it was copied to.
    pub fn identity_of(&self, path: &str, part: &str) -> Option<u64> {
        let source = match self.disk.entries.get(path) {
            Some(Entry::Source(source)) => source.clone(),
            _ => self.project_path(path)?,
        };
        Some(FxBuildHasher.hash_one((source, part)))
    }

    /// Whether a file that was added to the project would show up at this path.
    pub fn would_see(&self, path: &str) -> bool {
        self.disk.trees.iter().any(|(at, tree)| match (tree, path::below(at, path)) {
            (Tree::Project(folder, filter), Some(rest)) => !filter.exclude(&path::join(folder, rest)),
            _ => false,
        })
    }

    /// Whether a copy to this path goes into it. The usual system folders exist in every image.
    pub fn is_folder(&mut self, path: &str) -> bool {
        let is_usual = || {
            SYSTEM_FOLDERS.contains(&path)
                || path == "/tmp"
                || is_system(path) && matches!(path::name(path), "bin" | "sbin" | "lib" | "lib64" | "local")
        };
        self.find(path).is_folder() || is_usual()
    }
}

/// Official images keep theirs at the top, where little else lies.
fn is_base_entrypoint(path: &str) -> bool {
    matches!(path, "/docker-entrypoint.sh" | "/__cacert_entrypoint.sh")
}

fn is_system(path: &str) -> bool {
    let top = &path[..path.bytes().skip(1).position(|byte| byte == b'/').map_or(path.len(), |at| at + 1)];
    SYSTEM_FOLDERS.contains(&top) && NEVER_THERE.iter().all(|folder| path::below(folder, path).is_none())
}
