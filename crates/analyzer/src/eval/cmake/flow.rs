//! Conditionals, loops, functions and macros.

use std::sync::Arc;

use super::arguments::{all_items, list, sections};
use super::other_languages;
use super::{CMake, Callable};
use crate::edit::Intent;
use crate::eval::Interpreter;
use crate::facts::Switch;
use crate::source::{Gap, Text};
use crate::syntax::cmake::{Call, Node};

const MAX_ITERATIONS: usize = 10_000;
/// A loop that may have been left in this many passes ends on something out of sight.
const MAX_PASSES_IN_DOUBT: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    Continue,
    Break,
    Return,
    /// A fatal error under an undecided condition: the build that ships did not go this way.
    Abort,
}

impl CMake<'_, '_> {
    pub(super) fn run(&mut self, body: &[Node]) -> Flow {
        let outer = self.at;
        let step = |cmake: &mut Self, node: &Node| match node {
            Node::Call(call) => {
                cmake.at = cmake.evaluator.visit(call.span.or(Some(outer)));
                cmake.call(call)
            }
            Node::If(branches) => cmake.conditional(branches),
            Node::Block(call, inner) => cmake.block(call, inner),
        };
        let flow = body
            .iter()
            .map(|node| self.nested(|cmake| step(cmake, node)).unwrap_or(Flow::Return))
            .find(|flow| *flow != Flow::Next);
        self.at = outer;
        flow.unwrap_or(Flow::Next)
    }

    fn conditional(&mut self, branches: &[(Call, Vec<Node>)]) -> Flow {
        for (index, (head, body)) in branches.iter().enumerate() {
            self.at = head.span.unwrap_or(self.at);
            let tokens = self.expand_marked(&head.arguments);
            let holds = if head.name == "else" { Some(true) } else { self.condition(&tokens) };
            let as_shipped =
                |holds| if demands_file(&tokens, holds, &branches[index..]) { !holds } else { holds };
            match holds.map(as_shipped) {
                Some(true) => {
                    branches[index + 1..].iter().for_each(|(_, body)| self.skip(body));
                    self.model.is_for_linux &= !self.refuses_linux(&tokens, body);
                    return self.run(body);
                }
                Some(false) => {
                    let count = self.evaluator.dead_flag_count();
                    self.skip(body);
                    if let Some(switch) = self.switch_for_frames(&tokens) {
                        self.evaluator.ascribe_dead_flags(count, &switch);
                    }
                }
                None => return self.fork(body, &branches[index + 1..]),
            }
        }
        Flow::Next
    }

    /// The option that a condition tests, if it is named for frame pointers. Any other may do more than add a flag.
    fn switch_for_frames(&self, condition: &[(Text, bool)]) -> Option<Switch> {
        let [(name, _)] = condition else { return None };
        let value = self.variables.cached(name.as_str()).filter(|value| *value == "OFF")?;
        let turn_on = Intent::replace(value, &["ON"])
            .filter(|_| name.as_str().to_uppercase().replace('_', "").contains("FRAMEPOINTER"))?;
        // A value that is written for another variable may be the default of other options too.
        let written = value.exact_span()?;
        let file = self.evaluator.project.file(written.file);
        let (_, between) = file.content()[..written.range().start].rsplit_once(name.as_str())?;
        let is_its_own = between.split('"').step_by(2).all(|code| !code.contains(['(', ')', '$', ';']));
        is_its_own.then(|| Switch { name: name.to_string(), turn_on })
    }

    /// Whether a branch that is taken stops every build but one for another system. Other errors may follow from a guess.
    fn refuses_linux(&self, condition: &[(Text, bool)], body: &[Node]) -> bool {
        let is_other_system = |word: &Text| matches!(word.as_str(), "WIN32" | "MSVC" | "APPLE");
        let is_certain = |word: &Text| {
            matches!(word.as_str(), "NOT" | "AND" | "ON" | "OFF")
                || self.variables.cached(word.as_str()).is_some_and(|value| value == "OFF")
        };
        condition.iter().any(|(word, _)| is_other_system(word))
            && condition.iter().all(|(word, _)| is_other_system(word) || is_certain(word))
            && self.directory == 0
            && self.doubts.is_empty()
            && stops(body)
    }

