//! Linking: which earlier products go into a program, and what the linker's options take out of it.

use super::call::Call;
use crate::edit::Intent;
use crate::eval::disk::{Entry, Found};
use crate::eval::ledger::{Form, Made, ProductId};
use crate::eval::{Command, Evaluator};
use crate::facts::{Compile, Removal, Strip};
use crate::source::{Text, path, readings};

const OF_THE_LIBC: &[&str] = &["c", "dl", "gcc", "m", "pthread", "resolv", "rt", "stdc++", "util"];

pub(super) fn link(
    evaluator: &mut Evaluator,
    command: &Command,
    call: &Call,
    compiles: Vec<Compile>,
    is_judged: bool,
) {
    let output = command.path(call.output.as_ref().unwrap_or(&"a.out".into()));
    let mut parts = inputs(evaluator, command, &call.objects, call.sources.is_empty());
    let mut tests: Vec<(String, bool)> = call
        .sources
        .iter()
        .map(|(source, _)| (source.to_string(), evaluator.is_test_path(&command.path(source))))
        .collect();
    let objects = parts
        .iter()
        .map(|&id| &evaluator.ledger.products[id])
        .filter(|part| path::extension(&part.name) != "a");
    tests.extend(objects.map(|object| (object.name.clone(), object.made.silent)));
    let is_its_main =
        |name: &str| path::stem(name) == path::stem(&output) || path::stem(name).contains("main");
    let is_test = !tests.is_empty() && tests.iter().all(|(_, silent)| *silent)
        || tests.iter().any(|(name, silent)| *silent && is_its_main(name))
        || evaluator.is_test_path(&output);
    parts.extend(libraries(evaluator, command, call));
    let form = if command.has(&["-r"]) { Form::Part } else { Form::Program };
    let strip = stripping(command, command.args(), &output).filter(|_| is_judged);
    let may_be_library =
        |word: &Text| word.known().is_none_or(|word| word.starts_with("-Wl,") || word.ends_with(".a"));
    let links_no_library = call.libraries.is_empty() && !command.args().iter().any(may_be_library);
    let links_statically = is_static(command.args()) && names_other_library(evaluator, command, call);
    if !parts.is_empty() || !call.sources.is_empty() || strip.is_some() {
        evaluator.produce(
            &output,
            command.at,
            Made {
                form,
                parts,
                compiles,
                strip,
                silent: is_test || !is_judged,
                links_no_library,
                links_statically,
                ..Made::default()
            },
        );
    }
}

/// Whether a link may take a library that is neither the libc's nor made by this build.
fn names_other_library(evaluator: &Evaluator, command: &Command, call: &Call) -> bool {
    let is_other = |word: &str| {
        word.ends_with(".a") && evaluator.disk.product(&path::join(&command.cwd, word)).is_none()
            || word.contains(",-l")
    };
    call.libraries.iter().any(|name| !OF_THE_LIBC.contains(&name.as_str()))
        || command.args().iter().any(|word| word.known().is_none_or(is_other))
}

pub(crate) fn is_static(options: &[Text]) -> bool {
    options.iter().any(|word| matches!(word.as_str(), "-static" | "--static" | "-static-pie"))
}

/// The project's own products that the options of another language's link name.
pub(crate) fn own_inputs(evaluator: &mut Evaluator, command: &Command, options: &[Text]) -> Vec<ProductId> {
    let call = Call::of(&super::Driver::default(), options);
    let mut parts = libraries(evaluator, command, &call);
    parts.extend(call.objects.iter().filter_map(|file| evaluator.product_at(&command.path(file))));
    parts.retain(|&id| !evaluator.ledger.products[id].made.is_downloaded);
    parts
}

/// The products that `-l` names.
fn libraries(evaluator: &mut Evaluator, command: &Command, call: &Call) -> Vec<ProductId> {
    let (mut parts, mut folders) = (Vec::new(), Vec::<String>::new());
    for folder in call.library_folders.iter().map(|folder| command.path(folder)) {
        let is_of_use = !folders.contains(&folder) && evaluator.disk.has_entries_in(&folder);
        folders.extend(is_of_use.then_some(folder));
    }
    for library in &call.libraries {
        let names = [
            format!("lib{library}.so"),
            format!("lib{library}.a"),
            library.as_str().trim_start_matches(':').to_owned(),
        ];
        let mut places = folders.iter().flat_map(|folder| names.iter().map(|name| path::join(folder, name)));
        let found = places.find_map(|place| evaluator.product_at(&place));
        // A library that this build made may have been installed where the linker looks by itself.
        let installed =
            || names[..2].iter().filter_map(|name| evaluator.ledger.libraries.get(name)).max().copied();
        parts.extend(found.or_else(installed));
    }
    parts
}

