//! The policies that decide what `option` and `set(… CACHE …)` do to a normal variable.

use super::CMake;
use crate::source::Text;

const POLICY_VERSION: &str = "__policy_version";
/// They are kept in variables, which gives them a directory's scope.
const VARIABLES: [&str; 3] = [POLICY_VERSION, "__CMP0077", "__CMP0126"];

pub(super) type Policies = [Option<Text>; 3];

impl CMake<'_, '_> {
    pub(super) fn policy_command(&mut self, args: &[Text]) {
        match (args.first().map_or("", Text::as_str), args) {
            ("GET", [_, _, output, ..]) => self.set(output.as_str(), self.unknown("cmake_policy", [])),
            ("SET", [_, policy, behaviour]) => self.set(&format!("__{policy}"), behaviour.clone()),
            ("VERSION", [_, range, ..]) => {
                self.set(POLICY_VERSION, range.sub(range.as_str().rsplit("...").next().unwrap_or_default()))
            }
            ("PUSH", _) => self.pushed_policies.push(self.policies()),
            ("POP", _) => {
                if let Some(policies) = self.pushed_policies.pop() {
                    self.restore_policies(policies);
                }
            }
            _ => {}
        }
    }

    pub(super) fn policies(&self) -> Policies {
        VARIABLES.map(|name| self.variables.normal(name).cloned())
    }

    pub(super) fn restore_policies(&mut self, policies: Policies) {
        VARIABLES.into_iter().zip(policies).for_each(|(name, value)| self.variables.set(name, value));
    }

    /// Whether a policy from that version has its new behaviour, if the project tells.
    pub(super) fn has_policy(&mut self, policy: &str, since: &str) -> Option<bool> {
        if let Some(chosen) = self.get(&format!("__{policy}")) {
            return Some(chosen == *"NEW");
        }
        let version = self.get(POLICY_VERSION)?;
        let is_new = super::conditions::compare("VERSION_GREATER_EQUAL", &version, &since.into())?;
        Some(is_new || self.value(&format!("CMAKE_POLICY_DEFAULT_{policy}")) == *"NEW")
    }
}
