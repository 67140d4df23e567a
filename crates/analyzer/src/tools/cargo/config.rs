//! Cargo's configuration: which files it finds, and what they say together.

use std::sync::Arc;

use crate::eval::{Command, Evaluator};
use crate::source::{Text, path};
use crate::syntax::toml::{self, Node, Toml};

const MAX_INCLUDE_DEPTH: usize = 8;

pub(super) struct Layer {
    /// Where the file is on the disk; empty for a `--config` value.
    pub place: String,
    pub toml: Arc<Toml>,
}

/// Weakest first.
pub(super) struct Config {
    pub layers: Vec<Layer>,
}

pub(super) fn read_toml(evaluator: &mut Evaluator, place: &str, command: &Command) -> Option<Arc<Toml>> {
    let content = evaluator.read(place)?;
    let parsed = content.parsed(toml::parse);
    if let Some(file) = content.file() {
        evaluator.reach(file.id);
        evaluator.syntax_errors(&parsed.errors, command.at);
    } else if let Some(start) = content.text().span() {
        // The build has edited it.
        let is_same = path::name(evaluator.project.file(start.file).path()) == path::name(place);
        is_same.then(|| evaluator.reach(start.file));
    }
    Some(parsed)
}

pub(super) fn home(command: &Command) -> String {
    let user = command.env.get("HOME").map_or("/root", Text::as_str);
    command.env.get("CARGO_HOME").map_or(path::join(user, ".cargo"), |home| command.path(home))
}

impl Config {
    /// Looks in Cargo's home, and in `.cargo` of each folder in `from` and above it.
    pub fn discover(evaluator: &mut Evaluator, command: &Command, from: &[&str], overrides: &[Text]) -> Self {
        let mut folders = vec![home(command)];
        for start in from {
            let mut above: Vec<String> =
                path::ancestors(start).map(|folder| path::join(folder, ".cargo")).collect();
            above.retain(|folder| !folders.contains(folder));
            folders.extend(above.into_iter().rev());
        }
        let mut config = Self { layers: Vec::new() };
        for folder in folders {
            // The older name wins where both exist.
            _ = ["config", "config.toml"]
                .iter()
                .any(|name| config.add(evaluator, command, &path::join(&folder, name), 0));
        }
        for given in overrides {
            if !config.add(evaluator, command, &command.path(given), 0) {
                config.layers.push(Layer { place: String::new(), toml: Arc::new(toml::parse(given)) });
            }
        }
        config
    }

    fn add(&mut self, evaluator: &mut Evaluator, command: &Command, place: &str, depth: usize) -> bool {
        let Some(toml) = read_toml(evaluator, place, command) else { return false };
        let includes =
            toml.root.get(&["include"]).filter(|_| depth < MAX_INCLUDE_DEPTH).map_or(&[][..], Node::items);
        for included in includes.iter().filter_map(|item| item.get(&["path"]).unwrap_or(item).text()) {
            self.add(evaluator, command, &path::join(path::parent(place), included.as_str()), depth + 1);
        }
        self.layers.push(Layer { place: place.to_owned(), toml });
        true
    }

    /// Whether a config that the build itself wrote may set flags in a part that is unknown, or can't be parsed.
    pub fn may_hide_flags(&self, evaluator: &mut Evaluator) -> bool {
        self.layers.iter().any(|layer| {
            evaluator.peek(&layer.place).is_some_and(|content| {
                content.file().is_none()
                    && content.as_str().contains("rustflags")
                    && (!layer.toml.errors.is_empty() || content.as_str().contains(crate::source::UNKNOWN))
            })
        })
    }

    pub fn all<'c>(&'c self, keys: &[&str]) -> impl Iterator<Item = &'c Node> {
        self.layers.iter().filter_map(|layer| layer.toml.root.get(keys))
    }

    /// A single value, which the environment overrides.
    pub fn value(&self, command: &Command, keys: &[&str]) -> Option<Text> {
        let strongest = || self.all(keys).last().and_then(|node| node.items().first().unwrap_or(node).text());
        command.env.get(&variable_name(keys)).or_else(strongest).cloned()
    }

    /// A list of words. Arrays add up, a string replaces, and the environment comes last.
    pub fn words(&self, command: &Command, keys: &[&str]) -> Vec<Text> {
        let mut words = Vec::new();
        for node in self.all(keys) {
            match node.text() {
                Some(string) => words = string.words().collect(),
                None => words.extend(node.items().iter().filter_map(Node::text).cloned()),
            }
        }
        words.extend(command.env.get(&variable_name(keys)).iter().flat_map(|value| value.words()));
        words
    }
}

fn variable_name(keys: &[&str]) -> String {
    format!("CARGO_{}", keys.join("_")).to_uppercase().replace(['-', '.'], "_")
}
