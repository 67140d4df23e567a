//! Containers as they are deployed: an image, with what a manifest lays over it.

pub(crate) mod compose;
pub(crate) mod kubernetes;
pub(crate) mod kustomize;
pub(crate) mod links;
mod pod;

use super::disk::Entry;
use super::dockerfile::{self, Stage};
use super::ledger::Ledger;
use super::{Command, Evaluator};
use crate::edit::{Place, Site};
use crate::facts::{Artifact, Cause, DeadFlag, Launch, Outcome, Runtime};
use crate::source::{Span, Text, path};
use crate::syntax::yaml::Document;
use crate::tools::images::Image;
use links::BuiltImage;

/// What a manifest says of one container.
pub(crate) struct Container {
    pub name: String,
    pub at: Span,
    pub image: Text,
    /// Replaces the image's `ENTRYPOINT`, and drops its `CMD`.
    pub entrypoint: Option<Vec<Text>>,
    pub args: Option<Vec<Text>>,
    /// Weakest first.
    pub env: Vec<(String, Text)>,
    pub cwd: Option<String>,
    pub files: Vec<(String, Entry)>,
    /// Where a new variable would go.
    pub new_variable: Option<Place>,
    /// The ends of the values that are left to the host, such as `${OPTIONS:-}`, by the variable's name.
    pub open_ends: Vec<(String, Site)>,
    /// The variables that it takes from the host, or that another overlay sets.
    pub set_elsewhere: Vec<String>,
    /// The lists whose items a patch names by their positions.
    pub counted: Vec<&'static str>,
    pub confinement: Confinement,
    /// It runs to its end before the service starts.
    pub is_init: bool,
    /// Whether the libc of an image that is only pulled is the project's choice.
    pub answers_for_libc: bool,
    /// It builds an image for itself, which is not the one that a workflow pushes.
    pub has_private_image: bool,
}

/// Replicas and sidecars start from one image, which is built once for them.
pub(super) struct LatestImage {
    image: BuiltImage,
    stage: Stage,
    /// The products that the stage's disk refers to.
    ledger: Ledger,
}

/// What a manifest allows a container's processes.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Confinement {
    /// Where the root file system is made read-only.
    pub read_only: Option<Span>,
    pub writable: Vec<String>,
    /// The container, if it has no CPU limit.
    pub unlimited_cpu: Option<Span>,
    pub mounted: Vec<String>,
}

impl Confinement {
    /// What keeps a process from writing in a folder.
    pub fn forbids(&self, folder: &str) -> Option<Span> {
        let may_cover =
            |mount: &String| mount.contains(crate::source::UNKNOWN) || path::below(mount, folder).is_some();
        self.read_only.filter(|_| !self.writable.iter().any(may_cover))
    }
}

impl Container {
    /// Whether two overlays leave it alike, down to where each word is written.
    fn is(&self, other: &Container) -> bool {
        fn texts(container: &Container) -> impl Iterator<Item = (&str, &Text)> {
            let lists = [("command", &container.entrypoint), ("args", &container.args)].into_iter();
            let words = lists.flat_map(|(key, words)| words.iter().flatten().map(move |word| (key, word)));
            let files = container.files.iter().filter_map(|(place, entry)| match entry {
                Entry::Written(text) => Some((place.as_str(), text)),
                _ => None,
            });
            let variables = container.env.iter().map(|(name, value)| (name.as_str(), value));
            words.chain(files).chain(variables).chain([("image", &container.image)])
        }
        (self.at, &self.cwd, &self.confinement) == (other.at, &other.cwd, &other.confinement)
            && texts(self).count() == texts(other).count()
            && texts(self).zip(texts(other)).all(|(ours, theirs)| ours.0 == theirs.0 && ours.1.is(theirs.1))
    }

    fn changes_what_runs(&self) -> bool {
        let names_runtime = |(name, _): &(String, Text)| {
            ["JAVA", "JVM", "NODE_OPTIONS"].iter().any(|sign| name.contains(sign))
        };
        self.entrypoint.is_some() || self.args.is_some() || self.env.iter().any(names_runtime)
    }
}

