//! `docker build` and its kin.

mod compose;
mod container;

use super::options;
use crate::eval::deploy::links::repository;
use crate::eval::disk::Entry;
use crate::eval::machine::Target;
use crate::eval::{CHECKOUT, Command, Evaluator, Exit, bake, dockerfile};
use crate::roots::is_dockerfile;
use crate::source::{Text, path};

const WITH_VALUE: &str = "-f -t -o -m --file --tag --target --build-arg --platform --label --output --cache-from --cache-to --secret --ssh \
    --network --progress --builder --build-context --iidfile --metadata-file --add-host --ulimit --shm-size --annotation --format --set --allow --var";

/// Whether shell code, as written, seems to build an image.
pub(crate) fn mentions_build(code: &str) -> bool {
    (code.contains("build") || code.contains("bud"))
        && (mentions(code, &["bake", "build", "bud"]) || compose::mentions_build(code))
}

/// Whether what follows this shell code seems to be meant for an image or a container.
pub(crate) fn mentions_container(code: &str) -> bool {
    mentions(code, &["build", "bud", "run"])
}

fn mentions(code: &str, verbs: &[&str]) -> bool {
    let words = code.split_ascii_whitespace().skip_while(|word| {
        let word = word.to_ascii_lowercase();
        !["docker", "podman", "buildah", "container_tool", "container_engine"]
            .iter()
            .any(|tool| word.contains(tool) && !word.contains("dockerfile"))
    });
    words.skip(1).take(2).any(|word| verbs.contains(&word))
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    if let Some(args) = compose::arguments(command) {
        return compose::run(evaluator, command, args);
    }
    let parsed = options::parse(&options::without_emptied(command.args(), WITH_VALUE), WITH_VALUE);
    let mut operands = parsed
        .operands
        .iter()
        .skip_while(|word| matches!(word.as_str(), "buildx" | "image" | "builder" | "container"));
    let verb = operands.next().filter(|_| !evaluator.probing).map_or("", Text::as_str);
    let sends = parsed.values(&["-o", "--output"]).any(is_sent);
    note_push(evaluator, sends || command.has(&["push", "--push", "imagetools"]));
    if let ("tag", Some(old), Some(new)) = (verb, operands.clone().next(), operands.clone().nth(1)) {
        let named =
            evaluator.root.images.iter_mut().filter(|image| {
                image.request.tags.iter().any(|tag| repository(tag) == repository(old.as_str()))
            });
        named.for_each(|image| image.request.tags.push(new.as_str().to_owned()));
    }
    let leaves_container = operands
        .clone()
        .next()
        .is_some_and(|source| source.as_str().contains(':') && !super::files::is_data(source.as_str()));
    evaluator.published.has_exported |= verb == "cp" && leaves_container;
    let archives = parsed.values(&["-o", "--output"]).filter(|_| verb == "save");
    evaluator.published.image_archives.extend(archives.map(|file| command.path(file)));
    if verb == "run" {
        let args = command.args().splitn(2, |word| word == "run").nth(1).unwrap_or_default();
        container::run(evaluator, command, args);
    }
    if verb == "bake" && !parsed.options.iter().any(|given| given.is(&["--print", "--list", "--check"])) {
        let call = bake::Call {
            files: parsed.values(&["-f", "--file"]).cloned().collect(),
            targets: Some(operands.clone().cloned().collect()),
            overrides: parsed.values(&["--set"]).cloned().collect(),
            pushes: command.has(&["--push"]),
        };
        let mut command = command.clone();
        for (name, value) in parsed.values(&["--var"]).filter_map(|word| word.split_once('=')) {
            command.env.set(name.as_str(), value);
        }
        bake::run(evaluator, &command, &call);
    }
    if !matches!(verb, "build" | "bud") {
        return Exit::unmodelled(command);
    }
    evaluator.published.has_exported |= parsed.values(&["-o", "--output"]).any(is_exported);
    let further_contexts = local_contexts(command, parsed.values(&["--build-context"]));
    if evaluator.published.images {
        evaluator.published.files.extend(further_contexts.iter().map(|(_, folder)| folder.clone()));
    }
    let (context, named) = (operands.last(), parsed.value(&["-f", "--file"]));
    let piped = command.stdin.as_ref().filter(|_| named.or(context).is_some_and(|source| source == "-"));
    let piped = piped.and_then(|text| Some((piped_from(evaluator, text)?, text)));
    let context = context
        .filter(|folder| folder.known().is_some_and(|folder| folder != "-"))
        .map(|folder| command.path(folder));
    let folder = context.clone().unwrap_or(command.cwd.clone());
    let default = ["Dockerfile", "dockerfile", "Containerfile"]
        .map(|name| path::join(&folder, name))
        .into_iter()
        .find(|file| evaluator.find(file).is_here());
    let named = piped.as_ref().map(|(file, _)| file.clone()).or(named.map(|file| command.path(file)));
    let Some(file) = named.or(default) else {
        return Exit::unmodelled(command);
    };
    let platforms: Vec<Text> = parsed.values(&["--platform"]).flat_map(|list| list.split(',')).collect();
    let request = dockerfile::Request {
        file,
        context,
        further_contexts,
        bases: Vec::new(),
        target: parsed.value(&["--target"]).and_then(Text::known).map(str::to_owned),
        args: parsed.values(&["--build-arg"]).filter_map(|word| setting(command, word)).collect(),
        platform: Target::of_platforms(&platforms),
        tags: parsed
            .values(&["-t", "--tag"])
            .cloned()
            .chain(parsed.values(&["-o", "--output"]).filter_map(name_in))
            .map(|tag| tag.first_choice().as_str().to_owned())
            .collect(),
    };
    // What a filter has changed stands in for the file, for this build only.
    let edited =
        piped.filter(|(file, text)| evaluator.peek(file).is_none_or(|own| own.as_str() != text.as_str()));
    let before = edited.map(|(file, text)| {
        let before = evaluator.disk.clone();
        evaluator.write(&file, Entry::Written(text.clone()));
        before
    });
    dockerfile::build_if_shipped(evaluator, &request);
    if let Some(before) = before {
        evaluator.disk = before;
    }
    Exit::unmodelled(command)
}

