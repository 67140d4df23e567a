//! The Dockerfile interpreter: builds stages, then starts and ships the target.

mod context;
mod copy;
mod instructions;
mod local;
mod shared;
mod ship;
mod stage;
mod targets;
mod values;

use std::rc::Rc;
use std::sync::Arc;

pub(crate) use local::LocalImages;
pub(crate) use shared::SharedImages;
pub(crate) use stage::Stage;
use targets::Section;

use super::deploy::links::{BuiltImage, ImageKey};
use super::disk::{Content, Disk};
use super::machine::Target;
use super::{Env, Evaluator, Interpreter};
use crate::edit::Place;
use crate::source::{SourceFile, Text, UNKNOWN, path, pattern};
use crate::syntax::dockerfile::{self as syntax, Dockerfile};
use crate::tools::images::Image;

/// The name of an argument that stands for all that a caller may hand over.
pub(crate) const ANY_ARGUMENT: &str = "*";
/// How their names start.
const QUARKUS_VARIANTS: &[&str] = &["Dockerfile.jvm", "Dockerfile.legacy-jar", "Dockerfile.native"];

/// What a caller asks of `docker build`. Paths are those of the caller's disk.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub file: String,
    /// Guessed if there is none.
    pub context: Option<String>,
    /// The folders that `--from` can name, each after its name.
    pub further_contexts: Vec<(String, String)>,
    /// What `FROM` and `--from` get in the place of a name.
    pub bases: Vec<(String, Base)>,
    pub target: Option<String>,
    pub args: Vec<(String, Text)>,
    /// Set when the caller builds for one platform.
    pub platform: Option<Target>,
    pub tags: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Base {
    Image(Text),
    Built(Request),
}

impl Request {
    /// Itself, and all that is built for it.
    fn with_bases(&self) -> Vec<&Request> {
        let below = self.bases.iter().flat_map(|(_, base)| match base {
            Base::Built(request) => request.with_bases(),
            Base::Image(_) => Vec::new(),
        });
        std::iter::once(self).chain(below).collect()
    }

    /// What it holds of the caller's own files.
    fn texts(&self) -> impl Iterator<Item = &Text> {
        let images = self.bases.iter().filter_map(|(_, base)| match base {
            Base::Image(name) => Some(name),
            Base::Built(_) => None,
        });
        self.args.iter().map(|(_, value)| value).chain(images)
    }

    /// Whether no command has changed what it reads.
    fn is_untouched(&self, disk: &Disk) -> bool {
        let further = self.further_contexts.iter().map(|(_, folder)| folder.as_str());
        further
            .chain([self.context.as_deref().unwrap_or(super::CHECKOUT), &self.file])
            .all(|place| disk.is_untouched(place))
    }

    /// Whether both make the same image, whatever they call it.
    pub fn is(&self, other: &Request) -> bool {
        let same = |(ours, theirs): (&(String, Text), &(String, Text))| {
            // Nothing is ever reported at an unknown value without flags, so its place is of no account.
            let has_place = |value: &Text| value.known().is_some() || value.may_hold_flags();
            let has_place = has_place(&ours.1) || has_place(&theirs.1);
            let is_alike = |(first, second): (&&Text, &&Text)| {
                first.as_str() == second.as_str() && (!has_place || first.all_spans().eq(second.all_spans()))
            };
            let [first, second] = [&ours.1, &theirs.1].map(Text::with_sides);
            ours.0 == theirs.0 && first.len() == second.len() && first.iter().zip(&second).all(is_alike)
        };
        let same_base = |(ours, theirs): (&(String, Base), &(String, Base))| match (&ours.1, &theirs.1) {
            _ if ours.0 != theirs.0 => false,
            (Base::Image(first), Base::Image(second)) => first.is(second),
            (Base::Built(first), Base::Built(second)) => first.is(second),
            _ => false,
        };
        (&self.file, &self.context, &self.target, &self.platform)
            == (&other.file, &other.context, &other.target, &other.platform)
            && self.further_contexts == other.further_contexts
            && self.bases.len() == other.bases.len()
            && self.bases.iter().zip(&other.bases).all(same_base)
            && self.args.len() == other.args.len()
            && self.args.iter().zip(&other.args).all(same)
    }
}

/// Whether a further context is a folder, and not an image, a URL or a service.
pub(crate) fn is_folder_context(place: &Text) -> bool {
    !place.as_str().contains(':')
}

struct Builder<'e, 'a, 'd> {
    evaluator: &'e mut Evaluator<'a>,
    request: &'d Request,
    escape: char,
    sections: &'d [Section<'d>],
    globals: Env,
    context: Disk,
    further_contexts: &'d [(&'d str, Disk)],
    built: Vec<Option<Rc<Stage>>>,
    bases: Vec<(&'d str, Rc<Stage>)>,
}

impl<'a> Interpreter<'a> for Builder<'_, 'a, '_> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

