//! Compose files.

use super::interpolation::interpolate;
use super::{Confinement, Container};
use crate::edit::{Form, Place, Site};
use crate::eval::disk::{Entry, Found};
use crate::eval::machine::Target;
use crate::eval::{CHECKOUT, Env, Evaluator, dockerfile};
use crate::roots::{is_development_file, runs_tests};
use crate::source::{Span, Text, path};
use crate::syntax::dotenv;
use crate::syntax::yaml::{self, Node};

/// The names that Compose looks for, in its order.
const DEFAULT_STEMS: [&str; 2] = ["compose", "docker-compose"];
const EXTENSIONS: [&str; 2] = ["yaml", "yml"];
const MAX_EXTENDS: usize = 8;
/// Words of a command that reload code as it is edited.
const WATCHERS: &[&str] = &[
    "dev",
    "start:dev",
    "start-dev",
    "nodemon",
    "watch",
    "--watch",
    "--reload",
    "bootRun",
    "spring-boot:run",
];

pub(crate) fn is_compose_file(file: &str) -> bool {
    EXTENSIONS.contains(&path::extension(file))
        && (path::name(file).split(['-', '_', '.']).any(|part| matches!(part, "compose" | "stack"))
            || matches!(path::name(path::parent(file)), "compose" | "docker-compose" | "swarm"))
}

fn is_named_for_production(file: &str) -> bool {
    path::name(file).split(['-', '_', '.']).any(|part| matches!(part, "prod" | "production"))
}

/// One service, as the files that describe it, weakest first.
struct Service {
    name: String,
    at: Span,
    /// Each with the folder that its paths start from.
    layers: Vec<(String, Node)>,
    host: Env,
    is_awaited: bool,
    /// Its Compose project is named for development.
    is_for_developers: bool,
}

const JVM_BUILD_TOOLS: &[&str] = &["gradle", "gradlew", "mvn", "mvnw", "sbt"];
/// Words in the name of a service that does one job and ends.
const ONE_RUN: &[&str] = &["migrate", "migration", "migrations", "seeder"];
/// These say so only with a command of its own.
const MAY_RUN_ONCE: &[&str] = &["gen", "init", "seed", "setup"];

impl Service {
    fn is_named_for_one_run(&self) -> bool {
        let stays =
            self.text(&["restart"]).is_some_and(|when| matches!(when.as_str(), "always" | "unless-stopped"));
        let listens = ["ports", "expose", "healthcheck", "network_mode"]
            .iter()
            .any(|key| self.layers.iter().any(|(_, layer)| !layer.at(&[key]).is_null()));
        let has_command = ["command", "entrypoint"].iter().any(|key| self.words(key).is_some());
        let says_so = |word: &str| ONE_RUN.contains(&word) || has_command && MAY_RUN_ONCE.contains(&word);
        !stays && !listens && self.name.split(['-', '_']).any(says_so)
    }

    fn request(&self, file: &str) -> Option<dockerfile::Request> {
        let (context, field) = (self.context()?, |key: &str| self.text(&["build", key]));
        Some(dockerfile::Request {
            file: path::join(&context, field("dockerfile").as_ref().map_or("Dockerfile", Text::as_str)),
            context: Some(context),
            further_contexts: self.further_contexts(),
            bases: Vec::new(),
            target: field("target").map(|target| target.as_str().to_owned()),
            args: self.pairs(&["build", "args"]),
            platform: self.text(&["platform"]).and_then(|platform| Target::of_platform(platform.as_str())),
            tags: vec![self.own_tag(file), self.image(file).as_str().to_owned()],
        })
    }
}

/// Builds the images of the services.
pub(crate) fn build(evaluator: &mut Evaluator, file: &str) {
    for service in services(evaluator, file, &Env::default()) {
        match service.request(file) {
            Some(request) if service.is_for_development(file) => {
                dockerfile::leave_to_development(evaluator, &request.file)
            }
            Some(request) => dockerfile::build_if_shipped(evaluator, &request),
            None => {}
        }
    }
}

