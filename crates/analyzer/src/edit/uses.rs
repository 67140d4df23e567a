//! Other uses of the variable that an edit changes. They may lie in goals and branches that no evaluated build takes.

use std::collections::BTreeSet;

use super::{Format, logical_lead};
use crate::source::{SourceFile, path};
use crate::syntax::{identifier_length, is_identifier};

/// Programs that take `-s` or `-O2`, and none of the options that a fix puts in their place or beside them.
const TAKE_PLAIN_OPTIONS: &[&str] = &["as", "install", "install_program", "ld"];

/// The variable that a statement of a makefile or script assigns, and what it has of the value before this place.
pub(super) fn assigned(file: &SourceFile, at: usize) -> Option<(&str, &str)> {
    let lead = logical_lead(file, at);
    let is_own = match Format::of(file) {
        Format::Make => !lead.starts_with('\t'),
        format => format == Format::Shell,
    };
    assignment(lead).filter(|_| is_own)
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim_end_matches([':', '?', '+']).trim();
    let name =
        ["export ", "override "].iter().fold(name, |name, word| name.strip_prefix(word).unwrap_or(name));
    is_identifier(name).then_some((name, value))
}

fn is_comparison(lead: &str) -> bool {
    matches!(lead.trim(), "ifeq (" | "ifneq (")
        || lead.ends_with("[ ") && !lead.ends_with("[[ ")
        || lead.ends_with("test ")
}

/// What stands before each reference to a variable in a command or a comparison.
fn leads<'f>(file: &'f SourceFile, name: &'f str) -> impl Iterator<Item = &'f str> {
    let is_make = Format::of(file) == Format::Make;
    file.content().match_indices(name).filter_map(move |(at, _)| {
        let lead = logical_lead(file, at);
        let lead = ["$(", "${", "$"].iter().find_map(|opener| lead.strip_suffix(opener))?;
        let is_whole = identifier_length(&file.content()[at..]) == name.len();
        Some(lead).filter(|lead| is_whole && (!is_make || lead.starts_with('\t') || is_comparison(lead)))
    })
}

/// Whether the word at this place is all of a value that some command needs to be one word, as `make CFLAGS=$CFLAGS` does.
pub(super) fn must_stay_one_word(file: &SourceFile, word: std::ops::Range<usize>) -> bool {
    let Some((name, before)) = assigned(file, word.start) else { return false };
    let after = file.content()[word.end..].split(['\n', '#', ';']).next().unwrap_or_default();
    let is_alone = [before, after].iter().all(|rest| rest.trim().trim_matches(['"', '\'']).is_empty());
    let is_split = |lead: &str| {
        let is_quoted = ['"', '\''].iter().any(|&quote| lead.matches(quote).count() % 2 == 1);
        // A shell does not split what it assigns, but make has put the value there before the shell reads it.
        let command = lead.rsplit([';', '&', '|']).next().unwrap_or(lead);
        let is_assignment = Format::of(file) == Format::Shell
            && command.split_whitespace().all(|word| {
                word.contains('=') || matches!(word, "export" | "local" | "then" | "else" | "do")
            });
        let is_printed = command.trim_start().trim_start_matches('@').starts_with("echo ");
        !is_quoted
            && !is_printed
            && (lead.ends_with(['=', '/', '|', ',']) && !is_assignment || is_comparison(lead))
    };
    is_alone && (leads(file, name).any(is_split) || reaches_other_program(file, word.start))
}

