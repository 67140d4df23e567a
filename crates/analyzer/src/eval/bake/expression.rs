//! HCL's expressions.

use hcl_edit::Span as _;
use hcl_edit::expr::{
    BinaryOperator, Expression, ForExpr, FuncCall, ObjectKey, TraversalOperator, UnaryOperator,
};
use hcl_edit::structure::Body;
use hcl_edit::template::{Directive, Element};

use super::definition::Definition;
use super::{functions, value};
use crate::eval::Interpreter;
use crate::source::{Gap, Span, Text};
use crate::syntax::hcl::Hcl;
use crate::syntax::yaml::Node;

/// The file that an expression stands in, and the names that a function, a loop or a matrix has bound there.
#[derive(Clone)]
pub(super) struct Scope<'f> {
    pub file: &'f Hcl,
    pub locals: Vec<(Text, Node)>,
}

impl<'f> Scope<'f> {
    pub fn of(file: &'f Hcl) -> Self {
        Self { file, locals: Vec::new() }
    }

    fn with(&self, names: [Option<&'f str>; 2], values: [Node; 2]) -> Self {
        let bound = names.into_iter().zip(values).filter_map(|(name, value)| Some((name?.into(), value)));
        Self { file: self.file, locals: self.locals.iter().cloned().chain(bound).collect() }
    }
}

impl<'f> Definition<'_, '_, 'f> {
    pub(super) fn value(&mut self, expression: &'f Expression, scope: &Scope<'f>) -> Node {
        let compute = |definition: &mut Self| {
            let value = definition.compute(expression, scope);
            definition.evaluator.spend(scope.locals.len() / 8);
            definition.pay_for(&value).then_some(value)
        };
        self.nested(compute).flatten().unwrap_or_default()
    }

    /// Every value is paid for in full, so that none is larger or deeper than the budget allows.
    pub(super) fn pay_for(&mut self, value: &Node) -> bool {
        let pay = |definition: &mut Self| {
            value.text().is_none_or(|text| definition.evaluator.spend_on(text))
                && value.items().iter().all(|item| definition.pay_for(item))
                && (value.entries().iter())
                    .all(|(key, item)| definition.evaluator.spend_on(key) && definition.pay_for(item))
        };
        self.nested(pay) == Some(true)
    }

    fn compute(&mut self, expression: &'f Expression, scope: &Scope<'f>) -> Node {
        let start = expression.span().map(|span| span.start..span.end.min(span.start + 1));
        let at = self.evaluator.visit(scope.file.written(start).span());
        match expression {
            Expression::Null(_) => Node::Null,
            Expression::Bool(truth) => value::boolean(**truth),
            Expression::Number(number) => number.as_f64().map(value::number).unwrap_or_default(),
            Expression::String(string) => Node::String(scope.file.string(string.span(), string)),
            Expression::Array(items) => {
                Node::List(items.iter().map(|item| self.value(item, scope)).collect())
            }
            Expression::Object(members) => value::map(members.iter().map(|(key, member)| {
                let key = match key {
                    ObjectKey::Ident(name) => name.as_str().into(),
                    ObjectKey::Expression(key) => self.text(key, scope),
                };
                (key, self.value(member.expr(), scope))
            })),
            Expression::StringTemplate(template) => match template.as_single_element() {
                Some(Element::Interpolation(only)) => self.value(&only.expr, scope),
                _ => Node::String(self.template(template.iter(), [false; 2], scope)),
            },
            Expression::HeredocTemplate(heredoc) => {
                Node::String(self.template(heredoc.template.iter(), [false; 2], scope))
            }
            Expression::Parenthesis(group) => self.value(group.inner(), scope),
            Expression::Variable(name) => match scope.locals.iter().rfind(|(own, _)| own == name.as_str()) {
                Some((_, value)) => value.clone(),
                None => self.variable(name.as_str(), at),
            },
            Expression::Conditional(choice) => match value::truth(&self.value(&choice.cond_expr, scope)) {
                Some(truth) => self.value(if truth { &choice.true_expr } else { &choice.false_expr }, scope),
                None => {
                    let sides = [&choice.true_expr, &choice.false_expr].map(|side| self.value(side, scope));
                    value::either(&Gap::condition(Some(at)), &sides[0], &sides[1])
                }
            },
            Expression::FuncCall(call) => self.call(call, scope, at),
            Expression::Traversal(path) => {
                let is_target = path.expr.as_variable().is_some_and(|name| name.as_str() == "target");
                let first = match path.operators.first().filter(|_| is_target) {
                    Some(step) => {
                        let name = self.key(step, scope).unwrap_or_default();
                        self.own_attributes(name.as_str())
                    }
                    None => self.value(&path.expr, scope),
                };
                (path.operators.iter().skip(usize::from(is_target))).fold(first, |whole, step| {
                    let part = self.key(step, scope).and_then(|key| value::part(&whole, &key));
                    part.unwrap_or_else(|| value::unknown(at, "this element", &[whole]))
                })
            }
            Expression::UnaryOp(operation) => {
                let operand = self.value(&operation.expr, scope);
                let result = match *operation.operator {
                    UnaryOperator::Not => value::truth(&operand).map(|truth| value::boolean(!truth)),
                    UnaryOperator::Neg => value::as_number(&operand).map(|number| value::number(-number)),
                };
                result.unwrap_or_else(|| value::unknown(at, "this operation", &[]))
            }
            Expression::BinaryOp(operation) => {
                let [left, right] =
                    [&operation.lhs_expr, &operation.rhs_expr].map(|side| self.value(side, scope));
                operate(*operation.operator, &left, &right)
                    .unwrap_or_else(|| value::unknown(at, "this operation", &[]))
            }
            Expression::ForExpr(each) => self.comprehension(each, scope, at),
        }
    }

