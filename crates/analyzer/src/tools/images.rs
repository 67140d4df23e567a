//! What an image's name tells about its libc and about what it starts.

use std::sync::OnceLock;

use crate::eval::Env;
use crate::eval::machine::Target;
use crate::facts::{Musl, Runtime};
use crate::source::{Span, Text, path, pattern};

/// Images whose default tag is built on Alpine without saying so.
const ALPINE_BY_DEFAULT: &[&str] = &["bash", "docker", "traefik", "eclipse-mosquitto"];
/// Their Alpine variants bring glibc, and a runtime that is linked with it.
const WITH_ADDED_GLIBC: &[&str] = &["adoptopenjdk/openjdk*", "liberica-openj??-alpine"];
/// Builders on glibc whose compiler targets musl.
const MUSL_TOOLCHAINS: &[&str] = &["*muslrust", "*rust-musl-cross", "*rust-musl-builder", "*rust-musl"];

const OTHER_PROCESSORS: &[&str] =
    &["arm32v6", "arm32v7", "armhf", "armv6", "armv7", "mips64le", "ppc64le", "riscv64", "s390x"];

const ONLY_FOR_ARM32: &[&str] = &[
    "alpine-arm",
    "debian-arm",
    "ubuntu-arm",
    "*linux-arm",
    "*-armel",
    "*-armhf",
    "*-armv[67]",
    "armhf-*",
    "balenalib/armv7hf*",
    "balenalib/raspberry-pi*",
    "balenalib/raspberrypi3-[!6]*",
    "rpi-raspbian",
];
const CLUSTER_NODES: &[&str] = &["calico/node", "kindest/node"];

/// Systems and toolchains. They start nothing, and set no variable that holds a tool's flags.
const BARE: &[&str] = &[
    "almalinux",
    "alpine",
    "amazonlinux",
    "archlinux",
    "buildpack-deps",
    "cargo-chef",
    "centos",
    "debian",
    "fedora",
    "gcc",
    "golang",
    "opensuse/*",
    "oraclelinux",
    "rockylinux",
    "rust",
    "ubi",
    "ubi-minimal",
    "ubuntu",
];

/// Those of them that may come with a C compiler.
const TOOLCHAINS: &[&str] = &["buildpack-deps", "cargo-chef", "gcc", "golang", "rust"];

/// Official images that start neither a JVM nor Node, whatever their variables say.
const OTHER_SERVERS: &[&str] =
    &["caddy", "haproxy", "httpd", "mariadb", "memcached", "mysql", "nginx", "postgres", "rabbitmq", "redis"];

/// Further official images that builds start from. Any other name without an owner may be an image of the project's own.
const OTHER_OFFICIAL: &[&str] = &[
    "bash", "busybox", "clojure", "docker", "elixir", "erlang", "gradle", "haskell", "maven", "perl", "php",
    "python", "ruby", "scratch", "swift",
];

/// Who publishes the images in `KNOWN`. An image of the same name from someone else may set its launcher's variables.
const MAKERS: &[&str] = &[
    "apache",
    "bitnami",
    "bitnamilegacy",
    "chainguard",
    "confluentinc",
    "distroless",
    "elastic",
    "elasticsearch",
    "fabric8",
    "jboss",
    "keycloak",
    "library",
    "logstash",
    "opensearchproject",
    "ubi*",
    "wildfly",
];

/// The variables with which images name a folder of their tool.
const HOMES: &[(&str, &str, &str)] = &[
    ("golang", "GOPATH", "/go"),
    ("rust", "CARGO_HOME", "/usr/local/cargo"),
    ("tomcat", "CATALINA_HOME", "/usr/local/tomcat"),
];

