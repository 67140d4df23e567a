//! What the files of one call define together: variables, functions, groups and targets.

use std::collections::BTreeMap;
use std::sync::Arc;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use rustc_hash::{FxHashMap, FxHashSet};

use super::expression::Scope;
use super::value;
use crate::eval::{Env, Evaluator, Interpreter};
use crate::source::{Span, Text, UNKNOWN, pattern};
use crate::syntax::hcl::Hcl;
use crate::syntax::yaml::Node;

/// The attributes of a target that bear on what is built.
const ATTRIBUTES: [&str; 11] = [
    "args",
    "call",
    "context",
    "contexts",
    "dockerfile",
    "dockerfile-inline",
    "inherits",
    "output",
    "platforms",
    "tags",
    "target",
];

pub(super) struct Definition<'e, 'a, 'f> {
    pub evaluator: &'e mut Evaluator<'a>,
    env: &'f Env,
    /// By kind and label, in the order of the files.
    blocks: FxHashMap<(&'f str, &'f str), Vec<(&'f Hcl, &'f Body)>>,
    globals: FxHashMap<&'f str, (&'f Hcl, &'f Expression)>,
    variables: FxHashMap<String, Node>,
    /// The labels of the `target` blocks that have been evaluated.
    expanded: FxHashSet<String>,
    /// Each with only its own attributes.
    pub targets: BTreeMap<String, Node>,
    /// A matrix is a group too.
    pub groups: BTreeMap<String, Vec<Text>>,
}

impl<'a> Interpreter<'a> for Definition<'_, 'a, '_> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

/// `upper`'s attributes replace those of `lower`, but for maps, which are merged. A null replaces nothing.
pub(super) fn overlay(lower: &Node, upper: &Node) -> Node {
    let given = |entries: &'_ Node| {
        entries.entries().iter().filter(|(_, value)| !value.is_null()).cloned().collect::<Vec<_>>()
    };
    let merged = given(upper).into_iter().map(|(name, value)| match value {
        Node::Map(_) => {
            let both = value::map(given(lower.at(&[name.as_str()])).into_iter().chain(given(&value)));
            (name, both)
        }
        _ => (name, value),
    });
    value::map(lower.entries().iter().cloned().chain(merged))
}

/// A target that is defined again also keeps what it inherited from.
fn amended(earlier: &Node, later: &Node) -> Node {
    let parents = [earlier, later].into_iter().flat_map(|target| target.at(&["inherits"]).items()).cloned();
    overlay(&overlay(earlier, later), &value::map([("inherits".into(), Node::List(parents.collect()))]))
}

impl<'e, 'a, 'f> Definition<'e, 'a, 'f> {
    /// `services` are the targets that Compose files define.
    pub fn load(
        evaluator: &'e mut Evaluator<'a>,
        env: &'f Env,
        services: BTreeMap<String, Node>,
        files: &'f [Arc<Hcl>],
    ) -> Self {
        let (blocks, globals, variables, expanded, groups) = Default::default();
        let mut definition =
            Self { evaluator, env, blocks, globals, variables, expanded, targets: services, groups };
        if !definition.targets.is_empty() {
            let all = definition.targets.keys().map(|name| name.as_str().into()).collect();
            definition.groups.insert("default".to_owned(), all);
        }
        let mut in_order = Vec::new();
        for file in files {
            definition
                .globals
                .extend(file.body.attributes().map(|global| (global.key.as_str(), (&**file, &global.value))));
            for block in file.body.blocks() {
                let key = (block.ident.as_str(), block.labels.first().map_or("", |label| label.as_str()));
                definition.blocks.entry(key).or_default().push((file, &block.body));
                in_order.push((key, &**file, &block.body));
            }
        }
        for ((kind, label), file, body) in in_order {
            if kind == "target" {
                definition.expand(label);
            } else if kind == "variable" {
                for check in body.get_blocks("validation") {
                    definition.note_other_uses(&check.body, &Scope::of(file));
                }
            } else if kind == "group" {
                let members = definition.attribute(body, "targets", &Scope::of(file));
                definition
                    .groups
                    .insert(label.to_owned(), value::texts(&members).into_iter().cloned().collect());
            }
        }
        definition
    }

    fn attribute(&mut self, body: &'f Body, name: &str, scope: &Scope<'f>) -> Node {
        body.get_attribute(name).map(|attribute| self.value(&attribute.value, scope)).unwrap_or_default()
    }

    fn blocks(&mut self, kind: &str, label: &str) -> Vec<(&'f Hcl, &'f Body)> {
        let found = self.blocks.get(&(kind, label)).cloned().unwrap_or_default();
        self.evaluator.spend(found.len());
        found
    }

    pub(super) fn function(&mut self, name: &str) -> Option<(&'f Hcl, &'f Body)> {
        self.blocks("function", name).pop()
    }

