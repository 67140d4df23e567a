use fpguard_analyzer::facts::{Language, Loss};

use super::{Context, code_in};
use crate::{Finding, Remedy, Severity};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let losses = context
        .losses(&[Language::C, Language::Cxx, Language::Cgo, Language::Rust], |code| &code.unwind_tables);
    let never_made = losses.into_iter().map(|(artifact, compile, loss): (_, _, &Loss)| {
        let predicate = format!("{} is built without unwind tables", code_in(artifact, compile, loss));
        let reversed = Remedy::replace(loss, &["-fasynchronous-unwind-tables"])
            .filter(|_| compile.language != Language::Rust);
        Finding::of_loss(artifact, loss, &predicate, "")
            .with_remedies(Remedy::replace(loss, &[]).into_iter().chain(reversed))
    });
    let removed = context.strips().filter_map(|(artifact, strip)| {
        let removal = strip.unwind_tables.as_ref()?;
        let finding = Finding::about(
            artifact,
            removal.at,
            "the unwind tables are removed",
            format!("after `{}`, a profiler can't read them", removal.by),
        );
        let finding =
            finding.with_remedies([Remedy::new(format!("remove `{}`", removal.by), removal.undo.clone())]);
        Some(if strip.certain { finding } else { finding.at_most(Severity::Note) })
    });
    never_made.chain(removed).collect()
}
