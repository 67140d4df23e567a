//! `$(...)`: variable references, substitution references, and the call of a function.

use memchr::{memchr, memchr2};

use super::variables::Origin;
use super::words::{self, Pattern};
use super::{Make, functions};
use crate::eval::{Interpreter, Status, shell};
use crate::source::{Gap, Text, UNKNOWN};
use crate::syntax::make::reference_end;

impl Make<'_, '_> {
    pub(super) fn expand(&mut self, text: &Text) -> Text {
        let source = text.as_str();
        if memchr2(b'$', UNKNOWN as u8, source.as_bytes()).is_none() {
            return text.clone();
        }
        let (mut expanded, mut done) = (Text::default(), 0);
        while let Some(dollar) = memchr(b'$', &source.as_bytes()[done..]).map(|at| done + at) {
            self.push_plain(&mut expanded, text, done..dollar);
            let Some(end) = reference_end(source, dollar) else {
                if text.known().is_some() {
                    self.evaluator.problem(
                        text.extent(dollar..).unwrap_or(self.at),
                        "a variable reference is not closed",
                    );
                }
                return expanded;
            };
            done = end;
            let value = match &source[dollar + 1..end] {
                "$" | "" => text.slice(end - 1..end),
                inner if inner.starts_with(['(', '{']) => {
                    let reference = text.slice(dollar + 2..end - 1);
                    self.nested(|make| make.reference(&reference, inner.as_bytes()[0])).unwrap_or_default()
                }
                name => self.value(name),
            };
            let weight = value.weight();
            expanded.push_owned(value);
            if !self.evaluator.spend(weight / crate::source::BYTES_PER_STEP)
                || expanded.len() > crate::source::MAX_TEXT_BYTES
            {
                self.evaluator.spend_on(&expanded);
                return Text::default();
            }
        }
        self.push_plain(&mut expanded, text, done..source.len());
        expanded
    }

    /// Text between references. What an undecided conditional left there may hold references of its own.
    fn push_plain(&mut self, expanded: &mut Text, text: &Text, range: std::ops::Range<usize>) {
        if memchr(UNKNOWN as u8, &text.as_str().as_bytes()[range.clone()]).is_some() {
            expanded.push(
                &text
                    .slice(range)
                    .map_choices(|side| self.nested(|make| make.expand(side)).unwrap_or_default()),
            );
        } else {
            expanded.push_slice(text, range);
        }
    }

    fn reference(&mut self, inner: &Text, open: u8) -> Text {
        if let Some((name, rest)) = inner.as_str().split_once([' ', '\t', '\n'])
            && let Some(count) = functions::argument_count(name)
        {
            return self.function(name, &arguments(&inner.sub(rest.trim_ascii_start()), open, count));
        }
        let name = self.expand(inner);
        let substitution = name.split_once(':').and_then(|(name, rest)| Some((name, rest.split_once('=')?)));
        let Some((name, (mut from, mut to))) = substitution else { return self.computed(&name) };
        if !from.as_str().contains('%') {
            [from, to] = [from, to].map(|suffix| Text::join([&"%".into(), &suffix], ""));
        }
        words::substitute(&self.computed(&name), &Pattern::new(from.as_str()), &to)
    }

    /// The value of a variable whose name may be partly unknown.
    fn computed(&mut self, name: &Text) -> Text {
        if let Some(name) = name.known() {
            return self.value(name);
        }
        if let Some((condition, [first, second])) = name.sides() {
            let [first, second] =
                [first, second].map(|name| self.nested(|make| make.computed(&name)).unwrap_or_default());
            return Text::either(&condition, &first, &second);
        }
        let wanted = name.as_str().replace(UNKNOWN, "*");
        self.evaluator.spend(self.globals.len() / 8);
        let (start, end) =
            (wanted.split('*').next().unwrap_or_default(), wanted.rsplit('*').next().unwrap_or_default());
        let candidates = self.globals.iter().filter(|(name, _)| {
            wanted != "*"
                && name.starts_with(start)
                && name.ends_with(end)
                && crate::source::pattern::matches(&wanted, name)
        });
        Text::unknown(Gap::result_of(
            Some(self.at),
            format!("the value of `{name}`"),
            candidates.map(|(_, variable)| &variable.value),
        ))
    }

    /// What shell code prints, on one line.
    pub(super) fn shell(&mut self, code: &Text) -> Text {
        if let Some(answer) =
            self.answers.as_ref().zip(code.known()).and_then(|(answers, code)| answers.get(code))
        {
            let answer = answer.clone();
            self.note_status(false);
            return answer;
        }
        let command = self.shell_command(self.env.clone());
        let exit = self.evaluator.probe(|evaluator| shell::run_generated(evaluator, code, &command));
        let (output, has_failed) = (exit.stdout, exit.status == Status::Failure);
        self.note_status(has_failed);
        let answer = output.sub(output.as_str().trim_end_matches('\n')).replace("\n", &" ".into());
        if let Some((answers, code)) = self.answers.as_mut().zip(code.known()).filter(|_| !has_failed) {
            answers.insert(code.to_owned(), answer.clone());
        }
        answer
    }

    fn note_status(&mut self, has_failed: bool) {
        self.define(".SHELLSTATUS", if has_failed { "1" } else { "0" }.into(), false, Origin::Default);
    }
}

/// Splits at commas outside brackets of the call's own kind. The last argument takes what is left.
fn arguments(text: &Text, open: u8, count: usize) -> Vec<Text> {
    let (open, close) = if open == b'(' { ('(', ')') } else { ('{', '}') };
    let mut depth = 0;
    let parts = text.as_str().splitn(count, |character| {
        depth += i32::from(character == open) - i32::from(character == close);
        character == ',' && depth == 0
    });
    text.subs(parts).collect()
}