    /// The environment overrides only what a `variable` block declares.
    pub(super) fn variable(&mut self, name: &str, at: Span) -> Node {
        if let Some(known) = self.variables.get(name) {
            return known.clone();
        }
        let declarations = self.blocks("variable", name);
        let declared = |key: &str| {
            declarations.last().and_then(|&(file, body)| Some((file, &body.get_attribute(key)?.value)))
        };
        let value = match self.globals.get(name).copied().or(declared("default")) {
            Some((file, expression)) => self.value(expression, &Scope::of(file)),
            None if declarations.is_empty() => value::unknown(at, &format!("the value of `{name}`"), &[]),
            None if declared("type").is_some() => Node::Null,
            None => Node::String(Text::default()),
        };
        let value = match self.env.get(name).filter(|_| !declarations.is_empty()) {
            Some(given) => {
                let written = declared("type").map(|(file, kind)| file.written(hcl_edit::Span::span(kind)));
                converted(given, &value, written.unwrap_or_default().as_str().trim_matches('"'))
            }
            None => value,
        };
        self.variables.insert(name.to_owned(), value.clone());
        value
    }

    pub(super) fn own_attributes(&mut self, target: &str) -> Node {
        self.expand(target);
        let own = self.targets.get(target).map_or(&[][..], Node::entries);
        value::map(own.iter().cloned().chain([("name".into(), Node::String(target.into()))]))
    }

    fn expand(&mut self, label: &str) {
        if !self.expanded.insert(label.to_owned()) {
            return;
        }
        for (file, body) in self.blocks("target", label) {
            let matrix = self.attribute(body, "matrix", &Scope::of(file));
            let mut names = Vec::new();
            for row in self.rows(&matrix) {
                let scope = Scope { file, locals: row };
                let name = self.attribute(body, "name", &scope).text().cloned().unwrap_or(label.into());
                let own = value::map(ATTRIBUTES.map(|key| (key.into(), self.attribute(body, key, &scope))));
                let earlier = self.targets.entry(name.as_str().to_owned()).or_default();
                self.evaluator.spend(value::texts(earlier).len() + ATTRIBUTES.len());
                *earlier = amended(earlier, &own);
                self.note_other_uses(body, &scope);
                names.push(name);
            }
            if names.iter().any(|name| name != label) {
                self.groups.insert(label.to_owned(), names);
            }
        }
    }

    /// A fix that edits a variable may add to arguments, and must leave all else that is made from it as it was.
    fn note_other_uses(&mut self, body: &'f Body, scope: &Scope<'f>) {
        if !self.evaluator.transcribe {
            return;
        }
        for attribute in body.attributes().filter(|attribute| attribute.key.as_str() != "matrix") {
            let (key, value) = (attribute.key.as_str(), self.value(&attribute.value, scope));
            let glue = Text::from(if key == "args" { " " } else { "_" });
            let words = value::texts(&value)
                .into_iter()
                .map(|text| Text::join([key.into(), text.replace(" ", &glue)], "="));
            self.evaluator.note_command(&words.collect::<Vec<_>>());
        }
    }

    /// Every combination of a matrix's values. Without a matrix, that is one that binds nothing.
    fn rows(&mut self, matrix: &Node) -> Vec<Vec<(Text, Node)>> {
        let mut rows = vec![Vec::new()];
        for (depth, (name, values)) in matrix.entries().iter().enumerate() {
            let count = rows.len().saturating_mul(values.one_or_many().len());
            if !self.evaluator.spend(count.saturating_mul((depth + 1) * 2).min(u32::MAX as usize)) {
                return Vec::new();
            }
            let extended = |row: &Vec<(Text, Node)>| {
                let with = |value: &Node| [&row[..], &[(name.clone(), value.clone())]].concat();
                values.one_or_many().iter().map(with).collect::<Vec<_>>()
            };
            rows = rows.iter().flat_map(extended).collect();
        }
        rows
    }

    /// The targets that a name or a pattern stands for, through any groups.
    pub fn select(&mut self, wanted: &Text) -> Vec<String> {
        let (mut open, mut seen, mut found) = (vec![wanted.clone()], FxHashSet::default(), Vec::new());
        while let Some(next) = open.pop().filter(|_| self.evaluator.spend(1)) {
            let name = next.first_choice().as_str().to_owned();
            let name = if self.targets.contains_key(&name) { name } else { name.replace(UNKNOWN, "*") };
            if !seen.insert(name.clone()) {
                continue;
            }
            match self.groups.get(&name) {
                Some(members) => open.extend(members.iter().rev().cloned()),
                None if pattern::has_wildcard(&name) && self.evaluator.spend(self.targets.len()) => {
                    let fitting = self.targets.keys().filter(|own| pattern::matches(&name, own));
                    open.extend(fitting.rev().map(|own| own.as_str().into()));
                }
                None => found.extend(self.targets.contains_key(&name).then_some(name)),
            }
        }
        found
    }
}

/// A value from the environment takes the variable's type, or else that of its default.
fn converted(given: &Text, default: &Node, kind: &str) -> Node {
    let string = Node::String(given.clone());
    if given.known().is_none() {
        string
    } else if kind.starts_with("list") || kind.starts_with("set") {
        Node::List(given.split(',').filter(|_| !given.is_empty()).map(Node::String).collect())
    } else if kind == "bool" || matches!(default, Node::Plain(text) if text == "true" || text == "false") {
        value::boolean(matches!(given.as_str(), "1" | "t" | "T" | "true" | "TRUE" | "True"))
    } else if kind == "number" || matches!(default, Node::Plain(_)) {
        Node::Plain(given.clone())
    } else {
        string
    }
}
