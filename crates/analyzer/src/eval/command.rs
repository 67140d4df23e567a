use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use compact_str::CompactString;

use crate::facts::CommandLine;
use crate::source::{Gap, Span, Text, path};

#[derive(Clone, Debug)]
pub(crate) struct Command {
    pub argv: Vec<Text>,
    pub env: Env,
    pub cwd: String,
    pub stdin: Option<Text>,
    /// Where the command is written.
    pub at: Span,
}

impl Command {
    pub fn new(words: &[&str], cwd: &str, at: Span) -> Self {
        let argv = words.iter().map(|&word| word.into()).collect();
        Self { argv, env: Env::standard(), cwd: cwd.to_owned(), stdin: None, at }
    }

    /// Another command in the same surroundings.
    pub fn with_argv(&self, argv: Vec<Text>) -> Self {
        Self { argv, env: self.env.clone(), cwd: self.cwd.clone(), stdin: self.stdin.clone(), at: self.at }
    }

    pub fn program(&self) -> &str {
        self.argv.first().map_or("", |program| path::name(program.as_str()))
    }

    /// For a message, where an unknown piece needs a spelling.
    pub fn shown_program(&self) -> String {
        Text::from(self.program()).to_string()
    }

    pub fn args(&self) -> &[Text] {
        self.argv.get(1..).unwrap_or_default()
    }

    pub fn has(&self, options: &[&str]) -> bool {
        self.args().iter().any(|arg| options.contains(&arg.as_str()))
    }

    /// What follows a start such as `--host=`, in the last known argument that has it.
    pub fn value_after(&self, start: &str) -> Option<&str> {
        self.args().iter().rev().find_map(|word| word.known()?.strip_prefix(start))
    }

    pub fn path(&self, word: &Text) -> String {
        match word.known() {
            Some(known) => path::join(&self.cwd, known),
            None => path::join(&self.cwd, word.first_choice().as_str()),
        }
    }

    /// Where a word was written, or else the command.
    pub fn place_of(&self, word: &Text) -> Span {
        word.extent(..).filter(|all| self.at.contains(*all)).or(word.span()).unwrap_or(self.at)
    }

    /// The program's own word if the command spells it out, or else the command.
    pub fn place_of_program(&self) -> Span {
        self.argv
            .first()
            .and_then(|program| program.extent(..))
            .filter(|span| self.at.contains(*span))
            .unwrap_or(self.at)
    }

    pub fn line(&self, relevant: Vec<Text>) -> Arc<CommandLine> {
        Arc::new(CommandLine { variables: Vec::new(), words: self.argv.clone(), relevant, at: self.at })
    }

    /// What the command prints, when there is no model for that.
    pub fn unknown_output(&self) -> Text {
        let what = format!("the output of `{}`", Text::from(self.program()));
        Text::unknown(Gap::result_of(Some(self.at), what, self.args().iter().chain(&self.stdin)))
    }
}

/// Environment variables. Clones share their content until one changes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Env(Rc<BTreeMap<CompactString, Rc<Text>>>);

impl Env {
    pub fn standard() -> Self {
        let mut env = Self::default();
        env.set("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin".into());
        env.set("HOME", "/root".into());
        env
    }

    pub fn get(&self, name: &str) -> Option<&Text> {
        self.0.get(name).map(Rc::as_ref)
    }

    pub fn set(&mut self, name: &str, value: Text) {
        Rc::make_mut(&mut self.0).insert(name.into(), Rc::new(value));
    }

    pub fn remove(&mut self, name: &str) -> Option<Text> {
        self.0.contains_key(name).then(|| Rc::make_mut(&mut self.0).remove(name).map(Rc::unwrap_or_clone))?
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Text)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_ref()))
    }

    pub fn is(&self, other: &Env) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// Whether a variable's name suggests that it holds a tool's options.
pub(crate) fn holds_flags(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let for_another_tool =
        ["LDFLAGS", "MAKEFLAGS", "MFLAGS", "ARFLAGS", "CPPFLAGS"].iter().any(|end| name.ends_with(end));
    !for_another_tool && (name.contains("FLAGS") || name.contains("OPT"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Success,
    Failure,
    /// An action with no model. A build that ships got past it, but a test of it can go either way.
    Presumed,
    Unknown,
}

impl Status {
    pub fn truth(self) -> Option<bool> {
        match self {
            Status::Success => Some(true),
            Status::Failure => Some(false),
            Status::Presumed | Status::Unknown => None,
        }
    }
}

impl From<Option<bool>> for Status {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or(Status::Unknown, |truth| if truth { Status::Success } else { Status::Failure })
    }
}

#[derive(Debug)]
pub(crate) struct Exit {
    pub status: Status,
    pub stdout: Text,
}

impl Exit {
    pub fn success() -> Self {
        Status::Success.into()
    }

    pub fn failure() -> Self {
        Status::Failure.into()
    }

    pub fn printing(stdout: Text) -> Self {
        Self { status: Status::Success, stdout }
    }

    pub fn line(mut line: Text) -> Self {
        line.push_str("\n");
        Self::printing(line)
    }

    pub fn unmodelled(command: &Command) -> Self {
        Self { status: Status::Presumed, stdout: command.unknown_output() }
    }
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        Self { status, stdout: Text::default() }
    }
}
