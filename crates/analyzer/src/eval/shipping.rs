//! Decides which products ship, and groups them into artifacts.
//!
//! A product ships unless it is provably a test, a build-time tool, or left behind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Evaluator;
use super::disk::{Found, Hidden};
use super::ledger::{Form, Ledger, Made, Product, ProductId};
use crate::facts::{Artifact, Language, Outcome};
use crate::source::{Gap, path};

/// The artifact that a product counts under.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Owner {
    Build(usize),
    Product(ProductId),
}

/// How much a root held before a job that may turn out to publish nothing.
pub(crate) struct Checkpoint {
    artifacts: usize,
    images: usize,
    rejected: usize,
    problems: usize,
    reached: BTreeSet<String>,
}

impl Evaluator<'_> {
    /// Ships what a build outside an image left behind, and starts afresh.
    pub fn ship_checkout(&mut self) {
        let outside_scratch = |(path, _): &(&str, ProductId)| path::below("tmp", path).is_none();
        let mut present: Vec<ProductId> =
            self.disk.products("/").filter(outside_scratch).map(|(_, id)| id).collect();
        present.extend(self.ledger.at_large(0..self.ledger.products.len()));
        self.ship_and_reset(present);
    }

    pub fn checkpoint(&mut self) -> Checkpoint {
        self.published = Default::default();
        let root = &self.root;
        Checkpoint {
            artifacts: self.artifacts.len(),
            images: root.images.len(),
            rejected: root.rejected.len(),
            problems: root.problems.len(),
            reached: root.reached.clone(),
        }
    }

    /// Ships what a job published since the checkpoint. What it only built speaks for nothing.
    pub fn ship_published(&mut self, before: Checkpoint) {
        let mut published = std::mem::take(&mut self.published);
        // An archive of an image holds what the job has built only if the image does.
        published.files.retain(|file| published.takes_builds || !published.image_archives.contains(file));
        self.local_images.has_pushed |= published.images;
        let (mut present, mut is_untracked) = (Vec::new(), published.images && published.takes_builds);
        let mut has_unseen_files = false;
        let programs = || published.files.iter().filter(|file| !crate::tools::files::is_data(file));
        for wanted in programs() {
            let places = self.glob("/", &wanted.replace(crate::source::UNKNOWN, "*"));
            let found: Vec<ProductId> =
                places.iter().flat_map(|place| self.disk.products(place)).map(|(_, id)| id).collect();
            is_untracked |= found.is_empty();
            let other = path::join(wanted.trim_end_matches('*'), "other");
            has_unseen_files |=
                matches!(self.find(&other), Found::Unknown(Some(Hidden { downloaded: false, .. })));
            present.extend(found);
        }
        if is_untracked || has_unseen_files {
            // What a job downloads and builds is a tool for that job, unless it is linked into something.
            let escaped: Vec<ProductId> = self
                .ledger
                .at_large(0..self.ledger.products.len())
                .filter(|&id| !self.ledger.products[id].made.is_downloaded)
                .collect();
            let is_located = !is_untracked
                || escaped.iter().any(|id| self.disk.products("/").any(|(_, there)| there == *id));
            present.extend(
                self.disk.products(super::CHECKOUT).map(|(_, id)| id).filter(|_| !is_located).chain(escaped),
            );
        }
        present.extend(self.ledger.static_downloads_before(present.iter().max().copied()));
        let has_exports = published.has_exported && programs().next().is_some();
        if !published.images && !has_exports && present.is_empty() {
            self.take_back(before);
        }
        self.ship_and_reset(present);
    }

    fn take_back(&mut self, before: Checkpoint) -> Vec<Artifact> {
        self.root.images.truncate(before.images);
        self.root.rejected.truncate(before.rejected);
        self.root.problems.truncate(before.problems);
        self.root.reached = before.reached;
        self.artifacts.split_off(before.artifacts.min(self.artifacts.len()))
    }

    pub fn artifacts(&self) -> &[Artifact] {
        &self.artifacts
    }

    /// What a build would ship. This root does not speak for it.
    pub fn artifacts_of_trial(&mut self, build: impl FnOnce(&mut Self)) -> Vec<Artifact> {
        let before = self.checkpoint();
        build(self);
        self.ship_checkout();
        self.take_back(before)
    }

    /// Drops the doubt about programs that images take from a build which is judged elsewhere. Says if there was any.
    pub fn leave_to_caller(&mut self, first: usize, is_judged: impl Fn(&Artifact) -> bool) -> bool {
        let taken =
            self.artifacts.extract_if(first.., |artifact| artifact.is_built_outside() && is_judged(artifact));
        let keys: Vec<_> = taken.filter_map(|artifact| artifact.start_of).collect();
        for image in self.root.images.iter_mut().filter(|image| keys.contains(&image.key)) {
            (image.has_builds, image.is_native) = (true, true);
        }
        !keys.is_empty()
    }

    fn ship_and_reset(&mut self, present: Vec<ProductId>) {
        let artifacts = std::mem::take(&mut self.ledger).ship(present);
        self.artifacts.extend(artifacts);
        self.folder_homes.clear();
        self.disk = super::disk::Disk::with_project(super::CHECKOUT);
    }
}

