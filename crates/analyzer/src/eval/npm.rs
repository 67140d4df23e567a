//! `package.json` scripts, as npm, yarn and pnpm run them.

use super::{Command, Evaluator, Exit, Status, shell};
use crate::source::{Text, path};
use crate::syntax::json::{self, Json};
use crate::tools::cargo::frontends;
use crate::tools::{files, launchers, options};

const FOLDER_OPTIONS: &[&str] = &["--prefix", "--cwd", "--dir", "-C"];
const WORKSPACE_OPTIONS: &[&str] = &["--workspace", "-w", "--filter", "-F"];
const OTHER_WITH_VALUE: &[&str] = &["--cache", "--loglevel", "--registry", "--userconfig"];
const ALL_MEMBERS: &[&str] = &["-r", "--recursive", "-ws", "-workspaces", "--workspaces"];
/// Commands of the package manager itself, which a script of the same name does not replace.
const OWN_COMMANDS: &[&str] = &[
    "install",
    "i",
    "ci",
    "add",
    "remove",
    "prune",
    "cache",
    "config",
    "set",
    "audit",
    "rebuild",
    "link",
    "pack",
    "publish",
    "version",
    "global",
    "workspaces",
    "fetch",
    "deploy",
    "store",
    "dedupe",
    "update",
    "outdated",
    "list",
    "ls",
];

pub(crate) fn invoke(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let (mut folder, mut operands, mut passed, mut workspace) =
        (command.cwd.clone(), Vec::new(), Vec::new(), None);
    let mut words = command.args().iter();
    while let Some(word) = words.next() {
        let (name, attached) =
            word.split_once('=').map_or((word.clone(), None), |(name, value)| (name, Some(value)));
        let names_script =
            operands.iter().any(|operand: &Text| !matches!(operand.as_str(), "run" | "run-script"));
        if word == "--" || names_script && command.program() != "npm" {
            passed.extend(std::iter::once(word).filter(|word| *word != "--").chain(words.by_ref()).cloned());
        } else if FOLDER_OPTIONS.contains(&name.as_str()) {
            folder = command.path(&attached.or_else(|| words.next().cloned()).unwrap_or_default());
        } else if WORKSPACE_OPTIONS.contains(&name.as_str()) || word == "workspace" {
            workspace = attached.or_else(|| words.next().cloned());
        } else if OTHER_WITH_VALUE.contains(&word.as_str()) {
            words.next();
        } else if ALL_MEMBERS.contains(&word.as_str()) {
            workspace = Some(word.clone());
        } else if !word.as_str().starts_with('-') {
            operands.push(word.clone());
        }
    }
    let mut operands = operands.into_iter().peekable();
    let explicit = operands.next_if(|first| matches!(first.as_str(), "run" | "run-script")).is_some();
    if command.program() == "pnpm" && !explicit && operands.peek().is_some_and(|verb| verb == "deploy") {
        deploy(evaluator, command, &folder);
    }
    let Some(name) = operands.next().filter(|name| explicit || !OWN_COMMANDS.contains(&name.as_str())) else {
        return Exit::unmodelled(command);
    };
    let passed: Vec<Text> = operands.chain(passed).collect();
    let member = workspace.as_ref().and_then(|name| member_folder(evaluator, &folder, name.as_str()));
    let is_member_unseen = workspace.is_some() && member.is_none();
    let mut inner = Command { cwd: member.unwrap_or(folder), ..command.clone() };
    if matches!(name.as_str(), "exec" | "dlx" | "x") && !explicit {
        return evaluator.run(&inner.with_argv(passed));
    }
    let is_program = frontends::is_frontend(name.as_str()) || launchers::is_packaged_tool(name.as_str());
    match run_script(evaluator, &mut inner, &name, &passed, is_member_unseen) {
        Some(exit) => exit,
        // Yarn and pnpm also run a package's program by its name.
        None if name == *"node" || is_program && command.program() != "npm" => {
            evaluator.run(&inner.with_argv(std::iter::once(name).chain(passed).collect()))
        }
        None => launchers::hidden_node_script(evaluator, &inner, format!("the `{name}` script")),
    }
}

