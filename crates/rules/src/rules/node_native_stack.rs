use fpguard_analyzer::facts::{Loss, Runtime};

use super::Context;
use crate::{Finding, Remedy};

const FLAG: &str = "--interpreted-frames-native-stack";

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let report = |(artifact, loss): (_, &Loss)| {
        Finding::of_loss(
            artifact,
            loss,
            "Node shows all interpreted functions as one frame name",
            &format!("this starts without `{FLAG}`"),
        )
        .with_help("names also need a perf map: `--perf-basic-prof-only-functions`, and a writable /tmp")
        .with_remedies(Remedy::replace(loss, &[FLAG]).map(|flip| flip.safe_if(false)))
        .with_remedies(loss.sites.iter().map(|site| Remedy::add(site, &[FLAG.into()])))
    };
    context.launch_losses(Runtime::Node).map(report).collect()
}
