//! The statements of a function. Blocks are flattened.

use crate::source::Span;
use crate::syntax::MAX_NESTING;
use crate::syntax::tokens::{Token, closing, extent, inside, split};

pub(crate) enum Statement<'t> {
    Simple(&'t [Token]),
    If {
        condition: &'t [Token],
        then: Vec<Statement<'t>>,
        otherwise: Vec<Statement<'t>>,
    },
    Loop(Loop<'t>),
    /// A `switch`, or a `do { } while (0)`: what a `break` leaves, though it is no loop.
    Breakable {
        subject: &'t [Token],
        body: Vec<Statement<'t>>,
    },
    Case(&'t [Token]),
    Label(&'t Token),
    /// `break`, `continue`, `goto` or `return`, with what follows the keyword.
    Jump(&'t Token, &'t [Token]),
}

pub(crate) struct Loop<'t> {
    pub at: Span,
    pub start: &'t [Token],
    pub condition: &'t [Token],
    pub step: &'t [Token],
    /// For `bpf_for`, `bpf_repeat` and `bpf_loop`: where the count starts and ends.
    pub range: Option<[&'t [Token]; 2]>,
    /// The function that is the body of a `bpf_loop`.
    pub callback: Option<&'t Token>,
    pub body: Vec<Statement<'t>>,
    /// All of it, the head too.
    pub tokens: &'t [Token],
}

impl<'t> Statement<'t> {
    pub fn children(&self) -> impl Iterator<Item = &[Statement<'t>]> {
        let (first, second): (&[Statement], &[Statement]) = match self {
            Statement::If { then, otherwise, .. } => (then, otherwise),
            Statement::Loop(Loop { body, .. }) | Statement::Breakable { body, .. } => (body, &[]),
            _ => (&[], &[]),
        };
        [first, second].into_iter()
    }

    /// The tokens that it evaluates itself, apart from the statements inside it.
    pub fn own(&self) -> &'t [Token] {
        match self {
            Statement::Simple(tokens) | Statement::Case(tokens) | Statement::Jump(_, tokens) => tokens,
            Statement::If { condition, .. }
            | Statement::Loop(Loop { condition, .. })
            | Statement::Breakable { subject: condition, .. } => condition,
            Statement::Label(_) => &[],
        }
    }
}

pub(crate) fn parse(tokens: &[Token]) -> Vec<Statement<'_>> {
    block(tokens, 0)
}

fn block(tokens: &[Token], depth: usize) -> Vec<Statement<'_>> {
    let (mut parser, mut all) = (Parser { tokens, at: 0 }, Vec::new());
    while parser.at < tokens.len() {
        parser.statement(depth, &mut all);
    }
    all
}

struct Parser<'t> {
    tokens: &'t [Token],
    at: usize,
}

impl<'t> Parser<'t> {
    fn next_is(&self, offset: usize, texts: &[&str]) -> bool {
        self.tokens.get(self.at + offset).is_some_and(|token| token.is_any(texts))
    }

    /// Steps over brackets, and gives what they hold. A `(` that is not closed ends at a brace.
    fn group(&mut self) -> &'t [Token] {
        if !self.next_is(0, &["(", "{"]) {
            return &[];
        }
        let (mut end, rest) = (closing(self.tokens, self.at), &self.tokens[self.at..]);
        let is_open = end == self.tokens.len() && rest[0].is("(");
        if is_open {
            end = self.at + rest.iter().position(|token| token.is_any(&["{", ";"])).unwrap_or(rest.len());
        }
        let held = &self.tokens[self.at + 1..end];
        self.at = (end + usize::from(!is_open)).min(self.tokens.len());
        held
    }

    fn until(&mut self, end: &str) -> &'t [Token] {
        let (rest, mut depth) = (&self.tokens[self.at..], 0);
        let ends = |(index, token): (usize, &Token)| {
            depth += token.nesting();
            depth <= 0
                && (token.is(end) || index > 0 && token.is_any(&["if", "for", "while", "return", "switch"]))
        };
        let length = rest.iter().enumerate().position(ends).unwrap_or(rest.len());
        self.at += length + usize::from(rest.get(length).is_some_and(|last| last.is(end)));
        &rest[..length]
    }

    fn nested(&mut self, depth: usize) -> Vec<Statement<'t>> {
        let mut inner = Vec::new();
        self.statement(depth + 1, &mut inner);
        inner
    }

    fn statement(&mut self, depth: usize, all: &mut Vec<Statement<'t>>) {
        let (tokens, start) = (self.tokens, self.at);
        let Some(first) = tokens.get(start) else { return };
        let keyword = if depth > MAX_NESTING { "" } else { &*first.text };
        if keyword == "{" {
            return all.extend(block(self.group(), depth + 1));
        }
        self.at += 1;
        let statement = match keyword {
            "if" => {
                let (condition, then) = (self.group(), self.nested(depth));
                let has_else = self.next_is(0, &["else"]);
                self.at += usize::from(has_else);
                // A chain of `else if` is long more often than it is deep.
                Statement::If {
                    condition,
                    then,
                    otherwise: if has_else { self.nested(depth) } else { Vec::new() },
                }
            }
            "switch" => Statement::Breakable { subject: self.group(), body: self.nested(depth) },
            "for" | "while" | "do" | "bpf_for" | "bpf_repeat" => self.repetition(start, depth),
            "case" | "default" => Statement::Case(self.until(":")),
            "break" | "continue" | "goto" | "return" => Statement::Jump(first, self.until(";")),
            _ if first.is_name() && self.next_is(0, &[":"]) => {
                self.at += 1;
                Statement::Label(first)
            }
            _ => {
                self.at = start;
                Statement::Simple(self.until(";"))
            }
        };
        all.extend(callback_loop(statement.own()));
        all.push(statement);
    }

    fn repetition(&mut self, start: usize, depth: usize) -> Statement<'t> {
        let keyword = &self.tokens[start];
        let mut head = if keyword.is("do") { &[][..] } else { self.group() };
        let at = extent(&self.tokens[start..self.at]).unwrap_or(keyword.span);
        let body = self.nested(depth);
        if keyword.is("do") && self.next_is(0, &["while"]) {
            self.at += 1;
            head = self.group();
        }
        let tokens = &self.tokens[start..self.at];
        let plain =
            Loop { at, start: &[], condition: &[], step: &[], range: None, callback: None, body, tokens };
        Statement::Loop(
            match (&*keyword.text, &split(head, &[if keyword.is("for") { ";" } else { "," }])[..]) {
                ("for", &[start, condition, step]) => Loop { start, condition, step, ..plain },
                ("bpf_for", &[step, from, to]) => Loop { range: Some([from, to]), step, ..plain },
                ("bpf_repeat", &[to]) => Loop { range: Some([&[], to]), ..plain },
                ("while" | "do", _)
                    if !head.is_empty() && !matches!(head, [only] if only.is_any(&["0", "false"])) =>
                {
                    Loop { condition: head, ..plain }
                }
                _ => return Statement::Breakable { subject: &[], body: plain.body },
            },
        )
    }
}

fn callback_loop(tokens: &[Token]) -> Option<Statement<'_>> {
    let at = tokens.iter().position(|token| token.is("bpf_loop"))?;
    let [count, callback, ..] = split(inside(tokens, at + 1), &[","])[..] else { return None };
    Some(Statement::Loop(Loop {
        at: tokens[at].span,
        start: &[],
        condition: &[],
        step: &[],
        range: Some([&[], count]),
        callback: callback.last(),
        body: Vec::new(),
        tokens: callback,
    }))
}
