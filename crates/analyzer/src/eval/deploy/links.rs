//! What one root must know of the others: which Dockerfile an image's name stands for, and which manifest holds
//! a ConfigMap or a patch, and what the rest of a profiler's code does.

use std::collections::BTreeMap;

use super::{kubernetes, kustomize};
use crate::eval::CHECKOUT;
use crate::eval::dockerfile::Request;
use crate::facts::Root;
use crate::source::{Project, Text, UNKNOWN, path};
use crate::syntax::yaml::{self, Node};
use crate::tools::identity::Identity;
use crate::tools::{images, jvm_builds};

/// Folders whose name says nothing of the image that their Dockerfile builds.
const NAMELESS_FOLDERS: &[&str] = &["build", "container", "deploy", "docker", "image", "main", "src"];

/// What follows a version in a tag.
const VARIANTS: &[&str] = &["alpine", "debian", "jdk", "jre", "slim", "ubuntu"];

/// A Dockerfile, and the number of a stage in it.
pub(crate) type ImageKey = (String, usize);

/// An image that a root built.
#[derive(Clone, Debug)]
pub(crate) struct BuiltImage {
    pub request: Request,
    pub key: ImageKey,
    /// The name of the image that its last stage starts from.
    pub base: String,
    pub has_builds: bool,
    /// It has builds, and starts no runtime or profiler.
    pub is_native: bool,
    pub starts_nothing: bool,
    /// Its command, if that starts something and no port is declared.
    pub may_run_once: Option<Vec<String>>,
    /// It takes files from its context that the project does not hold.
    pub takes_files: bool,
    /// The sources that its `COPY` instructions name in the context.
    pub copied: Vec<String>,
    /// A bare system in which something was done: it starts at most a shell, and takes no build from another stage.
    pub is_workshop: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Links {
    pub clues: crate::probe::Clues,
    pub overlays: kustomize::Overlays,
    pub positions: kustomize::Positions,
    images: Vec<BuiltImage>,
    /// Indices of `images`, by the last part of a tag's repository and by folder or file name.
    by_tag: BTreeMap<String, Vec<usize>>,
    by_place: BTreeMap<String, Vec<usize>>,
    /// Known if a Dockerfile lies at the top, or its place gives its image no name.
    identity: Identity,
    /// The images that Jib builds, each with the profiling flags that its build files name.
    jib: BTreeMap<String, Vec<Text>>,
    /// Manifests, by an object's name and whether it is a patch.
    objects: BTreeMap<(String, bool), Vec<String>>,
}

/// An image's name without its tag, its digest and the default registry.
pub(crate) fn repository(reference: &str) -> &str {
    let name = reference.split('@').next().unwrap_or(reference);
    let name = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(name, _)| name);
    name.trim_start_matches("docker.io/").trim_start_matches("library/")
}

/// The patches that no overlay lists, or else the ConfigMaps and their Kustomize generators, that an object is or holds.
pub(super) fn named_parts(object: &Node, patches: bool) -> Vec<(&str, &Node)> {
    let is_itself =
        if patches { kubernetes::is_patch(object) } else { object.str_at(&["kind"]) == "ConfigMap" };
    let generators = object.at(&["configMapGenerator"]).items().iter().filter(|_| !patches);
    let generated = generators.map(|generator| (generator.str_at(&["name"]), generator));
    generated.chain(is_itself.then(|| (object.str_at(&["metadata", "name"]), object))).collect()
}

