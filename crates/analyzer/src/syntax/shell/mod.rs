//! The syntax of POSIX shell and bash. The input is [`Text`], so it may come from a file, a `RUN` line or an
//! expanded recipe, and may hold unknown pieces.

mod commands;
mod cursor;
mod words;

use std::sync::{Arc, OnceLock};

use super::SyntaxError;
use crate::source::{Span, Text};

#[derive(Debug)]
pub(crate) struct Script {
    pub body: List,
    pub errors: Vec<SyntaxError>,
    /// Where each statement of each list starts, at any depth.
    pub statements: Vec<Span>,
}

pub(crate) type List = Vec<Statement>;

/// Pipelines joined by `&&` and `||`.
#[derive(Debug)]
pub(crate) struct Statement {
    pub first: Pipeline,
    /// Each with the result of what came before that lets it run.
    pub rest: Vec<(bool, Pipeline)>,
    pub background: bool,
    pub span: Option<Span>,
}

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub negated: bool,
    pub commands: Vec<Command>,
}

#[derive(Debug)]
pub(crate) struct Command {
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
    pub span: Option<Span>,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Argument>,
    },
    Group(List),
    Subshell(List),
    If {
        branches: Vec<(List, List)>,
        otherwise: List,
    },
    While {
        until: bool,
        condition: List,
        body: List,
    },
    /// Without words, the loop is over the positional parameters.
    For {
        name: String,
        words: Option<Vec<Word>>,
        body: List,
    },
    Count {
        clauses: Word,
        body: List,
    },
    Case {
        subject: Word,
        arms: Vec<Arm>,
    },
    Function {
        name: String,
        body: Arc<Command>,
    },
    /// `[[ ... ]]`, with its operators as words.
    Test(Vec<Word>),
    Arithmetic(Word),
}

#[derive(Debug)]
pub(crate) struct Arm {
    pub patterns: Vec<Word>,
    pub body: List,
    pub falls_through: bool,
}

#[derive(Debug)]
pub(crate) enum Argument {
    Word(Word),
    /// An argument that no expansion can change. Long command lines hold little else.
    Plain(Text),
    /// After `export`, `local` and their kin, where the value is not split.
    Assignment(Assignment),
}

#[derive(Debug)]
pub(crate) struct Assignment {
    pub name: String,
    pub index: Option<Word>,
    pub append: bool,
    pub value: Assigned,
}

#[derive(Debug)]
pub(crate) enum Assigned {
    Scalar(Word),
    /// Elements, each perhaps with a `[key]=`.
    Array(Vec<(Option<Word>, Word)>),
}

#[derive(Debug)]
pub(crate) enum Redirect {
    Output {
        append: bool,
        target: Word,
    },
    /// Standard output goes to another descriptor.
    OutputElsewhere,
    Input(Word),
    HereString(Word),
    /// Filled in when the parser reaches the end of the line.
    Heredoc(Arc<OnceLock<Word>>),
    Other,
}

pub(crate) type Word = Vec<Part>;

#[derive(Debug)]
pub(crate) enum Part {
    Bare(Text),
    /// In single quotes or escaped.
    Literal(Text),
    DoubleQuoted(Word),
    Parameter(Box<Parameter>),
    Substitution(List),
    /// `<(...)`.
    Process(List),
    Arithmetic(Word),
}

#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: String,
    pub index: Option<Word>,
    /// `${!name}`.
    pub indirect: bool,
    pub operation: Operation,
    pub span: Option<Span>,
}

#[derive(Debug)]
pub(crate) enum Operation {
    Value,
    Length,
    /// `-`, `=`, `+` or `?`, and with a colon also for an empty value.
    Fallback {
        sign: u8,
        colon: bool,
        word: Word,
    },
    Trim {
        suffix: bool,
        longest: bool,
        pattern: Word,
    },
    /// The mode is `/` for every match, `#` or `%` for an anchored one, else a space.
    Replace {
        mode: u8,
        pattern: Word,
        with: Word,
    },
    Slice {
        offset: Word,
        length: Option<Word>,
    },
    Case {
        upper: bool,
        all: bool,
    },
    Unsupported,
}

pub(crate) fn parse(text: &Text) -> Script {
    cursor::Parser::new(text, 0).script()
}

/// The word's text, if it has no quotes or expansions.
pub(crate) fn bare(word: &Word) -> Option<&str> {
    match &word[..] {
        [Part::Bare(text)] => Some(text.as_str()),
        _ => None,
    }
}
