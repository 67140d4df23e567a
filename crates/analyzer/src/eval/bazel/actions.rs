//! The commands that build each kind of target.

use std::rc::Rc;

use super::{Bazel, Target};
use crate::edit::{Site, Statement};
use crate::eval::{Command, FlagHome, Interpreter};
use crate::source::{Text, path};
use crate::tools::unseen;

/// The attributes through which one target needs another built.
const EDGES: &[&str] = &[
    "deps",
    "implementation_deps",
    "dynamic_deps",
    "srcs",
    "actual",
    "data",
    "binary",
    "tars",
    "embed",
    "image",
    "images",
    "commands",
    "roots",
];
/// The setting has moved between releases of rules_rust, and this older label is kept as an alias.
const RUST_FLAG_OPTION: &str = "--@rules_rust//:extra_rustc_flag=";

/// The attributes in which the rules for images take their command.
const IMAGE_COMMAND: [&str; 2] = ["entrypoint", "cmd"];

impl Bazel<'_, '_> {
    pub(super) fn build_patterns(&mut self) {
        let platform = self.options.last("platforms").or(self.options.last("cpu")).unwrap_or_default();
        if ["android", "darwin", "ios", "macos", "wasm", "windows"]
            .iter()
            .any(|other| platform.contains(other))
        {
            return;
        }
        let (toolchain, mut any) = (self.toolchain_flags(), false);
        for pattern in self.options.patterns.clone() {
            for target in self.matching(pattern.as_str()) {
                any = true;
                // A library alone ships nothing; its users choose the flags.
                if !target.kind.contains("library")
                    || target.kind.contains("shared")
                    || !self.targets.values().any(|other| other.kind.ends_with("_binary"))
                {
                    self.build(&target, &toolchain);
                }
            }
        }
        if !any && self.command.argv[0].span().is_some() {
            unseen::unknown_build(
                self.evaluator,
                self.command,
                "the targets of this `bazel build`".to_owned(),
            );
        }
    }

    /// Gives the files that the target's users link.
    fn build(&mut self, target: &Target, toolchain: &[Text]) -> Rc<Vec<Text>> {
        let key = (target.package.clone(), target.name.clone());
        if let Some(outputs) = self.built.get(&key) {
            return outputs.clone();
        }
        self.built.insert(key.clone(), Rc::default());
        let is_incompatible = self.attribute(target, "target_compatible_with").iter().any(|label| {
            label.as_str().ends_with("incompatible")
                || self.holds(label.as_str(), &target.package) == Some(false)
        });
        let is_for_tests = target.kind.contains("test")
            || target.kind.contains("benchmark")
            || target.value("testonly").is_some_and(|only| only.truth() == Some(true));
        let outputs = Rc::new(if is_incompatible || is_for_tests {
            Vec::new()
        } else {
            self.nested(|bazel| bazel.act(target, toolchain)).unwrap_or_default()
        });
        self.built.insert(key, outputs.clone());
        outputs
    }

    fn act(&mut self, target: &Target, toolchain: &[Text]) -> Vec<Text> {
        let mut inputs: Vec<Text> = Vec::new();
        for label in EDGES
            .iter()
            .flat_map(|edge| self.attribute(target, edge))
            .flat_map(|label| label.possible_words())
            .collect::<Vec<_>>()
        {
            if let Some(needed) = self.target(label.as_str(), &target.package) {
                let outputs = self.build(&needed, toolchain);
                if self.evaluator.spend(outputs.len()) {
                    inputs.extend(outputs.iter().cloned());
                }
            }
        }
        // What several dependencies share would else double at each level.
        let mut seen = rustc_hash::FxHashSet::default();
        inputs.retain(|word| seen.insert((word.as_str().to_owned(), word.span())));
        let output =
            path::join(&path::join(&self.workspace, "bazel-bin"), &path::join(&target.package, &target.name));
        match target.kind.as_str() {
            "cc_library" | "cc_binary" | "cc_shared_library" => {
                self.build_c(target, toolchain, inputs, &output)
            }
            "rust_library" | "rust_static_library" | "rust_binary" | "rust_shared_library" => {
                self.build_rust(target, inputs, &output)
            }
            "java_binary"
                if self.evaluator.image.is_none()
                    && !target.package.split('/').any(|folder| folder == "tools")
                    && !self.evaluator.is_test_path(&path::join(
                        &self.workspace,
                        &path::join(&target.package, &target.name),
                    )) =>
            {
                self.start_java(target);
                Vec::new()
            }
            _ => inputs,
        }
    }

