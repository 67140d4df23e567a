//! GoReleaser: its config turns into calls of `go build` and `docker build`.

use super::options;
use crate::edit::{Form, Place, Site};
use crate::eval::{Command, Env, Evaluator, Exit, helm};
use crate::source::{Span, Text, path};
use crate::syntax::yaml::{self, Node};

const CONFIGS: [&str; 6] = [
    ".config/goreleaser.yml",
    ".config/goreleaser.yaml",
    ".goreleaser.yml",
    ".goreleaser.yaml",
    "goreleaser.yml",
    "goreleaser.yaml",
];
const WITH_VALUE: &str = "-f -o -p --config --id --output --parallelism --release-notes --skip --timeout";
/// The judged processors, in Go's spelling. A build that names none has both.
const PROCESSORS: [&str; 2] = ["amd64", "arm64"];
const DEFAULT_LDFLAGS: &str = "-s -w";

pub(crate) fn is_config(name: &str) -> bool {
    name.trim_start_matches('.').starts_with("goreleaser") && matches!(path::extension(name), "yml" | "yaml")
}

/// Whether a call with these arguments makes a release public.
pub(crate) fn publishes(args: &str) -> bool {
    let verb = args.split_whitespace().next().filter(|word| !word.starts_with('-'));
    verb.is_none_or(|verb| verb == "release") && !args.contains("--snapshot") && !args.contains("--version")
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), WITH_VALUE);
    let verb = parsed.operands.first().map_or("release".into(), Text::first_choice);
    let verb = verb.as_str().split(' ').next().unwrap_or_default();
    if evaluator.probing || !matches!(verb, "release" | "build") || parsed.has(&["--version", "--help"]) {
        return Exit::unmodelled(command);
    }
    let named = parsed.value(&["-f", "--config"]).map(|file| command.path(file));
    let usual = || {
        CONFIGS.iter().map(|name| path::join(&command.cwd, name)).find(|file| evaluator.find(file).is_here())
    };
    let Some(content) = named.or_else(usual).and_then(|file| evaluator.read(&file)) else {
        return Exit::unmodelled(command);
    };
    let stream = content.parsed(yaml::parse);
    content.id().into_iter().for_each(|file| evaluator.reach(file));
    evaluator.broken_documents(&stream.0, command.at);
    let config = stream.first();
    let dist = path::join(&command.cwd, config.text_at(&["dist"]).map_or("dist", Text::as_str));
    let mut release = Release { evaluator, command: command.clone(), config, dist };
    release.command.env = release.with_variables(config, command.env.clone(), "");

    let ids: Vec<Text> = parsed.values(&["--id"]).flat_map(|list| list.split(',')).collect();
    let builds = if !config.at(&["builds"]).items().is_empty() {
        config.at(&["builds"]).items()
    } else {
        std::slice::from_ref(config.at(&["build"]))
    };
    for build in
        builds.iter().filter(|build| ids.is_empty() || ids.iter().any(|id| id == build.str_at(&["id"])))
    {
        release.build(build);
    }
    config.at(&["upx"]).items().iter().for_each(|packer| release.pack(packer));
    if publishes(Text::join(command.args(), " ").as_str()) {
        release.evaluator.published.files.push(release.dist.clone());
        ["dockers", "dockers_v2"]
            .iter()
            .flat_map(|key| config.at(&[key]).items())
            .for_each(|image| release.image(image));
    }
    Exit::unmodelled(command)
}

struct Release<'r, 'a> {
    evaluator: &'r mut Evaluator<'a>,
    command: Command,
    config: &'r Node,
    dist: String,
}

fn written<'n>(owner: &'n Node, key: &str) -> impl Iterator<Item = &'n Text> + use<'n> {
    owner.at(&[key]).one_or_many().iter().filter_map(Node::text)
}

fn lists(owner: &Node, key: &str, value: &str) -> bool {
    owner.entry(key).is_none() || owner.at(&[key]).one_or_many().iter().any(|item| item.str_at(&[]) == value)
}

fn is_built_for(build: &Node, processor: &str) -> bool {
    let is_ignored = |rule: &Node| {
        lists(rule, "goos", "linux")
            && lists(rule, "goarch", processor)
            && rule.entries().iter().all(|(key, _)| key == "goos" || key == "goarch")
    };
    let is_target = |target: &Node| {
        target.str_at(&[]).starts_with(&format!("linux_{processor}")) || target.str_at(&[]).starts_with("go_")
    };
    match build.at(&["targets"]).items() {
        [] => {
            lists(build, "goos", "linux")
                && lists(build, "goarch", processor)
                && !build.at(&["ignore"]).items().iter().any(is_ignored)
        }
        targets => targets.iter().any(is_target),
    }
}

/// Go under another name, such as `go1.24.2`, or a program that takes its place.
fn is_go(tool: &Text) -> bool {
    let name = path::name(tool.as_str());
    name.contains("{{") || name.starts_with("go1") || matches!(name, "garble" | "gotip")
}

impl Release<'_, '_> {
    fn fill(&mut self, text: &Text, env: &Env, processor: &str) -> Text {
        let project = self.config.text_at(&["project_name"]).cloned();
        let fields =
            [("Os", Some("linux".into())), ("Arch", Some(processor.into())), ("ProjectName", project)];
        let fields: Vec<(&str, Text)> =
            fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        self.evaluator.spend_on(text);
        helm::fill(self.evaluator, text, &fields, env, self.command.at).trim()
    }

