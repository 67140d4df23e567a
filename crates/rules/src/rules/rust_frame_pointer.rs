use fpguard_analyzer::facts::{Language, Loss};

use super::Context;
use crate::{Finding, Remedy};

/// As one word, it is right in a variable, in a string and as an array's element.
const FLAG: &str = "-Cforce-frame-pointers=yes";

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let report = |(artifact, _, loss): (_, _, &Loss)| {
        let finding = Finding::of_loss(
            artifact,
            loss,
            "Rust code is built without frame pointers",
            "rustc omits them, and no flag forces them",
        );
        if loss.sites.is_empty() {
            return finding.with_help(&format!(
                "no file here can take `{FLAG}`; add it to RUSTFLAGS where this is built"
            ));
        }
        finding.with_remedies(loss.sites.iter().map(|site| Remedy::add(site, &[FLAG.into()])))
    };
    context.losses(&[Language::Rust], |code| &code.frames).into_iter().map(report).collect()
}
