//! Lists, pipelines, compound commands and redirections.

use std::sync::{Arc, OnceLock};

use super::cursor::{Parser, PendingHeredoc, ends_word};
use super::{
    Argument, Arm, Assigned, Assignment, Command, Kind, List, Part, Pipeline, Redirect, Script, Statement,
    Word, bare,
};
use crate::source::Text;
use crate::syntax::identifier_length;

const CLOSING_WORDS: &[&str] = &["then", "else", "elif", "fi", "do", "done", "esac", "}"];
const DECLARING_WORDS: &[&str] = &["export", "local", "declare", "typeset", "readonly"];
/// Recovery rereads the input, so a hopeless file is given up after this many errors.
const MAX_FAILURES: usize = 50;

impl Parser<'_> {
    pub(super) fn script(mut self) -> Script {
        let body = self.whole();
        Script { body, errors: self.errors, statements: self.statements }
    }

    pub(super) fn whole(&mut self) -> List {
        let mut body = self.list();
        while self.peek().is_some() && self.failures < MAX_FAILURES {
            let token = if self.peek_word().is_empty() {
                self.take(1).to_string()
            } else {
                self.peek_word().to_owned()
            };
            self.fail(self.at.saturating_sub(1), format!("unexpected `{token}`"));
            self.skip_to_line_end();
            body.extend(self.list());
        }
        body
    }

    pub(super) fn list(&mut self) -> List {
        self.nested(|parser| {
            let mut list = Vec::new();
            loop {
                parser.skip_lines();
                if parser.at_list_end() || parser.failures >= MAX_FAILURES {
                    return list;
                }
                let start = parser.at;
                let statement = parser.statement();
                if parser.at == start {
                    parser.fail(start, "expected a command");
                    parser.skip_to_line_end();
                } else {
                    list.push(statement);
                }
            }
        })
    }

    fn at_list_end(&self) -> bool {
        matches!(self.peek(), None | Some(b')'))
            || self.rest().starts_with(";;")
            || self.rest().starts_with(";&")
            || CLOSING_WORDS.contains(&self.peek_word())
    }

    fn statement(&mut self) -> Statement {
        let start = self.at;
        let first = self.pipeline();
        let mut rest = Vec::new();
        while let Some(runs_after) = [("&&", true), ("||", false)].iter().find(|(token, _)| self.eat(token)) {
            self.skip_lines();
            rest.push((runs_after.1, self.pipeline()));
        }
        let span = self.span_from(start);
        self.statements.extend(span);
        let background = self.eat("&");
        if !background
            && self.at > start
            && !self.at_list_end()
            && !self.eat(";")
            && self.peek() != Some(b'\n')
        {
            self.fail(self.at, "expected the command to end here");
            self.skip_to_line_end();
        }
        Statement { first, rest, background, span }
    }

    fn pipeline(&mut self) -> Pipeline {
        let mut negated = false;
        loop {
            if self.eat_word("!") {
                negated = !negated;
            } else if self.eat_word("time") {
                self.skip_blanks();
                self.eat_word("-p");
            } else {
                break;
            }
            self.skip_blanks();
        }
        let mut commands = vec![self.command()];
        while !self.rest().starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines();
            commands.push(self.command());
        }
        Pipeline { negated, commands }
    }

    fn command(&mut self) -> Command {
        let start = self.at;
        let mut redirects = Vec::new();
        let kind = self.compound().unwrap_or_else(|| self.simple(&mut redirects));
        self.skip_blanks();
        while let Some(redirect) = self.redirect() {
            redirects.push(redirect);
            self.skip_blanks();
        }
        if self.at == start {
            self.fail(start, "expected a command");
        }
        Command { kind, redirects, span: self.span_from(start) }
    }

    fn compound(&mut self) -> Option<Kind> {
        let start = self.at;
        if let Some(expression) = self.arithmetic() {
            return Some(Kind::Arithmetic(expression));
        }
        if self.eat("(") {
            let body = self.list();
            self.expect(")", start);
            return Some(Kind::Subshell(body));
        }
        let word = self.peek_word();
        let parse: fn(&mut Self, usize) -> Kind = match word {
            "{" => |parser, start| Kind::Group(parser.list_until("}", start)),
            "if" => Self::conditional,
            "while" => |parser, start| parser.while_loop(false, start),
            "until" => |parser, start| parser.while_loop(true, start),
            "for" | "select" => Self::for_loop,
            "case" => Self::case,
            "[[" => Self::test,
            "function" => Self::keyword_function,
            _ => return None,
        };
        self.at += word.len();
        Some(parse(self, start))
    }

    fn list_until(&mut self, end: &str, start: usize) -> List {
        let list = self.list();
        self.expect_word(end, start);
        list
    }

    fn conditional(&mut self, start: usize) -> Kind {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat_word("elif") {
            branches.push((self.list_until("then", start), self.list()));
        }
        let otherwise = if self.eat_word("else") { self.list() } else { Vec::new() };
        self.expect_word("fi", start);
        Kind::If { branches, otherwise }
    }

    fn while_loop(&mut self, until: bool, start: usize) -> Kind {
        Kind::While { until, condition: self.list_until("do", start), body: self.list_until("done", start) }
    }

    fn for_loop(&mut self, start: usize) -> Kind {
        self.skip_blanks();
        if let Some(clauses) = self.arithmetic() {
            return Kind::Count { clauses, body: self.loop_body(start) };
        }
        let name = self.take(identifier_length(self.rest())).to_string();
        self.skip_lines();
        let words = self.eat_word("in").then(|| std::iter::from_fn(|| self.next_word()).collect());
        Kind::For { name, words, body: self.loop_body(start) }
    }

    fn loop_body(&mut self, start: usize) -> List {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines();
        if self.eat_word("{") {
            return self.list_until("}", start);
        }
        self.expect_word("do", start);
        self.list_until("done", start)
    }

    fn case(&mut self, start: usize) -> Kind {
        let subject = self.next_word().unwrap_or_default();
        self.expect_word("in", start);
        let mut arms = Vec::new();
        loop {
            self.skip_lines();
            if self.peek().is_none() || self.peek_word() == "esac" {
                break;
            }
            let arm_start = self.at;
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                patterns.push(self.next_word().unwrap_or_default());
                self.skip_blanks();
            }
            if !self.eat(")") {
                self.fail(arm_start, "expected `)` after this pattern");
                break;
            }
            let body = self.list();
            let falls_through = self.eat(";&");
            let _ = falls_through || self.eat(";;&") || self.eat(";;");
            arms.push(Arm { patterns, body, falls_through });
        }
        self.expect_word("esac", start);
        Kind::Case { subject, arms }
    }

    fn test(&mut self, start: usize) -> Kind {
        let mut words: Vec<Word> = Vec::new();
        loop {
            self.skip_lines();
            if self.eat_word("]]") {
                return Kind::Test(words);
            }
            let operator =
                ["&&", "||", "(", ")", "<", ">"].into_iter().find(|token| self.rest().starts_with(token));
            let word = match operator {
                _ if words.last().and_then(bare) == Some("=~") => Some(self.regex()),
                Some(token) => Some(vec![Part::Bare(self.take(token.len()))]),
                None => self.next_word(),
            };
            let Some(word) = word else {
                self.fail(start, "expected `]]` to match this");
                return Kind::Test(words);
            };
            words.push(word);
        }
    }

    fn keyword_function(&mut self, _: usize) -> Kind {
        let name = self.next_word().unwrap_or_default();
        self.eat_empty_brackets();
        self.function(bare(&name).unwrap_or_default())
    }

    fn eat_empty_brackets(&mut self) -> bool {
        let inner = self.rest().trim_start_matches([' ', '\t']).strip_prefix('(');
        let after = inner.and_then(|inner| inner.trim_start_matches([' ', '\t']).strip_prefix(')'));
        after.inspect(|after| self.at = self.text.len() - after.len()).is_some()
    }

    fn function(&mut self, name: &str) -> Kind {
        self.skip_lines();
        match self.nested(|parser| Some(parser.command())) {
            Some(body) => Kind::Function { name: name.to_owned(), body: Arc::new(body) },
            None => Kind::Group(Vec::new()),
        }
    }

    fn simple(&mut self, redirects: &mut Vec<Redirect>) -> Kind {
        let (mut assignments, mut words) = (Vec::new(), Vec::new());
        let (mut declares, mut evaluates) = (false, false);
        loop {
            self.skip_blanks();
            if let Some(array) = evaluates.then(|| self.array_as_arguments()).flatten() {
                words.extend(array);
            } else if let Some(plain) =
                (!words.is_empty() && !declares).then(|| self.plain_argument()).flatten()
            {
                words.push(Argument::Plain(plain));
            } else if let Some(redirect) = self.redirect() {
                redirects.push(redirect);
            } else if let Some(assignment) =
                (words.is_empty() || declares).then(|| self.assignment()).flatten()
            {
                if declares {
                    words.push(Argument::Assignment(assignment))
                } else {
                    assignments.push(assignment)
                }
            } else if let Some(word) = self.next_word() {
                if let Some(name) = bare(&word).filter(|_| words.is_empty()) {
                    if assignments.is_empty() && self.eat_empty_brackets() {
                        return self.function(name);
                    }
                    (declares, evaluates) = (DECLARING_WORDS.contains(&name), name == "eval");
                }
                words.push(Argument::Word(word));
            } else {
                return Kind::Simple { assignments, words };
            }
        }
    }

    fn plain_argument(&mut self) -> Option<Text> {
        let is_plain = |byte: &u8| {
            byte.is_ascii_alphanumeric()
                || matches!(byte, b'-' | b'_' | b'.' | b'/' | b'=' | b',' | b'+' | b':')
        };
        let length = self.rest().bytes().take_while(is_plain).count();
        (length > 0 && matches!(self.peek_at(length), None | Some(b' ' | b'\t' | b'\n' | b';')))
            .then(|| self.take(length))
    }

    fn assignment(&mut self) -> Option<Assignment> {
        let rest = self.rest();
        let (name, after_name) = rest.split_at(identifier_length(rest));
        if name.is_empty() || !assigns(after_name) {
            return None;
        }
        self.at += name.len();
        let index = self.subscript();
        let append = self.eat("+");
        self.eat("=");
        let start = self.at;
        let value = if self.eat("(") {
            let elements = std::iter::from_fn(|| self.element()).collect();
            self.expect(")", start);
            Assigned::Array(elements)
        } else {
            Assigned::Scalar(self.word())
        };
        Some(Assignment { name: name.to_owned(), index, append, value })
    }

    /// Bash lets `eval` take `NAME=(...)` unquoted. Its words are expanded, and then parsed again.
    fn array_as_arguments(&mut self) -> Option<Vec<Argument>> {
        let (start, rest) = (self.at, self.rest());
        let (name, after_name) = rest.split_at(identifier_length(rest));
        let opening =
            ["=(", "+=("].into_iter().find(|opening| !name.is_empty() && after_name.starts_with(opening))?;
        let mut arguments = vec![Argument::Plain(format!("{name}{opening}").as_str().into())];
        self.at += name.len() + opening.len();
        arguments.extend(std::iter::from_fn(|| self.element()).map(|(_, word)| Argument::Word(word)));
        self.expect(")", start);
        arguments.push(Argument::Plain(")".into()));
        Some(arguments)
    }

    fn element(&mut self) -> Option<(Option<Word>, Word)> {
        self.skip_lines();
        if self.peek() == Some(b'[') && assigns(self.rest()) {
            let key = self.subscript();
            self.eat("=");
            return Some((key, self.word()));
        }
        Some((None, self.next_word()?))
    }

    fn redirect(&mut self) -> Option<Redirect> {
        const OPERATORS: &[&str] = &["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];
        let start = self.at;
        let after_number = self.rest().trim_start_matches(|digit: char| digit.is_ascii_digit());
        if !after_number.starts_with(['<', '>', '&']) || after_number[1..].starts_with('(') {
            return None;
        }
        let operator = *OPERATORS.iter().find(|operator| after_number.starts_with(**operator))?;
        let descriptor = &self.rest()[..self.rest().len() - after_number.len()];
        self.at += descriptor.len() + operator.len();
        let Some(target) = self.next_word() else {
            self.fail(start, "expected a file name after this");
            return Some(Redirect::Other);
        };
        Some(match (descriptor, operator) {
            (_, "<<" | "<<-") => {
                let written =
                    self.text.as_str()[start + descriptor.len() + operator.len()..self.at].trim_start();
                let end = written.replace(['"', '\'', '\\'], "");
                let body = Arc::new(OnceLock::new());
                let (quoted, strips_tabs) = (end.len() != written.len(), operator == "<<-");
                self.heredocs.push(PendingHeredoc { end, quoted, strips_tabs, body: body.clone() });
                Redirect::Heredoc(body)
            }
            ("" | "0", "<") => Redirect::Input(target),
            ("" | "0", "<<<") => Redirect::HereString(target),
            ("" | "1", ">&") => Redirect::OutputElsewhere,
            ("" | "1", ">" | ">|" | "&>") => Redirect::Output { append: false, target },
            ("" | "1", ">>" | "&>>") => Redirect::Output { append: true, target },
            _ => Redirect::Other,
        })
    }

    fn next_word(&mut self) -> Option<Word> {
        self.skip_blanks();
        let starts_process = matches!(self.peek(), Some(b'<' | b'>')) && self.peek_at(1) == Some(b'(');
        (starts_process || !ends_word(self.peek()?)).then(|| self.word())
    }

    pub(super) fn backticked(&mut self, body: &Text) -> List {
        self.parse_other(body, |parser| parser.whole())
    }
}

/// Whether an optional `[index]` and then `=` or `+=` follow.
fn assigns(after_name: &str) -> bool {
    let subscripted = after_name.strip_prefix('[').and_then(|inner| {
        let end = inner.bytes().take(256).position(|byte| matches!(byte, b'=' | b'\n'))?;
        inner[..end].trim_end_matches('+').ends_with(']').then(|| &inner[end..])
    });
    let rest = subscripted.unwrap_or(after_name);
    rest.starts_with('=') || rest.starts_with("+=")
}
