//! Actions that build an image, or that run in one.

use super::Job;
use super::actions::listed;
use super::expression::{map, resolve, truth};
use crate::eval::machine::Target;
use crate::eval::{CHECKOUT, Command, bake, dockerfile};
use crate::source::{Text, path};
use crate::syntax::yaml::Node;
use crate::tools::docker;

/// Where an action's container has the checkout.
const WORKSPACE: &str = "/github/workspace";
const GIT_CONTEXT: &str = "{{defaultContext}}";
/// The inputs that make the build of an image public.
pub(super) const SENDS_IMAGE: [&str; 2] = ["push", "artifact-upload"];

fn may_be_on(input: &Node) -> bool {
    input.text().is_some_and(|value| !value.is_empty() && value != "false") && truth(input) != Some(false)
}

/// `{{defaultContext}}:app` is the checkout's `app`.
fn in_checkout(context: &Text) -> Text {
    context.strip_prefix(GIT_CONTEXT).map_or(context.clone(), |rest| rest.slice(1..))
}

fn unquoted(line: Text) -> Text {
    line.sub(line.as_str().trim().trim_matches('"'))
}

impl Job<'_, '_> {
    pub(super) fn bake(&mut self, inputs: &Node, command: &Command) {
        let input = |name: &str| inputs.text_at(&[name]);
        let mut command = command.clone();
        for folder in ["workdir", "source", "context"].into_iter().filter_map(input).map(in_checkout) {
            if folder.known().is_some() && dockerfile::is_folder_context(&folder) {
                command.cwd = command.path(&folder);
            }
        }
        for (name, value) in
            input("vars").into_iter().flat_map(Text::lines).filter_map(|line| line.trim().split_once('='))
        {
            command.env.set(name.as_str(), value);
        }
        let call = bake::Call {
            files: listed(input("files")),
            targets: Some(listed(input("targets").or(input("target")))),
            overrides: input("set").into_iter().flat_map(Text::lines).map(unquoted).collect(),
            pushes: SENDS_IMAGE.iter().any(|name| may_be_on(inputs.at(&[name]))),
        };
        bake::run(self.evaluator, &command, &call);
    }

    pub(super) fn build_image(&mut self, inputs: &Node, file_input: &str, command: &Command) {
        let input = |name: &str| inputs.text_at(&[name]).filter(|value| !value.is_empty());
        let is_on = |name: &str| may_be_on(inputs.at(&[name]));
        let pushes = SENDS_IMAGE.into_iter().any(is_on)
            || input("outputs").into_iter().flat_map(Text::with_sides).any(docker::is_sent);
        let exports =
            input("outputs").is_some_and(|outputs| outputs.lines().any(|line| docker::is_exported(&line)));
        self.evaluator.published.has_exported |= exports;
        self.evaluator.published.images |= pushes;
        let context =
            input("context").map_or(CHECKOUT.to_owned(), |folder| command.path(&in_checkout(folder)));
        let further_contexts = docker::local_contexts(command, &listed(input("build-contexts")));
        if pushes {
            self.evaluator.published.files.extend(further_contexts.iter().map(|(_, folder)| folder.clone()));
        }
        let platforms = listed(input("platforms"));
        let argument = |line: Text| docker::setting(command, &unquoted(line));
        // With Git as the context, the file is looked for in that.
        let is_from_git = input("context").is_some_and(|folder| folder.as_str().starts_with(GIT_CONTEXT));
        let start = if is_from_git { &context } else { &command.cwd };
        let request = dockerfile::Request {
            file: listed(input(file_input)).first().map_or(path::join(&context, "Dockerfile"), |file| {
                path::join(start, file.first_choice().as_str())
            }),
            context: Some(context).filter(|context| Text::from(context.as_str()).known().is_some()),
            further_contexts,
            bases: Vec::new(),
            target: input("target").and_then(Text::known).map(str::to_owned),
            args: input("build-args").into_iter().flat_map(Text::lines).filter_map(argument).collect(),
            platform: Target::of_platforms(&platforms),
            tags: listed(input("tags"))
                .iter()
                .chain(input("image"))
                .cloned()
                .chain(
                    input("outputs")
                        .into_iter()
                        .flat_map(Text::lines)
                        .filter_map(|output| docker::name_in(&output)),
                )
                .map(|tag| tag.first_choice().as_str().to_owned())
                .collect(),
        };
        if pushes || exports || is_on("load") || file_input != "file" {
            dockerfile::build_if_shipped(self.evaluator, &request);
        }
    }

    /// Runs an action of the project's own that is a container.
    pub(super) fn run_in_container(&mut self, action: &Node, folder: &str, inputs: &Node, command: &Command) {
        let written = action.str_at(&["runs", "image"]);
        let image = written.strip_prefix("docker://").unwrap_or(folder);
        if image == folder {
            let (file, context) = (path::join(folder, written), Some(folder.to_owned()));
            let request =
                dockerfile::Request { file, context, tags: vec![image.to_owned()], ..Default::default() };
            self.evaluator.local_images.declare(request);
        }
        let scope = map([("inputs", inputs.clone())]);
        let variable =
            |(name, value): &(Text, Node)| Some((name.to_string(), resolve(value, &scope).text()?.clone()));
        let of_inputs = inputs
            .entries()
            .iter()
            .filter_map(variable)
            .map(|(name, value)| (format!("INPUT_{}", name.to_uppercase().replace(' ', "_")), value));
        let of_job = command
            .env
            .iter()
            .filter(|(name, _)| *name != "PATH")
            .map(|(name, value)| (name.to_owned(), value.clone()));
        let own = action.at(&["runs", "env"]).entries().iter().filter_map(variable);
        let variables =
            of_job.chain(of_inputs).chain(own).chain([("GITHUB_WORKSPACE".to_owned(), WORKSPACE.into())]);

        let mount = format!("{CHECKOUT}:{WORKSPACE}");
        let mut argv: Vec<Text> = ["docker", "run", "-v", &mount, "-w", WORKSPACE].map(Text::from).into();
        argv.extend(
            variables.flat_map(|(name, value)| ["-e".into(), Text::join([name.as_str().into(), value], "=")]),
        );
        argv.extend(
            action
                .text_at(&["runs", "entrypoint"])
                .into_iter()
                .flat_map(|program| ["--entrypoint".into(), program.clone()]),
        );
        argv.push(image.into());
        argv.extend(
            action
                .at(&["runs", "args"])
                .items()
                .iter()
                .filter_map(|word| resolve(word, &scope).text().cloned()),
        );
        self.evaluator.run(&command.with_argv(argv));
    }
}
