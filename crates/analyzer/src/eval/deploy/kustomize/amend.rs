//! An object on its way out through the overlays.

use super::target::Identity;
use super::{GENERATORS, MAX_DEPTH, Overlays, Patch, inline, patch};
use crate::eval::{CHECKOUT, Evaluator};
use crate::source::{Text, path};
use crate::syntax::dotenv;
use crate::syntax::yaml::{self, Node};

/// The lists of a container whose items a JSON patch may name by their positions.
const INDEXED: [&str; 3] = ["args", "command", "env"];

pub(crate) struct Amended {
    /// `Null` if an overlay deletes it. It keeps its first name.
    pub object: Node,
    /// The lists in which a new item would move what a patch names.
    pub counted: Vec<&'static str>,
}

pub(crate) fn amended(evaluator: &mut Evaluator, object: &Node, chain: &[&str]) -> Amended {
    let links = evaluator.root.links.clone();
    let identity =
        Identity { names: vec![object.str_at(&["metadata", "name"]).to_owned()], labels: Vec::new() };
    let mut walk =
        Walk { evaluator, overlays: &links.overlays, object: object.clone(), identity, counted: Vec::new() };
    for (index, folder) in chain.iter().enumerate() {
        walk.pass(folder, chain[..index].last().copied(), 0);
    }
    Amended { object: walk.object, counted: walk.counted }
}

/// The ConfigMap that a generator in that file makes.
pub(crate) fn generated_config_map(evaluator: &mut Evaluator, generator: &Node, file: &str) -> Node {
    let listed = |key: &str| generator.at(&[key]).items().iter().filter_map(Node::text);
    let pairs = |text: &Text| dotenv::parse(text).into_iter().map(|line| (line.name, line.value));
    let folder = path::join(CHECKOUT, path::parent(file));
    let mut read = |name: &str| evaluator.peek(&path::join(&folder, name)).map(|content| content.text());
    let mut data: Vec<(String, Text)> = listed("literals").flat_map(pairs).collect();
    data.extend(listed("envs").filter_map(|name| read(name.as_str())).flat_map(|text| pairs(&text)));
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
    counted: Vec<&'static str>,
}

impl Walk<'_, '_> {
    /// An object that a component brings in is out of reach for the components before that one.
    fn pass(&mut self, folder: &str, came_from: Option<&str>, depth: usize) {
        let Some(layer) = self.overlays.layers.get(folder) else { return };
        if depth > MAX_DEPTH || !self.evaluator.spend(1 + layer.patches.len() / 16 + layer.labels.len()) {
            return;
        }
        let own = layer.components.iter().position(|component| Some(component.as_str()) == came_from);
        for component in &layer.components[own.map_or(0, |own| own + 1)..] {
            self.pass(component, None, depth + 1);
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
            let mut steps =
                operation.str_at(&["path"]).split('/').skip_while(|step| *step != "containers").skip(2);
            let (list, is_by_position) = (steps.next(), steps.next().is_some_and(|step| step != "-"));
            let counted = INDEXED.into_iter().find(|known| is_by_position && list == Some(known));
            self.counted.extend(counted.filter(|list| !self.counted.contains(list)));
        }
        self.object = match &body {
            Node::List(operations) => (operations.iter()).fold(self.object.clone(), |object, operation| {
                patch::operate(self.evaluator, &object, operation)
            }),
            _ => patch::merge(self.evaluator, &self.object, &body, ""),
        };
        Some(())
    }
}
