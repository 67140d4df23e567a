//! Go's own table of functions, which outlives a strip.

use object::{Object, ObjectSymbol};

use super::functions::Function;
use super::{Elf, section};

const GO_1_16: u32 = 0xffff_fffa;
const SINCE_GO_1_18: [u32; 2] = [0xffff_fff0, 0xffff_fff1];

pub(super) fn functions<'d>(elf: &Elf<'d>) -> Option<Vec<Function<'d>>> {
    let table = [".gopclntab", ".data.rel.ro.gopclntab"]
        .into_iter()
        .find_map(|name| Some(section(elf, name)?.1))
        .or_else(|| search(elf))?;
    let number = |at: usize, width: usize| {
        Some(
            table
                .get(at..at.checked_add(width)?)?
                .iter()
                .rev()
                .fold(0u64, |number, &byte| number << 8 | u64::from(byte)),
        )
    };
    let header = |index: usize| usize::try_from(number(8 + 8 * index, 8)?).ok();
    let (width, base, names, entries) = match number(0, 4)? as u32 {
        GO_1_16 => (8, 0, header(2)?, header(6)?),
        magic if SINCE_GO_1_18.contains(&magic) => (
            4,
            Some(header(2)? as u64).filter(|&start| start != 0).or_else(|| text_start(elf))?,
            header(3)?,
            header(7)?,
        ),
        _ => return None,
    };
    let function = |index: usize| {
        let at = entries.checked_add(index * 2 * width)?;
        let (start, details, end) =
            (number(at, width)?, number(at + width, width)?, number(at + 2 * width, width)?);
        let name = table.get(
            names.checked_add(
                number(entries.checked_add(details as usize)?.checked_add(width)?, 4)? as usize
            )?..,
        )?;
        let name =
            std::str::from_utf8(&name[..name.iter().take(1024).position(|&byte| byte == 0).unwrap_or(0)])
                .ok()?;
        let mut function = Function::new(base.checked_add(start)?..base.checked_add(end)?, Some(name));
        // Go's own linker also lists the C functions of cgo, and those have no package.
        function.is_go = name.contains('.') || !name.contains("cgo");
        Some(function)
    };
    Some((0..header(0)?).map_while(function).collect())
}

/// A position-independent program has it among other data.
fn search<'d>(elf: &Elf<'d>) -> Option<&'d [u8]> {
    let (_, data) = section(elf, ".go.buildinfo").and(section(elf, ".data.rel.ro"))?;
    let is_header = |&at: &usize| {
        matches!(data.get(at..at + 8), Some([0xf0 | 0xf1 | 0xfa, 0xff, 0xff, 0xff, 0, 0, 1 | 4, 8]))
    };
    (0..data.len()).step_by(8).find(is_header).map(|at| &data[at..])
}

fn text_start(elf: &Elf) -> Option<u64> {
    elf.symbol_by_name("runtime.text")
        .map(|symbol| symbol.address())
        .or(section(elf, ".text").map(|(address, _)| address))
}
