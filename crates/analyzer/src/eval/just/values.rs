//! The expressions and functions of a justfile.

use heck::{
    ToKebabCase, ToLowerCamelCase, ToShoutyKebabCase, ToShoutySnakeCase, ToSnakeCase, ToTitleCase,
    ToUpperCamelCase,
};

use super::Just;
use crate::eval::{Command, Interpreter, shell};
use crate::source::{Gap, Text, path, regex};
use crate::syntax::just::{Comparison, Expression};

type Recase = fn(&str) -> String;

const CASES: &[(&str, Recase)] = &[
    ("kebabcase", str::to_kebab_case),
    ("lowercamelcase", str::to_lower_camel_case),
    ("shoutykebabcase", str::to_shouty_kebab_case),
    ("shoutysnakecase", str::to_shouty_snake_case),
    ("snakecase", str::to_snake_case),
    ("titlecase", str::to_title_case),
    ("uppercamelcase", str::to_upper_camel_case),
];

impl Just<'_, '_> {
    pub(super) fn evaluate(&mut self, expression: &Expression) -> Text {
        let value = self.nested(|just| just.compute(expression)).unwrap_or_default();
        if self.evaluator.spend_on(&value) { value } else { Text::default() }
    }

    fn compute(&mut self, expression: &Expression) -> Text {
        match expression {
            Expression::String(text) => text.clone(),
            Expression::Backtick(code) => self.output_of(code, &[]),
            Expression::Variable(name) => {
                let argument = self.arguments.iter().find(|(own, _)| name == own.as_str());
                argument.map(|(_, value)| value.clone()).unwrap_or_else(|| self.variable(name.as_str()))
            }
            // Like make's `$(error …)`, it guards against a call that the one that ships is not.
            Expression::Call(name, _) if matches!(name.as_str(), "error" | "assert") => Text::default(),
            Expression::Call(name, arguments) => {
                let values: Vec<Text> = arguments.iter().map(|argument| self.evaluate(argument)).collect();
                let unknown =
                    || Text::unknown(Gap::result_of(name.span(), format!("the result of `{name}`"), &values));
                self.call(name, &values).unwrap_or_else(unknown)
            }
            Expression::Chain(operands) => self.first_that_holds(operands),
            Expression::If(comparison, sides) => match self.holds(comparison) {
                (Some(holds), _) => self.evaluate(&sides[usize::from(!holds)]),
                (None, tested) => Text::either(
                    &Gap::condition(tested.span()),
                    &self.evaluate(&sides[0]),
                    &self.evaluate(&sides[1]),
                ),
            },
            Expression::Invalid(text) => {
                Text::unknown(Gap::flags(text.span(), "an expression that fpguard can't read"))
            }
        }
    }

    pub(super) fn variable(&mut self, name: &str) -> Text {
        if let Some(known) = self.variables.get(name) {
            return known.clone().unwrap_or_default();
        }
        self.variables.insert(name.to_owned(), None);
        let arguments = std::mem::take(&mut self.arguments);
        let value = match self.items.assignments.get(name).copied() {
            Some(assignment) => self.evaluate(&assignment.value),
            None => Text::unknown(Gap::harmless(Some(self.caller.at), format!("the value of {name}"))),
        };
        self.arguments = arguments;
        self.variables.insert(name.to_owned(), Some(value.clone()));
        value
    }

    /// `||` binds weakest, then `&&`. An empty string counts as false.
    fn first_that_holds(&mut self, operands: &[(&str, Expression)]) -> Text {
        for alternative in operands.chunk_by(|_, (operator, _)| *operator != "||") {
            let mut value = Text::default();
            for (index, (operator, operand)) in alternative.iter().enumerate() {
                match *operator {
                    "&&" if value.is_empty() && index > 0 => break,
                    "&&" => value = Text::default(),
                    "/" => value.push_str("/"),
                    _ => {}
                }
                value.push(&self.evaluate(operand));
            }
            if !value.is_empty() {
                return value;
            }
        }
        Text::default()
    }

