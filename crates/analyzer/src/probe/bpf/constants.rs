//! The values of constant expressions, through macros, enums, `const` variables, parameters and `sizeof`.

use super::expressions::{assignments, calls, steps};
use super::unit::Unit;
use crate::probe::facts::Constant;
use crate::syntax::c::Function;
use crate::syntax::tokens::{Token, closing, extent, inside, split};

/// From the system's headers, which are not read.
const KNOWN: &[(&str, i64)] = &[
    ("BPF_F_USER_STACK", 256),
    ("BPF_F_FAST_STACK_CMP", 512),
    ("BPF_F_REUSE_STACKID", 1024),
    ("BPF_F_USER_BUILD_ID", 2048),
    ("PERF_MAX_STACK_DEPTH", 127),
    ("PAGE_SIZE", 4096),
    ("NSEC_PER_USEC", 1000),
    ("NSEC_PER_MSEC", 1_000_000),
];
/// Weakest first.
const LEVELS: &[&[&str]] = &[&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];
/// How many names and brackets one question may go through.
const MAX_LOOKUPS: usize = 400;

fn primitive_size(name: &str) -> Option<i64> {
    let plain = name.trim_start_matches('_').trim_end_matches("_t");
    let bits = plain.trim_start_matches(|letter: char| letter.is_alphabetic());
    match (plain, &plain[..plain.len() - bits.len()]) {
        ("char" | "bool", _) => Some(1),
        ("short", _) => Some(2),
        ("int" | "unsigned" | "pid", _) => Some(4),
        ("long" | "size" | "uintptr", _) => Some(8),
        (_, "u" | "s" | "int" | "uint") => Some(bits.parse::<i64>().ok()? / 8),
        _ => None,
    }
}

impl<'t> Unit<'t> {
    /// The value of an expression in a function, and the place that decides it.
    pub fn constant(&self, tokens: &[Token], function: &Function<'t>) -> Option<Constant> {
        let mut solver = Solver { unit: self, lookups: 0 };
        let value = u64::try_from(solver.value(tokens, Some(function))?).ok()?;
        let named = if let [name] = tokens { solver.named(name, Some(function)) } else { None };
        Some(Constant { value, at: named.map(|(_, name)| name.span).or(extent(tokens))? })
    }
}

struct Solver<'u, 't> {
    unit: &'u Unit<'t>,
    lookups: usize,
}

impl<'u, 't> Solver<'u, 't> {
    fn value(&mut self, tokens: &[Token], function: Option<&'u Function<'t>>) -> Option<i64> {
        self.nested(|solver| solver.compute(tokens, function))
    }

    /// Runs a step that may recurse, unless the lookups are spent.
    fn nested(&mut self, step: impl FnOnce(&mut Self) -> Option<i64>) -> Option<i64> {
        self.lookups += 1;
        (self.lookups < MAX_LOOKUPS).then_some(())?;
        stacker::maybe_grow(64 << 10, 1 << 20, || step(self))
    }

    fn compute(&mut self, tokens: &[Token], function: Option<&'u Function<'t>>) -> Option<i64> {
        if let Some(at) = LEVELS.iter().find_map(|operators| last_operator(tokens, operators)) {
            let (left, right) =
                (self.value(&tokens[..at], function)?, self.value(&tokens[at + 1..], function)?);
            return match &*tokens[at].text {
                "|" => Some(left | right),
                "^" => Some(left ^ right),
                "&" => Some(left & right),
                "<<" => left.checked_shl(right.try_into().ok()?),
                ">>" => left.checked_shr(right.try_into().ok()?),
                "+" => left.checked_add(right),
                "-" => left.checked_sub(right),
                "*" => left.checked_mul(right),
                "/" => left.checked_div(right),
                _ => left.checked_rem(right),
            };
        }
        match tokens {
            [only] => only.integer().or_else(|| Some(self.named(only, function)?.0)),
            [first, rest @ ..] if first.is("sizeof") => {
                self.size(if rest[0].is("(") { inside(rest, 0) } else { rest }, function)
            }
            [first, rest @ ..] if first.is("-") => self.value(rest, function)?.checked_neg(),
            [first, ..] if first.is("(") => {
                let after_cast = tokens.get(closing(tokens, 0) + 1..).filter(|rest| !rest.is_empty());
                let is_cast = inside(tokens, 0).iter().all(Token::is_name);
                self.value(
                    after_cast.map_or(Some(inside(tokens, 0)), |rest| is_cast.then_some(rest))?,
                    function,
                )
            }
            _ => None,
        }
    }

    /// The largest value that a name may have, and the name as it is written where it gets that.
    fn named(&mut self, name: &Token, function: Option<&'u Function<'t>>) -> Option<(i64, Token)> {
        if let Some(function) = function.filter(|_| name.is_name()) {
            let is_own = |token: &Token| token.text == name.text;
            let assigned: Vec<_> = assignments(function.body).filter(|(target, _)| is_own(target)).collect();
            let parameter =
                function.parameters.iter().position(|parameter| parameter.last().is_some_and(is_own));
            match (&assigned[..], parameter) {
                _ if steps(function.body).any(|(target, _)| is_own(target)) => return None,
                (&[(target, value)], None) => {
                    return Some((self.value(value, Some(function))?, target.clone()));
                }
                ([], Some(index)) => return self.argument(function, index),
                ([], None) => {}
                _ => return None,
            }
        }
        let defined = self.unit.values.get(&*name.text).into_iter().flatten();
        let values: Vec<(i64, Token)> = defined
            .filter_map(|one| {
                Some((
                    if one.value.is_empty() { 0 } else { self.value(one.value, None)? }
                        .checked_add(one.offset)?,
                    one.name.clone(),
                ))
            })
            .collect();
        values.into_iter().max_by_key(|(value, _)| *value).or_else(|| {
            KNOWN.iter().find(|(known, _)| name.is(known)).map(|&(_, value)| (value, name.clone()))
        })
    }