impl Evaluator<'_> {
    /// Counts and reports the documents of a file that could not be parsed.
    pub fn broken_documents<'d>(
        &mut self,
        documents: impl IntoIterator<Item = &'d Document>,
        fallback: Span,
    ) {
        for error in documents.into_iter().filter_map(|document| document.error.as_ref()) {
            self.root.broken_documents += 1;
            self.syntax_errors(std::slice::from_ref(error), fallback);
        }
    }

    /// A fix must leave all of a container as it was, and not only the commands that it runs.
    fn note_container(&mut self, container: &Container) {
        if !self.transcribe {
            return;
        }
        self.note_command(&["container".into(), container.name.as_str().into(), container.image.clone()]);
        for (field, words) in [("command", &container.entrypoint), ("args", &container.args)] {
            self.note_command(&[&[field.into()], words.as_deref().unwrap_or_default()].concat());
        }
        container.env.iter().for_each(|(name, value)| {
            self.note_command(&["variable".into(), Text::join([&name.as_str().into(), value], "=")])
        });
    }

    fn stage_of(&mut self, image: &BuiltImage) -> Option<Stage> {
        let is_it = |latest: &&mut LatestImage| {
            latest.image.key == image.key && latest.image.request.is(&image.request)
        };
        if let Some(latest) = self.latest_image.as_mut().filter(is_it) {
            self.ledger = std::mem::take(&mut latest.ledger);
            return Some(latest.stage.clone());
        }
        let stage = dockerfile::final_stage(self, image)?;
        self.latest_image =
            Some(LatestImage { image: image.clone(), stage: stage.clone(), ledger: Ledger::default() });
        Some(stage)
    }

    /// An image whose own command does one job and ends is no service, unless a variable or the words that
    /// a manifest gives chose that job.
    fn note_one_run<'v>(
        &mut self,
        image: &Text,
        given: &[&Text],
        mut variables: impl Iterator<Item = (&'v str, &'v str)>,
    ) {
        if variables.any(|(name, value)| chooses_the_job(name, value)) {
            return;
        }
        let link = self.root.links.image_for(image, &path::join(super::CHECKOUT, &self.root.path));
        let given: Vec<String> = given.iter().map(ToString::to_string).collect();
        let key = link
            .filter(|image| image.may_run_once.as_ref().is_some_and(|own| own.ends_with(&given)))
            .map(|image| image.key.clone());
        self.root.deployed_as_published.extend(key.clone());
        self.root.deployed.extend(key);
    }

    fn run_container(&mut self, container: &Container) {
        let words: Vec<&Text> =
            [&container.entrypoint, &container.args].into_iter().flatten().flatten().collect();
        if !self.spend(
            words
                .iter()
                .copied()
                .chain(container.env.iter().map(|(_, value)| value))
                .map(|word| 1 + word.steps())
                .sum(),
        ) {
            return;
        }
        self.note_container(container);
        let links = self.root.links.clone();
        // A subchart's template lies elsewhere than the chart that is rendered.
        let manifests = [self.root.path.clone(), self.project.file(container.at.file).path().to_owned()];
        let link = (manifests.iter())
            .find_map(|manifest| links.image_for(&container.image, &path::join(super::CHECKOUT, manifest)));
        // An image that only holds what it built has been judged, and building it again takes long.
        if link.is_some_and(|image| image.is_native) && !container.changes_what_runs() {
            return;
        }
        let built = link.and_then(|image| self.stage_of(image));
        let is_own = built.is_some();
        if !is_own && Image::named(&container.image, container.at).is_named_for_other_processor() {
            return;
        }
        let mut stage = built.unwrap_or_else(|| {
            let name = path::name(links::repository(container.image.as_str()));
            let is_musl = Image::named(&container.image, container.at).musl().is_some();
            let mut signs = ["alpine", "musl"].into_iter().chain(is_musl.then_some(name));
            let musl = signs.find_map(|sign| container.image.extent(container.image.as_str().rfind(sign)?..));
            let at = container.image.extent(..).unwrap_or(container.at);
            let written = musl
                .filter(|musl| container.image.span().is_none_or(|first| !first.contains(*musl)))
                .unwrap_or(at);
            let mut stage = Stage::of(Image::named(&container.image, written), at, None);
            stage.entrypoint = links.jib_command(&container.image).unwrap_or(stage.entrypoint);
            stage
        });
        let mut command = stage.command();
        let replaced = container.lay_over(&mut command, &stage, is_own);
        let new_variable = stage.new_variable.clone().or(container.new_variable.clone());
        let reached = self.root.reached.clone();
        let mut artifacts = stage.inside(self, |evaluator| {
            container.files.iter().for_each(|(place, entry)| evaluator.write(place, entry.clone()));
            evaluator.with(
                |evaluator| &mut evaluator.confinement,
                container.confinement.clone(),
                |evaluator| evaluator.start(&command, new_variable),
            )
        });
        // What a container builds is not judged here, so its build files stay roots of their own.
        self.root.reached.retain(|file| reached.contains(file) || !crate::roots::is_build_file(file));
        let ledger = std::mem::take(&mut self.ledger);
        if let Some(latest) = self.latest_image.as_mut().filter(|_| is_own) {
            latest.ledger = ledger;
        }
        if container.is_init {
            self.note_one_run(
                &container.image,
                &words,
                container.env.iter().map(|(name, value)| (name.as_str(), value.as_str())),
            );
            return;
        }
        if let Some(image) = link.filter(|_| is_own) {
            let sets_options = container.env.iter().any(|(name, _)| super::holds_flags(name));
            let is_apart = container.has_private_image && (sets_options || container.changes_what_runs());
            self.root.deployed.insert(image.key.clone());
            self.root.deployed_as_published.extend((!is_apart).then(|| image.key.clone()));
        }
        artifacts.retain(|artifact| artifact.gaps.is_empty() || !link.is_some_and(|image| image.has_builds));
        if artifacts.is_empty() && !link.is_some_and(|image| image.has_builds) {
            artifacts.push(Artifact::new(container.name.clone(), container.at));
        }
        for artifact in &mut artifacts {
            artifact.name.clone_from(&container.name);
            artifact.runs_on_musl = stage.musl().filter(|_| is_own || container.answers_for_libc);
            for launch in &mut artifact.launches {
                container.rule_out_sites(launch);
                blame_manifest(launch, &replaced);
            }
        }
        self.add_artifacts(artifacts);
    }
}

