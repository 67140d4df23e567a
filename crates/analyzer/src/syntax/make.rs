//! GNU make lines.
//!
//! What a line means depends on evaluation: a tab starts a recipe only while a rule is open, and a line may
//! expand to a rule. So there is no tree. Each logical line carries both readings, and the interpreter picks.

use crate::source::{Span, Text};

#[derive(Debug)]
pub(crate) struct Makefile {
    pub lines: Vec<Line>,
}

#[derive(Debug)]
pub(crate) struct Line {
    /// With its continuations, as a recipe or a `define` body needs it.
    pub raw: Text,
    pub statement: Statement,
    pub span: Option<Span>,
}

#[derive(Debug)]
pub(crate) enum Statement {
    Blank,
    Assign(Assignment),
    /// The value is the lines up to the matching `endef`.
    Define(Assignment),
    Endef,
    Undefine(Assignment),
    If(Test),
    Else(Option<Test>),
    Endif,
    Include {
        optional: bool,
        paths: Text,
    },
    Export {
        on: bool,
        names: Text,
    },
    Vpath(Text),
    /// A rule, or text that may expand to one or to nothing.
    Other(Text),
}

#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub modifiers: Modifiers,
    pub name: Text,
    pub operator: Operator,
    pub value: Text,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Modifiers {
    pub export: Option<bool>,
    pub overrides: bool,
    pub private: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Recursive,
    Simple,
    Append,
    IfUnset,
    Shell,
}

#[derive(Debug)]
pub(crate) enum Test {
    Equal { wanted: bool, sides: [Text; 2] },
    Defined { wanted: bool, name: Text },
    Malformed,
}

pub(crate) fn parse(text: &Text) -> Makefile {
    let source = text.as_str();
    let mut lines = Vec::new();
    let (mut start, mut at) = (0, 0);
    for physical in source.split_inclusive('\n') {
        at += physical.len();
        let body = physical.strip_suffix('\n').unwrap_or(physical);
        if trailing_backslashes(body) % 2 == 1 && at < source.len() {
            continue;
        }
        let raw = text.slice(start..at - (physical.len() - body.len()));
        start = at;
        if !raw.is_empty() {
            lines.push(Line { statement: statement(&clean(&raw)), span: raw.trim().extent(..), raw });
        }
    }
    Makefile { lines }
}

fn trailing_backslashes(text: &str) -> usize {
    text.len() - text.trim_end_matches('\\').len()
}

/// Replaces each continuation, and the blanks around it, by one space.
pub(crate) fn join_continuations(raw: &Text) -> Text {
    if !raw.as_str().contains("\\\n") {
        return raw.clone();
    }
    let mut joined = Text::default();
    let mut parts = raw.as_str().split("\\\n").enumerate().peekable();
    while let Some((index, part)) = parts.next() {
        let part = if index > 0 { part.trim_start_matches([' ', '\t']) } else { part };
        let continued = parts.peek().is_some();
        joined.push(&raw.sub(if continued { part.trim_end_matches([' ', '\t']) } else { part }));
        if continued && !joined.as_str().ends_with(' ') {
            joined.push_str(" ");
        }
    }
    joined
}

fn clean(raw: &Text) -> Text {
    let line = join_continuations(raw);
    let mut cleaned = Text::default();
    let mut done = 0;
    while let Some(hash) = find_outside_references(&line.as_str()[done..], b"#").map(|at| done + at) {
        let backslashes = trailing_backslashes(&line.as_str()[done..hash]);
        cleaned.push_slice(&line, done..hash - backslashes.div_ceil(2));
        if backslashes.is_multiple_of(2) {
            return cleaned;
        }
        cleaned.push_slice(&line, hash..=hash);
        done = hash + 1;
    }
    if done == 0 {
        return line;
    }
    cleaned.push_slice(&line, done..);
    cleaned
}

/// The end of the reference whose `$` is at `dollar`, or `None` if its bracket is never closed.
pub(crate) fn reference_end(text: &str, dollar: usize) -> Option<usize> {
    let (open, close) = match text.as_bytes().get(dollar + 1) {
        Some(b'(') => (b'(', b')'),
        Some(b'{') => (b'{', b'}'),
        _ => return Some(text.ceil_char_boundary((dollar + 2).min(text.len()))),
    };
    let mut depth = 0usize;
    let length = text.as_bytes()[dollar + 1..].iter().position(|&byte| {
        depth = depth + usize::from(byte == open) - usize::from(byte == close);
        depth == 0
    })?;
    Some(dollar + length + 2)
}

