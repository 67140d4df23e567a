//! The longest path through each sampling program of a BPF object.

use std::collections::HashMap;

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionIndex, SymbolKind};

use crate::elf::Elf;
use crate::facts::BpfProgram;

const WIDE_LOAD: u8 = 0x18;
const TAIL_CALL: i32 = 12;
/// `bpf_for_each_map_elem` and `bpf_loop`, which run a callback as often as they are told.
const LOOPING_HELPERS: [i32; 2] = [164, 181];
/// The verifier's own limit.
const MAX_CALL_DEPTH: usize = 8;
/// Of the loops in a function, times its instructions.
const MAX_WORK: usize = 50_000_000;

#[derive(Clone, Copy)]
struct Instruction {
    code: u8,
    target: u8,
    source: u8,
    offset: i16,
    constant: i32,
}

impl Instruction {
    fn decode(&[code, registers, low, high, a, b, c, d]: &[u8; 8]) -> Self {
        Self {
            code,
            target: registers & 15,
            source: registers >> 4,
            offset: i16::from_le_bytes([low, high]),
            constant: i32::from_le_bytes([a, b, c, d]),
        }
    }

    /// The operation of a jump, or of arithmetic.
    fn jump(self) -> Option<u8> {
        matches!(self.code & 7, 5 | 6).then_some(self.code >> 4)
    }

    fn arithmetic(self) -> Option<u8> {
        matches!(self.code & 7, 4 | 7).then_some(self.code >> 4)
    }

    fn takes_constant(self) -> bool {
        self.code & 8 == 0
    }

    fn successors(self, at: usize) -> [Option<usize>; 2] {
        let far = if self.code == 0x06 { self.constant as isize } else { self.offset.into() };
        match self.jump() {
            Some(GOTO) => [(at + 1).checked_add_signed(far), None],
            Some(EXIT) => [None, None],
            Some(CALL) | None => [Some(at + 1 + usize::from(self.code == WIDE_LOAD)), None],
            Some(_) => [Some(at + 1), (at + 1).checked_add_signed(far)],
        }
    }

    fn writes(self, register: u8) -> bool {
        if self.jump() == Some(CALL) {
            register <= 5
        } else {
            self.target == register && (self.arithmetic().is_some() || self.code & 7 <= 1)
        }
    }
}

const GOTO: u8 = 0;
const CALL: u8 = 8;
const EXIT: u8 = 9;
const ADD: u8 = 0;
const MOVE: u8 = 11;

type Place = (SectionIndex, usize);

struct Walker {
    code: HashMap<SectionIndex, Vec<Instruction>>,
    /// The start of the symbol that each relocated instruction refers to.
    relocations: HashMap<Place, Place>,
    lengths: HashMap<Place, Option<u64>>,
    has_loops: bool,
    has_tail_calls: bool,
}

pub(crate) fn programs(elf: &Elf) -> Vec<BpfProgram> {
    let place = |symbol: &object::read::elf::ElfSymbol64<_>| {
        Some((symbol.section_index()?, symbol.address() as usize / 8))
    };
    let mut walker = Walker {
        code: HashMap::new(),
        relocations: HashMap::new(),
        lengths: HashMap::new(),
        has_loops: false,
        has_tail_calls: false,
    };
    for section in elf.sections().filter(|section| section.kind() == object::SectionKind::Text) {
        walker.code.insert(
            section.index(),
            section.data().unwrap_or_default().as_chunks().0.iter().map(Instruction::decode).collect(),
        );
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
            walker.relocations.extend(
                elf.symbol_by_index(symbol)
                    .ok()
                    .and_then(|symbol| place(&symbol))
                    .map(|to| ((section.index(), offset as usize / 8), to)),
            );
        }
    }
    let is_sampling = |section: SectionIndex| {
        elf.section_by_index(section)
            .is_ok_and(|section| section.name().is_ok_and(|name| name.starts_with("perf_event")))
    };
    let entries = elf
        .symbols()
        .filter(|symbol| symbol.kind() == SymbolKind::Text)
        .filter_map(|symbol| Some((symbol.name().ok()?, place(&symbol)?)));
    let measure = |(name, start): (&str, Place)| {
        (walker.lengths, walker.has_loops, walker.has_tail_calls) = Default::default();
        let longest_path = walker.length(start, 0);
        BpfProgram {
            name: name.to_owned(),
            longest_path,
            has_loops: walker.has_loops,
            has_tail_calls: walker.has_tail_calls,
        }
    };
    entries.filter(|(_, (section, _))| is_sampling(*section)).take(256).map(measure).collect()
}

