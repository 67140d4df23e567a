//! Tells someone else's project, copied into this one, by its folder's name or its licence.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::names;
use crate::source::{Project, path};

const BUILD_FILES: &[&str] = &[
    "Makefile",
    "CMakeLists.txt",
    "Cargo.toml",
    "configure",
    "configure.ac",
    "MODULE.bazel",
    "WORKSPACE",
    "go.mod",
    "meson.build",
    "SConstruct",
];

const LICENCE_FILES: &[&str] = &["LICENSE", "LICENSE.txt", "LICENSE.md", "COPYING", "COPYRIGHT"];
/// No licence is as short as a sentence that refers to one.
const MAX_REFERENCE_BYTES: usize = 400;
/// Words of a copyright line that name no holder.
const FILLERS: &[&str] = &["c", "by", "present", "the"];

/// What `is_bundled` said of each folder.
#[derive(Default)]
pub(super) struct Bundled(Mutex<FxHashMap<String, bool>>);

impl Bundled {
    pub fn holds(&self, project: &Project, folder: &str, top: &str) -> bool {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = known().get(folder).copied();
        earlier.unwrap_or_else(|| {
            let found = is_bundled(project, folder, top);
            known().insert(folder.to_owned(), found);
            found
        })
    }
}

/// Whether a folder lies in someone else's project beneath another build: an unpacked release, or a tree with its own licence.
fn is_bundled(project: &Project, folder: &str, top: &str) -> bool {
    let folders: Vec<&str> =
        path::ancestors(folder).take_while(|folder| path::below(top, folder).is_some()).collect();
    let may_be_foreign = |folder: &&str| {
        *folder != top
            && (names::is_versioned(path::name(folder))
                || LICENCE_FILES.iter().any(|name| project.has(&path::join(folder, name))))
    };
    // Listing the top for each of its many folders would take long.
    if !folders.iter().any(may_be_foreign) {
        return false;
    }
    let has_build = |folder: &str| {
        BUILD_FILES.iter().any(|name| project.has(&path::join(folder, name)))
            || folder == top && project.names_in(folder).iter().any(|name| path::extension(name) == "pro")
    };
    let Some(outermost) = folders.iter().rposition(|folder| has_build(folder)) else { return false };
    let differs = |folder: &str| {
        licence(project, folder)
            .is_some_and(|own| licence(project, folders[outermost]).is_some_and(|outer| !outer.is_like(&own)))
            && !inherits_from_workspace(project, folder)
            && module_owner(project, folder)
                .is_none_or(|own| module_owner(project, folders[outermost]) != Some(own))
    };
    folders[..outermost]
        .iter()
        .any(|folder| names::is_versioned(path::name(folder)) && has_build(folder) || differs(folder))
}

/// Such a crate is the project's own, whatever its licence.
fn inherits_from_workspace(project: &Project, folder: &str) -> bool {
    project.open(&path::join(folder, "Cargo.toml")).is_some_and(|manifest| {
        manifest.content().contains("workspace = true") && !manifest.content().contains("[workspace")
    })
}

/// The host and the owner in a Go module's path.
fn module_owner(project: &Project, folder: &str) -> Option<String> {
    let manifest = project.open(&path::join(folder, "go.mod"))?;
    let module = crate::syntax::go::module_path(manifest.body())?;
    Some(module.trim().split('/').take(2).collect::<Vec<_>>().join("/"))
}

/// Whether a build file belongs to the library that a `-sys` crate wraps.
pub(super) fn is_in_sys_crate(project: &Project, file: &str) -> bool {
    path::ancestors(path::parent(file)).skip(1).any(|folder| {
        ["-sys", "_sys", "/sys"].iter().any(|end| folder.ends_with(end))
            && ["build.rs", "Cargo.toml"].iter().all(|name| project.has(&path::join(folder, name)))
    })
}

struct Licence {
    /// Its first words, which tell its kind.
    opening: String,
    /// The first word of the name in its copyright line.
    holder: Option<String>,
}

impl Licence {
    fn is_like(&self, other: &Licence) -> bool {
        self.opening == other.opening || self.holder.is_some() && self.holder == other.holder
    }
}

pub(super) fn is_licence(file: &str) -> bool {
    LICENCE_FILES.contains(&path::name(file))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|other: char| !other.is_alphabetic()).filter(|word| !word.is_empty())
}

fn licence(project: &Project, folder: &str) -> Option<Licence> {
    let file = LICENCE_FILES.iter().find_map(|name| project.open(&path::join(folder, name)))?;
    // One that refers to a licence further up is part of the same project.
    if file.content().len() < MAX_REFERENCE_BYTES && file.content().contains("../") {
        return None;
    }
    let notice = file.body().lines().take(8).find_map(|line| line.trim_start().strip_prefix("Copyright"));
    // The GNU licences start with a notice for their own text.
    let notice = notice.filter(|notice| !notice.contains("Free Software Foundation")).unwrap_or_default();
    Some(Licence {
        opening: words(file.content()).take(12).collect(),
        holder: words(notice).map(str::to_lowercase).find(|word| !FILLERS.contains(&word.as_str())),
    })
}