/// Whether a variable tells an image what to do.
fn chooses_the_job(name: &str, value: &str) -> bool {
    let name = name.trim_start_matches("APP_").trim_start_matches("RUN_");
    matches!(name, "ACTION" | "COMMAND" | "MODE" | "ROLE" | "TASK")
        || name.contains("PROFILE") && ["migrat", "seed"].iter().any(|job| value.contains(job))
}

/// Something of the image's that a manifest replaces.
struct Replaced {
    what: String,
    old: Text,
    new: Vec<Text>,
}

impl Container {
    /// A variable that the manifest sets can't be brought in anywhere else, nor may a flag move what a patch counts on.
    fn rule_out_sites(&self, launch: &mut Launch) {
        let Some(loss) = launch.profiling.loss() else { return };
        let moves_words = |site: &Site| {
            let lists = [("command", &self.entrypoint), ("args", &self.args)].into_iter();
            let counted = lists.filter(|(list, _)| self.counted.contains(list));
            counted.flat_map(|(_, words)| words.iter().flatten()).any(|word| site.is_beside(word))
        };
        let usable = |site: &Site| match site.new_variable() {
            None if moves_words(site) => None,
            Some(name) if site.is_in_manifest() && self.set_elsewhere.iter().any(|own| own == name) => None,
            Some(name) if self.env.iter().any(|(own, _)| own == name) => {
                self.open_ends.iter().rfind(|(own, _)| own == name).map(|(_, end)| end.clone())
            }
            _ => Some(site.clone()),
        };
        launch.profiling = Outcome::lost(
            loss.at,
            loss.cause.clone(),
            loss.sites.iter().filter_map(usable).collect(),
            loss.dead_flag.clone(),
        );
    }

