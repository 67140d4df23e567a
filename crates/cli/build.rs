//! Compiles the rules' pages into the binary.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = |name: &str| {
        env::var_os(name).map(PathBuf::from).ok_or_else(|| io::Error::other(format!("{name} is not set")))
    };
    println!("cargo::rerun-if-changed=docs/rules");
    let mut pages: Vec<PathBuf> = fs::read_dir(folder("CARGO_MANIFEST_DIR")?.join("docs/rules"))?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<_>>()?;
    pages.sort();
    let entry = |page: &Path| {
        Ok(format!(
            "({:?}, {:?}),",
            page.file_stem().unwrap_or_default().to_string_lossy(),
            fs::read_to_string(page)?
        ))
    };
    let entries: String = pages.iter().map(|page| entry(page)).collect::<io::Result<_>>()?;
    fs::write(folder("OUT_DIR")?.join("pages.rs"), format!("&[{entries}]"))
}
