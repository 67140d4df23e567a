//! The head of a Go file: its build constraint, package, imports and `#cgo` lines.

use crate::source::{Span, Text};

#[derive(Debug, Default)]
pub(crate) struct GoFile {
    pub constraint: Option<String>,
    pub is_main: bool,
    pub imports: Vec<String>,
    /// The `"C"` of `import "C"`.
    pub c_import: Option<Span>,
    /// What follows each `#cgo`.
    pub directives: Vec<Text>,
}

pub(crate) fn parse(text: &Text) -> GoFile {
    let (mut file, mut in_comment, mut in_imports) = (GoFile::default(), false, false);
    // Lines of the older form count only above the package, and before a blank line.
    let (mut old_lines, mut counted, mut is_past_package) = (Vec::new(), 0, false);
    // The `#cgo` lines of the comment that has just ended. They count only right above `import "C"`.
    let mut preamble = Vec::new();
    for line in text.as_str().lines().map(str::trim) {
        if line.is_empty() && !in_comment {
            preamble.clear();
        }
        let comment = line
            .strip_prefix("//")
            .or(line.strip_prefix("/*"))
            .filter(|_| !in_comment)
            .unwrap_or(line)
            .trim_start();
        if in_comment || line.starts_with("//") || line.starts_with("/*") {
            let directive = comment.strip_prefix("#cgo").filter(|rest| rest.starts_with([' ', '\t']));
            preamble.extend(directive.map(|rest| text.sub(rest.trim_end_matches("*/"))));
            file.constraint = file.constraint.or(line.strip_prefix("//go:build ").map(str::to_owned));
            old_lines.extend(line.strip_prefix("// +build "));
            in_comment = (in_comment || line.starts_with("/*")) && !line.contains("*/");
        } else if let Some(package) = line.strip_prefix("package ") {
            is_past_package = true;
            file.is_main = package.split_whitespace().next() == Some("main");
        } else if in_imports || line.starts_with("import") {
            in_imports = (in_imports || line.contains('('))
                && !line.split("//").next().is_some_and(|code| code.contains(')'));
            match line.split('"').nth(1) {
                Some(name @ "C") => {
                    file.c_import = text.sub(name).span();
                    file.directives.append(&mut preamble);
                }
                name => file.imports.extend(name.map(str::to_owned)),
            }
        } else if !line.is_empty() {
            break;
        } else if !is_past_package {
            counted = old_lines.len();
        }
    }
    old_lines.truncate(counted);
    if file.constraint.is_none() && !old_lines.is_empty() {
        // In the older form a blank means "or", a comma "and", and all lines must hold.
        let as_expression = |line: &str| {
            format!("({})", line.split_whitespace().collect::<Vec<_>>().join("||").replace(',', "&&"))
        };
        file.constraint = Some(old_lines.into_iter().map(as_expression).collect::<Vec<_>>().join("&&"));
    }
    file
}

/// What a `go.mod` calls its module.
pub(crate) fn module_path(manifest: &str) -> Option<&str> {
    let name = manifest.lines().find_map(|line| line.strip_prefix("module")?.split_whitespace().next())?;
    Some(name.trim_matches('"'))
}

/// Evaluates a `//go:build` expression.
pub(crate) fn holds(constraint: &str, is_set: &dyn Fn(&str) -> bool) -> bool {
    let spaced = constraint
        .replace('(', " ( ")
        .replace(')', " ) ")
        .replace('!', " ! ")
        .replace("&&", " ")
        .replace("||", " || ");
    any(&mut spaced.split_whitespace(), is_set, 0)
}

fn any(tokens: &mut std::str::SplitWhitespace, is_set: &dyn Fn(&str) -> bool, depth: usize) -> bool {
    let (mut earlier, mut all, mut negated) = (false, true, false);
    while let Some(token) = tokens.next().filter(|token| *token != ")" && depth < super::MAX_NESTING) {
        match token {
            "||" => (earlier, all) = (earlier || all, true),
            "!" => negated = !negated,
            "(" => all &= any(tokens, is_set, depth + 1) != std::mem::take(&mut negated),
            tag => all &= is_set(tag) != std::mem::take(&mut negated),
        }
    }
    earlier || all
}
