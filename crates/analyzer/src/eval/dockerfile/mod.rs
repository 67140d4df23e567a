//! The Dockerfile interpreter: builds stages, then starts and ships the target.

mod calls;
mod context;
mod copy;
mod instructions;
mod local;
mod request;
mod shared;
mod ship;
mod stage;
mod targets;
mod values;

use std::rc::Rc;
use std::sync::Arc;

pub(crate) use calls::{build_if_shipped, leave_to_development};
pub(crate) use local::LocalImages;
pub(crate) use request::{ANY_ARGUMENT, Base, Request, is_folder_context};
pub(crate) use shared::SharedImages;
pub(crate) use stage::Stage;
use targets::Section;

use super::deploy::links::{BuiltImage, ImageKey};
use super::disk::{Content, Disk};
use super::machine::Target;
use super::{Env, Evaluator, Interpreter};
use crate::edit::Place;
use crate::roots::{is_build_file, is_dockerfile, runs_tests};
use crate::source::{SourceFile, UNKNOWN, path, pattern};
use crate::syntax::dockerfile::{self as syntax, Dockerfile};
use crate::tools::images::Image;

struct Builder<'e, 'a, 'd> {
    evaluator: &'e mut Evaluator<'a>,
    request: &'d Request,
    escape: char,
    sections: &'d [Section<'d>],
    globals: Env,
    context: Disk,
    further_contexts: &'d [(&'d str, Disk)],
    built: Vec<Option<Rc<Stage>>>,
    /// What the stages that were built have copied from the context.
    copied: Vec<String>,
    bases: Vec<(&'d str, Rc<Stage>)>,
}

impl<'a> Interpreter<'a> for Builder<'_, 'a, '_> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

pub(crate) fn build(evaluator: &mut Evaluator, request: &Request) {
    let ledger = std::mem::take(&mut evaluator.ledger);
    let (reached, mut only_tests) = (evaluator.root.reached.clone(), true);
    each_target(evaluator, request, &mut |builder, stage, key| {
        if !runs_tests(&stage.command().argv) {
            only_tests = false;
            builder.ship(stage, key);
        }
        builder.evaluator.ledger = Default::default();
    });
    // How the project is built for its tests says nothing of its release.
    if only_tests {
        evaluator
            .root
            .reached
            .retain(|file| reached.contains(file) || !is_build_file(file) || is_dockerfile(path::name(file)));
    }
    evaluator.ledger = ledger;
}

/// The image, for a container to start from. What was built in it stays in the ledger.
pub(crate) fn final_stage(evaluator: &mut Evaluator, image: &BuiltImage) -> Option<Stage> {
    let mut last = None;
    // A container speaks for how the image starts. Its build is still judged where it was found.
    evaluator.without_reaching(|evaluator| {
        each_target(evaluator, &image.request, &mut |_, stage, key| {
            last = last.take().or((key == image.key).then(|| stage.clone()))
        })
    });
    last
}

/// The image, for a build to run in. What was built in it is a tool for that build.
pub(crate) fn workplace(evaluator: &mut Evaluator, request: &Request) -> Option<Stage> {
    let ledger = std::mem::take(&mut evaluator.ledger);
    let last = evaluator.without_reaching(|evaluator| last_stage(evaluator, request));
    evaluator.ledger = ledger;
    last.map(|stage| Stage { disk: stage.disk.into_context(None), ..stage })
}

fn last_stage(evaluator: &mut Evaluator, request: &Request) -> Option<Stage> {
    let mut last = None;
    each_target(evaluator, request, &mut |_, stage, _| last = Some(stage.clone()));
    last
}

/// The project's Dockerfile at that place, which the caller may have edited.
fn origin(evaluator: &mut Evaluator, place: &str, content: &Content) -> Option<Arc<SourceFile>> {
    if let Content::File(file) = content {
        return Some(file.clone());
    }
    let file = evaluator.project.open(path::below(super::CHECKOUT, place)?)?;
    evaluator.root.inputs.insert(file.path().to_owned());
    Some(file).filter(|file| file.fault().is_none())
}

fn short_name(image: &str) -> &str {
    let name =
        ["docker.io/", "library/"].iter().fold(image, |name, start| name.strip_prefix(start).unwrap_or(name));
    name.strip_suffix(":latest").unwrap_or(name)
}

fn base_stage(evaluator: &mut Evaluator, base: &Base, above: &Request) -> Option<Stage> {
    match base {
        Base::Image(name) => {
            name.extent(..).map(|at| Stage::of(Image::named(name, at), at, above.platform.clone()))
        }
        Base::Built(request) => evaluator.nested(|evaluator| last_stage(evaluator, request)).flatten(),
    }
}

