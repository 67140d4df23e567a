//! Images that are places to build in, and no part of a release.

use crate::source::path;

/// An image that starts only these waits for a command.
const IDLE_STARTS: &[&str] = &["--", "-c", "-l", "bash", "dumb-init", "sh", "tini"];

const COMPILERS: &[&str] = &["build-essential", "build-base", "g++", "gcc"];

pub(crate) fn is_idle_start(word: &str) -> bool {
    IDLE_STARTS.contains(&path::name(word))
}

/// An image that starts nothing, and is named for the tools that it holds, is where others build.
pub(crate) fn is_build_environment(relative: &str, dockerfile: &str) -> bool {
    let words: Vec<String> = relative
        .to_lowercase()
        .replace("dockerfile", ".")
        .split(['/', '-', '_', '.'])
        .map(str::to_owned)
        .collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let is_plainly_so =
        has(&["authors", "buildenv", "circleci", "cross", "crossbuild", "devenv", "toolchain", "vendor"])
            || has(&["build"]) && has(&["env", "tools"])
            || compiles_in_a_volume(dockerfile);
    if !is_plainly_so
        && !has(&["android", "base", "builder", "ci", "compile", "deps", "github", "jenkins", "tools"])
    {
        return false;
    }
    let lines: Vec<String> = dockerfile.lines().map(str::to_ascii_lowercase).collect();
    let last_stage = last_stage_with_bases(&lines);
    let starts = |line: &&String| {
        let mut words = line.split(['[', ']', '"', ',', ' ']).filter(|word| !word.is_empty());
        let is_start = matches!(words.next(), Some("cmd" | "entrypoint"));
        // An init's own options stand before `--`.
        is_start
            && !(words.clone().take(1).all(is_idle_start)
                && words.rev().take_while(|word| *word != "--").all(is_idle_start))
    };
    // A project may keep the image of its service with its tools. A base may have a port too.
    let has_port = last_stage.iter().any(|line| line.starts_with("expose "));
    if !is_plainly_so && !has(&["base", "builder", "ci"]) && has_port && has(&["deps", "tools"]) {
        return false;
    }
    let has_stages = lines.iter().filter(|line| line.starts_with("from ")).count() > 1;
    let takes_a_build = has_stages
        && last_stage.iter().any(|line| {
            let mut sources = line.split(' ').filter_map(|word| word.strip_prefix("--from="));
            sources.any(|source| !source.contains(['/', ':']))
        });
    let is_equipped = has(&["builder"])
        && !has_port
        && last_stage.iter().flat_map(|line| line.split_whitespace()).any(|word| COMPILERS.contains(&word));
    !last_stage.iter().any(starts) && (is_plainly_so || is_equipped || !takes_a_build)
}

/// The lines of the last stage, and of the stages that it starts from.
fn last_stage_with_bases(lines: &[String]) -> Vec<&String> {
    let (mut found, mut wanted) = (Vec::new(), None::<&str>);
    for stage in lines.chunk_by(|_, next| !next.starts_with("from ")).rev() {
        let mut head = stage[0].split_whitespace().skip(1).filter(|word| !word.starts_with("--"));
        let (base, name) = (head.next(), head.nth(1));
        if found.is_empty()
            || name.is_some() && wanted.is_some_and(|wanted| Some(wanted) == name || wanted.starts_with('$'))
        {
            found.extend(stage);
            wanted = base;
        }
    }
    found
}

/// Whether it holds a compiler, and works in a folder that its users mount.
fn compiles_in_a_volume(dockerfile: &str) -> bool {
    let folders = |keyword: &'static str| {
        let lines = dockerfile.lines().filter_map(move |line| line.strip_prefix(keyword));
        lines.map(|folder| folder.trim_matches([' ', '[', ']', '"', '/', '\r']))
    };
    folders("VOLUME ").any(|volume| folders("WORKDIR ").next_back() == Some(volume))
        && COMPILERS.iter().any(|package| dockerfile.contains(package))
        && folders("COPY ").chain(folders("ADD ")).chain(folders("EXPOSE ")).next().is_none()
}
