//! Which version of Rust a project, its job or its image pins.

use crate::eval::Evaluator;
use crate::source::path;

/// Holds the name of the toolchain that a job has installed.
pub(crate) const DEFAULT_TOOLCHAIN: &str = "/runner/rust-toolchain";
/// A minor version, and the day on which nightlies began to carry it.
const KNOWN_NIGHTLY: (i64, [i64; 3]) = (84, [2024, 10, 13]);
const DAYS_BETWEEN_RELEASES: i64 = 42;

/// Systems on which the official image is no longer built, each with a minor version that it did not get past.
const RETIRED_BASES: &[(&str, u32)] = &[("alpine3.1", 83), ("buster", 79), ("stretch", 45)];

pub(super) fn minor_version(evaluator: &mut Evaluator, workspace: &str) -> Option<u32> {
    let pinned = ["rust-toolchain.toml", "rust-toolchain"]
        .iter()
        .find_map(|name| evaluator.peek(&path::join(workspace, name)));
    match pinned {
        Some(file) => (file.as_str().lines().filter(|line| !line.trim_start().starts_with('#')))
            .find_map(|line| of_nightly(line).or_else(|| of_release(line))),
        None => match evaluator.peek(DEFAULT_TOOLCHAIN) {
            Some(name) => of_nightly(name.as_str()).or_else(|| of_release(name.as_str())),
            None => of_tag(evaluator.image.as_ref()?.tag_of("rust")?),
        },
    }
}

fn of_tag(tag: &str) -> Option<u32> {
    let retired = || RETIRED_BASES.iter().find(|(base, _)| tag.contains(base)).map(|(_, minor)| *minor);
    of_release(tag).or_else(retired)
}

fn of_release(text: &str) -> Option<u32> {
    text.split(|character: char| !character.is_ascii_digit() && character != '.')
        .find_map(|word| word.strip_prefix("1.")?.split('.').next()?.parse().ok())
}

/// From `nightly-2024-10-15`, to within a few days.
fn of_nightly(text: &str) -> Option<u32> {
    let mut numbers = text.split_once("nightly-")?.1.get(..10)?.split('-').map(|part| part.parse().ok());
    let date = [numbers.next()??, numbers.next()??, numbers.next()??];
    let days = |[year, month, day]: [i64; 3]| (year * 12 + month) * 1461 / 48 + day;
    let (minor, since) = KNOWN_NIGHTLY;
    u32::try_from(minor + (days(date) - days(since)).div_euclid(DAYS_BETWEEN_RELEASES)).ok()
}
