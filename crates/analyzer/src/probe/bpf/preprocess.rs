//! Includes and macros. Which way an `#if` goes is not known, so all sides are kept where their braces allow.

use std::ops::Range;
use std::rc::Rc;

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::expressions::has_word;
use crate::eval::{CHECKOUT, Evaluator, Interpreter};
use crate::source::{SourceFile, path};
use crate::syntax::tokens::{self, Token, closing, inside, split};

/// The model knows these by name, whatever a project's copy of libbpf's headers makes of them.
const OPAQUE: &[&str] = &[
    "SEC",
    "bpf_",
    "BPF_CORE_READ",
    "BPF_PROG",
    "BPF_KPROBE",
    "PT_REGS_",
    "__uint",
    "__type",
    "__array",
    "__sync_",
];
const MAX_EXPANSION_DEPTH: usize = 32;
/// Room that is not used costs nothing, and growing copies all.
const USUAL_TOKENS: usize = 1 << 16;

pub(super) struct Macro {
    pub name: Token,
    parameters: Option<Vec<CompactString>>,
    pub body: Vec<Token>,
}

/// A file with all that it includes. Macros that stand for values are left as names, for findings to point to.
#[derive(Default)]
pub(super) struct Preprocessed {
    pub tokens: Vec<Token>,
    /// Every definition of each.
    pub macros: FxHashMap<CompactString, Vec<Rc<Macro>>>,
}

impl Macro {
    pub fn is_value(&self) -> bool {
        let is_syntax = |token: &Token| {
            token.is_any(&["SEC", "_Pragma", "__attribute__", "for", "while", "static", "inline", ";", "{"])
        };
        self.parameters.is_none() && !self.body.is_empty() && !self.body.iter().any(is_syntax)
    }
}

pub(super) fn run(evaluator: &mut Evaluator, file: &SourceFile) -> Preprocessed {
    let mut preprocessor = Preprocessor {
        evaluator,
        out: Preprocessed { tokens: Vec::with_capacity(USUAL_TOKENS), ..Preprocessed::default() },
        expandable: FxHashMap::default(),
        included: FxHashSet::default(),
        active: Vec::new(),
    };
    preprocessor.included.insert(file.path().to_owned());
    preprocessor.file(file);
    preprocessor.out
}

struct Preprocessor<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    out: Preprocessed,
    expandable: FxHashMap<CompactString, Rc<Macro>>,
    included: FxHashSet<String>,
    /// The macros being expanded, which don't expand again.
    active: Vec<CompactString>,
}

impl<'a> Interpreter<'a> for Preprocessor<'_, 'a> {
    fn evaluator(&mut self) -> &mut Evaluator<'a> {
        self.evaluator
    }
}

/// An `#if` that is open.
struct Conditional {
    is_skipped: bool,
    /// It is `#if 0`, or tells a build for tests from the real one.
    is_decided: bool,
    /// How the brackets in its kept sides add up.
    balance: isize,
}

impl Conditional {
    fn new(directive: &Token, condition: &[Token]) -> Self {
        let is_single = !condition.iter().any(|token| token.is_any(&["&&", "||"]));
        let is_decided = is_single
            && condition
                .iter()
                .any(|token| has_word(token, &["test", "testing"]) || token.is("0") && condition.len() == 1);
        let is_negated = directive.is("ifndef") || condition.first().is_some_and(|first| first.is("!"));
        Self { is_skipped: is_decided && !is_negated, is_decided, balance: 0 }
    }
}

