//! Holds the shell interpreter against bash, on generated scripts.

use fastrand::Rng;

use crate::support::{Files, Sandbox, evaluate};

/// What stands for an unknown piece in a transcript.
const UNKNOWN: char = '\u{1}';
const NAMES: &[&str] = &["a", "b", "c"];
const LITERALS: &[&str] =
    &["-O2", "x.c", "src/y.c", "'two words'", "\"\"", "a\\ b", "7", "*.c", "{p,q}.o", "--k=v"];

fn pick<'w>(random: &mut Rng, from: &[&'w str]) -> &'w str {
    from[random.usize(..from.len())]
}

fn word(random: &mut Rng, depth: usize) -> String {
    let (name, literal) = (pick(random, NAMES), pick(random, LITERALS));
    let inner = if depth == 0 { "z".to_owned() } else { word(random, depth - 1).replace("{p,q}", "p") };
    match random.u8(..18) {
        0 => format!("${name}"),
        1 => format!("\"${name} -g\""),
        2 => format!("${{{name}:-{inner}}}"),
        3 => format!(
            "\"${{{name}{}}}\"",
            pick(random, &["%.c", "##*/", "#-", "%%.*", "/c/o", "//[a-c]/_", ":1:2", "^^", "+set", ":+full"])
        ),
        4 => format!("${{#{name}}}"),
        5 => format!("$(echo . {inner})"),
        6 => format!("\"$(printf '%s,' {inner} end)\""),
        7 => pick(
            random,
            &["\"${list[@]}\"", "${list[*]}", "\"${list[1]}\"", "${#list[@]}", "\"-I${list[*]}\""],
        )
        .to_owned(),
        8 => pick(random, &["\"$@\"", "$*", "\"$1\"", "$#", "\"${@:2}\""]).to_owned(),
        9 => format!("$(( ${{#{name}}} * 2 + 1 ))"),
        10 => format!("pre${{{name}}}post"),
        11 => format!(
            "\"$(echo . {inner} | {})\"",
            pick(random, &["tr a-z A-Z", "cut -d' ' -f2", "sed 's/\\.c/.o/g'", "grep -c c"])
        ),
        _ => literal.to_owned(),
    }
}

fn test(random: &mut Rng) -> String {
    let (name, other) = (pick(random, NAMES), pick(random, NAMES));
    match random.u8(..6) {
        0 => format!("[ -n \"${name}\" ]"),
        1 => format!("[ \"${name}\" = \"${other}\" -o -f x.c -a $# -gt 1 ]"),
        2 => format!("[[ ${name} == *.c || -z ${other} ]]"),
        3 => format!("! test -f \"${name}\""),
        4 => format!("[[ ${name} =~ ^-[A-Z] ]]"),
        _ => format!("(( ${{#{name}}} > 3 ))"),
    }
}

fn statement(random: &mut Rng, depth: usize, may_call: bool) -> String {
    let (name, [first, second]) = (pick(random, NAMES), std::array::from_fn(|_| word(random, 2)));
    let mut block = || {
        if depth == 0 {
            String::new()
        } else {
            format!("{}\n{}", statement(random, depth - 1, may_call), statement(random, depth - 1, may_call))
        }
    };
    let (body, other) = (block(), block());
    // Values are cut short, or loops would make them grow without bound.
    match random.u8(..if depth == 0 { 8 } else { 15 }) {
        0 | 1 => format!("{name}={first}; {name}=${{{name}:0:20}}"),
        2 => format!("{name}+=\" \"{first}; {name}=${{{name}:0:20}}"),
        3 => format!("list{}=({first} {second}); list=(\"${{list[@]:0:3}}\")", pick(random, &["", "+"])),
        4 if may_call => format!("helper {first} {second}"),
        5 => pick(random, &["shift", "unset a", "set -- \"$b\" $c"]).to_owned(),
        8 => format!("if {}; then\n{body}\nelse\n{other}\nfi", test(random)),
        9 => format!("for {name} in {} {}; do\n{body}\ndone", pick(random, LITERALS), pick(random, LITERALS)),
        10 => format!("case \"${name}\" in\n-*|'') {body} ;;\n*.c) {other} ;;\nesac"),
        11 => format!("( {body}\n)"),
        12 => format!("{} && {{ {body}\n}} || show no", test(random)),
        _ => format!("show {first} \\\n {second}"),
    }
}

#[test]
fn generated_scripts_run_the_commands_that_bash_runs() {
    for seed in 0..500 {
        let mut random = Rng::with_seed(seed);
        let helper =
            format!("helper() {{\nlocal b=$1\n{}\nshow \"$b\"\n}}\n", statement(&mut random, 1, false));
        let body: String = (0..6).map(|_| statement(&mut random, 2, true) + "\n").collect();
        // Whether an unknown program succeeds is unknown, so each chain ends in `true`.
        let script = format!("{helper}{body}show \"$a\" \"$b\" \"$c\" \"${{list[@]}}\"\n")
            .replace("\n} || show", "\ntrue; } || show");
        let [actual, printed] = shown_by_both(&script);
        assert_eq!(actual, printed, "seed {seed}\n{script}");
    }
}

/// The lines after the blank one use something with no model, and must not be guessed at.
#[test]
fn idioms_print_what_they_print_in_bash_or_else_something_unknown() {
    let (modelled, others) = include_str!("shell_idioms.txt").split_once("\n\n").unwrap();
    let run = |idiom: &str| shown_by_both(&format!("show \"$( {idiom}\n)\"\n"));
    for idiom in modelled.lines() {
        let [actual, printed] = run(idiom);
        assert_eq!(actual, printed, "{idiom}");
    }
    for idiom in others.lines() {
        let [actual, _] = run(idiom);
        assert!(actual.contains(UNKNOWN), "{idiom}: {actual}");
    }
}

/// What a script hands to `show`, in fpguard and in bash.
fn shown_by_both(script: &str) -> [String; 2] {
    let script = format!("#!/bin/bash\n{script}");
    let sources =
        [("x.c", "main\n"), ("w.c", ""), ("src/y.c", "main\n"), ("src/a.h", ""), ("src/sub/z.c", "")];
    let files: Files = sources
        .into_iter()
        .chain([("build.sh", script.as_str())])
        .map(|(name, text)| (name.to_owned(), text.into()))
        .collect();
    let printed = Sandbox::with(&files)
        .output("bash", &["-c", "show() { printf '[%s]' show \"$@\"; echo; }; . ./build.sh"]);
    let roots = evaluate(files, "build.sh");
    let shown = roots[0].transcript.iter().filter(|command| command[0] == "show");
    [shown.map(|command| format!("[{}]\n", command.join("]["))).collect(), printed]
}