impl Ledger {
    pub(super) fn at_large(&self, among: impl Iterator<Item = ProductId>) -> impl Iterator<Item = ProductId> {
        among.filter(|&id| self.products[id].fate.at_large)
    }

    /// A link may name them in ways that can't be followed, such as through `pkg-config`.
    pub(super) fn static_downloads_in(&self, present: &[ProductId]) -> Vec<ProductId> {
        let is_linked_c = |id: &ProductId| {
            let made = &self.products[*id].made;
            let parts = made.parts.iter().flat_map(|&part| &self.products[part].made.compiles);
            let mut languages = made.compiles.iter().chain(parts).map(|compile| compile.language);
            made.form == Form::Program
                && !made.is_downloaded
                && !made.links_no_library
                && languages.any(|language| matches!(language, Language::C | Language::Cxx))
        };
        let last = present.iter().filter_map(|&id| self.history(id).last()).filter(is_linked_c).max();
        self.static_downloads_before(last).collect()
    }

    fn static_downloads_before(&self, last: Option<ProductId>) -> impl Iterator<Item = ProductId> {
        let original = last.and_then(|id| self.history(id).last());
        let takes_all = original.is_some_and(|id| self.products[id].made.links_statically);
        (0..last.unwrap_or(0)).filter(move |&id| {
            let made = &self.products[id].made;
            made.is_static || takes_all && made.is_downloaded
        })
    }

    pub(super) fn ship(mut self, mut present: Vec<ProductId>) -> Vec<Artifact> {
        present.extend((0..self.products.len()).filter(|&id| self.products[id].fate.escaped));
        present.extend(self.gaps_beside(&present));
        present.sort_unstable();
        present.dedup();
        present.retain(|&id| self.stands_alone(id) && !self.is_only_a_check(id));
        let is_tool = |ledger: &mut Self, id| ledger.fate(id).generates && !ledger.fate(id).chosen;
        if present.iter().any(|&id| !is_tool(&mut self, id) || self.fate(id).serves_other_build) {
            present.retain(|&id| !is_tool(&mut self, id));
        }
        self.settle_rivals();
        self.name_builds(&present);

        let mut artifacts = BTreeMap::new();
        let mut seen = FxHashSet::default();
        let mut open: Vec<(ProductId, Option<Owner>, bool)> =
            present.into_iter().rev().map(|id| (id, None, false)).collect();
        while let Some((id, linked_into, shrunk)) = open.pop() {
            let product = &self.products[id];
            let shrunk = shrunk || product.made.strip.as_ref().is_some_and(|strip| strip.shrinks_debug_info);
            let owner = self.owner(id, linked_into);
            if seen.insert((id, owner)) {
                self.add_to(artifacts.entry(owner).or_insert_with(|| self.artifact(owner)), id, shrunk);
                open.extend(
                    product
                        .made
                        .parts
                        .iter()
                        .rev()
                        .chain(&product.rival)
                        .map(|&part| (part, Some(owner), shrunk)),
                );
            }
        }
        without_repeated_doubts(artifacts.into_values().collect())
    }

    /// What is out of sight in a build may be part of anything that the build made.
    fn gaps_beside(&self, present: &[ProductId]) -> Vec<ProductId> {
        let all = present.iter().flat_map(|&id| self.history(id));
        let builds: BTreeSet<usize> = all.filter_map(|id| self.products[id].build).collect();
        let is_beside = |&id: &ProductId| {
            let product = &self.products[id];
            product.made.gap.is_some() && product.build.is_some_and(|build| builds.contains(&build))
        };
        self.at_large(0..self.products.len()).filter(is_beside).collect()
    }

    /// Names each build after the programs that it ships.
    fn name_builds(&mut self, present: &[ProductId]) {
        let mut programs: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        let mut originals: Vec<_> =
            present.iter().filter_map(|&id| self.history(id).last()).map(|id| &self.products[id]).collect();
        let with_choice: BTreeSet<usize> = originals
            .iter()
            .filter(|original| original.fate.chosen)
            .filter_map(|original| original.build)
            .collect();
        originals.retain(|original| {
            original.fate.chosen || original.build.is_none_or(|build| !with_choice.contains(&build))
        });
        // A title that starts with a test reads like a false alarm.
        originals.sort_by_key(|original| (original.made.is_downloaded, original.name.contains("test")));
        for original in originals {
            if let Some(build) =
                original.build.filter(|_| original.made.form == Form::Program && original.made.gap.is_none())
            {
                let names = programs.entry(build).or_default();
                names.extend(Some(original.name.as_str()).filter(|name| !names.contains(name)));
            }
        }
        // A download or a library that ships only inside another program has no other name.
        let is_inside = |product: &&Product| {
            let made = &product.made;
            made.is_downloaded || made.form == Form::Program && made.gap.is_none() && product.fate.linked
        };
        for product in self.products.iter().filter(is_inside) {
            if let Some(build) = product.build {
                programs.entry(build).or_insert_with(|| vec![product.name.trim_end_matches(['*', '-'])]);
            }
        }
        let titles: Vec<(usize, String)> = programs
            .into_iter()
            .map(|(build, names)| match names.len() {
                ..=3 => (build, names.join(", ")),
                count => (build, format!("{} and {} more", names[..2].join(", "), count - 2)),
            })
            .collect();
        for (build, title) in titles {
            let command = &mut self.builds[build].0;
            *command = if command.contains(' ') { format!("{title} ({command})") } else { title };
        }
    }

