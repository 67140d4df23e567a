//! Bazel: loads packages through a Starlark interpreter, and turns their targets into commands.

mod actions;
mod attributes;
mod builtins;
mod options;
mod starlark;
mod toolchain;
mod value;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Command, Evaluator, Exit, Interpreter};
use crate::source::{Span, Text, path};
use crate::syntax::starlark as syntax;
use options::Options;
use value::{Names, Value};

pub(crate) const WORKSPACE_FILES: [&str; 3] = ["MODULE.bazel", "WORKSPACE.bazel", "WORKSPACE"];
pub(crate) const BUILD_FILES: [&str; 2] = ["BUILD.bazel", "BUILD"];

struct Bazel<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    command: &'e Command,
    workspace: String,
    options: Options,
    /// The package whose `BUILD` file is being run, and that of the file being run.
    package: String,
    file_package: String,
    modules: FxHashMap<String, Names>,
    loaded_packages: FxHashSet<String>,
    targets: BTreeMap<(String, String), Rc<Target>>,
    toolchains: Vec<Text>,
    /// For each target that was built, the files that its users link.
    built: FxHashMap<(String, String), Rc<Vec<Text>>>,
    at: Span,
}

struct Target {
    kind: String,
    package: String,
    name: String,
    attributes: Vec<(String, Value)>,
    at: Span,
}

impl Target {
    fn value(&self, name: &str) -> Option<&Value> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }
}

impl<'a> Interpreter<'a> for Bazel<'_, 'a> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

pub(crate) fn invoke(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let verb = command.args().iter().position(|word| !word.as_str().starts_with('-'));
    let asks_for_top =
        verb.is_some_and(|at| command.args()[at..].iter().map(Text::as_str).eq(["info", "workspace"]));
    let own = command.args().split(|word| word == "--").next().unwrap_or_default();
    let pushes = verb.is_some_and(|at| command.args()[at] == *"run")
        && own.iter().any(|word| !word.as_str().starts_with('-') && word.as_str().contains("push"));
    let builds = |at: usize| (pushes || command.args()[at] == *"build") && !evaluator.probing;
    let Some(verb) = verb.filter(|&at| asks_for_top || builds(at)) else {
        return Exit::unmodelled(command);
    };
    let mut above = path::ancestors(&command.cwd);
    let workspace = above
        .find(|folder| WORKSPACE_FILES.iter().any(|name| evaluator.find(&path::join(folder, name)).is_here()))
        .unwrap_or(&command.cwd)
        .to_owned();
    if asks_for_top {
        return Exit::line(workspace.as_str().into());
    }
    let is_partial = workspace != command.cwd;
    let build = |evaluator: &mut Evaluator| {
        let options = Options::read(
            evaluator,
            command,
            &workspace,
            own.get(verb + 1..).filter(|_| pushes).unwrap_or(&command.args()[verb + 1..]),
        );
        let (package, file_package, modules, loaded_packages, targets, toolchains, built) =
            Default::default();
        let mut bazel = Bazel {
            evaluator,
            command,
            workspace,
            options,
            package,
            file_package,
            modules,
            loaded_packages,
            targets,
            toolchains,
            built,
            at: command.at,
        };
        for name in WORKSPACE_FILES {
            bazel.run_file("", name);
        }
        bazel.targets.clear();
        bazel.build_patterns();
    };
    let (reached, first) = (pushes.then(|| evaluator.root.reached.clone()), evaluator.ledger.products.len());
    evaluator.configure(is_partial, |evaluator| evaluator.build(command, "bazel".to_owned(), build));
    if let Some(reached) = reached {
        evaluator.published.takes_builds |= evaluator.ledger.products.len() > first;
        evaluator.published.images |= evaluator.published.takes_builds;
        // The way from an image to its programs may lead through rules that have no model, so the workspace stays a root.
        evaluator.root.reached = reached;
    }
    Exit::unmodelled(command)
}

impl Bazel<'_, '_> {
    /// A label's package and name. One in another repository has neither.
    fn resolve(label: &str, package: &str) -> Option<(String, String)> {
        let label = label
            .strip_prefix("@@")
            .or(label.strip_prefix('@'))
            .filter(|rest| rest.starts_with("//"))
            .unwrap_or(label);
        let (package, name) = match label.strip_prefix("//") {
            _ if label.starts_with('@') => return None,
            Some(absolute) => absolute.split_once(':').unwrap_or((absolute, path::name(absolute))),
            None => (package, label.trim_start_matches(':')),
        };
        Some((package.to_owned(), name.to_owned()))
    }

