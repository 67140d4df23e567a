//! `test`, `[` and the grammar that they share with `[[ ]]`. `None` is an answer that can't be known.

use crate::eval::disk::{Entry, Found};
use crate::eval::shell::arithmetic;
use crate::eval::{Command, Evaluator, Exit, Status};
use crate::source::{Text, path};

const COMPARISONS: &[(&str, &str)] =
    &[("-eq", "=="), ("-ne", "!="), ("-lt", "<"), ("-le", "<="), ("-gt", ">"), ("-ge", ">=")];

pub(crate) trait Operands {
    const AND: &'static str;
    const OR: &'static str;
    fn count(&self) -> usize;
    /// The word at an index, if it can be an operator.
    fn operator(&self, index: usize) -> Option<&str>;
    fn unary(&mut self, operator: &str, index: usize) -> Option<bool>;
    /// Compares the words at `index` and `index + 2`.
    fn binary(&mut self, operator: &str, index: usize) -> Option<bool>;
}

pub(crate) fn evaluate<O: Operands>(operands: &mut O) -> Option<bool> {
    if operands.count() == 0 { Some(false) } else { alternatives(operands, &mut 0, 0) }
}

fn alternatives<O: Operands>(operands: &mut O, at: &mut usize, depth: usize) -> Option<bool> {
    let both = |first: Option<bool>, second: Option<bool>| {
        if first == Some(false) || second == Some(false) { Some(false) } else { first.and(second) }
    };
    let not = |value: Option<bool>| value.map(|value| !value);
    let (mut none, mut all) = (Some(true), primary(operands, at, depth));
    while let Some(is_or) =
        operands.operator(*at).filter(|word| [O::AND, O::OR].contains(word)).map(|word| word == O::OR)
    {
        *at += 1;
        let next = primary(operands, at, depth);
        (none, all) = if is_or { (both(none, not(all)), next) } else { (none, both(all, next)) };
    }
    not(both(none, not(all)))
}

fn primary<O: Operands>(operands: &mut O, at: &mut usize, depth: usize) -> Option<bool> {
    let (start, left) = (*at, operands.count().saturating_sub(*at));
    let word = |index: usize| operands.operator(index).unwrap_or_default().to_owned();
    let (first, second) = (word(start), word(start + 1));
    let is_binary = matches!(second.as_str(), "=" | "==" | "!=" | "=~" | "<" | ">" | "-nt" | "-ot" | "-ef")
        || COMPARISONS.iter().any(|(name, _)| *name == second);
    *at += 1;
    if depth > crate::syntax::MAX_NESTING {
        None
    } else if is_binary && left > 2 {
        *at += 2;
        operands.binary(&second, start)
    } else if first == "!" && left > 1 {
        primary(operands, at, depth + 1).map(|holds| !holds)
    } else if first == "(" && left > 1 {
        let holds = alternatives(operands, at, depth + 1);
        *at += 1;
        holds
    } else if first.len() == 2 && first.starts_with('-') && left > 1 {
        *at += 1;
        operands.unary(&first, start + 1)
    } else {
        operands.unary("-n", start)
    }
}

pub(crate) fn is_file_test(operator: &str) -> bool {
    matches!(operator, "-e" | "-f" | "-d" | "-r" | "-s" | "-w" | "-x")
}