    /// Notes code that this build passes over, in case it holds the flag that is missing.
    fn skip(&mut self, body: &[Node]) {
        for node in body {
            match node {
                Node::Call(call) => call
                    .arguments
                    .iter()
                    .filter(|argument| argument.text.as_str().contains("frame"))
                    .for_each(|argument| self.evaluator.shadow_untaken(&argument.text)),
                Node::If(branches) => branches.iter().for_each(|(_, inner)| self.skip(inner)),
                Node::Block(..) => {}
            }
        }
    }

    fn fork(&mut self, first: &[Node], second: &[(Call, Vec<Node>)]) -> Flow {
        let condition = Gap::condition(Some(self.at));
        let [(first_flow, first_values), (second_flow, second_values)] = [0, 1].map(|side| {
            let outer = self.variables.begin_side();
            self.doubts.push((condition.clone(), side));
            let flow = self
                .nested(|cmake| if side == 0 { cmake.run(first) } else { cmake.conditional(second) })
                .unwrap_or(Flow::Return);
            self.doubts.pop();
            (flow, self.variables.end_side(outer))
        });
        let (flow, values) = match (first_flow, second_flow) {
            (Flow::Abort, flow) => (flow, [second_values.clone(), second_values]),
            (flow, Flow::Abort) => (flow, [first_values.clone(), first_values]),
            _ if first_flow == second_flow => (first_flow, [first_values, second_values]),
            _ => {
                let leaves = |flow: &Flow| matches!(flow, Flow::Break | Flow::Return);
                self.undecided_exits += usize::from([first_flow, second_flow].iter().any(leaves));
                (Flow::Next, [first_values, second_values])
            }
        };
        self.evaluator.spend(values.iter().flat_map(|side| side.values()).flatten().map(Text::steps).sum());
        self.variables.merge(&condition, values);
        if flow == Flow::Abort && self.doubts.is_empty() { Flow::Next } else { flow }
    }

    fn block(&mut self, head: &Call, body: &Arc<Vec<Node>>) -> Flow {
        if head.name == "while" {
            return self.repeat(head, body);
        }
        let args = self.expand_all(&head.arguments);
        match (head.name.as_str(), args.split_first()) {
            ("foreach", _) if args.windows(2).any(|pair| pair[0] == *"IN" && pair[1] == *"ZIP_LISTS") => {
                return self.for_each_row(&args, body);
            }
            ("foreach", Some((name, rest))) => return self.for_each(name.as_str(), rest, body),
            ("block", _) if args.len() == 2 && args[1] == *"POLICIES" => return self.run(body),
            ("block", _) => {
                return self.scoped(true, |cmake| {
                    let flow = cmake.run(body);
                    cmake.propagate(&args);
                    flow
                });
            }
            (_, Some((name, parameters))) => {
                let (name, parameters) =
                    (name.as_str().to_ascii_lowercase(), parameters.iter().map(Text::to_string).collect());
                let callable = Callable {
                    parameters,
                    body: body.clone(),
                    is_macro: head.name == "macro",
                    file: self.value("CMAKE_CURRENT_LIST_DIR"),
                };
                // What a definition replaces stays within reach under a leading underscore.
                if let Some(replaced) = self.callables.insert(name.clone(), callable) {
                    self.callables.insert(format!("_{name}"), replaced);
                }
            }
            _ => {}
        }
        Flow::Next
    }

    pub(super) fn propagate(&mut self, args: &[Text]) {
        for name in args.iter().skip_while(|word| *word != "PROPAGATE").skip(1) {
            self.variables.set_parent(name.as_str(), self.variables.normal(name.as_str()).cloned());
        }
    }

    fn repeat(&mut self, head: &Call, body: &[Node]) -> Flow {
        let mut passes_in_doubt = 0;
        for _ in 0..MAX_ITERATIONS {
            let exits = self.undecided_exits;
            let tokens = self.expand_marked(&head.arguments);
            let holds = self.condition(&tokens);
            match if holds == Some(false) { Flow::Break } else { self.run(body) } {
                flow @ (Flow::Return | Flow::Abort) => return flow,
                // One pass stands for all when their number is unknown.
                flow if flow == Flow::Break || holds.is_none() => return Flow::Next,
                _ => passes_in_doubt += usize::from(self.undecided_exits > exits),
            }
            if passes_in_doubt == MAX_PASSES_IN_DOUBT {
                return Flow::Next;
            }
        }
        self.evaluator.give_up(&format!("more than {MAX_ITERATIONS} passes of a loop"));
        Flow::Return
    }

