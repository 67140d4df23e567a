//! The goals of a makefile that build images.

use super::names;
use super::start::{makefile, run_goal};
use crate::eval::{Command, Evaluator, make};
use crate::facts::Artifact;
use crate::source::path;

const MAX_GOALS: usize = 32;

pub(super) fn run(evaluator: &mut Evaluator, make: &Command) {
    let goals = make::survey(evaluator, make).map(|offer| offer.image_goals).unwrap_or_default();
    let mut goals: Vec<&String> = goals.iter().filter(|goal| !names::is_development_file(goal)).collect();
    let is_for_ci =
        |file: &String| names::is_dockerfile(path::name(file)) && names::is_for_ci(path::name(file));
    let (for_ci, others): (Vec<&String>, Vec<&String>) =
        goals.iter().partition(|goal| builds_image_for_ci(goal));
    if !for_ci.is_empty() && !others.is_empty() && evaluator.project.paths().iter().any(is_for_ci) {
        goals = others;
    }
    for goal in goals.into_iter().take(MAX_GOALS) {
        run_goal(evaluator, make, Some(goal));
        evaluator.ship_checkout();
    }
    // A user runs the usual goals first, and those are judged as a root of their own.
    if evaluator.artifacts().iter().any(Artifact::is_built_outside) {
        let built = programs(&evaluator.artifacts_of_trial(|evaluator| makefile(evaluator, make, false)));
        evaluator.leave_to_caller(0, |artifact| is_among(&built, &artifact.name));
    }
}

/// `ci-release` is what CI does, and `docker-ci` what it runs in.
fn builds_image_for_ci(goal: &str) -> bool {
    names::is_for_ci(goal) && !names::is_for_releasing(goal) && !goal.contains("push")
}

/// An image may copy a program that another of this root's goals has built.
pub(super) fn leave_to_other_goals(evaluator: &mut Evaluator) {
    if evaluator.artifacts().iter().any(Artifact::is_built_outside) {
        evaluator.ship_checkout();
        let built = programs(evaluator.artifacts());
        evaluator.leave_to_caller(0, |artifact| is_among(&built, &artifact.name));
    }
}

fn programs(artifacts: &[Artifact]) -> Vec<String> {
    let built = artifacts.iter().filter(|artifact| !artifact.compiles.is_empty());
    built.flat_map(|artifact| artifact.name.split([',', ' '])).map(str::to_owned).collect()
}

/// An image mostly drops the platform from a name such as `shop-linux-amd64`.
fn is_among(programs: &[String], name: &str) -> bool {
    let mut endings = programs.iter().filter_map(|program| program.strip_prefix(name));
    endings.any(|rest| rest.is_empty() || rest.get(1..).is_some_and(|rest| rest.starts_with("linux")))
}
