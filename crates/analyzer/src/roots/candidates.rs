//! The files that may be roots, in the order in which they get their turn.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::bundled::Bundled;
use super::unshipped::reason_to_pass;
use super::{PassedOver, Request, Start, names};
use crate::eval::deploy::{compose, kubernetes, kustomize};
use crate::eval::make::DEFAULT_NAMES;
use crate::eval::{autotools, bake, bazel, helm, workflow};
use crate::probe;
use crate::source::{Project, path};
use crate::tools::unmodelled::MESON;
use crate::tools::{docker, goreleaser};

/// A script with none of these can't build, strip or start anything that is judged.
const SIGNS_OF_WORK: &[&str] = &[
    "cc ",
    "cc\"",
    "cc-",
    "++",
    "CC",
    "CXX",
    "clang",
    "make",
    "MAKE",
    "strip",
    "STRIP",
    "objcopy",
    "upx",
    "java",
    "JAVA",
    "node",
    "npm",
    "yarn",
    "native-image",
    "cargo",
    "go ",
    "goreleaser",
    "just ",
    "bazel",
    "ninja",
    "meson",
    "configure",
    "docker",
    "podman",
    "buildah",
    ".sh",
];

/// With fewer files to look at, starting threads costs more than it saves.
pub(super) const MIN_PARALLEL_FILES: usize = 48;

pub(super) struct Candidate {
    pub path: String,
    pub start: Start,
    is_named: bool,
}

impl Candidate {
    /// Callers come first, and a build before those beneath it.
    pub fn wave(&self) -> (u8, usize) {
        let depth = match self.start {
            start if start.nests() => self.path.matches('/').count(),
            // It is a caller that others may call.
            Start::ComposeBuilds => 1,
            _ => 0,
        };
        (self.start.tier(), depth)
    }
}

pub(super) fn kind_of(file: &str) -> Option<Start> {
    let name = path::name(file);
    match path::extension(name) {
        "sh" | "bash" => Some(Start::Script),
        "mk" => Some(Start::MakeFragment),
        _ if autotools::SOURCES.contains(&name) => Some(Start::Autotools),
        _ if bazel::WORKSPACE_FILES.contains(&name) => Some(Start::Bazel),
        _ if bazel::BUILD_FILES.contains(&name) => Some(Start::BazelFragment),
        _ if name == helm::MANIFEST => Some(Start::Chart),
        _ if workflow::is_workflow(file) => Some(Start::Workflow),
        _ if goreleaser::is_config(name) => Some(Start::GoReleaser),
        _ if bake::FILES.contains(&name) => Some(Start::Bake),
        _ if compose::is_compose_file(file) => Some(Start::ComposeServices),
        _ if probe::is_source(name) => Some(Start::ProfilerSource),
        "yaml" | "yml" => Some(Start::Manifest),
        _ if name == "CMakeLists.txt" => Some(Start::CMake),
        _ if name == MESON => Some(Start::Meson),
        _ if name == "Cargo.toml" => Some(Start::Cargo),
        _ if name == "go.mod" => Some(Start::GoModule),
        _ if matches!(name, "config" | "config.toml") && path::name(path::parent(file)) == ".cargo" => {
            Some(Start::CargoConfig)
        }
        _ if DEFAULT_NAMES.contains(&name) => Some(Start::Makefile),
        _ if names::is_dockerfile(name) => Some(Start::Dockerfile),
        _ => None,
    }
}

/// What a file that the user named is, whatever it is called.
fn kind_of_named(project: &Project, file: &str) -> Option<Start> {
    let content = project.open(file)?;
    let first_line = content.content()[content.head().range()].trim_end();
    let is_script = first_line.starts_with("#!")
        && first_line.split([' ', '/']).any(|word| matches!(word, "sh" | "bash" | "dash" | "ash"));
    let by_name = (path::name(file) == "package.json")
        .then_some(Start::Package)
        .or(path::name(file).starts_with("Makefile.").then_some(Start::MakeFragment));
    let is_compose = content.content().lines().any(|line| line.trim_end() == "services:");
    kind_of(file)
        .map(|kind| if kind == Start::Manifest && is_compose { Start::ComposeServices } else { kind })
        .or(by_name)
        .or(is_script.then_some(Start::Script))
}

