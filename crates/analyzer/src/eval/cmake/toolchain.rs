//! The toolchain file, and the platform that a build is set up for.

use super::CMake;
use crate::eval::machine::Target;
use crate::roots::is_for_another_platform;
use crate::source::path;
use crate::tools::cc;

/// Their toolchain files only tell where their packages are.
const PACKAGE_MANAGERS: &[&str] = &["vcpkg", "conan"];

impl CMake<'_, '_> {
    pub(super) fn load_toolchain(&mut self) {
        let named = self.get("CMAKE_TOOLCHAIN_FILE").or(self.env.get("CMAKE_TOOLCHAIN_FILE").cloned());
        let Some(file) = named.filter(|file| !file.is_empty()) else { return };
        // A kit such as Android's brings its own file, of which only the name is in sight.
        if is_for_another_platform(&path::name(file.as_str()).to_lowercase())
            && !self.evaluator.find(&self.in_source(&file)).is_here()
        {
            return self.set("CMAKE_SYSTEM_NAME", "Generic".into());
        }
        self.include(&file, PACKAGE_MANAGERS.iter().any(|tool| file.as_str().contains(tool)));
    }

    pub(super) fn is_for_linux(&mut self) -> bool {
        self.get("CMAKE_SYSTEM_NAME")
            .is_some_and(|system| system.known().is_none_or(|system| system == "Linux"))
    }

    /// The platform that the system's or the compiler's name asks for, if either does.
    pub(super) fn cross_target(&mut self) -> Option<Target> {
        if !self.is_for_linux() {
            return Some(Target::NotLinux);
        }
        let compiler = self.get("CMAKE_C_COMPILER").or_else(|| self.get("CMAKE_CXX_COMPILER"))?;
        cc::target_of(path::name(compiler.as_str()))
    }
}
