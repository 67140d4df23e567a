//! One run of Cargo: what it hands rustc for each architecture, and where a flag would win.

use super::config::Config;
use super::flags::{Flags, Surroundings, Tier, is_for_linux};
use super::profile::Profile;
use super::workspace::Workspace;
use super::{toolchain, without_glibc};
use crate::edit::{Intent, Site};
use crate::eval::machine::Target;
use crate::eval::{Command, Evaluator};
use crate::facts::{Arch, Cause, CommandLine, Compile, Outcome, Removal, Strip};
use crate::source::{Gap, Text, path};
use crate::syntax::toml::{self, Node};
use crate::tools::{binutils, cc, git, rustc, unseen};

pub(super) struct Job<'j> {
    pub command: &'j Command,
    pub config: &'j Config,
    pub workspace: Option<&'j Workspace>,
    pub profile: Profile<'j>,
    pub start: &'j str,
}

impl Job<'_> {
    pub fn top(&self) -> &str {
        self.workspace.map_or(self.start, |workspace| &workspace.folder)
    }

    /// Tests with other flags than the build before them would build its programs again, so a fix goes to both.
    pub fn fix_together_with(&self, evaluator: &mut Evaluator, triple: Option<&Text>, built: &[Compile]) {
        let Some(at) = built.first().map(|compile| compile.command.at) else { return };
        let (tests, _) = self.compiles(evaluator, triple, built, false);
        evaluator.spend(evaluator.ledger.products.len() / 8);
        let compiles = evaluator.ledger.products.iter_mut().flat_map(|product| &mut product.made.compiles);
        for code in compiles.filter(|compile| compile.command.at == at).flat_map(|compile| &mut compile.code)
        {
            let tested = tests.iter().flat_map(|test| &test.code).find(|tested| tested.arch == code.arch);
            if let Some((own, both)) = code.frames.loss().zip(tested.and_then(|tested| tested.frames.loss()))
            {
                let sites = both.sites.iter().chain(&own.sites).cloned().collect();
                code.frames = Outcome::lost(own.at, own.cause.clone(), sites, own.dead_flag.clone());
            }
        }
    }

    /// `cargo deb --no-build` packs what an earlier command built.
    pub fn pack(&self, evaluator: &mut Evaluator, binary: &str) {
        let is_built = evaluator.product_at(binary).is_some();
        if let Some(strip) = self.packaged(None, "deb", path::name(binary)).filter(|_| is_built) {
            let packed = path::join(self.top(), &format!("target/debian/{}", path::name(binary)));
            binutils::alter(evaluator, self.command, binary, &packed, strip);
            evaluator.let_escape(&packed);
        }
    }

    /// `cargo deb` strips what it packs, unless the profile asks for debug information.
    pub fn packaged(&self, when_linked: Option<Strip>, verb: &str, binary: &str) -> Option<Strip> {
        let spares = self.profile.debug_info().is_some()
            || self.command.has(&["--no-strip", "--separate-debug-symbols", "--dbgsym"]);
        let Some(word) =
            self.command.args().iter().find(|word| *word == "deb").filter(|_| verb == "deb" && !spares)
        else {
            return when_linked;
        };
        let mut strip = when_linked.unwrap_or_else(|| Strip::new(binary, self.command.line(Vec::new())));
        let removal =
            Removal { at: self.command.place_of(word), by: "cargo deb".to_owned(), undo: Vec::new() };
        let undo = Site::beside(word).map(|site| Intent::Add { site, flags: vec!["--no-strip".into()] });
        strip.symbols.get_or_insert(removal).undo.extend(undo);
        Some(Strip { shrinks_debug_info: true, ..strip })
    }

    /// One compile for each judged architecture, and the flags of the first.
    pub fn compiles(
        &self,
        evaluator: &mut Evaluator,
        triple: Option<&Text>,
        cooked: &[Compile],
        is_download: bool,
    ) -> (Vec<Compile>, Vec<Text>) {
        let command = self.command;
        let named = triple
            .and_then(|triple| triple.known())
            .map(|triple| Target::of_triple(triple).unwrap_or(Target::NotLinux));
        let target = evaluator.machine.target(named.clone());
        let musl = match triple {
            Some(triple) if named.is_some() || triple.as_str().contains("musl") => {
                triple.as_str().contains("musl").then(|| cc::musl_of(command, triple))
            }
            _ => evaluator.image.as_ref().and_then(|image| image.musl_toolchain()),
        };
        let (version, mut first_flags, mut compiles) =
            (toolchain::minor_version(evaluator, self.top()), None, Vec::new());
        for arch in evaluator.machine.arches(target.as_ref()) {
            let host =
                format!("{}-unknown-linux-{}", arch.name(), if musl.is_some() { "musl" } else { "gnu" });
            let flags =
                Flags::of(command, self.config, triple.and_then(Text::known).map_or(&host, without_glibc));
            let unforced = self.unforced(evaluator, &flags, cooked, arch, is_download);
            let words: Vec<Text> =
                std::iter::once("rustc".into()).chain(flags.words.iter().cloned()).collect();
            evaluator.note_command(&words);
            let variables = Some(("RUSTFLAGS".to_owned(), Text::join(&flags.words, " ")))
                .filter(|_| !flags.words.is_empty())
                .into_iter()
                .collect();
            let line = CommandLine {
                variables,
                words: command.argv.clone(),
                relevant: rustc::relevant(&flags.words),
                at: command.at,
            };
            let mut compile = rustc::Build { command, flags: &flags.words, arch, version, unforced }.compile(
                evaluator,
                "",
                line,
                musl.clone(),
                target.is_some(),
            );
            compile.debug_info = compile.debug_info.or(self.profile.debug_info());
            compiles.push(compile);
            first_flags.get_or_insert(flags.words);
        }
        (compiles, first_flags.unwrap_or_default())
    }

    fn unforced(
        &self,
        evaluator: &mut Evaluator,
        flags: &Flags,
        cooked: &[Compile],
        arch: Arch,
        is_download: bool,
    ) -> Outcome {
        let manifest = self.workspace.map(|workspace| &workspace.manifest.root);
        let workspace = if is_download { "/dev/null" } else { self.top() };
        let command = &Command {
            cwd: if is_download { workspace.to_owned() } else { self.command.cwd.clone() },
            ..self.command.clone()
        };
        let outcome =
            Surroundings { command, config: self.config, workspace, manifest }.unforced(evaluator, flags);
        let Some(loss) = outcome.loss() else { return outcome };
        if !matches!(flags.tier, Tier::Variable(_)) && self.config.may_hide_flags(evaluator) {
            return Outcome::Unknown(Gap::flags(
                Some(self.command.at),
                "the Cargo config that the build writes",
            ));
        }
        let found = evaluator.find(&path::join(self.start, "Cargo.toml"));
        let is_config_unseen = flags.tier == Tier::Build
            && self.workspace.is_none()
            && !is_download
            && (found.exists().is_none()
                || git::is_in_submodule(evaluator, self.start)
                || evaluator.image.is_some() && project_sets_flags(evaluator));
        if is_config_unseen && !unseen::is_downloaded(&found) {
            return Outcome::Unknown(Gap::flags(
                Some(self.command.at),
                "the Cargo config of sources that are not in the project",
            ));
        }
        // Dependencies that were cooked with other flags would be built again, so both commands get the new one.
        let cooked_sites = cooked
            .iter()
            .flat_map(|compile| &compile.code)
            .find(|code| code.arch == arch)
            .and_then(|code| code.frames.loss())
            .map(|cooked| &cooked.sites);
        let is_for_this_command = |site: &Site| flags.tier != Tier::Build || site.new_variable().is_some();
        let partner = |site: &Site| {
            cooked_sites?
                .iter()
                .find(|other| other.new_variable() == site.new_variable())
                .filter(|other| is_for_this_command(site) && *other != site)
                .cloned()
        };
        let mut sites: Vec<&Site> = loss.sites.iter().collect();
        let reaches_both =
            |site: &Site| partner(site).is_some() || cooked_sites.is_some_and(|sites| sites.contains(site));
        // With a config, a variable might hide the flags of a target that is not judged.
        sites.sort_by_key(|site| self.config.layers.is_empty() && !reaches_both(site));
        let sites = sites
            .into_iter()
            .map(|site| partner(site).map_or(site.clone(), |other| site.clone().and(other)))
            .collect();
        let cause = match &loss.cause {
            _ if is_config_unseen => Cause::Unseen("the downloaded source's Cargo config".to_owned()),
            Cause::Setting(how) => Cause::Setting(how.clone()),
            _ => Cause::Default,
        };
        Outcome::lost(loss.at, cause, sites, loss.dead_flag.clone())
    }
}

/// Sources that arrive in a way that is not followed may bring the project's config along.
fn project_sets_flags(evaluator: &mut Evaluator) -> bool {
    [".cargo/config.toml", ".cargo/config"].into_iter().any(|config| {
        evaluator.root.inputs.insert(config.to_owned());
        evaluator.project.open(config).is_some_and(|file| {
            let root = &file.parsed(toml::parse).root;
            let targets = root.get(&["target"]).into_iter().flat_map(Node::entries);
            targets
                .filter(|(key, _)| is_for_linux(key.as_str()))
                .map(|(_, table)| table)
                .chain(root.get(&["build"]))
                .any(|table| table.get(&["rustflags"]).is_some())
        })
    })
}
