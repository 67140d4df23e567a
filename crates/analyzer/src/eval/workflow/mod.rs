//! GitHub workflows. Only a job that publishes something counts.

mod actions;
mod effects;
mod expression;
mod images;
mod matrix;
mod publishing;
mod steps;

use std::rc::Rc;

use super::machine::{Target, names_other_processor};
use super::{CHECKOUT, Env, Evaluator, Interpreter};
use crate::facts::Arch;
use crate::roots::{is_development_file, is_named_for_analysis};
use crate::source::{Gap, Span, Text, path};
use crate::syntax::yaml::{self, Node};
use crate::tools::images::Image;
use crate::tools::old_assemblers;
use expression::{holds, map, resolve, unknown};
use publishing::{is_named_for_checking, is_named_for_publishing, may_publish};
pub(crate) use steps::is_channel;

/// Workflows call one another, and composite actions use others, no deeper than this.
const MAX_CALL_DEPTH: usize = 8;

/// What the commands of a job made public.
#[derive(Default)]
pub(crate) struct Published {
    pub images: bool,
    /// An image holds something that the job built outside it.
    pub takes_builds: bool,
    /// The job has fetched what an earlier one built and uploaded.
    pub has_earlier_builds: bool,
    /// An image's files were exported or copied into the job's own, so they may be among `files`.
    pub has_exported: bool,
    /// The files that `docker save` wrote.
    pub image_archives: Vec<String>,
    /// Paths or patterns.
    pub files: Vec<String>,
}

struct Job<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    /// The contexts that stay the same for all steps of the job, or of a composite action.
    contexts: Vec<(&'static str, Node)>,
    env: Env,
    /// The `steps` context.
    outputs: Vec<(Text, Node)>,
    /// The job or its workflow is named for tests, so what it uploads is no release.
    is_check: bool,
    depth: usize,
}

impl<'a> Interpreter<'a> for Job<'_, 'a> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

pub(crate) fn is_workflow(file: &str) -> bool {
    path::parent(file) == ".github/workflows" && matches!(path::extension(file), "yml" | "yaml")
}

pub(crate) fn run(evaluator: &mut Evaluator, file: &str, at: Span) {
    let workflow = read(evaluator, file, at);
    let triggers = workflow.at(&["on"]);
    let events = triggers
        .entries()
        .iter()
        .map(|(name, _)| name)
        .chain(triggers.one_or_many().iter().filter_map(Node::text));
    // A pull request that is closed may have been merged, which starts some projects' releases.
    let is_on_closing = |event: &Text| {
        let types = triggers.at(&[event.as_str(), "types"]).one_or_many();
        let has = |wanted: &str| types.iter().filter_map(Node::text).any(|kind| kind == wanted);
        has("closed") && !has("opened") && !has("synchronize")
    };
    let events = events.filter(|event| {
        !event.as_str().starts_with("pull_request") && *event != "merge_group" || is_on_closing(event)
    });
    let unknown_text = |name: &str| unknown(Some(at), name).text().cloned().unwrap_or_default();
    let event = |name: &Text| {
        if name == "workflow_call" { unknown_text("github.event_name") } else { name.clone() }
    };
    let choose = |first: Text, second: Text| Text::choice(&Gap::condition(Some(at)), [first, second]);
    if let Some(event) = events.map(event).take(5).reduce(choose) {
        let name = workflow.entry("name").map(|_| ("workflow", workflow.at(&["name"]).clone()));
        let known = [("workspace", Node::String(CHECKOUT.into())), ("event_name", Node::String(event))];
        let tag = runs_only_on_tags(triggers).then(|| {
            let reference =
                Text::join(&[Text::derived("refs/tags/", Some(at)), unknown_text("github.ref")], "");
            [("ref", Node::String(reference)), ("ref_type", Node::String("tag".into()))]
        });
        let github = map(known.into_iter().chain(name).chain(tag.into_iter().flatten()));
        run_jobs(evaluator, (file, &workflow), &github, &Node::Null, at, 0);
    }
}

fn runs_only_on_tags(triggers: &Node) -> bool {
    let is_for_tags = |(event, filters): &(Text, Node)| {
        let has = |filter: &str| filters.entry(filter).is_some();
        event == "release" || event == "push" && has("tags") && !has("branches") && !has("branches-ignore")
    };
    !triggers.entries().is_empty() && triggers.entries().iter().all(is_for_tags)
}

fn is_started_by_releases(workflow: &Node) -> bool {
    workflow.at(&["on"]).entry("release").is_some() || !workflow.at(&["on", "push", "tags"]).is_null()
}

fn read(evaluator: &mut Evaluator, file: &str, at: Span) -> Node {
    let Some(content) = evaluator.read(file) else { return Node::Null };
    let stream = content.parsed(yaml::parse);
    evaluator.broken_documents(&stream.0, at);
    stream.first().clone()
}

