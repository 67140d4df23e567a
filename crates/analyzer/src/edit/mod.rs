//! Turns an intent at an edit site into byte edits.
//!
//! How a flag must be quoted depends on every layer that its text passes through. So an intent has several
//! spellings, likeliest first, and the caller keeps the one that evaluates to what was meant.

mod comment;
mod format;
mod guard;
mod lines;
mod statement;
mod step;
mod uses;
mod variable;
mod word;
mod yaml;

use std::ops::Range;

pub(crate) use statement::{CMakeForm, Statement};
pub(crate) use yaml::Form;

use format::Format;
use lines::{above_comments, indentation, lead, line_start, logical_lead, logical_line};

use crate::eval::{Command, Evaluator};
use crate::facts::Language;
use crate::source::{FileId, Project, SourceFile, Span, Text, path};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    pub path: String,
    pub start: usize,
    pub end: usize,
    pub text: String,
}

/// A place where a new flag would take effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site(pub(crate) Spot);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Spot {
    Before(Span),
    After(Span),
    /// After the program's word in a command that spells it as a variable.
    AfterProgram(Program),
    /// A variable that is not set yet. `base` is what its reader assumes without it.
    Variable {
        name: String,
        base: String,
        place: Place,
    },
    /// A statement of its own, in a build system that has one for flags.
    Statement(Statement),
    /// Several places that must change together.
    All(Vec<Site>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Program {
    pub command: Span,
    pub name: String,
    /// Whether the variable that an edit would create is in its environment already, and empty.
    pub has_variable: bool,
    /// Whether it runs in an image whose variables are not known.
    pub may_inherit: bool,
    /// Whether a shell of Windows may run it too.
    pub has_windows_shell: bool,
}

/// Where a new variable goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Before or after a Dockerfile instruction.
    Before(Span),
    After(Span),
    Command(Program),
    Yaml(yaml::Section),
}

/// The compiler that a guard would ask.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiler {
    pub(crate) language: Language,
    pub(crate) program: Program,
    /// The make variable that stands for it, such as `TARGET_CC`.
    pub(crate) variable: Option<String>,
    /// What recipes write before that variable, such as `$(CROSS_COMPILE)`.
    pub(crate) prefix: String,
    /// Whether the project also builds its images for processors that are not judged.
    pub(crate) is_for_other_processors: bool,
    /// Whether a make that stops at `$(shell …)` reads the edited makefile too.
    pub(crate) meets_nmake: bool,
    /// Of C and C++, the other's compiler, if the edit reaches both. A user may choose them from different makers.
    pub(crate) partner: Option<Box<Compiler>>,
}

impl Compiler {
    pub(crate) fn of(command: &Command, language: Language) -> Self {
        Self {
            language,
            program: Program::of(command),
            variable: None,
            prefix: String::new(),
            is_for_other_processors: false,
            meets_nmake: false,
            partner: None,
        }
    }

    /// The C compiler of a build that `command` starts out of sight.
    pub(crate) fn behind(command: &Command) -> Self {
        let program = Program { name: "cc".to_owned(), ..Program::of(command) };
        Self { program, ..Self::of(command, Language::C) }
    }
}

/// The part of a toolchain that may refuse a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refuser {
    Driver,
    Assembler,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    pub word: &'static str,
    /// For a flag that some targets refuse: a name for it, and whom a portable file must ask first.
    pub guard: Option<(&'static str, Refuser, Compiler)>,
}

