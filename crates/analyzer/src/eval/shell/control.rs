//! Lists, pipelines, conditionals and loops.

use std::rc::Rc;

use super::{Flow, Shell};
use crate::eval::{Interpreter, Status};
use crate::source::{Gap, Span, Text, UNKNOWN, pattern};
use crate::syntax::shell::{
    Argument, Arm, Command, Kind, List, Part, Pipeline, Redirect, Statement, Word, bare,
};

const MAX_ITERATIONS: usize = 10_000;
/// A loop that still sleeps, starts a service or computes with unknown values after this many passes waits for the world outside.
const MAX_UNSURE_ITERATIONS: usize = 16;

impl Shell<'_, '_> {
    pub(super) fn list(&mut self, list: &[Statement]) -> Flow {
        self.state.status = if list.is_empty() { Status::Success } else { self.state.status };
        for statement in list {
            self.has_given_up = false;
            let flow = if statement.background {
                let outer = std::mem::replace(&mut self.evaluator.detached, true);
                self.subshell(|shell| shell.statement(statement));
                self.evaluator.detached = outer;
                Flow::Next
            } else {
                self.statement(statement)
            };
            self.has_given_up &= statement.rest.is_empty();
            if flow != Flow::Next {
                return flow;
            }
        }
        Flow::Next
    }

    fn statement(&mut self, statement: &Statement) -> Flow {
        let must_succeed = std::mem::take(&mut self.must_succeed);
        let is_tested = !statement.rest.is_empty() || statement.first.negated;
        let mut flow = self.tested_if(is_tested, |shell| shell.pipeline(&statement.first));
        let mut rest = &statement.rest[..];
        let mut tested = &statement.first;
        while let (Flow::Next, Some(((wanted, pipeline), after))) = (flow, rest.split_first()) {
            // Such a test is a guard, so the build that ships supplies what it asks for.
            if must_succeed
                && self.state.status == Status::Failure
                && self.test_guessed
                && rest.iter().all(|(wanted, _)| *wanted)
            {
                self.state.status = Status::Presumed;
            }
            // A build that ships got past its actions; only in a probe is their result a real question.
            let presumed = self.state.status == Status::Presumed && !self.evaluator.probing;
            match self.state.status.truth().or(presumed.then_some(true)) {
                Some(truth) if truth == *wanted => {
                    flow = self.tested_if(!after.is_empty(), |shell| shell.pipeline(pipeline));
                    if presumed && self.state.status == Status::Success {
                        self.state.status = Status::Presumed;
                    }
                }
                Some(_) => self.skip(pipeline.commands.first().and_then(|command| command.span)),
                None => {
                    let condition = tested.commands.last().and_then(|command| command.span);
                    return self.undecided_chain(condition, rest);
                }
            }
            (rest, tested) = (after, pipeline);
        }
        flow
    }

    fn tested_if(&mut self, is_tested: bool, step: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let outer = self.is_tested;
        self.is_tested |= is_tested;
        let flow = step(self);
        self.is_tested = outer;
        flow
    }

    /// What a condition starts has ended, even if it came about through an `exec`. A loop's may be a service that is
    /// restarted, unless it is kept quiet.
    fn condition(&mut self, list: &[Statement], is_of_loop: bool) -> Flow {
        let time = self.evaluator.now();
        let flow = self.tested_if(true, |shell| shell.list(list));
        let discards = |redirect: &Redirect| match redirect {
            Redirect::Output { target, .. } => bare(target) == Some("/dev/null"),
            _ => false,
        };
        let mut commands = list.iter().flat_map(|statement| &statement.first.commands);
        // `until $(curl …)` asks how the substitution ended. It prints nothing that would be run.
        if is_of_loop && commands.clone().all(is_lone_substitution) {
            self.evaluator.forget_awaited_since(time);
        }
        if flow == Flow::Next
            && (!is_of_loop || commands.any(|command| command.redirects.iter().any(discards)))
        {
            self.evaluator.go_on_after(time);
        }
        flow
    }

    /// Runs the rest of an `&&` and `||` chain for both results of what came before.
    fn undecided_chain(&mut self, condition: Option<Span>, rest: &[(bool, Pipeline)]) -> Flow {
        let side = |truth: bool| {
            move |shell: &mut Self| {
                shell.state.status = Some(truth).into();
                for (wanted, pipeline) in rest {
                    // Later unknowns are taken to succeed, or a long chain would fork at every link.
                    if (shell.state.status != Status::Failure) == *wanted {
                        let flow = shell.pipeline(pipeline);
                        if flow != Flow::Next {
                            return flow;
                        }
                    }
                }
                Flow::Next
            }
        };
        self.fork(condition, side(true), side(false))
    }

