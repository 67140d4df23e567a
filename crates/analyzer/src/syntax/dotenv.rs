//! Files of `NAME=value` lines, as Compose reads them.

use super::is_identifier;
use crate::source::Text;

pub(crate) struct Assignment {
    pub name: String,
    pub value: Text,
    /// All the rest of the line, for readers that know no quotes or comments.
    pub written: Text,
    pub is_quoted: bool,
    /// In single quotes, where variables are not expanded.
    pub is_literal: bool,
}

pub(crate) fn parse(text: &Text) -> Vec<Assignment> {
    let (mut rest, mut all) = (text.as_str(), Vec::new());
    while !rest.is_empty() {
        let statement = rest.trim_start_matches([' ', '\t']);
        let statement = statement.strip_prefix("export ").unwrap_or(statement);
        let (line, later) = statement.split_once('\n').unwrap_or((statement, ""));
        rest = later;
        let Some(sign) = line.find(['=', ':']).filter(|&sign| is_identifier(line[..sign].trim())) else {
            continue;
        };
        let written = line[sign + 1..].trim();
        let quote = written.chars().next().filter(|first| matches!(first, '"' | '\''));
        let value = match quote {
            Some(quote) => match written[1..].rsplit_once(quote) {
                Some((inner, _)) => inner,
                // The value goes on over further lines.
                None => {
                    let open = &statement[sign + 1..].trim_start()[1..];
                    let (inner, after) = open.split_once(quote).unwrap_or((&written[1..], later));
                    rest = after;
                    inner
                }
            },
            None => written.split(" #").next().unwrap_or(written).trim_end(),
        };
        all.push(Assignment {
            name: line[..sign].trim().to_owned(),
            value: text.sub(value),
            written: text.sub(written),
            is_quoted: quote.is_some(),
            is_literal: quote == Some('\''),
        });
    }
    all
}
