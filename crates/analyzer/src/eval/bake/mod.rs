//! `docker buildx bake`: works out the images that a call asks for, and builds each.

mod definition;
mod expression;
mod functions;
mod targets;
mod value;

use std::collections::BTreeMap;

use super::deploy::compose;
use super::{CHECKOUT, Command, Evaluator, dockerfile};
use crate::roots::is_development_file;
use crate::source::{Span, Text, path};
use crate::syntax::hcl;
use crate::syntax::yaml::Node;
use crate::tools::docker;
use definition::Definition;
use targets::Targets;

/// What a call reads unless it names files, weakest first.
const DEFAULT_FILES: [&str; 8] = [
    "compose.yaml",
    "compose.yml",
    "docker-compose.yml",
    "docker-compose.yaml",
    FILES[0],
    FILES[1],
    "docker-bake.override.json",
    "docker-bake.override.hcl",
];
/// The files that are roots.
pub(crate) const FILES: [&str; 2] = ["docker-bake.json", "docker-bake.hcl"];
/// What is built where nothing says which targets ship.
const USUAL_TARGETS: [&str; 6] = ["default", "image", "images", "prod", "production", "release"];
/// Words in the name of a target that looks after the repository.
const CHORES: &[&str] = &[
    "authors",
    "docs",
    "fmt",
    "format",
    "generate",
    "generated",
    "license",
    "outdated",
    "shell",
    "update",
    "validate",
    "vendor",
];

#[derive(Default)]
pub(crate) struct Call {
    pub files: Vec<Text>,
    /// `None` where nothing calls the file.
    pub targets: Option<Vec<Text>>,
    /// Each `pattern.key=value` of `--set`.
    pub overrides: Vec<Text>,
    pub pushes: bool,
}

/// A file that no call names. Its paths may start from a folder above its own.
pub(crate) fn run_root(evaluator: &mut Evaluator, file: &str, at: Span) {
    let own = path::parent(file);
    let call = Call {
        files: DEFAULT_FILES.iter().map(|name| path::join(own, name).as_str().into()).collect(),
        ..Call::default()
    };
    for folder in path::ancestors(own).take_while(|folder| path::below(CHECKOUT, folder).is_some()) {
        if run(evaluator, &Command::new(&["docker"], folder, at), &call) || !evaluator.spend(64) {
            break;
        }
    }
}

/// Returns whether the Dockerfile of any target was found.
pub(crate) fn run(evaluator: &mut Evaluator, command: &Command, call: &Call) -> bool {
    let (mut services, mut files, mut read) = (BTreeMap::new(), Vec::new(), Vec::new());
    for place in places(command, call) {
        if matches!(path::extension(&place), "yaml" | "yml") {
            for (name, request) in compose::requests(evaluator, &place, &command.env) {
                let earlier: &mut Node = services.entry(name).or_default();
                *earlier = definition::overlay(earlier, &targets::of_request(request));
            }
        } else if let Some(content) = evaluator.read(&place) {
            let file = content.parsed(hcl::parse);
            // What a command wrote may have unknown pieces anywhere.
            if let Some(source) = content.file() {
                evaluator.syntax_errors(file.error.as_slice(), source.head());
                read.push(source.id);
            }
            files.push(file);
        }
    }
    let mut definition = Definition::load(evaluator, &command.env, services, &files);
    let chosen = choose(&mut definition, call);
    let mut targets = Targets::new(definition, command, &call.overrides);
    let mut requests = Vec::new();
    for name in chosen {
        let target = targets.resolve(&name);
        let outputs = Targets::outputs(&target);
        let is_pushed = call.pushes || outputs.iter().any(docker::is_sent);
        let only_caches = outputs.iter().any(|output| output.as_str().contains("cacheonly"));
        let builds = matches!(target.str_at(&["call"]), "" | "build");
        if builds && !is_development_file(&name) && (is_pushed || !is_a_chore(&name, &target) && !only_caches)
        {
            let is_exported = outputs.iter().any(docker::is_exported);
            requests.extend(targets.request(&name).map(|request| (request, is_pushed, is_exported)));
        }
    }
    let mut has_dockerfile = false;
    for (request, is_pushed, is_exported) in requests {
        read.drain(..).for_each(|file| evaluator.reach(file));
        has_dockerfile |= evaluator.find(&request.file).is_here();
        evaluator.published.images |= is_pushed;
        evaluator.published.has_exported |= is_exported;
        evaluator.local_images.has_pushed |= is_pushed;
        dockerfile::build_if_shipped(evaluator, &request);
    }
    has_dockerfile
}

fn places(command: &Command, call: &Call) -> Vec<String> {
    let from_variable = command.env.get("BUILDX_BAKE_FILE").filter(|list| !list.is_empty());
    let named: Vec<Text> = match from_variable {
        _ if !call.files.is_empty() => call.files.clone(),
        Some(list) => list.split(':').collect(),
        None => DEFAULT_FILES.map(Text::from).into(),
    };
    named.into_iter().map(|file| command.path(&local(file))).collect()
}

/// With files that are not remote, `cwd://` changes nothing.
fn local(place: Text) -> Text {
    place.strip_prefix("cwd://").unwrap_or(place)
}

/// Such a target makes no image: it picks a stage or a Dockerfile of its own, or writes files.
fn is_a_chore(name: &str, target: &Node) -> bool {
    let has = |key: &str| !target.at(&[key]).is_null();
    name.split(['-', '_']).any(|word| CHORES.contains(&word))
        && !has("tags")
        && ["dockerfile", "output", "target"].into_iter().any(has)
}

fn choose(definition: &mut Definition, call: &Call) -> Vec<String> {
    let is_known = |name: &Text| name.first_choice().len() > 1 || name.known().is_some();
    let named = call.targets.as_ref().filter(|named| named.iter().all(is_known));
    let wanted = match named.map(Vec::as_slice) {
        Some([]) => vec!["default".into()],
        Some(named) => named.to_vec(),
        None => USUAL_TARGETS.map(Text::from).into(),
    };
    let mut chosen: Vec<String> = wanted.iter().flat_map(|name| definition.select(name)).collect();
    // A call whose targets are not known may name any.
    if named.is_none() && (chosen.is_empty() || call.targets.is_some()) {
        let is_tagged = |(_, target): &(&String, &Node)| !target.at(&["tags"]).items().is_empty();
        chosen.extend(definition.targets.iter().filter(is_tagged).map(|(name, _)| name.clone()));
    }
    chosen.sort();
    chosen.dedup();
    chosen
}