impl Preprocessor<'_, '_> {
    fn file(&mut self, file: &SourceFile) {
        let (all, mut open, mut pending) = (tokens::of(file), Vec::<Conditional>::new(), Vec::new());
        self.evaluator.spend(all.len() / 8);
        let mut end = 0;
        for line in all.chunk_by(|_, next| !next.starts_line) {
            end += line.len();
            let is_skipped = open.iter().any(|conditional| conditional.is_skipped);
            match line {
                [hash, directive, rest @ ..] if hash.is("#") => match &*directive.text {
                    "if" | "ifdef" | "ifndef" => open.push(Conditional::new(directive, rest)),
                    "else" | "elif" => open.last_mut().into_iter().for_each(|last| {
                        last.is_skipped = last.balance != 0 || last.is_decided && !last.is_skipped
                    }),
                    "endif" => {
                        let inner = open.pop().map_or(0, |closed| closed.balance);
                        open.last_mut().into_iter().for_each(|outer| outer.balance += inner);
                    }
                    "define" | "include" if !is_skipped => {
                        self.flush(&all, &mut pending);
                        if directive.is("define") { self.define(rest) } else { self.include(file, rest) }
                    }
                    _ => {}
                },
                _ if is_skipped => {}
                _ => {
                    open.last_mut()
                        .into_iter()
                        .for_each(|last| last.balance += line.iter().map(Token::nesting).sum::<isize>());
                    let start = pending.pop_if(|last: &mut Range<usize>| last.end == end - line.len());
                    pending.push(start.map_or(end - line.len(), |last| last.start)..end);
                }
            }
        }
        self.flush(&all, &mut pending);
    }

    /// Expands the stretches of code since the last definition. A macro's call may span several.
    fn flush(&mut self, all: &[Token], pending: &mut Vec<Range<usize>>) {
        let mut expanded = std::mem::take(&mut self.out.tokens);
        match &pending[..] {
            [only] => self.expand_into(&all[only.clone()], &mut expanded),
            parts => {
                let parts: Vec<&[Token]> = parts.iter().map(|part| &all[part.clone()]).collect();
                self.expand_into(&parts.concat(), &mut expanded);
            }
        }
        self.out.tokens = expanded;
        pending.clear();
    }

    fn define(&mut self, line: &[Token]) {
        let Some(name) = line.first() else { return };
        let has_parameters = line.get(1).is_some_and(|open| open.is("(") && open.span.start == name.span.end);
        let names = || {
            split(inside(line, 1), &[","])
                .into_iter()
                .filter_map(<[Token]>::first)
                .map(|name| if name.is("...") { "__VA_ARGS__".into() } else { name.text.clone() })
        };
        let body = line.get(if has_parameters { closing(line, 1) + 1 } else { 1 }..).unwrap_or_default();
        let mut body = body.to_vec();
        body.iter_mut().for_each(|token| token.at_margin = false);
        let all = self.out.macros.entry(name.text.clone()).or_default();
        all.push(Rc::new(Macro {
            name: name.clone(),
            parameters: has_parameters.then(|| names().collect()),
            body,
        }));
        // Of several definitions, the short ones are stubs for tests or for builds without debugging.
        let longest = all.iter().max_by_key(|one| one.body.len());
        let is_opaque = || OPAQUE.iter().any(|start| name.text.starts_with(start));
        match longest.filter(|one| !one.is_value() && !is_opaque()) {
            Some(one) => self.expandable.insert(name.text.clone(), one.clone()),
            None => self.expandable.remove(&name.text),
        };
        self.evaluator.spend(all.len() / 8);
    }

    /// A quoted header lies beside the file or above it, or else wherever the nearest of that name does.
    fn include(&mut self, from: &SourceFile, line: &[Token]) {
        let Some(name) = line
            .first()
            .and_then(Token::string)
            .filter(|name| !name.contains("vmlinux") && !name.contains(".skel."))
        else {
            return;
        };
        let project = self.evaluator.project;
        let mut nearby = path::ancestors(path::parent(from.path()))
            .flat_map(|folder| [path::join(folder, name), path::join(&path::join(folder, "include"), name)]);
        let shared = |other: &&String| {
            other.split('/').zip(from.path().split('/')).take_while(|(ours, theirs)| ours == theirs).count()
        };
        let anywhere = || {
            project
                .paths()
                .iter()
                .filter(|other| other.strip_suffix(name).is_some_and(|folder| folder.ends_with('/')))
                .max_by_key(shared)
                .cloned()
        };
        let Some(found) = nearby
            .find(|place| project.has(place))
            .or_else(anywhere)
            .filter(|found| self.included.insert(found.clone()))
        else {
            return;
        };
        let content = self.evaluator.peek(&path::join(CHECKOUT, &found));
        if let Some(file) = content.as_ref().and_then(|content| content.file()) {
            self.evaluator.reach(file.id);
            self.nested(|preprocessor| preprocessor.file(file));
        }
    }

