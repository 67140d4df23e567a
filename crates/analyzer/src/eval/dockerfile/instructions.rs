//! `RUN`, and the instructions that say how a container starts.

use super::{Builder, Stage};
use crate::eval::Command;
use crate::eval::disk::Entry;
use crate::source::{Text, path};
use crate::syntax::dockerfile::Instruction;
use crate::syntax::json::string_array;
use crate::tools::options;

impl Builder<'_, '_, '_> {
    pub(super) fn instruction(
        &mut self,
        stage: &mut Stage,
        instruction: &Instruction,
        index: usize,
        own_cmd: &mut bool,
    ) {
        match instruction.keyword {
            "ARG" => self.arg(stage, instruction),
            "ENV" => self.env(stage, instruction),
            "WORKDIR" => {
                stage.cwd =
                    path::join(&stage.cwd, self.expand(&instruction.arguments, &stage.build_env).as_str());
                let folder = stage.cwd.clone();
                stage.inside(self.evaluator, |evaluator| evaluator.make_folder(&folder));
            }
            "COPY" | "ADD" => self.copy(stage, instruction, index),
            "RUN" => self.run(stage, instruction, index),
            "ONBUILD" => stage.triggers.extend(instruction.trigger()),
            "SHELL" => stage.shell = string_array(&instruction.arguments).unwrap_or(stage.shell.clone()),
            "CMD" => {
                stage.cmd = argv(stage, &instruction.arguments);
                stage.start = if stage.has_own_entrypoint { stage.start } else { instruction.span };
                *own_cmd = true;
            }
            "ENTRYPOINT" => {
                stage.entrypoint = argv(stage, &instruction.arguments);
                stage.has_own_entrypoint = !stage.entrypoint.is_empty();
                stage.start =
                    if stage.has_own_entrypoint || !*own_cmd { instruction.span } else { stage.start };
                if !*own_cmd {
                    stage.cmd.clear();
                }
            }
            _ => {}
        }
    }

    fn run(&mut self, stage: &mut Stage, instruction: &Instruction, index: usize) {
        let mut mounted = Vec::new();
        for mount in instruction.flag_values("mount") {
            mounted.extend(self.mount(stage, &mount, instruction, index));
        }
        let mut command = Command {
            argv: Vec::new(),
            env: stage.build_env.clone(),
            cwd: stage.cwd.clone(),
            stdin: None,
            at: instruction.span,
        };
        let script = match &instruction.heredocs[..] {
            [only] if instruction.arguments.words().count() == 1 => Some(only.body.clone()),
            _ => None,
        };
        command.argv = match &script {
            Some(script) if script.as_str().starts_with("#!") => vec!["/tmp/heredoc".into()],
            Some(script) => stage.shell.iter().chain([script]).cloned().collect(),
            None => argv(stage, &with_heredocs(instruction)),
        };
        stage.inside(self.evaluator, |evaluator| {
            if let Some(script) = script {
                evaluator.write("/tmp/heredoc", Entry::Written(script));
            }
            evaluator.with(
                |evaluator| &mut evaluator.is_starting_step,
                true,
                |evaluator| evaluator.run(&command),
            );
            mounted.into_iter().for_each(|(place, covered)| evaluator.unmount(&place, covered));
        });
    }

    /// Lays a bind mount over the stage, and gives its place and the file that it covers.
    fn mount(
        &mut self,
        stage: &mut Stage,
        mount: &Text,
        instruction: &Instruction,
        index: usize,
    ) -> Option<(String, Option<Entry>)> {
        let mount = self.expand(mount, &stage.build_env);
        let option = |names: &[&str]| options::field(&mount, names);
        if option(&["type"]).is_some_and(|kind| kind != *"bind") {
            return None;
        }
        let target = path::join(&stage.cwd, option(&["target", "dst", "destination"])?.as_str());
        let source = option(&["source", "src"]).unwrap_or_default();
        let origin = self.origin(option(&["from"]), index);
        let was_there = stage.inside(self.evaluator, |evaluator| !evaluator.list(&target).is_empty());
        let covered = stage.disk.entry(&target).cloned();
        self.transfer(stage, &origin, &source, &target, false, instruction);
        (!was_there).then_some((target, covered))
    }
}

fn argv(stage: &Stage, arguments: &Text) -> Vec<Text> {
    string_array(arguments).unwrap_or_else(|| stage.shell.iter().chain([arguments]).cloned().collect())
}

/// The line with its heredocs after it, as a shell reads them.
fn with_heredocs(instruction: &Instruction) -> Text {
    let mut code = instruction.arguments.clone();
    for heredoc in &instruction.heredocs {
        code.push_str("\n");
        code.push(&heredoc.body);
        code.push_str(&heredoc.name);
    }
    code
}
