//! The flags that come before all others: those of Bazel's own C++ toolchain, or of the project's.

use std::rc::Rc;

use super::{Bazel, Target};
use crate::source::{Gap, Text};

/// What the toolchain that Bazel configures by itself passes in each mode.
const DEFAULT_FLAGS: &[(&str, &str)] = &[
    ("opt", "-fno-omit-frame-pointer -g0 -O2 -DNDEBUG"),
    ("dbg", "-fno-omit-frame-pointer -g"),
    ("fastbuild", "-fno-omit-frame-pointer"),
];
/// Parts of a repository's name that mark it as a C++ toolchain.
const SIGNS: &[&str] = &["llvm", "clang", "gcc", "zig", "cc_toolchain", "cc-toolchain", "_cc", "cpp", "/cc:"];

impl Bazel<'_, '_> {
    pub(super) fn toolchain_flags(&mut self) -> Vec<Text> {
        let unseen = |label: &Text| {
            vec![Text::unknown(Gap::flags(label.span(), format!("the flags of the toolchain `{label}`")))]
        };
        let given = self
            .options
            .all("extra_toolchains")
            .flat_map(|labels| labels.split(','))
            .chain(self.options.all("crosstool_top").cloned());
        let labels: Vec<Text> = given
            .chain(self.toolchains.iter().cloned())
            .filter(|label| !label.as_str().contains("local_config"))
            .collect();
        for label in labels {
            if Self::resolve(label.as_str(), "").is_none() {
                if SIGNS.iter().any(|sign| label.as_str().contains(sign))
                    || self.options.last("crosstool_top") == Some(label.as_str())
                {
                    return unseen(&label);
                }
                continue;
            }
            if let Some(config) =
                self.matching(label.as_str()).into_iter().find_map(|target| self.config_of(target))
            {
                let by_mode = format!("{}_compile_flags", self.options.mode());
                let shows_flags = config.value("compile_flags").or(config.value(&by_mode)).is_some();
                return if shows_flags {
                    ["compile_flags", &by_mode, "unfiltered_compile_flags"]
                        .map(|name| self.attribute(&config, name))
                        .concat()
                } else {
                    unseen(&label)
                };
            }
        }
        DEFAULT_FLAGS
            .iter()
            .find(|(mode, _)| *mode == self.options.mode())
            .iter()
            .flat_map(|(_, flags)| flags.split(' '))
            .map(Text::from)
            .collect()
    }

    /// The configuration behind a `toolchain` or `cc_toolchain_suite` that is for C++ on this platform.
    fn config_of(&mut self, declared: Rc<Target>) -> Option<Rc<Target>> {
        let constraints = self.attribute(&declared, "target_compatible_with");
        if constraints.iter().any(|label| self.holds(label.as_str(), &declared.package) == Some(false)) {
            return None;
        }
        let in_suite = declared
            .value("toolchains")
            .map(|suite| suite.pairs())
            .unwrap_or_default()
            .into_iter()
            .find(|(cpu, _)| cpu.text().as_str().starts_with("k8"));
        let label = in_suite
            .map(|(_, label)| label.text())
            .or_else(|| self.attribute(&declared, "toolchain").pop())?;
        let toolchain = self
            .target(label.as_str(), &declared.package)
            .filter(|toolchain| toolchain.kind == "cc_toolchain")?;
        let config = self.attribute(&toolchain, "toolchain_config").pop();
        config.and_then(|config| self.target(config.as_str(), &toolchain.package)).or(Some(toolchain))
    }
}
