use fpguard_analyzer::facts::SframeFault;

use super::Context;
use crate::Finding;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    context.each_sampler(|sampler| {
        let (at, fault) = sampler.sframe_fault?;
        let (lack, label) = match fault {
            SframeFault::NoMagic => ("without checking its magic, 0xdee2", "the first use"),
            SframeFault::NoVersion => {
                ("without checking its version, on which the layout depends", "the first use")
            }
            SframeFault::WrongMagic => ("with the wrong magic", "this is not 0xdee2"),
        };
        Some(Finding::new(at, format!("SFrame is read {lack}"), label))
    })
}
