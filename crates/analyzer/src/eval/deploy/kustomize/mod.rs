//! Kustomize: which overlays build on a manifest, and what they make of its objects.

mod amend;
mod patch;
mod positions;
mod target;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(super) use amend::{amended, generated_config_map};
pub(super) use patch::merge;
pub(super) use positions::Positions;

use crate::source::{MAX_FILE_BYTES, Project, SourceFile, Text, path};
use crate::syntax::yaml::{self, Node};
use target::Target;

/// In the order in which they apply.
const PATCH_LISTS: [&str; 3] = ["patchesStrategicMerge", "patches", "patchesJson6902"];
const GENERATORS: &str = "configMapGenerator";
/// Overlays for a cluster on a developer's own machine.
const LOCAL_CLUSTERS: &[&str] =
    &["debug", "development", "docker-desktop", "k3d", "kind", "local", "minikube"];
/// For one manifest.
const MAX_CHAINS: usize = 64;
const MAX_DEPTH: usize = 16;

/// The folders of the kustomizations that a manifest passes through, the innermost first.
pub(super) type Chain<'o> = Vec<&'o str>;

/// It holds no file's text, so it stays true while values are edited.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Overlays {
    /// By folder.
    layers: BTreeMap<String, Layer>,
    /// For a file or folder, the layers that list it.
    users: BTreeMap<String, Vec<String>>,
    /// The files that only amend objects of another.
    patch_files: BTreeSet<String>,
}

#[derive(Debug, Default, PartialEq)]
struct Layer {
    components: Vec<String>,
    patches: Vec<Patch>,
    prefix: String,
    suffix: String,
    labels: Vec<(String, String)>,
}

#[derive(Debug, PartialEq)]
struct Patch {
    file: String,
    /// A list of that file's, and the item that holds the patch. Without one, the file is the patch.
    entry: Option<(&'static str, usize)>,
    document: usize,
    target: Target,
}

pub(crate) fn is_kustomization(file: &str) -> bool {
    path::stem(file) == "kustomization"
}

/// Whether a generator changes a ConfigMap that is made further in.
pub(super) fn amends(generator: &Node) -> bool {
    matches!(generator.str_at(&["behavior"]), "merge" | "replace")
}

/// The patch that an item of a list of patches holds itself.
fn inline(entry: &Node) -> Option<&Text> {
    entry.text_at(&["patch"]).or(entry.text().filter(|text| text.as_str().contains([':', '\n'])))
}

impl Overlays {
    pub fn add(&mut self, project: &Project, file: &SourceFile) {
        let (stream, folder) = (file.parsed(yaml::parse), path::parent(file.path()));
        let root = stream.first();
        let listed = |key: &str| -> Vec<String> {
            let names = root.at(&[key]).items().iter().filter_map(Node::text);
            names.map(|name| path::join(folder, name.as_str())).collect()
        };
        let parts = ["resources", "bases", "components"].map(listed).concat();
        if parts.is_empty() && root.str_at(&["kind"]) != "Component" && root.entry(GENERATORS).is_none() {
            return;
        }
        // Over a base that is out of sight, a patch is all that shows of a container.
        let has_base = parts.is_empty()
            || parts.iter().any(|part| project.has(part) || !project.paths_below(part).is_empty());
        if !LOCAL_CLUSTERS.contains(&path::name(folder)) {
            parts.into_iter().for_each(|part| self.users.entry(part).or_default().push(folder.to_owned()));
        }
        let sets = root.at(&["labels"]).items().iter().map(|set| set.at(&["pairs"]));
        let labels = sets.chain([root.at(&["commonLabels"])]).flat_map(Node::entries);
        let layer = Layer {
            components: listed("components"),
            patches: patches_of(project, file.path(), root),
            prefix: root.str_at(&["namePrefix"]).to_owned(),
            suffix: root.str_at(&["nameSuffix"]).to_owned(),
            labels: labels.map(|(key, value)| (key.as_str().into(), value.str_at(&[]).into())).collect(),
        };
        let in_files = layer.patches.iter().filter(|patch| has_base && patch.entry.is_none());
        self.patch_files.extend(in_files.map(|patch| patch.file.clone()));
        self.layers.insert(folder.to_owned(), layer);
    }

