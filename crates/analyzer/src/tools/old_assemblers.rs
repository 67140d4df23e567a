//! Systems whose assembler is older than binutils 2.40, and so refuses `--gsframe`.

use super::images::Image;
use super::version;
use crate::eval::Evaluator;
use crate::source::SourceFile;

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
fn are_named_in(label: &str) -> bool {
    let is_old = |&(system, last): &(&str, (u32, u32))| {
        let Some((_, rest)) = label.split_once(system) else { return false };
        // Where releases have two numbers, one alone is no version, as in `ubuntu-8-cores`.
        version::leading(rest.trim_start_matches([':', '-']).trim_start_matches("stream")).is_some_and(
            |(major, minor)| (major, minor.unwrap_or(0)) <= last && (minor.is_some() || last.1 == u32::MAX),
        )
    };
    label.split(['/', ':', '-', '_']).any(|word| CODE_NAMES.contains(&word))
        || LAST_RELEASES.iter().any(is_old)
}

/// The name of someone else's image may end in a system's, with a version of its own as the tag.
fn are_in(image: &Image) -> bool {
    image.tag_of("gcc").and_then(version::leading).is_some_and(|(major, _)| major <= LAST_GCC_IMAGE)
        || image
            .tag_of("*")
            .is_some_and(|tag| are_named_in(if image.is_bare() { &image.reference } else { tag }))
}

fn may_be_replaced_by(file: &SourceFile) -> bool {
    OTHER_SOURCES.iter().any(|sign| file.content().contains(sign))
}

/// For a job of this workflow, which runs in its container if it has one.
pub(crate) fn are_on_runner(workflow: &SourceFile, labels: &str, container: Option<&Image>) -> bool {
    container.map_or_else(|| are_named_in(labels), are_in) && !may_be_replaced_by(workflow)
}

pub(crate) fn are_in_use(evaluator: &Evaluator) -> bool {
    evaluator.image.as_ref().map_or(evaluator.has_old_runner, |image| {
        let is_old = || are_in(image) && !may_be_replaced_by(&evaluator.project.file(image.at.file));
        *image.has_old_assembler.get_or_init(is_old)
    })
}
