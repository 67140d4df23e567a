//! A compiler's command line: its inputs, its output, and how far it goes.

use std::borrow::Cow;

use super::driver::Driver;
use crate::eval::machine::Target;
use crate::facts::Language;
use crate::source::{Text, path};

/// Options whose value is the next word.
const WITH_VALUE: &[&str] = &[
    "-o",
    "-x",
    "-I",
    "-L",
    "-l",
    "-D",
    "-U",
    "-MF",
    "-MT",
    "-MQ",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "--sysroot",
    "-target",
    "--target",
    "-arch",
    "-framework",
    "-T",
    "-u",
    "-z",
    "-e",
    "-B",
    "--param",
    "-mllvm",
    "-Xlinker",
    "-Xassembler",
    "-Xclang",
    "-Xpreprocessor",
    "-install_name",
    "-rpath",
];

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    #[default]
    Link,
    Object,
    Preprocess,
}

#[derive(Default)]
pub(crate) struct Call {
    pub(super) mode: Mode,
    /// Assembly has no language: its frames are its author's business.
    pub(super) sources: Vec<(Text, Option<Language>)>,
    pub(super) objects: Vec<Text>,
    pub(super) libraries: Vec<Text>,
    pub(super) library_folders: Vec<Text>,
    pub(super) output: Option<Text>,
    pub(super) target: Option<Target>,
    pub(super) musl_target: Option<Text>,
}

impl Call {
    pub(super) fn of(driver: &Driver, args: &[Text]) -> Self {
        let (mut call, mut forced) = (Self::default(), None);
        let mut words: Vec<Cow<Text>> = Vec::with_capacity(args.len());
        for word in args {
            match word.known() {
                Some(_) => words.push(Cow::Borrowed(word)),
                None => words.extend(word.possible_words().into_iter().map(Cow::Owned)),
            }
        }
        let mut rest = words.iter().map(Cow::as_ref).peekable();
        while let Some(word) = rest.next() {
            // Most of a command line is definitions, warnings and options for the code.
            match word.as_str().as_bytes() {
                [b'-', b'D' | b'I', _, ..] | [b'-', b'W', _, b'a'..=b'z' | b'-', ..] => continue,
                b"-framework" | b"-fsyntax-only" | b"-mllvm" => {}
                [b'-', b'f' | b'm' | b'g' | b's' | b'O', ..] => continue,
                _ => {}
            }
            // Its folder came from a variable that the real caller sets.
            let is_no_folder = |next: &&Text| {
                next.as_str().starts_with('-')
                    || matches!(path::extension(next.as_str()), "a" | "o" | "c" | "cc" | "cpp")
            };
            if matches!(word.as_str(), "-I" | "-L") && rest.peek().is_some_and(is_no_folder) {
                continue;
            }
            let attached = || {
                ["--target=", "-o", "-x", "-L", "-l"]
                    .into_iter()
                    .find_map(|name| Some((name.trim_end_matches('='), word.strip_prefix(name)?)))
                    .filter(|(name, value)| *name != "-x" || is_language(value))
            };
            let with_value = match WITH_VALUE.contains(&word.as_str()) {
                true => Some((word.as_str(), rest.next().cloned().unwrap_or_default())),
                false => attached(),
            };
            match with_value {
                Some(("-o", value)) => call.output = Some(value),
                Some(("-x", value)) => forced = Some(value).filter(|language| language != "none"),
                Some(("-L", value)) => call.library_folders.push(value),
                Some(("-l", value)) => call.libraries.push(value),
                Some(("-target" | "--target", value)) => {
                    call.target = Target::of_triple(value.as_str());
                    call.musl_target = Some(value).filter(|triple| triple.as_str().contains("musl"));
                }
                Some(_) => {}
                None if word.as_str().starts_with('-') => call.option(word),
                None => call.input(driver, word, forced.as_ref()),
            }
        }
        let has = |option: &str| args.iter().any(|word| word == option);
        if has("-ffreestanding") && (has("-nostdlib") || has("-nostdinc") || has("-mno-red-zone"))
            || has("-D__KERNEL__")
            // Another tool picks the processor for this, which is mostly BPF.
            || has("-emit-llvm")
        {
            call.target = Some(Target::NotLinux);
        } else if has("-m32") || has("-m16") {
            call.target = Some(Target::OtherLinux("i686"));
        }
        call
    }

    fn option(&mut self, word: &Text) {
        match word.as_str() {
            "-c" | "-S" => self.mode = self.mode.max(Mode::Object),
            "-E" | "-M" | "-MM" | "-fsyntax-only" | "--analyze" => self.mode = Mode::Preprocess,
            list if list.starts_with("-Wl,") => {
                self.objects.extend(word.split(',').filter(|item| path::extension(item.as_str()) == "a"))
            }
            _ => {}
        }
    }

    fn input(&mut self, driver: &Driver, word: &Text, forced: Option<&Text>) {
        let language = match forced.map_or(path::extension(word.as_str()), Text::as_str) {
            "c" if driver.is_cxx && forced.is_none() => Some(Language::Cxx),
            "c" | "i" => Some(Language::C),
            "cc" | "cpp" | "cxx" | "c++" | "C" | "ii" => Some(Language::Cxx),
            "s" | "S" | "asm" | "assembler" | "assembler-with-cpp" => None,
            "h" | "hpp" | "c-header" | "c++-header" => return,
            _ => return self.objects.push(word.clone()),
        };
        if word != "/dev/null" {
            self.sources.push((word.clone(), language));
        }
    }
}

/// Whether a word is for the preprocessor alone, as most of a command line is.
pub(super) fn is_definition(word: &Text) -> bool {
    matches!(word.as_str().as_bytes(), [b'-', b'D' | b'I', ..])
}

/// Whether `-x` takes it. Other compilers have options such as `-xHost` and `-xldscope=hidden`.
fn is_language(word: &Text) -> bool {
    matches!(word.as_str().split(['-', '+']).next(), Some("c" | "assembler" | "none" | "objective"))
}
