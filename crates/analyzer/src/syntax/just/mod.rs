//! Justfiles. An item that can't be read is left out, so that a call of it is out of sight.

mod expression;

pub(crate) use expression::{Comparison, Expression};

use crate::source::Text;
use expression::Cursor;

#[derive(Default)]
pub(crate) struct Justfile {
    /// A setting without a value has no arguments.
    pub settings: Vec<Attribute>,
    pub assignments: Vec<Assignment>,
    pub unexported: Vec<String>,
    pub recipes: Vec<Recipe>,
    pub aliases: Vec<(String, String)>,
    pub imports: Vec<Text>,
    /// Each module's name, and its path if that is given.
    pub modules: Vec<(String, Option<Text>)>,
}

/// A setting, a recipe's attribute, or a dependency.
pub(crate) struct Attribute {
    pub name: String,
    pub arguments: Vec<Expression>,
}

pub(crate) struct Assignment {
    pub name: String,
    pub value: Expression,
    pub is_exported: bool,
}

pub(crate) struct Recipe {
    pub name: String,
    pub attributes: Vec<Attribute>,
    pub parameters: Vec<Parameter>,
    pub before: Vec<Attribute>,
    /// The dependencies after `&&`.
    pub after: Vec<Attribute>,
    /// Without the indentation of the first.
    pub lines: Vec<Vec<Fragment>>,
}

pub(crate) struct Parameter {
    pub name: String,
    pub default: Option<Expression>,
    pub is_variadic: bool,
    pub is_exported: bool,
}

pub(crate) enum Fragment {
    Code(Text),
    Interpolation(Expression),
}

pub(crate) fn is_justfile(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name == "justfile" || name.ends_with(".justfile") || name.ends_with(".just")
}

pub(crate) fn parse(text: &Text) -> Justfile {
    let (mut cursor, mut file, mut attributes) = (Cursor::new(text), Justfile::default(), Vec::new());
    while !cursor.rest().is_empty() {
        if !cursor.rest().starts_with([' ', '\t', '\r', '\n', '#']) {
            if cursor.eat("[") {
                attributes.extend(cursor.attributes().unwrap_or_default());
            } else if item(&mut cursor, &mut file, std::mem::take(&mut attributes)) == Some(Read::Lines) {
                continue;
            }
        }
        cursor.line();
    }
    file
}

/// How far an item's parser has read.
#[derive(PartialEq, Eq)]
enum Read {
    ToLineEnd,
    Lines,
}

fn item(cursor: &mut Cursor, file: &mut Justfile, attributes: Vec<Attribute>) -> Option<Read> {
    cursor.eat("@");
    let first = cursor.name()?;
    if cursor.eat(":=") {
        file.assignments.push(Assignment { name: first, value: cursor.whole()?, is_exported: false });
        return Some(Read::ToLineEnd);
    }
    // A recipe may have a keyword's name.
    let mut ahead = cursor.clone();
    if keyword_item(&mut ahead, file, &first).is_some() {
        *cursor = ahead;
        return Some(Read::ToLineEnd);
    }
    file.recipes.push(recipe(cursor, first, attributes)?);
    Some(Read::Lines)
}

fn keyword_item(cursor: &mut Cursor, file: &mut Justfile, keyword: &str) -> Option<()> {
    let is_optional = cursor.eat("?");
    if keyword == "import" {
        file.imports.push(cursor.string().filter(|_| cursor.ends_line())?);
        return Some(());
    }
    let name = cursor.name()?;
    match keyword {
        "mod" => {
            let path = cursor.string();
            file.modules.push(cursor.ends_line().then_some((name, path))?);
        }
        _ if is_optional => return None,
        "unexport" if cursor.ends_line() => file.unexported.push(name),
        "set" if cursor.ends_line() => file.settings.push(Attribute { name, arguments: Vec::new() }),
        _ if !cursor.eat(":=") => return None,
        "set" if cursor.eat("[") => file.settings.push(Attribute { name, arguments: cursor.list("]")? }),
        "set" => file.settings.push(Attribute { name, arguments: vec![cursor.whole()?] }),
        "export" => file.assignments.push(Assignment { name, value: cursor.whole()?, is_exported: true }),
        "alias" => file.aliases.push((name, cursor.path()?)),
        _ => return None,
    }
    Some(())
}

fn recipe(cursor: &mut Cursor, name: String, attributes: Vec<Attribute>) -> Option<Recipe> {
    let mut parameters = Vec::new();
    while !cursor.eat(":") {
        let is_variadic = cursor.eat("*") || cursor.eat("+");
        let (is_exported, name) = (cursor.eat("$"), cursor.name()?);
        let default = if cursor.eat("=") { Some(cursor.value()?) } else { None };
        parameters.push(Parameter { name, default, is_variadic, is_exported });
    }
    let before = dependencies(cursor)?;
    let after = if cursor.eat("&&") { dependencies(cursor)? } else { Vec::new() };
    cursor.line();
    Some(Recipe { name, attributes, parameters, before, after, lines: body(cursor) })
}

fn dependencies(cursor: &mut Cursor) -> Option<Vec<Attribute>> {
    let mut all = Vec::new();
    while !cursor.ends_line() && !cursor.rest().starts_with("&&") {
        let has_arguments = cursor.eat("(");
        let name = cursor.path()?;
        all.push(Attribute { name, arguments: if has_arguments { cursor.list(")")? } else { Vec::new() } });
    }
    Some(all)
}

fn body(cursor: &mut Cursor) -> Vec<Vec<Fragment>> {
    let (mut lines, mut indentation) = (Vec::new(), None);
    while cursor.rest().starts_with([' ', '\t', '\r', '\n']) {
        let line = cursor.line();
        let width = line.len() - line.as_str().trim_start_matches([' ', '\t']).len();
        if width < line.len() {
            lines.push(fragments(&line.slice(width.min(*indentation.get_or_insert(width))..)));
        }
    }
    lines
}

fn fragments(line: &Text) -> Vec<Fragment> {
    let (mut all, mut cursor) = (Vec::new(), Cursor::new(line));
    while let Some(length) = cursor.rest().find("{{") {
        all.push(Fragment::Code(cursor.take(length)));
        let braces = cursor.take(2);
        if cursor.rest().starts_with("{{") {
            cursor.take(2);
            all.push(Fragment::Code(braces));
        } else {
            let expression = cursor.expression().filter(|_| cursor.eat("}}"));
            all.push(Fragment::Interpolation(expression.unwrap_or(Expression::Invalid(braces))));
        }
    }
    all.push(Fragment::Code(cursor.take(cursor.rest().len())));
    all
}

impl Cursor<'_> {
    /// After `[`: `a, b('x'), c: 'y']`.
    fn attributes(&mut self) -> Option<Vec<Attribute>> {
        let mut all = Vec::new();
        while !self.eat("]") {
            let name = self.name()?;
            let arguments = match () {
                () if self.eat("(") => self.list(")")?,
                () if self.eat(":") => vec![self.value()?],
                () => Vec::new(),
            };
            all.push(Attribute { name, arguments });
            self.eat(",");
        }
        Some(all)
    }

    /// A recipe's name, after those of its modules.
    fn path(&mut self) -> Option<String> {
        let mut path = self.name()?;
        while self.eat("::") {
            path.extend(["::", &self.name()?]);
        }
        Some(path)
    }
}