    fn lay_over(&self, command: &mut Command, stage: &Stage, is_own: bool) -> Vec<Replaced> {
        let mut replaced = Vec::new();
        for (name, value) in &self.env {
            let old = command.env.get(name).cloned();
            replaced.extend(old.map(|old| Replaced {
                what: name.clone(),
                old,
                new: value.words().collect(),
            }));
            command.env.set(name, value.clone());
        }
        if let Some(own) = self.entrypoint.as_ref().or(self.args.as_ref()) {
            let old = Text::join(&command.argv, " ");
            let inherited = if self.entrypoint.is_some() { &[][..] } else { &stage.cmd };
            command.argv = self
                .entrypoint
                .as_ref()
                .unwrap_or(&stage.entrypoint)
                .iter()
                .chain(self.args.as_deref().unwrap_or(inherited))
                .cloned()
                .collect();
            // Arguments for a program that is not known say nothing of what runs.
            if self.entrypoint.is_none()
                && stage.entrypoint.is_empty()
                && !names_a_program(own, is_own || stage.image.is_bare() || stage.image.runtime().is_some())
            {
                // The official images put their own command before such arguments.
                let has_no_program = own.first().is_some_and(|first| is_argument(first.as_str()));
                let launcher = stage
                    .image
                    .cmd()
                    .first()
                    .filter(|_| has_no_program)
                    .map(|&launcher| Text::from(launcher));
                command.argv =
                    launcher.into_iter().flat_map(|launcher| [&[launcher], &own[..]].concat()).collect();
            }
            // After the image's own main class or script, a manifest's words are no options for the runtime.
            let is_for_application = self.entrypoint.is_none()
                && matches!(&stage.entrypoint[..], [runtime, _, ..] if runtime.span().is_some() && matches!(path::name(runtime.as_str()), "java" | "node"));
            if !is_for_application {
                command.at = own.first().and_then(|word| word.extent(..)).unwrap_or(self.at);
            }
            replaced.push(Replaced { what: "command".to_owned(), old, new: own.clone() });
        }
        command.cwd = self.cwd.as_ref().map_or(command.cwd.clone(), |cwd| path::join("/", cwd));
        replaced
    }
}

/// Unless the image is known to have no entry point, `node` may as well be a subcommand, as of a blockchain's client.
fn names_a_program(words: &[Text], is_image_known: bool) -> bool {
    let is_script = |word: &Text| {
        !word.as_str().starts_with('-')
            && (matches!(path::extension(word.as_str()), "js" | "mjs" | "cjs" | "ts")
                || word.as_str().split('/').any(|part| matches!(part, "build" | "dist" | "node_modules")))
    };
    match words.first().and_then(Text::known) {
        Some("node") => is_image_known || words.iter().any(is_script),
        first => first.is_some_and(|word| !is_argument(word)),
    }
}

fn is_argument(word: &str) -> bool {
    word.starts_with('-') || matches!(path::extension(word), "conf" | "properties" | "toml" | "yaml" | "yml")
}

/// Moves a loss to the manifest if that took the flag away. Otherwise the image is the place to fix.
fn blame_manifest(launch: &mut Launch, replaced: &[Replaced]) {
    let Some(loss) = launch.profiling.loss().filter(|loss| !matches!(loss.cause, Cause::Flags(_))) else {
        return;
    };
    let flag = if launch.runtime == Runtime::Jvm {
        "-XX:+PreserveFramePointer"
    } else {
        "--interpreted-frames-native-stack"
    };
    let line = &launch.command;
    let is_read = |change: &&Replaced| {
        let reaches = |word: &Text| {
            word.span().is_some_and(|used| {
                change.new.iter().any(|new| new.extent(..).is_some_and(|new| new.contains(used)))
            })
        };
        line.variables.iter().any(|(name, _)| *name == change.what) || line.words.iter().any(reaches)
    };
    let culprit = replaced.iter().rev().filter(is_read).find_map(|change| {
        Some((
            change,
            DeadFlag::among([&change.old], flag, &format!("the deployment replaces this {}", change.what))?,
        ))
    });
    let Some((change, dead)) = culprit else { return };
    let new = Text::join(&change.new, " ");
    let Some(written) = new.extent(..) else { return };
    let is_there = loss.at.file == written.file;
    let own: Vec<Site> = match change.what.as_str() {
        "command" if is_there => Vec::new(),
        "command" => change.new.first().and_then(Site::before).into_iter().collect(),
        _ => Site::around(&change.new).collect(),
    };
    let cause = match &loss.cause {
        unseen @ Cause::Unseen(_) => unseen.clone(),
        _ => Cause::Setting(format!("this {} lacks `{flag}`", change.what)),
    };
    let at = if is_there && own.is_empty() { loss.at } else { written };
    launch.profiling =
        Outcome::lost(at, cause, own.into_iter().chain(loss.sites.iter().cloned()).collect(), Some(dead));
}
