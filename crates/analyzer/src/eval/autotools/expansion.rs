//! `configure.ac` as a shell script. Every build of a project expands it alike, so the result is kept with the file.

use std::sync::{Arc, Mutex, PoisonError};

use super::m4::{M4, Notes, without_quadrigraphs};
use crate::eval::Evaluator;
use crate::eval::disk::Content;
use crate::source::{FileId, path};
use crate::syntax::shell::{self, Script};

/// Where projects keep their own macros. A later definition wins.
const MACRO_FILES: &[&str] = &["*/m4/*.m4", "aclocal.m4", "acinclude.m4", "m4/*.m4", "config/*.m4"];
/// Macro files that come with Libtool and gettext: long, and with nothing on optimisation.
const STOCK_MACROS: &[&str] = &["lt", "lib", "gettext", "pkg", "iconv", "po.m4", "ax_cxx_compile"];

pub(super) struct Expansion {
    pub script: Script,
    pub notes: Notes,
    macro_files: Vec<Option<FileId>>,
    /// What it cost. A build that reuses it pays the same, so that no result depends on which came first.
    steps: usize,
}

#[derive(Default)]
struct Latest(Mutex<Option<Arc<Expansion>>>);

pub(super) fn expand(evaluator: &mut Evaluator, folder: &str, source: &Content) -> Arc<Expansion> {
    let mut files: Vec<String> =
        MACRO_FILES.iter().flat_map(|pattern| evaluator.glob(folder, pattern)).collect();
    files.retain(|file| !STOCK_MACROS.iter().any(|start| path::name(file).starts_with(start)));
    files.retain(|file| {
        let owner = path::join(folder, path::parent(path::parent(file)));
        owner == folder || !super::has_source(evaluator, &owner)
    });
    let mut macros: Vec<Content> =
        files.iter().filter_map(|file| evaluator.peek(&path::join(folder, file))).collect();
    macros.retain(|content| {
        content.as_str().lines().take(3).all(|line| !line.contains("generated automatically"))
    });
    let macro_files: Vec<Option<FileId>> = macros.iter().map(Content::id).collect();

    let kept: Arc<Latest> = source.file().map(|file| file.cached(Latest::default)).unwrap_or_default();
    let mut latest = kept.0.lock().unwrap_or_else(PoisonError::into_inner);
    let start = evaluator.steps;
    let mut includes_alike = |known: &Expansion| {
        let mut included = known.notes.included.iter();
        included.all(|(name, id)| evaluator.read(&path::join(folder, name)).map(|file| file.id()) == *id)
    };
    let reusable = latest.clone().filter(|known| known.macro_files == macro_files && includes_alike(known));
    evaluator.steps = start;
    if let Some(known) = reusable {
        evaluator.spend(known.steps);
        return known;
    }
    let mut m4 = M4::new(evaluator, folder);
    macros.iter().for_each(|content| drop(m4.expand(content.text())));
    let (text, notes) = (without_quadrigraphs(m4.expand(source.text())), m4.notes);
    let is_whole = evaluator.spend(text.len() / 8);
    let is_from_files =
        !macro_files.contains(&None) && notes.included.iter().all(|(_, id)| *id != Some(None));
    let fresh = Arc::new(Expansion {
        script: shell::parse(&if is_whole { text } else { Default::default() }),
        notes,
        macro_files,
        steps: evaluator.steps - start,
    });
    *latest = (is_whole && is_from_files).then(|| fresh.clone());
    fresh
}
