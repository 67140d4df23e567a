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
fn every_file_can_end_after_any_word() {
    let mut random = fastrand::Rng::with_seed(5);
    for case in crate::cases::all() {
        for (name, bytes) in &case.files {
            // Long files are cut at a sample of places, so that this stays quick.
            for end in (0..bytes.len())
                .filter(|&end| !bytes[end].is_ascii_alphanumeric() && random.usize(..bytes.len()) < 60)
            {
                let mut files = case.files.clone();
                files.insert(name.clone(), bytes[..end].to_vec());
                let findings = check(&Project::in_memory(files), &Settings::default()).findings;
                assert!(
                    findings.iter().all(|finding| !finding.message.contains("bug in fpguard")),
                    "{}: {name} cut at {end}",
                    case.name
                );
            }
        }
    }
}

#[test]
fn a_fix_keeps_every_line_that_it_does_not_change_byte_for_byte() {
    let comment = b" caf\xe9\t \r\n";
    for case in crate::cases::all() {
        let takes_comment = |name: &str| !name.ends_with(".json") && !name.ends_with(".toml");
        let mut files = case.files;
        files
            .iter_mut()
            .filter(|(name, bytes)| takes_comment(name) && bytes.contains(&b'#'))
            .for_each(|(_, bytes)| bytes.extend([b"#", &comment[..], b"# no line end"].concat()));
        let fixed = fix(&Project::in_memory(files.clone()), &Settings::default(), Severity::Note, true);
        for file in fixed.project.edited().filter(|file| files.contains_key(file.path())) {
            let lines =
                |bytes: &[u8]| bytes.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect::<Vec<_>>();
            let (old, new) = (lines(&files[file.path()]), lines(file.bytes()));
            let is_comment = |line: &&Vec<u8>| line.starts_with(b"#") && !line.starts_with(b"#cgo");
            assert!(old.iter().filter(is_comment).all(|line| new.contains(line)), "{}", case.name);
            assert!(
                old.iter().filter(|line| !new.contains(line)).count() <= 4 * fixed.applied.len(),
                "{}",
                case.name
            );
        }
    }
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
