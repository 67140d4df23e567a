//! The C half of a Go program.

use std::sync::Arc;

use super::packages::{Module, Package};
use super::{Build, DEFAULT_C_FLAGS};
use crate::edit::{Site, Statement};
use crate::eval::Evaluator;
use crate::eval::ledger::ProductId;
use crate::eval::machine::Target;
use crate::facts::{Arch, Cause, CommandLine, Compile, Language, Outcome};
use crate::source::{Span, Text};
use crate::tools::{cc, host};

impl Build<'_> {
    /// The C halves of a program, and the products that it links.
    pub(super) fn cgo(
        &self,
        evaluator: &mut Evaluator,
        program: Option<(&mut Module, &str)>,
        name: &str,
    ) -> (Vec<Compile>, Vec<ProductId>) {
        let enabled = self.cgo_switch();
        if enabled.is_some_and(|value| value != "1") {
            return Default::default();
        }
        // What `go env` has answered is only Go's default, and shows no wish for C.
        let enabled = enabled.filter(|value| value.span().is_some());
        let (packages, dependency) =
            program.map(|(module, folder)| module.cgo_packages(evaluator, folder)).unwrap_or_default();
        let mut compiles = Vec::new();
        for package in &packages {
            let folder = evaluator.shown_folder(&package.folder);
            let source = if folder.is_empty() { name } else { &folder };
            let variables = std::iter::once("CFLAGS").chain(package.has_cxx.then_some("CXXFLAGS"));
            for variable in variables {
                compiles.push(self.c_half(evaluator, Some(package), Cause::Default, variable, source));
            }
        }
        // Go turns cgo off by itself in a cross build, and where it finds no C compiler.
        let usual = evaluator.image.as_ref().map(|_| Target::Judged(Arch::X86_64));
        let is_native = self.command.env.get("GOARCH").is_none()
            || self.target.is_some() && self.target == evaluator.machine.pinned.clone().or(usual);
        let is_on_by_default = is_native
            && (evaluator.image.as_ref().is_none_or(|image| image.musl().is_none())
                || evaluator.find(host::GCC_FOLDER).is_here());
        let unseen = match dependency {
            Some(module) if enabled.is_some() || is_on_by_default || self.links_externally() => {
                Some(format!("the C code of {module}"))
            }
            _ if packages.is_empty()
                && self.option("buildmode").is_some_and(|mode| mode.as_str().starts_with("c-")) =>
            {
                Some("the C code of a library for C".to_owned())
            }
            _ => enabled
                .filter(|_| packages.is_empty())
                .map(|_| "the C code that `CGO_ENABLED=1` is for".to_owned()),
        };
        let has_cxx = self.command.env.get("CGO_CXXFLAGS").is_some_and(|flags| !flags.trim().is_empty());
        for variable in std::iter::once("CFLAGS").chain(has_cxx.then_some("CXXFLAGS")) {
            let cause = unseen.clone().map(Cause::Unseen);
            compiles.extend(cause.map(|cause| self.c_half(evaluator, None, cause, variable, name)));
        }
        let written = packages.iter().flat_map(|package| {
            let own = package.cgo_flags.iter().filter(|(variable, _)| variable == "LDFLAGS");
            own.map(|(_, word)| word.replace("${SRCDIR}", &package.folder.as_str().into()))
        });
        let given = self.command.env.get("CGO_LDFLAGS").filter(|_| !compiles.is_empty());
        let for_linker: Vec<Text> = written.chain(given.into_iter().flat_map(Text::words)).collect();
        (compiles, cc::link::own_inputs(evaluator, self.command, &for_linker))
    }

    /// The C or C++ of a package, or with none, of a dependency that is out of sight. `unset` is the cause if no option is.
    fn c_half(
        &self,
        evaluator: &mut Evaluator,
        package: Option<&Package>,
        unset: Cause,
        variable: &'static str,
        source: &str,
    ) -> Compile {
        let (command, name) = (self.command, format!("CGO_{variable}"));
        let given = |name: &str| command.env.get(name).filter(|value| !value.trim().is_empty()).cloned();
        let directives = |wanted: &'static str| {
            package
                .into_iter()
                .flat_map(|package| &package.cgo_flags)
                .filter(move |(name, _)| name == wanted)
                .map(|(_, word)| word.clone())
        };
        let own: Vec<Text> = given(&name).iter().flat_map(Text::words).collect();
        let main = if own.is_empty() { Text::from(DEFAULT_C_FLAGS).words().collect() } else { own.clone() };
        let compiler = given(if variable == "CFLAGS" { "CC" } else { "CXX" });
        let in_compiler =
            compiler.iter().flat_map(Text::words).filter(|word| word.as_str().starts_with("-f"));
        let options: Vec<Text> = in_compiler
            .chain(given("CGO_CPPFLAGS").iter().flat_map(Text::words))
            .chain(directives("CPPFLAGS"))
            .chain(main)
            .chain(directives(variable))
            .collect();
        evaluator.note_command(&options);
        let import = package.and_then(|package| package.c_import);
        let is_written = command.argv[0].span().is_some();
        let mut sites: Vec<Site> = Site::around(&own).collect();
        sites.extend(
            (own.is_empty() && is_written)
                .then(|| Site::variable_for(evaluator, command, &name, DEFAULT_C_FLAGS)),
        );
        let is_for_it = |(place, site): &&(Span, Site)| {
            *place == command.at && own.is_empty() && site.new_variable() == Some(&name)
        };
        sites.extend(evaluator.default_sites.iter().find(is_for_it).map(|(_, site)| site.clone()));
        // Projects check that generated Go is as `go generate` writes it.
        let lasting =
            import.filter(|import| !crate::roots::is_generated(&evaluator.project.file(import.file)));
        sites.extend(lasting.map(|import| Site::statement(Statement::Cgo { import, variable })));
        let at = own
            .iter()
            .rfind(|word| word.as_str().starts_with("-O"))
            .map(|level| command.place_of(level))
            .or(import.filter(|_| !is_written))
            .unwrap_or(command.place_of_program());
        let mut code =
            cc::judge_options(evaluator, command, &options, Language::C, self.target.as_ref(), true);
        for outcome in code.iter_mut().flat_map(|code| [&mut code.frames, &mut code.sframe]) {
            if let Some(loss) = outcome.loss().filter(|loss| !matches!(loss.cause, Cause::Flags(_))) {
                *outcome = Outcome::lost(at, unset.clone(), sites.clone(), loss.dead_flag.clone());
            }
        }
        let relevant = options.iter().filter(|word| cc::is_relevant(word)).cloned().collect();
        let line = CommandLine {
            variables: vec![(name, Text::join(&options, " "))],
            words: command.argv.clone(),
            relevant,
            at: command.at,
        };
        let identity = package.and_then(|package| evaluator.identity_of(&package.folder, ""));
        Compile { identity, ..self.compile(evaluator, Language::Cgo, source, Arc::new(line), Some(code)) }
    }
}
