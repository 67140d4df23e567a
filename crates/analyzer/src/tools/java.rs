//! `java` and `native-image`.

use std::sync::Arc;

use super::launchers::Launcher;
use super::switches::{self, Switch};
use crate::edit::{Compiler, Site};
use crate::eval::ledger::{Form, Made};
use crate::eval::{Command, Evaluator, Exit, Sight};
use crate::facts::{
    Artifact, Cause, Code, CommandLine, Compile, DeadFlag, Language, Launch, Outcome, Runtime,
};
use crate::source::{Gap, Text, UNKNOWN, path, readings};

const ON: &str = "-XX:+PreserveFramePointer";
const OFF: &str = "-XX:-PreserveFramePointer";
/// What `java` reads before its command line, weakest first, and what it reads after.
const READ_BEFORE: [&str; 2] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"];
const READ_AFTER: &str = "_JAVA_OPTIONS";
const SEVERAL_JVMS: usize = 4;
/// HotSpot refuses to start with these.
const ONLY_FOR_OPENJ9: &[&str] = &["-Xgcpolicy:", "-Xquickstart", "-Xscmx", "-Xshareclasses", "-Xtune:"];
/// How the name of a main class ends that does one job and exits.
const ONE_RUN_CLASSES: &[&str] =
    &["DataLoader", "DbInit", "Migrate", "Migration", "Migrator", "RunScript", "Seeder"];
const WITH_VALUE: &[&str] = &[
    "-cp",
    "-classpath",
    "--class-path",
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--add-opens",
    "--add-exports",
    "--add-reads",
    "--patch-module",
    "--limit-modules",
    "--enable-native-access",
    "--source",
];

/// Whether a variable seems meant for a JVM's launcher.
pub(super) fn is_options_variable(name: &str, value: &Text) -> bool {
    let names_jvm = name.contains("JAVA") || name.contains("JVM");
    let names_options = ["OPTS", "OPTIONS", "ARGS", "FLAGS"].iter().any(|part| name.contains(part));
    let for_build_tool = ["MAVEN", "GRADLE", "SBT", "ANT"].iter().any(|tool| name.starts_with(tool))
        || name.split('_').any(|part| matches!(part, "JAVAC" | "JAVADOC"));
    let names_place = ["_FILE", "_PATH", "_DIR"].iter().any(|end| name.ends_with(end));
    // Such a variable may be for another JVM, so it only shows a flag and never gets one.
    let tunes = ["_GC", "_MEM"].iter().any(|end| name.ends_with(end)) && value.as_str().contains(ON);
    (names_options || tunes)
        && !names_place
        && !for_build_tool
        && (names_jvm
            || value
                .words()
                .any(|word| word.as_str().starts_with("-Xm") || word.as_str().starts_with("-XX:")))
}

fn unquoted(word: Text) -> Text {
    word.sub(word.as_str().trim_matches(['"', '\'']))
}

fn file_words(evaluator: &mut Evaluator, command: &Command, name: &Text) -> Vec<Text> {
    let Some(content) = evaluator.read(&command.path(name)) else {
        return vec![Text::unknown(Gap::flags(
            Some(command.place_of(name)),
            format!("the options file `{name}`"),
        ))];
    };
    let words = |line: Text| {
        let comment = crate::syntax::outside_quotes(line.as_str()).find(|(_, letter)| *letter == '#');
        line.slice(..comment.map_or(line.len(), |(at, _)| at)).quoted_words()
    };
    content.text().lines().flat_map(words).collect()
}

/// The words for the JVM, with options files in place, and then the program's name and its arguments.
fn split_arguments(evaluator: &mut Evaluator, command: &Command, words: &[Text]) -> (Vec<Text>, Vec<Text>) {
    let (mut options, mut rest, mut files) =
        (Vec::new(), std::collections::VecDeque::from(words.to_vec()), 0);
    while let Some(word) = rest.pop_front() {
        if let Some(name) =
            word.strip_prefix("@").or(word.strip_prefix("-XX:VMOptionsFile=")).filter(|_| files < 16)
        {
            files += 1;
            file_words(evaluator, command, &name).into_iter().rev().for_each(|word| rest.push_front(word));
        } else if WITH_VALUE.contains(&word.as_str()) {
            rest.pop_front();
        } else if matches!(word.as_str(), "-m" | "--module") {
            break;
        } else if word.as_str().starts_with('-') && !word.as_str().starts_with("--module=")
            || word.len() == 1 && word.known().is_none() && !rest.is_empty()
        {
            options.push(word);
        } else {
            rest.push_front(word);
            break;
        }
    }
    (options, rest.into())
}

