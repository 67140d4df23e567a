//! `$((...))`. `None` is a value that can't be known, or an expression that can't be read.

use super::Shell;
use crate::eval::Interpreter;
use crate::source::{Gap, Text};
use crate::syntax::identifier_length;
use crate::syntax::shell::Word;

/// Longer spellings first, each with how tightly it binds.
const BINARY: &[(&str, u8)] = &[
    ("||", 1),
    ("&&", 2),
    ("==", 6),
    ("!=", 6),
    ("<<", 8),
    (">>", 8),
    ("<=", 7),
    (">=", 7),
    ("**", 11),
    ("|", 3),
    ("^", 4),
    ("&", 5),
    ("<", 7),
    (">", 7),
    ("+", 9),
    ("-", 9),
    ("*", 10),
    ("/", 10),
    ("%", 10),
];

pub(crate) fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    Some(match operator {
        "||" => (left != 0 || right != 0).into(),
        "&&" => (left != 0 && right != 0).into(),
        "==" | "=" => (left == right).into(),
        "!=" => (left != right).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "<<" => left.wrapping_shl(right as u32),
        ">>" => left.wrapping_shr(right as u32),
        "**" => left.wrapping_pow(right.try_into().ok()?),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        _ => return None,
    })
}

fn eat(rest: &mut &str, token: &str) -> bool {
    rest.trim_start().strip_prefix(token).map(|after| *rest = after).is_some()
}

fn number(token: &str) -> Option<i64> {
    let (radix, digits) = match token.split_once('#') {
        Some((radix, digits)) => (radix.parse().ok().filter(|radix| (2..=36).contains(radix))?, digits),
        None => token
            .strip_prefix("0x")
            .map_or((if token.starts_with('0') { 8 } else { 10 }, token), |hex| (16, hex)),
    };
    i64::from_str_radix(digits, radix).ok()
}

impl Shell<'_, '_> {
    pub(super) fn calculate_word(&mut self, word: &Word) -> Option<i64> {
        let expression = self.string(word);
        self.calculate(expression.as_str())
    }

    pub(super) fn calculate(&mut self, mut expression: &str) -> Option<i64> {
        if expression.trim().is_empty() {
            return Some(0);
        }
        let mut value = self.expression(&mut expression);
        while eat(&mut expression, ",") {
            value = self.expression(&mut expression);
        }
        value.filter(|_| expression.trim().is_empty())
    }

    fn expression(&mut self, rest: &mut &str) -> Option<i64> {
        self.nested(|shell| {
            let trimmed = rest.trim_start();
            let (name, after) = trimmed.split_at(identifier_length(trimmed));
            let assigning = ["", "+", "-", "*", "/", "%", "|", "&"].into_iter().find_map(|operator| {
                let value = after.trim_start().strip_prefix(operator)?.strip_prefix('=')?;
                (!name.is_empty() && !value.starts_with('=')).then_some((operator, value))
            });
            if let Some((operator, value)) = assigning {
                *rest = value;
                let right = shell.expression(rest);
                return shell.update(name, operator, right);
            }
            let condition = shell.binary(rest, 0);
            if !eat(rest, "?") {
                return condition;
            }
            let then = shell.expression(rest);
            eat(rest, ":");
            let otherwise = shell.expression(rest);
            if condition? != 0 { then } else { otherwise }
        })?
    }

    fn binary(&mut self, rest: &mut &str, tighter_than: u8) -> Option<i64> {
        let mut left = self.nested(|shell| shell.unary(rest))?;
        while let Some(&(operator, binds)) =
            BINARY.iter().find(|(operator, _)| rest.trim_start().starts_with(operator))
            && binds > tighter_than
        {
            eat(rest, operator);
            let right = self.binary(rest, binds);
            left = left.zip(right).and_then(|(left, right)| apply(operator, left, right));
        }
        left
    }

    fn unary(&mut self, rest: &mut &str) -> Option<i64> {
        let steps =
            |rest: &mut &str| ["++", "--"].into_iter().find(|step| eat(rest, step)).map(|step| &step[..1]);
        let before = steps(rest);
        if before.is_none() {
            if let Some(sign) = ["-", "+", "!", "~"].into_iter().find(|sign| eat(rest, sign)) {
                let value = self.nested(|shell| shell.unary(rest))??;
                return match sign {
                    "!" => Some((value == 0).into()),
                    "~" => Some(!value),
                    _ => apply(sign, 0, value),
                };
            }
            if eat(rest, "(") {
                let value = self.expression(rest);
                return value.filter(|_| eat(rest, ")"));
            }
        }
        let trimmed = rest.trim_start();
        let length = trimmed
            .find(|next: char| !next.is_ascii_alphanumeric() && !"_#".contains(next))
            .unwrap_or(trimmed.len());
        let token;
        (token, *rest) = trimmed.split_at(length);
        if identifier_length(token) == 0 {
            return number(token);
        }
        if let Some(operator) = before {
            return self.update(token, operator, Some(1));
        }
        let value = self.variable(token);
        if let Some(operator) = steps(rest) {
            self.update(token, operator, Some(1));
        }
        value
    }

    fn variable(&mut self, name: &str) -> Option<i64> {
        let value = self.state.get(name).cloned().unwrap_or_default();
        value
            .as_str()
            .parse()
            .ok()
            .or_else(|| (value.as_str() != name).then(|| self.calculate(value.as_str()))?)
    }

    fn update(&mut self, name: &str, operator: &str, right: Option<i64>) -> Option<i64> {
        let value = match operator {
            "" => right,
            _ => self.variable(name).zip(right).and_then(|(left, right)| apply(operator, left, right)),
        };
        let unknown = || Text::unknown(Gap::harmless(Some(self.at), "this sum"));
        let text = value.map_or_else(unknown, |value| value.to_string().as_str().into());
        self.state.set(name, text);
        value
    }
}
