//! Where the bytes of a text come from.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use super::{FileId, Gap, Span};

#[derive(Clone, PartialEq)]
pub(super) struct Piece {
    /// Where the piece ends in the string; it starts where the previous one ends.
    pub end: u32,
    pub origin: Origin,
}

#[derive(Clone)]
pub(super) enum Origin {
    /// Byte for byte what the file holds from this offset on.
    Written(FileId, u32),
    /// Computed from what is written at the span, if anywhere.
    Derived(Option<Span>),
    Unknown(Arc<Gap>),
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Origin::Written(file, at), Origin::Written(other_file, other)) => {
                (file, at) == (other_file, other)
            }
            (Origin::Derived(span), Origin::Derived(other)) => span == other,
            (Origin::Unknown(gap), Origin::Unknown(other)) => Arc::ptr_eq(gap, other),
            _ => false,
        }
    }
}

/// What one of a text's pieces holds of `range`.
#[inline]
pub(super) fn part(all: &[Piece], index: usize, range: &Range<usize>) -> (Range<usize>, Origin) {
    let piece_start = index.checked_sub(1).map_or(0, |before| all[before].end as usize);
    let piece = &all[index];
    let part = piece_start.max(range.start)..(piece.end as usize).min(range.end);
    let origin = match piece.origin {
        Origin::Written(file, at) => Origin::Written(file, at + (part.start - piece_start) as u32),
        ref other => other.clone(),
    };
    (part, origin)
}

/// Most texts are one word with one piece, and are copied all the time. A `SmallVec` copies far more slowly.
#[derive(Clone, Default)]
pub(super) enum Pieces {
    #[default]
    None,
    One(Piece),
    Many(Vec<Piece>),
}

impl Pieces {
    pub fn push(&mut self, piece: Piece) {
        match self {
            Pieces::None => *self = Pieces::One(piece),
            Pieces::One(_) => self.extend([piece].into_iter()),
            Pieces::Many(all) => all.push(piece),
        }
    }

    pub fn extend(&mut self, more: impl ExactSizeIterator<Item = Piece>) {
        if let Pieces::Many(all) = self {
            all.extend(more);
        } else if more.len() > 0 {
            let mut all = Vec::with_capacity(more.len() + 3);
            all.extend_from_slice(self);
            all.extend(more);
            *self = Pieces::Many(all);
        }
    }
}

impl Deref for Pieces {
    type Target = [Piece];

    #[inline]
    fn deref(&self) -> &[Piece] {
        match self {
            Pieces::None => &[],
            Pieces::One(piece) => std::slice::from_ref(piece),
            Pieces::Many(all) => all,
        }
    }
}

impl DerefMut for Pieces {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Piece] {
        match self {
            Pieces::None => &mut [],
            Pieces::One(piece) => std::slice::from_mut(piece),
            Pieces::Many(all) => all,
        }
    }
}
