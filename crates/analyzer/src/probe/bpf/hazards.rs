//! What sampling code must not do, apart from walking too far.

use super::expressions::{Call, calls, comparisons, derived, has_word, mentions};
use super::unit::{Unit, flatten};
use crate::probe::facts::{Constant, ForbiddenCall, Harm, SframeFault, StackCopy};
use crate::source::Span;
use crate::syntax::c::{Function, Statement};
use crate::syntax::tokens::Token;

/// By the start of the name.
const HARMFUL: &[(&str, Harm)] = &[
    ("bpf_copy_from_user", Harm::Sleeps),
    ("bpf_ima_", Harm::Sleeps),
    ("bpf_spin_lock", Harm::Locks),
    ("bpf_res_spin_lock", Harm::Locks),
    ("pthread_mutex_lock", Harm::Locks),
    ("mutex_lock", Harm::Locks),
    ("bpf_obj_new", Harm::Allocates),
    ("bpf_percpu_obj_new", Harm::Allocates),
    ("bpf_arena_alloc", Harm::Allocates),
];
const FROM_LIBC: &[&str] =
    &["malloc", "calloc", "realloc", "kmalloc", "sleep", "usleep", "nanosleep", "msleep"];
const STACK_POINTERS: &[&str] = &["sp", "rsp", "PT_REGS_SP", "PT_REGS_SP_CORE"];
const OUTPUTS: &[&str] = &["bpf_ringbuf_output", "bpf_ringbuf_submit", "bpf_perf_event_output"];
/// The second is the first as the other byte order reads it.
const SFRAME_MAGIC: [u64; 2] = [0xdee2, 0xe2de];

impl<'t> Unit<'t> {
    pub fn forbidden_calls(&self, function: &Function<'t>) -> Vec<ForbiddenCall> {
        let harm = |call: &Call| {
            let map = call
                .arguments
                .first()
                .and_then(|map| self.maps.get(&*map.last()?.text))
                .copied()
                .unwrap_or_default();
            let is_hash = |kinds: &[&str]| {
                map.iter().any(|token| {
                    token.text.strip_prefix("BPF_MAP_TYPE_").is_some_and(|kind| kinds.contains(&kind))
                })
            };
            let name = &*call.name.text;
            match name {
                _ if self.function(name).is_some() => None,
                _ if FROM_LIBC.contains(&name) => Some(Harm::NeedsLibc),
                "bpf_map_update_elem" => (is_hash(&["HASH", "PERCPU_HASH"])
                    && mentions(map, &["BPF_F_NO_PREALLOC"]))
                .then_some(Harm::Allocates),
                "bpf_for_each_map_elem" => {
                    is_hash(&["HASH", "PERCPU_HASH", "LRU_HASH", "LRU_PERCPU_HASH"]).then_some(Harm::WalksMap)
                }
                _ if name.ends_with("_storage_get") => call
                    .arguments
                    .last()?
                    .iter()
                    .any(|flag| flag.text.ends_with("F_CREATE"))
                    .then_some(Harm::Allocates),
                _ => HARMFUL.iter().find(|(start, _)| name.starts_with(start)).map(|(_, harm)| *harm),
            }
        };
        calls(function.body, |_| true)
            .filter_map(|call| {
                Some(ForbiddenCall {
                    harm: harm(&call)?,
                    name: call.name.text.to_string(),
                    at: call.name.span,
                })
            })
            .collect()
    }

    pub fn stack_copies(&self, function: &Function<'t>) -> Vec<StackCopy> {
        let is_read = |name: &str| name.starts_with("bpf_probe_read_user") || name == "bpf_probe_read";
        if calls(function.body, is_read).next().is_none() {
            return Vec::new();
        }
        let (from_stack, loops) =
            (derived(function.body, STACK_POINTERS), self.loops(function, &function.statements));
        let copy = |call: Call| {
            let [buffer, size, source] = call.arguments[..] else { return None };
            mentions(source, &from_stack).then_some(())?;
            let Some(size) = self.constant(size, function) else {
                let is_sent = calls(function.body, |name| OUTPUTS.contains(&name)).any(|output| {
                    output.arguments.iter().any(|sent| {
                        buffer
                            .iter()
                            .find(|token| token.is_name())
                            .is_some_and(|base| mentions(sent, &[&base.text]))
                    })
                });
                return (is_sent && !mentions(size, &["sizeof"]))
                    .then_some(StackCopy { at: call.name.span, factors: Vec::new() });
            };
            let around = loops
                .iter()
                .filter(|site| site.inner.tokens.iter().any(|token| std::ptr::eq(token, call.name)));
            let stepping = around.filter(|site| {
                [source, buffer]
                    .iter()
                    .all(|address| mentions(address, &derived(site.inner.tokens, &site.counters())))
            });
            let factors: Vec<Constant> =
                std::iter::once(size).chain(stepping.filter_map(|site| site.known_trips())).collect();
            (Constant::product(&factors) >= StackCopy::LEAST_BYTES)
                .then_some(StackCopy { at: call.name.span, factors })
        };
        calls(function.body, is_read).filter_map(copy).collect()
    }