impl Walker {
    fn length(&mut self, start: Place, depth: usize) -> Option<u64> {
        if let Some(&known) = self.lengths.get(&start) {
            return known;
        }
        self.lengths.insert(start, None);
        let graph = Graph::of(self.code.get(&start.0).filter(|_| depth <= MAX_CALL_DEPTH)?, start.1);
        let costs: Vec<Option<u64>> = graph
            .nodes
            .iter()
            .map(|&(at, instruction)| self.cost((start.0, at), instruction, depth))
            .collect();
        self.has_loops |= !graph.back_edges.is_empty();
        let length = graph.longest_path(costs.into_iter().collect::<Option<_>>()?);
        self.lengths.insert(start, length);
        length
    }

    fn cost(&mut self, place: Place, instruction: Instruction, depth: usize) -> Option<u64> {
        match (instruction.jump(), instruction.source) {
            (Some(CALL), 1) => {
                let (section, base) = self.relocations.get(&place).copied().unwrap_or(place);
                Some(
                    self.length(
                        (section, base.checked_add_signed(instruction.constant as isize + 1)?),
                        depth + 1,
                    )?
                    .saturating_add(1),
                )
            }
            (Some(CALL), 0) => {
                self.has_tail_calls |= instruction.constant == TAIL_CALL;
                (!LOOPING_HELPERS.contains(&instruction.constant)).then_some(1)
            }
            _ => Some(1),
        }
    }
}

/// One function's instructions, in an order in which every edge but the back edges leads forward.
struct Graph {
    nodes: Vec<(usize, Instruction)>,
    forward: Vec<Vec<usize>>,
    /// From a loop's last instruction to its first.
    back_edges: Vec<(usize, usize)>,
}

impl Graph {
    fn of(code: &[Instruction], start: usize) -> Self {
        let (mut seen, mut finished, mut open) = (vec![false; code.len()], Vec::new(), vec![(start, false)]);
        while let Some((at, is_done)) = open.pop() {
            if is_done {
                finished.push(at);
            } else if seen.get(at) == Some(&false) {
                seen[at] = true;
                open.push((at, true));
                open.extend(code[at].successors(at).into_iter().flatten().map(|next| (next, false)));
            }
        }
        let nodes: Vec<(usize, Instruction)> = finished.into_iter().rev().map(|at| (at, code[at])).collect();
        let rank: HashMap<usize, usize> =
            nodes.iter().enumerate().map(|(rank, (at, _))| (*at, rank)).collect();
        let (mut forward, mut back_edges) = (vec![Vec::new(); nodes.len()], Vec::new());
        for (from, &(at, instruction)) in nodes.iter().enumerate() {
            for &to in instruction.successors(at).iter().flatten().filter_map(|next| rank.get(next)) {
                if to > from { forward[from].push(to) } else { back_edges.push((from, to)) }
            }
        }
        Self { nodes, forward, back_edges }
    }

    /// The cost of the dearest path from `start` to each node, its own cost included; zero where there is none.
    fn distances(&self, start: usize, costs: &[u64]) -> Vec<u64> {
        let mut distances = vec![0u64; costs.len()];
        distances[start] = costs[start];
        for from in start..costs.len() {
            for &to in self.forward[from].iter().filter(|_| distances[from] > 0).collect::<Vec<_>>() {
                distances[to] = distances[to].max(distances[from].saturating_add(costs[to]));
            }
        }
        distances
    }

