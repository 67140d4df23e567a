//! The tests that need only a C compiler and make.

#![allow(clippy::unwrap_used)]

mod adoption;
mod cases;
mod command_line;
mod damaged_input;
mod editor;
#[path = "../editor_client.rs"]
mod editor_client;
mod limits;
mod make_oracle;
mod pages;
mod rebuild;
#[path = "../support.rs"]
mod support;
