//! Loops that walk a stack: how deep they go, whether they watch the time, and what they do when cut short.

use super::expressions::{assignments, calls, comparisons, derived, has_word, mentions, steps, stores};
use super::loops::{Site, is_counter};
use super::reporting::{counts, marks};
use super::unit::{flatten, leaves};
use crate::probe::facts::{Constant, Runs, Unwinder};
use crate::source::path;
use crate::syntax::c::{Function, Statement};
use crate::syntax::tokens::{Token, split, words};

const READS: &[&str] = &["bpf_probe_read", "bpf_core_read", "BPF_CORE_READ", "bpf_copy_from_user"];
const FRAME_ARRAYS: &[&str] = &[
    "frame",
    "frames",
    "stack",
    "ustack",
    "kstack",
    "ips",
    "pcs",
    "addrs",
    "addresses",
    "callchain",
    "backtrace",
];
const INTERPRETERS: &[&str] = &[
    "python", "py", "pyperf", "ruby", "rbperf", "php", "perl", "lua", "luajit", "v8", "beam", "hotspot",
    "jvm", "java", "dotnet",
];
/// The coarse clock and jiffies tick too slowly to time one sample.
const CLOCKS: &[&str] = &[
    "bpf_ktime_get_ns",
    "bpf_ktime_get_boot_ns",
    "bpf_ktime_get_tai_ns",
    "bpf_perf_event_read",
    "bpf_perf_event_read_value",
];
pub(super) const TAIL_CALLS: &[&str] = &["bpf_tail_call", "bpf_tail_call_static"];

/// An `if` that may cut the walk short, in its function.
struct Exit<'u, 't> {
    function: &'u Function<'t>,
    condition: &'t [Token],
    sides: [&'u [Statement<'t>]; 2],
}

fn branches<'u, 't>(function: &'u Function<'t>, among: &'u [Statement<'t>]) -> Vec<Exit<'u, 't>> {
    let exit = |statement: &'u Statement<'t>| match statement {
        Statement::If { condition, then, otherwise } => {
            Some(Exit { function, condition, sides: [then, otherwise] })
        }
        _ => None,
    };
    flatten(among).into_iter().filter_map(exit).collect()
}

/// The helpers that tell the time, and the program's wrappers for them. Empty if it calls none.
fn clocks<'t>(program: &[&Function<'t>]) -> Vec<&'t str> {
    let timed: Vec<&&Function> = program.iter().filter(|function| mentions(function.body, CLOCKS)).collect();
    let wrappers = timed
        .iter()
        .filter(|wrapper| comparisons(wrapper.body).next().is_none() && mentions(wrapper.body, &["return"]));
    let helpers = CLOCKS.iter().copied().filter(|_| !timed.is_empty());
    helpers.chain(wrappers.map(|wrapper| &*wrapper.name.text)).collect()
}

fn reads_foreign_memory(tokens: &[Token]) -> bool {
    let derefs_cast = |at: usize| {
        tokens[at].is("*")
            && tokens[at + 1].is("(")
            && tokens[at + 2..]
                .iter()
                .take(6)
                .position(|token| token.is(")"))
                .is_some_and(|length| length > 1 && tokens[at + 1 + length].is("*"))
    };
    tokens.iter().any(|token| READS.iter().any(|start| token.text.starts_with(start)))
        || (0..tokens.len().saturating_sub(2)).any(derefs_cast)
}

