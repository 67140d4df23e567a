//! What the names of files and folders tell about whether they ship.

use crate::eval::Evaluator;
use crate::source::{Text, path};

const NOT_PRODUCTION: &[&str] = &[
    ".agents",
    ".claude",
    ".clusterfuzzlite",
    ".cursor",
    ".dev",
    ".gitpod",
    ".mise-tasks",
    "__tests__",
    "archetype-resources",
    "archived",
    "attic",
    "bdd",
    "bench",
    "benches",
    "benchmark",
    "ctest",
    "cypress",
    "demo",
    "demos",
    "deprecated",
    "dev",
    "dev-assets",
    "dev-cluster",
    "dev-resources",
    "dev-scripts",
    "dev-tools",
    "dev-utils",
    "dev_utils",
    "devel",
    "develop",
    "development",
    "devkit",
    "devnet",
    "devtools",
    "doc",
    "docs",
    "documentation",
    "doxygen",
    "e2e",
    "example",
    "examples",
    "fixture",
    "fixtures",
    "fuzz",
    "fuzzer",
    "fuzzers",
    "fuzzing",
    "gitpod",
    "itest",
    "itests",
    "lint",
    "local-dev",
    "local-env",
    "local-environment",
    "localdev",
    "localenv",
    "obsolete",
    "playground",
    "playwright",
    "regression",
    "retired",
    "sample",
    "samples",
    "test",
    "testcases",
    "testcontainers",
    "testdata",
    "testfixtures",
    "testing",
    "tests",
    "testsuite",
    "tilt",
    "tutorial",
    "tutorials",
    "unittest",
    "unittests",
    "vagrant",
];
/// What stands before `test` in a word such as `integrationtest`.
const KINDS_OF_TEST: &[&str] = &["acceptance", "e2e", "functional", "int", "integration", "smoke", "system"];
/// What follows `dev` where that is short for development, and not the start of a name such as `devportal`.
const AFTER_DEV: &[&str] = &[
    "app", "base", "box", "build", "cont", "debug", "dep", "el", "env", "image", "kit", "local", "mode",
    "net", "run", "serv", "setup", "shell", "stage", "test", "tool", "watch", "work",
];
const DEVELOPMENT_ENDINGS: &[&str] =
    &["-dev", "-devel", "dev-env", "dev-environment", "dev-setup", "dev-stack"];
const VENDORED: &[&str] =
    &["bundled", "deps", "extern", "external", "externals", "node_modules", "vendor", "vendored"];
/// In any case, and with any separator.
const THIRD_PARTY: &[&str] = &["3rdparties", "3rdparty", "thirdparties", "thirdparty"];
const OTHER_PLATFORMS: &[&str] = &[
    "android",
    "apple",
    "darwin",
    "emscripten",
    "freebsd",
    "ios",
    "mac",
    "macos",
    "macosx",
    "mingw",
    "netbsd",
    "openbsd",
    "osx",
    "qnx",
    "solaris",
    "sunos",
    "termux",
    "wasm",
    "win",
    "win32",
    "win64",
    "windows",
];
/// Words in the name of a script, Dockerfile or stage that mark it as not for production.
const FOR_DEVELOPMENT: &[&str] = &[
    "asan",
    "bench",
    "bencher",
    "benches",
    "benchmark",
    "benchmarking",
    "benchmarks",
    "buildtest",
    "check",
    "clion",
    "codegen",
    "cov",
    "coverage",
    "cypress",
    "debug",
    "debugger",
    "dev",
    "devcontainer",
    "devel",
    "develop",
    "development",
    "devnet",
    "e2e",
    "example",
    "fuzz",
    "fuzztests",
    "gitpod",
    "ide",
    "interop",
    "lint",
    "loadtest",
    "msan",
    "nonrelease",
    "perftest",
    "playwright",
    "regression",
    "sample",
    "sanitizer",
    "sanitizers",
    "selftest",
    "smoke",
    "smoketest",
    "test",
    "tester",
    "testing",
    "tests",
    "travis",
    "travisci",
    "tsan",
    "ubsan",
    "unittest",
    "unittests",
    "valgrind",
    "vscode",
];
/// Words in a script's path that show a build made to be measured or inspected.
const FOR_ANALYSIS: &[&str] = &[
    "abi",
    "analysis",
    "asan",
    "coverage",
    "coverity",
    "flamegraph",
    "measure",
    "performance",
    "profile",
    "profiling",
    "sanitizer",
    "tsan",
    "valgrind",
];
/// How the name of a script ends that runs a service.
const KEPT_RUNNING: &[&str] = &["daemon", "foreground", "prod", "production", "server", "service"];
const NOT_DOCKERFILES: &[&str] = &[
    "dockerignore",
    "bak",
    "erb",
    "go",
    "ignore",
    "in",
    "j2",
    "jinja",
    "js",
    "json",
    "m4",
    "md",
    "orig",
    "py",
    "rb",
    "rs",
    "sh",
    "template",
    "tmpl",
    "tpl",
    "ts",
    "txt",
    "yaml",
    "yml",
];

fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split(['-', '_', '.'])
}

