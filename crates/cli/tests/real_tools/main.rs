//! The tests that need other tools. `.ci/run` installs them; a missing one is a failure.

#![allow(clippy::unwrap_used)]

mod autoconf_oracle;
mod bake_oracle;
mod bash_oracle;
mod built_images;
mod built_programs;
mod c_examples;
mod cargo_oracle;
mod cmake_oracle;
mod fixed_builds;
mod git;
mod helm_oracle;
mod hostile_files;
mod integrations;
mod kustomize_oracle;
#[path = "../support.rs"]
mod support;
