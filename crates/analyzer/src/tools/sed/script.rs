//! Reads a script of GNU sed. One with labels, the hold space or other files has no model.

use std::rc::Rc;

use regex::Regex;

use crate::source::{Text, UNKNOWN, from_posix, regex};

pub(super) struct Step {
    pub first: Option<Address>,
    pub last: Option<Address>,
    pub is_negated: bool,
    pub action: Action,
}

pub(super) enum Address {
    Line(usize),
    End,
    Matching(Rc<Regex>),
    /// `+N`, at the end of a range.
    Further(usize),
}

pub(super) enum Action {
    /// The steps before this index belong to it.
    Block(usize),
    Append(Text),
    Insert(Text),
    Change(Text),
    Delete,
    Print,
    Next,
    Quit,
    Substitute(Substitution),
    Translate(Vec<(char, char)>),
}

pub(super) struct Substitution {
    pub pattern: Rc<Regex>,
    pub with: Text,
    /// How many matches are passed over.
    pub skipped: usize,
    pub is_global: bool,
    pub prints: bool,
}

pub(super) fn parse(script: &Text, is_extended: bool) -> Option<Vec<Step>> {
    let mut reader = Reader { script, rest: script.as_str(), is_extended, latest: None };
    let (mut steps, mut open): (Vec<Step>, Vec<usize>) = (Vec::new(), Vec::new());
    loop {
        reader.rest = reader.rest.trim_start_matches([';', ' ', '\t', '\n']);
        if reader.rest.is_empty() {
            return open.is_empty().then_some(steps);
        } else if reader.eat('}') {
            steps[open.pop()?].action = Action::Block(steps.len());
        } else if reader.eat('#') {
            reader.rest = reader.rest.split_once('\n').unwrap_or_default().1;
        } else {
            let step = reader.step()?;
            open.extend(matches!(step.action, Action::Block(_)).then_some(steps.len()));
            steps.push(step);
        }
    }
}

struct Reader<'s> {
    script: &'s Text,
    rest: &'s str,
    is_extended: bool,
    /// What an empty pattern stands for.
    latest: Option<Rc<Regex>>,
}

impl<'s> Reader<'s> {
    fn eat(&mut self, wanted: char) -> bool {
        self.rest.trim_start_matches([' ', '\t']).strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    fn character(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'s str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|next| !belongs(next)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn number(&mut self) -> Option<usize> {
        self.take_while(|next| next.is_ascii_digit()).parse().ok()
    }

    /// The text up to an unescaped delimiter, which is passed.
    fn until(&mut self, delimiter: char) -> Option<&'s str> {
        let mut escaped = false;
        let (taken, rest) = self.rest.split_once(|next| {
            let ends = next == delimiter && !escaped;
            escaped = !escaped && next == '\\';
            ends
        })?;
        self.rest = rest;
        Some(taken)
    }

    fn compile(&mut self, written: &str, delimiter: char, ignores_case: bool) -> Option<Rc<Regex>> {
        let posix = &written.replace(&format!("\\{delimiter}"), delimiter.encode_utf8(&mut [0; 4]));
        if !posix.is_empty() {
            let mode = if ignores_case { "(?i)" } else { "" };
            let compiled = regex(&format!("{mode}{}", from_posix(posix, self.is_extended)));
            self.latest = Some(compiled.filter(|_| !posix.contains(UNKNOWN))?);
        }
        self.latest.clone()
    }

    /// The outer `None` is for an address that can't be read.
    fn address(&mut self) -> Option<Option<Address>> {
        let delimiter = match () {
            () if self.eat('$') => return Some(Some(Address::End)),
            () if self.eat('+') => return Some(Some(Address::Further(self.number()?))),
            () if self.eat('/') => '/',
            () if self.eat('\\') => self.character()?,
            () => return Some(self.number().map(Address::Line)),
        };
        let posix = self.until(delimiter)?;
        let ignores_case = self.eat('I');
        Some(Some(Address::Matching(self.compile(posix, delimiter, ignores_case)?)))
    }

    fn step(&mut self) -> Option<Step> {
        let first = self.address()?;
        let last = if self.eat(',') { Some(self.address()??) } else { None };
        let is_negated = self.eat('!');
        self.take_while(|next| next == ' ');
        let action = match self.character()? {
            '{' => Action::Block(0),
            'a' => Action::Append(self.text()),
            'i' => Action::Insert(self.text()),
            'c' => Action::Change(self.text()),
            'd' => Action::Delete,
            'p' => Action::Print,
            'n' => Action::Next,
            'q' => Action::Quit,
            's' => Action::Substitute(self.substitution()?),
            'y' => {
                let delimiter = self.character()?;
                let (from, to) = (self.until(delimiter)?, self.until(delimiter)?);
                (from.len() <= 256 && !from.contains('\\') && !to.contains('\\')).then_some(())?;
                Action::Translate(from.chars().zip(to.chars()).collect())
            }
            _ => return None,
        };
        let takes_rest =
            matches!(action, Action::Block(_) | Action::Append(_) | Action::Insert(_) | Action::Change(_));
        let rest = self.rest.trim_start_matches([' ', '\t']);
        (takes_rest || rest.is_empty() || rest.starts_with([';', '\n', '}', '#'])).then_some(Step {
            first,
            last,
            is_negated,
            action,
        })
    }

    /// The rest of the line, or the lines that backslashes join to it.
    fn text(&mut self) -> Text {
        self.take_while(|next| next == ' ' || next == '\t');
        self.rest = self.rest.strip_prefix("\\\n").or(self.rest.strip_prefix('\\')).unwrap_or(self.rest);
        let written = self.until('\n').unwrap_or_else(|| self.take_while(|_| true));
        let (mut text, mut done) = (Text::default(), 0);
        let mut characters = written.char_indices();
        while let Some((at, _)) = characters.find(|&(_, next)| next == '\\') {
            text.push(&self.script.sub(&written[done..at]));
            let control = characters.next().and_then(|(_, letter)| control_character(letter));
            text.push_str(control.unwrap_or_default());
            done = at + 1 + usize::from(control.is_some());
        }
        text.push(&self.script.sub(&written[done..]));
        text
    }

    fn substitution(&mut self) -> Option<Substitution> {
        let delimiter = self.character()?;
        let (posix, with) = (self.until(delimiter)?, self.until(delimiter)?);
        let flags = self.take_while(|next| next.is_ascii_alphanumeric() || next == ' ');
        let is_known = flags.chars().all(|flag| flag.is_ascii_digit() || "gpiI ".contains(flag));
        let changes_case = ["\\U", "\\L", "\\u", "\\l"].iter().any(|escape| with.contains(escape));
        let position: usize = flags.trim_matches(|flag: char| !flag.is_ascii_digit()).parse().unwrap_or(1);
        Some(Substitution {
            pattern: self
                .compile(posix, delimiter, flags.contains(['i', 'I']))
                .filter(|_| is_known && !changes_case)?,
            with: self.script.sub(with),
            skipped: position.saturating_sub(1),
            is_global: flags.contains('g'),
            prints: flags.contains('p'),
        })
    }
}

pub(super) fn control_character(letter: char) -> Option<&'static str> {
    match letter {
        'n' => Some("\n"),
        't' => Some("\t"),
        _ => None,
    }
}
