//! `docker run` with part of the project mounted: a build in a container, whose results stay behind.

use crate::eval::dockerfile::{self, Stage};
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator};
use crate::roots::is_development_file;
use crate::source::{Text, path};
use crate::tools::images::Image;
use crate::tools::options::{self, Parsed};

const WITH_VALUE: &str = "-a -c -e -h -l -m -p -u -v -w --add-host --attach --cap-add --cap-drop --cidfile --cpus \
    --cpuset-cpus --device --dns --entrypoint --env --env-file --gpus --group-add --hostname --ipc --label --link \
    --log-driver --memory --mount --name --net --network --pid --platform --publish --pull --restart --runtime \
    --security-opt --shm-size --sysctl --tmpfs --ulimit --user --userns --volume --volumes-from --workdir";

/// Options that an image's command hardly starts with.
const ONLY_DOCKERS: &[&str] =
    &["-e", "-v", "-w", "--env", "--mount", "--rm", "--user", "--volume", "--workdir"];

/// A folder of the caller's, and its place in the container.
type Mount = (String, String);

/// `args` are the words after `run`.
pub(super) fn run(evaluator: &mut Evaluator, command: &Command, args: &[Text]) {
    let parsed = parse(args);
    let Some((image, words)) = parsed.operands.split_first() else { return };
    let name = image.first_choice().as_str().to_owned();
    if parsed.has(&["--rm"]) && !parsed.has(&["-d", "--detach", "-p", "--publish"]) {
        evaluator.local_images.run_once.push(name.clone());
    }
    // A workflow for tests may push the image that it tests in, but not what it builds there.
    let is_for_tests = is_development_file(path::name(&evaluator.root.path));
    if is_for_tests || evaluator.is_launching() || parsed.has(&["-d", "--detach"]) {
        return;
    }
    let mut mounts = mounts(command, &parsed);
    let copies = words.iter().flat_map(Text::words).any(|word| matches!(word.as_str(), "cp" | "mv"));
    evaluator.published.has_exported |=
        copies && !mounts.is_empty() && evaluator.local_images.named(&name).is_some();
    mounts.retain(|(outside, _)| evaluator.find(outside).is_here());
    // An empty folder only takes results, of a build that is judged in its image.
    let has_project = mounts.iter().any(|(outside, _)| {
        evaluator.project_path(outside).is_some()
            && (!evaluator.find(outside).is_folder() || !evaluator.list(outside).is_empty())
    });
    if !has_project {
        return;
    }
    let Some(mut stage) = stage_of(evaluator, command, image, &parsed) else { return };
    if stage.image.is_windows && !name.contains("linux") {
        return;
    }
    if let Some(program) = parsed.value(&["--entrypoint"]) {
        stage.entrypoint = Some(program.clone()).filter(|word| !word.is_empty()).into_iter().collect();
        stage.cmd.clear();
    }
    if !words.is_empty() {
        stage.cmd = words.to_vec();
    }
    let mut inner = stage.command();
    let is_own_command = words.is_empty() && !parsed.has(&["--entrypoint"]);
    if !is_own_command {
        inner.at = command.at;
    }
    inner.stdin = command.stdin.clone().filter(|_| parsed.has(&["-i", "--interactive"]));
    // Someone's image for building starts in the folder where it expects the project.
    let project = mounts.iter().find(|(outside, _)| evaluator.project_path(outside).is_some());
    if let Some((_, inside)) = project.filter(|_| inner.cwd == "/" && stage.image.may_set_flags()) {
        inner.cwd.clone_from(inside);
    }
    inner.cwd = parsed.value(&["-w", "--workdir"]).map_or(inner.cwd.clone(), |folder| inner.path(folder));
    for (name, value) in variables(evaluator, command, &parsed) {
        inner.env.set(&name, value);
    }
    let shared: Vec<_> = mounts.iter().map(|(outside, _)| evaluator.disk.subtree(outside)).collect();
    let earlier_products = evaluator.ledger.products.len();
    let results = stage.inside(evaluator, |evaluator| {
        shared.into_iter().zip(&mounts).for_each(|(files, (_, inside))| evaluator.graft(files, inside));
        evaluator.run(&inner);
        mounts.iter().map(|(_, inside)| evaluator.disk.subtree(inside).into_written()).collect::<Vec<_>>()
    });
    results.into_iter().zip(&mounts).for_each(|(files, (outside, _))| evaluator.graft(files, outside));
    if evaluator.ledger.products[earlier_products..].iter().any(|product| !product.made.compiles.is_empty()) {
        let images = &mut evaluator.local_images;
        let names = if is_own_command { &mut images.builders } else { &mut images.built_in };
        names.push(name);
    }
}

/// An unknown word that more of docker's own options follow stands for options, and not for the image.
fn parse(args: &[Text]) -> Parsed {
    let mut parsed = options::parse_leading(args, WITH_VALUE);
    while let [unknown, next, ..] = &parsed.operands[..]
        && unknown.len() == 1
        && unknown.known().is_none()
        && ONLY_DOCKERS.contains(&next.as_str())
    {
        let rest = options::parse_leading(&parsed.operands[1..], WITH_VALUE);
        parsed.options.extend(rest.options);
        parsed.operands = rest.operands;
    }
    parsed
}

/// An image that the caller has built is known by its Dockerfile, and any other by its name.
fn stage_of(evaluator: &mut Evaluator, command: &Command, image: &Text, parsed: &Parsed) -> Option<Stage> {
    let platform = parsed.value(&["--platform"]).and_then(|platform| Target::of_platform(platform.as_str()));
    let platform = evaluator.machine.target(platform);
    match evaluator.local_images.named(image.first_choice().as_str()).cloned() {
        Some(request) => dockerfile::workplace(
            evaluator,
            &dockerfile::Request { platform: request.platform.clone().or(platform), ..request },
        ),
        None => Some(Stage::of(Image::named(image, command.place_of(image)), command.at, platform)),
    }
}

fn mounts(command: &Command, parsed: &Parsed) -> Vec<Mount> {
    let short = parsed.values(&["-v", "--volume"]).filter_map(|volume| {
        let mut parts = volume.split(':');
        Some((parts.next()?, parts.next()?))
    });
    let long = parsed.values(&["--mount"]).filter_map(|mount| {
        Some((
            options::field(mount, &["source", "src"])?,
            options::field(mount, &["target", "dst", "destination"])?,
        ))
    });
    // A source that is no path names a volume.
    let folders = short.chain(long).filter(|(outside, _)| outside.as_str().starts_with(['/', '.']));
    folders.map(|(outside, inside)| (command.path(&outside), path::join("/", inside.as_str()))).collect()
}

/// Weakest first. A name alone takes the caller's value.
fn variables(evaluator: &mut Evaluator, command: &Command, parsed: &Parsed) -> Vec<(String, Text)> {
    let files = parsed.values(&["--env-file"]).filter_map(|file| evaluator.peek(&command.path(file)));
    let lines: Vec<Text> = files.flat_map(|file| file.text().lines().collect::<Vec<_>>()).collect();
    let settings = lines.iter().filter(|line| !line.as_str().starts_with('#'));
    settings.chain(parsed.values(&["-e", "--env"])).filter_map(|word| super::setting(command, word)).collect()
}
