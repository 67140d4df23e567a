//! Unknown pieces, and how two possible values become one.

use std::sync::Arc;

use super::{Span, Text};

/// The most ways in which one command line is read before it counts as unknown.
const MAX_READINGS: usize = 32;
/// Choices inside choices collapse past this depth.
const MAX_CHOICE_DEPTH: u8 = 6;

/// Something that the files don't show.
#[derive(Debug)]
pub struct Gap {
    pub span: Option<Span>,
    /// A noun phrase: "the output of `dpkg-buildflags`".
    pub what: String,
    pub(crate) kind: GapKind,
}

#[derive(Debug)]
pub(crate) enum GapKind {
    /// Nothing suggests that it holds a flag that matters.
    Harmless,
    /// It may hold any flag.
    Flags,
    /// One of two values, picked by the unknown condition at the gap's span.
    Either { sides: [Text; 2], depth: u8 },
}

impl Gap {
    pub(crate) fn harmless(span: Option<Span>, what: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { span, what: what.into(), kind: GapKind::Harmless })
    }

    pub(crate) fn flags(span: Option<Span>, what: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { span, what: what.into(), kind: GapKind::Flags })
    }

    /// The unknown result of an operation on `inputs`. It can hold flags only if they could.
    pub(crate) fn result_of<'a>(
        span: Option<Span>,
        what: impl Into<String>,
        inputs: impl IntoIterator<Item = &'a Text>,
    ) -> Arc<Self> {
        if inputs.into_iter().any(Text::may_hold_flags) {
            Self::flags(span, what)
        } else {
            Self::harmless(span, what)
        }
    }

    pub(crate) fn condition(span: Option<Span>) -> Arc<Self> {
        Self::harmless(span, "the result of this condition")
    }

    pub(crate) fn may_hold_flags(&self) -> bool {
        match &self.kind {
            GapKind::Harmless => false,
            GapKind::Flags => true,
            GapKind::Either { sides, .. } => sides.iter().any(Text::may_hold_flags),
        }
    }
}

/// Whether a word looks like an option that bears on stacks or their names.
pub(crate) fn hints_at_unwinding(word: &str) -> bool {
    const SIGNS: &[&str] = &[
        "frame-pointer",
        "frame_pointer",
        "FramePointer",
        "unwind-tables",
        "-strip",
        "sframe",
        "-perf",
        "native-stack",
        "native_stack",
    ];
    let optimises = word.strip_prefix("-O").is_some_and(|level| (1..=4).contains(&level.len()));
    // Most words have none of the pairs of letters that the signs start with.
    let may_start_sign = |pair: &[u8]| matches!(pair, b"fr" | b"Fr" | b"un" | b"-s" | b"sf" | b"-p" | b"na");
    let has_sign = |(at, pair): (usize, &[u8])| {
        may_start_sign(pair) && SIGNS.iter().any(|sign| word.as_bytes()[at..].starts_with(sign.as_bytes()))
    };
    optimises || word.as_bytes().windows(2).enumerate().any(has_sign)
}

impl Text {
    pub(crate) fn may_hold_flags(&self) -> bool {
        self.as_str().split_ascii_whitespace().any(hints_at_unwinding)
            || self.gaps().any(|gap| gap.may_hold_flags())
    }

    /// The value after an unknown condition. Words that both sides start or end with stay certain.
    pub(crate) fn either(condition: &Gap, first: &Text, second: &Text) -> Text {
        let same_gaps = || first.gaps().map(Arc::as_ptr).eq(second.gaps().map(Arc::as_ptr));
        if first.as_str() == second.as_str() && same_gaps() {
            return first.clone();
        }
        let [ours, theirs] = [first, second].map(balanced_words);
        let alike = |(a, b): &(&Text, &Text)| {
            a.as_str() == b.as_str() && a.gaps().map(Arc::as_ptr).eq(b.gaps().map(Arc::as_ptr))
        };
        let head = ours.iter().zip(&theirs).take_while(alike).count();
        let tail = ours[head..].iter().rev().zip(theirs[head..].iter().rev()).take_while(alike).count();
        if head + tail == 0 {
            return Text::choice(condition, [first.clone(), second.clone()]);
        }
        let sides = [&ours, &theirs].map(|words| Text::join(&words[head..words.len() - tail], " "));
        let mut merged = Text::join(&ours[..head], " ");
        if sides.iter().any(|side| !side.is_empty()) {
            merged.push_word(&Text::choice(condition, sides));
        }
        merged.push_word(&Text::join(&ours[ours.len() - tail..], " "));
        merged
    }

