//! As much of m4 as turns `configure.ac` into the shell code that decides flags.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::disk::Content;
use crate::eval::{Evaluator, Interpreter};
use crate::source::{FileId, Gap, Span, Text, path, pattern};
use crate::syntax::identifier_length;

const BUILTIN: &[&str] = &[
    "define",
    "m4_define",
    "m4_copy",
    "m4_defn",
    "m4_defun",
    "m4_pushdef",
    "pushdef",
    "AC_DEFUN",
    "AC_DEFUN_ONCE",
    "undefine",
    "m4_undefine",
    "popdef",
    "translit",
    "m4_translit",
    "dnl",
    "esyscmd",
    "m4_if",
    "ifelse",
    "m4_ifdef",
    "ifdef",
    "m4_shift",
    "m4_include",
    "m4_sinclude",
    "sinclude",
    "m4_normalize",
    "m4_toupper",
    "m4_tolower",
    "m4_foreach",
    "m4_foreach_w",
    "AC_REQUIRE",
    "AS_LITERAL_IF",
    "AS_TR_SH",
    "_probe",
    "_hoist",
    "_note",
    "_files",
    "_subdirs",
    "_subst",
];
const STANDARD_PREFIXES: &[&str] = &["AC_", "AH_", "AM_", "AS_", "AU_", "AX_", "LT_", "PKG_", "gl_", "m4_"];

pub(super) struct M4<'e, 'a> {
    evaluator: &'e mut Evaluator<'a>,
    folder: &'e str,
    macros: FxHashMap<String, Text>,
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

fn quoted(text: &Text) -> Text {
    Text::join([&"[".into(), text, &"]".into()], "")
}

impl<'e, 'a> M4<'e, 'a> {
    pub fn new(evaluator: &'e mut Evaluator<'a>, folder: &'e str) -> Self {
        let (macros, standard, required, input, at, outermost, hoisted, notes) = Default::default();
        let mut m4 =
            Self { evaluator, folder, macros, standard, required, input, at, outermost, hoisted, notes };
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

    fn builtin(&mut self, name: &str, args: &[Text]) -> Text {
        let arg = |index: usize| args.get(index).cloned().unwrap_or_default();
        let first = arg(0);
        match name {
            "define" | "m4_define" | "m4_defun" | "m4_pushdef" | "pushdef" | "AC_DEFUN" | "AC_DEFUN_ONCE" => {
                if !self.standard.contains(first.as_str()) {
                    self.macros.insert(first.as_str().to_owned(), arg(1));
                }
            }
            "m4_copy" => {
                let body = self.macros.get(first.as_str()).cloned();
                self.macros.extend(body.map(|body| (arg(1).as_str().to_owned(), body)));
            }
            "m4_defn" => return self.macros.get(first.as_str()).map(quoted).unwrap_or_default(),
            "undefine" | "m4_undefine" | "popdef" => {
                if !self.standard.contains(first.as_str()) {
                    self.macros.remove(first.as_str());
                }
            }
            "translit" | "m4_translit" => return translated(&first, arg(1).as_str(), arg(2).as_str()),
            "dnl" => {
                let line = self.rest().find('\n').map_or(self.rest().len(), |end| end + 1);
                self.take(line);
            }
            "m4_if" | "ifelse" => {
                let holds = |test: &&[Text]| test.len() < 3 || test[0].as_str() == test[1].as_str();
                return args
                    .chunks(3)
                    .find(holds)
                    .filter(|_| args.len() > 2)
                    .and_then(|test| test.get(2).or(test.first()))
                    .cloned()
                    .unwrap_or_default();
            }
            "m4_ifdef" | "ifdef" => {
                return arg(
                    if self.macros.contains_key(first.as_str())
                        || STANDARD_PREFIXES[..4].iter().any(|prefix| first.as_str().starts_with(prefix))
                    {
                        1
                    } else {
                        2
                    },
                );
            }
            "AS_LITERAL_IF" => return arg(if first.as_str().contains(['$', '`']) { 2 } else { 1 }),
            "m4_shift" => return Text::join(args.iter().skip(1).map(quoted), ","),
            "m4_include" | "m4_sinclude" | "sinclude" => {
                let content = self.evaluator.read(&path::join(self.folder, first.as_str()));
                self.notes.included.push((first.as_str().to_owned(), content.as_ref().map(Content::id)));
                return content.map(|content| content.text()).unwrap_or_default();
            }
            "m4_normalize" => return quoted(&Text::join(first.words().filter(|word| word != "\\"), " ")),
            "m4_toupper" => return first.recased(str::make_ascii_uppercase),
            "m4_tolower" => return first.recased(str::make_ascii_lowercase),
            "m4_foreach_w" => {
                return Text::join(arg(1).words().map(|word| arg(2).replace(first.as_str(), &word)), "\n");
            }
            "m4_foreach" => {
                let item = |item: Text| item.sub(item.as_str().trim().trim_matches(['[', ']']));
                return Text::join(
                    arg(1).split(',').map(|each| arg(2).replace(first.as_str(), &item(each))),
                    "\n",
                );
            }
            "AS_TR_SH" => {
                return first
                    .as_str()
                    .trim()
                    .replace(|other: char| !other.is_ascii_alphanumeric(), "_")
                    .as_str()
                    .into();
            }
            "AC_REQUIRE"
                if self.required.insert(first.to_string())
                    && self.macros.contains_key(first.as_str())
                    && !self.notes.places.contains_key(first.as_str()) =>
            {
                return Text::join([first, "\n".into()], "");
            }
            "_probe" => {
                return Text::join(
                    [
                        ":\n".into(),
                        arg(if crate::tools::cc::asks_for_another_platform(first.as_str()) { 2 } else { 1 }),
                    ],
                    "",
                );
            }
            "_hoist" => self.hoisted = Some((self.outermost, first)),
            "_note" => self.notes.places.extend(self.at.map(|at| (first.to_string(), at))),
            "_files" => self.notes.files.extend(first.words().map(|file| file.to_string())),
            "_subdirs" => self.notes.subdirs.extend(first.words().map(|folder| folder.to_string())),
            "_subst" => self.notes.substituted.push(first.as_str().trim().to_owned()),
            _ if name.starts_with("m4_") || name == "esyscmd" => {}
            _ => {
                if !name.contains("MSG")
                    && !name.contains("HELP")
                    && args.iter().any(|arg| arg.as_str().contains("frame-pointer"))
                {
                    self.notes.gap = Some(Gap::flags(self.at, format!("what `{name}` does")));
                }
                return ":".into();
            }
        }
        Text::default()
    }
}

fn translated(text: &Text, from: &str, to: &str) -> Text {
    let [from, to] = [from, to].map(|set| pattern::with_ranges(&set.chars().take(256).collect::<Vec<_>>()));
    let translate = |letter: char| {
        from.iter().position(|known| *known == letter).map_or(Some(letter), |at| to.get(at).copied())
    };
    Text::derived(&text.as_str().chars().filter_map(translate).collect::<String>(), text.span())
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
