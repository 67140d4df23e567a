//! Words: quotes, escapes and every kind of `$`.

use super::cursor::{Parser, ends_word};
use super::{Operation, Parameter, Part, Word};
use crate::source::Text;
use crate::syntax::identifier_length;

const SPECIAL_PARAMETERS: &[u8] = b"@*#?$!-";

impl Parser<'_> {
    pub(super) fn word(&mut self) -> Word {
        let start = self.at;
        if matches!(self.peek(), Some(b'<' | b'>')) && self.peek_at(1) == Some(b'(') {
            self.at += 2;
            let body = self.list();
            self.expect(")", start);
            return vec![Part::Process(body)];
        }
        // Brackets belong to the word in an extended pattern such as `!(a|b)`.
        let (mut depth, mut previous) = (0usize, b' ');
        self.parts(|byte| {
            let opens = byte == b'(' && (depth > 0 || b"?*+@!".contains(&previous));
            previous = byte;
            let inside = depth > 0 && byte != b'\n';
            depth = (depth + usize::from(opens)).saturating_sub(usize::from(byte == b')'));
            !opens && !inside && ends_word(byte)
        })
    }

    /// The right side of `=~`, where brackets and bars are part of the word.
    pub(super) fn regex(&mut self) -> Word {
        self.balanced(b'(', b')', b" \t\n")
    }

    pub(super) fn subscript(&mut self) -> Option<Word> {
        let start = self.at;
        self.eat("[").then(|| {
            let index = self.balanced(b'[', b']', b"\n");
            self.expect("]", start);
            index
        })
    }

    /// `((...))`, unless it turns out to be a subshell in a subshell.
    pub(super) fn arithmetic(&mut self) -> Option<Word> {
        let inner = self.rest().strip_prefix("((")?;
        let mut depth = 1;
        let end = inner.bytes().take(4096).position(|byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        })?;
        if !inner[end..].starts_with("))") {
            return None;
        }
        self.at += end + 4;
        let expression = self.text.sub(&inner[..end]);
        Some(self.parse_other(&expression, |parser| parser.parts(|_| false)))
    }

    /// Parts up to an unmatched `close`, or one of `ends` outside brackets.
    fn balanced(&mut self, open: u8, close: u8, ends: &[u8]) -> Word {
        let mut depth = 0usize;
        self.parts(|byte| {
            let stops = depth == 0 && (byte == close || ends.contains(&byte));
            depth = (depth + usize::from(byte == open)).saturating_sub(usize::from(byte == close));
            stops
        })
    }

    /// Unquoted parts. `stops` sees each plain byte once, in order.
    fn parts(&mut self, mut stops: impl FnMut(u8) -> bool) -> Word {
        let mut word = Vec::new();
        loop {
            let mut stopped = false;
            let plain = self.rest().bytes().position(|byte| {
                let special = matches!(byte, b'\\' | b'\'' | b'"' | b'$' | b'`');
                stopped = !special && stops(byte);
                special || stopped
            });
            push_bare(&mut word, self.take(plain.unwrap_or(self.rest().len())));
            if stopped || self.peek().is_none() {
                return word;
            }
            match self.peek() {
                Some(b'\\') if self.eat("\\\n") => {}
                Some(b'\\') => {
                    self.at += 1;
                    word.push(Part::Literal(self.take(1)));
                }
                Some(b'\'') => word.push(self.single_quoted()),
                Some(b'"') => word.push(self.double_quoted()),
                Some(b'$') if self.peek_at(1) == Some(b'\'') => word.push(self.c_quoted()),
                Some(b'$') if self.peek_at(1) == Some(b'"') => self.at += 1,
                _ => match self.expansion(false) {
                    Part::Bare(dollar) => push_bare(&mut word, dollar),
                    part => word.push(part),
                },
            }
        }
    }

    fn single_quoted(&mut self) -> Part {
        let start = self.at;
        self.at += 1;
        let Some(length) = self.rest().find('\'') else { return self.unclosed_quote(start) };
        let text = self.take(length);
        self.at += 1;
        Part::Literal(text)
    }

    /// Gives up the line only, so that the rest of the file is still read.
    fn unclosed_quote(&mut self, start: usize) -> Part {
        self.fail(start, "this quote is never closed");
        self.at = start;
        self.skip_to_line_end();
        Part::Literal(self.text.slice(start + 1..self.at))
    }

    fn c_quoted(&mut self) -> Part {
        let start = self.at;
        self.at += 2;
        let mut text = Text::default();
        while let Some(length) = self.rest().find(['\'', '\\']) {
            text.push(&self.take(length));
            if self.eat("'") {
                return Part::Literal(text);
            }
            self.at += 1;
            if let Some((letter, length)) = crate::syntax::numeric_escape(self.rest()) {
                text.push_str(letter.encode_utf8(&mut [0; 4]));
                self.at += length;
                continue;
            }
            let escaped = self.take(1);
            match escaped.as_str() {
                "n" => text.push_str("\n"),
                "t" => text.push_str("\t"),
                "r" => text.push_str("\r"),
                _ => text.push(&escaped),
            }
        }
        self.unclosed_quote(start)
    }

    fn double_quoted(&mut self) -> Part {
        let start = self.at;
        self.at += 1;
        let failures = self.failures;
        let parts = self.quoted_parts(Some(b'"'));
        if self.eat("\"") || self.failures > failures {
            Part::DoubleQuoted(parts)
        } else {
            self.unclosed_quote(start)
        }
    }

    /// The inside of double quotes, or with no `end` of a heredoc.
    pub(super) fn quoted_parts(&mut self, end: Option<u8>) -> Word {
        let mut word = Vec::new();
        loop {
            let special = |byte| matches!(byte, b'\\' | b'$' | b'`') || Some(byte) == end;
            let plain = self.take(self.rest().bytes().position(special).unwrap_or(self.rest().len()));
            if !plain.is_empty() {
                word.push(Part::Literal(plain));
            }
            match self.peek() {
                Some(b'\\') if self.eat("\\\n") => {}
                Some(b'\\') => {
                    self.at += usize::from(self.peek_at(1).is_some_and(special));
                    word.push(Part::Literal(self.take(1)));
                }
                Some(b'$' | b'`') => word.push(self.expansion(true)),
                _ => return word,
            }
        }
    }

    fn expansion(&mut self, quoted: bool) -> Part {
        self.nested(|parser| Some(parser.dollar_or_backtick(quoted)))
            .unwrap_or(Part::Literal(Text::default()))
    }

    fn dollar_or_backtick(&mut self, quoted: bool) -> Part {
        let start = self.at;
        if self.peek() == Some(b'`') {
            return self.backticks(quoted);
        }
        let dollar = self.take(1);
        if let Some(expression) = self.arithmetic() {
            return Part::Arithmetic(expression);
        }
        if self.eat("(") {
            let outer_heredocs = std::mem::take(&mut self.heredocs);
            let body = self.list();
            self.heredocs = outer_heredocs;
            self.expect(")", start);
            return Part::Substitution(body);
        }
        if self.eat("{") {
            return self.braced(start, quoted);
        }
        let length = match self.peek() {
            Some(byte) if byte.is_ascii_digit() || SPECIAL_PARAMETERS.contains(&byte) => 1,
            _ => identifier_length(self.rest()),
        };
        if length == 0 {
            return Part::Bare(dollar);
        }
        let name = self.take(length).to_string();
        let span = self.span_from(start);
        Part::Parameter(Box::new(Parameter {
            name,
            index: None,
            indirect: false,
            operation: Operation::Value,
            span,
        }))
    }

    fn backticks(&mut self, quoted: bool) -> Part {
        let start = self.at;
        self.at += 1;
        let mut body = Text::default();
        while let Some(length) = self.rest().find(['`', '\\']) {
            body.push(&self.take(length));
            if self.eat("`") {
                return Part::Substitution(self.backticked(&body));
            }
            let next = self.peek_at(1);
            self.at += usize::from(matches!(next, Some(b'`' | b'\\' | b'$')) || quoted && next == Some(b'"'));
            body.push(&self.take(1));
        }
        self.unclosed_quote(start)
    }

    fn braced(&mut self, start: usize, quoted: bool) -> Part {
        let is_prefix = |parser: &Self| parser.peek_at(1).is_some_and(|next| !b"}:".contains(&next));
        let measures = is_prefix(self) && self.eat("#");
        let indirect = is_prefix(self) && self.eat("!");
        let length = match self.peek() {
            Some(byte) if SPECIAL_PARAMETERS.contains(&byte) => 1,
            _ => self.rest().bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
        };
        let name = self.take(length).to_string();
        let lists_names = indirect && (self.eat("@") || self.eat("*"));
        let name = if lists_names { name + "@" } else { name };
        let index = self.subscript();
        let mut operation = if measures { Operation::Length } else { self.operation(quoted) };
        if self.peek() != Some(b'}') {
            self.balanced(b'{', b'}', b"\n");
            operation = Operation::Unsupported;
        }
        self.expect("}", start);
        Part::Parameter(Box::new(Parameter { name, index, indirect, operation, span: self.span_from(start) }))
    }

    fn operation(&mut self, quoted: bool) -> Operation {
        let colon = self.eat(":");
        let Some(sign) = self.peek() else { return Operation::Value };
        if b"-=+?".contains(&sign) {
            self.at += 1;
            let word = if quoted { self.quoted_operand() } else { self.parts(|byte| byte == b'}') };
            return Operation::Fallback { sign, colon, word };
        }
        if colon {
            let offset = self.parts(|byte| matches!(byte, b':' | b'}'));
            let length = self.eat(":").then(|| self.parts(|byte| byte == b'}'));
            return Operation::Slice { offset, length };
        }
        if !b"#%/^,".contains(&sign) {
            return Operation::Value;
        }
        let doubled = self.peek_at(1) == Some(sign);
        self.at += 1 + usize::from(doubled);
        match sign {
            b'^' | b',' => Operation::Case { upper: sign == b'^', all: doubled },
            b'/' => {
                let anchor = self.peek().filter(|byte| !doubled && b"#%".contains(byte));
                self.at += usize::from(anchor.is_some());
                let pattern = self.parts(|byte| matches!(byte, b'/' | b'}'));
                let with = if self.eat("/") { self.parts(|byte| byte == b'}') } else { Vec::new() };
                Operation::Replace {
                    mode: anchor.unwrap_or(if doubled { b'/' } else { b' ' }),
                    pattern,
                    with,
                }
            }
            _ => Operation::Trim {
                suffix: sign == b'%',
                longest: doubled,
                pattern: self.parts(|byte| byte == b'}'),
            },
        }
    }

    /// Inside double quotes, a fallback's single quotes are plain text and its double quotes nest.
    fn quoted_operand(&mut self) -> Word {
        let mut word = Vec::new();
        loop {
            let length = self.rest().find(['}', '"', '\\', '$', '`']).unwrap_or(self.rest().len());
            word.push(Part::Literal(self.take(length)));
            match self.peek() {
                Some(b'"') => word.push(self.double_quoted()),
                Some(b'$' | b'`') => word.push(self.expansion(true)),
                Some(b'\\') => {
                    self.at += usize::from(self.peek_at(1).is_some_and(|next| b"}\"\\$`".contains(&next)));
                    word.push(Part::Literal(self.take(1)));
                }
                _ => return word,
            }
        }
    }
}

fn push_bare(word: &mut Word, text: Text) {
    match word.last_mut() {
        _ if text.is_empty() => {}
        Some(Part::Bare(last)) => last.push(&text),
        None => *word = vec![Part::Bare(text)],
        _ => word.push(Part::Bare(text)),
    }
}
