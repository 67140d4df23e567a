//! Paths as `/`-separated strings. They name files in images and in the project, never on the host.

/// Resolves `path` against `base`, folding `.` and `..`.
pub(crate) fn join(base: &str, path: &str) -> String {
    let (base, absolute) = if path.starts_with('/') { ("", true) } else { (base, base.starts_with('/')) };
    let mut joined = String::with_capacity(base.len() + path.len() + 2);
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if absolute || !matches!(name(&joined), "" | "..") => {
                joined.truncate(joined.rfind('/').unwrap_or(0));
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

pub(crate) fn parent(path: &str) -> &str {
    match path.rfind('/') {
        Some(0) => "/",
        Some(at) => &path[..at],
        None => "",
    }
}

pub(crate) fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub(crate) fn stem(path: &str) -> &str {
    let name = name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The rest of `path` below `folder`; empty if they are the same.
pub(crate) fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match (folder, path.strip_prefix(folder)?) {
        ("" | "/", rest) | (_, rest @ "") => Some(rest),
        (_, rest) => rest.strip_prefix('/'),
    }
}

/// The path itself, then each folder above it.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |&path| (!matches!(path, "" | "/")).then(|| parent(path)))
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
        assert_eq!(join("a", "../../../b"), "../../b");
    }

    #[test]
    fn below_respects_whole_names() {
        assert_eq!(below("/a", "/a/b"), Some("b"));
        assert_eq!(below("/a", "/ab"), None);
        assert_eq!(below("/", "/a"), Some("a"));
        assert_eq!(below("", "a"), Some("a"));
    }
}
