use std::fmt;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use compact_str::CompactString;

use super::pieces::{self, Origin, Piece, Pieces};
use super::{FileId, Gap, Span};

/// Stands for an unknown piece inside a string, so that parsers can work on plain `str`.
pub(crate) const UNKNOWN: char = '\u{1}';

/// A string that knows where each of its bytes was written, and which parts are unknown.
#[derive(Clone, Default)]
pub struct Text {
    string: CompactString,
    pieces: Pieces,
}

impl Text {
    pub(crate) fn written(file: FileId, start: usize, string: &str) -> Self {
        Self::single(string, Origin::Written(file, start as u32))
    }

    pub(crate) fn derived(string: &str, from: Option<Span>) -> Self {
        Self::single(string, Origin::Derived(from))
    }

    pub(crate) fn unknown(gap: Arc<Gap>) -> Self {
        Self::single("\u{1}", Origin::Unknown(gap))
    }

    fn single(string: &str, origin: Origin) -> Self {
        if string.is_empty() {
            return Self::default();
        }
        Self { string: string.into(), pieces: Pieces::One(Piece { end: string.len() as u32, origin }) }
    }

    fn append(&mut self, string: &str, origin: Origin) {
        if string.is_empty() {
            return;
        }
        self.string.push_str(string);
        let end = self.string.len() as u32;
        let last_start = self.pieces.len().checked_sub(2).map_or(0, |before| self.pieces[before].end);
        if let Some(last) = self.pieces.last_mut() {
            let continues = match (&last.origin, &origin) {
                (Origin::Written(file, start), Origin::Written(next_file, next)) => {
                    file == next_file && start + (last.end - last_start) == *next
                }
                (Origin::Derived(span), Origin::Derived(next)) => span == next,
                _ => false,
            };
            if continues {
                last.end = end;
                return;
            }
        }
        self.pieces.push(Piece { end, origin });
    }

