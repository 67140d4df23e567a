//! Shell patterns. Scripts build them on the fly and use each once, so nothing is compiled.

pub(crate) fn has_wildcard(pattern: &str) -> bool {
    let mut escaped = false;
    pattern.char_indices().any(|(at, character)| {
        let wild =
            !escaped && (matches!(character, '*' | '?') || character == '[' && pattern[at..].contains(']'));
        escaped = !escaped && character == '\\';
        wild
    })
}

/// What every match starts with.
pub(crate) fn fixed_start(pattern: &str) -> &str {
    pattern.split(['*', '?', '[', '\\']).next().unwrap_or_default()
}

pub(crate) fn escape(literal: &str, into: &mut String) {
    for character in literal.chars() {
        if matches!(character, '*' | '?' | '[' | ']' | '(' | '\\') {
            into.push('\\');
        }
        into.push(character);
    }
}

pub(crate) fn unescape(pattern: &str) -> String {
    let mut characters = pattern.chars();
    std::iter::from_fn(|| {
        characters.next().map(|c| if c == '\\' { characters.next().unwrap_or(c) } else { c })
    })
    .collect()
}

/// `fnmatch`: `*`, `?`, brackets and backslashes. A `*` also matches `/`.
pub(crate) fn matches(mut pattern: &str, mut text: &str) -> bool {
    let mut retry: Option<(&str, &str)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            retry = Some((rest, text));
            continue;
        }
        let mut characters = text.chars();
        let Some(character) = characters.next() else { return pattern.is_empty() };
        if let Some(rest) = match_one(pattern, character) {
            (pattern, text) = (rest, characters.as_str());
            continue;
        }
        let Some((after_star, from)) = retry else { return false };
        let mut skipped = from.chars();
        skipped.next();
        (pattern, text) = (after_star, skipped.as_str());
        retry = Some((pattern, text));
    }
}

/// Matches folder by folder, with `**` for any number of them.
pub(crate) fn matches_path(pattern: &[String], path: &str) -> bool {
    let mut reached = vec![false; pattern.len() + 1];
    reached[0] = true;
    let skip_stars = |reached: &mut [bool]| {
        for (index, part) in pattern.iter().enumerate() {
            reached[index + 1] |= reached[index] && part == "**";
        }
    };
    for name in path.split('/') {
        skip_stars(&mut reached);
        let mut next = vec![false; reached.len()];
        for (index, part) in pattern.iter().enumerate().filter(|&(index, _)| reached[index]) {
            next[index] |= part == "**";
            next[index + 1] |= matches(part, name);
        }
        reached = next;
    }
    reached[pattern.len()]
}

fn match_one(pattern: &str, character: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let found = match rest.next()? {
        '?' => true,
        '\\' => rest.next().unwrap_or('\\') == character,
        '[' => match bracket(rest.as_str(), character) {
            Some((found, after)) => return found.then_some(after),
            None => character == '[',
        },
        literal => literal == character,
    };
    found.then_some(rest.as_str())
}

fn bracket(pattern: &str, character: char) -> Option<(bool, &str)> {
    let body = pattern.strip_prefix(['!', '^']).unwrap_or(pattern);
    let negated = body.len() != pattern.len();
    let (mut rest, mut found) = (body, false);
    loop {
        if let Some(after) = rest.strip_prefix(']').filter(|_| rest.len() != body.len()) {
            return Some((found != negated, after));
        }
        if let Some((class, after)) = rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
            found |= in_class(class, character);
            rest = after;
            continue;
        }
        let mut characters = rest.chars();
        let mut low = characters.next()?;
        if low == '\\' {
            low = characters.next()?;
        }
        let mut high = low;
        if characters.as_str().starts_with('-') && !characters.as_str().starts_with("-]") {
            high = characters.nth(1)?;
        }
        found |= (low..=high).contains(&character);
        rest = characters.as_str();
    }
}

pub(crate) fn in_class(class: &str, character: char) -> bool {
    match class {
        "alpha" => character.is_alphabetic(),
        "alnum" => character.is_alphanumeric(),
        "digit" => character.is_ascii_digit(),
        "xdigit" => character.is_ascii_hexdigit(),
        "lower" => character.is_lowercase(),
        "upper" => character.is_uppercase(),
        "space" => character.is_whitespace(),
        "blank" => matches!(character, ' ' | '\t'),
        "punct" => character.is_ascii_punctuation(),
        _ => false,
    }
}

/// The characters of a set such as `a-z_`.
pub(crate) fn with_ranges(mut written: &[char]) -> Vec<char> {
    let mut all = Vec::new();
    loop {
        written = match written {
            [low, '-', high, after @ ..] if high.is_ascii() => {
                all.extend(*low..=*high);
                after
            }
            [single, after @ ..] => {
                all.push(*single);
                after
            }
            [] => return all,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards() {
        for (pattern, text) in
            [("i?86", "i686"), ("*.[ch]", "a/b.h"), ("[![:digit:]]*", "x1"), (r"\*", "*"), ("[", "[")]
        {
            assert!(matches(pattern, text), "{pattern}");
        }
        for (pattern, text) in [("a*b", "abc"), ("[a-c]", "d"), (r"\*", "a"), ("?", "")] {
            assert!(!matches(pattern, text), "{pattern}");
        }
    }

    #[test]
    fn double_star_spans_folders() {
        let split = |pattern: &str| pattern.split('/').map(String::from).collect::<Vec<_>>();
        assert!(matches_path(&split("**/*.toml"), "a.toml"));
        assert!(matches_path(&split("**/*.toml"), "x/y/a.toml"));
        assert!(!matches_path(&split("*.toml"), "x/a.toml"));
        assert!(matches_path(&split("x/**"), "x/y/z"));
    }
}
