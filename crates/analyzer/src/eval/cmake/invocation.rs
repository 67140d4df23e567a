//! The command lines of `cmake`, `cpack` and `ninja`.

use std::rc::Rc;

use super::presets::Presets;
use crate::edit::Site;
use crate::eval::disk::{Entry, Found, Generated};
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator, Exit, make};
use crate::source::{Text, path};
use crate::syntax::json::Json;
use crate::tools::handed::Handed;
use crate::tools::options::{self, Parsed};
use crate::tools::{releases, unseen};

/// Options that stand for a variable of the cache.
const SETTING_OPTIONS: &[(&str, &str)] = &[
    ("--install-prefix", "CMAKE_INSTALL_PREFIX"),
    ("--toolchain", "CMAKE_TOOLCHAIN_FILE"),
    ("-G", "CMAKE_GENERATOR"),
];
const WITH_VALUE: &str = "-S -H -B -D -G -T -A -U -C -P -W -t --target --preset --config --toolchain --prefix --install-prefix --component";
/// What a configure step writes, for each tool that may build from it.
const BUILD_FILES: [&str; 3] = ["CMakeCache.txt", "Makefile", "build.ninja"];

pub(crate) fn invoke(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let (own, native) = command
        .args()
        .split_at(command.args().iter().position(|word| word == "--").unwrap_or(command.args().len()));
    if let [mode, tool, rest @ ..] = own
        && mode == "-E"
    {
        let program = [
            ("env", "env"),
            ("copy", "cp"),
            ("copy_if_different", "cp"),
            ("make_directory", "mkdir"),
            ("rename", "mv"),
        ]
        .into_iter()
        .find(|(name, _)| tool == *name);
        return program.map_or(Exit::unmodelled(command), |(_, program)| {
            evaluator.run(
                &command.with_argv(std::iter::once(program.into()).chain(rest.iter().cloned()).collect()),
            )
        });
    }
    let words: Vec<Text> = own
        .iter()
        .flat_map(|word| if word.len() == 1 { word.possible_words() } else { vec![word.clone()] })
        .collect();
    let parsed = options::parse(&words, WITH_VALUE);
    if parsed.has(&["--version"]) {
        return Exit::line("cmake version 3.28.0".into());
    }
    if !evaluator.probing && !own.is_empty() && !parsed.has(&["-P", "--help"]) {
        match parsed.has(&["--build", "--install"]) {
            true => build(evaluator, command, &parsed, native),
            false if parsed.has(&["--workflow"]) => workflow(evaluator, command, &parsed),
            false => configure(evaluator, command, &parsed),
        }
    }
    Exit::unmodelled(command)
}

/// Runs the steps of a workflow preset that configure and build.
fn workflow(evaluator: &mut Evaluator, command: &Command, parsed: &Parsed) {
    let Some(name) = parsed.value(&["--preset"]).or(parsed.operands.first()) else { return };
    let presets = Presets::read(evaluator, command, &command.cwd);
    let lineage = presets.lineage("workflowPresets", name.first_choice().as_str());
    for step in lineage.first().and_then(|preset| preset.get("steps")).map_or(&[][..], Json::items) {
        let field = |key: &str| step.get(key).and_then(Json::text);
        let mode: &[&str] = match field("type").map(Text::as_str) {
            Some("configure") => &["--preset"],
            Some("build") => &["--build", "--preset"],
            _ => continue,
        };
        let words = mode.iter().map(|&word| word.into()).chain(field("name").cloned());
        evaluator.run(&command.with_argv(command.argv[..1].iter().cloned().chain(words).collect()));
    }
}

fn generated(evaluator: &mut Evaluator, binary: &str) -> Option<Rc<dyn Generated>> {
    match evaluator.find(&path::join(binary, BUILD_FILES[0])) {
        Found::Here(Entry::Generated(build)) => Some(build),
        _ => None,
    }
}

