//! A program or a BPF object, as `verify` reads it.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    fpguard_binary::inspect_elf(data);
});