    /// Also gives the value that is tested.
    fn holds(&mut self, Comparison { left, operator, right }: &Comparison) -> (Option<bool>, Text) {
        let (left, right) = (self.evaluate(left), self.evaluate(right));
        let matches = || Some(regex(right.known()?)?.is_match(left.known()?));
        let is_alike = if operator.ends_with('~') { matches() } else { Text::equals(&left, &right) };
        (is_alike.map(|is_alike| is_alike == operator.starts_with('=')), left)
    }

    fn output_of(&mut self, code: &Text, arguments: &[Text]) -> Text {
        let command = Command {
            argv: std::iter::once(code).chain(arguments).cloned().collect(),
            env: self.env.clone(),
            cwd: self.folder.clone(),
            stdin: None,
            at: code.extent(..).unwrap_or(self.caller.at),
        };
        let output = self.evaluator.probe(|evaluator| shell::run_filled(evaluator, code, &command)).stdout;
        output.sub(output.as_str().trim_end_matches('\n'))
    }

    fn call(&mut self, name: &Text, arguments: &[Text]) -> Option<Text> {
        let file = self.files.first()?.place.as_str();
        let source = self.files.iter().find(|file| file.id == name.span().map(|span| span.file));
        let source = source.map_or(file, |source| source.place.as_str());
        let part = |text: &Text, part: fn(&str) -> &str| text.sub(part(text.as_str()));
        Some(match (name.as_str().replace("_directory", "_dir").as_str(), arguments) {
            ("os", []) => "linux".into(),
            ("os_family", []) => "unix".into(),
            ("arch", []) => self.evaluator.machine.look().uname().into(),
            ("env" | "env_var" | "env_var_or_default", [name, default @ ..]) => {
                self.env.get(name.as_str()).or(default.first()).cloned().unwrap_or_default()
            }
            ("justfile", []) => file.into(),
            ("justfile_dir", []) => path::parent(file).into(),
            ("source_file", []) => source.into(),
            ("source_dir", []) => path::parent(source).into(),
            ("invocation_dir" | "invocation_dir_native", []) => self.caller.cwd.as_str().into(),
            ("just_executable", []) => "just".into(),
            ("home_dir", []) => self.env.get("HOME")?.clone(),
            // No fix may add a flag to what is looked up.
            ("require" | "which" | "clean", [program]) => Text::derived(program.known()?, program.span()),
            ("absolute_path" | "canonicalize", [place]) => {
                path::join(&self.folder, place.known()?).as_str().into()
            }
            ("path_exists", [place]) => self
                .evaluator
                .find(&path::join(&self.folder, place.as_str()))
                .exists()?
                .to_string()
                .as_str()
                .into(),
            ("join", parts) => Text::join(parts, "/"),
            ("parent_dir", [place]) => part(place, path::parent),
            ("file_name", [place]) => part(place, path::name),
            ("file_stem", [place]) => part(place, path::stem),
            ("trim", [text]) => text.trim(),
            ("lowercase", [text]) => text.recased(str::make_ascii_lowercase),
            ("uppercase", [text]) => text.recased(str::make_ascii_uppercase),
            ("quote", [text]) => {
                Text::join([&"'".into(), &text.replace("'", &"'\\''".into()), &"'".into()], "")
            }
            ("replace", [text, from, to]) => text.replace(from.known().filter(|from| !from.is_empty())?, to),
            ("trim_start", [text]) => part(text, str::trim_start),
            ("trim_end", [text]) => part(text, str::trim_end),
            ("trim_start_match", [text, start]) => text.strip_prefix(start.known()?).unwrap_or(text.clone()),
            ("trim_end_match", [text, end]) => {
                text.sub(text.as_str().strip_suffix(end.known()?).unwrap_or(text.as_str()))
            }
            ("trim_start_matches", [text, start]) => {
                text.sub(text.as_str().trim_start_matches(start.known()?))
            }
            ("trim_end_matches", [text, end]) => text.sub(text.as_str().trim_end_matches(end.known()?)),
            ("shell", [code, rest @ ..]) => self.output_of(code, rest),
            (name, [text]) => {
                let (_, recase) = CASES.iter().find(|(known, _)| *known == name)?;
                Text::derived(&recase(text.known()?), text.span())
            }
            _ => return None,
        })
    }
}
