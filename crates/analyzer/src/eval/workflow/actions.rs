//! Published actions that build, set flags or publish.

use super::images::SENDS_IMAGE;
use crate::source::{Text, path, pattern};
use crate::syntax::yaml::Node;
use crate::tools::{docker, goreleaser};

pub(super) enum Effect {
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

const MATURIN: &[Effect] = &[
    Effect::HandsOn("docker-options"),
    Effect::Runs(
        "cd ${{ inputs.working-directory || '.' }}; maturin ${{ inputs.command || 'build' }} ${{ inputs.target && '--target' }} ${{ inputs.target }} ${{ inputs.args }}",
    ),
];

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
    (
        "elgohr/Publish-Docker-Github-Action",
        &[
            Effect::PushesImage,
            Effect::Runs(
                "cd ${{ inputs.workdir || '.' }}; docker build -t ${{ inputs.name }} -f ${{ inputs.dockerfile || 'Dockerfile' }} \
                 ${{ inputs.buildoptions }} ${{ inputs.context || '.' }}",
            ),
        ],
    ),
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
            Effect::Runs(
                "cd $(dirname ${{ inputs.cmakeListsTxtPath || '.' }}); [ '${{ inputs.workflowPreset }}' ] && cmake --workflow --preset '${{ inputs.workflowPreset }}'",
            ),
        ],
    ),
    ("ncipollo/release-action", &[Effect::Releases("artifacts")]),
    ("marvinpinto/action-automatic-releases", &[Effect::Releases("files")]),
    ("messense/maturin-action", MATURIN),
    ("nick-fields/retry", &[Effect::Runs("${{ inputs.command }}")]),
    ("PyO3/maturin-action", MATURIN),
    ("redhat-actions/buildah-build", &[Effect::BuildsImage { file: "containerfiles" }]),
    ("redhat-actions/push-to-registry", &[Effect::PushesImage]),
    ("shogo82148/actions-upload-release-asset", &[Effect::Releases("asset_path")]),
    ("skx/github-action-publish-binaries", &[Effect::Releases("args")]),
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

pub(super) fn effects(uses: &str) -> &'static [Effect] {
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
pub(super) fn is_for_diagnosis(step: &Node) -> bool {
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
pub(super) fn may_hold_programs(place: &str) -> bool {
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
