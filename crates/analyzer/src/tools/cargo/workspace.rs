//! Manifests: the workspace, its packages, and the binaries that they build.

use std::sync::Arc;

use super::config::read_toml;
use crate::eval::{Command, Evaluator};
use crate::roots::Start;
use crate::source::{Text, path, pattern};
use crate::syntax::toml::{Node, Toml};
use crate::tools::options::Parsed;
use crate::tools::unseen;

/// Packages that exist to run a project's own chores.
const CHORES: &[&str] = &["xtask", "xtasks", "codegen", "workspace-hack"];

/// A library that needs one of these is built for wasm or BPF, by a tool that sets the target.
const FOR_VIRTUAL_MACHINES: &[&str] = &[
    "anchor-lang",
    "cosmwasm-std",
    "extism-pdk",
    "ic-cdk",
    "near-sdk",
    "pinocchio",
    "proxy-wasm",
    "solana-program",
    "soroban-sdk",
    "spin-sdk",
    "wasm-bindgen",
    "wit-bindgen",
];
/// With one of these as well, a native program loads it.
const FOR_NATIVE_HOSTS: &[&str] =
    &["agave-geyser-plugin-interface", "napi", "pyo3", "solana-geyser-plugin-interface"];
/// The crate types that other languages link, each with its file's extension.
const NATIVE_LIBRARIES: &[(&str, &str)] = &[("cdylib", "so"), ("staticlib", "a")];

pub(super) struct Workspace {
    pub folder: String,
    pub manifest: Arc<Toml>,
    /// The folder of the manifest that the command names.
    own_folder: String,
    own: Arc<Toml>,
}

pub(super) struct Binary {
    pub file: String,
    /// Its package's folder, if that is known.
    pub folder: Option<String>,
    pub is_for_development: bool,
}

fn strings(node: Option<&Node>) -> impl Iterator<Item = &str> {
    node.map_or(&[][..], Node::items).iter().filter_map(Node::text).map(Text::as_str)
}

impl Workspace {
    /// Finds the manifest at or above `start`, and the workspace above that.
    pub fn find(evaluator: &mut Evaluator, command: &Command, start: &str) -> Option<Self> {
        // A download beneath the project has a manifest of its own.
        if unseen::is_downloaded(&evaluator.find(&path::join(start, "Cargo.toml"))) {
            return None;
        }
        let mut manifests = path::ancestors(start).filter_map(|folder| {
            Some((folder.to_owned(), read_toml(evaluator, &path::join(folder, "Cargo.toml"), command)?))
        });
        let (own_folder, own) = manifests.next()?;
        let includes = |(folder, manifest): &(String, Arc<Toml>)| {
            let is_excluded = strings(manifest.root.get(&["workspace", "exclude"]))
                .any(|excluded| path::below(&path::join(folder, excluded), &own_folder).is_some());
            manifest.root.get(&["workspace"]).is_some() && !is_excluded
        };
        let itself = (own_folder.clone(), own.clone());
        let (folder, manifest) =
            Some(itself.clone()).filter(includes).or_else(|| manifests.find(includes)).unwrap_or(itself);
        Some(Self { folder, manifest, own_folder, own })
    }

    fn members(&self, evaluator: &mut Evaluator, key: &str) -> Vec<String> {
        let patterns = strings(self.manifest.root.get(&["workspace", key]));
        let mut members: Vec<String> = patterns
            .flat_map(|pattern| evaluator.glob(&self.folder, pattern))
            .map(|member| path::join(&self.folder, &member))
            .collect();
        members.retain(|member| {
            strings(self.manifest.root.get(&["workspace", "exclude"]))
                .all(|excluded| path::below(&path::join(&self.folder, excluded), member).is_none())
        });
        members
    }

