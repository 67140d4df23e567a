//! Version numbers in tags and package names.

/// The major number that a text starts with, and the minor one if it follows.
pub(super) fn leading(text: &str) -> Option<(u32, Option<u32>)> {
    let (major, rest) = number(text)?;
    Some((major, rest.strip_prefix('.').and_then(number).map(|(minor, _)| minor)))
}

fn number(text: &str) -> Option<(u32, &str)> {
    let rest = text.trim_start_matches(|digit: char| digit.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}