    /// The string, with U+0001 for each unknown piece. `Display` prints those readably.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.string
    }

    pub(crate) fn known(&self) -> Option<&str> {
        let has_gap = self.string.bytes().fold(false, |any, byte| any | (byte == UNKNOWN as u8));
        (!has_gap).then_some(self.as_str())
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.string.len()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.string.is_empty()
    }

    /// A measure of the memory that a copy takes, for budgets.
    pub(crate) fn weight(&self) -> usize {
        self.string.len() + self.pieces.len() * size_of::<Piece>()
    }

    /// What making or copying it costs of a budget.
    pub(crate) fn steps(&self) -> usize {
        1 + self.weight() / BYTES_PER_STEP
    }

    pub(crate) fn push(&mut self, other: &Text) {
        if self.is_empty() {
            return self.clone_from(other);
        }
        let Some((first, rest)) = other.pieces.split_first() else { return };
        if rest.is_empty() {
            return self.append(&other.string, first.origin.clone());
        }
        let shift = self.len() as u32;
        self.append(&other.string[..first.end as usize], first.origin.clone());
        self.string.push_str(&other.string[first.end as usize..]);
        self.pieces
            .extend(rest.iter().map(|piece| Piece { end: piece.end + shift, origin: piece.origin.clone() }));
    }

    /// As `push`, and spares a copy if this text is empty.
    pub(crate) fn push_owned(&mut self, other: Text) {
        if self.is_empty() { *self = other } else { self.push(&other) }
    }

    pub(crate) fn push_str(&mut self, string: &str) {
        self.append(string, Origin::Derived(None));
    }

    /// Appends a word, after a space if the text is not empty.
    pub(crate) fn push_word(&mut self, word: &Text) {
        if !self.is_empty() && !word.is_empty() {
            self.push_str(" ");
        }
        self.push(word);
    }

    pub(crate) fn push_slice(&mut self, other: &Text, range: impl RangeBounds<usize>) {
        let range = other.clamp(range);
        if range.is_empty() {
            return;
        }
        for index in other.piece_at(range.start)..other.pieces.len() {
            let (part, origin) = pieces::part(&other.pieces, index, &range);
            let is_last = part.end == range.end;
            self.append(&other.string[part], origin);
            if is_last {
                break;
            }
        }
    }

    pub(crate) fn slice(&self, range: impl RangeBounds<usize>) -> Text {
        let range = self.clamp(range);
        if range.is_empty() {
            return Text::default();
        }
        self.slice_from(self.piece_at(range.start), range)
    }

    /// A range that is not empty, and starts in the piece `first`.
    fn slice_from(&self, first: usize, range: Range<usize>) -> Text {
        let all: &[Piece] = &self.pieces;
        let piece = |index: usize| {
            let (part, origin) = pieces::part(all, index, &range);
            Piece { end: (part.end - range.start) as u32, origin }
        };
        let inner = all[first..].iter().take_while(|piece| (piece.end as usize) < range.end).count();
        let pieces = match inner {
            0 => Pieces::One(piece(first)),
            _ => Pieces::Many((first..first + inner + 1).map(piece).collect()),
        };
        Text { string: self.string[range.clone()].into(), pieces }
    }

    /// As `sub`, for parts that come in order.
    pub(crate) fn subs<'t>(&'t self, parts: impl Iterator<Item = &'t str>) -> impl Iterator<Item = Text> {
        let (all, mut piece): (&[Piece], _) = (&self.pieces, 0);
        parts.map(move |part| {
            if part.is_empty() {
                return Text::default();
            }
            let start = part.as_ptr() as usize - self.string.as_ptr() as usize;
            piece += all[piece..].iter().take_while(|piece| piece.end as usize <= start).count();
            self.slice_from(piece, start..start + part.len())
        })
    }

    /// The slice that `part`, which must be borrowed from `as_str`, covers.
    pub(crate) fn sub(&self, part: &str) -> Text {
        let start = (part.as_ptr() as usize).wrapping_sub(self.string.as_ptr() as usize);
        if start > self.len() { Text::from(part) } else { self.slice(start..start + part.len()) }
    }

    /// Half-typed input makes parsers ask for ranges past the end or inside a character.
    fn clamp(&self, range: impl RangeBounds<usize>) -> Range<usize> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end + 1,
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        let string = self.as_str();
        if string.get(start..end).is_some() {
            return start..end;
        }
        let start = string.ceil_char_boundary(start);
        start..string.ceil_char_boundary(end).max(start)
    }

    fn piece_at(&self, offset: usize) -> usize {
        match &self.pieces {
            Pieces::Many(all) => all.partition_point(|piece| piece.end as usize <= offset),
            _ => 0,
        }
    }

    fn parts(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, Origin)> {
        (self.piece_at(range.start)..self.pieces.len())
            .map(move |index| pieces::part(&self.pieces, index, &range))
            .take_while(|(part, _)| !part.is_empty())
    }

    fn spans(&self, range: Range<usize>) -> impl Iterator<Item = Span> {
        self.parts(range).filter_map(|(part, origin)| match origin {
            Origin::Written(file, start) => Some(Span { file, start, end: start + part.len() as u32 }),
            Origin::Derived(span) => span,
            Origin::Unknown(gap) => gap.span,
        })
    }

    pub(crate) fn all_spans(&self) -> impl Iterator<Item = Span> {
        self.spans(0..self.len())
    }

    /// Where the first piece that has a place in a file was written.
    pub fn span(&self) -> Option<Span> {
        self.all_spans().next()
    }

    /// The stretch of one file from the first piece of `range` to the last that follows it there.
    pub(crate) fn extent(&self, range: impl RangeBounds<usize>) -> Option<Span> {
        self.spans(self.clamp(range)).reduce(|all, next| {
            if next.file == all.file && next.start >= all.end { Span { end: next.end, ..all } } else { all }
        })
    }

    /// The span, if the text is exactly what is written there and so can be replaced.
    pub(crate) fn exact_span(&self) -> Option<Span> {
        matches!(self.pieces[..], [Piece { origin: Origin::Written(..), .. }]).then(|| self.span())?
    }

    /// Where the first piece that stands in a file as it is was written.
    pub(crate) fn written_span(&self) -> Option<Span> {
        let written = |(_, origin): &(Range<usize>, Origin)| matches!(origin, Origin::Written(..));
        self.parts(0..self.len()).find(written).and_then(|(part, _)| self.spans(part).next())
    }

    /// Whether both are the same bytes from the same places.
    pub(crate) fn is(&self, other: &Text) -> bool {
        self.pieces[..] == other.pieces[..] && self.string == other.string
    }

    pub(crate) fn gaps(&self) -> impl Iterator<Item = &Arc<Gap>> {
        self.pieces.iter().filter_map(|piece| match &piece.origin {
            Origin::Unknown(gap) => Some(gap),
            _ => None,
        })
    }

    /// A copy in which `replace` stands in for each unknown piece that it has an answer for.
    pub(crate) fn map_gaps(&self, mut replace: impl FnMut(&Arc<Gap>) -> Option<Text>) -> Text {
        if self.gaps().next().is_none() {
            return self.clone();
        }
        let mut mapped = Text::default();
        for (part, origin) in self.parts(0..self.len()) {
            match if let Origin::Unknown(gap) = &origin { replace(gap) } else { None } {
                Some(replacement) => mapped.push(&replacement),
                None => mapped.append(&self.string[part], origin),
            }
        }
        mapped
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = Text> {
        self.subs(self.string.split_ascii_whitespace())
    }

    /// Splits as a shell would, without expanding anything.
    pub(crate) fn quoted_words(&self) -> Vec<Text> {
        let (mut words, mut word, mut quote, mut escaped) = (Vec::new(), None::<Text>, None, false);
        for (at, character) in self.as_str().char_indices() {
            let is_literal = std::mem::take(&mut escaped);
            match (character, quote) {
                ('\\', None | Some('"')) if !is_literal => escaped = true,
                ('"' | '\'', None) if !is_literal => {
                    (quote, word) = (Some(character), Some(word.unwrap_or_default()))
                }
                (_, Some(open)) if open == character && !is_literal => quote = None,
                (' ' | '\t' | '\n', None) if !is_literal => words.extend(word.take()),
                _ => word.get_or_insert_default().push_slice(self, at..at + character.len_utf8()),
            }
        }
        words.into_iter().chain(word).collect()
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = Text> {
        self.subs(self.string.lines())
    }

    pub(crate) fn split(&self, separator: char) -> impl Iterator<Item = Text> {
        self.subs(self.string.split(separator))
    }

    pub(crate) fn split_once(&self, separator: char) -> Option<(Text, Text)> {
        self.string.split_once([separator]).map(|(before, after)| (self.sub(before), self.sub(after)))
    }

    pub(crate) fn trim(&self) -> Text {
        self.sub(self.string.trim_ascii())
    }

    pub(crate) fn strip_prefix(&self, prefix: &str) -> Option<Text> {
        self.string.strip_prefix(prefix).map(|rest| self.sub(rest))
    }

    pub(crate) fn replace(&self, from: &str, to: &Text) -> Text {
        if !self.string.contains(from) {
            return self.clone();
        }
        let mut replaced = Text::default();
        let mut done = 0;
        for (at, _) in self.string.match_indices(from) {
            replaced.push_slice(self, done..at);
            replaced.push(to);
            done = at + from.len();
            if replaced.len() > MAX_TEXT_BYTES {
                break;
            }
        }
        replaced.push_slice(self, done..);
        replaced
    }

    pub(crate) fn join<T: std::borrow::Borrow<Text>>(parts: impl IntoIterator<Item = T>, glue: &str) -> Text {
        let mut joined = Text::default();
        for (index, part) in parts.into_iter().enumerate() {
            if index > 0 {
                joined.push_str(glue);
            }
            joined.push(part.borrow());
            if joined.len() > MAX_TEXT_BYTES {
                break;
            }
        }
        joined
    }

    /// The text with its ASCII letters changed by `change`, which must keep the length.
    pub(crate) fn recased(&self, change: impl FnOnce(&mut str)) -> Text {
        let mut recased = self.clone();
        change(recased.string.as_mut_str());
        recased
    }
}

/// Operations that multiply sizes stop here. A text this long also exhausts any budget that it is charged to.
pub(crate) const MAX_TEXT_BYTES: usize = 16 << 20;
/// How much text counts as one step of a budget.
pub(crate) const BYTES_PER_STEP: usize = 64;

impl From<&str> for Text {
    fn from(string: &str) -> Self {
        Self::derived(string, None)
    }
}

impl PartialEq<str> for Text {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.string == other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.known() {
            Some(known) => out.write_str(known),
            None => out.write_str(&self.string.replace(UNKNOWN, "<?>")),
        }
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}", self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_of_joined_text_point_at_their_own_bytes() {
        let files = ["CFLAGS = -O2 größe", "extra=-fomit-frame-pointer 東京"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut text = Text::default();
            for _ in 0..4 {
                let id = random.usize(..2);
                let whole = Text::written(FileId(id as u32), 0, files[id]);
                text.push_slice(&whole, random.usize(..40)..random.usize(..40));
            }
            for (at, character) in text.as_str().char_indices() {
                let span = text.slice(at..=at).exact_span().unwrap();
                assert_eq!(files[span.file.0 as usize][span.range()], character.to_string());
            }
        }
    }
}
