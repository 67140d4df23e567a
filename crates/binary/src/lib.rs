//! Reads built programs, image archives and BPF objects into facts. Nothing is run, and nothing is unpacked to disk.
//!
//! The crate knows no rule. It exists for `fpguard verify`, and exports only what that needs.

mod bpf;
mod elf;
pub mod facts;
mod image;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use facts::{Content, Inspected};

/// A file is held in memory while it is read.
const MAX_FILE_BYTES: u64 = 1 << 30;
const ELF_MAGIC: &[u8] = b"\x7fELF";

pub struct Options<'o> {
    /// Take every ELF file of an image, and not only what its entrypoint loads.
    pub all: bool,
    /// Called with the name of each file as it is reached.
    pub progress: &'o dyn Fn(&str),
}

/// What a file or a folder holds. An input that can't be read is among the results, with the cause.
pub fn inspect(path: &Path, options: &Options) -> Vec<Inspected> {
    let mut found = Vec::new();
    visit(path, true, options, &mut found);
    found
}

fn visit(path: &Path, is_named: bool, options: &Options, found: &mut Vec<Inspected>) {
    let name = path.to_string_lossy().into_owned();
    (options.progress)(&name);
    let outcome = if image::is_layout(path) {
        image::inspect(path, options, found)
    } else if path.is_dir() {
        visit_folder(path, options, found)
    } else if path.is_file() {
        visit_file(path, is_named, options, found)
    } else {
        Err(io::Error::other("it is not a regular file"))
    };
    found.extend(outcome.err().map(|error| Inspected {
        file: name,
        member: None,
        content: Content::Unreadable(error.to_string()),
    }));
}

fn visit_folder(path: &Path, options: &Options, found: &mut Vec<Inspected>) -> io::Result<()> {
    let mut entries: Vec<fs::DirEntry> = fs::read_dir(path)?.collect::<io::Result<_>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let is_plain = |entry: &&fs::DirEntry| {
        entry.file_name() != ".git" && entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir())
    };
    entries.iter().filter(is_plain).for_each(|entry| visit(&entry.path(), false, options, found));
    Ok(())
}

fn visit_file(path: &Path, is_named: bool, options: &Options, found: &mut Vec<Inspected>) -> io::Result<()> {
    let (mut file, mut head) = (File::open(path)?, Vec::new());
    file.by_ref().take(512).read_to_end(&mut head)?;
    if !head.starts_with(ELF_MAGIC) {
        return match image::may_be_archive(&head) {
            _ if !is_named => Ok(()),
            true => image::inspect(path, options, found),
            false => Err(io::Error::other("it is no ELF file and no image archive")),
        };
    }
    let size = file.metadata()?.len();
    let content = read_elf(head, file, size)?.or_else(|| {
        is_named.then(|| Content::Unreadable("it is no executable, shared library or BPF object".to_owned()))
    });
    found.extend(content.map(|content| Inspected {
        file: path.to_string_lossy().into_owned(),
        member: None,
        content,
    }));
    Ok(())
}

/// `None` for an ELF file with no code that runs: an object, a core dump, or split debug information.
fn read_elf(mut bytes: Vec<u8>, rest: impl Read, size: u64) -> io::Result<Option<Content>> {
    if size > MAX_FILE_BYTES {
        return Ok(Some(Content::Unreadable(format!(
            "it is larger than the limit of {} GiB",
            MAX_FILE_BYTES >> 30
        ))));
    }
    bytes.reserve_exact(size as usize);
    rest.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(inspect_elf(&bytes))
}

/// The same for an ELF file that is in memory.
pub fn inspect_elf(bytes: &[u8]) -> Option<Content> {
    elf::inspect(bytes).unwrap_or_else(|cause| Some(Content::Unreadable(cause)))
}
