//! Compose files.

mod interpolation;
mod purpose;
mod reading;
mod service;
mod stack;

use crate::eval::{Command, Env, Evaluator, dockerfile};
use crate::roots::is_compose_root;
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
    let stack = Stack::around(evaluator, file, caller);
    reading::services(evaluator, &stack)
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
    let mut has_built_all = true;
    for service in reading::services(evaluator, &stack) {
        let Some(mut request) = service.request(&stack.name) else { continue };
        if !named.is_empty() && !named.iter().any(|name| *name == *service.name) {
            has_built_all = false;
            continue;
        }
        for (name, value) in
            options.values(&["--build-arg"]).filter_map(|word| docker::setting(command, word))
        {
            request.args.retain(|(own, _)| *own != name);
            request.args.push((name, value));
        }
        // Each file's containers look for the image under a name of their own.
        let others = stack.files.iter().filter(|file| **file != stack.name);
        request.tags.extend(others.map(|file| service.own_tag(file)));
        build_service(evaluator, &service, &stack.name, &request);
    }
    for file in stack.files.iter().filter(|_| has_built_all) {
        evaluator.peek(file).and_then(|content| content.id()).into_iter().for_each(|id| evaluator.reach(id));
    }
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
