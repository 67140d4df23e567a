//! The CMake language: commands, grouped into blocks.

use std::sync::Arc;

use super::{MAX_NESTING, SyntaxError, identifier_length};
use crate::source::{Span, Text};

#[derive(Debug)]
pub(crate) struct Listfile {
    pub body: Vec<Node>,
    pub errors: Vec<SyntaxError>,
}

#[derive(Debug)]
pub(crate) enum Node {
    Call(Call),
    /// The `if`, each `elseif` and the `else`, with their bodies.
    If(Vec<(Call, Vec<Node>)>),
    /// `foreach`, `while`, `function`, `macro` or `block`.
    Block(Call, Arc<Vec<Node>>),
}

#[derive(Debug)]
pub(crate) struct Call {
    /// In lower case.
    pub name: String,
    pub arguments: Vec<Argument>,
    pub span: Option<Span>,
}

#[derive(Debug)]
pub(crate) struct Argument {
    pub text: Text,
    pub quoting: Quoting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quoting {
    None,
    Quotes,
    Brackets,
}

pub(crate) fn parse(text: &Text) -> Listfile {
    let mut lexer = Lexer { text, at: 0, errors: Vec::new() };
    let calls: Vec<Call> = std::iter::from_fn(|| lexer.call()).collect();
    let (mut calls, mut errors, mut body) = (calls.into_iter(), lexer.errors, Vec::new());
    while let Some(stray) = block(&mut calls, &mut body, 0, &mut errors) {
        errors.push(SyntaxError::new(stray.span, format!("this `{}` closes nothing", stray.name)));
    }
    Listfile { body, errors }
}

/// Reads nodes into `body`, and gives the command that ended them.
fn block(
    calls: &mut impl Iterator<Item = Call>,
    body: &mut Vec<Node>,
    depth: usize,
    errors: &mut Vec<SyntaxError>,
) -> Option<Call> {
    while let Some(mut call) = calls.next() {
        match call.name.as_str() {
            "else" | "elseif" | "endif" | "endforeach" | "endwhile" | "endfunction" | "endmacro"
            | "endblock" => return Some(call),
            "if" | "foreach" | "while" | "function" | "macro" | "block" if depth < MAX_NESTING => {
                let (opener, span, mut branches) = (call.name.clone(), call.span, Vec::new());
                loop {
                    let mut inner = Vec::new();
                    let end = block(calls, &mut inner, depth + 1, errors);
                    branches.push((call, inner));
                    match end {
                        Some(next) if opener == "if" && next.name.starts_with("else") => call = next,
                        Some(end) if end.name.strip_prefix("end") == Some(&opener) => break,
                        _ => {
                            break errors.push(SyntaxError::new(
                                span,
                                format!("this `{opener}` has no `end{opener}`"),
                            ));
                        }
                    }
                }
                body.extend(if opener == "if" {
                    Some(Node::If(branches))
                } else {
                    branches.pop().map(|(call, inner)| Node::Block(call, Arc::new(inner)))
                });
            }
            _ => body.push(Node::Call(call)),
        }
    }
    None
}

struct Lexer<'t> {
    text: &'t Text,
    at: usize,
    errors: Vec<SyntaxError>,
}

impl<'t> Lexer<'t> {
    fn rest(&self) -> &'t str {
        self.text.as_str().get(self.at..).unwrap_or("")
    }

    fn skip_line(&mut self) {
        self.at += self.rest().find('\n').unwrap_or(self.rest().len());
    }

    fn skip_blanks_and_comments(&mut self) {
        loop {
            self.at += self.rest().len() - self.rest().trim_start().len();
            if !self.rest().starts_with('#') {
                return;
            }
            self.at += 1;
            if self.bracketed().is_none() {
                self.skip_line();
            }
        }
    }

    /// `[[...]]`, with any number of `=` between the brackets.
    fn bracketed(&mut self) -> Option<Text> {
        let after = self.rest().strip_prefix('[')?;
        let body = after.trim_start_matches('=').strip_prefix('[')?;
        let closer = format!("]{}]", "=".repeat(after.len() - body.len() - 1));
        let inner = body.split_once(&closer).map_or(body, |(inner, _)| inner);
        self.at += closer.len() * 2 + inner.len();
        Some(self.text.sub(inner.strip_prefix('\n').unwrap_or(inner)))
    }

    fn call(&mut self) -> Option<Call> {
        loop {
            self.skip_blanks_and_comments();
            let (start, rest) = (self.at, Some(self.rest()).filter(|rest| !rest.is_empty())?);
            let (name, after) = rest.split_at(identifier_length(rest));
            let opened = after.trim_start_matches([' ', '\t']).strip_prefix('(').filter(|_| !name.is_empty());
            self.at += opened.map_or(0, |inside| rest.len() - inside.len());
            if let Some(arguments) = opened.and_then(|_| self.arguments()) {
                return Some(Call {
                    name: name.to_ascii_lowercase(),
                    arguments,
                    span: self.text.extent(start..self.at),
                });
            }
            // Go on at the next line, so that one half-typed command costs only itself.
            self.at = start;
            self.skip_line();
            self.errors.push(SyntaxError::new(
                self.text.extent(start..self.at),
                if opened.is_some() { "this command is not closed" } else { "expected a command" },
            ));
            if self.errors.len() > MAX_NESTING {
                return None;
            }
        }
    }

    fn arguments(&mut self) -> Option<Vec<Argument>> {
        let (mut arguments, mut depth) = (Vec::new(), 0);
        loop {
            self.skip_blanks_and_comments();
            let first = self.rest().bytes().next()?;
            depth += i32::from(first == b'(') - i32::from(first == b')');
            let (length, quoting) = match first {
                b')' if depth < 0 => {
                    self.at += 1;
                    return Some(arguments);
                }
                b'(' | b')' => (1, Quoting::None),
                b'"' => (quoted_length(self.rest())?, Quoting::Quotes),
                _ => match self.bracketed() {
                    Some(text) => {
                        arguments.push(Argument { text, quoting: Quoting::Brackets });
                        continue;
                    }
                    None => (unquoted_length(self.rest()), Quoting::None),
                },
            };
            let quote = usize::from(quoting == Quoting::Quotes);
            arguments
                .push(Argument { text: self.text.slice(self.at + quote..self.at + length - quote), quoting });
            self.at += length;
        }
    }
}

/// With both quotes.
fn quoted_length(text: &str) -> Option<usize> {
    let mut escaped = false;
    let closes = |byte: u8| {
        let closes = byte == b'"' && !escaped;
        escaped = !escaped && byte == b'\\';
        closes
    };
    text.bytes().skip(1).position(closes).map(|inner| inner + 2)
}

/// An older form lets quotes and `$(NAME)` stand inside an unquoted argument.
fn unquoted_length(text: &str) -> usize {
    let mut at = 0;
    while let Some(character) = text[at..].chars().next() {
        at += match character {
            '\\' => text.ceil_char_boundary((at + 2).min(text.len())) - at,
            '"' => quoted_length(&text[at..]).unwrap_or(1),
            '$' if text[at + 1..].starts_with('(') => text[at..].find(')').map_or(1, |end| end + 1),
            '(' | ')' | '#' => break,
            _ if character.is_whitespace() => break,
            _ => character.len_utf8(),
        };
    }
    at
}
