//! Holds the make interpreter against `make -n`, on generated makefiles.

use fastrand::Rng;

use crate::support::{Files, Sandbox, evaluate};

const NAMES: [&str; 5] = ["A", "B", "C", "D", "E"];
const WORDS: &[&str] = &["a.c", "b.o", "src/c.c", "-O2", "-g", "x", "y", "lib/z.a", "1"];

fn pick<'w>(random: &mut Rng, from: &[&'w str]) -> &'w str {
    from[random.usize(..from.len())]
}

/// An expression that refers only to the first `visible` variables, so that none refers to itself.
fn expression(random: &mut Rng, visible: usize, depth: usize) -> String {
    let word = pick(random, WORDS);
    let name = if visible == 0 { "UNSET" } else { NAMES[random.usize(..visible)] };
    if depth == 0 {
        return [word.to_owned(), format!("$({name})"), format!("{word} ${{{name}}}"), String::new()]
            [random.usize(..4)]
        .clone();
    }
    let [a, b, c] = std::array::from_fn(|_| expression(random, visible, depth - 1));
    match random.u8(..20) {
        0 => format!("$(patsubst %.c,obj/%.o,{a} {b})"),
        1 => format!("$(filter %.c -O% {a},{b} {c})"),
        2 => format!("$(filter-out %.o {a},{b} {c})"),
        3 => format!("$(if {a},{b},{c})"),
        4 => format!("$(sort {a} {b})"),
        5 => format!("$(foreach item,{a} {b},{word}/$(item))"),
        6 => format!("$(call pair,{a},{b})"),
        7 => format!("$({name}:.c=.o)"),
        8 => format!("$(subst .,_,{a})"),
        9 => format!(
            "$({} {a} {word})",
            pick(random, &["dir", "notdir", "suffix", "basename", "firstword", "lastword", "words", "strip"])
        ),
        10 => format!("$(addprefix -I,{a} {b})"),
        11 => format!("$({} {a},{b},{c})", pick(random, &["or", "and"])),
        12 => format!("$(word 2,{a} {b} {c})"),
        13 => format!("$(findstring {word},{a})"),
        14 => format!("$({} {name})", pick(random, &["origin", "flavor"])),
        15 => format!("$(join {a},{b})"),
        16 => format!("$(wordlist 2,3,{a} {b} {c})"),
        _ => format!("{a} \\\n   {b}"),
    }
}

fn assignment(random: &mut Rng, modifiers: &[&str]) -> String {
    let index = random.usize(..NAMES.len());
    let (modifier, operator) = (pick(random, modifiers), pick(random, &["=", ":=", "+=", "+=", "?="]));
    format!("{modifier}{} {operator} {}", NAMES[index], expression(random, index, 2))
}

fn statement(random: &mut Rng, depth: usize) -> String {
    let mut inner = || statement(random, depth.saturating_sub(1));
    let [first, second] = if depth > 0 { [inner(), inner()] } else { Default::default() };
    let [a, b] = std::array::from_fn(|_| expression(random, NAMES.len(), 0));
    match random.u8(..if depth > 0 { 8 } else { 4 }) {
        4 => format!("ifeq ($(strip {a}),$(strip {b}))\n{first}\nelse\n{second}\nendif"),
        5 => format!(
            "ifdef {}\n{first}\nelse ifneq \"$(strip {a})\" \"\"\n{second}\nendif",
            pick(random, &NAMES)
        ),
        6 => format!("$(eval $(call set,{},{}))", pick(random, &NAMES), pick(random, WORDS)),
        _ => assignment(random, &["", "", "", "", "export ", "override "]),
    }
}

fn project(random: &mut Rng) -> (Files, Vec<String>) {
    let show = "\tshow $@ $^ : $(A) : $(B) : $(C) : $(D) : $(E)\n";
    let mut body = |count: usize| (0..count).map(|_| statement(random, 2) + "\n").collect::<String>();
    let prelude = "pair = $(2) $(1)\ndefine set\n$(1) += $(2)\nendef\n";
    let (first, included, last, child) = (body(4), body(2), body(2), body(2));
    let makefile = format!(
        "{prelude}{first}include more.mk\nall: one.o two.x\n{show}\t$(MAKE) -f child.mk\n%.o: %.c\n{show}two.x: %.x: one.c\n{show}{last}"
    );
    let passed: Vec<String> =
        (0..random.usize(..2)).map(|_| format!("{}={}", pick(random, &NAMES), pick(random, WORDS))).collect();
    // How a target's variable meets one from the command line differs between versions of make.
    let local = if passed.is_empty() && !(makefile.clone() + &included).contains("override") {
        format!(
            "{}: {}\n",
            pick(random, &["all", "one.o", "%.o"]),
            assignment(random, &[""]).replace("?=", "=").replace(":=", "=")
        )
    } else {
        String::new()
    };
    let files = [
        ("Makefile", makefile + &local),
        ("more.mk", included),
        ("child.mk", format!("{prelude}{child}child:\n{show}")),
        ("one.c", String::new()),
        ("build.sh", format!("make {}\n", passed.join(" "))),
    ];
    (files.map(|(name, text)| (name.to_owned(), text.into_bytes())).into(), passed)
}

#[test]
fn generated_makefiles_give_the_commands_that_make_prints() {
    for seed in 0..400 {
        let (files, passed) = project(&mut Rng::with_seed(seed));
        let args: Vec<&str> = passed.iter().map(String::as_str).chain(["-n"]).collect();
        let printed = Sandbox::with(&files).output("make", &args);
        let expected: Vec<Vec<&str>> = printed
            .lines()
            .filter(|line| line.starts_with("show"))
            .map(|line| line.split_whitespace().collect())
            .collect();
        let roots = evaluate(files.clone(), "build.sh");
        let actual: Vec<&Vec<String>> =
            roots[0].transcript.iter().filter(|command| command[0] == "show").collect();
        let shown: String = files
            .iter()
            .map(|(name, bytes)| format!("-- {name} --\n{}", String::from_utf8_lossy(bytes)))
            .collect();
        assert_eq!(expected.len(), 4);
        assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "seed {seed}\n{shown}");
    }
}
