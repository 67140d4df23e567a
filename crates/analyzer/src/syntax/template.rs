//! Go's `text/template`, as Helm charts use it.

use std::sync::Arc;

use compact_str::CompactString;

use super::{MAX_NESTING, identifier_length};
use crate::source::{Span, Text};

#[derive(Default)]
pub(crate) struct Template {
    pub body: Vec<Node>,
    pub definitions: Vec<(String, Arc<Vec<Node>>)>,
}

pub(crate) enum Node {
    Text(Text),
    Action(Pipeline),
    Control { keyword: Keyword, head: Pipeline, body: Vec<Node>, otherwise: Vec<Node> },
    Break,
    Continue,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keyword {
    If,
    With,
    Range,
}

#[derive(Default)]
pub(crate) struct Pipeline {
    pub variables: Vec<String>,
    /// `:=`, where `=` assigns to a variable that exists.
    pub declares: bool,
    /// Each command's result is the last argument of the next.
    pub commands: Vec<Vec<Operand>>,
    pub at: Option<Span>,
}

pub(crate) struct Operand {
    pub base: Base,
    pub fields: Vec<CompactString>,
}

pub(crate) enum Base {
    Dot,
    Variable(String),
    /// A function, `true`, `false` or `nil`.
    Name(String),
    String(Text),
    Number(Text),
    Group(Pipeline),
    /// What could not be parsed.
    Invalid,
}

/// An action that can't be parsed holds `Base::Invalid`, and a block that is not closed ends with the file.
pub(crate) fn parse(text: &Text) -> Template {
    let mut parser = Parser { text, at: 0, trims: false, template: Template::default() };
    while parser.at < text.len() {
        let (body, _) = parser.list(0);
        parser.template.body.extend(body);
    }
    parser.template
}

/// Whether a text is worth parsing for its definitions.
pub(crate) fn may_define(text: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), "define")
        .any(|at| text[..at].trim_ascii_end().trim_end_matches('-').ends_with("{{"))
}

struct Parser<'t> {
    text: &'t Text,
    at: usize,
    /// Whether the latest action ended with `-}}`.
    trims: bool,
    template: Template,
}

