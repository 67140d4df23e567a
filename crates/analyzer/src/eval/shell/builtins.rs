//! The commands that change the shell itself.

use std::rc::Rc;

use super::control::matches;
use super::state::Array;
use super::{EXPORTED_FUNCTION, Flow, Shell};
use crate::eval::disk::Found;
use crate::eval::{CHECKOUT, Command, Status};
use crate::source::{Gap, Text, UNKNOWN, path};
use crate::syntax::is_identifier;
use crate::syntax::shell::{self as syntax, Argument, Word, bare};
use crate::tools::test::{self, Operands};

const WITHOUT_EFFECT: &[&str] = &[":", "alias", "unalias", "shopt", "trap", "wait", "disown", "complete"];

/// The names of sourced files that set no flags.
const WITHOUT_FLAGS: &[&str] = &["activate", "version"];

impl Shell<'_, '_> {
    pub(super) fn builtin(&mut self, argv: &[Text]) -> Option<Flow> {
        let (name, args) = argv.split_first()?;
        let count = args.first().and_then(|count| count.as_str().parse::<usize>().ok());
        let status = match name.as_str() {
            "break" => return Some(self.leave(Flow::Break(count.unwrap_or(1)), Status::Success)),
            "continue" => return Some(self.leave(Flow::Continue(count.unwrap_or(1)), Status::Success)),
            "return" if self.state.stops_at_failure && !self.is_tested => {
                return Some(self.end(Flow::Return, args));
            }
            "return" => return Some(self.leave(Flow::Return, self.given_status(args))),
            "exit" => return Some(self.end(Flow::Exit, args)),
            "exec" => return Some(self.exec(args)),
            "eval" => return Some(self.eval(args)),
            "." | "source" => return Some(self.source(args)),
            "command" | "builtin"
                if !args.first().is_some_and(|option| matches!(option.as_str(), "-v" | "-V")) =>
            {
                return Some(self.call_builtin_or_program(operands(args).to_vec()));
            }
            "command" | "type"
                if args.last().is_some_and(|name| self.state.functions.contains_key(name.as_str())) =>
            {
                Status::Success
            }
            "cd" => self.change_folder(args),
            "pushd" => {
                self.state.folder_stack.push(self.state.cwd.clone());
                self.change_folder(args)
            }
            "popd" => {
                Some(self.state.folder_stack.pop().map(|folder| self.state.cwd = folder).is_some()).into()
            }
            "set" => self.set(args),
            "shift" if count.unwrap_or(1) > self.state.args.len() => Status::Failure,
            "shift" => {
                self.state.args.drain(..count.unwrap_or(1));
                Status::Success
            }
            "unset" => self.unset(args),
            "read" => self.read(args),
            "mapfile" | "readarray" => {
                let lines =
                    self.stdin.take().unwrap_or_default().replace("\0", &"\n".into()).lines().collect();
                self.state.set_array(operands(args).last().map_or("MAPFILE", Text::as_str), lines);
                Status::Success
            }
            "getopts" => self.getopts(args),
            "let" => {
                args.iter().fold(None, |_, sum| self.calculate(sum.as_str())).map(|value| value != 0).into()
            }
            "printf" if args.len() > 2 && args[0] == *"-v" => {
                let skipped = 2 + usize::from(args[2] == *"--" && args.len() > 3);
                let printed = crate::tools::print::format(&args[skipped], &args[skipped + 1..]);
                self.state.set(args[1].as_str(), printed);
                Status::Success
            }
            keyword @ ("export" | "local" | "declare" | "typeset" | "readonly") => {
                let literal = |text: &Text| Argument::Word(vec![syntax::Part::Literal(text.clone())]);
                return Some(self.declare(keyword, &args.iter().map(literal).collect::<Vec<_>>()));
            }
            other if WITHOUT_EFFECT.contains(&other) => Status::Success,
            _ => return None,
        };
        Some(self.leave(Flow::Next, status))
    }

    fn leave(&mut self, flow: Flow, status: Status) -> Flow {
        self.state.status = status;
        flow
    }

    fn given_status(&self, args: &[Text]) -> Status {
        args.first().map_or(self.state.status, |code| code.known().map(|code| code == "0").into())
    }

    /// A script that gives up because a variable or file is missing doesn't do so in the run that ships,
    /// where someone supplies it. So evaluation goes on past such a guard.
    fn end(&mut self, flow: Flow, args: &[Text]) -> Flow {
        let status = self.given_status(args);
        if status == Status::Failure
            && self.test_guessed
            && !self.evaluator.probing
            && self.evaluator.doubt().is_none()
        {
            self.has_given_up = true;
            return self.leave(Flow::Next, Status::Success);
        }
        self.leave(flow, status)
    }

