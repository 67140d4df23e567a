//! The commands with which a container runs tests, and no service.

use crate::source::{Text, path};

const TEST_RUNNERS: &[&str] =
    &["_mocha", "bats", "behave", "ctest", "jest", "mocha", "pytest", "rspec", "tox"];
const WITH_TEST_VERB: &[&str] = &[
    "bazel", "cargo", "dotnet", "go", "gradle", "gradlew", "make", "mvn", "mvnw", "npm", "pnpm", "run",
    "yarn",
];

/// Whether a command ends with a test runner.
pub(crate) fn runs_tests(argv: &[Text]) -> bool {
    let words: Vec<Text> = argv.iter().flat_map(Text::words).collect();
    let last = words.rsplit(|word| matches!(word.as_str(), "&&" | ";")).next().unwrap_or_default();
    let is_among = |word: &Text, names: &[&str]| names.contains(&path::name(word.as_str()));
    let is_option =
        |word: &&Text| word.as_str().starts_with('-') && !matches!(word.as_str(), "-c" | "-m" | "--");
    let program =
        last.iter().find(|word| !word.as_str().starts_with('-') && !is_among(word, &["bash", "sh"]));
    last.iter().take_while(|word| !is_option(word)).any(|word| is_among(word, TEST_RUNNERS))
        || program.into_iter().chain(last.last()).any(|word| is_test_script(path::name(word.as_str())))
        || last.windows(2).any(|pair| is_among(&pair[0], WITH_TEST_VERB) && pair[1] == *"test")
}

fn is_test_script(name: &str) -> bool {
    name.starts_with("run")
        && ["tests", "tests.sh", "-test.sh", "_test.sh"].iter().any(|end| name.ends_with(end))
        || matches!(name.replace('-', "_").as_str(), "test.sh" | "tests.sh" | "test_run.sh")
}
