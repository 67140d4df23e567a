//! The evaluator: one world in which the interpreters of all formats run, meeting at [`Evaluator::run`].

pub(crate) mod autotools;
pub(crate) mod bake;
pub(crate) mod bazel;
mod calls;
pub(crate) mod cmake;
mod command;
mod dead_flags;
pub(crate) mod deploy;
pub(crate) mod disk;
mod dispatch;
pub(crate) mod dockerfile;
pub(crate) mod helm;
pub(crate) mod just;
mod launches;
pub(crate) mod ledger;
pub(crate) mod machine;
pub(crate) mod make;
pub(crate) mod npm;
pub(crate) mod shell;
mod shipping;
pub(crate) mod workflow;

use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

pub(crate) use command::{Command, Env, Exit, Status, holds_flags};
pub(crate) use launches::{Sight, side_by_side};

use crate::edit::{Place, Site};
use crate::facts::{Arch, Artifact, Language, Problem, Profiler, RejectedFlag, Root};
use crate::source::{FileId, Gap, Project, Span, Text, path};
use crate::syntax::SyntaxError;
use crate::tools::identity::Identity;
use crate::tools::images::Image;

/// Where the project lies when it is built outside an image.
pub(crate) const CHECKOUT: &str = "/checkout";
/// Steps for one root on one architecture. A step is a command, an expansion, or 64 bytes of text.
const MAX_STEPS: usize = 6_000_000;
/// About a millisecond's worth.
const STEPS_BETWEEN_STOPS: usize = 4096;
/// Calls, includes and expansions inside one another.
const MAX_DEPTH: usize = 1000;
/// A recipe may call make for its own target, with a variable that tells the calls apart.
const MAX_RETURNS: usize = 3;

/// The line that answers for flags which a build system supplies by itself.
pub(crate) struct FlagHome {
    pub at: Span,
    pub sites: Vec<Site>,
    /// Whether it is the better place even when the deciding option is written somewhere.
    pub preferred: bool,
    /// Set if the code's own build is out of sight; the phrase names it.
    pub unseen: Option<String>,
}

/// What the evaluators of all roots have in common, for one state of a project's files.
#[derive(Default)]
pub(crate) struct Shared<'s> {
    pub images: dockerfile::SharedImages,
    pub identity: OnceLock<Identity>,
    /// Once this says so, the results are of no use.
    pub should_stop: Option<&'s (dyn Fn() -> bool + Sync)>,
}