    fn argument(&mut self, function: &Function, index: usize) -> Option<(i64, Token)> {
        let mut values = Vec::new();
        for caller in &self.unit.functions {
            for call in calls(caller.body, |name| function.name.is(name)) {
                let argument = *call.arguments.get(index)?;
                let value = self.value(argument, Some(caller))?;
                values.push(
                    self.named(argument.first()?, Some(caller))
                        .filter(|_| argument.len() == 1)
                        .unwrap_or((value, argument[0].clone())),
                );
            }
        }
        values.into_iter().max_by_key(|(value, _)| *value)
    }

    fn size(&mut self, tokens: &[Token], function: Option<&'u Function<'t>>) -> Option<i64> {
        self.nested(|solver| solver.measure(tokens, function))
    }

    /// Fields are found by their name alone, so one that two types declare with different sizes has none.
    fn measure(&mut self, tokens: &[Token], function: Option<&'u Function<'t>>) -> Option<i64> {
        let subscript = tokens.iter().position(|token| token.is("[")).unwrap_or(tokens.len());
        let name = tokens[..subscript].last()?;
        if let Some(size) = primitive_size(&name.text).or(name.is("*").then_some(8)) {
            return Some(size);
        }
        let is_field = subscript > 1 && tokens[subscript - 2].is_any(&[".", "->"]);
        let local = function.filter(|_| !is_field).and_then(|function| Declared::local(function, &name.text));
        if let Some(fields) = self
            .unit
            .structs
            .get(&*name.text)
            .filter(|_| !is_field && (local.is_none() || tokens[0].is("struct")))
        {
            return fields
                .iter()
                .try_fold(0i64, |sum, field| sum.checked_add(self.size_of(field, 0, function)?));
        }
        let depth = tokens.iter().filter(|token| token.is("[")).count() + usize::from(tokens[0].is("*"));
        let declared = local.map_or_else(
            || self.unit.variables.get(&*name.text).cloned().unwrap_or_default(),
            |local| vec![local],
        );
        let sizes: Vec<i64> =
            declared.iter().map(|one| self.size_of(one, depth, function)).collect::<Option<_>>()?;
        sizes.first().copied().filter(|first| sizes.iter().all(|size| size == first))
    }

    fn size_of(
        &mut self,
        declared: &Declared,
        depth: usize,
        function: Option<&'u Function<'t>>,
    ) -> Option<i64> {
        let is_pointer = declared.is_pointer && depth <= declared.lengths.len();
        let element = if is_pointer { 8 } else { self.size(std::slice::from_ref(declared.kind), None)? };
        declared
            .lengths
            .iter()
            .skip(depth)
            .try_fold(element, |size, length| size.checked_mul(self.value(length, function)?))
    }
}

fn last_operator(tokens: &[Token], operators: &[&str]) -> Option<usize> {
    let mut depth = 0;
    (1..tokens.len()).rev().find(|&at| {
        depth += tokens[at].nesting();
        let follows_value = tokens[at - 1].nesting() < 0
            || tokens[at - 1].text.starts_with(|first: char| first.is_alphanumeric() || first == '_');
        depth == 0 && tokens[at].is_any(operators) && follows_value && !tokens[at - 1].is("sizeof")
    })
}

/// A variable or a field.
#[derive(Clone)]
pub(super) struct Declared<'t> {
    pub name: &'t Token,
    /// The last word of its type.
    kind: &'t Token,
    is_pointer: bool,
    lengths: Vec<&'t [Token]>,
}

impl<'t> Declared<'t> {
    /// The names of `u64 a, *b, c[2] = {}`.
    pub fn all(declaration: &'t [Token]) -> Vec<Self> {
        let mut kind = None;
        let read = |part: &'t [Token]| {
            let part = split(part, &["=", "SEC", "__attribute__", ":"])[0];
            let subscript = part.iter().position(|token| token.is("[")).unwrap_or(part.len());
            let (name, lead) = part[..subscript].split_last().filter(|(name, lead)| {
                name.is_name() && lead.iter().all(|token| token.is_name() || token.is("*"))
            })?;
            kind = kind.or(lead
                .iter()
                .rfind(|token| token.is_name() && !token.is_any(&["const", "volatile", "return"])));
            let lengths =
                (subscript..part.len()).filter(|&at| part[at].is("[")).map(|at| inside(part, at)).collect();
            Some(Self { name, kind: kind?, is_pointer: lead.iter().any(|token| token.is("*")), lengths })
        };
        split(declaration, &[","]).into_iter().filter_map(read).collect()
    }

    fn local(function: &Function<'t>, name: &str) -> Option<Self> {
        let statements = function
            .body
            .split(|token| token.is_any(&[";", "{", "}"]))
            .chain(function.parameters.iter().copied());
        statements
            .filter(|tokens| tokens.iter().any(|token| token.is(name)))
            .flat_map(Self::all)
            .find(|declared| declared.name.is(name))
    }
}
