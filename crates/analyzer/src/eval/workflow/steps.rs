//! The steps of a job or of a composite action.

use std::rc::Rc;
use std::sync::Arc;

use super::expression::{fill, holds, map, resolve};
use super::{Job, MAX_CALL_DEPTH, composite, inputs, publishing, resolve_all};
use crate::eval::disk::Entry;
use crate::eval::{CHECKOUT, Command, Env, Interpreter, shell};
use crate::source::{Gap, Text};
use crate::syntax::yaml::Node;
use crate::tools::images::Image;

/// The files through which a step talks to later ones.
const CHANNELS: [(&str, &str); 3] =
    [("GITHUB_ENV", "/runner/env"), ("GITHUB_OUTPUT", "/runner/output"), ("GITHUB_PATH", "/runner/path")];
const STANDARD: [(&str, &str); 4] =
    [("CI", "true"), ("GITHUB_ACTIONS", "true"), ("GITHUB_WORKSPACE", CHECKOUT), ("RUNNER_OS", "Linux")];
/// Set by the runner to something that the files don't show.
const UNKNOWN_VALUES: [&str; 5] =
    ["GITHUB_REF", "GITHUB_REF_NAME", "GITHUB_REPOSITORY", "GITHUB_RUN_ID", "GITHUB_SHA"];

/// The shell that `jirutka/setup-alpine` installs, which runs a step in a chroot.
const ALPINE_SHELL: &str = "alpine.sh ";

pub(crate) fn is_channel(file: &str) -> bool {
    CHANNELS.iter().any(|(_, channel)| *channel == file)
}

impl Job<'_, '_> {
    pub(super) fn steps(&mut self, steps: &Node, defaults: &Node) {
        // The run that publishes is one in which these hold.
        let publishing = steps.items().iter().filter(|step| publishing::seems_to_publish_itself(step));
        let given: Vec<&str> = publishing.map(|step| step.str_at(&["if"])).collect();
        for step in steps.items() {
            let env = self.with_variables(self.env.clone(), step);
            let scope = self.scope(&env);
            let doubt = match holds(step.at(&["if"]), &scope) {
                Some(false) => continue,
                Some(true) => None,
                None if given.contains(&step.str_at(&["if"])) => None,
                None => Some(Gap::condition(step.at(&["if"]).span())),
            };
            doubt.iter().for_each(|condition| self.evaluator.enter_doubt(condition));
            let outputs = self.nested(|job| job.step(step, defaults, &env, &scope)).unwrap_or_default();
            doubt.iter().for_each(|_| self.evaluator.leave_doubt());
            for (name, value) in
                self.take(CHANNELS[0].1).into_iter().filter(|(name, _)| name != "NODE_OPTIONS")
            {
                self.export(&name, value, doubt.as_ref());
            }
            let outputs: Vec<(String, Text)> = outputs.into_iter().chain(self.take(CHANNELS[1].1)).collect();
            let outputs =
                map(outputs.iter().map(|(name, value)| (name.as_str(), Node::String(value.clone()))));
            self.outputs.extend(step.text_at(&["id"]).map(|id| (id.clone(), map([("outputs", outputs)]))));
        }
    }

    fn export(&mut self, name: &str, value: Text, doubt: Option<&Arc<Gap>>) {
        let old = self.env.get(name).cloned().unwrap_or_default();
        self.evaluator.shadow(&old, Some(&value), value.span(), || {
            format!("a write to GITHUB_ENV replaces this {name}")
        });
        self.env.set(name, doubt.map_or(value.clone(), |condition| Text::either(condition, &value, &old)));
    }

    /// Empties a channel, and gives what was written there as `NAME=value` or as `NAME<<END`.
    fn take(&mut self, channel: &str) -> Vec<(String, Text)> {
        let written = self.evaluator.peek(channel).map(|content| content.text()).unwrap_or_default();
        self.evaluator.write(channel, Entry::Written(Text::default()));
        let (mut lines, mut all) = (written.lines(), Vec::new());
        while let Some(line) = lines.next() {
            match line.as_str().split_once("<<").filter(|(name, _)| !name.contains('=')) {
                Some((name, end)) => all
                    .push((name.to_owned(), Text::join(lines.by_ref().take_while(|line| line != end), "\n"))),
                None => all.extend(line.split_once('=').map(|(name, value)| (name.to_string(), value))),
            }
        }
        all
    }

