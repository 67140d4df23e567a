//! What reading a file gives.

use std::sync::Arc;

use crate::source::{FileId, SourceFile, Text};

/// A file's content, with the file itself if its parse can be shared.
pub(crate) enum Content {
    File(Arc<SourceFile>),
    Text(Text),
}

impl Content {
    pub fn text(&self) -> Text {
        match self {
            Content::File(file) => file.text(),
            Content::Text(text) => text.clone(),
        }
    }

    pub fn parsed<T: std::any::Any + Send + Sync>(&self, parse: impl FnOnce(&Text) -> T) -> Arc<T> {
        match self {
            Content::File(file) => file.parsed(parse),
            Content::Text(text) => Arc::new(parse(text)),
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Content::File(file) => file.body(),
            Content::Text(text) => text.as_str(),
        }
    }

    /// `None` for what a command wrote.
    pub fn id(&self) -> Option<FileId> {
        self.file().map(|file| file.id)
    }

    pub fn file(&self) -> Option<&SourceFile> {
        match self {
            Content::File(file) => Some(file),
            Content::Text(_) => None,
        }
    }
}
