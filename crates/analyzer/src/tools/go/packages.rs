//! A Go module's packages: which are programs, and which of those that they import use cgo.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::eval::Evaluator;
use crate::eval::disk::Content;
use crate::roots::is_generated;
use crate::source::{Span, Text, path};
use crate::syntax::go;

/// The parts of a file's name that tie it to another platform.
const OTHER_PLATFORMS: &[&str] = &[
    "386",
    "aix",
    "android",
    "arm",
    "darwin",
    "dragonfly",
    "freebsd",
    "illumos",
    "ios",
    "js",
    "loong64",
    "mips",
    "mips64",
    "netbsd",
    "openbsd",
    "plan9",
    "ppc64",
    "ppc64le",
    "riscv64",
    "s390x",
    "solaris",
    "test",
    "wasip1",
    "wasm",
    "windows",
    "zos",
];
/// Modules that compile C of their own.
const CGO_MODULES: &[&str] = &[
    "github.com/DataDog/zstd",
    "github.com/NVIDIA/go-dcgm",
    "github.com/NVIDIA/go-nvml/pkg/nvml",
    "github.com/aquasecurity/libbpfgo",
    "github.com/asticode/go-astiav",
    "github.com/bmatsuo/lmdb-go",
    "github.com/bytecodealliance/wasmtime-go",
    "github.com/ceph/go-ceph",
    "github.com/chai2010/webp",
    "github.com/confluentinc/confluent-kafka-go",
    "github.com/coreos/go-systemd/v22/sdjournal",
    "github.com/davidbyttow/govips",
    "github.com/duckdb/duckdb-go",
    "github.com/erigontech/mdbx-go",
    "github.com/ethereum/c-kzg-4844",
    "github.com/flier/gohs",
    "github.com/gen2brain/malgo",
    "github.com/go-gst/go-gst",
    "github.com/godror/godror",
    "github.com/golang-migrate/migrate/v4/database/sqlcipher",
    "github.com/golang-migrate/migrate/v4/database/sqlite3",
    "github.com/google/gopacket/pcap",
    "github.com/google/gousb",
    "github.com/gordonklaus/portaudio",
    "github.com/h2non/bimg",
    "github.com/hillu/go-yara",
    "github.com/hraban/opus",
    "github.com/ibm-messaging/mq-golang",
    "github.com/jinzhu/gorm/dialects/sqlite",
    "github.com/libgit2/git2go",
    "github.com/linxGnu/grocksdb",
    "github.com/marcboeker/go-duckdb",
    "github.com/mattn/go-sqlite3",
    "github.com/miekg/pkcs11",
    "github.com/msteinert/pam",
    "github.com/mutecomm/go-sqlcipher",
    "github.com/openvenues/gopostal",
    "github.com/otiai10/gosseract",
    "github.com/pebbe/zmq4",
    "github.com/pganalyze/pg_query_go",
    "github.com/seccomp/libseccomp-golang",
    "github.com/smacker/go-tree-sitter",
    "github.com/supranational/blst",
    "github.com/tecbot/gorocksdb",
    "github.com/tree-sitter/go-tree-sitter",
    "github.com/tursodatabase/go-libsql",
    "github.com/valyala/gozstd",
    "github.com/wasmerio/wasmer-go",
    "github.com/yalue/onnxruntime_go",
    "gocv.io/x/gocv",
    "gopkg.in/gographics/imagick.v2",
    "gopkg.in/gographics/imagick.v3",
    "gopkg.in/hraban/opus.v2",
    "gorm.io/driver/sqlite",
    "libvirt.org/go/libvirt",
    "rogchap.com/v8go",
];
const ALWAYS_SET: &[&str] = &["linux", "unix", "cgo", "gc"];

#[derive(Default)]
pub(super) struct Package {
    pub folder: String,
    pub has_code: bool,
    pub is_main: bool,
    imports: Vec<String>,
    /// In a file that is not generated, if there is one.
    pub c_import: Option<Span>,
    pub has_cxx: bool,
    /// The `#cgo` variables and their words.
    pub cgo_flags: Vec<(String, Text)>,
}

pub(super) struct Module {
    pub folder: String,
    pub name: String,
    /// The modules that it takes from a folder, each with that.
    replaced: Vec<(String, String)>,
    /// With the processor's.
    tags: Vec<String>,
    /// The files that the command names, which alone make up their package.
    pub chosen_files: Vec<String>,
    loaded: BTreeMap<String, Rc<Package>>,
}

fn manifest<'s>(evaluator: &mut Evaluator, start: &'s str) -> Option<(&'s str, Content)> {
    path::ancestors(start).find_map(|folder| Some((folder, evaluator.read(&path::join(folder, "go.mod"))?)))
}

fn local_replacements(manifest: &Content, folder: &str) -> Vec<(String, String)> {
    let replacement = |line: &str| {
        let (module, place) =
            line.split("//").next()?.trim().trim_start_matches("replace ").split_once("=>")?;
        let place = Some(place.trim()).filter(|place| place.starts_with('.'))?;
        // One that names a version counts only if that is the version required.
        let is_required =
            manifest.as_str().matches(module.trim()).nth(1).is_some() || !module.trim().contains(' ');
        Some((
            module.split_whitespace().next().filter(|_| is_required)?.to_owned(),
            path::join(folder, place),
        ))
    };
    manifest.as_str().lines().filter_map(replacement).collect()
}

impl Module {
    /// Asking for the name builds nothing, so the module stays a root.
    pub fn name_at(evaluator: &mut Evaluator, start: &str) -> Option<Text> {
        go::module_path(manifest(evaluator, start)?.1.as_str()).map(Text::from)
    }

