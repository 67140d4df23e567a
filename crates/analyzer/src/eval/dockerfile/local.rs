//! The images that a script, makefile or job builds, and which of them are only its tools.

use super::{Base, Request, short_name};
use crate::eval::deploy::links::{BuiltImage, ImageKey, repository};
use crate::facts::{Artifact, Root};
use crate::roots::{Start, is_a_chore};
use crate::source::{Text, path};
use crate::syntax::dockerfile::Dockerfile;

/// For one image, and for each of those in turn. Each is evaluated again.
const MAX_BASES: usize = 8;
const MAX_NAMES: usize = 64;

#[derive(Default)]
pub(crate) struct LocalImages {
    /// Whether they ship or not.
    pub(super) requests: Vec<Request>,
    pub has_pushed: bool,
    /// The names of those that were run for one command.
    pub run_once: Vec<String>,
    /// The names of those in which the caller's own files were built.
    pub built_in: Vec<String>,
    /// The same, where the image's own command did that.
    pub builders: Vec<String>,
}

fn is_tagged(request: &Request, name: &str) -> bool {
    request.tags.iter().any(|tag| repository(tag) == repository(name))
}

impl LocalImages {
    /// Makes an image known that is only built to run a step in.
    pub fn declare(&mut self, request: Request) {
        self.requests.push(request);
    }

    pub fn named(&self, name: &str) -> Option<&Request> {
        self.requests.iter().rfind(|request| is_tagged(request, name))
    }

    /// The earlier images that a Dockerfile starts from or copies from, by their tags.
    pub(super) fn bases_of(&self, request: &Request, file: &Dockerfile) -> Vec<(String, Base)> {
        let (mut names, mut stages) = (Vec::new(), Vec::new());
        for instruction in &file.instructions {
            names.extend(instruction.flag_values("from"));
            if instruction.keyword == "FROM" {
                let mut words = instruction.arguments.words();
                names.extend(words.next());
                stages.extend(words.nth(1));
            }
        }
        let given = request.args.iter().map(|(_, value)| value);
        let mut bases: Vec<(String, Base)> = Vec::new();
        for name in names.iter().chain(given).filter_map(Text::known).take(MAX_NAMES) {
            let is_taken = stages.iter().any(|stage| stage == name)
                || request.bases.iter().chain(&bases).any(|(other, _)| other == name);
            let base = self.only_one_called(name).filter(|base| !is_taken && base.file != request.file);
            let base = base.filter(|base| bases.len() < MAX_BASES && base.with_bases().len() <= MAX_BASES);
            bases.extend(base.map(|base| (name.to_owned(), Base::Built(base.clone()))));
        }
        bases
    }

    /// Unlike `named`, it minds the version. Branches may give one tag to different files.
    fn only_one_called(&self, name: &str) -> Option<&Request> {
        let has_tag = |earlier: &&Request| earlier.tags.iter().any(|tag| short_name(tag) == short_name(name));
        let mut all = self.requests.iter().filter(has_tag);
        all.next_back().filter(|latest| all.all(|other| other.file == latest.file))
    }

    /// A tool starts no service. What it holds may still ship, by being copied out.
    pub(crate) fn drop_tools(&self, root: &Root, artifacts: &mut Vec<Artifact>) {
        let keeps_all = self.has_pushed || root.start == Start::Workflow;
        let is_caller = matches!(root.start, Start::ImageGoals | Start::ImageScript);
        let is_among =
            |names: &[String], image: &BuiltImage| names.iter().any(|name| is_tagged(&image.request, name));
        let keys = |test: &dyn Fn(&BuiltImage) -> bool| -> Vec<&ImageKey> {
            root.images.iter().filter(|image| test(image)).map(|image| &image.key).collect()
        };
        let idle = keys(&|image| !keeps_all && is_among(&self.run_once, image));
        // Only a container could tell whether anything ever runs on their libc.
        let inert = keys(&|image| !keeps_all && is_caller && image.starts_nothing);
        for artifact in artifacts.iter_mut() {
            artifact
                .runs_on_musl
                .take_if(|_| artifact.start_of.as_ref().is_some_and(|image| inert.contains(&image)));
        }
        let unshipped = keys(&|image| {
            !self.has_pushed
                && (is_among(&self.builders, image)
                    || image.starts_nothing && is_among(&self.built_in, image))
                || !keeps_all && is_among(&self.run_once, image) && is_a_chore(path::name(&root.path))
        });
        artifacts.retain(|artifact| {
            !artifact.start_of.as_ref().is_some_and(|image| idle.contains(&image))
                && !artifact.part_of.as_ref().is_some_and(|image| unshipped.contains(&image))
        });
    }
}
