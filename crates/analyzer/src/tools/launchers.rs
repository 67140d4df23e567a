//! Scripts and programs that start a JVM or Node with a command that is out of sight.

use super::{Model, java, node, options};
use crate::eval::disk::{Found, Hidden};
use crate::eval::{Command, Evaluator, Exit, Sight, shell};
use crate::facts::{Artifact, Runtime};
use crate::source::{Gap, Span, Text, path};

pub(super) struct Launcher {
    pub title: &'static str,
    scripts: &'static [&'static str],
    /// Where others use those names too: words of which one is in its path, its image's name or a variable's.
    signs: &'static [&'static str],
    /// The variables that it hands to the JVM, in that order. A fix may create the last.
    pub variables: &'static [&'static str],
    pub unsets_tool_options: bool,
    /// Its later releases unset all of Java's own variables, so no fix relies on one.
    pub may_unset_all: bool,
    /// A variable replaces what its file of settings says, so no fix creates one.
    pub has_settings_file: bool,
}

impl Launcher {
    pub fn is_generated(&self) -> bool {
        self.title == GRADLE_START_SCRIPT.title
    }
}

const fn launcher(
    title: &'static str,
    scripts: &'static [&'static str],
    variables: &'static [&'static str],
) -> Launcher {
    Launcher {
        title,
        scripts,
        signs: &[],
        variables,
        unsets_tool_options: false,
        may_unset_all: false,
        has_settings_file: false,
    }
}

const JVM_LAUNCHERS: &[Launcher] = &[
    launcher("Tomcat's launcher", &["catalina.sh"], &["JAVA_OPTS", "CATALINA_OPTS"]),
    launcher("Groovy's launcher", &["groovy"], &["JAVA_OPTS"]),
    launcher("Jetty's launcher", &["jetty.sh"], &["JAVA_OPTIONS"]),
    launcher("Keycloak's launcher", &["kc.sh"], &["JAVA_OPTS", "JAVA_OPTS_APPEND"]),
    launcher(
        "Kafka's launcher",
        &["kafka-server-start.sh", "kafka-server-start", "connect-distributed.sh"],
        &["KAFKA_HEAP_OPTS", "KAFKA_JVM_PERFORMANCE_OPTS", "KAFKA_OPTS"],
    ),
    launcher("Cassandra's launcher", &["cassandra"], &["JVM_OPTS", "JVM_EXTRA_OPTS"]),
    launcher("ZooKeeper's launcher", &["zkServer.sh"], &["SERVER_JVMFLAGS", "JVMFLAGS"]),
    launcher("Solr's launcher", &["solr-foreground", "solr-precreate"], &["SOLR_OPTS"]),
    Launcher {
        signs: &["eap", "jboss", "keycloak", "wildfly"],
        ..launcher("WildFly's launcher", &["standalone.sh"], &["JAVA_OPTS", "PREPEND_JAVA_OPTS"])
    },
    Launcher {
        unsets_tool_options: true,
        may_unset_all: true,
        ..launcher("Elasticsearch's launcher", &["elasticsearch", "eswrapper"], &["ES_JAVA_OPTS"])
    },
    Launcher {
        unsets_tool_options: true,
        ..launcher("OpenSearch's launcher", &["opensearch"], &["OPENSEARCH_JAVA_OPTS"])
    },
    Launcher {
        unsets_tool_options: true,
        ..launcher("Logstash's launcher", &["logstash"], &["LS_JAVA_OPTS"])
    },
    Launcher {
        unsets_tool_options: true,
        may_unset_all: true,
        has_settings_file: true,
        ..launcher(
            "SonarQube's launcher",
            &["sonar.sh"],
            &["SONAR_WEB_JAVAOPTS", "SONAR_WEB_JAVAADDITIONALOPTS"],
        )
    },
];
/// `JAVA_OPTS` replaces all of this launcher's tuning, and switches `JAVA_OPTS_APPEND` off.
const UBI: Launcher = launcher("the image's run-java.sh", &[], &["JAVA_OPTS_APPEND"]);
const UBI_REPLACED: Launcher = launcher("the image's run-java.sh", &[], &["JAVA_OPTS"]);
const FABRIC8: Launcher = launcher("the image's run-java.sh", &[], &["JAVA_OPTIONS"]);
const MAVEN: Launcher = launcher("Maven", &[], &["MAVEN_OPTS"]);
/// The application is a process of its own, which gets none of Maven's options.
const SPRING_PLUGIN: Launcher = launcher("Spring Boot's plugin", &[], &[]);
/// Folders whose `bin` holds programs from anywhere.
const SHARED_HOMES: &[&str] = &["", ".local", "cargo", "conda", "go", "local", "usr", "venv"];
const MAVEN_PHASES: &[&str] =
    &["clean", "compile", "deploy", "install", "package", "test", "validate", "verify"];
const GRADLE_START_SCRIPT: Launcher = launcher("Gradle's start script", &[], &["JAVA_OPTS"]);

const NODE_LAUNCHERS: &[&str] = &[
    "forever",
    "nest",
    "next",
    "nodemon",
    "npx",
    "nuxt",
    "pm2",
    "pm2-runtime",
    "pm2-docker",
    "remix-serve",
    "ts-node",
    "tsx",
];
/// Programs that are no JVM and no Node, whatever image they run in.
const OTHER_PROGRAMS: &[&str] = &[
    "bun",
    "caddy",
    "cqlsh",
    "cron",
    "crond",
    "deno",
    "gunicorn",
    "httpd",
    "jshell",
    "ng",
    "nginx",
    "perl",
    "php",
    "php-fpm",
    "python",
    "python3",
    "ruby",
    "sshd",
    "uvicorn",
    "vite",
    "webpack",
    "webpack-dev-server",
];

fn is_listed(script: &str) -> bool {
    script == "run-java.sh" || JVM_LAUNCHERS.iter().any(|launcher| launcher.scripts.contains(&script))
}

pub(super) fn model_for(evaluator: &Evaluator, command: &Command) -> Option<Model> {
    let is_known = is_listed(command.program()) && known_launcher(evaluator, command).is_some();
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
            false => format!("`{}`", Text::from(command.program())),
        };
        // A package of native code is named for its platform.
        let in_package = command.argv[0].as_str().split_once("node_modules/");
        let is_of_package = in_package.is_some_and(|(_, place)| !place.contains("linux"));
        let runtime = is_of_package.then_some(Runtime::Node).or_else(|| runtime_by_variables(command));
        match runtime.or_else(|| evaluator.image.as_ref()?.runtime()) {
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
    let artifact = copied.filter(|_| path::extension(program.as_str()) != "wasm").map(|at| {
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
    let by_base = base
        .and_then(|image| image.runtime())
        .filter(|&runtime| runtime == Runtime::Jvm && evaluator.disk.has_unseen("jar"));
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
