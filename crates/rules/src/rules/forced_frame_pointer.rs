use super::{C_FAMILY, Context};
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let forced = context.compiles(C_FAMILY).filter_map(|(artifact, compile)| {
        Some((artifact, compile.code.iter().find_map(|code| code.forced_frames)?))
    });
    let report = |(artifact, at)| {
        Finding::about(
            artifact,
            at,
            "frame pointers are forced, though SFrame does not need them",
            "this keeps them",
        )
        .with_help("only a benchmark can tell whether they cost anything, and `perf -g` still needs them")
    };
    forced.map(report).collect()
}