/// What the services that are not for development build, by their names.
pub(crate) fn requests(
    evaluator: &mut Evaluator,
    file: &str,
    caller: &Env,
) -> Vec<(String, dockerfile::Request)> {
    let services =
        services(evaluator, file, caller).into_iter().filter(|service| !service.is_for_development(file));
    services.filter_map(|service| Some((service.name.clone(), service.request(file)?))).collect()
}

/// Starts the services.
pub(crate) fn deploy(evaluator: &mut Evaluator, file: &str) {
    let services = services(evaluator, file, &Env::default());
    // The brokers and databases beside the working tree are a developer's too.
    let mut own = services
        .iter()
        .filter(|service| service.context().is_some() || service.develops_mounted_project())
        .peekable();
    if own.peek().is_some()
        && !is_named_for_production(file)
        && own.all(|service| service.runs_working_tree(file))
    {
        return;
    }
    for service in services.into_iter().filter(|service| !service.is_for_development(file)) {
        let image = if service.context().is_some() {
            service.own_tag(file).as_str().into()
        } else {
            service.image(file)
        };
        let is_built = evaluator.root.links.image_for(&image, file).is_some();
        if (is_built || service.context().is_none() && service.text(&["image"]).is_some())
            && evaluator.spend(64)
        {
            let container = service.container(evaluator, image);
            evaluator.run_container(&container);
        }
    }
}

/// A file is laid over the default one in its folder if it can't stand alone, and the override file over that one.
fn files(evaluator: &mut Evaluator, file: &str) -> Vec<String> {
    let mut beside = |middle: &str| {
        let names = DEFAULT_STEMS
            .iter()
            .flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}{middle}.{extension}")));
        names.map(|name| path::join(path::parent(file), &name)).find(|place| evaluator.find(place).is_here())
    };
    let (default, amendment) = (beside(""), beside(".override"));
    if default.as_deref() == Some(file) {
        return default.into_iter().chain(amendment).collect();
    }
    let own = document(evaluator, file);
    let is_partial = |(_, service): &(Text, Node)| {
        ["image", "build", "extends"].iter().all(|key| service.entry(key).is_none())
    };
    let amends = own.at(&["services"]).entries().iter().any(is_partial);
    let is_covered = default.is_some() && amendment.as_deref() == Some(file);
    default.filter(|_| amends).into_iter().chain([file.to_owned()]).filter(|_| !is_covered).collect()
}

fn document(evaluator: &mut Evaluator, file: &str) -> Node {
    let Some(content) = evaluator.read(file) else { return Node::Null };
    let stream = content.parsed(yaml::parse);
    if let Some(file) = content
        .file()
        .filter(|file| !["{{", "{%", ": @", "- @"].iter().any(|blank| file.content().contains(blank)))
    {
        evaluator.syntax_errors(
            stream.0.iter().find_map(|document| document.error.clone()).as_slice(),
            file.head(),
        );
    }
    stream.first().clone()
}

fn read_variables(evaluator: &mut Evaluator, file: &str, host: &Env) -> Vec<(String, Text)> {
    let (mut known, mut all) = (host.clone(), Vec::new());
    for line in evaluator.peek(file).iter().flat_map(|content| dotenv::parse(&content.text())) {
        let value = if line.is_literal { line.value } else { interpolate(&line.value, &known) };
        if evaluator.spend_on(&value) {
            known.set(&line.name, value.clone());
            all.push((line.name, value));
        }
    }
    all
}

