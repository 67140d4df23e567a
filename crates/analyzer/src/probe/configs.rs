//! The keys and literals of profiler configs in TypeScript, Go and Rust.

use super::facts::{Config, Setting};
use crate::syntax::tokens::{Token, extent, inside, split};

const RATE: &[&str] = &["sampleratehz", "samplefreq", "samplespersecond", "samplingfrequency"];
const STRATEGY: &[&str] = &["unwindstrategy", "unwindmode"];
const DEPTH: &[&str] = &["maxstackdepth"];

/// No config is longer.
const MAX_TOKENS: usize = 1000;

fn key(token: &Token) -> String {
    token.string().unwrap_or(&token.text).replace('_', "").to_ascii_lowercase()
}

pub(super) fn find(tokens: &[Token]) -> Vec<Config> {
    let (mut open, mut starts): (Vec<usize>, Vec<usize>) = Default::default();
    for (at, token) in tokens.iter().enumerate() {
        match &*token.text {
            "{" => open.push(at),
            "}" => drop(open.pop()),
            text if text.len() > 9 && RATE.contains(&key(token).as_str()) => {
                starts.extend(open.last().copied().filter(|start| starts.last() != Some(start)))
            }
            _ => {}
        }
    }
    starts
        .into_iter()
        .filter_map(|start| config(inside(&tokens[start..tokens.len().min(start + MAX_TOKENS)], 0)))
        .collect()
}

fn config(body: &[Token]) -> Option<Config> {
    let members = split(body, &[","]);
    let value = |names: &[&str]| {
        members.iter().rev().find_map(|member| match member {
            [name, colon, value @ ..] if colon.is(":") && names.contains(&key(name).as_str()) => Some(value),
            [name] if names.contains(&key(name).as_str()) => Some(&[][..]),
            _ => None,
        })
    };
    (split(body, &[";"]).len() == 1 && value(RATE).is_some() && value(STRATEGY).or(value(DEPTH)).is_some())
        .then_some(())?;
    let has_spread =
        members.iter().any(|member| member.first().is_some_and(|first| first.is_any(&["...", ".."])));
    let setting = |names: &[&str]| match value(names) {
        None if !has_spread => Setting::Missing,
        found => found
            .and_then(|value| Some(Setting::Literal(number(value)?, extent(value)?)))
            .unwrap_or(Setting::Unknown),
    };
    let table_strategy = value(STRATEGY)
        .filter(|value| !value.iter().any(|token| token.is_any(&["|", "?", "if", "||", "??"])))
        .and_then(|value| {
            let literal = value
                .iter()
                .find(|token| token.string().is_some())
                .or(value.last().filter(|last| last.text.starts_with(char::is_uppercase)))?;
            let name = ["dwarf", "hybrid"]
                .into_iter()
                .find(|name| literal.words().last().is_some_and(|last| last == name))?;
            Some((name, literal.span))
        });
    Some(Config {
        rate: setting(RATE),
        depth: setting(DEPTH),
        instructions: setting(&["maxinstructionsperprobe"]),
        backoff: setting(&["adaptivebackoffthresholdus"]),
        telemetry: setting(&["emittruncationtelemetry"]),
        table_strategy,
    })
}

fn number(value: &[Token]) -> Option<f64> {
    match value {
        [only] if only.is_any(&["true", "false"]) => Some(f64::from(only.is("true"))),
        [only] => only
            .integer()
            .map(|number| number as f64)
            .or_else(|| only.text.parse().ok().filter(|_| !only.is_name())),
        [minus, only] if minus.is("-") => number(std::slice::from_ref(only)).map(|number| -number),
        [some, open, only, _] if some.is("Some") && open.is("(") => number(std::slice::from_ref(only)),
        _ => None,
    }
}
