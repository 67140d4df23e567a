//! Starlark, the language of Bazel's files.

mod lexer;

use std::sync::Arc;

use super::{MAX_NESTING, SyntaxError};
use crate::source::{Span, Text};
use lexer::{Kind, Token};

/// Each with how tightly it binds.
const OPERATORS: &[(&str, u8)] = &[
    ("or", 1),
    ("and", 2),
    ("==", 4),
    ("!=", 4),
    ("<", 4),
    (">", 4),
    ("<=", 4),
    (">=", 4),
    ("in", 4),
    ("not", 4),
    ("|", 5),
    ("^", 6),
    ("&", 7),
    ("<<", 8),
    (">>", 8),
    ("+", 9),
    ("-", 9),
    ("*", 10),
    ("/", 10),
    ("//", 10),
    ("%", 10),
];

#[derive(Debug)]
pub(crate) struct Module {
    pub body: Vec<Statement>,
    pub errors: Vec<SyntaxError>,
}

#[derive(Debug)]
pub(crate) enum Statement {
    Expression(Expression),
    /// With the operator of `+=` and its kin.
    Assign(Expression, Option<&'static str>, Expression),
    Def(String, Arc<Function>),
    If(Expression, Vec<Statement>, Vec<Statement>),
    For(Expression, Expression, Vec<Statement>),
    Return(Expression),
    Break,
    Continue,
}

#[derive(Debug)]
pub(crate) struct Function {
    /// A name keeps its leading `*` or `**`.
    pub parameters: Vec<(String, Option<Expression>)>,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub(crate) enum Expression {
    Name(String),
    String(Text),
    Number(i64),
    /// A list or tuple.
    List(Vec<Expression>),
    Dict(Vec<(Expression, Expression)>),
    /// The value, or the key and value, then each `for` with its targets and each `if` with none.
    Comprehension(Vec<Expression>, Vec<(Option<Expression>, Expression)>),
    /// An argument's name is empty, `*`, `**` or a keyword.
    Call(Box<Expression>, Vec<(String, Expression)>, Option<Span>),
    Dot(Box<Expression>, String),
    /// One index, or the bounds of a slice.
    Index(Box<Expression>, Vec<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
    Not(Box<Expression>),
    /// The condition and both values.
    Conditional(Box<[Expression; 3]>),
    Lambda(Arc<Function>),
}

impl Expression {
    fn none() -> Self {
        Expression::Name("None".to_owned())
    }
}

pub(crate) fn parse(text: &Text) -> Module {
    let mut parser = Parser { tokens: lexer::tokens(text), at: 0, depth: 0, errors: Vec::new() };
    let body = parser.block(0);
    Module { body, errors: parser.errors }
}

struct Parser {
    tokens: Vec<Token>,
    at: usize,
    depth: usize,
    errors: Vec<SyntaxError>,
}

impl Parser {
    fn peek(&self, ahead: usize) -> &str {
        self.tokens
            .get(self.at + ahead)
            .filter(|token| token.kind == Kind::Word)
            .map_or("", |token| token.text.as_str())
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.peek(0) == word;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, word: &str) -> Option<()> {
        self.eat(word).then_some(())
    }

    fn name(&mut self) -> Option<String> {
        let name = Some(self.peek(0).to_owned()).filter(|word| super::is_identifier(word))?;
        self.at += 1;
        Some(name)
    }

    fn indentation(&self) -> Option<usize> {
        if let Kind::Line(indentation) = self.tokens.get(self.at)?.kind { Some(indentation) } else { None }
    }

    /// Also bounds how deep a tree gets by chaining, which would overflow the stack when it is dropped.
    fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let outer = self.depth;
        self.depth += 1;
        let result = if self.depth < 4 * MAX_NESTING {
            stacker::maybe_grow(64 << 10, 1 << 20, || step(self))
        } else {
            None
        };
        self.depth = outer;
        result
    }

    fn block(&mut self, least: usize) -> Vec<Statement> {
        let mut body = Vec::new();
        while let Some(indentation) = self.indentation().filter(|&indentation| indentation >= least) {
            self.at += 1;
            let is_sound = self.deeper(|parser| parser.line(indentation, &mut body)).is_some();
            if !is_sound || self.at < self.tokens.len() && self.indentation().is_none() {
                let near =
                    self.tokens.get(self.at).or(self.tokens.last()).and_then(|token| token.text.span());
                self.errors.push(SyntaxError::new(
                    near.or_else(|| self.tokens.get(self.at - 1)?.text.span()),
                    "this is not valid Starlark",
                ));
                self.at += self
                    .tokens
                    .iter()
                    .skip(self.at)
                    .take_while(|token| !matches!(token.kind, Kind::Line(_)))
                    .count();
            }
        }
        body
    }

    fn suite(&mut self, outer: usize) -> Option<Vec<Statement>> {
        self.expect(":")?;
        let mut body = self.block(outer + 1);
        if body.is_empty() && self.indentation().is_none() {
            self.deeper(|parser| parser.line(outer, &mut body))?;
        }
        Some(body)
    }

    fn line(&mut self, indentation: usize, body: &mut Vec<Statement>) -> Option<()> {
        if self.eat("def") {
            let name = self.name()?;
            self.expect("(")?;
            body.push(Statement::Def(
                name,
                Arc::new(Function {
                    parameters: self.parameters(")").filter(|_| self.eat(")"))?,
                    body: self.suite(indentation)?,
                }),
            ));
        } else if self.eat("if") || self.eat("elif") {
            let (condition, then, mut otherwise) = (self.expression()?, self.suite(indentation)?, Vec::new());
            if self.indentation() == Some(indentation) && matches!(self.peek(1), "elif" | "else") {
                self.at += 1;
                if self.eat("else") {
                    otherwise = self.suite(indentation)?
                } else {
                    self.deeper(|parser| parser.line(indentation, &mut otherwise))?
                }
            }
            body.push(Statement::If(condition, then, otherwise));
        } else if self.eat("for") {
            body.push(Statement::For(self.targets()?, self.tuple()?, self.suite(indentation)?));
        } else {
            body.extend(self.simple()?);
            while self.eat(";") && self.indentation().is_none() {
                body.extend(self.simple()?);
            }
        }
        Some(())
    }

    fn simple(&mut self) -> Option<Option<Statement>> {
        Some(Some(match () {
            _ if self.eat("pass") => return Some(None),
            _ if self.eat("break") => Statement::Break,
            _ if self.eat("continue") => Statement::Continue,
            _ if self.eat("return") => {
                Statement::Return(if self.indentation().is_some() || self.at == self.tokens.len() {
                    Expression::none()
                } else {
                    self.tuple()?
                })
            }
            _ => {
                let target = self.tuple()?;
                let Some(sign) = self.peek(0).strip_suffix('=') else {
                    return Some(Some(Statement::Expression(target)));
                };
                let operator =
                    OPERATORS.iter().map(|(operator, _)| *operator).find(|operator| *operator == sign);
                self.at += 1;
                Statement::Assign(target, operator, self.tuple()?)
            }
        }))
    }

    fn parameters(&mut self, end: &str) -> Option<Vec<(String, Option<Expression>)>> {
        let mut parameters = Vec::new();
        while self.peek(0) != end {
            let stars = ["**", "*"].into_iter().find(|stars| self.eat(stars)).unwrap_or("");
            let name = format!("{stars}{}", self.name().or((stars == "*").then(String::new))?);
            parameters.push((name, if self.eat("=") { Some(self.expression()?) } else { None }));
            self.eat(",");
        }
        Some(parameters)
    }

    /// The variables of a `for`, and its `in`.
    fn targets(&mut self) -> Option<Expression> {
        let mut targets = vec![self.postfix()?];
        while self.eat(",") {
            targets.push(self.postfix()?);
        }
        self.expect("in")?;
        if targets.len() == 1 { targets.pop() } else { Some(Expression::List(targets)) }
    }

    fn tuple(&mut self) -> Option<Expression> {
        let first = self.expression()?;
        let mut rest = Vec::new();
        let is_tuple = self.peek(0) == ",";
        while self.eat(",") && !matches!(self.peek(0), ")" | "=") && self.indentation().is_none() {
            rest.push(self.expression()?);
        }
        Some(if is_tuple { Expression::List(std::iter::once(first).chain(rest).collect()) } else { first })
    }

    fn expression(&mut self) -> Option<Expression> {
        self.deeper(|parser| {
            if parser.eat("lambda") {
                let parameters = parser.parameters(":").filter(|_| parser.eat(":"))?;
                return Some(Expression::Lambda(Arc::new(Function {
                    parameters,
                    body: vec![Statement::Return(parser.expression()?)],
                })));
            }
            let value = parser.binary(0)?;
            if !parser.eat("if") {
                return Some(value);
            }
            let condition = parser.binary(0).filter(|_| parser.eat("else"))?;
            Some(Expression::Conditional(Box::new([condition, value, parser.expression()?])))
        })
    }

    fn binary(&mut self, tighter_than: u8) -> Option<Expression> {
        self.deeper(|parser| {
            let mut left = match () {
                _ if parser.eat("not") => Expression::Not(Box::new(parser.binary(2)?)),
                _ if parser.eat("-") => {
                    Expression::Binary("-", Box::new([Expression::Number(0), parser.binary(10)?]))
                }
                _ => parser.postfix()?,
            };
            while let Some(&(operator, binds)) = OPERATORS
                .iter()
                .find(|(operator, binds)| *operator == parser.peek(0) && *binds > tighter_than)
            {
                parser.at += 1 + usize::from(operator == "not");
                parser.depth += 1;
                let both = Expression::Binary(
                    if operator == "not" { "in" } else { operator },
                    Box::new([left, parser.binary(binds)?]),
                );
                left = if operator == "not" { Expression::Not(Box::new(both)) } else { both };
            }
            Some(left)
        })
    }

    fn postfix(&mut self) -> Option<Expression> {
        self.deeper(|parser| {
            let span = parser.tokens.get(parser.at)?.text.span();
            let mut value = parser.atom()?;
            while parser.depth < 4 * MAX_NESTING {
                parser.depth += 1;
                value = match () {
                    _ if parser.eat(".") => Expression::Dot(Box::new(value), parser.name()?),
                    _ if parser.eat("(") => {
                        Expression::Call(Box::new(value), parser.sequence(")", Self::argument)?, span)
                    }
                    _ if parser.eat("[") => {
                        let mut bounds = Vec::new();
                        while bounds.is_empty() || parser.eat(":") {
                            bounds.push(if matches!(parser.peek(0), ":" | "]") {
                                Expression::none()
                            } else {
                                parser.tuple()?
                            });
                        }
                        parser.expect("]").map(|()| Expression::Index(Box::new(value), bounds))?
                    }
                    _ => return Some(value),
                };
            }
            None
        })
    }

    fn argument(&mut self) -> Option<(String, Expression)> {
        let keyword = if self.peek(1) == "=" {
            self.name().filter(|_| self.eat("="))?
        } else {
            ["**", "*"].into_iter().find(|stars| self.eat(stars)).unwrap_or("").to_owned()
        };
        Some((keyword, self.expression()?))
    }

    fn sequence<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            (self.eat(",") || self.peek(0) == close).then_some(())?;
        }
        Some(items)
    }