    fn sources(&mut self, target: &Target) -> Vec<Text> {
        let written = self.attribute(target, "srcs").into_iter().flat_map(|source| source.possible_words());
        written
            .filter_map(|source| Self::resolve(source.as_str(), &target.package))
            .map(|(package, name)| path::join(&package, &name).as_str().into())
            .collect()
    }

    fn words(&mut self, target: &Target, attribute: &str) -> Vec<Text> {
        self.attribute(target, attribute).iter().flat_map(Text::words).collect()
    }

    /// Runs `step` on a command whose missing flags belong in `.bazelrc`, after `option`.
    fn with_home<T>(
        &mut self,
        target: &Target,
        argv: Vec<Text>,
        option: &'static str,
        step: impl FnOnce(&mut crate::eval::Evaluator, &Command) -> T,
    ) -> T {
        let place = path::join(&self.workspace, ".bazelrc");
        let existing = self
            .evaluator
            .peek(&place)
            .and_then(|content| Some((content.file()?.path().to_owned(), content.file()?.head())));
        let first = self
            .targets
            .values()
            .find(|other| other.kind.split('_').next() == target.kind.split('_').next())
            .map_or(target.at, |first| first.at);
        let new = || {
            Some((self.evaluator.project_path(&place).filter(|_| self.evaluator.would_see(&place))?, first))
        };
        let file = existing.or_else(new);
        let at = file
            .as_ref()
            .map(|(_, anchor)| *anchor)
            .filter(|_| target.kind != "java_binary")
            .unwrap_or(target.at);
        let sites = file
            .map(|(path, anchor)| Site::statement(Statement::Bazelrc { path, option, anchor }))
            .into_iter()
            .collect();
        let command = Command {
            argv,
            env: crate::eval::Env::standard(),
            cwd: self.workspace.clone(),
            stdin: None,
            at: target.at,
        };
        self.evaluator.with(
            |evaluator| &mut evaluator.flag_home,
            Some(Rc::new(FlagHome { at, sites, preferred: true, unseen: None })),
            |evaluator| step(evaluator, &command),
        )
    }

    fn build_c(
        &mut self,
        target: &Target,
        toolchain: &[Text],
        mut inputs: Vec<Text>,
        output: &str,
    ) -> Vec<Text> {
        let own = self.words(target, "copts");
        let mut objects = Vec::new();
        for source in self.sources(target) {
            let (option, attribute) = match path::extension(source.as_str()) {
                "c" => ("conlyopt", "conlyopts"),
                "cc" | "cpp" | "cxx" | "c++" | "C" => ("cxxopt", "cxxopts"),
                _ => continue,
            };
            let object =
                Text::from(format!("{output}.objs/{}.o", source.as_str().replace('/', "_")).as_str());
            let mut argv = [&["cc".into()], toolchain].concat();
            argv.extend(self.options.all("copt").chain(self.options.all(option)).chain(&own).cloned());
            argv.extend(self.words(target, attribute));
            argv.extend(
                self.options.all("per_file_copt").flat_map(|rule| per_file_options(rule, &source, target)),
            );
            argv.extend(["-c".into(), source, "-o".into(), object.clone()]);
            self.with_home(target, argv, "--copt=", |evaluator, command| evaluator.run(command));
            objects.push(object);
        }
        objects.append(&mut inputs);
        objects.extend(self.words(target, "linkopts"));
        if target.kind == "cc_library" {
            return objects;
        }
        let strips_debug = self
            .options
            .last("strip")
            .filter(|when| *when != "sometimes")
            .map_or(self.options.mode() == "fastbuild", |when| when == "always");
        let mut argv: Vec<Text> = ["cc", "-o", output]
            .into_iter()
            .chain(strips_debug.then_some("-Wl,-S"))
            .map(Text::from)
            .collect();
        argv.extend(objects.into_iter().chain(self.options.all("linkopt").cloned()));
        self.with_home(target, argv, "--copt=", |evaluator, command| evaluator.run(command));
        Vec::new()
    }