    pub(crate) fn choice(condition: &Gap, sides: [Text; 2]) -> Text {
        let depths = sides.iter().flat_map(Text::gaps).map(|gap| match gap.kind {
            GapKind::Either { depth, .. } => depth + 1,
            _ => 0,
        });
        let depth = depths.max().unwrap_or(0);
        let nested =
            sides.iter().flat_map(Text::gaps).filter(|gap| matches!(gap.kind, GapKind::Either { .. }));
        if depth > MAX_CHOICE_DEPTH || nested.count() > 4 {
            return Text::unknown(Gap::result_of(condition.span, &condition.what, &sides));
        }
        let kind = GapKind::Either { sides, depth };
        Text::unknown(Arc::new(Gap { span: condition.span, what: condition.what.clone(), kind }))
    }

    /// Applies `change` to both sides of every choice.
    pub(crate) fn map_choices(&self, mut change: impl FnMut(&Text) -> Text) -> Text {
        self.map_gaps(|gap| match &gap.kind {
            GapKind::Either { sides: [first, second], .. } => {
                Some(Text::either(gap, &change(first), &change(second)))
            }
            _ => None,
        })
    }

    /// The first choice in the text, and the whole text for each way that it can go.
    pub(crate) fn sides(&self) -> Option<(Arc<Gap>, [Text; 2])> {
        let choice = self.gaps().find(|gap| matches!(gap.kind, GapKind::Either { .. }))?;
        let GapKind::Either { sides, .. } = &choice.kind else { return None };
        let with = |side: &Text| self.map_gaps(|gap| Arc::ptr_eq(gap, choice).then(|| side.clone()));
        Some((choice.clone(), sides.each_ref().map(with)))
    }

    /// The text itself, then both sides of each choice in it, at any depth.
    pub(crate) fn with_sides(&self) -> Vec<&Text> {
        let sides = self.gaps().flat_map(|gap| match &gap.kind {
            GapKind::Either { sides, .. } => &sides[..],
            _ => &[],
        });
        std::iter::once(self).chain(sides.flat_map(Text::with_sides)).collect()
    }

    /// Whether two texts are the same, if that can be known.
    pub(crate) fn equals(first: &Text, second: &Text) -> Option<bool> {
        let (open, known) = match (first.known(), second.known()) {
            (Some(first), Some(second)) => return Some(first == second),
            (None, None) => {
                let same_gaps = first.gaps().map(Arc::as_ptr).eq(second.gaps().map(Arc::as_ptr));
                return (same_gaps && first.as_str() == second.as_str()).then_some(true);
            }
            (None, _) => (first, second),
            (_, None) => (second, first),
        };
        if let Some((_, [one, other])) = open.sides().filter(|_| open.len() == 1) {
            return Text::equals(&one, known).filter(|equal| Text::equals(&other, known) == Some(*equal));
        }
        let mut wanted = String::new();
        super::pattern::escape(open.as_str(), &mut wanted);
        // Output that may be empty has a line end after it all the same.
        let wanted = wanted.replace("\u{1}\n", "*").replace(super::UNKNOWN, "*");
        (!super::pattern::matches(&wanted, known.as_str())).then_some(false)
    }

    /// One possible value: for names of programs and files, where any will do better than none.
    pub(crate) fn first_choice(&self) -> Text {
        self.map_gaps(|gap| match &gap.kind {
            GapKind::Either { sides, .. } => {
                Some(sides.iter().find(|side| !side.is_empty()).map(Text::first_choice).unwrap_or_default())
            }
            _ => None,
        })
    }

