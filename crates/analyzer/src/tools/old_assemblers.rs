//! Systems whose assembler is older than binutils 2.40, and so refuses `--gsframe`.

use super::images::Image;
use crate::eval::Evaluator;

/// Each system's last release with such an assembler, as major and minor.
const LAST_RELEASES: &[(&str, (u32, u32))] = &[
    ("almalinux", (9, u32::MAX)),
    ("alpine", (3, 17)),
    ("amazonlinux", (2, u32::MAX)),
    ("centos", (9, u32::MAX)),
    ("debian", (11, u32::MAX)),
    ("fedora", (38, u32::MAX)),
    ("oraclelinux", (9, u32::MAX)),
    ("rockylinux", (9, u32::MAX)),
    ("ubi", (9, u32::MAX)),
    ("ubuntu", (22, 10)),
];
/// The official images up to this one are built on Debian 11 or older.
const LAST_GCC_IMAGE: u32 = 11;
const CODE_NAMES: &[&str] = &[
    "bionic", "bullseye", "buster", "focal", "jammy", "jessie", "stretch", "trusty", "ubi7", "ubi8", "ubi9",
    "xenial",
];
/// What a file mentions if it may install another assembler than the system's.
const OTHER_SOURCES: &[&str] = &["backports", "binutils-2", "conda", "ppa:", "toolset"];

/// Whether the words of a tag or a runner's label name such a system, as `1.70-bullseye` and `ubuntu-22.04` do.
pub(crate) fn are_named_in(label: &str) -> bool {
    let is_old = |&(system, last): &(&str, (u32, u32))| {
        let Some((_, rest)) = label.split_once(system) else { return false };
        let version = rest.trim_start_matches([':', '-']).trim_start_matches("stream");
        let mut numbers = version.split(|next: char| !next.is_ascii_digit()).map(str::parse::<u32>);
        let [major, minor] = [numbers.next(), numbers.next()].map(|number| number?.ok());
        // Where releases have two numbers, one alone is no version, as in `ubuntu-8-cores`.
        major.is_some_and(|major| (major, minor.unwrap_or(0)) <= last)
            && (minor.is_some() || last.1 == u32::MAX)
    };
    label.split(['/', ':', '-', '_']).any(|word| CODE_NAMES.contains(&word))
        || LAST_RELEASES.iter().any(is_old)
}

/// The name of someone else's image may end in a system's, with a version of its own as the tag.
pub(crate) fn are_in(image: &Image) -> bool {
    let compiler = image.tag_of("gcc").and_then(|tag| tag.split('.').next()?.parse::<u32>().ok());
    compiler.is_some_and(|major| major <= LAST_GCC_IMAGE)
        || image
            .tag_of("*")
            .is_some_and(|tag| are_named_in(if image.is_bare() { &image.reference } else { tag }))
}

pub(crate) fn are_in_use(evaluator: &Evaluator) -> bool {
    let may_be_replaced = |text: &str| OTHER_SOURCES.iter().any(|sign| text.contains(sign));
    match &evaluator.image {
        Some(image) => are_in(image) && !may_be_replaced(evaluator.project.file(image.at.file).content()),
        None => {
            let workflow = || evaluator.project.open(&evaluator.root.path);
            evaluator.has_old_runner && workflow().is_some_and(|file| !may_be_replaced(file.content()))
        }
    }
}