/// `pnpm deploy` copies one package of a workspace.
fn deploy(evaluator: &mut Evaluator, command: &Command, top: &str) {
    let parsed = options::parse(command.args(), "--filter -F --dir -C");
    let member =
        parsed.value(&["--filter", "-F"]).and_then(|name| member_folder(evaluator, top, name.as_str()));
    if let (Some(member), [_, place]) = (member, &parsed.operands[..]) {
        files::copy(evaluator, command, &member, &command.path(place));
    }
}

/// The folder of the package that a workspace option names, by its name or its path.
fn member_folder(evaluator: &mut Evaluator, top: &str, wanted: &str) -> Option<String> {
    let manifests = ["*", "*/*"].map(|folders| evaluator.glob(top, &format!("{folders}/package.json")));
    let is_it = |manifest: &String| {
        let parsed = evaluator.peek(&path::join(top, manifest)).map(|content| content.parsed(json::parse));
        let name = parsed.as_ref().and_then(|parsed| parsed.value.get("name")?.text());
        name.is_some_and(|name| name == wanted) || path::parent(manifest) == path::join("", wanted)
    };
    manifests.into_iter().flatten().find(is_it).map(|manifest| path::join(top, path::parent(&manifest)))
}

fn run_script(
    evaluator: &mut Evaluator,
    command: &mut Command,
    name: &Text,
    passed: &[Text],
    is_member_unseen: bool,
) -> Option<Exit> {
    let cwd = command.cwd.clone();
    let (folder, content) = path::ancestors(&cwd)
        .find_map(|folder| Some((folder, evaluator.read(&path::join(folder, "package.json"))?)))?;
    let manifest = content.parsed(json::parse);
    if let Some(file) = content.file() {
        evaluator.reach(file.id);
        evaluator.syntax_errors(manifest.error.as_slice(), file.head());
    }
    command.cwd = folder.to_owned();
    for (key, value) in manifest.value.get("config").map_or(&[][..], Json::members) {
        value
            .text()
            .into_iter()
            .for_each(|value| command.env.set(&format!("npm_package_config_{key}"), value.clone()));
    }
    if let Some(options) = configured_node_options(evaluator, command, folder) {
        if let Some(old) = command.env.get("NODE_OPTIONS") {
            evaluator.shadow(old, Some(&options), Some(command.at), || {
                "npm's `node-options` setting replaces NODE_OPTIONS".to_owned()
            });
        }
        command.env.set("NODE_OPTIONS", options);
    }
    let script = |name: &str| {
        manifest.value.get("scripts")?.get(name).and_then(Json::text).filter(|_| !is_member_unseen).cloned()
    };
    let has_server = name == "start" && evaluator.find(&path::join(folder, "server.js")).is_here();
    let mut code = script(name.as_str()).or_else(|| has_server.then(|| "node server.js".into()))?;
    let mut run = |code: &Text, args: &[Text]| {
        let argv = std::iter::once(&"sh".into()).chain(args).cloned().collect();
        let command = Command { at: code.extent(..).unwrap_or(command.at), ..command.with_argv(argv) };
        shell::run_text(evaluator, code, &command)
    };
    if let Some(before) = script(&format!("pre{name}")) {
        run(&before, &[]);
    }
    if !passed.is_empty() {
        code.push_str(" \"$@\"");
    }
    let exit = run(&code, passed);
    Some(Exit { status: if exit.status == Status::Success { Status::Presumed } else { exit.status }, ..exit })
}

/// Yarn has no such setting.
fn configured_node_options(evaluator: &mut Evaluator, command: &Command, folder: &str) -> Option<Text> {
    if command.program() == "yarn" {
        return None;
    }
    let mut own = command.args().iter().take_while(|word| *word != "--");
    let given = own.find_map(|word| word.strip_prefix("--node-options="));
    let variables = ["npm_config_node_options", "NPM_CONFIG_NODE_OPTIONS"];
    if let Some(options) = given.or_else(|| variables.iter().find_map(|name| command.env.get(name)).cloned())
    {
        return Some(options);
    }
    let settings = evaluator.peek(&path::join(folder, ".npmrc"))?.text();
    let (_, value) = settings
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter(|(key, _)| key.trim() == *"node-options")
        .last()?;
    Some(value.sub(value.as_str().trim().trim_matches(['"', '\''])))
}
