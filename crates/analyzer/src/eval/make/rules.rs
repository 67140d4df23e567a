//! The rules that were read, and how to find those of a target.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Make;
use super::prerequisites::Prerequisites;
use super::variables::{Layer, Origin, Scope, Variables};
use super::words::Pattern;
use crate::source::{Gap, Span, Text, UNKNOWN};
use crate::syntax::make::Assignment;

const DEFAULT_SUFFIXES: &[&str] =
    &[".o", ".a", ".c", ".cc", ".C", ".cpp", ".s", ".S", ".y", ".l", ".h", ".sh"];

pub(super) type RuleId = usize;

pub(super) struct Rule {
    /// For a pattern rule, its targets; for a static pattern rule, its one pattern.
    pub patterns: Vec<String>,
    /// Expanded once, with the order-only ones after a `|`.
    pub prerequisites: Text,
    /// The same as names, once a target has needed them, if they do not depend on it.
    pub shared: Option<[Prerequisites; 2]>,
    pub recipe: Vec<RecipeLine>,
    pub double_colon: bool,
    pub expands_twice: bool,
    pub at: Option<Span>,
}

#[derive(Clone)]
pub(super) struct RecipeLine {
    pub text: Text,
    pub at: Option<Span>,
    /// The undecided conditional that the line is in.
    pub doubt: Option<Arc<Gap>>,
}

#[derive(Default)]
pub(super) struct Rules {
    pub all: Vec<Rule>,
    explicit: FxHashMap<String, Vec<RuleId>>,
    /// The makefile's pattern rules; after `finish`, the built-in ones follow.
    pub implicit: Vec<RuleId>,
    builtin: Vec<RuleId>,
    phony: FxHashSet<String>,
    suffixes: Vec<String>,
    target_variables: FxHashMap<String, Variables>,
    pattern_variables: Vec<(String, Variables)>,
    pub vpaths: Vec<(String, String)>,
}

/// The name under which make knows a file.
pub(super) fn plain(name: &str) -> &str {
    let mut rest = name;
    while let Some(shorter) =
        rest.strip_prefix("./").map(|rest| rest.trim_start_matches('/')).filter(|rest| !rest.is_empty())
    {
        rest = shorter;
    }
    rest
}

impl Rules {
    pub fn seal_builtin(&mut self) {
        self.builtin = std::mem::take(&mut self.implicit);
        self.suffixes = DEFAULT_SUFFIXES.iter().map(|&suffix| suffix.to_owned()).collect();
    }

    /// Turns suffix rules into pattern rules, and drops the pattern rules that a later one replaces.
    pub fn finish(&mut self, with_builtin: bool) {
        for from in &self.suffixes {
            for to in self.suffixes.iter().map(String::as_str).chain([""]) {
                let Some(&id) = self.explicit.get(&format!("{from}{to}")).and_then(|ids| ids.last()) else {
                    continue;
                };
                let Rule { recipe, at, .. } = &self.all[id];
                let (patterns, prerequisites) = (vec![format!("%{to}")], format!("%{from}").as_str().into());
                self.implicit.push(self.all.len());
                self.all.push(Rule {
                    patterns,
                    prerequisites,
                    shared: None,
                    recipe: recipe.clone(),
                    double_colon: false,
                    expands_twice: false,
                    at: *at,
                });
            }
        }
        let key = |id: RuleId| {
            (self.all[id].patterns.clone(), self.all[id].prerequisites.trim().as_str().to_owned())
        };
        let mut seen = FxHashSet::default();
        let mut kept: Vec<RuleId> =
            self.implicit.iter().rev().copied().filter(|&id| seen.insert(key(id))).collect();
        kept.reverse();
        let has_suffix = |id: &RuleId| {
            self.suffixes.iter().any(|suffix| self.all[*id].prerequisites.as_str().ends_with(suffix))
        };
        kept.extend(
            self.builtin
                .iter()
                .copied()
                .filter(has_suffix)
                .filter(|&id| with_builtin && seen.insert(key(id))),
        );
        kept.retain(|&id| !self.all[id].recipe.is_empty());
        self.implicit = kept;
    }

    pub fn of(&self, target: &str) -> &[RuleId] {
        self.explicit.get(target).map_or(&[], Vec::as_slice)
    }

    pub fn is_target(&self, name: &str) -> bool {
        self.explicit.contains_key(name) || self.is_phony(name)
    }

    /// Make takes such a file to exist when it chooses a pattern rule.
    pub fn mentions(&self, name: &str) -> bool {
        self.is_target(name) || self.target_variables.contains_key(name)
    }

    pub fn is_phony(&self, name: &str) -> bool {
        self.phony.contains(name)
    }

    pub fn has_recipe(&self, target: &str) -> bool {
        self.of(plain(target)).iter().any(|&id| !self.all[id].recipe.is_empty())
    }

    /// Whether a pattern rule names the unknown part of a target itself, and needs only what is known.
    pub fn has_pattern_with_unknown(&self, target: &str) -> bool {
        let rules = self.implicit.iter().map(|&rule| &self.all[rule]);
        let mut patterns =
            rules.filter(|rule| rule.prerequisites.known().is_some()).flat_map(|rule| &rule.patterns);
        patterns.any(|pattern| Pattern::new(pattern).stem(target).is_some_and(|stem| !stem.contains(UNKNOWN)))
    }

    pub fn is_empty(&self) -> bool {
        self.explicit.is_empty()
    }

