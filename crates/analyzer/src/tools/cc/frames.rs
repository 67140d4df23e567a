//! What a compiler's options do to frames and unwind tables.
//!
//! The level, the frame-pointer flag and the leaf flag are three independent slots, in each of which the last
//! option wins. The level only supplies the default for an empty frame-pointer slot.

use super::call::is_definition;
use super::reuse::{Judgement, Setting};
use crate::edit::Site;
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator};
use crate::facts::{Arch, Cause, Code, Language, Outcome};
use crate::source::{Span, Text, hints_at_unwinding, path, readings};
use crate::tools::old_assemblers;
use crate::tools::switches::{self, Switch};

pub(crate) const FRAME_POINTER: &str = "-fno-omit-frame-pointer";
const OMIT: &str = "-fomit-frame-pointer";
const LEAF: &str = "-mno-omit-leaf-frame-pointer";
const OMIT_LEAF: &str = "-momit-leaf-frame-pointer";
const NO_ASYNCHRONOUS_TABLES: &str = "-fno-asynchronous-unwind-tables";
const NO_TABLES: &str = "-fno-unwind-tables";

pub(crate) fn is_relevant(word: &Text) -> bool {
    !is_definition(word)
        && (word.as_str().starts_with('-') && hints_at_unwinding(word.as_str())
            || word == "-pg"
            || switches::open_gap(word).is_some())
}

/// Judges code that is compiled with `options`, for each architecture that it may be built for.
pub(crate) fn judge_options(
    evaluator: &mut Evaluator,
    command: &Command,
    options: &[Text],
    language: Language,
    target: Option<&Target>,
    takes_sframe: bool,
) -> Vec<Code> {
    // Definitions, include folders and files make up most of a command line, and decide nothing.
    let may_decide = |word: &&Text| {
        word.known()
            .is_none_or(|word| matches!(word.as_bytes(), [b'-', second, ..] if !b"DIlLM".contains(second)))
    };
    let words = || options.iter().filter(may_decide);
    let setting = Setting::of(evaluator, command, language, target, takes_sframe);
    if let Some(latest) =
        evaluator.latest_judgement.as_ref().filter(|latest| latest.holds_for(&setting, words()))
    {
        return latest.code.clone();
    }
    let words: Vec<Text> = words().cloned().collect();
    let (readings, condition) = readings(words.clone());
    let judge = |arch: Arch| {
        let codes = readings
            .iter()
            .map(|words| Judge { evaluator, command, words, arch, language }.code(takes_sframe));
        codes.reduce(|mut all, mut next| {
            for (first, second) in all.outcomes_mut().into_iter().zip(next.outcomes_mut()) {
                *first = Outcome::agreed([first.clone(), second.clone()], condition.as_ref());
            }
            all
        })
    };
    let all: Vec<Code> = evaluator.machine.arches(target).into_iter().filter_map(judge).collect();
    evaluator.latest_judgement = Some(Judgement { setting, words, code: all.clone() });
    all
}

pub(crate) fn debug_info(command: &Command, options: &[Text]) -> Option<Span> {
    let level = |word: &str| match word.strip_prefix("-g")? {
        "0" | "split-dwarf" => Some(false),
        "" | "1" | "2" | "3" | "line-tables-only" => Some(true),
        format => (format.starts_with("gdb") || format.starts_with("dwarf")).then_some(true),
    };
    let compresses = options.iter().any(|word| word == "-gz" || word.as_str().starts_with("-gz=z"));
    match switches::last(options, level) {
        Switch::On(word) if !compresses => Some(command.place_of(word)),
        _ => None,
    }
}

struct Judge<'j, 'a> {
    evaluator: &'j Evaluator<'a>,
    command: &'j Command,
    words: &'j [Text],
    arch: Arch,
    language: Language,
}

