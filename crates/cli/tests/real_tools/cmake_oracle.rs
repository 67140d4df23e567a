//! Holds the CMake interpreter against `compile_commands.json`, on generated projects.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::{Files, Sandbox, evaluate};

const OPTIONS: &[&str] =
    &["-O1", "-Os", "-g", "-Wall", "-fomit-frame-pointer", "-fno-omit-frame-pointer", "-fno-inline"];

fn pick<'w>(random: &mut Rng, from: &[&'w str]) -> &'w str {
    from[random.usize(..from.len())]
}

fn option(random: &mut Rng) -> String {
    let [plain, other] = std::array::from_fn(|_| pick(random, OPTIONS));
    match random.u8(..9) {
        0 => format!("$<$<CONFIG:{}>:{plain}>", pick(random, &["Release", "Debug"])),
        1 => format!("\"$<IF:$<AND:$<COMPILE_LANGUAGE:C>,$<BOOL:${{FAST}}>>,{plain},{other}>\""),
        2 => format!("\"SHELL:{plain} {other}\""),
        3 => "${EXTRA}".to_owned(),
        _ => plain.to_owned(),
    }
}

fn condition(random: &mut Rng) -> &'static str {
    pick(
        random,
        &[
            "FAST",
            "NOT FAST OR WIN32",
            "UNIX AND NOT CMAKE_BUILD_TYPE STREQUAL \"Debug\"",
            "CMAKE_C_FLAGS MATCHES \"-O[0-9s]\"",
            "DEFINED EXTRA",
            "\"-g\" IN_LIST EXTRA",
            "TARGET core",
            "FAST OR UNIX AND WIN32",
            "CMAKE_VERSION VERSION_LESS 3.10",
            "NOT (EXTRA OR APPLE)",
        ],
    )
}

/// A command that may stand anywhere, and may change the given targets.
fn command(random: &mut Rng, targets: &[&str], depth: usize) -> String {
    let (plain, [first, second]) = (pick(random, OPTIONS), std::array::from_fn(|_| option(random)));
    let variable = pick(random, &["CMAKE_C_FLAGS", "CMAKE_C_FLAGS_RELEASE"]);
    let mut inner = || if depth == 0 { String::new() } else { command(random, targets, depth - 1) };
    let (body, other) = (inner(), inner());
    match (random.u8(..17), targets.get(random.usize(..targets.len().max(1)))) {
        (0, _) => format!("set({variable} \"${{{variable}}} {plain}\")"),
        (1, _) => format!("string(REPLACE \"-O3\" \"{plain}\" {variable} \"${{{variable}}}\")"),
        (2, _) => format!("set({variable} \"{plain}\" CACHE STRING \"\" {})", pick(random, &["", "FORCE"])),
        (3, _) => format!("list(APPEND EXTRA {plain})"),
        (4, _) => format!("{}({variable} {plain})", pick(random, &["in_function", "in_macro", "to_parent"])),
        (5, _) => format!("add_definitions({plain})"),
        (6 | 7, _) => format!("if({})\n{body}\nelse()\n{other}\nendif()", condition(random)),
        (8, _) => format!(
            "foreach(item IN LISTS EXTRA ITEMS {plain})\nstring(APPEND {variable} \" ${{item}}\")\nendforeach()"
        ),
        (9, _) => format!("option(FAST \"\" {})", pick(random, &["ON", "OFF"])),
        (10..=12, Some(target)) => format!(
            "target_compile_options({target} {} {first} {second})",
            pick(random, &["PRIVATE", "PUBLIC", "INTERFACE", "BEFORE PRIVATE"])
        ),
        (13, Some(target)) => format!("set_target_properties({target} PROPERTIES COMPILE_FLAGS {plain})"),
        (14, Some(target)) => format!(
            "set_source_files_properties({target}.c PROPERTIES {} {plain})",
            pick(random, &["COMPILE_FLAGS", "COMPILE_OPTIONS"])
        ),
        _ => format!("add_compile_options({first} {second})"),
    }
}

fn project(random: &mut Rng) -> Files {
    let [scope, inner_scope] = std::array::from_fn(|_| pick(random, &["PRIVATE", "PUBLIC"]));
    let mut block = |targets: &[&str]| (0..3).map(|_| command(random, targets, 2) + "\n").collect::<String>();
    let helpers = "function(in_function name flag)\nset(${name} \"${${name}} ${flag}\")\nendfunction()\n\
        macro(in_macro name)\nset(${name} \"${${name}} ${ARGN}\")\nendmacro()\n\
        function(to_parent name flag)\nset(${name} \"${${name}} ${flag}\" PARENT_SCOPE)\nendfunction()\n";
    let top = format!(
        "cmake_minimum_required(VERSION 3.21)\nproject(app C)\n{helpers}{}add_subdirectory(lib)\n{}add_executable(app app.c)\ntarget_link_libraries(app {scope} core)\n{}",
        block(&[]),
        block(&["core"]),
        block(&["app", "core"]),
    );
    let library = format!(
        "{}add_library(base base.c)\nadd_library(core core.c)\ntarget_link_libraries(core {inner_scope} base)\n{}",
        block(&[]),
        block(&["base", "core"])
    );
    let sources = ["app.c", "lib/base.c", "lib/core.c"].map(|name| (name, String::new()));
    [("CMakeLists.txt", top), ("lib/CMakeLists.txt", library)]
        .into_iter()
        .chain(sources)
        .map(|(name, text)| (name.to_owned(), text.into_bytes()))
        .collect()
}

