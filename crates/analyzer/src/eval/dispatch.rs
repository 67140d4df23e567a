//! The one place where a command finds its interpreter or tool model.

use super::disk::{Entry, Found};
use super::{Command, Evaluator, Exit, Interpreter, Sight, Status, shell};
use crate::source::{Text, path};
use crate::tools;

const NO_SCRIPTS: &[&str] = &[
    "cfg", "conf", "h", "html", "ini", "js", "json", "md", "pl", "py", "rb", "service", "txt", "xml", "yaml",
    "yml",
];
/// These look for tools in ways that can't be followed. A build that ships has found them.
const AUTOTOOLS_STARTERS: &[&str] = &["autogen", "bootstrap", "buildconf"];

impl Evaluator<'_> {
    pub fn run(&mut self, command: &Command) -> Exit {
        self.visit(Some(command.at));
        let weight = command.argv.iter().map(Text::weight).sum::<usize>() / crate::source::BYTES_PER_STEP;
        if !self.spend(4 + weight + path::extra_steps(&command.cwd)) {
            return Status::Presumed.into();
        }
        // The code that a shell is given shows in the commands that it runs.
        if !command.program().ends_with("sh")
            || !command
                .args()
                .iter()
                .any(|word| word.as_str().starts_with('-') && word.as_str().ends_with('c'))
        {
            self.note_command(&command.argv);
        }
        tools::checksums::note_comparison(self, command);
        self.nested(|evaluator| evaluator.dispatch(command)).unwrap_or(Status::Presumed.into())
    }

    /// Adds a command to the transcript, by which a fix is checked.
    pub fn note_command(&mut self, argv: &[Text]) {
        if self.transcribe && !self.probing {
            self.root.transcript.push(argv.iter().map(|word| word.as_str().to_owned()).collect());
        }
    }

    /// Runs a command for what it prints or returns. It builds nothing.
    pub fn probe<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        self.with(|evaluator| &mut evaluator.probing, true, step)
    }

    fn dispatch(&mut self, command: &Command) -> Exit {
        let Some(program) = command.argv.first() else { return Exit::success() };
        if program.known().is_none() {
            let chosen = program.first_choice();
            // An unknown word before a real command is most likely an optional wrapper.
            let optional = program.len() == 1 && command.args().first().is_some_and(tools::is_known_program);
            if optional || chosen.as_str() != program.as_str() {
                let words = chosen.words().filter(|_| !optional);
                return self.run(&command.with_argv(words.chain(command.args().iter().cloned()).collect()));
            }
        }
        if let Some(model) = tools::model_for_script(self, command) {
            return model(self, command);
        }
        if program.as_str().contains('/')
            && let Some(exit) = self.execute(&command.path(program), command)
        {
            return exit;
        }
        if let Some(model) = tools::model_for(command.program()) {
            return model(self, command);
        }
        let search_path = command.env.get("PATH").filter(|_| !program.as_str().contains('/'));
        for folder in search_path.map_or("", Text::as_str).split(':').filter(|folder| !folder.is_empty()) {
            if let Some(exit) =
                self.execute(&path::join(&path::join(&command.cwd, folder), program.as_str()), command)
            {
                return exit;
            }
        }
        self.run_unknown(command)
    }

    /// Runs the file at `path`, if there is one whose nature is known.
    fn execute(&mut self, path: &str, command: &Command) -> Option<Exit> {
        if let Found::Here(Entry::Product(id)) = self.find(path) {
            if self.is_launching() {
                self.ledger.fate(id).chosen = true;
                self.started(None, Sight::Seen);
            }
            let writes_a_file = !self.is_launching() && command.has(&["--out", "--output", "--out-dir"]);
            self.ledger.fate(id).generates |=
                (self.generating || writes_a_file) && self.ledger.products[id].at != command.at;
            return Some(Exit::unmodelled(command));
        }
        self.with_adopted(path, |evaluator| evaluator.execute_script(path, command))
    }

    /// A script that is only taken to be the one in the image counts as unseen, unless it is seen to start something.
    fn with_adopted(&mut self, path: &str, run: impl FnOnce(&mut Self) -> Option<Exit>) -> Option<Exit> {
        let (is_adopted, time) = (self.adopt_script(path) && self.is_in_container(), self.now());
        run(self).filter(|_| !is_adopted || self.has_started_since(time))
    }

    fn execute_script(&mut self, path: &str, command: &Command) -> Option<Exit> {
        let content = if path::extension(path) == "sh" { self.read(path)? } else { self.peek(path)? };
        let first_line = content.as_str().lines().next().unwrap_or_default();
        if first_line.starts_with(crate::source::UNKNOWN) {
            return None;
        }
        let mut argv: Vec<Text> = match first_line.strip_prefix("#!") {
            // The kernel hands the interpreter all the rest of the line as one argument.
            Some(_) => {
                let line = content.text().lines().next()?.slice(2..).trim();
                line.split_once(' ')
                    .map_or(vec![line.clone()], |(interpreter, rest)| vec![interpreter, rest.trim()])
            }
            // A variable that should have named the program was empty.
            None if NO_SCRIPTS.contains(&path::extension(path)) => return None,
            None => vec!["sh".into()],
        };
        let searched = !command.argv[0].as_str().contains('/');
        // Such a loop finds the script's real place, in ways that are not followed.
        let finds_itself = ["while [ -h ", "while [ -L "].iter().any(|test| content.as_str().contains(test));
        let real = self.disk.resolve(path);
        argv.push(if finds_itself && real != path {
            Text::derived(&real, command.argv[0].span())
        } else if searched {
            Text::derived(path, command.argv[0].span())
        } else {
            command.argv[0].clone()
        });
        argv.extend_from_slice(command.args());
        Some(self.run(&command.with_argv(argv)))
    }

    /// A program with no model may move the files that it is given, and may be the service.
    pub fn run_unknown(&mut self, command: &Command) -> Exit {
        if self.is_launching() {
            return tools::launchers::unknown_program(self, command);
        }
        self.let_arguments_escape(command);
        tools::unseen::unknown_program(self, command)
    }

    pub fn let_arguments_escape(&mut self, command: &Command) {
        if self.probing || self.ledger.products.is_empty() {
            return;
        }
        for arg in command.args().iter().filter(|arg| !arg.is_empty()) {
            let value = arg.split_once('=').map_or_else(|| arg.clone(), |(_, value)| value);
            self.let_escape(&command.path(&value));
        }
    }

    /// Runs a shell script once: one that starts itself again, as another user, would do nothing new.
    pub(super) fn run_script_once(&mut self, path: &str, command: &Command) -> Option<Exit> {
        self.with_adopted(path, |evaluator| evaluator.run_unless_running(path, command))
    }

    fn run_unless_running(&mut self, path: &str, command: &Command) -> Option<Exit> {
        let content = self.read(path)?;
        let key = format!("{path} {}", Text::join(command.args(), " "));
        if self.running.contains(&key) {
            return Some(Exit::success());
        }
        self.running.push(key);
        let mut exit = shell::run_file(self, &content, command);
        self.running.pop();
        if exit.status == Status::Failure && AUTOTOOLS_STARTERS.contains(&path::stem(path)) {
            exit.status = Status::Presumed;
        }
        Some(exit)
    }
}
