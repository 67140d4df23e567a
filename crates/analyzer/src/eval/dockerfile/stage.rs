//! A stage, as its instructions left it.

use std::rc::Rc;

use crate::edit::Place;
use crate::eval::disk::Disk;
use crate::eval::machine::Target;
use crate::eval::{Command, Env, Evaluator};
use crate::facts::Musl;
use crate::source::{Span, Text, path};
use crate::syntax::dockerfile::Instruction;
use crate::tools::host::APK_FOLDER;
use crate::tools::images::Image;

/// No working folder lies in one of these.
const SYSTEM_FOLDERS: &[&str] = &["bin", "etc", "lib", "lib64", "sbin", "share"];

#[derive(Clone)]
pub(crate) struct Stage {
    pub(super) disk: Disk,
    pub(super) env: Env,
    /// What `RUN` sees: `ENV` and `ARG`.
    pub(super) build_env: Env,
    pub(super) cwd: String,
    pub(super) shell: Vec<Text>,
    pub entrypoint: Vec<Text>,
    pub cmd: Vec<Text>,
    /// The `ENTRYPOINT`, else the `CMD`, else the `FROM`.
    pub(super) start: Span,
    pub(super) has_own_entrypoint: bool,
    /// From its `ONBUILD` instructions.
    pub(super) triggers: Vec<Instruction>,
    /// Where a new variable for the service would go.
    pub new_variable: Option<Place>,
    pub image: Rc<Image>,
    pub(super) platform: Option<Target>,
    /// The products of this stage and its parents.
    pub(super) products: Vec<std::ops::Range<usize>>,
}

impl Stage {
    pub fn of(image: Image, from: Span, platform: Option<Target>) -> Self {
        let words = |words: &[&str]| words.iter().map(|&word| Text::from(word)).collect();
        let env = image.env();
        Self {
            disk: Disk::default(),
            build_env: env.clone(),
            env,
            cwd: path::join("/", image.folder()),
            shell: words(&["/bin/sh", "-c"]),
            entrypoint: words(image.entrypoint()),
            cmd: words(image.cmd()),
            start: from,
            has_own_entrypoint: false,
            triggers: Vec::new(),
            new_variable: None,
            platform: image.platform.clone().or(platform),
            image: Rc::new(image),
            products: Vec::new(),
        }
    }

    /// Set if its programs run on musl.
    pub fn musl(&self) -> Option<Musl> {
        let has_glibc = || self.disk.has_unseen(|file| path::name(file) == "libc.so.6");
        self.image
            .musl()
            .or_else(|| self.image.musl_by_apk().filter(|_| self.disk.has_entries_in(APK_FOLDER)))
            // A base that brings a runtime has linked it with its own libc.
            .filter(|_| !self.image.is_bare() || !has_glibc())
    }

    /// What a container runs if it is told nothing else.
    pub fn command(&self) -> Command {
        let argv = self.entrypoint.iter().chain(&self.cmd).cloned().collect();
        Command { argv, env: self.env.clone(), cwd: self.cwd.clone(), stdin: None, at: self.start }
    }

    /// Someone's own builder may have a working folder, which is taken to be `/`. So what it has in
    /// `/app/target/release` is at `/target/release` here. The evaluator has this stage's disk.
    pub(super) fn below_unknown_folder<'p>(
        &self,
        evaluator: &mut Evaluator,
        place: &'p str,
    ) -> Option<&'p str> {
        if self.cwd != "/" || !self.image.may_set_flags() || !evaluator.glob("/", place).is_empty() {
            return None;
        }
        let is_there = |end: &&str| {
            evaluator.glob("/", end).iter().any(|found| match evaluator.disk.product(found) {
                // A program at the top may have been put there on purpose, apart from the working folder.
                Some(_) => end[1..].contains('/'),
                None => evaluator.project_path(found).is_some_and(|own| evaluator.project.has(&own)),
            })
        };
        let may_be_it = |(folder, end): &(&str, &str)| {
            !end.starts_with("/*") && !folder.split('/').any(|part| SYSTEM_FOLDERS.contains(&part))
        };
        let splits = place.match_indices('/').skip(1).map(|(at, _)| place.split_at(at));
        splits.filter(may_be_it).map(|(_, end)| end).find(is_there)
    }

    /// Runs `step` with the evaluator inside this stage.
    pub fn inside<T>(&mut self, evaluator: &mut Evaluator, step: impl FnOnce(&mut Evaluator) -> T) -> T {
        std::mem::swap(&mut evaluator.disk, &mut self.disk);
        let image = evaluator.image.replace(self.image.clone());
        let platform = std::mem::replace(&mut evaluator.machine.pinned, self.platform.clone());
        let first = evaluator.ledger.products.len();
        let result = step(evaluator);
        self.products.push(first..evaluator.ledger.products.len());
        std::mem::swap(&mut evaluator.disk, &mut self.disk);
        (evaluator.image, evaluator.machine.pinned) = (image, platform);
        result
    }
}
