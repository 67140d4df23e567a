//! What inspection found out. This is all that rules read.

#[derive(Clone, Debug)]
pub struct Inspected {
    pub file: String,
    /// Its path inside an image.
    pub member: Option<String>,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    Program(Box<Program>),
    Bpf(Vec<BpfProgram>),
    /// The phrase says why.
    Unreadable(String),
    /// An image does not hold something that it needs, which the phrase names.
    Missing(String),
}

/// An executable or a shared library.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Program {
    pub arch: &'static str,
    pub language: Language,
    /// Of the functions that make calls, those that set up a frame. Start-up stubs are left out.
    pub frames: Share,
    /// The same without those that no flag changes: Go's, the prebuilt Rust libraries', and those that need a frame.
    pub own_frames: Share,
    /// The groups in which some lack a frame, those with the most first.
    pub groups: Vec<Group>,
    /// Of the bytes of code, those whose function is known.
    pub bounded: Share,
    /// Of the bytes of code, those that `.eh_frame` or Go's table covers.
    pub unwind_tables: Share,
    pub sframe: Option<Sframe>,
    pub has_symbols: bool,
    pub build_id: Option<String>,
    pub debug_link: Option<String>,
    pub uncompressed_dwarf_bytes: u64,
    pub libc: Option<Libc>,
    /// It is the libc, or has that linked into it.
    pub holds_libc: bool,
    /// The libc that it loads is among the results.
    pub has_libc_beside_it: bool,
    pub(crate) interpreter: Option<String>,
    pub(crate) needed: Vec<String>,
    pub(crate) search_paths: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    C,
    Rust,
    Go,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Libc {
    Glibc,
    Musl,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub part: u64,
    pub whole: u64,
}

impl Share {
    /// Of nothing, all is there.
    pub fn percent(self) -> f64 {
        if self.whole == 0 { 100.0 } else { 100.0 * self.part as f64 / self.whole as f64 }
    }

    pub(crate) fn add(&mut self, amount: u64, is_part: bool) {
        self.part = self.part.saturating_add(if is_part { amount } else { 0 });
        self.whole = self.whole.saturating_add(amount);
    }
}

/// The functions of one source file, namespace or prefix.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub frames: Share,
    pub language: Language,
}

#[derive(Clone, Debug)]
pub enum Sframe {
    /// The share is that of the program's functions which it describes.
    Usable { version: u8, functions: Share },
    /// The phrase says why an unwinder can't use it.
    Useless(String),
}

/// A program that runs on a perf event.
#[derive(Clone, Debug)]
pub struct BpfProgram {
    pub name: String,
    /// In instructions, with those of its subprograms. `None` if a loop's trips can't be told.
    pub longest_path: Option<u64>,
    pub has_loops: bool,
    pub has_tail_calls: bool,
}
