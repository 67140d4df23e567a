//! Where each function starts and ends: from symbols, Go's table and `.eh_frame`, in that order.

use std::ops::Range;

use gimli::{BaseAddresses, CallFrameInstruction, CieOrFde, EhFrame, UnwindSection};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind, SymbolKind};

use super::{Elf, go, section};
use crate::facts::Share;

/// What the toolchain adds to every program, in assembly or built without the program's flags.
const STUBS: &[&str] = &[
    "_start",
    "_start_c",
    "_init",
    "_fini",
    "__do_global_dtors_aux",
    "__do_init",
    "__do_fini",
    "frame_dummy",
    "register_tm_clones",
    "deregister_tm_clones",
    "__libc_csu_init",
    "__libc_csu_fini",
    "call_weak_fn",
    "__wrap_main",
    "atexit",
    "__stack_chk_fail_local",
    "_dl_relocate_static_pie",
    "__rust_probestack",
];
/// A gap between functions that is shorter is padding.
const MAX_PADDING: u64 = 64;
/// Those stubs that have no unwind tables take less.
const MAX_STUB_BYTES: u64 = 256;

#[derive(Clone, Copy)]
pub(super) struct Function<'d> {
    pub start: u64,
    pub end: u64,
    pub name: Option<&'d str>,
    /// Symbols tell it only for static functions.
    pub file: Option<&'d str>,
    pub is_go: bool,
    /// A stub, or the cold part of another function, which runs in that one's frame.
    is_exempt: bool,
}

pub(super) struct Found<'d> {
    /// In order, without the exempt ones.
    pub functions: Vec<Function<'d>>,
    pub bounded: Share,
    pub unwind_tables: Share,
    pub has_symbols: bool,
}

/// The program's machine code, by address.
pub(super) struct Code<'d>(Vec<(u64, &'d [u8])>);

impl<'d> Code<'d> {
    pub fn of(elf: &Elf<'d>) -> object::Result<Self> {
        let is_own = |name: &str| !name.contains("plt") && !matches!(name, ".init" | ".fini");
        let sections = elf
            .sections()
            .filter(|section| section.kind() == SectionKind::Text && section.name().is_ok_and(is_own));
        let mut parts: Vec<(u64, &[u8])> = sections
            .map(|section| Ok((section.address(), section.data()?)))
            .collect::<object::Result<_>>()?;
        // A packer leaves no section table.
        for segment in elf
            .segments()
            .filter(|segment| elf.sections().next().is_none() && segment.permissions().executable())
        {
            parts.push((segment.address(), segment.data()?));
        }
        parts.retain(|(start, bytes)| !bytes.is_empty() && start.checked_add(bytes.len() as u64).is_some());
        parts.sort_by_key(|(start, _)| *start);
        Ok(Self(parts))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&self, start: u64, end: u64) -> Option<&'d [u8]> {
        let (base, bytes) = self.0[..self.0.partition_point(|(base, _)| *base <= start)].last()?;
        bytes.get(usize::try_from(start - base).ok()?..usize::try_from(end.checked_sub(*base)?).ok()?)
    }

    /// The bytes that lie in no function and are neither padding nor stubs.
    fn unclaimed(&self, functions: &[Function]) -> u64 {
        let in_part = |&(base, bytes): &(u64, &[u8])| {
            let end = base + bytes.len() as u64;
            let inside = &functions[functions.partition_point(|function| function.start < base)
                ..functions.partition_point(|function| function.start < end)];
            let ends = std::iter::once(base).chain(inside.iter().map(|function| function.end));
            let gaps = ends
                .zip(inside.iter().map(|function| function.start).chain([end]))
                .map(|(from, to)| to.saturating_sub(from));
            gaps.filter(|&gap| gap >= MAX_PADDING).sum::<u64>()
        };
        self.0.iter().map(in_part).sum::<u64>().saturating_sub(MAX_STUB_BYTES)
    }
}

impl<'d> Function<'d> {
    pub fn new(range: Range<u64>, name: Option<&'d str>) -> Self {
        let is_exempt = name.is_some_and(|name| STUBS.contains(&name) || name.contains(".cold"));
        Self { start: range.start, end: range.end, name, file: None, is_go: false, is_exempt }
    }
}