/// The inputs that are given, over the defaults of those that are declared.
fn inputs<'n>(declared: impl Iterator<Item = &'n (Text, Node)>, given: &Node) -> Node {
    let default = |(name, input): &(Text, Node)| {
        let is_open = input.entry("default").is_none() && input.str_at(&["required"]) == "true";
        (
            name.clone(),
            if is_open { unknown(name.span(), name.as_str()) } else { input.at(&["default"]).clone() },
        )
    };
    Node::Map(declared.map(default).chain(given.entries().iter().cloned()).collect())
}

/// `github.event.inputs` has the same values as `inputs`, as strings.
fn with_event(github: &Node, inputs: &Node) -> Node {
    let event = ("event".into(), map([("inputs", as_strings(inputs))]));
    Node::Map(github.entries().iter().cloned().chain([event]).collect())
}

fn as_strings(inputs: &Node) -> Node {
    let entries = inputs.entries().iter();
    map(entries.filter_map(|(name, value)| Some((name.as_str(), Node::String(value.text()?.clone())))))
}

fn resolve_all(entries: &Node, contexts: &Node) -> Node {
    Node::Map(
        entries.entries().iter().map(|(name, value)| (name.clone(), resolve(value, contexts))).collect(),
    )
}

fn run_jobs(
    evaluator: &mut Evaluator,
    (file, workflow): (&str, &Node),
    github: &Node,
    given: &Node,
    at: Span,
    depth: usize,
) {
    // Where a release starts it, the defaults for callers do not count.
    let is_called = depth > 0 || !is_started_by_releases(workflow);
    let declared = ["workflow_dispatch", "workflow_call"]
        .into_iter()
        .filter(|event| is_called || *event != "workflow_call")
        .flat_map(|event| workflow.at(&["on", event, "inputs"]).entries());
    let inputs = inputs(declared, given);
    let shared = vec![
        ("github", if depth == 0 { with_event(github, &inputs) } else { github.clone() }),
        ("inputs", inputs),
    ];
    // A switch that a person sets when starting the workflow may stand either way.
    let gate = map([
        ("github", github.clone()),
        ("inputs", if depth == 0 { unknown(Some(at), "inputs") } else { shared[1].1.clone() }),
    ]);
    let jobs = workflow.at(&["jobs"]).entries();
    // Whatever the workflow is called, its uploads are what such a job releases.
    let releases_uploads = jobs.iter().any(|(_, job)| actions::releases_uploads(job.at(&["steps"]).items()));
    for (name, job) in jobs {
        let is_check = is_development_file(name.as_str())
            || is_named_for_analysis(name.as_str())
            || [file, &evaluator.root.path].iter().any(|file| is_named_for_checking(file))
                && !releases_uploads;
        let called = own_file(evaluator, job).filter(|_| depth < MAX_CALL_DEPTH);
        if holds(job.at(&["if"]), &gate) == Some(false)
            || called.is_none()
                && (is_check || !is_named_for_publishing(name.as_str()))
                && !may_publish(evaluator, &steps_of(job), at, is_check, 0)
        {
            continue;
        }
        for matrix in matrix::combinations(job.at(&["strategy", "matrix"]), &map(shared.clone())) {
            let contexts: Vec<(&str, Node)> = shared.iter().cloned().chain([("matrix", matrix)]).collect();
            if !evaluator.spend(64) {
                return;
            } else if let Some(file) = &called {
                let inner = read(evaluator, file, at);
                evaluator
                    .root
                    .reached
                    .extend(evaluator.project_path(file).filter(|_| !is_started_by_releases(&inner)));
                run_jobs(
                    evaluator,
                    (file, &inner),
                    &shared[0].1,
                    &resolve_all(job.at(&["with"]), &map(contexts)),
                    at,
                    depth + 1,
                );
            } else {
                Job { evaluator, contexts, env: Env::default(), outputs: Vec::new(), is_check, depth: 0 }
                    .run(workflow, job, at);
            }
        }
    }
}

/// The place in the project that `uses` names, by its path or by the project's own address.
fn own_file(evaluator: &mut Evaluator, user: &Node) -> Option<String> {
    let used = user.str_at(&["uses"]);
    let by_address = || {
        let (at, _) = used.match_indices('/').nth(1)?;
        let inside = used[at + 1..].split('@').next()?;
        (inside.starts_with(".github/")
            && evaluator.find(&path::join(CHECKOUT, inside)).is_here()
            && evaluator.identity().is_at(&used[..at]))
        .then_some(inside)
    };
    used.strip_prefix("./").or_else(by_address).map(|inside| path::join(CHECKOUT, inside))
}

