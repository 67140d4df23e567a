//! The containers of one pod, with the variables and files that ConfigMaps give them.

use super::kubernetes::named_in;
use super::{Confinement, Container, kustomize};
use crate::edit::{Form, Place};
use crate::eval::disk::Entry;
use crate::eval::{Evaluator, holds_flags};
use crate::source::{Gap, Span, Text, UNKNOWN, path};
use crate::syntax::yaml::Node;

pub(super) struct Pod<'c, 'a> {
    pub evaluator: &'c mut Evaluator<'a>,
    /// Those that are deployed with it.
    pub objects: &'c [Node],
    pub spec: &'c Node,
    pub chain: &'c [&'c str],
    /// The lists whose items a patch names by their positions.
    pub counted: &'c [&'static str],
}

impl Pod<'_, '_> {
    pub fn containers(&mut self, name: &str) -> Vec<Container> {
        let (pod, mut containers) = (self.spec, Vec::new());
        if [["nodeSelector", "kubernetes.io/os"], ["os", "name"]]
            .iter()
            .any(|keys| pod.str_at(keys) == "windows")
        {
            return containers;
        }
        let workload =
            Text::from(name.trim_start_matches(crate::eval::helm::RELEASE).trim_start_matches('-'))
                .to_string();
        for (key, is_init) in [("initContainers", true), ("containers", false)] {
            for spec in pod.at(&[key]).items().iter().filter(|spec| !spec.str_at(&["image"]).is_empty()) {
                if self.evaluator.spend(64) {
                    let mut container =
                        self.container(spec, is_init && spec.str_at(&["restartPolicy"]) != "Always");
                    if !workload.is_empty() && !name.contains(UNKNOWN) && workload != container.name {
                        container.name = format!("{workload}/{}", container.name);
                    }
                    containers.push(container);
                }
            }
        }
        containers
    }

    /// One that the pod's own overlay builds comes before a nearer one.
    fn config_map_elsewhere(&mut self, name: &str) -> Option<Node> {
        let links = self.evaluator.root.links.clone();
        let chain_of = |file: &str| {
            let overlay = self.chain.last()?;
            links.overlays.chains(file).into_iter().find(|chain| chain.last() == Some(overlay))
        };
        let files = links.files_with(name, false, &self.evaluator.root.path);
        let own: Vec<&str> = files.iter().copied().filter(|file| chain_of(file).is_some()).collect();
        let found = named_in(self.evaluator, if own.is_empty() { &files } else { &own }, name, false);
        let (file, object) = (found.iter())
            .min_by_key(|(file, object)| kustomize::amends(object) || links.overlays.is_patch_file(file))?;
        let chain = chain_of(file).unwrap_or_default();
        let object = match object.entry("kind") {
            Some(_) => object.clone(),
            None => kustomize::generated_config_map(self.evaluator, object, file),
        };
        Some(kustomize::amended(self.evaluator, &object, &chain))
    }

    fn config_map(&mut self, name: &str) -> Option<Vec<(String, Text)>> {
        let is_it = |object: &&Node| {
            object.str_at(&["kind"]) == "ConfigMap" && object.str_at(&["metadata", "name"]) == name
        };
        let object = match self.objects.iter().find(is_it) {
            Some(own) => kustomize::amended(self.evaluator, own, self.chain),
            None => self.config_map_elsewhere(name)?,
        };
        let data = object.at(&["data"]).entries().iter();
        Some(data.filter_map(|(key, value)| Some((key.as_str().to_owned(), value.text()?.clone()))).collect())
    }

    fn container(&mut self, spec: &Node, is_init: bool) -> Container {
        let field = |key: &str| spec.at(&[key]);
        let at = self.evaluator.visit(spec.span());
        let env = self.env(spec, at);
        let words = |key: &str| {
            let unknown = |item: &Node| {
                Text::unknown(Gap::result_of(
                    item.span(),
                    "this argument",
                    item.entries().iter().map(|(key, _)| key),
                ))
            };
            let word = |item: &Node| item.text().map_or_else(|| unknown(item), |word| expand(word, &env));
            Some(field(key).one_or_many().iter().map(word).collect::<Vec<_>>())
                .filter(|words| !words.is_empty())
        };
        let (entrypoint, args) = (words("command"), words("args"));
        let mounts = field("volumeMounts").one_or_many();
        let files: Vec<(String, Entry)> = mounts.iter().flat_map(|mount| self.mounted_files(mount)).collect();
        let read_only = field("securityContext")
            .entry("readOnlyRootFilesystem")
            .filter(|(_, value)| value.text().is_some_and(|value| value == "true"));
        let resources = field("resources");
        let is_open = |node: &Node| {
            node.text().is_some() || node.entries().iter().any(|(key, _)| key.known().is_none())
        };
        let is_limited = !resources.at(&["limits", "cpu"]).is_null()
            || is_open(resources)
            || is_open(resources.at(&["limits"]));
        let confinement = Confinement {
            read_only: read_only
                .and_then(|(key, value)| value.span().filter(|_| key.span().is_none()).or(key.span())),
            writable: mounts
                .iter()
                .filter(|mount| self.is_writable(mount))
                .map(|mount| {
                    mount
                        .text_at(&["mountPath"])
                        .map_or(UNKNOWN.to_string(), |folder| path::join("/", folder.as_str()))
                })
                .collect(),
            unlimited_cpu: (!is_limited).then_some(at),
            mounted: files.iter().map(|(place, _)| place.clone()).collect(),
        };
        Container {
            name: spec.text_at(&["name"]).map_or("a container".to_owned(), Text::to_string),
            at,
            image: field("image").text().cloned().unwrap_or_default(),
            entrypoint,
            args,
            cwd: field("workingDir").text().map(|folder| folder.as_str().to_owned()),
            new_variable: Place::in_yaml(spec, "env", Form::NameAndValue)
                .filter(|_| !self.counted.contains(&"env"))
                .map(|place| place.over_unseen_values(!field("envFrom").is_null())),
            set_elsewhere: Vec::new(),
            counted: self.counted.to_vec(),
            open_ends: Vec::new(),
            env,
            files,
            confinement,
            is_init,
            answers_for_libc: true,
            has_private_image: false,
        }
    }

