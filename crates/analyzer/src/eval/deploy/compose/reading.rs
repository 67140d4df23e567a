//! From files to services: overrides, `extends` and `include`.

use rustc_hash::FxHashSet;

use super::interpolation::interpolate;
use super::service::Service;
use super::stack::Stack;
use super::{is_compose_file, is_named_for_production};
use crate::eval::{Env, Evaluator};
use crate::roots::is_development_file;
use crate::source::{Text, path};
use crate::syntax::dotenv;
use crate::syntax::yaml::{self, Node};

const MAX_EXTENDS: usize = 8;

pub(super) fn document(evaluator: &mut Evaluator, file: &str) -> Node {
    let Some(content) = evaluator.read(file) else { return Node::Null };
    let stream = content.parsed(yaml::parse);
    if let Some(file) = content
        .file()
        .filter(|file| !["{{", "{%", ": @", "- @"].iter().any(|blank| file.content().contains(blank)))
    {
        evaluator.syntax_errors(
            stream.0.iter().find_map(|document| document.error.clone()).as_slice(),
            file.head(),
        );
    }
    stream.first().clone()
}

pub(super) fn read_variables(evaluator: &mut Evaluator, file: &str, host: &Env) -> Vec<(String, Text)> {
    let (mut known, mut all) = (host.clone(), Vec::new());
    for line in evaluator.peek(file).iter().flat_map(|content| dotenv::parse(&content.text())) {
        let value = if line.is_literal { line.value } else { interpolate(&line.value, &known) };
        if evaluator.spend_on(&value) {
            known.set(&line.name, value.clone());
            all.push((line.name, value));
        }
    }
    all
}

/// With those of the included files that are no roots of their own.
pub(super) fn services(evaluator: &mut Evaluator, stack: &Stack) -> Vec<Service> {
    let (mut all, mut open) = own_services(evaluator, stack);
    let mut seen = FxHashSet::default();
    while let Some(other) = open.pop() {
        let is_aside = evaluator.is_test_path(&other) || is_development_file(path::name(&other));
        if !is_aside && !is_compose_file(&other) && seen.insert(other.clone()) {
            let Some(other) = Stack::around(evaluator, &other, &stack.host) else { continue };
            let (services, included) = own_services(evaluator, &other);
            all.extend(services);
            open.extend(included);
        }
    }
    all
}

/// Also gives the files that it includes.
fn own_services(evaluator: &mut Evaluator, stack: &Stack) -> (Vec<Service>, Vec<String>) {
    let (mut all, mut awaited, mut project_name) = (Vec::<Service>::new(), Vec::new(), None);
    let mut included = Vec::new();
    for file in &stack.files {
        let document = document(evaluator, file);
        for item in document.at(&["include"]).items() {
            // Several files that are laid over one another are not followed.
            let named = item.text().or(item.text_at(&["path"]));
            included.extend(named.map(|name| path::join(&stack.folder, name.as_str())));
        }
        project_name = document.text_at(&["name"]).cloned().or(project_name);
        for (name, node) in document.at(&["services"]).entries() {
            let layers = with_extended(evaluator, file, &stack.folder, node);
            let size = |node: &Node| {
                1 + node.items().len() + node.entries().len() + node.text().map_or(0, Text::len) / 16
            };
            if !evaluator.spend(
                all.len() / 4
                    + layers
                        .iter()
                        .flat_map(|(_, layer)| layer.entries())
                        .map(|(_, value)| size(value))
                        .sum::<usize>(),
            ) {
                break;
            }
            let waits_for_end =
                |(_, need): &&(Text, Node)| need.str_at(&["condition"]) == "service_completed_successfully";
            awaited.extend(
                node.at(&["depends_on"])
                    .entries()
                    .iter()
                    .filter(waits_for_end)
                    .map(|(name, _)| name.to_string()),
            );
            match all.iter_mut().find(|service| *name == *service.name) {
                Some(service) => {
                    service.layers.extend(layers);
                    apply_merge_tags(evaluator, &mut service.layers);
                }
                None => all.push(Service {
                    name: name.to_string(),
                    at: evaluator.visit(name.span()),
                    layers,
                    host: stack.host.clone(),
                    is_awaited: false,
                    is_for_developers: false,
                }),
            }
        }
    }
    let is_for_developers = project_name.is_some_and(|name| {
        let name = name.as_str().replace('_', "-");
        name.ends_with("-dev")
            || ["-dev-env", "-dev-services", "-dev-stack"].iter().any(|part| name.contains(part))
    }) && !is_named_for_production(&stack.name);
    for service in &mut all {
        (service.is_awaited, service.is_for_developers) =
            (awaited.contains(&service.name), is_for_developers);
    }
    (all, included)
}

/// `!override` on a key of the last layer drops what the others say there, and `!reset` drops its own value too.
fn apply_merge_tags(evaluator: &Evaluator, layers: &mut [(String, Node)]) {
    let Some((_, last)) = layers.last().cloned() else { return };
    for (key, span) in last.entries().iter().filter_map(|(key, _)| Some((key, key.exact_span()?))) {
        let file = evaluator.project.file(span.file);
        let value = file.content()[span.range().end..].trim_start_matches([':', ' ']);
        let affected = match value.split_ascii_whitespace().next() {
            Some("!reset") => layers.len(),
            Some("!override") => layers.len() - 1,
            _ => 0,
        };
        for (_, layer) in &mut layers[..affected] {
            *layer =
                Node::Map(layer.entries().iter().filter(|(own, _)| own != key.as_str()).cloned().collect());
        }
    }
}

fn with_extended(evaluator: &mut Evaluator, file: &str, folder: &str, node: &Node) -> Vec<(String, Node)> {
    let (mut file, mut folder, mut node) = (file.to_owned(), folder.to_owned(), node.clone());
    let mut layers = Vec::new();
    while !node.is_null() && layers.len() < MAX_EXTENDS {
        layers.insert(0, (folder.clone(), node.clone()));
        let Some(parent) = node.text_at(&["extends"]).or(node.text_at(&["extends", "service"])).cloned()
        else {
            break;
        };
        if let Some(other) = node.text_at(&["extends", "file"]) {
            file = path::join(&folder, other.as_str());
            folder = path::parent(&file).to_owned();
        }
        node = document(evaluator, &file).at(&["services", parent.as_str()]).clone();
    }
    layers
}