    pub fn is_patch_file(&self, file: &str) -> bool {
        self.patch_files.contains(file)
    }

    /// Each way from a manifest out to an overlay that no other builds on, or that is named for production.
    pub(super) fn chains(&self, file: &str) -> Vec<Chain<'_>> {
        // Flux takes all that lies beneath a folder with no kustomization.
        let users = |part: &str| {
            let bare = path::ancestors(part).skip(1).take_while(|folder| !self.layers.contains_key(*folder));
            let nearest = std::iter::once(part).chain(bare).find_map(|part| self.users.get(part));
            nearest.into_iter().flatten().map(String::as_str)
        };
        let mut open: Vec<Chain> = match self.layers.get_key_value(path::parent(file)) {
            Some((folder, _)) if is_kustomization(file) => vec![vec![folder]],
            _ => users(file).map(|user| vec![user]).collect(),
        };
        open.reverse();
        let mut chains = Vec::new();
        while let Some(chain) = open.pop().filter(|_| chains.len() < MAX_CHAINS) {
            let outer = chain.last().into_iter().flat_map(|last| users(last));
            let outer =
                outer.filter(|user| chain.len() < MAX_DEPTH && !chain.contains(user)).take(MAX_CHAINS);
            let longer: Vec<Chain> = outer.map(|user| [&chain[..], &[user]].concat()).collect();
            let is_deployed =
                chain.last().is_some_and(|last| matches!(path::name(last), "prod" | "production"));
            chains.extend((longer.is_empty() || is_deployed).then_some(chain));
            open.extend(longer.into_iter().rev());
        }
        chains
    }
}

fn patches_of(project: &Project, own: &str, root: &Node) -> Vec<Patch> {
    let generators = root.at(&[GENERATORS]).items().iter().enumerate();
    let mut patches: Vec<Patch> = (generators.filter(|(_, generator)| amends(generator)))
        .map(|(index, generator)| Patch {
            file: own.to_owned(),
            entry: Some((GENERATORS, index)),
            document: 0,
            target: Target::named("ConfigMap", generator.str_at(&["name"])),
        })
        .collect();
    for listed in listed_patches(project, own, root, &mut 0) {
        let (file, entry, stream) = match &listed.file {
            Some(file) => (file.path(), None, file.parsed(yaml::parse)),
            None => (own, Some(listed.entry), yaml::parse(&listed.text).into()),
        };
        for (document, body) in stream.0.iter().map(|document| &document.root).enumerate() {
            let target = Target::of(listed.selector, body);
            patches.extend(target.map(|target| Patch { file: file.to_owned(), entry, document, target }));
        }
    }
    patches
}

struct Listed<'n> {
    entry: (&'static str, usize),
    selector: &'n Node,
    /// `None` for an inline patch.
    file: Option<Arc<SourceFile>>,
    text: Text,
}

/// `bytes` counts what a file has listed so far, since aliases can repeat a patch many times over.
fn listed_patches<'n>(project: &Project, own: &str, holder: &'n Node, bytes: &mut usize) -> Vec<Listed<'n>> {
    let mut all = Vec::new();
    for list in PATCH_LISTS {
        for (index, item) in holder.at(&[list]).items().iter().enumerate() {
            if *bytes > MAX_FILE_BYTES {
                return all;
            }
            let name = item.text().map_or(item.str_at(&["path"]), Text::as_str);
            let file = project.open(&path::join(path::parent(own), name)).filter(|_| inline(item).is_none());
            let text = file.as_ref().map(|file| file.text()).or(inline(item).cloned()).unwrap_or_default();
            *bytes += 1 + name.len() + text.len();
            all.push(Listed { entry: (list, index), selector: item.at(&["target"]), file, text });
        }
    }
    all
}
