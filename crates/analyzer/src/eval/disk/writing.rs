//! What commands do to the disk.

use super::{Disk, Entry, Found, Tree};
use crate::eval::{Evaluator, MAX_STEPS, workflow};
use crate::source::{Gap, MAX_TEXT_BYTES, Span, Text, UNKNOWN, path};
use crate::tools::unseen::is_downloaded;

impl Evaluator<'_> {
    pub fn write(&mut self, path: &str, entry: Entry) {
        if self.spend(path::extra_steps(path)) && !path.starts_with("/dev/") && !path.contains(UNKNOWN) {
            let path = if matches!(entry, Entry::Link(_)) { path.into() } else { self.disk.resolve(path) };
            self.disk.insert(path.into_owned(), entry);
        }
    }

    pub fn make_folder(&mut self, path: &str) {
        if !self.find(path).is_here() {
            self.write(path, Entry::Folder);
        }
    }

    /// A service's script among files that an unseen step assembles is the project's own of that name, if it has just one,
    /// or just one in a folder of the same name.
    pub fn adopt_script(&mut self, path: &str) -> bool {
        if !self.is_launching() || !matches!(path::extension(path), "sh" | "") {
            return false;
        }
        let is_assembled = match self.find(path) {
            Found::Unknown(hidden) => hidden.is_some_and(|hidden| hidden.is_assembled),
            Found::Absent => self.image.is_none(),
            Found::Here(_) => false,
        };
        if is_assembled {
            let all = self.project.paths_named(path::name(path));
            let is_aside = |file: &str| {
                path::parent(file)
                    .split('/')
                    .any(|folder| folder == ".github" || crate::roots::is_aside(folder))
            };
            // A name without an extension is more often a binary's, so only the folders that a JVM build packs count.
            let may_be_it = |file: &str| {
                !path::extension(file).is_empty()
                    || ["src/main/", "src/dist/", "src/assembly/"].iter().any(|folder| file.contains(folder))
                    || path::parent(file) == "bin"
                        && path::name(path::parent(path)) == "bin"
                        && !self.project.paths_below("src/main").is_empty()
            };
            let two_in = |fits: &dyn Fn(&str) -> bool| -> Vec<&String> {
                let placed = all.clone().filter(|file| fits(path::parent(file)));
                placed.filter(|file| may_be_it(file) && !is_aside(file)).take(2).collect()
            };
            let mut alike = two_in(&|_| true);
            if alike.len() > 1 {
                let (own_folder, by_root) = (path::name(path::parent(path)), path::parent(&self.root.path));
                alike = two_in(&|folder| path::name(folder) == own_folder);
                if alike.is_empty() {
                    alike = two_in(&|folder| folder == by_root);
                }
                let dockerfile = self.image.as_ref().map(|image| self.project.file(image.at.file));
                let module = dockerfile.as_ref().and_then(|file| file.path().split_once("src/main/"));
                if let Some((module, _)) = module.filter(|_| alike.len() != 1) {
                    alike = two_in(&|folder| path::below(&path::join(module, "src/main"), folder).is_some());
                }
            }
            if let ([only], true) = (&alike[..], self.spend(all.len() / 64)) {
                self.write(path, Entry::Source((*only).clone()));
                return true;
            }
        }
        false
    }

    /// Takes the project's files out of a mount point. What a build wrote there stays within reach, and
    /// what a mounted file covered comes back.
    pub fn unmount(&mut self, folder: &str, covered: Option<Entry>) {
        self.disk.trees.retain(|(at, _)| path::below(folder, at).is_none());
        if matches!(self.disk.entries.get(folder), Some(Entry::Source(_))) {
            self.disk.entries.remove(folder);
            self.disk.entries.extend(covered.map(|entry| (folder.to_owned(), entry)));
        }
    }

    pub fn write_text(&mut self, path: &str, text: &Text, append: bool) {
        if path.contains("/proc/sys/") {
            self.set_in_kernel(path, text, text.span().unwrap_or(self.position));
        }
        let either_way = self
            .doubt()
            .filter(|_| append && workflow::is_channel(path))
            .and_then(|condition| reassigned(&self.peek(path)?.text(), text, &condition));
        let text = either_way.as_ref().unwrap_or(text);
        // The lines that a build adds to a download's build file are not all of it.
        if append && path::name(path) == "Makefile" && matches!(self.find(path), Found::Unknown(Some(_))) {
            self.write_unknown(path, self.position);
        }
        if append && path::name(path) == "CMakeLists.txt" && is_downloaded(&self.find(path)) {
            return;
        }
        // Scripts write long files a word at a time.
        if append && let Some(Entry::Written(old)) = self.disk.entries.get_mut(path) {
            old.push(text);
            let is_too_long = old.len() > MAX_TEXT_BYTES;
            self.spend(if is_too_long { MAX_STEPS } else { text.steps() });
            return;
        }
        let old = if append || self.doubt().is_some() { self.peek(path).map(|old| old.text()) } else { None };
        let mut new = old.clone().filter(|_| append).unwrap_or_default();
        new.push(text);
        if let (Some(condition), Some(old), false) = (self.doubt(), old, append) {
            new = Text::either(&condition, &new, &old);
        }
        self.spend_on(&new);
        self.write(path, Entry::Written(new));
    }

    pub fn write_unknown(&mut self, path: &str, at: Span) {
        let what = format!("the content of `{}`", Text::from(path::name(path)));
        self.write(path, Entry::Written(Text::unknown(Gap::harmless(Some(at), what))));
    }

    /// Under an undecided condition the file may stay, so it does.
    pub fn remove(&mut self, path: &str) {
        if self.doubt().is_some() || path.contains(UNKNOWN) {
            return;
        }
        let doomed: Vec<String> =
            self.disk.entries_below(path).map(|(rest, _)| path::join(path, rest)).collect();
        doomed.iter().for_each(|path| drop(self.disk.entries.remove(path)));
        self.disk.trees.retain(|(at, _)| path::below(path, at).is_none());
        if self.find(path).is_here() {
            self.disk.trees.push((path.to_owned(), Tree::Removed));
        }
    }

    /// Lays a subtree over a folder.
    pub fn graft(&mut self, subtree: Disk, folder: &str) {
        if folder.contains(UNKNOWN) || !self.spend(subtree.entries.len() + subtree.trees.len()) {
            return;
        }
        let folder = self.disk.resolve(folder);
        let overwritable =
            |(_, entry): &(&str, &Entry)| matches!(entry, Entry::Source(_) | Entry::Written(_));
        let existing: Vec<String> =
            self.disk.entries_below(&folder).filter(overwritable).map(|(rest, _)| rest.to_owned()).collect();
        let mut subtree = subtree;
        for rest in existing {
            std::mem::swap(&mut self.disk, &mut subtree);
            let replaced = self.find(&format!("/{rest}")).is_here();
            std::mem::swap(&mut self.disk, &mut subtree);
            if replaced {
                self.disk.entries.remove(&path::join(&folder, &rest));
            }
        }
        let rebase = |at: &str| path::join(&folder, at.trim_start_matches('/'));
        // A removal hides the source's own files only, not those at the destination.
        let trees =
            subtree.trees.into_iter().filter(|(at, tree)| at != "/" || !matches!(tree, Tree::Removed));
        self.disk.trees.extend(trees.map(|(at, tree)| (rebase(&at), tree)));
        subtree.entries.into_iter().for_each(|(at, entry)| self.disk.insert(rebase(&at), entry));
        self.disk.entries.entry(folder.into_owned()).or_insert(Entry::Folder);
    }
}

/// A line `NAME=value` that is added under an undecided condition, where an earlier line has set that name.
fn reassigned(earlier: &Text, line: &Text, condition: &Gap) -> Option<Text> {
    let (name, value) = line.trim().split_once('=').filter(|(_, value)| !value.as_str().contains('\n'))?;
    let start = format!("{}=", name.as_str());
    let old = earlier.lines().filter_map(|line| line.strip_prefix(&start)).last()?;
    Some(Text::join([start.as_str().into(), Text::either(condition, &value, &old), "\n".into()], ""))
}
