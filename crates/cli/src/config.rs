//! `fpguard.toml`.

use std::ops::Range;

use fpguard_analyzer::SourceFile;
use fpguard_analyzer::facts::Arch;
use fpguard_rules::{Budget, RULES, Rule, Settings, Severity, Strategy};
use globset::{GlobBuilder, GlobSet};
use toml_edit::{Document, Item, Key, TableLike};

pub const FILE_NAME: &str = "fpguard.toml";
const KEYS: [&str; 8] =
    ["strategy", "arch", "exclude", "validated-images", "rules", "ignore", "budget", "build"];

pub type Limit = (&'static str, fn(&mut Budget) -> &mut u64);
pub const LIMITS: [Limit; 6] = [
    ("native-frames", |budget| &mut budget.native_frames),
    ("interpreted-frames", |budget| &mut budget.interpreted_frames),
    ("sample-ns", |budget| &mut budget.sample_ns),
    ("backoff-us", |budget| &mut budget.backoff_us),
    ("instructions", |budget| &mut budget.instructions),
    ("sample-hz", |budget| &mut budget.sample_hz),
];

struct Mistake {
    at: Option<Range<usize>>,
    message: String,
}

type Read<T> = Result<T, Mistake>;

/// The settings, or a message that starts with the line and column of the mistake.
pub fn read(file: &SourceFile) -> Result<Settings, String> {
    let settings = match file.fault() {
        Some(fault) => Err(Mistake { at: None, message: format!("it can't be read: {fault}") }),
        None => Document::parse(file.content())
            .map_err(|error| Mistake { at: error.span(), message: error.message().to_owned() })
            .and_then(|document| settings(document.as_table())),
    };
    let settings = settings.map_err(|Mistake { at, message }| {
        let (line, column) = file.position(at.map_or(0, |at| at.start));
        format!("{line}:{column}: {message}")
    });
    settings.map(|mut settings| {
        settings.config = Some(file.path().to_owned());
        settings
    })
}

fn settings(table: &dyn TableLike) -> Read<Settings> {
    let mut settings = Settings::default();
    for (key, item) in table.iter() {
        match choose("key", key, KEYS, |key| key).map_err(|message| at_key(table, key, message))? {
            "strategy" => {
                settings.strategy =
                    one(item, |name| choose("strategy", name, Strategy::ALL, Strategy::name))?;
                settings.has_chosen_strategy = true;
            }
            "arch" => {
                settings.arches = many(item, |name| {
                    choose("architecture", name, [Arch::X86_64, Arch::Aarch64], Arch::name)
                })?;
                settings.arches.sort();
                settings.arches.dedup();
                expect(item, settings.arches.first(), "at least one architecture")?;
            }
            "exclude" => settings.exclude = set_of(many(item, |pattern| glob(pattern, true))?),
            "validated-images" => {
                settings.validated_images = set_of(many(item, |pattern| glob(pattern, false))?)
            }
            "rules" => {
                let rules = expect(item, item.as_table_like(), "a table of rules")?;
                for (name, level) in rules.iter() {
                    let levels = [Some(Severity::Error), Some(Severity::Warning), Some(Severity::Note), None];
                    let level = one(level, |level| {
                        choose("level", level, levels, |level| level.map_or("off", Severity::name))
                    })?;
                    settings.severities.insert(
                        rule_named(name).map_err(|message| at_key(rules, name, message))?.name,
                        level,
                    );
                }
            }
            "ignore" => {
                let files = expect(item, item.as_table_like(), "a table of files")?;
                for (pattern, rules) in files.iter() {
                    let pattern = glob(pattern, true).map_err(|message| at_key(files, pattern, message))?;
                    settings
                        .ignores
                        .push((set_of(vec![pattern]), many(rules, |name| Ok(rule_named(name)?.name))?));
                }
            }
            "budget" => budget(item, &mut settings.budget)?,
            _ => builds(item)?,
        }
    }
    Ok(settings)
}

fn budget(item: &Item, budget: &mut Budget) -> Read<()> {
    let table = expect(item, item.as_table_like(), "a table of limits")?;
    for (key, value) in table.iter() {
        let (_, field) =
            choose("key", key, LIMITS, |(name, _)| name).map_err(|message| at_key(table, key, message))?;
        *field(budget) = expect(
            value,
            value.as_integer().and_then(|number| u64::try_from(number).ok()).filter(|&number| number > 0),
            "a whole number above zero",
        )?;
    }
    Ok(())
}

/// Only checks them: the analyzer reads the commands itself, to know where each word is written.
fn builds(item: &Item) -> Read<()> {
    let tables = item.clone().into_array_of_tables().ok();
    for build in expect(item, tables.as_ref(), "`[[build]]` tables")? {
        for (key, command) in build {
            choose("key", key, ["command"], |key| key).map_err(|message| at_key(build, key, message))?;
            one(command, |_| Ok(()))?;
        }
        build
            .get("command")
            .ok_or(Mistake { at: build.span(), message: "a build needs a `command`".to_owned() })?;
    }
    Ok(())
}

fn at_key(table: &dyn TableLike, key: &str, message: String) -> Mistake {
    Mistake { at: table.key(key).and_then(Key::span), message }
}

fn expect<T>(item: &Item, value: Option<T>, wanted: &str) -> Read<T> {
    value.ok_or_else(|| Mistake { at: item.span(), message: format!("expected {wanted}") })
}

fn one<T>(item: &Item, convert: impl Fn(&str) -> Result<T, String>) -> Read<T> {
    convert(expect(item, item.as_str(), "a string")?).map_err(|message| Mistake { at: item.span(), message })
}

fn many<T>(item: &Item, convert: impl Fn(&str) -> Result<T, String>) -> Read<Vec<T>> {
    expect(item, item.as_array(), "an array of strings")?
        .iter()
        .map(|value| one(&Item::Value(value.clone()), &convert))
        .collect()
}

fn glob(pattern: &str, is_path: bool) -> Result<globset::Glob, String> {
    let pattern = if is_path { pattern.trim_start_matches("./").trim_matches('/') } else { pattern };
    GlobBuilder::new(pattern).literal_separator(is_path).build().map_err(|error| error.to_string())
}

fn set_of(globs: Vec<globset::Glob>) -> GlobSet {
    GlobSet::new(globs).unwrap_or_default()
}

pub fn rule_named(name: &str) -> Result<&'static Rule, String> {
    choose("rule", name, RULES, |rule| rule.name)
}

fn choose<T: Copy>(
    kind: &str,
    given: &str,
    known: impl IntoIterator<Item = T>,
    name: fn(T) -> &'static str,
) -> Result<T, String> {
    let likeness = |candidate: &T| strsim::jaro_winkler(given, name(*candidate));
    match known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if name(nearest) == given => Ok(nearest),
        Some(nearest) => Err(format!("unknown {kind} `{given}`; did you mean `{}`?", name(nearest))),
        None => Err(format!("unknown {kind} `{given}`")),
    }
}
