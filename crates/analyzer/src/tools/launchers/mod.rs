//! Scripts and programs that start a JVM or Node with a command that is out of sight.

mod known;

use std::rc::Rc;

use super::images::Image;
use super::{Model, java, node, options};
use crate::eval::disk::{Found, Hidden};
use crate::eval::{Command, Evaluator, Exit, Sight, shell};
use crate::facts::{Artifact, Runtime};
use crate::source::{Gap, Span, Text, path};
pub(super) use known::Launcher;
use known::{
    FABRIC8, GRADLE_START_SCRIPT, JVM_DAEMONS, JVM_LAUNCHERS, MAVEN, NODE_LAUNCHERS, OTHER_PROGRAMS,
    SPRING_PLUGIN, UBI, UBI_REPLACED,
};

/// Folders whose `bin` holds programs from anywhere.
const SHARED_HOMES: &[&str] = &["", ".local", "cargo", "conda", "go", "local", "usr", "venv"];
const MAVEN_PHASES: &[&str] =
    &["clean", "compile", "deploy", "install", "package", "test", "validate", "verify"];

fn is_listed(script: &str) -> bool {
    script == "run-java.sh" || JVM_LAUNCHERS.iter().any(|launcher| launcher.scripts.contains(&script))
}

pub(super) fn model_for(evaluator: &Evaluator, command: &Command) -> Option<Model> {
    let is_known = is_listed(command.program()) && known_launcher(evaluator, command).is_some()
        || starts_jvm_daemon(command);
    is_known.then_some(|evaluator, command| {
        // A project's own script of the same name says more than the table.
        let own =
            evaluator.peek(&command.path(&command.argv[0])).filter(|content| content.as_str().len() < 4096);
        match own {
            Some(content) => shell::run_file(evaluator, &content, command),
            None => evaluator.run_unknown(command),
        }
    })
}

/// With `-format` or the like after it, the subcommand only prepares the service's data.
fn starts_jvm_daemon(command: &Command) -> bool {
    JVM_DAEMONS.iter().any(|(script, verbs)| *script == command.program() && command.has(verbs))
        && !command.args().iter().any(|word| word.as_str().starts_with("-format"))
}

fn known_launcher(evaluator: &Evaluator, command: &Command) -> Option<&'static Launcher> {
    let on_fabric8 = evaluator.image.as_ref().is_some_and(|image| !image.reference.contains("openjdk-"));
    let program = command.argv.first().map(|program| command.path(program))?;
    let shows = |sign: &&str| {
        let image = evaluator.image.iter().map(|image| image.reference.as_str());
        let texts = image.chain([program.as_str()]).chain(command.env.iter().map(|(name, _)| name));
        let mut words = texts.flat_map(|text| text.split(|letter: char| !letter.is_ascii_alphabetic()));
        words.any(|word| word.eq_ignore_ascii_case(sign))
    };
    let named = |script: &str| {
        let launcher = JVM_LAUNCHERS.iter().find(|launcher| launcher.scripts.contains(&script));
        launcher.filter(|launcher| launcher.signs.is_empty() || launcher.signs.iter().any(shows))
    };
    match command.program() {
        "run-java.sh" if on_fabric8 && !program.contains("jboss") => Some(&FABRIC8),
        "run-java.sh" => Some(if command.env.get("JAVA_OPTS").is_some() { &UBI_REPLACED } else { &UBI }),
        "mvn" | "mvnw" if command.has(&["spring-boot:run"]) => Some(&SPRING_PLUGIN),
        "mvn" | "mvnw" => Some(&MAVEN),
        _ if program.contains("/build/install/") => Some(&GRADLE_START_SCRIPT),
        // The image's own entry point goes on to its usual command.
        "docker-entrypoint.sh" if command.args().is_empty() => {
            named(evaluator.image.as_ref()?.cmd().first()?)
        }
        script => named(script),
    }
}

