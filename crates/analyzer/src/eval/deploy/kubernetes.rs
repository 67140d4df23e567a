//! Kubernetes objects.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Container;
use super::kustomize::{self, Chain};
use super::links::named_parts;
use super::pod::Pod;
use crate::eval::{CHECKOUT, Evaluator};
use crate::source::{SourceFile, Span, Text, path};
use crate::syntax::yaml::{self, Document, Node};

/// The kinds whose pods keep running.
pub(crate) const WORKLOADS: &[&str] = &[
    "CloneSet",
    "DaemonSet",
    "Deployment",
    "DeploymentConfig",
    "Pod",
    "ReplicaSet",
    "ReplicationController",
    "Rollout",
    "Service",
    "StatefulSet",
];
pub(crate) const SHORT_LIVED: &[&str] = &["CronJob", "Job", "PodTemplate", "ScaledJob"];

/// The documents of a file that may bear on a container.
pub(crate) struct Manifests(pub Vec<Document>);

pub(crate) fn manifests(file: &SourceFile) -> Arc<Manifests> {
    file.parsed(|text| {
        let is_wanted = |text: &str| {
            let is_schema = text.lines().any(|line| {
                line.strip_prefix("kind:").is_some_and(|kind| plain_kind(kind) == "CustomResourceDefinition")
            });
            is_manifest(text) && !is_schema
        };
        Manifests(yaml::parse_wanted(text, is_wanted))
    })
}

pub(crate) fn is_manifest(text: &str) -> bool {
    let has = |signs: &[&str]| crate::source::has_any(text.as_bytes(), signs);
    has(&["kind"]) && has(&["containers:", "\"containers\"", "ConfigMap"]) || has(&["configMapGenerator"])
}

/// A kind as it is written after `kind:`.
pub(crate) fn plain_kind(written: &str) -> &str {
    written.split('#').next().unwrap_or_default().trim().trim_matches(['"', '\''])
}

/// The object that a document holds, or the items of a `List`.
pub(crate) fn objects(root: &Node) -> impl Iterator<Item = &Node> {
    if root.str_at(&["kind"]).ends_with("List") { root.at(&["items"]).items() } else { root.one_or_many() }
        .iter()
}

fn any_pod_of(object: &Node) -> &Node {
    match object.str_at(&["kind"]) {
        "Pod" => object.at(&["spec"]),
        "CronJob" => object.at(&["spec", "jobTemplate", "spec", "template", "spec"]),
        _ => object.at(&["spec", "template", "spec"]),
    }
}

/// Its pod, if that keeps running.
pub(crate) fn pod_of(object: &Node) -> &Node {
    let (kind, pod) = (object.str_at(&["kind"]), any_pod_of(object));
    let annotation = |key: &str| !object.at(&["metadata", "annotations", key]).is_null();
    let ends = SHORT_LIVED.contains(&kind) || matches!(pod.str_at(&["restartPolicy"]), "Never" | "OnFailure");
    if ends || annotation("helm.sh/hook") || annotation("argocd.argoproj.io/hook") {
        &Node::Null
    } else {
        pod
    }
}

/// Whether a workload only amends another of its name, as a Kustomize patch does.
pub(crate) fn is_patch(object: &Node) -> bool {
    pod_of(object).at(&["containers"]).items().iter().any(|container| {
        container.entry("image").is_none()
            && ["env", "envFrom", "command", "args"].iter().any(|key| container.entry(key).is_some())
    })
}

pub(crate) fn needs_config_maps(object: &Node) -> bool {
    let pod = pod_of(object);
    let in_env = |container: &Node| {
        !container.at(&["envFrom"]).is_null()
            || container
                .at(&["env"])
                .items()
                .iter()
                .any(|entry| !entry.at(&["valueFrom", "configMapKeyRef"]).is_null())
    };
    pod.at(&["containers"]).items().iter().any(in_env)
        || pod
            .at(&["volumes"])
            .items()
            .iter()
            .any(|volume| !volume.at(&["configMap"]).is_null() || !volume.at(&["projected"]).is_null())
}

/// Whether it has a template language, or placeholders such as `%TAG%` and `@tag@`.
fn is_template(text: &str) -> bool {
    let is_name = |part: &str| {
        !part.is_empty()
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
    };
    let has_placeholder = |sign: char| {
        let mut rests =
            text.split(' ').filter(|word| word.starts_with(sign)).map(|word| word.trim_start_matches(sign));
        rests.any(|rest| rest.split_once(sign).is_some_and(|(name, _)| is_name(name)))
    };
    ["{{", "{%", "#@", "${"].iter().any(|sign| text.contains(sign))
        || ['%', '@'].into_iter().any(has_placeholder)
}

