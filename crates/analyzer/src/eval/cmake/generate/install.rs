//! The `install` and `package` goals.

use super::Builder;
use crate::eval::cmake::conditions::truth;
use crate::eval::cmake::model::Kind;
use crate::eval::make;
use crate::source::{Text, path};
use crate::tools::{binutils, files};

const STRIP_FILES: &str = "CPACK_STRIP_FILES";

impl Builder<'_, '_> {
    /// CPack installs into a folder of its own, and packs that.
    pub(super) fn package(&mut self, options: &make::Options) {
        let top = &self.model().directories[0];
        let setting = options.value_of(STRIP_FILES).unwrap_or_else(|| self.model().strips_packages.clone());
        let staging = path::join(&top.binary, "_CPack_Packages");
        let options = make::Options {
            assignments: vec![format!("DESTDIR={staging}").as_str().into()],
            ..options.clone()
        };
        let strips = truth(&setting) == Some(true);
        self.install(&options, strips.then(|| Text::join([&STRIP_FILES.into(), &setting], "=")));
        self.evaluator.let_escape(&staging);
    }

    pub(super) fn install(&mut self, options: &make::Options, strip_option: Option<Text>) {
        let model = self.model();
        let strip_option = strip_option.filter(|_| {
            let program = model.directories[0].variable("CMAKE_STRIP");
            program.known().is_none_or(|program| program.contains("strip"))
        });
        let prefix = options
            .value_of("PREFIX")
            .unwrap_or_else(|| model.directories[0].variable("CMAKE_INSTALL_PREFIX"));
        let staging = options
            .value_of("DESTDIR")
            .or(self.command.env.get("DESTDIR").cloned())
            .map_or(String::new(), |folder| self.command.path(&folder));
        for (index, folder) in
            model.installs.iter().filter_map(|(name, folder)| Some((model.find(name)?, folder)))
        {
            let output = self.output(index);
            let Some(id) = self.evaluator.product_at(&output) else { continue };
            self.evaluator.ledger.fate(id).chosen |= !self.evaluator.ledger.products[id].made.silent;
            let folder = if model.targets[index].kind == Kind::Executable || folder.as_str().contains("lib") {
                folder.first_choice()
            } else {
                "lib".into()
            };
            let installed = format!(
                "{staging}{}",
                path::join(&path::join(&self.command.path(&prefix), folder.as_str()), path::name(&output))
            );
            files::copy(self.evaluator, self.command, &output, &installed);
            if let Some(option) = &strip_option {
                binutils::alter(
                    self.evaluator,
                    self.command,
                    &installed,
                    &installed,
                    binutils::strip_on_install(self.command, option, &installed),
                );
            }
        }
    }
}
