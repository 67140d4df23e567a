//! Remembers right flags that were written and lost, so that a finding can show both lines.

use super::{Env, Evaluator};
use crate::facts::{DeadFlag, Switch};
use crate::source::{Span, Text};

const HELPFUL: &[&str] = &[
    "-fno-omit-frame-pointer",
    "-mno-omit-leaf-frame-pointer",
    "force-frame-pointers",
    "--gsframe",
    "-XX:+PreserveFramePointer",
    "--interpreted-frames-native-stack",
];
const MAX_REMEMBERED: usize = 256;

pub(super) struct Shadowed {
    flag: &'static str,
    dead: DeadFlag,
    /// What made it dead. It explains a loss only if that is in the same file.
    by: Span,
}

fn find(text: &Text, flag: &str) -> Option<Span> {
    // `contains` is far quicker than `find` to say no.
    text.as_str()
        .contains(flag)
        .then(|| text.as_str().find(flag))?
        .and_then(|at| text.extent(at..at + flag.len()))
}

impl Evaluator<'_> {
    /// Notes that `lost` gave way to `winner`, or to nothing, at `by`.
    pub fn shadow(&mut self, lost: &Text, winner: Option<&Text>, by: Option<Span>, why: impl Fn() -> String) {
        let Some(by) = by.filter(|_| lost.len() > 12 && self.shadowed.len() < MAX_REMEMBERED) else { return };
        for &flag in HELPFUL {
            if let Some(at) =
                find(lost, flag).filter(|_| winner.is_none_or(|winner| !winner.as_str().contains(flag)))
            {
                self.shadowed.push(Shadowed { flag, dead: DeadFlag::new(at, why()), by });
            }
        }
    }

    pub fn dead_flag_count(&self) -> usize {
        self.shadowed.len()
    }

    pub fn shadow_untaken(&mut self, code: &Text) {
        self.shadow(code, None, code.span(), || {
            "this is in a branch that the build does not take".to_owned()
        });
    }

    /// Notes what would bring to life the flags that were found dead since there were `count`.
    pub fn ascribe_dead_flags(&mut self, count: usize, switch: &Switch) {
        self.shadowed[count..].iter_mut().for_each(|shadowed| shadowed.dead.switch = Some(switch.clone()));
    }

    /// Where `flag` is written for a command that lacks it because of what stands at `cause`.
    pub fn dead_flag(&self, flag: &str, cause: Span, env: &Env) -> Option<DeadFlag> {
        let shadowed =
            self.shadowed.iter().filter(|shadowed| shadowed.flag == flag && shadowed.by.file == cause.file);
        let nearest = shadowed.min_by_key(|shadowed| shadowed.by.start.abs_diff(cause.start));
        nearest.map(|shadowed| shadowed.dead.clone()).or_else(|| {
            env.iter().filter(|(name, _)| *name != "MAKEFLAGS").find_map(|(name, value)| {
                Some(DeadFlag::new(find(value, flag)?, format!("nothing hands {name} to this command")))
            })
        })
    }
}

impl DeadFlag {
    pub(crate) fn new(at: Span, why: impl Into<String>) -> Self {
        Self { at, why: why.into(), switch: None }
    }

    /// The flag within one of `words`, where it has no effect for the reason given.
    pub(crate) fn among<'a>(
        words: impl IntoIterator<Item = &'a Text>,
        flag: &str,
        why: &str,
    ) -> Option<Self> {
        words.into_iter().find_map(|word| find(word, flag)).map(|at| Self::new(at, why))
    }
}
