//! Which flags reach rustc. Of four tiers, the first that applies is used alone.

use cfg_expr::{Expression, Predicate, targets};

use super::chores;
use super::config::Config;
use crate::edit::{Site, Statement};
use crate::eval::disk::{Entry, Found};
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator};
use crate::facts::{Cause, DeadFlag, Outcome};
use crate::source::{Span, Text, UNKNOWN, path};
use crate::syntax::toml::{self, Kind, Node};
use crate::tools::rustc::FORCE;

/// Asking whether git would ignore a new file looks on disk in each folder above it.
const STEPS_PER_IGNORE_FILE: usize = 64;
const ENCODED: &str = "CARGO_ENCODED_RUSTFLAGS";
const PLAIN: &str = "RUSTFLAGS";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tier {
    Variable(&'static str),
    Target,
    Build,
}

pub(super) struct Flags {
    pub tier: Tier,
    pub words: Vec<Text>,
}

impl Flags {
    pub fn of(command: &Command, config: &Config, triple: &str) -> Self {
        if let Some(encoded) = command.env.get(ENCODED) {
            return Self {
                tier: Tier::Variable(ENCODED),
                words: encoded.split('\u{1f}').filter(|word| !word.is_empty()).collect(),
            };
        }
        if let Some(plain) = command.env.get(PLAIN) {
            return Self { tier: Tier::Variable(PLAIN), words: plain.words().collect() };
        }
        let mut words = config.words(command, &["target", triple, "rustflags"]);
        // Whatever target a script works out, it sets the variable for the one that it builds.
        let for_any = command.env.iter().filter(|(name, _)| {
            name.contains(UNKNOWN) && name.starts_with("CARGO_TARGET_") && name.ends_with("_RUSTFLAGS")
        });
        words.extend(for_any.flat_map(|(_, value)| value.words()));
        // xx-cargo hands this on as the variable for its target.
        let handed_on = command.env.get("XX_RUSTFLAGS").filter(|_| command.program() == "xx-cargo");
        words.extend(handed_on.iter().flat_map(|value| value.words()));
        let mut conditions: Vec<&str> = config
            .all(&["target"])
            .flat_map(Node::entries)
            .map(|(key, _)| key.as_str())
            .filter(|key| cfg_holds(key, triple))
            .collect();
        conditions.sort_unstable();
        conditions.dedup();
        words.extend(
            conditions
                .into_iter()
                .flat_map(|condition| config.words(command, &["target", condition, "rustflags"])),
        );
        if words.is_empty() {
            Self { tier: Tier::Build, words: config.words(command, &["build", "rustflags"]) }
        } else {
            Self { tier: Tier::Target, words }
        }
    }
}

/// Whether a key under `[target]` stands for some build for Linux. A variable would hide its flags there too.
pub(super) fn is_for_linux(key: &str) -> bool {
    if !key.starts_with("cfg(") {
        return Target::of_triple(key).is_some_and(|target| !matches!(target, Target::NotLinux));
    }
    let mut all = targets::ALL_BUILTINS.iter().filter(|target| target.os == Some(targets::Os::linux));
    all.any(|target| cfg_holds(key, target.triple.as_str()))
}

/// Cargo asks rustc without the profile, so `debug_assertions` holds in a release build too.
fn cfg_holds(key: &str, triple: &str) -> bool {
    let Some((expression, target)) = key
        .starts_with("cfg(")
        .then(|| Expression::parse(key).ok())
        .flatten()
        .zip(targets::get_builtin_target_by_triple(triple))
    else {
        return key.replace(' ', "") == "cfg(all())";
    };
    expression.eval(|predicate| match predicate {
        Predicate::Target(wanted) => wanted.matches(target),
        Predicate::TargetFeature(feature) => {
            matches!(*feature, "sse" | "sse2" | "fxsr") && triple.starts_with("x86_64")
                || *feature == "neon" && triple.starts_with("aarch64")
        }
        Predicate::DebugAssertions => true,
        _ => false,
    })
}

/// What is needed to say why a build lacks the flag, and where it would win.
pub(super) struct Surroundings<'s> {
    pub command: &'s Command,
    pub config: &'s Config,
    /// The folder of the workspace's manifest.
    pub workspace: &'s str,
    pub manifest: Option<&'s Node>,
}

