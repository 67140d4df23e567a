use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use super::{FileId, SourceFile, path};

/// A larger file is reported as unreadable.
pub const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_LINK_HOPS: usize = 16;

/// The analyzer's only way to the outside.
pub trait Files: Send + Sync {
    /// The bytes of a listed file, or a phrase that says why not. More than [`MAX_FILE_BYTES`] and one need
    /// not be read.
    fn read(&self, path: &str) -> Result<Vec<u8>, String>;

    /// Whether a new file at this path would be left out of the listing.
    fn would_ignore(&self, _path: &str) -> bool {
        false
    }
}

impl Files for BTreeMap<String, Vec<u8>> {
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        self.get(path).cloned().ok_or_else(|| "it does not exist".to_owned())
    }
}

/// Everything that may be read, by path from the project's top.
#[derive(Clone, Default)]
pub struct Listing {
    pub files: Vec<String>,
    /// Symbolic links, and what each points to, as written.
    pub links: BTreeMap<String, String>,
}

pub(crate) enum Listed<'p> {
    File(Cow<'p, str>),
    Folder(Cow<'p, str>),
}

/// A view of a project's files. Clones are cheap and share every read and parse.
#[derive(Clone)]
pub struct Project {
    store: Arc<Store>,
    /// Contents that stand in for what is stored.
    edited: BTreeMap<String, FileId>,
}

struct Store {
    files: Box<dyn Files>,
    listing: Listing,
    /// For each file and folder, whether it is a file.
    kinds: FxHashMap<CompactString, bool>,
    /// The places in the listing of the files with each name.
    by_name: OnceLock<FxHashMap<CompactString, Vec<usize>>>,
    /// The length of the longest path that is a link.
    longest_link: usize,
    loaded: RwLock<Loaded>,
}

#[derive(Default)]
struct Loaded {
    versions: Vec<Arc<SourceFile>>,
    stored: FxHashMap<String, FileId>,
}

impl Loaded {
    fn add(&mut self, mut file: SourceFile) -> FileId {
        let id = FileId(self.versions.len() as u32);
        file.id = id;
        self.versions.push(Arc::new(file));
        id
    }
}

impl Project {
    pub fn new(files: impl Files + 'static, mut listing: Listing) -> Self {
        listing.files.sort_unstable();
        let mut kinds = FxHashMap::with_capacity_and_hasher(listing.files.len() * 5 / 4, Default::default());
        for file in &listing.files {
            kinds.insert(file.into(), true);
            for folder in path::ancestors(path::parent(file)) {
                if kinds.contains_key(folder) {
                    break;
                }
                kinds.insert(folder.into(), false);
            }
        }
        let longest_link = listing.links.keys().map(String::len).max().unwrap_or(0);
        let store = Store {
            files: Box::new(files),
            listing,
            kinds,
            by_name: OnceLock::new(),
            longest_link,
            loaded: RwLock::default(),
        };
        Self { store: Arc::new(store), edited: BTreeMap::new() }
    }

    pub fn in_memory(files: BTreeMap<String, Vec<u8>>) -> Self {
        let listing = Listing { files: files.keys().cloned().collect(), ..Listing::default() };
        Self::new(files, listing)
    }

    /// Replaces or adds a file in this view only.
    pub fn set(&mut self, path: &str, bytes: Vec<u8>) {
        let file = SourceFile::new(path, Ok(bytes));
        let id = self.store.loaded.write().unwrap_or_else(PoisonError::into_inner).add(file);
        self.edited.insert(path.to_owned(), id);
    }

    /// The files that `set` replaced or added.
    pub fn edited(&self) -> impl Iterator<Item = Arc<SourceFile>> {
        self.edited.values().map(|&id| self.file(id))
    }

    pub fn file(&self, id: FileId) -> Arc<SourceFile> {
        self.store.loaded.read().unwrap_or_else(PoisonError::into_inner).versions[id.0 as usize].clone()
    }

    pub(crate) fn paths_named(&self, name: &str) -> impl ExactSizeIterator<Item = &String> + Clone + use<'_> {
        let files = &self.store.listing.files;
        let index = self.store.by_name.get_or_init(|| {
            let mut index: FxHashMap<CompactString, Vec<usize>> = FxHashMap::default();
            files
                .iter()
                .enumerate()
                .for_each(|(place, file)| index.entry(path::name(file).into()).or_default().push(place));
            index
        });
        index.get(name).map_or(&[][..], Vec::as_slice).iter().map(|&place| &files[place])
    }

    /// The file at `path`, if the project has one.
    pub fn open(&self, path: &str) -> Option<Arc<SourceFile>> {
        let Listed::File(path) = self.find(path)? else { return None };
        if let Some(&id) = self.edited.get(&*path) {
            return Some(self.file(id));
        }
        let known =
            self.store.loaded.read().unwrap_or_else(PoisonError::into_inner).stored.get(&*path).copied();
        let id = known.unwrap_or_else(|| {
            let file = SourceFile::new(&path, self.store.files.read(&path));
            let mut loaded = self.store.loaded.write().unwrap_or_else(PoisonError::into_inner);
            // Another thread may have been faster, and spans must agree on one id.
            loaded.stored.get(&*path).copied().unwrap_or_else(|| {
                let id = loaded.add(file);
                loaded.stored.insert(path.into_owned(), id);
                id
            })
        });
        Some(self.file(id))
    }

    /// Tests a listed file's bytes without keeping them, as most files that are scanned are of no interest.
    pub(crate) fn scan<T: Default>(&self, path: &str, test: impl FnOnce(&[u8]) -> T) -> T {
        match self.edited.get(path) {
            Some(&id) => test(self.file(id).bytes()),
            None => self
                .store
                .files
                .read(path)
                .ok()
                .filter(|bytes| bytes.len() <= MAX_FILE_BYTES)
                .map(|bytes| test(&bytes))
                .unwrap_or_default(),
        }
    }

    pub(crate) fn paths(&self) -> &[String] {
        &self.store.listing.files
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.find(path).is_some()
    }

    /// Whether a file can be created at this path, and would then be part of the project.
    pub(crate) fn would_add(&self, path: &str) -> bool {
        !self.has(path) && !self.store.files.would_ignore(path)
    }

    /// What is at `path`, under its real name. A link that leaves the project leads to nothing.
    pub(crate) fn find<'p>(&self, path: &'p str) -> Option<Listed<'p>> {
        let (path, is_file) = self.follow_links(path)?;
        if is_file == Some(true) || self.edited.contains_key(&*path) {
            return Some(Listed::File(path));
        }
        let has_added = || {
            let later = self.edited.range::<str, _>((Bound::Included(&*path), Bound::Unbounded));
            later.map_while(|(added, _)| added.strip_prefix(&*path)).any(|rest| rest.starts_with('/'))
        };
        (path.is_empty() || is_file.is_some() || has_added()).then_some(Listed::Folder(path))
    }

    /// The real path, and if it is listed, whether it is a file.
    fn follow_links<'p>(&self, path: &'p str) -> Option<(Cow<'p, str>, Option<bool>)> {
        let mut path = Cow::Borrowed(path);
        for _ in 0..MAX_LINK_HOPS {
            let is_file = self.store.kinds.get(&*path).copied();
            match is_file.map_or_else(|| self.follow_link(&path), |_| None) {
                Some(followed) => path = followed.into(),
                None => return Some((path, is_file)),
            }
        }
        None
    }

    /// The path after one link, if it has any.
    fn follow_link(&self, path: &str) -> Option<String> {
        let links = &self.store.listing.links;
        let mut above = path::ancestors(path)
            .skip_while(|above| above.len() > self.store.longest_link)
            .take_while(|above| !self.store.kinds.contains_key(*above));
        let (link, target) = above.find_map(|above| links.get_key_value(above))?;
        Some(path::join(&path::join(path::parent(link), target), path::below(link, path)?))
    }

    /// Whether a path passes through more than one link.
    pub(crate) fn is_behind_links(&self, path: &str) -> bool {
        self.follow_link(path).is_some_and(|next| self.follow_link(&next).is_some())
    }

    /// The stored files at any depth below a folder.
    pub(crate) fn paths_below(&self, folder: &str) -> &[String] {
        if folder.is_empty() {
            return self.paths();
        }
        let prefix = format!("{folder}/");
        let rest = &self.paths()[self.paths().partition_point(|path| *path < prefix)..];
        &rest[..rest.partition_point(|path| path.starts_with(&prefix))]
    }

    /// The names directly in a folder, perhaps with repeats.
    pub(crate) fn names_in<'a>(&'a self, folder: &str) -> Vec<&'a str> {
        self.entries_in(folder).into_iter().map(|(name, _)| name).collect()
    }

    /// The same, each with whether it is sure to be a file.
    pub(crate) fn entries_in<'a>(&'a self, folder: &str) -> Vec<(&'a str, bool)> {
        let Some(Listed::Folder(folder)) = self.find(folder) else { return Vec::new() };
        let others = self.edited.keys().chain(self.store.listing.links.keys());
        let name = |path: &'a String| path::below(&folder, path).map(path::first);
        let mut names: Vec<(&str, bool)> = others.filter_map(name).map(|name| (name, false)).collect();
        let mut rest = self.paths_below(&folder);
        while let Some((first, own)) = rest.first().and_then(|first| Some((first, name(first)?))) {
            let end = folder.len() + usize::from(!folder.is_empty()) + own.len();
            let inside = first.get(..=end).map(|inner| rest.partition_point(|path| path.starts_with(inner)));
            names.push((own, inside.is_none()));
            rest = &rest[inside.unwrap_or(1)..];
        }
        names
    }
}
