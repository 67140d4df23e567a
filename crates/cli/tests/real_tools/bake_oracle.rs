//! The targets of a Bake file, as fpguard resolves them and as `docker buildx bake --print` does.

use serde_json::Value;

use crate::support::{Sandbox, evaluate, files};

/// Each is the value of an argument.
const EXPRESSIONS: &[&str] = &[
    r#""${GLOBAL}-${EMPTY}-${FROM_ENV}-${LATER}""#,
    r#"SWITCH ? "on" : "off""#,
    r#"SWITCH == true && COUNT > 2 || !SWITCH"#,
    r#"COUNT / 2 + 1 * -3 % 2"#,
    r#"1 == "1""#,
    r#"NOTHING"#,
    r#"NOTHING == null ? "none" : NOTHING"#,
    r#""a\"b\\c\td \u0041 $x 100%""#,
    r#""%{ if COUNT == 8 }eight%{ else }other%{ endif }""#,
    r#""<%{ for index, item in LIST ~} ${index}${item} %{~ endfor }>""#,
    r#""a ${~ GLOBAL ~} b""#,
    "<<-END\n    one ${GLOBAL}\n      two\\n\n    END",
    r#"glue("a", "b", "c")"#,
    r#"glue(LIST...)"#,
    r#"join(",", [for key, item in { b = 1, a = 2, (GLOBAL) = 3 } : "${key}${item}" if item != 3])"#,
    r#"{ for item in LIST : item => upper(item) }["q"]"#,
    r#"LIST[1]"#,
    r#"target.first.args.KEPT"#,
    r#"join("+", distinct(compact(flatten([["a", ""], concat(["b"], ["a"])]))))"#,
    r#"format("%s=%d%%", "a", 3)"#,
    r#"join(" ", formatlist("%s:%s", ["a", "b"], "1"))"#,
    r#"lookup(merge({ a = "1" }, { a = "2", b = "3" }), "a", "0")"#,
    r#"lookup({ a = "1" }, "c", "0")"#,
    r#"join("", concat(keys({ b = 1, a = 2 }), values({ d = "x", c = "y" })))"#,
    r#"element(split(".", "1.2.3"), 4)"#,
    r#"and(notequal("", GLOBAL), or(equal(1, 2), not(contains(LIST, "z"))))"#,
    r#"length(LIST)"#,
    r#"coalesce(NOTHING, EMPTY, "last")"#,
    r#"trimsuffix(trimprefix(trimspace(" v1.2-rc "), "v"), "-rc")"#,
    r#"replace(lower("A/B"), "/", "-")"#,
    r#"regex_replace("v1.20.3", "^v([0-9]+)\\.([0-9]+).*", "$2.$1")"#,
    r#"sanitize("a.b/c-d")"#,
    r#"chomp("a\n")"#,
    r#"join("", values(zipmap(sort(["b", "a"]), ["1", "2"])))"#,
    r#"element(LIST, -1)"#,
    r#"target.second.name"#,
    r#"TYPED"#,
    r#""<${AGAIN}>""#,
];

const PROJECT: &str = r#"
-- release.sh --
export FROM_ENV=given GLOBAL=ignored SWITCH=1 COUNT=8 LIST=p,q PASSED=through
docker buildx bake "$@" --set 'row-*.args.SET=s' --set first.args.PASSED --set all.target=other default 'extra-*'
-- docker-bake.hcl --
GLOBAL = "global"
variable "EMPTY" {}
variable "TYPED" { type = string }
variable "AGAIN" { default = "first" }
variable "FROM_ENV" { default = "own" }
variable "LATER" { default = "first" }
variable "NOTHING" { default = null }
variable "SWITCH" { default = false }
variable "COUNT" { default = 3 }
variable "LIST" {
  type = list(string)
  default = ["a"]
}
function "glue" {
  params = [head]
  variadic_params = rest
  result = "${head}-${join("+", rest)}"
}
group "default" { targets = ["all", "inner"] }
group "inner" { targets = ["all"] }
group "inner" { targets = ["rows"] }
target "first" {
  args = { KEPT = "1", REPLACED = "1", NULLED = "1" }
  dockerfile = "../build/Dockerfile"
}
target "second" { args = { REPLACED = "2" } }
target "all" {
  inherits = ["first", "second"]
  context = "app"
  args = {
    NULLED = null
ARGUMENTS  }
}
target "third" { args = { THIRD = "3" } }
target "all" {
  inherits = ["third"]
  args = { MERGED = "m" }
}
target "rows" {
  name = "row-${size}-${kind.name}"
  matrix = { size = [1, 2], kind = [{ name = "a" }, { name = "b" }] }
  args = { SIZE = size }
  target = kind.name
}
-- docker-bake.override.json --
{
  "variable": {"LATER": {"default": "second"}, "AGAIN": {}},
  "target": {"extra-json": {"args": {"A": "\"${upper(\"a\")}\"\\", "B": 2}}}
}
"#;

#[test]
fn targets_resolve_as_buildx_resolves_them() {
    let each = EXPRESSIONS.iter().enumerate().map(|(index, code)| format!("    A{index} = {code}\n"));
    let project = files(&PROJECT.replace("ARGUMENTS", &each.collect::<String>()));
    let sandbox = Sandbox::with(&project);
    let printed = sandbox.shell(r#"docker() { shift; docker-buildx "$@"; }; set -- --print; . ./release.sh"#);
    let printed: Value = serde_json::from_str(&printed).unwrap();
    let line = |(name, target): (&String, &Value)| {
        let text = |key: &str| target[key].as_str().unwrap_or_default().to_owned();
        let file =
            format!("{}/{}", text("context"), text("dockerfile")).replace("app/../", "").replace("./", "");
        let args = target["args"].as_object().unwrap().iter();
        let mut args: Vec<_> =
            args.map(|(name, value)| format!("{name}={}", value.as_str().unwrap())).collect();
        args.sort();
        [vec!["bake".to_owned(), name.clone(), format!("/checkout/{file}"), text("target")], args].concat()
    };
    let expected: Vec<_> = printed["target"].as_object().unwrap().iter().map(line).collect();

    let lines = evaluate(project, "release.sh").into_iter().flat_map(|root| root.transcript);
    let mut actual: Vec<_> = lines.filter(|line| line[0] == "bake").collect();
    actual.iter_mut().for_each(|line| line[4..].sort());
    assert_eq!(expected.len(), 6);
    assert_eq!(actual, expected);
}
