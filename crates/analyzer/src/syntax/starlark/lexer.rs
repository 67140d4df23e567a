use crate::source::Text;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A name, number or sign.
    Word,
    String,
    /// The start of a logical line, with its indentation.
    Line(usize),
}

pub(super) struct Token {
    pub kind: Kind,
    pub text: Text,
}

const SIGNS: &[&str] =
    &["//=", "**", "//", "==", "!=", "<=", ">=", "<<", ">>", "+=", "-=", "*=", "/=", "%=", "|=", "&="];

pub(super) fn tokens(text: &Text) -> Vec<Token> {
    let (mut tokens, mut rest, mut depth, mut line_start) =
        (Vec::new(), text.as_str(), 0usize, Some(text.as_str()));
    while let Some(first) = rest.chars().next() {
        let skipped = match first {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '\\' if rest[1..].starts_with('\n') => 2,
            _ if first.is_whitespace() => first.len_utf8(),
            _ => 0,
        };
        if skipped > 0 {
            rest = &rest[skipped..];
            // A rule's name at the margin ends a call that was never closed.
            let starts_rule = || {
                crate::syntax::identifier_length(rest) > 2
                    && rest[crate::syntax::identifier_length(rest)..].starts_with("(\n")
            };
            if first == '\n' && (depth == 0 || starts_rule()) {
                (line_start, depth) = (Some(rest), 0);
            }
            continue;
        }
        tokens.extend(
            line_start
                .take()
                .map(|start| Token { kind: Kind::Line(start.len() - rest.len()), text: Text::default() }),
        );
        let is_raw = first == 'r' && rest[1..].starts_with(['"', '\'']);
        if is_raw || first == '"' || first == '\'' {
            tokens.push(Token { kind: Kind::String, text: string(text, &mut rest, is_raw) });
            continue;
        }
        let word = rest.find(|next: char| !next.is_ascii_alphanumeric() && next != '_').unwrap_or(rest.len());
        let length = if word > 0 {
            word
        } else {
            SIGNS.iter().find(|sign| rest.starts_with(**sign)).map_or(first.len_utf8(), |sign| sign.len())
        };
        depth =
            (depth + usize::from("([{".contains(first))).saturating_sub(usize::from(")]}".contains(first)));
        tokens.push(Token { kind: Kind::Word, text: text.sub(&rest[..length]) });
        rest = &rest[length..];
    }
    tokens
}

fn string(text: &Text, rest: &mut &str, is_raw: bool) -> Text {
    let opening = &rest[usize::from(is_raw)..];
    let quote =
        ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| opening.starts_with(quote)).unwrap_or("\"");
    let (body, mut value, mut done) = (&opening[quote.len()..], Text::default(), 0);
    let mut characters = body.char_indices();
    let end = loop {
        match characters.next() {
            Some((at, '\\')) => {
                if let Some((_, escaped)) = characters.next().filter(|_| !is_raw) {
                    value.push(&text.sub(&body[done..at]));
                    value.push_str(if escaped == 'n' { "\n" } else { "" });
                    done = at + 1 + usize::from(matches!(escaped, 'n' | '\n'));
                }
            }
            Some((at, character))
                if body[at..].starts_with(quote) || character == '\n' && quote.len() == 1 =>
            {
                break at;
            }
            Some(_) => {}
            None => break body.len(),
        }
    };
    value.push(&text.sub(&body[done..end]));
    *rest = body[end..].strip_prefix(quote).unwrap_or(&body[end..]);
    value
}
