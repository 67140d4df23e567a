//! Variables: who may assign them, and what a target sees.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Make;
use crate::eval::{Interpreter, holds_flags};
use crate::source::{Gap, Text, path};
use crate::syntax::make::{Assignment, Operator};
use crate::tools::cc;

pub(super) type Variables = FxHashMap<Rc<str>, Rc<Variable>>;

/// Weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Default,
    Environment,
    File,
    EnvironmentOverride,
    CommandLine,
    Override,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Origin::Default => "default",
            Origin::Environment => "environment",
            Origin::File => "file",
            Origin::EnvironmentOverride => "environment override",
            Origin::CommandLine => "command line",
            Origin::Override => "override",
        }
    }
}

#[derive(Clone)]
pub(super) struct Variable {
    pub value: Text,
    pub recursive: bool,
    pub origin: Origin,
    pub export: Option<bool>,
    pub private: bool,
    /// A target's `+=`: the value follows the one from further out.
    pub appends: bool,
}

impl Variable {
    fn new(value: Text, recursive: bool, origin: Origin) -> Self {
        Self { value, recursive, origin, export: None, private: false, appends: false }
    }

    fn as_recursive(&self) -> Text {
        if self.recursive { self.value.clone() } else { self.value.replace("$", &"$$".into()) }
    }
}

pub(super) type Scope = Option<Rc<Layer>>;

/// The variables of one target, over those of the target that asked for it.
pub(super) struct Layer {
    pub variables: Variables,
    pub outer: Scope,
}

impl Make<'_, '_> {
    pub(super) fn define(&mut self, name: &str, value: Text, recursive: bool, origin: Origin) {
        let old = self.globals.get(name);
        if old.is_none_or(|old| old.origin <= origin) {
            let export = old.and_then(|old| old.export);
            self.globals
                .insert(name.into(), Rc::new(Variable { export, ..Variable::new(value, recursive, origin) }));
        }
    }

    pub(super) fn set_export(&mut self, name: &str, on: bool) {
        let unset = || Rc::new(Variable::new(Text::default(), true, Origin::File));
        Rc::make_mut(self.globals.entry(name.into()).or_insert_with(unset)).export = Some(on);
    }

    pub(super) fn assign(&mut self, assignment: &Assignment, origin: Origin) {
        let name = self.expand(&assignment.name).trim().first_choice();
        let old = self.globals.get(name.as_str()).cloned();
        if let Some(new) = self.assigned(assignment, origin, name.as_str(), old.as_deref()) {
            self.globals.insert(name.as_str().into(), Rc::new(new));
        }
        if let Some(on) = assignment.modifiers.export {
            self.set_export(name.as_str(), on);
        }
    }

    /// Assigns among the variables of a target or pattern.
    pub(super) fn assign_locally(&mut self, assignment: &Assignment, variables: &mut Variables) {
        let name = self.expand(&assignment.name).trim();
        let (old, global) = (variables.get(name.as_str()).cloned(), self.globals.get(name.as_str()).cloned());
        if assignment.operator == Operator::IfUnset && global.is_some() {
            return;
        }
        let layer = Some(Rc::new(Layer { variables: variables.clone(), outer: None }));
        let outer = std::mem::replace(&mut self.scope, layer);
        let new = self.assigned(assignment, Origin::File, name.as_str(), old.as_deref());
        self.scope = outer;
        let Some(mut new) = new else { return };
        new.appends = assignment.operator == Operator::Append && old.is_none_or(|old| old.appends);
        new.export = assignment.modifiers.export.or(new.export);
        let from_outside = |global: &Rc<Variable>| {
            matches!(global.origin, Origin::CommandLine | Origin::EnvironmentOverride)
        };
        if let Some(global) = global.filter(from_outside).filter(|_| new.origin != Origin::Override) {
            new = Variable { export: new.export, ..Variable::clone(&global) };
        }
        variables.insert(name.as_str().into(), Rc::new(new));
    }

    /// The variable after an assignment, unless the assignment has no effect.
    fn assigned(
        &mut self,
        assignment: &Assignment,
        origin: Origin,
        name: &str,
        old: Option<&Variable>,
    ) -> Option<Variable> {
        let origin = if assignment.modifiers.overrides { Origin::Override } else { origin };
        let written = &assignment.value;
        let (value, recursive) = match (assignment.operator, old) {
            (Operator::IfUnset, Some(old)) => {
                self.evaluator.shadow(written, Some(&old.value), old.value.span(), || {
                    format!("`?=` yields to the {name} that is already set")
                });
                return None;
            }
            (Operator::Simple, _) => (self.expand(written), false),
            (Operator::Shell, _) => {
                let code = self.expand(written);
                (self.shell(&code), true)
            }
            (Operator::Append, Some(old)) => {
                let mut value = old.value.clone();
                value.push_word(&if old.recursive { written.clone() } else { self.expand(written) });
                (value, old.recursive)
            }
            (Operator::Append, None) if !self.globals.contains_key(name) => {
                let mut value = self.value_when_unset(name);
                value.push_word(written);
                (value, true)
            }
            _ => (written.clone(), true),
        };
        self.evaluator.spend_on(&value);
        if let Some(old) = old {
            if old.origin > origin {
                let why = || {
                    format!(
                        "this is ignored, because {name} is set by {}",
                        if old.origin == Origin::Override { "`override`" } else { "make's caller" }
                    )
                };
                self.evaluator.shadow(written, Some(&old.value), old.value.span(), why);
                return None;
            }
            if assignment.operator != Operator::Append {
                self.evaluator.shadow(&old.value, Some(&value), Some(self.at), || {
                    format!("an assignment in the makefile replaces this {name}")
                });
            }
        }
        let export = old.and_then(|old| old.export);
        Some(Variable {
            export,
            private: assignment.modifiers.private,
            ..Variable::new(value, recursive, origin)
        })
    }

