use fpguard_analyzer::facts::{Artifact, Strip};

use super::Context;
use crate::{Finding, Remedy, Severity, Strategy};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let is_accepted = |strip: &Strip| {
        strip.debug_file_kept || strip.names_sframe && context.settings.strategy == Strategy::Sframe
    };
    context
        .strips()
        .filter(|(_, strip)| !is_accepted(strip))
        .filter_map(|(artifact, strip)| report(artifact, strip))
        .collect()
}

fn report(artifact: &Artifact, strip: &Strip) -> Option<Finding> {
    let removal = strip.symbols.as_ref()?;
    let has_name = strip.binary.contains(char::is_alphanumeric);
    let subject = if has_name { format!("`{}`", strip.binary) } else { "a binary".to_owned() };
    let finding = Finding {
        message: format!("{subject} loses its symbol table, so its frames have no names"),
        // A recipe for a download often strips a dozen of its programs, a line each.
        is_unseen: !artifact.has_own_code,
        ..Finding::about(artifact, removal.at, "", format!("`{}` removes `.symtab`", removal.by))
    };
    if artifact.strips.iter().any(|later| later.packs && later.binary == strip.binary) {
        let severity = if strip.of_go || !strip.certain { Severity::Note } else { finding.severity };
        return Some(
            finding
                .at_most(severity)
                .with_help("the binary is packed as well, which would hide the names anyway"),
        );
    }
    let finding = finding.with_remedies([Remedy::new("strip debug information only", removal.undo.clone())]);
    Some(match strip {
        Strip { of_go: true, .. } => finding
            .at_most(Severity::Note)
            .with_help("profilers that read Go's own function table still get names; perf does not"),
        Strip { certain: false, .. } => {
            finding.at_most(Severity::Note).with_help("this depends on a condition that could not be decided")
        }
        _ => finding.with_help(
            "to ship a small binary and keep the names, first save them with `objcopy --only-keep-debug`",
        ),
    })
}