    /// Each loop, inner ones first, adds its further passes to the cost of its first instruction.
    fn longest_path(&self, mut costs: Vec<u64>) -> Option<u64> {
        let mut heads: Vec<usize> = self.back_edges.iter().map(|&(_, head)| head).collect();
        heads.sort_unstable();
        heads.dedup();
        (!costs.is_empty() && heads.len() * costs.len() < MAX_WORK).then_some(())?;
        for &head in heads.iter().rev() {
            let distances = self.distances(head, &costs);
            let ends: Vec<usize> =
                self.back_edges.iter().filter(|&&(_, to)| to == head).map(|&(from, _)| from).collect();
            let mut is_inside = vec![false; costs.len()];
            for node in (head..costs.len()).rev().filter(|&node| distances[node] > 0) {
                is_inside[node] =
                    ends.contains(&node) || self.forward[node].iter().any(|&next| is_inside[next]);
            }
            let pass = ends.iter().map(|&end| distances[end]).max().filter(|&pass| pass > 0)?;
            costs[head] = costs[head].saturating_add(pass.saturating_mul(self.trips(head, &is_inside)?));
        }
        self.distances(0, &costs).into_iter().max()
    }

    /// How often a loop can go back to its start, from an exit that compares a counter with a constant.
    fn trips(&self, head: usize, is_inside: &[bool]) -> Option<u64> {
        let body: Vec<usize> = (head..is_inside.len()).filter(|&node| is_inside[node]).collect();
        let exits = body.iter().filter(|&&node| {
            self.nodes[node].1.jump().is_some() && self.forward[node].iter().any(|&next| !is_inside[next])
        });
        let bound = |&exit: &usize| {
            let test = self.nodes[exit].1;
            let sides = if test.takes_constant() {
                vec![(test.target, None)]
            } else {
                vec![(test.target, Some(test.source)), (test.source, Some(test.target))]
            };
            sides.into_iter().find_map(|(counter, other)| {
                let limit = other
                    .map_or(Some(test.constant.into()), |register| self.constant_before(exit, register))?;
                let (register, step) = self.counter(&body, exit, counter)?;
                Some(limit.abs_diff(self.constant_before(head, register)?) / step.unsigned_abs() + 1)
            })
        };
        exits.filter_map(bound).min()
    }

    fn constant_before(&self, node: usize, register: u8) -> Option<i64> {
        let (at, write) =
            (0..node).rev().map(|at| (at, self.nodes[at].1)).find(|(_, earlier)| earlier.writes(register))?;
        match write.arithmetic() {
            Some(MOVE) if write.takes_constant() => Some(write.constant.into()),
            Some(MOVE) if node - at < 64 && write.source != register => self.nodes[..at]
                .iter()
                .rev()
                .map(|(_, earlier)| *earlier)
                .find(|earlier| earlier.writes(write.source))
                .filter(|first| first.arithmetic() == Some(MOVE) && first.takes_constant())
                .map(|first| first.constant.into()),
            _ => None,
        }
    }

    /// Follows a tested register back through copies to the one that carries it from pass to pass, and gives its step.
    fn counter(&self, body: &[usize], exit: usize, tested: u8) -> Option<(u8, i64)> {
        let trace = |nodes: &[usize], register: u8| {
            nodes.iter().rev().map(|&node| self.nodes[node].1).try_fold(
                (register, 0i64),
                |(register, sum), earlier| match earlier.arithmetic() {
                    _ if !earlier.writes(register) => Some((register, sum)),
                    Some(ADD) if earlier.takes_constant() => {
                        Some((register, sum + i64::from(earlier.constant)))
                    }
                    Some(MOVE) if !earlier.takes_constant() => Some((earlier.source, sum)),
                    // Shifting by 32 and back is how a 32-bit value is widened.
                    Some(6 | 7 | 12) if earlier.takes_constant() && earlier.constant == 32 => {
                        Some((register, sum))
                    }
                    _ => None,
                },
            )
        };
        let (carried, _) = trace(&body[..body.partition_point(|&node| node < exit)], tested)?;
        trace(body, carried).filter(|&(register, step)| register == carried && step != 0)
    }
}
