//! `strip`, `objcopy`, `ar` and the other programs that rework binaries.

use super::options::{self, Given, Parsed};
use super::{Model, cc, files};
use crate::edit::{Intent, Site};
use crate::eval::disk::{Entry, Found};
use crate::eval::ledger::{Form, Made, ProductId};
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator, Exit};
use crate::facts::{Removal, Strip};
use crate::source::{Text, path, pattern};

const WITH_VALUE: &str = "-o -R -K -N -I -O -F -B -j -f --remove-section --keep-section --keep-symbol --strip-symbol --only-section \
    --output-target --input-target --add-section --rename-section --set-section-flags --redefine-sym --add-gnu-debuglink";
const SECTION_OPTIONS: &[&str] = &["-R", "--remove-section"];
/// The bytes between an option and its value, which in a list are two quotes, a comma and a blank.
const MAX_GAP: usize = 4;

pub(super) fn model_for(program: &str) -> Option<Model> {
    Some(match cc::split_name(program).1.trim_start_matches(crate::source::UNKNOWN) {
        "strip" | "sstrip" => strip,
        "objcopy" => objcopy,
        "ar" => archive,
        "ld" | "ld.bfd" | "ld.gold" | "ld.lld" => link,
        _ => return None,
    })
}

/// The product at a path. A binary that came from an unseen step gets an entry now, to carry what is done to it.
fn binary_at(evaluator: &mut Evaluator, path: &str, command: &Command) -> Option<ProductId> {
    let target = evaluator.machine.target(Target::of_triple(cc::split_name(command.program()).0));
    // Cross builds put their output in a folder that is named for the target.
    let mut triples = path::parent(path).split('/').filter(|folder| folder.contains("-linux-"));
    let of_goreleaser = || Target::of_processor(path::parent(path).rsplit_once("linux_")?.1);
    let target = triples.find_map(Target::of_triple).or_else(of_goreleaser).or(target);
    if evaluator.probing || evaluator.machine.arches(target.as_ref()).is_empty() {
        return None;
    }
    match evaluator.find(path) {
        Found::Here(Entry::Product(id)) => return Some(id),
        Found::Here(Entry::Folder) => return None,
        _ => {}
    }
    if let Some(id) = evaluator.ledger.at_unknown_path(path) {
        return Some(id);
    }
    let is_part = matches!(path::extension(path), "a" | "o" | "ko");
    let silent =
        evaluator.is_test_path(path) || matches!(path::extension(path), "exe" | "dll" | "dylib" | "wasm");
    evaluator.produce(
        path,
        command.at,
        Made { form: if is_part { Form::Part } else { Form::Program }, silent, ..Made::default() },
    );
    let id = evaluator.ledger.products.len() - 1;
    evaluator.ledger.products[id].fate.at_large |= pattern::has_wildcard(path);
    evaluator.ledger.ascribe_to_download(id);
    Some(id)
}

/// Puts a reworked copy of `input` at `output`.
pub(crate) fn alter(
    evaluator: &mut Evaluator,
    command: &Command,
    input: &str,
    output: &str,
    mut strip: Strip,
) {
    let Some(id) = binary_at(evaluator, input, command) else { return };
    let (reworks, original) = evaluator.ledger.history(id).enumerate().last().unwrap_or((0, id));
    evaluator.spend(reworks);
    // An object keeps the symbols that linking needs.
    if evaluator.ledger.products[original].made.form == Form::Part {
        strip.symbols = None;
    }
    let at_large = evaluator.ledger.products[id].fate.at_large && input == output;
    let strip = strip.has_effect().then_some(strip);
    evaluator.produce(
        output,
        command.at,
        Made { form: Form::Altered, parts: vec![id], strip, ..Made::default() },
    );
    if let Some(altered) = evaluator.ledger.products.last_mut() {
        altered.fate.at_large |= at_large;
    }
}

