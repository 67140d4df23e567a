use fpguard_analyzer::edit::Intent;
use fpguard_analyzer::facts::RejectedFlag;

use super::Context;
use crate::{Finding, Remedy};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let report = |RejectedFlag { flag, at, by, instead }: &RejectedFlag| {
        let respell = Intent::replace(flag, instead).filter(|_| !instead.is_empty());
        Finding::new(*at, format!("`{by}` refuses `{flag}`"), "this stops it with an error").with_remedies(
            respell.map(|intent| Remedy::new(format!("write `{}`", instead.join("` `")), vec![intent])),
        )
    };
    context.root.rejected.iter().map(report).collect()
}