    fn exec(&mut self, args: &[Text]) -> Flow {
        let argv = if args.first().is_some_and(|option| option == "-a") {
            args.get(2..).unwrap_or_default()
        } else {
            operands(args)
        };
        if argv.is_empty() {
            return self.leave(Flow::Next, Status::Success);
        }
        let time = self.evaluator.now();
        self.program(argv.to_vec());
        self.evaluator.hand_over(time);
        Flow::Exit
    }

    fn eval(&mut self, args: &[Text]) -> Flow {
        let code = Text::join(args, " ");
        self.evaluator.spend(code.len() / 8);
        let outer = std::mem::replace(&mut self.anchored, true);
        let flow = self.list(&syntax::parse(&code).body);
        self.anchored = outer;
        flow
    }

    fn source(&mut self, args: &[Text]) -> Flow {
        let Some((written, rest)) = args.split_first() else {
            return self.leave(Flow::Next, Status::Failure);
        };
        let path = path::join(&self.state.cwd, written.first_choice().as_str());
        self.evaluator.adopt_script(&path);
        let Some(content) = self.evaluator.read(&path) else {
            if path == "/etc/profile" {
                for part in self.evaluator.glob("/", "/etc/profile.d/*.sh") {
                    self.source(&[part.as_str().into()]);
                }
            }
            // A script that takes arguments may be the launcher.
            if !rest.is_empty() && self.evaluator.is_in_container() {
                self.program(args.to_vec());
            }
            // What an image or the host keeps, such as /etc/os-release, is not the project's flags.
            let is_the_projects =
                !matches!(self.evaluator.find(&path), Found::Unknown(None)) || written.known().is_none();
            let stem = path::stem(&path).to_ascii_lowercase();
            // An earlier file that is missing may have been meant to name this one.
            let tells_more = !written.is_empty() || self.state.missing_source.is_none();
            if is_the_projects
                && tells_more
                && !path::name(&path).starts_with(['.'])
                && !WITHOUT_FLAGS.contains(&stem.as_str())
            {
                let written = written.to_string().replace(&format!("{CHECKOUT}/"), "");
                self.state.missing_source =
                    Some(Gap::flags(Some(self.at), format!("the sourced file `{written}`")));
            }
            return self.leave(Flow::Next, Status::Presumed);
        };
        let script = super::load(self.evaluator, &content, self.at);
        let outer_args = (!rest.is_empty()).then(|| std::mem::replace(&mut self.state.args, rest.to_vec()));
        let outer_source = std::mem::replace(&mut self.state.source, written.clone());
        let outer_anchored = std::mem::replace(&mut self.anchored, false);
        let flow = self.list(&script.body);
        (self.state.source, self.anchored) = (outer_source, outer_anchored);
        if let Some(outer) = outer_args {
            self.state.args = outer;
        }
        if flow == Flow::Return { Flow::Next } else { flow }
    }

    /// Always succeeds: the folder may come from a step that has no model.
    fn change_folder(&mut self, args: &[Text]) -> Status {
        let variable = |name| self.state.get(name).cloned().unwrap_or_default();
        let target = match args.last() {
            None => variable("HOME"),
            Some(target) if target == "-" => variable("OLDPWD"),
            Some(target) => target.first_choice(),
        };
        let folder = path::join(&self.state.cwd, target.as_str());
        self.evaluator.spend(path::extra_steps(&folder));
        let old = std::mem::replace(&mut self.state.cwd, folder);
        self.state.set("OLDPWD", old.as_str().into());
        Status::Success
    }

    pub(super) fn set(&mut self, mut args: &[Text]) -> Status {
        while let Some((option, rest)) = args.split_first() {
            let (word, on) = (option.as_str(), option.as_str().starts_with('-'));
            if word == "--" || !word.starts_with(['-', '+']) {
                self.state.args = if word == "--" { rest } else { args }.to_vec();
                break;
            }
            let long = rest.first().filter(|_| word.ends_with('o')).map(Text::as_str);
            if word.contains('a') || long == Some("allexport") {
                self.state.exports_all = on;
            }
            if word.contains('f') || long == Some("noglob") {
                self.state.globs = !on;
            }
            if word.contains('e') || long == Some("errexit") {
                self.state.stops_at_failure = on;
            }
            if long == Some("pipefail") {
                self.state.fails_pipelines = on;
            }
            args = &rest[usize::from(long.is_some())..];
        }
        Status::Success
    }

