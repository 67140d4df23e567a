//! Published actions that build, set flags or publish.

use super::Job;
use super::expression::fill;
use super::images::SENDS_IMAGE;
use crate::edit::{Form, Place, Site};
use crate::eval::disk::{Disk, Entry, Hidden};
use crate::eval::{CHECKOUT, Command, shell};
use crate::source::{Text, UNKNOWN, path, pattern};
use crate::syntax::yaml::Node;
use crate::tools::{cargo, docker, git, goreleaser, options};

enum Effect {
    /// Runs this shell code, with the action's inputs filled in.
    Runs(&'static str),
    /// The same, and then the words that this input lists as an array of JavaScript.
    RunsWith(&'static str, &'static str),
    /// Gives what it runs the variables in an input of options for `docker run`.
    HandsOn(&'static str),
    /// Publishes the files that an input lists.
    Releases(&'static str),
    /// Hands them to later jobs and to whoever downloads them.
    Uploads(&'static str),
    /// Fetches what earlier jobs uploaded.
    Downloads,
    /// Builds an image from the file and context that these inputs name.
    BuildsImage {
        file: &'static str,
    },
    Bakes,
    PushesImage,
    /// A job that logs in to a registry may leave the push to a goal or a script of any name.
    LogsIn,
    GoReleaser,
    /// Sets a variable that is not set yet to an input, whose default is given. An empty input leaves it unset.
    Sets {
        variable: &'static str,
        input: &'static str,
        default: &'static str,
    },
    /// Makes its `tags` output from the images that it is given.
    NamesImages,
    ChecksOut,
    /// Makes the toolchain that an input or the action's version names the default.
    InstallsRust,
}

const PACKS: Effect = Effect::Runs("files='${{ inputs.files || inputs.file }}'; upx $files");

const ACTIONS: &[(&str, &[Effect])] = &[
    ("actions/checkout", &[Effect::ChecksOut]),
    ("actions/download-artifact", &[Effect::Downloads]),
    ("actions/upload-artifact", &[Effect::Uploads("path")]),
    ("actions/upload-release-asset", &[Effect::Releases("asset_path")]),
    (
        "actions-rs/cargo",
        &[Effect::Runs(
            "${{ inputs.use-cross == 'true' && 'cross' || 'cargo' }} ${{ inputs.command }} ${{ inputs.args }}",
        )],
    ),
    ("actions-rs/toolchain", &[Effect::InstallsRust]),
    (
        "actions-rust-lang/setup-rust-toolchain",
        &[
            Effect::InstallsRust,
            Effect::Sets { variable: "RUSTFLAGS", input: "rustflags", default: "-D warnings" },
        ],
    ),
    (
        "addnab/docker-run-action",
        &[Effect::Runs(
            "docker run -i ${{ inputs.options }} --entrypoint=sh ${{ inputs.image }} <<'END_OF_RUN'\n${{ inputs.run }}\nEND_OF_RUN\n",
        )],
    ),
    ("clechasseur/rs-cargo", &[Effect::Runs("cargo ${{ inputs.command }} ${{ inputs.args }}")]),
    ("crazy-max/ghaction-upx", &[PACKS]),
    ("docker/bake-action", &[Effect::Bakes]),
    ("docker/build-push-action", &[Effect::BuildsImage { file: "file" }]),
    ("docker/github-builder/.github/workflows/bake.yml", &[Effect::Bakes]),
    ("docker/github-builder/.github/workflows/build.yml", &[Effect::BuildsImage { file: "file" }]),
    ("docker/login-action", &[Effect::LogsIn]),
    ("docker/metadata-action", &[Effect::NamesImages]),
    ("dtolnay/rust-toolchain", &[Effect::InstallsRust]),
    ("goreleaser/goreleaser-action", &[Effect::GoReleaser]),
    (
        "houseabsolute/actions-rust-cross",
        &[
            Effect::Runs(
                "cd ${{ inputs.working-directory || '.' }}; cargo ${{ inputs.command || 'build' }} --target ${{ inputs.target }} ${{ inputs.args }}",
            ),
            // It strips only what it builds without `cross`.
            Effect::Runs(
                "case '${{ inputs.strip }} ${{ inputs.target }}' in 'true x86_64-'*) strip ${{ inputs.working-directory || '.' }}/target/${{ inputs.target }}/*/*; esac",
            ),
        ],
    ),
    (
        "lukka/run-cmake",
        &[
            Effect::RunsWith(
                "cd $(dirname ${{ inputs.cmakeListsTxtPath || '.' }}); [ ${{ inputs.configurePreset && !inputs.configurePresetCmdString }} = true ] && cmake --preset '${{ inputs.configurePreset }}'",
                "configurePresetAdditionalArgs",
            ),
            Effect::RunsWith(
                "cd $(dirname ${{ inputs.cmakeListsTxtPath || '.' }}); [ '${{ inputs.buildPreset }}' ] && cmake --build --preset '${{ inputs.buildPreset }}'",
                "buildPresetAdditionalArgs",
            ),
        ],
    ),
    ("ncipollo/release-action", &[Effect::Releases("artifacts")]),
    ("marvinpinto/action-automatic-releases", &[Effect::Releases("files")]),
    ("nick-fields/retry", &[Effect::Runs("${{ inputs.command }}")]),
    (
        "PyO3/maturin-action",
        &[
            Effect::HandsOn("docker-options"),
            Effect::Runs(
                "cd ${{ inputs.working-directory || '.' }}; maturin ${{ inputs.command || 'build' }} ${{ inputs.target && '--target' }} ${{ inputs.target }} ${{ inputs.args }}",
            ),
        ],
    ),
    ("redhat-actions/buildah-build", &[Effect::BuildsImage { file: "containerfiles" }]),
    ("redhat-actions/push-to-registry", &[Effect::PushesImage]),
    ("shogo82148/actions-upload-release-asset", &[Effect::Releases("asset_path")]),
    ("softprops/action-gh-release", &[Effect::Releases("files")]),
    ("svenstaro/upload-release-action", &[Effect::Releases("file")]),
    ("svenstaro/upx-action", &[PACKS]),
    (
        "taiki-e/upload-rust-binary-action",
        &[
            Effect::Runs(
                "bins='${{ inputs.bin }}'; for bin in ${bins//,/ }; do named=\"$named --bin $bin\"; done; cargo build $named --profile ${{ inputs.profile || 'release' }} ${{ inputs.target && '--target' }} ${{ inputs.target }}",
            ),
            Effect::Releases("bin"),
        ],
    ),
    ("tauri-apps/tauri-action", &[Effect::Runs("tauri build")]),
];

/// Actions that other owners offer too, with the same inputs.
const FORKS: &[(&str, &str)] = &[
    ("*/bake-action", "docker/bake-action"),
    ("*/build-push-action", "docker/build-push-action"),
    ("*/docker-run-action*", "addnab/docker-run-action"),
];

fn effects(uses: &str) -> &'static [Effect] {
    let name = uses.split('@').next().unwrap_or(uses);
    let name =
        FORKS.iter().find(|(fork, _)| pattern::matches(fork, name)).map_or(name, |(_, original)| original);
    ACTIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map_or(&[], |(_, effects)| effects)
}

/// Whether a step with this action may publish, judged before anything is evaluated.
pub(super) fn may_publish(step: &Node, is_check: bool) -> bool {
    effects(step.str_at(&["uses"])).iter().any(|effect| match effect {
        Effect::Uploads(input) => {
            !is_check
                && !is_for_diagnosis(step)
                && step.str_at(&["with", input]).lines().any(may_hold_programs)
        }
        Effect::BuildsImage { .. } | Effect::Bakes => {
            SENDS_IMAGE.iter().any(|input| !matches!(step.str_at(&["with", input]), "" | "false"))
                || !step.at(&["with", "outputs"]).is_null()
                || step.text_at(&["with", "set"]).is_some_and(docker::is_sent)
        }
        Effect::GoReleaser => {
            step.str_at(&["with", "install-only"]) != "true"
                && goreleaser::publishes(step.str_at(&["with", "args"]))
        }
        Effect::Releases(_) | Effect::PushesImage => true,
        Effect::LogsIn => !is_check,
        _ => false,
    })
}

/// Whether a job fetches what other jobs uploaded, and puts files into a release.
pub(super) fn releases_uploads(steps: &[Node]) -> bool {
    let all = || steps.iter().flat_map(|step| effects(step.str_at(&["uses"])));
    all().any(|effect| matches!(effect, Effect::Downloads))
        && (all().any(|effect| matches!(effect, Effect::Releases(_)))
            || steps.iter().any(|step| step.str_at(&["run"]).contains("gh release")))
}

/// An upload that also happens after a failure, or is named for it, is evidence and no release.
fn is_for_diagnosis(step: &Node) -> bool {
    ["always()", "failure()", "cancelled()"].iter().any(|sign| step.str_at(&["if"]).contains(sign))
        || [step.str_at(&["name"]), step.str_at(&["with", "name"])].iter().any(|name| names_evidence(name))
}

/// Whether a name or path is that of a log, a report or a core dump.
pub(super) fn names_evidence(name: &str) -> bool {
    // Further in, `core` is a part of a program's name.
    let is_dump =
        |part: &str| part.split(['.', '*', ' ']).next().is_some_and(|word| word.eq_ignore_ascii_case("core"));
    is_dump(path::name(name)) || name.split(|next: char| !next.is_alphanumeric()).any(is_diagnostic)
}

fn is_diagnostic(word: &str) -> bool {
    const REPORTS: &[&str] = &[
        "coredump",
        "coredumps",
        "cores",
        "crashes",
        "digests",
        "dump",
        "dumps",
        "html",
        "junit",
        "log",
        "logs",
        "report",
        "reports",
        "results",
        "site",
    ];
    REPORTS.iter().any(|report| report.eq_ignore_ascii_case(word)) || crate::roots::is_development_file(word)
}

/// Whether an uploaded path may be a release build, and not a report or a debug build.
fn may_hold_programs(place: &str) -> bool {
    let place = place.trim();
    !place.is_empty()
        && !place.starts_with('!')
        && !crate::tools::files::is_data(place)
        && !names_evidence(place)
}

pub(super) fn listed(text: Option<&Text>) -> Vec<Text> {
    let lines = text.into_iter().flat_map(Text::lines);
    lines
        .flat_map(|line| line.split(',').map(|item| item.trim()).collect::<Vec<_>>())
        .filter(|item| !item.is_empty())
        .collect()
}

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
    /// Does what a published action does, and gives its outputs.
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
                    if !is_chosen && named.is_some_and(|name| !git::is_own_address(self.evaluator, name)) {
                        self.evaluator.remove(&folder);
                        self.evaluator.disk.hide(&folder, Hidden { at: command.at, downloaded: true });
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