    pub(super) fn text(&mut self, expression: &'f Expression, scope: &Scope<'f>) -> Text {
        self.value(expression, scope).text().cloned().unwrap_or_default()
    }

    /// `None` for a splat.
    fn key(&mut self, step: &'f TraversalOperator, scope: &Scope<'f>) -> Option<Text> {
        match step {
            TraversalOperator::GetAttr(name) => Some(name.as_str().into()),
            TraversalOperator::Index(key) => Some(self.text(key, scope)),
            TraversalOperator::LegacyIndex(index) => Some(index.value().to_string().as_str().into()),
            TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => None,
        }
    }

    fn comprehension(&mut self, each: &'f ForExpr, scope: &Scope<'f>, at: Span) -> Node {
        let whole = self.value(&each.intro.collection_expr, scope);
        let Some(pairs) = value::pairs(&whole).filter(|_| !each.grouping) else {
            return value::unknown(at, "this loop", &[whole]);
        };
        let names = [each.intro.key_var.as_ref(), Some(&each.intro.value_var)];
        let mut results = Vec::new();
        for pair in pairs {
            let inner = scope.with(names.map(|name| Some(name?.as_str())), pair);
            let test = each.cond.as_ref().and_then(|test| value::truth(&self.value(&test.expr, &inner)));
            if test != Some(false) {
                let key = each.key_expr.as_ref().map(|key| self.text(key, &inner)).unwrap_or_default();
                results.push((key, self.value(&each.value_expr, &inner)));
            }
        }
        match each.key_expr {
            Some(_) => value::map(results),
            None => Node::List(results.into_iter().map(|(_, item)| item).collect()),
        }
    }

    /// `trims` says whether a `~` outside takes the blanks at its start, and at its end.
    fn template(
        &mut self,
        elements: impl Iterator<Item = &'f Element>,
        trims: [bool; 2],
        scope: &Scope<'f>,
    ) -> Text {
        let (mut elements, mut filled, mut trims_start) = (elements.peekable(), Text::default(), trims[0]);
        while let Some(element) = elements.next().filter(|_| self.evaluator.spend(1)) {
            let piece = match element {
                Element::Literal(literal) => {
                    let whole = scope.file.string(literal.span(), literal);
                    let trims_end = elements.peek().map_or(trims[1], |next| strips(next)[0]);
                    let rest = if trims_start { whole.as_str().trim_start() } else { whole.as_str() };
                    whole.sub(if trims_end { rest.trim_end() } else { rest })
                }
                Element::Interpolation(code) => self.text(&code.expr, scope),
                Element::Directive(directive) => self.directive(directive, scope),
            };
            filled.push(&piece);
            self.evaluator.spend_on_growth(&filled, [&piece]);
            trims_start = strips(element)[1];
        }
        filled
    }

