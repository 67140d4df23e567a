//! One file with its includes: functions, the calls between them, maps and constants.

use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::Declared;
use super::expressions::mentions;
use super::preprocess::Preprocessed;
use crate::syntax::c::{self, Function, Statement};
use crate::syntax::tokens::{Token, closing, inside, split};

const HELPERS: &[&str] =
    &["bpf_tail_call", "bpf_probe_read", "bpf_ktime_", "bpf_map_", "bpf_ringbuf_", "bpf_get_stack"];

/// A macro, an enumerator or a global with an initial value.
pub(super) struct Definition<'t> {
    pub name: &'t Token,
    pub value: &'t [Token],
    /// How many enumerators after that value it comes.
    pub offset: i64,
}

#[derive(Default)]
pub(super) struct Unit<'t> {
    pub functions: Vec<Function<'t>>,
    by_name: FxHashMap<&'t str, usize>,
    /// For each function, those that it names.
    callees: Vec<Vec<usize>>,
    pub values: FxHashMap<&'t str, Vec<Definition<'t>>>,
    pub structs: FxHashMap<&'t str, Vec<Declared<'t>>>,
    /// Globals and fields.
    pub variables: FxHashMap<&'t str, Vec<Declared<'t>>>,
    /// The declaration of each map.
    pub maps: FxHashMap<&'t str, &'t [Token]>,
}

impl<'t> Unit<'t> {
    pub fn new(preprocessed: &'t Preprocessed) -> Self {
        let items = c::parse(&preprocessed.tokens);
        let mut unit = Self { functions: items.functions, ..Self::default() };
        // A body for one of the kernel's helpers is a stand-in for tests.
        unit.functions.retain(|function| !HELPERS.iter().any(|start| function.name.text.starts_with(start)));
        // Of a function's definitions for different builds, the longest stands for all.
        let mut order: Vec<usize> = (0..unit.functions.len()).collect();
        order.sort_by_key(|&index| unit.functions[index].body.len());
        unit.by_name = order.into_iter().map(|index| (&*unit.functions[index].name.text, index)).collect();
        unit.callees = unit.functions.iter().map(|function| unit.named_in(function.body)).collect();
        for definition in preprocessed.macros.values().flatten().filter(|definition| definition.is_value()) {
            unit.define(&definition.name, &definition.body, 0);
        }
        items.declarations.into_iter().for_each(|declaration| unit.declare(declaration));
        unit
    }

    fn define(&mut self, name: &'t Token, value: &'t [Token], offset: i64) {
        self.values.entry(&name.text).or_default().push(Definition { name, value, offset });
    }

    fn declare(&mut self, declaration: &'t [Token]) {
        let Some(open) = declaration.iter().position(|token| token.is("{")) else {
            for (part, declared) in split(declaration, &[","]).into_iter().zip(Declared::all(declaration)) {
                // A global that BPF code can't change is a setting, whose default stands for it.
                let is_setting = mentions(declaration, &["const"])
                    || declaration.iter().any(|token| token.text.contains(".rodata"));
                if let ([_, value], true) = (&split(part, &["="])[..], is_setting) {
                    self.define(declared.name, value, 0);
                }
                self.variables.entry(&declared.name.text).or_default().push(declared);
            }
            return;
        };
        let (head, body, tail) = (
            &declaration[..open],
            inside(declaration, open),
            declaration.get(closing(declaration, open) + 1..).unwrap_or_default(),
        );
        let is_own_name = |token: &&Token| token.is_name() && !token.is_any(&["struct", "union", "SEC"]);
        let names = head.iter().rfind(is_own_name).into_iter().chain(tail.iter().find(is_own_name));
        if body.iter().any(|token| token.text.starts_with("BPF_MAP_TYPE_")) && !mentions(head, &["enum"]) {
            self.maps.extend(names.map(|name| (&*name.text, body)));
        } else if mentions(head, &["enum"]) {
            let (mut base, mut offset): (&[Token], i64) = (&[], -1);
            for enumerator in split(body, &[","]).into_iter().filter(|enumerator| !enumerator.is_empty()) {
                (base, offset) = enumerator.get(2..).map_or((base, offset + 1), |value| (value, 0));
                self.define(&enumerator[0], base, offset);
            }
        } else if !mentions(head, &["="]) {
            let members: Vec<&[Token]> =
                split(body, &[";"]).into_iter().filter(|member| !member.is_empty()).collect();
            let fields: Vec<Declared> = members.iter().flat_map(|member| Declared::all(member)).collect();
            fields
                .iter()
                .for_each(|field| self.variables.entry(&field.name.text).or_default().push(field.clone()));
            let is_plain = !mentions(body, &["{"]) && !mentions(head, &["union"]);
            self.structs.extend(
                names
                    .filter(|name| is_plain && !name.is("typedef"))
                    .map(|name| (&*name.text, fields.clone())),
            );
        }
    }

