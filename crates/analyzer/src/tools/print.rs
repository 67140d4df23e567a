//! `echo` and `printf`.

use crate::eval::{Command, Evaluator, Exit};
use crate::source::Text;

const MAX_WIDTH: usize = 256;

pub(super) fn echo(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let is_option = |word: &&Text| {
        word.len() > 1
            && word
                .as_str()
                .strip_prefix('-')
                .is_some_and(|letters| letters.chars().all(|letter| "neE".contains(letter)))
    };
    let (options, words) = command.args().split_at(command.args().iter().take_while(is_option).count());
    let has = |letter: char| options.iter().any(|option| option.as_str().contains(letter));
    let mut line = Text::join(words, " ");
    if has('e') || evaluator.dialect == crate::eval::shell::Dialect::Dash {
        line = unescape(&line);
    }
    if has('n') { Exit::printing(line) } else { Exit::line(line) }
}

pub(super) fn printf(_: &mut Evaluator, command: &Command) -> Exit {
    let args = &command.args()[usize::from(command.args().first().is_some_and(|first| first == "--"))..];
    args.split_first().map_or(Exit::failure(), |(template, values)| Exit::printing(format(template, values)))
}

pub(crate) fn unescape(text: &Text) -> Text {
    let (mut plain, mut done) = (Text::default(), 0);
    while let Some(at) = text.as_str().get(done..).and_then(|rest| rest.find('\\')).map(|at| done + at) {
        plain.push_slice(text, done..at);
        if let Some((letter, length)) = crate::syntax::numeric_escape(&text.as_str()[at + 1..]) {
            plain.push_str(letter.encode_utf8(&mut [0; 4]));
            done = at + 1 + length;
            continue;
        }
        let meaning = [("n", "\n"), ("t", "\t"), ("\\", "\\"), ("\"", "\"")]
            .into_iter()
            .find(|(letter, _)| text.as_str()[at + 1..].starts_with(letter));
        plain.push_str(meaning.map_or("\\", |(_, meaning)| meaning));
        done = at + 1 + usize::from(meaning.is_some());
    }
    plain.push_slice(text, done..);
    plain
}

pub(crate) fn format(template: &Text, mut values: &[Text]) -> Text {
    let (template, mut output) = (unescape(template), Text::default());
    loop {
        let (unused, mut done) = (values.len(), 0);
        while let Some(at) = template.as_str()[done..].find('%').map(|at| done + at) {
            output.push_slice(&template, done..at);
            let rest = &template.as_str()[at + 1..];
            let Some(length) = rest.find(|next: char| next.is_ascii_alphabetic() || next == '%') else {
                break;
            };
            done = at + length + 2;
            match rest.as_bytes()[length] {
                b'%' => output.push_str("%"),
                b'q' => output.push(&quoted(&values.split_off_first().cloned().unwrap_or_default())),
                b'b' => output.push(&values.split_off_first().map(unescape).unwrap_or_default()),
                kind => output.push(&convert(
                    &values.split_off_first().cloned().unwrap_or_default(),
                    &rest[..length],
                    kind,
                )),
            }
        }
        output.push_slice(&template, done..);
        if values.is_empty() || values.len() == unused || output.len() > crate::source::MAX_TEXT_BYTES {
            return output;
        }
    }
}

/// One value, as a conversion such as `%03d` prints it. Scripts pad the parts of versions to compare them.
fn convert(value: &Text, layout: &str, kind: u8) -> Text {
    let Some(known) = value.known() else { return value.clone() };
    let (width, precision) = layout.split_once('.').unwrap_or((layout, ""));
    let number = if known.is_empty() { Some(0) } else { known.parse::<i64>().ok() };
    let value = match (kind, number, precision.parse::<usize>()) {
        (b'd' | b'i' | b'u', Some(0), _) => "0".into(),
        (b'x', Some(number), _) => Text::derived(&format!("{number:x}"), value.span()),
        (b's', _, Ok(most)) => {
            value.slice(..known.char_indices().nth(most).map_or(known.len(), |(at, _)| at))
        }
        _ => value.clone(),
    };
    let missing =
        width.trim_start_matches('-').parse().unwrap_or(0_usize).min(MAX_WIDTH).saturating_sub(value.len());
    let padding =
        Text::from(if width.starts_with('0') && kind != b's' { "0" } else { " " }.repeat(missing).as_str());
    Text::join(if width.starts_with('-') { [value, padding] } else { [padding, value] }, "")
}

/// The value as one word of shell code.
fn quoted(value: &Text) -> Text {
    let (mut word, mut done) = (Text::from(if value.is_empty() { "''" } else { "" }), 0);
    for (at, _) in value.as_str().match_indices(|next| " \t!\"#$&'()*,;<>?[\\]^`{|}".contains(next)) {
        word.push_slice(value, done..at);
        word.push_str("\\");
        done = at;
    }
    word.push_slice(value, done..);
    word
}
