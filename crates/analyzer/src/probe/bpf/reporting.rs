//! Whether code owns up to a stack that it cuts short, or a sample that it loses.

use super::expressions::{assignments, calls, derived, has_word, mentions, steps};
use super::unit::{Unit, flatten, leaves};
use crate::source::Span;
use crate::syntax::c::{Function, Statement};
use crate::syntax::tokens::Token;

const MARKERS: &[&str] = &["truncat", "exceed", "toomany", "maxtail", "budget", "overflow"];
const COUNTING: &[&str] =
    &["metric", "metrics", "bump", "count", "counter", "stat", "stats", "inc", "incr", "increment"];
const ATOMIC_ADDS: &[&str] = &[
    "__sync_fetch_and_add",
    "__sync_add_and_fetch",
    "__atomic_fetch_add",
    "__atomic_add_fetch",
    "lock_xadd",
];
const RING_WRITES: &[&str] = &["bpf_ringbuf_output", "bpf_ringbuf_reserve", "bpf_ringbuf_reserve_dynptr"];
const OTHER_WRITES: &[&str] =
    &["bpf_get_stackid", "get_stackid", "bpf_perf_event_output", "bpf_map_update_elem"];

/// The code on a path, its callees' too. What only runs when a write fails is about another loss.
fn code_on<'t>(unit: &Unit<'t>, function: &Function<'t>, path: &[&Statement<'t>]) -> Vec<&'t [Token]> {
    fn collect<'t>(statement: &Statement<'t>, failures: &[&str], into: &mut Vec<&'t [Token]>) {
        match statement {
            Statement::If { condition, .. } if mentions(condition, failures) => return,
            Statement::Simple(tokens) | Statement::Jump(_, tokens) => into.push(tokens),
            _ => {}
        }
        statement.children().flatten().for_each(|inner| collect(inner, failures, into));
    }
    let failures = |function: &Function<'t>| derived(function.body, &[RING_WRITES, OTHER_WRITES].concat());
    let (mut code, own) = (Vec::new(), failures(function));
    // A `goto` goes on at its label.
    let targets: Vec<&Token> = path
        .iter()
        .filter_map(|statement| if let Statement::Jump(_, [label]) = statement { Some(label) } else { None })
        .collect();
    let rest = function.statements.iter().skip_while(|statement| !matches!(statement, Statement::Label(label) if targets.iter().any(|target| target.text == label.text)));
    path.iter().copied().chain(rest).for_each(|statement| collect(statement, &own, &mut code));
    for callee in code.clone().into_iter().flat_map(|tokens| unit.reach(tokens)).take(256) {
        let own = failures(callee);
        callee.statements.iter().for_each(|statement| collect(statement, &own, &mut code));
    }
    code
}

/// `state` names what the walk itself keeps count of, which is no statistic.
fn is_counting(tokens: &[Token], state: &[&str]) -> bool {
    let by_name =
        calls(tokens, |_| true).any(|call| call.name.is_any(ATOMIC_ADDS) || has_word(call.name, COUNTING));
    let is_statement =
        assignments(tokens).all(|(_, value)| value.len() == 1) && !mentions(tokens, &["--", "-="]);
    by_name || is_statement && steps(tokens).any(|(name, _)| !name.is_any(state))
}

pub(super) fn counts<'t>(
    unit: &Unit<'t>,
    function: &Function<'t>,
    path: &[&Statement<'t>],
    state: &[&str],
) -> bool {
    code_on(unit, function, path).into_iter().any(|tokens| is_counting(tokens, state))
}

pub(super) fn marks<'t>(unit: &Unit<'t>, function: &Function<'t>, path: &[&Statement<'t>]) -> bool {
    let is_marker =
        |name: &Token| name.is_name() && MARKERS.iter().any(|sign| name.words().concat().contains(sign));
    code_on(unit, function, path)
        .into_iter()
        .any(|tokens| !is_counting(tokens, &[]) && tokens.iter().any(is_marker))
}

/// The writes in a function whose failure nothing counts. A stack id that is passed on carries its own error.
pub(super) fn uncounted_drops<'t>(unit: &Unit<'t>, function: &Function<'t>) -> Vec<Span> {
    let statements = flatten(&function.statements);
    let is_dropped = |write: &&Token| {
        let results = derived(function.body, &[&write.text]);
        let tests: Vec<&&Statement> = statements.iter().filter(|statement| matches!(statement, Statement::If { condition, .. } if mentions(condition, &results))).collect();
        let is_counted = tests.iter().any(|test| {
            let code = test.children().flat_map(flatten).map(Statement::own);
            code.flat_map(|tokens| unit.with_callees(tokens)).any(|tokens| is_counting(tokens, &[]))
        });
        let is_returned = statements
            .iter()
            .any(|statement| matches!(statement, Statement::Jump(_, value) if mentions(value, &results)));
        let is_lost = write.is_any(RING_WRITES) || tests.iter().any(|test| test.children().any(leaves));
        is_lost && !is_counted && !(is_returned && function.section.is_none())
    };
    function
        .body
        .iter()
        .filter(|token| token.is_any(RING_WRITES) || token.text.ends_with("get_stackid"))
        .filter(is_dropped)
        .map(|write| write.span)
        .collect()
}
