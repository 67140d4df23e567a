//! The macros that can't be written in terms of others.

use std::rc::Rc;

use regex::Regex;

use super::{M4, STANDARD_PREFIXES, quoted};
use crate::eval::disk::Content;
use crate::source::{Gap, Text, from_posix, path, pattern, regex};

pub(super) const BUILTIN: &[&str] = &[
    "define",
    "m4_define",
    "m4_copy",
    "m4_defn",
    "m4_defun",
    "m4_pushdef",
    "pushdef",
    "AC_DEFUN",
    "AC_DEFUN_ONCE",
    "undefine",
    "m4_undefine",
    "popdef",
    "m4_popdef",
    "m4_bmatch",
    "m4_bpatsubst",
    "m4_join",
    "translit",
    "m4_translit",
    "dnl",
    "esyscmd",
    "m4_if",
    "ifelse",
    "m4_ifdef",
    "ifdef",
    "m4_shift",
    "m4_include",
    "m4_sinclude",
    "sinclude",
    "m4_normalize",
    "m4_toupper",
    "m4_tolower",
    "m4_foreach",
    "m4_foreach_w",
    "AC_REQUIRE",
    "AS_LITERAL_IF",
    "AS_TR_SH",
    "_probe",
    "_hoist",
    "_note",
    "_files",
    "_headers",
    "_subdirs",
    "_subst",
];
/// Flags and names are far shorter.
const MAX_REPLACED_BYTES: usize = 1 << 16;

