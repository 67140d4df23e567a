//! Targets, with what they inherit and what the call overrides, as requests for a Dockerfile.

use super::definition::{Definition, overlay};
use super::{local, value};
use crate::eval::dockerfile::{ANY_ARGUMENT, Base, Request, is_folder_context};
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator, Interpreter};
use crate::source::{Gap, Text, path, pattern};
use crate::syntax::yaml::Node;

pub(super) struct Targets<'e, 'a, 'f> {
    definition: Definition<'e, 'a, 'f>,
    command: &'f Command,
    overrides: &'f [Text],
    /// The targets that are being resolved, each for the next.
    open: Vec<String>,
}

impl<'a> Interpreter<'a> for Targets<'_, 'a, '_> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.definition.evaluator
    }
}

/// The target that a Compose service stands for.
pub(super) fn of_request(request: Request) -> Node {
    let string = |text: &str| Node::String(text.into());
    let args = request.args.into_iter().map(|(name, value)| (name.as_str().into(), Node::String(value)));
    let contexts =
        request.further_contexts.iter().map(|(name, folder)| (name.as_str().into(), string(folder)));
    let context = request.context.unwrap_or_default();
    value::map([
        ("args".into(), value::map(args)),
        ("contexts".into(), value::map(contexts)),
        ("dockerfile".into(), string(&path::relative(&context, &request.file))),
        ("context".into(), string(&context)),
        ("tags".into(), Node::List(request.tags.iter().map(|tag| string(tag)).collect())),
        ("target".into(), request.target.as_deref().map(string).unwrap_or_default()),
    ])
}

impl<'e, 'a, 'f> Targets<'e, 'a, 'f> {
    pub fn new(definition: Definition<'e, 'a, 'f>, command: &'f Command, overrides: &'f [Text]) -> Self {
        Self { definition, command, overrides, open: Vec::new() }
    }

    /// Runs a step for a target, unless that is in a cycle.
    fn within<T>(&mut self, name: String, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.open.contains(&name) || !self.definition.evaluator.spend(self.open.len() / 8) {
            return None;
        }
        self.open.push(name);
        let result = self.nested(step);
        self.open.pop();
        result
    }

    pub fn resolve(&mut self, name: &str) -> Node {
        let own = self.definition.targets.get(name).cloned().unwrap_or_default();
        let resolve = |targets: &mut Self| {
            let parents = value::texts(own.at(&["inherits"]));
            let mut layers: Vec<Node> =
                parents.iter().map(|parent| targets.resolve(parent.as_str())).collect();
            layers.extend([own.clone(), targets.overridden(name)]);
            layers.iter().try_fold(Node::Null, |lower, upper| {
                let merged = overlay(&lower, upper);
                targets.definition.pay_for(&merged).then_some(merged)
            })
        };
        self.within(format!("{name}.inherits"), resolve).flatten().unwrap_or_default()
    }

    /// Each as on a command line, such as `type=local,dest=out`.
    pub fn outputs(target: &Node) -> Vec<Text> {
        let setting = |(key, value): &(Text, Node)| Some(Text::join([key, value.text()?], "="));
        let spelled = |output: &Node| {
            output
                .text()
                .cloned()
                .unwrap_or_else(|| Text::join(output.entries().iter().filter_map(setting), ","))
        };
        target.at(&["output"]).one_or_many().iter().map(spelled).collect()
    }

    /// The attributes that `--set` gives a target.
    fn overridden(&mut self, name: &str) -> Node {
        let mut all = Node::Null;
        for setting in self.overrides.iter().filter(|_| self.definition.evaluator.spend(1)) {
            let (path, given) =
                setting.split_once('=').map_or((setting.clone(), None), |(path, given)| (path, Some(given)));
            let mut keys = path.as_str().trim_end_matches('+').splitn(3, '.');
            let wanted = keys.next().unwrap_or_default().replace(crate::source::UNKNOWN, "*");
            let (Some(key), member) = (keys.next().filter(|_| pattern::matches(&wanted, name)), keys.next())
            else {
                continue;
            };
            let Some(given) = given.or_else(|| self.command.env.get(member?).cloned()).map(Node::String)
            else {
                continue;
            };
            let key = if key == "platform" { "platforms" } else { key };
            let given = match member {
                Some(member) => value::map([(member.into(), given)]),
                None if matches!(key, "platforms" | "tags" | "output") => {
                    Node::List(all.at(&[key]).items().iter().cloned().chain([given]).collect())
                }
                None => given,
            };
            all = overlay(&all, &value::map([(key.into(), given)]));
        }
        all
    }

    /// `None` if the Dockerfile is not one of the project's.
    pub fn request(&mut self, name: &str) -> Option<Request> {
        self.within(name.to_owned(), |targets| targets.unguarded_request(name)).flatten()
    }

    fn unguarded_request(&mut self, name: &str) -> Option<Request> {
        let target = self.resolve(name);
        let text = |key: &str| target.text_at(&[key]).map(Text::first_choice).filter(|text| !text.is_empty());
        let context = local(text("context").unwrap_or(".".into()));
        if !is_folder_context(&context) || text("dockerfile-inline").is_some() {
            return None;
        }
        let folder = self.command.path(&context);
        let platforms: Vec<Text> =
            value::texts(target.at(&["platforms"])).into_iter().flat_map(|list| list.split(',')).collect();
        let strings = |key: &str| {
            let members = target.at(&[key]).entries().iter();
            members
                .filter_map(|(name, value)| Some((name.to_string(), value.text()?.clone())))
                .collect::<Vec<_>>()
        };
        let mut request = Request {
            file: path::join(&folder, local(text("dockerfile").unwrap_or("Dockerfile".into())).as_str()),
            context: context.known().map(|_| folder),
            target: text("target").and_then(|stage| stage.known().map(str::to_owned)),
            args: strings("args"),
            platform: Target::of_platforms(&platforms),
            tags: value::texts(target.at(&["tags"]))
                .iter()
                .map(|tag| tag.first_choice().as_str().to_owned())
                .collect(),
            ..Request::default()
        };
        if let Some(all) = target.text_at(&["args"]) {
            let gap = Gap::flags(all.gaps().find_map(|gap| gap.span), "the arguments of this target");
            request.args.push((ANY_ARGUMENT.to_owned(), Text::unknown(gap)));
        }
        for (alias, place) in strings("contexts") {
            let place = local(place.first_choice());
            if let Some(other) = place.strip_prefix("target:") {
                request.bases.extend(self.request(other.as_str()).map(|other| (alias, Base::Built(other))));
            } else if let Some(image) = place.strip_prefix("docker-image://") {
                request.bases.push((alias, Base::Image(image)));
            } else if is_folder_context(&place) {
                request.further_contexts.push((alias, self.command.path(&place)));
            }
        }
        self.note(name, &request);
        Some(request)
    }

    /// A fix must leave all of a target as it was, and not only the commands that it runs.
    fn note(&mut self, name: &str, request: &Request) {
        let head =
            ["bake", name, &request.file, request.target.as_deref().unwrap_or_default()].map(Text::from);
        let args = request.args.iter().map(|(name, value)| Text::join([&name.as_str().into(), value], "="));
        self.evaluator().note_command(&head.into_iter().chain(args).collect::<Vec<_>>());
    }
}
