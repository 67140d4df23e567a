//! One service: what it builds, and the container that it starts.

use super::interpolation::interpolate;
use super::reading::read_variables;
use crate::edit::{Form, Place, Site};
use crate::eval::deploy::{Confinement, Container};
use crate::eval::disk::{Entry, Found};
use crate::eval::machine::Target;
use crate::eval::{Env, Evaluator, dockerfile};
use crate::source::{Span, Text, path};
use crate::syntax::yaml::Node;

/// One service, as the files that describe it, weakest first.
pub(super) struct Service {
    pub name: String,
    pub at: Span,
    /// Each with the folder that its paths start from.
    pub layers: Vec<(String, Node)>,
    pub host: Env,
    pub is_awaited: bool,
    /// Its Compose project is named for development.
    pub is_for_developers: bool,
}

impl Service {
    pub fn request(&self, file: &str) -> Option<dockerfile::Request> {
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

    pub fn all<'s>(&'s self, keys: &'s [&str]) -> impl DoubleEndedIterator<Item = (&'s str, &'s Node)> {
        self.layers
            .iter()
            .map(|(folder, layer)| (folder.as_str(), layer.at(keys)))
            .filter(|(_, node)| !node.is_null())
    }

    pub fn text(&self, keys: &[&str]) -> Option<Text> {
        Some(interpolate(self.all(keys).next_back()?.1.text()?, &self.host))
    }

    /// A map, or a list of `NAME=value`.
    pub fn written_pairs(&self, keys: &[&str]) -> Vec<(Text, Option<Text>)> {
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
    pub fn pairs(&self, keys: &[&str]) -> Vec<(String, Text)> {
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

    pub fn words(&self, key: &str) -> Option<Vec<Text>> {
        let node = self.all(&[key]).next_back()?.1.clone();
        let listed =
            || node.items().iter().filter_map(Node::text).map(|word| interpolate(word, &self.host)).collect();
        Some(node.text().map_or_else(listed, |line| interpolate(line, &self.host).quoted_words()))
    }

    pub fn context(&self) -> Option<String> {
        let named = |(folder, build): (&str, &Node)| {
            Some(path::join(
                folder,
                interpolate(build.text().or(build.text_at(&["context"]))?, &self.host).as_str(),
            ))
        };
        self.all(&["build"]).rev().find_map(named).or_else(|| Some(self.all(&["build"]).next()?.0.to_owned()))
    }

    /// The name and folder of each additional context that is no image, URL or service.
    pub fn further_contexts(&self) -> Vec<(String, String)> {
        let keys = ["build", "additional_contexts"];
        let folder = self.all(&keys).next_back().map_or("", |(folder, _)| folder);
        (self.pairs(&keys).into_iter())
            .filter(|(_, place)| dockerfile::is_folder_context(place))
            .map(|(name, place)| (name, path::join(folder, place.as_str())))
            .collect()
    }

    /// A name that only this service's image has.
    pub fn own_tag(&self, file: &str) -> String {
        format!("{file}/service {}", self.name)
    }

    pub fn image(&self, file: &str) -> Text {
        self.text(&["image"])
            .unwrap_or_else(|| format!("{}-{}", path::name(path::parent(file)), self.name).as_str().into())
    }

    /// Each volume's source, where that is a path, its target, and whether it is read-only.
    pub fn volumes(&self) -> Vec<(Option<String>, String, bool)> {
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

    pub fn container(&self, evaluator: &mut Evaluator, image: Text) -> Container {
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
            has_private_image: self.text(&["image"]).is_none(),
        }
    }
}
