//! Starts a finished image, and turns what it holds into artifacts.

use super::{Builder, Stage};
use crate::eval::Evaluator;
use crate::eval::deploy::links::{BuiltImage, ImageKey, repository};
use crate::facts::Artifact;
use crate::source::{Text, path};

/// The program that a base image is named for, and so starts, if the project has put its own in that place.
fn replaced_program(evaluator: &mut Evaluator) -> Option<Text> {
    let image = evaluator.image.clone()?;
    let name = path::name(repository(&image.reference));
    let mut places = ["/usr/bin", "/usr/local/bin"].into_iter().map(|folder| path::join(folder, name));
    let place = places
        .find(|place| evaluator.disk.product(place).is_some() || evaluator.disk.hides_exactly(place))?;
    Some(place.as_str().into())
}

impl Builder<'_, '_, '_> {
    pub(super) fn ship(&mut self, stage: &Stage, key: ImageKey) {
        let mut stage = stage.clone();
        if self.evaluator.machine.arches(stage.platform.as_ref()).is_empty() || stage.image.is_windows {
            return;
        }
        let (mut command, new_variable) = (stage.command(), stage.new_variable.clone());
        if command.argv.is_empty() {
            command.argv.extend(stage.inside(self.evaluator, replaced_program));
        }
        let words: Vec<Text> = command.argv.iter().flat_map(Text::words).collect();
        let mut started = stage.inside(self.evaluator, |evaluator| evaluator.start(&command, new_variable));

        let at_large = self.evaluator.ledger.at_large(stage.products.iter().flat_map(Clone::clone));
        let mut present: Vec<usize> = stage.disk.products("/").map(|(_, id)| id).chain(at_large).collect();
        let is_built_here = |id: &usize| stage.products.iter().any(|own| own.contains(id));
        let takes_builds = self.evaluator.ledger.products.iter().any(|product| product.fate.escaped)
            || !present.iter().all(is_built_here);
        let is_idle =
            words.iter().all(|word| crate::roots::is_idle_start(word.as_str())) && started.is_empty();
        let has_port = self.sections[key.1].body.iter().any(|instruction| instruction.keyword == "EXPOSE");
        let takes_files = stage.disk.has_unseen_files();
        present.extend(self.evaluator.ledger.static_downloads_in(&present));
        let mut artifacts = std::mem::take(&mut self.evaluator.ledger).ship(present);
        let has_builds = !artifacts.is_empty();
        let (request, base) = (self.request.clone(), repository(&stage.image.reference).to_owned());
        self.evaluator.root.images.push(BuiltImage {
            request,
            key: key.clone(),
            base,
            has_builds,
            is_native: has_builds && started.is_empty(),
            starts_nothing: command.argv.is_empty() && started.is_empty(),
            may_run_once: (!has_port && !started.is_empty())
                .then(|| command.argv.iter().map(Text::to_string).collect()),
            takes_files,
            copied: self.copied.clone(),
            is_workshop: is_idle && !has_port && stage.image.is_bare() && !takes_builds,
        });
        if !has_builds && started.is_empty() {
            started.push(Artifact::new(key.0.clone(), stage.image.at));
        }
        artifacts
            .extend(started.into_iter().map(|artifact| Artifact { start_of: Some(key.clone()), ..artifact }));
        // Files that were built outside may well be pure Go.
        let holds_unknown_programs =
            !has_builds && command.argv.is_empty() && takes_files && stage.image.is_bare();
        let musl = stage.musl().filter(|_| !holds_unknown_programs);
        for artifact in &mut artifacts {
            (artifact.runs_on_musl, artifact.in_image) = (musl.clone(), true);
            artifact.part_of = Some(key.clone());
        }
        self.evaluator.add_artifacts(artifacts);
    }
}
