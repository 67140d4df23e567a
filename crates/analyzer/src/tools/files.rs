//! The programs that make, move and remove files.

use super::Model;
use super::options::{self, Parsed};
use crate::eval::disk::{Entry, Found, Hidden};
use crate::eval::{Command, Evaluator, Exit, Status};
use crate::source::{Text, UNKNOWN, path, pattern};

/// Extensions of files that hold no native code.
const DATA: &[&str] = &[
    "conf",
    "crt",
    "css",
    "env",
    "gif",
    "html",
    "ini",
    "jar",
    "js",
    "json",
    "lock",
    "md",
    "pdf",
    "pem",
    "png",
    "properties",
    "py",
    "sh",
    "sql",
    "svg",
    "toml",
    "txt",
    "war",
    "xml",
    "yaml",
    "yml",
];

pub(crate) fn is_data(path: &str) -> bool {
    DATA.contains(&path::extension(path))
}

pub(super) fn model_for(program: &str) -> Option<Model> {
    Some(match program {
        "cp" | "mv" | "rsync" => transfer,
        "ln" => link,
        "rm" | "unlink" => {
            |evaluator, command| each(evaluator, command, |evaluator, path| evaluator.remove(path))
        }
        "mkdir" => make_folders,
        "touch" => |evaluator, command| {
            each(evaluator, command, |evaluator, path| {
                if !evaluator.find(path).is_here() {
                    evaluator.write(path, Entry::Written(Text::default()));
                }
            })
        },
        "mktemp" => temporary,
        "ls" => list,
        _ => return None,
    })
}

fn each(evaluator: &mut Evaluator, command: &Command, action: impl Fn(&mut Evaluator, &str)) -> Exit {
    for operand in
        &options::parse(command.args(), if command.program() == "rm" { "" } else { "-m -d -r -t" }).operands
    {
        if operand.known().is_some_and(|name| !name.is_empty()) {
            action(evaluator, &command.path(operand));
        }
    }
    Exit::success()
}

/// Each source of `cp` or its kin, with the path that it ends up at.
pub(super) fn destinations(
    evaluator: &mut Evaluator,
    command: &Command,
    parsed: &Parsed,
) -> Vec<(String, String)> {
    let named_folder = parsed.value(&["-t", "--target-directory"]);
    let Some((target, sources)) =
        named_folder.map(|folder| (folder, &parsed.operands[..])).or(parsed.operands.split_last())
    else {
        return Vec::new();
    };
    let folder = command.path(target);
    let looks_like_folder = named_folder.is_some()
        || sources.len() > 1
        || target.as_str().ends_with('/')
        || matches!(path::name(target.as_str()), "." | "..");
    let is_folder = !parsed.has(&["-T"]) && (looks_like_folder || evaluator.is_folder(&folder));
    let place = |source: &Text| {
        let from = command.path(source);
        let contents_only = source.as_str().ends_with("/.")
            || source == "."
            || command.program() == "rsync" && source.as_str().ends_with('/');
        // `cp -r a/src/ b/src/` makes that folder. Under another name, it may be there without being seen.
        let makes_it = sources.len() == 1
            && command.program() == "cp"
            && path::name(&from) == path::name(&folder)
            && evaluator.is_folder(&from)
            && !evaluator.is_folder(&folder);
        let to = if is_folder && !contents_only && !makes_it {
            path::join(&folder, path::name(&from))
        } else {
            folder.clone()
        };
        (from, to)
    };
    sources.iter().map(place).collect()
}

pub(crate) fn copy(evaluator: &mut Evaluator, command: &Command, from: &str, to: &str) {
    if to.contains(UNKNOWN) {
        return evaluator.let_escape(from);
    }
    if let Some(id) = evaluator.ledger.at_unknown_path(from) {
        return evaluator.write(to, Entry::Product(id));
    }
    match evaluator.find(from) {
        Found::Here(Entry::Folder) => {
            let subtree = evaluator.disk.subtree(&evaluator.disk.resolve(from));
            evaluator.graft(subtree, to);
        }
        Found::Here(entry) => evaluator.write(to, entry),
        missing => {
            // The source may be a product under a name that could not be followed.
            let known_part = path::ancestors(from)
                .find(|above| !above.contains(UNKNOWN) && !pattern::has_wildcard(above))
                .unwrap_or("/");
            evaluator.let_escape(if from.contains(UNKNOWN) { known_part } else { from });
            let downloaded = matches!(missing, Found::Unknown(Some(Hidden { downloaded: true, .. })));
            let to = if pattern::has_wildcard(to) { path::parent(to) } else { to };
            if !is_data(to) {
                evaluator.disk.hide(to, Hidden::new(command.at, downloaded));
            }
        }
    }
}

fn transfer(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), "-t --target-directory --exclude --include");
    for (from, to) in destinations(evaluator, command, &parsed)
        .into_iter()
        .filter(|(from, to)| path::below(from, to).is_none())
    {
        if parsed.has(&["-n"]) && evaluator.find(&to).is_here() {
            continue;
        }
        copy(evaluator, command, &from, &to);
        if command.program() == "mv" {
            evaluator.remove(&from);
        }
    }
    Status::Presumed.into()
}

fn link(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), "-t");
    let is_symbolic = parsed.has(&["-s", "--symbolic"]) && !parsed.has(&["-r"]);
    for ((from, to), written) in destinations(evaluator, command, &parsed).into_iter().zip(&parsed.operands) {
        let target = if is_symbolic { path::join(path::parent(&to), written.as_str()) } else { from };
        if !is_symbolic {
            copy(evaluator, command, &target, &to);
        } else if target != to {
            evaluator.write(&to, Entry::Link(target));
        }
    }
    Status::Presumed.into()
}

fn temporary(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let path = format!("/tmp/tmp.{}", evaluator.disk.size());
    evaluator.write(
        &path,
        if command.has(&["-d", "--directory"]) { Entry::Folder } else { Entry::Written(Text::default()) },
    );
    Exit::line(path.as_str().into())
}

fn list(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), "");
    let mut names = Vec::new();
    for operand in parsed.operands.iter().cloned().chain(parsed.operands.is_empty().then(|| ".".into())) {
        match evaluator.find(&command.path(&operand)) {
            Found::Here(Entry::Folder) if !parsed.has(&["-d"]) => names
                .extend(evaluator.list(&command.path(&operand)).iter().map(|name| Text::from(name.as_str()))),
            Found::Here(_) => names.push(operand),
            _ => return Exit::unmodelled(command),
        }
    }
    if !parsed.has_only("-1 -A -d -v --color") || names.is_empty() {
        Exit::unmodelled(command)
    } else {
        Exit::line(Text::join(names, "\n"))
    }
}

fn make_folders(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let is_lenient = options::parse(command.args(), "-m").has(&["-p", "--parents"]);
    each(evaluator, command, |evaluator, path| {
        // The build is taken to get past this, but a fix that brings the folder into being must not.
        if !is_lenient && evaluator.find(path).is_here() {
            evaluator.note_command(&["exists already".into(), path.into()]);
        }
        evaluator.make_folder(path)
    })
}