fn configure(evaluator: &mut Evaluator, command: &Command, parsed: &Parsed) {
    let paths: Vec<String> = (parsed.operands.iter())
        .filter(|operand| operand.known().is_some_and(|word| !word.is_empty() && !word.contains('=')))
        .map(|folder| command.path(folder))
        .collect();
    // Of several paths the last counts, unless it is the folder that CMake runs in, and follows a project's.
    let last = match &paths[..] {
        [.., earlier, last]
            if *last == command.cwd && evaluator.find(&path::join(earlier, "CMakeLists.txt")).is_here() =>
        {
            Some(earlier.clone())
        }
        _ => paths.last().cloned(),
    };
    let named = parsed.value(&["-S", "-H"]).map(|folder| command.path(folder)).or(last);
    // A flag that was meant for a variable's value, and fell out of it.
    for word in command.args().iter().filter(|word| word.as_str().ends_with("-frame-pointer")) {
        if word.as_str().starts_with("-f") || word.as_str().starts_with("-m") {
            evaluator.reject(command, word, "CMake", &[]);
        }
    }
    if parsed.value(&["--preset"]).is_some_and(|name| name.first_choice().known().is_none()) {
        return unseen::unknown_build(evaluator, command, "which preset this is".to_owned());
    }
    let mut source = named.unwrap_or(command.cwd.clone());
    let preset = parsed.value(&["--preset"]).map(|name| {
        Presets::read(evaluator, command, &source).configure(name.first_choice().as_str(), &command.env)
    });
    let again = generated(evaluator, &source).map(|_| source.clone());
    let binary = parsed
        .value(&["-B"])
        .map(|folder| command.path(folder))
        .or(preset.as_ref().and_then(|preset| preset.binary.clone()))
        .or(again)
        .unwrap_or(command.cwd.clone());
    let mut settings =
        generated(evaluator, &binary).map(|earlier| earlier.settings().to_vec()).unwrap_or_default();
    if let Some((_, first)) =
        settings.iter().find(|(name, _)| name == "CMAKE_HOME_DIRECTORY").filter(|_| source == binary)
    {
        source = first.as_str().to_owned();
    }
    settings.push(("CMAKE_HOME_DIRECTORY".to_owned(), source.as_str().into()));
    let command = &Command {
        env: preset.as_ref().map_or(command.env.clone(), |preset| preset.env.clone()),
        ..command.clone()
    };
    settings.extend(preset.into_iter().flat_map(|preset| preset.settings));
    let definitions = parsed.values(&["-D"]).filter_map(|definition| definition.split_once('='));
    settings.extend(
        definitions
            .map(|(name, value)| (name.as_str().split(':').next().unwrap_or_default().to_owned(), value)),
    );
    settings.extend(
        SETTING_OPTIONS
            .iter()
            .filter_map(|&(option, name)| Some((name.to_owned(), parsed.value(&[option])?.clone()))),
    );
    // Where something unknown chooses among several, the one that ships is the release.
    for (_, kind) in settings.iter_mut().filter(|(name, _)| name == "CMAKE_BUILD_TYPE") {
        if let Some(release) = kind.possible_words().into_iter().find(|word| word == "Release") {
            *kind = release;
        }
    }
    for (_, file) in settings.iter_mut().filter(|(name, _)| name == "CMAKE_TOOLCHAIN_FILE") {
        let beside_build = path::join(&binary, file.as_str());
        *file =
            if evaluator.find(&beside_build).is_here() { beside_build.as_str().into() } else { file.clone() };
    }
    let found = evaluator.find(&path::join(&source, "CMakeLists.txt"));
    let build: Rc<dyn Generated> = match found {
        Found::Here(_) => Rc::new(evaluator.configure(is_debug(&settings), |evaluator| {
            super::configure(evaluator, command, &source, &binary, &settings)
        })),
        Found::Absent if evaluator.image.is_none() && !evaluator.ledger.in_build() => return,
        _ => {
            let mut cmake = super::start(evaluator, command, &source, &binary, &settings);
            cmake.load_toolchain();
            let target = cmake.cross_target();
            let release = releases::name_of(&source, &binary, true);
            Rc::new(out_of_sight(
                evaluator,
                command,
                release,
                settings,
                unseen::is_downloaded(&found),
                target,
            ))
        }
    };
    BUILD_FILES
        .iter()
        .for_each(|name| evaluator.write(&path::join(&binary, name), Entry::Generated(build.clone())));
}

fn is_debug(settings: &[(String, Text)]) -> bool {
    let build_type = settings.iter().rfind(|(name, _)| name == "CMAKE_BUILD_TYPE");
    build_type.is_some_and(|(_, value)| value.as_str().eq_ignore_ascii_case("debug"))
}

