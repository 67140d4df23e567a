//! Finds the project around each named path, and reads its settings.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use fpguard_analyzer::{Files, Listing, MAX_FILE_BYTES, Project, Span};
use fpguard_rules::{RULES, Settings, Strategy};

use crate::args::{Choices, Rules, Scope};
use crate::walk::{list, relative};
use crate::{Failure, config};

pub struct Workspace {
    pub top: PathBuf,
    pub project: Project,
    pub settings: Settings,
    /// The file that came through standard input.
    pub piped: Option<String>,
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
        let read = File::open(self.0.join(path)).and_then(|file| {
            let length = file.metadata()?.len().min(MAX_FILE_BYTES as u64 + 1);
            bytes.reserve_exact(length as usize + 1);
            file.take(length).read_to_end(&mut bytes)
        });
        read.map(|_| bytes).map_err(|error| error.kind().to_string())
    }

    fn would_ignore(&self, path: &str) -> bool {
        crate::walk::is_ignored(&self.0, path)
    }
}

/// The path with its links resolved, as far as it exists.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    let existing = absolute.ancestors().find(|above| above.exists()).unwrap_or(&absolute);
    Ok(fs::canonicalize(existing)?
        .components()
        .chain(absolute.components().skip(existing.components().count()))
        .collect())
}

pub fn top_above(folder: &Path) -> Option<&Path> {
    folder
        .ancestors()
        .find(|above| [config::FILE_NAME, ".git"].iter().any(|marker| above.join(marker).exists()))
}

pub fn cannot_open(path: &Path, error: &io::Error) -> Failure {
    Failure::Message(format!("can't open {}: {}", path.display(), error.kind()))
}

pub fn working_folder() -> Result<PathBuf, Failure> {
    fs::canonicalize(".").map_err(|error| cannot_open(Path::new("the working folder"), &error))
}

pub fn open(scope: &Scope) -> Result<Vec<Workspace>, Failure> {
    let working_folder = working_folder()?;
    let piped = scope
        .stdin_filename
        .as_ref()
        .map(|named| real_path(named).map_err(|error| cannot_open(named, &error)))
        .transpose()?;
    let mut paths: Vec<PathBuf> = piped.iter().cloned().collect();
    for named in scope.paths.iter().filter(|named| piped.is_none() || named.as_os_str() != "-") {
        let path = fs::canonicalize(named).map_err(|error| cannot_open(named, &error))?;
        path.is_dir().then(|| fs::read_dir(&path)).transpose().map_err(|error| cannot_open(named, &error))?;
        paths.push(path);
    }
    paths.extend(paths.is_empty().then(|| working_folder.clone()));
    let mut projects: BTreeMap<&Path, Vec<String>> = BTreeMap::new();
    for path in &paths {
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        // A file outside any project still has the working folder as its context, if it lies below that.
        let top = top_above(folder).unwrap_or(if !path.is_dir() && path.starts_with(&working_folder) {
            &working_folder
        } else {
            folder
        });
        projects.entry(top).or_default().extend(relative(top, path));
    }
    let mut input = Vec::new();
    piped.iter().try_for_each(|path| {
        io::stdin()
            .take(MAX_FILE_BYTES as u64 + 1)
            .read_to_end(&mut input)
            .map(drop)
            .map_err(|error| cannot_open(path, &error))
    })?;
    let workspace = |(top, named): (&Path, Vec<String>)| {
        let piped = piped.as_ref().and_then(|path| relative(top, path)).filter(|path| named.contains(path));
        let mut listing = list(top, &named);
        listing.files.extend(piped.clone().filter(|path| !listing.files.contains(path)));
        let buffers = piped.iter().map(|path| (path.clone(), input.clone())).collect();
        let mut workspace =
            Workspace { piped, ..Workspace::new(top, &working_folder, named, listing, buffers)? };
        scope.choices.apply(&mut workspace.settings);
        Ok(workspace)
    };
    projects.into_iter().map(workspace).collect()
}

impl Choices {
    pub fn apply(&self, settings: &mut Settings) {
        settings.strategy = self.strategy.unwrap_or(settings.strategy);
        settings.has_chosen_strategy |= self.strategy.is_some();
        settings.honours_ignores = !self.no_ignores;
        for rule in RULES {
            let is_among = |lists: &[Rules]| lists.iter().any(|rules| rules.0.contains(&rule.name));
            if is_among(&self.ignore) || !self.select.is_empty() && !is_among(&self.select) {
                settings.severities.insert(rule.name, None);
            } else if settings.severity(rule).is_none()
                && self.select.iter().any(|rules| rules.0 == [rule.name])
            {
                settings
                    .severities
                    .insert(rule.name, Strategy::ALL.into_iter().find_map(|strategy| rule.default(strategy)));
            }
        }
    }
}

impl Workspace {
    /// `buffers` stand in for what is on the disk.
    pub fn new(
        top: &Path,
        working_folder: &Path,
        named: Vec<String>,
        listing: Listing,
        buffers: Vec<(String, Vec<u8>)>,
    ) -> Result<Self, Failure> {
        let mut project = Project::new(Folder(top.to_owned()), listing);
        buffers.into_iter().for_each(|(path, bytes)| project.set(&path, bytes));
        let mut workspace = Workspace {
            top: top.to_owned(),
            project,
            settings: Settings::default(),
            piped: None,
            working_folder: working_folder.to_owned(),
        };
        if let Some(file) = workspace.project.open(config::FILE_NAME) {
            workspace.settings = config::read(&file).map_err(|mistake| {
                Failure::Message(format!("{}:{mistake}", workspace.show(config::FILE_NAME)))
            })?;
        }
        workspace.settings.named = named;
        Ok(workspace)
    }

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
