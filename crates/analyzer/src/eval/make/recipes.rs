//! Expands a recipe and hands its lines to the shell.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::prerequisites::Prerequisites;
use super::rules::{RecipeLine, RuleId};
use super::variables::{Origin, Variable};
use super::{Make, words};
use crate::eval::ledger::Form;
use crate::eval::{Env, shell};
use crate::source::{Text, path};
use crate::syntax::is_identifier;

/// What `$@`, `$<` and their kin stand for.
pub(super) struct Automatic {
    pub target: String,
    pub stem: String,
    pub prerequisites: Prerequisites,
    pub order_only: Prerequisites,
}

impl Automatic {
    pub fn get(&self, name: &str) -> Option<Text> {
        let (sign, part) = name.split_at_checked(1).filter(|(_, part)| matches!(*part, "" | "D" | "F"))?;
        let mut seen = FxHashSet::default();
        let value = match sign {
            "@" => self.target.as_str().into(),
            "*" => self.stem.as_str().into(),
            "<" => self.prerequisites.iter().next().cloned().unwrap_or_default(),
            "^" | "?" => Text::join(self.prerequisites.iter().filter(|name| seen.insert(name.as_str())), " "),
            "+" => Text::join(self.prerequisites.iter(), " "),
            "|" => Text::join(self.order_only.iter(), " "),
            _ => return None,
        };
        Some(match part {
            "D" => words::map(&value, &mut |word| {
                let folder = words::file_part("dir", &word);
                folder.slice(..folder.len().max(2) - 1)
            }),
            "F" => words::map(&value, &mut |word| words::file_part("notdir", &word)),
            _ => value,
        })
    }
}

impl Make<'_, '_> {
    pub(super) fn run_recipe(&mut self, rule: RuleId, automatic: Automatic) {
        let writes_file = !self.rules.is_phony(&automatic.target) && automatic.target.contains('.');
        self.note_generators(&automatic);
        let outer = self.automatic.replace(Rc::new(automatic));
        let (rule_at, mut lines) = (self.at, self.rules.all[rule].recipe.clone());
        self.evaluator.compiler_variables.clear();
        // Make expands the whole recipe before it runs any of it.
        for line in &mut lines {
            self.at = line.at.unwrap_or(rule_at);
            line.text = self.expand(&line.text.replace("\\\n\t", &"\\\n".into()));
        }
        if self.rules.is_target(".ONESHELL") && !lines.is_empty() {
            let whole = Text::join(lines.iter().flat_map(|line| commands(&line.text)), "\n");
            lines = vec![RecipeLine { text: whole, ..lines[0].clone() }];
        }
        let named = self.evaluator.compiler_variables.len();
        let env = self.environment();
        self.evaluator.compiler_variables.truncate(named);
        self.automatic = outer;
        let generating = std::mem::replace(&mut self.evaluator.generating, writes_file);
        for line in &lines {
            self.at = line.at.unwrap_or(rule_at);
            self.run_line(line, &env);
        }
        self.evaluator.generating = generating;
    }

    /// A program that a source file waits for writes that file, if only through a script.
    fn note_generators(&mut self, automatic: &Automatic) {
        if !matches!(path::extension(&automatic.target), "c" | "cc" | "cpp" | "h" | "hpp" | "inc") {
            return;
        }
        let command = self.shell_command(Env::default());
        self.evaluator.spend(automatic.prerequisites.count() + automatic.order_only.count());
        for name in automatic.prerequisites.iter().chain(automatic.order_only.iter()) {
            let product = self.evaluator.product_at(&command.path(name));
            let ledger = &mut self.evaluator.ledger;
            let is_program = |&id: &usize| {
                ledger.products[id].made.form == Form::Program && !ledger.products[id].name.contains(".so")
            };
            if let Some(id) = product.filter(is_program) {
                ledger.fate(id).generates = true;
                ledger.fate(id).serves_other_build |= automatic.target.starts_with("../");
            }
        }
    }

    fn run_line(&mut self, line: &RecipeLine, env: &Env) {
        let command = self.shell_command(env.clone());
        line.doubt.iter().for_each(|condition| self.evaluator.enter_doubt(condition));
        let codes =
            if self.rules.is_target(".ONESHELL") { vec![line.text.clone()] } else { commands(&line.text) };
        for code in codes {
            let output = shell::run_generated(self.evaluator, &code, &command).stdout;
            if self.evaluator.probing {
                self.stdout.push(&output);
            }
        }
        line.doubt.iter().for_each(|_| self.evaluator.leave_doubt());
    }

    fn environment(&mut self) -> Env {
        if let Some(env) = self.recipe_env.as_ref().filter(|_| self.scope.is_none()) {
            return env.clone();
        }
        let mut env = self.env.clone();
        let layers = std::iter::successors(self.scope.as_deref(), |layer| layer.outer.as_deref());
        let by_default = |variable: &Variable| {
            variable.origin == Origin::CommandLine || self.exports_all && variable.origin != Origin::Default
        };
        let all = layers.flat_map(|layer| &layer.variables).chain(&self.globals);
        let is_inherited = |variable: &Variable| {
            matches!(variable.origin, Origin::Environment | Origin::EnvironmentOverride)
        };
        let (mut exported, mut withheld) = (BTreeSet::new(), Vec::new());
        for (name, variable) in all.filter(|(name, _)| is_identifier(name)) {
            let global = self.globals.get(name);
            match variable.export.or(global.and_then(|global| global.export)) {
                Some(false) => withheld.push(name.clone()),
                _ if is_inherited(variable) => {}
                wanted if wanted.is_some() || by_default(variable) => drop(exported.insert(name.clone())),
                _ => {}
            }
        }
        self.evaluator.spend(self.globals.len() / 16);
        withheld.iter().for_each(|name| drop(env.remove(name)));
        for name in exported {
            env.set(&name, self.value(&name));
        }
        let level = self.value("MAKELEVEL").as_str().parse::<u16>().unwrap_or(0);
        env.set("MAKELEVEL", (u32::from(level) + 1).to_string().as_str().into());
        env.set("MAKEFLAGS", self.options.makeflags());
        if self.scope.is_none() {
            self.recipe_env = Some(env.clone());
        }
        env
    }
}

/// The commands of an expanded line, without the signs that are meant for make.
fn commands(line: &Text) -> Vec<Text> {
    let mut escaped = false;
    let count = if memchr::memchr(b'\n', line.as_str().as_bytes()).is_some() { usize::MAX } else { 1 };
    let parts = line.as_str().splitn(count, |character| {
        let ends = character == '\n' && !escaped;
        escaped = !escaped && character == '\\';
        ends
    });
    let signs = ['@', '-', '+', ' ', '\t'];
    let bare = |text: &Text| text.sub(text.as_str().trim_start_matches(signs));
    let without_signs = |part: &str| {
        let command = line.sub(part.trim_start_matches(signs));
        // `$(QUIET)` may be `@` or nothing, by a condition that was not decided.
        let first = command.slice(..1).map_choices(bare);
        if first.len() == 1 { command } else { bare(&Text::join([first, command.slice(1..)], "")) }
    };
    parts.map(without_signs).filter(|command| !command.is_empty()).collect()
}
