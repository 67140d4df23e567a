//! The manual's page for each rule.

const PAGES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/pages.rs"));

pub fn page(rule: &str) -> &'static str {
    PAGES.iter().find(|(name, _)| *name == rule).map_or("", |(_, page)| page)
}

/// The line under the title.
pub fn summary(rule: &str) -> &'static str {
    page(rule).lines().nth(2).unwrap_or_default()
}
