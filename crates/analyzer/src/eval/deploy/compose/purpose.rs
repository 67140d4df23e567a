//! Whether a service is there for developers, or to do one job.

use super::is_named_for_production;
use super::service::Service;
use crate::eval::CHECKOUT;
use crate::roots::{is_development_file, runs_tests};
use crate::source::{Text, path};
use crate::syntax::yaml::Node;
use crate::tools::jvm_builds::BUILD_OUTPUTS;

/// Words of a command that reload code as it is edited.
const WATCHERS: &[&str] = &[
    "dev",
    "start:dev",
    "start-dev",
    "nodemon",
    "watch",
    "--watch",
    "--reload",
    "bootRun",
    "spring-boot:run",
];
const JVM_BUILD_TOOLS: &[&str] = &["gradle", "gradlew", "mvn", "mvnw", "sbt"];
/// Words in the name of a service that does one job and ends.
const ONE_RUN: &[&str] = &["migrate", "migration", "migrations", "seeder"];
/// These say so only with a command of its own.
const MAY_RUN_ONCE: &[&str] = &["gen", "init", "seed", "setup"];

impl Service {
    fn stays(&self) -> bool {
        self.text(&["restart"]).is_some_and(|when| matches!(when.as_str(), "always" | "unless-stopped"))
    }

    fn profiles(&self) -> Vec<&Text> {
        self.all(&["profiles"]).flat_map(|(_, list)| list.items()).filter_map(Node::text).collect()
    }

    pub fn is_enabled_by(&self, active: &[Text]) -> bool {
        let own = self.profiles();
        own.is_empty() || active.iter().any(|name| name == "*" || own.iter().any(|own| *own == name.as_str()))
    }

    fn has_container_for_development(&self, file: &str) -> bool {
        let written = self.all(&["container_name"]).next_back().and_then(|(_, name)| name.text());
        written.is_some_and(|name| !name.as_str().contains('$') && is_development_file(name.as_str()))
            && !self.stays()
            && !is_named_for_production(file)
    }

    pub fn is_named_for_one_run(&self) -> bool {
        let listens = ["ports", "expose", "healthcheck", "network_mode"]
            .iter()
            .any(|key| self.layers.iter().any(|(_, layer)| !layer.at(&[key]).is_null()));
        let has_command = ["command", "entrypoint"].iter().any(|key| self.words(key).is_some());
        let says_so = |word: &str| ONE_RUN.contains(&word) || has_command && MAY_RUN_ONCE.contains(&word);
        !self.stays() && !listens && self.name.split(['-', '_']).any(says_so)
    }

    /// It runs the working tree in place of what the image holds, or reloads code as it is edited.
    pub fn runs_working_tree(&self, file: &str) -> bool {
        let context = self.context();
        let mounts_code = self
            .volumes()
            .iter()
            .filter(|(_, target, _)| !target.starts_with("/etc/"))
            .filter_map(|(source, ..)| source.as_ref())
            .any(|source| {
                context
                    .as_ref()
                    .is_some_and(|context| matches!(path::below(context, source), Some("" | "src")))
            });
        let builds_mounted_code = context.is_none()
            && self.volumes().iter().any(|(source, ..)| source.is_some())
            && self.command_has(|word| JVM_BUILD_TOOLS.contains(&path::name(word)));
        let is_built_jar = |source: &String| {
            source.ends_with(".jar") && BUILD_OUTPUTS.iter().any(|folder| source.contains(folder))
        };
        let runs_mounted_jar = context.is_none()
            && self.volumes().iter().any(|(source, target, _)| {
                source.as_ref().is_some_and(is_built_jar)
                    && self.command_has(|word| word.ends_with(path::name(target)))
            });
        (mounts_code || builds_mounted_code || runs_mounted_jar) && !is_named_for_production(file)
            || self.command_has(|word| WATCHERS.contains(&word))
    }

    fn command_has(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.words("command").iter().flatten().flat_map(Text::words).any(|word| is_wanted(word.as_str()))
    }

    pub fn develops_mounted_project(&self) -> bool {
        // A proxy may watch its settings.
        let is_code = |(source, target, is_read_only): &(Option<String>, String, bool)| {
            source.as_deref() == Some(CHECKOUT) && !target.starts_with("/etc/") && !is_read_only
        };
        self.command_has(|word| WATCHERS.contains(&word)) && self.volumes().iter().any(is_code)
    }

    pub fn is_for_development(&self, file: &str) -> bool {
        let profiles = self.profiles();
        self.runs_working_tree(file)
            || self.is_for_developers
            || is_development_file(&self.name)
            || self.has_container_for_development(file)
            || self.words("command").is_some_and(|words| runs_tests(&words))
            || !profiles.is_empty()
                && profiles
                    .iter()
                    .all(|profile| is_development_file(profile.as_str()) || **profile == *"tools")
    }
}
