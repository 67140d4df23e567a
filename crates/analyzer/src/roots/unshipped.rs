//! Why a build file is no root, judged by its place, its name and a glance at its content.

use super::bundled::{self, Bundled};
use super::candidates::builds_images;
use super::content::reason_in_content;
use super::{Request, Start, names};
use crate::eval::helm;
use crate::eval::make::DEFAULT_NAMES;
use crate::source::{Project, path};

pub(super) fn reason_to_pass(
    project: &Project,
    request: &Request,
    file: &str,
    start: Start,
    is_named: bool,
    bundled: &Bundled,
) -> Option<&'static str> {
    let relative = request
        .named
        .iter()
        .filter_map(|named| path::below(named, file))
        .min_by_key(|rest| rest.len())
        .unwrap_or(file);
    if (request.is_excluded)(file) {
        Some("excluded by the config")
    } else if is_named {
        None
    } else {
        own_reason(project, file, relative, start, bundled)
    }
}

/// `relative` is the part of its path beneath the folder that is checked.
fn own_reason(
    project: &Project,
    file: &str,
    relative: &str,
    start: Start,
    bundled: &Bundled,
) -> Option<&'static str> {
    let name = path::name(file);
    let mut preferred = DEFAULT_NAMES.iter().take_while(|other| **other != name);
    if let Some(why) = names::folder_reason(relative) {
        Some(why)
    } else if start == Start::ProfilerSource {
        // BPF code often has a licence of its own, so only names tell that code is someone else's.
        (names::is_vendored(relative) || names::is_development_file(name)).then_some("vendored, or a test")
    } else if bundled.holds(
        project,
        path::parent(file),
        file[..file.len() - relative.len()].trim_end_matches('/'),
    ) {
        Some("vendored")
    } else if matches!(start, Start::CMake | Start::Makefile | Start::Autotools | Start::Meson)
        && bundled::is_in_sys_crate(project, file)
    {
        Some("C that a crate's build script compiles")
    } else if start == Start::CMake && is_flutter_runner(project, file) {
        Some("the desktop shell that Flutter generates")
    } else if start == Start::Manifest && is_expected_output(project, file) {
        Some("what a test expects")
    } else if start == Start::ComposeServices && is_local_stack(relative)
        || start == Start::Dockerfile && is_local_variant(project, file)
        || start == Start::Script && names::is_for_local_use(name) && !builds_images(project, file)
    {
        Some("for a developer's own machine")
    } else if start == Start::ComposeServices && serves_tests(project, file) {
        Some("it sets up what tests need")
    } else if start == Start::Dockerfile
        && project.open(file).is_some_and(|content| super::is_build_environment(relative, content.body()))
    {
        Some("a build environment")
    } else if (start.deploys() || matches!(start, Start::Dockerfile | Start::GoModule | Start::Cargo))
        && (file.starts_with(".github/") || file.starts_with(".ci/"))
        || matches!(start, Start::Dockerfile | Start::ComposeServices) && names::is_for_ci(name)
        || start == Start::ComposeServices && file.to_ascii_lowercase().starts_with("ci/")
    {
        Some("for CI")
    } else if start == Start::Script && names::is_a_chore(name) && !builds_images(project, file) {
        Some("it prepares for a build")
    } else if start == Start::MakeFragment && path::name(path::parent(file)).starts_with("template")
        || is_in_project_template(project, file, relative)
    {
        Some("a template")
    } else if start == Start::Script && names::is_for_analysis(relative) && !builds_images(project, file)
        || start == Start::Dockerfile && names::is_named_for_analysis(file)
    {
        Some("it builds for measurement or analysis")
    } else if start == Start::Script && names::is_for_another_platform(name) {
        Some("for another platform")
    } else if start == Start::Script
        && project.open(file).is_some_and(|script| names::builds_fuzzers(script.content()))
    {
        Some("it builds fuzzers")
    } else if names::is_development_file(name) && start != Start::Workflow
        || start == Start::Script && name.starts_with("verify")
    {
        Some("named for development or tests")
    } else if let Some(why) = reason_in_content(project, file, start) {
        Some(why)
    } else if start == Start::Makefile
        && preferred.any(|other| project.has(&path::join(path::parent(file), other)))
    {
        Some("make reads another makefile in that folder")
    } else {
        None
    }
}

/// Whether a file that a command takes for a Compose file looks like one that ships. As with a Dockerfile, a call of an
/// excluded one is still followed.
pub(crate) fn is_compose_root(project: &Project, file: &str) -> bool {
    own_reason(project, file, file, Start::ComposeServices, &Bundled::default()).is_none()
}

fn is_local_stack(file: &str) -> bool {
    path::parent(file).split('/').any(|folder| folder == "local")
        && !file.contains("usr/local/")
        && !file.contains("prod")
}

fn is_local_variant(project: &Project, dockerfile: &str) -> bool {
    let is_local = |name: &str| path::extension(name) == "local";
    is_local(dockerfile)
        && project.names_in(path::parent(dockerfile)).iter().any(|other| {
            names::is_dockerfile(other)
                && !is_local(other)
                && !names::is_development_file(other)
                && !names::is_for_ci(other)
        })
}

/// A chart's `ci` holds the values that it is tested with, and what they render.
fn is_expected_output(project: &Project, file: &str) -> bool {
    let folder = path::parent(file);
    file.split(['/', '.']).any(|part| part == "golden") && !file.contains("prod")
        || path::name(folder) == "ci" && project.has(&path::join(path::parent(folder), helm::MANIFEST))
}

fn is_flutter_runner(project: &Project, file: &str) -> bool {
    path::ancestors(path::parent(file)).any(|folder| {
        path::name(folder) == "linux" && project.has(&path::join(path::parent(folder), "pubspec.yaml"))
    })
}

/// Whether a folder beneath the one that is checked is there to generate new projects from.
fn is_in_project_template(project: &Project, file: &str, relative: &str) -> bool {
    let mut folders = path::ancestors(path::parent(file)).take(relative.matches('/').count());
    relative.contains("{{") || folders.any(|folder| project.has(&path::join(folder, "cargo-generate.toml")))
}

pub(super) fn may_run_compose(file: &str) -> bool {
    match path::extension(file) {
        "go" | "js" | "md" | "py" | "rs" | "ts" => names::is_development_file(path::name(file)),
        extension => extension == "sh",
    }
}

/// Whether a Compose file is named for integration tests or mocks, or only tests in its folder run Compose.
fn serves_tests(project: &Project, file: &str) -> bool {
    let folder = path::parent(file);
    let runs_compose = |script: &&String| {
        path::parent(script) == folder
            && may_run_compose(script)
            && project.open(script).is_some_and(|script| {
                ["docker compose", "docker-compose ", "\"docker\", \"compose\""]
                    .iter()
                    .any(|call| script.content().contains(call))
            })
    };
    // At the top, the same file tends to serve users too.
    let scripts = if folder.is_empty() { &[] } else { project.paths_below(folder) };
    let mut callers = scripts.iter().filter(runs_compose).peekable();
    let qualifier =
        path::stem(file).rsplit("compose").next().unwrap_or_default().trim_start_matches(['-', '_', '.']);
    let is_kept_running = || project.open(file).is_some_and(|file| file.content().contains("restart:"));
    qualifier == "integration"
        || names::is_for_mocks(qualifier)
        || callers.peek().is_some()
            && !is_kept_running()
            && callers.all(|script| names::is_development_file(path::name(script)))
}
