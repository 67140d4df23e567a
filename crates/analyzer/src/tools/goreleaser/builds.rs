//! The entries under `builds`, as calls of Go, Cargo or Zig.

use super::{PROCESSORS, Release, is_built_for, written};
use crate::edit::{Form, Place, Site};
use crate::eval::disk::Entry;
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator};
use crate::source::{Span, Text, path};
use crate::syntax::yaml::Node;
use crate::tools::go::DEFAULT_C_FLAGS;

const DEFAULT_LDFLAGS: &str = "-s -w";

/// A builder that is called once for each target, with its defaults.
struct Builder {
    name: &'static str,
    tool: &'static str,
    command: &'static str,
    target_option: &'static str,
    flag: &'static str,
    linux_targets: [&'static str; 2],
}

const BUILDERS: &[Builder] = &[
    Builder {
        name: "rust",
        tool: "cargo",
        command: "zigbuild",
        target_option: "--target=",
        flag: "--release",
        linux_targets: ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"],
    },
    Builder {
        name: "zig",
        tool: "zig",
        command: "build",
        target_option: "-Dtarget=",
        flag: "-Doptimize=ReleaseSafe",
        linux_targets: ["x86_64-linux", "aarch64-linux"],
    },
];

/// One target of such a builder.
struct Call {
    command: Command,
    /// Without a known name, any of its programs may be meant.
    binary: Option<String>,
    /// Where the program is copied for the release.
    folder: String,
}

impl Call {
    fn run(&self, evaluator: &mut Evaluator) {
        let earlier = evaluator.ledger.products.len();
        evaluator.run(&self.command);
        for id in earlier..evaluator.ledger.products.len() {
            let name = &evaluator.ledger.products[id].name;
            if self.binary.as_ref().is_none_or(|binary| binary == name) {
                evaluator.write(&path::join(&self.folder, name), Entry::Product(id));
            }
        }
    }
}

/// Go under another name, such as `go1.24.2`, or a program that takes its place.
fn is_go(tool: &Text) -> bool {
    let name = path::name(tool.as_str());
    name.contains("{{") || name.starts_with("go1") || matches!(name, "garble" | "gotip")
}

impl Release<'_, '_> {
    pub(super) fn build(&mut self, build: &Node) {
        let at = build.span().unwrap_or(self.command.at);
        if !self.evaluator.spend(64) || build.str_at(&["skip"]) == "true" {
            return;
        }
        let name = build.str_at(&["builder"]);
        if let Some(builder) = BUILDERS.iter().find(|builder| builder.name == name) {
            self.build_targets(build, builder, at);
        } else if matches!(name, "" | "go") {
            self.build_go(build, at);
        }
    }

    /// The calls for all of a build's targets make one artifact.
    fn as_one(&mut self, at: Span, step: impl FnOnce(&mut Evaluator)) {
        self.evaluator.build(&Command { at, ..self.command.clone() }, "goreleaser".to_owned(), step);
    }

    fn build_targets(&mut self, build: &Node, builder: &Builder, at: Span) {
        let mut targets: Vec<Text> = written(build, "targets").cloned().collect();
        if targets.is_empty() {
            targets.extend(builder.linux_targets.map(|target| Text::derived(target, Some(at))));
        }
        let calls: Vec<Call> =
            targets.iter().filter_map(|target| self.call(build, builder, target, at)).collect();
        self.as_one(at, |evaluator| calls.iter().for_each(|call| call.run(evaluator)));
    }

    fn call(&mut self, build: &Node, builder: &Builder, target: &Text, at: Span) -> Option<Call> {
        let judged = Target::of_triple(target.as_str()).filter(|target| matches!(target, Target::Judged(_)));
        let processor = judged?.platform_name();
        let env = self.with_variables(build, self.command.env.clone(), processor);
        let mut setting = |key: &str, default: &str| {
            let given = self.strings(build, key, &env, processor);
            if given.is_empty() { vec![default.into()] } else { given }
        };
        let mut argv = [setting("tool", builder.tool), setting("command", builder.command)].concat();
        argv.push(Text::join([&builder.target_option.into(), target], ""));
        argv.extend(setting("flags", builder.flag));
        let (folder, binary) = (setting("dir", ".").pop()?, setting("binary", "").pop()?);
        Some(Call {
            command: Command { argv, env, cwd: self.command.path(&folder), stdin: None, at },
            binary: binary.known().map(path::name).filter(|name| !name.is_empty()).map(str::to_owned),
            folder: self.folder_of(build, processor),
        })
    }

    fn folder_of(&self, build: &Node, processor: &str) -> String {
        format!("{}/{}_linux_{processor}", self.dist, build.str_at(&["id"]))
    }

    fn build_go(&mut self, build: &Node, at: Span) {
        let owner = [build, self.config].into_iter().find(|owner| !owner.at(&["env"]).items().is_empty());
        if let Some(place) = owner.and_then(|owner| Place::in_yaml(owner, "env", Form::MapOrList)) {
            // A caller that is out of sight may set it.
            let sites = ["CGO_CFLAGS", "CGO_CXXFLAGS"].map(|name| {
                let base = format!("{{{{ or (index .Env `{name}`) `{DEFAULT_C_FLAGS}` }}}}");
                (at, Site::variable(name, &base, place.clone()))
            });
            self.evaluator.default_sites.extend(sites);
        }
        let commands: Vec<Command> = PROCESSORS
            .iter()
            .filter(|processor| is_built_for(build, processor))
            .map(|processor| self.go_command(build, processor, at))
            .collect();
        self.as_one(at, |evaluator| commands.iter().for_each(|command| _ = evaluator.run(command)));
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
        let output = format!("{}/{}", self.folder_of(build, processor), name.known().unwrap_or_default());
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
}