/// Each source's options, in order. Definitions are not modelled.
fn by_source<'w>(commands: impl Iterator<Item = Vec<&'w str>>) -> BTreeMap<String, String> {
    let entry = |words: Vec<&str>| {
        let options: Vec<&str> =
            words.iter().copied().filter(|word| OPTIONS.contains(word) || *word == "-O3").collect();
        (words.last().unwrap().rsplit('/').next().unwrap().to_owned(), options.join(" "))
    };
    commands.map(entry).collect()
}

fn written_options(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let written: Vec<serde_json::Value> =
        serde_json::from_str(&sandbox.read("build/compile_commands.json")).unwrap();
    by_source(written.iter().map(|entry| entry["command"].as_str().unwrap().split_whitespace().collect()))
}

fn evaluated_options(files: Files, root: &str) -> BTreeMap<String, String> {
    let roots = evaluate(files, root);
    let compiles = roots[0].artifacts.iter().flat_map(|artifact| &artifact.compiles);
    by_source(compiles.map(|compile| compile.command.words.iter().map(|word| word.as_str()).collect()))
}

#[test]
fn settings_around_the_project_command_count_as_they_do_in_cmake() {
    let settings = [
        "set(CMAKE_BUILD_TYPE Release)",
        "set(CMAKE_BUILD_TYPE Release CACHE STRING \"\")",
        "set(CMAKE_BUILD_TYPE_INIT Release)",
        "set(CMAKE_C_FLAGS -O1)",
        "set(CMAKE_C_FLAGS -O1 CACHE STRING \"\")",
        "set(CMAKE_C_FLAGS_INIT -O1)",
        "set(CMAKE_BUILD_TYPE Release)\nset(CMAKE_C_FLAGS_RELEASE -O1)",
    ];
    let script = "cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && cmake --build build\n";
    let placed = |setting| [format!("{setting}\nproject(p C)"), format!("project(p C)\n{setting}")];
    for middle in settings.into_iter().flat_map(placed) {
        for version in ["3.10", "3.22"] {
            let listfile =
                format!("cmake_minimum_required(VERSION {version})\n{middle}\nadd_executable(app x.c)\n");
            let files: Files =
                [("CMakeLists.txt", listfile.as_str()), ("build.sh", script), ("x.c", "int main;")]
                    .map(|(name, text)| (name.to_owned(), text.into()))
                    .into();
            let sandbox = Sandbox::with(&files);
            sandbox.output("sh", &["build.sh"]);
            assert_eq!(evaluated_options(files, "build.sh"), written_options(&sandbox), "{listfile}");
        }
    }
}

#[test]
fn generated_projects_get_the_options_that_cmake_writes() {
    let sandbox = Sandbox::new("");
    for seed in 0..150 {
        let files = project(&mut Rng::with_seed(seed));
        files.iter().for_each(|(name, bytes)| sandbox.write(name, bytes));
        // Only what CMake found out about the compiler is kept from the run before.
        sandbox.output(
            "cmake",
            &[
                "-B",
                "build",
                "-U",
                "CMAKE_C_FLAGS*",
                "-U",
                "FAST",
                "-DCMAKE_BUILD_TYPE=Release",
                "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
            ],
        );
        let (expected, actual) = (written_options(&sandbox), evaluated_options(files, "CMakeLists.txt"));
        assert_eq!(expected.len(), 3);
        assert_eq!(
            actual,
            expected,
            "seed {seed}\n{}\n-- lib --\n{}",
            sandbox.read("CMakeLists.txt"),
            sandbox.read("lib/CMakeLists.txt")
        );
    }
}

/// Each line is a few commands, with ` | ` between them, that leave a value in `v`.
#[test]
fn idioms_give_the_values_that_cmake_gives() {
    let idioms: Vec<&str> = include_str!("cmake_idioms.txt").lines().collect();
    let in_function = |(index, idiom): (usize, &&str)| {
        let commands = idiom.replace(" | ", "\n");
        format!(
            "function(idiom{index})\n{commands}\nshow({index} \"${{v}}\")\nendfunction()\nidiom{index}()\n"
        )
    };
    let top = r#"cmake_minimum_required(VERSION 3.25)
project(p VERSION 1.2 LANGUAGES C)
function(show index value)
  string(REGEX REPLACE "[; \n]" "," value "${value}")
  add_compile_options("-fshow${index}=${value}")
  message(STATUS "-fshow${index}=${value}")
endfunction()
"#;
    let body: String = idioms.iter().enumerate().map(in_function).collect();
    let listfile = format!("{top}{body}add_executable(app x.c)\n");
    let sources = [("x.c", "main\nb\n"), ("src/y.c", ""), ("src/a.h", ""), ("src/sub/z.c", "")];
    let files: Files = (sources.into_iter().chain([("CMakeLists.txt", listfile.as_str())]))
        .map(|(name, text)| (name.to_owned(), text.into()))
        .collect();
    let printed = Sandbox::with(&files).output("cmake", &["-B", "build"]);
    let expected: Vec<&str> = printed.lines().filter_map(|line| line.strip_prefix("-- -fshow")).collect();
    let roots = evaluate(files, "CMakeLists.txt");
    let words = &roots[0].artifacts[0].compiles[0].command.words;
    let actual: Vec<&str> = words.iter().filter_map(|word| word.as_str().strip_prefix("-fshow")).collect();
    assert_eq!([actual.len(), expected.len()], [idioms.len(); 2]);
    for ((actual, expected), idiom) in actual.iter().zip(&expected).zip(&idioms) {
        assert_eq!(actual, expected, "{idiom}");
    }
}
