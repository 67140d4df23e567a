//! What `verify` found, in each format.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use fpguard_binary::facts::{BpfProgram, Content, Libc, Program, Sframe, Share};
use fpguard_rules::Flaw;
use serde_json::{Value, json};

use super::{count, found, github, plain, sarif, seen, uri_path};
use crate::args::Format;
use crate::baseline::Key;
use crate::verify::Judged;

fn flaws(all: &[Judged]) -> impl Iterator<Item = (&Judged, &Flaw)> {
    all.iter().flat_map(|judged| judged.verified.findings.iter().map(move |flaw| (judged, flaw)))
}

/// With the file inside an image that it is about.
fn message(judged: &Judged, flaw: &Flaw) -> String {
    judged
        .inspected
        .member
        .as_ref()
        .map_or(flaw.message.clone(), |member| format!("{member}: {}", flaw.message))
}

pub fn summary(all: &[Judged]) -> String {
    let files: BTreeSet<String> = all.iter().map(Judged::name).collect();
    let has_bpf = all
        .iter()
        .any(|judged| matches!(&judged.inspected.content, Content::Bpf(programs) if !programs.is_empty()));
    let verdicts = seen(all.iter().filter_map(|judged| judged.verified.verdict), has_bpf);
    format!(
        "{} read, {verdicts}. {}.",
        count(files.len(), "file"),
        found(flaws(all).map(|(_, flaw)| flaw.severity))
    )
}

pub fn write(all: &[Judged], format: Format, out: &mut Vec<u8>) -> io::Result<()> {
    match format {
        Format::Text => all.iter().try_for_each(|judged| write_text(judged, out)),
        Format::Concise => flaws(all).try_for_each(|(judged, flaw)| {
            writeln!(
                out,
                "{}: {}[{}]: {}",
                plain(&judged.name()),
                flaw.severity.name(),
                flaw.rule,
                plain(&flaw.message)
            )
        }),
        Format::Github => flaws(all).try_for_each(|(judged, flaw)| {
            github::annotate(
                flaw.severity,
                &judged.inspected.file,
                (1, 1),
                flaw.rule,
                &message(judged, flaw),
                out,
            )
        }),
        Format::Json => writeln!(out, "{:#}", document(all)),
        Format::Sarif => {
            let mut repeats = BTreeMap::new();
            let result = |(judged, flaw): (&Judged, &Flaw)| {
                let key = Key { path: judged.name(), rule: flaw.rule.to_owned(), text: String::new() };
                let location = json!({ "physicalLocation": { "artifactLocation": { "uri": uri_path(&judged.inspected.file) } } });
                sarif::result(key, flaw.severity, &message(judged, flaw), location, &mut repeats)
            };
            sarif::write_run(flaws(all).map(result).collect(), &summary(all), out)
        }
    }
}

fn write_text(judged: &Judged, out: &mut Vec<u8>) -> io::Result<()> {
    let lead = judged.verified.verdict.map(|verdict| format!("{}: ", verdict.name())).unwrap_or_default();
    writeln!(out, "\x1b[1m{lead}{}\x1b[0m", plain(&judged.name()))?;
    let rows = match &judged.inspected.content {
        Content::Program(program) => rows(program),
        Content::Bpf(programs) if programs.is_empty() => {
            vec![("BPF", "no program runs on a perf event".to_owned())]
        }
        Content::Bpf(programs) => programs.iter().map(|program| ("BPF", path(program))).collect(),
        _ => Vec::new(),
    };
    rows.iter().try_for_each(|(label, value)| writeln!(out, "  {label:<15}{}", plain(value)))?;
    judged.verified.findings.iter().try_for_each(|flaw| {
        writeln!(out, "  \x1b[1m{}[{}]\x1b[0m: {}", flaw.severity.name(), flaw.rule, plain(&flaw.message))
    })?;
    writeln!(out)
}

fn libc_name(libc: Libc) -> &'static str {
    if libc == Libc::Musl { "musl" } else { "glibc" }
}