pub(crate) struct Evaluator<'a> {
    pub project: &'a Project,
    pub root: &'a mut Root,
    pub machine: machine::Machine<'a>,
    pub disk: disk::Disk,
    pub ledger: ledger::Ledger,
    /// The base of the image that commands run in, if they run in one.
    pub image: Option<Rc<Image>>,
    /// Set while the command that starts a service is followed.
    launches: Option<Vec<launches::Started>>,
    /// Where a new variable for the service would go.
    pub service_env: Option<Place>,
    /// What the manifest allows the container that is being started.
    pub confinement: deploy::Confinement,
    latest_image: Option<deploy::LatestImage>,
    /// The profiling agents that it has started.
    pub profilers: Vec<Profiler>,
    pub published: workflow::Published,
    /// The names of the uploads that jobs have made after building something.
    pub uploaded_builds: Vec<String>,
    pub local_images: dockerfile::LocalImages,
    /// For a default that stands in no file, by the place that it is ascribed to: where it can be replaced.
    pub default_sites: Vec<(Span, Site)>,
    /// Set while a generator's commands run: where its flags are best edited.
    pub flag_home: Option<Rc<FlagHome>>,
    /// The same for all code of a language that is compiled below a configured folder.
    pub folder_homes: Vec<(String, Language, Rc<FlagHome>)>,
    /// The make variables that lately expanded to a compiler, each with that word.
    pub compiler_variables: Vec<(String, Text)>,
    pub latest_judgement: Option<crate::tools::cc::Judgement>,
    /// Set inside `$(...)`, where a compiler call is a question and no build.
    pub probing: bool,
    /// Set while a command's job is to write a file for the build.
    pub generating: bool,
    /// Set once a goal for releases has built something, so that other goals may be for development.
    pub has_released: bool,
    /// Set once a helper script has cloned the project. What it tries out there says nothing of releases.
    pub has_trial_clone: bool,
    /// Set from a Dockerfile's `RUN` until its shell starts.
    is_starting_step: bool,
    /// The options of a shell's command line, until it starts.
    shell_options: Vec<Text>,
    /// The bodies of all functions that `export -f` has named.
    exported_functions: shell::Functions,
    pub dialect: shell::Dialect,
    /// Set inside a recipe that is also run by a shell of Windows.
    pub has_windows_shell: bool,
    /// Set inside a job whose system has an assembler from before SFrame.
    pub has_old_runner: bool,
    /// The variables of a container whose supervisor keeps them from its services.
    pub container_env: Option<Env>,
    /// Set inside a command that the script does not wait for.
    pub detached: bool,
    /// The undecided conditions that the current command is under, each with the side taken.
    doubts: Vec<(Arc<Gap>, usize)>,
    /// The scripts and recipes being run, each with what it was given.
    running: Vec<String>,
    /// What patterns match where the checkout is untouched, by working folder and pattern.
    project_globs: FxHashMap<(String, String), Vec<String>>,
    shadowed: Vec<dead_flags::Shadowed>,
    artifacts: Vec<Artifact>,
    shared: &'a Shared<'a>,
    /// Whether commands are recorded, so that a fix can be checked.
    pub transcribe: bool,
    steps: usize,
    next_stop: usize,
    depth: usize,
    position: Span,
    exhausted: Option<Arc<Gap>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        project: &'a Project,
        root: &'a mut Root,
        machine: machine::Machine<'a>,
        shared: &'a Shared<'a>,
        at: Span,
        transcribe: bool,
    ) -> Self {
        Self {
            project,
            shared,
            root,
            machine,
            disk: disk::Disk::with_project(CHECKOUT),
            ledger: ledger::Ledger::default(),
            image: None,
            launches: None,
            service_env: None,
            confinement: deploy::Confinement::default(),
            latest_image: None,
            profilers: Vec::new(),
            published: workflow::Published::default(),
            uploaded_builds: Vec::new(),
            local_images: dockerfile::LocalImages::default(),
            default_sites: Vec::new(),
            flag_home: None,
            folder_homes: Vec::new(),
            compiler_variables: Vec::new(),
            latest_judgement: None,
            probing: false,
            generating: false,
            has_released: false,
            has_trial_clone: false,
            is_starting_step: false,
            shell_options: Vec::new(),
            exported_functions: shell::Functions::new(),
            dialect: shell::Dialect::Bash,
            has_windows_shell: false,
            has_old_runner: false,
            container_env: None,
            detached: false,
            doubts: Vec::new(),
            running: Vec::new(),
            project_globs: FxHashMap::default(),
            shadowed: Vec::new(),
            artifacts: Vec::new(),
            transcribe,
            steps: 0,
            next_stop: 0,
            depth: 0,
            position: at,
            exhausted: None,
        }
    }

    /// What ships, and whether another architecture might give other commands.
    pub fn finish(mut self) -> (Vec<Artifact>, bool) {
        self.ship_checkout();
        self.root.steps += self.steps;
        self.local_images.drop_tools(self.root, &mut self.artifacts);
        if let Some(gap) = self.exhausted.take() {
            let mut unfinished = Artifact::new(self.root.path.clone(), self.position);
            unfinished.gaps.push(gap);
            self.artifacts.push(unfinished);
        }
        let (only, looked): (Arch, bool) = self.machine.looked_at();
        for compile in self.artifacts.iter_mut().flat_map(|artifact| &mut artifact.compiles) {
            compile.code.retain(|code| !looked || compile.pinned || code.arch == only);
        }
        (self.artifacts, looked)
    }

    /// Charges steps to the budget. Once this says no, every interpreter returns at once.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        if self.steps > self.next_stop {
            self.take_stock();
        }
        self.exhausted.is_none()
    }

    #[cold]
    fn take_stock(&mut self) {
        self.next_stop = MAX_STEPS.min(self.steps + STEPS_BETWEEN_STOPS);
        if self.steps > MAX_STEPS || self.shared.should_stop.is_some_and(|should_stop| should_stop()) {
            self.give_up(&format!("more than {MAX_STEPS} steps"));
        }
    }

    pub fn spend_on(&mut self, text: &Text) -> bool {
        self.spend(if text.len() > crate::source::MAX_TEXT_BYTES { MAX_STEPS } else { text.steps() })
    }

    /// Charges for what was added to a text in place.
    pub fn spend_on_growth<'t>(&mut self, whole: &Text, added: impl IntoIterator<Item = &'t Text>) -> bool {
        let is_too_long = whole.len() > crate::source::MAX_TEXT_BYTES;
        self.spend(if is_too_long { MAX_STEPS } else { added.into_iter().map(Text::steps).sum() })
    }

    /// Charges for copies that are kept, so that the budget bounds memory too.
    pub fn spend_on_copies<'t>(&mut self, count: usize, texts: impl IntoIterator<Item = &'t Text>) -> bool {
        let weight: usize = texts.into_iter().map(Text::weight).sum();
        self.spend((count.saturating_mul(weight) / crate::source::BYTES_PER_STEP).min(MAX_STEPS))
    }

    pub fn give_up(&mut self, limit: &str) {
        let what = || format!("the rest of the build, which takes {limit}");
        self.exhausted.get_or_insert_with(|| Gap::flags(Some(self.position), what()));
    }

    /// Notes where evaluation is, in case the budget ends there.
    pub fn visit(&mut self, at: Option<Span>) -> Span {
        if self.exhausted.is_none() {
            self.position = at.unwrap_or(self.position);
        }
        at.unwrap_or(self.position)
    }

    /// Runs `step` with a field changed.
    pub fn with<F, T>(
        &mut self,
        field: fn(&mut Self) -> &mut F,
        value: F,
        step: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(field(self), value);
        let result = step(self);
        *field(self) = outer;
        result
    }

    pub fn enter_doubt(&mut self, condition: &Arc<Gap>) {
        self.steps += 1;
        self.doubts.push((condition.clone(), self.steps));
    }

    pub fn leave_doubt(&mut self) {
        self.doubts.pop();
    }

    pub fn doubt_count(&self) -> usize {
        self.doubts.len()
    }

    pub fn doubt(&self) -> Option<Arc<Gap>> {
        self.doubts.last().map(|(condition, _)| condition.clone())
    }

    /// Records that a file is broken. One cause a file is enough: later ones tend to follow from it.
    pub fn problem(&mut self, at: Span, cause: impl Into<String>) {
        if self.exhausted.is_none() && self.root.problems.iter().all(|problem| problem.at.file != at.file) {
            self.root.problems.push(Problem { at, cause: cause.into() });
        }
    }

    pub fn syntax_errors(&mut self, errors: &[SyntaxError], fallback: Span) {
        if let Some(error) = errors.first() {
            self.problem(error.span.unwrap_or(fallback), &error.message);
        }
    }

    /// Records a flag that its program refuses. In a probe, that is only the answer.
    pub fn reject(&mut self, command: &Command, flag: &Text, by: &str, instead: &'static [&'static str]) {
        let at = command.place_of(flag);
        // A fix must not bring that about in a branch that may be taken, either.
        if self.doubt().is_some() {
            self.note_command(&["refused".into(), flag.clone()]);
        } else if !self.probing && self.root.rejected.iter().all(|known| known.at != at) {
            self.root.rejected.push(RejectedFlag { flag: flag.clone(), at, by: by.to_owned(), instead });
        }
    }

    /// Where the flags of code that is compiled in this folder are best edited, if a generator tells.
    pub fn home_of(&self, cwd: &str, language: Language) -> Option<&Rc<FlagHome>> {
        let mut configured = self.folder_homes.iter().rev();
        let configured =
            configured.find(|(folder, own, _)| *own == language && path::below(folder, cwd).is_some());
        self.flag_home.as_ref().or(configured.map(|(.., home)| home))
    }

    /// The outermost make variable that a compiler's word came through.
    pub fn compiler_variable(&self, program: &Text) -> Option<String> {
        let is_it =
            |(_, word): &&(String, Text)| word.as_str() == program.as_str() && word.span() == program.span();
        self.compiler_variables.iter().rfind(is_it).map(|(name, _)| name.clone())
    }

    pub fn identity(&mut self) -> &'a Identity {
        self.root.inputs.extend(Identity::files().map(str::to_owned));
        self.shared.identity.get_or_init(|| Identity::of(self.project))
    }

    /// Records that this root speaks for a build file, which is then no root of its own.
    pub fn reach(&mut self, file: FileId) {
        if !self.has_trial_clone {
            self.root.reached.insert(self.project.file(file).path().to_owned());
        }
    }

    /// A developer's script that builds for debugging, or only a part, says nothing of how the project is released.
    pub fn configure<T>(&mut self, is_aside: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        if is_aside && self.is_in_helper_script() { self.without_reaching(read) } else { read(self) }
    }

    /// Runs a step that speaks for none of the files that it reads.
    pub fn without_reaching<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.root.reached.clone();
        let result = step(self);
        self.root.reached = before;
        result
    }
}

/// An interpreter, or the evaluator itself.
pub(crate) trait Interpreter<'a>: Sized {
    fn evaluator(&mut self) -> &mut Evaluator<'a>;

    /// Runs a step that may recurse, unless the budget is spent.
    fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let evaluator = self.evaluator();
        if evaluator.depth >= MAX_DEPTH {
            evaluator.give_up(&format!("more than {MAX_DEPTH} levels of recursion"));
        }
        if !evaluator.spend(1) {
            return None;
        }
        evaluator.depth += 1;
        let result = stacker::maybe_grow(256 << 10, 4 << 20, || step(self));
        self.evaluator().depth -= 1;
        Some(result)
    }

    /// Runs a step, unless it lies inside several with the same key.
    fn unless_repeated<T>(&mut self, key: Option<String>, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let running = &mut self.evaluator().running;
        if running.iter().filter(|outer| Some(*outer) == key.as_ref()).count() >= MAX_RETURNS {
            return None;
        }
        let outer = running.len();
        running.extend(key);
        let result = step(self);
        self.evaluator().running.truncate(outer);
        Some(result)
    }
}

impl<'a> Interpreter<'a> for Evaluator<'a> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self
    }
}