    pub fn function(&self, name: &str) -> Option<&Function<'t>> {
        self.by_name.get(name).map(|&index| &self.functions[index])
    }

    fn named_in(&self, tokens: &[Token]) -> Vec<usize> {
        let is_used = |&at: &usize| {
            at == 0
                || !tokens[at - 1].is_any(&[".", "->"])
                    && tokens.get(at + 1).is_none_or(|next| next.is_any(&["(", ",", ")"]))
        };
        let mut seen = FxHashSet::default();
        (0..tokens.len())
            .filter(|&at| tokens[at].is_name())
            .filter(is_used)
            .filter_map(|at| self.by_name.get(&*tokens[at].text).copied())
            .filter(|&index| seen.insert(index))
            .collect()
    }

    /// The functions that these tokens call or hand on, and those that they do in turn.
    pub fn reach(&self, tokens: &[Token]) -> Vec<&Function<'t>> {
        self.with_their_callees(self.named_in(tokens))
    }

    /// The same as `reach` for a function's body.
    pub fn reach_from(&self, function: &Function) -> Vec<&Function<'t>> {
        let index = self.functions.iter().position(|known| std::ptr::eq(known.name, function.name));
        self.with_their_callees(index.map(|index| self.callees[index].clone()).unwrap_or_default())
    }

    fn with_their_callees(&self, mut found: Vec<usize>) -> Vec<&Function<'t>> {
        let (mut seen, mut next): (FxHashSet<usize>, usize) = (found.iter().copied().collect(), 0);
        while let Some(&index) = found.get(next) {
            found.extend(self.callees[index].iter().filter(|&&callee| seen.insert(callee)));
            next += 1;
        }
        found.into_iter().map(|index| &self.functions[index]).collect()
    }

    /// The tokens, then the bodies of all that they reach.
    pub fn with_callees(&self, tokens: &'t [Token]) -> Vec<&'t [Token]> {
        std::iter::once(tokens).chain(self.reach(tokens).into_iter().map(|function| function.body)).collect()
    }

    pub fn is_called(&self, function: &Function) -> bool {
        self.by_name.get(&*function.name.text).is_some_and(|own| {
            self.callees.iter().enumerate().any(|(caller, callees)| caller != *own && callees.contains(own))
        })
    }
}

/// Every statement at any depth, in the order written.
pub(super) fn flatten<'s, 't>(statements: &'s [Statement<'t>]) -> Vec<&'s Statement<'t>> {
    fn add<'s, 't>(statements: &'s [Statement<'t>], all: &mut Vec<&'s Statement<'t>>) {
        for statement in statements {
            all.push(statement);
            statement.children().for_each(|inner| add(inner, all));
        }
    }
    let mut all = Vec::new();
    add(statements, &mut all);
    all
}

/// Whether these statements leave the loop that they are in.
pub(super) fn leaves(statements: &[Statement]) -> bool {
    statements.iter().any(|statement| match statement {
        Statement::Jump(keyword, _) => !keyword.is("continue"),
        Statement::If { then, otherwise, .. } => leaves(then) || leaves(otherwise),
        other => other
            .children()
            .flat_map(flatten)
            .any(|inner| matches!(inner, Statement::Jump(keyword, _) if keyword.is_any(&["goto", "return"]))),
    })
}
