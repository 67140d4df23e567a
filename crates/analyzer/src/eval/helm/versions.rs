//! `semverCompare`.

/// The numbers of a version, up to the first that is left out or is a wildcard.
fn numbers(version: &str) -> Vec<u64> {
    let core = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    core.split('.').map_while(|part| part.parse().ok()).take(3).collect()
}

/// Pre-release labels are left out of the comparison.
pub(super) fn satisfies(constraint: &str, version: &str) -> Option<bool> {
    let mut have = Some(numbers(version)).filter(|have| !have.is_empty() && !constraint.contains(" - "))?;
    have.resize(3, 0);
    let holds = |operator: &str, bound: &str| {
        let wanted = numbers(bound);
        let order = have[..wanted.len()].cmp(&wanted);
        let shares = |count: usize| {
            order.is_ge() && have.iter().zip(&wanted).take(count).all(|(ours, theirs)| ours == theirs)
        };
        match operator {
            ">" => order.is_gt(),
            ">=" | "=>" => order.is_ge(),
            "<" => order.is_lt(),
            "<=" | "=<" => order.is_le(),
            "!=" => order.is_ne(),
            "~" | "~>" => shares(2),
            "^" => shares(1 + usize::from(wanted.first() == Some(&0))),
            _ => order.is_eq(),
        }
    };
    let all_hold = |terms: &str| {
        let mut words = terms.split([' ', ',']).filter(|word| !word.is_empty());
        let mut next_term = || {
            let word = words.next()?;
            let (operator, bound) =
                word.split_at(word.find(|next| !"<>=!~^".contains(next)).unwrap_or(word.len()));
            Some(holds(operator, if bound.is_empty() { words.next()? } else { bound }))
        };
        std::iter::from_fn(&mut next_term).all(|holds| holds)
    };
    Some(constraint.split("||").any(all_hold))
}