    fn unset(&mut self, args: &[Text]) -> Status {
        for name in operands(args).iter().map(Text::as_str) {
            if args[0] == *"-f" {
                Rc::make_mut(&mut self.state.functions).remove(name);
            } else if let Some((name, key)) = name.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
                let mut array = self.state.array(name);
                let key = self.array_key(&array, &key.into());
                array.items.retain(|(existing, _)| *existing != key);
                self.state.set_array(name, array);
            } else if args[0] == *"-n" {
                self.state.unset(name);
            } else {
                let target = self.state.resolve(name).0.to_owned();
                self.state.unset(&target);
            }
        }
        Status::Success
    }

    pub(super) fn declare(&mut self, keyword: &str, arguments: &[Argument]) -> Flow {
        let mut options = String::new();
        // Every value is expanded before any is assigned.
        let mut declared = Vec::new();
        for argument in arguments {
            match argument {
                Argument::Assignment(assignment) => {
                    declared.push((
                        assignment.name.clone(),
                        None,
                        Some((assignment, self.evaluate_assigned(assignment))),
                    ));
                }
                // The parser makes none after these keywords.
                Argument::Plain(_) => {}
                Argument::Word(word) => {
                    for field in self.fields(word) {
                        match field.split_once('=') {
                            _ if field.as_str().starts_with('-') => options.push_str(field.as_str()),
                            Some((name, value)) => {
                                declared.push((name.as_str().to_owned(), Some(value), None))
                            }
                            None => declared.push((field.to_string(), None, None)),
                        }
                    }
                }
            }
        }
        // Cargo's variable for a target that is not known still has a part of its name.
        let is_name =
            |name: &str| is_identifier(name) || name.len() > 1 && is_identifier(&name.replace(UNKNOWN, "_"));
        for (name, value, assignment) in declared.into_iter().filter(|(name, ..)| is_name(name)) {
            if keyword == "export" && options.contains('f') {
                self.export_function(name);
                continue;
            }
            if options.contains(['f', 'F', 'p']) {
                return self.leave(
                    Flow::Next,
                    Some(self.state.functions.contains_key(&name) || self.state.get(&name).is_some()).into(),
                );
            }
            let target = (options.contains('n') && keyword != "export").then(|| {
                let assigned = assignment.as_ref().and_then(|(_, values)| Some(&values.last()?.1));
                assigned.or(value.as_ref()).cloned().unwrap_or_default()
            });
            // A reference to its own name means the variable outside.
            if target.as_ref().is_some_and(|target| *target == *name) {
                continue;
            }
            if matches!(keyword, "local" | "declare" | "typeset") && !options.contains('g') {
                if let Some(outer) = self.state.get(&name) {
                    self.evaluator
                        .shadow(outer, None, Some(self.at), || format!("a local variable hides this {name}"));
                }
                self.state.make_local(&name);
            }
            if let Some(target) = target {
                self.state.refer(&name, target.as_str());
                continue;
            }
            if options.contains('A') {
                self.state.set_array(&name, Array { associative: true, ..self.state.array(&name) });
            }
            if let Some(value) = value {
                self.state.set(&name, value);
            }
            if let Some((assignment, values)) = assignment {
                self.store(assignment, values);
            }
            if keyword == "export" && options.contains('n') {
                self.state.unexport(&name);
            } else if keyword == "export" || options.contains('x') {
                self.state.export(&name);
            }
        }
        self.leave(Flow::Next, Status::Success)
    }

    /// As in bash, a variable takes it to the shells that this one starts.
    fn export_function(&mut self, name: String) {
        if let Some(body) = self.state.functions.get(&name).cloned() {
            self.state.env.set(&format!("{EXPORTED_FUNCTION}{name}"), Text::default());
            self.evaluator.exported_functions.insert(name, body);
        }
    }

    fn read(&mut self, args: &[Text]) -> Status {
        let mut names = args;
        while let Some((option, rest)) =
            names.split_first().filter(|(word, _)| word.as_str().starts_with('-'))
        {
            names = rest
                .get(usize::from(option.as_str().ends_with(['d', 'n', 'N', 'p', 't', 'u']))..)
                .unwrap_or_default();
        }
        let input = self
            .stdin
            .take()
            .unwrap_or_else(|| Text::unknown(Gap::harmless(Some(self.at), "what is typed here")));
        self.evaluator.spend_on(&input);
        let given =
            args.windows(2).find(|pair| pair[0].as_str().starts_with('-') && pair[0].as_str().ends_with('d'));
        let delimiter = given.map_or('\n', |pair| pair[1].as_str().chars().next().unwrap_or('\0'));
        let whole_line = input.split_once(delimiter);
        let status =
            if input.known().is_some() { Some(whole_line.is_some()).into() } else { Status::Unknown };
        // Input that is not known may hold any number of lines.
        let unread = input.gaps().last().cloned().map(Text::unknown).unwrap_or_default();
        let (line, rest) = whole_line.unwrap_or((input, unread));
        self.stdin = Some(rest);
        let fields = self.split(&line);
        if args.iter().any(|option| option.as_str().starts_with('-') && option.as_str().contains('a')) {
            self.state.set_array(names.first().map_or("REPLY", Text::as_str), fields.into_iter().collect());
            return status;
        }
        let glue: String = self.separators().chars().take(1).collect();
        for (index, name) in names.iter().enumerate() {
            let end = if index + 1 == names.len() { fields.len() } else { fields.len().min(index + 1) };
            let value = Text::join(fields.get(index..end).unwrap_or_default(), &glue);
            self.state.set(name.as_str(), if line.known().is_some() { value } else { line.clone() });
        }
        status
    }

    fn getopts(&mut self, args: &[Text]) -> Status {
        let [letters, name, ..] = args else { return Status::Failure };
        let index = self
            .state
            .get("OPTIND")
            .and_then(|index| index.as_str().parse::<usize>().ok())
            .unwrap_or(1)
            .max(1);
        let word = self.state.args.get(index - 1).and_then(|word| word.strip_prefix("-"));
        let Some(word) = word.filter(|word| !matches!(word.as_str(), "" | "-")) else {
            return Status::Failure;
        };
        let (letter, attached) = (word.slice(..1), word.slice(1..));
        let takes_value = letters.as_str().contains(&format!("{letter}:"));
        if takes_value {
            let next = self.state.args.get(index).cloned().unwrap_or_default();
            self.state.set("OPTARG", if attached.is_empty() { next } else { attached.clone() });
        }
        if !takes_value && !attached.is_empty() {
            // The rest of a bundle such as `-ab` is read next time.
            self.state.args[index - 1] = Text::join([&"-".into(), &attached], "");
        } else {
            let used = 1 + usize::from(takes_value && attached.is_empty());
            self.state.set("OPTIND", (index + used).to_string().as_str().into());
        }
        self.state
            .set(name.as_str(), if letters.as_str().contains(letter.as_str()) { letter } else { "?".into() });
        Status::Success
    }

    pub(super) fn extended_test(&mut self, words: &[Word]) -> Option<bool> {
        test::evaluate(&mut Extended { shell: self, words })
    }
}