/// The caller's variables win over those in `.env`.
fn services(evaluator: &mut Evaluator, file: &str, caller: &Env) -> Vec<Service> {
    let mut host = caller.clone();
    read_variables(evaluator, &path::join(path::parent(file), ".env"), caller)
        .into_iter()
        .filter(|(name, _)| caller.get(name).is_none())
        .for_each(|(name, value)| host.set(&name, value));
    let (mut all, mut awaited, mut project_name) = (Vec::<Service>::new(), Vec::new(), None);
    for file in files(evaluator, file) {
        let document = document(evaluator, &file);
        project_name = document.text_at(&["name"]).cloned().or(project_name);
        for (name, node) in document.at(&["services"]).entries() {
            let layers = with_extended(evaluator, &file, node);
            let size = |node: &Node| {
                1 + node.items().len() + node.entries().len() + node.text().map_or(0, Text::len) / 16
            };
            if !evaluator.spend(
                all.len() / 4
                    + layers
                        .iter()
                        .flat_map(|(_, layer)| layer.entries())
                        .map(|(_, value)| size(value))
                        .sum::<usize>(),
            ) {
                break;
            }
            let waits_for_end =
                |(_, need): &&(Text, Node)| need.str_at(&["condition"]) == "service_completed_successfully";
            awaited.extend(
                node.at(&["depends_on"])
                    .entries()
                    .iter()
                    .filter(waits_for_end)
                    .map(|(name, _)| name.to_string()),
            );
            match all.iter_mut().find(|service| *name == *service.name) {
                Some(service) => {
                    service.layers.extend(layers);
                    apply_merge_tags(evaluator, &mut service.layers);
                }
                None => all.push(Service {
                    name: name.to_string(),
                    at: evaluator.visit(name.span()),
                    layers,
                    host: host.clone(),
                    is_awaited: false,
                    is_for_developers: false,
                }),
            }
        }
    }
    let is_for_developers = project_name.is_some_and(|name| {
        let name = name.as_str().replace('_', "-");
        name.ends_with("-dev")
            || ["-dev-env", "-dev-services", "-dev-stack"].iter().any(|part| name.contains(part))
    }) && !is_named_for_production(file);
    for service in &mut all {
        (service.is_awaited, service.is_for_developers) =
            (awaited.contains(&service.name), is_for_developers);
    }
    all
}

/// `!override` on a key of the last layer drops what the others say there, and `!reset` drops its own value too.
fn apply_merge_tags(evaluator: &Evaluator, layers: &mut [(String, Node)]) {
    let Some((_, last)) = layers.last().cloned() else { return };
    for (key, span) in last.entries().iter().filter_map(|(key, _)| Some((key, key.exact_span()?))) {
        let file = evaluator.project.file(span.file);
        let value = file.content()[span.range().end..].trim_start_matches([':', ' ']);
        let affected = match value.split_ascii_whitespace().next() {
            Some("!reset") => layers.len(),
            Some("!override") => layers.len() - 1,
            _ => 0,
        };
        for (_, layer) in &mut layers[..affected] {
            *layer =
                Node::Map(layer.entries().iter().filter(|(own, _)| own != key.as_str()).cloned().collect());
        }
    }
}

fn with_extended(evaluator: &mut Evaluator, file: &str, node: &Node) -> Vec<(String, Node)> {
    let (mut layers, mut file, mut node) = (Vec::new(), file.to_owned(), node.clone());
    while !node.is_null() && layers.len() < MAX_EXTENDS {
        layers.insert(0, (path::parent(&file).to_owned(), node.clone()));
        let Some(parent) = node.text_at(&["extends"]).or(node.text_at(&["extends", "service"])).cloned()
        else {
            break;
        };
        file = node
            .text_at(&["extends", "file"])
            .map_or(file.clone(), |other| path::join(path::parent(&file), other.as_str()));
        node = document(evaluator, &file).at(&["services", parent.as_str()]).clone();
    }
    layers
}

