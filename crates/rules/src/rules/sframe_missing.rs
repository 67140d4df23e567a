use fpguard_analyzer::edit::{Flag, Refuser};
use fpguard_analyzer::facts::{Artifact, Compile, Language, Loss, Outcome, Strip};

use super::{Context, code_in};
use crate::{Finding, Remedy, Severity};

const LANGUAGES: &[Language] = &[Language::C, Language::Cxx, Language::Cgo];

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let never_made = context.losses(LANGUAGES, |code| &code.sframe).into_iter().map(
        |(artifact, compile, loss): (_, &Compile, &Loss)| {
            let flag = Flag {
                word: "-Wa,--gsframe",
                guard: Some(("SFRAME", Refuser::Assembler, compile.compiler.clone())),
            };
            let predicate = format!("{} is built without SFrame", code_in(artifact, compile, loss));
            Finding::of_loss(
                artifact,
                loss,
                &predicate,
                "the assembler writes it only when given `-Wa,--gsframe`",
            )
            // Once there is a section, the linker may be the next thing to doubt.
            .with_remedies(
                loss.sites
                    .iter()
                    .map(|site| Remedy::add(site, std::slice::from_ref(&flag)).revealing("sframe-missing")),
            )
        },
    );
    never_made
        .chain(context.strips().filter_map(|(artifact, strip)| after_compiling(artifact, strip)))
        .collect()
}

fn after_compiling(artifact: &Artifact, strip: &Strip) -> Option<Finding> {
    if let Some(removal) = &strip.sframe {
        let finding = Finding::about(
            artifact,
            removal.at,
            "the `.sframe` section is removed",
            format!("`{}` does that", removal.by),
        );
        let finding =
            finding.with_remedies([Remedy::new(format!("remove `{}`", removal.by), removal.undo.clone())]);
        return Some(if strip.certain { finding } else { finding.at_most(Severity::Note) });
    }
    let compiles = artifact.compiles.iter().filter(|compile| LANGUAGES.contains(&compile.language));
    let has_sframe =
        compiles.flat_map(|compile| &compile.code).any(|code| matches!(code.sframe, Outcome::Kept));
    let option = strip.sframe_hazard.as_ref().filter(|_| has_sframe)?;
    let finding = Finding::about(
        artifact,
        option.span().unwrap_or(strip.command.at),
        "the linker may leave no usable `.sframe`",
        format!("with `{option}`, that depends on the linker"),
    );
    Some(
        finding
            .at_most(Severity::Warning)
            .with_help("GNU ld 2.40 drops it under `--gc-sections`; lld and gold don't merge it"),
    )
}
