//! Reads a target's attributes, with each `select` resolved for Linux and this build's options.

use super::value::Value;
use super::{Bazel, Target};
use crate::eval::Interpreter;
use crate::eval::machine::Target as Processor;
use crate::source::{Gap, Text};

const OTHER_SYSTEMS: &[&str] = &[
    "android",
    "apple",
    "darwin",
    "emscripten",
    "freebsd",
    "fuchsia",
    "ios",
    "macos",
    "msvc",
    "none",
    "openbsd",
    "osx",
    "qnx",
    "wasi",
    "wasm",
    "windows",
];

impl Bazel<'_, '_> {
    /// The strings of an attribute.
    pub(super) fn attribute(&mut self, target: &Target, name: &str) -> Vec<Text> {
        let mut strings = Vec::new();
        target.value(name).into_iter().for_each(|value| self.flatten(value, target, &mut strings));
        strings
    }

    fn flatten(&mut self, value: &Value, target: &Target, strings: &mut Vec<Text>) {
        self.nested(|bazel| match value {
            Value::None => {}
            Value::List(_) => value.items().iter().for_each(|item| bazel.flatten(item, target, strings)),
            Value::Sum(parts) => parts.iter().for_each(|part| bazel.flatten(part, target, strings)),
            Value::Select(branches) => strings.extend(bazel.select(branches, target)),
            Value::Foreign(name) => strings.push(Text::unknown(Gap::flags(
                Some(target.at),
                format!("`{name}`, which comes from another repository"),
            ))),
            _ => strings.push(value.text()),
        });
    }

    fn select(&mut self, branches: &[(Value, Value)], target: &Target) -> Vec<Text> {
        let (mut default, mut undecided) = (&Value::None, None);
        let strings = |bazel: &mut Self, value: &Value| {
            let mut strings = Vec::new();
            bazel.flatten(value, target, &mut strings);
            strings
        };
        for (key, value) in branches {
            for label in if matches!(key, Value::List(_)) { key.items() } else { vec![key.clone()] }
                .iter()
                .map(Value::text)
            {
                match self.holds(label.as_str(), &target.package) {
                    _ if label == *"//conditions:default" => default = value,
                    Some(true) => return strings(self, value),
                    Some(false) => {}
                    None => undecided = undecided.or(Some((label.span(), value))),
                }
            }
        }
        let otherwise = strings(self, default);
        let Some((at, value)) = undecided else { return otherwise };
        Text::either(&Gap::condition(at), &Text::join(strings(self, value), " "), &Text::join(otherwise, " "))
            .words()
            .collect()
    }

    /// Whether a `config_setting` or a constraint matches.
    pub(super) fn holds(&mut self, label: &str, package: &str) -> Option<bool> {
        let Some(setting) = self.target(label, package) else { return self.holds_by_name(label) };
        self.nested(|bazel| {
            let mut labels = |name: &str| -> Vec<Option<bool>> {
                bazel
                    .attribute(&setting, name)
                    .iter()
                    .map(|label| bazel.holds(label.as_str(), &setting.package))
                    .collect()
            };
            let (any, mut all) =
                (labels("match_any"), ["constraint_values", "match_all", "actual"].map(&mut labels).concat());
            all.extend((!any.is_empty()).then(|| {
                if any.contains(&Some(true)) { Some(true) } else { (!any.contains(&None)).then_some(false) }
            }));
            for attribute in ["values", "define_values", "flag_values"] {
                for (name, wanted) in setting.value(attribute).map(Value::pairs).unwrap_or_default() {
                    all.push(bazel.option_is(
                        attribute,
                        name.text().as_str(),
                        wanted.text().as_str(),
                        &setting.package,
                    ));
                }
            }
            if all.contains(&Some(false)) || all.is_empty() {
                Some(false)
            } else {
                (!all.contains(&None)).then_some(true)
            }
        })?
    }

    fn option_is(&mut self, attribute: &str, name: &str, wanted: &str, package: &str) -> Option<bool> {
        let short = name.rsplit(':').next().unwrap_or(name);
        Some(match (attribute, short) {
            ("define_values", _) => {
                self.options.all("define").any(|given| *given == *format!("{name}={wanted}"))
            }
            (_, "compilation_mode") => self.options.mode() == wanted,
            (_, "cpu") => return self.holds_by_name(&wanted.replace("k8", "x86_64")).or(Some(false)),
            (_, "compiler") => wanted == "gcc",
            _ if self.options.all(short).next().is_some() => {
                self.options.all(short).any(|given| given.as_str().eq_ignore_ascii_case(wanted))
            }
            ("flag_values", _) => {
                let default = self.target(name, package)?.value("build_setting_default")?.text();
                default.as_str().eq_ignore_ascii_case(wanted)
            }
            _ => false,
        })
    }

    /// A condition from another repository says in its name what it is about.
    fn holds_by_name(&mut self, label: &str) -> Option<bool> {
        let name = label.rsplit([':', '/']).next().unwrap_or(label);
        let processor =
            Processor::of_processor(name.trim_start_matches("linux_").trim_start_matches("linux-"));
        match processor {
            _ if OTHER_SYSTEMS.iter().any(|system| name.contains(system)) || name.starts_with("clang") => {
                Some(false)
            }
            Some(judged @ Processor::Judged(_)) => Some(self.evaluator.machine.look() == judged),
            Some(_) => Some(false),
            None => matches!(name, "linux" | "gcc" | "unix").then_some(true),
        }
    }
}
