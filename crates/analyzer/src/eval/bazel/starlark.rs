//! Runs Starlark statements and expressions.

use std::sync::Arc;

use super::Bazel;
use super::value::{Names, Value, shared};
use crate::eval::Interpreter;
use crate::source::Gap;
use crate::syntax::starlark::{Expression, Function, Statement};

pub(super) enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

#[derive(Default)]
pub(super) struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(String, Value)>,
}

impl Arguments {
    pub fn get(&self, index: usize, name: &str) -> Option<&Value> {
        self.positional.get(index).or(self.named.iter().find(|(own, _)| own == name).map(|(_, value)| value))
    }

    pub fn named_as_dict(&self) -> Value {
        Value::Dict(shared(
            self.named.iter().map(|(name, value)| (Value::string(name), value.clone())).collect(),
        ))
    }
}

impl Bazel<'_, '_> {
    pub(super) fn unknown(&self) -> Value {
        Value::Unknown(Gap::harmless(Some(self.at), "this value"))
    }

    pub(super) fn run(&mut self, body: &[Statement], scopes: &[Names]) -> Flow {
        let mut flows = body.iter().map(|statement| {
            self.nested(|bazel| bazel.statement(statement, scopes)).unwrap_or(Flow::Return(Value::None))
        });
        flows.find(|flow| !matches!(flow, Flow::Next)).unwrap_or(Flow::Next)
    }

    fn statement(&mut self, statement: &Statement, scopes: &[Names]) -> Flow {
        match statement {
            Statement::Expression(expression) => drop(self.evaluate(expression, scopes)),
            Statement::Assign(target, operator, value) => {
                let mut value = self.evaluate(value, scopes);
                if let Some(operator) = operator {
                    let old = self.evaluate(target, scopes);
                    value = self.operate(operator, &old, &value);
                }
                self.bind(target, value, scopes);
            }
            Statement::Def(name, function) => self.bind(
                &Expression::Name(name.clone()),
                Value::Function(function.clone(), scopes.to_vec()),
                scopes,
            ),
            // What can't be known here comes from another repository's settings, which are off by default.
            Statement::If(condition, then, otherwise) => {
                let holds = self.evaluate(condition, scopes).truth();
                return self.run(if holds == Some(true) { then } else { otherwise }, scopes);
            }
            Statement::For(target, values, body) => {
                for value in self.evaluate(values, scopes).items() {
                    self.bind(target, value, scopes);
                    match self.run(body, scopes) {
                        Flow::Break => break,
                        flow @ Flow::Return(_) => return flow,
                        _ => {}
                    }
                }
            }
            Statement::Return(value) => return Flow::Return(self.evaluate(value, scopes)),
            Statement::Break => return Flow::Break,
            Statement::Continue => return Flow::Continue,
        }
        Flow::Next
    }

    fn bind(&mut self, target: &Expression, value: Value, scopes: &[Names]) {
        match (target, scopes.last()) {
            (Expression::Name(name), Some(scope)) => drop(scope.borrow_mut().insert(name.clone(), value)),
            (Expression::List(targets), _) => {
                targets.iter().zip(value.items()).for_each(|(target, value)| self.bind(target, value, scopes))
            }
            (Expression::Index(owner, key), _) => {
                let key = self.evaluate(&key[0], scopes);
                self.evaluate(owner, scopes).put(key, value);
            }
            _ => {}
        }
    }

    fn operate(&mut self, operator: &str, left: &Value, right: &Value) -> Value {
        let is_affordable = self.evaluator.spend((left.size() + right.size()) / 4);
        is_affordable.then(|| Value::apply(operator, left, right)).flatten().unwrap_or_else(|| self.unknown())
    }

    fn evaluate(&mut self, expression: &Expression, scopes: &[Names]) -> Value {
        self.nested(|bazel| bazel.compute(expression, scopes)).unwrap_or_default()
    }