impl Surroundings<'_> {
    pub fn unforced(&self, evaluator: &mut Evaluator, flags: &Flags) -> Outcome {
        let command = self.command;
        let written =
            flags.words.iter().filter_map(|word| word.first_choice().span().or(word.span())).next_back();
        let (at, how) = match flags.tier {
            Tier::Variable(name) => (
                command.env.get(name).and_then(|value| value.first_choice().extent(..).or(value.span())),
                format!("{name} lacks the flag, and replaces every flag from Cargo's config"),
            ),
            Tier::Target => (written, "the flags for this target lack it, and no others count".to_owned()),
            Tier::Build => (written, "these flags lack it".to_owned()),
        };
        let cause =
            if at.is_some() || flags.tier != Tier::Build { Cause::Setting(how) } else { Cause::Default };
        let at = at.or(written).unwrap_or(command.place_of_program());
        let mut sites: Vec<Site> = if flags.tier == Tier::Variable(ENCODED) {
            Vec::new()
        } else {
            Site::around(&flags.words).collect()
        };
        sites.extend(
            evaluator
                .default_sites
                .iter()
                .filter(|(place, _)| Some(*place) == written)
                .map(|(_, site)| site.clone()),
        );
        if flags.tier == Tier::Build && flags.words.is_empty() {
            sites.extend(self.config_site(evaluator));
        }
        if flags.tier != Tier::Variable(ENCODED) && flags.words.is_empty() && command.argv[0].span().is_some()
        {
            sites.push(Site::variable_for(evaluator, command, PLAIN, ""));
        }
        let dead =
            self.dead_flag(evaluator, flags).or_else(|| evaluator.dead_flag(FORCE, command.at, &command.env));
        Outcome::lost(at, cause, sites, dead)
    }

    /// `[build] rustflags`, in the nearest config of the project or in a new one that this build would see.
    fn config_site(&self, evaluator: &mut Evaluator) -> Option<Site> {
        for layer in
            self.config.layers.iter().rev().filter(|layer| path::name(path::parent(&layer.place)) == ".cargo")
        {
            let Found::Here(Entry::Source(path)) = evaluator.find(&layer.place) else { continue };
            let anchor = evaluator.project.open(&path)?.head();
            return Some(Site::statement(
                match layer.toml.root.get(&["build", "rustflags"]).and_then(|empty| empty.span) {
                    Some(empty) => Statement::EmptyArray(empty),
                    None => Statement::CargoConfig {
                        path,
                        header: layer.toml.root.get(&["build"]).and_then(|table| table.span),
                        anchor,
                    },
                },
            ));
        }
        let folder = if path::below(self.workspace, &self.command.cwd).is_some() {
            self.workspace
        } else {
            &self.command.cwd
        };
        let place = path::join(folder, ".cargo/config.toml");
        let is_whole_copy = evaluator.project_path(folder).is_some_and(|own| {
            evaluator.image.is_none() || evaluator.project.has(&path::join(&own, "Cargo.toml"))
        });
        // A step that adds a table to that file would then repeat one.
        let is_written_by_build =
            evaluator.find(&place).is_here() || chores::change_config(evaluator, self.command, folder);
        evaluator.spend(STEPS_PER_IGNORE_FILE * path::ancestors(folder).count());
        let path = evaluator
            .project_path(&place)
            .filter(|_| is_whole_copy && !is_written_by_build)
            .filter(|path| evaluator.project.would_add(path) && evaluator.would_see(&place))?;
        Some(Site::statement(Statement::CargoConfig { path, header: None, anchor: self.command.at }))
    }

    fn dead_flag(&self, evaluator: &mut Evaluator, flags: &Flags) -> Option<DeadFlag> {
        let is_live =
            |at: Span| flags.words.iter().any(|word| word.extent(..).is_some_and(|live| live.contains(at)));
        let in_config = self
            .config
            .layers
            .iter()
            .flat_map(|layer| mentions(&layer.toml.root, &mut Vec::new()))
            .find(|(_, at)| !is_live(*at));
        if let Some((keys, at)) = in_config {
            let why = match keys.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["target", _, "rustflags"] if !matches!(flags.tier, Tier::Variable(_)) => {
                    "this table does not match the target"
                }
                ["build", "rustflags"] | ["target", _, "rustflags"] => "so this never reaches rustc",
                _ => "Cargo does not take rustc's flags from this key",
            };
            return Some(DeadFlag::new(at, why));
        }
        if let Some((_, at)) = self.manifest.and_then(|manifest| {
            mentions(manifest, &mut Vec::new())
                .into_iter()
                .find(|(keys, _)| !keys.contains(&"metadata".to_owned()))
        }) {
            return Some(DeadFlag::new(at, "Cargo.toml has no such setting, so this does nothing"));
        }
        let Found::Here(Entry::Source(manifest)) = evaluator.find(&path::join(self.workspace, "Cargo.toml"))
        else {
            return None;
        };
        let beside = path::ancestors(path::parent(&manifest))
            .find_map(|folder| evaluator.project.open(&path::join(folder, ".cargo/config.toml")))?;
        let (_, at) = mentions(&beside.parsed(toml::parse).root, &mut Vec::new())
            .into_iter()
            .find(|(_, at)| !is_live(*at))?;
        let why = if evaluator.image.is_some() {
            "this file is not where Cargo looks in the image"
        } else {
            "Cargo looks for its config from the working folder, and does not find this one"
        };
        Some(DeadFlag::new(at, why))
    }
}

/// Every place in a document that names the flag, with the keys that lead there.
fn mentions(node: &Node, keys: &mut Vec<String>) -> Vec<(Vec<String>, Span)> {
    let find = |text: &Text| {
        text.as_str()
            .find(FORCE)
            .filter(|at| !text.as_str()[*at..].contains("=n"))
            .and_then(|at| text.extent(at..at + FORCE.len()))
    };
    match &node.kind {
        Kind::String(text) | Kind::Scalar(text) => {
            find(text).map(|at| (keys.clone(), at)).into_iter().collect()
        }
        Kind::Array(items) => items.iter().flat_map(|item| mentions(item, keys)).collect(),
        Kind::Table(entries) => {
            let mut found = Vec::new();
            for (key, value) in entries {
                keys.push(key.to_string());
                found.extend(find(key).map(|at| (keys.clone(), at)));
                found.extend(mentions(value, keys));
                keys.pop();
            }
            found
        }
    }
}
