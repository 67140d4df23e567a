use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    context.each_sampler(|sampler| {
        Some(Finding::new(
            sampler.kernel_stack_only?,
            format!("{}: only kernel stacks are taken", sampler.name),
            "no call passes `BPF_F_USER_STACK`",
        ))
    })
}