/// For each file of a known kind: how it is set going, or why it is not.
pub(super) type Examined = FxHashMap<String, Result<Vec<Start>, &'static str>>;

/// A file, and its kind.
pub(super) type Kind<'p> = (&'p String, Start);

/// The files that may be builds or deployments, and those that may be a profiler's code.
pub(super) fn kinds<'p>(project: &'p Project, request: &Request) -> (Vec<Kind<'p>>, Vec<Kind<'p>>) {
    let kind = |file: &'_ String| {
        if request.named.contains(file) { kind_of_named(project, file) } else { kind_of(file) }
    };
    let all = project.paths().iter().filter_map(|file| Some((file, kind(file)?)));
    all.partition(|(_, start)| !start.reads_code())
}

/// The `[[build]]` commands of the config.
pub(super) fn configured(project: &Project, request: &Request) -> Vec<Candidate> {
    let Some(config) = request.config else { return Vec::new() };
    let builds = 0..super::start::named_builds(project, config).len();
    builds
        .map(|index| Candidate { path: config.to_owned(), start: Start::Named(index), is_named: true })
        .collect()
}

/// Looks only at the files that `examined` does not hold yet.
pub(super) fn find(
    project: &Project,
    request: &Request,
    kinds: &[Kind],
    examined: &mut Examined,
) -> (Vec<Candidate>, Vec<PassedOver>) {
    let (mut found, mut passed_over) = (Vec::new(), Vec::new());
    let bundled = Bundled::default();
    let examine = |&(file, start): &Kind| {
        let is_named = request.named.contains(file);
        (
            file.clone(),
            match reason_to_pass(project, request, file, start, is_named, &bundled) {
                // Most YAML is no manifest and most code no profiler, so neither is worth a mention.
                Some(_) if matches!(start, Start::Manifest | Start::ProfilerSource) => Ok(Vec::new()),
                Some(why) => Err(why),
                None => Ok(starts(project, file, start, is_named)),
            },
        )
    };
    let new: Vec<Kind> = kinds.iter().copied().filter(|(file, _)| !examined.contains_key(*file)).collect();
    examined.extend(if new.len() < MIN_PARALLEL_FILES {
        new.iter().map(examine).collect::<Vec<_>>()
    } else {
        new.par_iter().map(examine).collect()
    });
    for &(file, _) in kinds {
        match &examined[file] {
            Ok(starts) => found.extend(starts.iter().map(|&start| Candidate {
                path: file.clone(),
                start,
                is_named: request.named.contains(file),
            })),
            Err(why) => passed_over.push(PassedOver { path: file.clone(), why: (*why).to_owned() }),
        }
    }
    // Code in user space may search the whole project for clues, so it starts early.
    found.sort_by_key(|candidate| (candidate.wave(), candidate.start != Start::ProfilerSource));
    (found, passed_over)
}