/// A job that calls someone else's workflow is like one step with an action.
fn steps_of(job: &Node) -> Node {
    if job.entry("uses").is_some() { Node::List([job.clone()].into()) } else { job.at(&["steps"]).clone() }
}

/// The steps of the composite action in the project that a step uses, and the action's folder.
fn composite(evaluator: &mut Evaluator, step: &Node, at: Span) -> Option<(Node, String)> {
    let folder = own_file(evaluator, step)?;
    let file = ["action.yml", "action.yaml"]
        .into_iter()
        .map(|name| path::join(&folder, name))
        .find(|file| evaluator.find(file).is_here())?;
    Some((read(evaluator, &file, at), folder))
}

/// The machine that a job's labels ask for, if they tell.
fn runner(labels: &str) -> Option<Target> {
    let has = |signs: &[&str]| signs.iter().any(|sign| labels.contains(sign));
    let words = || labels.split([' ', '-', '_']);
    match () {
        () if has(&["macos", "windows", "darwin"]) => Some(Target::NotLinux),
        () if words().any(names_other_processor) => {
            words().find(|word| names_other_processor(word)).and_then(Target::of_processor)
        }
        () if has(&["-arm", "arm64", "aarch64", "graviton"]) || words().any(|word| word == "arm") => {
            Some(Target::Judged(Arch::Aarch64))
        }
        () if has(&["ubuntu", "x64", "amd64", "x86_64"]) => Some(Target::Judged(Arch::X86_64)),
        () => None,
    }
}

impl Job<'_, '_> {
    fn run(mut self, workflow: &Node, job: &Node, at: Span) {
        let labels = resolve(job.at(&["runs-on"]), &self.scope(&Env::default()));
        let labels = labels
            .one_or_many()
            .iter()
            .chain(labels.at(&["labels"]).one_or_many())
            .map(|label| resolve(label, &self.scope(&Env::default())));
        let labels: Vec<String> =
            labels.filter_map(|label| Some(label.text()?.as_str().to_lowercase())).collect();
        let labels = labels.join(" ");
        let machine = runner(&labels);
        if machine == Some(Target::NotLinux) {
            return;
        }
        let arch = machine.as_ref().map(|machine| {
            (
                "arch",
                Node::String(if *machine == Target::Judged(Arch::Aarch64) { "ARM64" } else { "X64" }.into()),
            )
        });
        self.contexts.push((
            "runner",
            map([("os", Node::String("Linux".into())), ("temp", Node::String("/tmp".into()))]
                .into_iter()
                .chain(arch)),
        ));
        self.env = [job.at(&["container"]), workflow, job]
            .iter()
            .fold(Env::default(), |env, scope| self.with_variables(env, scope));
        let scope = self.scope(&self.env);
        let container = resolve(job.at(&["container"]), &scope);
        let image =
            container.text().cloned().or_else(|| resolve(container.at(&["image"]), &scope).text().cloned());
        let image = image.map(|name| Image::named(&name, name.extent(..).unwrap_or(at)));
        let file = self.evaluator.project.file(at.file);
        self.evaluator.has_old_runner = old_assemblers::are_on_runner(&file, &labels, image.as_ref());
        let image = image.filter(|image| image.musl_toolchain().is_some());
        let defaults = ["working-directory", "shell"].map(|key| {
            (
                key,
                [job, workflow]
                    .iter()
                    .map(|scope| scope.at(&["defaults", "run", key]))
                    .find(|value| !value.is_null())
                    .cloned()
                    .unwrap_or_default(),
            )
        });
        let before = self.evaluator.checkpoint();
        (self.evaluator.machine.pinned, self.evaluator.image) = (machine, image.map(Rc::new));
        self.steps(&steps_of(job), &map(defaults));
        (self.evaluator.machine.pinned, self.evaluator.image) = (None, None);
        self.evaluator.ship_published(before);
    }

    /// All contexts, for a step that sees `env`.
    fn scope(&self, env: &Env) -> Node {
        let variables = map(env.iter().map(|(name, value)| (name, Node::String(value.clone()))));
        map(self
            .contexts
            .iter()
            .cloned()
            .chain([("env", variables), ("steps", Node::Map(self.outputs.clone().into()))]))
    }

    /// `env`, with the variables that a workflow, job or step declares.
    fn with_variables(&mut self, mut env: Env, owner: &Node) -> Env {
        let scope = self.scope(&env);
        for (name, value) in resolve(owner.at(&["env"]), &scope).entries() {
            let value = resolve(value, &scope).text().cloned().unwrap_or_default();
            if let Some(old) = env.get(name.as_str()) {
                self.evaluator.shadow(old, Some(&value), name.span(), || {
                    format!("a narrower `env` replaces this {name}")
                });
            }
            if self.evaluator.spend_on(&value) {
                env.set(name.as_str(), value);
            }
        }
        env
    }
}
