use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    context.each_sampler(|sampler| {
        let finding = Finding::new(
            sampler.dwarf_interpreter?,
            "sampling code evaluates DWARF in the kernel".to_owned(),
            "this decodes it, for every frame",
        );
        Some(finding.with_help("turn it into a table in user space, and look rows up"))
    })
}