impl M4<'_, '_> {
    pub(super) fn builtin(&mut self, name: &str, args: &[Text]) -> Text {
        let arg = |index: usize| args.get(index).cloned().unwrap_or_default();
        let first = arg(0);
        match name {
            "define" | "m4_define" | "m4_defun" | "m4_pushdef" | "pushdef" | "AC_DEFUN" | "AC_DEFUN_ONCE" => {
                if !self.standard.contains(first.as_str()) {
                    let old = self.macros.insert(first.as_str().to_owned(), arg(1));
                    let covered = old.filter(|_| name.ends_with("pushdef"));
                    self.covered.extend(covered.map(|old| (first.as_str().to_owned(), old)));
                }
            }
            "m4_copy" => {
                let body = self.macros.get(first.as_str()).cloned();
                self.macros.extend(body.map(|body| (arg(1).as_str().to_owned(), body)));
            }
            "m4_defn" => return self.macros.get(first.as_str()).map(quoted).unwrap_or_default(),
            "undefine" | "m4_undefine" | "popdef" | "m4_popdef" => {
                if !self.standard.contains(first.as_str()) && self.evaluator.spend(self.covered.len() / 8) {
                    self.macros.remove(first.as_str());
                    let earlier = self.covered.iter().rposition(|(own, _)| first == **own);
                    self.macros.extend(
                        earlier.filter(|_| name.ends_with("popdef")).map(|at| self.covered.remove(at)),
                    );
                }
            }
            "translit" | "m4_translit" => return translated(&first, arg(1).as_str(), arg(2).as_str()),
            "m4_bpatsubst" => return replaced(first, arg(1).as_str(), arg(2).as_str()),
            "m4_bmatch" => {
                let fits = |arm: &&[Text]| {
                    arm.len() < 2
                        || expression(arm[0].as_str()).is_some_and(|wanted| wanted.is_match(first.as_str()))
                };
                let arm = args.get(1..).unwrap_or_default().chunks(2).find(fits);
                return arm.and_then(<[Text]>::last).cloned().unwrap_or_default();
            }
            "m4_join" => {
                let items = args.iter().skip(1).filter(|item| !item.is_empty());
                return quoted(&Text::join(items, first.as_str()));
            }
            "dnl" => {
                let line = self.rest().find('\n').map_or(self.rest().len(), |end| end + 1);
                self.take(line);
            }
            "m4_if" | "ifelse" => {
                let holds = |test: &&[Text]| test.len() < 3 || test[0].as_str() == test[1].as_str();
                return args
                    .chunks(3)
                    .find(holds)
                    .filter(|_| args.len() > 2)
                    .and_then(|test| test.get(2).or(test.first()))
                    .cloned()
                    .unwrap_or_default();
            }
            "m4_ifdef" | "ifdef" => {
                return arg(
                    if self.macros.contains_key(first.as_str())
                        || STANDARD_PREFIXES[..4].iter().any(|prefix| first.as_str().starts_with(prefix))
                    {
                        1
                    } else {
                        2
                    },
                );
            }
            "AS_LITERAL_IF" => return arg(if first.as_str().contains(['$', '`']) { 2 } else { 1 }),
            "m4_shift" => return Text::join(args.iter().skip(1).map(quoted), ","),
            "m4_include" | "m4_sinclude" | "sinclude" => {
                let content = self.evaluator.read(&path::join(self.folder, first.as_str()));
                self.notes.included.push((first.as_str().to_owned(), content.as_ref().map(Content::id)));
                return content.map(|content| content.text()).unwrap_or_default();
            }
            "m4_normalize" => return quoted(&Text::join(first.words().filter(|word| word != "\\"), " ")),
            "m4_toupper" => return first.recased(str::make_ascii_uppercase),
            "m4_tolower" => return first.recased(str::make_ascii_lowercase),
            "m4_foreach_w" => {
                return Text::join(arg(1).words().map(|word| arg(2).replace(first.as_str(), &word)), "\n");
            }
            "m4_foreach" => {
                let item = |item: Text| item.sub(item.as_str().trim().trim_matches(['[', ']']));
                return Text::join(
                    arg(1).split(',').map(|each| arg(2).replace(first.as_str(), &item(each))),
                    "\n",
                );
            }
            "AS_TR_SH" => {
                return first
                    .as_str()
                    .trim()
                    .replace(|other: char| !other.is_ascii_alphanumeric(), "_")
                    .as_str()
                    .into();
            }
            "AC_REQUIRE"
                if self.required.insert(first.to_string())
                    && self.macros.contains_key(first.as_str())
                    && !self.notes.places.contains_key(first.as_str()) =>
            {
                return Text::join([first, "\n".into()], "");
            }
            "_probe" => {
                return Text::join(
                    [
                        ":\n".into(),
                        arg(if crate::tools::cc::asks_for_another_platform(first.as_str()) { 2 } else { 1 }),
                    ],
                    "",
                );
            }
            "_hoist" => self.hoisted = Some((self.outermost, first)),
            "_note" => self.notes.places.extend(self.at.map(|at| (first.to_string(), at))),
            "_files" => self.notes.files.extend(first.words().map(|file| file.to_string())),
            "_headers" => self.notes.headers.extend(first.words().map(|file| file.to_string())),
            "_subdirs" => self.notes.subdirs.extend(first.words().map(|folder| folder.to_string())),
            "_subst" => self.notes.substituted.push(first.as_str().trim().to_owned()),
            _ if name.starts_with("m4_") || name == "esyscmd" => {}
            _ => {
                if !name.contains("MSG")
                    && !name.contains("HELP")
                    && args.iter().any(|arg| arg.as_str().contains("frame-pointer"))
                {
                    self.notes.gap = Some(Gap::flags(self.at, format!("what `{name}` does")));
                }
                return ":".into();
            }
        }
        Text::default()
    }
}

fn translated(text: &Text, from: &str, to: &str) -> Text {
    let [from, to] = [from, to].map(|set| pattern::with_ranges(&set.chars().take(256).collect::<Vec<_>>()));
    let translate = |letter: char| {
        from.iter().position(|known| *known == letter).map_or(Some(letter), |at| to.get(at).copied())
    };
    Text::derived(&text.as_str().chars().filter_map(translate).collect::<String>(), text.span())
}

/// m4's expressions are POSIX's basic ones, but for a plain `+` and `?`.
fn expression(written: &str) -> Option<Rc<Regex>> {
    regex(&from_posix(&written.replace('+', r"\+").replace('?', r"\?"), false))
}

fn replaced(text: Text, wanted: &str, replacement: &str) -> Text {
    let Some(wanted) = expression(wanted).filter(|wanted| wanted.is_match(text.as_str())) else {
        return text;
    };
    if text.len().saturating_mul(replacement.len()) > MAX_REPLACED_BYTES {
        return text;
    }
    let groups = ["&", "1", "2", "3"].into_iter().enumerate();
    let replacement = groups.fold(replacement.replace('$', "$$"), |all, (number, name)| {
        all.replace(&format!("\\{name}"), &format!("${{{number}}}"))
    });
    Text::derived(&wanted.replace_all(text.as_str(), replacement), text.span())
}
