//! Runs templates.

use std::sync::{Arc, LazyLock};

use super::value::Value;
use super::{Renderer, encode};
use crate::eval::Interpreter;
use crate::source::{Gap, Text, UNKNOWN};
use crate::syntax::template::{self, Base, Keyword, Node, Operand, Pipeline};

static LIBRARIES: LazyLock<template::Template> =
    LazyLock::new(|| template::parse(&include_str!("libraries.tpl").into()));

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl Renderer<'_, '_> {
    /// Runs a whole template, which sees none of its caller's variables.
    pub(super) fn render(&mut self, body: &[Node], dot: &Value) -> Text {
        let outer = std::mem::replace(&mut self.variables, vec![(String::new(), dot.clone())]);
        let mut out = Text::default();
        self.run(body, dot, &mut out);
        self.variables = outer;
        out
    }

    fn run(&mut self, body: &[Node], dot: &Value, out: &mut Text) -> Flow {
        for node in body {
            let step = |renderer: &mut Self| match node {
                Node::Text(text) => renderer.emit(text, out),
                Node::Action(pipeline) => {
                    let value = renderer.pipeline(pipeline, dot);
                    let text = if pipeline.variables.is_empty() {
                        encode::shown(&value, renderer.evaluator)
                    } else {
                        Text::default()
                    };
                    // What is indented right after other text can only be lines of its own.
                    if is_indented_unknown(&text) && !out.is_empty() && !out.as_str().ends_with([' ', '\n']) {
                        out.push_str("\n");
                    }
                    renderer.emit(&text, out)
                }
                Node::Control { keyword, head, body, otherwise } => {
                    let declared = renderer.variables.len();
                    let flow = renderer.control(*keyword, head, [body, otherwise], dot, out);
                    renderer.variables.truncate(declared);
                    flow
                }
                Node::Break => Flow::Break,
                Node::Continue => Flow::Continue,
            };
            match self.nested(step).unwrap_or(Flow::Break) {
                Flow::Next => {}
                flow => return flow,
            }
        }
        Flow::Next
    }

    fn emit(&mut self, text: &Text, out: &mut Text) -> Flow {
        out.push(text);
        if self.evaluator.spend_on(text) { Flow::Next } else { Flow::Break }
    }

    fn control(
        &mut self,
        keyword: Keyword,
        head: &Pipeline,
        sides: [&[Node]; 2],
        dot: &Value,
        out: &mut Text,
    ) -> Flow {
        let value = self.pipeline(head, dot);
        match (keyword, value.truth()) {
            (_, Some(false)) => self.run(sides[1], dot, out),
            (Keyword::Range, Some(true)) => self.range(head, &value, sides[0], out),
            (_, Some(true)) => self.run(sides[0], if keyword == Keyword::If { dot } else { &value }, out),
            (_, None) => {
                let condition = Gap::condition(head.at);
                let dots = [if keyword == Keyword::If { dot } else { &value }, dot];
                let before = self.variables.clone();
                let [(first, assigned), (second, _)] = [0, 1].map(|side| {
                    let mut text = Text::default();
                    self.variables = before.clone();
                    self.run(sides[side], dots[side], &mut text);
                    (text, self.variables.clone())
                });
                for ((_, ours), (_, theirs)) in self.variables.iter_mut().zip(assigned) {
                    if let Some((first, second)) =
                        theirs.scalar().zip(ours.scalar()).filter(|_| ours.equals(&theirs) != Some(true))
                    {
                        *ours = Value::String(Text::either(&condition, &first, &second));
                    }
                }
                self.emit(&either_output(&condition, first, second), out)
            }
        }
    }

    fn range(&mut self, head: &Pipeline, over: &Value, body: &[Node], out: &mut Text) -> Flow {
        let numbered =
            over.items().iter().zip(0..).map(|(item, index)| (Value::Int(index, None), item.clone()));
        let declared = self.variables.len();
        for (key, item) in
            numbered.chain(over.entries().into_iter().map(|(key, item)| (key.as_str().into(), item)))
        {
            self.variables.truncate(declared);
            self.variables.extend(head.variables.iter().rev().cloned().zip([item.clone(), key]));
            if !self.evaluator.spend(1) || self.run(body, &item, out) == Flow::Break {
                break;
            }
        }
        Flow::Next
    }

    fn pipeline(&mut self, pipeline: &Pipeline, dot: &Value) -> Value {
        let outer = self.at;
        self.at = self.evaluator.visit(pipeline.at.or(Some(outer)));
        let value = pipeline
            .commands
            .iter()
            .fold(None, |piped, command| Some(self.command(command, piped, dot)))
            .unwrap_or_default();
        for name in &pipeline.variables {
            match self.variables.iter_mut().rfind(|(known, _)| known == name).filter(|_| !pipeline.declares) {
                Some((_, slot)) => *slot = value.clone(),
                None => self.variables.push((name.clone(), value.clone())),
            }
        }
        self.at = outer;
        value
    }

    fn command(&mut self, words: &[Operand], piped: Option<Value>, dot: &Value) -> Value {
        let Some((first, rest)) = words.split_first() else { return self.unknown("this action", &[]) };
        if rest.is_empty() && piped.is_none() {
            return self.operand(first, dot);
        }
        // Go evaluates these from the left, and only as far as it must.
        if let Base::Name(name) = &first.base
            && matches!(name.as_str(), "and" | "or")
        {
            let (mut last, mut undecided) = (Value::Nil, None);
            for index in 0..rest.len() + usize::from(piped.is_some()) {
                last = rest
                    .get(index)
                    .map_or_else(|| piped.clone().unwrap_or_default(), |word| self.operand(word, dot));
                match last.truth() {
                    Some(truth)
                        if truth == (name == "or")
                            && (undecided.is_none() || !truth || matches!(last, Value::Bool(_))) =>
                    {
                        return last;
                    }
                    Some(_) => {}
                    None => undecided = Some(last.clone()),
                }
            }
            return undecided.unwrap_or(last);
        }
        let args: Vec<Value> = rest.iter().map(|word| self.operand(word, dot)).chain(piped).collect();
        match (&first.base, first.fields.last()) {
            (Base::Name(name), _) => self.call(name, &args),
            (_, Some(method)) => self.method(method, &args),
            _ => self.unknown("this action", &args),
        }
    }

    fn operand(&mut self, operand: &Operand, dot: &Value) -> Value {
        let base = match &operand.base {
            Base::Dot => dot.clone(),
            Base::Variable(name) => self
                .variables
                .iter()
                .rfind(|(known, _)| known == name)
                .map(|(_, value)| value.clone())
                .unwrap_or_default(),
            Base::String(text) => Value::String(text.clone()),
            Base::Number(text) => text
                .as_str()
                .parse()
                .map_or_else(|_| Value::of_plain(text), |number| Value::Int(number, text.span())),
            Base::Name(name) => self.call(name, &[]),
            Base::Group(inner) => self.pipeline(inner, dot),
            Base::Invalid => self.unknown("this action", &[]),
        };
        operand.fields.iter().fold(base, |value, field| value.get(field))
    }

    pub(super) fn include(&mut self, name: &Text, dot: &Value) -> Value {
        let of_library =
            || LIBRARIES.definitions.iter().find(|(own, _)| name == own.as_str()).map(|(_, body)| body);
        if let Some(body) = self.definitions.get(name.as_str()).or_else(of_library).cloned() {
            return Value::String(self.render(&body, dot));
        }
        let file = self.evaluator.peek(name.as_str()).filter(|_| name.as_str().starts_with('/'));
        let parsed: Option<Arc<template::Template>> = file.map(|file| file.parsed(template::parse));
        let missing = || {
            let gap = if crate::eval::holds_flags(name.as_str()) { Gap::flags } else { Gap::harmless };
            let inputs: Vec<Text> = dot
                .entries()
                .values()
                .flat_map(|value| value.items().iter().chain([value]))
                .filter_map(Value::scalar)
                .collect();
            let what = format!("the template `{name}`");
            Text::unknown(if inputs.iter().any(Text::may_hold_flags) {
                Gap::flags(Some(self.at), what)
            } else {
                gap(Some(self.at), what)
            })
        };
        Value::String(match parsed {
            Some(parsed) => self.render(&parsed.body, dot),
            None => missing(),
        })
    }
}

fn is_indented_unknown(text: &Text) -> bool {
    text.as_str().starts_with("  ") && text.as_str().trim_start().chars().eq([UNKNOWN])
}

/// The output after an undecided condition. Several lines can't be merged, so they become one unknown line.
fn either_output(condition: &Gap, first: Text, second: Text) -> Text {
    let sides = [&first, &second];
    if first.as_str() == second.as_str() || sides.iter().all(|side| !side.as_str().contains('\n')) {
        return Text::either(condition, &first, &second);
    }
    // A workload that may be there is judged.
    if let Some(whole) = sides
        .into_iter()
        .find(|side| side.as_str().contains("\nkind:") || side.as_str().contains("containers:"))
    {
        return whole.clone();
    }
    let shape = if first.as_str().trim().is_empty() { &second } else { &first };
    let (start, end) = (shape.len() - shape.as_str().trim_start().len(), shape.as_str().trim_end().len());
    let gap = Text::unknown(Gap::result_of(condition.span, &condition.what, sides));
    if start > end { shape.clone() } else { Text::join([shape.slice(..start), gap, shape.slice(end..)], "") }
}
