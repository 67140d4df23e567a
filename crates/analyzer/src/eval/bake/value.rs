//! HCL's values. A number or a boolean is a plain scalar, and an unknown value a string of one unknown piece.

use std::collections::BTreeMap;

use crate::source::{Gap, Span, Text};
use crate::syntax::yaml::Node;

pub(super) fn boolean(truth: bool) -> Node {
    Node::Plain(truth.to_string().as_str().into())
}

pub(super) fn number(number: f64) -> Node {
    Node::Plain(number.to_string().as_str().into())
}

/// Its keys are sorted, and the last of a name wins.
pub(super) fn map(entries: impl IntoIterator<Item = (Text, Node)>) -> Node {
    let by_key: BTreeMap<String, (Text, Node)> =
        entries.into_iter().map(|entry| (entry.0.as_str().to_owned(), entry)).collect();
    Node::Map(by_key.into_values().collect())
}

pub(super) fn unknown(at: Span, what: &str, inputs: &[Node]) -> Node {
    Node::String(Text::unknown(Gap::result_of(Some(at), what, inputs.iter().flat_map(texts))))
}

pub(super) fn is_unknown(value: &Node) -> bool {
    value.text().is_some_and(|text| text.len() == 1 && text.known().is_none())
}

/// Every scalar in a value, at any depth.
pub(super) fn texts(value: &Node) -> Vec<&Text> {
    let (mut open, mut found) = (vec![value], Vec::new());
    while let Some(next) = open.pop() {
        found.extend(next.text());
        open.extend(next.items().iter().chain(next.entries().iter().map(|(_, member)| member)).rev());
    }
    found
}

pub(super) fn truth(value: &Node) -> Option<bool> {
    match value.text()?.as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

pub(super) fn as_number(value: &Node) -> Option<f64> {
    value.text()?.as_str().parse().ok()
}

/// "Any" if `decisive` is true, and "all" if it is false.
pub(super) fn settled_by(decisive: bool, truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(!decisive);
    for truth in truths {
        match truth {
            Some(truth) if truth == decisive => return Some(decisive),
            Some(_) => {}
            None => result = None,
        }
    }
    result
}

/// Values of different types are never equal.
pub(super) fn equals(first: &Node, second: &Node) -> Option<bool> {
    match (first, second) {
        (Node::String(ours), Node::String(theirs)) | (Node::Plain(ours), Node::Plain(theirs)) => {
            Text::equals(ours, theirs)
        }
        _ if is_unknown(first) || is_unknown(second) => None,
        (Node::Null, Node::Null) => Some(true),
        (Node::List(ours), Node::List(theirs)) if ours.len() == theirs.len() => {
            settled_by(false, ours.iter().zip(theirs.iter()).map(|(ours, theirs)| equals(ours, theirs)))
        }
        (Node::Map(ours), Node::Map(theirs)) if ours.len() == theirs.len() => {
            let pairs = ours.iter().zip(theirs.iter());
            settled_by(false, pairs.flat_map(|(a, b)| [Text::equals(&a.0, &b.0), equals(&a.1, &b.1)]))
        }
        _ => Some(false),
    }
}

/// The value after an unknown condition. Of two lists that hold no flags, the first stands for both.
pub(super) fn either(condition: &Gap, first: &Node, second: &Node) -> Node {
    let text = |side: &Node| side.text().cloned().unwrap_or_default();
    match (first, second) {
        (Node::Map(_), _) | (_, Node::Map(_)) => {
            let keys = map(first.entries().iter().chain(second.entries()).cloned());
            let side = |whole: &Node, key: &Text| part(whole, key).unwrap_or_default();
            let member = |(key, _): &(Text, Node)| {
                (key.clone(), either(condition, &side(first, key), &side(second, key)))
            };
            Node::Map(keys.entries().iter().map(member).collect())
        }
        (Node::List(_), Node::List(_))
            if [first, second].into_iter().flat_map(texts).any(Text::may_hold_flags) =>
        {
            let [first, second] = [first, second].map(|list| Text::join(texts(list), " "));
            Node::List([Node::String(Text::either(condition, &first, &second))].into())
        }
        (Node::List(items), _) if !items.is_empty() => first.clone(),
        (Node::List(_), _) | (_, Node::List(_)) | (Node::Null, Node::Null) => second.clone(),
        _ => Node::String(Text::either(condition, &text(first), &text(second))),
    }
}

/// An element by its index or key. One that does not exist is null.
pub(super) fn part(whole: &Node, key: &Text) -> Option<Node> {
    let key = key.known().filter(|_| !is_unknown(whole))?;
    let item = key.parse().ok().and_then(|index: usize| whole.items().get(index));
    let found = whole.entries().binary_search_by(|(own, _)| own.as_str().cmp(key)).ok();
    Some(item.or(found.map(|index| &whole.entries()[index].1)).cloned().unwrap_or_default())
}

/// The index or key of each element, and the element.
pub(super) fn pairs(whole: &Node) -> Option<Vec<[Node; 2]>> {
    let items = whole.items().iter().enumerate().map(|(index, item)| [number(index as f64), item.clone()]);
    let members = whole.entries().iter().map(|(key, member)| [Node::String(key.clone()), member.clone()]);
    whole.text().is_none().then(|| items.chain(members).collect())
}
