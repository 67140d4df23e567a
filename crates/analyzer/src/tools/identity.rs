//! What a project says that it is called, which tells its own clones and images from those of others.

use crate::source::{Project, SourceFile, path};
use crate::syntax::{cmake, go, json, toml};

const READMES: &[&str] = &["README.md", "README.rst", "README"];
/// What follows a repository's address in that of a workflow's badge.
const BADGES: &[&str] = &["/actions/workflows/", "/workflows/"];
const COMPILED: &[&str] = &["c", "cc", "cpp", "cxx", "go", "java", "rs"];
/// Finds a project's name or address in a file.
type NameReader = fn(&SourceFile) -> Option<String>;
/// The files that tell what a project's repository is called.
const OWN_NAMES: &[(&str, NameReader)] = &[
    ("Cargo.toml", |file| {
        let manifest = &file.parsed(toml::parse).root;
        let keys: [&[&str]; 3] =
            [&["package", "repository"], &["workspace", "package", "repository"], &["package", "name"]];
        keys.into_iter().find_map(|keys| Some(manifest.get(keys)?.text()?.as_str().to_owned()))
    }),
    ("go.mod", |file| go::module_path(file.body()).map(str::to_owned)),
    ("CMakeLists.txt", |file| {
        file.parsed(cmake::parse).body.iter().find_map(|node| match node {
            cmake::Node::Call(call) if call.name == "project" => {
                Some(call.arguments.first()?.text.as_str().to_owned())
            }
            _ => None,
        })
    }),
    ("configure.ac", |file| {
        let name = file.content().split_once("AC_INIT(")?.1.split([',', ')']).next()?;
        Some(name.trim().trim_matches(['[', ']']).to_owned())
    }),
    ("package.json", |file| {
        let manifest = &file.parsed(json::parse).value;
        let address = manifest.get("repository").and_then(|given| given.get("url").unwrap_or(given).text());
        let written = address.filter(|address| !address.is_empty()).or(manifest.get("name")?.text())?;
        // A scope is the owner.
        written.as_str().trim_start_matches('@').split('#').next().map(str::to_owned)
    }),
    ("pom.xml", |file| {
        let (before, rest) = file.content().split_once("<parent>").unwrap_or((file.content(), ""));
        let mut own = [before, rest.split_once("</parent>").map_or("", |(_, after)| after)].into_iter();
        own.find_map(|part| Some(part.split_once("<artifactId>")?.1.split_once('<')?.0.trim().to_owned()))
    }),
    ("debian/control", |file| {
        Some(file.content().lines().find_map(|line| line.strip_prefix("Vcs-Browser:"))?.trim().to_owned())
    }),
    ("settings.gradle", gradle_name),
    ("settings.gradle.kts", gradle_name),
];

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    /// Names and addresses.
    names: Vec<String>,
    /// In lower case.
    readme: String,
    has_code: bool,
}

impl Identity {
    pub fn files() -> impl Iterator<Item = &'static str> {
        OWN_NAMES.iter().map(|(file, _)| *file).chain(READMES.iter().copied())
    }

    pub fn of(project: &Project) -> Self {
        let readme = READMES.iter().find_map(|name| project.open(name));
        Self {
            names: OWN_NAMES.iter().filter_map(|&(file, read)| read(&*project.open(file)?)).collect(),
            readme: readme.map(|readme| readme.content().to_lowercase()).unwrap_or_default(),
            has_code: project.paths().iter().any(|file| COMPILED.contains(&path::extension(file))),
        }
    }

    fn names_like(&self, name: &str) -> impl Iterator<Item = &String> {
        self.names.iter().filter(move |own| repository_name(own).eq_ignore_ascii_case(name))
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.names_like(name).next().is_some()
    }

    pub fn may_be_called(&self, word: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|own| own.to_lowercase().contains(word))
    }

    /// Others have a `server` too, so a manifest or the README must also name the owner. A badge of its CI is enough.
    pub fn is_at(&self, address: &str) -> bool {
        let Some(wanted) = owner_and_name(address) else { return false };
        let first_badge = BADGES.iter().filter_map(|badge| self.readme.find(badge)).min();
        let is_it = |own: &String| {
            owner_and_name(own).map_or_else(|| self.readme.contains(&wanted), |own| own == wanted)
        };
        // A project that only packages another may show that one's badge.
        self.has_code
            && first_badge.is_some_and(|at| self.readme[..at].ends_with(&format!("github.com/{wanted}")))
            || self.names_like(repository_name(address)).any(is_it)
    }
}

fn gradle_name(file: &SourceFile) -> Option<String> {
    let line = file.content().lines().find(|line| line.starts_with("rootProject.name"))?;
    line.split(['"', '\'']).nth(1).map(str::to_owned)
}

pub(crate) fn repository_name(address: &str) -> &str {
    path::name(address.trim().trim_end_matches('/')).trim_end_matches(".git")
}

/// The last two parts of an address, such as `team/relay`, in lower case.
fn owner_and_name(address: &str) -> Option<String> {
    let mut parts = address.trim().trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
    let (name, owner) = (parts.next()?, parts.next()?);
    Some(format!("{owner}/{name}").to_lowercase())
}
