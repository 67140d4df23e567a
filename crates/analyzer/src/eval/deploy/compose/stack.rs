//! Which files Compose lays over one another, and with which variables.

use super::reading::{document, read_variables};
use super::{EXTENSIONS, is_compose_file, is_named_for_production};
use crate::eval::{Command, Env, Evaluator};
use crate::roots::is_development_file;
use crate::source::{Text, path};
use crate::syntax::yaml::Node;
use crate::tools::options::Parsed;

/// The names that Compose looks for, in its order.
const DEFAULT_STEMS: [&str; 2] = ["compose", "docker-compose"];
const ENV_FILE: &str = ".env";

pub(super) struct Stack {
    /// The file that tells what it is for.
    pub name: String,
    /// Weakest first.
    pub files: Vec<String>,
    /// Where the paths in all of them start from.
    pub folder: String,
    pub host: Env,
}

impl Stack {
    /// For a file that no command names. `None` if another file stands for it.
    pub fn around(evaluator: &mut Evaluator, file: &str, caller: &Env) -> Option<Self> {
        let folder = path::parent(file);
        let host = with_variables(evaluator, &[path::join(folder, ENV_FILE)], caller);
        let mut listed = listed_files(&host, folder).unwrap_or_default();
        // A committed list tends to be a developer's.
        listed.retain(|listed| !is_development_file(path::name(listed)));
        let usual = usual_files(evaluator, folder);
        let files = match [&listed, &usual].into_iter().find(|all| all.iter().any(|own| own == file)) {
            Some(all) if leader(all) == Some(file) => all.clone(),
            Some(_) => return None,
            // One that can't stand alone is laid over the default one.
            None => {
                let base = usual.first().cloned().filter(|_| is_partial(&document(evaluator, file)));
                base.into_iter().chain([file.to_owned()]).collect()
            }
        };
        Some(Self { name: file.to_owned(), files, folder: folder.to_owned(), host })
    }

    /// As a command's options and variables say. `None` if there is no file, or one is not known.
    pub fn called(evaluator: &mut Evaluator, command: &Command, options: &Parsed) -> Option<Self> {
        let paths = |names: &[&str]| options.values(names).map(|file| command.path(file)).collect::<Vec<_>>();
        let (mut files, env_files) = (paths(&["-f", "--file"]), paths(&["--env-file"]));
        let given_folder = paths(&["--project-directory"]).pop();
        let host_in = |evaluator: &mut Evaluator, folder: &str, caller: &Env| {
            let default = [path::join(folder, ENV_FILE)];
            with_variables(evaluator, if env_files.is_empty() { &default } else { &env_files }, caller)
        };
        let (mut name, mut caller) = (files.last().cloned(), command.env.clone());
        if files.is_empty() {
            // The variables that may list the files are read first, and so win over those beside the files.
            let start = given_folder.as_deref().unwrap_or(&command.cwd);
            caller = host_in(evaluator, start, &caller);
            let nearest = |evaluator: &mut Evaluator| {
                let mut found = path::ancestors(start).map(|folder| usual_files(evaluator, folder));
                found.find(|files| !files.is_empty())
            };
            files = listed_files(&caller, start).or_else(|| nearest(evaluator))?;
            name = leader(&files).or(files.first().map(String::as_str)).map(str::to_owned);
        }
        let folder = given_folder.unwrap_or(path::parent(files.first()?).to_owned());
        files.iter().all(|file| evaluator.find(file).is_here()).then_some(())?;
        Some(Self { name: name?, host: host_in(evaluator, &folder, &caller), files, folder })
    }
}

/// The root among them that stands for all.
fn leader(files: &[String]) -> Option<&str> {
    let mut roots = files.iter().map(String::as_str).filter(|file| is_compose_file(file));
    roots.clone().find(|file| is_named_for_production(file)).or(roots.next())
}

/// The default file in a folder, and its override file.
fn usual_files(evaluator: &mut Evaluator, folder: &str) -> Vec<String> {
    let beside = |middle: &str| {
        let names = DEFAULT_STEMS
            .iter()
            .flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}{middle}.{extension}")));
        names.map(|name| path::join(folder, &name)).find(|place| evaluator.find(place).is_here())
    };
    ["", ".override"].into_iter().map_while(beside).collect()
}

fn listed_files(host: &Env, folder: &str) -> Option<Vec<String>> {
    let list = host.get("COMPOSE_FILE")?.known().filter(|list| !list.is_empty())?;
    let separator = host.get("COMPOSE_PATH_SEPARATOR").and_then(Text::known).filter(|sign| !sign.is_empty());
    Some(list.split(separator.unwrap_or(":")).map(|file| path::join(folder, file)).collect())
}

fn is_partial(document: &Node) -> bool {
    let lacks_image = |(_, service): &(Text, Node)| {
        ["image", "build", "extends"].iter().all(|key| service.entry(key).is_none())
    };
    document.at(&["services"]).entries().iter().any(lacks_image)
}

/// The caller's variables win over those in the files, and a later file over an earlier one.
fn with_variables(evaluator: &mut Evaluator, files: &[String], caller: &Env) -> Env {
    let mut host = caller.clone();
    for file in files {
        for (name, value) in read_variables(evaluator, file, &host) {
            if caller.get(&name).is_none() {
                host.set(&name, value);
            }
        }
    }
    host
}
