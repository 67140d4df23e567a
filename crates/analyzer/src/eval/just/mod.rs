//! The `just` interpreter: finds the justfile, and runs recipes with their dependencies.

mod items;
mod values;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Command, Env, Evaluator, Exit, Interpreter, shell};
use crate::source::{Text, path};
use crate::syntax::dotenv;
use crate::syntax::just::{Attribute, Expression, Fragment, Recipe};
use crate::tools::options;
use items::{File, Items, has};

const NAMES: [&str; 4] = ["justfile", "Justfile", ".justfile", "JUSTFILE"];
const WITH_VALUE: &str = "-f -d -E --justfile --working-directory --dotenv-path --dotenv-filename --shell --shell-arg --color --tempdir";
/// With any of these, no recipe runs.
const QUERIES: &[&str] = &[
    "-l",
    "-n",
    "-s",
    "--dry-run",
    "--dump",
    "--evaluate",
    "--fmt",
    "--list",
    "--show",
    "--summary",
    "--version",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "ash", "zsh"];

struct Just<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    /// The call of `just` itself.
    caller: &'e Command,
    files: &'e [File],
    items: Items<'e>,
    /// Where recipes run.
    folder: String,
    /// The caller's, with what a `.env` file adds.
    env: Env,
    /// The same with the justfile's exports, once a recipe has needed that.
    exported: Option<Env>,
    /// `None` while a variable is being computed.
    variables: FxHashMap<String, Option<Text>>,
    /// The parameters of the recipe that is running.
    arguments: Vec<(String, Text)>,
    /// Recipes that have run, each with its arguments.
    done: FxHashSet<String>,
}

impl<'a> Interpreter<'a> for Just<'_, 'a> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

pub(crate) fn invoke(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let mut words = command.args().to_vec();
    while let Some(at) = words.iter().take(words.len().saturating_sub(2)).position(|word| word == "--set") {
        let assignment = Text::join(&words[at + 1..at + 3], "=");
        words.splice(at..at + 3, [assignment]);
    }
    let parsed = options::parse_leading(&words, WITH_VALUE);
    if parsed.has(QUERIES) || evaluator.probing {
        return Exit::unmodelled(command);
    }
    let is_override =
        |word: &&Text| word.split_once('=').is_some_and(|(name, _)| !name.as_str().contains([' ', '/']));
    let (overrides, calls) = parsed.operands.split_at(parsed.operands.iter().take_while(is_override).count());
    // `just tools/build` means the justfile in `tools`.
    let mut calls = calls.to_vec();
    let mut start = command.cwd.clone();
    if let Some((first, (folder, _))) =
        calls.first().cloned().zip(calls.first().and_then(|first| first.as_str().rsplit_once('/')))
    {
        start = path::join(&start, folder);
        calls.splice(..1, Some(first.slice(folder.len() + 1..)).filter(|name| !name.is_empty()));
    }
    let named = parsed.value(&["-f", "--justfile"]).map(|file| command.path(file));
    let file =
        named.or_else(|| path::ancestors(&start).find_map(|folder| first_in(evaluator, folder, &NAMES)));
    let folder = parsed.value(&["-d", "--working-directory"]).map(|folder| command.path(folder));
    let mut caller = command.clone();
    if let Some(file) = parsed.value(&["-E", "--dotenv-path", "--dotenv-filename"]) {
        add_dotenv(evaluator, &command.path(file), &mut caller.env);
    }
    let is_followed = file.is_some_and(|file| {
        evaluator.build(command, name_of(&calls), |evaluator| {
            run_file(evaluator, &caller, &file, folder, overrides, &calls)
        })
    });
    if is_followed { Exit::unmodelled(command) } else { evaluator.run_unknown(command) }
}

fn name_of(calls: &[Text]) -> String {
    calls.first().map_or("just".to_owned(), |recipe| format!("just {recipe}"))
}

fn first_in(evaluator: &mut Evaluator, folder: &str, names: &[impl AsRef<str>]) -> Option<String> {
    let is_file = |found: super::disk::Found| found.is_here() && !found.is_folder();
    names.iter().map(|name| path::join(folder, name.as_ref())).find(|place| is_file(evaluator.find(place)))
}

/// False if some of what was asked for could not be followed.
fn run_file(
    evaluator: &mut Evaluator,
    caller: &Command,
    file: &str,
    folder: Option<String>,
    overrides: &[Text],
    calls: &[Text],
) -> bool {
    let files = items::load(evaluator, file);
    let variables = overrides
        .iter()
        .filter_map(|word| word.split_once('='))
        .map(|(name, value)| (name.to_string(), Some(value)))
        .collect();
    let mut just = Just {
        evaluator,
        caller,
        files: &files,
        items: Items::of(&files),
        exported: None,
        folder: folder.unwrap_or_else(|| path::parent(file).to_owned()),
        env: caller.env.clone(),
        variables,
        arguments: Vec::new(),
        done: FxHashSet::default(),
    };
    just.apply_settings() && just.run_calls(calls)
}