    /// Takes both sides of an undecided condition, and merges what they leave.
    fn fork(
        &mut self,
        at: Option<Span>,
        first: impl FnOnce(&mut Self) -> Flow,
        second: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let condition = Gap::condition(at.filter(|_| !self.anchored).or(Some(self.at)));
        self.evaluator.spend(self.state.size());
        let before = self.state.clone();
        let (first_flow, first_output) = self.side(&condition, first);
        let after_first = std::mem::replace(&mut self.state, before);
        let (second_flow, second_output) = self.side(&condition, second);
        if self.evaluator.probing || self.evaluator.generating || self.state.output_file.is_some() {
            let [first, second] =
                [&first_output, &second_output].map(|output| output.sub(output.as_str().trim_end()));
            let mut either = Text::either(&condition, &first, &second);
            either.push_str(if first.is_empty() && second.is_empty() { "" } else { "\n" });
            self.print(&either);
        }
        self.may_have_left |=
            [first_flow, second_flow].iter().any(|flow| !matches!(flow, Flow::Next | Flow::Continue(1)));
        for (flow, status) in [(first_flow, after_first.status), (second_flow, self.state.status)] {
            if matches!(flow, Flow::Exit | Flow::Return)
                && status != Status::Failure
                && !self.early_successes.contains(&flow)
            {
                self.early_successes.push(flow);
            }
        }
        if first_flow == Flow::Exit {
            return second_flow;
        }
        let after_second = std::mem::replace(&mut self.state, after_first);
        if second_flow == Flow::Exit {
            return first_flow;
        }
        self.state.merge(after_second, &condition);
        if first_flow == second_flow { first_flow } else { Flow::Next }
    }

    fn side(
        &mut self,
        condition: &std::sync::Arc<Gap>,
        step: impl FnOnce(&mut Self) -> Flow,
    ) -> (Flow, Text) {
        self.evaluator.enter_doubt(condition);
        let result = self.capture(|shell| shell.nested(step).unwrap_or(Flow::Exit));
        self.evaluator.leave_doubt();
        result
    }

    pub(super) fn subshell(&mut self, step: impl FnOnce(&mut Self) -> Flow) {
        self.evaluator.spend(self.state.size() / 4);
        let (outer, time) = (self.state.clone(), self.evaluator.now());
        self.until(Flow::Exit, step);
        self.evaluator.go_on_after(time);
        self.state.status = std::mem::replace(&mut self.state, outer).status;
    }

    /// Runs code that `end` leaves. A failure at its end is not certain if it may have been left before.
    pub(super) fn until(&mut self, end: Flow, step: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let mut outer = std::mem::take(&mut self.early_successes);
        let flow = step(self);
        if self.early_successes.contains(&end) && self.state.status == Status::Failure {
            self.state.status = Status::Unknown;
        }
        // An `exit` in a function leaves its caller too.
        if end == Flow::Return && self.early_successes.contains(&Flow::Exit) && !outer.contains(&Flow::Exit) {
            outer.push(Flow::Exit);
        }
        self.early_successes = outer;
        flow
    }

    /// Notes code that this build passes over, in case it holds the flag that is missing.
    fn skip(&mut self, code: Option<Span>) {
        let Some(code) = code.filter(|_| !self.anchored) else { return };
        let file = self.evaluator.project.file(code.file);
        let written = file.content().get(code.range()).unwrap_or_default();
        if written.contains("ointer") || written.contains("native-stack") {
            self.evaluator.shadow_untaken(&Text::written(code.file, code.range().start, written));
        }
    }

