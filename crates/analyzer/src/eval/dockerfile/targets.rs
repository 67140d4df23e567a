//! The stages of a Dockerfile, and which of them ship.

use crate::syntax::dockerfile::{Dockerfile, Instruction};

/// Stages of these names ship, wherever they stand.
const PRODUCTION: [&str; 2] = ["production", "release"];

/// A `FROM` and the instructions after it.
pub(super) struct Section<'d> {
    pub from: &'d Instruction,
    pub name: Option<String>,
    pub body: &'d [Instruction],
}

impl Section<'_> {
    fn starts_something(&self) -> bool {
        self.body.iter().any(|instruction| matches!(instruction.keyword, "CMD" | "ENTRYPOINT"))
    }

    fn only_exports_files(&self) -> bool {
        !self.starts_something() && self.from.arguments.words().next().is_some_and(|base| base == *"scratch")
    }

    fn needs(&self, other: &Section) -> bool {
        let sources = self.body.iter().flat_map(|instruction| instruction.flag_values("from"));
        sources
            .chain(self.from.arguments.words().next())
            .any(|source| Some(source.as_str().to_lowercase()) == other.name)
    }
}

pub(super) fn sections(file: &Dockerfile) -> Vec<Section<'_>> {
    let chunks = file.instructions.chunk_by(|_, next| next.keyword != "FROM");
    let section =
        |chunk: &'_ [Instruction]| chunk[0].arguments.words().nth(2).map(|name| name.as_str().to_lowercase());
    chunks
        .filter(|chunk| chunk[0].keyword == "FROM")
        .map(|chunk| Section { from: &chunk[0], name: section(chunk), body: &chunk[1..] })
        .collect()
}

pub(super) fn choose(sections: &[Section], chosen: Option<&str>) -> Vec<usize> {
    let named = |wanted: &str| {
        sections.iter().rposition(|section| {
            section.name.as_deref().is_some_and(|name| name.eq_ignore_ascii_case(wanted))
        })
    };
    let ships =
        |index: &usize| !sections[*index].name.as_deref().is_some_and(crate::roots::is_for_development);
    if let Some(index) = chosen.and_then(named) {
        return Some(index).into_iter().filter(ships).collect();
    }
    let production: Vec<usize> = PRODUCTION.into_iter().filter_map(named).collect();
    // A stage with one of those names may be only the step that compiles for a later one.
    let only_compiles = |index: usize| {
        !sections[index].starts_something()
            && (index + 1..sections.len()).filter(ships).any(|later| sections[later].needs(&sections[index]))
    };
    let mut production: Vec<usize> = production.into_iter().filter(|&index| !only_compiles(index)).collect();
    let last = (0..sections.len()).rev().find(ships);
    if production.iter().all(|&index| sections[index].only_exports_files()) {
        production.extend(last.filter(|&last| production.is_empty() || sections[last].starts_something()));
    }
    production
}

/// Whether building these leaves out no stage that is named for production, and does any of the file's work.
pub(super) fn speak_for_the_file(sections: &[Section], chosen: &[usize]) -> bool {
    let is_left_out = |index: usize| {
        !chosen.contains(&index)
            && sections[index].name.as_deref().is_some_and(|name| PRODUCTION.contains(&name))
    };
    let only_copies = |&index: &usize| {
        sections[index].body.iter().all(|instruction| instruction.keyword != "RUN")
            && sections[..index].iter().all(|earlier| !sections[index].needs(earlier))
    };
    let by_default = choose(sections, None);
    let is_on_the_side = chosen.iter().all(only_copies) && !by_default.iter().all(only_copies);
    !chosen.is_empty() && !is_on_the_side && !by_default.into_iter().any(is_left_out)
}
