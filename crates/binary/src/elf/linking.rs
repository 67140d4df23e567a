//! What a program loads, and which libc that is.

use object::LittleEndian;
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME};
use object::read::elf::{Dyn, ProgramHeader};

use super::{Elf, section};
use crate::facts::{Libc, Program};

/// Text that each libc has, and the other has not.
const SIGNS: &[(&[u8], Libc)] = &[
    (b"No error information\0", Libc::Musl),
    (b"MUSL_LOCPATH\0", Libc::Musl),
    (b"GLIBC_TUNABLES", Libc::Glibc),
];

pub(super) fn read(elf: &Elf, program: &mut Program) {
    let text = |bytes: &[u8]| String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]).into_owned();
    program.interpreter = elf
        .elf_program_headers()
        .iter()
        .find_map(|header| header.interpreter(LittleEndian, elf.data()).ok()?)
        .map(text);
    let (entries, link) = elf
        .elf_section_table()
        .dynamic(LittleEndian, elf.data())
        .ok()
        .flatten()
        .unwrap_or((&[], object::SectionIndex(0)));
    let strings = elf.elf_section_table().strings(LittleEndian, elf.data(), link).unwrap_or_default();
    let values = |tag| {
        entries
            .iter()
            .take(4096)
            .filter(move |entry| entry.tag(LittleEndian) == tag)
            .filter_map(|entry| entry.string(LittleEndian, strings).ok())
            .map(text)
    };
    program.needed = values(DT_NEEDED).collect();
    program.search_paths = values(DT_RUNPATH)
        .chain(values(DT_RPATH))
        .flat_map(|list| list.split(':').map(str::to_owned).collect::<Vec<_>>())
        .collect();
    let kind = |name: &String| match name.as_str() {
        _ if name.contains("musl") || name == "libc.so" => Some(Libc::Musl),
        _ => (name.contains("ld-linux") || name == "libc.so.6").then_some(Libc::Glibc),
    };
    let inside = || {
        let (_, constants) = section(elf, ".rodata").filter(|_| program.needed.is_empty())?;
        SIGNS.iter().find(|(sign, _)| memchr::memmem::find(constants, sign).is_some()).map(|(_, libc)| *libc)
    };
    let own = values(DT_SONAME).find_map(|name| kind(&name)).or_else(inside);
    program.holds_libc = own.is_some();
    program.libc = own.or_else(|| program.interpreter.iter().chain(&program.needed).find_map(kind));
}
