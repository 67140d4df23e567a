//! `verify` on archives that buildah and tar wrote.

use crate::support::{Sandbox, column};

const PROJECT: &str = r#"
-- main.c --
int greet(void);
int main(void) { return greet() + 1; }
-- greet.c --
#include <stdio.h>
int greet(void) { return puts("hello") + 1; }
-- start --
#!/bin/sh
exec /opt/server "$@"
-- build --
mkdir -p first/opt/lib first/lib second/opt
musl-gcc -O2 -shared -fPIC greet.c -o first/opt/lib/libgreet.so
musl-gcc -O2 main.c -Lfirst/opt/lib -lgreet -Wl,-rpath,'$ORIGIN/lib' -o first/opt/server
cp first/opt/server first/opt/unused
cp first/opt/server first/opt/deleted
cp -L /lib/ld-musl-*.so.1 first/lib/
install start first/opt/
touch -d yesterday first/opt/server
musl-gcc -O2 -fno-omit-frame-pointer main.c -Lfirst/opt/lib -lgreet -Wl,-rpath,'$ORIGIN/lib' -o second/opt/server
-- image --
buildah="buildah --root $PWD/store --runroot $PWD/run --storage-driver vfs"
base=$($buildah from scratch)
$buildah copy "$base" first /
$buildah commit "$base" base
top=$($buildah from --pull-never base)
$buildah copy "$top" second /
rm "$($buildah mount "$top")/opt/deleted"
$buildah config --entrypoint '["/opt/start"]' "$top"
$buildah commit "$top" top
$buildah push top docker-archive:docker.tar
$buildah push top oci-archive:oci.tar
$buildah push --compression-format zstd top oci:layout
$buildah rm --all
$buildah rmi --all
gzip -k docker.tar
"#;

fn verdicts(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    let report = sandbox.verified(args);
    let names = column(&report, "artifacts", "name")
        .into_iter()
        .map(|name| name.replace(std::env::consts::ARCH, "ARCH"));
    names
        .zip(column(&report, "artifacts", "verdict"))
        .map(|(name, verdict)| format!("{name} {verdict}"))
        .collect()
}

#[test]
fn an_image_is_its_entrypoint_and_what_that_loads() {
    let sandbox = Sandbox::new(PROJECT);
    sandbox.shell("sh -e build; if [ $(id -u) = 0 ]; then sh -e image; else buildah unshare sh -e image; fi");
    let loaded = ["/opt/server kept", "/lib/ld-musl-ARCH.so.1 lost", "/opt/lib/libgreet.so lost"];
    for archive in ["docker.tar", "docker.tar.gz", "oci.tar", "layout"] {
        assert_eq!(verdicts(&sandbox, &[archive]), loaded, "{archive}");
        assert_eq!(
            verdicts(&sandbox, &[archive, "--all"]),
            [loaded[1], loaded[2], loaded[0], "/opt/unused lost"]
        );
    }
    let findings = column(&sandbox.verified(&["oci.tar", "--select", "musl-libc"]), "findings", "member");
    assert!(findings.len() == 1 && findings[0].contains("ld-musl"), "{findings:?}");

    sandbox.shell("head -c 100000 oci.tar >short.tar");
    let report = sandbox.verified(&["short.tar", "docker.tar", "--select", "unreadable-file"]);
    assert_eq!(column(&report, "findings", "path"), ["short.tar"]);
    assert_eq!(column(&report, "artifacts", "root"), ["docker.tar"; 3]);
}

#[test]
fn a_layer_that_expands_past_the_limit_is_refused() {
    let sandbox = Sandbox::new(
        "-- manifest.json --\n[{\"Config\": \"config.json\", \"Layers\": [\"layer\"]}]\n-- config.json --\n{}",
    );
    sandbox.shell("truncate -s 1100M zeros; tar c zeros | zstd -q >layer; tar cf bomb.tar manifest.json config.json layer");
    let messages = column(&sandbox.verified(&["bomb.tar"]), "findings", "message");
    assert!(
        messages.len() == 1 && messages[0].contains("expands past the limit of 1024 MiB"),
        "{messages:?}"
    );
}
