//! `COPY` and `ADD`.

use std::rc::Rc;
use std::sync::Arc;

use super::{Builder, Stage};
use crate::eval::Evaluator;
use crate::eval::disk::{Disk, Entry, Found, Hidden};
use crate::source::{Text, path, pattern};
use crate::syntax::dockerfile::{Instruction, words};
use crate::syntax::dockerignore;
use crate::syntax::json::string_array;
use crate::tools::fetch;

/// What a stage keeps here came with its base image or its packages, not from its builds.
const SYSTEM_DATA: &[&str] = &["/etc", "/lib", "/lib64", "/usr/share", "/usr/lib/ssl", "/var", "/bin"];

/// Files that builds write, and that have no extension.
const PLAIN_FILES: &[&str] = &["COMMIT", "LICENSE", "NOTICE", "RELEASE", "REVISION", "VERSION"];

/// Where `cargo install` and `go install` put a program.
const TOOL_FOLDERS: &[&str] = &["cargo/bin", "go/bin"];

pub(super) enum Origin {
    Context(Disk),
    Stage(Rc<Stage>),
    Image,
}

/// With `--parents`, the folder below which a source keeps its place: the top, or what stands before `/./`.
fn parents_kept_from(instruction: &Instruction, source: &str) -> Option<String> {
    let keeps = instruction.flags.iter().any(|flag| matches!(flag.as_str(), "--parents" | "--parents=true"));
    keeps.then(|| path::join("/", source.split_once("/./").map_or("", |(top, _)| top)))
}

/// The end of a version, as in `shop-1.0-SNAPSHOT`, is none.
fn has_file_type(path: &str) -> bool {
    path::extension(path).starts_with(char::is_alphabetic)
        || path::name(path).contains(".so.")
        || PLAIN_FILES.contains(&path::name(path))
}

