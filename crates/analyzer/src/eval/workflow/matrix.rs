//! The combinations of a job's matrix.

use super::expression::{self, resolve};
use crate::source::Text;
use crate::syntax::yaml::Node;

/// GitHub's own limit.
const MAX_COMBINATIONS: usize = 256;

type Combination = Vec<(Text, Node)>;

fn agrees(combination: &[(Text, Node)], (key, value): &(Text, Node)) -> Option<bool> {
    let (_, own) = combination.iter().rfind(|(own, _)| own == key.as_str())?;
    let same_text =
        |ours: &Node, theirs: &Node| ours.text().map(Text::as_str) == theirs.text().map(Text::as_str);
    Some(
        same_text(own, value)
            && value.entries().iter().all(|(key, part)| same_text(own.at(&[key.as_str()]), part))
            && own.items().iter().zip(value.items()).all(|(ours, theirs)| same_text(ours, theirs)),
    )
}

/// One `matrix` context for each. A matrix that is computed at run time is one unknown combination.
pub(super) fn combinations(matrix: &Node, contexts: &Node) -> Vec<Node> {
    let matrix = resolve(matrix, contexts);
    let is_special = |key: &Text| matches!(key.as_str(), "include" | "exclude");
    let axes: Vec<&(Text, Node)> = matrix.entries().iter().filter(|(key, _)| !is_special(key)).collect();
    let listed = |key: &str| resolve(matrix.at(&[key]), contexts);
    if matrix.text().or(listed("include").text()).is_some() {
        return vec![expression::unknown(matrix.span(), "matrix")];
    }
    let mut all: Vec<Combination> = vec![Vec::new()];
    for (key, values) in &axes {
        let values = resolve(values, contexts);
        let extend = |base: &Combination| {
            values
                .one_or_many()
                .iter()
                .take(MAX_COMBINATIONS)
                .map(|value| [&base[..], &[(key.clone(), resolve(value, contexts))]].concat())
                .collect::<Vec<_>>()
        };
        all = all.iter().flat_map(extend).take(MAX_COMBINATIONS).collect();
    }
    for excluded in listed("exclude").items() {
        all.retain(|combination| {
            !excluded.entries().iter().all(|entry| agrees(combination, entry) == Some(true))
        });
    }
    let included = listed("include");
    all.retain(|_| !axes.is_empty() || included.items().is_empty());
    let original = all.len();
    for extra in included.items().iter().take(MAX_COMBINATIONS) {
        let extra: Combination =
            extra.entries().iter().map(|(key, value)| (key.clone(), resolve(value, contexts))).collect();
        let mut fits = all[..original]
            .iter_mut()
            .filter(|own| extra.iter().all(|entry| agrees(&own[..axes.len()], entry) != Some(false)))
            .peekable();
        match fits.peek() {
            Some(_) => fits.for_each(|combination| combination.extend(extra.iter().cloned())),
            None => all.push(extra),
        }
    }
    all.into_iter().map(|combination| Node::Map(combination.into())).collect()
}
