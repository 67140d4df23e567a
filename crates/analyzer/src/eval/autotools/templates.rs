//! Turns `Makefile.am` and `Makefile.in` into makefiles.

use std::collections::{BTreeMap, BTreeSet};

use crate::eval::Evaluator;
use crate::source::{Text, path};
use crate::syntax::identifier_length;

const PRIMARIES: &[&str] = &["_PROGRAMS", "_LIBRARIES", "_LTLIBRARIES"];
const MAX_INCLUDE_DEPTH: usize = 16;

type Values<'v> = BTreeMap<&'v str, Text>;

pub(super) fn fill(evaluator: &mut Evaluator, template: &str, top: &str, values: &Values) -> Option<Text> {
    let source = format!("{}.am", template.trim_end_matches(".in"));
    let Some(body) = automake(evaluator, &source, path::parent(template), top, 0) else {
        return Some(substitute(&evaluator.read(template)?.text(), values));
    };
    let assigned =
        body.as_str().lines().map(|line| &line.trim_start()[..identifier_length(line.trim_start())]);
    let is_built = |name: &&str| {
        PRIMARIES.iter().any(|primary| name.ends_with(primary))
            && !name.starts_with("check_")
            && !name.starts_with("EXTRA_")
    };
    let built: BTreeSet<&str> = assigned.filter(is_built).collect();
    let mut makefile = Text::join(
        values.iter().map(|(name, value)| {
            Text::join([&format!("{name} = ").as_str().into(), value, &"\n".into()], "")
        }),
        "",
    );
    makefile.push(&substitute(&body, values));
    makefile.push_str("\nam_source_prefix = $(filter-out ./,$(srcdir)/)\nam_built =");
    built.iter().for_each(|name| makefile.push_str(&format!(" $({name})")));
    makefile.push_str("\nam_installed =");
    built
        .iter()
        .filter(|name| !name.starts_with("noinst_"))
        .for_each(|name| makefile.push_str(&format!(" {name}")));
    makefile.push_str(include_str!("automake.mk"));
    Some(makefile)
}

/// The file with its includes in place, and its conditionals in make's own form.
fn automake(evaluator: &mut Evaluator, place: &str, own: &str, top: &str, depth: usize) -> Option<Text> {
    let content = evaluator.read(place).filter(|_| depth < MAX_INCLUDE_DEPTH)?;
    content.file().into_iter().for_each(|file| evaluator.reach(file.id));
    let relative = path::below(own, path::parent(place)).filter(|folder| !folder.is_empty()).unwrap_or(".");
    let canonical = Text::from(relative.replace(['/', '-', '.'], "_").as_str());
    let text = [
        ("%reldir%", relative.into()),
        ("%D%", relative.into()),
        ("%canon_reldir%", canonical.clone()),
        ("%C%", canonical),
    ]
    .iter()
    .fold(content.text(), |text, (name, value)| text.replace(name, value));
    let convert = |line: Text| match line.as_str().split_whitespace().collect::<Vec<_>>()[..] {
        _ if line.as_str().starts_with([' ', '\t']) => line,
        ["if", condition, ..] => format!(
            "if{}eq ($(AM_IF_{}),yes)",
            if condition.starts_with('!') { "n" } else { "" },
            condition.trim_start_matches('!')
        )
        .as_str()
        .into(),
        [keyword @ ("else" | "endif"), ..] => keyword.into(),
        // Macros write these, with rules for coverage and documentation.
        ["include", file] if path::name(file).starts_with("aminclude") => Text::default(),
        ["include", file] => {
            let file = path::join(own, &file.replace("$(top_srcdir)", top).replace("$(srcdir)", own));
            automake(evaluator, &file, own, top, depth + 1).unwrap_or(line)
        }
        _ => line,
    };
    let lines = text.lines().filter(|line| !line.as_str().trim_start().starts_with("##"));
    // Automake forgives blanks after a backslash.
    Some(Text::join(lines.map(|line| line.sub(line.as_str().trim_end())).map(convert), "\n"))
}

/// Fills in each `@NAME@`. One that nothing sets comes from a macro that is not modelled, and is left empty.
fn substitute(text: &Text, values: &Values) -> Text {
    let (mut filled, mut done) = (Text::default(), 0);
    for (at, _) in text.as_str().match_indices('@') {
        let rest = &text.as_str()[at + 1..];
        let name = &rest[..identifier_length(rest)];
        if at >= done
            && !name.is_empty()
            && rest[name.len()..].starts_with('@')
            && filled.len() < crate::source::MAX_TEXT_BYTES
        {
            filled.push_slice(text, done..at);
            filled.push(&values.get(name).cloned().unwrap_or_default());
            done = at + name.len() + 2;
        }
    }
    filled.push_slice(text, done..);
    filled
}
