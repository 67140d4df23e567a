//! What a subshell copies, and what the two sides of an undecided condition must merge.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use crate::eval::{Command, Env, Status};
use crate::source::{Gap, Text};
use crate::syntax::shell as syntax;

pub(crate) type Functions = BTreeMap<String, Arc<syntax::Command>>;

#[derive(Clone)]
pub(super) struct State {
    /// The exported variables. A name is here or in `variables`, never in both.
    pub env: Env,
    variables: Rc<FxHashMap<CompactString, Rc<Value>>>,
    pub functions: Rc<Functions>,
    /// For each function being run, what its `local` names stood for outside.
    pub scopes: Vec<Vec<Saved>>,
    pub name: Text,
    /// The file being read, for `BASH_SOURCE`.
    pub source: Text,
    pub args: Vec<Text>,
    pub cwd: String,
    pub folder_stack: Vec<String>,
    pub status: Status,
    /// The file that `exec >` has sent all further output to.
    pub output_file: Option<Rc<str>>,
    pub exports_all: bool,
    pub globs: bool,
    /// `pipefail`.
    pub fails_pipelines: bool,
    /// `set -e`.
    pub stops_at_failure: bool,
    /// A sourced file of the project's that is out of sight, and may have set any flags variable.
    pub missing_source: Option<Arc<Gap>>,
}

#[derive(Clone)]
pub(super) enum Value {
    Scalar(Text),
    Array(Array),
    /// Exported before it has a value.
    Promised,
    /// From `declare -n`: it stands for the variable of this name.
    Reference(CompactString),
}

#[derive(Clone, Default)]
pub(super) struct Array {
    pub items: Vec<(String, Text)>,
    pub associative: bool,
}

#[derive(Clone)]
pub(super) struct Saved {
    name: String,
    exported: Option<Text>,
    private: Option<Value>,
}

impl Array {
    pub fn get(&self, key: &str) -> Option<&Text> {
        self.items.iter().find(|(existing, _)| existing == key).map(|(_, value)| value)
    }

    pub fn set(&mut self, key: String, value: Text) {
        match self.items.iter_mut().find(|(existing, _)| *existing == key) {
            Some((_, slot)) => *slot = value,
            None => self.items.push((key, value)),
        }
        if !self.associative {
            self.items.sort_by_key(|(key, _)| key.parse::<usize>().ok());
        }
    }

    pub fn next_index(&self) -> usize {
        self.items
            .last()
            .and_then(|(key, _)| key.parse::<usize>().ok())
            .map_or(0, |last| last.saturating_add(1))
    }

    pub fn push(&mut self, value: Text) {
        self.items.push((self.next_index().to_string(), value));
    }

    pub fn values(&self) -> Vec<Text> {
        self.items.iter().map(|(_, value)| value.clone()).collect()
    }
}

impl FromIterator<Text> for Array {
    fn from_iter<I: IntoIterator<Item = Text>>(values: I) -> Self {
        let items = values.into_iter().enumerate().map(|(index, value)| (index.to_string(), value)).collect();
        Self { items, associative: false }
    }
}

impl State {
    pub fn new(command: &Command, functions: Functions) -> Self {
        let name = command.argv.first().cloned().unwrap_or_default();
        let mut env = command.env.clone();
        env.remove("IFS");
        Self {
            env,
            variables: Rc::default(),
            functions: Rc::new(functions),
            scopes: Vec::new(),
            source: name.clone(),
            name,
            args: command.args().to_vec(),
            cwd: command.cwd.clone(),
            folder_stack: Vec::new(),
            status: Status::Success,
            output_file: None,
            exports_all: false,
            globs: true,
            fails_pipelines: false,
            stops_at_failure: false,
            missing_source: None,
        }
    }

    fn private(&self, name: &str) -> Option<&Value> {
        self.variables.get(name).map(Rc::as_ref)
    }