    /// Every word that the text may hold.
    pub(crate) fn possible_words(&self) -> Vec<Text> {
        let mut possible = Vec::new();
        for word in self.words() {
            let choice = word.gaps().find(|gap| matches!(gap.kind, GapKind::Either { .. })).cloned();
            match choice.as_deref().map(|gap| &gap.kind) {
                Some(GapKind::Either { sides, .. }) if word.len() == 1 => {
                    possible.extend(sides.iter().flat_map(Text::possible_words));
                }
                Some(_) => possible.extend(word.first_choice().words()),
                None => possible.push(word),
            }
        }
        possible
    }
}

/// Splits at blanks outside brackets, so that an unexpanded `$(call a, b)` stays whole.
fn balanced_words(text: &Text) -> Vec<Text> {
    let mut depth = 0usize;
    let parts = text.as_str().split(|character| {
        match character {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && matches!(character, ' ' | '\t')
    });
    parts.filter(|part| !part.is_empty()).map(|part| text.sub(part)).collect()
}

/// Every command line that `words` may be, as far as flags that matter go, and the first condition
/// that tells them apart. Choices made by one condition go together.
pub(crate) fn readings(words: Vec<Text>) -> (Vec<Vec<Text>>, Option<Arc<Gap>>) {
    if words.iter().all(|word| choice_that_matters(word).is_none()) {
        return (vec![words], None);
    }
    let mut settled = Vec::new();
    let mut open = vec![words.clone()];
    let mut first_condition = None;
    while let Some(reading) = open.pop() {
        let Some(condition) = reading.iter().find_map(choice_that_matters) else {
            settled.push(reading);
            continue;
        };
        first_condition.get_or_insert_with(|| condition.clone());
        if settled.len() + open.len() >= MAX_READINGS {
            let collapse =
                |gap: &Arc<Gap>| gap.may_hold_flags().then(|| Text::unknown(Gap::flags(gap.span, &gap.what)));
            return (vec![words.iter().map(|word| word.map_gaps(collapse)).collect()], first_condition);
        }
        open.extend([1, 0].map(|side| pick(&reading, &condition, side)));
    }
    (settled, first_condition)
}

fn choice_that_matters(word: &Text) -> Option<Arc<Gap>> {
    let is_choice = |gap: &&Arc<Gap>| matches!(gap.kind, GapKind::Either { .. });
    word.gaps()
        .filter(is_choice)
        .find(|gap| gap.may_hold_flags() || hints_at_unwinding(word.as_str()))
        .cloned()
}

fn pick(words: &[Text], condition: &Arc<Gap>, side: usize) -> Vec<Text> {
    let mut picked = Vec::with_capacity(words.len());
    for word in words {
        let mut changed = false;
        let chosen = word.map_gaps(|gap| match &gap.kind {
            GapKind::Either { sides, .. } if gap.span == condition.span => {
                changed = true;
                Some(sides[side].clone())
            }
            _ => None,
        });
        if changed { picked.extend(chosen.words()) } else { picked.push(chosen) }
    }
    picked
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(first: &str, second: &str) -> Text {
        Text::either(&Gap::condition(None), &first.into(), &second.into())
    }

    #[test]
    fn shared_words_stay_certain() {
        assert_eq!(merged("-O2 -DA -g", "-O2 -DB -DC -g").to_string(), "-O2 <?> -g");
        assert_eq!(merged("-O2", "-O2 -DB").to_string(), "-O2 <?>");
        assert_eq!(merged("$(call f, a)", "$(call f, b)").to_string(), "<?>");
    }

    #[test]
    fn only_choices_that_matter_multiply_readings() {
        let read = |text: Text| {
            let (all, _) = readings(text.words().collect());
            all.iter().map(|words| Text::join(words, " ").to_string()).collect::<Vec<_>>()
        };
        assert_eq!(read(merged("cc -O2", "cc -O0 -g")), ["cc -O2", "cc -O0 -g"]);
        assert_eq!(read(merged("cc -DA", "cc -DB")), ["cc <?>"]);
    }
}