impl Links {
    pub fn new<'m>(project: &Project, roots: &[Root], manifests: impl Iterator<Item = &'m str>) -> Self {
        let mut links =
            Self { images: roots.iter().flat_map(|root| &root.images).cloned().collect(), ..Self::default() };
        links.add_skaffold(project);
        links.positions = kustomize::Positions::find(project);
        for (index, image) in links.images.iter().enumerate() {
            for tag in &image.request.tags {
                links.by_tag.entry(path::name(repository(tag)).to_owned()).or_default().push(index);
            }
            links.by_place.entry(name_by_place(&image.request.file).to_lowercase()).or_default().push(index);
        }
        let manifests: Vec<_> = manifests.filter_map(|path| project.open(path)).collect();
        let is_at_top = |image: &BuiltImage| path::parent(&image.request.file) == CHECKOUT;
        if links.by_place.contains_key("") || links.images.iter().any(is_at_top) {
            links.identity = Identity::of(project);
        }
        for file in manifests.iter().filter(|file| kustomize::is_kustomization(file.path())) {
            links.overlays.add(project, file);
        }
        for file in manifests {
            let is_listed = links.overlays.is_patch_file(file.path());
            let parsed = kubernetes::manifests(&file);
            for object in parsed.0.iter().flat_map(|document| kubernetes::objects(&document.root)) {
                for patches in [false, true].into_iter().filter(|patches| !patches || !is_listed) {
                    for (name, _) in named_parts(object, patches) {
                        links
                            .objects
                            .entry((name.to_owned(), patches))
                            .or_default()
                            .push(file.path().to_owned());
                    }
                }
            }
        }
        links
    }

    fn add_skaffold(&mut self, project: &Project) {
        let configs = project
            .paths()
            .iter()
            .filter(|file| file.ends_with("skaffold.yaml") || file.ends_with("skaffold.yml"));
        for file in configs.filter_map(|file| project.open(file)) {
            let stream = file.parsed(yaml::parse);
            for artifact in
                stream.0.iter().flat_map(|document| document.root.at(&["build", "artifacts"]).items())
            {
                let context = path::join(
                    &path::join(CHECKOUT, path::parent(file.path())),
                    artifact.str_at(&["context"]),
                );
                if artifact.entry("jib").is_some() {
                    let folder = path::join(&context, artifact.str_at(&["jib", "project"]));
                    let folders =
                        [&folder, &context].map(|folder| path::below(CHECKOUT, folder).unwrap_or_default());
                    let flags = folders
                        .into_iter()
                        .flat_map(|folder| jvm_builds::flags_in(project, folder))
                        .collect();
                    self.jib.insert(path::name(artifact.str_at(&["image"])).to_owned(), flags);
                    continue;
                }
                let dockerfile = path::join(
                    &context,
                    artifact.text_at(&["docker", "dockerfile"]).map_or("Dockerfile", Text::as_str),
                );
                if let Some(image) = self.images.iter_mut().find(|image| image.request.file == dockerfile) {
                    image.request.tags.push(artifact.str_at(&["image"]).to_owned());
                }
            }
        }
    }

    /// Jib's images start `java` themselves, so no script reads an options variable.
    pub fn jib_command(&self, reference: &Text) -> Option<Vec<Text>> {
        let flags = self.jib.get(path::name(repository(reference.as_str())))?;
        Some(
            [&["java".into()], &flags[..], &["-cp".into(), "@/app/jib-classpath-file".into(), "Main".into()]]
                .concat(),
        )
    }

    pub fn has_images_for_one_run(&self) -> bool {
        self.images.iter().any(|image| image.may_run_once.is_some())
    }

    /// The project's own image that a container's reference stands for, in the given manifest.
    pub fn image_for(&self, reference: &Text, manifest: &str) -> Option<&BuiltImage> {
        let reference = reference.first_choice();
        let (reference, name) = (reference.as_str(), repository(reference.as_str()));
        let last = Some(path::name(name)).filter(|last| !last.is_empty() && !last.contains(UNKNOWN))?;
        let named = |index: &BTreeMap<String, Vec<usize>>, name: &str| -> Vec<&BuiltImage> {
            index.get(name).into_iter().flatten().map(|&at| &self.images[at]).collect()
        };
        let tagged = named(&self.by_tag, last);
        let with_tag = |fits: &dyn Fn(&BuiltImage, &str) -> bool| {
            tagged.iter().copied().find(|image| image.request.tags.iter().any(|tag| fits(image, tag)))
        };
        // An image may take the name of a public base, whose other tags stay the base's.
        let has_name = |image: &BuiltImage, tag: &str| {
            repository(tag) == name && (image.base != name || name.contains('/'))
        };
        if let Some(image) = with_tag(&|_, tag| tag == reference)
            .or_else(|| with_tag(&|image, tag| has_name(image, tag) && variant(tag) == variant(reference)))
            .or_else(|| with_tag(&has_name))
        {
            return Some(image);
        }
        // `redis:7` is the public image, also in a project that has a folder of that name.
        let is_public = !name.contains('/')
            && reference
                .strip_prefix(name)
                .is_some_and(|tag| !matches!(tag, "" | ":latest" | ":dev" | ":local"));
        // Older Compose named an image `project_service`.
        let by_service = named(&self.by_place, last.rsplit('_').next().unwrap_or(last));
        // `shop-cart`, in a chart that lies with `cart/Dockerfile`.
        let mut by_suffix = named(&self.by_place, last.rsplit('-').next().unwrap_or(last));
        by_suffix.retain(|image| match path::parent(&image.request.file) {
            // Every manifest lies with the top, so there the start must be the project's name.
            CHECKOUT => self.identity.may_be_called(last.split('-').next().unwrap_or(last)),
            folder => path::below(folder, manifest).is_some(),
        });
        // A Dockerfile at the top builds the image that is named for the project.
        let mut by_project = if self.identity.is_at(name) { named(&self.by_place, "") } else { Vec::new() };
        by_project.retain(|image| image.request.tags.iter().all(|tag| !has_telling_name(tag)));
        let mut alike = [tagged, named(&self.by_place, last), by_service, by_suffix, by_project]
            .into_iter()
            .find(|images| !images.is_empty())?;
        // `search/7.17/Dockerfile` is `search:7.17` or `search:7.17.2`, and no other version.
        let tag = reference.split('@').next().and_then(|name| path::name(name).split_once(':'));
        alike.retain(|image| {
            let folder = path::name(path::parent(&image.request.file));
            tag.is_none_or(|(_, tag)| !is_version(folder) || !is_version(tag) || is_release_of(folder, tag))
        });
        // One that extends a maker's image of this name is not what another maker publishes.
        let is_upstream = |image: &BuiltImage| {
            repository(&image.base) == name
                || path::name(&image.base) == last && name.contains('/') && images::is_from_maker(name)
        };
        let first = *alike.first().filter(|first| !is_public && !is_upstream(first))?;
        alike.iter().all(|image| image.request.file == first.request.file).then_some(first)
    }

    /// Whether containers that were linked with `other` would be linked the same way.
    pub fn matches(&self, other: &Links) -> bool {
        let same = |(ours, theirs): (&BuiltImage, &BuiltImage)| {
            ours.request.is(&theirs.request)
                && (&ours.key, &ours.base, ours.is_native, ours.has_builds)
                    == (&theirs.key, &theirs.base, theirs.is_native, theirs.has_builds)
                && ours.request.tags == theirs.request.tags
        };
        self.objects == other.objects
            && self.identity == other.identity
            && self.overlays == other.overlays
            && self.positions == other.positions
            && self.jib.is_empty()
            && other.jib.is_empty()
            && self.images.len() == other.images.len()
            && self.images.iter().zip(&other.images).all(same)
    }

    /// The manifests that hold a ConfigMap or a patch of this name, those nearest to `from` first.
    pub fn files_with(&self, name: &str, patches: bool, from: &str) -> Vec<&str> {
        let mut files: Vec<&str> =
            self.objects.get(&(name.to_owned(), patches)).into_iter().flatten().map(String::as_str).collect();
        files.dedup();
        files.sort_by_key(|file| {
            std::cmp::Reverse(
                file.split('/').zip(from.split('/')).take_while(|(ours, theirs)| ours == theirs).count(),
            )
        });
        files
    }
}

