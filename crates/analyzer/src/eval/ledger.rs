//! Every object, archive and program that commands made, and what became of each.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::disk::Entry;
use super::{Command, Evaluator};
use crate::facts::{Compile, Strip};
use crate::source::{Gap, Span, Text, UNKNOWN, path};

pub(crate) type ProductId = usize;

#[derive(Default)]
pub(crate) struct Ledger {
    pub products: Vec<Product>,
    /// The top-level build commands, by name and place.
    pub(super) builds: Vec<(String, Span)>,
    current_build: Option<usize>,
    /// The latest product of each name that starts with `lib`.
    pub libraries: FxHashMap<String, ProductId>,
    /// With a transcript: the products that the latest checksum was taken of.
    pub summed: Vec<ProductId>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Form {
    /// An object or archive: it ships through the programs that it is linked into.
    #[default]
    Part,
    Program,
    /// Its first part, after a strip or the like.
    Altered,
}

/// What a tool model hands in.
#[derive(Default)]
pub(crate) struct Made {
    pub form: Form,
    pub parts: Vec<ProductId>,
    pub compiles: Vec<Compile>,
    pub strip: Option<Strip>,
    pub gap: Option<Arc<Gap>>,
    /// Built from test sources, or for a platform that is not judged.
    pub silent: bool,
    /// The tool writes no file for it, so it only stands in for a build that is not seen.
    pub is_discarded: bool,
    pub is_downloaded: bool,
    /// It is built with the profile that Cargo has for development.
    pub is_debug_build: bool,
    /// It was configured to give static libraries, so its code ends up in what is linked later.
    pub is_static: bool,
    /// Its link names no library, and has no word that may.
    pub links_no_library: bool,
    /// It takes the archive of every library, also where a shared one is built.
    pub links_statically: bool,
}

pub(crate) struct Product {
    pub made: Made,
    pub name: String,
    pub at: Span,
    pub(super) build: Option<usize>,
    pub(super) doubt: Option<Arc<Gap>>,
    /// What the same path holds if an undecided condition goes the other way.
    pub(super) rival: Option<ProductId>,
    pub fate: Fate,
}

#[derive(Default)]
pub(crate) struct Fate {
    /// It may have left its stage in a way that can't be followed, so it can't be shown to stay behind.
    pub escaped: bool,
    /// It lies somewhere in its stage, at a path that is not known.
    pub at_large: bool,
    pub linked: bool,
    /// Copied or installed by name, or started as the service.
    pub chosen: bool,
    /// Run to write a file for the build.
    pub generates: bool,
    /// What it writes is source for a build in another folder.
    pub serves_other_build: bool,
    pub debug_file_kept: bool,
}

impl Ledger {
    pub fn in_build(&self) -> bool {
        self.current_build.is_some()
    }

    pub fn has_built(&self) -> bool {
        self.products.iter().any(|product| !product.made.silent && !product.made.compiles.is_empty())
    }

    /// The product, then what it was before each alteration.
    pub fn history(&self, id: ProductId) -> impl Iterator<Item = ProductId> {
        std::iter::successors(Some(id), |&id| {
            let made = &self.products[id].made;
            made.parts.first().copied().filter(|_| made.form == Form::Altered)
        })
    }

    /// Whether it is known which build made a product.
    pub fn is_ascribed(&self, id: ProductId) -> bool {
        self.history(id).last().is_some_and(|original| self.products[original].build.is_some())
    }

    /// Whether all that is known of a product is what was done to it afterwards.
    pub fn is_of_unseen_origin(&self, id: ProductId) -> bool {
        let made = &self.products[self.history(id).last().unwrap_or(id)].made;
        made.compiles.is_empty() && made.parts.is_empty() && !made.silent
    }

    /// The product that a path with an unknown part most likely means: the latest of that name whose place is not known.
    pub fn at_unknown_path(&self, path: &str) -> Option<ProductId> {
        let name = path.contains(UNKNOWN).then(|| Text::from(path::name(path)).to_string())?;
        self.products.iter().rposition(|product| product.fate.at_large && product.name == name)
    }

    /// A program that turns up after a downloaded source was built is most likely what that build made.
    pub fn ascribe_to_download(&mut self, id: ProductId) {
        let latest = self.products[..id].iter().rfind(|product| !product.made.compiles.is_empty());
        let build = latest.filter(|product| product.made.is_downloaded).and_then(|product| product.build);
        self.products[id].build = self.products[id].build.or(build);
    }

    /// The fate that a product shares with its altered copies.
    pub fn fate(&mut self, id: ProductId) -> &mut Fate {
        let original = self.history(id).last().unwrap_or(id);
        &mut self.products[original].fate
    }
}

impl Evaluator<'_> {
    /// Runs a build tool. Unless another is running it, all that it makes is one artifact.
    pub fn build<T>(&mut self, command: &Command, name: String, step: impl FnOnce(&mut Self) -> T) -> T {
        let build = self.ledger.current_build.unwrap_or_else(|| {
            self.ledger.builds.push((name, command.at));
            self.ledger.builds.len() - 1
        });
        self.with(|evaluator| &mut evaluator.ledger.current_build, Some(build), step)
    }

    pub fn product_at(&mut self, path: &str) -> Option<ProductId> {
        self.spend(1).then(|| self.disk.product(path))?
    }

    /// Puts a new product at `path`.
    pub fn produce(&mut self, path: &str, at: Span, made: Made) {
        if self.probing {
            return self.write_unknown(path, at);
        }
        let doubt = self.doubt();
        let rival = doubt.as_ref().and_then(|_| self.product_at(path));
        let id = self.record(path::name(path), at, made);
        self.ledger.products[id].rival = rival;
        self.ledger.products[id].fate.at_large = path.contains(UNKNOWN);
        self.write(path, Entry::Product(id));
    }

    /// Records a build whose outputs have no known path.
    pub fn produce_untracked(&mut self, name: &str, at: Span, made: Made) {
        if !self.probing {
            let id = self.record(name, at, made);
            self.ledger.products[id].fate.at_large = true;
        }
    }

    /// Records a part of the build that is out of sight.
    pub fn produce_unknown(&mut self, command: &Command, gap: Arc<Gap>) {
        let made = Made { form: Form::Program, gap: Some(gap), ..Made::default() };
        self.produce_untracked(command.program(), command.at, made);
    }

    fn record(&mut self, name: &str, at: Span, made: Made) -> ProductId {
        self.spend(16 + 16 * made.compiles.len());
        if made.form != Form::Altered {
            made.parts.iter().for_each(|&part| self.ledger.fate(part).linked = true);
        }
        let (name, build, doubt) = (Text::from(name).to_string(), self.ledger.current_build, self.doubt());
        if name.starts_with("lib") {
            self.ledger.libraries.insert(name.clone(), self.ledger.products.len());
        }
        self.ledger.products.push(Product {
            made,
            name,
            at,
            build,
            doubt,
            rival: None,
            fate: Fate::default(),
        });
        self.ledger.products.len() - 1
    }

    /// Notes that the products at or below a path may have gone anywhere on the disk.
    pub fn let_escape(&mut self, path: &str) {
        let mut count = 0;
        for (_, id) in self.disk.products(path) {
            self.ledger.products[id].fate.at_large = true;
            count += 1;
        }
        self.spend(count / 8);
    }
}