fn keep_debug_file(evaluator: &mut Evaluator, command: &Command, binary: &str, debug_file: &Text) {
    if let Some(id) = binary_at(evaluator, binary, command) {
        evaluator.ledger.products[id].fate.debug_file_kept = true;
    }
    evaluator.write_unknown(&command.path(debug_file), command.at);
}

fn drop_options<'o>(options: impl Iterator<Item = &'o Given>) -> Vec<Intent> {
    // An option that is written apart from its value, as with `$(addprefix -R ,…)`, serves other values too.
    let is_written_together = |words: &&[Text]| {
        words.windows(2).all(|pair| {
            pair[0].exact_span().zip(pair[1].exact_span()).is_some_and(|(option, value)| {
                option.file == value.file
                    && (option.range().end..=option.range().end + MAX_GAP).contains(&value.range().start)
            })
        })
    };
    let words = options.map(|option| option.own_words().filter(is_written_together));
    let words = words.collect::<Option<Vec<_>>>().unwrap_or_default();
    words.into_iter().map(Intent::remove).collect::<Option<Vec<_>>>().unwrap_or_default().concat()
}

/// The removal of any of `sections`, by name or by pattern.
fn section_removal(command: &Command, parsed: &Parsed, sections: &[&str]) -> Option<Removal> {
    let names = |option: &Given, section: &str| {
        option.value.as_ref().is_some_and(|value| pattern::matches(value.as_str(), section))
    };
    let is_spared = |section: &str| {
        let mut exceptions =
            parsed.values(SECTION_OPTIONS).filter_map(|value| value.as_str().strip_prefix('!'));
        exceptions.any(|exception| pattern::matches(exception, section))
    };
    let removing = |sections: &[&str]| {
        let removes = |option: &&Given| {
            option.is(SECTION_OPTIONS)
                && sections.iter().any(|section| names(option, section) && !is_spared(section))
        };
        parsed.options.iter().filter(removes).collect::<Vec<_>>()
    };
    let first = *removing(sections).first()?;
    let companions: Vec<&str> =
        sections.iter().copied().chain(sections.contains(&".eh_frame").then_some(".eh_frame_hdr")).collect();
    let by = Text::join(&first.words, " ");
    Some(Removal {
        at: command.place_of(&by),
        by: by.to_string(),
        undo: drop_options(removing(&companions).into_iter()),
    })
}

fn common_effects(command: &Command, parsed: &Parsed, binary: &str) -> Strip {
    let mut strip = Strip::new(
        binary,
        command.line(parsed.options.iter().flat_map(|option| option.words.clone()).collect()),
    );
    strip.unwind_tables = section_removal(command, parsed, &[".eh_frame", ".gopclntab"]);
    strip.sframe = section_removal(command, parsed, &[".sframe"]);
    strip.names_sframe = parsed.values(&["--keep-section"]).any(|section| section == ".sframe");
    strip.shrinks_debug_info = parsed.has(&["-g", "--strip-debug", "--compress-debug-sections"])
        || section_removal(command, parsed, &[".debug_info"]).is_some();
    strip
}

/// The loss of the symbol table through `modes`, which `--strip-debug` would replace.
fn full_strip(command: &Command, modes: &[&Given]) -> Option<Removal> {
    let instead: &[&str] = if command.has(&["--strip-debug"]) { &[] } else { &["--strip-debug"] };
    let word = modes.last()?.words.first()?;
    let undo = modes.iter().map(|mode| Intent::replace(mode.own_words()?.first()?, instead));
    Some(Removal {
        at: command.place_of(word),
        by: word.to_string(),
        undo: undo.collect::<Option<_>>().unwrap_or_default(),
    })
}