    fn env(&mut self, spec: &Node, at: Span) -> Vec<(String, Text)> {
        let mut env: Vec<(String, Text)> = Vec::new();
        let all = |key: &'static str| spec.at(&[key]).one_or_many();
        for source in all("envFrom") {
            let (name, prefix) = (source.str_at(&["configMapRef", "name"]), source.str_at(&["prefix"]));
            let entries = self.config_map(name);
            let hinted =
                [("jvm", "JAVA_TOOL_OPTIONS"), ("java", "JAVA_TOOL_OPTIONS"), ("node-opt", "NODE_OPTIONS")]
                    .into_iter()
                    .find(|(sign, _)| name.contains(sign));
            let unseen = hinted.map(|(_, variable)| {
                (
                    variable.to_owned(),
                    Text::unknown(Gap::flags(source.span(), format!("the ConfigMap `{}`", Text::from(name)))),
                )
            });
            env.extend(
                entries
                    .unwrap_or_else(|| unseen.into_iter().collect())
                    .into_iter()
                    .map(|(key, value)| (format!("{prefix}{key}"), value)),
            );
        }
        for entry in all("env") {
            let Some(name) = entry.text_at(&["name"]) else {
                // Entries that a template hides may set anything that it was handed.
                let hidden = entry
                    .text()
                    .into_iter()
                    .chain(entry.entries().iter().map(|(key, _)| key))
                    .find(|piece| piece.may_hold_flags());
                env.extend(hidden.into_iter().flat_map(|piece| {
                    ["JAVA_TOOL_OPTIONS", "NODE_OPTIONS"].map(|name| (name.to_owned(), piece.clone()))
                }));
                continue;
            };
            let reference = entry.at(&["valueFrom", "configMapKeyRef"]);
            let stored = self
                .config_map(reference.str_at(&["name"]))
                .and_then(|entries| entries.into_iter().rfind(|(key, _)| key == reference.str_at(&["key"])));
            let value = match (entry.entry("valueFrom"), stored) {
                (_, Some((_, value))) => value,
                (Some((key, _)), None) => {
                    let gap = if holds_flags(name.as_str()) { Gap::flags } else { Gap::harmless };
                    Text::unknown(gap(key.span().or(Some(at)), format!("the value of {name} in the cluster")))
                }
                (None, None) => {
                    entry.text_at(&["value"]).map(|value| expand(value, &env)).unwrap_or_default()
                }
            };
            if !self.evaluator.spend_on(&value) {
                break;
            }
            env.push((name.as_str().to_owned(), value));
        }
        env
    }

    fn volume(&self, mount: &Node) -> &Node {
        self.spec
            .at(&["volumes"])
            .items()
            .iter()
            .find(|volume| volume.str_at(&["name"]) == mount.str_at(&["name"]))
            .unwrap_or(&Node::Null)
    }

    fn is_writable(&self, mount: &Node) -> bool {
        let is_projection = ["configMap", "secret", "downwardAPI", "projected"]
            .iter()
            .any(|kind| self.volume(mount).entry(kind).is_some());
        mount.str_at(&["readOnly"]) != "true" && !is_projection
    }

    fn mounted_files(&mut self, mount: &Node) -> Vec<(String, Entry)> {
        let volume = self.volume(mount).clone();
        let sources = std::iter::once(&volume).chain(volume.at(&["projected", "sources"]).items());
        sources.flat_map(|source| self.files_of(source.at(&["configMap"]), mount)).collect()
    }

    fn files_of(&mut self, source: &Node, mount: &Node) -> Vec<(String, Entry)> {
        let (folder, chosen) = (path::join("/", mount.str_at(&["mountPath"])), source.at(&["items"]).items());
        let place = |(key, content): (String, Text)| {
            let name = if chosen.is_empty() {
                &key
            } else {
                chosen.iter().find(|item| item.str_at(&["key"]) == key)?.str_at(&["path"])
            };
            Some((
                path::join(&folder, path::below(mount.str_at(&["subPath"]), name)?),
                Entry::Written(content),
            ))
        };
        self.config_map(source.str_at(&["name"])).into_iter().flatten().filter_map(place).collect()
    }
}

/// `$(NAME)` stands for a variable of the pod's own, never the image's. One that is not set stays as it is.
fn expand(text: &Text, env: &[(String, Text)]) -> Text {
    let (source, mut expanded, mut done) = (text.as_str(), Text::default(), 0);
    while let Some(dollar) = source[done..]
        .find('$')
        .map(|offset| done + offset)
        .filter(|_| expanded.len() < crate::source::MAX_TEXT_BYTES)
    {
        let rest = &source[dollar + 1..];
        let name = rest.strip_prefix('(').and_then(|inner| inner.split_once(')')).map(|(name, _)| name);
        match name.and_then(|name| env.iter().rfind(|(known, _)| known == name)) {
            Some((name, value)) => {
                expanded.push_slice(text, done..dollar);
                expanded.push(value);
                done = dollar + name.len() + "$()".len();
            }
            None => {
                expanded.push_slice(text, done..=dollar);
                done = dollar + 1 + usize::from(rest.starts_with('$'));
            }
        }
    }
    expanded.push_slice(text, done..);
    expanded
}