pub(super) fn find<'d>(elf: &Elf<'d>, code: &Code) -> Found<'d> {
    let (named, in_go, mut described) =
        (from_symbols(elf), go::functions(elf).unwrap_or_default(), from_eh_frame(elf));
    let has_symbols = !named.is_empty();
    // Of the entries for one address, the first stays.
    let exported = elf.dynamic_symbols().filter(|_| !has_symbols).filter_map(|symbol| from_symbol(&symbol));
    let mut all: Vec<Function> =
        in_go.iter().copied().chain(named).chain(exported).chain(described.iter().copied()).collect();
    all.retain(|function| {
        function.start < function.end && code.bytes(function.start, function.end).is_some()
    });
    all.sort_by_key(|function| function.start);
    all.dedup_by(|next, earlier| next.start < earlier.end);

    described.extend(in_go);
    described.sort_unstable_by_key(|function| function.start);
    let is_described = |function: &Function| {
        described[..described.partition_point(|other| other.start <= function.start)]
            .last()
            .is_some_and(|other| function.start < other.end)
    };
    let (mut bounded, mut unwind_tables, unclaimed) =
        (Share::default(), Share::default(), code.unclaimed(&all));
    // Two stubs make calls, and are known without their names: the entry, and the first destructor.
    let destructor = section(elf, ".fini_array")
        .and_then(|(_, list)| list.first_chunk())
        .map(|&first| u64::from_le_bytes(first));
    all.retain(|function| {
        !function.is_exempt && function.start != elf.entry() && Some(function.start) != destructor
    });
    for function in &all {
        bounded.add(function.end - function.start, true);
        unwind_tables.add(function.end - function.start, is_described(function));
    }
    bounded.add(unclaimed, false);
    unwind_tables.add(unclaimed, false);
    Found { functions: all, bounded, unwind_tables, has_symbols }
}

fn from_symbol<'d>(symbol: &impl ObjectSymbol<'d>) -> Option<Function<'d>> {
    (symbol.kind() == SymbolKind::Text && symbol.is_definition()).then(|| {
        Function::new(symbol.address()..symbol.address().saturating_add(symbol.size()), symbol.name().ok())
    })
}

fn from_symbols<'d>(elf: &Elf<'d>) -> Vec<Function<'d>> {
    let (mut file, mut all) = (None, Vec::new());
    for symbol in elf.symbols() {
        if symbol.kind() == SymbolKind::File {
            file =
                symbol.name().ok().and_then(|path| path.rsplit('/').next()).filter(|name| !name.is_empty());
        }
        all.extend(
            from_symbol(&symbol)
                .map(|function| Function { file: file.filter(|_| symbol.is_local()), ..function }),
        );
    }
    all
}

/// A damaged table gives the entries before the damage.
fn from_eh_frame<'d>(elf: &Elf<'d>) -> Vec<Function<'d>> {
    let (address, bytes) = section(elf, ".eh_frame").unwrap_or_default();
    let (table, bases) =
        (EhFrame::new(bytes, gimli::LittleEndian), BaseAddresses::default().set_eh_frame(address));
    let (mut entries, mut all, mut latest) =
        (table.entries(&bases), Vec::new(), None::<gimli::CommonInformationEntry<_>>);
    while let Ok(Some(entry)) = entries.next() {
        let CieOrFde::Fde(partial) = entry else { continue };
        let common = |table: &EhFrame<_>, bases: &_, offset: gimli::EhFrameOffset| {
            latest
                .clone()
                .filter(|known| known.offset() == offset.0)
                .map_or_else(|| table.cie_from_offset(bases, offset), Ok)
        };
        let Ok(entry) = partial.parse(common) else { continue };
        // A function starts with nothing on the stack. A cold part starts in the midst of a frame.
        let first = entry.instructions(&table, &bases).next();
        let is_exempt = matches!(
            first,
            Ok(Some(
                CallFrameInstruction::DefCfa { .. }
                    | CallFrameInstruction::DefCfaOffset { .. }
                    | CallFrameInstruction::DefCfaExpression { .. }
            ))
        );
        all.push(Function { is_exempt, ..Function::new(entry.initial_address()..entry.end_address(), None) });
        latest = Some(entry.cie().clone());
    }
    all
}
