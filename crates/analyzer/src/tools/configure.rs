//! A `configure` script that can't be read. It leaves a makefile that stands for what it was handed.

use std::rc::Rc;

use super::handed::Handed;
use super::releases;
use super::unseen::{BUILT, is_downloaded};
use crate::edit::Site;
use crate::eval::disk::Entry;
use crate::eval::{Command, Evaluator, Exit};
use crate::source::{Text, path};

/// Options that only a hand-written `configure` has.
const NOT_AUTOCONFS: &[&str] = &["--cc=", "--cross-prefix=", "--extra-cflags=", "--extra-ldflags="];
/// How the long options that Autoconf accepts begin, apart from those for folders.
const AUTOCONFS: &[&str] = &[
    "build",
    "cache-file",
    "config-cache",
    "disable",
    "enable",
    "exec",
    "host",
    "libexec",
    "localstate",
    "no-",
    "prefix",
    "program-",
    "quiet",
    "silent",
    "sysconf",
    "target",
    "verbose",
    "with",
    "x-",
];

pub(crate) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let script = command.path(&command.argv[0]);
    let found = evaluator.find(&script);
    let release = releases::name_of(path::parent(&script), &command.cwd, false);
    let mut flags = Handed::variables(command);
    let own_options = command
        .args()
        .iter()
        .filter_map(|word| word.split_once('=').filter(|(name, _)| name.as_str().starts_with("--")));
    for (name, value) in own_options {
        let ends_with = |ends: [&str; 2]| ends.iter().any(|end| name.as_str().ends_with(end));
        if ends_with(["cflags", "cc-opt"]) {
            flags.push((name.to_string(), value));
        } else if ends_with(["extra-ldflags", "ld-opt"]) {
            flags.push(("LDFLAGS".to_owned(), value));
        }
    }
    // Unlike CFLAGS, CPPFLAGS leaves the default `-g -O2` in place.
    let mut site = Some(Site::variable_for(evaluator, command, "CPPFLAGS", ""));
    if releases::has_own_configure(&release)
        || NOT_AUTOCONFS
            .iter()
            .any(|option| command.args().iter().any(|word| word.as_str().starts_with(option)))
    {
        flags.retain(|(name, _)| name != "CPPFLAGS");
        site = None;
    }
    // There is no telling which variables such a script reads.
    site.take_if(|_| command.args().iter().filter_map(Text::known).any(is_refused_by_autoconf));
    // OpenSSL reads no flags from variables before 1.1.1, nor once its command line has one.
    let given: Vec<&Text> = command
        .args()
        .iter()
        .filter(|word| ["-f", "-m", "-D", "-O", "-W"].iter().any(|start| word.as_str().starts_with(start)))
        .collect();
    if matches!(command.program(), "config" | "Configure") && script.contains("openssl") {
        if !given.is_empty() {
            (flags, site) = (vec![("CFLAGS".to_owned(), Text::join(given, " "))], None);
        } else if flags.is_empty() {
            site = Site::after_program(command);
        }
    }
    let handed = Handed {
        command: command.clone(),
        release,
        flags,
        defaults: "-O2",
        site,
        is_downloaded: is_downloaded(&found),
        target: None,
    };
    // What is configured anew is built anew.
    let mark = path::join(&command.cwd, BUILT);
    if evaluator.find(&mark).is_here() {
        evaluator.remove(&mark);
    }
    evaluator.write(&path::join(&command.cwd, "Makefile"), Entry::Generated(Rc::new(handed)));
    Exit::unmodelled(command)
}

fn is_refused_by_autoconf(word: &str) -> bool {
    let name = word.split('=').next().and_then(|option| option.strip_prefix("--"));
    name.is_some_and(|name| !name.ends_with("dir") && !AUTOCONFS.iter().any(|start| name.starts_with(start)))
}
