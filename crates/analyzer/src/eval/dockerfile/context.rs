//! The build context: which folder it is, and what `.dockerignore` keeps out.

use super::Request;
use crate::eval::disk::Disk;
use crate::eval::{CHECKOUT, Evaluator};
use crate::source::{Text, path};
use crate::syntax::dockerfile::{Dockerfile, words};
use crate::syntax::{dockerignore, json};

/// A folder with one of these is what `COPY . .` is likely to mean.
const MANIFESTS: &[&str] = &[
    "Makefile",
    "GNUmakefile",
    "CMakeLists.txt",
    "Cargo.toml",
    "go.mod",
    "package.json",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "configure.ac",
    "configure",
    "meson.build",
    "MODULE.bazel",
    "WORKSPACE",
    "pyproject.toml",
    "requirements.txt",
    "Gemfile",
];

/// What a manifest says if it can't be built without folders outside its own.
const SIGNS_OF_MEMBERS: &[(&str, &[&str])] = &[
    ("Cargo.toml", &["workspace = true", "workspace=true", "path = \"../"]),
    ("go.mod", &["=> ../"]),
    ("package.json", &["\"workspace:"]),
];

pub(super) fn open(evaluator: &mut Evaluator, request: &Request, file: &Dockerfile) -> Disk {
    let folder = request.context.clone().unwrap_or_else(|| guess(evaluator, &request.file, file));
    open_folder(evaluator, &folder, Some(format!("{}.dockerignore", request.file)))
}

pub(super) fn open_folder(evaluator: &mut Evaluator, folder: &str, own_ignore_file: Option<String>) -> Disk {
    let ignore = (own_ignore_file.into_iter().chain([path::join(folder, ".dockerignore")]))
        .find_map(|path| evaluator.read(&path))
        .map(|content| content.parsed(dockerignore::parse));
    evaluator.disk.subtree(folder).into_context(ignore)
}

/// The nearest folder, from the Dockerfile's upward, that has the most of the `COPY` sources.
fn guess(evaluator: &mut Evaluator, dockerfile: &str, file: &Dockerfile) -> String {
    let mut sources = Vec::new();
    for instruction in
        file.instructions.iter().filter(|instruction| matches!(instruction.keyword, "COPY" | "ADD"))
    {
        let mut written = json::string_array(&instruction.arguments)
            .unwrap_or_else(|| words(&instruction.arguments, file.escape));
        written.pop();
        if instruction.flag_values("from").next().is_none() {
            // `..` does not leave the context.
            let inside = |source: &Text| path::join("/", source.as_str().trim_matches('"'))[1..].to_owned();
            sources.extend(written.iter().map(inside));
        }
    }
    let copies_all = sources.iter().any(String::is_empty)
        || file.instructions.iter().any(|instruction| {
            instruction.flag_values("mount").any(|mount| mount.as_str().contains("target=."))
        });
    sources.extend(scripts_run_after_copying(file).map(str::to_owned));
    sources.retain(|source| !source.is_empty() && !source.contains('$'));
    let own = path::parent(dockerfile);
    let entered = folders_entered_after_copying(file);
    let mut best = (own, (0, false));
    for folder in path::ancestors(own).take_while(|folder| path::below(CHECKOUT, folder).is_some()) {
        let found = sources.iter().filter(|source| !evaluator.glob(folder, source).is_empty()).count();
        // A folder may hold another of its own name.
        let holds_own = entered.iter().any(|entered| {
            path::below(&path::join(folder, entered), own).is_some()
                && !evaluator.find(&path::join(own, entered)).is_here()
        });
        // In a folder for Docker's files, a makefile builds the image.
        let has_manifest = copies_all
            && (MANIFESTS.iter().filter(|name| **name != "Makefile" || path::name(folder) != "docker"))
                .any(|name| evaluator.find(&path::join(folder, name)).is_here())
            && !needs_its_workspace(evaluator, folder);
        let has_code = copies_all
            && folder == own
            && evaluator
                .list(folder)
                .iter()
                .any(|name| matches!(path::extension(name), "c" | "cc" | "cpp" | "js" | "jar"));
        let score = (found + usize::from(holds_own), has_manifest || has_code);
        if score > best.1 {
            best = (folder, score);
        }
    }
    best.0.to_owned()
}

/// `agent`, for `COPY . /src` and later `WORKDIR /src/agent`. A path in a command may be such a folder too.
fn folders_entered_after_copying(file: &Dockerfile) -> Vec<&str> {
    let (mut top, mut entered) = (None, Vec::new());
    for instruction in &file.instructions {
        let words: Vec<&str> = instruction.arguments.as_str().split_whitespace().collect();
        match (instruction.keyword, &words[..]) {
            ("FROM", _) => top = None,
            ("ADD" | "COPY", ["." | "./", place]) if instruction.flag_values("from").next().is_none() => {
                top = Some(place.trim_end_matches('/'))
            }
            ("WORKDIR", [place]) => entered
                .extend(top.and_then(|top| path::below(top, place)).filter(|inside| !inside.is_empty())),
            ("RUN", words) if top.is_some() => entered.extend(words.iter().filter(|word| {
                word.starts_with(char::is_alphanumeric) && word.trim_end_matches('/').contains('/')
            })),
            _ => {}
        }
    }
    entered
}

/// A script that runs from the working folder, right after `COPY .`, came with the rest.
fn scripts_run_after_copying(file: &Dockerfile) -> impl Iterator<Item = &str> {
    let first_words = file
        .instructions
        .iter()
        .map(|each| (each.keyword, each.arguments.as_str().split_whitespace().next().unwrap_or_default()));
    (first_words.skip_while(|first| *first != ("COPY", ".")))
        .take_while(|(keyword, _)| !matches!(*keyword, "FROM" | "WORKDIR"))
        .filter_map(|(keyword, word)| word.strip_prefix("./").filter(|_| keyword == "RUN"))
}

fn needs_its_workspace(evaluator: &mut Evaluator, folder: &str) -> bool {
    let is_top = |manifest: &str| manifest.contains("[workspace") || manifest.contains("\"workspaces\"");
    folder != CHECKOUT
        && !evaluator.find(&path::join(folder, "pnpm-workspace.yaml")).is_here()
        && SIGNS_OF_MEMBERS.iter().any(|(name, signs)| {
            evaluator.peek(&path::join(folder, name)).is_some_and(|manifest| {
                signs.iter().any(|sign| manifest.as_str().contains(sign)) && !is_top(manifest.as_str())
            })
        })
}
