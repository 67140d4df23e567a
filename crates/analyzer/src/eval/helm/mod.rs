//! Renders a Helm chart with its default values, and hands its workloads to the Kubernetes interpreter.

mod encode;
mod functions;
mod render;
mod strings;
mod value;
mod versions;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::deploy::kubernetes::{self, SHORT_LIVED, WORKLOADS};
use super::disk::Content;
use super::{Env, Evaluator, Interpreter};
use crate::facts::Artifact;
use crate::source::{Gap, Span, Text, UNKNOWN, path};
use crate::syntax::template;
use crate::syntax::yaml::{self, Node};
use value::Value;

pub(crate) const MANIFEST: &str = "Chart.yaml";
/// What `helm template` assumes without a cluster.
pub(crate) const RELEASE: &str = "release-name";
const KUBERNETES_MINOR: &str = "34";
const MAX_SUBCHART_DEPTH: usize = 8;

struct Renderer<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    definitions: FxHashMap<String, Arc<Vec<template::Node>>>,
    variables: Vec<(String, Value)>,
    /// Every list and map that a function gave, oldest first.
    collections: Vec<Value>,
    /// The folder of the chart whose template is running.
    folder: String,
    /// The variables that GoReleaser's functions read.
    env: Env,
    at: Span,
}

impl<'a> Interpreter<'a> for Renderer<'_, 'a> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

/// Templates can nest collections without end, and tie maps into rings. Taken apart so, neither does harm.
impl Drop for Renderer<'_, '_> {
    fn drop(&mut self) {
        self.variables.clear();
        for collection in &self.collections {
            if let Value::Map(entries) = collection {
                drop(entries.take());
            }
        }
        while self.collections.pop().is_some() {}
    }
}

/// A template file, with the folder of its chart and what `.` is in it.
struct Page {
    content: Content,
    folder: String,
    context: Value,
}

pub(crate) fn deploy(evaluator: &mut Evaluator, folder: &str, at: Span) {
    let mut renderer = Renderer::new(evaluator, at);
    let mut pages = Vec::new();
    renderer.load(folder, None, &Value::Nil, 0, &mut pages);
    let mut objects = renderer.objects(&pages, |kind| WORKLOADS.contains(&kind));
    if objects.iter().any(kubernetes::needs_config_maps) {
        objects.extend(renderer.objects(&pages, |kind| kind == "ConfigMap"));
    }
    if renderer.evaluator.root.links.has_images_for_one_run() {
        objects.extend(renderer.objects(&pages, |kind| SHORT_LIVED.contains(&kind)));
    }
    drop((pages, renderer));
    kubernetes::deploy(evaluator, &objects, &[]);
    // What a template renders to is no file's fault.
    let project = evaluator.project;
    let own = evaluator.project_path(folder).unwrap_or_default();
    let is_template =
        |span: Span| path::below(&path::join(&own, "templates"), project.file(span.file).path()).is_some();
    evaluator.root.problems.retain(|problem| !is_template(problem.at));
}

/// Fills in a Go template outside a chart. `.Env` holds the variables, and any other field that is not given is unknown.
pub(crate) fn fill(
    evaluator: &mut Evaluator,
    text: &Text,
    fields: &[(&str, Text)],
    env: &Env,
    at: Span,
) -> Text {
    if !text.as_str().contains("{{") {
        return text.clone();
    }
    let string = |(name, value): (&str, &Text)| (name.to_owned(), Value::String(value.clone()));
    let mentioned =
        text.as_str().split('.').skip(1).map(|rest| &rest[..crate::syntax::identifier_length(rest)]);
    let unknown = |name: &str| {
        string((name, &Text::unknown(Gap::harmless(text.span(), format!("the value of .{name}")))))
    };
    let dot =
        Value::map(mentioned.map(unknown).chain(fields.iter().map(|(name, value)| string((name, value)))));
    // The release fails without a variable that it names in this way, so its caller sets it.
    let required = text.as_str().split(".Env.").skip(1).map(|rest| {
        let name = &rest[..crate::syntax::identifier_length(rest)];
        let gap = if super::holds_flags(name) { Gap::flags } else { Gap::harmless };
        string((name, &Text::unknown(gap(text.span(), format!("the value of {name}")))))
    });
    dot.set("Env", Value::map(required.chain(env.iter().map(string))));
    evaluator.spend(env.iter().count());
    let mut renderer = Renderer::new(evaluator, at);
    renderer.env = env.clone();
    renderer.render(&template::parse(text).body, &dot)
}

