//! Sprig's functions on strings.

use super::encode;
use super::value::Value;
use crate::source::{Text, path, regex};

/// `None` if this is no such function, or its result is not known.
pub(super) fn call(name: &str, args: &[Value]) -> Option<Value> {
    if let ("join", [glue, list]) = (name, args) {
        let items = if list.scalar().is_some() { std::slice::from_ref(list) } else { list.items() };
        return Some(Value::String(Text::join(
            items.iter().map(Value::scalar).collect::<Option<Vec<_>>>()?,
            glue.scalar()?.known()?,
        )));
    }
    let texts: Vec<Text> = args.iter().map(Value::scalar).collect::<Option<_>>()?;
    let count = || Some(args.first()?.number()? as i64);
    let string = match (name, &texts[..]) {
        ("quote" | "squote", [_]) if matches!(args[0], Value::Nil) => Text::default(),
        ("quote", [text]) => encode::quoted(text),
        ("squote", [text]) => Text::join([&"'".into(), text, &"'".into()], ""),
        ("indent", [_, text]) => encode::indented(text, count()? as usize),
        ("nindent", [_, text]) => {
            Text::join([Text::default(), encode::indented(text, count()? as usize)], "\n")
        }
        ("trim", [text]) => text.trim(),
        ("trimAll", [cut, text]) => {
            text.sub(text.as_str().trim_matches(|character| cut.as_str().contains(character)))
        }
        ("trimPrefix", [cut, text]) => text.strip_prefix(cut.known()?).unwrap_or(text.clone()),
        ("trimSuffix", [cut, text]) => {
            text.sub(text.as_str().strip_suffix(cut.known()?).unwrap_or(text.as_str()))
        }
        ("trunc", [_, text]) if count()? < 0 => {
            text.slice(text.len().saturating_sub(count()?.unsigned_abs() as usize)..)
        }
        ("trunc", [_, text]) => text.slice(..count()? as usize),
        ("substr", [_, _, text]) => {
            text.slice(count()? as usize..usize::try_from(args[1].number()? as i64).unwrap_or(text.len()))
        }
        ("upper", [text]) => text.recased(str::make_ascii_uppercase),
        ("lower", [text]) => text.recased(str::make_ascii_lowercase),
        ("title" | "untitle", [text]) => {
            let change = if name == "title" { str::make_ascii_uppercase } else { str::make_ascii_lowercase };
            Text::join(
                text.split(' ')
                    .map(|word| Text::join([word.slice(..1).recased(change), word.slice(1..)], "")),
                " ",
            )
        }
        ("camelcase", [text]) => Text::join(
            text.known()?.split(['_', '-', ' ']).map(|word| text.sub(word)).map(|word| {
                Text::join([word.slice(..1).recased(str::make_ascii_uppercase), word.slice(1..)], "")
            }),
            "",
        ),
        ("snakecase" | "kebabcase", [text]) => Text::derived(
            &crate::syntax::tokens::words(text.known()?).join(if name == "snakecase" { "_" } else { "-" }),
            text.span(),
        ),
        ("nospace", [text]) => Text::join(text.words(), ""),
        ("replace", [from, to, text]) => text.replace(from.known().filter(|from| !from.is_empty())?, to),
        ("base", [text]) => text.sub(path::name(text.as_str())),
        ("dir", [text]) => text.sub(path::parent(text.as_str())),
        ("regexFind" | "mustRegexFind", [wanted, text]) => regex(wanted.known()?)?
            .find(text.known()?)
            .map(|found| text.slice(found.range()))
            .unwrap_or_default(),
        ("regexReplaceAll" | "mustRegexReplaceAll", [wanted, text, to])
            if text.len() * to.len() < 1 << 20 =>
        {
            let replaced = regex(wanted.known()?)?.replace_all(text.known()?, to.known()?).into_owned();
            if *text == *replaced { text.clone() } else { Text::derived(&replaced, text.span()) }
        }
        (_, [first, text]) => return compare_or_split(name, first.known()?, text),
        _ => return None,
    };
    Some(Value::String(string))
}

fn compare_or_split(name: &str, first: &str, text: &Text) -> Option<Value> {
    let parts = || text.as_str().split(first).map(|part| Value::String(text.sub(part)));
    let holds = match name {
        "splitList" => return Some(parts().collect()),
        "split" => {
            return Some(Value::map(parts().enumerate().map(|(index, part)| (format!("_{index}"), part))));
        }
        "contains" => text.as_str().contains(first),
        "hasPrefix" => text.as_str().starts_with(first),
        "hasSuffix" => text.as_str().ends_with(first),
        "regexMatch" | "mustRegexMatch" => regex(first)?.is_match(text.known()?),
        _ => return None,
    };
    (holds || text.known().is_some()).then_some(Value::Bool(holds))
}