/// Adds the variables that are not set yet.
fn add_dotenv(evaluator: &mut Evaluator, place: &str, env: &mut Env) {
    let (Some(content), given) = (evaluator.peek(place), env.clone()) else { return };
    evaluator.spend(content.as_str().len() / 4);
    for line in dotenv::parse(&content.text()) {
        if let Some(at) = line.value.span().filter(|_| !line.is_quoted && line.value.as_str().contains(' ')) {
            evaluator.problem(at, "`just` refuses a value that has spaces and no quotes");
        }
        if given.get(&line.name).is_none() {
            env.set(&line.name, line.value);
        }
    }
}

fn is_shell(line: &str) -> bool {
    line.split([' ', '/']).any(|word| SHELLS.contains(&word))
}

impl<'e> Just<'e, '_> {
    fn setting(&self, name: &str) -> Option<&'e Attribute> {
        self.items.settings.get(name).copied()
    }

    fn is_set(&self, name: &str) -> bool {
        self.setting(name).is_some_and(
            |setting| !matches!(&setting.arguments[..], [Expression::Variable(value)] if value == "false"),
        )
    }

    fn first_argument(&mut self, attribute: Option<&Attribute>) -> Option<Text> {
        Some(self.evaluate(attribute?.arguments.first()?))
    }

    /// False if recipes are written in another language than the shell's.
    fn apply_settings(&mut self) -> bool {
        if let Some(folder) = self.first_argument(self.setting("working-directory")) {
            self.folder = path::join(&self.folder, folder.as_str());
        }
        let named = self.first_argument(self.setting("dotenv-path").or(self.setting("dotenv-filename")));
        let is_wanted = self.is_set("dotenv-load") || self.is_set("dotenv-required");
        if let Some(name) = named.or(is_wanted.then(|| ".env".into())) {
            add_dotenv(self.evaluator, &path::join(&self.folder, name.as_str()), &mut self.env);
        }
        self.first_argument(self.setting("shell"))
            .is_none_or(|shell| is_shell(shell.as_str()) || path::name(shell.as_str()) == "env")
    }

    /// The words of a command line: each recipe takes as many of those after it as it has parameters.
    fn run_calls(&mut self, mut calls: &[Text]) -> bool {
        if calls.is_empty() {
            return self.items.default.is_some_and(|recipe| self.run(recipe, &[]));
        }
        while let Some((name, rest)) = calls.split_first() {
            let written = name.first_choice();
            let name = self.items.aliases.get(written.as_str()).copied().unwrap_or(written.as_str());
            let Some(&recipe) = self.items.recipes.get(name) else {
                return self.run_in_module(name, rest);
            };
            let takes_all = recipe.parameters.iter().any(|parameter| parameter.is_variadic);
            let (own, later) =
                rest.split_at(if takes_all { rest.len() } else { recipe.parameters.len().min(rest.len()) });
            if !self.run(recipe, own) {
                return false;
            }
            calls = later;
        }
        true
    }

    /// A module has variables and settings of its own, and gets what its parent exports.
    fn run_in_module(&mut self, path: &str, rest: &[Text]) -> bool {
        let (name, inner) =
            path.split_once("::").map_or((path, None), |(name, inner)| (name, Some(inner.into())));
        let declared = self
            .files
            .iter()
            .find_map(|file| Some((&file.place, file.parsed.modules.iter().find(|(own, _)| own == name)?)));
        let Some((place, (_, given))) = declared else { return false };
        let stem = given.as_ref().map_or(name, Text::as_str);
        let places =
            [stem.to_owned(), format!("{stem}.just"), format!("{stem}/mod.just"), format!("{stem}/justfile")];
        let Some(file) =
            first_in(self.evaluator, path::parent(place), &places[usize::from(given.is_none())..])
        else {
            return false;
        };
        let calls: Vec<Text> = inner.into_iter().chain(rest.iter().cloned()).collect();
        let caller = Command { env: self.exported(), ..self.caller.clone() };
        self.nested(|just| run_file(just.evaluator, &caller, &file, None, &[], &calls)).unwrap_or(true)
    }

    fn run(&mut self, recipe: &Recipe, given: &[Text]) -> bool {
        if !self.done.insert(format!("{} {}", recipe.name, Text::join(given, "\n"))) {
            return true;
        }
        self.evaluator.spend(8 + recipe.parameters.len() + recipe.attributes.len());
        let outer = std::mem::take(&mut self.arguments);
        let mut positional = given.to_vec();
        for (index, parameter) in recipe.parameters.iter().enumerate() {
            if index >= given.len() {
                positional.extend(parameter.default.as_ref().map(|default| self.evaluate(default)));
            }
            let own = positional.iter().skip(index).take(if parameter.is_variadic { usize::MAX } else { 1 });
            self.arguments.push((parameter.name.clone(), Text::join(own, " ")));
        }
        let steps = |just: &mut Self| {
            just.run_dependencies(&recipe.before)
                & just.run_body(recipe, positional)
                & just.run_dependencies(&recipe.after)
        };
        let is_followed = self.nested(steps).unwrap_or(true);
        self.arguments = outer;
        is_followed
    }

    fn run_dependencies(&mut self, dependencies: &[Attribute]) -> bool {
        dependencies.iter().fold(true, |is_followed, dependency| {
            let given = dependency.arguments.iter().map(|argument| self.evaluate(argument));
            let call: Vec<Text> = std::iter::once(dependency.name.as_str().into()).chain(given).collect();
            self.run_calls(&call) && is_followed
        })
    }

    fn run_body(&mut self, recipe: &Recipe, positional: Vec<Text>) -> bool {
        let mut command = self.command_for(recipe);
        if self.is_set("positional-arguments") || has(&recipe.attributes, "positional-arguments") {
            command.argv.extend(positional);
        }
        let lines: Vec<Text> = recipe.lines.iter().map(|line| self.fill(line)).collect();
        let script = recipe.attributes.iter().find(|attribute| attribute.name == "script");
        let shebang = lines.first().and_then(|line| line.strip_prefix("#!"));
        let interpreter = shebang.or_else(|| self.first_argument(script)).or(script.map(|_| "sh".into()));
        let codes: Vec<Text> = match interpreter {
            Some(program) if !is_shell(program.as_str()) => return false,
            Some(_) => vec![Text::join(&lines, "\n")],
            None => lines
                .chunk_by(|line, _| line.as_str().ends_with('\\'))
                .map(|joined| Text::join(joined, "\n"))
                .map(|code| code.sub(code.as_str().trim_start_matches(['@', '-'])))
                .collect(),
        };
        let has_windows_shell = self.setting("windows-shell").is_some() || self.is_set("windows-powershell");
        for code in codes {
            command.at = code.extent(..).unwrap_or(command.at);
            let step = |evaluator: &mut Evaluator| shell::run_filled(evaluator, &code, &command);
            self.evaluator.with(|evaluator| &mut evaluator.has_windows_shell, has_windows_shell, step);
        }
        true
    }

    fn exported(&mut self) -> Env {
        if let Some(known) = &self.exported {
            return known.clone();
        }
        let (mut env, exports_all) = (self.env.clone(), self.is_set("export"));
        let files = || self.files.iter().map(|file| &file.parsed);
        let assignments: Vec<_> = files().flat_map(|file| &file.assignments).collect();
        files().flat_map(|file| &file.unexported).for_each(|name| _ = env.remove(name));
        for assignment in assignments.into_iter().filter(|assignment| exports_all || assignment.is_exported) {
            let value = self.variable(&assignment.name);
            if let Some(old) = env.get(&assignment.name) {
                self.evaluator.shadow(old, Some(&value), value.span(), || {
                    format!("the justfile replaces this {}", assignment.name)
                });
            }
            env.set(&assignment.name, value);
        }
        self.exported.insert(env).clone()
    }

    /// The folder and variables that a recipe's shell starts with.
    fn command_for(&mut self, recipe: &Recipe) -> Command {
        let (mut env, exports_all) = (self.exported(), self.is_set("export"));
        self.evaluator.spend(self.items.assignments.len() / 4);
        for (parameter, (name, value)) in recipe.parameters.iter().zip(&self.arguments) {
            if exports_all || parameter.is_exported {
                env.set(name, value.clone());
            }
        }
        let mut cwd = self.folder.clone();
        for attribute in &recipe.attributes {
            match (attribute.name.as_str(), &attribute.arguments[..]) {
                ("no-cd", _) => cwd.clone_from(&self.caller.cwd),
                ("working-directory", [folder]) => cwd = path::join(&cwd, self.evaluate(folder).as_str()),
                ("env", [name, value]) => env.set(self.evaluate(name).as_str(), self.evaluate(value)),
                _ => {}
            }
        }
        Command { argv: vec![recipe.name.as_str().into()], env, cwd, stdin: None, at: self.caller.at }
    }

    fn fill(&mut self, line: &[Fragment]) -> Text {
        let mut filled = Text::default();
        for fragment in line {
            match fragment {
                Fragment::Code(code) => filled.push(code),
                Fragment::Interpolation(expression) => filled.push(&self.evaluate(expression)),
            }
        }
        filled
    }
}