/// How a JVM gets its options.
struct Start<'c> {
    command: &'c Command,
    variables: Vec<(String, Text)>,
    /// Weakest first.
    options: Vec<Text>,
}

impl<'c> Start<'c> {
    fn new(evaluator: &mut Evaluator, command: &'c Command, before: &[&str], own: &[Text]) -> Self {
        let mut start = Self { command, variables: Vec::new(), options: Vec::new() };
        before.iter().for_each(|name| start.read(evaluator, name));
        start.options.extend_from_slice(own);
        start.read(evaluator, READ_AFTER);
        start
    }

    fn read(&mut self, evaluator: &mut Evaluator, name: &str) {
        let Some(value) = self.command.env.get(name) else { return };
        self.variables.push((name.to_owned(), value.clone()));
        // A launcher splits at every blank, and Java's own variables may have quotes.
        let is_javas_own = READ_BEFORE.contains(&name) || name == READ_AFTER;
        for word in if is_javas_own { value.quoted_words() } else { value.words().map(unquoted).collect() } {
            let (options, rest) = split_arguments(evaluator, self.command, &[word]);
            self.options.extend(options.into_iter().chain(rest));
        }
    }

    fn launch(
        self,
        evaluator: &mut Evaluator,
        name: String,
        sight: Sight,
        unset: impl Fn(&Evaluator) -> Outcome,
    ) {
        let ignores_typos = self.options.iter().any(|word| word == "-XX:+IgnoreUnrecognizedVMOptions");
        let is_misspelt = |word: &&Text| {
            word.as_str().starts_with("-XX:")
                && word.as_str().to_lowercase().contains("preserveframepointer")
                && !word.as_str().contains([' ', UNKNOWN])
                && *word != ON
                && *word != OFF
        };
        for word in self.options.iter().filter(is_misspelt).filter(|_| !ignores_typos) {
            evaluator.reject(
                self.command,
                word,
                "java",
                if word.as_str().contains("false") { &[] } else { &[ON] },
            );
        }
        let (readings, condition) = readings(self.options.clone());
        let judge = |words: &Vec<Text>| match switches::pair(words, ON, OFF) {
            Switch::On(_) => Outcome::Kept,
            Switch::Unknown(gap) => Outcome::Unknown(gap),
            Switch::Off(word) => {
                let overridden = DeadFlag::among(words, ON, "this is applied earlier, and the last one wins");
                Outcome::lost(
                    self.command.place_of(word),
                    Cause::Flags(vec![word.clone()]),
                    Vec::new(),
                    overridden,
                )
            }
            Switch::Unset => unset(evaluator),
        };
        let is_for_openj9 = |word: &&Text| {
            !ignores_typos && ONLY_FOR_OPENJ9.iter().any(|option| word.as_str().starts_with(option))
        };
        let by_image = evaluator.image.as_ref().filter(|image| image.has_openj9()).map(|image| image.at);
        let by_option = self.options.iter().find(is_for_openj9).map(|word| self.command.place_of(word));
        let profiling = match by_image.or(by_option) {
            Some(at) => Outcome::Unknown(Gap::flags(
                Some(at),
                "how OpenJ9 lays out Java frames, which no flag changes",
            )),
            None => Outcome::agreed(readings.iter().map(judge), condition.as_ref()),
        };
        let relevant = self
            .options
            .iter()
            .filter(|word| word.as_str().contains("FramePointer") || switches::open_gap(word).is_some())
            .cloned()
            .collect();
        let command = Arc::new(CommandLine {
            variables: self.variables,
            words: self.command.argv.clone(),
            relevant,
            at: self.command.at,
        });
        let launches = vec![Launch { runtime: Runtime::Jvm, command, profiling, unwritable_perf_map: None }];
        evaluator.started(Some(Artifact { launches, ..Artifact::new(name, self.command.at) }), sight);
    }
}