/// A service's command that has no model.
pub(crate) fn unknown_program(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let starts_service = |word: &Text| {
        let name = path::name(word.as_str());
        matches!(name, "java" | "node" | "npm" | "yarn" | "pnpm") || name.ends_with(".sh") && is_listed(name)
    };
    let after_dashes = command
        .args()
        .iter()
        .position(|word| word == "--")
        .map(|at| at + 1)
        .filter(|&at| at < command.args().len());
    if let Some(tool) = packaged_tool(command) {
        return evaluator.run(&tool);
    }
    if command.program() == "nvm" && !command.has(&["exec", "run"]) {
        return Exit::unmodelled(command);
    }
    if let Some(at) = command.args().iter().position(starts_service).or(after_dashes) {
        return evaluator.run(&command.with_argv(command.args()[at..].to_vec()));
    }
    if only_builds(command) {
        return Exit::unmodelled(command);
    }
    if let Some(launcher) = known_launcher(evaluator, command) {
        let command = &with_tomcat_settings(evaluator, command);
        java::through(evaluator, command, Some(launcher), launcher.title.to_owned(), Sight::Seen);
    } else if starts_jvm_daemon(command) {
        java::through(evaluator, command, None, format!("`{}`", command.program()), Sight::Seen);
    } else if NODE_LAUNCHERS.contains(&command.program())
        && !evaluator.is_in_container()
        && command.has(&["dev"])
    {
        evaluator.started(None, Sight::Seen);
    } else if NODE_LAUNCHERS.contains(&command.program()) {
        node::through(evaluator, command, format!("`{}`", command.program()), Sight::Seen);
    } else if OTHER_PROGRAMS.contains(&command.program())
        && !evaluator.disk.hides_exactly(command.argv[0].as_str())
    {
        evaluator.started(None, Sight::Guessed);
    } else {
        let what = match command.argv[0].as_str().starts_with('-') {
            true => "the base image's entry point".to_owned(),
            false => format!("`{}`", command.shown_program()),
        };
        // A package of native code is named for its platform.
        let in_package = command.argv[0].as_str().split_once("node_modules/");
        let is_of_package = in_package.is_some_and(|(_, place)| !place.contains("linux"));
        let has_jvm_option = command.args().iter().any(|word| word.as_str().starts_with("-J-X"));
        let shown = is_of_package.then_some(Runtime::Node).or(has_jvm_option.then_some(Runtime::Jvm));
        let runtime = shown.or_else(|| runtime_by_variables(command));
        // A native executable may keep the base of the same service's JVM image.
        let is_for_native_code =
            |image: &&Rc<Image>| path::name(evaluator.project.file(image.at.file).path()).contains(".native");
        match runtime
            .or_else(|| evaluator.image.as_ref().filter(|image| !is_for_native_code(image))?.runtime())
        {
            Some(Runtime::Jvm) => java::through(evaluator, command, None, what, Sight::Guessed),
            Some(Runtime::Node) => node::through(evaluator, command, what, Sight::Guessed),
            None => built_outside(evaluator, command, what),
        }
    }
    Exit::unmodelled(command)
}

/// Tomcat's launcher first reads a `setenv.sh`, which may replace its variables.
fn with_tomcat_settings(evaluator: &mut Evaluator, command: &Command) -> Command {
    let mut command = command.clone();
    let homes = ["CATALINA_BASE", "CATALINA_HOME"].into_iter().filter_map(|name| command.env.get(name));
    let own = path::parent(&command.path(&command.argv[0])).to_owned();
    let folders: Vec<String> =
        homes.map(|home| path::join(&command.path(home), "bin")).chain([own]).collect();
    let mut folders = folders.iter().filter(|_| command.program() == "catalina.sh");
    if let Some(settings) = folders.find_map(|folder| evaluator.peek(&path::join(folder, "setenv.sh"))) {
        let script = settings.parsed(crate::syntax::shell::parse);
        let left = evaluator.probe(|evaluator| shell::run_for_variables(evaluator, &script, &command));
        left.into_iter().for_each(|(name, value)| command.env.set(&name, value));
    }
    command
}

/// The command behind `npx`, if its program is known.
fn packaged_tool(command: &Command) -> Option<Command> {
    let operands = options::parse_leading(command.args(), "-p --package").operands;
    let tool = operands.first().filter(|_| command.program() == "npx")?.as_str();
    is_packaged_tool(tool).then(|| command.with_argv(operands.clone()))
}

/// Whether a program that a Node package may bring is known.
pub(crate) fn is_packaged_tool(name: &str) -> bool {
    name != "npx"
        && (NODE_LAUNCHERS.contains(&name)
            || OTHER_PROGRAMS.contains(&name)
            || super::script_runners::model_for(name).is_some())
}