pub(crate) fn unary(
    evaluator: &mut Evaluator,
    command: &Command,
    operator: &str,
    operand: &Text,
) -> Option<bool> {
    match operator {
        "-z" | "-n" => Text::equals(operand, &Text::default()).map(|empty| empty == (operator == "-z")),
        "-t" | "-L" | "-h" | "-p" => Some(false),
        _ if operand.is_empty() => Some(false),
        _ if !is_file_test(operator) => None,
        _ => match evaluator.find(&command.path(operand)) {
            Found::Here(Entry::Folder) => Some(operator != "-f"),
            // Files carry no mode here, but text that is no script is rarely executable.
            Found::Here(Entry::Source(file)) if operator == "-x" && path::extension(&file) != "sh" => Some(
                evaluator.peek(&command.path(operand)).is_none_or(|text| text.as_str().starts_with("#!")),
            ),
            Found::Here(_) => Some(operator != "-d"),
            Found::Unknown(None)
                if operator != "-d"
                    && operand.as_str().contains("bin/")
                    && super::is_known_program(operand) =>
            {
                Some(true)
            }
            Found::Unknown(Some(hidden)) if hidden.is_assembled && is_left_to_users(evaluator, operand) => {
                Some(false)
            }
            // Packaging may add a runtime of its own beside the scripts.
            Found::Absent if evaluator.image.is_none() && is_bundled_runtime(operand) => None,
            // A developer's own folders are not on the machine that builds for production.
            Found::Unknown(None) if evaluator.image.is_none() && is_in_home(operand) => Some(false),
            other => other.exists(),
        },
    }
}

/// Whether it is a file of settings that the project holds in no form.
fn is_left_to_users(evaluator: &Evaluator, place: &Text) -> bool {
    let name = path::name(place.as_str());
    let is_held = |ending: &&str| evaluator.project.paths_named(&format!("{name}{ending}")).len() > 0;
    name.ends_with("env.sh") && !["", ".in", ".j2", ".template", ".tmpl"].iter().any(is_held)
}

fn is_bundled_runtime(place: &Text) -> bool {
    let folder = place.as_str().trim_end_matches('/').trim_end_matches("/java").trim_end_matches("/bin");
    matches!(path::name(folder), "jdk" | "jre")
}

fn is_in_home(place: &Text) -> bool {
    place.known().and_then(|place| place.strip_prefix("/root/")).is_some_and(|rest| !rest.starts_with('.'))
}

pub(crate) fn compare_numbers(operator: &str, left: i64, right: i64) -> Option<bool> {
    let (_, sign) = COMPARISONS.iter().find(|(name, _)| *name == operator)?;
    arithmetic::apply(sign, left, right).map(|holds| holds != 0)
}

pub(crate) fn binary(operator: &str, left: &Text, right: &Text) -> Option<bool> {
    match operator {
        "=" | "==" | "!=" => Text::equals(left, right).map(|equal| equal != (operator == "!=")),
        "<" => Some(left.known()? < right.known()?),
        ">" => Some(left.known()? > right.known()?),
        _ => match (left.known()?.trim().parse(), right.known()?.trim().parse()) {
            (Ok(left), Ok(right)) => compare_numbers(operator, left, right),
            _ => COMPARISONS.iter().any(|(name, _)| *name == operator).then_some(false),
        },
    }
}

struct Words<'w, 'a> {
    evaluator: &'w mut Evaluator<'a>,
    command: &'w Command,
    words: &'w [Text],
}

impl Operands for Words<'_, '_> {
    const AND: &'static str = "-a";
    const OR: &'static str = "-o";

    fn count(&self) -> usize {
        self.words.len()
    }

    fn operator(&self, index: usize) -> Option<&str> {
        self.words.get(index).map(Text::as_str)
    }

    fn unary(&mut self, operator: &str, index: usize) -> Option<bool> {
        unary(self.evaluator, self.command, operator, self.words.get(index)?)
    }

    fn binary(&mut self, operator: &str, index: usize) -> Option<bool> {
        binary(operator, self.words.get(index)?, self.words.get(index + 2)?)
    }
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let words = &command.args()[..command.args().len().saturating_sub(usize::from(command.program() == "["))];
    // An unquoted variable that is empty leaves a comparison without one side, which is an error.
    if words.len() == 2
        && words.iter().any(|word| matches!(word.as_str(), "=" | "==" | "!=" | "-eq" | "-ne" | "-gt" | "-lt"))
    {
        return Exit::failure();
    }
    Status::from(evaluate(&mut Words { evaluator, command, words })).into()
}