/// Whether a word is all that a CMake property or variable, or a script's function, is given. Without it, an argument
/// would be missing.
pub(super) fn is_sole_value(file: &SourceFile, word: &std::ops::Range<usize>) -> bool {
    let before = logical_lead(file, word.start).trim_end_matches(['"', '\'']);
    let after = file.content()[word.end..].trim_start_matches(['"', '\'']).lines().next().unwrap_or_default();
    let name = before.trim_end().rsplit([' ', '\t', '(']).next().unwrap_or_default();
    if !before.ends_with([' ', '\t']) || !is_identifier(name) {
        return false;
    }
    if super::format::is_cmake(file) {
        let is_set =
            before.trim_start().to_lowercase().starts_with("set(") && before.split_whitespace().count() == 1;
        let is_last =
            after.trim_start().starts_with(')') || after.trim_start().starts_with(char::is_uppercase);
        return is_last && (name.ends_with("_FLAGS") || is_set) && !name.starts_with("CMAKE_");
    }
    Format::of(file) == Format::Shell && before.trim() == name && after.trim().is_empty()
}

/// Whether a workflow's matrix has the value at this place, and also compares it or makes a name of it.
pub(super) fn is_matrix_label(file: &SourceFile, at: usize) -> bool {
    if !crate::eval::workflow::is_workflow(file.path()) {
        return false;
    }
    let content = file.content();
    let heads = content[..at].rmatch_indices(':').map(|(colon, _)| &content[..colon]);
    let mut keys = heads.filter_map(|head| head.rsplit([' ', '\n', '{', ',']).next());
    let Some(key) = keys.find(|key| is_identifier(&key.replace('-', "_"))) else { return false };
    let is_in_name = |letter: char| letter.is_alphanumeric() || "-_./".contains(letter);
    let is_label = |(start, reference): (usize, &str)| {
        let (before, after) = (logical_lead(file, start), &content[start + reference.len()..]);
        let outside = before.trim_end().strip_suffix("${{").zip(after.trim_start().strip_prefix("}}"));
        !after.starts_with(is_in_name)
            && outside.is_none_or(|(before, after)| {
                before.ends_with(is_in_name) || after.starts_with(is_in_name) || before.ends_with("name: ")
            })
    };
    content.match_indices(&format!("matrix.{key}")).any(is_label)
}

/// The programs that a makefile's recipes hand the value at this place to, themselves or through another make.
pub(super) fn compilers(file: &SourceFile, at: usize) -> Vec<&str> {
    let Some((name, _)) = assigned(file, at) else { return Vec::new() };
    let is_exported = file.body().lines().any(|line| {
        let mut words = line.split([' ', '\t', '=', ':', '+', '?']);
        words.next() == Some("export") && (line.trim_end() == "export" || words.any(|word| word == name))
    });
    let sub_makes = file.content().lines().filter(|line| is_exported && line.contains("MAKE"));
    let chosen = sub_makes.flat_map(str::split_whitespace).filter(|word| {
        word.split_once('=').is_some_and(|(variable, _)| matches!(variable, "CC" | "CXX" | "CROSS_COMPILE"))
    });
    leads(file, name).filter_map(|lead| lead.split_whitespace().next()).chain(chosen).collect()
}

/// Whether the value at this place also goes to a program that is no compiler.
pub(super) fn reaches_other_program(file: &SourceFile, at: usize) -> bool {
    let is_other = |word: &str| {
        let name = path::name(word).rsplit(['(', '{', '-']).next().unwrap_or(word);
        TAKE_PLAIN_OPTIONS.contains(&name.trim_matches(['@', '$', ')', '}']).to_lowercase().as_str())
    };
    // `LD` and `AS` are often the compiler.
    let is_compiler = |program: &str| {
        let variable = program.trim_matches(['@', '$', '(', ')', '{', '}']);
        let mut own = file.content().lines().filter_map(assignment).filter(|(name, _)| *name == variable);
        own.any(|(_, value)| ["CC", "CXX", "cc", "++", "clang"].iter().any(|sign| value.contains(sign)))
    };
    assigned(file, at).is_some_and(|(name, _)| {
        let programs = leads(file, name).filter_map(|lead| lead.split_whitespace().next());
        let others: BTreeSet<&str> = programs.filter(|program| is_other(program)).collect();
        !others.into_iter().all(is_compiler)
    })
}