impl From<&'static str> for Flag {
    fn from(word: &'static str) -> Self {
        Self { word, guard: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Intent {
    Add {
        site: Site,
        flags: Vec<Flag>,
    },
    /// With no flags, the word is removed.
    Replace {
        at: Span,
        old: String,
        flags: Vec<Flag>,
    },
    /// A comment that hides a finding.
    Ignore {
        at: Span,
        rule: &'static str,
    },
}

impl Program {
    pub(crate) fn of(command: &Command) -> Self {
        let name = command.program().to_owned();
        Self { command: command.at, name, has_variable: false, may_inherit: false, has_windows_shell: false }
    }

    /// The words of the command, as written, that may stand for the program.
    fn candidates(&self, file: &SourceFile) -> Vec<Range<usize>> {
        let base = self
            .name
            .rsplit('-')
            .find(|part| !part.starts_with(|first: char| first.is_ascii_digit()))
            .unwrap_or(&self.name);
        let names: &[&str] =
            if crate::tools::cc::is_driver(&self.name) { &["cc", "cxx", "++", "clang"] } else { &[base] };
        let written = file.content().get(self.command.range()).unwrap_or_default();
        let offset = |word: &str| word.as_ptr() as usize - file.content().as_ptr() as usize;
        let words = written
            .split_ascii_whitespace()
            .map(|word| word.trim_start_matches(['@', '+']).trim_start_matches('-'));
        let fits = |word: &&str| {
            let last = path::name(word).to_lowercase();
            // `"Stripping"` is no program, though `$(STRIPPROG)` may be.
            let is_whole = |(at, name): (usize, &str)| {
                word.contains('$') || !last[at + name.len()..].starts_with(char::is_alphabetic)
            };
            !word.contains('=') && names.iter().flat_map(|name| last.match_indices(name)).any(is_whole)
        };
        words.filter(fits).take(3).map(|word| offset(word)..offset(word) + word.len()).collect()
    }
}

impl Site {
    /// Next to a word, if any of it is written in a file.
    pub(crate) fn beside(word: &Text) -> Option<Self> {
        let start = word.slice(..1).exact_span().and(word.written_span());
        word.exact_span().map(Spot::After).or(start.map(Spot::Before)).map(Site)
    }

    /// Beside the last option that a file holds. A word that follows it may be its value, and must stay next to it.
    pub(crate) fn by_last_option(words: &[Text]) -> Option<Self> {
        let is_option = |word: &Text| word.as_str().starts_with('-');
        (0..words.len()).rev().filter(|&index| is_option(&words[index])).find_map(|index| {
            let has_value = words.get(index + 1).is_some_and(|next| !is_option(next));
            if has_value { Site::before(&words[index]) } else { Site::beside(&words[index]) }
        })
    }

    pub(crate) fn before(word: &Text) -> Option<Self> {
        word.slice(..1).exact_span().and(word.written_span()).map(|span| Site(Spot::Before(span)))
    }

    /// Right after the program's name.
    pub(crate) fn after_program(command: &Command) -> Option<Self> {
        let program = command.argv.first()?;
        let end = program.slice(program.len().saturating_sub(command.program().len())..).exact_span();
        match end {
            Some(span) if command.at.contains(span) => {
                Some(Site(Spot::After(program.exact_span().unwrap_or(span))))
            }
            _ => Some(Site(Spot::AfterProgram(Program::of(command)))),
        }
    }

    pub(crate) fn variable(name: &str, base: &str, place: Place) -> Self {
        Site(Spot::Variable { name: name.to_owned(), base: base.to_owned(), place })
    }

    /// A variable for this command alone.
    pub(crate) fn variable_for(evaluator: &Evaluator, command: &Command, name: &str, base: &str) -> Self {
        let program = Program {
            has_variable: command.env.get(name).is_some(),
            may_inherit: evaluator.image.as_ref().is_some_and(|image| image.may_set_flags()),
            has_windows_shell: evaluator.has_windows_shell,
            ..Program::of(command)
        };
        Self::variable(name, base, Place::Command(program))
    }

    /// The variable that an edit here would bring into being.
    pub fn new_variable(&self) -> Option<&str> {
        match &self.0 {
            Spot::Variable { name, .. } => Some(name),
            Spot::All(sites) => sites.first()?.new_variable(),
            _ => None,
        }
    }

    /// Whether that variable may already have a value in someone else's image, which would be lost.
    pub fn may_replace_value(&self) -> bool {
        matches!(&self.0, Spot::Variable { place: Place::Yaml(section), .. } if section.may_replace)
    }

    /// Whether an edit here adds a word beside this one.
    pub(crate) fn is_beside(&self, word: &Text) -> bool {
        matches!(self.0, Spot::Before(span) | Spot::After(span) if word.exact_span() == Some(span))
    }

    pub(crate) fn is_in_manifest(&self) -> bool {
        matches!(self.0, Spot::Variable { place: Place::Yaml(_), .. })
    }

    pub(crate) fn statement(statement: Statement) -> Self {
        Site(Spot::Statement(statement))
    }

    pub(crate) fn and(self, other: Site) -> Self {
        Site(Spot::All(vec![self, other]))
    }

    /// The end of a list of options, or else its start.
    pub(crate) fn around(words: &[Text]) -> impl Iterator<Item = Site> + use<> {
        let last = words.last().and_then(Text::exact_span).map(|span| Site(Spot::After(span)));
        last.into_iter().chain(words.first().and_then(Site::before))
    }

    fn spellings(&self, project: &Project, flags: &[Flag]) -> Vec<Vec<Edit>> {
        let file = project.file(self.span().file);
        match &self.0 {
            Spot::Before(anchor) => word::insert(&file, anchor.range(), false, flags),
            Spot::After(anchor) => word::insert(&file, anchor.range(), true, flags),
            Spot::AfterProgram(program) => program
                .candidates(&file)
                .into_iter()
                .flat_map(|word| word::insert(&file, word, true, flags))
                .collect(),
            Spot::Variable { name, place: Place::Yaml(_), .. }
                if variable::is_set_by_users(project, &file, name) =>
            {
                Vec::new()
            }
            Spot::Variable { name, .. } if variable::is_stored_for_go(project, &file, name) => Vec::new(),
            Spot::Variable { name, base, place } => variable::create(&file, name, base, place, flags),
            Spot::Statement(statement) => statement.write(project, flags).into_iter().collect(),
            Spot::All(sites) => {
                combine(&sites.iter().map(|site| site.spellings(project, flags)).collect::<Vec<_>>())
            }
        }
    }

    fn span(&self) -> Span {
        match &self.0 {
            Spot::Statement(statement) => statement.anchor(),
            Spot::All(sites) => sites[0].span(),
            Spot::Before(span)
            | Spot::After(span)
            | Spot::Variable { place: Place::Before(span) | Place::After(span), .. } => *span,
            Spot::Variable { place: Place::Yaml(section), .. } => section.key,
            Spot::AfterProgram(program) | Spot::Variable { place: Place::Command(program), .. } => {
                program.command
            }
        }
    }
}

impl Intent {
    /// Puts other words in the place of one, if it stands whole in a file.
    pub fn replace(word: &Text, with: &[&'static str]) -> Option<Self> {
        Some(Intent::Replace {
            at: word.exact_span()?,
            old: word.as_str().to_owned(),
            flags: with.iter().map(|&word| word.into()).collect(),
        })
    }

    /// Takes out words that stand whole in a file. Those with only a blank between them go as one.
    pub(crate) fn remove(words: &[Text]) -> Option<Vec<Self>> {
        let touch = |first: &Text, second: &Text| {
            let spans = first.exact_span().zip(second.exact_span());
            spans.is_some_and(|(first, second)| first.file == second.file && first.end + 1 == second.start)
        };
        let as_one = |run: &[Text]| {
            let old = Text::join(run, " ");
            let at = Span { end: run.last()?.exact_span()?.end, ..run.first()?.exact_span()? };
            Some(Intent::Replace { at, old: old.as_str().to_owned(), flags: Vec::new() })
        };
        words.chunk_by(touch).map(as_one).collect()
    }

    pub fn file(&self) -> FileId {
        match self {
            Intent::Add { site, .. } => site.span().file,
            Intent::Replace { at, .. } | Intent::Ignore { at, .. } => at.file,
        }
    }

    /// Whether both do the same, whichever compiler their guards ask.
    pub fn repeats(&self, other: &Intent) -> bool {
        match (self, other) {
            (Intent::Add { site, .. }, Intent::Add { site: other, .. }) => site == other,
            _ => self == other,
        }
    }

    /// Makes its guards answer for the compiler of an intent that it repeats, too.
    pub fn cover(&mut self, repeated: &Intent) {
        let (Intent::Add { flags: ours, .. }, Intent::Add { flags: theirs, .. }) = (self, repeated) else {
            return;
        };
        let guards = ours.iter_mut().zip(theirs);
        for ((.., ours), (.., theirs)) in guards.filter_map(|(a, b)| a.guard.as_mut().zip(b.guard.as_ref())) {
            let is_other = (ours.language == Language::Cxx) != (theirs.language == Language::Cxx);
            let other = if is_other { Some(Box::new(theirs.clone())) } else { theirs.partner.clone() };
            ours.partner = ours.partner.take().or(other);
        }
    }

    /// Of two intents for one finding: whether this one writes the same statement in a form that more builds can take.
    pub fn replaces(&self, other: &Intent) -> bool {
        match (self, other) {
            (
                Intent::Add { site: Site(Spot::Statement(ours)), .. },
                Intent::Add { site: Site(Spot::Statement(theirs)), .. },
            ) => ours.is_safer_than(theirs),
            _ => false,
        }
    }

    /// The words that are meant to enter or leave command lines.
    pub fn words(&self) -> Vec<&str> {
        let (flags, other) = match self {
            Intent::Add { site: Site(Spot::Variable { base, .. }), flags } => (flags, base.as_str()),
            Intent::Add { flags, .. } => (flags, ""),
            Intent::Replace { old, flags, .. } => (flags, old.as_str()),
            Intent::Ignore { .. } => return Vec::new(),
        };
        let for_linker =
            flags.iter().any(|flag| flag.word.starts_with("-Wl,")).then_some(word::PASS_TO_LINKER);
        flags.iter().map(|flag| flag.word).chain(other.split_ascii_whitespace()).chain(for_linker).collect()
    }

    /// The ways to write this, likeliest first.
    pub fn spellings(&self, project: &Project) -> Vec<Vec<Edit>> {
        let file = project.file(self.file());
        let spellings = match self {
            Intent::Replace { at, flags, .. } => word::replace(&file, at.range(), flags),
            Intent::Add { site, flags } => site.spellings(
                project,
                &flags.iter().map(|flag| guard::with_other_builds(project, &file, flag)).collect::<Vec<_>>(),
            ),
            Intent::Ignore { at, rule } => comment::ignore(&file, at.range().start, rule),
        };
        let with_line_ends = |edit: Edit| {
            let line_end = project.open(&edit.path).unwrap_or(file.clone()).line_end();
            Edit { text: edit.text.replace('\n', line_end), ..edit }
        };
        spellings.into_iter().map(|edits| edits.into_iter().map(with_line_ends).collect()).collect()
    }
}

impl Edit {
    fn replace(file: &SourceFile, range: Range<usize>, text: impl Into<String>) -> Self {
        Self { path: file.path().to_owned(), start: range.start, end: range.end, text: text.into() }
    }

    fn insert(file: &SourceFile, at: usize, text: impl Into<String>) -> Self {
        Self::replace(file, at..at, text)
    }

    /// Adds whole lines after the line that holds `at`, which may lack its line end.
    fn lines_after(file: &SourceFile, at: usize, lines: &str) -> Self {
        match file.content()[at..].find('\n') {
            Some(end) => Self::insert(file, at + end + 1, format!("{lines}\n")),
            None => Self::insert(file, file.content().len(), format!("\n{lines}")),
        }
    }
}

/// The ways to make several edits at once: the likeliest spelling of each, then the next, and so on.
pub fn combine(spellings: &[Vec<Vec<Edit>>]) -> Vec<Vec<Edit>> {
    let most = spellings.iter().map(Vec::len).max().filter(|_| spellings.iter().all(|ways| !ways.is_empty()));
    let choose = |choice: usize| {
        spellings.iter().filter_map(|ways| ways.get(choice).or(ways.last())).flatten().cloned().collect()
    };
    (0..most.unwrap_or(0)).map(choose).collect()
}

/// The project with the edits made, or `None` if two of them overlap. Equal edits count once.
pub fn apply(project: &Project, edits: &[Edit]) -> Option<Project> {
    let mut sorted: Vec<&Edit> = Vec::new();
    edits.iter().for_each(|edit| sorted.extend(Some(edit).filter(|edit| !sorted.contains(edit))));
    sorted.sort_by_key(|edit| (&edit.path, edit.start, edit.end));
    let all = sorted.clone();
    sorted.retain(|edit| !all.iter().any(|earlier| guard::answers_for(project, earlier, edit)));
    let mut edited = project.clone();
    for edits in sorted.chunk_by(|a, b| a.path == b.path) {
        let file = project.open(&edits[0].path);
        let (old, mut new, mut done) = (file.as_ref().map_or(&[][..], |file| file.bytes()), Vec::new(), 0);
        for edit in edits {
            new.extend_from_slice(old.get(done..edit.start)?);
            new.extend_from_slice(edit.text.as_bytes());
            done = edit.end;
        }
        new.extend_from_slice(old.get(done..)?);
        edited.set(&edits[0].path, new);
    }
    Some(edited)
}