    fn expand(&mut self, tokens: &[Token]) -> Vec<Token> {
        let mut expanded = Vec::with_capacity(tokens.len());
        self.expand_into(tokens, &mut expanded);
        expanded
    }

    fn expand_into(&mut self, tokens: &[Token], expanded: &mut Vec<Token>) {
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let defined = token.is_name().then(|| self.expandable.get(&token.text)).flatten();
            if defined.is_none() && !token.is("_Pragma") && self.active.is_empty() {
                expanded.push(token.clone());
                at += 1;
                continue;
            }
            let is_call = tokens.get(at + 1).is_some_and(|next| next.is("("));
            let chosen = defined
                .filter(|one| is_call || one.parameters.is_none())
                .filter(|_| !self.active.contains(&token.text) && self.active.len() < MAX_EXPANSION_DEPTH)
                .cloned();
            let takes_arguments = is_call
                && (token.is("_Pragma") || chosen.as_ref().is_some_and(|one| one.parameters.is_some()));
            let end = if takes_arguments { closing(tokens, at + 1) } else { at };
            match chosen {
                _ if end == tokens.len() => expanded.push(token.clone()),
                Some(definition) => {
                    let body = self.substitute(&definition, tokens.get(at + 2..end).unwrap_or_default());
                    self.active.push(token.text.clone());
                    self.expand_into(&body, expanded);
                    self.active.pop();
                }
                None if takes_arguments => {}
                None => expanded.push(token.clone()),
            }
            if !self.evaluator.spend(if end == tokens.len() {
                (end - at) / 8
            } else {
                usize::from(!self.active.is_empty())
            }) {
                break;
            }
            at = if end == tokens.len() { at } else { end } + 1;
        }
    }

    fn substitute(&mut self, definition: &Macro, arguments: &[Token]) -> Vec<Token> {
        let (parameters, parts) =
            (definition.parameters.as_deref().unwrap_or_default(), split(arguments, &[","]));
        let value = |token: &Token| {
            let index = parameters.iter().position(|name| *name == token.text)?;
            let skipped: usize = parts.iter().take(index).map(|part| part.len() + 1).sum();
            Some(
                if index + 1 == parameters.len() {
                    arguments.get(skipped..)
                } else {
                    parts.get(index).copied()
                }
                .unwrap_or_default(),
            )
        };
        let (mut body, mut previous) = (Vec::<Token>::new(), "");
        for token in &definition.body {
            let mut next: Vec<Token> = match (previous, value(token)) {
                ("#", Some(words)) => {
                    let text = format!("\"{}\"", words.iter().map(|word| &*word.text).collect::<String>());
                    vec![token.with_text(&text)]
                }
                ("##", Some(words)) => words.to_vec(),
                (_, Some(words)) => {
                    self.nested(|preprocessor| preprocessor.expand(words)).unwrap_or_default()
                }
                _ => Some(token.clone()).filter(|token| !token.is_any(&["#", "##"])).into_iter().collect(),
            };
            if let (Some(last), Some(first), "##") =
                (body.last_mut().filter(|last| last.is_name()), next.first(), previous)
            {
                *last = last.with_text(&format!("{}{}", last.text, first.text));
                next.remove(0);
            }
            if !self.evaluator.spend(
                next.len() + body.last().map_or(0, |last| last.text.len() / crate::source::BYTES_PER_STEP),
            ) {
                break;
            }
            body.extend(next);
            previous = &token.text;
        }
        body
    }
}
