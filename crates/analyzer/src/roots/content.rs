//! What a glance at a build file's text tells: that it is a template, is for another tool, or calls itself unfit for production.

use super::Start;
use crate::source::{Project, path};

/// What a package's recipe includes from OpenWrt's tree.
const OPENWRT_RULES: &[&str] = &["$(INCLUDE_DIR)/package.mk", "/luci.mk"];

/// How a CMake project takes in an SDK for microcontrollers.
const FIRMWARE_SDKS: &[&str] =
    &["find_package(Zephyr ", "find_package(Zephyr)", "include($ENV{IDF_PATH}/", "pico_sdk_init("];

/// A CMake project that is really built has some of these.
const SIGNS_OF_A_BUILD: &[&str] =
    &["_flags", "_options", "add_subdirectory", "include(", "include (", "install", "link_"];

const FOR_DEVELOPMENT: &[&str] = &[
    "development only",
    "for local development",
    "local test cluster",
    "local test environment",
    "not for production",
    "testing only",
    "used for testing",
    "used in testing",
];

pub(super) fn reason_in_content(project: &Project, file: &str, start: Start) -> Option<&'static str> {
    let has_line =
        |test: fn(&str) -> bool| project.open(file).is_some_and(|file| file.body().lines().any(test));
    match start {
        Start::Makefile | Start::MakeFragment
            if has_line(is_bsd_directive) && !has_line(|line| line.starts_with("define ")) =>
        {
            Some("for BSD make")
        }
        Start::MakeFragment
            if has_line(|line| line.trim_end() == "fi") && !has_line(|line| line.starts_with("define ")) =>
        {
            Some("shell code")
        }
        Start::Dockerfile | Start::ComposeBuilds | Start::ComposeServices | Start::Script
            if has_line(|line| line.trim_start().starts_with("<%"))
                && !has_line(|line| line.contains("<<")) =>
        {
            Some("a template")
        }
        Start::ComposeBuilds | Start::ComposeServices
            if project.open(file).is_some_and(|file| says_it_is_for_development(file.body())) =>
        {
            Some("it says that it is for development")
        }
        Start::Dockerfile
            if project.open(file).is_some_and(|file| describes_itself_as_for_tests(file.body())) =>
        {
            Some("it says that it is for development")
        }
        Start::Dockerfile
            if file.matches('/').count() > 1 && !file.contains("example") && has_line(starts_an_example) =>
        {
            Some("it starts an example")
        }
        Start::CMake if has_line(|line| FIRMWARE_SDKS.iter().any(|call| line.starts_with(call))) => {
            Some("firmware")
        }
        Start::CMake
            if project.has(&path::join(path::parent(file), "configure.ac"))
                && project.open(file).is_some_and(|file| only_lists_sources(file.body())) =>
        {
            Some("an editor's list of what Autotools builds")
        }
        Start::Makefile if has_line(|line| line.starts_with("{{")) => Some("a template"),
        Start::Script
            if has_line(|line| line.trim_start().starts_with("{{- "))
                && !has_line(|line| line.contains("<<")) =>
        {
            Some("a template")
        }
        Start::Makefile
            if has_line(|line| OPENWRT_RULES.iter().any(|rules| line.trim_end().ends_with(rules))) =>
        {
            Some("a package for OpenWrt's build")
        }
        Start::Dockerfile
            if has_line(|line| {
                ["{{", "{%", "FROM @", "@IF ", "@INCLUDE "].iter().any(|start| line.starts_with(start))
            }) && !has_line(|line| line.contains("<<")) =>
        {
            Some("a template")
        }
        Start::Dockerfile
            if path::name(file).contains(['.', '-', '_'])
                && has_line(|line| line.starts_with("RUN "))
                && !has_line(|line| {
                    line.trim_start().get(..4).is_some_and(|word| word.eq_ignore_ascii_case("from"))
                }) =>
        {
            Some("a part of a Dockerfile")
        }
        _ => None,
    }
}

/// Whether its first line is such a comment, and points to no other file.
fn says_it_is_for_development(content: &str) -> bool {
    let first = content.lines().next().unwrap_or_default().to_lowercase();
    first.starts_with('#')
        && (FOR_DEVELOPMENT.iter().any(|phrase| first.contains(phrase))
            || first.split_once("run").is_some_and(|(_, rest)| rest.contains(" locally"))
                && !first.contains("prod"))
        && ![".yml", ".yaml", " and ", " or "].iter().any(|sign| first.contains(sign))
}

/// The same for a sentence about a Dockerfile, which may stand below a licence.
fn describes_itself_as_for_tests(dockerfile: &str) -> bool {
    let comments = dockerfile.lines().take_while(|line| line.trim().is_empty() || line.starts_with('#'));
    let is_about_it =
        |line: &&str| ["# This Dockerfile ", "# This image "].iter().any(|start| line.starts_with(start));
    comments.filter(is_about_it).map(str::to_lowercase).any(|line| {
        let sentence = line.trim_end().trim_end_matches('.');
        FOR_DEVELOPMENT.iter().any(|phrase| sentence.ends_with(phrase))
            && !sentence.contains(['.', ';'])
            && ![" and ", " or ", " also "].iter().any(|sign| sentence.contains(sign))
    })
}

/// As `/netty-example.jar` and `examples/server.js` are.
fn starts_an_example(line: &str) -> bool {
    let is_example = |word: &str| {
        matches!(path::extension(word), "jar" | "js" | "mjs")
            && (path::stem(word).ends_with("-example")
                || word.split('/').any(|folder| matches!(folder, "example" | "examples")))
    };
    ["CMD ", "ENTRYPOINT "].iter().any(|keyword| line.starts_with(keyword))
        && line.split([' ', '"']).any(is_example)
}

fn only_lists_sources(cmake: &str) -> bool {
    let code = cmake.to_ascii_lowercase();
    code.contains("add_executable") && SIGNS_OF_A_BUILD.iter().all(|sign| !code.contains(sign))
}

fn is_bsd_directive(line: &str) -> bool {
    let rest = line.strip_prefix('.').unwrap_or_default().trim_start();
    ["include <", "include \"", "endif", "endfor"].iter().any(|start| rest.starts_with(start))
}