    fn skip_list(&mut self, list: &[Statement]) {
        list.iter().for_each(|statement| self.skip(statement.span));
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Flow {
        let flow = match &pipeline.commands[..] {
            [only] => self.command(only),
            commands => {
                let outer = self.stdin.clone();
                let (mut has_failed, guesses) = (false, self.guesses);
                for command in commands {
                    let ((), output) = self.capture(|shell| shell.subshell(|shell| shell.command(command)));
                    self.stdin = Some(output);
                    has_failed |= self.state.status == Status::Failure;
                }
                // The run that ships may have the variable that is unset here.
                if has_failed && self.state.fails_pipelines && self.guesses == guesses {
                    self.state.status = Status::Failure;
                }
                let output = std::mem::replace(&mut self.stdin, outer);
                self.print(&output.unwrap_or_default());
                Flow::Next
            }
        };
        if pipeline.negated {
            self.state.status = self.state.status.truth().map(|truth| !truth).into();
        }
        flow
    }

    pub(super) fn command(&mut self, command: &Command) -> Flow {
        let outer = self.at;
        if !self.anchored {
            self.at = self.evaluator.visit(command.span.or(Some(outer)));
        }
        let mut redirects = &command.redirects[..];
        if !redirects.is_empty() && lone_word(command).and_then(bare) == Some("exec") {
            self.redirect_for_good(std::mem::take(&mut redirects));
        }
        let flow = self.nested(|shell| shell.redirected(redirects, |shell| shell.kind(&command.kind)));
        self.has_given_up &= matches!(command.kind, Kind::Simple { .. } | Kind::Group(_));
        self.at = outer;
        flow.unwrap_or(Flow::Exit)
    }

    fn kind(&mut self, kind: &Kind) -> Flow {
        match kind {
            Kind::Simple { assignments, words } => return self.simple(assignments, words),
            Kind::Group(body) => return self.list(body),
            Kind::If { branches, otherwise } => return self.conditional(branches, otherwise),
            Kind::While { until, condition, body } => {
                let test = |shell: &mut Self| {
                    (
                        shell.condition(condition, true),
                        shell.state.status.truth().map(|truth| truth != *until),
                    )
                };
                return self.repeat(test, |_| (), body);
            }
            Kind::For { name, words, body } => return self.for_each(name, words.as_deref(), body),
            Kind::Count { clauses, body } => return self.count(clauses, body),
            Kind::Case { subject, arms } => {
                let subject = self.test(|shell| shell.string(subject));
                return self.case(&subject, arms);
            }
            Kind::Subshell(body) => self.subshell(|shell| shell.list(body)),
            Kind::Function { name, body } => {
                Rc::make_mut(&mut self.state.functions).insert(name.clone(), body.clone());
                self.state.status = Status::Success;
            }
            Kind::Test(words) => self.state.status = self.test(|shell| shell.extended_test(words)).into(),
            Kind::Arithmetic(expression) => {
                let value = self.test(|shell| shell.calculate_word(expression));
                self.state.status = value.map(|value| value != 0).into();
            }
        }
        Flow::Next
    }

    pub(super) fn test<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.guesses;
        let result = step(self);
        self.test_guessed = self.guesses > before;
        result
    }

    fn conditional(&mut self, branches: &[(List, List)], otherwise: &List) -> Flow {
        let mut is_guess = false;
        for (index, (condition, body)) in branches.iter().enumerate() {
            let flow = self.condition(condition, false);
            is_guess = self.test_guessed;
            let later = &branches[index + 1..];
            match self.state.status.truth() {
                _ if flow != Flow::Next => return flow,
                Some(true) => {
                    later
                        .iter()
                        .map(|(_, body)| body)
                        .chain([otherwise])
                        .for_each(|body| self.skip_list(body));
                    return self.branch(body, is_guess).unwrap_or_else(|| self.conditional(later, otherwise));
                }
                Some(false) => self.skip_list(body),
                None => {
                    let at = condition.last().and_then(|statement| statement.span);
                    return self.fork(
                        at,
                        |shell| shell.list(body),
                        |shell| shell.conditional(later, otherwise),
                    );
                }
            }
        }
        // Among several, there is no telling which one the run that ships takes.
        let other = if let [(_, only)] = branches { &only[..] } else { &[] };
        self.branch(otherwise, is_guess).unwrap_or_else(|| self.branch(other, false).unwrap_or(Flow::Next))
    }

    /// Gives nothing if a guess chose it and it only gives up, so that the run that ships takes another.
    fn branch(&mut self, body: &[Statement], is_guess: bool) -> Option<Flow> {
        let flow = self.list(body);
        let has_given_up = std::mem::take(&mut self.has_given_up) && !body.is_empty();
        (!has_given_up || !is_guess).then_some(flow)
    }

    fn case(&mut self, subject: &Text, arms: &[Arm]) -> Flow {
        for (index, arm) in arms.iter().enumerate() {
            let results: Vec<Option<bool>> =
                arm.patterns.iter().map(|word| matches(&self.pattern(word), subject)).collect();
            let run = |shell: &mut Self| {
                let last = arms[index..]
                    .iter()
                    .position(|arm| !arm.falls_through)
                    .map_or(arms.len() - 1, |at| index + at);
                arms[index..=last]
                    .iter()
                    .map(|arm| shell.list(&arm.body))
                    .find(|flow| *flow != Flow::Next)
                    .unwrap_or(Flow::Next)
            };
            if results.contains(&Some(true)) {
                arms[index + 1..].iter().for_each(|arm| self.skip_list(&arm.body));
                return run(self);
            }
            if results.contains(&None) {
                let at = arm.body.first().and_then(|statement| statement.span);
                return self.fork(at, run, |shell| shell.case(subject, &arms[index + 1..]));
            }
            self.skip_list(&arm.body);
        }
        self.list(&[])
    }

