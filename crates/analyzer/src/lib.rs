//! Evaluates a project's build and deploy files into facts, without running anything.
//!
//! The crate does no I/O of its own (it reads through [`Files`]) and knows no rule. It exists for the
//! `fpguard` command, and exports only what that needs.

pub mod edit;
mod eval;
pub mod facts;
mod probe;
mod roots;
mod source;
mod syntax;
mod tools;

pub use roots::{
    Analysis, Memory, PassedOver, Request, analyze, analyze_again, analyze_again_unless, generator_of,
    is_foreign, is_generated, reevaluate, sample,
};
pub use source::{FileId, Files, Gap, Listing, MAX_FILE_BYTES, Project, SourceFile, Span, Text};
pub use syntax::ignores::{Ignore, ignores};