    /// The binaries and native libraries that a command with these options builds.
    pub fn binaries(&self, evaluator: &mut Evaluator, command: &Command, options: &Parsed) -> Vec<Binary> {
        let wanted = |names: &[&str]| {
            options
                .values(names)
                .map(|name| name.first_choice())
                .filter(|name| !name.is_empty())
                .collect::<Vec<Text>>()
        };
        let (packages, bins) = (wanted(&["-p", "--package"]), wanted(&["--bin"]));
        let takes_all = options.has(&["--workspace", "--all"]) || !packages.is_empty();
        let defaults = if self.own_folder == self.folder {
            self.members(evaluator, "default-members")
        } else {
            Vec::new()
        };
        let mut folders = match self.own.root.get(&["package"]) {
            _ if !takes_all && !defaults.is_empty() => defaults,
            Some(_) if !takes_all => vec![self.own_folder.clone()],
            _ => std::iter::once(self.folder.clone()).chain(self.members(evaluator, "members")).collect(),
        };
        folders.sort();
        folders.dedup();
        let mut binaries = Vec::new();
        for folder in folders {
            let Some(manifest) = read_toml(evaluator, &path::join(&folder, "Cargo.toml"), command) else {
                continue;
            };
            let is_fragment = manifest.root.get(&["workspace"]).is_none();
            let Some(name) = manifest
                .root
                .get(&["package", "name"])
                .and_then(Node::text)
                .map(Text::as_str)
                .or(is_fragment.then_some("a binary"))
            else {
                continue;
            };
            let is_named = |names: &[Text], name: &str| {
                // A package's name may have a version after it, and any name may be a pattern.
                let fits = |wanted: &Text| {
                    pattern::matches(wanted.as_str().split('@').next().unwrap_or_default(), name)
                };
                names.iter().any(|wanted| Text::equals(wanted, &name.into()) != Some(false) || fits(wanted))
            };
            if !packages.is_empty() && !is_named(&packages, name) || is_named(&wanted(&["--exclude"]), name) {
                continue;
            }
            // With no command in sight that builds them, a workspace's tools are its developers' own.
            let is_tool = evaluator.root.start == Start::Cargo
                && (path::below(&self.folder, &folder).is_some_and(|member| member.starts_with("tools/"))
                    || folder != self.folder
                        && name.ends_with("-build")
                        && evaluator.find(&path::join(&folder, "src/lib.rs")).is_here());
            let is_aside = CHORES.contains(&name)
                || is_tool
                || evaluator.is_test_path(&path::join(&folder, "Cargo.toml"))
                || crate::roots::is_development_file(name);
            let mut files = if options.has(&["--lib"]) {
                Vec::new()
            } else {
                programs(evaluator, &folder, name, &manifest.root)
            };
            files.retain(|file| {
                if bins.is_empty() {
                    has_its_features(&manifest.root, file, options)
                } else {
                    is_named(&bins, file)
                }
            });
            let library = manifest.root.get(&["lib", "name"]).and_then(Node::text).map_or(name, Text::as_str);
            let declared = ["crate-type", "crate_type"]
                .into_iter()
                .flat_map(|key| strings(manifest.root.get(&["lib", key])));
            let given = options.values(&["--crate-type"]).flat_map(|list| list.as_str().split(','));
            let kinds = declared.filter(|_| !options.has(&["--crate-type"])).chain(given);
            let extensions =
                kinds.filter_map(|kind| NATIVE_LIBRARIES.iter().find(|(known, _)| *known == kind));
            files.extend(
                extensions
                    .filter(|_| bins.is_empty() && !is_for_a_virtual_machine(&manifest.root))
                    .map(|(_, extension)| format!("lib{}.{extension}", library.replace('-', "_"))),
            );
            binaries.extend(files.into_iter().map(|file| Binary {
                file,
                folder: Some(folder.clone()),
                is_for_development: is_aside && bins.is_empty() && packages.is_empty(),
            }));
        }
        // Of two programs with one name, the later takes the path.
        binaries.sort_by_key(|binary| !binary.is_for_development);
        let unfound: Vec<&Text> = bins
            .iter()
            .filter(|bin| {
                !pattern::has_wildcard(bin.as_str())
                    && binaries
                        .iter()
                        .all(|binary| Text::equals(bin, &binary.file.as_str().into()) == Some(false))
            })
            .collect();
        binaries.extend(unfound.into_iter().map(|bin| Binary {
            file: bin.as_str().to_owned(),
            folder: None,
            is_for_development: false,
        }));
        binaries
    }
}

/// A program that needs a feature is built only if that is on, by name or through another.
fn has_its_features(manifest: &Node, program: &str, options: &Parsed) -> bool {
    let given = options.values(&["-F", "--features"]).flat_map(|list| list.as_str().split([' ', ',']));
    let mut on: Vec<&str> = given.map(path::name).chain(["default"]).collect();
    let mut next = 0;
    while let Some(&feature) = on.get(next) {
        on.extend(
            strings(manifest.get(&["features", feature]))
                .filter(|implied| !on.contains(implied))
                .collect::<Vec<_>>(),
        );
        next += 1;
    }
    let is_it = |bin: &&Node| bin.get(&["name"]).and_then(Node::text).is_some_and(|name| name == program);
    let needed = manifest
        .get(&["bin"])
        .map_or(&[][..], Node::items)
        .iter()
        .find(is_it)
        .and_then(|bin| bin.get(&["required-features"]));
    options.has(&["--all-features"])
        || on.iter().any(|feature| feature.contains(crate::source::UNKNOWN))
        || strings(needed).all(|feature| on.contains(&feature))
}

fn is_for_a_virtual_machine(manifest: &Node) -> bool {
    let needs = |names: &[&str]| names.iter().any(|name| manifest.get(&["dependencies", name]).is_some());
    needs(FOR_VIRTUAL_MACHINES) && !needs(FOR_NATIVE_HOSTS)
}

fn programs(evaluator: &mut Evaluator, folder: &str, package: &str, manifest: &Node) -> Vec<String> {
    let declared = manifest.get(&["bin"]).map_or(&[][..], Node::items);
    let field =
        |bin: &Node, key: &str| bin.get(&[key]).and_then(Node::text).map(|text| text.as_str().to_owned());
    let mut names: Vec<String> = declared.iter().filter_map(|bin| field(bin, "name")).collect();
    let is_declared = |file: &str| {
        declared.iter().any(|bin| field(bin, "path").is_some_and(|path| path::join("", &path) == file))
    };
    if manifest.get(&["package", "autobins"]).and_then(Node::text).is_none_or(|auto| auto != "false") {
        let mut has = |file: &str| evaluator.find(&path::join(folder, file)).is_here();
        // With no sources in sight at all, they are taken to be a program's.
        let is_program =
            has("src/main.rs") || !has("src") && manifest.get(&["lib"]).is_none() && names.is_empty();
        names.extend((is_program && !is_declared("src/main.rs")).then(|| package.to_owned()));
        let found = evaluator.list(&path::join(folder, "src/bin")).into_iter().filter(|name| {
            matches!(path::extension(name), "rs" | "") && !is_declared(&format!("src/bin/{name}"))
        });
        names.extend(found.map(|name| path::stem(&name).to_owned()));
    }
    names.sort();
    names.dedup();
    names
}
