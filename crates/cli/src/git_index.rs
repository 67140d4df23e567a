//! The files that git tracks. A tracked file counts even where an ignore pattern matches it.
//!
//! The index is read directly, since running git would also run the hooks that a repository configures.

use std::fs;
use std::path::{Path, PathBuf};

/// The bytes of an entry before its object's name: times, device, inode, mode, owner and size.
const STAT_BYTES: usize = 40;

/// Paths from the top of the work tree. An index that can't be read gives none.
pub fn tracked_files(work_tree: &Path) -> Vec<String> {
    let marker = work_tree.join(".git");
    let linked = marker
        .is_file()
        .then(|| fs::read_to_string(&marker).ok())
        .flatten()
        .and_then(|text| Some(work_tree.join(text.strip_prefix("gitdir:")?.trim())));
    let folder: PathBuf = linked.unwrap_or(marker);
    let index = Some(folder.join("index"))
        .filter(|index| index.is_file())
        .and_then(|index| fs::read(index).ok())
        .unwrap_or_default();
    // Object names are SHA-1 or SHA-256, and only one reading makes sense of every entry.
    [20, 32].into_iter().find_map(|hash_bytes| paths(&index, hash_bytes)).unwrap_or_default()
}

fn paths(index: &[u8], hash_bytes: usize) -> Option<Vec<String>> {
    let number = |at: usize| Some(u32::from_be_bytes(*index.get(at..)?.first_chunk()?));
    let (version, count) = index.starts_with(b"DIRC").then(|| number(4).zip(number(8)))??;
    let (mut at, mut path, mut all) = (12, Vec::new(), Vec::new());
    for _ in 0..count {
        let flags = u16::from_be_bytes(*index.get(at + STAT_BYTES + hash_bytes..)?.first_chunk()?);
        let mut name = at + STAT_BYTES + hash_bytes + if flags & 0x4000 == 0 { 2 } else { 4 };
        // Version 4 stores how much of the previous path to drop, and the new end.
        let dropped = if version == 4 { variable_number(index, &mut name)? } else { path.len() };
        let length = index.get(name..)?.iter().position(|&byte| byte == 0)?;
        path.truncate(path.len().checked_sub(dropped)?);
        path.extend_from_slice(&index[name..name + length]);
        (usize::from(flags & 0xfff) == path.len().min(0xfff)).then_some(())?;
        at = if version == 4 { name + length + 1 } else { at + (name - at + length + 1).next_multiple_of(8) };
        all.extend(String::from_utf8(path.clone()).ok());
    }
    Some(all)
}

fn variable_number(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut number = 0usize;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        number = number.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(128)?;
    }
}
