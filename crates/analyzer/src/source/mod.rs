//! Files, spans, and strings that remember where each piece was written.

mod file;
mod gap;
pub(crate) mod path;
pub(crate) mod pattern;
mod pieces;
mod project;
mod regex;
mod text;

pub use file::{FileId, SourceFile, Span};
pub use gap::Gap;
pub(crate) use gap::{hints_at_unwinding, readings};
pub(crate) use project::Listed;
pub use project::{Files, Listing, MAX_FILE_BYTES, Project};
pub(crate) use regex::{from_posix, regex};
pub use text::Text;
pub(crate) use text::{BYTES_PER_STEP, MAX_TEXT_BYTES, UNKNOWN};

pub(crate) fn has_any(bytes: &[u8], signs: &[&str]) -> bool {
    signs.iter().any(|sign| memchr::memmem::find(bytes, sign.as_bytes()).is_some())
}