impl Builder<'_, '_, '_> {
    pub(super) fn origin(&mut self, from: Option<Text>, index: usize) -> Origin {
        let Some(name) = from else { return Origin::Context(self.context.clone()) };
        match self.further_contexts.iter().find(|(own, _)| *own == name.as_str()) {
            Some((_, disk)) => Origin::Context(disk.clone()),
            None => self.stage_named(name.as_str(), index).map_or(Origin::Image, Origin::Stage),
        }
    }

    pub(super) fn copy(&mut self, stage: &mut Stage, instruction: &Instruction, index: usize) {
        let env = stage.build_env.clone();
        let written = string_array(&instruction.arguments)
            .unwrap_or_else(|| words(&instruction.arguments, self.escape));
        let Some((destination, sources)) = written.split_last() else { return };
        let destination = self.expand(destination, &env);
        let target = path::join(&stage.cwd, destination.as_str());
        let names_folder = destination.as_str().ends_with(['/', '.'])
            || sources.len() > 1
            || path::name(&target) == "bin" && sources.iter().any(|source| source.as_str().ends_with(".sh"));
        let into_folder =
            names_folder || stage.inside(self.evaluator, |evaluator| evaluator.is_folder(&target));
        for heredoc in &instruction.heredocs {
            let body = if heredoc.quoted {
                heredoc.body.clone()
            } else {
                self.expand_as(&heredoc.body, &env, false)
            };
            let file = if into_folder { path::join(&target, &heredoc.name) } else { target.clone() };
            stage.inside(self.evaluator, |evaluator| evaluator.write(&file, Entry::Written(body)));
        }
        let from = instruction.flag_values("from").next().map(|name| self.expand(&name, &env));
        let is_from_context = from.is_none();
        let origin = self.origin(from, index);
        for source in sources.iter().filter(|source| !source.as_str().starts_with("<<")) {
            let source = self.expand(source, &env);
            self.copied.extend(is_from_context.then(|| source.as_str().trim_start_matches('/').to_owned()));
            let unpacks = fetch::is_archive(source.as_str()) || source.as_str().contains(".git");
            if instruction.keyword == "ADD" && (fetch::is_url(source.as_str()) || unpacks) {
                let hidden = Hidden::new(instruction.span, fetch::is_url(source.as_str()));
                stage.disk.hide(&target, hidden);
            } else {
                self.transfer(stage, &origin, &source, &target, into_folder, instruction);
            }
        }
    }

    /// Copies what matches `source`. Of a folder, only the contents are copied.
    pub(super) fn transfer(
        &mut self,
        stage: &mut Stage,
        origin: &Origin,
        source: &Text,
        target: &str,
        into_folder: bool,
        instruction: &Instruction,
    ) {
        let mut wanted = path::join("/", source.as_str());
        let disk = match origin {
            Origin::Context(disk) => disk.clone(),
            Origin::Stage(other) => other.disk.clone(),
            Origin::Image => Default::default(),
        };
        self.evaluator.spend(disk.size() / 4);
        let found = self.evaluator.with(
            |evaluator| &mut evaluator.disk,
            disk,
            |evaluator| {
                if let Origin::Stage(other) = origin {
                    wanted = other.below_unknown_folder(evaluator, &wanted).unwrap_or(&wanted).to_owned();
                }
                let mut paths = evaluator.glob("/", &wanted);
                leave_out(evaluator, &wanted, instruction);
                if paths.is_empty() {
                    paths.push(wanted.clone());
                }
                let take = |path: String| {
                    let found = evaluator.find(&path);
                    (evaluator.disk.subtree(&evaluator.disk.resolve(&path)), path, found)
                };
                paths.into_iter().map(take).collect::<Vec<_>>()
            },
        );
        let kept_from = parents_kept_from(instruction, source.as_str());
        for (subtree, path, found) in found {
            let kept = kept_from.as_ref().and_then(|top| path::below(top, &path));
            let target = &path::join(target, kept.unwrap_or_default());
            let file = if into_folder && kept.is_none() {
                path::join(target, path::name(&path))
            } else {
                target.to_owned()
            };
            match (found, origin) {
                (Found::Here(Entry::Folder), _) => {
                    // What is handed on in a `bin` folder is no mere tool of the build.
                    for (_, id) in subtree.products("/").filter(|_| path::name(&path) == "bin") {
                        self.evaluator.ledger.fate(id).generates = false;
                    }
                    stage.inside(self.evaluator, |evaluator| evaluator.graft(subtree, target));
                    if let Origin::Stage(other) = origin {
                        self.follow_untracked(other, &path, true);
                    }
                }
                (Found::Here(entry), _) => {
                    if let Entry::Product(id) = entry {
                        self.evaluator.ledger.fate(id).chosen |= !pattern::has_wildcard(&wanted);
                        if let (Origin::Stage(other), true) =
                            (origin, self.evaluator.ledger.is_of_unseen_origin(id))
                        {
                            let is_ascribed = self.evaluator.ledger.is_ascribed(id);
                            self.follow_untracked(other, &path, is_ascribed);
                        }
                    } else if let (Origin::Stage(other), Entry::Written(text)) = (origin, &entry)
                        && text.known().is_none()
                    {
                        self.follow_untracked(other, &path, true);
                    }
                    stage.inside(self.evaluator, |evaluator| evaluator.write(&file, entry));
                }
                (missing, _) => {
                    let downloaded = matches!(origin, Origin::Image)
                        || matches!(missing, Found::Unknown(Some(Hidden { downloaded: true, .. })));
                    let hidden = Hidden {
                        at: instruction.span,
                        downloaded: downloaded
                            || matches!(origin, Origin::Stage(other) if !self.only_hands_on(other, &missing)),
                        is_assembled: match (&missing, origin) {
                            (_, Origin::Image) => false,
                            (Found::Unknown(Some(hidden)), _) => hidden.is_assembled,
                            (Found::Unknown(None), Origin::Stage(_)) => false,
                            (_, Origin::Stage(other)) => other.disk.holds_project(),
                            _ => true,
                        },
                    };
                    // Whether it is a file or a folder can't be seen.
                    let is_file = has_file_type(&path) || path::name(target) == "bin" || target == "/";
                    stage.disk.hide(if is_file { &file } else { target }, hidden);
                    if let Origin::Stage(other) = origin {
                        self.follow_untracked(other, &path, false);
                    }
                }
            }
        }
    }

    /// Whether a stage that builds nothing took this from the context itself.
    fn only_hands_on(&self, stage: &Stage, file: &Found) -> bool {
        let Found::Unknown(Some(Hidden { at, .. })) = file else { return false };
        let mut instructions = self.sections.iter().flat_map(|section| section.body.iter());
        stage.products.iter().all(|built| built.is_empty())
            && instructions.any(|instruction| instruction.span == *at && instruction.keyword == "COPY")
    }

    /// A file is taken from a stage, and what made it is not known. So any build there may be its source.
    fn follow_untracked(&mut self, other: &Stage, path: &str, partly_known: bool) {
        let is_data = SYSTEM_DATA.iter().any(|folder| path::below(folder, path).is_some())
            && !path.starts_with("/bin/");
        if is_data || crate::tools::files::is_data(path) {
            return;
        }
        let explained =
            partly_known && (other.disk.products(path).next().is_some() || !other.disk.may_hide(path));
        let ledger = &mut self.evaluator.ledger;
        let mut suspects: Vec<usize> =
            ledger.at_large(other.products.iter().flat_map(Clone::clone)).collect();
        if !explained {
            let is_tool = |place: &str| {
                TOOL_FOLDERS.iter().any(|folder| path::parent(place).ends_with(folder))
                    && !path.contains(path::name(place))
            };
            let (tools, others): (Vec<_>, Vec<_>) =
                other.disk.products("/").partition(|(place, _)| is_tool(place));
            let has_others = (others.iter().map(|(_, id)| id).chain(&suspects))
                .any(|&id| !ledger.products[id].made.silent);
            suspects.extend(
                others.into_iter().chain(tools.into_iter().filter(|_| !has_others)).map(|(_, id)| id),
            );
        }
        suspects.into_iter().for_each(|id| ledger.products[id].fate.escaped = true);
    }
}

/// Removes what `--exclude` matches in a source folder, or beside a source file.
fn leave_out(evaluator: &mut Evaluator, source: &str, instruction: &Instruction) {
    let patterns: Vec<Text> = instruction.flag_values("exclude").collect();
    if patterns.is_empty() {
        return;
    }
    let top = if evaluator.is_folder(source) { source } else { path::parent(source) };
    if evaluator.spend(patterns.len() * evaluator.disk.size()) {
        evaluator.disk.leave_out(top, &Arc::new(dockerignore::parse(&Text::join(&patterns, "\n"))));
    }
}
