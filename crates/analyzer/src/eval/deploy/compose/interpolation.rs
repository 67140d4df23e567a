//! How Compose fills in variables, and splits a command that is one string.

use crate::eval::Env;
use crate::source::{Gap, MAX_TEXT_BYTES, Text};
use crate::syntax::{MAX_NESTING, identifier_length};

pub(super) fn interpolate(text: &Text, host: &Env) -> Text {
    fill(text, host, 0)
}

fn fill(text: &Text, host: &Env, depth: usize) -> Text {
    let (source, mut filled, mut done) = (text.as_str(), Text::default(), 0);
    while let Some(dollar) = source[done..]
        .find('$')
        .map(|offset| done + offset)
        .filter(|_| filled.len() < MAX_TEXT_BYTES && depth < MAX_NESTING)
    {
        filled.push_slice(text, done..dollar);
        let rest = &source[dollar + 1..];
        let mut open = 0;
        let closes = |next: char| {
            open += i32::from(next == '{') - i32::from(next == '}');
            open == 0
        };
        let (inner, length) = match rest.starts_with('{').then(|| rest.find(closes)).flatten() {
            Some(end) => (&rest[1..end], end + 1),
            None => (&rest[..identifier_length(rest)], identifier_length(rest)),
        };
        done = dollar + 1 + length;
        if length == 0 {
            // The second of two is kept, so that it joins the name that follows.
            done += usize::from(rest.starts_with('$'));
            filled.push_slice(text, done - 1..done);
            continue;
        }
        let (name, operation) = inner.split_at(identifier_length(inner));
        let value = host.get(name).filter(|value| !operation.starts_with(':') || !value.is_empty());
        let (sign, word) =
            operation.strip_prefix(':').unwrap_or(operation).split_at_checked(1).unwrap_or_default();
        filled.push(&match (sign, value) {
            ("-", None) | ("+", Some(_)) => fill(&text.sub(word), host, depth + 1),
            ("?", None) => {
                let gap = if crate::eval::holds_flags(name) { Gap::flags } else { Gap::harmless };
                Text::unknown(gap(text.sub(inner).span(), format!("the host's {name}")))
            }
            (_, value) => value.cloned().unwrap_or_default(),
        });
    }
    filled.push_slice(text, done..);
    filled
}
