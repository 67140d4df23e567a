//! Values as text: `printf`, `toYaml` and `toJson`.

use super::value::Value;
use crate::eval::{Evaluator, Interpreter};
use crate::source::{Gap, Text};

pub(super) fn quoted(text: &Text) -> Text {
    let escapes = [("\\", "\\\\"), ("\"", "\\\""), ("\n", "\\n"), ("\t", "\\t")];
    let escaped = escapes.iter().fold(text.clone(), |text, (from, to)| text.replace(from, &Text::from(*to)));
    Text::join([&"\"".into(), &escaped, &"\"".into()], "")
}

pub(super) fn indented(text: &Text, width: usize) -> Text {
    let pad = " ".repeat(width.min(256));
    Text::join([pad.as_str().into(), text.replace("\n", &format!("\n{pad}").as_str().into())], "")
}

/// What `%v` prints.
pub(super) fn shown(value: &Value, evaluator: &mut Evaluator) -> Text {
    value.scalar().unwrap_or_else(|| {
        let open = if matches!(value, Value::Map(_)) { "map[" } else { "[" };
        collection(value, evaluator, [open, " ", "]"], |key| format!("{key}:").as_str().into(), shown)
    })
}

pub(super) fn json(value: &Value, evaluator: &mut Evaluator) -> Text {
    let key = |key: &str| Text::join([quoted(&key.into()), ":".into()], "");
    match value {
        Value::Nil => "null".into(),
        Value::String(text) if !value.is_unknown() => quoted(text),
        Value::Float(number, span) => Text::derived(&number.to_string(), *span),
        Value::List(_) => collection(value, evaluator, ["[", ",", "]"], key, json),
        Value::Map(_) => collection(value, evaluator, ["{", ",", "}"], key, json),
        _ => value.scalar().unwrap_or_default(),
    }
}

fn collection(
    value: &Value,
    evaluator: &mut Evaluator,
    [open, glue, close]: [&str; 3],
    key: impl Fn(&str) -> Text,
    encode: fn(&Value, &mut Evaluator) -> Text,
) -> Text {
    let entries = value.entries();
    let all = value
        .items()
        .iter()
        .map(|item| (Text::default(), item))
        .chain(entries.iter().map(|(name, item)| (key(name), item)));
    let parts: Vec<Text> = all
        .map_while(|(mut part, item)| {
            part.push(&evaluator.nested(|evaluator| encode(item, evaluator))?);
            evaluator.spend_on(&part).then_some(part)
        })
        .collect();
    Text::join([open.into(), Text::join(parts, glue), close.into()], "")
}

pub(super) fn yaml(value: &Value, evaluator: &mut Evaluator) -> Text {
    match value {
        _ if value.truth() != Some(true) && !matches!(value, Value::String(_)) => json(value, evaluator),
        Value::String(text) => yaml_string(text),
        Value::List(_) | Value::Map(_) => {
            let entries = value.entries();
            let all = value
                .items()
                .iter()
                .map(|item| (None, item))
                .chain(entries.iter().map(|(key, item)| (Some(key), item)));
            let lines: Vec<Text> = all
                .map_while(|(key, item)| {
                    let line = yaml_entry(key, item, evaluator.nested(|evaluator| yaml(item, evaluator))?);
                    evaluator.spend_on(&line).then_some(line)
                })
                .collect();
            Text::join(lines, "\n")
        }
        _ => json(value, evaluator),
    }
}

fn yaml_entry(key: Option<&String>, item: &Value, encoded: Text) -> Text {
    let is_block = item.truth() == Some(true) && item.scalar().is_none();
    let Some(key) = key.map(|key| yaml_string(&key.as_str().into())) else {
        return Text::join(
            ["- ".into(), if is_block { indented(&encoded, 2).slice(2..) } else { encoded }],
            "",
        );
    };
    match item {
        Value::Map(_) if is_block => Text::join([key, indented(&encoded, 2)], ":\n"),
        _ => Text::join([key, encoded], if is_block { ":\n" } else { ": " }),
    }
}

/// Single quotes leave template actions in the string as they are, for a later `tpl`.
fn yaml_string(text: &Text) -> Text {
    let string = text.as_str();
    let is_ambiguous =
        matches!(string, "" | "null" | "~" | "y" | "n") || !matches!(Value::of_plain(text), Value::String(_));
    let needs_quotes = string.starts_with(|first| "!\"#%&'*,>?@[]`{|} ".contains(first))
        || string.ends_with([' ', ':'])
        || string == "-"
        || string.starts_with("- ")
        || [": ", " #"].iter().any(|sign| string.contains(sign));
    if string.contains('\n') && !string.starts_with([' ', '\n']) {
        let body = text.sub(string.trim_end_matches('\n'));
        Text::join([if body.len() < text.len() { "|" } else { "|-" }.into(), indented(&body, 2)], "\n")
    } else if is_ambiguous || string.contains(['\n', '\t']) {
        quoted(text)
    } else if needs_quotes {
        Text::join(["'".into(), text.replace("'", &"''".into()), "'".into()], "")
    } else {
        text.clone()
    }
}

pub(super) fn printf(format: &Text, args: &[Value], evaluator: &mut Evaluator) -> Text {
    let (source, mut printed, mut args, mut done) = (format.as_str(), Text::default(), args.iter(), 0);
    while let Some(start) = source[done..].find('%').map(|offset| done + offset) {
        printed.push_slice(format, done..start);
        let length = source[start + 1..].find(|next: char| !"0123456789.+-# ".contains(next)).unwrap_or(0);
        done = source.ceil_char_boundary((start + length + 2).min(source.len()));
        let verb = &source[start..done];
        let piece = match (verb, (verb != "%%").then(|| args.next()).flatten()) {
            ("%%", _) => "%".into(),
            ("%v" | "%s" | "%d" | "%t", Some(Value::Nil)) if verb == "%v" => "<nil>".into(),
            ("%v", Some(value))
            | ("%s", Some(value @ Value::String(_)))
            | ("%d", Some(value @ Value::Int(..)))
            | ("%t", Some(value @ Value::Bool(_))) => shown(value, evaluator),
            ("%q", Some(Value::String(text))) => quoted(text),
            (_, value) => Text::unknown(Gap::result_of(
                format.span(),
                "this formatted value",
                &value.and_then(Value::scalar),
            )),
        };
        if !evaluator.spend_on(&piece) {
            break;
        }
        printed.push(&piece);
    }
    printed.push_slice(format, done..);
    printed
}
