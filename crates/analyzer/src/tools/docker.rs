//! `docker build` and its kin.

use super::{binutils, options};
use crate::eval::deploy::links::repository;
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator, Exit, dockerfile};
use crate::source::{Text, path};

const WITH_VALUE: &str = "-f -t -o -m --file --tag --target --build-arg --platform --label --output --cache-from --cache-to --secret --ssh \
    --network --progress --builder --build-context --iidfile --metadata-file --add-host --ulimit --shm-size --annotation --format";

/// Whether shell code, as written, seems to build an image.
pub(crate) fn mentions_build(code: &str) -> bool {
    if !code.contains("build") && !code.contains("bud") {
        return false;
    }
    let mut words = code.split_ascii_whitespace().skip_while(|word| {
        let word = word.to_ascii_lowercase();
        !["docker", "podman", "buildah", "container_tool", "container_engine"]
            .iter()
            .any(|tool| word.contains(tool) && !word.contains("dockerfile"))
    });
    words.by_ref().skip(1).take(2).any(|word| matches!(word, "build" | "bud"))
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), WITH_VALUE);
    let mut operands =
        parsed.operands.iter().skip_while(|word| matches!(word.as_str(), "buildx" | "image" | "builder"));
    let verb = operands.next().filter(|_| !evaluator.probing).map_or("", Text::as_str);
    let is_sent =
        |output: &Text| output.as_str().contains("push=true") || output.as_str().contains("type=registry");
    evaluator.published.images |=
        command.has(&["push", "--push", "imagetools"]) || parsed.values(&["-o", "--output"]).any(is_sent);
    if let ("tag", Some(old), Some(new)) = (verb, operands.clone().next(), operands.clone().nth(1)) {
        let named =
            evaluator.root.images.iter_mut().filter(|image| {
                image.request.tags.iter().any(|tag| repository(tag) == repository(old.as_str()))
            });
        named.for_each(|image| image.request.tags.push(new.as_str().to_owned()));
    }
    let is_one_off =
        verb == "run" && parsed.has(&["--rm"]) && !parsed.has(&["-d", "--detach", "-p", "--publish"]);
    let is_run = |tag: &String| is_one_off && command.args().iter().any(|word| word == tag.as_str());
    evaluator.one_off_images.extend(
        evaluator
            .root
            .images
            .iter()
            .filter(|image| image.request.tags.iter().any(is_run))
            .map(|image| image.key.clone()),
    );
    evaluator.has_pushed |= evaluator.published.images;
    if verb == "run" {
        rework_mounted(evaluator, command);
    }
    if !matches!(verb, "build" | "bud") {
        return Exit::unmodelled(command);
    }
    let context =
        operands.last().filter(|folder| folder.known().is_some()).map(|folder| command.path(folder));
    let folder = context.clone().unwrap_or(command.cwd.clone());
    let default = ["Dockerfile", "Containerfile"]
        .map(|name| path::join(&folder, name))
        .into_iter()
        .find(|file| evaluator.find(file).is_here());
    let Some(file) = parsed.value(&["-f", "--file"]).map(|file| command.path(file)).or(default) else {
        return Exit::unmodelled(command);
    };
    let argument = |word: &Text| match word.split_once('=') {
        Some((name, value)) => Some((name.to_string(), value)),
        None => Some((word.to_string(), command.env.get(word.as_str())?.clone())),
    };
    let platforms: Vec<Text> = parsed.values(&["--platform"]).flat_map(|list| list.split(',')).collect();
    let request = dockerfile::Request {
        file,
        context,
        target: parsed.value(&["--target"]).and_then(Text::known).map(str::to_owned),
        args: parsed.values(&["--build-arg"]).filter_map(argument).collect(),
        platform: platforms
            .first()
            .filter(|_| platforms.len() == 1)
            .and_then(|platform| Target::of_platform(platform.as_str())),
        tags: parsed.values(&["-t", "--tag"]).map(|tag| tag.first_choice().as_str().to_owned()).collect(),
    };
    dockerfile::build_if_shipped(evaluator, &request);
    Exit::unmodelled(command)
}

/// Follows a `strip` or its kin on mounted files. A build in a container is not followed, as its image may set flags.
fn rework_mounted(evaluator: &mut Evaluator, command: &Command) {
    let is_tool = |word: &Text| binutils::model_for(path::name(word.as_str())).is_some();
    let Some(start) = command.args().iter().position(is_tool) else { return };
    let (own, inner) = command.args().split_at(start);
    let own = options::parse(own, "-v -w --volume --workdir");
    let outside = |place: &str| {
        own.values(&["-v", "--volume"]).find_map(|mount| {
            let (host, rest) = mount.split_once(':')?;
            Some(path::join(&command.path(&host), path::below(rest.as_str().split(':').next()?, place)?))
        })
    };
    let translated =
        |word: &Text| outside(word.as_str()).map_or(word.clone(), |place| Text::derived(&place, word.span()));
    let cwd =
        own.value(&["-w", "--workdir"]).and_then(|folder| outside(folder.as_str())).unwrap_or("/".to_owned());
    evaluator.run(&Command { cwd, ..command.with_argv(inner.iter().map(translated).collect()) });
}