/// The place of the project's Dockerfile that a pipe's text was made from.
fn piped_from(evaluator: &Evaluator, text: &Text) -> Option<String> {
    let mut files = text.all_spans().map(|span| evaluator.project.file(span.file));
    let file = files.find(|file| is_dockerfile(path::name(file.path())))?;
    Some(path::join(CHECKOUT, file.path()))
}

fn note_push(evaluator: &mut Evaluator, pushes: bool) {
    evaluator.published.images |= pushes;
    evaluator.local_images.has_pushed |= evaluator.published.images;
}

/// Whether an output of a build goes to a registry.
pub(crate) fn is_sent(output: &Text) -> bool {
    ["push=", "type=registry"].iter().any(|sign| output.as_str().replace("push=false", "").contains(sign))
}

/// The name that an output gives the image. Quotes hold a list of names together.
pub(crate) fn name_in(output: &Text) -> Option<Text> {
    let name = options::field(output, &["name", "\"name"])?;
    Some(name.sub(name.as_str().trim_end_matches('"')))
}

/// Whether it is the image's files, written to the caller's disk.
pub(crate) fn is_exported(output: &Text) -> bool {
    let mut kinds = output.as_str().split(',').filter_map(|setting| setting.trim().strip_prefix("type="));
    kinds.next().is_none_or(|kind| matches!(kind, "local" | "tar"))
}

/// The name and folder in each `name=place`, unless the place is an image or a URL.
pub(crate) fn local_contexts<'t>(
    command: &Command,
    all: impl IntoIterator<Item = &'t Text>,
) -> Vec<(String, String)> {
    (all.into_iter().filter_map(|named| named.split_once('=')))
        .filter(|(_, place)| dockerfile::is_folder_context(place))
        .map(|(name, place)| (name.to_string(), command.path(&place)))
        .collect()
}

/// `NAME=value`, or a name alone, which takes the caller's value.
pub(crate) fn setting(command: &Command, word: &Text) -> Option<(String, Text)> {
    match word.split_once('=') {
        Some((name, value)) => Some((name.to_string(), value)),
        None => Some((word.to_string(), command.env.get(word.as_str())?.clone())),
    }
}