    fn run_code(&mut self, code: &Text, shell: Option<&Text>, command: &Command) {
        let name = shell.map_or("bash", Text::as_str);
        if !name.contains("sh") || name.contains("pwsh") || name.contains("powershell") {
            return;
        }
        let chroot = shell.filter(|_| name.starts_with(ALPINE_SHELL));
        let image = chroot.map(|shell| Rc::new(Image::named(&"alpine".into(), command.place_of(shell))));
        let image = image.or(self.evaluator.image.clone());
        self.evaluator.with(
            |evaluator| &mut evaluator.image,
            image,
            |evaluator| shell::run_filled(evaluator, code, command),
        );
    }

    fn step(&mut self, step: &Node, defaults: &Node, own: &Env, scope: &Node) -> Vec<(String, Text)> {
        let at = self.evaluator.visit(step.at(&["run"]).span().or(step.at(&["uses"]).span()));
        let mut command = Command::new(&["bash"], CHECKOUT, at);
        CHANNELS.iter().chain(&STANDARD).for_each(|(name, value)| command.env.set(name, Text::from(*value)));
        UNKNOWN_VALUES.iter().for_each(|name| {
            command.env.set(name, Text::unknown(Gap::harmless(Some(at), format!("the value of {name}"))))
        });
        own.iter().for_each(|(name, value)| command.env.set(name, value.clone()));
        if let Some(code) = step.text_at(&["run"]) {
            let setting = |key: &str| {
                resolve(
                    &[step, defaults]
                        .iter()
                        .find_map(|owner| owner.entry(key))
                        .map(|(_, value)| value.clone())
                        .unwrap_or_default(),
                    scope,
                )
            };
            command.cwd = setting("working-directory")
                .text()
                .map_or(command.cwd.clone(), |folder| command.path(folder));
            self.run_code(&fill(code, scope), setting("shell").text(), &command);
            return Vec::new();
        }
        let given = resolve_all(step.at(&["with"]), scope);
        let Some((action, folder)) =
            composite(self.evaluator, step, at).filter(|_| self.depth < MAX_CALL_DEPTH)
        else {
            return self.use_action(step, &given, &command);
        };
        let inputs = inputs(action.at(&["inputs"]).entries().iter(), &given);
        if action.str_at(&["runs", "using"]) == "docker" {
            self.run_in_container(&action, &folder, &inputs, &command);
            return Vec::new();
        }
        let github = scope
            .at(&["github"])
            .entries()
            .iter()
            .cloned()
            .chain([("action_path".into(), Node::String(folder.as_str().into()))]);
        let mut contexts = self.contexts.clone();
        // An action's inputs have no types, so `false` is a word, and true.
        contexts.extend([("inputs", super::as_strings(&inputs)), ("github", Node::Map(github.collect()))]);
        let mut env = own.clone();
        env.set("GITHUB_ACTION_PATH", folder.as_str().into());
        let mut inner = Job {
            evaluator: self.evaluator,
            contexts,
            env: env.clone(),
            outputs: Vec::new(),
            is_check: self.is_check,
            depth: self.depth + 1,
        };
        inner.steps(action.at(&["runs", "steps"]), &Node::Null);
        let (scope, after) = (inner.scope(&inner.env), inner.env);
        for (name, value) in
            after.iter().filter(|(name, value)| env.get(name).is_none_or(|old| old != value.as_str()))
        {
            self.env.set(name, value.clone());
        }
        let output = |(name, output): &(Text, Node)| {
            Some((name.to_string(), resolve(output.at(&["value"]), &scope).text()?.clone()))
        };
        action.at(&["outputs"]).entries().iter().filter_map(output).collect()
    }
}
