//! GoReleaser: its config turns into builds, and calls of `upx` and `docker build`.

mod builds;

use super::options;
use crate::eval::{Command, Env, Evaluator, Exit, helm};
use crate::source::{Text, path};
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
