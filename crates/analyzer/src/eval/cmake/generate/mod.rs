//! Builds a configured project: turns its targets into compiler commands, with options in CMake's order.

mod install;
mod options;

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::arguments::possible_items;
use super::genex::Context;
use super::model::{Kind, LoneGoal, Model, Progress, Target};
use crate::edit::{CMakeForm, Site, Statement};
use crate::eval::disk::Generated;
use crate::eval::ledger::{Form, Made, ProductId};
use crate::eval::{Command, Evaluator, Exit, FlagHome, Interpreter, make};
use crate::facts::Language;
use crate::source::{Text, path};
use crate::tools::cc;
use options::{KnownLinks, option_words};

impl Model {
    fn note_goals(&self, evaluator: &mut Evaluator, goals: &[Text]) {
        let Some(top) = evaluator.project_path(&path::join(&self.directories[0].source, "CMakeLists.txt"))
        else {
            return;
        };
        let is_idle = |goal: &Text| {
            self.lone_goals.get(goal.as_str()) == Some(&LoneGoal::BuildsNothing)
                || self.find(goal.as_str()).is_some() && crate::roots::is_development_file(goal.as_str())
        };
        if goals.is_empty()
            || !goals.iter().all(|goal| {
                is_idle(goal)
                    || crate::tools::unseen::is_idle(goal)
                    || crate::roots::is_development_file(goal.as_str())
            })
        {
            if self.progress.replace(Progress::Built) == Progress::SetAside {
                evaluator.root.reached.insert(top);
            }
        } else if self.progress.get() == Progress::Configured
            && goals.iter().any(is_idle)
            && evaluator.root.reached.remove(&top)
        {
            self.progress.set(Progress::SetAside);
        }
    }

    pub(super) fn output_of(&self, index: usize, context: &Context) -> String {
        let (target, directory) = (&self.targets[index], &self.directories[self.targets[index].directory]);
        let (property, older, prefix, suffix) = match target.kind {
            Kind::Executable => ("RUNTIME_OUTPUT_DIRECTORY", "EXECUTABLE_OUTPUT_PATH", "", ""),
            Kind::Shared => ("LIBRARY_OUTPUT_DIRECTORY", "LIBRARY_OUTPUT_PATH", "lib", ".so"),
            _ => ("ARCHIVE_OUTPUT_DIRECTORY", "LIBRARY_OUTPUT_PATH", "lib", ".a"),
        };
        // A name that refers to a target's file would never end.
        let plain = |text: &Text| {
            if text.as_str().contains("TARGET_FILE") {
                Text::default()
            } else {
                context.evaluate(text).first_choice()
            }
        };
        let folder =
            plain(&target.properties.get(property).cloned().unwrap_or_else(|| directory.variable(older)));
        let name = target
            .properties
            .get("OUTPUT_NAME")
            .map_or(target.name.clone(), |name| plain(name).as_str().to_owned());
        path::join(
            &path::join(&directory.binary, folder.as_str()),
            &format!("{}{name}{suffix}", target.properties.get("PREFIX").map_or(prefix, Text::as_str)),
        )
    }
}

impl Generated for Model {
    fn run(&self, evaluator: &mut Evaluator, command: &Command, options: &make::Options) -> Exit {
        // The other generators ignore `--config`.
        let generator = self.directories[0].variable("CMAKE_GENERATOR");
        let has_several = generator.known().is_none_or(|generator| generator.contains("Multi-Config"));
        let chosen = options.value_of("CONFIG").filter(|_| has_several);
        let configuration =
            chosen.unwrap_or_else(|| self.directories[0].variable("CMAKE_BUILD_TYPE")).first_choice();
        let context =
            Context { model: self, configuration: configuration.as_str(), language: "C", linking: false };
        let (links, outputs) = (vec![Default::default(); self.targets.len()], vec![None; self.targets.len()]);
        let mut builder = Builder {
            evaluator,
            command,
            context,
            done: FxHashSet::default(),
            links,
            outputs,
            static_parts: Vec::new(),
        };
        let (all, was_running) = ([Text::from("all")], self.is_running.replace(true));
        for goal in (if options.goals.is_empty() { &all[..] } else { &options.goals })
            .iter()
            .filter(|_| self.is_for_linux)
        {
            match (goal.as_str(), self.find(goal.as_str())) {
                (_, Some(target)) => builder.build(target),
                ("install" | "install/strip", _) => {
                    builder.build_all();
                    builder.install(
                        options,
                        Some(goal)
                            .filter(|goal| *goal == "install/strip")
                            .cloned()
                            .or(options.value_of("STRIP")),
                    );
                }
                ("package", _) => {
                    builder.build_all();
                    builder.package(options);
                }
                ("clean" | "test" | "help" | "package_source", _) => {}
                (name, _) if crate::roots::is_development_file(name) => {}
                (name, _) if self.lone_goals.get(name) == Some(&LoneGoal::BuildsNothing) => {}
                (name, _) if self.lone_goals.contains_key(name) => {
                    let what = format!("what `{goal}` builds, since it runs `cmake -P`");
                    crate::tools::unseen::unknown_build(builder.evaluator, command, what);
                }
                ("all", _) => builder.build_all(),
                // Any other goal is a custom target, which may depend on anything.
                (name, _) => {
                    builder.build_all();
                    builder.rework(name);
                }
            }
        }
        self.is_running.set(was_running);
        self.note_goals(evaluator, &options.goals);
        Exit::unmodelled(command)
    }

