//! An object on its way out through the overlays.

use super::target::Identity;
use super::{GENERATORS, MAX_DEPTH, Overlays, Patch, inline, patch};
use crate::eval::{CHECKOUT, Evaluator};
use crate::source::{Text, path};
use crate::syntax::dotenv;
use crate::syntax::yaml::{self, Node};

/// Each may make the object deeper.
const MAX_COPIES: usize = 16;
const STEPS_PER_LAYER: usize = 64;

/// `Null` if an overlay deletes it. It keeps its first name.
pub(crate) fn amended(evaluator: &mut Evaluator, object: &Node, chain: &[&str]) -> Node {
    let links = evaluator.root.links.clone();
    let identity =
        Identity { names: vec![object.str_at(&["metadata", "name"]).to_owned()], labels: Vec::new() };
    let mut walk = Walk { evaluator, overlays: &links.overlays, object: object.clone(), identity, copies: 0 };
    for (index, folder) in chain.iter().enumerate() {
        walk.pass(&[folder], chain[..index].last().copied());
    }
    walk.object
}

/// The ConfigMap that a generator in that file makes.
pub(crate) fn generated_config_map(evaluator: &mut Evaluator, generator: &Node, file: &str) -> Node {
    let listed = |key: &str| generator.at(&[key]).items().iter().filter_map(Node::text);
    let pairs = |text: &Text| dotenv::parse(text).into_iter().map(|line| (line.name, line.value));
    let folder = path::join(CHECKOUT, path::parent(file));
    let mut read = |name: &str| evaluator.peek(&path::join(&folder, name)).map(|content| content.text());
    let mut data: Vec<(String, Text)> = listed("literals").flat_map(pairs).collect();
    // In these files, quotes are a part of the value.
    let lines = listed("envs").filter_map(|name| read(name.as_str())).flat_map(|text| dotenv::parse(&text));
    data.extend(lines.map(|line| (line.name, line.written)));
    for name in listed("files").map(Text::as_str) {
        let (key, source) = name.split_once('=').unwrap_or((path::name(name), name));
        data.extend(read(source).map(|text| (key.to_owned(), text)));
    }
    let data = data.into_iter().map(|(key, value)| (key.as_str().into(), Node::String(value)));
    Node::Map(
        [
            ("kind".into(), Node::Plain("ConfigMap".into())),
            ("metadata".into(), Node::Map([("name".into(), generator.at(&["name"]).clone())].into())),
            ("data".into(), Node::Map(data.collect())),
        ]
        .into(),
    )
}

struct Walk<'w, 'a> {
    evaluator: &'w mut Evaluator<'a>,
    overlays: &'w Overlays,
    object: Node,
    identity: Identity<'w>,
    copies: usize,
}

impl Walk<'_, '_> {
    /// Passes the last of `open`, which holds a layer and the components inside one another.
    fn pass(&mut self, open: &[&str], came_from: Option<&str>) {
        let Some(layer) = open.last().and_then(|folder| self.overlays.layers.get(*folder)) else { return };
        let size = layer.components.len() + layer.patches.len() / 16 + layer.labels.len();
        if open.len() > MAX_DEPTH || !self.evaluator.spend(STEPS_PER_LAYER + size) {
            return;
        }
        // What a component brings in is out of reach for those before it.
        let own = layer.components.iter().position(|component| Some(component.as_str()) == came_from);
        for component in &layer.components[own.map_or(0, |own| own + 1)..] {
            if !open.contains(&component.as_str()) {
                self.pass(&[open, &[component]].concat(), None);
            }
        }
        for patch in &layer.patches {
            if patch.target.fits(&self.object, &self.identity) {
                self.apply(patch);
            }
        }
        let is_renamed = !layer.prefix.is_empty() || !layer.suffix.is_empty();
        let name = self.identity.names.last().filter(|_| is_renamed && self.identity.names.len() < MAX_DEPTH);
        self.identity.names.extend(name.map(|name| format!("{}{name}{}", layer.prefix, layer.suffix)));
        self.identity.labels.extend(&layer.labels);
    }

    fn apply(&mut self, patch: &Patch) -> Option<()> {
        let stream = self.evaluator.peek(&path::join(CHECKOUT, &patch.file))?.parsed(yaml::parse);
        let body = match patch.entry {
            None => stream.0.get(patch.document)?.root.clone(),
            Some((list, index)) => {
                let item = stream.first().at(&[list]).items().get(index)?;
                if list != GENERATORS {
                    yaml::parse(inline(item)?).0.get(patch.document)?.root.clone()
                } else if item.str_at(&["behavior"]) == "merge" {
                    generated_config_map(self.evaluator, item, &patch.file)
                } else {
                    self.object = generated_config_map(self.evaluator, item, &patch.file);
                    return Some(());
                }
            }
        };
        for operation in body.items() {
            let is_copy = operation.entry("from").is_some();
            self.copies += usize::from(is_copy);
            if !is_copy || self.copies <= MAX_COPIES {
                self.object = patch::operate(self.evaluator, &self.object, operation);
            }
        }
        if let Node::Map(_) = body {
            self.object = patch::merge(self.evaluator, &self.object, &body, "");
        }
        Some(())
    }
}
