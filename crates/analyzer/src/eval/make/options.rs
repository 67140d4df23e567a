//! The command line of `make`, and `MAKEFLAGS`, through which it reaches sub-makes.

use crate::eval::Command;
use crate::source::{Text, path};

/// Options whose value may be the next word.
const WITH_VALUE: &[(&str, &str)] = &[
    ("-C", "--directory"),
    ("-f", "--file"),
    ("-f", "--makefile"),
    ("-I", "--include-dir"),
    ("-o", "--old-file"),
    ("-W", "--what-if"),
    ("-E", "--eval"),
];
const SWITCHES: &[(char, &str)] = &[
    ('e', "--environment-overrides"),
    ('r', "--no-builtin-rules"),
    ('R', "--no-builtin-variables"),
    ('n', "--dry-run"),
    ('n', "--just-print"),
    ('q', "--question"),
    ('v', "--version"),
    ('s', "--silent"),
    ('B', "--always-make"),
];

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub folder: String,
    pub files: Vec<Text>,
    pub include_folders: Vec<String>,
    /// `NAME=value` words, the inherited ones first.
    pub assignments: Vec<Text>,
    pub goals: Vec<Text>,
    /// The letters of the options that take no value.
    pub switches: String,
    pub is_parallel: bool,
}

impl Options {
    pub fn of(command: &Command) -> Self {
        let mut options = Self { folder: command.cwd.clone(), ..Self::default() };
        if let Some(inherited) = command.env.get("MAKEFLAGS") {
            options.inherit(inherited);
        }
        let mut words = command.args().iter();
        while let Some(word) = words.next() {
            if word.as_str().starts_with('-') {
                options.option(word, &mut words);
            } else if word.as_str().contains('=') {
                options.assignments.push(word.clone());
            } else if word == "1" {
                options.is_parallel = false;
            } else if word.as_str().parse::<f32>().is_err() {
                // A number is the value of `-j` or `-l`, and so is a word that is wholly unknown.
                let is_goal = |goal: &Text| {
                    (goal.len() > 1 || goal.known().is_some()) && goal.as_str().parse::<u32>().is_err()
                };
                options.goals.extend(word.possible_words().into_iter().filter(is_goal));
            }
        }
        let (assignments, goals) = options
            .goals
            .into_iter()
            .filter(|goal| !goal.as_str().starts_with('-'))
            .partition(|goal| goal.as_str().contains('='));
        options.goals = goals;
        options.assignments.extend::<Vec<Text>>(assignments);
        options
    }

    pub fn inherit(&mut self, makeflags: &Text) {
        for (index, word) in unescaped_words(makeflags).into_iter().enumerate() {
            if word.as_str().starts_with('-') {
                self.option(&word, &mut [].iter());
            } else if word.as_str().contains('=') {
                self.assignments.push(word);
            } else if index == 0 {
                self.switches.push_str(word.as_str());
            }
        }
    }

    fn option<'w>(&mut self, word: &Text, rest: &mut impl Iterator<Item = &'w Text>) {
        if word.as_str().starts_with("--") {
            let (name, value) =
                word.split_once('=').map_or((word.clone(), None), |(name, value)| (name, Some(value)));
            if let Some((short, _)) = WITH_VALUE.iter().find(|(_, long)| name == **long) {
                self.take_value(short, value.or_else(|| rest.next().cloned()));
            }
            self.is_parallel |= name == *"--jobs";
            self.switches.extend(SWITCHES.iter().find(|(_, long)| name == **long).map(|(letter, _)| letter));
            return;
        }
        for (at, letter) in word.as_str().char_indices().skip(1) {
            if let Some((short, _)) = WITH_VALUE.iter().find(|(short, _)| short.ends_with(letter)) {
                let attached = Some(word.slice(at + 1..)).filter(|value| !value.is_empty());
                return self.take_value(short, attached.or_else(|| rest.next().cloned()));
            }
            if matches!(letter, 'j' | 'l' | 'O') {
                self.is_parallel |= letter == 'j' && &word.as_str()[at..] != "j1";
                return;
            }
            self.switches.push(letter);
        }
    }

    fn take_value(&mut self, option: &str, value: Option<Text>) {
        let value = value.unwrap_or_default().first_choice();
        match option {
            "-C" => self.folder = path::join(&self.folder, value.as_str()),
            "-f" => self.files.push(value),
            "-I" => self.include_folders.push(value.as_str().to_owned()),
            _ => {}
        }
    }

    /// The value that the command line gives a variable.
    pub fn value_of(&self, name: &str) -> Option<Text> {
        let mut pairs = self.assignments.iter().rev().filter_map(|word| word.split_once('='));
        pairs
            .find(|(written, _)| written.as_str().trim_end_matches(['+', ':']) == name)
            .map(|(_, value)| value)
    }

    pub fn makeflags(&self) -> Text {
        let mut flags = Text::from(self.switches.as_str());
        flags.push_str(" --");
        for assignment in &self.assignments {
            flags.push_str(" ");
            let mut done = 0;
            for (at, _) in assignment.as_str().match_indices([' ', '\t', '\\']) {
                flags.push_slice(assignment, done..at);
                flags.push_str("\\");
                done = at;
            }
            flags.push_slice(assignment, done..);
        }
        flags
    }
}

fn unescaped_words(text: &Text) -> Vec<Text> {
    let (mut words, mut word, mut done, mut escaped) = (Vec::new(), Text::default(), 0, false);
    for (at, character) in text.as_str().char_indices().chain([(text.len(), ' ')]) {
        if std::mem::take(&mut escaped) || !matches!(character, ' ' | '\t' | '\\') {
            continue;
        }
        word.push_slice(text, done..at);
        done = at + 1;
        escaped = character == '\\';
        if !escaped && !word.is_empty() {
            words.push(std::mem::take(&mut word));
        }
    }
    words
}
