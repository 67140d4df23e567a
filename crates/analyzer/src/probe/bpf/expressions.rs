//! Questions about the tokens of an expression or a function.

use crate::syntax::tokens::{Token, closing, inside, split};

const COMPARISONS: &[&str] = &["<", "<=", ">", ">=", "==", "!="];
/// Operators that bind more weakly than a comparison, and so end its operands.
const WEAKER: &[&str] = &["&&", "||", "?", ":", ",", "=", ";"];

pub(super) struct Call<'t> {
    pub name: &'t Token,
    pub arguments: Vec<&'t [Token]>,
}

pub(super) struct Comparison<'t> {
    pub sides: [&'t [Token]; 2],
    pub operator: &'t Token,
}

pub(super) fn calls<'t>(
    tokens: &'t [Token],
    is_wanted: impl Fn(&str) -> bool,
) -> impl Iterator<Item = Call<'t>> {
    let is_call =
        move |&at: &usize| tokens[at + 1].is("(") && tokens[at].is_name() && is_wanted(&tokens[at].text);
    (0..tokens.len().saturating_sub(1))
        .filter(is_call)
        .map(|at| Call { name: &tokens[at], arguments: split(inside(tokens, at + 1), &[","]) })
}

#[inline]
pub(super) fn mentions(tokens: &[Token], names: &[&str]) -> bool {
    tokens.iter().any(|token| token.is_any(names))
}

pub(super) fn has_word(name: &Token, wanted: &[&str]) -> bool {
    name.is_name() && name.words().iter().any(|word| wanted.contains(&word.as_str()))
}

/// How many tokens an operand takes, walking away from its operator.
fn operand_length<'t>(tokens: impl Iterator<Item = &'t Token>, direction: isize) -> usize {
    let mut depth = 0;
    let continues = |token: &&Token| {
        depth += token.nesting() * direction;
        depth > 0 || depth == 0 && !token.is_any(WEAKER) && !token.is_any(COMPARISONS)
    };
    tokens.take(200).take_while(continues).count()
}

pub(super) fn comparisons(tokens: &[Token]) -> impl Iterator<Item = Comparison<'_>> {
    tokens.iter().enumerate().filter(|(_, token)| token.is_any(COMPARISONS)).map(|(at, operator)| {
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        let sides = [
            &before[at - operand_length(before.iter().rev(), -1)..],
            &after[..operand_length(after.iter(), 1)],
        ];
        Comparison { sides, operator }
    })
}

impl<'t> Comparison<'t> {
    /// The other side, if one of them passes the test.
    pub fn against(&self, is_subject: impl Fn(&[Token]) -> bool) -> Option<&'t [Token]> {
        (0..2).find(|&side| is_subject(self.sides[side])).map(|side| self.sides[1 - side])
    }

    pub fn is_ordering(&self) -> bool {
        !self.operator.is_any(&["==", "!="])
    }
}

/// The last name of the variable, field or element that ends where `tokens` do.
fn name_before(tokens: &[Token]) -> Option<&Token> {
    let mut depth = 0;
    let outside_subscripts = |token: &&Token| {
        depth += isize::from(token.is("]")) - isize::from(token.is("["));
        depth == 0 && !token.is_any(&["[", ")"])
    };
    tokens.iter().rev().take(64).find(outside_subscripts).filter(|token| token.is_name())
}

/// The same for the one that starts where `tokens` do.
fn name_after(tokens: &[Token]) -> Option<&Token> {
    let mut at = tokens.iter().position(|token| !token.is_any(&["(", "*"]))?;
    while tokens.get(at + 1).is_some_and(|next| next.is_any(&[".", "->"])) {
        at += 2;
    }
    tokens.get(at).filter(|token| token.is_name())
}

/// Each name that is assigned to, with the value.
pub(super) fn assignments(tokens: &[Token]) -> impl Iterator<Item = (&Token, &[Token])> {
    tokens.iter().enumerate().filter(|(_, token)| token.is_any(&["=", "+=", "-="])).filter_map(|(at, _)| {
        let (after, mut depth) = (&tokens[at + 1..], 0);
        let continues = |token: &&Token| {
            depth += token.nesting();
            depth > 0 || depth == 0 && !token.is_any(&[",", ";"])
        };
        Some((name_before(&tokens[..at])?, &after[..after.iter().take(200).take_while(continues).count()]))
    })
}

/// Each name that moves by a step, with the step's tokens; none stand for one.
pub(super) fn steps(tokens: &[Token]) -> impl Iterator<Item = (&Token, &[Token])> {
    tokens.iter().enumerate().filter(|(_, token)| !token.is_name()).filter_map(|(at, token)| {
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        let value = || &after[..operand_length(after.iter(), 1)];
        match &*token.text {
            "++" | "--" => {
                let is_prefix = after.first().is_some_and(|next| next.is_name() || next.is_any(&["(", "*"]));
                Some((if is_prefix { name_after(after) } else { name_before(before) }?, &[][..]))
            }
            "+=" | "-=" | ">>=" | "<<=" | "/=" | "*=" => Some((name_before(before)?, value())),
            "=" => {
                let (name, sum) = (name_before(before)?, split(value(), &["+", "-", ">>", "/"]));
                matches!(sum[..], [own, _] if own.last().is_some_and(|last| last.text == name.text))
                    .then(|| (name, sum[1]))
            }
            _ => None,
        }
    })
}

/// The given names, and those that are assigned from them, directly or not.
pub(super) fn derived<'t>(tokens: &'t [Token], sources: &[&'t str]) -> Vec<&'t str> {
    let mut names = sources.to_vec();
    for (name, value) in assignments(tokens) {
        if mentions(value, &names) && !name.is_any(&names) {
            names.push(&name.text);
        }
    }
    names
}

/// The subscripts with which an array that passes the test is stored to or pointed into, unless they are literal.
pub(super) fn stores(tokens: &[Token], is_wanted: impl Fn(&Token) -> bool) -> impl Iterator<Item = &[Token]> {
    (1..tokens.len()).filter(move |&at| tokens[at].is("[") && is_wanted(&tokens[at - 1])).filter_map(|at| {
        let (mut start, mut end) = (at - 1, closing(tokens, at) + 1);
        while start >= 2 && tokens[start - 1].is_any(&[".", "->"]) {
            start -= 2;
        }
        while tokens.get(end).is_some_and(|next| next.is(".")) {
            end += 2;
        }
        let before = start.checked_sub(1).map(|before| &tokens[before]);
        let is_declared =
            before.is_some_and(|before| before.is_name() && !before.is_any(&["else", "return"]));
        let is_store =
            before.is_some_and(|before| before.is("&")) || tokens.get(end).is_some_and(|next| next.is("="));
        Some(inside(tokens, at)).filter(|index| is_store && !is_declared && index.iter().any(Token::is_name))
    })
}
