//! `ifeq` and its kin. Where the test is undecided, both sides are read and their variables merged.

use std::sync::Arc;

use super::variables::{self, Variables};
use super::{Make, functions};
use crate::source::{Gap, Span, Text};
use crate::syntax::make::Test;

/// The open conditionals of one file, innermost last.
#[derive(Default)]
pub(super) struct Conditionals(Vec<Conditional>);

struct Conditional {
    at: Span,
    runs: bool,
    else_runs: bool,
    in_else: bool,
    /// Opened by `else if…`, so it shares the `endif` of the one before.
    chained: bool,
    /// For an undecided test: the variables of the side that is not being read.
    other_side: Option<(Arc<Gap>, Variables)>,
}

impl Conditionals {
    pub fn skipping(&self) -> bool {
        self.0.last().is_some_and(|innermost| !innermost.runs)
    }
}

impl Make<'_, '_> {
    pub(super) fn open_conditional(&mut self, open: &mut Conditionals, test: &Test, chained: bool) {
        let (runs, else_runs) = match open.skipping() {
            true => (false, false),
            false => self.decide(test).map_or((true, true), |holds| (holds, !holds)),
        };
        let other_side = (runs && else_runs).then(|| (Gap::condition(Some(self.at)), self.globals.clone()));
        if let Some((condition, variables)) = &other_side {
            self.evaluator.spend(variables.len() / 4);
            self.evaluator.enter_doubt(condition);
        }
        open.0.push(Conditional { at: self.at, runs, else_runs, in_else: false, chained, other_side });
    }

    pub(super) fn enter_else(&mut self, open: &mut Conditionals, test: Option<&Test>) {
        let Some(innermost) = open.0.last_mut().filter(|innermost| !innermost.in_else) else {
            return self.evaluator.problem(self.at, "this `else` belongs to no conditional");
        };
        (innermost.runs, innermost.in_else) = (innermost.else_runs, true);
        if let Some((_, variables)) = &mut innermost.other_side {
            std::mem::swap(variables, &mut self.globals);
        }
        if let Some(test) = test {
            self.open_conditional(open, test, true);
        }
    }

    pub(super) fn close_conditional(&mut self, open: &mut Conditionals) {
        if open.0.is_empty() {
            self.evaluator.problem(self.at, "this `endif` belongs to no conditional");
        }
        while let Some(closed) = open.0.pop() {
            if let Some((condition, other)) = &closed.other_side {
                self.evaluator.leave_doubt();
                let (first, second) =
                    if closed.in_else { (other, &self.globals) } else { (&self.globals, other) };
                self.globals = variables::merge(condition, first, second);
            }
            if !closed.chained {
                break;
            }
        }
    }

    pub(super) fn close_all(&mut self, open: &mut Conditionals) {
        while let Some(unclosed) = open.0.last() {
            // Text that a function made may rest on a guess.
            if self.locals.is_empty() {
                self.evaluator.problem(unclosed.at, "this conditional has no `endif`");
            }
            self.close_conditional(open);
        }
    }

    fn decide(&mut self, test: &Test) -> Option<bool> {
        match test {
            Test::Equal { wanted, sides: [left, right] } => {
                Text::equals(&self.expand(left), &self.expand(right)).map(|equal| equal == *wanted)
            }
            Test::Defined { wanted, name } => {
                let name = self.expand(name).trim();
                let name = name.known()?;
                let value = self
                    .local(name)
                    .or_else(|| Some(self.definitions(name).pop()?.value.clone()))
                    .unwrap_or_default();
                functions::truth(&value).map(|defined| defined == *wanted)
            }
            Test::Malformed => {
                self.evaluator.problem(self.at, "this conditional is malformed");
                None
            }
        }
    }
}
