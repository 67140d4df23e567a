use crate::support::Sandbox;

#[test]
fn a_tracked_file_is_read_though_an_ignore_pattern_matches_it() {
    for (format, version) in [("sha1", "2"), ("sha1", "4"), ("sha256", "4")] {
        let sandbox = Sandbox::new(
            "-- .gitignore --\n*.sh\n-- a/long/path/build.sh --\ncc -O2 a.c\n-- a/long/scratch.sh --\ncc -s a.c\n-- a/notes --\n",
        );
        sandbox.output("git", &["init", "--object-format", format]);
        sandbox.output("git", &["add", "--force", ".gitignore", "a/long/path", "a/notes"]);
        sandbox.output("git", &["update-index", "--index-version", version]);
        assert_eq!(sandbox.rules(), ["c-frame-pointer"]);
    }
}