pub(crate) fn deploy_file(evaluator: &mut Evaluator, file: &SourceFile) {
    let parsed = manifests(file);
    match parsed.0.iter().any(|document| document.error.is_some()) && is_template(file.content()) {
        true => {
            evaluator.root.broken_documents +=
                parsed.0.iter().filter(|document| document.error.is_some()).count()
        }
        false => evaluator.broken_documents(&parsed.0, file.head()),
    }
    let links = evaluator.root.links.clone();
    let chains = links.overlays.chains(file.path());
    // A patch is judged over its base.
    if !chains.is_empty() || !links.overlays.is_patch_file(file.path()) {
        let all: Vec<Node> = parsed.0.iter().flat_map(|document| objects(&document.root)).cloned().collect();
        deploy(evaluator, &all, &chains);
    }
}

/// Starts each long-running container among the objects, as each chain of overlays leaves it.
pub(crate) fn deploy(evaluator: &mut Evaluator, objects: &[Node], chains: &[Chain]) {
    let jobs = objects.iter().filter(|object| pod_of(object).is_null());
    for spec in jobs.flat_map(|job| any_pod_of(job).at(&["containers"]).items()) {
        if let Some(image) = spec.text_at(&["image"]).filter(|_| spec.at(&["ports"]).is_null()) {
            let lists = ["command", "args"].map(|key| spec.at(&[key]).items());
            let words: Vec<&Text> = lists.into_iter().flatten().filter_map(Node::text).collect();
            let env = spec.at(&["env"]).items().iter();
            evaluator.note_one_run(
                image,
                &words,
                env.map(|entry| (entry.str_at(&["name"]), entry.str_at(&["value"]))),
            );
        }
    }
    for object in objects.iter().filter(|object| !pod_of(object).is_null()) {
        let name = object.str_at(&["metadata", "name"]);
        let counted = evaluator.root.links.positions.counted_in(name);
        let mut all: Vec<Container> = Vec::new();
        for (variant, chain) in variants(evaluator, object, chains) {
            let mut containers =
                Pod { evaluator, objects, spec: pod_of(&variant), chain, counted: &counted }.containers(name);
            containers.retain(|container| {
                evaluator.spend(all.len()) && !all.iter().any(|other| other.is(container))
            });
            all.extend(containers);
        }
        // A new variable in the base would hide what another overlay brings in.
        let mut set: FxHashMap<Span, Vec<String>> = FxHashMap::default();
        for container in &all {
            let options = container.env.iter().map(|(name, _)| name).filter(|name| may_hold_options(name));
            set.entry(container.at).or_default().extend(options.cloned());
        }
        for mut container in all {
            container.set_elsewhere = set.get(&container.at).cloned().unwrap_or_default();
            evaluator.run_container(&container);
        }
    }
}

fn may_hold_options(variable: &str) -> bool {
    ["OPT", "FLAGS"].iter().any(|sign| variable.contains(sign))
}

/// A patch that names the workload, and that no overlay lists, is taken to be laid over it in the end.
fn variants<'c>(evaluator: &mut Evaluator, object: &Node, chains: &'c [Chain]) -> Vec<(Node, &'c [&'c str])> {
    let links = evaluator.root.links.clone();
    let name = object.str_at(&["metadata", "name"]);
    let files = links.files_with(name, true, &evaluator.root.path);
    let patches = if is_patch(object) { Vec::new() } else { named_in(evaluator, &files, name, true) };
    let mut variants = Vec::new();
    for chain in chains.iter().map(Vec::as_slice).chain(chains.is_empty().then_some(&[][..])) {
        let amended = kustomize::amended(evaluator, object, chain);
        variants.extend(
            patches.iter().map(|(_, patch)| (kustomize::merge(evaluator, &amended, patch, ""), chain)),
        );
        variants.extend(patches.is_empty().then_some((amended, chain)));
    }
    variants
}

/// The patches, or else the ConfigMaps and generators, of a name, each with its file.
pub(super) fn named_in<'f>(
    evaluator: &mut Evaluator,
    files: &[&'f str],
    name: &str,
    patches: bool,
) -> Vec<(&'f str, Node)> {
    let mut found = Vec::new();
    for &file in files {
        let content = evaluator.peek(&path::join(CHECKOUT, file));
        let Some(parsed) = content.and_then(|content| content.file().map(manifests)) else { continue };
        let all = parsed.0.iter().flat_map(|document| objects(&document.root));
        let named = all.flat_map(|object| named_parts(object, patches)).filter(|(own, _)| *own == name);
        found.extend(named.map(|(_, object)| (file, object.clone())));
    }
    found
}
