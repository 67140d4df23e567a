//! Profiles: the environment over the config over the manifest, and then what the profile inherits.

use super::config::Config;
use super::workspace::Workspace;
use crate::eval::Command;
use crate::source::{Span, Text};
use crate::syntax::toml::Node;
use crate::tools::options::Parsed;

const MAX_INHERITANCE: usize = 16;

pub(super) struct Profile<'p> {
    name: String,
    command: &'p Command,
    config: &'p Config,
    manifest: Option<&'p Node>,
}

impl<'p> Profile<'p> {
    pub fn chosen(
        command: &'p Command,
        verb: &str,
        options: &Parsed,
        config: &'p Config,
        workspace: Option<&'p Workspace>,
    ) -> Self {
        let is_release = options.has(&["-r", "--release"])
            || matches!(verb, "install" | "deb") && !options.has(&["--debug"]);
        let name = options
            .value(&["--profile"])
            .map_or(if is_release { "release" } else { "dev" }.into(), Text::first_choice);
        Self {
            name: name.as_str().to_owned(),
            command,
            config,
            manifest: workspace.map(|workspace| &workspace.manifest.root),
        }
    }

    pub fn folder(&self) -> &str {
        match self.name.as_str() {
            "dev" | "test" => "debug",
            "bench" => "release",
            name => name,
        }
    }

    fn own(&self, profile: &str, key: &str) -> Option<Text> {
        self.config
            .value(self.command, &["profile", profile, key])
            .or_else(|| self.manifest?.get(&["profile", profile, key])?.text().cloned())
    }

    fn lineage(&self) -> impl Iterator<Item = String> {
        let parent = |profile: &String| {
            self.own(profile, "inherits")
                .map(|parent| parent.to_string())
                .or((profile == "bench").then(|| "release".to_owned()))
        };
        std::iter::successors(Some(self.name.clone()), parent).take(MAX_INHERITANCE)
    }

    pub fn setting(&self, key: &str) -> Option<Text> {
        self.lineage().find_map(|profile| self.own(&profile, key))
    }

    /// What puts debug information into the binary itself.
    pub fn debug_info(&self) -> Option<Span> {
        let is_split = self.setting("split-debuginfo").is_some_and(|split| split != *"off");
        match self.setting("debug") {
            _ if is_split => None,
            Some(level) => {
                (!matches!(level.as_str(), "false" | "0" | "none")).then(|| self.command.place_of(&level))
            }
            None => self.lineage().any(|profile| profile == "dev").then(|| self.command.place_of_program()),
        }
    }
}
