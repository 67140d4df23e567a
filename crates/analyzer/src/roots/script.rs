//! A script that no other root calls.

use super::names::{is_for_ci, is_for_releasing, starts_service};
use crate::eval::disk::Content;
use crate::eval::ledger::Made;
use crate::eval::{CHECKOUT, Command, Evaluator};
use crate::source::{Span, path};

const ANCHORS: &[&str] = &[
    "Makefile",
    "CMakeLists.txt",
    "Cargo.toml",
    "go.mod",
    "configure.ac",
    "package.json",
    "Dockerfile",
    "src",
];
const HELPER_FOLDERS: &[&str] =
    &["bin", "build", "ci", "docker", "hack", "script", "scripts", "tools", "util", "utils"];
const CI_FOLDERS: &[&str] = &[".buildkite", ".ci", ".circleci", ".github", "ci"];
const CI_CONFIGS: &[&str] = &[".cirrus.yml", ".gitlab-ci.yml", ".travis.yml"];

/// It runs from the nearest folder that has a build file: it is usually called as `scripts/build.sh`.
pub(super) fn run(evaluator: &mut Evaluator, content: &Content, place: &str, head: Span) {
    let first_line = content.as_str().lines().next().unwrap_or_default();
    if first_line.starts_with("#!") && !first_line.contains("sh")
        || ["csh", "zsh", "fish"].iter().any(|shell| first_line.contains(shell))
    {
        return;
    }
    let own = path::parent(place);
    let is_helper_folder =
        |folder: &str| HELPER_FOLDERS.contains(&path::name(folder)) || folder.contains("/.");
    let mut above = path::ancestors(own).take_while(|folder| path::below(CHECKOUT, folder).is_some());
    let cwd = above
        .find(|folder| {
            !is_helper_folder(folder)
                || ANCHORS.iter().any(|name| evaluator.find(&path::join(folder, name)).is_here())
        })
        .unwrap_or(own);
    let script = format!("./{}", path::below(cwd, place).unwrap_or(place));
    let stops_at_failure = first_line.starts_with("#!")
        && first_line
            .split(' ')
            .any(|word| word.starts_with('-') && word.contains('e') && !word.starts_with("--"));
    let words: &[&str] = if stops_at_failure { &["sh", "-e", &script] } else { &["sh", &script] };
    let command = Command::new(words, cwd, head);
    if starts_service(place) || is_launcher(place, content) {
        let services = evaluator.launch(&command);
        evaluator.add_artifacts(services);
    } else {
        evaluator.run(&command);
    }
    // What CI builds from elsewhere, and does not publish, is there to test with.
    let is_own = |made: &Made| !made.silent && made.compiles.iter().any(|compile| compile.identity.is_some());
    let (products, published) = (&evaluator.ledger.products, &evaluator.published);
    let is_foreign = products.iter().any(|product| product.made.is_downloaded)
        && !products.iter().any(|product| is_own(&product.made));
    let publishes = published.images || !published.files.is_empty() || is_for_releasing(&evaluator.root.path);
    if is_foreign && !publishes && serves_ci(evaluator) {
        for product in &mut evaluator.ledger.products {
            (product.made.silent, product.fate.chosen) = (true, false);
        }
    }
}

/// A script such as `bin/shop` or `bin/run-shop.sh`, which is named for the program that it leaves running.
fn is_launcher(place: &str, content: &Content) -> bool {
    let runs = |word: &str| content.as_str().lines().any(|line| line.trim_start().starts_with(word));
    path::name(path::parent(place)) == "bin"
        && (path::extension(place).is_empty() && runs("exec ")
            || path::name(place).starts_with("run") && runs("nohup "))
}

fn serves_ci(evaluator: &mut Evaluator) -> bool {
    let (project, script) = (evaluator.project, evaluator.root.path.clone());
    if is_for_ci(path::name(&script))
        || path::parent(&script).split('/').any(|folder| CI_FOLDERS.contains(&folder))
    {
        return true;
    }
    let in_folders = CI_FOLDERS.iter().flat_map(|folder| project.paths_below(folder)).map(String::as_str);
    let configs = in_folders.filter(|file| matches!(path::extension(file), "yml" | "yaml"));
    configs.chain(CI_CONFIGS.iter().copied()).any(|config| {
        evaluator.root.inputs.insert(config.to_owned());
        project.open(config).is_some_and(|config| config.content().contains(&script))
    })
}