/// The end of a variable's value, if it has one in a file. What a script adds in a branch may be left out in another run.
pub(super) fn end_of(evaluator: &Evaluator, command: &Command, variable: &str) -> Option<Site> {
    let value = command.env.get(variable)?;
    let words: Vec<Text> = value.words().collect();
    // Node takes a line end for a part of the last option.
    if variable == super::node::VARIABLE && value.as_str().ends_with('\n') {
        return words.first().and_then(Site::before);
    }
    let is_in_branch = |word: &Text| {
        word.written_span().is_some_and(|span| {
            let file = evaluator.project.file(span.file);
            let line = file.content()[..span.range().start].rsplit('\n').next().unwrap_or_default();
            path::extension(file.path()) == "sh" && line.starts_with([' ', '\t']) && line.contains(variable)
        })
    };
    let lasting = words.iter().position(is_in_branch).unwrap_or(words.len());
    Site::by_last_option(&words[..lasting]).or_else(|| Site::by_last_option(&words))
}

pub(super) fn new_variable(evaluator: &Evaluator, name: &str) -> Option<Site> {
    let may_be_set = evaluator.image.as_ref().is_some_and(|image| image.may_set_options());
    Some(Site::variable(name, "", evaluator.service_env.clone()?.over_unseen_values(may_be_set)))
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    if !evaluator.is_launching() {
        return Exit::unmodelled(command);
    }
    let (own, program) = split_arguments(evaluator, command, command.args());
    let Some(main) = program
        .first()
        .filter(|_| !own.iter().any(|word| matches!(word.as_str(), "-version" | "--version" | "-help")))
    else {
        return Exit::unmodelled(command);
    };
    if ONE_RUN_CLASSES.iter().any(|end| main.as_str().ends_with(end)) {
        return Exit::unmodelled(command);
    }
    let name = Text::from(path::name(main.as_str())).to_string();
    let is_line_usable = !super::process_checks::looks_for(evaluator, command);
    Start::new(evaluator, command, &READ_BEFORE, &own).launch(evaluator, name, Sight::Seen, |evaluator| {
        // Where `java` comes from the base image, the first word that is the project's own will do.
        let first_own = command.args().iter().find(|word| word.span().is_some()).and_then(Site::before);
        let sites = [Site::after_program(command), first_own]
            .into_iter()
            .filter(|_| is_line_usable)
            .chain(READ_BEFORE.map(|name| end_of(evaluator, command, name)));
        let at = command.place_of_program();
        let dead =
            DeadFlag::among(&program, ON, "after the program's name, this is an argument for the program")
                .or_else(|| {
                    DeadFlag::among(
                        &own,
                        ON,
                        "this is part of another argument, because its variable is in quotes",
                    )
                })
                .or_else(|| evaluator.dead_flag(ON, at, &command.env));
        let elsewhere = evaluator.flag_home.iter().flat_map(|home| home.sites.clone());
        let sites = sites.chain([new_variable(evaluator, READ_BEFORE[0])]).flatten().chain(elsewhere);
        Outcome::lost(at, Cause::Default, sites.collect(), dead)
    });
    Exit::unmodelled(command)
}

