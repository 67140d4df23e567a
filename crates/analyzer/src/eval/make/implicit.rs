//! The search for a pattern rule, and for files along `vpath`.

use std::rc::Rc;

use super::Make;
use super::prerequisites::Prerequisites;
use super::recipes::Automatic;
use super::rules::{RuleId, plain};
use super::words::{self, Pattern};
use crate::source::{Text, path, pattern};

/// How many pattern rules in a row may lead to a target.
const MAX_CHAIN: usize = 3;
/// A shared list is not copied, and at most searched.
const NAMES_PER_STEP: usize = 32;

/// A rule, as it applies to one target.
pub(super) struct Match {
    pub rule: RuleId,
    pub stem: String,
    pub prerequisites: Prerequisites,
    pub order_only: Prerequisites,
}

impl Make<'_, '_> {
    /// Where a file is, here or along `vpath`.
    pub(super) fn locate(&mut self, name: &str) -> Option<String> {
        if self.find(name).is_here() {
            return Some(name.to_owned());
        }
        let matching =
            self.rules.vpaths.iter().filter(|(pattern, _)| Pattern::new(pattern).stem(name).is_some());
        let mut folders: Vec<String> = matching.map(|(_, folder)| folder.clone()).collect();
        folders.extend(
            self.value("VPATH")
                .as_str()
                .split([' ', ':'])
                .filter(|folder| !folder.is_empty())
                .map(str::to_owned),
        );
        let mut candidates = folders.iter().map(|folder| format!("{}/{name}", folder.trim_end_matches('/')));
        candidates.find(|candidate| self.find(candidate).is_here() || self.rules.has_recipe(candidate))
    }

    /// Applies a rule to a target. A pattern without a slash matches the name alone, and `folder` is the rest.
    pub(super) fn apply(&mut self, rule: RuleId, target: &str, folder: &str, stem: &str) -> Match {
        let shared = self.rules.all[rule].shared.clone();
        let [prerequisites, order_only] = shared.unwrap_or_else(|| self.list(rule, target, folder, stem));
        self.evaluator.spend(1 + prerequisites.count() / NAMES_PER_STEP);
        Match { rule, stem: format!("{folder}{stem}"), prerequisites, order_only }
    }

    /// The normal and the order-only prerequisites.
    fn list(&mut self, rule: RuleId, target: &str, folder: &str, stem: &str) -> [Prerequisites; 2] {
        let mut listed = self.rules.all[rule].prerequisites.clone();
        let has_stem = !self.rules.all[rule].patterns.is_empty();
        let expands = self.rules.all[rule].expands_twice && listed.as_str().contains('$');
        let is_same_for_all = !has_stem && !expands && !pattern::has_wildcard(listed.as_str());
        if expands {
            let automatic = Automatic {
                target: target.to_owned(),
                stem: format!("{folder}{stem}"),
                prerequisites: Prerequisites::default(),
                order_only: Prerequisites::default(),
            };
            let outer = self.automatic.replace(Rc::new(automatic));
            listed = self.expand(&if has_stem {
                words::map(&listed, &mut |word| words::fill(&word, &stem.into()))
            } else {
                listed
            });
            self.automatic = outer;
        }
        let (normal, order_only) = listed.split_once('|').unwrap_or((listed, Text::default()));
        let lists = [normal, order_only].map(|list| {
            let mut names = Vec::new();
            for word in list.possible_words() {
                if has_stem && word.as_str().contains('%') {
                    names.push(Text::join([folder.into(), words::fill(&word, &stem.into())], ""));
                } else if pattern::has_wildcard(word.as_str()) {
                    names.extend(
                        self.evaluator
                            .glob(&self.options.folder, word.as_str())
                            .iter()
                            .map(|found| found.as_str().into()),
                    );
                } else {
                    names.push(word.sub(plain(word.as_str())));
                }
            }
            self.evaluator.spend(names.len());
            Prerequisites::from(names)
        });
        self.rules.all[rule].shared = is_same_for_all.then(|| lists.clone());
        lists
    }

    pub(super) fn find_implicit(&mut self, target: &str, explicit: &Prerequisites) -> Option<Match> {
        self.search(target, explicit, &mut Vec::new()).or_else(|| {
            // The source of an object may be made by a step that has no model.
            let is_source =
                |name: &Text| matches!(path::extension(name.as_str()), "c" | "cc" | "cpp" | "cxx");
            let is_object = matches!(path::extension(target), "o" | "lo") && !self.find(target).is_here();
            let candidates = if is_object { self.candidates(target, &[]) } else { Vec::new() };
            candidates.into_iter().find(|found| found.prerequisites.iter().next().is_some_and(is_source))
        })
    }

    fn search(&mut self, target: &str, explicit: &Prerequisites, chain: &mut Vec<RuleId>) -> Option<Match> {
        let mut candidates = self.candidates(target, chain);
        // Otherwise the built-in rules would find a C source for any file in a folder that is not known.
        let may_guess = !target.contains(crate::source::UNKNOWN)
            || chain.is_empty() && !path::extension(target).is_empty();
        for may_chain in [false, true] {
            let usable = candidates.iter().position(|found| {
                let may_chain =
                    may_chain && chain.len() < MAX_CHAIN && !self.rules.all[found.rule].double_colon;
                found.prerequisites.iter().all(|needed| {
                    let name = needed.as_str();
                    if self.rules.mentions(name)
                        || explicit.iter().any(|listed| listed == name)
                        || needed.known().is_none() && may_guess
                        || self.locate(name).is_some()
                    {
                        return true;
                    }
                    chain.push(found.rule);
                    let can_be_made =
                        may_chain && self.search(name, &Prerequisites::default(), chain).is_some();
                    chain.pop();
                    can_be_made
                })
            });
            if let Some(index) = usable {
                return Some(candidates.swap_remove(index));
            }
        }
        None
    }

    /// The pattern rules that match, shortest stem first.
    fn candidates(&mut self, target: &str, chain: &[RuleId]) -> Vec<Match> {
        if !self.evaluator.spend(1 + self.rules.implicit.len() / 8) {
            return Vec::new();
        }
        let name_start = target.len() - path::name(target).len();
        let mut matching = Vec::new();
        for &rule in self.rules.implicit.iter().filter(|rule| !chain.contains(rule)) {
            matching.extend(self.rules.all[rule].patterns.iter().find_map(|pattern| {
                let (folder, name) = target.split_at(if pattern.contains('/') { 0 } else { name_start });
                let stem = Pattern::new(pattern).stem(name).filter(|stem| !stem.is_empty())?;
                Some((rule, folder, stem, pattern == "%" && !self.rules.all[rule].double_colon))
            }));
        }
        // A rule that matches anything is for final targets of no known kind.
        if !chain.is_empty() || matching.iter().any(|(.., matches_anything)| !matches_anything) {
            matching.retain(|(.., matches_anything)| !matches_anything);
        }
        matching.sort_by_key(|(_, folder, stem, _)| folder.len() + stem.len());
        matching.into_iter().map(|(rule, folder, stem, _)| self.apply(rule, target, folder, stem)).collect()
    }
}