/// The products among a command's inputs. For one that can't be traced, any loose object may stand in.
pub(crate) fn inputs(
    evaluator: &mut Evaluator,
    command: &Command,
    words: &[Text],
    needs_some: bool,
) -> Vec<ProductId> {
    let (mut parts, mut untraced) = (Vec::new(), false);
    for word in words {
        let is_object = matches!(path::extension(word.as_str()), "o" | "a" | "lo" | "la");
        match evaluator.find(&command.path(word)) {
            Found::Here(Entry::Product(id)) => parts.push(id),
            Found::Absent | Found::Unknown(Some(_)) => untraced |= is_object,
            _ => untraced |= is_object && word.known().is_none(),
        }
    }
    if untraced || needs_some && parts.is_empty() {
        evaluator.spend(evaluator.ledger.products.len() / 16);
        let products = evaluator.ledger.products.iter().enumerate();
        let loose = products.filter(|(_, product)| {
            !product.fate.linked
                && !product.made.silent
                && (product.made.form == Form::Part || product.fate.at_large && product.made.parts.is_empty())
        });
        parts.extend(loose.map(|(id, _)| id).filter(|id| !parts.contains(id)).collect::<Vec<_>>());
    }
    parts
}

/// What the options of a link through a compiler's driver take out.
pub(crate) fn stripping(command: &Command, options: &[Text], output: &str) -> Option<Strip> {
    let is_option = |word: &&Text| word.known().is_none_or(|word| word.starts_with('-'));
    let is_passed_on = options.iter().any(|word| word == "-Xlinker");
    let (readings, _) =
        readings(options.iter().filter(|word| is_passed_on || is_option(word)).cloned().collect());
    let mut strips = readings.iter().map(|words| linker_strip(command, &linker_options(words), output));
    let mut strip = strips.next()?;
    strip.certain = strips.all(|other| other.symbols.is_some() == strip.symbols.is_some());
    strip.has_effect().then_some(strip)
}

/// The words that reach the linker, each with the spelling that strips debug information only.
fn linker_options(words: &[Text]) -> Vec<(Text, &'static str)> {
    let gentle = |word: &Text| if word == "-s" { "-S" } else { "--strip-debug" };
    let mut options = Vec::new();
    for (index, word) in words.iter().enumerate() {
        if word.as_str().starts_with("-Wl,") {
            options.extend(word.split(',').skip(1).map(|item| (item.clone(), gentle(&item))));
        } else if index > 0 && words[index - 1] == *"-Xlinker" {
            options.push((word.clone(), gentle(word)));
        } else if word == "-s" {
            // The driver puts its own `-s` before everything that it passes on.
            options.insert(0, (word.clone(), "-Wl,-S"));
        } else if word.as_str().starts_with("-fuse-ld=") || word.as_str().starts_with("-gz") {
            options.push((word.clone(), ""));
        }
    }
    options
}

fn linker_strip(command: &Command, options: &[(Text, &'static str)], output: &str) -> Strip {
    let strips_all = |word: &Text| matches!(word.as_str(), "-s" | "--strip-all" | "-strip-all");
    let mode = options
        .iter()
        .map(|(word, _)| word)
        .rfind(|word| strips_all(word) || matches!(word.as_str(), "-S" | "--strip-debug"));
    let mut strip = Strip::new(output, command.line(mode.into_iter().cloned().collect()));
    strip.shrinks_debug_info = mode.is_some()
        || options
            .iter()
            .any(|(word, _)| word == "-gz" || word.as_str().starts_with("--compress-debug-sections=z"));
    strip.symbols = mode.filter(|word| strips_all(word)).map(|word| {
        let undo = options
            .iter()
            .filter(|(word, _)| strips_all(word))
            .map(|(word, gentle)| Intent::replace(word, &[gentle]));
        Removal {
            at: command.place_of(word),
            by: word.to_string(),
            undo: undo.collect::<Option<_>>().unwrap_or_default(),
        }
    });
    let words = || options.iter().map(|(word, _)| word);
    let collects = words()
        .rfind(|word| word.as_str().ends_with("gc-sections") && !word.as_str().contains("print"))
        .filter(|word| !word.as_str().contains("no-"));
    let linker = words().rfind(|word| word.as_str().starts_with("-fuse-ld="));
    strip.sframe_hazard =
        linker.filter(|word| matches!(word.as_str(), "-fuse-ld=lld" | "-fuse-ld=gold")).or(collects).cloned();
    strip.sframe = words().find(|word| *word == "--discard-sframe").map(|word| Removal {
        at: command.place_of(word),
        by: word.to_string(),
        undo: Intent::replace(word, &[]).into_iter().collect(),
    });
    strip
}
