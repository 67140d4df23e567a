//! Does what a published action does.

use super::Job;
use super::actions::{Effect, effects, is_for_diagnosis, listed, may_hold_programs};
use super::expression::fill;
use crate::edit::{Form, Place, Site};
use crate::eval::disk::{Disk, Entry, Hidden};
use crate::eval::{CHECKOUT, Command, shell};
use crate::source::{Text, UNKNOWN, path, pattern};
use crate::syntax::yaml::Node;
use crate::tools::{cargo, options};

/// No shell reads such an input, so quotes count only around a whole word.
fn quoted_words(text: &Text) -> Vec<Text> {
    let (mut rest, mut words) = (text.as_str().trim_start(), Vec::new());
    while !rest.is_empty() {
        let quoted = ['"', '\''].into_iter().find_map(|quote| rest.strip_prefix(quote)?.split_once(quote));
        let (word, after) =
            quoted.unwrap_or(rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len())));
        words.push(text.sub(word));
        rest = after.trim_start();
    }
    words
}

impl Job<'_, '_> {
    /// Gives the action's outputs.
    pub(super) fn use_action(
        &mut self,
        step: &Node,
        inputs: &Node,
        command: &Command,
    ) -> Vec<(String, Text)> {
        let input = |name: &str| inputs.text_at(&[name]);
        let (mut outputs, command) = (Vec::new(), &mut command.clone());
        for effect in effects(step.str_at(&["uses"])) {
            match *effect {
                Effect::HandsOn(name) => {
                    let given =
                        options::parse(&input(name).map(quoted_words).unwrap_or_default(), "-e --env");
                    for (name, value) in
                        given.values(&["-e", "--env"]).filter_map(|word| word.split_once('='))
                    {
                        command.env.set(name.as_str(), value);
                    }
                }
                Effect::Runs(code) => self.run_for_action(code, inputs, command),
                Effect::RunsWith(code, list) => {
                    let mut code = filled(code, inputs);
                    input(list)
                        .iter()
                        .flat_map(|list| array_items(list))
                        .for_each(|item| code.push_word(&item.replace(" ", &"\\ ".into())));
                    shell::run_generated(self.evaluator, &code, command);
                }
                Effect::GoReleaser if inputs.str_at(&["install-only"]) == "true" => {}
                Effect::GoReleaser => self.run_for_action(
                    "cd ${{ inputs.workdir || '.' }}; goreleaser ${{ inputs.args }}",
                    inputs,
                    command,
                ),
                Effect::Releases(name) => self
                    .evaluator
                    .published
                    .files
                    .extend(listed(input(name)).iter().map(|file| command.path(file))),
                Effect::Uploads(name) => {
                    let programs = listed(input(name)).into_iter().filter(|file| {
                        may_hold_programs(file.as_str()) && !self.is_check && !is_for_diagnosis(step)
                    });
                    let programs: Vec<String> = programs.map(|file| command.path(&file)).collect();
                    if !programs.is_empty() && self.evaluator.ledger.has_built() {
                        self.evaluator
                            .uploaded_builds
                            .push(input("name").map_or("artifact", Text::as_str).to_owned());
                    }
                    self.evaluator.published.files.extend(programs);
                }
                Effect::Downloads => {
                    let wanted =
                        input("name").or(input("pattern")).map_or("*", Text::as_str).replace(UNKNOWN, "*");
                    let is_wanted = |name: &String| pattern::matches(&wanted, name);
                    self.evaluator.published.has_earlier_builds |=
                        self.evaluator.uploaded_builds.iter().any(is_wanted);
                }
                Effect::BuildsImage { file } => self.build_image(inputs, file, command),
                Effect::Bakes => self.bake(inputs, command),
                Effect::LogsIn => {}
                Effect::InstallsRust => {
                    let in_version = step.str_at(&["uses"]).split_once('@').map(|(_, version)| version);
                    let in_version = in_version
                        .filter(|version| version.starts_with("1.") || version.starts_with("nightly-"));
                    let toolchain = input("toolchain").cloned().or(in_version.map(Text::from));
                    self.evaluator
                        .write(cargo::DEFAULT_TOOLCHAIN, Entry::Written(toolchain.unwrap_or_default()));
                }
                Effect::PushesImage => self.evaluator.published.images = true,
                Effect::Sets { variable, input, default } => {
                    let value =
                        inputs.entry(input).map_or(Text::derived(default, Some(command.at)), |(_, given)| {
                            given.text().cloned().unwrap_or_default()
                        });
                    if !value.is_empty() && command.env.get(variable).is_none() {
                        let site = Place::in_yaml(step, "with", Form::MapOrList)
                            .map(|place| Site::variable(input, default, place));
                        self.evaluator.default_sites.extend(site.map(|site| (command.at, site)));
                        self.env.set(variable, value);
                    }
                }
                Effect::NamesImages => {
                    outputs.push(("tags".to_owned(), Text::join(listed(input("images")), "\n")))
                }
                Effect::ChecksOut => {
                    let folder = path::join(CHECKOUT, inputs.str_at(&["path"]));
                    // One that can be chosen, and takes the project's place, is the project or a fork of it.
                    let is_chosen =
                        folder == CHECKOUT && step.str_at(&["with", "repository"]).starts_with("${{");
                    let named = input("repository").and_then(Text::known).filter(|name| !name.is_empty());
                    if !is_chosen && named.is_some_and(|name| !self.evaluator.identity().is_at(name)) {
                        self.evaluator.remove(&folder);
                        self.evaluator.disk.hide(&folder, Hidden::new(command.at, true));
                    } else if folder != CHECKOUT {
                        self.evaluator.graft(Disk::with_project("/"), &folder);
                    }
                }
            }
        }
        outputs
    }

    fn run_for_action(&mut self, code: &str, inputs: &Node, command: &Command) {
        shell::run_generated(self.evaluator, &filled(code, inputs), command);
    }
}

fn filled(code: &str, inputs: &Node) -> Text {
    fill(&code.into(), &super::expression::map([("inputs", inputs.clone())]))
}

fn array_items(array: &Text) -> Vec<Text> {
    let (mut rest, mut items) = (array.as_str(), Vec::new());
    while let Some(start) = rest.find(['\'', '"', '`'])
        && let Some((item, after)) = rest[start + 1..].split_once(&rest[start..=start])
    {
        items.push(array.sub(item));
        rest = after;
    }
    items
}
