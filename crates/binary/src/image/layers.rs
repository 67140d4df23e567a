//! What an image's layers add up to. Only programs, scripts and links are remembered.

use std::collections::BTreeMap;
use std::io::{self, Read};

use super::archive::{join, parent};
use crate::facts::Content;
use crate::{ELF_MAGIC, Options, read_elf};

const MAX_REMEMBERED: usize = 1_000_000;
const MAX_LINK_HOPS: usize = 40;
const MAX_SCRIPT_BYTES: u64 = 64 << 10;
const MAX_SCRIPT_WORDS: usize = 32;

#[derive(Clone)]
pub(super) enum Node {
    Elf(Content),
    /// The words of its `exec` lines.
    Script(Vec<String>),
    Link(String),
}

#[derive(Default)]
pub(super) struct Files {
    /// Each with the number of the layer that wrote it.
    nodes: BTreeMap<String, (usize, Node)>,
}

impl Files {
    pub fn add_layer(&mut self, layer: usize, stream: impl Read, options: &Options) -> io::Result<()> {
        for entry in tar::Archive::new(stream).entries()? {
            let mut entry = entry?;
            let written = join("", &String::from_utf8_lossy(&entry.path_bytes()));
            let (folder, name) =
                (self.resolve(parent(&written)), written.rsplit('/').next().unwrap_or_default());
            let (path, kind) = (join(&folder, name), entry.header().entry_type());
            let link = entry.link_name_bytes().map(|target| String::from_utf8_lossy(&target).into_owned());
            match name.strip_prefix(".wh.") {
                Some(".wh..opq") => self.remove_below(&folder, layer),
                Some(hidden) => self.remove(&join(&folder, hidden), layer),
                None if kind.is_dir() => drop(self.nodes.remove(&path)),
                None => {
                    (options.progress)(&path);
                    let node = match link {
                        Some(target) if kind.is_symlink() => Some(Node::Link(target)),
                        Some(target) => self.get(&target).map(|(_, node)| node.clone()),
                        None => read(entry.size(), &mut entry)?,
                    };
                    self.remove(&path, layer + 1);
                    self.nodes.extend(node.map(|node| (path, (layer, node))));
                }
            }
            if self.nodes.len() > MAX_REMEMBERED {
                return Err(io::Error::other(format!(
                    "it has more than {MAX_REMEMBERED} programs and links"
                )));
            }
        }
        Ok(())
    }

    /// A whiteout hides only what lower layers wrote.
    fn remove(&mut self, path: &str, above: usize) {
        if self.nodes.get(path).is_some_and(|(layer, _)| *layer < above) {
            self.nodes.remove(path);
        }
        self.remove_below(path, above);
    }

    fn remove_below(&mut self, folder: &str, above: usize) {
        self.nodes
            .extract_if(format!("{folder}/")..format!("{folder}0"), |_, (layer, _)| *layer < above)
            .count();
    }

    /// The path with its links followed, inside the image.
    fn resolve(&self, path: &str) -> String {
        let (mut resolved, mut hops) = (String::new(), 0);
        let mut rest: Vec<&str> = path.split('/').rev().collect();
        while let Some(part) = rest.pop() {
            let next = join(&resolved, part);
            match self.nodes.get(&next) {
                Some((_, Node::Link(target))) if hops < MAX_LINK_HOPS => {
                    hops += 1;
                    resolved.truncate(if target.starts_with('/') { 0 } else { resolved.len() });
                    rest.extend(target.split('/').rev());
                }
                _ => resolved = next,
            }
        }
        resolved
    }

    pub fn get(&self, path: &str) -> Option<(&str, &Node)> {
        self.nodes.get_key_value(&self.resolve(path)).map(|(path, (_, node))| (path.as_str(), node))
    }

    pub fn paths(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.nodes.iter().map(|(path, (_, node))| (path.as_str(), node))
    }
}

fn read(size: u64, stream: &mut impl Read) -> io::Result<Option<Node>> {
    let mut head = Vec::new();
    stream.by_ref().take(4).read_to_end(&mut head)?;
    if head == ELF_MAGIC {
        return Ok(read_elf(head, stream, size)?.map(Node::Elf));
    }
    if !head.starts_with(b"#!") {
        return Ok(None);
    }
    stream.take(MAX_SCRIPT_BYTES).read_to_end(&mut head)?;
    let text = String::from_utf8_lossy(&head);
    let mut lines = text.lines();
    let interpreter = lines.next().map(|first| &first[2..]);
    let commands = lines.filter_map(|line| line.trim_start().strip_prefix("exec ")).chain(interpreter);
    Ok(Some(Node::Script(
        commands.flat_map(str::split_whitespace).take(MAX_SCRIPT_WORDS).map(str::to_owned).collect(),
    )))
}
