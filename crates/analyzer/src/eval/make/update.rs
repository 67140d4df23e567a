//! The second phase: brings goals up to date, as in a fresh checkout.

use std::collections::BTreeSet;

use super::Make;
use super::implicit::Match;
use super::prerequisites::Prerequisites;
use super::recipes::Automatic;
use super::rules::plain;
use super::words::Pattern;
use crate::eval::disk::{Entry, Found};
use crate::eval::{Interpreter, side_by_side};
use crate::source::{Text, UNKNOWN, path};

impl Make<'_, '_> {
    pub(super) fn build(&mut self, goals: &[Text]) {
        self.answers.get_or_insert_default();
        let update = |make: &mut Self, goal: &Text| _ = make.update(plain(goal.as_str()));
        match self.options.is_parallel && goals.len() > 1 {
            true => side_by_side(self, goals, update),
            false => goals.iter().for_each(|goal| update(self, goal)),
        }
        // The goal that builds may itself be in the file that is out of sight.
        let is_missing = |goal: &Text| {
            !self.rules.is_target(plain(goal.as_str()))
                && self.updated.get(plain(goal.as_str())) == Some(&Some(false))
        };
        let nothing_to_do = goals.iter().any(is_missing) || self.rules.is_empty();
        let asked = &self.options.goals;
        let is_idle = !asked.is_empty() && asked.iter().all(crate::tools::unseen::is_idle);
        if let Some(gap) = self.unseen_flags.clone().filter(|_| nothing_to_do && !is_idle) {
            self.evaluator.produce_unknown(&self.shell_command(self.env.clone()), gap);
        }
    }

    /// Returns whether a recipe ran for the target or for anything that it needs.
    pub(super) fn update(&mut self, target: &str) -> bool {
        if let Some(&remade) = self.updated.get(target) {
            return remade == Some(true);
        }
        self.updated.insert(target.to_owned(), None);
        let (outer_scope, outer_at) = (self.scope.clone(), self.at);
        self.scope = self.rules.scope_of(target, outer_scope.clone());
        let remade = self.nested(|make| {
            make.steps(target).into_iter().fold(false, |any, step| make.carry_out(target, step) | any)
        });
        (self.scope, self.at) = (outer_scope, outer_at);
        self.updated.insert(target.to_owned(), Some(remade == Some(true)));
        remade == Some(true)
    }

    /// What makes a target: one step, or one for each `::` rule.
    fn steps(&mut self, target: &str) -> Vec<Match> {
        let mut explicit = Vec::new();
        for rule in self.rules.of(target).to_vec() {
            let pattern = self.rules.all[rule].patterns.first();
            let stem = pattern.and_then(|pattern| Pattern::new(pattern).stem(target));
            let without_suffix =
                || &target[..target.len() - path::name(target).len() + path::stem(target).len()];
            explicit.push(self.apply(rule, target, "", stem.unwrap_or_else(without_suffix)));
        }
        if explicit.iter().any(|step| self.rules.all[step.rule].double_colon) {
            return explicit;
        }
        let with_recipe = explicit.iter().rposition(|step| !self.rules.all[step.rule].recipe.is_empty());
        let main = with_recipe.map(|index| explicit.remove(index)).or_else(|| {
            self.at = explicit.first().and_then(|step| self.rules.all[step.rule].at).unwrap_or(self.at);
            // An object or program that an earlier build left in the folder is no source.
            let is_built = matches!(path::extension(target), "" | "o" | "lo" | "a" | "so");
            // A name that is partly unknown is taken to exist, or rules for it would chain without end.
            let is_source = explicit.is_empty()
                && !is_built
                && (target.contains(UNKNOWN) && !self.rules.has_pattern_with_unknown(target)
                    || self.locate(target).is_some());
            if self.rules.is_phony(target) || is_source {
                return None;
            }
            let mut listed = Prerequisites::default();
            explicit.iter().for_each(|step| listed.append(step.prerequisites.clone()));
            self.find_implicit(target, &listed).or_else(|| {
                let fallback = *self.rules.of(".DEFAULT").last().filter(|_| explicit.is_empty())?;
                self.locate(target).is_none().then(|| self.apply(fallback, target, "", ""))
            })
        });
        let merge = |mut all: Match, next: Match| {
            all.prerequisites.append(next.prerequisites);
            all.order_only.append(next.order_only);
            all
        };
        main.into_iter().chain(explicit).reduce(merge).into_iter().collect()
    }

    fn carry_out(&mut self, target: &str, step: Match) -> bool {
        self.at = self.rules.all[step.rule].at.unwrap_or(self.at);
        let (prerequisites, needed) = self.update_all(step.prerequisites);
        let (order_only, _) = self.update_all(step.order_only);
        // Files carry no dates, so only what this very build made counts as up to date.
        let is_made = matches!(
            self.find(target),
            Found::Here(Entry::Product(_) | Entry::Written(_) | Entry::Generated(_))
        );
        if self.rules.all[step.rule].recipe.is_empty() || is_made && !needed && !self.rules.is_phony(target) {
            return needed;
        }
        let automatic = Automatic { target: target.to_owned(), stem: step.stem, prerequisites, order_only };
        // A recipe that keeps asking make for its own file has made it by then, in a way that is not seen.
        let calls_make =
            self.rules.all[step.rule].recipe.iter().any(|line| line.text.as_str().contains("MAKE"));
        let may_return = calls_make && target.contains(['.', '/']) && !self.rules.is_phony(target);
        let key = may_return.then(|| {
            let given: BTreeSet<&str> = self.options.assignments.iter().map(Text::as_str).collect();
            format!("{:?} {} {given:?}", self.at, self.path(target))
        });
        self.unless_repeated(key, |make| make.run_recipe(step.rule, automatic)).is_some() || needed
    }
}
