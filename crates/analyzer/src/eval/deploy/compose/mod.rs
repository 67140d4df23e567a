//! Compose files.

mod interpolation;
mod purpose;
mod reading;
mod service;

use crate::eval::{Env, Evaluator, dockerfile};
use crate::source::path;
use reading::services;

const EXTENSIONS: [&str; 2] = ["yaml", "yml"];

pub(crate) fn is_compose_file(file: &str) -> bool {
    EXTENSIONS.contains(&path::extension(file))
        && (path::name(file).split(['-', '_', '.']).any(|part| matches!(part, "compose" | "stack"))
            || matches!(path::name(path::parent(file)), "compose" | "docker-compose" | "swarm"))
}

fn is_named_for_production(file: &str) -> bool {
    path::name(file).split(['-', '_', '.']).any(|part| matches!(part, "prod" | "production"))
}

/// Builds the images of the services.
pub(crate) fn build(evaluator: &mut Evaluator, file: &str) {
    for service in services(evaluator, file, &Env::default()) {
        match service.request(file) {
            Some(request) if service.is_for_development(file) => {
                dockerfile::leave_to_development(evaluator, &request.file)
            }
            Some(request) => dockerfile::build_if_shipped(evaluator, &request),
            None => {}
        }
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