fn strip(evaluator: &mut Evaluator, command: &Command) -> Exit {
    const FULL: &[&str] = &[
        "-s",
        "--strip-all",
        "--strip-unneeded",
        "--strip-all-gnu",
        "--strip-sections",
        "--strip-section-headers",
    ];
    const GENTLE: &[&str] = &["-g", "-S", "-d", "--strip-debug", "--strip-dwo"];
    let parsed = options::parse(command.args(), WITH_VALUE);
    let full: Vec<&Given> = parsed.options.iter().filter(|option| option.is(FULL)).collect();
    // GNU strip takes its last mode; LLVM's does all that it is told.
    let last_is_gentle = parsed
        .options
        .iter()
        .rfind(|option| option.is(FULL) || option.is(GENTLE))
        .is_some_and(|mode| mode.is(GENTLE));
    let has_other_mode =
        parsed.has(&["-x", "-X", "--discard-all", "--discard-locals", "-N", "--strip-symbol"]);
    for operand in parsed.operands.iter().filter(|_| !parsed.has(&["--version", "--help"])) {
        let input = command.path(operand);
        let output = parsed.value(&["-o"]);
        if parsed.has(&["--only-keep-debug"]) {
            keep_debug_file(evaluator, command, &input, output.unwrap_or(operand));
            continue;
        }
        if let Some(debug_file) = parsed.value(&["-f"]) {
            keep_debug_file(evaluator, command, &input, debug_file);
        }
        let output = output.map_or(input.clone(), |output| command.path(output));
        let mut strip = common_effects(command, &parsed, &output);
        strip.shrinks_debug_info = true;
        strip.certain = parsed.operands.len() == 1
            || parsed.operands.iter().all(|word| super::switches::open_gap(word).is_none());
        if !full.is_empty() && (!last_is_gentle || command.program().starts_with("llvm")) {
            strip.symbols = full_strip(command, &full);
        } else if !last_is_gentle && !has_other_mode {
            let file = evaluator.project.file(command.at.file);
            // A variable that holds the whole command is often empty in a debug build, so nothing may follow it.
            let is_one_word =
                file.content().get(command.at.range()).is_some_and(|text| !text.trim().contains([' ', '\t']));
            let site =
                if is_one_word { Site::beside(&command.argv[0]) } else { Site::after_program(command) };
            let site = site.filter(|_| command.program() != "sstrip");
            // A portable build may meet Apple's strip, which has no long options.
            let flag =
                if crate::roots::is_dockerfile(path::name(file.path())) { "--strip-debug" } else { "-S" };
            let undo = site.map(|site| Intent::Add { site, flags: vec![flag.into()] }).into_iter().collect();
            strip.symbols =
                Some(Removal { at: command.place_of_program(), by: command.shown_program(), undo });
        }
        alter(evaluator, command, &input, &output, strip);
    }
    Exit::unmodelled(command)
}

fn objcopy(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), WITH_VALUE);
    let Some((input, output)) =
        parsed.operands.first().map(|input| command.path(input)).zip(parsed.operands.last())
    else {
        return Exit::unmodelled(command);
    };
    if parsed.has(&["--only-keep-debug", "--extract-dwo"]) {
        keep_debug_file(evaluator, command, &input, output);
    } else if parsed.has(&["-j", "--only-section"])
        || parsed.values(&["-O", "-I", "--output-target"]).any(|format| !format.as_str().starts_with("elf"))
    {
        evaluator.write_unknown(&command.path(output), command.at);
    } else {
        let full: Vec<&Given> = parsed
            .options
            .iter()
            .filter(|option| option.is(&["-S", "--strip-all", "--strip-unneeded", "--strip-sections"]))
            .collect();
        let mut strip = common_effects(command, &parsed, &input);
        strip.symbols =
            full_strip(command, &full).or_else(|| section_removal(command, &parsed, &[".symtab"]));
        strip.shrinks_debug_info |= strip.symbols.is_some();
        alter(evaluator, command, &input, &command.path(output), strip);
    }
    Exit::unmodelled(command)
}

