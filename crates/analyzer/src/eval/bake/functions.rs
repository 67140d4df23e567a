//! Bake's built-in functions. Any other gives an unknown value.

use rustc_hash::FxHashSet;

use super::value::{self, boolean, is_unknown};
use crate::eval::Evaluator;
use crate::source::{Text, regex};
use crate::syntax::yaml::Node;

/// The most that a text's length times its replacement's may be.
const MAX_REPLACED: usize = 1 << 20;

pub(super) fn call(evaluator: &mut Evaluator, name: &str, args: &[Node]) -> Option<Node> {
    let is_given = |value: &&Node| !value.is_null();
    let truths = || args.iter().map(value::truth);
    Some(match (name, args) {
        ("equal", [first, second]) => boolean(value::equals(first, second)?),
        ("notequal", [first, second]) => boolean(!value::equals(first, second)?),
        ("and", _) => boolean(value::settled_by(false, truths())?),
        ("or", _) => boolean(value::settled_by(true, truths())?),
        ("not", [only]) => boolean(!value::truth(only)?),
        ("try" | "coalesce", _) => args.iter().find(is_given).cloned().unwrap_or_default(),
        ("format", [layout, rest @ ..]) => Node::String(format(layout.text()?, rest)?),
        ("formatlist", [layout, rest @ ..]) => {
            let rows = rest.iter().find(|arg| arg.text().is_none()).map_or(1, |list| list.items().len());
            let row = |index: usize| {
                let args: Vec<Node> =
                    rest.iter().map(|arg| arg.items().get(index).unwrap_or(arg).clone()).collect();
                let text = format(layout.text()?, &args)?;
                (evaluator.spend(args.len()) && evaluator.spend_on(&text)).then_some(Node::String(text))
            };
            Node::List((0..rows).map(row).collect::<Option<_>>()?)
        }
        ("join", [glue, lists @ ..]) => {
            Node::String(Text::join(lists.iter().flat_map(value::texts), glue.text()?.known()?))
        }
        ("concat", _) => Node::List(args.iter().flat_map(Node::one_or_many).cloned().collect()),
        ("merge", _) if !args.iter().any(|arg| arg.text().is_some_and(Text::may_hold_flags)) => {
            value::map(args.iter().flat_map(Node::entries).cloned())
        }
        (_, [whole @ (Node::List(_) | Node::Map(_)), rest @ ..]) => of_collection(name, whole, rest)?,
        _ => of_strings(name, &args.iter().map(Node::text).collect::<Option<Vec<_>>>()?)?,
    })
}

fn of_collection(name: &str, whole: &Node, rest: &[Node]) -> Option<Node> {
    let (items, entries) = (whole.items(), whole.entries());
    Some(match (name, rest) {
        ("length", []) if !items.iter().any(is_unknown) => {
            value::number((items.len() + entries.len()) as f64)
        }
        ("zipmap", [values]) => {
            let keys = items.iter().map(|key| key.text().cloned()).collect::<Option<Vec<_>>>()?;
            value::map(keys.into_iter().zip(values.items().iter().cloned()))
        }
        ("sort", []) => {
            let mut sorted = items.to_vec();
            sorted.sort_by(|first, second| first.str_at(&[]).cmp(second.str_at(&[])));
            Node::List(sorted.into())
        }
        ("keys", []) => Node::List(entries.iter().map(|(key, _)| Node::String(key.clone())).collect()),
        ("values", []) => Node::List(entries.iter().map(|(_, member)| member.clone()).collect()),
        ("lookup", [key, default]) => {
            Some(value::part(whole, key.text()?)?).filter(|found| !found.is_null()).unwrap_or(default.clone())
        }
        ("element", [index]) => {
            items[(value::as_number(index)? as i64).checked_rem_euclid(items.len() as i64)? as usize].clone()
        }
        ("contains", [wanted]) => {
            boolean(value::settled_by(true, items.iter().map(|item| value::equals(item, wanted)))?)
        }
        ("compact", []) => Node::List(
            items.iter().filter(|item| item.text().is_some_and(|text| !text.is_empty())).cloned().collect(),
        ),
        ("distinct", []) => {
            let mut seen = FxHashSet::default();
            let is_new = |item: &&Node| {
                item.text().and_then(Text::known).is_none_or(|text| seen.insert(text.to_owned()))
            };
            Node::List(items.iter().filter(is_new).cloned().collect())
        }
        ("flatten", []) => {
            let (mut open, mut flat) = (vec![whole], Vec::new());
            while let Some(next) = open.pop() {
                match next {
                    Node::List(items) => open.extend(items.iter().rev()),
                    _ => flat.push(next.clone()),
                }
            }
            Node::List(flat.into())
        }
        _ => return None,
    })
}

fn of_strings(name: &str, args: &[&Text]) -> Option<Node> {
    Some(Node::String(match (name, args) {
        ("lower", [text]) => text.recased(str::make_ascii_lowercase),
        ("upper", [text]) => text.recased(str::make_ascii_uppercase),
        ("trimspace", [text]) => text.trim(),
        ("chomp", [text]) => text.sub(text.as_str().trim_end_matches(['\r', '\n'])),
        ("trimprefix", [text, start]) => text.strip_prefix(start.known()?).unwrap_or((*text).clone()),
        ("trimsuffix", [text, end]) => {
            text.sub(text.as_str().strip_suffix(end.known()?).unwrap_or(text.as_str()))
        }
        ("replace", [text, old, new]) => text.replace(old.known()?, new),
        ("sanitize", [text]) => {
            let is_foreign = |character: char| !character.is_ascii_alphanumeric() && character != '-';
            text.known()?.replace(is_foreign, "_").as_str().into()
        }
        ("regex_replace", [text, wanted, new]) if text.len().saturating_mul(new.len()) < MAX_REPLACED => {
            let replaced = regex(wanted.known()?)?.replace_all(text.known()?, new.known()?).into_owned();
            if **text == *replaced { (*text).clone() } else { Text::derived(&replaced, text.span()) }
        }
        ("split", [separator, text]) if text.len() < MAX_REPLACED => {
            let parts = text.as_str().split(separator.known().filter(|separator| !separator.is_empty())?);
            return Some(Node::List(parts.map(|part| Node::String(text.sub(part))).collect()));
        }
        _ => return None,
    }))
}

/// Only the verbs that print a value as it is.
fn format(layout: &Text, args: &[Node]) -> Option<Text> {
    let (mut filled, mut rest, mut args) = (Text::default(), layout.as_str(), args.iter());
    while let Some((before, after)) = rest.split_once('%') {
        filled.push(&layout.sub(before));
        let verb;
        (verb, rest) = after.split_at_checked(1)?;
        match verb {
            "%" => filled.push_str(verb),
            "s" | "d" | "v" => filled.push(args.next()?.text()?),
            _ => return None,
        }
    }
    filled.push(&layout.sub(rest));
    Some(filled)
}
