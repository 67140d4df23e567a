//! As much of m4 as turns `configure.ac` into the shell code that decides flags.

mod builtins;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::{Evaluator, Interpreter};
use crate::source::{FileId, Gap, Span, Text};
use crate::syntax::identifier_length;
use builtins::BUILTIN;

const STANDARD_PREFIXES: &[&str] = &["AC_", "AH_", "AM_", "AS_", "AU_", "AX_", "LT_", "PKG_", "gl_", "m4_"];
/// How Autoconf spells the characters that m4 would act on.
const QUADRIGRAPHS: &[(&str, &str)] =
    &[("@<:@", "["), ("@:>@", "]"), ("@S|@", "$"), ("@%:@", "#"), ("@&t@", "")];

pub(super) struct M4<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    folder: &'e str,
    macros: FxHashMap<String, Text>,
    /// The definitions that `pushdef` has covered, oldest first.
    covered: Vec<(String, Text)>,
    /// The macros that a project's own definition does not replace.
    standard: FxHashSet<String>,
    required: FxHashSet<String>,
    /// What is still to be read, the next piece last.
    input: Vec<(Text, usize)>,
    /// The latest macro call that is written in a file.
    at: Option<Span>,
    /// Where in the output the outermost macro call starts.
    outermost: usize,
    /// Code that goes before such a call, as what a macro requires does.
    hoisted: Option<(usize, Text)>,
    pub notes: Notes,
}

/// What the macros say besides their shell code.
#[derive(Default)]
pub(super) struct Notes {
    pub places: FxHashMap<String, Span>,
    pub files: Vec<String>,
    pub headers: Vec<String>,
    pub subdirs: Vec<String>,
    pub substituted: Vec<String>,
    /// The names that were included, each with what was found there, if anything.
    pub included: Vec<(String, Option<Option<FileId>>)>,
    /// A macro that is not known, and was given a flag that matters.
    pub gap: Option<std::sync::Arc<Gap>>,
}

impl<'a> Interpreter<'a> for M4<'_, 'a> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

pub(super) fn without_quadrigraphs(text: Text) -> Text {
    QUADRIGRAPHS.iter().fold(text, |text, &(spelt, meant)| text.replace(spelt, &meant.into()))
}

fn quoted(text: &Text) -> Text {
    Text::join([&"[".into(), text, &"]".into()], "")
}

impl<'e, 'a> M4<'e, 'a> {
    pub fn new(evaluator: &'e mut Evaluator<'a>, folder: &'e str) -> Self {
        let (macros, covered, standard, required, input, at, outermost, hoisted, notes) = Default::default();
        let mut m4 = Self {
            evaluator,
            folder,
            macros,
            covered,
            standard,
            required,
            input,
            at,
            outermost,
            hoisted,
            notes,
        };
        m4.expand(include_str!("macros.m4").into());
        m4.standard = m4.macros.keys().filter(|name| !name.starts_with('_')).cloned().collect();
        m4
    }

    pub fn expand(&mut self, text: Text) -> Text {
        self.input = vec![(text, 0)];
        let output = self.scan(false).0;
        match self.hoisted.take() {
            Some((at, code)) => Text::join([output.slice(..at), code, "\n".into(), output.slice(at..)], ""),
            None => output,
        }
    }

    fn rest(&mut self) -> &str {
        while self.input.pop_if(|(text, at)| *at >= text.len()).is_some() {}
        self.input.last().map_or("", |(text, at)| &text.as_str()[*at..])
    }

    fn take(&mut self, length: usize) -> Text {
        let Some((text, at)) = self.input.last_mut() else { return Text::default() };
        *at += length;
        text.slice(*at - length..*at)
    }

