//! The toolchain file, and the platform that a build is set up for.

use super::CMake;
use crate::eval::machine::Target;
use crate::roots::is_for_another_platform;
use crate::source::{Text, path};
use crate::tools::cc;

/// Their toolchain files only tell where their packages are.
const PACKAGE_MANAGERS: &[&str] = &["vcpkg", "conan"];

impl CMake<'_, '_> {
    pub(super) fn load_toolchain(&mut self) {
        let Some(file) = self.toolchain_file() else { return };
        if self.name_of_unseen_toolchain().is_some_and(|name| is_for_another_platform(&name)) {
            return self.set("CMAKE_SYSTEM_NAME", "Generic".into());
        }
        self.include(&file, PACKAGE_MANAGERS.iter().any(|tool| file.as_str().contains(tool)));
    }

    fn toolchain_file(&mut self) -> Option<Text> {
        let named = self.get("CMAKE_TOOLCHAIN_FILE").or(self.env.get("CMAKE_TOOLCHAIN_FILE").cloned());
        named.filter(|file| !file.is_empty())
    }

    /// A kit such as Android's brings its own file, of which only the name is in sight.
    fn name_of_unseen_toolchain(&mut self) -> Option<String> {
        let file = self.toolchain_file()?;
        let is_seen = self.evaluator.find(&self.in_source(&file)).is_here();
        (!is_seen).then(|| path::name(file.as_str()).to_lowercase())
    }

    pub(super) fn is_for_linux(&mut self) -> bool {
        self.get("CMAKE_SYSTEM_NAME")
            .is_none_or(|system| system.known().is_none_or(|system| system == "Linux"))
    }

    /// The platform that the name of the system, the compiler or the toolchain file asks for, if any does.
    pub(super) fn cross_target(&mut self) -> Option<Target> {
        if !self.is_for_linux() {
            return Some(Target::NotLinux);
        }
        let mut of_compiler = |suffix: &str| {
            ["C", "CXX"].iter().find_map(|language| self.get(&format!("CMAKE_{language}_COMPILER{suffix}")))
        };
        let by_triple = of_compiler("_TARGET").and_then(|triple| Target::of_triple(triple.as_str()));
        by_triple
            .or_else(|| cc::target_of(path::name(of_compiler("")?.as_str())))
            .or_else(|| Target::named_in(&self.name_of_unseen_toolchain()?))
    }
}
