//! The rules of fpguard, and the engine that runs them and checks their fixes.
//!
//! The crate does no I/O and parses nothing. It exists for the `fpguard` command, and exports only what that
//! needs.

mod binaries;
mod engine;
mod finding;
mod fix;
mod ignores;
mod rules;
mod settings;
mod verdict;

pub use binaries::{Flaw, Verified, verify};
pub use engine::{Report, check, check_again, check_again_unless, preview};
pub use finding::{Finding, Remedy, Severity};
pub use fix::{Declined, Fixed, fix, try_fix};
pub use rules::{RULES, Rule};
pub use settings::{Budget, Settings, Strategy};
pub use verdict::Verdict;