pub(crate) fn is_dockerfile(name: &str) -> bool {
    let is_kind =
        |part: &str| part.eq_ignore_ascii_case("dockerfile") || part.eq_ignore_ascii_case("containerfile");
    // As in `Dockerfile2404`.
    let name = name.trim_end_matches(|last: char| last.is_ascii_digit() && !name.contains('.'));
    (parts(name).next().is_some_and(is_kind) || parts(name).last().is_some_and(is_kind))
        && !NOT_DOCKERFILES.contains(&path::extension(name))
}

pub(crate) fn is_development_file(name: &str) -> bool {
    let is_it = |word: &str| FOR_DEVELOPMENT.iter().any(|known| known.eq_ignore_ascii_case(word));
    // The first word of `testEnv` counts too, the second of `startDevBroker`, and the last of `eventTest`.
    parts(name).any(|part| {
        let first = first_word(part);
        let second = ["Dev", "Test"].iter().find_map(|word| part[first.len()..].strip_prefix(word));
        is_it(part)
            || part.starts_with("e2e") && !part.starts_with("e2ee")
            || is_it(first)
            || !first.is_empty() && second.is_some_and(|rest| first_word(rest).is_empty())
            || part.ends_with("Dev")
            || ["IntegrationTest", "LocalTest"].iter().any(|words| part.contains(words))
            || part.trim_end_matches('s').strip_suffix("Test").is_some_and(|rest| !rest.ends_with("And"))
    })
}

/// What stands before the first capital, as `build` does in `buildServer`.
pub(crate) fn first_word(name: &str) -> &str {
    name.split(char::is_uppercase).next().unwrap_or(name)
}

pub(crate) fn is_test_framework(name: &str) -> bool {
    ["benchmark", "catch", "cmocka", "doctest", "gmock", "googletest", "gtest", "unity"]
        .iter()
        .any(|known| name.to_ascii_lowercase().contains(known))
}

/// Whether a Dockerfile stage is never a root.
pub(crate) fn is_for_development(stage: &str) -> bool {
    let is_short_for_it = |rest: &str| {
        !rest.starts_with(char::is_alphabetic) || AFTER_DEV.iter().any(|word| rest.starts_with(word))
    };
    stage.strip_prefix("dev").is_some_and(is_short_for_it)
        || stage.starts_with("test")
        || is_development_file(stage)
}

fn is_not_production(folder: &str) -> bool {
    let folder = folder.to_ascii_lowercase();
    NOT_PRODUCTION.contains(&folder.as_str())
        || folder.strip_prefix('_').is_some_and(|rest| NOT_PRODUCTION.contains(&rest))
        || folder.starts_with(".devcontainer")
        || folder.ends_with("benchmarks")
        || matches!(parts(&folder).last(), Some("example" | "mock" | "mocks"))
        || parts(&folder).any(|part| {
            matches!(part, "test" | "tester" | "testing" | "tests" | "examples" | "samples" | "demos")
                || part.ends_with("e2e")
                || part
                    .trim_end_matches('s')
                    .strip_suffix("test")
                    .is_some_and(|kind| KINDS_OF_TEST.contains(&kind))
        })
}

fn is_vendor_folder(folder: &str) -> bool {
    let letters =
        || folder.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    VENDORED.contains(&folder) || THIRD_PARTY.iter().any(|name| letters().eq(name.bytes()))
}

/// Whether a folder holds tests, examples or someone else's code.
pub(crate) fn is_aside(folder: &str) -> bool {
    is_not_production(folder) || is_vendor_folder(folder)
}

/// Why the folders on a path keep it from being a root, if they do.
pub(super) fn folder_reason(relative: &str) -> Option<&'static str> {
    path::parent(relative).split('/').enumerate().find_map(|(depth, folder)| match folder {
        // Further down, that may be a service's name.
        _ if is_not_production(folder)
            || depth == 0 && matches!(folder, "integration" | "performance" | "qa") =>
        {
            Some("among tests, examples or documentation")
        }
        _ if DEVELOPMENT_ENDINGS.iter().any(|end| {
            folder.ends_with(end) || !end.starts_with('-') && folder.contains(&format!("{end}-"))
        }) =>
        {
            Some("named for development or tests")
        }
        _ if is_vendor_folder(folder) => Some("vendored"),
        _ if is_platform_folder(folder) => Some("for another platform"),
        _ => None,
    })
}

/// The name may end in a version, as `solaris2.6` and `mingw-w64` do.
fn is_platform_folder(folder: &str) -> bool {
    let folder = folder.to_ascii_lowercase();
    OTHER_PLATFORMS.iter().filter_map(|name| folder.strip_prefix(name)).any(|version| {
        version == "-w64" || version.chars().all(|letter| letter.is_ascii_digit() || "-_.".contains(letter))
    })
}

pub(crate) fn is_for_another_platform(name: &str) -> bool {
    parts(name).any(|part| OTHER_PLATFORMS.contains(&part)) && parts(name).all(|part| part != "linux")
}

