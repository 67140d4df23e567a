//! Whether a function's machine code links a frame into the chain.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};

#[derive(Clone, Copy)]
pub(super) enum Machine {
    X86_64,
    Aarch64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Frame {
    Absent,
    Kept,
    /// `alloca` or an aligned local needs it whatever the flags, so it tells nothing about them.
    Forced,
}

impl Machine {
    pub fn name(self) -> &'static str {
        match self {
            Machine::X86_64 => "x86_64",
            Machine::Aarch64 => "aarch64",
        }
    }

    /// `None` for a function that makes no call, and so is in the middle of no stack.
    /// The frame may be set up anywhere, since compilers leave it out of paths that return at once.
    pub fn frame(self, code: &[u8]) -> Option<Frame> {
        match self {
            Machine::X86_64 => x86_64(code),
            Machine::Aarch64 => aarch64(code),
        }
    }
}

impl Frame {
    fn of(is_set_up: bool, is_needed: bool) -> Self {
        match (is_set_up, is_needed) {
            (false, _) => Frame::Absent,
            (true, false) => Frame::Kept,
            (true, true) => Frame::Forced,
        }
    }
}

fn x86_64(code: &[u8]) -> Option<Frame> {
    let (mut decoder, mut next) =
        (Decoder::new(64, code, DecoderOptions::NO_INVALID_CHECK), Instruction::default());
    let (mut calls, mut has_frame, mut is_needed) = (false, false, false);
    // How far above the stack pointer the caller's frame pointer was just saved.
    let mut saved_at = None;
    while decoder.can_decode() {
        decoder.decode_out(&mut next);
        let on_stack = (next.memory_base() == Register::RSP && next.memory_index() == Register::None)
            .then(|| next.memory_displacement64());
        match (next.mnemonic(), next.op0_register(), next.op1_register()) {
            (Mnemonic::Call, ..) => (calls, saved_at) = (true, None),
            (Mnemonic::Push, Register::RBP, _) => saved_at = Some(0),
            (Mnemonic::Mov, Register::RBP, Register::RSP) => has_frame |= saved_at == Some(0),
            // Go before 1.21 stores it, and points to the slot.
            (Mnemonic::Mov, _, Register::RBP) if next.op0_kind() == OpKind::Memory => saved_at = on_stack,
            (Mnemonic::Lea, Register::RBP, _) => has_frame |= on_stack.is_some() && on_stack == saved_at,
            (Mnemonic::And, Register::RSP, _) => (is_needed, saved_at) = (true, None),
            (Mnemonic::Sub | Mnemonic::Mov, Register::RSP, by)
                if !matches!(by, Register::None | Register::RBP) =>
            {
                (is_needed, saved_at) = (true, None)
            }
            (Mnemonic::Push | Mnemonic::Pop, ..) | (_, Register::RSP | Register::RBP, _) => saved_at = None,
            _ => {}
        }
    }
    calls.then(|| Frame::of(has_frame, is_needed))
}

fn aarch64(code: &[u8]) -> Option<Frame> {
    const BL: (u32, u32) = (0xfc00_0000, 0x9400_0000);
    /// With and without pointer authentication.
    const BLR: (u32, u32) = (0xfeff_f000, 0xd63f_0000);
    /// `add x29, sp, #n`, which `mov x29, sp` is too, or Go's `sub`.
    const SETS_X29: (u32, u32) = (0xbf80_03ff, 0x9100_03fd);
    /// `stp x29, x30, [sp...]`, or Go's `stur x29, [sp, #-8]`.
    const SAVES_PAIR: (u32, u32) = (0xfe40_7fff, 0xa800_7bfd);
    const SAVES_X29: (u32, u32) = (0xffff_ffff, 0xf81f_83fd);
    /// `stp x29, x30` through another register, in a large frame.
    const SAVES_PAIR_FAR: (u32, u32) = (0xffc0_7c1f, 0xa900_781d);
    /// `mov sp, x29`, or `sub sp, x29, #n`.
    const RESTORES_SP: (u32, u32) = (0xbf80_03ff, 0x9100_03bf);
    let has = |patterns: &[(u32, u32)]| {
        code.as_chunks()
            .0
            .iter()
            .any(|&word| patterns.iter().any(|(mask, value)| u32::from_le_bytes(word) & mask == *value))
    };
    let is_saved = || has(&[SAVES_PAIR, SAVES_X29, SAVES_PAIR_FAR]);
    has(&[BL, BLR]).then(|| Frame::of(has(&[SETS_X29]) && is_saved(), has(&[RESTORES_SP])))
}
