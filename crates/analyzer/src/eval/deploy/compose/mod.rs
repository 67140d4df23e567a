//! Compose files.

mod interpolation;
mod purpose;
mod reading;
mod service;
mod stack;

use crate::eval::{Command, Env, Evaluator, dockerfile};
use crate::roots::{Start, is_compose_root, is_for_releasing};
use crate::source::{Text, path};
use crate::tools::docker;
use crate::tools::options::Parsed;
use service::Service;
use stack::Stack;

const EXTENSIONS: [&str; 2] = ["yaml", "yml"];

pub(crate) fn is_compose_file(file: &str) -> bool {
    EXTENSIONS.contains(&path::extension(file))
        && (path::name(file).split(['-', '_', '.']).any(|part| matches!(part, "compose" | "stack"))
            || matches!(path::name(path::parent(file)), "compose" | "docker-compose" | "swarm"))
}

fn is_named_for_production(file: &str) -> bool {
    path::name(file).split(['-', '_', '.']).any(|part| matches!(part, "prod" | "production"))
}

fn services(evaluator: &mut Evaluator, file: &str, caller: &Env) -> Vec<Service> {
    Stack::around(evaluator, file, caller).map_or(Vec::new(), |stack| reading::services(evaluator, &stack))
}

/// Builds the images of a file that no command names.
pub(crate) fn build(evaluator: &mut Evaluator, file: &str) {
    for service in services(evaluator, file, &Env::default()) {
        if let Some(request) = service.request(file) {
            build_service(evaluator, &service, file, &request);
        }
    }
}

/// `docker compose build`, for the services that are named, or else for all.
pub(crate) fn build_as_called(
    evaluator: &mut Evaluator,
    command: &Command,
    options: &Parsed,
    named: &[Text],
) {
    let Some(stack) = Stack::called(evaluator, command, options) else { return };
    let is_root = |file: String| is_compose_root(evaluator.project, &file);
    if !options.has(&["--push"]) && !evaluator.project_path(&stack.name).is_some_and(is_root) {
        return;
    }
    let chosen = options.values(&["--profile"]).chain(stack.host.get("COMPOSE_PROFILES"));
    let profiles: Vec<Text> = chosen.flat_map(|list| list.split(',')).collect();
    let is_wanted = |service: &Service| match named {
        [] => service.is_enabled_by(&profiles),
        _ => named.iter().any(|name| *name == *service.name),
    };
    let is_release = is_release(evaluator, command);
    let as_written = match &stack.files[..] {
        [only] if !is_release => requests(evaluator, only, &Env::default()),
        _ => Vec::new(),
    };
    let mut speaks_for_files = true;
    for service in reading::services(evaluator, &stack) {
        let Some(mut request) = service.request(&stack.name) else { continue };
        if !is_wanted(&service) {
            speaks_for_files = false;
            continue;
        }
        for (name, value) in
            options.values(&["--build-arg"]).filter_map(|word| docker::setting(command, word))
        {
            request.args.retain(|(own, _)| *own != name);
            request.args.push((name, value));
        }
        // Each file's containers look for the image under a name of their own.
        if is_release || as_written.iter().any(|(_, own)| own.is(&request)) {
            request.tags.extend(stack.files.iter().map(|file| service.own_tag(file)));
        } else {
            speaks_for_files = false;
            request.tags.retain(|tag| *tag != service.own_tag(&stack.name));
        }
        build_service(evaluator, &service, &stack.name, &request);
    }
    for file in stack.files.iter().filter(|_| speaks_for_files) {
        evaluator.peek(file).and_then(|content| content.id()).into_iter().for_each(|id| evaluator.reach(id));
    }
}

/// Any other call builds a variant, beside what `docker compose up` builds. The push may come further down.
fn is_release(evaluator: &Evaluator, command: &Command) -> bool {
    matches!(evaluator.root.start, Start::Named(_) | Start::Workflow)
        || is_for_releasing(&evaluator.root.path)
        || evaluator.project.file(command.at.file).content().contains("push")
}

fn build_service(evaluator: &mut Evaluator, service: &Service, file: &str, request: &dockerfile::Request) {
    if service.is_for_development(file) {
        dockerfile::leave_to_development(evaluator, &request.file);
    } else {
        dockerfile::build_if_shipped(evaluator, request);
    }
}

/// What the services that are not for development build, by their names.
pub(crate) fn requests(
    evaluator: &mut Evaluator,
    file: &str,
    caller: &Env,
) -> Vec<(String, dockerfile::Request)> {
    let services =
        services(evaluator, file, caller).into_iter().filter(|service| !service.is_for_development(file));
    services.filter_map(|service| Some((service.name.clone(), service.request(file)?))).collect()
}

/// Starts the services.
pub(crate) fn deploy(evaluator: &mut Evaluator, file: &str) {
    let services = services(evaluator, file, &Env::default());
    // The brokers and databases beside the working tree are a developer's too.
    let mut own = services
        .iter()
        .filter(|service| service.context().is_some() || service.develops_mounted_project())
        .peekable();
    if own.peek().is_some()
        && !is_named_for_production(file)
        && own.all(|service| service.runs_working_tree(file))
    {
        return;
    }
    for service in services.into_iter().filter(|service| !service.is_for_development(file)) {
        let image = if service.context().is_some() {
            service.own_tag(file).as_str().into()
        } else {
            service.image(file)
        };
        let is_built = evaluator.root.links.image_for(&image, file).is_some();
        if (is_built || service.context().is_none() && service.text(&["image"]).is_some())
            && evaluator.spend(64)
        {
            let container = service.container(evaluator, image);
            evaluator.run_container(&container);
        }
    }
}