/// Builds and ships an image, unless it is for tests or development.
pub(crate) fn build_if_shipped(evaluator: &mut Evaluator, request: &Request) {
    evaluator.local_images.requests.push(request.clone());
    // Some projects keep the files of their release with those for developers.
    let place =
        if evaluator.published.images { request.file.replace("/dev/", "/") } else { request.file.clone() };
    if evaluator.is_test_path(&place)
        || crate::roots::is_development_file(path::name(&place))
        || crate::roots::is_named_for_analysis(&place)
            && evaluator.root.start != crate::roots::Start::Workflow
    {
        return;
    }
    let has_built = evaluator.ledger.has_built();
    let Some(source) =
        evaluator.peek(&request.file).and_then(|content| origin(evaluator, &request.file, &content))
    else {
        // A Dockerfile that is generated on the spot may copy anything.
        evaluator.published.takes_builds |= has_built;
        return build(evaluator, request);
    };
    if crate::roots::is_build_environment(source.path(), source.content())
        && !(has_built && evaluator.published.images)
    {
        return;
    }
    pass_over_other_variants(evaluator, source.path());
    // An argument that the file never names, such as a label's, makes no other image.
    let mut request = request.clone();
    request.args.retain(|(name, _)| name == ANY_ARGUMENT || source.content().contains(name));
    // Each is compared with those before it.
    if !evaluator
        .spend(2 * evaluator.root.images.iter().filter(|image| image.request.file == request.file).count())
    {
        return;
    }
    let (first_artifact, first_image) = (evaluator.artifacts.len(), evaluator.root.images.len());
    // Jobs and goals often build one image several times, under other names.
    match evaluator.root.images.iter_mut().find(|image| image.request.is(&request)) {
        Some(image) => {
            image.request.tags.extend(request.tags);
            evaluator.published.takes_builds |= has_built && image.takes_files;
        }
        None if evaluator.image.is_none()
            && request.with_bases().iter().all(|each| each.is_untouched(&evaluator.disk)) =>
        {
            shared::build(evaluator, &request, source.head())
        }
        None => build(evaluator, &request),
    }
    // What the image takes from outside is most likely what its caller or an earlier job has built, which is judged there.
    if has_built || evaluator.published.has_earlier_builds {
        let taken: Vec<_> = evaluator
            .artifacts
            .extract_if(first_artifact.., |artifact| artifact.start_of.is_some() && !artifact.gaps.is_empty())
            .collect();
        let only_holds = |image: &BuiltImage| image.starts_nothing && !image.has_builds && image.takes_files;
        evaluator.published.takes_builds |=
            !taken.is_empty() || evaluator.root.images[first_image..].iter().any(only_holds);
        for image in evaluator.root.images[first_image..].iter_mut().filter(|_| !taken.is_empty()) {
            (image.has_builds, image.is_native) = (true, true);
        }
    }
}

/// Quarkus generates a Dockerfile for each way to package. Once one is chosen, the others are left over.
fn pass_over_other_variants(evaluator: &mut Evaluator, file: &str) {
    let folder = path::parent(file);
    if folder.ends_with("src/main/docker") {
        // Beside a native image, its Maven plugin may still build the one for a JVM.
        let starts = &QUARKUS_VARIANTS[usize::from(path::name(file).contains("native"))..];
        let is_other = |other: &&String| {
            *other != file && starts.iter().any(|start| path::name(other).starts_with(start))
        };
        evaluator.root.reached.extend(evaluator.project.paths_below(folder).iter().filter(is_other).cloned());
    }
}

/// An image that a service for development builds is no root, if it has one stage and no command of its own.
pub(crate) fn leave_to_development(evaluator: &mut Evaluator, file: &str) {
    let Some(content) = evaluator.peek(file) else { return };
    let parsed: Arc<Dockerfile> = content.parsed(syntax::parse);
    let count = |keywords: &[&str]| {
        parsed.instructions.iter().filter(|each| keywords.contains(&each.keyword)).count()
    };
    if let Some(id) = content.id().filter(|_| count(&["FROM"]) == 1 && count(&["CMD", "ENTRYPOINT"]) == 0) {
        evaluator.reach(id);
    }
}

pub(crate) fn build(evaluator: &mut Evaluator, request: &Request) {
    let ledger = std::mem::take(&mut evaluator.ledger);
    each_target(evaluator, request, &mut |builder, stage, key| {
        builder.ship(stage, key);
        builder.evaluator.ledger = Default::default();
    });
    evaluator.ledger = ledger;
}

/// The image, for a container to start from. What was built in it stays in the ledger.
pub(crate) fn final_stage(evaluator: &mut Evaluator, image: &BuiltImage) -> Option<Stage> {
    let mut last = None;
    // A container speaks for how the image starts. Its build is still judged where it was found.
    let reached = evaluator.root.reached.clone();
    each_target(evaluator, &image.request, &mut |_, stage, key| {
        last = last.take().or((key == image.key).then(|| stage.clone()))
    });
    evaluator.root.reached = reached;
    last
}

/// The image, for a build to run in. What was built in it is a tool for that build.
pub(crate) fn workplace(evaluator: &mut Evaluator, request: &Request) -> Option<Stage> {
    let mut last = None;
    let (ledger, reached) = (std::mem::take(&mut evaluator.ledger), evaluator.root.reached.clone());
    each_target(evaluator, request, &mut |_, stage, _| last = Some(stage.clone()));
    (evaluator.ledger, evaluator.root.reached) = (ledger, reached);
    last.map(|stage| Stage { disk: stage.disk.into_context(None), ..stage })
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
    image.trim_start_matches("docker.io/").trim_start_matches("library/").trim_end_matches(":latest")
}

fn base_stage(evaluator: &mut Evaluator, base: &Base, above: &Request) -> Option<Stage> {
    match base {
        Base::Image(name) => {
            name.extent(..).map(|at| Stage::of(Image::named(name, at), at, above.platform.clone()))
        }
        Base::Built(request) => {
            let mut last = None;
            evaluator.nested(|evaluator| {
                each_target(evaluator, request, &mut |_, stage, _| last = Some(stage.clone()))
            });
            last
        }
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
        for instruction in body {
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