    /// The variable that a name stands for, and its value unless it is exported.
    pub fn resolve<'s: 'n, 'n>(&'s self, name: &'n str) -> (&'n str, Option<&'s Value>) {
        match self.private(name) {
            Some(Value::Reference(target)) => (target, self.private(target)),
            own => (name, own),
        }
    }

    pub fn refer(&mut self, name: &str, target: &str) {
        let target = self.resolve(target).0.into();
        self.env.remove(name);
        self.store(name, Some(Value::Reference(target)));
    }

    pub fn get(&self, name: &str) -> Option<&Text> {
        let (name, value) = self.resolve(name);
        match value {
            Some(Value::Scalar(text)) => Some(text),
            Some(Value::Array(array)) => array.get("0"),
            Some(Value::Promised | Value::Reference(_)) => None,
            None => self.env.get(name),
        }
    }

    /// The variable as an array: a scalar is its only element.
    pub fn array(&self, name: &str) -> Array {
        match self.resolve(name).1 {
            Some(Value::Array(array)) => array.clone(),
            _ => self.get(name).cloned().into_iter().collect(),
        }
    }

    pub fn is_exported(&self, name: &str) -> bool {
        self.env.get(name).is_some() || matches!(self.private(name), Some(Value::Promised))
    }

    pub fn set(&mut self, name: &str, value: Text) {
        let (name, own) = self.resolve(name);
        let (name, is_array) = (&CompactString::from(name), matches!(own, Some(Value::Array(_))));
        if is_array {
            let mut array = self.array(name);
            array.set("0".to_owned(), value);
            self.set_array(name, array);
        } else if self.exports_all || self.is_exported(name) {
            self.set_exported(name, value);
        } else {
            self.store(name, Some(Value::Scalar(value)));
        }
    }

    pub fn set_exported(&mut self, name: &str, value: Text) {
        self.store(name, None);
        self.env.set(name, value);
    }

    pub fn set_array(&mut self, name: &str, array: Array) {
        let name = &CompactString::from(self.resolve(name).0);
        self.env.remove(name);
        self.store(name, Some(Value::Array(array)));
    }

    pub fn export(&mut self, name: &str) {
        match self.private(name) {
            Some(Value::Scalar(value)) => self.set_exported(name, value.clone()),
            None if self.env.get(name).is_none() => self.store(name, Some(Value::Promised)),
            _ => {}
        }
    }

    pub fn unexport(&mut self, name: &str) {
        if let Some(value) = self.env.remove(name) {
            self.store(name, Some(Value::Scalar(value)));
        }
    }

    pub fn unset(&mut self, name: &str) {
        self.env.remove(name);
        self.store(name, None);
    }

    fn store(&mut self, name: &str, value: Option<Value>) {
        match value {
            Some(value) => drop(Rc::make_mut(&mut self.variables).insert(name.into(), Rc::new(value))),
            None if self.variables.contains_key(name) => drop(Rc::make_mut(&mut self.variables).remove(name)),
            None => {}
        }
    }

    pub fn save(&self, name: &str) -> Saved {
        Saved {
            name: name.to_owned(),
            exported: self.env.get(name).cloned(),
            private: self.private(name).cloned(),
        }
    }

    pub fn restore(&mut self, saved: Vec<Saved>) {
        for Saved { name, exported, private } in saved.into_iter().rev() {
            self.store(&name, private);
            match exported {
                Some(value) => self.env.set(&name, value),
                None => drop(self.env.remove(&name)),
            }
        }
    }

    pub fn make_local(&mut self, name: &str) {
        let (saved, exported) = (self.save(name), self.is_exported(name));
        let Some(scope) = self.scopes.last_mut() else { return };
        if scope.iter().all(|earlier| earlier.name != name) {
            scope.push(saved);
            self.unset(name);
            if exported {
                self.export(name);
            }
        }
    }

    /// Whether nothing was assigned since `earlier` was cloned.
    pub fn is_unchanged_since(&self, earlier: &State) -> bool {
        Rc::ptr_eq(&self.variables, &earlier.variables)
            && self.env.is(&earlier.env)
            && self.args.len() == earlier.args.len()
    }

    /// Whether all that was assigned since `earlier` was cloned got the value that it had.
    pub fn has_same_values(&self, earlier: &State) -> bool {
        let is_same = |name: &str| {
            let texts =
                |state: &State| state.array(name).values().into_iter().map(|value| value.as_str().to_owned());
            texts(self).eq(texts(earlier))
        };
        let mut names =
            self.variables.keys().map(CompactString::as_str).chain(self.env.iter().map(|(name, _)| name));
        self.size() == earlier.size() && self.cwd == earlier.cwd && names.all(is_same)
    }

    pub fn has_new_unknowns(&self, earlier: &State) -> bool {
        let is_new = |name: &str, value: &Text| earlier.get(name).is_none_or(|old| !std::ptr::eq(old, value));
        self.private_scalars()
            .chain(self.env.iter())
            .any(|(name, value)| value.known().is_none() && is_new(name, value))
    }

    pub fn private_scalars(&self) -> impl Iterator<Item = (&str, &Text)> {
        self.variables.iter().filter_map(|(name, value)| match value.as_ref() {
            Value::Scalar(text) => Some((name.as_str(), text)),
            _ => None,
        })
    }

    pub fn size(&self) -> usize {
        self.variables.len() + self.env.iter().size_hint().0 + self.args.len()
    }

    /// Becomes the state after either `self` or `other`.
    pub fn merge(&mut self, other: State, condition: &Gap) {
        if !self.is_unchanged_since(&other) {
            let changed = |ours: &State, theirs: &State| -> Vec<String> {
                let private = ours.variables.iter().filter(|(name, value)| {
                    theirs.variables.get(*name).is_none_or(|other| !Rc::ptr_eq(value, other))
                });
                let exported = ours.env.iter().filter(|(name, value)| {
                    !ours.env.is(&theirs.env)
                        && theirs.env.get(name).is_none_or(|other| !std::ptr::eq(*value, other))
                });
                private
                    .map(|(name, _)| name.to_string())
                    .chain(exported.map(|(name, _)| name.to_owned()))
                    .collect()
            };
            for name in
                changed(self, &other).into_iter().chain(changed(&other, self)).collect::<BTreeSet<_>>()
            {
                self.merge_variable(&name, &other, condition);
            }
        }
        self.args = merge_lists(&self.args, &other.args, condition);
        if !Rc::ptr_eq(&self.functions, &other.functions) {
            for (name, body) in other.functions.iter() {
                Rc::make_mut(&mut self.functions).entry(name.clone()).or_insert_with(|| body.clone());
            }
        }
        let lenient = |status| if status == Status::Presumed { Status::Success } else { status };
        if self.status != other.status {
            self.status = if lenient(self.status) == lenient(other.status) {
                Status::Presumed
            } else {
                Status::Unknown
            };
        }
        self.missing_source = self.missing_source.take().or(other.missing_source);
    }

    fn merge_variable(&mut self, name: &str, other: &State, condition: &Gap) {
        let is_array = |state: &State| matches!(state.private(name), Some(Value::Array(_)));
        if is_array(self) || is_array(other) {
            let (ours, theirs) = (self.array(name), other.array(name));
            if !ours.associative && !theirs.associative {
                self.set_array(
                    name,
                    merge_lists(&ours.values(), &theirs.values(), condition).into_iter().collect(),
                );
            }
        } else if self.get(name).or(other.get(name)).is_some() {
            let empty = Text::default();
            let value =
                Text::either(condition, self.get(name).unwrap_or(&empty), other.get(name).unwrap_or(&empty));
            if other.is_exported(name) { self.set_exported(name, value) } else { self.set(name, value) }
        }
    }
}

fn merge_lists(ours: &[Text], theirs: &[Text], condition: &Gap) -> Vec<Text> {
    if ours.len() == theirs.len() {
        return ours
            .iter()
            .zip(theirs)
            .map(|(first, second)| Text::either(condition, first, second))
            .collect();
    }
    let shared =
        ours.iter().zip(theirs).take_while(|(first, second)| first.as_str() == second.as_str()).count();
    let rest =
        Text::either(condition, &Text::join(&ours[shared..], " "), &Text::join(&theirs[shared..], " "));
    ours[..shared].iter().cloned().chain(rest.words()).collect()
}