impl<'j> Judge<'j, '_> {
    fn code(&self, takes_sframe: bool) -> Code {
        let frames = self.frames();
        let leaf_frames = if matches!(frames, Outcome::Kept) { self.leaf_frames() } else { Outcome::Kept };
        let forced_frames = match self.frame_switch() {
            Switch::On(word) => Some(self.command.place_of(word)),
            _ => None,
        };
        let unwind_tables = self.unwind_tables();
        let sframe = self.sframe(&unwind_tables, takes_sframe);
        Code { arch: self.arch, frames, leaf_frames, unwind_tables, sframe, forced_frames }
    }

    fn level(&self) -> Switch<'j> {
        match switches::last(self.words, |word| word.strip_prefix("-O").map(|level| level != "0")) {
            Switch::On(word) if word.known().is_none() => {
                word.gaps().next().cloned().map_or(Switch::On(word), Switch::Unknown)
            }
            level => level,
        }
    }

    fn frame_switch(&self) -> Switch<'j> {
        // What is said to Clang's compiler proper beats what is said to its driver.
        let direct = self.words.iter().rfind(|word| word.as_str().starts_with("-mframe-pointer="));
        direct.map_or_else(
            || switches::pair(self.words, FRAME_POINTER, OMIT),
            |word| if word == "-mframe-pointer=none" { Switch::Off(word) } else { Switch::On(word) },
        )
    }

    /// Every function then calls `mcount`, so it has a frame and is no leaf.
    fn is_for_gprof(&self) -> bool {
        self.words.iter().any(|word| word == "-pg") && self.words.iter().all(|word| word != "-mfentry")
    }

    fn frames(&self) -> Outcome {
        match (self.frame_switch(), self.level()) {
            (Switch::On(_), _) => Outcome::Kept,
            (Switch::Off(word), _) => self.asked_for(word, FRAME_POINTER),
            (Switch::Unknown(gap), _) => Outcome::Unknown(gap),
            _ if self.arch == Arch::Aarch64 || self.is_for_gprof() => Outcome::Kept,
            (_, Switch::On(level)) => self.lacking(Some(level), Cause::Implied(level.clone()), FRAME_POINTER),
            (_, Switch::Unknown(gap)) => Outcome::Unknown(gap),
            _ => Outcome::Kept,
        }
    }

    fn leaf_frames(&self) -> Outcome {
        match (switches::pair(self.words, LEAF, OMIT_LEAF), self.level()) {
            _ if self.words.iter().any(|word| word == "-mframe-pointer=all") => Outcome::Kept,
            (Switch::Off(word), _) => self.asked_for(word, LEAF),
            (Switch::Unset, Switch::On(level)) if self.arch == Arch::Aarch64 && !self.is_for_gprof() => {
                let companion =
                    self.words.iter().find(|word| *word == FRAME_POINTER && word.span().is_some());
                self.lacking(companion.or(Some(level)), Cause::Default, LEAF)
            }
            _ => Outcome::Kept,
        }
    }

    fn unwind_tables(&self) -> Outcome {
        let off = |on, off| match switches::pair(self.words, on, off) {
            Switch::Off(word) => Some(word),
            _ => None,
        };
        let Some(word) = off("-fasynchronous-unwind-tables", NO_ASYNCHRONOUS_TABLES) else {
            return Outcome::Kept;
        };
        let throws = if self.language == Language::Cxx {
            off("-fexceptions", "-fno-exceptions").is_none()
        } else {
            self.words.iter().any(|word| word == "-fexceptions")
        };
        let has_plain_tables = match switches::pair(self.words, "-funwind-tables", NO_TABLES) {
            Switch::Off(_) => false,
            Switch::On(_) => true,
            _ => self.arch == Arch::Aarch64,
        };
        if throws || has_plain_tables {
            Outcome::Kept
        } else {
            self.asked_for(word, "-fasynchronous-unwind-tables")
        }
    }

    fn sframe(&self, unwind_tables: &Outcome, takes_sframe: bool) -> Outcome {
        let asks = |word: &str| {
            // The assembler takes a long option after one dash too.
            let mut items = word.split(',').filter(|item| match word.starts_with("-Wa,") {
                true => item.trim_start_matches('-').starts_with("gsframe"),
                false => item.starts_with("--gsframe") && *item == word,
            });
            items.next_back().map(|item| !item.ends_with("=no"))
        };
        let level = match self.level() {
            Switch::On(word) | Switch::Off(word) => Some(word),
            _ => None,
        };
        let unable = |why: &str| {
            Outcome::lost(self.command.place_of_program(), Cause::Setting(why.to_owned()), Vec::new(), None)
        };
        match switches::last(self.words, asks) {
            // The assembler derives it from what the compiler emits for unwinding or debugging.
            Switch::On(_) if debug_info(self.command, self.words).is_none() => unwind_tables.clone(),
            Switch::On(_) => Outcome::Kept,
            Switch::Off(word) => self.asked_for(word, "--gsframe"),
            Switch::Unknown(gap) => Outcome::Unknown(gap),
            Switch::Unset if !takes_sframe => unable("Clang's own assembler writes no usable SFrame"),
            Switch::Unset if old_assemblers::are_in_use(self.evaluator) => {
                unable("this system's assembler is older than binutils 2.40, and writes no SFrame")
            }
            Switch::Unset => self.lacking(level, Cause::Default, "--gsframe"),
        }
    }

    /// A loss that `word` asks for, and so does every copy of it.
    fn asked_for(&self, word: &Text, opposite: &str) -> Outcome {
        let copies = self.words.iter().filter(|other| other.as_str() == word.as_str()).cloned().collect();
        let overridden = crate::facts::DeadFlag::among(
            self.words.iter().filter(|word| *word == opposite),
            opposite,
            "this comes earlier, and the last one wins",
        );
        let at = self.command.place_of(word);
        let switched_off =
            || self.evaluator.dead_flag(opposite, at, &self.command.env).filter(|dead| dead.switch.is_some());
        Outcome::lost(at, Cause::Flags(copies), Vec::new(), overridden.or_else(switched_off))
    }

    /// A flag beside such a word would be there only for the callers that take its branch.
    fn is_in_configure_branch(&self, word: &Text) -> bool {
        word.span().is_some_and(|span| {
            let file = self.evaluator.project.file(span.file);
            let line = file.content()[..span.range().start].rsplit('\n').next().unwrap_or_default();
            let is_m4 = path::extension(file.path()) == "m4"
                || crate::eval::autotools::SOURCES.contains(&path::name(file.path()));
            is_m4 && line.starts_with([' ', '\t'])
        })
    }

    /// A loss for want of `flag`, which is best put next to `neighbour`.
    fn lacking(&self, neighbour: Option<&Text>, cause: Cause, flag: &str) -> Outcome {
        let home = self.evaluator.home_of(&self.command.cwd, self.language);
        let cause = home.and_then(|home| home.unseen.clone()).map_or(cause, Cause::Unseen);
        let neighbour = neighbour.filter(|word| {
            word.span().is_some() && (*word == FRAME_POINTER || home.is_none_or(|home| !home.preferred))
        });
        let is_general = |word: &&Text| {
            ["-O", "-W", "-g", "-f", "-std=", "-pipe"].iter().any(|start| word.as_str().starts_with(start))
                && !word.as_str().contains(',')
        };
        let other = self.words.iter().filter(is_general).find(|word| {
            word.exact_span().is_some() && neighbour.is_none_or(|neighbour| neighbour.span() != word.span())
        });
        let at = neighbour.map(|word| self.command.place_of(word)).or(home.map(|home| home.at));
        let at = at
            .or(other.map(|word| self.command.place_of(word)))
            .unwrap_or_else(|| self.command.place_of_program());
        let mut sites: Vec<Site> = neighbour.and_then(Site::beside).into_iter().collect();
        match home {
            Some(home)
                if home.preferred || neighbour.is_some_and(|word| self.is_in_configure_branch(word)) =>
            {
                drop(sites.splice(..0, home.sites.iter().cloned()))
            }
            Some(home) => sites.extend(home.sites.iter().cloned().chain(other.and_then(Site::beside))),
            None => sites
                .extend(other.and_then(Site::beside).into_iter().chain(Site::after_program(self.command))),
        }
        Outcome::lost(at, cause, sites, self.evaluator.dead_flag(flag, at, &self.command.env))
    }
}
