use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use memchr::{memchr, memmem};

use super::{MAX_FILE_BYTES, Text, UNKNOWN};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// One version of one file. Ids depend on thread timing, so they never order output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(pub(super) u32);

/// A range of bytes in a file as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: FileId,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    pub(crate) fn new(file: FileId, range: Range<usize>) -> Self {
        Self { file, start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(crate) fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

pub struct SourceFile {
    pub(crate) id: FileId,
    path: String,
    /// Set only if `content` is not byte for byte what is stored.
    bytes: Option<Vec<u8>>,
    content: String,
    fault: Option<String>,
    line_starts: OnceLock<Vec<usize>>,
    parses: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl SourceFile {
    /// The id is given when the file joins a project.
    pub(super) fn new(path: &str, read: Result<Vec<u8>, String>) -> Self {
        let (bytes, fault) = match read {
            Ok(bytes) if bytes.len() > MAX_FILE_BYTES => {
                (Vec::new(), Some(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)))
            }
            Ok(bytes) if memchr(0, &bytes).is_some() => {
                (Vec::new(), Some("it is not a text file".to_owned()))
            }
            Ok(bytes) => (bytes, None),
            Err(fault) => (Vec::new(), Some(fault)),
        };
        let (content, bytes) = match String::from_utf8(bytes) {
            Ok(content) if memchr(UNKNOWN as u8, content.as_bytes()).is_none() => (content, None),
            other => {
                let bytes = other.map_or_else(|error| error.into_bytes(), String::into_bytes);
                (decode(&bytes), Some(bytes))
            }
        };
        let (line_starts, parses) = Default::default();
        Self { id: FileId(0), path: path.to_owned(), bytes, content, fault, line_starts, parses }
    }

    /// The path from the project's top, with `/` separators.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Why the content is missing, if it is.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_deref().unwrap_or(self.content.as_bytes())
    }

    /// The bytes as UTF-8 of the same length: a byte that is not valid reads as `?`.
    pub fn content(&self) -> &str {
        &self.content
    }

    /// The 1-based line and column, in characters, of a byte offset.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            let after_newlines = self.content.match_indices('\n').map(|(at, _)| at + 1);
            std::iter::once(self.body_start()).chain(after_newlines).collect()
        });
        let line = starts.partition_point(|&start| start <= offset).max(1);
        let column = self.content.get(starts[line - 1]..offset).map_or(0, |before| before.chars().count());
        (line, column + 1)
    }

    /// What parsers read: no byte-order mark, and `\n` for every line end.
    pub(crate) fn text(&self) -> Text {
        let mut text = Text::default();
        let mut start = self.body_start();
        for at in memmem::find_iter(self.content.as_bytes(), b"\r\n") {
            text.push(&Text::written(self.id, start, &self.content[start..at]));
            start = at + 1;
        }
        let rest = Text::written(self.id, start, &self.content[start..]);
        if text.is_empty() { rest } else { Text::join([text, rest], "") }
    }

    /// Parses once per format; every root shares the result.
    pub(crate) fn parsed<T: Any + Send + Sync>(&self, parse: impl FnOnce(&Text) -> T) -> Arc<T> {
        self.cached(|| parse(&self.text()))
    }

    /// The one value of this type that is kept with the file.
    pub(crate) fn cached<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let mut parses = self.parses.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = parses.iter().find_map(|parse| parse.clone().downcast().ok()) {
            return found;
        }
        let fresh = Arc::new(make());
        parses.push(fresh.clone());
        fresh
    }

    /// Whether evaluation read the file in the format that parses to `T`.
    pub(crate) fn is_parsed_as<T: Any>(&self) -> bool {
        self.parses.lock().unwrap_or_else(PoisonError::into_inner).iter().any(|parse| parse.is::<T>())
    }

    /// The first line, for a finding about the file as a whole.
    pub(crate) fn head(&self) -> Span {
        let start = self.body_start();
        let length = self.content[start..].find(['\r', '\n']).unwrap_or(self.content.len() - start);
        Span::new(self.id, start..start + length)
    }

    pub(crate) fn body_start(&self) -> usize {
        if self.content.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }
    }

    /// The content behind any byte-order mark.
    pub(crate) fn body(&self) -> &str {
        &self.content[self.body_start()..]
    }

    pub(crate) fn line_end(&self) -> &'static str {
        match self.content.find('\n') {
            Some(at) if self.content[..at].ends_with('\r') => "\r\n",
            _ => "\n",
        }
    }
}

fn decode(bytes: &[u8]) -> String {
    let mut content = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        content.push_str(chunk.valid());
        content.extend(chunk.invalid().iter().map(|_| '?'));
    }
    content.replace(UNKNOWN, "?")
}
