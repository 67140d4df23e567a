//! Simple commands: assignments, and the call of a function, builtin or program.

use super::state::Array;
use super::{Flow, Shell};
use crate::eval::{Command, Status};
use crate::source::{Gap, Text};
use crate::syntax::shell::{Argument, Assigned, Assignment, bare};
use crate::tools;

impl Shell<'_, '_> {
    pub(super) fn simple(&mut self, assignments: &[Assignment], arguments: &[Argument]) -> Flow {
        let Some(Argument::Word(first)) = arguments.first() else {
            // `x=$?` reads the old status, and `x=$(false)` sets a new one.
            let substitutes = assignments.iter().fold(false, |any, assignment| self.assign(assignment) | any);
            if !substitutes {
                self.state.status = Status::Success;
            }
            return Flow::Next;
        };
        if let Some(keyword @ ("export" | "local" | "declare" | "typeset" | "readonly")) = bare(first) {
            return self.declare(keyword, &arguments[1..]);
        }
        let guesses = self.guesses;
        let mut argv: Vec<Text> = Vec::with_capacity(arguments.len());
        for argument in arguments {
            match argument {
                Argument::Plain(text) => argv.push(text.clone()),
                Argument::Word(word) => self.add_fields(word, &mut argv),
                Argument::Assignment(_) => {}
            }
        }
        let saved = assignments
            .iter()
            .filter(|_| !argv.is_empty())
            .map(|assignment| self.state.save(&assignment.name))
            .collect();
        // Only bash exports what is assigned before `eval`.
        let exports = argv
            .first()
            .is_some_and(|program| program != "eval" || self.evaluator.dialect == super::Dialect::Bash);
        for assignment in assignments {
            self.assign(assignment);
            if exports {
                self.state.export(&assignment.name);
            }
        }
        if argv.first().is_some_and(|program| program == "[" || program == "test") {
            // A file that is missing here may be mounted or generated for the real run.
            self.test_guessed =
                self.guesses > guesses || argv.iter().any(|word| tools::test::is_file_test(word.as_str()));
        }
        // A command that expands to nothing ends as its substitution did.
        if argv.is_empty() && super::fields::substitutes(first) {
            return Flow::Next;
        }
        let last = argv.last().cloned();
        let flow = self.call(argv);
        self.last_argument = last.unwrap_or_default();
        self.state.restore(saved);
        flow
    }

    fn call(&mut self, argv: Vec<Text>) -> Flow {
        let Some(body) = argv.first().and_then(|name| self.state.functions.get(name.as_str())).cloned()
        else {
            return self.call_builtin_or_program(argv);
        };
        if !self.calls.enter(argv[0].as_str(), &argv, self.evaluator.doubt_count()) {
            self.print(&Text::unknown(Gap::result_of(Some(self.at), "this call's output", &argv)));
            self.state.status = Status::Unknown;
            return Flow::Next;
        }
        let outer_args = std::mem::replace(&mut self.state.args, argv[1..].to_vec());
        self.state.scopes.push(Vec::new());
        let flow = self.until(Flow::Return, |shell| shell.command(&body));
        let locals = self.state.scopes.pop().unwrap_or_default();
        self.state.restore(locals);
        self.state.args = outer_args;
        self.calls.leave();
        if flow == Flow::Exit { flow } else { Flow::Next }
    }

    pub(super) fn call_builtin_or_program(&mut self, argv: Vec<Text>) -> Flow {
        self.builtin(&argv).unwrap_or_else(|| {
            self.program(argv);
            Flow::Next
        })
    }

    pub(super) fn program(&mut self, argv: Vec<Text>) {
        if argv.first().is_some_and(|program| {
            program.as_str().contains('/') || ["make", "cargo", "cmake", "go"].contains(&program.as_str())
        }) {
            for (name, value) in self.state.private_scalars().filter(|(_, value)| value.len() > 20) {
                let why = || format!("{name} is not exported, so the command does not get it");
                if argv.iter().all(|word| word.span() != value.span()) {
                    self.evaluator.shadow(value, None, Some(self.at), why);
                }
            }
        }
        self.has_slept |= argv.first().is_some_and(|program| program == "sleep");
        let (env, cwd, stdin) = (self.state.env.clone(), self.state.cwd.clone(), self.stdin.clone());
        let command = Command { argv, env, cwd, stdin, at: self.at };
        let generating = self.evaluator.generating || self.state.output_file.is_some();
        let exit = self.evaluator.with(
            |evaluator| &mut evaluator.generating,
            generating,
            |evaluator| evaluator.run(&command),
        );
        self.evaluator.spend_on(&exit.stdout);
        self.print(&exit.stdout);
        self.state.status = exit.status;
    }

    /// Returns whether the value had a command substitution, whose status then stands.
    pub(super) fn assign(&mut self, assignment: &Assignment) -> bool {
        let value = self.evaluate_assigned(assignment);
        self.store(assignment, value);
        matches!(&assignment.value, Assigned::Scalar(word) if super::fields::substitutes(word))
    }

    /// The keys and values that an assignment gives, before any is stored.
    pub(super) fn evaluate_assigned(&mut self, assignment: &Assignment) -> Vec<(Option<Text>, Text)> {
        match &assignment.value {
            Assigned::Scalar(word) => {
                vec![(assignment.index.as_ref().map(|index| self.string(index)), self.string(word))]
            }
            Assigned::Array(elements) => elements
                .iter()
                .flat_map(|(key, word)| match key {
                    Some(key) => vec![(Some(self.string(key)), self.string(word))],
                    None => self.fields(word).into_iter().map(|field| (None, field)).collect(),
                })
                .collect(),
        }
    }

    pub(super) fn store(&mut self, assignment: &Assignment, mut values: Vec<(Option<Text>, Text)>) {
        let name = &assignment.name;
        let whole_array = matches!(assignment.value, Assigned::Array(_));
        if !whole_array && assignment.index.is_none() {
            let old = self.state.get(name).cloned().unwrap_or_default();
            let mut value = if assignment.append { old.clone() } else { Text::default() };
            value.push(&values.pop().unwrap_or_default().1);
            self.evaluator
                .shadow(&old, Some(&value), Some(self.at), || format!("a later assignment replaces {name}"));
            self.evaluator.spend_on(&value);
            return self.state.set(name, value);
        }
        let mut array = self.state.array(name);
        if whole_array && !assignment.append {
            array.items.clear();
        }
        self.evaluator.spend(array.items.len() + values.len());
        for (key, value) in values {
            match key.map(|key| self.array_key(&array, &key)) {
                Some(key) => {
                    let mut joined = array
                        .get(&key)
                        .filter(|_| assignment.append && !whole_array)
                        .cloned()
                        .unwrap_or_default();
                    joined.push(&value);
                    array.set(key, joined);
                }
                None => array.push(value),
            }
        }
        self.state.set_array(name, array);
    }

    pub(super) fn array_key(&mut self, array: &Array, key: &Text) -> String {
        if array.associative {
            return key.as_str().to_owned();
        }
        match self.calculate(key.as_str()) {
            Some(index @ ..0) => (array.next_index() as i64).saturating_add(index).to_string(),
            Some(index) => index.to_string(),
            None => key.as_str().to_owned(),
        }
    }
}