impl<'e, 'a> Renderer<'e, 'a> {
    fn new(evaluator: &'e mut Evaluator<'a>, at: Span) -> Self {
        let (definitions, variables, collections, folder, env) = Default::default();
        Self { evaluator, definitions, variables, collections, folder, env, at }
    }

    fn yaml(&mut self, file: &str) -> Arc<yaml::Stream> {
        let Some(content) = self.evaluator.read(file) else { return Arc::default() };
        let stream = content.parsed(yaml::parse);
        self.evaluator.broken_documents(&stream.0, self.at);
        stream
    }

    /// Collects the templates of a chart and of those that it depends on, and gives the chart's `.`.
    fn load(
        &mut self,
        folder: &str,
        alias: Option<&Text>,
        overrides: &Value,
        depth: usize,
        pages: &mut Vec<Page>,
    ) -> Value {
        let manifest = self.yaml(&path::join(folder, MANIFEST));
        let values = Value::map::<String>([]);
        let defaults = self.yaml(&path::join(folder, "values.yaml"));
        values.merge(&Value::of_yaml(defaults.first(), self.evaluator), |_| true, self.evaluator);
        values.merge(overrides, |_| true, self.evaluator);
        let subcharts = Value::map::<String>([]);
        for (place, dependency) in
            self.dependencies(folder, manifest.first()).into_iter().filter(|_| depth < MAX_SUBCHART_DEPTH)
        {
            let name = dependency
                .text_at(&["alias"])
                .or(dependency.text_at(&["name"]))
                .cloned()
                .unwrap_or(path::name(&place).into());
            let switch = dependency
                .str_at(&["condition"])
                .split(',')
                .map(|keys| keys.trim().split('.').fold(values.clone(), |value, key| value.get(key)))
                .find(|value| matches!(value, Value::Bool(_)));
            let tags = dependency.at(&["tags"]).items().iter().filter_map(Node::text);
            let by_tags = tags.filter_map(|tag| match values.get("tags").get(tag.as_str()) {
                Value::Bool(is_on) => Some(is_on),
                _ => None,
            });
            let is_on = switch.and_then(|switch| switch.truth()).or(by_tags.max());
            if is_on != Some(false) && self.evaluator.spend(100) {
                let handed = Value::map(values.get(name.as_str()).entries());
                handed.merge(
                    &Value::map([("global", Value::map(values.get("global").entries()))]),
                    |_| true,
                    self.evaluator,
                );
                let context = self.load(&place, Some(&name), &handed, depth + 1, pages);
                values.set(name.as_str(), context.get("Values"));
                subcharts.set(name.as_str(), context);
            }
        }
        let templates = path::join(folder, "templates");
        let context = context(manifest.first(), alias, values, subcharts, &templates);
        let own = self.evaluator.project_path(&templates).unwrap_or_default();
        for file in self.evaluator.project.paths_below(&own).iter().filter_map(|file| path::below(&own, file))
        {
            let Some(content) = self.evaluator.peek(&path::join(&templates, file)) else { continue };
            if template::may_define(content.as_str()) {
                self.definitions.extend(content.parsed(template::parse).definitions.iter().cloned());
            }
            if !path::name(file).starts_with('_')
                && path::extension(file) != "txt"
                && !file.starts_with("tests/")
            {
                pages.push(Page { content, folder: folder.to_owned(), context: context.clone() });
            }
        }
        context
    }

    /// The charts that are unpacked under `charts/` or lie elsewhere in the project, each with its declaration.
    fn dependencies(&mut self, folder: &str, manifest: &Node) -> Vec<(String, Node)> {
        let older = self.yaml(&path::join(folder, "requirements.yaml"));
        let declared =
            [manifest, older.first()].into_iter().flat_map(|file| file.at(&["dependencies"]).items());
        let place = |dependency: &Node| match dependency.str_at(&["repository"]).strip_prefix("file://") {
            Some(relative) => path::join(folder, relative),
            None => format!("{folder}/charts/{}", dependency.str_at(&["name"])),
        };
        let mut all: Vec<(String, Node)> =
            declared.map(|dependency| (place(dependency), dependency.clone())).collect();
        for name in self.evaluator.list(&path::join(folder, "charts")) {
            let place = format!("{folder}/charts/{name}");
            all.extend(all.iter().all(|(known, _)| *known != place).then_some((place, Node::Null)));
        }
        all.retain(|(place, _)| self.evaluator.find(&path::join(place, MANIFEST)).is_here());
        all
    }