/// Whether a folder is named like an unpacked release: `name-1.2`.
pub(super) fn is_versioned(folder: &str) -> bool {
    folder.rsplit_once('-').is_some_and(|(_, version)| {
        let version = version.trim_start_matches('v');
        version.starts_with(|first: char| first.is_ascii_digit()) && version.contains('.')
            || version.len() >= 7 && version.chars().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// Whether a file is in someone else's tree. A file right in `deps/` is the project's own glue.
pub(super) fn is_vendored(relative: &str) -> bool {
    path::parent(path::parent(relative)).split('/').any(is_vendor_folder)
        || path::parent(relative).split('/').any(is_versioned)
}

impl Evaluator<'_> {
    /// Whether a source file or program is a test, an example or the like, seen from this root.
    pub fn is_test_path(&self, place: &str) -> bool {
        let in_project = self.project_path(place);
        let shown = in_project.as_deref().unwrap_or(path::name(place));
        let relative = path::ancestors(path::parent(&self.root.path))
            .find_map(|folder| path::below(folder, shown))
            .unwrap_or(shown);
        let marks_test = |part: &str| {
            matches!(part, "test" | "tests" | "unittest" | "unittests" | "fuzz" | "fuzzer" | "example")
        };
        let stem = path::stem(relative);
        path::ancestors(path::parent(relative)).map(path::name).any(is_not_production)
            || parts(stem).next().is_some_and(marks_test)
            || parts(stem).last().is_some_and(marks_test)
    }

    /// Whether this is a script that nothing calls, and that is not named for releasing.
    pub fn is_in_helper_script(&self) -> bool {
        self.root.start == super::Start::Script && self.image.is_none() && !is_for_releasing(&self.root.path)
    }

    /// A folder as reports show it: from the project's top, if it has a place there.
    pub fn shown_folder(&self, folder: &str) -> String {
        Text::from(self.project_path(folder).as_deref().unwrap_or(folder)).to_string()
    }
}

pub(super) fn builds_fuzzers(script: &str) -> bool {
    ["LIB_FUZZING_ENGINE", "FUZZING=ON", "FUZZERS=ON", "FUZZER=ON"].iter().any(|sign| script.contains(sign))
        && ["$OUT", "${OUT}", "/out"].iter().any(|folder| script.contains(folder))
}

/// Whether a script is named for installing what a build needs, or for generating code.
pub(crate) fn is_a_chore(name: &str) -> bool {
    let has = |wanted: &[&str]| parts(&name.to_lowercase()).any(|part| wanted.contains(&part));
    has(&["gen", "generate", "reformat", "setup", "bootstrap", "provision", "prerequisites", "prereqs"])
        || has(&["update"]) && has(&["bindings", "deps", "ffi", "headers", "proto", "protos"])
        || has(&["install"]) && has(&["cargo", "deps", "dependencies", "tools", "toolchain"])
}

pub(super) fn starts_service(script: &str) -> bool {
    let stem = path::stem(script).to_lowercase();
    stem.contains("entrypoint")
        || stem.starts_with("start")
        || parts(&stem).last() == Some("start")
            && !parts(&stem).any(|part| matches!(part, "post" | "pre" | "quick"))
        || matches!(stem.as_str(), "run" | "launch" | "serve")
        || stem.starts_with("run") && KEPT_RUNNING.iter().any(|end| stem.ends_with(end))
}

/// A script that starts a service may lie in the folder of a service with such a name.
pub(super) fn is_for_analysis(script: &str) -> bool {
    !starts_service(script) && script.split('/').flat_map(parts).any(|part| FOR_ANALYSIS.contains(&part))
}

pub(crate) fn is_for_releasing(script: &str) -> bool {
    const SIGNS: &[&str] = &[
        "deb",
        "deploy",
        "dist",
        "dpkg",
        "package",
        "packages",
        "packaging",
        "pkg",
        "publish",
        "release",
        "rpm",
        "static",
    ];
    script.split('/').flat_map(parts).any(|part| SIGNS.contains(&part))
}

/// For a Dockerfile or a job. Its folder may be a service's, and so may the words `analysis` and `profile`.
pub(crate) fn is_named_for_analysis(name: &str) -> bool {
    parts(path::name(name))
        .any(|part| !matches!(part, "analysis" | "profile") && FOR_ANALYSIS.contains(&part))
}

/// Narrower than `is_development_file`, for names that a release may have too.
pub(crate) fn is_named_for_tests(name: &str) -> bool {
    parts(name).any(|part| matches!(part, "e2e" | "test" | "tests"))
}

pub(super) fn is_for_mocks(name: &str) -> bool {
    parts(name).any(|part| matches!(part, "mock" | "mocked" | "mocks"))
}

pub(super) fn is_for_ci(name: &str) -> bool {
    parts(name).any(|part| part == "ci")
}

/// As `run-local.sh` is. `build-local.sh` may be how a release is built without a container.
pub(super) fn is_for_local_use(script: &str) -> bool {
    let mut words = parts(path::stem(script));
    words.next().is_some_and(|verb| !matches!(verb, "build" | "install" | "make"))
        && matches!(words.last(), Some("local" | "locally"))
        && !is_for_releasing(script)
}
