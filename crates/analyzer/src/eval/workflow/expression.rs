//! The expressions of GitHub Actions, in `${{ }}` and `if:`.

use crate::eval::holds_flags;
use crate::source::{Gap, MAX_TEXT_BYTES, Span, Text, UNKNOWN};
use crate::syntax::MAX_NESTING;
use crate::syntax::yaml::{self, Node};

/// The contexts whose every key is in the files. Of the others, a key that is missing is unknown.
const COMPLETE: &[&str] = &["env", "matrix", "inputs"];

pub(super) fn boolean(truth: bool) -> Node {
    Node::Plain(truth.to_string().as_str().into())
}

pub(super) fn map<'k>(entries: impl IntoIterator<Item = (&'k str, Node)>) -> Node {
    Node::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

pub(super) fn unknown(at: Option<Span>, name: &str) -> Node {
    let gap = if holds_flags(name) { Gap::flags } else { Gap::harmless };
    Node::String(Text::unknown(gap(at, format!("the value of `{}`", Text::from(name)))))
}

pub(super) fn truth(value: &Node) -> Option<bool> {
    match value {
        Node::Null => Some(false),
        Node::Plain(text) => Some(!matches!(text.as_str(), "false" | "False" | "0")),
        Node::String(text) => Text::equals(text, &Text::default()).map(|empty| !empty),
        Node::List(_) | Node::Map(_) => Some(true),
    }
}

/// The value of a scalar: that of its expression if it is one and nothing more, else the text with each filled in.
pub(super) fn resolve(node: &Node, contexts: &Node) -> Node {
    let Some(text) = node.text().filter(|text| text.as_str().contains("${{")) else { return node.clone() };
    let inner = text.as_str().trim().strip_prefix("${{").and_then(|rest| rest.strip_suffix("}}"));
    inner
        .filter(|inner| !inner.contains("${{"))
        .map_or_else(|| Node::String(fill(text, contexts)), |inner| evaluate(&text.sub(inner), contexts))
}

pub(super) fn fill(text: &Text, contexts: &Node) -> Text {
    let (mut filled, mut rest) = (Text::default(), text.as_str());
    while let Some((before, (inner, after))) = rest
        .split_once("${{")
        .and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
        .filter(|_| filled.len() < MAX_TEXT_BYTES)
    {
        filled.push(&text.sub(before));
        filled.push(&evaluate(&text.sub(inner), contexts).text().cloned().unwrap_or_default());
        rest = after;
    }
    filled.push(&text.sub(rest));
    filled
}

/// An `if:`, whose braces are optional.
pub(super) fn holds(condition: &Node, contexts: &Node) -> Option<bool> {
    match condition.text() {
        None => Some(true),
        Some(text) if text.as_str().contains("${{") => truth(&resolve(condition, contexts)),
        Some(text) => truth(&evaluate(text, contexts)),
    }
}

fn evaluate(text: &Text, contexts: &Node) -> Node {
    let mut parser = Parser { text, rest: text.as_str(), contexts, depth: 0 };
    let value = parser.either();
    if parser.rest.trim().is_empty() { value } else { parser.unknown() }
}

fn equal(first: &Node, second: &Node) -> Option<bool> {
    fn lower(text: &Text) -> Text {
        text.recased(str::make_ascii_lowercase).map_choices(lower)
    }
    let [first, second] = [first, second].map(|value| value.text().map(lower).unwrap_or_default());
    Text::equals(&first, &second)
}

/// An unknown piece inside a longer name, such as a version, is taken not to hold the part.
fn has_part(test: &str, whole: &str, part: &str) -> Option<bool> {
    let (is_open_at_start, is_open_at_end) = (whole.starts_with(UNKNOWN), whole.ends_with(UNKNOWN));
    let (has, is_open) = match test {
        "contains" => (whole.contains(part), is_open_at_start || is_open_at_end),
        "startswith" => (
            whole.starts_with(part),
            whole.split_once(UNKNOWN).is_some_and(|(start, _)| part.starts_with(start)),
        ),
        _ => (whole.ends_with(part), whole.rsplit_once(UNKNOWN).is_some_and(|(_, end)| part.ends_with(end))),
    };
    (has || !is_open).then_some(has)
}

struct Parser<'p> {
    text: &'p Text,
    rest: &'p str,
    contexts: &'p Node,
    depth: usize,
}