    /// Expands to the end of the input, or of a macro's argument. Says whether another argument follows.
    fn scan(&mut self, in_argument: bool) -> (Text, bool) {
        let (mut output, mut depth) = (Text::default(), 0usize);
        while self.evaluator.spend(1) && output.len() < crate::source::MAX_TEXT_BYTES {
            let rest = self.rest();
            let Some(first) = rest.chars().next() else { break };
            let length = match first {
                '[' => quoted_length(rest),
                '#' => rest.find('\n').unwrap_or(rest.len()),
                '(' | ')' | ',' => 1,
                _ if identifier_length(rest) > 0 => identifier_length(rest),
                _ => rest
                    .find(|next: char| next.is_ascii_alphabetic() || "[#(),_".contains(next))
                    .unwrap_or(rest.len()),
            };
            if !in_argument && self.input.len() == 1 {
                self.outermost = output.len();
            }
            let token = self.take(length);
            match first {
                '[' => output.push_slice(&token, 1..length - 1),
                ')' | ',' if in_argument && depth == 0 => return (output, first == ','),
                _ if identifier_length(token.as_str()) > 0 && self.is_macro(token.as_str()) => {
                    // The `:` that stands for a macro must not take the next line as its arguments.
                    if token == *"dnl" && output.as_str().ends_with(':') {
                        output.push_str("\n");
                    }
                    _ = self.nested(|m4| m4.call(&token))
                }
                _ => {
                    depth = (depth + usize::from(first == '(')).saturating_sub(usize::from(first == ')'));
                    output.push(&token);
                }
            }
        }
        (output, false)
    }

    fn is_macro(&mut self, name: &str) -> bool {
        let (has_arguments, stands_alone) = (
            self.rest().starts_with('(') && (BUILTIN.contains(&name) || !self.rest().starts_with("()")),
            self.rest().trim_start_matches([' ', '\t']).starts_with('\n'),
        );
        let looks_like_one = name.contains('_') && !name.contains(char::is_lowercase) && has_arguments
            || STANDARD_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                && (has_arguments || stands_alone)
                && !name.contains("FLAGS");
        self.macros.contains_key(name)
            || name == "dnl"
            || BUILTIN.contains(&name) && has_arguments
            || looks_like_one
    }

    fn call(&mut self, name: &Text) {
        self.at = name.exact_span().or(self.at);
        let mut args = Vec::new();
        let mut more = name != "dnl" && self.rest().starts_with('(') && !self.take(1).is_empty();
        while more {
            let blanks = self.rest().len() - self.rest().trim_start().len();
            self.take(blanks);
            let argument;
            (argument, more) = self.scan(true);
            args.push(argument);
        }
        let expansion = match self.macros.get(name.as_str()) {
            Some(body) => substitute(body, name, &args),
            None => self.builtin(name.as_str(), &args),
        };
        if self.evaluator.spend_on(&expansion) {
            self.input.push((expansion, 0));
        }
    }
}

/// With both brackets.
fn quoted_length(text: &str) -> usize {
    let mut depth = 0usize;
    let closes = |byte: u8| {
        depth = depth + usize::from(byte == b'[') - usize::from(byte == b']');
        depth == 0
    };
    text.bytes().position(closes).map_or(text.len(), |end| end + 1)
}

fn substitute(body: &Text, name: &Text, args: &[Text]) -> Text {
    let (mut expansion, mut done) = (Text::default(), 0);
    for (at, _) in body.as_str().match_indices('$') {
        let value = match body.as_str().as_bytes().get(at + 1) {
            Some(b'0') => name.clone(),
            Some(digit @ b'1'..=b'9') => args.get(usize::from(digit - b'1')).cloned().unwrap_or_default(),
            Some(b'#') => args.len().to_string().as_str().into(),
            Some(b'*') => Text::join(args, ","),
            Some(b'@') => Text::join(args.iter().map(quoted), ","),
            _ => continue,
        };
        expansion.push_slice(body, done..at);
        expansion.push(&value);
        done = at + 2;
        if expansion.len() > crate::source::MAX_TEXT_BYTES {
            break;
        }
    }
    expansion.push_slice(body, done..);
    expansion
}
