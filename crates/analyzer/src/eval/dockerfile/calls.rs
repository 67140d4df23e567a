//! What it means for a Dockerfile that a script, a job or a Compose or Bake file builds it.

use std::sync::Arc;

use super::{ANY_ARGUMENT, Request, build, origin, shared};
use crate::eval::Evaluator;
use crate::eval::deploy::links::{BuiltImage, repository};
use crate::roots::is_named_for_tests;
use crate::source::path;
use crate::syntax::dockerfile::{self as syntax, Dockerfile};

/// How their names start.
const QUARKUS_VARIANTS: &[&str] = &["Dockerfile.jvm", "Dockerfile.legacy-jar", "Dockerfile.native"];

/// Builds and ships an image, unless it is for tests or development.
pub(crate) fn build_if_shipped(evaluator: &mut Evaluator, request: &Request) {
    let mut request = request.clone();
    // BuildKit falls back to the name in lower case.
    if path::name(&request.file) == "Dockerfile" && !evaluator.find(&request.file).is_here() {
        let lower = path::join(path::parent(&request.file), "dockerfile");
        if evaluator.find(&lower).is_here() {
            request.file = lower;
        }
    }
    if let Some(content) =
        evaluator.peek(&request.file).filter(|_| evaluator.spend(evaluator.local_images.requests.len()))
    {
        let bases = evaluator.local_images.bases_of(&request, &content.parsed(syntax::parse));
        request.bases.extend(bases);
    }
    evaluator.local_images.requests.push(request.clone());
    // Some projects keep the files of their release with those for developers.
    let place =
        if evaluator.published.images { request.file.replace("/dev/", "/") } else { request.file.clone() };
    if evaluator.is_test_path(&place)
        || is_only_tested(&evaluator.root.path, &request)
        || crate::roots::is_development_file(path::name(&place))
        || crate::roots::is_named_for_analysis(&place)
            && evaluator.root.start != crate::roots::Start::Workflow
    {
        return;
    }
    let has_built = evaluator.ledger.has_built();
    let Some(source) =
        evaluator.peek(&request.file).and_then(|content| origin(evaluator, &request.file, &content))
    else {
        // A Dockerfile that is generated on the spot may copy anything.
        evaluator.published.takes_builds |= has_built;
        return build(evaluator, &request);
    };
    if crate::roots::is_build_environment(source.path(), source.body())
        && !(has_built && evaluator.published.images)
    {
        return;
    }
    pass_over_other_variants(evaluator, source.path());
    // An argument that the file never names, such as a label's, makes no other image.
    request.args.retain(|(name, _)| name == ANY_ARGUMENT || source.content().contains(name));
    // Each is compared with those before it.
    if !evaluator
        .spend(2 * evaluator.root.images.iter().filter(|image| image.request.file == request.file).count())
    {
        return;
    }
    let (first_artifact, first_image) = (evaluator.artifacts.len(), evaluator.root.images.len());
    // Jobs and goals often build one image several times, under other names.
    match evaluator.root.images.iter_mut().find(|image| image.request.is(&request)) {
        Some(image) => {
            image.request.tags.extend(request.tags);
            evaluator.published.takes_builds |= has_built && image.takes_files;
        }
        None if evaluator.image.is_none()
            && request.with_bases().iter().all(|each| each.is_untouched(&evaluator.disk)) =>
        {
            shared::build(evaluator, &request, source.head())
        }
        None => build(evaluator, &request),
    }
    evaluator.published.takes_builds |= has_built
        && evaluator.root.images[first_image..].iter().any(|image| copies_products(evaluator, image));
    // What the image takes from outside is most likely what its caller or an earlier job has built, which is judged there.
    if has_built || evaluator.published.has_earlier_builds {
        let has_taken = evaluator.leave_to_caller(first_artifact, |_| true);
        let only_holds = |image: &BuiltImage| image.starts_nothing && !image.has_builds && image.takes_files;
        evaluator.published.takes_builds |= has_taken;
        for image in evaluator.root.images[first_image..].iter_mut().filter(|image| only_holds(image)) {
            (image.has_builds, evaluator.published.takes_builds) = (true, true);
        }
    }
}

/// A caller that is named for tests may still release, so the image's place or names must agree.
fn is_only_tested(caller: &str, request: &Request) -> bool {
    // A name without an owner may be changed before the push.
    let mut names =
        request.tags.iter().filter(|tag| tag.contains('/')).map(|tag| path::name(repository(tag))).peekable();
    matches!(path::stem(caller), "test" | "tests") && request.file.contains("/.github/")
        || is_named_for_tests(path::name(caller)) && names.peek().is_some() && names.all(is_named_for_tests)
}

/// Whether a `COPY` names a file or folder that only the caller's build has made.
fn copies_products(evaluator: &Evaluator, image: &BuiltImage) -> bool {
    let Some(context) = &image.request.context else { return false };
    image.copied.iter().map(|source| path::join(context, source)).any(|place| {
        evaluator.project_path(&place).is_some_and(|own| !evaluator.project.has(&own))
            && evaluator.disk.products(&place).any(|(_, id)| !evaluator.ledger.products[id].made.silent)
    })
}

/// Quarkus generates a Dockerfile for each way to package. Once one is chosen, the others are left over.
fn pass_over_other_variants(evaluator: &mut Evaluator, file: &str) {
    let folder = path::parent(file);
    if folder.ends_with("src/main/docker") {
        // Beside a native image, its Maven plugin may still build the one for a JVM.
        let starts = &QUARKUS_VARIANTS[usize::from(path::name(file).contains("native"))..];
        let is_other = |other: &&String| {
            *other != file && starts.iter().any(|start| path::name(other).starts_with(start))
        };
        evaluator.root.reached.extend(evaluator.project.paths_below(folder).iter().filter(is_other).cloned());
    }
}

/// An image that a service for development builds is no root, if it has one stage and no command of its own.
pub(crate) fn leave_to_development(evaluator: &mut Evaluator, file: &str) {
    let Some(content) = evaluator.peek(file) else { return };
    let parsed: Arc<Dockerfile> = content.parsed(syntax::parse);
    let count = |keywords: &[&str]| {
        parsed.instructions.iter().filter(|each| keywords.contains(&each.keyword)).count()
    };
    if let Some(id) = content.id().filter(|_| count(&["FROM"]) == 1 && count(&["CMD", "ENTRYPOINT"]) == 0) {
        evaluator.reach(id);
    }
}