    fn directive(&mut self, directive: &'f Directive, scope: &Scope<'f>) -> Text {
        match directive {
            Directive::If(choice) => {
                let (first, second, end) = (&choice.if_expr, &choice.else_expr, choice.endif_expr.strip);
                let test = self.value(&first.cond_expr, scope);
                let middle = second.as_ref().map_or(end, |second| second.strip);
                let chosen = self.template(
                    first.template.iter(),
                    [first.strip.strip_end(), middle.strip_start()],
                    scope,
                );
                let others = second.iter().flat_map(|second| second.template.iter());
                let other = self.template(others, [middle.strip_end(), end.strip_start()], scope);
                match value::truth(&test) {
                    Some(true) => chosen,
                    Some(false) => other,
                    None => Text::choice(&Gap::condition(test.span()), [chosen, other]),
                }
            }
            Directive::For(each) => {
                let (head, end) = (&each.for_expr, each.endfor_expr.strip);
                let whole = self.value(&head.collection_expr, scope);
                let Some(pairs) = value::pairs(&whole) else {
                    return whole.text().cloned().unwrap_or_default();
                };
                let names = [head.key_var.as_ref(), Some(&head.value_var)].map(|name| Some(name?.as_str()));
                let trims = [head.strip.strip_end(), end.strip_start()];
                let passes = pairs
                    .into_iter()
                    .map(|pair| self.template(head.template.iter(), trims, &scope.with(names, pair)));
                Text::join(passes, "")
            }
        }
    }

    fn call(&mut self, call: &'f FuncCall, scope: &Scope<'f>, at: Span) -> Node {
        let name = call.name.name.as_str();
        let mut args: Vec<Node> = call.args.iter().map(|arg| self.value(arg, scope)).collect();
        if let Some(last) = args.pop_if(|_| call.args.expand_final()) {
            args.extend_from_slice(last.one_or_many());
        }
        let result = match self.function(name) {
            Some((file, body)) => self.call_own(file, body, &args),
            None => functions::call(self.evaluator, name, &args),
        };
        result.unwrap_or_else(|| value::unknown(at, &format!("the result of `{name}`"), &args))
    }

    fn call_own(&mut self, file: &'f Hcl, function: &'f Body, args: &[Node]) -> Option<Node> {
        let name_in = |word: &'f Expression| {
            word.as_str().or(word.as_variable().map(|name| name.as_str())).map(Text::from)
        };
        let names = function.get_attribute("params")?.value.as_array()?;
        let mut locals: Vec<_> = names.iter().filter_map(name_in).zip(args.iter().cloned()).collect();
        let rest = function.get_attribute("variadic_params").and_then(|rest| name_in(&rest.value));
        locals.extend(rest.zip(args.get(names.len()..).map(|rest| Node::List(rest.into()))));
        Some(self.value(&function.get_attribute("result")?.value, &Scope { file, locals }))
    }
}

/// Whether an element takes the blanks before it, and those after it.
fn strips(element: &Element) -> [bool; 2] {
    let [first, last] = match element {
        Element::Literal(_) => return [false; 2],
        Element::Interpolation(code) => [code.strip; 2],
        Element::Directive(directive) => match &**directive {
            Directive::If(choice) => [choice.if_expr.strip, choice.endif_expr.strip],
            Directive::For(each) => [each.for_expr.strip, each.endfor_expr.strip],
        },
    };
    [first.strip_start(), last.strip_end()]
}

fn operate(operator: BinaryOperator, left: &Node, right: &Node) -> Option<Node> {
    let numbers = || value::as_number(left).zip(value::as_number(right));
    let compare = |holds: fn(&f64, &f64) -> bool| numbers().map(|(a, b)| value::boolean(holds(&a, &b)));
    let calculate = |result: fn(f64, f64) -> f64| numbers().map(|(a, b)| value::number(result(a, b)));
    match operator {
        BinaryOperator::Eq => value::equals(left, right).map(value::boolean),
        BinaryOperator::NotEq => value::equals(left, right).map(|same| value::boolean(!same)),
        BinaryOperator::And => value::settled_by(false, [left, right].map(value::truth)).map(value::boolean),
        BinaryOperator::Or => value::settled_by(true, [left, right].map(value::truth)).map(value::boolean),
        BinaryOperator::Less => compare(f64::lt),
        BinaryOperator::LessEq => compare(f64::le),
        BinaryOperator::Greater => compare(f64::gt),
        BinaryOperator::GreaterEq => compare(f64::ge),
        BinaryOperator::Plus => calculate(|a, b| a + b),
        BinaryOperator::Minus => calculate(|a, b| a - b),
        BinaryOperator::Mul => calculate(|a, b| a * b),
        BinaryOperator::Div => calculate(|a, b| a / b),
        BinaryOperator::Mod => calculate(|a, b| a % b),
    }
}
