//! The launchers that are known by name.

pub(in crate::tools) struct Launcher {
    pub title: &'static str,
    pub(super) scripts: &'static [&'static str],
    /// Where others use those names too: words of which one is in its path, its image's name or a variable's.
    pub(super) signs: &'static [&'static str],
    /// The variables that it hands to the JVM, in that order. A fix may create the last.
    pub variables: &'static [&'static str],
    pub unsets_tool_options: bool,
    /// Its later releases unset all of Java's own variables, so no fix relies on one.
    pub may_unset_all: bool,
    /// A variable replaces what its file of settings says, so no fix creates one.
    pub has_settings_file: bool,
}

impl Launcher {
    pub fn is_generated(&self) -> bool {
        self.title == GRADLE_START_SCRIPT.title
    }
}

const fn launcher(
    title: &'static str,
    scripts: &'static [&'static str],
    variables: &'static [&'static str],
) -> Launcher {
    Launcher {
        title,
        scripts,
        signs: &[],
        variables,
        unsets_tool_options: false,
        may_unset_all: false,
        has_settings_file: false,
    }
}

pub(super) const JVM_LAUNCHERS: &[Launcher] = &[
    launcher("Tomcat's launcher", &["catalina.sh"], &["JAVA_OPTS", "CATALINA_OPTS"]),
    launcher("Groovy's launcher", &["groovy"], &["JAVA_OPTS"]),
    launcher("Jetty's launcher", &["jetty.sh"], &["JAVA_OPTIONS"]),
    launcher("Keycloak's launcher", &["kc.sh"], &["JAVA_OPTS", "JAVA_OPTS_APPEND"]),
    launcher(
        "Kafka's launcher",
        &["kafka-server-start.sh", "kafka-server-start", "connect-distributed.sh"],
        &["KAFKA_HEAP_OPTS", "KAFKA_JVM_PERFORMANCE_OPTS", "KAFKA_OPTS"],
    ),
    launcher("Cassandra's launcher", &["cassandra"], &["JVM_OPTS", "JVM_EXTRA_OPTS"]),
    launcher("ZooKeeper's launcher", &["zkServer.sh"], &["SERVER_JVMFLAGS", "JVMFLAGS"]),
    launcher("Solr's launcher", &["solr-foreground", "solr-precreate"], &["SOLR_OPTS"]),
    Launcher {
        signs: &["eap", "jboss", "keycloak", "wildfly"],
        ..launcher("WildFly's launcher", &["standalone.sh"], &["JAVA_OPTS", "PREPEND_JAVA_OPTS"])
    },
    Launcher {
        unsets_tool_options: true,
        may_unset_all: true,
        ..launcher("Elasticsearch's launcher", &["elasticsearch", "eswrapper"], &["ES_JAVA_OPTS"])
    },
    Launcher {
        unsets_tool_options: true,
        ..launcher("OpenSearch's launcher", &["opensearch"], &["OPENSEARCH_JAVA_OPTS"])
    },
    Launcher {
        unsets_tool_options: true,
        ..launcher("Logstash's launcher", &["logstash"], &["LS_JAVA_OPTS"])
    },
    Launcher {
        unsets_tool_options: true,
        may_unset_all: true,
        has_settings_file: true,
        ..launcher(
            "SonarQube's launcher",
            &["sonar.sh"],
            &["SONAR_WEB_JAVAOPTS", "SONAR_WEB_JAVAADDITIONALOPTS"],
        )
    },
];
/// `JAVA_OPTS` replaces all of this launcher's tuning, and switches `JAVA_OPTS_APPEND` off.
pub(super) const UBI: Launcher = launcher("the image's run-java.sh", &[], &["JAVA_OPTS_APPEND"]);
pub(super) const UBI_REPLACED: Launcher = launcher("the image's run-java.sh", &[], &["JAVA_OPTS"]);
pub(super) const FABRIC8: Launcher = launcher("the image's run-java.sh", &[], &["JAVA_OPTIONS"]);
pub(super) const MAVEN: Launcher = launcher("Maven", &[], &["MAVEN_OPTS"]);
/// The application is a process of its own, which gets none of Maven's options.
pub(super) const SPRING_PLUGIN: Launcher = launcher("Spring Boot's plugin", &[], &[]);
pub(super) const GRADLE_START_SCRIPT: Launcher = launcher("Gradle's start script", &[], &["JAVA_OPTS"]);

/// Scripts that start a JVM as a service only for these subcommands. Their settings choose which variables they read.
pub(super) const JVM_DAEMONS: &[(&str, &[&str])] = &[
    ("bookkeeper", &["autorecovery", "bookie"]),
    ("hbase", &["master", "regionserver"]),
    ("hdfs", &["datanode", "dfsrouter", "journalnode", "namenode", "secondarynamenode", "zkfc"]),
    ("mapred", &["historyserver"]),
    ("pulsar", &["bookie", "broker", "proxy", "standalone", "zookeeper"]),
    ("yarn", &["historyserver", "nodemanager", "resourcemanager", "timelineserver"]),
];

pub(super) const NODE_LAUNCHERS: &[&str] = &[
    "forever",
    "nest",
    "next",
    "nodemon",
    "npx",
    "nuxt",
    "pm2",
    "pm2-runtime",
    "pm2-docker",
    "remix-serve",
    "ts-node",
    "tsx",
];
/// Programs that are no service on a JVM or Node, whatever image they run in.
pub(super) const OTHER_PROGRAMS: &[&str] = &[
    "bun",
    "caddy",
    "cqlsh",
    "cron",
    "crond",
    "deno",
    "flyway",
    "gunicorn",
    "httpd",
    "jest",
    "jshell",
    "liquibase",
    "mocha",
    "ng",
    "nginx",
    "perl",
    "php",
    "php-fpm",
    "prisma",
    "python",
    "python3",
    "ruby",
    "sshd",
    "uvicorn",
    "vite",
    "vitest",
    "webpack",
    "webpack-dev-server",
];
