//! The first line names a file and the rest is its content, which reaches the parser of that format.

#![no_main]

use fpguard_analyzer::Project;
use fpguard_rules::{Settings, check};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut parts = data.splitn(2, |&byte| byte == b'\n');
    let (Some(Ok(name)), Some(content)) = (parts.next().map(str::from_utf8), parts.next()) else { return };
    let mut settings = Settings::default();
    settings.named = vec![name.to_owned()];
    let chart = ("chart/Chart.yaml".to_owned(), b"name: a".to_vec());
    check(&Project::in_memory([chart, (name.to_owned(), content.to_vec())].into()), &settings);
});
