//! Sorts functions by where they come from, so that a bundled library stands out.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::frames::Frame;
use super::functions::Function;
use crate::facts::{Group, Language, Program, Share};

/// Rust ships these built, with frame pointers.
const PREBUILT_CRATES: &[&str] = &[
    "__rustc",
    "addr2line",
    "adler",
    "adler2",
    "alloc",
    "compiler_builtins",
    "core",
    "gimli",
    "hashbrown",
    "memchr",
    "miniz_oxide",
    "object",
    "panic_abort",
    "panic_unwind",
    "rustc_demangle",
    "std",
];
const MAX_GROUPS: usize = 64;

/// `callers` are the functions that make calls, in order.
pub(super) fn tally(callers: &[(&Function, Frame)], program: &mut Program) {
    let mut groups: HashMap<(&str, &str), (Share, Language)> = HashMap::new();
    let (mut previous_file, mut next_static) = (None, 0);
    for (index, &(function, frame)) in callers.iter().enumerate() {
        let has_frame = frame != Frame::Absent;
        next_static = (next_static.max(index)..callers.len())
            .find(|&later| callers[later].0.file.is_some())
            .unwrap_or(callers.len());
        previous_file = function.file.or(previous_file);
        // A global function between two static ones of a file is from that file too.
        let file = previous_file
            .filter(|_| callers.get(next_static).is_some_and(|(next, _)| next.file == previous_file));
        let (name, language) = origin(function, file, program.language);
        let group = groups.entry(name).or_insert((Share::default(), language));
        group.0.add(1, has_frame);
        program.frames.add(1, has_frame);
        let is_prebuilt = has_frame
            && program.language == Language::Rust
            && (PREBUILT_CRATES.contains(&name.0)
                || name.0.starts_with("rust")
                || name.0.starts_with("__rust"));
        if language != Language::Go && !is_prebuilt && frame != Frame::Forced {
            program.own_frames.add(1, has_frame);
        }
    }
    let lacking = groups
        .into_iter()
        .filter(|(_, (frames, language))| frames.part < frames.whole && *language != Language::Go);
    program.groups = lacking
        .map(|((name, ending), (frames, language))| Group {
            name: format!("{name}{ending}"),
            frames,
            language,
        })
        .collect();
    program
        .groups
        .sort_by_cached_key(|group| (Reverse(group.frames.whole - group.frames.part), group.name.clone()));
    program.groups.truncate(MAX_GROUPS);
}

/// The group's name in two parts, and its language.
fn origin<'d>(
    function: &Function<'d>,
    file: Option<&'d str>,
    language: Language,
) -> ((&'d str, &'static str), Language) {
    let native = if language == Language::Rust { language } else { Language::C };
    let Some(name) = function.name else { return (("functions with no name", ""), native) };
    let is_rust = name.starts_with("_R")
        || name
            .strip_suffix('E')
            .is_some_and(|rest| rest.len() > 19 && rest.as_bytes()[rest.len() - 19..].starts_with(b"17h"))
        || name.contains("E.llvm.");
    match (namespace(name), file.filter(|file| !file.contains("-cgu."))) {
        _ if function.is_go => (("Go", ""), Language::Go),
        (Some(krate), _) if is_rust => ((krate, "::*"), Language::Rust),
        (Some(namespace), None) => ((namespace, "::*"), Language::C),
        (_, Some(file)) => ((file, ""), Language::C),
        (None, None) if name == "main" => ((name, ""), native),
        (None, None) => {
            let lead = name.len() - name.trim_start_matches('_').len();
            let is_break = |&at: &usize| {
                name.as_bytes()[at] == b'_'
                    || name.as_bytes()[at].is_ascii_uppercase()
                        && name.as_bytes()[at - 1].is_ascii_lowercase()
            };
            ((lead + 1..name.len()).find(is_break).map_or((name, ""), |end| (&name[..end], "*")), Language::C)
        }
    }
}

/// The first name in a mangled C++ or Rust symbol.
fn namespace(symbol: &str) -> Option<&str> {
    let rest = match symbol.strip_prefix("_R") {
        // In Rust's newer scheme, a crate's name follows `Cs`, a hash and `_`.
        Some(path) => path.split_once("Cs")?.1.split_once('_')?.1,
        None => symbol.strip_prefix("_ZN")?.trim_start_matches(['K', 'V']),
    };
    if rest.starts_with('S') {
        return Some("std");
    }
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    let start = digits + usize::from(symbol.starts_with("_R") && rest[digits..].starts_with('_'));
    let name = rest.get(start..start.checked_add(rest[..digits].parse().ok()?)?)?;
    // An `impl` is spelt `_$LT$krate..Type$GT$`, or `_$LT$T$u20$as$u20$krate..Trait$GT$`.
    Some(name.split_once("..").map_or(name, |(lead, _)| lead.rsplit('$').next().unwrap_or(lead)))
}