/// Whether Maven is given only phases of its life cycle. It takes a plugin's goal to start a program.
fn only_builds(command: &Command) -> bool {
    let may_be_goal =
        |word: &Text| word.known().is_none_or(|word| word.contains(':') && !word.starts_with(['-', ':']));
    matches!(command.program(), "mvn" | "mvnw")
        && command.has(MAVEN_PHASES)
        && !command.args().iter().any(may_be_goal)
}

/// The name of the folder whose `bin` holds the program.
fn home_of(program: &str) -> Option<&str> {
    path::parent(program).strip_suffix("/bin").map(path::name)
}

/// The service may be a file that the image takes from its context, where the project does not hold it.
fn built_outside(evaluator: &mut Evaluator, command: &Command, what: String) {
    let program = &command.argv[0];
    let folders = if program.as_str().contains('/') {
        vec![command.cwd.as_str()]
    } else {
        command.env.get("PATH").map_or("", Text::as_str).split(':').collect()
    };
    let places: Vec<String> =
        folders.into_iter().map(|folder| path::join(folder, program.as_str())).collect();
    let copied = places.iter().find_map(|place| match evaluator.find(place) {
        Found::Unknown(Some(Hidden { at, downloaded: false, .. })) => Some(at),
        _ => None,
    });
    // Maven and Gradle put a start script into the `bin` of a folder that is named for the service.
    let is_its_script = copied.is_some() && home_of(program.as_str()) == Some(command.program());
    let is_from_gradle =
        |at: Span| evaluator.project.file(at.file).content()[at.range()].contains("build/distributions/");
    if is_its_script && copied.is_some_and(is_from_gradle) {
        let launcher = &GRADLE_START_SCRIPT;
        return java::through(evaluator, command, Some(launcher), launcher.title.to_owned(), Sight::Seen);
    }
    let is_in_download = |place: &String| {
        home_of(place).is_some_and(|home| !SHARED_HOMES.contains(&home))
            && super::unseen::is_downloaded(&evaluator.find(place))
    };
    let is_of_release = copied.is_none() && places.iter().any(is_in_download);
    // A bare system has that variable only if a JVM was installed for its service.
    let is_in_jvm_image = is_of_release && evaluator.image.as_ref().is_some_and(|image| image.is_bare());
    if command.env.get("JAVA_HOME").is_some() && (is_its_script || is_in_jvm_image) {
        return java::through(evaluator, command, None, what, Sight::Guessed);
    }
    let artifact = copied.filter(|_| !matches!(path::extension(program.as_str()), "sh" | "wasm")).map(|at| {
        let name = Text::from(command.program()).to_string();
        let gaps =
            vec![Gap::flags(Some(at), format!("the build of `{name}`, which happens outside the image"))];
        Artifact { gaps, ..Artifact::new(name, at) }
    });
    evaluator.started(artifact, Sight::Guessed);
}

fn runtime_by_variables(command: &Command) -> Option<Runtime> {
    let for_jvm = command.env.iter().any(|(name, value)| java::is_options_variable(name, value));
    for_jvm.then_some(Runtime::Jvm).or(command.env.get("NODE_OPTIONS").map(|_| Runtime::Node))
}

/// The image keeps its base's command, which is not known. An options variable shows what that runs, and so does a
/// jar on someone's own JVM image.
pub(crate) fn inherited_command(evaluator: &mut Evaluator, command: &Command) {
    if evaluator.image.as_ref().is_some_and(|image| image.runs_other_server()) {
        return;
    }
    let what = "the base image's command".to_owned();
    let base = evaluator.image.as_ref().filter(|image| image.may_set_options());
    let by_base = base.and_then(|image| image.runtime()).filter(|&runtime| {
        runtime == Runtime::Jvm && evaluator.disk.has_unseen(|file| path::extension(file) == "jar")
    });
    match runtime_by_variables(command).or(by_base) {
        Some(Runtime::Jvm) => java::through(evaluator, command, None, what, Sight::Guessed),
        Some(Runtime::Node) => node::through(evaluator, command, what, Sight::Guessed),
        None => {}
    }
}

/// A package manager's script that can't be read.
pub(crate) fn hidden_node_script(evaluator: &mut Evaluator, command: &Command, what: String) -> Exit {
    if evaluator.is_launching() {
        node::through(evaluator, command, what, Sight::Seen);
    }
    Exit::unmodelled(command)
}