    fn run_file(&mut self, package: &str, name: &str) -> Option<Names> {
        let place = path::join(&path::join(&self.workspace, package), name);
        if let Some(globals) = self.modules.get(&place) {
            return Some(globals.clone());
        }
        let content = self.evaluator.read(&place)?;
        let module = content.parsed(syntax::parse);
        self.evaluator.syntax_errors(&module.errors, self.at);
        content.file().into_iter().for_each(|file| self.evaluator.reach(file.id));
        let globals = self.modules.entry(place).or_default().clone();
        let outer = std::mem::replace(&mut self.file_package, package.to_owned());
        self.run(&module.body, std::slice::from_ref(&globals));
        self.file_package = outer;
        Some(globals)
    }

    fn module(&mut self, label: &str) -> Option<Names> {
        let (package, name) = Self::resolve(label, &self.file_package)?;
        self.run_file(&package, &name)
    }

    fn build_file(&mut self, package: &str) -> Option<&'static str> {
        BUILD_FILES.into_iter().find(|name| {
            let found = self.evaluator.find(&path::join(&path::join(&self.workspace, package), name));
            found.is_here() && !found.is_folder()
        })
    }

    fn load_package(&mut self, package: &str) {
        if let Some(name) =
            self.loaded_packages.insert(package.to_owned()).then(|| self.build_file(package)).flatten()
        {
            let outer = std::mem::replace(&mut self.package, package.to_owned());
            self.run_file(package, name);
            self.package = outer;
        }
    }

    fn target(&mut self, label: &str, package: &str) -> Option<Rc<Target>> {
        let key = Self::resolve(label, package)?;
        self.load_package(&key.0);
        self.targets.get(&key).cloned()
    }

    /// A path with no colon names a target of the nearest package.
    fn label_of(&mut self, place: &str) -> String {
        let mut folders = path::ancestors(place).filter(|_| !place.contains(':') && !place.ends_with("..."));
        match folders.find(|folder| self.build_file(folder).is_some()).filter(|package| *package != place) {
            Some(package) => format!("//{package}:{}", path::below(package, place).unwrap_or(place)),
            None => format!("//{place}"),
        }
    }

    /// The targets that a pattern such as `//server:all` or `//...` means.
    fn matching(&mut self, pattern: &str) -> Vec<Rc<Target>> {
        let here = path::below(&self.workspace, &self.command.cwd).unwrap_or_default().to_owned();
        let absolute = if pattern.starts_with(['/', '@', ':']) || !pattern.contains([':', '/', '.']) {
            pattern.to_owned()
        } else {
            self.label_of(&path::join(&here, pattern))
        };
        let Some((package, name)) = Self::resolve(&absolute, &here) else { return Vec::new() };
        let mut packages = vec![package.trim_end_matches("...").trim_end_matches('/').to_owned()];
        let mut next = 0;
        while let Some(outer) =
            packages.get(next).filter(|outer| package.ends_with("...") && outer.len() < 1000).cloned()
        {
            let folder = path::join(&self.workspace, &outer);
            let mut inner = self.evaluator.list(&folder);
            inner.retain(|name| {
                let place = path::join(&folder, name);
                let is_apart = name.starts_with('.')
                    || WORKSPACE_FILES
                        .iter()
                        .any(|file| self.evaluator.find(&path::join(&place, file)).is_here());
                self.evaluator.find(&place).is_folder() && !is_apart && !crate::roots::is_aside(name)
            });
            packages.extend(inner.iter().map(|name| path::join(&outer, name)));
            next += 1;
        }
        packages.iter().for_each(|package| self.load_package(package));
        let is_wildcard = matches!(name.as_str(), "all" | "*" | "all-targets" | "...");
        let own_name = name.trim_end_matches(".stripped").trim_end_matches("_deploy.jar");
        let in_package = |package: &String| {
            self.targets
                .range((package.clone(), String::new())..)
                .take_while(|((own, _), _)| own == package)
                .map(|(_, target)| target.clone())
                .collect::<Vec<_>>()
        };
        let is_manual = |target: &Target| {
            target.value("tags").is_some_and(|tags| tags.items().iter().any(|tag| tag.text() == *"manual"))
        };
        packages
            .iter()
            .flat_map(in_package)
            .filter(|target| if is_wildcard { !is_manual(target) } else { target.name == own_name })
            .collect()
    }
}