/// The folders that servers' images put at the start of `PATH`.
const SEARCHED_FIRST: &[(&str, &str)] = &[
    ("cassandra", "/opt/cassandra/bin"),
    ("elasticsearch", "/usr/share/elasticsearch/bin"),
    ("jetty", "/usr/local/jetty/bin"),
    ("logstash", "/usr/share/logstash/bin"),
    ("solr", "/opt/solr/bin"),
    ("tomcat", "/usr/local/tomcat/bin"),
    ("tomee", "/usr/local/tomee/bin"),
];

struct Known {
    /// Patterns for the name without its registry; one with no slash matches the last part alone.
    names: &'static [&'static str],
    runtime: Runtime,
    entrypoint: &'static [&'static str],
    cmd: &'static [&'static str],
    folder: &'static str,
}

const fn jvm(
    names: &'static [&'static str],
    entrypoint: &'static [&'static str],
    cmd: &'static [&'static str],
    folder: &'static str,
) -> Known {
    Known { names, runtime: Runtime::Jvm, entrypoint, cmd, folder }
}

const KNOWN: &[Known] = &[
    jvm(&["distroless/java-base*"], &[], &[], "/"),
    jvm(&["distroless/java*"], &["/usr/bin/java", "-jar"], &[], "/"),
    jvm(&["chainguard/jre"], &["/usr/bin/java"], &[], "/app"),
    jvm(&["tomcat"], &[], &["catalina.sh", "run"], "/usr/local/tomcat"),
    jvm(&["tomee"], &[], &["catalina.sh", "run"], "/usr/local/tomee"),
    jvm(&["jetty"], &[], &["jetty.sh"], "/var/lib/jetty"),
    jvm(&["elasticsearch"], &[], &["elasticsearch"], "/usr/share/elasticsearch"),
    jvm(&["opensearch"], &[], &["opensearch"], "/usr/share/opensearch"),
    jvm(&["logstash"], &[], &["logstash"], "/usr/share/logstash"),
    jvm(&["keycloak"], &["/opt/keycloak/bin/kc.sh"], &[], "/"),
    jvm(&["cassandra"], &[], &["cassandra", "-f"], "/"),
    jvm(&["zookeeper"], &[], &["zkServer.sh", "start-foreground"], "/"),
    jvm(&["kafka", "cp-kafka"], &[], &["kafka-server-start.sh"], "/"),
    jvm(&["solr"], &[], &["solr-foreground"], "/opt/solr"),
    jvm(&["sonarqube"], &[], &["sonar.sh"], "/opt/sonarqube"),
    jvm(&["wildfly"], &[], &["standalone.sh"], "/opt/jboss"),
    jvm(&["ubi*/openjdk-*"], &[], &["/opt/jboss/container/java/run/run-java.sh"], "/home/default"),
    jvm(&["fabric8/java-*"], &[], &["/deployments/run-java.sh"], "/"),
    jvm(
        &[
            "eclipse-temurin",
            "openjdk",
            "openjdk*",
            "amazoncorretto",
            "java",
            "base-java",
            "java[-_]base",
            "jre",
            "jre[-0-9]*",
            "*-jre",
            "*-jre[-0-9]*",
            "jdk",
            "sapmachine",
            "zulu-openjdk*",
            "liberica-*",
            "adoptopenjdk*",
            "ibm-semeru-runtimes",
            "ibmjava",
            "jdk-community",
        ],
        &[],
        &[],
        "/",
    ),
    Known {
        names: &["distroless/nodejs*"],
        runtime: Runtime::Node,
        entrypoint: &["/nodejs/bin/node"],
        cmd: &[],
        folder: "/",
    },
    Known {
        names: &["chainguard/node"],
        runtime: Runtime::Node,
        entrypoint: &["/usr/bin/node"],
        cmd: &[],
        folder: "/app",
    },
    Known {
        names: &["node", "ubi*/nodejs-*", "alpine-node"],
        runtime: Runtime::Node,
        entrypoint: &[],
        cmd: &[],
        folder: "/",
    },
];

