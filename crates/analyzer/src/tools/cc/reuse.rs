//! One rule of a makefile compiles hundreds of files with the same options, which are judged once.

use std::rc::Rc;

use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator, FlagHome};
use crate::facts::{Code, Language};
use crate::source::{Span, Text};

pub(crate) struct Judgement {
    pub(super) setting: Setting,
    pub(super) words: Vec<Text>,
    pub(super) code: Vec<Code>,
}

/// All that a judgement depends on, apart from the options.
pub(super) struct Setting {
    /// Without its arguments.
    command: Command,
    home: Option<Rc<FlagHome>>,
    facts: (Language, Option<Target>, bool, usize),
    /// The image or runner decides which assembler there is.
    system: (Option<Span>, bool),
}

impl Setting {
    pub fn of(
        evaluator: &Evaluator,
        command: &Command,
        language: Language,
        target: Option<&Target>,
        takes_sframe: bool,
    ) -> Self {
        Self {
            command: command.with_argv(command.argv.iter().take(1).cloned().collect()),
            home: evaluator.home_of(&command.cwd, language).cloned(),
            facts: (language, target.cloned(), takes_sframe, evaluator.dead_flag_count()),
            system: (evaluator.image.as_ref().map(|image| image.at), evaluator.has_old_runner),
        }
    }
}

fn are_same<'t>(ours: &[Text], mut theirs: impl Iterator<Item = &'t Text>) -> bool {
    ours.iter().all(|word| theirs.next().is_some_and(|other| word.is(other))) && theirs.next().is_none()
}

impl Judgement {
    pub(super) fn holds_for<'t>(&self, other: &Setting, words: impl Iterator<Item = &'t Text>) -> bool {
        let Setting { command, home, facts, system } = &self.setting;
        (command.at, facts, system) == (other.command.at, &other.facts, &other.system)
            && home.as_ref().map(Rc::as_ptr) == other.home.as_ref().map(Rc::as_ptr)
            && command.env.is(&other.command.env)
            && are_same(&command.argv, other.command.argv.iter())
            && are_same(&self.words, words)
    }
}