    /// The strings under a key, with their templates filled in.
    fn strings(&mut self, owner: &Node, key: &str, env: &Env, processor: &str) -> Vec<Text> {
        written(owner, key).map(|text| self.fill(text, env, processor)).collect()
    }

    fn with_variables(&mut self, owner: &Node, mut env: Env, processor: &str) -> Env {
        for entry in written(owner, "env") {
            let setting = self.fill(entry, &env, processor);
            setting.split_once('=').into_iter().for_each(|(name, value)| env.set(name.as_str(), value));
        }
        env
    }

    fn build(&mut self, build: &Node) {
        let at = build.span().unwrap_or(self.command.at);
        if !self.evaluator.spend(64)
            || build.str_at(&["skip"]) == "true"
            || !matches!(build.str_at(&["builder"]), "" | "go")
        {
            return;
        }
        let owner = [build, self.config].into_iter().find(|owner| !owner.at(&["env"]).items().is_empty());
        if let Some(place) = owner.and_then(|owner| Place::in_yaml(owner, "env", Form::MapOrList)) {
            // A caller that is out of sight may set it.
            let sites = ["CGO_CFLAGS", "CGO_CXXFLAGS"].map(|name| {
                let base = format!("{{{{ or (index .Env `{name}`) `{}` }}}}", super::go::DEFAULT_C_FLAGS);
                (at, Site::variable(name, &base, place.clone()))
            });
            self.evaluator.default_sites.extend(sites);
        }
        let commands: Vec<Command> = PROCESSORS
            .iter()
            .filter(|processor| is_built_for(build, processor))
            .map(|processor| self.go_command(build, processor, at))
            .collect();
        self.evaluator.build(&Command { at, ..self.command.clone() }, "goreleaser".to_owned(), |evaluator| {
            commands.iter().for_each(|command| _ = evaluator.run(command))
        });
    }

    fn go_command(&mut self, build: &Node, processor: &str, at: Span) -> Command {
        let is_for_target =
            |layer: &&Node| layer.str_at(&["goos"]) == "linux" && layer.str_at(&["goarch"]) == processor;
        let special = build.at(&["overrides"]).items().iter().find(is_for_target).unwrap_or(&Node::Null);
        let mut env = [build, special]
            .iter()
            .fold(self.command.env.clone(), |env, owner| self.with_variables(owner, env, processor));
        env.set("GOOS", "linux".into());
        env.set("GOARCH", processor.into());
        let mut setting = |key: &str| {
            self.strings(if special.entry(key).is_some() { special } else { build }, key, &env, processor)
        };
        let mut ldflags = setting("ldflags");
        if ldflags.is_empty() {
            ldflags.push(Text::derived(DEFAULT_LDFLAGS, Some(at)));
        }
        let (main, folder) =
            (setting("main").pop().unwrap_or(".".into()), setting("dir").pop().unwrap_or_default());
        let (flags, tags, binary) = (setting("flags"), setting("tags"), setting("binary").pop());
        let name = binary.or(self.config.text_at(&["project_name"]).cloned()).unwrap_or_default();
        let output = format!(
            "{}/{}_linux_{processor}/{}",
            self.dist,
            build.str_at(&["id"]),
            name.known().unwrap_or_default()
        );
        let options = [
            ("-tags", Text::join(tags, ",")),
            ("-ldflags", Text::join(ldflags, " ")),
            ("-o", output.as_str().into()),
        ];
        let options = options
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .flat_map(|(name, value)| [name.into(), value]);
        let main = if main.as_str().starts_with('.') { main } else { Text::join([&".".into(), &main], "/") };
        let tool =
            ["tool", "gobinary"].iter().find_map(|key| build.text_at(&[key])).filter(|tool| !is_go(tool));
        let argv = [tool.cloned().unwrap_or("go".into()), "build".into()]
            .into_iter()
            .chain(flags)
            .chain(options)
            .chain([main])
            .collect();
        Command { argv, env, cwd: self.command.path(&folder), stdin: None, at }
    }

    fn pack(&mut self, packer: &Node) {
        let Some(switch) = packer.text_at(&["enabled"]).filter(|switch| *switch == "true") else { return };
        let is_chosen = |place: &&str| {
            path::first(place).rsplit_once("_linux_").is_some_and(|(id, processor)| {
                lists(packer, "ids", id)
                    && lists(packer, "goos", "linux")
                    && lists(packer, "goarch", processor)
            })
        };
        let built = self.evaluator.disk.products(&self.dist).map(|(place, _)| place).filter(is_chosen);
        let argv = std::iter::once("upx".into()).chain(built.map(Text::from)).collect();
        let at = switch.span().unwrap_or(self.command.at);
        self.evaluator.run(&Command { cwd: self.dist.clone(), at, ..self.command.with_argv(argv) });
    }

    fn image(&mut self, image: &Node) {
        let Some(processor) = PROCESSORS.into_iter().find(|processor| is_built_for(image, processor)) else {
            return;
        };
        let env = self.command.env.clone();
        let mut setting = |key: &str| self.strings(image, key, &env, processor);
        let file = setting("dockerfile").pop().unwrap_or("Dockerfile".into());
        let tags = [setting("image_templates"), setting("images")]
            .concat()
            .into_iter()
            .flat_map(|tag| ["-t".into(), tag]);
        let start = ["docker".into(), "build".into(), "--push".into(), "-f".into(), file];
        let argv = start
            .into_iter()
            .chain(tags)
            .chain(setting("build_flag_templates"))
            .chain([".".into()])
            .collect();
        self.evaluator.run(&self.command.with_argv(argv));
    }
}
