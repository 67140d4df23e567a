//! Files of `NAME=value` lines, as Compose reads them.

use super::is_identifier;
use crate::source::Text;

pub(crate) struct Assignment {
    pub name: String,
    pub value: Text,
    pub is_quoted: bool,
    /// In single quotes, where variables are not expanded.
    pub is_literal: bool,
}

pub(crate) fn parse(text: &Text) -> Vec<Assignment> {
    let assignment = |line: Text| {
        let line = line.trim();
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
        let (name, value) = (name.as_str().trim().to_owned(), value.trim());
        let written = value.as_str();
        let quote = written.chars().next().filter(|first| matches!(first, '"' | '\''));
        let inner = match quote {
            Some(quote) => written[1..].rsplit_once(quote).map_or(&written[1..], |(inner, _)| inner),
            None => written.split(" #").next().unwrap_or(written).trim_end(),
        };
        is_identifier(&name).then(|| Assignment {
            name,
            value: value.sub(inner),
            is_quoted: quote.is_some(),
            is_literal: quote == Some('\''),
        })
    };
    text.lines().filter_map(assignment).collect()
}