    fn for_each(&mut self, name: &str, args: &[Text], body: &[Node]) -> Flow {
        let values: Vec<Text> = match args.first().map(Text::as_str) {
            Some("RANGE") => {
                let numbers: Option<Vec<i64>> =
                    args[1..].iter().map(|word| word.as_str().trim().parse().ok()).collect();
                let (from, to, step) = match numbers.as_deref() {
                    Some([to]) => (0, *to, 1),
                    Some([from, to, step @ ..]) => {
                        (*from, *to, step.first().map_or(1, |step| step.unsigned_abs().max(1) as usize))
                    }
                    _ => (0, 0, 1),
                };
                (from..=to)
                    .step_by(step)
                    .take(MAX_ITERATIONS)
                    .map(|number| number.to_string().as_str().into())
                    .collect()
            }
            Some("IN") => {
                let (lists, own) = args[1..]
                    .split_at(args[1..].iter().position(|word| word == "ITEMS").unwrap_or(args.len() - 1));
                lists
                    .iter()
                    .skip(1)
                    .flat_map(|list| self.items_of(list))
                    .chain(own.iter().skip(1).cloned())
                    .collect()
            }
            _ => args.to_vec(),
        };
        self.loop_over(&[name.to_owned()], values.into_iter().map(|value| [value]), body)
    }

    fn items_of(&mut self, list: &Text) -> Vec<Text> {
        if !self.evaluator.spend(1) {
            return Vec::new();
        }
        let value = self.value(list.as_str());
        let items = all_items(&value);
        self.evaluator.spend(value.steps() + items.len());
        items
    }

    /// `foreach(a b IN ZIP_LISTS first second)`. One name stands for `name_0`, `name_1` and so on.
    fn for_each_row(&mut self, args: &[Text], body: &[Node]) -> Flow {
        let mut names: Vec<String> =
            args.iter().take_while(|word| *word != "IN").map(Text::to_string).collect();
        let lists: Vec<Vec<Text>> =
            args.iter().skip(names.len() + 2).map(|list| self.items_of(list)).collect();
        if let [name] = &names[..] {
            names = (0..lists.len()).map(|index| format!("{name}_{index}")).collect();
        }
        let row = |index: usize| lists.iter().map(move |list| list.get(index).cloned().unwrap_or_default());
        self.loop_over(&names, (0..lists.iter().map(Vec::len).max().unwrap_or(0)).map(row), body)
    }

    fn loop_over<R: IntoIterator<Item = Text>>(
        &mut self,
        names: &[String],
        rows: impl Iterator<Item = R>,
        body: &[Node],
    ) -> Flow {
        let outer: Vec<Option<Text>> =
            names.iter().map(|name| self.variables.normal(name).cloned()).collect();
        let mut flow = Flow::Next;
        for row in rows {
            if !self.evaluator.spend(names.len() / 2) {
                break;
            }
            names.iter().zip(row).for_each(|(name, value)| self.set(name, value));
            flow = self.run(body);
            if !matches!(flow, Flow::Next | Flow::Continue) {
                break;
            }
        }
        names.iter().zip(outer).for_each(|(name, value)| self.variables.set(name, value));
        if matches!(flow, Flow::Return | Flow::Abort) { flow } else { Flow::Next }
    }

    fn call(&mut self, call: &Call) -> Flow {
        let args = self.expand_all(&call.arguments);
        self.dispatch(&call.name, &args)
    }

    pub(super) fn dispatch(&mut self, name: &str, args: &[Text]) -> Flow {
        let Some(callable) =
            self.callables.get(name).filter(|_| !other_languages::is_modelled(name)).cloned()
        else {
            return self.builtin(
                name.strip_prefix('_').filter(|plain| self.callables.contains_key(*plain)).unwrap_or(name),
                args,
            );
        };
        if !self.calls.enter(name, args, self.doubts.len()) {
            return Flow::Next;
        }
        let flow = self.enter(&callable, args);
        self.calls.leave();
        flow
    }