    /// The first branch on a DWARF opcode if there are three, or a loop that decodes LEB128.
    pub fn dwarf_interpreter(&self, program: &[&Function<'t>]) -> Option<Span> {
        let branches = program
            .iter()
            .flat_map(|function| flatten(&function.statements))
            .filter(|statement| matches!(statement, Statement::Case(_) | Statement::If { .. }));
        let opcodes: Vec<&Token> = branches
            .flat_map(Statement::own)
            .filter(|name| name.text.starts_with("DW_CFA_") || name.text.starts_with("DW_OP_"))
            .collect();
        let distinct: std::collections::BTreeSet<&str> = opcodes.iter().map(|name| &*name.text).collect();
        let masks = |tokens: &[Token], mask: i64| {
            tokens.windows(2).any(|pair| pair[0].is("&") && pair[1].integer() == Some(mask))
        };
        let loops = program.iter().flat_map(|function| self.loops(function, &function.statements));
        let decoder = loops.into_iter().find(|site| {
            masks(site.inner.tokens, 0x7f)
                && masks(site.inner.tokens, 0x80)
                && mentions(site.inner.tokens, &["<<"])
        });
        opcodes
            .first()
            .filter(|_| distinct.len() >= 3)
            .map(|first| first.span)
            .or(decoder.map(|site| site.inner.at))
    }

    pub fn sframe_fault(&self, program: &[&Function<'t>]) -> Option<(Span, SframeFault)> {
        let is_sframe = |pair: &&[Token]| {
            pair[0].is_any(&[".", "->"])
                && ["sfh_", "sfde_", "sfre_"].iter().any(|start| pair[1].text.starts_with(start))
                || pair[0].is("struct") && pair[1].text.starts_with("sframe_")
        };
        let read = program.iter().flat_map(|function| function.body.windows(2)).find(is_sframe)?[1].span;
        let (mut has_magic, mut has_version) = (false, false);
        for function in &self.functions {
            for statement in flatten(&function.statements)
                .into_iter()
                .filter(|statement| !matches!(statement, Statement::Simple(_)))
            {
                let names = |tokens: &[Token], word: &str| tokens.iter().any(|name| has_word(name, &[word]));
                has_version |=
                    matches!(statement, Statement::Breakable { subject, .. } if names(subject, "version"));
                for test in comparisons(statement.own()) {
                    let value = test.sides.iter().find_map(|side| self.constant(side, function));
                    let is_right = value.is_some_and(|value| SFRAME_MAGIC.contains(&value.value));
                    let is_magic = test
                        .sides
                        .iter()
                        .any(|side| side.iter().any(|name| name.is_any(&["sfh_magic", "sfp_magic"])));
                    if let Some(wrong) = value.filter(|_| is_magic && !is_right) {
                        return Some((wrong.at, SframeFault::WrongMagic));
                    }
                    has_magic |=
                        is_right || value.is_none() && test.sides.iter().any(|side| names(side, "magic"));
                    has_version |= test.sides.iter().any(|side| names(side, "version"));
                }
            }
        }
        (!has_magic)
            .then_some((read, SframeFault::NoMagic))
            .or((!has_version).then_some((read, SframeFault::NoVersion)))
    }

    /// A call that closes a cycle of direct calls, with the names around the cycle.
    pub fn recursion(&self, program: &[&Function<'t>]) -> Option<(Span, Vec<String>)> {
        let mut finished: Vec<&str> = Vec::new();
        let callees = |function: &Function<'t>| {
            let is_direct = |&at: &usize| {
                function.body[at + 1].is("(") && (at == 0 || !function.body[at - 1].is_any(&[".", "->"]))
            };
            (0..function.body.len().saturating_sub(1))
                .filter(is_direct)
                .map(|at| &function.body[at])
                .filter(|name| self.function(&name.text).is_some())
                .collect::<Vec<_>>()
        };
        for &start in program {
            if finished.contains(&&*start.name.text) {
                continue;
            }
            let mut path = vec![(start, callees(start))];
            while let Some((function, pending)) = path.last_mut() {
                let Some(call) = pending.pop() else {
                    finished.push(&function.name.text);
                    path.pop();
                    continue;
                };
                if let Some(first) = path.iter().position(|(caller, _)| caller.name.text == call.text) {
                    return Some((
                        call.span,
                        path[first..].iter().map(|(caller, _)| caller.name.text.to_string()).collect(),
                    ));
                }
                path.extend(
                    self.function(&call.text)
                        .filter(|_| !finished.contains(&&*call.text))
                        .map(|callee| (callee, callees(callee))),
                );
            }
        }
        None
    }
}
