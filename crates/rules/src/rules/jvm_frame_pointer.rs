use fpguard_analyzer::facts::{Artifact, Language, Loss, Runtime};

use super::Context;
use crate::{Finding, Remedy};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let launches = context.launch_losses(Runtime::Jvm).map(|(artifact, loss)| {
        report(artifact, loss, "the JVM starts without frame pointers", "-XX:+PreserveFramePointer")
    });
    let images = context.losses(&[Language::NativeImage], |code| &code.frames).into_iter();
    launches
        .chain(images.map(|(artifact, _, loss)| {
            report(
                artifact,
                loss,
                "the native image is built without frame pointers",
                "-H:+PreserveFramePointer",
            )
        }))
        .collect()
}

fn report(artifact: &Artifact, loss: &Loss, predicate: &str, flag: &'static str) -> Finding {
    // Every JVM that finds one of these variables prints a line about it, which some scripts parse.
    let add = loss.sites.iter().map(|site| {
        Remedy::add(site, &[flag.into()])
            .safe_if(!matches!(site.new_variable(), Some("JAVA_TOOL_OPTIONS" | "JDK_JAVA_OPTIONS")))
    });
    Finding::of_loss(artifact, loss, predicate, &format!("compiled Java code keeps none without `{flag}`"))
        .with_remedies(Remedy::replace(loss, &[flag]).map(|flip| flip.safe_if(false)))
        .with_remedies(add)
}