/// A project that can't be read may choose its own build type, so only Debug rules optimisation out.
fn out_of_sight(
    evaluator: &Evaluator,
    command: &Command,
    release: String,
    settings: Vec<(String, Text)>,
    is_downloaded: bool,
    target: Option<Target>,
) -> Handed {
    let defaults = if is_debug(&settings) { "" } else { "-O3" };
    let for_linker = settings.iter().rfind(|(name, _)| name == "CMAKE_EXE_LINKER_FLAGS");
    let for_linker = for_linker.map(|(_, value)| ("LDFLAGS".to_owned(), value.clone()));
    let mut flags: Vec<(String, Text)> = settings
        .into_iter()
        .filter(|(name, _)| name.starts_with("CMAKE_C") && name.contains("_FLAGS"))
        .collect();
    // CMake takes an argument such as `CFLAGS=-O2` for a path, and ignores it.
    if flags.is_empty() {
        flags = Handed::variables(&command.with_argv(Vec::new()))
            .into_iter()
            .filter(|(name, _)| name != "CPPFLAGS")
            .collect();
    }
    if let Some(own) = for_linker {
        flags.retain(|(name, _)| *name != own.0);
        flags.push(own);
    }
    // CMake starts its flags from these variables, and adds those of the build type.
    let [c, cxx] = ["CFLAGS", "CXXFLAGS"].map(|name| Site::variable_for(evaluator, command, name, ""));
    let site = (flags.iter().all(|(name, _)| name == "LDFLAGS") && command.argv[0].span().is_some())
        .then(|| c.and(cxx));
    Handed { command: command.clone(), release, flags, defaults, site, is_downloaded, target }
}

fn build(evaluator: &mut Evaluator, command: &Command, parsed: &Parsed, native: &[Text]) {
    let mut options = make::Options::of(&command.with_argv(native.to_vec()));
    let mut operands = parsed
        .operands
        .iter()
        .filter(|operand| operand.known().is_some_and(|word| word.parse::<u32>().is_err()));
    let (mut binary, mut configuration) = (None, None);
    if let Some(name) = parsed.value(&["--preset"]) {
        let presets = Presets::read(evaluator, command, &command.cwd);
        let lineage = presets.lineage("buildPresets", name.as_str());
        let field = |key: &str| lineage.iter().find_map(|preset| preset.get(key));
        binary = presets
            .configure(field("configurePreset").and_then(Json::text).unwrap_or(name).as_str(), &command.env)
            .binary;
        configuration = field("configuration").and_then(Json::text).cloned();
        options.goals.extend(
            field("targets")
                .into_iter()
                .flat_map(|targets| targets.items().iter().chain([targets]))
                .filter_map(Json::text)
                .cloned(),
        );
    }
    options.folder =
        binary.or_else(|| operands.next().map(|folder| command.path(folder))).unwrap_or(command.cwd.clone());
    options.goals.extend(parsed.values(&["-t", "--target"]).chain(operands).cloned());
    options.goals.extend(parsed.has(&["--install"]).then(|| "install".into()));
    let strip = parsed.options.iter().find(|option| option.is(&["--strip"])).map(|option| &option.words[0]);
    for (name, value) in [
        ("CONFIG=", parsed.value(&["--config"]).or(configuration.as_ref())),
        ("PREFIX=", parsed.value(&["--prefix"])),
        ("STRIP=", strip),
    ] {
        options.assignments.extend(value.map(|value| Text::join([&name.into(), value], "")));
    }
    run_generated(evaluator, command, &options);
}

fn run_generated(evaluator: &mut Evaluator, command: &Command, options: &make::Options) {
    evaluator.build(command, command.program().to_owned(), |evaluator| {
        match generated(evaluator, &options.folder) {
            Some(build) => drop(build.run(evaluator, command, options)),
            None if !options.goals.is_empty() && options.goals.iter().all(unseen::compiles_nothing) => {}
            // `ninja install` after `ninja` is the same doubt.
            None if (evaluator.image.is_some() || command.program() == "ninja")
                && unseen::mark_first_run(evaluator, &options.folder, command.program()) =>
            {
                let what = format!("how the folder that `{}` builds was set up", command.program());
                unseen::unknown_build(evaluator, command, what)
            }
            None => {}
        }
    });
}

pub(crate) fn ninja(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let options = make::Options::of(command);
    if !evaluator.probing && !options.switches.contains(['t', 'n']) && !command.has(&["--version"]) {
        run_generated(evaluator, command, &options);
    }
    Exit::unmodelled(command)
}

pub(crate) fn cpack(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), "-B -C -D -G -P -R --config --preset");
    let config = parsed.value(&["--config"]).map(|file| command.path(file));
    let folder = config.as_deref().map_or(command.cwd.as_str(), path::parent).to_owned();
    let packs_source = config.as_ref().is_some_and(|file| file.ends_with("SourceConfig.cmake"));
    if !evaluator.probing && !packs_source && generated(evaluator, &folder).is_some() {
        let mut options = make::Options::of(&command.with_argv(Vec::new()));
        (options.folder, options.goals) = (folder, vec!["package".into()]);
        options.assignments.extend(parsed.values(&["-D"]).cloned());
        run_generated(evaluator, command, &options);
    }
    Exit::unmodelled(command)
}
