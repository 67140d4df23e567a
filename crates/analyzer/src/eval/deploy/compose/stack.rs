//! Which files Compose lays over one another, and with which variables.

use super::EXTENSIONS;
use super::reading::{document, read_variables};
use crate::eval::{Command, Env, Evaluator};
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
    /// For a file that no command names. It is laid over the default one in its folder if it can't stand alone.
    pub fn around(evaluator: &mut Evaluator, file: &str, caller: &Env) -> Self {
        let folder = path::parent(file);
        let host = with_variables(evaluator, &[path::join(folder, ENV_FILE)], caller);
        let usual = usual_files(evaluator, folder);
        let listed = listed_files(&host, folder).filter(|listed| listed.iter().any(|own| own == file));
        let files = match listed.unwrap_or(usual.clone()) {
            // The one that stands for them all is the first.
            all if all.iter().any(|own| own == file) => {
                if all[0] == file {
                    all
                } else {
                    Vec::new()
                }
            }
            _ => {
                let base = usual.into_iter().next().filter(|_| is_partial(&document(evaluator, file)));
                base.into_iter().chain([file.to_owned()]).collect()
            }
        };
        Self { name: file.to_owned(), files, folder: folder.to_owned(), host }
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
            name = files.first().cloned();
        }
        let folder = given_folder.unwrap_or(path::parent(files.first()?).to_owned());
        files.iter().all(|file| evaluator.find(file).is_here()).then_some(())?;
        Some(Self { name: name?, host: host_in(evaluator, &folder, &caller), files, folder })
    }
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