    fn is_running(&self) -> bool {
        self.is_running.get()
    }

    fn settings(&self) -> &[(String, Text)] {
        &self.settings
    }
}

struct Builder<'b, 'a> {
    evaluator: &'b mut Evaluator<'a>,
    command: &'b Command,
    context: Context<'b>,
    done: FxHashSet<usize>,
    /// What each target's link properties name, since every user of a library asks again.
    links: Vec<KnownLinks>,
    outputs: Vec<Option<Rc<str>>>,
    /// What external projects made as static libraries, each with its target.
    static_parts: Vec<(usize, ProductId)>,
}

impl<'a> Interpreter<'a> for Builder<'_, 'a> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

fn language_of(source: &Text) -> Option<&'static str> {
    match path::extension(source.as_str()) {
        "c" => Some("C"),
        "cc" | "cpp" | "cxx" | "c++" | "C" => Some("CXX"),
        _ => None,
    }
}

impl<'b> Builder<'b, '_> {
    fn model(&self) -> &'b Model {
        self.context.model
    }

    fn output(&mut self, index: usize) -> Rc<str> {
        let context = self.context;
        self.outputs[index].get_or_insert_with(|| context.model.output_of(index, &context).into()).clone()
    }

    fn build_all(&mut self) {
        let model = self.model();
        (0..model.targets.len())
            .filter(|&index| !model.targets[index].is_excluded)
            .for_each(|index| self.build(index));
        if self.done.insert(usize::MAX) {
            self.rework("all");
            let has_code = model.targets.iter().any(|target| target.kind != Kind::Interface);
            model
                .gaps
                .iter()
                .chain(model.unseen_include.iter().filter(|_| !has_code))
                .for_each(|gap| self.evaluator.produce_unknown(self.command, gap.clone()));
            if !has_code && model.gaps.is_empty() && model.unseen_include.is_none() {
                self.build_fragment();
            }
        }
    }

    /// A file that only sets flags is judged as if a program were built with them.
    fn build_fragment(&mut self) {
        let (model, top) = (self.model(), &self.model().directories[0]);
        let target = Target {
            name: "a program".to_owned(),
            kind: Kind::Objects,
            directory: 0,
            properties: top.properties.clone(),
            commands: Vec::new(),
            is_excluded: false,
            doubts: Vec::new(),
            at: model.home.map_or(model.at, |(at, _)| at),
        };
        for (language, source) in [("C", "main.c"), ("CXX", "main.cc")] {
            let flags = self.flags(&target, language, &[]);
            if model.languages.iter().any(|enabled| enabled == language)
                && flags.iter().any(|word| word.written_span().is_some() && word.may_hold_flags())
            {
                self.compile(&target, language, &flags, &[&source.into()]);
            }
        }
    }

    fn run(&mut self, target: &Target, argv: Vec<Text>) {
        let (model, directory) = (self.model(), &self.model().directories[target.directory]);
        // The project may replace its variables, or a target's options, further down.
        let fallback = match model.form_of_fix {
            CMakeForm::Variables { .. } => CMakeForm::OptionsByLanguage,
            _ => CMakeForm::Variables { has_both_languages: model.enables_both_at_home },
        };
        let site = |form| {
            model.home.map(|(after, language)| Site::statement(Statement::CMake { after, language, form }))
        };
        let sites = [model.form_of_fix, fallback].into_iter().filter_map(site).collect();
        let unseen = (target.kind == Kind::Fetched)
            .then(|| format!("the build of `{}`", target.name.trim_start_matches("fetched ")));
        let home = FlagHome {
            at: model.home.map_or(model.at, |(at, _)| at),
            sites,
            preferred: model.home.is_some(),
            unseen,
        };
        let command = Command {
            argv,
            env: self.command.env.clone(),
            cwd: directory.source.clone(),
            stdin: None,
            at: target.at,
        };
        self.evaluator.with(
            |evaluator| &mut evaluator.flag_home,
            Some(Rc::new(home)),
            |evaluator| evaluator.run(&command),
        );
    }

    /// Compiles sources that get the same options in one command, and gives the object's path.
    fn compile(&mut self, target: &Target, language: &str, flags: &[Text], sources: &[&Text]) -> Text {
        let directory = &self.model().directories[target.directory];
        let own = |name: &str| {
            let value = directory.source_properties.get(sources[0].as_str()).and_then(|own| own.get(name));
            value.map(|value| Context { language, ..self.context }.evaluate(value)).unwrap_or_default()
        };
        let relative = |source: &&Text| {
            Text::from(path::below(&directory.source, source.as_str()).unwrap_or(source.as_str()))
        };
        let first = relative(&sources[0]).as_str().replace("..", "__");
        let object =
            Text::from(format!("{}/CMakeFiles/{}.dir/{first}.o", directory.binary, target.name).as_str());
        let mut argv = flags.to_vec();
        argv.extend(own("COMPILE_FLAGS").words().chain(option_words(&own("COMPILE_OPTIONS"))));
        argv.extend(["-o".into(), object.clone(), "-c".into()]);
        argv.extend(sources.iter().map(relative));
        self.run(target, argv);
        object
    }

    fn build(&mut self, index: usize) {
        if !self.done.insert(index) {
            return;
        }
        let output = self.output(index);
        if self.evaluator.product_at(&output).is_none() {
            self.nested(|builder| builder.make(index, &output));
        }
    }

    fn make(&mut self, index: usize, output: &str) {
        let (model, target) = (self.model(), &self.model().targets[index]);
        let (used, _) = self.linked(index, false);
        let (mut inputs, loose) = self.linked(index, true);
        let mut sources = possible_items(&self.gathered(target, &used, "SOURCES", "C"));
        inputs.extend(
            sources.iter().filter_map(|source| model.find(source.as_str().strip_prefix("objects of ")?)),
        );
        let needed = possible_items(&target.property("DEPENDENCIES"));
        let needed: Vec<usize> = needed.iter().filter_map(|name| model.find(name.as_str())).collect();
        inputs.iter().chain(&needed).for_each(|&other| self.build(other));
        // CMake refuses a program with no sources, so something out of sight has listed them.
        let has_unseen_sources = target.kind == Kind::Fetched
            || target.kind == Kind::Executable
                && sources.iter().all(|source| source.len() == 1 && source.known().is_none());
        match target.kind {
            Kind::Interface => return,
            Kind::External => return self.build_apart(index),
            _ if has_unseen_sources => {
                let has_cxx = model.languages.iter().any(|language| language == "CXX");
                sources = vec![if has_cxx { "sources.cc" } else { "sources.c" }.into()];
            }
            _ => {}
        }
        let mut objects = Vec::new();
        for language in ["C", "CXX"] {
            let properties = &model.directories[target.directory].source_properties;
            let is_in_it = |source: &&Text| {
                let chosen = properties.get(source.as_str()).and_then(|own| own.get("LANGUAGE"));
                chosen.map(Text::as_str).or(language_of(source)) == Some(language)
            };
            let own: Vec<&Text> = sources.iter().filter(is_in_it).collect();
            let flags = if own.is_empty() { Vec::new() } else { self.flags(target, language, &used) };
            let (apart, alike): (Vec<&Text>, Vec<&Text>) =
                own.into_iter().partition(|source| properties.contains_key(source.as_str()));
            for batch in apart.chunks(1).chain(Some(&alike[..]).filter(|alike| !alike.is_empty())) {
                objects.push(self.compile(target, language, &flags, batch));
            }
        }
        let is_linked = matches!(target.kind, Kind::Executable | Kind::Shared);
        let takes = |other: &&usize| is_linked || model.targets[**other].kind == Kind::Objects;
        let libraries: Vec<Rc<str>> = inputs.iter().filter(takes).map(|&other| self.output(other)).collect();
        let mut parts: Vec<usize> = objects
            .iter()
            .map(Text::as_str)
            .chain(libraries.iter().map(Rc::as_ref))
            .filter_map(|place| self.evaluator.product_at(place))
            .collect();
        parts.extend(self.static_parts.iter().filter(|(owner, _)| needed.contains(owner)).map(|&(_, id)| id));
        if is_linked {
            parts.extend(self.archives(&loose));
        }
        let own_parts =
            || parts.iter().take(objects.len()).map(|&part| &self.evaluator.ledger.products[part].made);
        let is_test = model.run_by_tests.contains(&target.name)
            && model.installs.iter().all(|(name, _)| *name != target.name)
            && crate::roots::is_development_file(&target.name);
        let silent = is_test
            || !objects.is_empty() && own_parts().all(|made| made.silent)
            || self
                .evaluator
                .is_test_path(&path::join(&model.directories[target.directory].source, &target.name));
        let link = is_linked.then(|| self.link_command(target, &used, &loose, &sources));
        self.evaluator.produce(
            output,
            target.at,
            Made {
                form: if is_linked { Form::Program } else { Form::Part },
                parts,
                strip: link.as_ref().and_then(|link| cc::link::stripping(link, link.args(), output)),
                silent,
                links_statically: link.is_some_and(|link| cc::link::is_static(link.args()))
                    && !target.property("LINK_LIBRARIES").is_empty(),
                ..Made::default()
            },
        );
        if let Some(id) = self.evaluator.product_at(output) {
            self.evaluator.ledger.fate(id).generates = model.run_by_build.contains(&target.name);
        }
        target.commands.iter().for_each(|command| self.run_custom(command));
    }

    fn rework(&mut self, goal: &str) {
        let own = self.model().reworks.iter().filter(|(own, _)| own == goal);
        own.for_each(|(_, command)| self.run_custom(command));
    }

    fn run_custom(&mut self, command: &Command) {
        let words = command.argv.iter().map(|word| self.context.evaluate(word));
        self.evaluator.run(&command.with_argv(words.filter(|word| !word.is_empty()).collect()));
    }

    fn link_command(
        &mut self,
        target: &Target,
        used: &[usize],
        libraries: &[Text],
        sources: &[Text],
    ) -> Command {
        let language =
            if sources.iter().any(|source| language_of(source) == Some("CXX")) { "CXX" } else { "C" };
        let mut words = vec![Text::from("cc")];
        words.extend(self.variable_words(target, &format!("CMAKE_{language}_FLAGS")));
        words.extend(self.variable_words(
            target,
            if target.kind == Kind::Shared { "CMAKE_SHARED_LINKER_FLAGS" } else { "CMAKE_EXE_LINKER_FLAGS" },
        ));
        for property in
            ["LINK_FLAGS".to_owned(), format!("LINK_FLAGS_{}", self.context.configuration.to_uppercase())]
        {
            words.extend(target.property(&property).words());
        }
        words.extend(option_words(&self.gathered(target, used, "LINK_OPTIONS", language)));
        words.extend(libraries.iter().flat_map(Text::words));
        self.evaluator.note_command(&words);
        Command { at: target.at, ..self.command.with_argv(words) }
    }

    /// An external project reads the environment of the build step, not that of the configure step.
    fn build_apart(&mut self, index: usize) {
        let (target, first) = (&self.model().targets[index], self.evaluator.ledger.products.len());
        for command in &target.commands {
            let argv = command.argv.iter().map(|word| self.context.evaluate(word)).collect();
            self.evaluator.run(&Command { env: self.command.env.clone(), ..command.with_argv(argv) });
        }
        let products = self.evaluator.ledger.products.iter().enumerate().skip(first);
        self.static_parts
            .extend(products.filter(|(_, product)| product.made.is_static).map(|(id, _)| (index, id)));
        // A crate's archive is linked by its name.
        let ledger = &mut self.evaluator.ledger;
        let archives = ledger
            .products
            .iter()
            .enumerate()
            .skip(first)
            .filter(|(_, product)| path::extension(&product.name) == "a");
        ledger.libraries.extend(archives.map(|(id, product)| (product.name.clone(), id)));
        // Its libraries are linked by path, in ways that are not followed.
        for product in
            self.evaluator.ledger.products[first..].iter_mut().filter(|product| !product.fate.linked)
        {
            let is_rust = product.made.compiles.iter().any(|compile| compile.language == Language::Rust);
            product.fate.at_large |= product.made.form == Form::Part || is_rust;
            product.made.silent &= !(product.made.form == Form::Part && is_rust);
        }
    }
}