pub(super) fn upx(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), "-o");
    for operand in parsed.operands.iter().filter(|_| !parsed.has(&["-d", "-t", "-l"])) {
        let input = command.path(operand);
        let mut strip = Strip::new(&input, command.line(Vec::new()));
        strip.unwind_tables =
            Some(Removal { at: command.place_of_program(), by: "upx".to_owned(), undo: Vec::new() });
        (strip.shrinks_debug_info, strip.packs) = (true, true);
        alter(evaluator, command, &input, &command.path(parsed.value(&["-o"]).unwrap_or(operand)), strip);
    }
    Exit::unmodelled(command)
}

/// A full strip by an option that has no gentler form.
pub(crate) fn strip_on_install(command: &Command, option: &Text, binary: &str) -> Strip {
    let mut strip = Strip::new(binary, command.line(vec![option.clone()]));
    strip.symbols = Some(Removal {
        at: command.place_of(option),
        by: format!("{} {option}", command.shown_program()),
        undo: Vec::new(),
    });
    strip.shrinks_debug_info = true;
    strip
}

pub(super) fn install(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(
        command.args(),
        "-m -o -g -t -S --mode --owner --group --target-directory --strip-program",
    );
    if parsed.has(&["-d", "--directory"]) {
        parsed.operands.iter().for_each(|folder| evaluator.make_folder(&command.path(folder)));
        return Exit::unmodelled(command);
    }
    let stripping = parsed.options.iter().find(|option| option.is(&["-s", "--strip"])).filter(|_| {
        parsed.value(&["--strip-program"]).is_none_or(|program| program.as_str().contains("strip"))
    });
    for (source, destination) in files::destinations(evaluator, command, &parsed) {
        files::copy(evaluator, command, &source, &destination);
        if let Some(id) =
            evaluator.product_at(&source).filter(|&id| !evaluator.ledger.products[id].made.silent)
        {
            evaluator.ledger.fate(id).chosen = true;
        }
        if let Some(option) = stripping {
            alter(
                evaluator,
                command,
                &destination,
                &destination,
                strip_on_install(command, &option.words[0], &destination),
            );
        }
    }
    Exit::unmodelled(command)
}

fn archive(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let words: Vec<Text> = command.args().iter().flat_map(Text::possible_words).collect();
    let Some(at) = words.iter().position(|word| word.as_str().contains('.')) else {
        return Exit::unmodelled(command);
    };
    let output = command.path(&words[at]);
    if words[..at].iter().any(|key| !key.as_str().starts_with("--") && key.as_str().contains(['r', 'q']))
        || words[..at].iter().any(|key| key.known().is_none())
    {
        let mut parts = cc::link::inputs(evaluator, command, &words[at + 1..], true);
        parts.extend(evaluator.product_at(&output));
        let silent = parts.iter().all(|&part| evaluator.ledger.products[part].made.silent);
        evaluator.produce(&output, command.at, Made { form: Form::Part, parts, silent, ..Made::default() });
    } else {
        evaluator.let_escape(&output);
    }
    Exit::unmodelled(command)
}

/// The linker, called without a compiler's driver.
fn link(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let Some(output) =
        command.args().windows(2).find(|pair| pair[0] == *"-o").map(|pair| command.path(&pair[1]))
    else {
        return Exit::unmodelled(command);
    };
    let objects: Vec<Text> = command
        .args()
        .iter()
        .filter(|word| command.path(word) != output)
        .filter(|word| {
            matches!(path::extension(word.as_str()), "o" | "a")
                || evaluator.product_at(&command.path(word)).is_some()
        })
        .cloned()
        .collect();
    let parts = cc::link::inputs(evaluator, command, &objects, false);
    let passed: Vec<Text> =
        command.args().iter().flat_map(|word| ["-Xlinker".into(), word.clone()]).collect();
    let silent = parts.iter().all(|&part| evaluator.ledger.products[part].made.silent);
    let form = if command.has(&["-r", "--relocatable"]) { Form::Part } else { Form::Program };
    evaluator.produce(
        &output,
        command.at,
        Made {
            form,
            parts,
            strip: cc::link::stripping(command, &passed, &output),
            silent,
            ..Made::default()
        },
    );
    Exit::unmodelled(command)
}
