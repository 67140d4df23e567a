//! The containers of a chart, as fpguard renders them and as `helm template` does.

use std::fs;
use std::path::Path;

use crate::support::{Files, Sandbox, containers, files};

const UNKNOWN: char = '\u{1}';

/// Each is the value of a variable, and of an argument.
const EXPRESSIONS: &[&str] = &[
    r#"printf "%s-%d-%v" .Release.Name 3 .Values.big | trunc 20 | trimSuffix "-""#,
    r#"default "fallback" .Values.empty | upper"#,
    r#"ternary "a" "b" (and .Values.on (not .Values.off))"#,
    r#"or .Values.off .Values.missing .Values.name"#,
    r#"join "," (concat .Values.list (list 1 "b") | uniq | sortAlpha)"#,
    r#"toJson (mergeOverwrite (deepCopy .Values.map) (dict "b" (dict "d" 2)))"#,
    r#"toYaml .Values.map"#,
    r#"toYaml .Values.tricky"#,
    r#"tpl .Values.template ."#,
    r#"include "joined" (dict "items" .Values.list "root" $)"#,
    r#"index .Values.map "b" "c" | toString"#,
    r#"dig "b" "x" "none" .Values.map"#,
    r#"semverCompare ">=1.19-0, <9" .Capabilities.KubeVersion.Version | toString"#,
    r#"semverCompare "^1.2 || ~3.1" "3.2.0" | toString"#,
    r#"regexReplaceAll "[^a-z]+" .Values.name "_""#,
    r#"add 1 (mul .Values.count 2) | toString"#,
    r#"splitList "." .Chart.AppVersion | last"#,
    r#"keys (omit .Values.map "a") | first"#,
    r#"eq (kindOf .Values.count) "float64" | toString"#,
    r#"(fromYaml "a: [x, 2]").a | first"#,
    r#"coalesce .Values.empty .Values.global.zone | replace "-" " ""#,
    r#"print (camelcase "index-cache_size" | untitle) (snakecase "httpServer") (title "a b")"#,
    r#".Files.Get "extra.txt" | trim"#,
];

const CHART: &str = r#"
-- Chart.yaml --
apiVersion: v2
name: shop
version: 0.1.0
appVersion: "1.4.7"
dependencies:
  - {name: part, version: 0.1.0, alias: renamed}
  - {name: part, version: 0.1.0, alias: unused, condition: "map.b.x,off"}
-- extra.txt --
from a file
-- values.yaml --
name: My App 2
empty: ""
"on": yes
"off": false
big: 12000000
count: 3
list: [b, a]
map: {a: [1, {k: v}], b: {c: true}}
tricky: {colon: "a: b", number: "1", lines: "x\ny\n", empty: [], dash: -Xmx1g}
template: "{{ .Chart.Name }}/{{ .Values.count }}"
global: {zone: eu-west}
renamed: {word: outer}
-- templates/_helpers.tpl --
{{- /* A comment with }} in it. */ -}}
{{- define "joined" -}}
{{- $all := "" -}}
{{- range $index, $item := .items }}{{ if $index }}{{ $all = print $all "+" }}{{ else if eq $item "z" }}{{ break }}{{ end }}
{{- $all = print $all $item }}{{ end -}}
{{ with .missing }}never{{ else }}{{ $all }}{{ end }}@{{ .root.Release.Namespace }}
{{- end }}
-- charts/part/Chart.yaml --
apiVersion: v2
name: part
version: 0.1.0
-- charts/part/values.yaml --
word: inner
kept: default
-- charts/part/templates/pod.yaml --
kind: Pod
apiVersion: v1
metadata: {name: {{ .Chart.Name }}}
spec:
  containers:
    - name: {{ .Chart.Name }}
      image: part
      args: [{{ .Values.word }}, {{ .Values.kept }}, {{ .Values.global.zone }}]
"#;

/// How many fields the chart's containers have, and how many of them fpguard knows. `None` if Helm refuses the chart.
fn compare(chart: &Files) -> Option<(usize, usize)> {
    let rendered = Sandbox::with(chart).run("helm", &["template", "."]);
    (rendered.code == 0).then_some(())?;
    let expected = containers([("all.yaml".to_owned(), rendered.stdout.into_bytes())].into(), "all.yaml");
    let actual = containers(chart.clone(), "Chart.yaml");
    let is_known = |field: &&Vec<String>| field.iter().all(|word| !word.contains(UNKNOWN));
    let mut known = 0;
    for container in &actual {
        let claims: Vec<_> = container.iter().filter(is_known).collect();
        assert!(
            expected.iter().any(|real| claims.iter().all(|field| real.contains(field))),
            "{container:#?} is not among {expected:#?}"
        );
        known += claims.len();
    }
    Some((expected.iter().flatten().filter(is_known).count(), known))
}

#[test]
fn functions_and_subcharts_render_as_helm_renders_them() {
    let each = |line: fn(usize, &str) -> String| {
        EXPRESSIONS.iter().enumerate().map(|(index, code)| line(index, code)).collect::<String>()
    };
    let variables =
        each(|index, code| format!("        - name: V{index}\n          value: {{{{ {code} | quote }}}}\n"));
    let args = each(|_, code| format!("        {{{{- list ({code}) | toYaml | nindent 8 }}}}\n"));
    let pod = format!(
        "kind: Pod\napiVersion: v1\nmetadata: {{name: a}}\nspec:\n  containers:\n    - name: a\n      image: a\n      env:\n{variables}      args:\n{args}"
    );
    let mut chart = files(CHART);
    chart.insert("templates/pod.yaml".to_owned(), pod.into_bytes());
    assert_eq!(compare(&chart), Some((EXPRESSIONS.len() + 6, EXPRESSIONS.len() + 6)));
}

fn read_tree(top: &Path, folder: &Path, into: &mut Files) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true => read_tree(top, &path, into),
            false => drop(into.insert(
                path.strip_prefix(top).unwrap().to_string_lossy().into_owned(),
                fs::read(&path).unwrap(),
            )),
        }
    }
}

#[test]
#[ignore = "a measurement: set CHARTS to a folder of charts"]
fn a_folder_of_charts_renders_as_helm_renders_it() {
    let (mut charts, mut refused, mut fields, mut known) = (0, 0, 0, 0);
    for folder in fs::read_dir(std::env::var("CHARTS").unwrap()).unwrap().map(|entry| entry.unwrap().path()) {
        let mut chart = Files::new();
        read_tree(&folder, &folder, &mut chart);
        let compared = compare(&chart);
        println!("{}: {compared:?}", folder.display());
        let (all, own) = compared.unwrap_or_default();
        (charts, refused, fields, known) =
            (charts + 1, refused + usize::from(compared.is_none()), fields + all, known + own);
    }
    println!("{charts} charts, {refused} refused by Helm; {known} of {fields} fields known");
    assert!(known > 0);
}
