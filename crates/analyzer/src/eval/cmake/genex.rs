//! Generator expressions.

use super::conditions::{compare, truth};
use super::model::Model;
use crate::source::{Gap, Text};
use crate::syntax::MAX_NESTING;

#[derive(Clone, Copy)]
pub(super) struct Context<'c> {
    pub model: &'c Model,
    pub configuration: &'c str,
    /// `C` or `CXX`.
    pub language: &'c str,
    pub linking: bool,
}

impl Context<'_> {
    pub fn evaluate(&self, text: &Text) -> Text {
        let plain =
            if text.as_str().contains("$<") { self.until(text, &mut 0, &[], 0).0 } else { text.clone() };
        if plain.known().is_some() { plain } else { plain.map_choices(|side| self.evaluate(side)) }
    }

    /// Evaluates up to one of `ends`, and gives that too.
    fn until(&self, text: &Text, at: &mut usize, ends: &[char], depth: usize) -> (Text, Option<char>) {
        let (source, mut value) = (text.as_str(), Text::default());
        while let Some(special) = source[*at..]
            .find(|character| character == '$' || ends.contains(&character))
            .map(|offset| *at + offset)
        {
            value.push_slice(text, *at..special);
            *at = special + 1;
            if !source[special..].starts_with('$') {
                return (value, source[special..].chars().next());
            } else if source[special..].starts_with("$<") && depth < MAX_NESTING {
                *at += 1;
                let (name, mut end) = self.until(text, at, &[':', '>'], depth + 1);
                let mut args = Vec::new();
                while matches!(end, Some(':' | ',')) {
                    let arg;
                    (arg, end) = self.until(text, at, &[',', '>'], depth + 1);
                    args.push(arg);
                }
                value.push(&self.apply(&name, &args, text.extent(special..*at)));
            } else {
                value.push_slice(text, special..*at);
            }
        }
        value.push_slice(text, std::mem::replace(at, source.len())..);
        (value, None)
    }

    /// A language that is not enabled has none.
    fn compiler_of(&self, language: &str) -> &'static str {
        let program = self.model.directories[0].variable(&format!("CMAKE_{language}_COMPILER"));
        match self.model.languages.iter().any(|enabled| enabled == language) {
            true if program.as_str().contains("clang") => "Clang",
            true => "GNU",
            false => "",
        }
    }

    fn apply(&self, name: &Text, args: &[Text], span: Option<crate::source::Span>) -> Text {
        let whole = || Text::join(args, ",");
        let any_is = |wanted: &str, names: &[Text]| {
            Some(names.iter().any(|name| name.as_str().eq_ignore_ascii_case(wanted)))
        };
        let language = name.as_str().split_once("_COMPILER_").map_or(self.language, |(own, _)| own);
        let compiler = self.compiler_of(language);
        let choose = |condition: &Text, first: Text, second: Text| match truth(condition) {
            Some(holds) => {
                if holds {
                    first
                } else {
                    second
                }
            }
            None => Text::choice(&Gap::condition(span), [first, second]),
        };
        let holds = match (name.as_str(), args) {
            (_, [_, ..]) if name.len() == 1 => return choose(name, whole(), Text::default()),
            ("IF", [condition, first, second]) => return choose(condition, first.clone(), second.clone()),
            (
                "BUILD_INTERFACE"
                | "BUILD_LOCAL_INTERFACE"
                | "TARGET_NAME"
                | "TARGET_NAME_IF_EXISTS"
                | "GENEX_EVAL",
                _,
            ) => return whole(),
            ("LINK_ONLY", _) if self.linking => return whole(),
            ("LINK_LIBRARY" | "LINK_GROUP", [_, libraries @ ..]) => return Text::join(libraries, ";"),
            ("INSTALL_INTERFACE" | "LINK_ONLY", _) => return Text::default(),
            ("TARGET_OBJECTS", [target]) => return Text::join([&"objects of ".into(), target], ""),
            ("TARGET_FILE", [target]) => {
                return self
                    .model
                    .find(target.as_str())
                    .map(|index| self.model.output_of(index, self).as_str().into())
                    .unwrap_or_default();
            }
            ("CONFIG" | "CONFIGURATION", []) => return self.configuration.into(),
            ("C_COMPILER_ID" | "CXX_COMPILER_ID", []) => return compiler.into(),
            ("C_COMPILER_VERSION" | "CXX_COMPILER_VERSION", []) => {
                return self.model.directories[0].variable(&format!("CMAKE_{name}"));
            }
            ("TARGET_PROPERTY", [target, property]) => {
                let value = self
                    .model
                    .find(target.as_str())
                    .map(|index| self.model.targets[index].property(property.as_str()));
                match value.filter(|value| !value.is_empty()) {
                    Some(value) if !value.as_str().contains("$<") => return value,
                    value => return Text::unknown(Gap::result_of(span, "this generator expression", &value)),
                }
            }
            ("IN_LIST", [item, list]) => {
                item.known().zip(list.known()).map(|(item, list)| list.split(';').any(|each| each == item))
            }
            ("COMPILE_LANGUAGE", []) => return self.language.into(),
            ("PLATFORM_ID", []) => return "Linux".into(),
            ("SEMICOLON", _) => return ";".into(),
            ("COMMA", _) => return ",".into(),
            ("ANGLE-R", _) => return ">".into(),
            ("LOWER_CASE", _) => return whole().recased(str::make_ascii_lowercase),
            ("UPPER_CASE", _) => return whole().recased(str::make_ascii_uppercase),
            ("JOIN", [list, glue]) => return list.replace(";", glue),
            ("BOOL", _) => truth(&whole()),
            ("NOT", [value]) => truth(value).map(|holds| !holds),
            ("AND" | "OR", _) => {
                let (values, decisive): (Vec<Option<bool>>, _) =
                    (args.iter().map(truth).collect(), name == "OR");
                if values.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    (!values.contains(&None)).then_some(!decisive)
                }
            }
            ("CONFIG", _) => any_is(self.configuration, args),
            ("COMPILE_LANGUAGE" | "LINK_LANGUAGE", _) => any_is(self.language, args),
            ("C_COMPILER_ID" | "CXX_COMPILER_ID", _) => any_is(compiler, args),
            ("COMPILE_LANG_AND_ID" | "LINK_LANG_AND_ID", [language, ids @ ..]) => {
                any_is(compiler, ids).map(|holds| holds && language == self.language)
            }
            ("PLATFORM_ID", _) => any_is("Linux", args),
            ("TARGET_EXISTS", [target]) => Some(self.model.find(target.as_str()).is_some()),
            (operator, [left, right]) if operator.ends_with("EQUAL") || operator.starts_with("VERSION_") => {
                compare(operator, left, right)
            }
            _ => None,
        };
        holds.map_or_else(
            || Text::unknown(Gap::result_of(span, "this generator expression", args)),
            |holds| if holds { "1" } else { "0" }.into(),
        )
    }
}