/// The operands of `[[ ]]`, which are expanded only when needed, and not split.
struct Extended<'s, 'e, 'a> {
    shell: &'s mut Shell<'e, 'a>,
    words: &'s [Word],
}

impl Operands for Extended<'_, '_, '_> {
    const AND: &'static str = "&&";
    const OR: &'static str = "||";

    fn count(&self) -> usize {
        self.words.len()
    }

    fn operator(&self, index: usize) -> Option<&str> {
        bare(self.words.get(index)?)
    }

    fn unary(&mut self, operator: &str, index: usize) -> Option<bool> {
        let operand = self.shell.string(self.words.get(index)?);
        if operator == "-v" {
            self.shell.guesses += 1;
            let element = operand.as_str().strip_suffix(']').and_then(|rest| rest.split_once('['));
            return Some(match element {
                Some((name, key)) => {
                    let array = self.shell.state.array(name);
                    array.get(key).is_some() || key == "@" && !array.items.is_empty()
                }
                None => self.shell.state.get(operand.as_str()).is_some(),
            });
        }
        self.shell.guesses += usize::from(test::is_file_test(operator));
        let surroundings = Command::new(&[], &self.shell.state.cwd, self.shell.at);
        test::unary(self.shell.evaluator, &surroundings, operator, &operand)
    }

    fn binary(&mut self, operator: &str, index: usize) -> Option<bool> {
        let (left, right) = (self.shell.string(self.words.get(index)?), self.words.get(index + 2)?);
        match operator {
            "=" | "==" | "!=" => {
                let pattern = self.shell.pattern(right);
                crate::tools::checksums::note_operands(self.shell.evaluator, &[left.as_str(), &pattern]);
                matches(&pattern, &left).map(|found| found != (operator == "!="))
            }
            "=~" => {
                let regex = crate::source::regex(Text::from(self.shell.regex(right).as_str()).known()?)?;
                let groups = regex.captures(left.known()?);
                let texts = groups
                    .iter()
                    .flat_map(|groups| groups.iter())
                    .map(|group| group.map(|group| left.slice(group.range())));
                self.shell.state.set_array("BASH_REMATCH", texts.map(Option::unwrap_or_default).collect());
                Some(groups.is_some())
            }
            _ if operator.starts_with('-') => {
                let sides = [self.shell.calculate(left.as_str())?, self.shell.calculate_word(right)?];
                test::compare_numbers(operator, sides[0], sides[1])
            }
            _ => test::binary(operator, &left, &self.shell.string(right)),
        }
    }
}

/// What follows the leading options.
fn operands(args: &[Text]) -> &[Text] {
    &args[args.iter().take_while(|arg| arg.as_str().starts_with('-')).count()..]
}
