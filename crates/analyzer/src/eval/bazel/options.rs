//! Bazel's options: `.bazelrc` first, then the command line, with each `--config` expanded where it stands.

use crate::eval::{Command, Evaluator};
use crate::source::{Text, path};

const WITH_VALUE: &[&str] = &[
    "-c",
    "-j",
    "--compilation_mode",
    "--config",
    "--copt",
    "--conlyopt",
    "--cxxopt",
    "--linkopt",
    "--host_copt",
    "--host_cxxopt",
    "--host_linkopt",
    "--per_file_copt",
    "--define",
    "--jvmopt",
    "--cpu",
    "--platforms",
    "--jobs",
    "--strip",
    "--crosstool_top",
    "--extra_toolchains",
    "--action_env",
    "--repo_env",
    "--features",
];
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub(super) struct Options {
    /// Each name without its dashes, and its value.
    pub settings: Vec<(String, Text)>,
    pub patterns: Vec<Text>,
    /// Each line's first word, and the rest.
    lines: Vec<(String, Vec<Text>)>,
    /// The configs being expanded. Bazel refuses one that leads back to itself.
    open: Vec<String>,
}

impl Options {
    /// `args` are the words after the verb.
    pub fn read(evaluator: &mut Evaluator, command: &Command, workspace: &str, args: &[Text]) -> Self {
        let mut options = Self::default();
        let named = command
            .args()
            .iter()
            .filter_map(|word| word.strip_prefix("--bazelrc="))
            .map(|file| command.path(&file));
        for file in std::iter::once(path::join(workspace, ".bazelrc")).chain(named) {
            options.read_file(evaluator, &file, workspace, 0);
        }
        options.apply_section(evaluator, "", 0);
        let by_platform = |words: &[Text]| {
            words.iter().any(|word| word.as_str().starts_with("--enable_platform_specific_config"))
        };
        if by_platform(args)
            || options.lines.iter().any(|(head, words)| !head.contains(':') && by_platform(words))
        {
            options.apply_section(evaluator, ":linux", 0);
        }
        options.apply(evaluator, args, 0);
        options
    }

    fn read_file(&mut self, evaluator: &mut Evaluator, place: &str, workspace: &str, depth: usize) {
        let Some(content) = evaluator.read(place).filter(|_| depth < MAX_DEPTH) else { return };
        content.file().into_iter().for_each(|file| evaluator.reach(file.id));
        for line in content.text().replace("\\\n", &" ".into()).lines() {
            let unquoted = |word: Text| word.replace("\"", &Text::default()).replace("'", &Text::default());
            let mut words = line.words().take_while(|word| !word.as_str().starts_with('#')).map(unquoted);
            match words.next() {
                Some(head) if head == *"import" || head == *"try-import" => {
                    words.for_each(|file| {
                        self.read_file(
                            evaluator,
                            &path::join(workspace, &file.as_str().replace("%workspace%", workspace)),
                            workspace,
                            depth + 1,
                        )
                    });
                }
                Some(head) => self.lines.push((head.to_string(), words.collect())),
                None => {}
            }
        }
    }

    fn apply_section(&mut self, evaluator: &mut Evaluator, suffix: &str, depth: usize) {
        if self.open.iter().any(|open| open == suffix) || !evaluator.spend(self.lines.len() / 8) {
            return;
        }
        self.open.push(suffix.to_owned());
        for verb in ["always", "common", "build"] {
            let lines = self.lines.iter().filter(|(head, _)| head.strip_prefix(verb) == Some(suffix));
            let words: Vec<Text> = lines.flat_map(|(_, words)| words.clone()).collect();
            self.apply(evaluator, &words, depth);
        }
        self.open.pop();
    }

    fn apply(&mut self, evaluator: &mut Evaluator, args: &[Text], depth: usize) {
        let mut words = args.iter();
        while let Some(word) = words.next().filter(|_| depth < MAX_DEPTH && evaluator.spend(1)) {
            let (name, value) = match word.split_once('=') {
                _ if !word.as_str().starts_with('-') => {
                    self.patterns.push(word.first_choice());
                    continue;
                }
                Some(pair) => pair,
                None if WITH_VALUE.contains(&word.as_str()) => {
                    (word.clone(), words.next().cloned().unwrap_or_default())
                }
                None => (word.clone(), "true".into()),
            };
            match name.as_str().trim_start_matches('-') {
                "config" => self.apply_section(evaluator, &format!(":{}", value.first_choice()), depth + 1),
                "c" => self.settings.push(("compilation_mode".to_owned(), value)),
                name => self.settings.push((name.to_owned(), value)),
            }
        }
    }

    pub fn all<'o>(&'o self, name: &'o str) -> impl Iterator<Item = &'o Text> {
        // A setting of a rule set is a label, whose package differs between versions.
        self.settings
            .iter()
            .filter(move |(own, _)| own == name || own.rsplit_once(':').is_some_and(|(_, own)| own == name))
            .map(|(_, value)| value)
    }

    pub fn last<'o>(&'o self, name: &'o str) -> Option<&'o str> {
        self.all(name).last().map(Text::as_str)
    }

    pub fn mode(&self) -> &str {
        self.last("compilation_mode").unwrap_or("fastbuild")
    }
}