    /// Renders the templates that may hold an object of a wanted kind.
    fn objects(&mut self, pages: &[Page], is_wanted: fn(&str) -> bool) -> Vec<Node> {
        let may_hold = |text: &str| {
            let starts = memchr::memmem::find_iter(text.as_bytes(), "kind:")
                .filter(|&at| at == 0 || text[..at].ends_with('\n'));
            let mut kinds =
                starts.filter_map(|at| text[at..].lines().next()?.strip_prefix("kind:")).peekable();
            kinds.peek().is_none()
                || kinds.any(|kind| {
                    kind.contains("{{")
                        || kind.contains(UNKNOWN)
                        || kind.trim() == "List"
                        || is_wanted(kubernetes::plain_kind(kind))
                })
        };
        let mut objects = Vec::new();
        for page in pages.iter().filter(|page| may_hold(page.content.as_str())) {
            self.folder.clone_from(&page.folder);
            // A page is rendered once, and keeping its parse costs more than a second one would.
            let template = template::parse(&page.content.text());
            let rendered = with_stand_ins(&self.render(&template.body, &page.context));
            for document in yaml::parse_wanted(&rendered, may_hold) {
                let text = &rendered.as_str()[document.range.clone()];
                if let Some(error) =
                    document.error.filter(|_| text.contains("containers:") && is_wanted("Deployment"))
                {
                    let at = error.span.or(page.content.file().map(|file| file.head())).unwrap_or(self.at);
                    let name = page.content.file().map_or("", |file| path::name(file.path())).to_owned();
                    let gaps =
                        vec![Gap::flags(Some(at), "what this template renders to, which is no valid YAML")];
                    self.evaluator.root.broken_documents += 1;
                    self.evaluator.add_artifacts(vec![Artifact { gaps, ..Artifact::new(name, at) }]);
                }
                objects.extend(
                    kubernetes::objects(&document.root)
                        .filter(|object| is_wanted(object.str_at(&["kind"])))
                        .cloned(),
                );
            }
        }
        objects
    }
}

/// What `.` is at the top of a chart's templates.
fn context(manifest: &Node, alias: Option<&Text>, values: Value, subcharts: Value, templates: &str) -> Value {
    let field = |key: &str| Value::String(manifest.text_at(&[key]).cloned().unwrap_or_default());
    let version = Value::from(format!("v1.{KUBERNETES_MINOR}.0").as_str());
    let cluster = [
        ("Version", version.clone()),
        ("GitVersion", version),
        ("Major", "1".into()),
        ("Minor", KUBERNETES_MINOR.into()),
    ];
    let release = [
        ("Name", RELEASE.into()),
        ("Namespace", "default".into()),
        ("Service", "Helm".into()),
        ("IsInstall", Value::Bool(true)),
        ("Revision", Value::Int(1, None)),
    ];
    let name = alias.cloned().map_or_else(|| field("name"), Value::String);
    Value::map([
        ("Values", values),
        ("Subcharts", subcharts),
        (
            "Chart",
            Value::map([("Name", name), ("Version", field("version")), ("AppVersion", field("appVersion"))]),
        ),
        ("Release", Value::map(release)),
        ("Capabilities", Value::map([("KubeVersion", Value::map(cluster))])),
        ("Template", Value::map([("BasePath", templates.into())])),
    ])
}

/// Makes each line that is only an unknown piece a list item or a map entry, as its neighbours are.
fn with_stand_ins(rendered: &Text) -> Text {
    if rendered.known().is_some() {
        return rendered.clone();
    }
    let lines: Vec<&str> = rendered.as_str().lines().collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_unknown =
        |line: &str| !line.trim().is_empty() && line.trim().chars().all(|character| character == UNKNOWN);
    let mend = |(index, line): (usize, &&str)| {
        let is_context =
            |other: &&&str| !other.trim().is_empty() && !other.trim().starts_with('#') && !is_unknown(other);
        let own = rendered.sub(line);
        if !is_unknown(line) {
            return own;
        }
        let before = lines[..index]
            .iter()
            .rev()
            .take(200)
            .filter(is_context)
            .find(|other| indent(other) <= indent(line));
        let after = lines[index..].iter().take(200).find(is_context);
        let is_item = |other: &&str| indent(other) == indent(line) && other.trim_start().starts_with("- ");
        let opens_text = before.is_some_and(|parent| {
            indent(parent) < indent(line)
                && parent.trim_end().trim_end_matches(['-', '+']).ends_with(['|', '>'])
        });
        let (pad, gap) = (own.slice(..indent(line)), own.trim());
        match opens_text {
            true => own,
            false if before.into_iter().chain(after).any(is_item) => Text::join([pad, gap], "- "),
            false => Text::join([pad, gap.clone(), ": ".into(), gap], ""),
        }
    };
    let mut mended = Text::join(lines.iter().enumerate().map(mend), "\n");
    mended.push_str("\n");
    mended
}