impl<'p> Parser<'p> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'p str {
        let (word, rest) = self.rest.split_at(
            self.rest
                .find(|next: char| !next.is_alphanumeric() && !"_-*".contains(next))
                .unwrap_or(self.rest.len()),
        );
        self.rest = rest;
        word
    }

    fn unknown(&self) -> Node {
        Node::String(Text::unknown(Gap::result_of(
            self.text.trim().extent(..),
            "the value of this expression",
            [self.text],
        )))
    }

    fn decided(&self, truth: Option<bool>) -> Node {
        truth
            .map_or_else(|| Node::String(Text::unknown(Gap::condition(self.text.trim().extent(..)))), boolean)
    }

    /// One of two values, by a condition that is not known.
    fn choice(&self, first: &Node, second: &Node) -> Node {
        let sides = [first, second]
            .map(|side| side.text().filter(|_| truth(side) != Some(false)).cloned().unwrap_or_default());
        Node::String(Text::choice(&Gap::condition(self.text.trim().extent(..)), sides))
    }

    fn either(&mut self) -> Node {
        let mut value = self.both();
        while self.eat("||") {
            let other = self.both();
            let sides = value
                .text()
                .filter(|text| text.len() == 1)
                .and_then(Text::sides)
                .filter(|(_, [_, second])| second.is_empty());
            value = match (truth(&value), sides) {
                (Some(true), _) => value,
                (Some(false), _) => other,
                (None, _) if matches!(&other, Node::Plain(text) if text == "true") => other,
                (None, Some((_, [first, _]))) => self.choice(&Node::String(first), &other),
                (None, None) => self.choice(&value, &other),
            };
        }
        value
    }

    fn both(&mut self) -> Node {
        let mut value = self.comparison();
        while self.eat("&&") {
            let other = self.comparison();
            value = match truth(&value) {
                Some(false) => value,
                None if truth(&other) != Some(false) => self.choice(&other, &Node::Null),
                _ => other,
            };
        }
        value
    }

    fn comparison(&mut self) -> Node {
        let first = self.operand();
        let Some(operator) =
            ["==", "!=", "<=", ">=", "<", ">"].into_iter().find(|operator| self.eat(operator))
        else {
            return first;
        };
        let second = self.operand();
        let number = |value: &Node| value.text()?.as_str().parse::<f64>().ok();
        let order = || number(&first)?.partial_cmp(&number(&second)?);
        self.decided(match operator {
            "==" | "!=" => equal(&first, &second).map(|equal| equal == (operator == "==")),
            "<" | ">=" => order().map(|order| order.is_lt() == (operator == "<")),
            _ => order().map(|order| order.is_gt() == (operator == ">")),
        })
    }

    fn operand(&mut self) -> Node {
        if self.depth > MAX_NESTING {
            return self.unknown();
        }
        self.depth += 1;
        let value = if self.eat("!") {
            let inner = self.operand();
            self.decided(truth(&inner).map(|truth| !truth))
        } else if self.eat("'") {
            self.string()
        } else if self.eat("(") {
            let inner = self.either();
            self.eat(")");
            self.properties(inner, "", true)
        } else {
            self.named()
        };
        self.depth -= 1;
        value
    }

    fn string(&mut self) -> Node {
        let mut string = Text::default();
        while let Some((part, rest)) = self.rest.split_once('\'') {
            string.push(&self.text.sub(part));
            self.rest = rest.strip_prefix('\'').unwrap_or(rest);
            if self.rest.len() == rest.len() {
                break;
            }
            string.push_str("'");
        }
        Node::String(string)
    }

    fn named(&mut self) -> Node {
        let name = self.word();
        if self.eat("(") {
            let mut args = Vec::new();
            while !self.eat(")") && (args.is_empty() || self.eat(",")) {
                args.push(self.either());
            }
            let result = self.call(&name.to_ascii_lowercase(), &args).unwrap_or_else(|| self.unknown());
            return self.properties(result, name, true);
        }
        match name {
            "null" => Node::Null,
            _ if matches!(name, "true" | "false")
                || name.starts_with(|first: char| first.is_ascii_digit()) =>
            {
                Node::Plain(self.text.sub(name))
            }
            _ => self.properties(self.contexts.at(&[name]).clone(), name, COMPLETE.contains(&name)),
        }
    }

    fn properties(&mut self, mut value: Node, name: &str, is_complete: bool) -> Node {
        let mut name = name.to_owned();
        loop {
            let key = if self.eat(".") {
                self.word().to_owned()
            } else if self.eat("[") {
                let key = self.either().text().map(|key| key.as_str().to_owned()).unwrap_or_default();
                self.eat("]");
                key
            } else {
                return value;
            };
            name = format!("{name}.{key}");
            let by_key = value
                .entries()
                .iter()
                .rfind(|(own, _)| own.as_str().eq_ignore_ascii_case(&key))
                .map(|(_, value)| value);
            let found = by_key.or_else(|| value.items().get(key.parse::<usize>().ok()?)).cloned();
            let is_open = !is_complete
                || key == "*"
                || key.contains(UNKNOWN)
                || value.text().is_some_and(|text| text.known().is_none());
            value = found.unwrap_or_else(|| {
                if is_open { unknown(self.text.trim().extent(..), &name) } else { Node::Null }
            });
        }
    }

    fn call(&self, name: &str, args: &[Node]) -> Option<Node> {
        let texts: Vec<Text> = args.iter().map(|arg| arg.text().cloned().unwrap_or_default()).collect();
        Some(match (name, args, &texts[..]) {
            ("success" | "always", [], _) => boolean(true),
            ("failure" | "cancelled", [], _) => boolean(false),
            ("contains", [Node::List(items), wanted], _) => boolean(
                items.iter().map(|item| equal(item, wanted)).collect::<Option<Vec<_>>>()?.contains(&true),
            ),
            ("contains" | "startswith" | "endswith", _, [whole, part]) => {
                boolean(has_part(name, &whole.as_str().to_lowercase(), &part.known()?.to_lowercase())?)
            }
            ("format", _, [format, rest @ ..]) => {
                Node::String(rest.iter().enumerate().fold(format.clone(), |text, (index, value)| {
                    text.replace(&format!("{{{index}}}"), value)
                }))
            }
            ("join", [Node::List(items), ..], _) => Node::String(Text::join(
                items.iter().filter_map(Node::text),
                texts.get(1).map_or(",", Text::as_str),
            )),
            ("fromjson", _, [json]) if json.known().is_some() => yaml::parse(json).first().clone(),
            _ => return None,
        })
    }
}
