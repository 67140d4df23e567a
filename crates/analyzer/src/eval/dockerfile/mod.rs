//! The Dockerfile interpreter: builds stages, then starts and ships the target.

mod context;
mod copy;
mod instructions;
mod values;

use std::rc::Rc;
use std::sync::Arc;

use super::disk::{Content, Disk};
use super::machine::Target;
use super::{Command, Env, Evaluator, Interpreter};
use crate::edit::Place;
use crate::facts::Artifact;
use crate::source::{Span, Text, path};
use crate::syntax::dockerfile::{self as syntax, Dockerfile, Instruction};
use crate::tools::images::Image;

/// What a caller asks of `docker build`. Paths are those of the caller's disk.
#[derive(Clone, Default)]
pub(crate) struct Request {
    pub file: String,
    /// Guessed if there is none.
    pub context: Option<String>,
    pub target: Option<String>,
    pub args: Vec<(String, Text)>,
    /// Set when the caller builds for one platform.
    pub platform: Option<Target>,
}

/// A `FROM` and the instructions after it.
struct Section<'d> {
    from: &'d Instruction,
    name: Option<String>,
    body: &'d [Instruction],
}

/// A stage, as its instructions left it.
#[derive(Clone)]
struct Stage {
    disk: Disk,
    env: Env,
    /// What `RUN` sees: `ENV` and `ARG`.
    build_env: Env,
    cwd: String,
    shell: Vec<Text>,
    entrypoint: Vec<Text>,
    cmd: Vec<Text>,
    /// The `ENTRYPOINT`, else the `CMD`, else the `FROM`.
    start: Span,
    has_own_entrypoint: bool,
    image: Rc<Image>,
    platform: Option<Target>,
    /// The products of this stage and its parents.
    products: Vec<std::ops::Range<usize>>,
}

struct Builder<'e, 'a, 'd> {
    evaluator: &'e mut Evaluator<'a>,
    request: &'d Request,
    escape: char,
    sections: &'d [Section<'d>],
    globals: Env,
    context: Disk,
    built: Vec<Option<Rc<Stage>>>,
}

impl<'a> Interpreter<'a> for Builder<'_, 'a, '_> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

/// Builds and ships an image.
pub(crate) fn build(evaluator: &mut Evaluator, request: &Request) {
    let Some(content) = evaluator.read(&request.file) else { return };
    let Content::File(source) = &content else { return };
    let file: Arc<Dockerfile> = content.parsed(syntax::parse);
    evaluator.syntax_errors(&file.errors, source.head());
    let sections = sections(&file);
    if sections.is_empty() {
        evaluator.problem(source.head(), "it has no `FROM` instruction");
    }
    let targets = targets(&sections, request.target.as_deref());
    if !targets.is_empty() {
        evaluator.reach(source.id);
    }
    let context = context::open(evaluator, request, &file);
    for target in targets {
        let outer = (std::mem::take(&mut evaluator.disk), std::mem::take(&mut evaluator.ledger));
        let (outer_image, outer_platform) = (evaluator.image.take(), evaluator.machine.pinned.take());
        let built = vec![None; sections.len()];
        let mut builder = Builder {
            evaluator,
            request,
            escape: file.escape,
            sections: &sections,
            globals: Env::default(),
            context: context.clone(),
            built,
        };
        for instruction in file.instructions.iter().take_while(|instruction| instruction.keyword != "FROM") {
            builder.global_arg(instruction);
        }
        if let Some(stage) = builder.stage(target) {
            let name = source.path().to_owned();
            builder.ship(&stage, name, sections[target].body.last().unwrap_or(sections[target].from).span);
        }
        (evaluator.disk, evaluator.ledger) = outer;
        (evaluator.image, evaluator.machine.pinned) = (outer_image, outer_platform);
    }
}

fn sections(file: &Dockerfile) -> Vec<Section<'_>> {
    let chunks = file.instructions.chunk_by(|_, next| next.keyword != "FROM");
    let section =
        |chunk: &'_ [Instruction]| chunk[0].arguments.words().nth(2).map(|name| name.as_str().to_lowercase());
    chunks
        .filter(|chunk| chunk[0].keyword == "FROM")
        .map(|chunk| Section { from: &chunk[0], name: section(chunk), body: &chunk[1..] })
        .collect()
}