pub(crate) fn find_outside_references(text: &str, wanted: &[u8]) -> Option<usize> {
    let mut at = 0;
    while let Some(byte) = text.as_bytes().get(at) {
        if wanted.contains(byte) {
            return Some(at);
        }
        at = if *byte == b'$' { reference_end(text, at)? } else { at + 1 };
    }
    None
}

fn keyword(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_at(text.find([' ', '\t']).unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

fn statement(line: &Text) -> Statement {
    if let Some(definition) = definition(line) {
        return definition;
    }
    let (word, rest) = keyword(line.as_str());
    match word {
        "" => Statement::Blank,
        "endef" => Statement::Endef,
        "endif" => Statement::Endif,
        "else" => Statement::Else(test(&line.sub(rest))),
        "include" => Statement::Include { optional: false, paths: line.sub(rest) },
        "-include" | "sinclude" => Statement::Include { optional: true, paths: line.sub(rest) },
        "export" | "unexport" => Statement::Export { on: word == "export", names: line.sub(rest) },
        "vpath" => Statement::Vpath(line.sub(rest)),
        "load" | "-load" if !rest.contains(':') => Statement::Blank,
        _ => test(line).map_or_else(|| Statement::Other(line.clone()), Statement::If),
    }
}

/// An assignment, `define` or `undefine`, with its modifiers.
pub(crate) fn definition(line: &Text) -> Option<Statement> {
    let mut modifiers = Modifiers::default();
    let mut rest = line.as_str().trim_ascii_start();
    loop {
        if let Some(assignment) = assignment(line, rest, modifiers) {
            return Some(Statement::Assign(assignment));
        }
        let (word, after) = keyword(rest);
        let named = || {
            let name = line.sub(after.trim_end());
            Assignment { modifiers, name, operator: Operator::Recursive, value: Text::default() }
        };
        match word {
            "export" | "unexport" => modifiers.export = Some(word == "export"),
            "override" => modifiers.overrides = true,
            "private" => modifiers.private = true,
            "define" => {
                return Some(Statement::Define(assignment(line, after, modifiers).unwrap_or_else(named)));
            }
            "undefine" => return Some(Statement::Undefine(named())),
            _ => return None,
        }
        rest = after;
    }
}

fn assignment(line: &Text, part: &str, modifiers: Modifiers) -> Option<Assignment> {
    let at = find_outside_references(part, b":=")?;
    let (name, operator, value) = if let Some(value) = part[at..].strip_prefix('=') {
        match part.as_bytes()[..at].last() {
            Some(b'+') => (&part[..at - 1], Operator::Append, value),
            Some(b'?') => (&part[..at - 1], Operator::IfUnset, value),
            Some(b'!') => (&part[..at - 1], Operator::Shell, value),
            _ => (&part[..at], Operator::Recursive, value),
        }
    } else {
        (&part[..at], Operator::Simple, part[at..].trim_start_matches(':').strip_prefix('=')?)
    };
    let name = name.trim_ascii_end();
    if name.is_empty() || find_outside_references(name, b" \t").is_some() {
        return None;
    }
    Some(Assignment { modifiers, name: line.sub(name), operator, value: line.sub(value.trim_ascii_start()) })
}

fn test(line: &Text) -> Option<Test> {
    let (word, rest) = keyword(line.as_str());
    Some(match word {
        "ifdef" | "ifndef" => Test::Defined { wanted: word == "ifdef", name: line.sub(rest.trim_end()) },
        "ifeq" | "ifneq" => match compared(rest) {
            Some(sides) => Test::Equal { wanted: word == "ifeq", sides: sides.map(|side| line.sub(side)) },
            None => Test::Malformed,
        },
        _ => return None,
    })
}

fn compared(text: &str) -> Option<[&str; 2]> {
    fn quoted(text: &str) -> Option<(&str, &str)> {
        let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
        text[1..].split_once(quote)
    }
    fn until(text: &str, end: u8) -> Option<(&str, &str)> {
        let mut depth = 0;
        let at = text.bytes().position(|byte| {
            let found = byte == end && depth <= 0;
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            found
        })?;
        Some((&text[..at], &text[at + 1..]))
    }
    if let Some(inner) = text.strip_prefix('(') {
        let (left, rest) = until(inner, b',')?;
        return Some([left.trim_ascii_end(), until(rest.trim_ascii_start(), b')')?.0]);
    }
    let (left, rest) = quoted(text)?;
    Some([left, quoted(rest.trim_start())?.0])
}
