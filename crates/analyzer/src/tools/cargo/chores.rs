//! Goals such as `vendor` and `distclean`, which no evaluated build runs, and which would undo a new config or fail on it.

use crate::eval::{Command, Evaluator};
use crate::source::{BYTES_PER_STEP, path};

const FILES: [&str; 4] = ["GNUmakefile", "Justfile", "Makefile", "justfile"];
const PLACES: &[&str] = &[".cargo", ".cargo/", ".cargo/config", ".cargo/config.toml"];
/// Programs that change each of their operands, and those that change the last.
const CHANGE_ALL: &[&str] = &["$(RM)", "${RM}", "mv", "rm", "tee"];
const CHANGE_LAST: &[&str] = &["cp", "install", "ln"];

/// Whether the file that calls Cargo, or one with goals in this folder, makes, fills or removes `.cargo` there.
pub(super) fn change_config(evaluator: &mut Evaluator, cargo: &Command, folder: &str) -> bool {
    let places =
        evaluator.project_path(folder).into_iter().flat_map(|own| FILES.map(|name| path::join(&own, name)));
    let mut files: Vec<_> = places.filter_map(|place| evaluator.project.open(&place)).collect();
    evaluator.root.inputs.extend(files.iter().map(|file| file.path().to_owned()));
    files.extend(evaluator.image.is_none().then(|| evaluator.project.file(cargo.at.file)));
    files.iter().any(|file| {
        evaluator.spend(file.content().len() / BYTES_PER_STEP)
            && file.content().lines().filter(|line| line.contains(".cargo")).any(changes_config)
    })
}

fn changes_config(line: &str) -> bool {
    let is_place = |word: &&str| PLACES.contains(&word.trim_matches(['"', '\'']).trim_start_matches("./"));
    let code = line.split('#').next().unwrap_or_default();
    code.split([';', '&', '|']).any(|command| {
        let words: Vec<&str> = command.split_whitespace().collect();
        let runs = |programs: &[&str]| {
            words.iter().any(|word| programs.contains(&word.trim_start_matches(['@', '-'])))
        };
        let mut outputs = command.split('>').skip(1).filter_map(|rest| rest.split_whitespace().next());
        let changes_all = runs(CHANGE_ALL)
            || runs(&["mkdir"]) && !words.iter().any(|word| word.starts_with('-') && word.contains('p'));
        outputs.any(|output| is_place(&output))
            || changes_all && words.iter().any(is_place)
            || runs(CHANGE_LAST) && words.last().is_some_and(is_place)
    })
}

#[cfg(test)]
mod tests {
    use super::changes_config;

    #[test]
    fn only_writes_count() {
        for line in [
            "\t@mkdir .cargo",
            "cargo vendor >.cargo/config",
            "cargo vendor | tee ./.cargo/config.toml",
            "\t-$(RM) -r .cargo vendor",
            "cp vendor.toml .cargo/config.toml && cargo build",
        ] {
            assert!(changes_config(line), "{line}");
        }
        for line in [
            "mkdir -p .cargo",
            "# add [target.<triple>] to .cargo/config.toml",
            "cat .cargo/config.toml 2>/dev/null",
            "tar --exclude .cargo . > /dev/null",
            "cp .cargo/config.toml dist",
            "rm -rf ~/.cargo",
        ] {
            assert!(!changes_config(line), "{line}");
        }
    }
}