impl<'u, 't> Site<'u, 't> {
    /// The names in the subscripts at which it appends frames. A loop that does, and reads memory, is an unwinder.
    pub fn frame_indices(&self) -> Option<Vec<&'t str>> {
        let code = self.unit.with_callees(self.inner.tokens);
        let subscripts = code.iter().flat_map(|tokens| stores(tokens, |array| has_word(array, FRAME_ARRAYS)));
        let is_variable = |name: &&Token| name.is_name() && !self.unit.values.contains_key(&*name.text);
        let names = |index: &'t [Token]| {
            (0..index.len())
                .filter(move |&at| index.get(at + 1).is_none_or(|next| !next.is_any(&["->", "."])))
                .map(move |at| &index[at])
        };
        let indices: Vec<&str> =
            subscripts.flat_map(names).filter(is_variable).map(|name| &*name.text).collect();
        (!indices.is_empty() && code.iter().any(|tokens| reads_foreign_memory(tokens))).then_some(indices)
    }

    /// `program` is every function that runs with it.
    pub fn unwinder(&self, program: &[&'u Function<'t>], file: &str) -> Option<Unwinder> {
        let (indices, unit) = (self.frame_indices()?, self.unit);
        let (function, body) = self.body();
        let callees = unit.reach(self.inner.tokens);
        let in_walk: Vec<Exit> = branches(function, body)
            .into_iter()
            .chain(callees.iter().flat_map(|callee| branches(callee, &callee.statements)))
            .collect();
        let direct: Vec<&Function> =
            program.iter().copied().filter(|caller| mentions(caller.body, TAIL_CALLS)).collect();
        let is_direct = |function: &Function| direct.iter().any(|known| std::ptr::eq(*known, function));
        let tail_callers: Vec<&Function> = program
            .iter()
            .copied()
            .filter(|caller| {
                is_direct(caller) || !direct.is_empty() && unit.reach_from(caller).into_iter().any(is_direct)
            })
            .collect();
        let around_tail_calls: Vec<Exit> =
            tail_callers.iter().flat_map(|caller| branches(caller, &caller.statements)).collect();

        let own_counters = self.counters();
        let is_local = |name: &&str| {
            self.inner.range.is_some() && own_counters.contains(name)
                || assignments(self.inner.start)
                    .any(|(own, value)| own.is(name) && unit.constant(value, self.function).is_some())
        };
        let stepped: Vec<&str> = program
            .iter()
            .flat_map(|function| steps(function.body))
            .map(|(name, _)| &*name.text)
            .filter(|name| !is_local(name))
            .collect();
        // An offset into a copied frame is an index too, but only one that grows tells the depth.
        let copies: Vec<&str> = program
            .iter()
            .flat_map(|function| assignments(function.body))
            .filter(|(own, value)| {
                own.is_any(&indices) && value.last().is_some_and(|last| last.is_any(&stepped))
            })
            .map(|(own, _)| &*own.text)
            .collect();
        let depths: Vec<&str> = indices
            .iter()
            .copied()
            .filter(|name| stepped.contains(name) && !is_local(name) || copies.contains(name))
            .collect();
        let run_counters: Vec<&str> = stepped
            .iter()
            .copied()
            .filter(|name| !indices.contains(name) && !own_counters.contains(name))
            .collect();
        let limit = |exit: &Exit<'u, 't>, names: &[&str]| {
            comparisons(exit.condition)
                .filter_map(|test| {
                    unit.constant(test.against(|side| is_counter(side, names))?, exit.function)
                })
                .find(|limit| limit.value > 1)
        };
        let depth_guards: Vec<(&Exit, Constant)> = in_walk
            .iter()
            .chain(&around_tail_calls)
            .filter_map(|exit| Some((exit, limit(exit, &depths)?)))
            .collect();
        let guards_tail_call = |exit: &&Exit| {
            is_direct(exit.function)
                || exit.sides.iter().any(|side| {
                    flatten(side).iter().any(|inner| {
                        mentions(inner.own(), TAIL_CALLS)
                            || unit.reach(inner.own()).into_iter().any(is_direct)
                    })
                })
        };
        let run_guards: Vec<(&Exit, Constant)> = around_tail_calls
            .iter()
            .filter(guards_tail_call)
            .filter_map(|exit| Some((exit, limit(exit, &run_counters)?)))
            .collect();
        let names_runs = |(exit, _): &&(&Exit, Constant)| {
            exit.condition.iter().any(|name| has_word(name, &["tail", "run", "runs", "calls", "prog"]))
        };
        let tail_call =
            tail_callers.iter().flat_map(|caller| caller.body).find(|token| token.is_any(TAIL_CALLS));
        let runs = match (tail_call, run_guards.iter().find(names_runs).or(run_guards.first())) {
            // A walk that fills its array from the start each time gets no deeper by running again.
            (None, _) => Runs::Once,
            _ if indices.iter().all(is_local) => Runs::Once,
            (_, Some((_, limit))) => Runs::Counted(*limit),
            (Some(call), None) => Runs::Assumed(call.span),
        };

        let in_head = comparisons(self.inner.condition)
            .filter_map(|test| unit.constant(test.against(|side| is_counter(side, &depths))?, self.function));
        let clocks = clocks(program);
        let aborts: Vec<(&Exit, Option<Constant>)> = in_walk
            .iter()
            .filter(|exit| {
                std::ptr::eq(exit.function, function) && exit.sides.iter().any(|side| leaves(side))
            })
            .map(|exit| (exit, if self.inner.callback.is_some() { function.body } else { self.inner.tokens }))
            .chain(
                around_tail_calls
                    .iter()
                    .filter(|_| !matches!(runs, Runs::Once))
                    .map(|exit| (exit, exit.function.body)),
            )
            .filter_map(|(exit, scope)| {
                Some((exit, self.time_limit(exit.condition, scope, exit.function, &clocks, 0)?))
            })
            .collect();
        let timed_head = self.time_limit(self.inner.condition, self.inner.tokens, self.function, &clocks, 0);

        let exits = depth_guards
            .iter()
            .chain(&run_guards)
            .map(|(exit, _)| *exit)
            .chain(aborts.iter().map(|(exit, _)| *exit));
        let mut paths: Vec<(&Function, Vec<&Statement>)> =
            exits.flat_map(|exit| exit.sides.map(|side| (exit.function, side.iter().collect()))).collect();
        paths.extend(self.afterwards(program, !tail_callers.is_empty()));
        let compared: Vec<&str> = indices
            .iter()
            .chain(&own_counters)
            .copied()
            .chain(run_guards.iter().flat_map(|(exit, _)| exit.condition.iter().map(|name| &*name.text)))
            .collect();

        let bound = self.inner.range.map_or(self.inner.condition, |[_, to]| to);
        let is_interpreted = [self.function.name, function.name]
            .into_iter()
            .chain(bound)
            .any(|name| has_word(name, INTERPRETERS))
            || words(path::name(file)).iter().any(|word| INTERPRETERS.contains(&word.as_str()));
        Some(Unwinder {
            at: self.inner.at,
            is_interpreted,
            frames_per_run: self.known_trips(),
            runs,
            depth_guard: depth_guards
                .iter()
                .map(|(_, limit)| *limit)
                .chain(in_head)
                .min_by_key(|limit| limit.value),
            aborts_on_time: !aborts.is_empty() || timed_head.is_some(),
            time_limit: aborts
                .iter()
                .filter_map(|(_, limit)| *limit)
                .chain(timed_head.flatten())
                .min_by_key(|limit| limit.value),
            marks_cut: paths.iter().any(|(function, path)| marks(unit, function, path)),
            counts_cut: paths.iter().any(|(function, path)| counts(unit, function, path, &compared)),
        })
    }

    /// What runs once the budget is used up: the code after a tail call that is not made, or else after the loop.
    fn afterwards(
        &self,
        program: &[&'u Function<'t>],
        has_tail_calls: bool,
    ) -> Vec<(&'u Function<'t>, Vec<&'u Statement<'t>>)> {
        let is_last_step = |statement: &Statement<'t>| match statement {
            _ if has_tail_calls => mentions(statement.own(), TAIL_CALLS),
            Statement::Loop(other) if other.at == self.inner.at => true,
            _ => self.unit.reach(statement.own()).iter().any(|callee| std::ptr::eq(*callee, self.function)),
        };
        fn following<'u, 't>(
            statements: &'u [Statement<'t>],
            is_it: &dyn Fn(&Statement<'t>) -> bool,
        ) -> Option<Vec<&'u Statement<'t>>> {
            statements.iter().enumerate().find_map(|(at, statement)| {
                let own = if is_it(statement) {
                    Some(
                        statement
                            .children()
                            .flatten()
                            .filter(|_| matches!(statement, Statement::If { .. }))
                            .collect(),
                    )
                } else {
                    statement.children().find_map(|inner| following(inner, is_it))
                };
                own.map(|inner| inner.into_iter().chain(&statements[at + 1..]).collect())
            })
        }
        program
            .iter()
            .filter_map(|&function| Some((function, following(&function.statements, &is_last_step)?)))
            .collect()
    }

    /// `Some` if the condition depends on the time that has passed within `scope`, with the limit if that is known.
    fn time_limit(
        &self,
        condition: &'t [Token],
        scope: &'t [Token],
        function: &'u Function<'t>,
        all_clocks: &[&'t str],
        depth: usize,
    ) -> Option<Option<Constant>> {
        let unit = self.unit;
        if all_clocks.is_empty() {
            return None;
        }
        let filled = calls(scope, |name| name == "bpf_perf_event_read_value")
            .filter_map(|call| call.arguments.get(2)?.last());
        let clocks: Vec<&str> = all_clocks.iter().copied().chain(filled.map(|name| &*name.text)).collect();
        let now = derived(scope, &clocks);
        let verdicts =
            assignments(scope).filter(|(name, _)| mentions(condition, &[&name.text])).map(|(_, value)| value);
        let tested: Vec<&[Token]> = verdicts.chain([condition]).collect();
        let direct =
            tested.iter().flat_map(|tokens| comparisons(tokens)).filter(|test| test.is_ordering()).find_map(
                |test| {
                    test.against(|side| mentions(side, &clocks))
                        .or_else(|| test.against(|side| mentions(side, &now)))
                },
            );
        if let Some(other) = direct {
            let added = |tokens: &[Token], function: &Function<'t>| {
                split(tokens, &["+"]).into_iter().find_map(|term| unit.constant(term, function))
            };
            let saved = |function: &&Function<'t>| {
                assignments(function.body)
                    .filter(|(name, _)| other.last().is_some_and(|last| last.text == name.text))
                    .find_map(|(_, value)| added(value, function).filter(|_| mentions(value, &["+"])))
            };
            return Some(
                added(other, function)
                    .or_else(|| unit.functions.iter().find_map(|function| saved(&function))),
            );
        }
        let callees = tested
            .iter()
            .flat_map(|tokens| unit.reach(tokens))
            .filter(|callee| depth == 0 && mentions(callee.body, &clocks));
        callees.into_iter().find_map(|callee| {
            let results = flatten(&callee.statements).into_iter().filter(|statement| {
                matches!(statement, Statement::Jump(..)) || statement.children().any(leaves)
            });
            results
                .into_iter()
                .find_map(|statement| self.time_limit(statement.own(), callee.body, callee, all_clocks, 1))
        })
    }
}
