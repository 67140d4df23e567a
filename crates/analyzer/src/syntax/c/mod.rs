//! As much of C as it takes to follow loops and calls. Expressions stay as tokens.

mod statements;

pub(crate) use statements::{Loop, Statement, parse as statements};

use super::tokens::{Token, closing, inside, split};

pub(crate) struct Function<'t> {
    pub name: &'t Token,
    /// The ELF section, which tells a BPF program's type.
    pub section: Option<String>,
    pub parameters: Vec<&'t [Token]>,
    pub body: &'t [Token],
    pub statements: Vec<Statement<'t>>,
}

#[derive(Default)]
pub(crate) struct Items<'t> {
    pub functions: Vec<Function<'t>>,
    /// Everything else at the top level, each without its `;`.
    pub declarations: Vec<&'t [Token]>,
}

/// Reads preprocessed tokens. A body that is not closed ends where the next definition plainly starts.
pub(crate) fn parse(tokens: &[Token]) -> Items<'_> {
    let (mut items, mut start, mut at) = (Items::default(), 0, 0);
    while let Some(token) = tokens.get(at) {
        let head = &tokens[start..at];
        if token.is(";") || token.is("}") {
            items.declarations.push(head);
            (start, at) = (at + 1, at + 1);
        } else if token.nesting() > 0
            && !(token.is("{") && head.last().is_some_and(|last| last.string().is_some()))
        {
            let (end, is_closed) = group_end(tokens, at);
            let function = token.is("{").then(|| function(head, &tokens[at + 1..end])).flatten();
            at = end + usize::from(is_closed);
            start = if function.is_some() || !is_closed { at } else { start };
            items.functions.extend(function);
        } else {
            at += 1;
        }
    }
    items
}

fn group_end(tokens: &[Token], open: usize) -> (usize, bool) {
    let (opener, mut depth) = (&*tokens[open].text, 0);
    let closer = match opener {
        "{" => "}",
        "(" => ")",
        _ => "]",
    };
    for (at, token) in tokens.iter().enumerate().skip(open) {
        depth += isize::from(token.is(opener)) - isize::from(token.is(closer));
        if depth == 0 || token.at_margin && token.is_any(&["SEC", "static"]) {
            return (at, depth == 0);
        }
    }
    (tokens.len(), false)
}

fn function<'t>(head: &'t [Token], body: &'t [Token]) -> Option<Function<'t>> {
    let (mut signature, mut section, mut at) = (None, None, 0);
    while at + 1 < head.len() {
        let (name, is_call) = (&head[at], head[at + 1].is("("));
        let arguments = if is_call { inside(head, at + 1) } else { &[] };
        match &*name.text {
            "=" => return None,
            "SEC" | "__section" | "__attribute__" => {
                section = Some(arguments.iter().filter_map(Token::string).collect())
                    .filter(|name: &String| !name.is_empty())
                    .or(section)
            }
            _ if is_call && name.is_name() => signature = Some((name, arguments)),
            _ => {}
        }
        at = if is_call { closing(head, at + 1) } else { at } + 1;
    }
    let (name, parameters) = signature.filter(|_| head.last().is_some_and(|last| last.is(")")))?;
    // libbpf's macros for a program's head take its name first.
    let name = parameters.first().filter(|_| name.text.starts_with("BPF_")).unwrap_or(name);
    Some(Function {
        name,
        section,
        parameters: split(parameters, &[","]),
        body,
        statements: statements(body),
    })
}