fn each_target(
    evaluator: &mut Evaluator,
    request: &Request,
    finish: &mut dyn FnMut(&mut Builder, &Stage, ImageKey),
) {
    let Some(content) = evaluator.read(&request.file) else { return };
    let Some(source) = origin(evaluator, &request.file, &content) else { return };
    let mut file: Arc<Dockerfile> = content.parsed(syntax::parse);
    // An edit that can't be followed mostly fills in a version.
    if file.instructions.is_empty() || !file.errors.is_empty() {
        file = source.parsed(syntax::parse);
    }
    evaluator.syntax_errors(&file.errors, source.head());
    let sections = targets::sections(&file);
    if sections.is_empty() {
        evaluator.problem(source.head(), "it has no `FROM` instruction");
    }
    let chosen = targets::choose(&sections, request.target.as_deref());
    if targets::speak_for_the_file(&sections, &chosen) {
        evaluator.reach(source.id);
    }
    let context = context::open(evaluator, request, &file);
    let further_contexts: Vec<(&str, Disk)> = (request.further_contexts.iter())
        .map(|(name, folder)| (name.as_str(), context::open_folder(evaluator, folder, None)))
        .collect();
    for &target in &chosen {
        let bases = (request.bases.iter())
            .filter_map(|(name, base)| Some((name.as_str(), Rc::new(base_stage(evaluator, base, request)?))))
            .collect();
        let outer =
            (std::mem::take(&mut evaluator.disk), evaluator.image.take(), evaluator.machine.pinned.take());
        let built = vec![None; sections.len()];
        let mut builder = Builder {
            evaluator,
            request,
            escape: file.escape,
            sections: &sections,
            globals: Env::default(),
            context: context.clone(),
            further_contexts: &further_contexts,
            built,
            copied: Vec::new(),
            bases,
        };
        for instruction in file.instructions.iter().take_while(|instruction| instruction.keyword != "FROM") {
            builder.global_arg(instruction);
        }
        if let Some(stage) = builder.stage(target) {
            finish(&mut builder, &stage, (source.path().to_owned(), target));
        }
        (evaluator.disk, evaluator.image, evaluator.machine.pinned) = outer;
    }
}

impl Builder<'_, '_, '_> {
    /// The base or the earlier stage that a name or number stands for.
    fn stage_named(&mut self, name: &str, before: usize) -> Option<Rc<Stage>> {
        if let Some((_, base)) = self.bases.iter().find(|(own, _)| short_name(own) == short_name(name)) {
            return Some(base.clone());
        }
        // Where an argument picks between stages such as `build-$VARIANT`, and is not known, the first stands for all.
        let wanted = name.to_lowercase().replace(UNKNOWN, "*");
        let is_it = |own: &str| {
            own == wanted || wanted.len() > 1 && name.contains(UNKNOWN) && pattern::matches(&wanted, own)
        };
        let by_name = self.sections.iter().position(|section| section.name.as_deref().is_some_and(is_it));
        self.stage(by_name.or(name.parse().ok()).filter(|&index| index < before)?)
    }

    fn stage(&mut self, index: usize) -> Option<Rc<Stage>> {
        if self.built[index].is_none() {
            self.built[index] = self.nested(|builder| Rc::new(builder.run_section(index)));
        }
        self.built[index].clone()
    }

    fn run_section(&mut self, index: usize) -> Stage {
        let Section { from, body, .. } = self.sections[index];
        let globals = self.globals.clone();
        let written = from.arguments.words().next().unwrap_or_default();
        let reference = self.expand(&written, &globals);
        let mut stage = match self.stage_named(reference.as_str(), index) {
            Some(parent) => Stage::clone(&parent),
            None => Stage::of(
                Image::named(&reference, written.extent(..).unwrap_or(from.span)),
                from.span,
                self.request.platform.clone().or_else(|| Target::named_in(path::name(&self.request.file))),
            ),
        };
        // `$BUILDPLATFORM` and `$TARGETPLATFORM` leave the machine open.
        for platform in
            from.flag_values("platform").filter(|platform| !platform.as_str().contains("PLATFORM"))
        {
            stage.platform =
                Target::of_platform(self.expand(&platform, &globals).as_str()).or(stage.platform);
        }
        let mut own_cmd = false;
        let triggers = std::mem::take(&mut stage.triggers);
        for instruction in triggers.iter().chain(body) {
            self.evaluator.visit(Some(instruction.span));
            if self.evaluator.spend(1) {
                self.instruction(&mut stage, instruction, index, &mut own_cmd);
            }
        }
        let last = body.last().unwrap_or(from).span;
        let is_written_here =
            stage.command().argv.iter().any(|word| word.span().is_some()) && stage.start.start <= last.start;
        stage.new_variable =
            Some(if is_written_here { Place::Before(stage.start) } else { Place::After(last) });
        stage
    }
}
