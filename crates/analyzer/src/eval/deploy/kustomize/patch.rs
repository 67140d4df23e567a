//! Strategic merges and JSON patches. What they leave alone is shared, and keeps its origins.

use crate::eval::Evaluator;
use crate::source::Text;
use crate::syntax::yaml::Node;

const DIRECTIVE: &str = "$patch";
/// The lists that are merged item by item, and the key that tells their items apart.
const MERGE_KEYS: &[(&str, &str)] = &[
    ("containers", "name"),
    ("env", "name"),
    ("initContainers", "name"),
    ("volumeMounts", "mountPath"),
    ("volumes", "name"),
];
/// Deeper than any field of a workload.
const MAX_POINTER: usize = 32;

/// `Null` for what the patch deletes. `field` is the key that both stand under.
pub(crate) fn merge(evaluator: &mut Evaluator, base: &Node, patch: &Node, field: &str) -> Node {
    let size = |node: &Node| 1 + node.items().len() + node.entries().len();
    if !evaluator.spend(1 + size(base) * size(patch) / 8) {
        return base.clone();
    }
    let merge_key = MERGE_KEYS.iter().find(|(list, _)| *list == field).map(|(_, key)| *key);
    match (base, patch, merge_key) {
        _ if patch.str_at(&[DIRECTIVE]) == "delete" => Node::Null,
        (Node::Map(own), Node::Map(new), _) if patch.str_at(&[DIRECTIVE]) != "replace" => {
            let added = new.iter().filter(|(key, _)| base.entry(key.as_str()).is_none()).cloned();
            let merged = own.iter().filter_map(|(key, value)| match patch.entry(key.as_str()) {
                // With a selector, the patch's own name and kind are placeholders.
                Some((_, new)) if !matches!((field, key.as_str()), ("", "kind") | ("metadata", "name")) => {
                    let value = merge(evaluator, value, new, key.as_str());
                    (!value.is_null()).then(|| (key.clone(), value))
                }
                _ => Some((key.clone(), value.clone())),
            });
            Node::Map(merged.chain(added).collect())
        }
        (Node::List(own), Node::List(new), Some(key)) => {
            let is_directive = |item: &Node| item.entry(key).is_none();
            let replaces =
                new.iter().any(|item| is_directive(item) && item.str_at(&[DIRECTIVE]) == "replace");
            let own = if replaces { &[] } else { &own[..] };
            let twin = |item: &Node, list: &[Node]| {
                list.iter().find(|other| other.str_at(&[key]) == item.str_at(&[key])).cloned()
            };
            // Kustomize moves the items that a patch names to the front.
            let named = (new.iter().filter(|item| !is_directive(item)))
                .map(|item| merge(evaluator, &twin(item, own).unwrap_or_default(), item, key));
            let others = own.iter().filter(|item| twin(item, new).is_none()).cloned();
            Node::List(named.filter(|item| !item.is_null()).chain(others).collect())
        }
        _ => patch.clone(),
    }
}

/// One operation of RFC 6902. One that does not fit the object changes nothing.
pub(super) fn operate(evaluator: &mut Evaluator, object: &Node, operation: &Node) -> Node {
    let pointer = |key: &str| -> Vec<String> {
        let steps = operation.str_at(&[key]).split('/').skip(1).take(MAX_POINTER);
        steps.map(|step| step.replace("~1", "/").replace("~0", "~")).collect()
    };
    let (to, from, value) = (pointer("path"), pointer("from"), operation.at(&["value"]));
    let source = || from.iter().try_fold(object, |node, step| child(node, step));
    let changed = match operation.str_at(&["op"]) {
        "add" => change(evaluator, object, &to, Change::Add(value)),
        "replace" => change(evaluator, object, &to, Change::Replace(value)),
        "remove" => change(evaluator, object, &to, Change::Remove),
        "copy" => source().and_then(|value| change(evaluator, object, &to, Change::Add(value))),
        "move" => (source().zip(change(evaluator, object, &from, Change::Remove)))
            .and_then(|(value, rest)| change(evaluator, &rest, &to, Change::Add(value))),
        _ => None,
    };
    changed.unwrap_or_else(|| object.clone())
}

#[derive(Clone, Copy)]
enum Change<'n> {
    Add(&'n Node),
    Replace(&'n Node),
    Remove,
}

fn child<'n>(node: &'n Node, step: &str) -> Option<&'n Node> {
    node.entry(step).map(|(_, value)| value).or_else(|| node.items().get(step.parse::<usize>().ok()?))
}

fn change(evaluator: &mut Evaluator, node: &Node, pointer: &[String], what: Change) -> Option<Node> {
    let (step, rest) = pointer.split_first()?;
    evaluator.spend(1 + node.items().len() + node.entries().len()).then_some(())?;
    let (new, inserts) = match what {
        _ if !rest.is_empty() => (Some(change(evaluator, child(node, step)?, rest, what)?), false),
        Change::Add(value) => (Some(value.clone()), true),
        Change::Replace(value) => (Some(value.clone()), false),
        Change::Remove => (None, false),
    };
    match node {
        Node::List(items) => {
            let at = if step == "-" { items.len() } else { step.parse().ok()? };
            let (before, after) = (items.get(..at)?, items.get(at.checked_add(usize::from(!inserts))?..)?);
            Some(Node::List(before.iter().cloned().chain(new).chain(after.iter().cloned()).collect()))
        }
        Node::Map(entries) => {
            let mut entries = entries.to_vec();
            match (entries.iter().rposition(|(key, _)| key == step.as_str()), new) {
                (Some(at), Some(new)) => entries[at].1 = new,
                (Some(at), None) => drop(entries.remove(at)),
                (None, new) => entries.push((Text::from(step.as_str()), new?)),
            }
            Some(Node::Map(entries.into()))
        }
        _ => None,
    }
}
