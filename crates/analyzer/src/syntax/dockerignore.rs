//! `.dockerignore`: patterns anchored at the context, where the last match wins.

use crate::source::{Text, path, pattern};

#[derive(Debug, Default)]
pub(crate) struct Dockerignore {
    patterns: Vec<Pattern>,
}

#[derive(Debug)]
struct Pattern {
    parts: Vec<String>,
    lets_in: bool,
}

pub(crate) fn parse(text: &Text) -> Dockerignore {
    let lines = text.as_str().lines().filter(|line| !line.starts_with('#')).map(str::trim);
    let patterns = lines.filter(|line| !line.is_empty()).map(|line| {
        let body = line.strip_prefix('!').map_or(line, str::trim);
        let cleaned = path::join("", body.trim_start_matches('/'));
        // `**.md` means the same as `**/*.md`.
        let parts = cleaned.split('/').flat_map(|part| match part.strip_prefix("**") {
            Some(rest) if !rest.is_empty() => vec!["**".to_owned(), format!("*{rest}")],
            _ => vec![part.to_owned()],
        });
        Pattern { parts: parts.collect(), lets_in: line.starts_with('!') }
    });
    Dockerignore { patterns: patterns.collect() }
}

impl Dockerignore {
    pub(crate) fn has_exceptions(&self) -> bool {
        self.patterns.iter().any(|pattern| pattern.lets_in)
    }

    /// Whether a path, relative to the context, is kept out. A pattern for a folder covers its contents.
    pub(crate) fn excludes(&self, relative: &str) -> bool {
        let applies = |candidate: &&Pattern| {
            let mut names = relative.split('/').filter(|name| !name.is_empty());
            if candidate.parts.iter().any(|part| part == "**") {
                // Each of its other parts must match a name, in that order.
                return candidate
                    .parts
                    .iter()
                    .all(|part| part == "**" || names.any(|name| pattern::matches(part, name)))
                    && path::ancestors(relative)
                        .any(|above| !above.is_empty() && pattern::matches_path(&candidate.parts, above));
            }
            candidate.parts.iter().all(|part| names.next().is_some_and(|name| pattern::matches(part, name)))
        };
        self.patterns.iter().rev().find(applies).is_some_and(|last| !last.lets_in)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_are_anchored_and_the_last_wins() {
        let ignore = parse(&"# note\n.*\n!.cargo\n*.toml\n/build/\n**/*.log\n".into());
        for excluded in [".git/config", "a.toml", "build/x/y", "a/b/c.log"] {
            assert!(ignore.excludes(excluded), "{excluded}");
        }
        for included in [".cargo/config.toml", "src/a.toml", "src/build", ""] {
            assert!(!ignore.excludes(included), "{included}");
        }
    }
}
