//! `docker buildx bake`: works out the images that a call asks for, and builds each.

mod definition;
mod expression;
mod functions;
mod targets;
mod value;

use std::collections::BTreeMap;

use super::deploy::compose;
use super::{Command, Evaluator, dockerfile};
use crate::roots::is_for_development;
use crate::source::{Text, path};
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
    /// `None` if they are not known.
    pub targets: Option<Vec<Text>>,
    /// Each `pattern.key=value` of `--set`.
    pub overrides: Vec<Text>,
    pub pushes: bool,
}

pub(crate) fn run(evaluator: &mut Evaluator, command: &Command, call: &Call) {
    let places: Vec<String> = match &call.files[..] {
        [] => DEFAULT_FILES.iter().map(|name| path::join(&command.cwd, name)).collect(),
        named => named
            .iter()
            .map(|file| command.path(&file.strip_prefix("cwd://").unwrap_or(file.clone())))
            .collect(),
    };
    let (mut services, mut files, mut read) = (BTreeMap::new(), Vec::new(), Vec::new());
    for place in places {
        if matches!(path::extension(&place), "yaml" | "yml") {
            services.extend(
                compose::requests(evaluator, &place)
                    .into_iter()
                    .map(|(name, request)| (name, targets::of_request(request))),
            );
        } else if let Some(content) = evaluator.read(&place) {
            let file = content.parsed(hcl::parse);
            // What a command wrote may have unknown pieces anywhere.
            content
                .file()
                .into_iter()
                .for_each(|source| evaluator.syntax_errors(file.error.as_slice(), source.head()));
            read.extend(content.id());
            files.push(file);
        }
    }
    let mut definition = Definition::load(evaluator, &command.env, services, &files);
    let chosen = choose(&mut definition, call);
    let mut targets = Targets::new(definition, command, &call.overrides);
    let mut requests = Vec::new();
    for name in chosen {
        let target = targets.resolve(&name);
        let outputs = value::texts(target.at(&["output"]));
        let is_pushed = call.pushes || outputs.iter().copied().any(docker::is_sent);
        let only_caches = outputs.iter().any(|output| output.as_str().contains("cacheonly"));
        let is_a_chore =
            name.split(['-', '_']).any(|word| CHORES.contains(&word)) && target.at(&["tags"]).is_null();
        if !is_for_development(&name) && (is_pushed || !is_a_chore && !only_caches) {
            let is_exported = outputs.iter().copied().any(docker::is_exported);
            requests.extend(targets.request(&name).map(|request| (request, is_pushed, is_exported)));
        }
    }
    for (request, is_pushed, is_exported) in requests {
        read.drain(..).for_each(|file| evaluator.reach(file));
        evaluator.published.images |= is_pushed;
        evaluator.published.has_exported |= is_exported;
        evaluator.local_images.has_pushed |= is_pushed;
        dockerfile::build_if_shipped(evaluator, &request);
    }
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
    if chosen.is_empty() && named.is_none() {
        let is_tagged = |(_, target): &(&String, &Node)| !target.at(&["tags"]).items().is_empty();
        chosen.extend(definition.targets.iter().filter(is_tagged).map(|(name, _)| name.clone()));
    }
    chosen.sort();
    chosen.dedup();
    chosen
}
