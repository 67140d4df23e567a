//! Finds the project around each named path, and reads its settings.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use fpguard_analyzer::{Files, MAX_FILE_BYTES, Project, Span};
use fpguard_rules::Settings;

use crate::args::Scope;
use crate::walk::{list, relative};
use crate::{Failure, config};

pub struct Workspace {
    pub top: PathBuf,
    pub project: Project,
    pub settings: Settings,
    working_folder: PathBuf,
}

/// Where something is, as the user would type it.
#[derive(serde::Serialize)]
pub struct Position {
    pub path: String,
    pub line: usize,
    pub column: usize,
}

struct Folder(PathBuf);

impl Files for Folder {
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        let read = File::open(self.0.join(path))
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(|error| error.kind().to_string())
    }
}

pub fn open(scope: &Scope) -> Result<Vec<Workspace>, Failure> {
    let failure = |path: &Path, error: std::io::Error| {
        Failure::Message(format!("can't open {}: {}", path.display(), error.kind()))
    };
    let working_folder =
        fs::canonicalize(".").map_err(|error| failure(Path::new("the working folder"), error))?;
    let mut projects: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
    for named in &scope.paths {
        let path = fs::canonicalize(named).map_err(|error| failure(named, error))?;
        let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        fs::read_dir(folder).map_err(|error| failure(named, error))?;
        let is_top =
            |above: &&Path| [config::FILE_NAME, ".git"].iter().any(|marker| above.join(marker).exists());
        // A file outside any project still has the working folder as its context, if it lies below that.
        let fallback =
            if path.is_file() && path.starts_with(&working_folder) { &working_folder } else { folder };
        let top = folder.ancestors().find(is_top).unwrap_or(fallback);
        projects.entry(top.to_owned()).or_default().extend(relative(top, &path));
    }
    let workspace = |(top, named): (PathBuf, Vec<String>)| {
        let project = Project::new(Folder(top.clone()), list(&top, &named));
        let mut workspace =
            Workspace { top, project, settings: Settings::default(), working_folder: working_folder.clone() };
        if let Some(file) = workspace.project.open(config::FILE_NAME) {
            workspace.settings = config::read(&file).map_err(|mistake| {
                Failure::Message(format!("{}:{mistake}", workspace.show(config::FILE_NAME)))
            })?;
        }
        workspace.settings.named = named;
        workspace.settings.strategy = scope.strategy.unwrap_or(workspace.settings.strategy);
        workspace.settings.has_chosen_strategy |= scope.strategy.is_some();
        Ok(workspace)
    };
    projects.into_iter().map(workspace).collect()
}

impl Workspace {
    /// A project path, relative to the working folder.
    pub fn show(&self, path: &str) -> String {
        let target = self.top.join(path);
        let shared = target
            .components()
            .zip(self.working_folder.components())
            .take_while(|(ours, theirs)| ours == theirs)
            .count();
        let up = self.working_folder.components().skip(shared).map(|_| Component::ParentDir);
        up.chain(target.components().skip(shared))
            .map(|part| part.as_os_str().to_string_lossy())
            .collect::<Vec<_>>()
            .join("/")
    }

    pub fn position(&self, span: Span) -> Position {
        let file = self.project.file(span.file);
        let (line, column) = file.position(span.range().start);
        Position { path: self.show(file.path()), line, column }
    }
}

impl std::fmt::Display for Position {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", crate::output::plain(&self.path), self.line)
    }
}