    /// The definitions that make up a variable here, outermost first.
    pub(super) fn definitions(&self, name: &str) -> Vec<Rc<Variable>> {
        let layers = std::iter::successors(self.scope.as_deref(), |layer| layer.outer.as_deref());
        let mut found = Vec::new();
        for (depth, variables) in layers.map(|layer| &layer.variables).chain([&self.globals]).enumerate() {
            if let Some(variable) = variables.get(name).filter(|variable| depth == 0 || !variable.private) {
                found.insert(0, variable.clone());
                if !variable.appends {
                    break;
                }
            }
        }
        found
    }

    pub(super) fn local(&mut self, name: &str) -> Option<Text> {
        let local = self.locals.iter().rev().find(|(local, _)| local == name).map(|(_, value)| value.clone());
        local.or_else(|| self.automatic.as_ref()?.get(name).inspect(|_| self.reusable.note_changeable()))
    }

    pub(super) fn value(&mut self, name: &str) -> Text {
        if let Some(local) = self.local(name) {
            return local;
        }
        // An `eval` in its own value may have made it a simple variable by now.
        if self.expanding.iter().any(|outer| outer == name)
            && self.definitions(name).iter().any(|variable| variable.recursive)
        {
            self.evaluator.problem(self.at, format!("the variable `{}` refers to itself", Text::from(name)));
            return Text::default();
        }
        self.reused(name, |make| make.expand_variable(name))
    }

    fn expand_variable(&mut self, name: &str) -> Text {
        self.expanding.push(name.to_owned());
        let value = self.expand_definitions(name);
        self.expanding.pop();
        if self.automatic.is_some()
            && value.as_str().split_ascii_whitespace().nth(3).is_none()
            && !value.as_str().contains(['@', ';', '$'])
            && !value.may_hold_flags()
        {
            let compiler = value.words().take(2).find(|word| cc::is_driver(path::name(word.as_str())));
            self.evaluator.compiler_variables.extend(compiler.map(|word| (name.to_owned(), word)));
        }
        value
    }

    pub(super) fn expand_definitions(&mut self, name: &str) -> Text {
        let definitions = self.definitions(name);
        if name == ".VARIABLES" && self.evaluator.spend(self.globals.len()) {
            return self
                .globals
                .keys()
                .map(|name| &**name)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect::<Vec<_>>()
                .join(" ")
                .as_str()
                .into();
        }
        if definitions.is_empty() {
            return self.value_when_unset(name);
        }
        let mut value = Text::default();
        for variable in definitions {
            if !variable.recursive {
                value.push_word(&variable.value);
            } else if let Some(expanded) = self.nested(|make| make.expand(&variable.value)) {
                if value.is_empty() { value = expanded } else { value.push_word(&expanded) }
            }
        }
        if self.evaluator.spend_on(&value) { value } else { Text::default() }
    }

    fn value_when_unset(&self, name: &str) -> Text {
        self.unseen_flags.clone().filter(|_| holds_flags(name)).map(Text::unknown).unwrap_or_default()
    }

    /// Notes that an unseen file may have added to every flags variable.
    pub(super) fn doubt_flags(&mut self, gap: std::sync::Arc<Gap>) {
        for (_, variable) in self
            .globals
            .iter_mut()
            .filter(|(name, variable)| holds_flags(name) && variable.origin <= Origin::File)
        {
            Rc::make_mut(variable).value.push_word(&Text::unknown(gap.clone()));
        }
        self.unseen_flags.get_or_insert(gap);
    }
}

/// The variables after an undecided conditional.
pub(super) fn merge(condition: &Gap, first: &Variables, second: &Variables) -> Variables {
    let differs = |name: &&Rc<str>| first.get(*name).map(Rc::as_ptr) != second.get(*name).map(Rc::as_ptr);
    let mut merged = first.clone();
    for name in first.keys().chain(second.keys()).filter(differs).collect::<BTreeSet<_>>() {
        let sides = [first.get(name), second.get(name)];
        let Some(model) = sides.iter().flatten().max_by_key(|side| side.origin) else { continue };
        let recursive = sides.iter().flatten().any(|side| side.recursive);
        let [ours, theirs] = sides.map(|side| {
            side.map(|side| if recursive { side.as_recursive() } else { side.value.clone() })
                .unwrap_or_default()
        });
        let export = sides.iter().flatten().filter_map(|side| side.export).max();
        let value = Text::either(condition, &ours, &theirs);
        merged.insert(name.clone(), Rc::new(Variable { value, recursive, export, ..Variable::clone(model) }));
    }
    merged
}