fn rows(program: &Program) -> Vec<(&'static str, String)> {
    let share = |share: Share| format!("{} of {} ({:.1}%)", share.part, share.whole, share.percent());
    let names = [
        Some(if program.has_symbols { "a symbol table" } else { "no symbol table" }.to_owned()),
        program.build_id.as_ref().map(|id| format!("build ID {id}")),
        program.debug_link.as_ref().map(|link| format!("debug link {link}")),
        (program.uncompressed_dwarf_bytes > 0).then(|| {
            format!("{} KiB of uncompressed DWARF", program.uncompressed_dwarf_bytes.div_ceil(1024))
        }),
    ];
    let sframe = program.sframe.as_ref().map(|sframe| match sframe {
        Sframe::Usable { version, functions } => {
            format!("version {version}, for {} functions", share(*functions))
        }
        Sframe::Useless(why) => format!("useless: {why}"),
    });
    let rows = [
        ("built for", Some(format!("{}, {}", program.arch, program.libc.map_or("no libc", libc_name)))),
        ("frames", Some(format!("in {} functions that make calls", share(program.frames)))),
        ("unwind tables", Some(format!("for {:.1}% of the code", program.unwind_tables.percent()))),
        ("sframe", sframe),
        ("names", Some(names.into_iter().flatten().collect::<Vec<_>>().join(", "))),
    ];
    rows.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

fn path(program: &BpfProgram) -> String {
    let length = program.longest_path.map_or("not known".to_owned(), |length| {
        format!("{}{length} instructions", if program.has_loops { "at most " } else { "" })
    });
    format!(
        "{}: the longest path is {length}{}",
        program.name,
        if program.has_tail_calls { ", without its tail calls" } else { "" }
    )
}

fn document(all: &[Judged]) -> Value {
    let finding = |(judged, flaw): (&Judged, &Flaw)| {
        json!({
            "rule": flaw.rule, "severity": flaw.severity.name(), "message": message(judged, flaw),
            "path": judged.inspected.file, "member": judged.inspected.member, "line": 1, "column": 1, "trace": [], "fix": null,
        })
    };
    let artifact = |judged: &Judged| {
        let facts = if let Content::Program(program) = &judged.inspected.content {
            facts(program)
        } else {
            Value::Null
        };
        let name = judged.inspected.member.as_ref().unwrap_or(&judged.inspected.file);
        Some(
            json!({ "name": name, "root": judged.inspected.file, "verdict": judged.verified.verdict?.name(), "facts": facts }),
        )
    };
    let programs = all.iter().flat_map(|judged| {
        if let Content::Bpf(programs) = &judged.inspected.content {
            programs.iter().map(|program| (judged.name(), program)).collect()
        } else {
            Vec::new()
        }
    });
    let program = |(path, program): (String, &BpfProgram)| json!({ "name": program.name, "path": path, "longest_path": program.longest_path, "is_upper_bound": program.has_loops, "has_tail_calls": program.has_tail_calls });
    json!({
        "version": 1,
        "files": all.len(),
        "findings": flaws(all).map(finding).collect::<Vec<_>>(),
        "artifacts": all.iter().filter_map(artifact).collect::<Vec<_>>(),
        "bpf_programs": programs.map(program).collect::<Vec<_>>(),
    })
}

fn facts(program: &Program) -> Value {
    let share = |share: Share| json!({ "part": share.part, "whole": share.whole });
    let sframe = program.sframe.as_ref().map(|sframe| match sframe {
        Sframe::Usable { version, functions } => {
            json!({ "version": version, "functions": share(*functions) })
        }
        Sframe::Useless(why) => json!({ "useless": why }),
    });
    json!({
        "arch": program.arch,
        "libc": program.libc.map(libc_name),
        "frames": share(program.frames),
        "groups": program.groups.iter().map(|group| json!({ "name": group.name, "frames": share(group.frames) })).collect::<Vec<_>>(),
        "unwind_tables": share(program.unwind_tables),
        "sframe": sframe,
        "symbols": program.has_symbols,
        "build_id": program.build_id,
        "debug_link": program.debug_link,
        "uncompressed_dwarf_bytes": program.uncompressed_dwarf_bytes,
    })
}