    pub fn goals(&self) -> FxHashSet<String> {
        self.explicit.keys().cloned().collect()
    }

    pub fn image_goals(&self) -> Vec<String> {
        let builds_image = |&id: &RuleId| {
            self.all[id].recipe.iter().any(|line| crate::tools::docker::mentions_build(line.text.as_str()))
        };
        let mut goals: Vec<String> = self
            .explicit
            .iter()
            .filter(|(_, ids)| ids.iter().any(builds_image))
            .map(|(name, _)| name.clone())
            .collect();
        goals.sort();
        goals
    }

    /// The first rule that links a program which is not named as a test.
    pub fn first_link(&self) -> Option<Span> {
        let links = |line: &RecipeLine| {
            let code = line.text.as_str();
            code.contains("-o $@")
                && !code.contains(" -c ")
                && ["CC", "CXX", "LD)", "gcc", "g++", "clang"].iter().any(|name| code.contains(name))
        };
        let programs = self
            .explicit
            .iter()
            .filter(|(name, _)| !name.contains(['.', '/']) && !crate::roots::is_development_file(name));
        programs
            .flat_map(|(_, ids)| ids)
            .filter(|&&id| self.all[id].recipe.iter().any(links))
            .min()
            .and_then(|&id| self.all[id].at)
    }

    pub fn add_vpath(&mut self, arguments: &str) {
        let mut words = arguments.split([' ', '\t', ':']).filter(|word| !word.is_empty()).peekable();
        let pattern = words.next();
        if words.peek().is_none() {
            self.vpaths.retain(|(existing, _)| pattern.is_some_and(|pattern| pattern != existing));
        }
        self.vpaths.extend(words.map(|folder| (pattern.unwrap_or_default().to_owned(), folder.to_owned())));
    }

    /// The variables that a target sees, given those of the target that needs it.
    pub fn scope_of(&self, target: &str, outer: Scope) -> Scope {
        let mut matching: Vec<_> = self
            .pattern_variables
            .iter()
            .filter(|(pattern, _)| Pattern::new(pattern).stem(target).is_some())
            .collect();
        matching.sort_by_key(|(pattern, _)| pattern.len());
        let layers =
            matching.into_iter().map(|(_, variables)| variables).chain(self.target_variables.get(target));
        let has_private =
            outer.as_ref().is_some_and(|layer| layer.variables.values().any(|variable| variable.private));
        // Only the innermost layer shows its private variables.
        let outer =
            if has_private { Some(Rc::new(Layer { variables: Variables::default(), outer })) } else { outer };
        layers.fold(outer, |outer, variables| Some(Rc::new(Layer { variables: variables.clone(), outer })))
    }
}

impl Make<'_, '_> {
    pub(super) fn add_rule(&mut self, targets: &[Text], prerequisites: &Text, double_colon: bool) -> RuleId {
        self.evaluator.spend(targets.len());
        let names: Vec<&str> =
            targets.iter().map(|target| plain(target.as_str().trim_end_matches('&'))).collect();
        let id = self.rules.all.len();
        let (patterns, prerequisites) =
            match prerequisites.split_once(':').filter(|(pattern, _)| pattern.as_str().contains('%')) {
                Some((pattern, rest)) => (vec![plain(pattern.as_str().trim()).to_owned()], rest),
                None => (
                    names.iter().filter(|name| name.contains('%')).map(|&name| name.to_owned()).collect(),
                    prerequisites.clone(),
                ),
            };
        if names.iter().any(|name| name.contains('%')) {
            self.rules.implicit.push(id);
        }
        for name in names.into_iter().filter(|name| !name.contains('%')) {
            let listed =
                || prerequisites.possible_words().into_iter().map(|word| plain(word.as_str()).to_owned());
            match name {
                ".POSIX" => self.define("CFLAGS", "-O1".into(), true, Origin::Default),
                ".PHONY" => self.rules.phony.extend(listed()),
                ".SUFFIXES" if prerequisites.trim().is_empty() => self.rules.suffixes.clear(),
                ".SUFFIXES" => self.rules.suffixes.extend(listed().take(64)),
                _ => self.rules.explicit.entry(name.to_owned()).or_default().push(id),
            }
            let has_default = self.globals.get(".DEFAULT_GOAL").is_some_and(|goal| !goal.value.is_empty());
            if !has_default && (!name.starts_with('.') || name.contains('/')) {
                self.define(".DEFAULT_GOAL", name.into(), false, Origin::File);
            }
        }
        let expands_twice = self.rules.is_target(".SECONDEXPANSION");
        let at = targets.first().and_then(Text::span).map(|_| self.at);
        self.rules.all.push(Rule {
            patterns,
            prerequisites,
            shared: None,
            recipe: Vec::new(),
            double_colon,
            expands_twice,
            at,
        });
        id
    }

    pub(super) fn add_target_variable(&mut self, targets: &[Text], assignment: &Assignment) {
        for name in targets.iter().map(|target| plain(target.as_str())) {
            if name.contains('%') {
                let mut variables = Variables::default();
                self.assign_locally(assignment, &mut variables);
                self.rules.pattern_variables.push((name.to_owned(), variables));
            } else {
                let mut variables = self.rules.target_variables.remove(name).unwrap_or_default();
                self.assign_locally(assignment, &mut variables);
                self.rules.target_variables.insert(name.to_owned(), variables);
            }
        }
    }
}