    /// False for tests, and for objects that count only through the programs that they are in.
    fn stands_alone(&mut self, id: ProductId) -> bool {
        let original = self.history(id).last().unwrap_or(id);
        let (made, fate) = (&self.products[original].made, &self.products[original].fate);
        fate.chosen || !made.silent && (made.form != Form::Part || !fate.linked)
    }

    /// Whether its build wrote no file, while another Go build did.
    fn is_only_a_check(&self, id: ProductId) -> bool {
        let checked = &self.products[id].made;
        let is_kept_build = |made: &Made| {
            !made.is_discarded
                && !made.silent
                && made.compiles.iter().any(|compile| compile.language == Language::Go)
        };
        checked.is_discarded && self.products.iter().any(|product| is_kept_build(&product.made))
    }

    fn owner(&self, id: ProductId, linked_into: Option<Owner>) -> Owner {
        let original = self.history(id).last().unwrap_or(id);
        let own = || linked_into.unwrap_or(Owner::Product(original));
        self.products[original].build.map_or_else(own, Owner::Build)
    }

    fn artifact(&self, owner: Owner) -> Artifact {
        match owner {
            Owner::Build(build) => Artifact::new(self.builds[build].0.clone(), self.builds[build].1),
            Owner::Product(id) => Artifact::new(self.products[id].name.clone(), self.products[id].at),
        }
    }

    fn add_to(&self, artifact: &mut Artifact, id: ProductId, debug_info_shrunk: bool) {
        let product = &self.products[id];
        if !product.made.compiles.is_empty() {
            artifact.is_debug_build =
                product.made.is_debug_build && (artifact.is_debug_build || artifact.compiles.is_empty());
        }
        artifact.compiles.extend(product.made.compiles.iter().cloned().map(|mut compile| {
            compile.debug_info = compile.debug_info.filter(|_| !debug_info_shrunk);
            compile
        }));
        artifact.has_own_code |= !product.made.is_downloaded && !product.made.compiles.is_empty();
        artifact.gaps.extend(product.made.gap.clone());
        artifact.strips.extend(product.made.strip.clone().map(|mut strip| {
            strip.debug_file_kept |=
                self.history(id).skip(1).any(|earlier| self.products[earlier].fate.debug_file_kept);
            strip.of_go |= self
                .history(id)
                .flat_map(|id| &self.products[id].made.compiles)
                .any(|compile| compile.language == Language::Go);
            strip.certain &=
                product.doubt.is_none() || product.made.form != Form::Altered && product.rival.is_none();
            strip
        }));
    }

    /// Where an undecided condition picks between two builds of one file, only what both share is certain.
    fn settle_rivals(&mut self) {
        for id in 0..self.products.len() {
            let Some(rival) = self.products[id].rival else { continue };
            let (earlier, later) = self.products.split_at_mut(id);
            let (ours, theirs) = (&mut later[0], &mut earlier[rival]);
            for compile in &mut ours.made.compiles {
                let same_source =
                    theirs.made.compiles.iter_mut().filter(|other| other.source == compile.source);
                for other in same_source {
                    for (code, other) in compile.code.iter_mut().zip(&mut other.code) {
                        for (first, second) in code.outcomes_mut().into_iter().zip(other.outcomes_mut()) {
                            let agreed =
                                Outcome::agreed([first.clone(), second.clone()], ours.doubt.as_ref());
                            if matches!(agreed, Outcome::Unknown(_)) {
                                (*first, *second) = (agreed.clone(), agreed);
                            }
                        }
                    }
                }
            }
        }
    }
}

/// `make install` after `make` meets the same gaps again, and is no artifact for those alone.
fn without_repeated_doubts(mut artifacts: Vec<Artifact>) -> Vec<Artifact> {
    let has_facts = |artifact: &Artifact| !artifact.compiles.is_empty() || !artifact.strips.is_empty();
    let name = |gap: &Arc<Gap>| (gap.span.map(|at| (at.file, at.start)), gap.what.clone());
    let with_facts = artifacts.iter().filter(|artifact| has_facts(artifact));
    let mut told: FxHashSet<_> = with_facts.flat_map(|artifact| &artifact.gaps).map(name).collect();
    artifacts.retain(|artifact| {
        let before = told.len();
        told.extend(artifact.gaps.iter().map(name));
        has_facts(artifact) || told.len() > before
    });
    artifacts
}
