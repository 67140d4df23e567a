//! The goals of a makefile that build images.

use super::start::{makefile, run_goal};
use crate::eval::{Command, Evaluator, make};
use crate::facts::Artifact;

const MAX_GOALS: usize = 32;

pub(super) fn run(evaluator: &mut Evaluator, make: &Command) {
    let goals = make::survey(evaluator, make).map(|offer| offer.image_goals).unwrap_or_default();
    for goal in goals.iter().filter(|goal| !super::is_development_file(goal)).take(MAX_GOALS) {
        run_goal(evaluator, make, Some(goal));
        evaluator.ship_checkout();
    }
    leave_to_other_goals(evaluator, make);
}

/// An image may copy a program that another goal builds. A user runs the usual goals first, and those are judged.
pub(super) fn leave_to_other_goals(evaluator: &mut Evaluator, make: &Command) {
    if evaluator.artifacts().iter().any(Artifact::is_built_outside) {
        evaluator.ship_checkout();
        let mut built = evaluator.artifacts_of_trial(|evaluator| makefile(evaluator, make, false));
        built.retain(|artifact| !artifact.compiles.is_empty());
        let is_built = |name: &str| {
            built.iter().any(|artifact| artifact.name.split([',', ' ']).any(|program| program == name))
        };
        evaluator.leave_to_caller(0, |artifact| is_built(&artifact.name));
    }
}
