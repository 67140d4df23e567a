//! The tests that need only a C compiler and make.

#![allow(clippy::unwrap_used)]

mod cases;
mod command_line;
mod damaged_input;
mod make_oracle;
mod pages;
mod rebuild;
#[path = "../support.rs"]
mod support;