    fn enter(&mut self, callable: &Callable, args: &[Text]) -> Flow {
        // CMake stops here. An argument may only be missing by a guess, but a fix must not take one away.
        if args.len() < callable.parameters.len() {
            self.evaluator
                .note_command(&["too few arguments".into(), callable.parameters.join(" ").as_str().into()]);
        }
        let numbered = args.iter().enumerate().map(|(index, value)| (format!("ARGV{index}"), value.clone()));
        let counted = [
            ("ARGC", args.len().to_string().as_str().into()),
            ("ARGV", list(args)),
            ("ARGN", list(args.iter().skip(callable.parameters.len()))),
        ];
        let bound = callable
            .parameters
            .iter()
            .cloned()
            .zip(args.iter().cloned())
            .chain(numbered)
            .chain(counted.map(|(name, value)| (name.to_owned(), value)));
        if callable.is_macro {
            self.macro_arguments.push(bound.collect());
            let flow = self.run(&callable.body);
            self.macro_arguments.pop();
            return flow;
        }
        let outer = std::mem::take(&mut self.macro_arguments);
        let flow = self.scoped(true, |cmake| {
            bound.for_each(|(name, value)| cmake.set(&name, value));
            cmake.set("CMAKE_CURRENT_FUNCTION_LIST_DIR", callable.file.clone());
            cmake.run(&callable.body)
        });
        self.macro_arguments = outer;
        if flow == Flow::Abort { flow } else { Flow::Next }
    }

    pub(super) fn parse_arguments(&mut self, args: &[Text]) {
        let (head, values) = match args {
            [form, skipped, head @ ..] if form == "PARSE_ARGV" => {
                let count: usize = self.value("ARGC").as_str().parse().unwrap_or(0);
                (
                    head,
                    (skipped.as_str().parse().unwrap_or(0)..count)
                        .map(|index| self.value(&format!("ARGV{index}")))
                        .collect(),
                )
            }
            _ => (args, args.iter().skip(4).flat_map(all_items).collect::<Vec<Text>>()),
        };
        let [prefix, switches, single, multiple, ..] = head else { return };
        let [switches, single, multiple] = [switches, single, multiple].map(all_items);
        let is_keyword = |word: &Text| {
            [&switches, &single, &multiple].iter().any(|names| names.iter().any(|name| name == word.as_str()))
        };
        let mut unparsed: Vec<&Text> = values.iter().take_while(|word| !is_keyword(word)).collect();
        for name in switches.iter().chain(&single).chain(&multiple) {
            let starts = values.iter().enumerate().filter(|(_, word)| *word == name.as_str());
            let mut given: Vec<&Text> = starts
                .flat_map(|(index, _)| values[index + 1..].iter().take_while(|word| !is_keyword(word)))
                .collect();
            let is_among = |names: &[Text]| names.iter().any(|other| other == name.as_str());
            let value = if is_among(&switches) {
                unparsed.append(&mut given);
                Some(if sections(&values, name.as_str()).next().is_some() { "TRUE" } else { "FALSE" }.into())
            } else {
                unparsed.extend(given.split_off(if is_among(&single) {
                    given.len().min(1)
                } else {
                    given.len()
                }));
                (!given.is_empty()).then(|| list(given))
            };
            self.variables.set(&format!("{prefix}_{name}"), value);
        }
        self.variables
            .set(&format!("{prefix}_UNPARSED_ARGUMENTS"), (!unparsed.is_empty()).then(|| list(unparsed)));
    }
}

fn stops(body: &[Node]) -> bool {
    let is_fatal = |call: &Call| call.arguments.first().is_some_and(|mode| mode.text == *"FATAL_ERROR");
    body.iter().any(|node| matches!(node, Node::Call(call) if call.name == "message" && is_fatal(call)))
}

/// Whether the test of a file leads straight to an error. The build that ships has that file, such as a submodule's.
fn demands_file(condition: &[(Text, bool)], holds: bool, branches: &[(Call, Vec<Node>)]) -> bool {
    let is_test = matches!(condition, [(test, _), _] | [_, (test, _), _] if test == "EXISTS");
    let taken = branches.get(usize::from(!holds)).filter(|(head, _)| holds || head.name == "else");
    is_test && taken.is_some_and(|(_, body)| stops(body))
}