    fn build_rust(&mut self, target: &Target, inputs: Vec<Text>, output: &str) -> Vec<Text> {
        let is_library = matches!(target.kind.as_str(), "rust_library" | "rust_static_library");
        let output = if is_library { format!("{output}.rlib") } else { output.to_owned() };
        let source = self
            .sources(target)
            .into_iter()
            .find(|source| path::extension(source.as_str()) == "rs")
            .unwrap_or("lib.rs".into());
        let mut argv = vec![
            "rustc".into(),
            source,
            "--crate-type".into(),
            if is_library { "rlib" } else { "bin" }.into(),
            "-o".into(),
            output.as_str().into(),
        ];
        argv.extend(
            inputs
                .iter()
                .filter(|input| path::extension(input.as_str()) == "rlib")
                .map(|input| Text::join([&"--extern=".into(), input], "")),
        );
        argv.extend(self.attribute(target, "rustc_flags"));
        argv.extend(
            self.options
                .all("extra_rustc_flag")
                .cloned()
                .chain(self.options.all("extra_rustc_flags").flat_map(|flags| flags.split(','))),
        );
        self.with_home(target, argv, RUST_FLAG_OPTION, |evaluator, command| evaluator.run(command));
        if is_library { vec![output.as_str().into()] } else { Vec::new() }
    }

    /// The command of an image that runs a program's deploy jar, which takes none of Bazel's options along.
    fn image_command(&mut self, program: &Target) -> Option<Command> {
        let jar = format!("{}_deploy.jar", program.name);
        let starts = |other: &&Rc<Target>| IMAGE_COMMAND.iter().any(|name| other.value(name).is_some());
        let beside = self.targets.range((program.package.clone(), String::new())..).map(|(_, other)| other);
        let images: Vec<Rc<Target>> =
            beside.take_while(|other| other.package == program.package).filter(starts).cloned().collect();
        images.iter().find_map(|image| {
            let argv: Vec<Text> = IMAGE_COMMAND.iter().flat_map(|name| self.words(image, name)).collect();
            let runs_it = argv.first().is_some_and(|first| path::name(first.as_str()) == "java")
                && argv.iter().any(|word| path::name(word.as_str()) == jar);
            runs_it.then(|| Command { argv, ..Command::new(&[], &self.workspace, image.at) })
        })
    }

    fn start_java(&mut self, target: &Target) {
        if let Some(command) = self.image_command(target) {
            let services = self.evaluator.launch(&command);
            return self.evaluator.add_artifacts(services);
        }
        let mut argv: Vec<Text> =
            std::iter::once("java".into()).chain(self.options.all("jvmopt").flat_map(Text::words)).collect();
        argv.extend(self.words(target, "jvm_flags").into_iter().chain([target.name.as_str().into()]));
        let services =
            self.with_home(target, argv, "--jvmopt=", |evaluator, command| evaluator.launch(command));
        self.evaluator.add_artifacts(services);
    }
}

/// The options of a `--per_file_copt=PATTERNS@OPTIONS` that applies to a source.
fn per_file_options(rule: &Text, source: &Text, target: &Target) -> Vec<Text> {
    let Some((patterns, options)) = rule.split_once('@') else { return Vec::new() };
    let label = format!("//{}:{}", target.package, target.name);
    let matches = |pattern: &str| {
        crate::source::regex(pattern)
            .is_some_and(|regex| regex.is_match(source.as_str()) || regex.is_match(&label))
    };
    let (unwanted, wanted): (Vec<&str>, Vec<&str>) =
        patterns.as_str().split(',').partition(|pattern| pattern.starts_with('-'));
    let applies = (wanted.is_empty()
        || wanted.iter().any(|pattern| matches(pattern.trim_start_matches('+'))))
        && !unwanted.iter().any(|pattern| matches(&pattern[1..]));
    options.split(',').filter(|_| applies).collect()
}
