//! How often a loop runs.

use super::expressions::{Comparison, assignments, comparisons, mentions, steps};
use super::unit::{Unit, flatten, leaves};
use crate::probe::facts::Constant;
use crate::syntax::c::{Function, Loop, Statement};
use crate::syntax::tokens::{Token, split};

pub(super) enum Bound {
    None,
    /// A counter is compared with something whose value is not known.
    Unresolved,
    Trips(Constant),
}

/// A loop, in the function that it is written in.
#[derive(Clone, Copy)]
pub(super) struct Site<'u, 't> {
    pub unit: &'u Unit<'t>,
    pub function: &'u Function<'t>,
    pub inner: &'u Loop<'t>,
}

impl<'t> Unit<'t> {
    pub fn loops<'u>(&'u self, function: &'u Function<'t>, among: &'u [Statement<'t>]) -> Vec<Site<'u, 't>> {
        let site = |statement: &'u Statement<'t>| {
            if let Statement::Loop(inner) = statement {
                Some(Site { unit: self, function, inner })
            } else {
                None
            }
        };
        flatten(among).into_iter().filter_map(site).collect()
    }
}

impl<'u, 't> Site<'u, 't> {
    /// The function that its body is in, and the body.
    pub fn body(&self) -> (&'u Function<'t>, &'u [Statement<'t>]) {
        let callback = self.inner.callback.and_then(|name| self.unit.function(&name.text));
        callback.map_or((self.function, &self.inner.body), |callback| (callback, &callback.statements))
    }

    /// The names that move with each pass.
    pub fn counters(&self) -> Vec<&'t str> {
        let given = self.inner.range.and(
            self.inner
                .step
                .first()
                .or_else(|| self.inner.callback.and(self.body().0.parameters.first()?.last())),
        );
        let is_fixed = |step: &[Token]| {
            step.is_empty()
                || mentions(step, &["sizeof"])
                || self.unit.constant(step, self.function).is_some()
                || step.iter().all(|token| !token.text.contains(char::is_lowercase))
        };
        steps(self.inner.tokens)
            .filter(|(_, step)| is_fixed(step))
            .map(|(name, _)| name)
            .chain(given)
            .map(|name| &*name.text)
            .collect()
    }

    /// The conditions that are tested in every pass and can end the loop, each with whether it must hold to go on.
    fn guards(&self) -> Vec<(&'t [Token], bool)> {
        let exits = self.inner.body.iter().filter_map(|statement| match statement {
            Statement::If { condition, then, otherwise } if leaves(then) || leaves(otherwise) => {
                Some((*condition, !leaves(then)))
            }
            _ => None,
        });
        std::iter::once((self.inner.condition, true)).chain(exits).collect()
    }

    pub fn bound(&self) -> Bound {
        if let Some([from, to]) = self.inner.range {
            let from = self.unit.constant(from, self.function).map_or(0, |from| from.value);
            return self.unit.constant(to, self.function).map_or(Bound::Unresolved, |to| {
                Bound::Trips(Constant { value: to.value.saturating_sub(from), ..to })
            });
        }
        let (counters, guards) = (self.counters(), self.guards());
        let tests = guards
            .iter()
            .flat_map(|&(guard, goes_on)| comparisons(guard).map(move |comparison| (comparison, goes_on)));
        let trips: Vec<Option<Constant>> = tests
            .filter(|(test, _)| test.against(|side| is_counter(side, &counters)).is_some())
            .map(|(test, goes_on)| self.trips(&test, goes_on, &counters))
            .collect();
        let counts_down = |&(guard, _): &(&[Token], bool)| {
            split(guard, &["&&", "||"]).into_iter().any(|term| term.len() <= 4 && is_counter(term, &counters))
        };
        let halves = comparisons(self.inner.condition).any(|test| test.is_ordering())
            && self
                .inner
                .tokens
                .windows(2)
                .any(|pair| matches!((&*pair[0].text, &*pair[1].text), ("/", "2") | (">>", "1")));
        let counts_in_callee = |&(guard, _): &(&[Token], bool)| {
            let results = assignments(self.inner.tokens)
                .filter(|(name, _)| mentions(guard, &[&name.text]))
                .map(|(_, value)| value);
            results.chain([guard]).flat_map(|tokens| self.unit.reach(tokens)).any(|callee| {
                let own: Vec<&str> = steps(callee.body).map(|(name, _)| &*name.text).collect();
                self.unit.loops(callee, &callee.statements).is_empty()
                    && comparisons(callee.body)
                        .any(|test| test.against(|side| is_counter(side, &own)).is_some())
            })
        };
        match trips.iter().flatten().min_by_key(|trips| trips.value) {
            Some(&least) => Bound::Trips(least),
            None if !trips.is_empty()
                || halves
                || guards.iter().any(counts_down)
                || guards.iter().any(counts_in_callee) =>
            {
                Bound::Unresolved
            }
            None => Bound::None,
        }
    }

    pub fn known_trips(&self) -> Option<Constant> {
        if let Bound::Trips(trips) = self.bound() { Some(trips) } else { None }
    }

    fn trips(&self, test: &Comparison<'t>, goes_on: bool, counters: &[&str]) -> Option<Constant> {
        let side = usize::from(!is_counter(test.sides[0], counters));
        let name = test.sides[side]
            .iter()
            .rfind(|token| token.is_any(counters))
            .filter(|_| test.sides[side].len() <= 6 && !mentions(test.sides[side], &["+", "-", "*"]))?;
        let limit = self.unit.constant(test.sides[1 - side], self.function)?;
        let initial = assignments(self.inner.start)
            .find(|(own, _)| own.text == name.text)
            .map(|(_, value)| self.unit.constant(value, self.function));
        let moves = |operators: &[&str]| {
            self.inner.tokens.windows(2).any(|pair| {
                pair.iter().any(|token| token.text == name.text)
                    && pair.iter().any(|token| token.is_any(operators))
            })
        };
        let (_, step) = steps(self.inner.tokens)
            .find(|(own, _)| own.text == name.text)
            .filter(|_| !moves(&[">>=", "<<=", "/=", "*="]))?;
        let step = if step.is_empty() { 1 } else { self.unit.constant(step, self.function)?.value.max(1) };
        let is_inclusive = test.is_ordering() && test.operator.text.ends_with('=') == goes_on;
        let (distance, at) = match (moves(&["--", "-="]), initial) {
            (true, initial) => {
                initial.flatten().map(|from| (from.value.saturating_sub(limit.value), from.at))?
            }
            (false, Some(from)) => (limit.value.saturating_sub(from?.value), limit.at),
            (false, None) => (limit.value, limit.at),
        };
        Some(Constant { value: (distance + u64::from(is_inclusive)).div_ceil(step), at })
    }

    /// The trips of this loop and of those inside it, along the chain with the greatest product.
    pub fn nested_trips(&self, depth: usize) -> Vec<Constant> {
        let (function, body) = self.body();
        let in_callees = self
            .unit
            .reach(self.inner.tokens)
            .into_iter()
            .flat_map(|callee| self.unit.loops(callee, &callee.statements));
        let inner = self
            .unit
            .loops(function, body)
            .into_iter()
            .chain(in_callees)
            .filter(|other| depth > 0 && other.inner.at != self.inner.at)
            .take(16);
        let deepest =
            inner.map(|other| other.nested_trips(depth - 1)).max_by_key(|chain| Constant::product(chain));
        self.known_trips().into_iter().chain(deepest.into_iter().flatten()).collect()
    }
}

/// Whether an operand is one of the counters, perhaps with a sum, and not what a counter indexes or points to.
pub(super) fn is_counter(operand: &[Token], counters: &[&str]) -> bool {
    let is_indirect = operand.first().is_some_and(|first| first.is("*"))
        || mentions(operand, &["["])
        || operand.windows(2).any(|pair| pair[0].is_name() && pair[1].is("(") && !pair[0].is("sizeof"));
    !is_indirect
        && (0..operand.len()).any(|at| {
            operand[at].is_any(counters) && operand.get(at + 1).is_none_or(|next| !next.is_any(&["->", "."]))
        })
}
