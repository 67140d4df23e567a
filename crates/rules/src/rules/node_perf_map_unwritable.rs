use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let launches = context
        .root
        .artifacts
        .iter()
        .flat_map(|artifact| artifact.launches.iter().map(move |launch| (artifact, launch)));
    launches
        .filter_map(|(artifact, launch)| {
            let (flag, read_only) = launch.unwritable_perf_map?;
            let finding = Finding::about(
                artifact,
                read_only,
                "Node aborts at start, because it can't write its perf map",
                "this makes the root read-only, and no volume makes /tmp writable",
            );
            Some(
                finding
                    .with_step(flag, "this option writes the map")
                    .with_help("mount an `emptyDir` or a `tmpfs` at /tmp"),
            )
        })
        .collect()
}