    pub fn find(evaluator: &mut Evaluator, start: &str, tags: Vec<String>) -> Option<Self> {
        let (folder, content) = manifest(evaluator, start)?;
        content.file().into_iter().for_each(|file| evaluator.reach(file.id));
        Some(Self {
            folder: folder.to_owned(),
            name: go::module_path(content.as_str()).unwrap_or_default().to_owned(),
            replaced: local_replacements(&content, folder),
            tags,
            chosen_files: Vec::new(),
            loaded: BTreeMap::new(),
        })
    }

    /// The folder of an import path, if it is in this module or in one that is taken from a folder.
    pub fn folder_of(&self, import: &str) -> Option<String> {
        let others = self.replaced.iter().map(|(name, folder)| (name, folder));
        let all = others.chain([(&self.name, &self.folder)]).filter(|(name, _)| !name.is_empty());
        let holders = all.filter_map(|(name, folder)| Some((folder, path::below(name, import)?)));
        holders.min_by_key(|(_, rest)| rest.len()).map(|(folder, rest)| path::join(folder, rest))
    }

    /// The folders that `folder/...` means.
    pub fn folders_below(&self, evaluator: &mut Evaluator, folder: &str) -> Vec<String> {
        let (mut found, mut open) = (Vec::new(), vec![folder.to_owned()]);
        while let Some(folder) = open.pop() {
            let names = evaluator.list(&folder);
            if folder == self.folder || !names.iter().any(|name| name == "go.mod") {
                let is_searched = |name: &&String| {
                    !name.starts_with(['.', '_'])
                        && path::extension(name).is_empty()
                        && !matches!(name.as_str(), "vendor" | "testdata" | "node_modules")
                };
                open.extend(
                    names
                        .iter()
                        .filter(is_searched)
                        .map(|name| path::join(&folder, name))
                        .filter(|inner| evaluator.find(inner).is_folder())
                        .rev(),
                );
                found.push(folder);
            }
        }
        found
    }

    pub fn package(&mut self, evaluator: &mut Evaluator, folder: &str) -> Rc<Package> {
        if let Some(package) = self.loaded.get(folder) {
            return package.clone();
        }
        let is_set = |tag: &str| {
            ALWAYS_SET.contains(&tag) || tag.starts_with("go1.") || self.tags.iter().any(|given| given == tag)
        };
        let mut package = Package { folder: folder.to_owned(), ..Package::default() };
        let mut names = evaluator.list(folder);
        names.retain(|name| !name.starts_with(['.', '_']));
        if self.chosen_files.iter().any(|file| path::parent(file) == folder) {
            names.retain(|name| self.chosen_files.contains(&path::join(folder, name)));
        }
        for name in names {
            package.has_cxx |= matches!(path::extension(&name), "cc" | "cpp" | "cxx");
            let suffixes = path::stem(&name).split_once('_').map(|(_, rest)| rest.rsplit('_').take(2));
            let is_for_others = suffixes.into_iter().flatten().any(|part| {
                OTHER_PLATFORMS.contains(&part) || matches!(part, "amd64" | "arm64") && !is_set(part)
            });
            let content = (path::extension(&name) == "go" && !is_for_others)
                .then(|| evaluator.peek(&path::join(folder, &name)))
                .flatten();
            let Some(file) = content.map(|content| content.parsed(go::parse)).filter(|file| {
                file.constraint.as_ref().is_none_or(|constraint| go::holds(constraint, &is_set))
            }) else {
                continue;
            };
            package.has_code = true;
            package.is_main |= file.is_main;
            package.imports.extend(file.imports.iter().cloned());
            if let Some(import) = file.c_import {
                package.c_import = (package.c_import.into_iter().chain([import]))
                    .min_by_key(|import| is_generated(&evaluator.project.file(import.file)));
            }
            for (head, words) in file.directives.iter().filter_map(|directive| directive.split_once(':')) {
                let (conditions, variable) =
                    head.as_str().trim().rsplit_once(' ').unwrap_or(("", head.as_str().trim()));
                if conditions.is_empty()
                    || conditions.split_whitespace().any(|all| go::holds(&all.replace(',', " "), &is_set))
                {
                    package
                        .cgo_flags
                        .extend(words.quoted_words().into_iter().map(|word| (variable.to_owned(), word)));
                }
            }
        }
        self.loaded.entry(folder.to_owned()).or_insert(Rc::new(package)).clone()
    }

    /// The packages with C code among a program's own and those that it imports from this module, and a
    /// dependency that is known to have some.
    pub fn cgo_packages(
        &mut self,
        evaluator: &mut Evaluator,
        program: &str,
    ) -> (Vec<Rc<Package>>, Option<&'static str>) {
        let (mut seen, mut open, mut found) =
            (BTreeSet::from([program.to_owned()]), vec![program.to_owned()], Vec::new());
        let mut dependency = None;
        while let Some(folder) = open.pop().filter(|_| evaluator.spend(1)) {
            let package = self.package(evaluator, &folder);
            let is_imported =
                |module: &&str| package.imports.iter().any(|import| path::below(module, import).is_some());
            dependency = dependency.or_else(|| CGO_MODULES.iter().copied().find(is_imported));
            open.extend(
                package
                    .imports
                    .iter()
                    .filter_map(|import| self.folder_of(import))
                    .filter(|folder| seen.insert(folder.clone())),
            );
            found.extend(Some(package).filter(|package| package.c_import.is_some()));
        }
        (found, dependency)
    }
}
