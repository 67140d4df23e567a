//! Paths as `/`-separated strings. They name files in images and in the project, never on the host.

/// In a short string, a set is found sooner than a single character.
const SLASH: [char; 1] = ['/'];
const USUAL_BYTES: usize = 256;
const USUAL_DEPTH: usize = 32;
/// Linux's `PATH_MAX`.
const MAX_BYTES: usize = 4096;

/// Resolves `path` against `base`, folding `.` and `..`.
pub(crate) fn join(base: &str, path: &str) -> String {
    let (base, absolute) = if path.starts_with('/') { ("", true) } else { (base, base.starts_with('/')) };
    let mut joined = String::with_capacity(base.len() + path.len() + 2);
    let (settled, open) = if is_plain(base) { (base, "") } else { ("", base) };
    joined.push_str(settled);
    let path = path.strip_prefix("./").filter(|rest| !rest.starts_with('/')).unwrap_or(path);
    if open.is_empty() && is_plain(path) {
        joined.push_str(if base.is_empty() || path.is_empty() { "" } else { "/" });
        joined.push_str(path);
        return joined;
    }
    for part in open.split(SLASH).chain(path.split(SLASH)) {
        match part {
            "" | "." => {}
            ".." if absolute || !matches!(name(&joined), "" | "..") => {
                joined.truncate(last_slash(&joined).unwrap_or(0));
            }
            _ => {
                if absolute || !joined.is_empty() {
                    joined.push('/');
                }
                joined.push_str(part);
            }
        }
    }
    if absolute && joined.is_empty() { "/".to_owned() } else { joined }
}

/// Whether a path has nothing to fold. A hidden name counts as something, which only costs time.
fn is_plain(path: &str) -> bool {
    let bytes = path.as_bytes();
    let [first, later @ ..] = bytes else { return true };
    let folds = |(byte, next): (&u8, &u8)| (*byte == b'/') & matches!(next, b'/' | b'.');
    *first != b'.'
        && !path.ends_with('/')
        && !bytes.iter().zip(later).fold(false, |any, pair| any | folds(pair))
}

pub(crate) fn parent(path: &str) -> &str {
    match last_slash(path) {
        Some(0) => "/",
        Some(at) => &path[..at],
        None => "",
    }
}

/// The first name in a relative path.
pub(crate) fn first(path: &str) -> &str {
    path.split(SLASH).next().unwrap_or_default()
}

pub(crate) fn name(path: &str) -> &str {
    last_slash(path).map_or(path, |at| &path[at + 1..])
}

fn last_slash(path: &str) -> Option<usize> {
    path.bytes().rposition(|byte| byte == b'/')
}

pub(crate) fn extension(path: &str) -> &str {
    last_dot(path).map_or("", |at| &path[at + 1..])
}

pub(crate) fn stem(path: &str) -> &str {
    let name = name(path);
    last_dot(name).map_or(name, |at| &name[..at])
}

fn last_dot(path: &str) -> Option<usize> {
    path.bytes().rposition(|byte| matches!(byte, b'.' | b'/')).filter(|&at| path.as_bytes()[at] == b'.')
}

/// The rest of `path` below `folder`; empty if they are the same.
pub(crate) fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    // Most paths that are not below it fail this, which is quicker than a comparison.
    if folder.len() > 1 && path.as_bytes().get(folder.len()).is_some_and(|next| *next != b'/') {
        return None;
    }
    match (folder, path.strip_prefix(folder)?) {
        ("" | "/", rest) | (_, rest @ "") => Some(rest),
        (_, rest) => rest.strip_prefix('/'),
    }
}

/// The way from a folder to a path; empty if they are the same.
pub(crate) fn relative(folder: &str, path: &str) -> String {
    let shared = ancestors(folder).enumerate().find_map(|(steps, above)| Some((steps, below(above, path)?)));
    let (steps, rest) = shared.unwrap_or((0, path));
    let parts = std::iter::repeat_n("..", steps).chain(Some(rest).filter(|rest| !rest.is_empty()));
    parts.collect::<Vec<_>>().join("/")
}

/// The path itself, then each folder above it, without those that are too long for Linux to open.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |&path| (!matches!(path, "" | "/")).then(|| parent(path)))
        .skip_while(|path| path.len() > MAX_BYTES)
}

/// What working with an unusually long or deep path adds to the step count. Tools search every folder above a path, so
/// the work grows with its length times its depth.
pub(crate) fn extra_steps(path: &str) -> usize {
    if path.len() <= 2 * USUAL_DEPTH {
        return 0;
    }
    let depth = memchr::memchr_iter(b'/', path.as_bytes()).count().min(MAX_BYTES);
    (1 + path.len() / USUAL_BYTES) * (1 + depth.saturating_sub(USUAL_DEPTH)) - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_fold_dots() {
        assert_eq!(join("/a/b", "../c/./d/"), "/a/c/d");
        assert_eq!(join("/a", "../../.."), "/");
        assert_eq!(join("a", "/b"), "/b");
        assert_eq!(join("a", ".."), "");
        assert_eq!(join("a", ".//b"), "a/b");
        assert_eq!(join("/", "./b"), "/b");
        assert_eq!(join("a", "../../../b"), "../../b");
    }

    #[test]
    fn a_relative_way_goes_up_to_the_shared_folder() {
        assert_eq!(relative("/a/b", "/a/b"), "");
        assert_eq!(relative("/a/b", "/a/b/c"), "c");
        assert_eq!(relative("/a/b", "/a/bc"), "../bc");
        assert_eq!(relative("/a/b", "/"), "../..");
    }

    #[test]
    fn below_respects_whole_names() {
        assert_eq!(below("/a", "/a/b"), Some("b"));
        assert_eq!(below("/a", "/ab"), None);
        assert_eq!(below("/", "/a"), Some("a"));
        assert_eq!(below("", "a"), Some("a"));
    }
}