/// The ways in which a file of this kind is set going, judged by its content and its neighbours.
fn starts(project: &Project, file: &str, start: Start, is_named: bool) -> Vec<Start> {
    let folder = path::parent(file);
    let beside = |name: &str| project.has(&path::join(folder, name));
    let holds = |test: &dyn Fn(&str) -> bool| project.open(file).is_some_and(|file| test(file.content()));

    let in_chart = || {
        path::ancestors(folder).any(|above| {
            path::name(above) == "templates" && project.has(&path::join(path::parent(above), helm::MANIFEST))
        })
    };
    let is_root = match start {
        Start::ProfilerSource => {
            let bpf = if path::extension(file) == "h" { Start::BpfHeader } else { Start::Bpf };
            let is_test = !is_named && path::name(file).contains(".spec.");
            return project.scan(file, |bytes| {
                [(bpf, probe::may_be_bpf(file, bytes)), (start, probe::may_be_profiler(file, bytes))]
                    .into_iter()
                    .filter(|(_, fits)| *fits && !is_test)
                    .map(|(start, _)| start)
                    .collect()
            });
        }
        Start::Script if builds_images(project, file) => return vec![Start::ImageScript],
        Start::Makefile if builds_images(project, file) => return vec![Start::ImageGoals, start],
        Start::ComposeServices
            if holds(&|text| {
                text.lines().any(|line| {
                    ["services:", "include:"]
                        .iter()
                        .any(|key| line.trim_start_matches('\u{feff}').starts_with(key))
                })
            }) =>
        {
            return vec![Start::ComposeBuilds, start];
        }
        Start::ComposeServices => return starts(project, file, Start::Manifest, is_named),
        // A file with neither a rule nor an assignment is no makefile.
        Start::MakeFragment => {
            is_named || holds(&|text| text.contains([':', '=', '$']) || text.contains("include"))
        }
        Start::Script => is_named || holds(&|text| SIGNS_OF_WORK.iter().any(|sign| text.contains(sign))),
        Start::CargoConfig => {
            !project.paths_below(path::parent(folder)).iter().any(|other| path::name(other) == "Cargo.toml")
                && !path::ancestors(folder).any(|above| project.has(&path::join(above, "Cargo.toml")))
        }
        // Where another build system stands beside it, that one is judged.
        Start::Meson => {
            !["CMakeLists.txt", "Cargo.toml", "Makefile", "configure.ac"].into_iter().any(beside)
                && !path::ancestors(folder).skip(1).any(|above| project.has(&path::join(above, MESON)))
                && holds(&|text| {
                    text.contains("project")
                        && ["'c'", "'cpp'"].iter().any(|language| text.contains(language))
                })
        }
        // Other build tools also have files named `BUILD`.
        Start::BazelFragment => {
            holds(&|text| ["cc_", "rust_", "java_binary"].iter().any(|sign| text.contains(sign)))
        }
        Start::Bazel => !bazel::WORKSPACE_FILES
            .iter()
            .take_while(|other| **other != path::name(file))
            .any(|other| beside(other)),
        Start::Manifest if kustomize::is_kustomization(file) => !in_chart(),
        Start::Manifest => {
            !beside(helm::MANIFEST)
                && !in_chart()
                && holds(&kubernetes::is_manifest)
                && project.open(file).is_some_and(|file| !kubernetes::manifests(&file).0.is_empty())
        }
        Start::Bake => path::name(file) == bake::FILES[1] || !beside(bake::FILES[1]),
        Start::Chart => !is_subchart(project, folder),
        _ => true,
    };
    is_root.then_some(start).into_iter().collect()
}

/// Whether a chart lies inside another, which installs it with values of its own.
fn is_subchart(project: &Project, folder: &str) -> bool {
    path::ancestors(folder).skip(1).any(|above| {
        let inner = path::below(above, folder).unwrap_or_default();
        project.open(&path::join(above, helm::MANIFEST)).is_some_and(|parent| {
            let mut local = parent.content().split("file://").skip(1);
            path::parent(inner) == "charts"
                || local.any(|rest| {
                    path::join(
                        "",
                        rest.split([' ', '"', '\'', ',', '}', '\r', '\n']).next().unwrap_or_default(),
                    ) == inner
                })
        })
    })
}

pub(super) fn builds_images(project: &Project, file: &str) -> bool {
    project.open(file).is_some_and(|file| file.content().lines().any(docker::mentions_build))
}

/// Why a file counts as part of a build that was evaluated already, though that did not reach it.
pub(super) fn enclosing_build(candidate: &Candidate, reached: &BTreeMap<String, Start>) -> Option<String> {
    let encloses = |(other, kind): &(&String, &Start)| {
        kind.nests()
            && kind.covers(candidate.start)
            && **other != candidate.path
            && path::below(path::parent(other), path::parent(&candidate.path)).is_some()
    };
    let (build, _) = reached.iter().filter(|_| !candidate.is_named).find(encloses)?;
    Some(format!("beneath {build}, which is judged in its place"))
}
