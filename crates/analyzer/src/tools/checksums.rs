//! `sha256sum` and its kin. A build that checks what it made against a written sum fails once a flag changes.

use rustc_hash::FxHashSet;

use super::Model;
use crate::eval::ledger::{Ledger, ProductId};
use crate::eval::{Command, Evaluator, Exit};
use crate::source::{Text, UNKNOWN};

const PROGRAMS: &[&str] = &["b2sum", "md5sum", "sha1sum", "sha256sum", "sha384sum", "sha512sum", "shasum"];
const COMPARERS: &[&str] = &["[", "cmp", "diff", "grep", "test"];

pub(super) fn model_for(program: &str) -> Option<Model> {
    PROGRAMS.contains(&program).then_some(run)
}

fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let is_check = |word: &Text| {
        let letters = word.as_str().strip_prefix('-').filter(|letters| !letters.starts_with('-'));
        word == "--check" || letters.is_some_and(|letters| letters.contains('c'))
    };
    if !evaluator.transcribe || !evaluator.ledger.has_built() {
        return Exit::unmodelled(command);
    }
    let checks = command.args().iter().any(is_check);
    let lists = if checks { inputs(evaluator, command) } else { Vec::new() };
    let listed = lists.iter().flat_map(|list| list.as_str().lines()).filter_map(checked_name).map(Text::from);
    let names: Vec<Text> = listed.chain(command.args().iter().cloned()).collect();
    evaluator.ledger.summed =
        names.iter().filter_map(|name| evaluator.product_at(&command.path(name))).collect();
    if checks {
        pin_summed(evaluator);
    }
    Exit::unmodelled(command)
}

/// A sum passes through filters that are not followed, so it is the latest one that a written sum is compared with.
pub(crate) fn note_comparison(evaluator: &mut Evaluator, command: &Command) {
    if !evaluator.ledger.summed.is_empty() && COMPARERS.contains(&command.program()) {
        let inputs = inputs(evaluator, command);
        note_operands(evaluator, &command.args().iter().chain(&inputs).map(Text::as_str).collect::<Vec<_>>());
    }
}

pub(crate) fn note_operands(evaluator: &mut Evaluator, operands: &[&str]) {
    let has_sum = |text: &str| text.split(|next: char| !next.is_ascii_alphanumeric()).any(is_sum);
    let is_computed = |text: &&str| text.contains(UNKNOWN);
    if !evaluator.ledger.summed.is_empty()
        && operands.iter().any(is_computed)
        && operands.iter().any(|text| has_sum(text))
    {
        pin_summed(evaluator);
    }
}

fn pin_summed(evaluator: &mut Evaluator) {
    for id in std::mem::take(&mut evaluator.ledger.summed) {
        evaluator.root.checksummed.push(options_behind(&evaluator.ledger, id));
        evaluator.spend(evaluator.ledger.products.len());
    }
}

fn inputs(evaluator: &mut Evaluator, command: &Command) -> Vec<Text> {
    let files = command.args().iter().filter_map(|word| evaluator.peek(&command.path(word)));
    files.map(|file| file.text()).chain(command.stdin.clone()).collect()
}

fn is_sum(word: &str) -> bool {
    word.len() >= 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A sum that the build has computed itself is unknown, and so no sum here.
fn checked_name(line: &str) -> Option<&str> {
    let tagged = line.split_once(" (").and_then(|(_, rest)| rest.rsplit_once(") = "));
    let (sum, name) = tagged.map(|(name, sum)| (sum.trim(), name)).or(line.split_once(' '))?;
    is_sum(sum).then(|| name.trim().trim_start_matches('*'))
}

/// The options that bear on stacks, in every step that led to a product.
fn options_behind(ledger: &Ledger, id: ProductId) -> Vec<String> {
    let (mut open, mut seen, mut options) = (vec![id], FxHashSet::default(), Vec::new());
    while let Some(id) = open.pop() {
        let made = &ledger.products[id].made;
        let strips = made.strip.iter().map(|strip| &strip.command);
        let commands = made.compiles.iter().map(|compile| &compile.command).chain(strips);
        options
            .extend(commands.flat_map(|command| &command.relevant).map(|option| option.as_str().to_owned()));
        open.extend(made.parts.iter().filter(|&&part| seen.insert(part)));
    }
    options
}
