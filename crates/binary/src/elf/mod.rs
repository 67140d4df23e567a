//! Executables and shared libraries.

mod frames;
mod functions;
mod go;
mod groups;
mod linking;
mod sframe;

use object::read::elf::ElfFile64;
use object::{CompressionFormat, LittleEndian, Object, ObjectKind, ObjectSection};
use rayon::prelude::*;

use crate::facts::{Content, Language, Program};
use frames::{Frame, Machine};
use functions::Code;

pub(crate) type Elf<'d> = ElfFile64<'d, LittleEndian>;

const BPF: u16 = 247;
const OTHER_MACHINES: &[(u16, &str)] = &[
    (3, "32-bit x86"),
    (8, "MIPS"),
    (21, "64-bit PowerPC"),
    (22, "s390x"),
    (40, "32-bit Arm"),
    (243, "RISC-V"),
    (258, "LoongArch"),
];

fn damaged(error: object::Error) -> String {
    format!("it is truncated or corrupt: {error}")
}

pub(crate) fn inspect(bytes: &[u8]) -> Result<Option<Content>, String> {
    let Some(&[_, _, _, _, class, order, .., first, second]) = bytes.get(..20) else {
        return Err("it is truncated".to_owned());
    };
    let number =
        if order == 2 { u16::from_be_bytes([first, second]) } else { u16::from_le_bytes([first, second]) };
    let machine = match (number, class, order) {
        (62, 2, 1) => Machine::X86_64,
        (183, 2, 1) => Machine::Aarch64,
        (BPF, 2, 1) => {
            return Ok(Some(Content::Bpf(crate::bpf::programs(&Elf::parse(bytes).map_err(damaged)?))));
        }
        _ => {
            let name = OTHER_MACHINES
                .iter()
                .find(|(known, _)| *known == number)
                .map_or("another architecture", |(_, name)| name);
            return Err(format!("it is built for {name}, and fpguard reads x86_64 and aarch64"));
        }
    };
    let elf = Elf::parse(bytes).map_err(damaged)?;
    if !matches!(elf.kind(), ObjectKind::Executable | ObjectKind::Dynamic) {
        return Ok(None);
    }
    let code = Code::of(&elf).map_err(damaged)?;
    Ok((!code.is_empty()).then(|| Content::Program(Box::new(program(&elf, machine, &code)))))
}

fn section<'d>(elf: &Elf<'d>, name: &str) -> Option<(u64, &'d [u8])> {
    let section = elf.section_by_name(name)?;
    Some((section.address(), section.data().ok()?))
}

fn program(elf: &Elf, machine: Machine, code: &Code) -> Program {
    let found = functions::find(elf, code);
    let is_rust =
        section(elf, ".comment").is_some_and(|(_, text)| memchr::memmem::find(text, b"rustc").is_some());
    let language = if found.functions.iter().any(|function| function.is_go) {
        Language::Go
    } else if is_rust {
        Language::Rust
    } else {
        Language::C
    };
    let judge = |function: &functions::Function| machine.frame(code.bytes(function.start, function.end)?);
    let callers: Vec<(&functions::Function, Frame)> = found
        .functions
        .par_iter()
        .with_min_len(2048)
        .filter_map(|function| Some((function, judge(function)?)))
        .collect();
    let is_plain_dwarf = |section: &object::read::elf::ElfSection64<LittleEndian>| {
        section.name().is_ok_and(|name| name.starts_with(".debug_") && name != ".debug_gdb_scripts")
            && section.compressed_file_range().is_ok_and(|range| range.format == CompressionFormat::None)
    };
    let mut program = Program {
        arch: machine.name(),
        language,
        bounded: found.bounded,
        unwind_tables: found.unwind_tables,
        sframe: sframe::read(elf, &found.functions),
        has_symbols: found.has_symbols || elf.section_by_name(".gnu_debugdata").is_some(),
        build_id: elf
            .build_id()
            .ok()
            .flatten()
            .map(|id| id.iter().take(64).map(|byte| format!("{byte:02x}")).collect()),
        debug_link: elf
            .gnu_debuglink()
            .ok()
            .flatten()
            .map(|(name, _)| String::from_utf8_lossy(name).into_owned()),
        uncompressed_dwarf_bytes: elf
            .sections()
            .filter(is_plain_dwarf)
            .fold(0, |sum, section| section.size().saturating_add(sum)),
        ..Program::default()
    };
    groups::tally(&callers, &mut program);
    linking::read(elf, &mut program);
    program
}