impl Service {
    fn all<'s>(&'s self, keys: &'s [&str]) -> impl DoubleEndedIterator<Item = (&'s str, &'s Node)> {
        self.layers
            .iter()
            .map(|(folder, layer)| (folder.as_str(), layer.at(keys)))
            .filter(|(_, node)| !node.is_null())
    }

    fn text(&self, keys: &[&str]) -> Option<Text> {
        Some(interpolate(self.all(keys).next_back()?.1.text()?, &self.host))
    }

    /// A map, or a list of `NAME=value`.
    fn written_pairs(&self, keys: &[&str]) -> Vec<(Text, Option<Text>)> {
        let of_node = |node: &Node| -> Vec<(Text, Option<Text>)> {
            let listed = node.items().iter().filter_map(Node::text).map(|item| {
                item.split_once('=').map_or((item.clone(), None), |(name, value)| (name, Some(value)))
            });
            listed
                .chain(node.entries().iter().map(|(name, value)| (name.clone(), value.text().cloned())))
                .collect()
        };
        self.all(keys).flat_map(|(_, node)| of_node(node)).collect()
    }

    /// With their variables filled in. A name alone takes the host's value.
    fn pairs(&self, keys: &[&str]) -> Vec<(String, Text)> {
        let resolve = |(name, value): (Text, Option<Text>)| {
            Some((
                name.as_str().to_owned(),
                value
                    .map(|value| interpolate(&value, &self.host))
                    .or(self.host.get(name.as_str()).cloned())?,
            ))
        };
        self.written_pairs(keys).into_iter().filter_map(resolve).collect()
    }

    fn words(&self, key: &str) -> Option<Vec<Text>> {
        let node = self.all(&[key]).next_back()?.1.clone();
        let listed =
            || node.items().iter().filter_map(Node::text).map(|word| interpolate(word, &self.host)).collect();
        Some(node.text().map_or_else(listed, |line| interpolate(line, &self.host).quoted_words()))
    }

    fn context(&self) -> Option<String> {
        let named = |(folder, build): (&str, &Node)| {
            Some(path::join(
                folder,
                interpolate(build.text().or(build.text_at(&["context"]))?, &self.host).as_str(),
            ))
        };
        self.all(&["build"]).rev().find_map(named).or_else(|| Some(self.all(&["build"]).next()?.0.to_owned()))
    }

    /// The name and folder of each additional context that is no image, URL or service.
    fn further_contexts(&self) -> Vec<(String, String)> {
        let keys = ["build", "additional_contexts"];
        let folder = self.all(&keys).next_back().map_or("", |(folder, _)| folder);
        (self.pairs(&keys).into_iter())
            .filter(|(_, place)| dockerfile::is_folder_context(place))
            .map(|(name, place)| (name, path::join(folder, place.as_str())))
            .collect()
    }

    /// A name that only this service's image has.
    fn own_tag(&self, file: &str) -> String {
        format!("{file}/service {}", self.name)
    }

    fn image(&self, file: &str) -> Text {
        self.text(&["image"])
            .unwrap_or_else(|| format!("{}-{}", path::name(path::parent(file)), self.name).as_str().into())
    }

    /// Each volume's source, where that is a path, its target, and whether it is read-only.
    fn volumes(&self) -> Vec<(Option<String>, String, bool)> {
        let read = |folder: &str, volume: &Node| {
            let short = volume.text().map(|text| interpolate(text, &self.host));
            let parts: Vec<&str> = short.iter().flat_map(|text| text.as_str().split(':')).collect();
            let (source, target, read_only) = match parts[..] {
                [] => (
                    volume.str_at(&["source"]),
                    volume.str_at(&["target"]),
                    volume.str_at(&["read_only"]) == "true",
                ),
                [target] => ("", target, false),
                [source, target, ref mode @ ..] => {
                    (source, target, mode.iter().any(|mode| mode.split(',').any(|option| option == "ro")))
                }
            };
            (source.starts_with('.').then(|| path::join(folder, source)), path::join("/", target), read_only)
        };
        self.all(&["volumes"])
            .flat_map(|(folder, list)| list.items().iter().map(move |volume| (folder, volume)))
            .map(|(folder, volume)| read(folder, volume))
            .collect()
    }

    /// It runs the working tree in place of what the image holds, or reloads code as it is edited.
    fn runs_working_tree(&self, file: &str) -> bool {
        let context = self.context();
        let mounts_code = self
            .volumes()
            .iter()
            .filter(|(_, target, _)| !target.starts_with("/etc/"))
            .filter_map(|(source, ..)| source.as_ref())
            .any(|source| {
                context
                    .as_ref()
                    .is_some_and(|context| matches!(path::below(context, source), Some("" | "src")))
            });
        let builds_mounted_code = context.is_none()
            && self.volumes().iter().any(|(source, ..)| source.is_some())
            && self.command_has(|word| JVM_BUILD_TOOLS.contains(&path::name(word)));
        (mounts_code || builds_mounted_code) && !is_named_for_production(file)
            || self.command_has(|word| WATCHERS.contains(&word))
    }

    fn command_has(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.words("command").iter().flatten().flat_map(Text::words).any(|word| is_wanted(word.as_str()))
    }

    fn develops_mounted_project(&self) -> bool {
        // A proxy may watch its settings.
        let is_code = |(source, target, is_read_only): &(Option<String>, String, bool)| {
            source.as_deref() == Some(CHECKOUT) && !target.starts_with("/etc/") && !is_read_only
        };
        self.command_has(|word| WATCHERS.contains(&word)) && self.volumes().iter().any(is_code)
    }

    fn is_for_development(&self, file: &str) -> bool {
        let profiles: Vec<&Text> =
            self.all(&["profiles"]).flat_map(|(_, list)| list.items()).filter_map(Node::text).collect();
        self.runs_working_tree(file)
            || self.is_for_developers
            || is_development_file(&self.name)
            || self.words("command").is_some_and(|words| runs_tests(&words))
            || !profiles.is_empty()
                && profiles
                    .iter()
                    .all(|profile| is_development_file(profile.as_str()) || **profile == *"tools")
    }

    fn container(&self, evaluator: &mut Evaluator, image: Text) -> Container {
        let mut env = Vec::new();
        for (folder, listed) in self.all(&["env_file"]) {
            for name in listed.one_or_many().iter().filter_map(|item| item.text().or(item.text_at(&["path"])))
            {
                let file = path::join(folder, interpolate(name, &self.host).as_str());
                env.extend(read_variables(evaluator, &file, &self.host));
            }
        }
        env.extend(self.pairs(&["environment"]));
        let volumes = self.volumes();
        let mut files = Vec::new();
        for (source, target) in
            volumes.iter().filter_map(|(source, target, _)| Some((source.as_ref()?, target)))
        {
            for name in std::iter::once(String::new()).chain(evaluator.list(source)) {
                if let Found::Here(entry @ Entry::Source(_)) = evaluator.find(&path::join(source, &name)) {
                    files.push((path::join(target, &name), entry));
                }
            }
        }
        let in_memory = self
            .all(&["tmpfs"])
            .flat_map(|(_, list)| list.one_or_many())
            .filter_map(|item| item.text()?.as_str().split(':').next());
        let is_limited = [&["cpus"][..], &["cpu_quota"], &["deploy", "resources", "limits", "cpus"]]
            .iter()
            .any(|keys| self.text(keys).is_some());
        let confinement = Confinement {
            read_only: self
                .text(&["read_only"])
                .filter(|value| *value == *"true")
                .and_then(|value| value.span()),
            writable: in_memory
                .map(str::to_owned)
                .chain(volumes.into_iter().filter(|(.., read_only)| !read_only).map(|(_, target, _)| target))
                .collect(),
            unlimited_cpu: (!is_limited).then_some(self.at),
            mounted: files.iter().map(|(place, _)| place.clone()).collect(),
        };
        let open_end = |(name, value): (Text, Option<Text>)| {
            let value = value.filter(|value| value.as_str().ends_with('}'))?;
            let is_empty = interpolate(&value, &self.host).is_empty();
            Some((name.to_string(), Site::beside(&value).filter(|_| is_empty)?))
        };
        let (entrypoint, args) = (self.words("entrypoint"), self.words("command"));
        Container {
            name: self.name.clone(),
            at: self.at,
            image,
            entrypoint,
            args,
            env,
            cwd: self.text(&["working_dir"]).map(|folder| folder.as_str().to_owned()),
            files,
            new_variable: self
                .layers
                .last()
                .and_then(|(_, layer)| Place::in_yaml(layer, "environment", Form::MapOrList))
                .map(|place| place.over_unseen_values(self.all(&["env_file"]).next().is_some())),
            open_ends: self.written_pairs(&["environment"]).into_iter().filter_map(open_end).collect(),
            set_elsewhere: (self.written_pairs(&["environment"]).into_iter())
                .filter(|(_, value)| value.as_ref().is_none_or(Text::is_empty))
                .map(|(name, _)| name.to_string())
                .collect(),
            counted: Vec::new(),
            confinement,
            is_init: self.is_awaited || self.is_named_for_one_run(),
            answers_for_libc: false,
        }
    }
}
