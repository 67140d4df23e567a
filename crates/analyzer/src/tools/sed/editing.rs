//! Runs a script over the lines of a text.

use super::script::{Action, Address, Step, Substitution, control_character};
use crate::eval::Evaluator;
use crate::source::Text;

/// In one line.
const MAX_MATCHES: usize = 1000;

struct Line {
    text: Text,
    number: usize,
    is_last: bool,
}

impl Address {
    /// For the end of a range that began in the line `start`.
    fn ends_at(&self, line: &Line, start: usize) -> bool {
        match self {
            Address::Line(number) => line.number >= *number,
            Address::Further(count) => line.number - start >= *count,
            Address::End => line.is_last,
            Address::Matching(pattern) => line.number > start && pattern.is_match(line.text.as_str()),
        }
    }

    fn selects(&self, line: &Line) -> bool {
        match self {
            Address::Line(number) => line.number == *number,
            _ => self.ends_at(line, 0),
        }
    }
}

impl Step {
    /// `open` holds the line at which this step's range began, while it lasts.
    fn applies(&self, line: &Line, open: &mut Option<usize>) -> bool {
        // An earlier command may have ended the turn of either line.
        if let (Some(Address::Line(first)), Some(Address::Line(last))) = (&self.first, &self.last) {
            *open = Some(*first).filter(|_| line.number < *last);
            return (*first..=*last.max(first)).contains(&line.number) != self.is_negated;
        }
        let is_selected = open.is_some() || self.first.as_ref().is_none_or(|first| first.selects(line));
        if let Some(last) = self.last.as_ref().filter(|_| is_selected) {
            *open = Some(open.unwrap_or(line.number)).filter(|&start| !last.ends_at(line, start));
        }
        is_selected != self.is_negated
    }
}

/// The lines that are printed.
pub(super) fn edit(evaluator: &mut Evaluator, steps: &[Step], input: &Text, is_quiet: bool) -> Vec<Text> {
    let count = input.as_str().lines().count();
    let mut lines =
        input.lines().zip(1..).map(|(text, number)| Line { text, number, is_last: number == count });
    let starts_open =
        |step: &Step| (step.last.is_some() && matches!(step.first, Some(Address::Line(0)))).then_some(0);
    let mut ranges: Vec<Option<usize>> = steps.iter().map(starts_open).collect();
    let (mut printed, mut quits) = (Vec::new(), false);
    while let Some(mut line) = lines.next().filter(|_| !quits) {
        let (mut next, mut appended, mut is_deleted) = (0, Vec::new(), false);
        while let Some(step) = steps.get(next).filter(|_| !is_deleted && !quits) {
            let range = &mut ranges[next];
            next += 1;
            if !evaluator.spend(1 + line.text.len() / 16) {
                return printed;
            }
            match (&step.action, step.applies(&line, range)) {
                (Action::Block(end), false) => next = *end,
                (Action::Block(_), true) | (_, false) => {}
                (Action::Append(text), _) => appended.extend(charged(evaluator, text)),
                (Action::Insert(text), _) => printed.extend(charged(evaluator, text)),
                (Action::Change(text), _) => {
                    // A range is replaced as a whole.
                    printed.extend(charged(evaluator, text).filter(|_| range.is_none()));
                    is_deleted = true;
                }
                (Action::Delete, _) => is_deleted = true,
                (Action::Print, _) => printed.push(line.text.clone()),
                (Action::Quit, _) => quits = true,
                (Action::Next, _) => match lines.next() {
                    Some(following) => {
                        printed
                            .extend(Some(std::mem::replace(&mut line, following).text).filter(|_| !is_quiet));
                        printed.append(&mut appended);
                    }
                    None => quits = true,
                },
                (Action::Substitute(substitution), _) => {
                    if let Some(changed) = substitute(&line.text, substitution) {
                        printed.extend(substitution.prints.then(|| changed.clone()));
                        line.text = changed;
                    }
                }
                (Action::Translate(pairs), _) => line.text = translate(&line.text, pairs),
            }
        }
        printed.extend((!is_quiet && !is_deleted).then_some(line.text));
        printed.append(&mut appended);
    }
    printed
}

fn charged(evaluator: &mut Evaluator, text: &Text) -> Option<Text> {
    evaluator.spend_on(text).then(|| text.clone())
}

fn translate(line: &Text, pairs: &[(char, char)]) -> Text {
    let mut result = Text::default();
    for (at, character) in line.as_str().char_indices() {
        match pairs.iter().find(|(from, _)| *from == character && character != crate::source::UNKNOWN) {
            Some((_, to)) => result.push_str(to.encode_utf8(&mut [0; 4])),
            None => result.push_slice(line, at..at + character.len_utf8()),
        }
    }
    result
}

/// `None` if nothing matches.
fn substitute(
    line: &Text,
    Substitution { pattern, with, skipped, is_global, .. }: &Substitution,
) -> Option<Text> {
    let (mut result, mut done) = (Text::default(), 0);
    let found = pattern.captures_iter(line.as_str()).skip(*skipped);
    let mut found = found.take(if *is_global { MAX_MATCHES } else { 1 }).peekable();
    found.peek()?;
    for groups in found {
        let group = |index: usize| groups.get(index).map_or(0..0, |group| group.range());
        result.push_slice(line, done..group(0).start);
        done = group(0).end;
        let mut characters = with.as_str().char_indices();
        while let Some((at, character)) = characters.next() {
            match (character, (character == '\\').then(|| characters.next()).flatten()) {
                ('&', _) => result.push_slice(line, group(0)),
                (_, Some((_, digit @ '0'..='9'))) => {
                    result.push_slice(line, group(digit as usize - '0' as usize))
                }
                (_, Some((_, letter @ ('n' | 't')))) => {
                    result.push_str(control_character(letter).unwrap_or_default())
                }
                (_, Some((at, _))) => result.push_slice(with, at..=at),
                (_, None) => result.push_slice(with, at..=at),
            }
        }
    }
    result.push_slice(line, done..);
    Some(result)
}