/// `api` for `api/Dockerfile`, `api/docker/Dockerfile`, `api/2.1/Dockerfile`, `api.Dockerfile`, `Dockerfile.api` and, at
/// the top, `Dockerfile-api`.
pub(crate) fn name_by_place(dockerfile: &str) -> &str {
    let in_name = path::name(dockerfile).split('.').find(|part| !crate::roots::is_dockerfile(part));
    let folders = path::parent(path::below(CHECKOUT, dockerfile).unwrap_or(dockerfile));
    let is_telling =
        |folder: &&str| !folder.is_empty() && !NAMELESS_FOLDERS.contains(folder) && !is_version(folder);
    let after_dash = || {
        path::name(dockerfile).split_once(['-', '_']).filter(|(start, _)| crate::roots::is_dockerfile(start))
    };
    in_name
        .or(folders.rsplit('/').find(is_telling))
        .or(after_dash().map(|(_, name)| name))
        .unwrap_or_default()
}

/// The word that ends a tag such as `shop:2.1-db`, by which one name holds several images.
fn variant(reference: &str) -> Option<&str> {
    let (_, tag) = path::name(reference.split('@').next()?).split_once(':')?;
    tag.rsplit_once('-').map(|(_, word)| word).filter(|word| word.starts_with(char::is_alphabetic))
}

/// Whether a tag says under which name an image is published.
fn has_telling_name(tag: &str) -> bool {
    let name = repository(tag);
    name.contains('/') && !name.ends_with('/') && !path::name(name).contains(UNKNOWN)
}

fn is_version(word: &str) -> bool {
    let (number, variant) =
        word.trim_start_matches('v').split_once('-').unwrap_or((word.trim_start_matches('v'), ""));
    // `01-gateway` is a service with a number.
    let has_name = !number.contains('.')
        && !variant.is_empty()
        && !VARIANTS.iter().any(|known| variant.starts_with(known));
    !number.is_empty() && number.chars().all(|letter| letter.is_ascii_digit() || letter == '.') && !has_name
}

fn is_release_of(version: &str, tag: &str) -> bool {
    let rest = tag.trim_start_matches('v').strip_prefix(version.trim_start_matches('v'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
}