pub(crate) struct Image {
    /// As written, with its variables expanded.
    pub reference: String,
    pub at: Span,
    /// Set by a name such as `arm64v8/debian`.
    pub platform: Option<Target>,
    pub is_windows: bool,
    pub(super) has_old_assembler: OnceLock<bool>,
    name: String,
    tag: String,
    known: Option<&'static Known>,
}

impl Image {
    pub fn named(reference: &Text, at: Span) -> Self {
        let reference = reference.first_choice().to_string();
        let without_digest = reference.split('@').next().unwrap_or_default().to_lowercase();
        let (name, tag) = without_digest
            .rsplit_once(':')
            .filter(|(_, tag)| !tag.contains('/'))
            .unwrap_or((&without_digest, ""));
        let known = KNOWN.iter().find(|known| known.names.iter().any(|wanted| has_name(name, wanted)));
        let known = known.filter(|_| !is_cluster_node(name, tag));
        let by_processor = ["arm32v", "arm64v8/", "i386/", "ppc64le/", "s390x/", "riscv64/", "amd64/"]
            .iter()
            .any(|start| name.starts_with(start));
        let is_arm32 = ONLY_FOR_ARM32.iter().any(|wanted| has_name(name, wanted));
        let is_windows = ["windows", "nanoserver"].iter().any(|sign| without_digest.contains(sign));
        Self {
            platform: Target::of_processor(if is_arm32 { "armv7" } else { name })
                .filter(|_| by_processor || is_arm32),
            is_windows,
            has_old_assembler: OnceLock::new(),
            name: name.to_owned(),
            tag: tag.to_owned(),
            known,
            reference,
            at,
        }
    }

    /// The tag, if this is the official image of that name.
    pub fn tag_of(&self, name: &str) -> Option<&str> {
        has_name(&self.name, name).then_some(&self.tag)
    }

    pub fn is_named_for_other_processor(&self) -> bool {
        let mut words = [&self.name, &self.tag].into_iter().flat_map(|part| part.split(['/', '-', '_', '.']));
        words.any(|word| OTHER_PROCESSORS.contains(&word))
    }

    pub fn is_bare(&self) -> bool {
        BARE.iter().any(|wanted| has_name(&self.name, wanted))
    }

    pub fn runs_other_server(&self) -> bool {
        is_from_maker(&self.name) && OTHER_SERVERS.contains(&path::name(&self.name))
    }

    pub fn lacks_c_compiler(&self) -> bool {
        self.is_bare() && !TOOLCHAINS.iter().any(|wanted| has_name(&self.name, wanted))
            || has_name(&self.name, "golang") && self.musl().is_some()
    }

    /// Someone's own builder may bring flags in its variables. The official images do not.
    pub fn may_set_flags(&self) -> bool {
        let name = self.official_name();
        let is_official =
            self.known.is_some() || OTHER_SERVERS.contains(&name) || OTHER_OFFICIAL.contains(&name);
        !self.is_bare() && (name.contains('/') || !is_official)
    }

    /// Whether its variables may hold options for a runtime, such as a heap size.
    pub fn may_set_options(&self) -> bool {
        !(self.is_bare() || self.known.is_some() && is_from_maker(&self.name))
    }

    pub fn runtime(&self) -> Option<Runtime> {
        // A tag that names a JDK may be for a builder of anything.
        let has_jre = self.tag.split(['-', '_']).any(|part| part.trim_end_matches(char::is_numeric) == "jre");
        self.known.map(|known| known.runtime).or(has_jre.then_some(Runtime::Jvm))
    }

    /// OpenJ9 keeps Java frames on a stack of its own, and ignores the flag.
    pub fn has_openj9(&self) -> bool {
        self.tag.contains("openj9")
            || ["ibm-semeru-runtimes", "ibmjava", "*openj9*"]
                .iter()
                .any(|wanted| has_name(&self.name, wanted))
    }