    fn for_each(&mut self, name: &str, words: Option<&[Word]>, body: &List) -> Flow {
        let values = match words {
            Some(words) => words.iter().flat_map(|word| self.fields(word)).collect(),
            None => self.state.args.clone(),
        };
        self.state.status = Status::Success;
        // Numbers count attempts.
        let is_batch = values.len() > 1 && values.iter().any(|value| value.as_str().parse::<u32>().is_err());
        let start = self.evaluator.now();
        let had_left = std::mem::take(&mut self.may_have_left);
        for value in values {
            self.state.set(name, value);
            if let Some(flow) = leaves_loop(self.list(body)) {
                self.may_have_left |= had_left;
                return flow;
            }
        }
        // What is run to its end for each of several values is no service.
        if is_batch && !self.may_have_left {
            self.evaluator.forget_awaited_since(start);
        }
        self.may_have_left |= had_left;
        Flow::Next
    }

    fn count(&mut self, clauses: &Word, body: &List) -> Flow {
        let clauses = self.string(clauses);
        let mut clauses = clauses.as_str().split(';');
        let [start, condition, step] = std::array::from_fn(|_| clauses.next().unwrap_or_default());
        self.calculate(start);
        let holds = |shell: &mut Self| {
            if condition.trim().is_empty() {
                Some(true)
            } else {
                shell.calculate(condition).map(|value| value != 0)
            }
        };
        self.repeat(|shell| (Flow::Next, holds(shell)), |shell| _ = shell.calculate(step), body)
    }

    fn repeat(
        &mut self,
        test: impl Fn(&mut Self) -> (Flow, Option<bool>),
        step: impl Fn(&mut Self),
        body: &List,
    ) -> Flow {
        for pass in 0..MAX_ITERATIONS {
            let (before, unread) = (self.state.clone(), self.stdin.as_ref().map(Text::len));
            (self.may_have_left, self.has_slept) = (false, false);
            let start = self.evaluator.now();
            let (flow, holds) = test(self);
            if let Some(flow) = leaves_loop(flow) {
                return flow;
            }
            if holds == Some(false) {
                return self.list(&[]);
            }
            if let Some(flow) = leaves_loop(self.list(body)) {
                return flow;
            }
            step(self);
            // One pass stands for all when the count is unknown, or when the next would be the same.
            let repeats = unread == self.stdin.as_ref().map(Text::len)
                && (self.state.is_unchanged_since(&before)
                    || pass == MAX_UNSURE_ITERATIONS && self.state.has_same_values(&before));
            let is_adrift = pass >= MAX_UNSURE_ITERATIONS
                && (self.has_slept
                    || self.evaluator.has_started_since(start)
                    || self.state.has_new_unknowns(&before));
            if holds.is_none() || self.may_have_left || repeats || is_adrift {
                return Flow::Next;
            }
        }
        // A service's restart loop is meant to be endless.
        if !self.evaluator.is_launching() {
            self.evaluator.give_up(&format!("more than {MAX_ITERATIONS} passes of a loop"));
        }
        Flow::Exit
    }
}

fn is_lone_substitution(command: &Command) -> bool {
    matches!(lone_word(command).map(Vec::as_slice), Some([Part::Substitution(_)]))
}

fn lone_word(command: &Command) -> Option<&Word> {
    let Kind::Simple { words, .. } = &command.kind else { return None };
    if let [Argument::Word(only)] = &words[..] { Some(only) } else { None }
}

/// What the loop's own flow is, if `flow` ends the loop.
fn leaves_loop(flow: Flow) -> Option<Flow> {
    match flow {
        Flow::Next | Flow::Continue(..=1) => None,
        Flow::Break(..=1) => Some(Flow::Next),
        Flow::Break(levels) => Some(Flow::Break(levels - 1)),
        Flow::Continue(levels) => Some(Flow::Continue(levels - 1)),
        Flow::Return | Flow::Exit => Some(flow),
    }
}

pub(super) fn matches(wanted: &str, subject: &Text) -> Option<bool> {
    if let Some((before, (choices, after))) =
        wanted.split_once("@(").and_then(|(before, rest)| Some((before, rest.split_once(')')?)))
        && !after.contains("@(")
    {
        let mut each =
            choices.split('|').map(|choice| matches_plainly(&format!("{before}{choice}{after}"), subject));
        return each.try_fold(false, |any, found| Some(any || found?));
    }
    // The other groups of `extglob` have no model.
    if ["@(", "+(", "!("].iter().any(|group| wanted.contains(group)) {
        None
    } else {
        matches_plainly(wanted, subject)
    }
}

fn matches_plainly(wanted: &str, subject: &Text) -> Option<bool> {
    let found = pattern::matches(wanted, subject.as_str());
    if subject.known().is_some() && !wanted.contains(UNKNOWN) {
        return Some(found);
    }
    // A star covers an unknown piece whatever it holds.
    (found && !wanted.contains(['?', '[', UNKNOWN])).then_some(true)
}
