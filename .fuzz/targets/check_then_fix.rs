//! A project, written as a test case is. It must be checked and fixed, and a second fix must change nothing.

#![no_main]

use fpguard_analyzer::Project;
use fpguard_rules::{Settings, Severity, fix};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    let sections = text.split("\n-- ").filter_map(|section| section.split_once(" --\n"));
    // No walk of a disk gives such names.
    let sections = sections.filter(|(name, _)| name.split('/').all(|part| !matches!(part, "" | "." | "..")));
    let project = Project::in_memory(
        sections.map(|(name, body)| (name.to_owned(), format!("{body}\n").into_bytes())).collect(),
    );
    let fixed = fix(&project, &Settings::default(), Severity::Note, true);
    assert!(fix(&fixed.project, &Settings::default(), Severity::Note, true).applied.is_empty());
});