    pub fn entrypoint(&self) -> &'static [&'static str] {
        self.known
            .map(|known| known.entrypoint)
            .or_else(|| super::agents::entrypoint(|wanted| has_name(&self.name, wanted)))
            .unwrap_or_default()
    }

    pub fn cmd(&self) -> &'static [&'static str] {
        self.known.map_or(&[], |known| known.cmd)
    }

    pub fn folder(&self) -> &'static str {
        match self.known {
            Some(known) => known.folder,
            None if has_name(&self.name, "golang") => "/go",
            None => "/",
        }
    }

    pub fn env(&self) -> Env {
        let mut env = Env::standard();
        for (_, variable, home) in HOMES.iter().filter(|(name, ..)| has_name(&self.name, name)) {
            env.set(variable, (*home).into());
        }
        for (_, folder) in SEARCHED_FIRST.iter().filter(|(name, _)| has_name(&self.name, name)) {
            let usual = env.get("PATH").map_or("", Text::as_str);
            env.set("PATH", format!("{folder}:{usual}").as_str().into());
        }
        env
    }

    /// Set if the image's own libc is musl.
    pub fn musl(&self) -> Option<Musl> {
        let last = path::name(&self.name);
        let says = |text: &str| {
            text.split(['-', '_', '.']).any(|part| {
                part.trim_end_matches(|last: char| last.is_ascii_digit()) == "alpine"
                    || matches!(part, "musl" | "musllinux")
            })
        };
        let by_default = ALPINE_BY_DEFAULT.contains(&self.official_name()) && !self.tag.contains("bookworm");
        let is_musl = (says(last) || says(&self.tag) || by_default || self.name.starts_with("alpine/"))
            && !self.reference.contains("glibc")
            && !WITH_ADDED_GLIBC.iter().any(|wanted| has_name(&self.name, wanted));
        (is_musl && !self.targets_musl()).then(|| self.as_musl())
    }

    /// An official image that only a digest names is Alpine if it has `apk`. Others may be Wolfi, which is on glibc.
    pub fn musl_by_apk(&self) -> Option<Musl> {
        (self.tag.is_empty() && self.reference.contains('@') && !self.official_name().contains('/'))
            .then(|| self.as_musl())
    }

    fn official_name(&self) -> &str {
        self.name.trim_start_matches("docker.io/").trim_start_matches("library/")
    }

    /// Set if what is compiled in the image links musl.
    pub fn musl_toolchain(&self) -> Option<Musl> {
        self.musl().or_else(|| self.targets_musl().then(|| self.as_musl()))
    }

    /// The target that a cross image's own Cargo config chooses, as its tag tells.
    pub fn cargo_target(&self) -> Option<Text> {
        let processor = Target::of_processor(&self.tag).filter(|_| self.targets_musl())?;
        Some(Text::derived(&format!("{}-unknown-linux-musl", processor.uname()), Some(self.at)))
    }

    fn targets_musl(&self) -> bool {
        MUSL_TOOLCHAINS.iter().any(|wanted| has_name(&self.name, wanted))
    }

    fn as_musl(&self) -> Musl {
        Musl { at: self.at, name: self.reference.clone(), is_image: true }
    }
}

pub(crate) fn is_from_maker(name: &str) -> bool {
    let owner = path::name(path::parent(name.trim_start_matches("docker.io/")));
    owner.is_empty() || MAKERS.iter().any(|maker| pattern::matches(maker, owner))
}

/// Many projects call an image `node`, such as `calico/node:v3.28`. Node.js is past version 9.
fn is_cluster_node(name: &str, tag: &str) -> bool {
    has_name(name, "node") && tag.starts_with('v') && tag.find('.') == Some(2)
        || CLUSTER_NODES.iter().any(|wanted| has_name(name, wanted))
}

fn has_name(name: &str, wanted: &str) -> bool {
    let parts = wanted.matches('/').count() + 1;
    let start = name.rmatch_indices('/').nth(parts - 1).map_or(0, |(slash, _)| slash + 1);
    pattern::matches(wanted, &name[start..])
}