/// A JVM that something out of sight starts. Without a known launcher, any options variable counts as read.
pub(super) fn through(
    evaluator: &mut Evaluator,
    command: &Command,
    launcher: Option<&Launcher>,
    what: String,
    sight: Sight,
) {
    let is_javas_own = |name: &str| READ_BEFORE.contains(&name) || name == READ_AFTER;
    let guessed = command
        .env
        .iter()
        .filter(|(name, value)| is_options_variable(name, value) && !is_javas_own(name))
        .map(|(name, _)| name);
    let handed: Vec<&str> =
        launcher.map_or_else(|| guessed.collect(), |launcher| launcher.variables.to_vec());
    let javas_own =
        &READ_BEFORE[usize::from(launcher.is_some_and(|launcher| launcher.unsets_tool_options))..];
    let read: Vec<&str> = javas_own.iter().chain(&handed).copied().collect();
    // Many start scripts pass options of their own command line on, some behind `-J`.
    let mut own: Vec<Text> = command
        .args()
        .iter()
        .map(|word| word.strip_prefix("-J").unwrap_or(word.clone()))
        .filter(|word| word.as_str().starts_with("-XX:"))
        .collect();
    // The script's own options come before those of its variables.
    let is_turned_off = |name: &&str| {
        command.env.get(name).is_some_and(|value| value.as_str().contains("-XX:-PreserveFramePointer"))
    };
    if launcher.is_none_or(Launcher::is_generated) && !handed.iter().any(is_turned_off) {
        own.extend(super::jvm_builds::flag_of_start_script(evaluator, command));
    }
    let name = Some(command.shown_program()).filter(|name| !name.is_empty()).unwrap_or("the JVM".to_owned());
    let avoids_javas_own = launcher.is_some_and(|launcher| launcher.may_unset_all)
        || super::process_checks::would_read_banner(evaluator, command);
    Start::new(evaluator, command, &read, &own).launch(evaluator, name, sight, |evaluator| {
        let set = read.iter().rev().find_map(|name| command.env.get(name)?.extent(..));
        let at = set.unwrap_or(command.at);
        let lasting = if avoids_javas_own { &[] } else { javas_own };
        // An unknown launcher may have defaults for a variable that is empty.
        let creatable =
            handed.last().filter(|_| launcher.is_some_and(|launcher| !launcher.has_settings_file));
        let sites = (lasting.iter().chain(&handed).rev().filter_map(|name| end_of(evaluator, command, name)))
            .chain(
                creatable.into_iter().chain(lasting.first()).filter_map(|name| new_variable(evaluator, name)),
            );
        // Each of so many variables is likely for a JVM of its own, and only Java's reaches them all.
        let for_all = javas_own.first().filter(|_| launcher.is_none() && handed.len() >= SEVERAL_JVMS);
        let for_all = for_all
            .and_then(|name| end_of(evaluator, command, name).or_else(|| new_variable(evaluator, name)));
        Outcome::lost(
            at,
            Cause::Unseen(what.clone()),
            for_all.map_or_else(|| sites.collect(), |site| vec![site]),
            evaluator.dead_flag(ON, at, &command.env),
        )
    });
}

pub(super) fn native_image(evaluator: &mut Evaluator, command: &Command) -> Exit {
    const KEEP: &str = "-H:+PreserveFramePointer";
    let inline = |word: &Text| {
        word.strip_prefix("@").map_or(vec![word.clone()], |name| file_words(evaluator, command, &name))
    };
    let mut words: Vec<Text> = command.args().iter().flat_map(inline).collect();
    words.splice(..0, command.env.get("NATIVE_IMAGE_OPTIONS").iter().flat_map(|options| options.words()));
    let value = |option: &str| words.windows(2).rfind(|pair| pair[0] == *option).map(|pair| pair[1].clone());
    let named = value("-o").or_else(|| words.iter().find_map(|word| word.strip_prefix("-H:Name=")));
    if words.iter().all(|word| word.as_str().starts_with("--v") || word == "--help") {
        return Exit::unmodelled(command);
    }
    let frames = match switches::pair(&words, KEEP, "-H:-PreserveFramePointer") {
        Switch::On(_) => Outcome::Kept,
        Switch::Unknown(gap) => Outcome::Unknown(gap),
        Switch::Off(word) => {
            Outcome::lost(command.place_of(word), Cause::Flags(vec![word.clone()]), Vec::new(), None)
        }
        Switch::Unset => Outcome::lost(
            command.place_of_program(),
            Cause::Default,
            Site::after_program(command).into_iter().collect(),
            None,
        ),
    };
    let (language, target) = (Language::NativeImage, evaluator.machine.target(None));
    let libc = words.iter().find(|word| *word == "--libc=musl");
    let compile = Compile {
        identity: None,
        source: value("-jar").unwrap_or_default().to_string(),
        folder: evaluator.shown_folder(&command.cwd),
        language,
        command: command
            .line(words.iter().filter(|word| word.as_str().contains("FramePointer")).cloned().collect()),
        code: evaluator
            .machine
            .arches(target.as_ref())
            .into_iter()
            .map(|arch| Code::with_frames(arch, frames.clone()))
            .collect(),
        musl: libc.map(|word| crate::facts::Musl {
            at: command.place_of(word),
            name: word.to_string(),
            is_image: false,
        }),
        debug_info: None,
        compiler: Compiler::of(command, language),
        pinned: target.is_some(),
    };
    let made = Made { form: Form::Program, compiles: vec![compile], ..Made::default() };
    match named {
        Some(output) => evaluator.produce(&command.path(&output), command.at, made),
        None => evaluator.produce_untracked("native-image", command.at, made),
    }
    Exit::unmodelled(command)
}
