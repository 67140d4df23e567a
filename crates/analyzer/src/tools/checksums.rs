//! `sha256sum` and its kin. A build that checks what it made against a written sum fails once a flag changes.

use rustc_hash::FxHashSet;

use super::Model;
use crate::eval::ledger::{Ledger, ProductId};
use crate::eval::{Command, Evaluator, Exit};
use crate::source::Text;

const PROGRAMS: &[&str] = &["b2sum", "md5sum", "sha1sum", "sha256sum", "sha384sum", "sha512sum", "shasum"];

pub(super) fn model_for(program: &str) -> Option<Model> {
    PROGRAMS.contains(&program).then_some(run)
}

fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let is_check = |word: &Text| {
        let letters = word.as_str().strip_prefix('-').filter(|letters| !letters.starts_with('-'));
        word == "--check" || letters.is_some_and(|letters| letters.contains('c'))
    };
    if evaluator.is_transcribing() && command.args().iter().any(is_check) && evaluator.ledger.has_built() {
        let files = command.args().iter().filter_map(|word| evaluator.peek(&command.path(word)));
        let lists: Vec<Text> = files.map(|file| file.text()).chain(command.stdin.clone()).collect();
        for name in lists.iter().flat_map(|list| list.as_str().lines()).filter_map(checked_name) {
            if let Some(id) = evaluator.product_at(&command.path(&name.into())) {
                evaluator.root.checksummed.push(options_behind(&evaluator.ledger, id));
                evaluator.spend(evaluator.ledger.products.len());
            }
        }
    }
    Exit::unmodelled(command)
}

/// A sum that the build has computed itself is unknown, and so no sum here.
fn checked_name(line: &str) -> Option<&str> {
    let tagged = line.split_once(" (").and_then(|(_, rest)| rest.rsplit_once(") = "));
    let (sum, name) = tagged.map(|(name, sum)| (sum.trim(), name)).or(line.split_once(' '))?;
    (sum.len() >= 32 && sum.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| name.trim().trim_start_matches('*'))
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
