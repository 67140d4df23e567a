//! Holds the reading of `configure.ac` against the script that Autoconf generates.

use crate::support::{Files, Sandbox, evaluate};

/// Each line is some m4 and shell code, with ` | ` for a line end, that leaves a value in `v`.
#[test]
fn idioms_give_the_values_that_configure_gives() {
    let idioms: Vec<&str> = include_str!("autoconf_idioms.txt").lines().collect();
    let shown = |(index, idiom): (usize, &&str)| {
        let code = idiom.replace(" | ", "\n");
        format!("v=\n{code}\nshown=\"$shown -fshow{index}=$(echo \"$v\" | tr ' \\n' ,,)\"\n")
    };
    let body: String = idioms.iter().enumerate().map(shown).collect();
    let source = format!(
        "AC_INIT([app], [1])\nAC_PROG_CC\nm4_define([ADD], [v=\"$v $1\"\n])\n{body}\
         CFLAGS=$shown\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    );
    let makefile = "app:\n\tcc @CFLAGS@ -o app app.c\n";
    let files: Files = [("configure.ac", source.as_str()), ("Makefile.in", makefile), ("app.c", "")]
        .map(|(name, text)| (name.to_owned(), text.into()))
        .into();
    let printed = Sandbox::with(&files).output("sh", &["-c", "autoconf && ./configure -q && make -n"]);
    let expected: Vec<&str> = printed.split(' ').filter_map(|word| word.strip_prefix("-fshow")).collect();
    let roots = evaluate(files, "configure.ac");
    let words = &roots[0].artifacts[0].compiles[0].command.words;
    let actual: Vec<&str> = words.iter().filter_map(|word| word.as_str().strip_prefix("-fshow")).collect();
    assert_eq!([actual.len(), expected.len()], [idioms.len(); 2]);
    let results = actual.iter().zip(&expected).zip(&idioms);
    let wrong: Vec<_> = results.filter(|((actual, expected), _)| actual != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