fn targets(sections: &[Section], chosen: Option<&str>) -> Vec<usize> {
    let named = |wanted: &str| {
        sections.iter().rposition(|section| {
            section.name.as_deref().is_some_and(|name| name.eq_ignore_ascii_case(wanted))
        })
    };
    let ships =
        |index: &usize| !sections[*index].name.as_deref().is_some_and(crate::roots::is_for_development);
    if let Some(index) = chosen.and_then(named) {
        return Some(index).into_iter().filter(ships).collect();
    }
    let production: Vec<usize> = ["production", "release"].into_iter().filter_map(named).collect();
    // A stage with one of those names may be only the step that compiles for a later one.
    let only_compiles = |index: usize| {
        let starts = sections[index]
            .body
            .iter()
            .any(|instruction| matches!(instruction.keyword, "CMD" | "ENTRYPOINT"));
        !starts
            && (index + 1..sections.len()).filter(ships).any(|later| sections[later].needs(&sections[index]))
    };
    let production: Vec<usize> = production.into_iter().filter(|&index| !only_compiles(index)).collect();
    if production.is_empty() {
        (0..sections.len()).rev().find(ships).into_iter().collect()
    } else {
        production
    }
}

impl Section<'_> {
    fn needs(&self, other: &Section) -> bool {
        let sources = self.body.iter().flat_map(|instruction| instruction.flag_values("from"));
        sources
            .chain(self.from.arguments.words().next())
            .any(|source| Some(source.as_str().to_lowercase()) == other.name)
    }
}

impl Builder<'_, '_, '_> {
    /// The earlier stage that a name or number stands for.
    fn stage_named(&mut self, name: &str, before: usize) -> Option<Rc<Stage>> {
        let by_name = self
            .sections
            .iter()
            .position(|section| section.name.as_deref().is_some_and(|own| own.eq_ignore_ascii_case(name)));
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
                self.request.platform.clone(),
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
        for instruction in body {
            self.evaluator.visit(Some(instruction.span));
            if self.evaluator.spend(1) {
                self.instruction(&mut stage, instruction, index, &mut own_cmd);
            }
        }
        stage
    }

    /// Runs `step` with the evaluator inside a stage.
    fn inside<T>(&mut self, stage: &mut Stage, step: impl FnOnce(&mut Evaluator) -> T) -> T {
        std::mem::swap(&mut self.evaluator.disk, &mut stage.disk);
        self.evaluator.image = Some(stage.image.clone());
        self.evaluator.machine.pinned = stage.platform.clone();
        let first = self.evaluator.ledger.products.len();
        let result = step(self.evaluator);
        stage.products.push(first..self.evaluator.ledger.products.len());
        std::mem::swap(&mut self.evaluator.disk, &mut stage.disk);
        result
    }

    fn ship(&mut self, stage: &Stage, name: String, last: Span) {
        let mut stage = stage.clone();
        if self.evaluator.machine.arches(stage.platform.as_ref()).is_empty() || stage.image.is_windows {
            return;
        }
        let argv = stage.entrypoint.iter().chain(&stage.cmd).cloned().collect();
        let command =
            Command { argv, env: stage.env.clone(), cwd: stage.cwd.clone(), stdin: None, at: stage.start };
        let is_written_here = command.argv.iter().any(|word| word.span().is_some());
        let place = if is_written_here && stage.start.start <= last.start {
            Place::Before(stage.start)
        } else {
            Place::After(last)
        };
        let mut artifacts = self.inside(&mut stage, |evaluator| {
            evaluator.with(
                |evaluator| &mut evaluator.service_env,
                Some(place),
                |evaluator| evaluator.launch(&command),
            )
        });
        let at_large = self.evaluator.ledger.at_large(stage.products.iter().flat_map(Clone::clone));
        let present = stage.disk.products("/").map(|(_, id)| id).chain(at_large).collect();
        artifacts.splice(..0, std::mem::take(&mut self.evaluator.ledger).ship(present));
        if artifacts.is_empty() {
            artifacts.push(Artifact::new(name, stage.image.at));
        }
        for artifact in &mut artifacts {
            (artifact.runs_on_musl, artifact.in_image) = (stage.image.musl(), true);
        }
        self.evaluator.add_artifacts(artifacts);
    }
}

impl Stage {
    fn of(image: Image, from: Span, platform: Option<Target>) -> Self {
        let words = |words: &[&str]| words.iter().map(|&word| Text::from(word)).collect();
        let mut env = Env::standard();
        image.env().for_each(|(name, value)| env.set(name, value.into()));
        Self {
            disk: Disk::default(),
            build_env: env.clone(),
            env,
            cwd: path::join("/", image.folder()),
            shell: words(&["/bin/sh", "-c"]),
            entrypoint: words(image.entrypoint()),
            cmd: words(image.cmd()),
            start: from,
            has_own_entrypoint: false,
            platform: image.platform.clone().or(platform),
            image: Rc::new(image),
            products: Vec::new(),
        }
    }
}
