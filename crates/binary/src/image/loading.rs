//! Which of an image's programs its entrypoint starts and loads.

use serde_json::Value;

use super::archive::{join, parent};
use super::layers::{Files, Node};
use crate::facts::{Content, Program};

/// Programs that only start another, and count only if no other is found.
const WRAPPERS: &[&str] = &[
    "ash",
    "bash",
    "busybox",
    "catatonit",
    "dash",
    "dumb-init",
    "env",
    "gosu",
    "nice",
    "setpriv",
    "sh",
    "su-exec",
    "tini",
    "tini-static",
];
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const LIBRARY_FOLDERS: &[&str] = &[
    "/usr/local/lib",
    "/lib/ARCH-linux-gnu",
    "/usr/lib/ARCH-linux-gnu",
    "/lib64",
    "/usr/lib64",
    "/lib",
    "/usr/lib",
];
const MAX_SCRIPT_DEPTH: usize = 3;

pub(super) struct Loader<'l> {
    pub files: &'l Files,
    /// The `config` of the image's configuration.
    pub config: &'l Value,
}

impl<'l> Loader<'l> {
    fn strings(&self, key: &str) -> impl Iterator<Item = &'l str> + use<'l> {
        self.config[key].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    fn variable(&self, name: &str) -> Option<&'l str> {
        self.strings("Env").find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    /// The paths of what runs, then phrases for what is needed and not there.
    pub fn loaded(&self) -> (Vec<&'l str>, Vec<String>) {
        let words: Vec<&str> =
            self.strings("Entrypoint").chain(self.strings("Cmd")).flat_map(str::split_whitespace).collect();
        let Some(mut paths) = self.started(&words, 0).map(|(path, _)| vec![path]) else {
            let what = words.first().map_or("a command: it has none, so try --all".to_owned(), |program| {
                format!("its command, `{program}`")
            });
            return (Vec::new(), vec![what]);
        };
        let (mut missing, mut next) = (Vec::new(), 0);
        while let Some(&path) = paths.get(next) {
            next += 1;
            let Some((_, Node::Elf(Content::Program(program)))) = self.files.get(path) else { continue };
            for name in program.interpreter.iter().chain(&program.needed) {
                match self.library(name, path, program) {
                    Some(library) if paths.contains(&library) => {}
                    Some(library) => paths.push(library),
                    None => missing.push(format!("`{name}`, which {path} needs")),
                }
            }
        }
        (paths, missing)
    }

    /// The first program among the words that is no wrapper, else the first wrapper, with which of the two it is.
    fn started(&self, words: &[&str], depth: usize) -> Option<(&'l str, bool)> {
        let program = |word: &&str| {
            let word = word.trim_matches(['"', '\'', ';']);
            let folders = if word.contains('/') {
                self.config["WorkingDir"].as_str().unwrap_or_default()
            } else {
                self.variable("PATH").unwrap_or(DEFAULT_PATH)
            };
            match folders.split(':').find_map(|folder| self.files.get(&join(folder, word)))? {
                (path, Node::Elf(_)) => Some((path, WRAPPERS.contains(&word.rsplit('/').next()?))),
                (_, Node::Script(inner)) if depth < MAX_SCRIPT_DEPTH => {
                    self.started(&inner.iter().map(String::as_str).collect::<Vec<_>>(), depth + 1)
                }
                _ => None,
            }
        };
        words.iter().filter_map(program).min_by_key(|(_, is_wrapper)| *is_wrapper)
    }

    fn library(&self, name: &str, user: &str, program: &Program) -> Option<&'l str> {
        let own = program
            .search_paths
            .iter()
            .map(|folder| folder.replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", parent(user)));
        let given =
            self.variable("LD_LIBRARY_PATH").into_iter().flat_map(|list| list.split(':')).map(str::to_owned);
        let usual = LIBRARY_FOLDERS.iter().map(|folder| folder.replace("ARCH", program.arch));
        // musl's loader is its libc, and `ld.so.conf` may name any other folder.
        let is_musl = name == "libc.so" || name.starts_with("libc.musl");
        let anywhere = self.files.paths().map(|(path, _)| path).filter(|path| {
            path.rsplit('/').next().is_some_and(|own| own == name || is_musl && own.starts_with("ld-musl"))
        });
        let mut places = given
            .chain(own)
            .chain(usual)
            .map(|folder| join(&folder, name))
            .chain(anywhere.map(str::to_owned));
        places
            .find_map(|place| self.files.get(&place).filter(|(_, node)| matches!(node, Node::Elf(_))))
            .map(|(path, _)| path)
    }
}
