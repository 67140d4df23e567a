//! Files that are meant to exhaust fpguard. Each costs one finding at most, and the file beside it is still checked.

use crate::support::Sandbox;

const NEIGHBOUR: &str = "-- other/build.sh --\ncc -O2 main.c\n";

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|index| line(index) + "\n").collect()
}

fn hostile() -> Vec<(&'static str, String)> {
    let (open, pod) =
        (|text: &str| text.repeat(20_000), "kind: Pod\nspec:\n  containers:\n  - image: node:22\n");
    let bomb = format!(
        "a0: &a0 [x, x]\n{}",
        lines(60, |index| format!("a{index}: &a{index} [*a{0}, *a{0}]", index - 1))
    );
    let job = |rest: &str| format!("on: push\njobs:\n  a:\n{rest}    steps:\n    - run: docker push a\n");
    // A megabyte in `B`, and thousands of names in `N` that may each get a copy.
    let copied = |rest: &str| {
        let (names, doubling) = (lines(4000, |index| format!("a{index}.c")), "set(B ${B}${B})\n".repeat(6));
        format!("project(a C)\nset(N {names})\nset(B {})\n{doubling}{rest}\n", open("x"))
    };
    let for_each =
        |first: &str, each: &str| copied(&format!("{first}\nforeach(n ${{N}})\n{each}\nendforeach()"));
    let baked =
        |value: &str, rest: String| format!("{rest}target \"default\" {{ args = {{ A = {value} }} }}\n");
    let doubled = |twice: &str| {
        let next = |index: usize| format!("A{index} = {}", twice.replace('A', &format!("A{}", index - 1)));
        format!("A0 = \"x\"\n{}", lines(60, next))
    };
    let chained = |link: &str| {
        let next = |index: usize| {
            format!("target \"t{index}\" {{ {} }}", link.replace('N', &(index + 1).to_string()))
        };
        format!("group \"default\" {{ targets = [\"t1\"] }}\n{}", lines(60, next))
    };
    let patched = |patch: String| {
        let patch = patch.replace('\n', "\n    ");
        format!(
            "resources: [pod.yaml]\npatches:\n- target: {{kind: Pod}}\n  patch: |\n    {patch}\n---\n{pod}"
        )
    };
    let deep = open("a/").repeat(10);
    let often = |body: &str| format!("for a in {{1..999}}; do for b in {{1..999}}; do {body}; done; done\n");
    vec![
        ("build.sh", often("git clone https://a.example/a.git && cd a && ./config && make")),
        ("build.sh", often("cd a; cargo build")),
        ("build.sh", often("cc -o a a.c; strip b")),
        ("build.sh", format!("cd {}\n{}", "a/".repeat(1900), often("cc a.c; tar xf a.tgz"))),
        ("build.sh", format!("P={deep}\n{}", often("go build ./$P; ls $P/*"))),
        ("Dockerfile", format!("FROM gcc\n{}RUN make\n", open("WORKDIR a\nCOPY . .\n"))),
        ("kustomization.yaml", patched(open("- {op: copy, from: /spec, path: /spec/x}\n"))),
        ("kustomization.yaml", patched(open("- {op: add, path: /spec/containers/-, value: {image: a}}\n"))),
        ("configure.ac", "m4_define([again], [a=1; again])\nAC_INIT([a], [1])\nagain\n".to_owned()),
        ("Makefile", "include Makefile\nall:\n\tcc a.c\n".to_owned()),
        ("Makefile", "all:\n\t$(MAKE) all\n\t$(MAKE) all\n".to_owned()),
        ("Makefile", "f = $(call f,$1)$(call f,$1)\nall:\n\tcc $(call f,a)\n".to_owned()),
        ("Makefile", format!("A := x\n{}all:\n\tcc $(A)\n", lines(60, |_| "A := $(A) $(A)".to_owned()))),
        (
            "Makefile",
            format!(
                "A0 = x\n{}all:\n\tcc $(A60)\n",
                lines(60, |index| format!("A{index} = $(A{0})$(A{0})", index - 1))
            ),
        ),
        ("Makefile", format!("all:\n\tcc {}\n", open("$("))),
        ("Makefile", lines(20_000, |_| "ifeq ($(shell who),a)".to_owned())),
        ("build.sh", format!("A=x\n{}cc $A\n", lines(60, |_| "A=\"$A $A\"".to_owned()))),
        ("build.sh", "i=0\nwhile true; do while true; do i=$((i+1)); cc -c $i.c; done; done\n".to_owned()),
        ("build.sh", format!("echo a > f\n{}cc $(cat f)\n", lines(60, |_| "sed -i 'p;a b' f".to_owned()))),
        ("build.sh", format!("echo a | sed '{}{}'; cc a.c\n", open("{"), open("}"))),
        ("docker-bake.hcl", format!("a = {}", open("["))),
        ("docker-bake.hcl", baked("A", "A = B\nB = A\n".to_owned())),
        ("docker-bake.hcl", baked("A60", doubled("\"${A}${A}\""))),
        ("docker-bake.hcl", baked("flatten(A60)", doubled("[A, A]"))),
        (
            "docker-bake.hcl",
            baked("f(1)", "function \"f\" {\nparams = [a]\nresult = f([a]) + f(a)\n}\n".to_owned()),
        ),
        (
            "docker-bake.hcl",
            format!(
                "target \"default\" {{\nmatrix = {{\n{}}}\n}}\n",
                lines(60, |index| format!("a{index} = [1, 2]"))
            ),
        ),
        ("docker-bake.hcl", chained("inherits = [\"tN\", \"tN\"]")),
        ("docker-bake.hcl", chained("contexts = { a = \"target:tN\", b = \"target:tN\" }")),
        ("build.sh", "f() { f; f; }\nf\ncc a.c\n".to_owned()),
        (
            "build.sh",
            "cc {1..999999999} {a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{1..99999}\n".to_owned(),
        ),
        ("build.sh", format!("cc {}\n", open("$("))),
        ("build.sh", format!("cc $(({}\n{}", open("("), open("{ "))),
        ("CMakeLists.txt", "project(a C)\nwhile(1)\nwhile(1)\nendwhile()\nendwhile()\n".to_owned()),
        ("CMakeLists.txt", "project(a C)\nadd_subdirectory(. b)\ninclude(CMakeLists.txt)\n".to_owned()),
        ("CMakeLists.txt", format!("set(A x)\n{}", lines(60, |_| "set(A \"${A};${A}\")".to_owned()))),
        ("CMakeLists.txt", format!("set(A x)\n{}", lines(60, |_| "string(APPEND A \"${A}\")".to_owned()))),
        ("CMakeLists.txt", format!("if({}\nset(A {})", open("("), open("${"))),
        ("CMakeLists.txt", for_each("add_compile_options(${B})", "add_executable(${n} a.c)")),
        ("CMakeLists.txt", for_each("add_compile_options(${B})", "add_subdirectory(empty ${n})")),
        ("CMakeLists.txt", for_each("set(CMAKE_C_FLAGS ${B})", "add_subdirectory(empty ${n})")),
        (
            "CMakeLists.txt",
            for_each("set(CMAKE_C_FLAGS ${B} CACHE STRING x FORCE)", "add_subdirectory(empty ${n})"),
        ),
        ("CMakeLists.txt", copied("set_source_files_properties(${N} PROPERTIES COMPILE_FLAGS ${B})")),
        ("CMakeLists.txt", copied("install(TARGETS ${N} DESTINATION ${B})")),
        (
            "CMakeLists.txt",
            copied(
                "string(REGEX REPLACE \"a[0-9]+.c\" N M \"${N};${N}\")\nforeach(n IN ZIP_LISTS ${M})\nendforeach()",
            ),
        ),
        ("configure.ac", "m4_define([A], [A A])\nA\n".to_owned()),
        (
            "BUILD",
            format!("a = [1]\n{}cc_binary(srcs = {})", lines(60, |_| "a = a + a".to_owned()), open("[")),
        ),
        (
            "justfile",
            "import 'justfile'\nmod again 'justfile'\na: a\n    just a\n    just again a\n".to_owned(),
        ),
        (
            "justfile",
            format!(
                "v0 := 'x'\n{}a:\n    cc {{{{v60}}}}\n",
                lines(60, |index| format!("v{index} := v{0} + v{0}", index - 1))
            ),
        ),
        ("justfile", lines(60, |index| format!("r{index} x='': (r{0} x + 'a') (r{0} x + 'b')", index + 1))),
        ("justfile", format!("v := {}\na:\n    cc {{{{ v + {}", open("("), open("if a == b { "))),
        (
            ".goreleaser.yaml",
            format!(
                "b: &b {{flags: [{}], ldflags: '{}'}}\nbuilds: [{}]\n",
                open("x,"),
                open("{{ if .A }}"),
                open("*b,")
            ),
        ),
        ("Cargo.toml", format!("a = {}", open("["))),
        ("Dockerfile", "FROM b AS a\nCOPY --from=b . .\nFROM a AS b\nCOPY --from=a . .\n".to_owned()),
        ("Dockerfile", format!("FROM a\nENV A=x\n{}", lines(60, |_| "ENV A=$A$A".to_owned()))),
        (
            "Dockerfile",
            format!(
                "FROM a AS s0\nCOPY . .\n{}",
                lines(60, |index| format!(
                    "FROM a AS s{index}\nCOPY --from=s{0} / /a\nCOPY --from=s{0} / /b",
                    index - 1
                ))
            ),
        ),
        ("Dockerfile", "RUN true\n".repeat(8 << 20)),
        ("Dockerfile", "\u{7f}ELF\0\0\0".to_owned()),
        ("pod.yaml", format!("{bomb}{pod}    args: *a60\n    env: *a60\n")),
        ("pod.yaml", format!("{pod}    args: {}", open("["))),
        (
            "pod.yaml",
            format!(
                "{pod}    env:\n    - {{name: A, value: x}}\n{}",
                lines(60, |_| "    - {name: A, value: $(A)$(A)}".to_owned())
            ),
        ),
        (
            "pod.yaml",
            format!(
                "c: &c {{image: a, args: [{}]}}\nkind: Pod\nspec:\n  containers: [{}]\n",
                open("x,"),
                open("*c,")
            ),
        ),
        (
            "compose.yaml",
            format!(
                "s: &s {{image: a, extends: s1, command: [{}]}}\nservices:\n{}",
                open("x,"),
                lines(20_000, |index| format!("  s{index}: *s"))
            ),
        ),
        ("values.yaml", bomb),
        (
            "templates/a.yaml",
            "{{ range until 9999 }}{{ range until 9999 }}{{ range until 9999 }}x{{ end }}{{ end }}{{ end }}"
                .to_owned(),
        ),
        (
            "templates/a.yaml",
            "{{ $a := dict }}{{ $_ := set $a \"a\" $a }}{{ toYaml $a }}{{ merge $a $a }}".to_owned(),
        ),
        (
            "templates/a.yaml",
            "{{ $a := list }}{{ range until 9999 }}{{ range until 20 }}{{ $a = list $a }}{{ end }}{{ end }}"
                .to_owned(),
        ),
        ("templates/a.yaml", format!("{}{{{{ {}", open("{{ if a }}"), open("("))),
        (
            ".github/workflows/a.yml",
            job(&lines(1, |_| {
                format!(
                    "    strategy:\n      matrix:\n{}",
                    lines(60, |index| format!("        k{index}: [a, b]"))
                )
            })),
        ),
        (
            ".github/workflows/a.yml",
            format!(
                "on: push\njobs:\n{}",
                lines(60, |index| format!("  j{index}: {{uses: ./.github/workflows/a.yml}}"))
            ),
        ),
        (".github/workflows/a.yml", job(&format!("    if: {}\n", open("(")))),
        (
            "a.c",
            format!(
                "#define A0(x) x\n{}SEC(\"perf_event\") int f() {{ A60(1); }}",
                lines(60, |index| format!("#define A{index}(x) A{0}(x) A{0}(x)", index - 1))
            ),
        ),
        ("a.c", format!("SEC(\"perf_event\") int f() {{ {}", open("for (;;) {"))),
        ("a.c", format!("SEC(\"perf_event\") int f() {{ {}", open("g("))),
        (
            "a.c",
            format!(
                "SEC(\"perf_event\") int f() {{ g1(); }}\n{}",
                lines(3000, |index| format!(
                    "int g{index}() {{ for (int i = 0; i < 9; i++) {{ bpf_probe_read(&frames[i]); g{}(); }} }}",
                    index + 1
                ))
            ),
        ),
        ("a.ts", format!("unwindMode {}", open("{ sampleRateHz: 1, a: "))),
    ]
}

#[test]
fn no_file_keeps_the_rest_from_being_checked() {
    for (index, (name, content)) in hostile().into_iter().enumerate() {
        let sandbox = Sandbox::new(NEIGHBOUR);
        sandbox.write(name, content.as_bytes());
        if name.starts_with("templates/") || name == "values.yaml" {
            sandbox.write("Chart.yaml", b"name: a\n");
        }
        if name == "CMakeLists.txt" {
            sandbox.write("empty/CMakeLists.txt", b"");
        }
        if name == "justfile" {
            sandbox.write("build.sh", b"just \n");
        }
        // For measuring time and memory with a release build.
        if let Some(folder) = std::env::var_os("KEEP_HOSTILE") {
            sandbox.output("cp", &["-R", ".", &format!("{}/{index}", folder.display())]);
        }
        let run = sandbox.fpguard(&["check", "--format", "concise"]);
        assert!(
            run.code == 1
                && run.stdout.contains("other/build.sh:1:4: error")
                && !run.stdout.contains("bug in fpguard"),
            "{index}, {name}: {}{}",
            run.stdout,
            run.stderr
        );
        if content.contains("${N}") {
            assert!(run.stdout.contains("steps"), "{index}: copies are not charged: {}", run.stdout);
        }
    }
}
