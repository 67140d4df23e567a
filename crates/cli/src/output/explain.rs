//! Each artifact's verdict, the command lines behind it, and where each flag came from.

use std::io::{self, Write};

use fpguard_analyzer::facts::{Artifact, CommandLine, Compile, Runtime};
use fpguard_analyzer::{PassedOver, Text};
use fpguard_rules::Verdict;

use super::{Checked, count, plain, summary};
use crate::workspace::Workspace;

/// Past this many words, a command line shows only its options.
const MAX_WORDS: usize = 60;

pub fn write(all: &[Checked], out: &mut Vec<u8>) -> io::Result<()> {
    for checked in all {
        let workspace = &checked.workspace;
        for (root, artifact, verdict) in checked.artifacts() {
            writeln!(
                out,
                "{}: {}  (root {})",
                verdict.name(),
                plain(&artifact.name),
                plain(&workspace.show(&root.path))
            )?;
            write_artifact(workspace, artifact, out)?;
            writeln!(out)?;
        }
        let top = |skipped: &PassedOver| skipped.path.split_once('/').map(|(folder, _)| folder.to_owned());
        for run in
            checked.report.passed_over.chunk_by(|a, b| a.why == b.why && top(a).is_some() && top(a) == top(b))
        {
            let what = match (run.len(), top(&run[0])) {
                (4.., Some(folder)) => format!("{} files in {}/", run.len(), workspace.show(&folder)),
                _ => run.iter().map(|skipped| workspace.show(&skipped.path)).collect::<Vec<_>>().join(", "),
            };
            writeln!(out, "passed over {}: {}", plain(&what), plain(&run[0].why))?;
        }
    }
    writeln!(out, "{}", summary(all))
}

pub fn write_artifact(workspace: &Workspace, artifact: &Artifact, out: &mut Vec<u8>) -> io::Result<()> {
    let strategy = workspace.settings.strategy;
    for group in groups(artifact) {
        let verdict =
            group.iter().map(|compile| Verdict::of_compile(compile, strategy)).max().unwrap_or(Verdict::Kept);
        let Some(first) = group.iter().find(|compile| Verdict::of_compile(compile, strategy) == verdict)
        else {
            continue;
        };
        let mut sources: Vec<&str> = group.iter().map(|compile| compile.source.as_str()).collect();
        sources.sort_unstable();
        sources.dedup();
        let what = if sources.len() == 1 {
            first.source.clone()
        } else {
            count(sources.len(), &format!("{} file", first.language.name()))
        };
        let place = if first.folder.is_empty() { String::new() } else { format!(" in {}", first.folder) };
        let mut arches: Vec<&str> = group
            .iter()
            .flat_map(|compile| {
                compile.code.iter().filter(|code| Verdict::of_code(compile, code, strategy) == verdict)
            })
            .map(|code| code.arch.name())
            .collect();
        arches.sort_unstable();
        arches.dedup();
        let only = if arches.len() < workspace.settings.arches.len() {
            format!(", on {}", arches.join(" and "))
        } else {
            String::new()
        };
        write_step(workspace, verdict.name(), &format!("{what}{place}{only}"), &first.command, out)?;
    }
    let mut seen = Vec::new();
    let mut is_new = |command: &CommandLine| {
        !seen.contains(&command.at) && {
            seen.push(command.at);
            true
        }
    };
    for launch in artifact.launches.iter().filter(|launch| is_new(&launch.command)) {
        let runtime = if launch.runtime == Runtime::Jvm { "a JVM" } else { "Node" };
        write_step(
            workspace,
            Verdict::of_launch(launch, strategy).name(),
            &format!("starts {runtime}"),
            &launch.command,
            out,
        )?;
    }
    for strip in artifact
        .strips
        .iter()
        .filter(|strip| strip.symbols.is_some() || strip.unwind_tables.is_some())
        .filter(|strip| is_new(&strip.command))
    {
        let lost = if strip.unwind_tables.is_some() { "unwind tables" } else { "symbols" };
        write_step(workspace, "strips", &format!("{lost} from {}", strip.binary), &strip.command, out)?;
    }
    let mut gaps: Vec<String> = artifact
        .gaps
        .iter()
        .map(|gap| {
            format!(
                "  unknown  {}  ({})",
                plain(&gap.what),
                workspace.position(gap.span.unwrap_or(artifact.at))
            )
        })
        .collect();
    gaps.sort();
    gaps.dedup();
    gaps.iter().try_for_each(|line| writeln!(out, "{line}"))
}

/// The compiles that differ in nothing that bears on stacks.
fn groups<'a>(artifact: &'a Artifact) -> Vec<Vec<&'a Compile>> {
    let key = |compile: &'a Compile| {
        let flags: Vec<_> =
            compile.command.relevant.iter().map(|flag| (flag.as_str(), flag.span())).collect();
        (&compile.folder, compile.language, flags)
    };
    let (mut keys, mut groups): (Vec<_>, Vec<Vec<&Compile>>) = Default::default();
    for compile in &artifact.compiles {
        let key = key(compile);
        match keys.iter().position(|known| *known == key) {
            Some(index) => groups[index].push(compile),
            None => {
                keys.push(key);
                groups.push(vec![compile]);
            }
        }
    }
    groups
}

fn write_step(
    workspace: &Workspace,
    verdict: &str,
    title: &str,
    command: &CommandLine,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    writeln!(out, "  {verdict:<8} {}  ({})", plain(title), workspace.position(command.at))?;
    let variables = command.variables.iter().map(|(name, value)| format!("{name}={}", quoted(value)));
    let is_shown = |&(index, word): &(usize, &Text)| index < MAX_WORDS || word.as_str().starts_with('-');
    let mut words: Vec<String> = variables
        .chain(command.words.iter().enumerate().filter(is_shown).map(|(_, word)| quoted(word)))
        .collect();
    let left_out = command.words.len() + command.variables.len() - words.len();
    words.extend((left_out > 0).then(|| format!("({} not shown)", count(left_out, "file"))));
    writeln!(out, "           $ {}", plain(&words.join(" ")))?;
    let width = command.relevant.iter().map(|flag| flag.to_string().len().min(40)).max().unwrap_or(0);
    for flag in &command.relevant {
        let origin =
            flag.span().map_or("the tool's default".to_owned(), |span| workspace.position(span).to_string());
        writeln!(out, "           {:<width$}  from {origin}", plain(&flag.to_string()))?;
    }
    Ok(())
}

fn quoted(word: &Text) -> String {
    let word = word.to_string();
    if word.is_empty() || word.contains([' ', '"', '\'', ';', '(']) {
        format!("'{}'", word.replace('\'', r"'\''"))
    } else {
        word
    }
}