impl<'t> Parser<'t> {
    fn rest(&self) -> &'t str {
        &self.text.as_str()[self.at..]
    }

    fn skip_blanks(&mut self) {
        self.at = self.text.len() - self.rest().trim_ascii_start().len();
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_blanks();
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn name(&mut self) -> &'t str {
        let name = &self.rest()[..identifier_length(self.rest())];
        self.at += name.len();
        name
    }

    fn keyword(&mut self, among: &[&str]) -> &'t str {
        self.skip_blanks();
        if among.contains(&&self.rest()[..identifier_length(self.rest())]) { self.name() } else { "" }
    }

    fn close(&mut self) {
        let end =
            self.rest().as_bytes().windows(2).position(|pair| pair == b"}}").unwrap_or(self.rest().len());
        self.trims = self.rest()[..end].ends_with('-');
        self.at = (self.at + end + 2).min(self.text.len());
    }

    /// Reads up to an `end` or `else`, and says whether it was an `else`, whose action is then still open.
    fn list(&mut self, depth: usize) -> (Vec<Node>, bool) {
        let mut nodes = Vec::new();
        loop {
            let bytes = self.rest().as_bytes();
            let length = memchr::memchr_iter(b'{', bytes).find(|at| bytes.get(at + 1) == Some(&b'{'));
            let (mut literal, after) = self.rest().split_at(length.unwrap_or(self.rest().len()));
            let trims_before = after.starts_with("{{-") && after[3..].starts_with(char::is_whitespace);
            self.at = (self.at + literal.len() + 2 + usize::from(trims_before)).min(self.text.len());
            literal = if self.trims { literal.trim_ascii_start() } else { literal };
            literal = if trims_before { literal.trim_ascii_end() } else { literal };
            nodes.extend((!literal.is_empty()).then(|| Node::Text(self.text.sub(literal))));
            if length.is_none() {
                return (nodes, false);
            }
            if self.eat("/*") {
                self.at += self.rest().find("*/").unwrap_or(self.rest().len());
                self.close();
                continue;
            }
            match self
                .keyword(&["end", "else", "if", "with", "range", "define", "block", "break", "continue"])
            {
                "else" => return (nodes, true),
                word @ ("end" | "break" | "continue") => {
                    self.close();
                    match word {
                        "end" => return (nodes, false),
                        "break" => nodes.push(Node::Break),
                        _ => nodes.push(Node::Continue),
                    }
                }
                word if word.is_empty() || depth > MAX_NESTING => nodes.push(Node::Action(self.action())),
                word @ ("define" | "block") => nodes.extend(self.definition(word == "block", depth)),
                word => nodes.push(self.control(word, depth)),
            }
        }
    }

    fn definition(&mut self, is_also_called: bool, depth: usize) -> Option<Node> {
        let mut head = self.action();
        let body = Arc::new(self.list(depth + 1).0);
        let call = head.commands.first_mut()?;
        let Base::String(name) = &call.first()?.base else { return None };
        self.template.definitions.push((name.as_str().to_owned(), body));
        call.insert(0, Operand { base: Base::Name("template".to_owned()), fields: Vec::new() });
        is_also_called.then_some(Node::Action(head))
    }

    fn control(&mut self, word: &str, depth: usize) -> Node {
        let keyword = match word {
            "if" => Keyword::If,
            "with" => Keyword::With,
            _ => Keyword::Range,
        };
        let head = self.action();
        let (body, has_else) = self.list(depth + 1);
        let otherwise = match has_else.then(|| self.keyword(&["if", "with"])) {
            None => Vec::new(),
            Some(chained) if !chained.is_empty() && depth <= MAX_NESTING => {
                vec![self.control(chained, depth + 1)]
            }
            Some(_) => {
                self.close();
                self.list(depth + 1).0
            }
        };
        Node::Control { keyword, head, body, otherwise }
    }

    fn action(&mut self) -> Pipeline {
        let pipeline = self.pipeline(0);
        self.close();
        pipeline
    }

    fn pipeline(&mut self, depth: usize) -> Pipeline {
        self.skip_blanks();
        let (start, mut pipeline) = (self.at, Pipeline::default());
        while self.eat("$") {
            pipeline.variables.push(self.name().to_owned());
            if !self.eat(",") {
                break;
            }
        }
        pipeline.declares = self.eat(":=");
        if !pipeline.declares && !self.eat("=") {
            pipeline.variables.clear();
            self.at = start;
        }
        loop {
            // Most commands are one operand, and most pipelines one command.
            let mut command: Vec<Operand> = self.operand(depth).map_or_else(Vec::new, |first| vec![first]);
            command.extend(std::iter::from_fn(|| self.operand(depth)));
            pipeline.commands.reserve_exact(usize::from(pipeline.commands.is_empty()));
            pipeline.commands.push(command);
            if !self.eat("|") {
                break;
            }
        }
        pipeline.at = self.text.extent(start..start + self.text.as_str()[start..self.at].trim_end().len());
        pipeline
    }

    fn operand(&mut self, depth: usize) -> Option<Operand> {
        self.skip_blanks();
        let first = self.rest().chars().next().filter(|first| !matches!(first, '|' | ')'))?;
        if self.rest().starts_with("}}") || self.rest().starts_with("-}}") {
            return None;
        }
        let base = match first {
            '.' => {
                self.at += usize::from(identifier_length(&self.rest()[1..]) == 0);
                Base::Dot
            }
            '"' | '`' => Base::String(self.string(first)),
            '0'..='9' | '-' | '+' => {
                let length = 1 + self.rest()[1..]
                    .bytes()
                    .take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'.')
                    .count();
                self.at += length;
                Base::Number(self.text.slice(self.at - length..self.at))
            }
            _ if identifier_length(self.rest()) > 0 => Base::Name(self.name().to_owned()),
            _ if self.eat("$") => Base::Variable(self.name().to_owned()),
            _ if depth < MAX_NESTING && self.eat("(") => {
                let inner = self.pipeline(depth + 1);
                if self.eat(")") { Base::Group(inner) } else { Base::Invalid }
            }
            _ => {
                self.at += first.len_utf8();
                Base::Invalid
            }
        };
        let mut fields = Vec::new();
        while self.rest().strip_prefix('.').is_some_and(|rest| identifier_length(rest) > 0) {
            self.at += 1;
            fields.push(self.name().into());
        }
        Some(Operand { base, fields })
    }

    fn string(&mut self, quote: char) -> Text {
        let mut string = Text::default();
        self.at += 1;
        loop {
            let special = self.rest().find(|next| next == quote || next == '\\' && quote == '"');
            let length = special.unwrap_or(self.rest().len());
            string.push_slice(self.text, self.at..self.at + length);
            self.at += length;
            let Some(escaped) = self.rest().strip_prefix('\\').and_then(|rest| rest.chars().next()) else {
                self.at = (self.at + 1).min(self.text.len());
                return string;
            };
            match escaped {
                'n' => string.push_str("\n"),
                't' => string.push_str("\t"),
                'r' => string.push_str("\r"),
                _ => string.push_slice(self.text, self.at + 1..=self.at + 1),
            }
            self.at += 1 + escaped.len_utf8();
        }
    }
}
