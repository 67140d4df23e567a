//! What `fix` writes still builds with the compilers that a user may choose.

use crate::support::Sandbox;

const SOURCES: &str = r#"-- fpguard.toml --
strategy = "sframe"
-- main.c --
int helper(void);
int main(void) { return helper(); }
-- util/util.cc --
extern "C" int helper() { return 0; }
"#;

/// A makefile, and its name for the C++ compiler.
const MAKEFILES: &[(&str, &str)] = &[
    (
        "CFLAGS = -O2
CXXFLAGS = $(CFLAGS) -std=c++17
app: main.o util/util.o
	$(CXX) -o $@ $^
",
        "CXX",
    ),
    (
        "OPTIONS = -O2
CCC = g++
app: main.o util.o
	$(CCC) -o $@ $^
main.o: main.c
	$(CC) $(OPTIONS) -c $<
util.o: util/util.cc
	$(CCC) $(OPTIONS) -c $<
",
        "CCC",
    ),
];

/// Each enables C++ in another place.
const LISTFILES: &[&str] = &[
    "project(app C CXX)
add_executable(app main.c util/util.cc)
install(TARGETS app)
",
    "project(app C)
enable_language(CXX)
add_executable(app main.c util/util.cc)
install(TARGETS app)
",
    "project(app C)
add_subdirectory(util)
add_executable(app main.c)
target_link_libraries(app util)
install(TARGETS app)
-- util/CMakeLists.txt --
project(util CXX)
add_library(util STATIC util.cc)
",
];

#[test]
fn the_sframe_flag_reaches_only_compilers_that_take_it() {
    for (makefile, variable) in MAKEFILES {
        fix_and_build(&format!("-- Makefile --\n{makefile}"), &format!("make -B CC=$C {variable}=$CPLUS"));
    }
    for listfile in LISTFILES {
        fix_and_build(
            &format!("-- CMakeLists.txt --\ncmake_minimum_required(VERSION 3.16)\n{listfile}"),
            "rm -rf out; CC=$C CXX=$CPLUS cmake -B out; cmake --build out; cp out/app .",
        );
    }
}

/// `build` finds the compilers in `$C` and `$CPLUS`.
fn fix_and_build(project: &str, build: &str) {
    let sandbox = Sandbox::new(&format!("{SOURCES}{project}"));
    assert_eq!(sandbox.fpguard(&["fix"]).code, 0, "{project}");
    for (c, cplus) in [("gcc", "clang++"), ("clang", "g++"), ("gcc", "g++")] {
        let run = sandbox.run("sh", &["-ec", &format!("C={c} CPLUS={cplus}; {build}")]);
        assert_eq!(run.code, 0, "{c} and {cplus} on {project}{}", run.stderr);
    }
    let described = sandbox.output("objdump", &["--sframe", "app"]);
    let symbols = sandbox.output("nm", &["app"]);
    for function in [" T main", " T helper"] {
        let address = symbols.lines().find_map(|line| line.strip_suffix(function)).unwrap();
        assert!(described.contains(address), "{function} of {project}{described}");
    }
}
