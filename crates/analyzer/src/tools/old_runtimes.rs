//! Releases of Java and Node that refuse to start with the flag that a fix adds.

use super::version::leading;
use crate::eval::Evaluator;
use crate::facts::{Launch, Outcome, Runtime};

/// The first release that takes the flag everywhere, as major and minor.
const FIRST_NODE: (u32, u32) = (12, 13);
const FIRST_JAVA: u32 = 8;
const OLD_NODE_NAMES: &[&str] = &["argon", "boron", "carbon", "dubnium"];
/// What precedes the version where a script installs one.
const NODE_INSTALLS: &[&str] = &["nodesource.com/setup_", "nvm install ", "nvm install v"];
const JAVA_INSTALLS: &[&str] = &["openjdk-", "java-1.", "oracle-java"];
const JAVA_IMAGES: &[&str] = &["java", "openjdk", "azul/zulu-openjdk*"];
/// Images that hold such a Java under all of their tags.
const ONLY_OLD_JAVA: &[&str] = &["wurstmeister/zookeeper"];

/// Leaves the finding with no fix, if the image's tag or all that it installs is such a release.
pub(crate) fn withhold_fix(evaluator: &Evaluator, launch: &mut Launch) {
    let (Some(image), Some(loss)) = (&evaluator.image, launch.profiling.loss()) else { return };
    let [dockerfile, script] = [image.at, launch.command.at].map(|at| evaluator.project.file(at.file));
    let own_stages = dockerfile.content().get(image.at.range().start..).unwrap_or_default();
    let installs_only_old = |signs: &[&str], is_old: fn(&str) -> Option<bool>| {
        let texts = std::iter::once(own_stages).chain((script.id != dockerfile.id).then(|| script.body()));
        let code = texts.flat_map(str::lines).filter(|line| !line.trim_start().starts_with('#'));
        let after_signs = code.flat_map(|line| signs.iter().flat_map(|sign| line.split(sign).skip(1)));
        image.is_bare() && after_signs.filter_map(is_old).min() == Some(true)
    };
    // A private image's tag is its own version.
    let public_tag =
        |name: &str| image.tag_of(name).filter(|_| !image.may_set_options() || name.contains('/'));
    let is_old = if launch.runtime == Runtime::Node {
        let is_old_tag = |tag: &str| {
            is_old_node(tag) == Some(true) || OLD_NODE_NAMES.iter().any(|name| tag.starts_with(name))
        };
        ["node", "mhart/alpine-node"].iter().filter_map(|name| public_tag(name)).any(is_old_tag)
            || installs_only_old(NODE_INSTALLS, is_old_node)
    } else {
        // As in `tomcat:7-jre7`.
        let variants = image.tag_of("*").into_iter().flat_map(|tag| tag.split('-'));
        let named = variants.filter_map(|part| part.strip_prefix("jre").or(part.strip_prefix("jdk")));
        let mut versions = JAVA_IMAGES.iter().filter_map(|name| public_tag(name)).chain(named);
        versions.any(|version| is_old_java(version) == Some(true))
            || ONLY_OLD_JAVA.iter().any(|name| image.tag_of(name).is_some())
            || installs_only_old(JAVA_INSTALLS, is_old_java)
    };
    if is_old {
        launch.profiling = Outcome::lost(loss.at, loss.cause.clone(), Vec::new(), loss.dead_flag.clone());
    }
}

/// A major version alone stands for its latest release.
fn is_old_node(version: &str) -> Option<bool> {
    leading(version).map(|(major, minor)| (major, minor.unwrap_or(u32::MAX)) < FIRST_NODE)
}

fn is_old_java(version: &str) -> Option<bool> {
    Some(leading(version.strip_prefix("1.").unwrap_or(version))?.0 < FIRST_JAVA)
}
