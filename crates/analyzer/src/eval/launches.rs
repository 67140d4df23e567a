//! Follows a container's command to the service that it ends up running.

use std::sync::Arc;

use super::{Command, Evaluator, Interpreter};
use crate::edit::{Place, Site};
use crate::facts::{Artifact, Launch, Outcome};
use crate::source::{Gap, path};
use crate::tools::{launchers, old_runtimes, s6};

const MAX_FIXED_TOGETHER: usize = 8;

/// How well the files show that a command is the service. Only the best-seen kind counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sight {
    /// A program that is out of sight, in an image that hints at its runtime.
    Guessed,
    Seen,
}

pub(super) struct Started {
    /// `None` for a program that is neither a JVM nor Node.
    artifact: Option<Artifact>,
    sight: Sight,
    detached: bool,
    is_final: bool,
    /// The count of steps when it was started.
    time: usize,
    doubts: Vec<(Arc<Gap>, usize)>,
}

impl Started {
    /// Whether the script always waits for it, and goes on to a command under these doubts.
    fn precedes(&self, doubts: &[(Arc<Gap>, usize)]) -> bool {
        let sides = |doubts: &[(Arc<Gap>, usize)]| doubts.iter().map(|&(_, side)| side).collect::<Vec<_>>();
        !self.detached && !self.is_final && sides(&self.doubts).starts_with(&sides(doubts))
    }

    /// Unlike a launcher, the runtime itself leaves nothing running when it returns.
    fn is_runtime(&self) -> bool {
        let launches = self.artifact.iter().flat_map(|artifact| &artifact.launches);
        (launches.filter_map(|launch| launch.command.words.first()))
            .any(|program| matches!(path::name(program.as_str()), "java" | "node"))
    }
}

