//! The tokens and expressions of a justfile.

use crate::source::Text;
use crate::syntax::MAX_NESTING;

pub(crate) enum Expression {
    String(Text),
    Backtick(Text),
    Variable(Text),
    Call(Text, Vec<Expression>),
    /// Operands, each with the `+`, `/`, `&&` or `||` before it. The first has `+`.
    Chain(Vec<(&'static str, Expression)>),
    If(Box<Comparison>, Box<[Expression; 2]>),
    Invalid(Text),
}

pub(crate) struct Comparison {
    pub left: Expression,
    pub operator: &'static str,
    pub right: Expression,
}

#[derive(Clone)]
pub(super) struct Cursor<'t> {
    text: &'t Text,
    at: usize,
    /// Within brackets, a line's end is only a space.
    brackets: usize,
    depth: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t Text) -> Self {
        Self { text, at: 0, brackets: 0, depth: 0 }
    }

    pub fn rest(&self) -> &'t str {
        self.text.as_str().get(self.at..).unwrap_or("")
    }

    pub fn take(&mut self, length: usize) -> Text {
        self.at += length;
        self.text.slice(self.at - length..self.at)
    }

    /// The rest of the line, without its end.
    pub fn line(&mut self) -> Text {
        let line = self.take(self.rest().find('\n').map_or(self.rest().len(), |end| end + 1));
        line.sub(line.as_str().trim_end_matches(['\r', '\n']))
    }

    fn skip_space(&mut self) {
        loop {
            let rest = self.rest();
            self.at += match rest.as_bytes() {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'\\', b'\n', ..] => 2,
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\n', ..] if self.brackets > 0 => 1,
                [b'#', ..] => rest.find('\n').unwrap_or(rest.len()),
                _ => return,
            };
        }
    }

    pub fn ends_line(&mut self) -> bool {
        self.skip_space();
        self.rest().is_empty() || self.rest().starts_with('\n')
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.skip_space();
        let is_next = self.rest().starts_with(token);
        self.at += if is_next { token.len() } else { 0 };
        is_next
    }

    fn eat_any(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.eat(token))
    }

    fn word(&mut self) -> Option<Text> {
        self.skip_space();
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        let length = self.rest().bytes().take_while(is_part).count();
        self.rest()
            .starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            .then(|| self.take(length))
    }

    pub fn name(&mut self) -> Option<String> {
        self.word().map(|word| word.as_str().to_owned())
    }

    pub fn string(&mut self) -> Option<Text> {
        let quote = self.eat_any(&["'''", "\"\"\"", "'", "\""])?;
        self.quoted(quote)
    }

    /// What stands before the closing quote. If there is none, the rest of the file is lost, as it is to `just`.
    fn quoted(&mut self, quote: &str) -> Option<Text> {
        let mut string = Text::default();
        loop {
            let rest = self.rest();
            let is_stop = |&(at, next): &(usize, char)| {
                rest[at..].starts_with(quote) || next == '\\' && quote.starts_with('"')
            };
            let Some((length, _)) = rest.char_indices().find(is_stop) else {
                self.at = self.text.len();
                return None;
            };
            string.push(&self.take(length));
            if self.rest().starts_with(quote) {
                self.at += quote.len();
                return Some(if quote.len() > 1 { string.trim() } else { string });
            }
            self.at += 1;
            let escaped = self.take(self.rest().chars().next().map_or(0, char::len_utf8));
            match escaped.as_str() {
                "n" => string.push_str("\n"),
                "t" => string.push_str("\t"),
                "\n" => {}
                "\r" => self.at += 1,
                _ => string.push(&escaped),
            }
        }
    }

    fn within<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.brackets += 1;
        let result = step(self);
        self.brackets -= 1;
        result
    }

    /// Expressions up to a closing bracket, with commas between them or without.
    pub fn list(&mut self, close: &str) -> Option<Vec<Expression>> {
        self.within(|cursor| {
            let mut items = Vec::new();
            while !cursor.eat(close) {
                items.push(cursor.expression()?);
                cursor.eat(",");
            }
            Some(items)
        })
    }

    fn closed_by(&mut self, close: &str) -> Option<Expression> {
        self.within(|cursor| cursor.expression().filter(|_| cursor.eat(close)))
    }

    /// An expression that fills the rest of its line. A variable exists even if its value can't be read.
    pub fn whole(&mut self) -> Option<Expression> {
        let start = self.at;
        let expression = self.expression().filter(|_| self.ends_line());
        expression.or_else(|| Some(Expression::Invalid(self.text.slice(start..self.at))))
    }

    pub fn expression(&mut self) -> Option<Expression> {
        let is_absolute = self.eat("/");
        let first = if is_absolute { ("/", self.value()?) } else { ("+", self.value()?) };
        let mut chain = vec![first];
        while let Some(operator) = self.eat_any(&["+", "/", "&&", "||"]) {
            chain.push((operator, self.value()?));
        }
        if chain.len() > 1 || is_absolute {
            Some(Expression::Chain(chain))
        } else {
            chain.pop().map(|(_, only)| only)
        }
    }

    pub fn value(&mut self) -> Option<Expression> {
        self.depth += 1;
        let value = if self.depth > MAX_NESTING { None } else { self.unguarded_value() };
        self.depth -= 1;
        value
    }

    fn unguarded_value(&mut self) -> Option<Expression> {
        if let Some(quote) = self.eat_any(&["```", "`"]) {
            return self.quoted(quote).map(Expression::Backtick);
        }
        if self.eat("(") {
            return self.closed_by(")");
        }
        let Some(word) = self.word() else { return self.string().map(Expression::String) };
        match word.as_str() {
            "if" => self.conditional(),
            "x" if self.rest().starts_with(['\'', '"']) => self.string().map(|text| {
                // Its variables are expanded.
                if text.as_str().contains('$') { Expression::Invalid(text) } else { Expression::String(text) }
            }),
            _ if self.rest().starts_with('(') && self.eat("(") => {
                Some(Expression::Call(word, self.list(")")?))
            }
            _ => Some(Expression::Variable(word)),
        }
    }

    fn conditional(&mut self) -> Option<Expression> {
        let (left, operator) = (self.expression()?, self.eat_any(&["==", "!=", "=~", "!~"])?);
        let comparison = Comparison { left, operator, right: self.expression()? };
        let first = self.eat("{").then(|| self.closed_by("}"))??;
        self.within(|cursor| cursor.eat("else").then_some(()))?;
        let second = if self.eat("{") { self.closed_by("}") } else { self.value() }?;
        Some(Expression::If(Box::new(comparison), Box::new([first, second])))
    }
}
