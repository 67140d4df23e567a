//! The `.sframe` section. It can be there and still be of no use.

use std::collections::HashSet;

use object::LittleEndian;
use object::read::elf::ProgramHeader;

use super::functions::Function;
use super::{Elf, section};
use crate::facts::{Sframe, Share};

const MAGIC: u64 = 0xdee2;
const HEADER_BYTES: usize = 28;
const PT_GNU_SFRAME: u32 = 0x6474_e554;
/// A function's start counts from its own field, and not from the section.
const PC_RELATIVE: u8 = 4;

pub(super) fn read(elf: &Elf, functions: &[Function]) -> Option<Sframe> {
    let (address, bytes) = section(elf, ".sframe")?;
    let is_mapped =
        elf.elf_program_headers().iter().any(|header| header.p_type(LittleEndian).0 == PT_GNU_SFRAME);
    Some(match starts(address, bytes) {
        Err(why) => Sframe::Useless(why),
        Ok(_) if !is_mapped => Sframe::Useless("no program header points to it".to_owned()),
        Ok(starts) => {
            let mut described = Share::default();
            functions
                .iter()
                .filter(|function| !function.is_go)
                .for_each(|function| described.add(1, starts.contains(&function.start)));
            Sframe::Usable { version: bytes[2], functions: described }
        }
    })
}

/// The address of each function that the table describes.
fn starts(address: u64, bytes: &[u8]) -> Result<HashSet<u64>, String> {
    let number = |at: usize, width: usize| {
        let field = bytes.get(at..at + width).ok_or("it is cut short")?;
        Ok::<u64, &str>(field.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    };
    let [count, rows_bytes, entries_at, rows_at] =
        [8, 16, 20, 24].map(|at| number(at, 4).map(|value| value as usize));
    let (body, rows_at) = (HEADER_BYTES + number(7, 1)? as usize, rows_at?);
    let (entry_bytes, start_bytes) = match (number(0, 2)?, bytes[2]) {
        (MAGIC, 1) => (17, 4),
        (MAGIC, 2) => (20, 4),
        (MAGIC, 3) => (16, 8),
        (MAGIC, version) => return Err(format!("its version, {version}, is not known")),
        (magic, _) => return Err(format!("its magic is {magic:#06x}, not {MAGIC:#x}")),
    };
    let rest = bytes.get(body + rows_at + rows_bytes?..).unwrap_or_default();
    if rest.windows(3).take(16).any(|next| next == &bytes[..3]) {
        return Err("the linker strung the tables of its objects together, and did not merge them".to_owned());
    }
    let start = |index: usize| {
        let at = body + entries_at? + index * entry_bytes;
        let offset = if start_bytes == 4 { i64::from(number(at, 4)? as i32) } else { number(at, 8)? as i64 };
        Ok(address
            .wrapping_add(if bytes[3] & PC_RELATIVE == 0 { 0 } else { at as u64 })
            .wrapping_add_signed(offset))
    };
    (0..count?).map(start).collect()
}