    fn compute(&mut self, expression: &Expression, scopes: &[Names]) -> Value {
        match expression {
            Expression::Name(name) => {
                scopes.iter().rev().find_map(|scope| scope.borrow().get(name).cloned()).unwrap_or_else(|| {
                    match name.as_str() {
                        "None" => Value::None,
                        "True" | "False" => Value::Bool(name == "True"),
                        _ => Value::Foreign(name.clone()),
                    }
                })
            }
            Expression::String(text) => Value::String(text.clone()),
            Expression::Number(number) => Value::Number(*number),
            Expression::List(items) => Value::list(items.iter().map(|item| self.evaluate(item, scopes))),
            Expression::Dict(pairs) => Value::Dict(shared(
                pairs
                    .iter()
                    .map(|(key, value)| (self.evaluate(key, scopes), self.evaluate(value, scopes)))
                    .collect(),
            )),
            Expression::Comprehension(result, clauses) => {
                let (inner, mut rows) = ([scopes, &[Names::default()]].concat(), Vec::new());
                self.comprehend(result, clauses, &inner, &mut rows);
                if result.len() == 1 {
                    Value::list(rows.into_iter().map(|(item, _)| item))
                } else {
                    Value::Dict(shared(rows))
                }
            }
            Expression::Call(callee, arguments, span) => {
                let outer = self.at;
                self.at = self.evaluator.visit(span.or(Some(outer)));
                let result = self.call(callee, arguments, scopes);
                self.at = outer;
                result
            }
            Expression::Dot(owner, name) => match self.evaluate(owner, scopes) {
                Value::Foreign(_) => Value::Foreign(name.clone()),
                owner => owner.get(&Value::string(name)).unwrap_or_else(|| self.unknown()),
            },
            Expression::Index(owner, bounds) => match (
                self.evaluate(owner, scopes),
                &bounds.iter().map(|bound| self.evaluate(bound, scopes)).collect::<Vec<_>>()[..],
            ) {
                (owner, [from, to, ..]) => owner.slice(from, to),
                (owner @ Value::String(_), [at @ Value::Number(index)]) => owner.slice(
                    at,
                    &if *index == -1 { Value::None } else { Value::Number(index.saturating_add(1)) },
                ),
                (owner, key) => key.first().and_then(|key| owner.get(key)).unwrap_or_else(|| self.unknown()),
            },
            Expression::Binary(operator, sides) => match (*operator, self.evaluate(&sides[0], scopes)) {
                ("and" | "or", left) if left.truth() == Some(*operator == "or") => left,
                ("and" | "or", _) => self.evaluate(&sides[1], scopes),
                (_, left) => {
                    let right = self.evaluate(&sides[1], scopes);
                    self.operate(operator, &left, &right)
                }
            },
            Expression::Not(value) => self
                .evaluate(value, scopes)
                .truth()
                .map_or_else(|| self.unknown(), |holds| Value::Bool(!holds)),
            Expression::Conditional(parts) => {
                let holds = self.evaluate(&parts[0], scopes).truth();
                self.evaluate(&parts[if holds == Some(true) { 1 } else { 2 }], scopes)
            }
            Expression::Lambda(function) => Value::Function(function.clone(), scopes.to_vec()),
        }
    }

    fn comprehend(
        &mut self,
        result: &[Expression],
        clauses: &[(Option<Expression>, Expression)],
        scopes: &[Names],
        rows: &mut Vec<(Value, Value)>,
    ) {
        let Some(((target, subject), rest)) = clauses.split_first() else {
            return rows.push((
                self.evaluate(&result[0], scopes),
                result.get(1).map(|value| self.evaluate(value, scopes)).unwrap_or_default(),
            ));
        };
        let subject = self.evaluate(subject, scopes);
        for value in if target.is_some() {
            subject.items()
        } else {
            vec![Value::None; usize::from(subject.truth() != Some(false))]
        } {
            target.iter().for_each(|target| self.bind(target, value.clone(), scopes));
            self.nested(|bazel| bazel.comprehend(result, rest, scopes, rows));
        }
    }

    fn call(&mut self, callee: &Expression, written: &[(String, Expression)], scopes: &[Names]) -> Value {
        let mut args = Arguments::default();
        for (name, expression) in written {
            let value = self.evaluate(expression, scopes);
            match name.as_str() {
                "" => args.positional.push(value),
                "*" => args.positional.extend(value.items()),
                "**" => args
                    .named
                    .extend(value.pairs().into_iter().map(|(name, value)| (name.text().to_string(), value))),
                _ => args.named.push((name.clone(), value)),
            }
        }
        let function = match callee {
            Expression::Dot(owner, name) => match self.evaluate(owner, scopes) {
                Value::Foreign(_) => Value::Foreign(name.clone()),
                owner => match owner
                    .get(&Value::string(name))
                    .filter(|field| matches!(field, Value::Function(..) | Value::Foreign(_)))
                {
                    Some(function) => function,
                    None => return self.method(&owner, name, &args).unwrap_or_else(|| self.unknown()),
                },
            },
            _ => self.evaluate(callee, scopes),
        };
        match function {
            Value::Function(function, closure) => self.call_function(&function, closure, args),
            Value::Foreign(name) => self.builtin(&name, args, scopes),
            _ => self.builtin("", args, scopes),
        }
    }

    fn call_function(
        &mut self,
        function: &Arc<Function>,
        mut scopes: Vec<Names>,
        mut args: Arguments,
    ) -> Value {
        let (locals, mut positional) = (Names::default(), std::mem::take(&mut args.positional).into_iter());
        for (name, default) in &function.parameters {
            let value = match name.bytes().take_while(|&byte| byte == b'*').count() {
                1 => Value::list(positional.by_ref()),
                2 => args.named_as_dict(),
                _ => {
                    let named = args
                        .named
                        .iter()
                        .position(|(own, _)| own == name)
                        .map(|index| args.named.remove(index).1);
                    positional
                        .next()
                        .or(named)
                        .or_else(|| default.as_ref().map(|default| self.evaluate(default, &scopes)))
                        .unwrap_or_default()
                }
            };
            locals.borrow_mut().insert(name.trim_start_matches('*').to_owned(), value);
        }
        scopes.push(locals);
        if let Flow::Return(value) = self.run(&function.body, &scopes) { value } else { Value::None }
    }
}
