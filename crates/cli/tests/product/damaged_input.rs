//! Half-typed and mangled files: no crash, and a fix that is kept is final.

use fpguard_analyzer::Project;
use fpguard_rules::{Settings, Severity, check, fix};

use crate::support::Files;

const SPLINTERS: &[&str] = &[
    "\"", "'", "`", "\\", "\\\n", "$", "$(", "${", "$((", ")", "}", "]", "[", "{", "(", "<<", "<<EOF\n", ";",
    "#", "=", ":", "%", "\t", "\n", "\r", "é", "東", "\u{1}", "|", "&", "$<", "@", ",", "*", "-", " ",
];

fn damage(files: &Files, random: &mut fastrand::Rng) -> Files {
    let mut damaged = files.clone();
    for bytes in damaged.values_mut().filter(|bytes| !bytes.is_empty()) {
        for _ in 0..random.usize(..3) {
            let start = random.usize(..=bytes.len());
            let end = (start + random.usize(..6)).min(bytes.len());
            match random.u8(..8) {
                0 => bytes.truncate(start),
                1 => drop(bytes.drain(start..end)),
                _ => drop(bytes.splice(start..start, SPLINTERS[random.usize(..SPLINTERS.len())].bytes())),
            }
        }
    }
    damaged
}

#[test]
fn damaged_projects_are_checked_and_fixed() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(6, |rounds| rounds.parse().unwrap());
    let (settings, mut random, mut fixes) = (Settings::default(), fastrand::Rng::with_seed(3), 0);
    for case in crate::cases::all() {
        for _ in 0..rounds {
            let files = damage(&case.files, &mut random);
            let shown = || {
                files
                    .iter()
                    .map(|(name, bytes)| format!("-- {name} --\n{}", String::from_utf8_lossy(bytes)))
                    .collect::<String>()
            };
            let project = Project::in_memory(files.clone());
            let findings = check(&project, &settings).findings;
            assert!(
                findings.iter().all(|finding| !finding.message.contains("bug in fpguard")),
                "{}",
                shown()
            );
            let fixed = fix(&project, &settings, Severity::Note, true);
            assert!(fix(&fixed.project, &settings, Severity::Note, true).applied.is_empty(), "{}", shown());
            fixes += fixed.applied.len();
        }
    }
    assert!(fixes > 100, "the damage left too little to fix");
}