impl Evaluator<'_> {
    /// Whether a runtime started now would be a service.
    pub fn is_launching(&self) -> bool {
        self.launches.is_some() && !self.probing
    }

    pub fn is_in_container(&self) -> bool {
        self.is_launching() && self.image.is_some()
    }

    /// Starts a container, and gives its services. `new_variable` is where one would go.
    pub fn start(&mut self, command: &Command, new_variable: Option<Place>) -> Vec<Artifact> {
        let mut artifacts = self.with(
            |evaluator| &mut evaluator.service_env,
            new_variable,
            |evaluator| evaluator.launch(command),
        );
        let profilers = std::mem::take(&mut self.profilers);
        let agent = profilers.first().map(|first| Artifact::new(first.name.to_owned(), first.at));
        artifacts.extend(agent.map(|agent| Artifact { profilers, ..agent }));
        artifacts
    }

    /// Runs `command` as the start of a service, and gives the runtimes that it leads to.
    pub fn launch(&mut self, command: &Command) -> Vec<Artifact> {
        let outer = self.launches.replace(Vec::new());
        // A base image that is out of sight may have s6 as its entry point.
        let is_supervised = command.argv.first().is_none_or(|program| program == s6::INIT)
            && s6::start_services(self, command);
        if is_supervised {
            self.launches.iter_mut().flatten().for_each(|service| service.detached = true);
            self.run(&command.with_argv(command.argv.iter().skip(1).cloned().collect()));
        } else if command.argv.is_empty() {
            launchers::inherited_command(self, command);
        } else {
            self.run(command);
        }
        let mut started = std::mem::replace(&mut self.launches, outer).unwrap_or_default();
        let best = started.iter().map(|launch| launch.sight).max();
        started.retain(|launch| Some(launch.sight) == best);

        let condition = started.iter().find_map(|launch| launch.doubts.last()).map(|(gap, _)| gap.clone());
        let alternatives: Vec<Launch> = (started.iter().filter(|launch| !launch.detached))
            .flat_map(|launch| launch.artifact.iter().flat_map(|artifact| artifact.launches.clone()))
            .collect();
        for launch in started.iter_mut().filter(|launch| !launch.detached) {
            for launch in launch.artifact.iter_mut().flat_map(|artifact| &mut artifact.launches) {
                let runtime = launch.runtime;
                let rivals = || alternatives.iter().filter(move |other| other.runtime == runtime);
                let outcomes = std::iter::once(&*launch).chain(rivals()).map(|other| other.profiling.clone());
                let agreed = Outcome::agreed(outcomes, condition.as_ref());
                let is_choice = condition.is_some() && alternatives.len() <= MAX_FIXED_TOGETHER;
                launch.profiling = match agreed.loss().zip(is_choice.then(|| common_site(rivals())).flatten())
                {
                    Some((loss, site)) => {
                        let sites = std::iter::once(site).chain(loss.sites.iter().cloned()).collect();
                        Outcome::lost(loss.at, loss.cause.clone(), sites, loss.dead_flag.clone())
                    }
                    None => agreed,
                };
            }
        }
        started.into_iter().filter_map(|launch| launch.artifact).collect()
    }

    /// Records a service. One that the script waited for before getting here was a set-up step.
    pub fn started(&mut self, mut artifact: Option<Artifact>, sight: Sight) {
        if let Some(nameless) =
            artifact.as_mut().filter(|artifact| !artifact.name.contains(char::is_alphanumeric))
        {
            nameless.name = "a service".to_owned();
        }
        for launch in artifact.iter_mut().flat_map(|artifact| &mut artifact.launches) {
            old_runtimes::withhold_fix(self, launch);
        }
        let (false, Some(launches)) = (self.probing, &mut self.launches) else { return };
        let is_outranked =
            |earlier: &Started| earlier.sight <= sight || self.detached && earlier.is_runtime();
        launches.retain(|earlier| !is_outranked(earlier) || !earlier.precedes(&self.doubts));
        launches.push(Started {
            artifact,
            sight,
            detached: self.detached,
            is_final: false,
            time: self.steps,
            doubts: self.doubts.clone(),
        });
    }

    pub fn now(&self) -> usize {
        self.steps
    }

    pub fn has_started_since(&self, time: usize) -> bool {
        self.launches.iter().flatten().any(|launch| launch.time > time)
    }

    /// Takes back the launches since then that the script waited for.
    pub fn forget_awaited_since(&mut self, time: usize) {
        if let Some(launches) = &mut self.launches {
            launches.retain(|launch| launch.time <= time || launch.detached || launch.is_final);
        }
    }

    /// Notes that `exec`, at that time, started the latest service, so nothing that follows can make it a set-up step.
    pub fn hand_over(&mut self, time: usize) {
        let has_started = self.has_started_since(time);
        let Some(launches) = &mut self.launches else { return };
        // However little is known of that service, a runtime that ran to its end before was none.
        launches.retain(|earlier| {
            !has_started || earlier.time > time || !earlier.precedes(&self.doubts) || !earlier.is_runtime()
        });
        if let Some(latest) = launches.last_mut().filter(|latest| latest.doubts.len() >= self.doubts.len()) {
            latest.is_final = true;
        }
    }

    /// Notes that an `exec` since that time ended only a subshell.
    pub fn go_on_after(&mut self, time: usize) {
        let recent = self.launches.iter_mut().flatten().filter(|launch| launch.time > time);
        recent.for_each(|launch| launch.is_final = false);
    }

    pub fn has_made_nothing(&self) -> bool {
        self.artifacts.is_empty() && self.ledger.products.is_empty()
    }

    pub fn add_artifacts(&mut self, artifacts: Vec<Artifact>) {
        self.artifacts.extend(artifacts);
    }
}

/// Launches of which any may be the one that runs must get the flag together: each at its own best place, unless one
/// of those serves all.
fn common_site<'l>(launches: impl Iterator<Item = &'l Launch>) -> Option<Site> {
    let lists: Vec<&[Site]> =
        launches.map(|launch| Some(&launch.profiling.loss()?.sites[..])).collect::<Option<_>>()?;
    let best: Vec<&Site> = lists
        .iter()
        .map(|sites| sites.first().filter(|site| site.new_variable().is_none()))
        .collect::<Option<_>>()?;
    let serves_all = |site: &&Site| lists.iter().all(|sites| sites.contains(site));
    (!best.iter().any(serves_all)).then(|| best.into_iter().cloned().reduce(Site::and))?
}

/// Starts services side by side: none is a set-up step for another, though each may have its own.
pub(crate) fn side_by_side<'a, I: Interpreter<'a>, T>(
    interpreter: &mut I,
    items: impl IntoIterator<Item = T>,
    mut start: impl FnMut(&mut I, T),
) {
    let (outer, mut own) = (interpreter.evaluator().launches.take(), Vec::new());
    for item in items {
        interpreter.evaluator().launches = outer.as_ref().map(|_| Vec::new());
        start(interpreter, item);
        own.extend(interpreter.evaluator().launches.take().into_iter().flatten());
    }
    let evaluator = interpreter.evaluator();
    evaluator.launches = outer.map(|mut all| {
        all.retain(|earlier| own.is_empty() || !earlier.precedes(&evaluator.doubts));
        all.extend(own);
        all
    });
}