    fn atom(&mut self) -> Option<Expression> {
        let token = self.tokens.get(self.at).filter(|token| !matches!(token.kind, Kind::Line(_)))?;
        let (kind, text) = (token.kind, token.text.clone());
        self.at += 1;
        match text.as_str() {
            _ if kind == Kind::String => Some(Expression::String(text)),
            "(" if self.eat(")") => Some(Expression::List(Vec::new())),
            "(" => self.tuple().filter(|_| self.eat(")")),
            "[" if self.eat("]") => Some(Expression::List(Vec::new())),
            "{" if self.eat("}") => Some(Expression::Dict(Vec::new())),
            "[" => {
                let first = self.expression()?;
                if self.peek(0) == "for" {
                    return self.comprehension(vec![first], "]");
                }
                self.eat(",");
                Some(Expression::List(
                    std::iter::once(first).chain(self.sequence("]", Self::expression)?).collect(),
                ))
            }
            "{" => {
                let pair = |parser: &mut Self| {
                    Some((parser.expression().filter(|_| parser.eat(":"))?, parser.expression()?))
                };
                let first = pair(self)?;
                if self.peek(0) == "for" {
                    return self.comprehension(vec![first.0, first.1], "}");
                }
                self.eat(",");
                Some(Expression::Dict(std::iter::once(first).chain(self.sequence("}", pair)?).collect()))
            }
            word if word.starts_with(|first: char| first.is_ascii_digit()) => {
                Some(Expression::Number(word.parse().unwrap_or(0)))
            }
            word => super::is_identifier(word).then(|| Expression::Name(word.to_owned())),
        }
    }

    fn comprehension(&mut self, result: Vec<Expression>, close: &str) -> Option<Expression> {
        let mut clauses = Vec::new();
        while !self.eat(close) {
            let targets =
                if self.eat("for") { Some(self.targets()?) } else { self.expect("if").map(|()| None)? };
            clauses.push((targets, self.binary(0)?));
        }
        Some(Expression::Comprehension(result, clauses))
    }
}
