//! Flags that go in as a statement of their own.

use super::{Edit, Flag, guard, indentation, lead, line_start};
use crate::facts::Language;
use crate::source::{Project, SourceFile, Span, path};
use crate::syntax::toml;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Statement {
    /// `rustflags` under `[build]`, in a config that may not exist yet. The anchor stands in for it.
    CargoConfig { path: String, header: Option<Span>, anchor: Span },
    /// A TOML array with nothing in it.
    EmptyArray(Span),
    /// Options for the whole project, after the command that enables the language.
    CMake { after: Span, language: Language, form: CMakeForm },
    /// An addition to a variable in `configure.ac`, next to a macro's call.
    Configure { anchor: Span, before: bool, language: Language, variable: &'static str },
    /// A `build` line that ends with this option, in a `.bazelrc` that may not exist yet.
    Bazelrc { path: String, option: &'static str, anchor: Span },
    /// A `#cgo` line before `import "C"`.
    Cgo { import: Span, variable: &'static str },
}

/// Plainest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd)]
pub(crate) enum CMakeForm {
    #[default]
    Options,
    /// Compilers of other languages, such as CUDA's, refuse these options.
    OptionsByLanguage,
    /// A project that reads its options back would hand the new ones to programs of its own choosing.
    /// Before a language is enabled, its variable would hide the caller's flags.
    Variables { has_both_languages: bool },
}

impl Statement {
    pub(super) fn anchor(&self) -> Span {
        match *self {
            Statement::CargoConfig { anchor, .. }
            | Statement::Bazelrc { anchor, .. }
            | Statement::EmptyArray(anchor) => anchor,
            Statement::CMake { after, .. } | Statement::Configure { anchor: after, .. } => after,
            Statement::Cgo { import, .. } => import,
        }
    }

    /// What one root has seen of a CMake project holds for the others too.
    pub(super) fn is_safer_than(&self, other: &Statement) -> bool {
        match (self, other) {
            (Statement::CMake { after, form, .. }, Statement::CMake { after: there, form: plainer, .. }) => {
                after == there && form > plainer
            }
            _ => false,
        }
    }

    pub(super) fn write(&self, project: &Project, flags: &[Flag]) -> Option<Vec<Edit>> {
        let (file, anchor) = (project.file(self.anchor().file), self.anchor().range());
        let plain: Option<Vec<&str>> =
            flags.iter().map(|flag| flag.guard.is_none().then_some(flag.word)).collect();
        let array = |words: Vec<&str>| format!("[\"{}\"]", words.join("\", \""));
        let after_anchor = |lines: Vec<String>| {
            let indented: Vec<String> =
                lines.iter().map(|line| format!("{}{line}", indentation(&file, anchor.start))).collect();
            Edit::lines_after(&file, anchor.end, &indented.join("\n"))
        };
        // An earlier fix may have put one of them there.
        let new_lines = |language: Language, variable: &str| {
            let following = file.content()[anchor.end..].lines().take(4);
            let mut lines = configure_lines(language, variable, flags);
            let all = lines.clone();
            lines.retain(|line| following.clone().all(|other| other.trim() != line));
            if lines.is_empty() { all } else { lines }
        };
        let mut refusers = flags.iter().filter_map(|flag| Some(flag.guard.as_ref()?.1));
        if refusers.any(|refuser| guard::may_be_refused(&file, anchor.start, refuser)) {
            return None;
        }
        Some(vec![match self {
            Statement::CargoConfig { path, .. } if has_string_beneath(project, path) => return None,
            Statement::CargoConfig { header: Some(header), .. } => Edit::lines_after(
                &project.file(header.file),
                header.range().start,
                &format!("rustflags = {}", array(plain?)),
            ),
            Statement::CargoConfig { path, .. } => {
                append(project, path, true, &format!("[build]\nrustflags = {}", array(plain?)))
            }
            Statement::EmptyArray(_) => Edit::replace(&file, anchor, array(plain?)),
            Statement::Bazelrc { path, option, .. } => {
                append(project, path, false, &format!("build {option}{}", plain?.join(&format!(" {option}"))))
            }
            Statement::Cgo { variable, .. } => {
                end_preamble(&file, anchor.start, &format!("#cgo {variable}: {}", plain?.join(" ")))
            }
            Statement::Configure { language, variable, before: true, .. } => Edit::insert(
                &file,
                line_start(&file, anchor.start),
                new_lines(*language, variable).join("\n") + "\n",
            ),
            Statement::Configure { variable, .. }
                if expects_default(&file.content()[anchor.end..], variable) =>
            {
                return None;
            }
            Statement::Configure { language, variable, .. } => after_anchor(new_lines(*language, variable)),
            Statement::CMake { language, form, .. } => {
                let mut lines = cmake_lines(*language, *form, flags);
                if file.content()[anchor.clone()].starts_with(char::is_uppercase) {
                    lines.iter_mut().for_each(|line| {
                        let name = line.find('(').unwrap_or(0);
                        line[..name].make_ascii_uppercase();
                    });
                }
                after_anchor(lines)
            }
        }])
    }
}

/// Adds a line to the comment that cgo reads. Above a group with one import, that is the group's own.
fn end_preamble(file: &SourceFile, import: usize, line: &str) -> Edit {
    let line_above =
        |at: usize| lead(file, line_start(file, at).saturating_sub(1).max(file.body_start())).trim();
    let is_comment = |line: &str| line.starts_with("//") || line.ends_with("*/");
    let own = line_start(file, import);
    let group = Some(own).filter(|_| line_above(own) == "import (").map(|own| line_start(file, own - 1));
    let is_alone = file.content()[import..].lines().nth(1).is_some_and(|next| next.trim() == ")");
    let at = group.filter(|&group| is_alone && is_comment(line_above(group))).unwrap_or(own);
    // Nothing parts the text of a block comment from that of the next.
    let (indent, is_open) =
        (indentation(file, at), line_above(at).len() > 2 && line_above(at).ends_with("*/"));
    let parting = if is_open { format!("{indent}//\n") } else { String::new() };
    Edit::insert(file, at, format!("{parting}{indent}// {line}\n"))
}

/// Cargo refuses to merge an array with the string of a config further down.
fn has_string_beneath(project: &Project, config: &str) -> bool {
    let is_config =
        |file: &&String| path::name(path::parent(file)) == ".cargo" && path::stem(file) == "config";
    let configs = project.paths_below(path::parent(path::parent(config))).iter().filter(is_config);
    configs.filter_map(|file| project.open(file)).any(|file| {
        file.parsed(toml::parse).root.get(&["build", "rustflags"]).is_some_and(|flags| flags.text().is_some())
    })
}

/// Adds lines at the end of a file, or makes the file.
fn append(project: &Project, path: &str, after_blank_line: bool, lines: &str) -> Edit {
    let file = project.open(path);
    let content = file.as_ref().map_or("", |file| file.content());
    let is_blank = content.trim_start_matches('\u{feff}').is_empty();
    let lead =
        if is_blank { 0 } else { usize::from(!content.ends_with('\n')) + usize::from(after_blank_line) };
    Edit {
        path: path.to_owned(),
        start: content.len(),
        end: content.len(),
        text: format!("{}{lines}\n", "\n".repeat(lead)),
    }
}

/// Whether shell code compares a variable with Autoconf's default, or edits the end of that.
fn expects_default(code: &str, variable: &str) -> bool {
    let mut lines = code.lines().filter(|line| line.contains(variable));
    lines.any(|line| line.contains("test ") && line.contains("-g -O2") || line.contains("-O2$"))
}

fn configure_lines(language: Language, variable: &str, flags: &[Flag]) -> Vec<String> {
    let (compiler, partner, is_gnu) =
        if language == Language::Cxx { ("$CXX", "$CC", "$GXX") } else { ("$CC", "$CXX", "$GCC") };
    let line = |flag: &Flag| match &flag.guard {
        Some((_, refuser, asked)) => {
            let partner = guard::must_mind_partner(asked, *refuser).then_some(partner);
            format!("{variable}=\"${variable} $({})\"", guard::probe(compiler, partner, flag.word, *refuser))
        }
        None => format!("test \"{is_gnu}\" = yes && {variable}=\"${variable} {}\"", flag.word),
    };
    flags.iter().map(line).collect()
}

fn cmake_lines(language: Language, form: CMakeForm, flags: &[Flag]) -> Vec<String> {
    let (name, partner) = if language == Language::Cxx { ("CXX", "C") } else { ("C", "CXX") };
    let add = |indent: &str, word: &str| match form {
        CMakeForm::Options => vec![format!("{indent}add_compile_options({word})")],
        CMakeForm::OptionsByLanguage => vec![format!(
            "{indent}add_compile_options($<$<OR:$<COMPILE_LANGUAGE:C>,$<COMPILE_LANGUAGE:CXX>>:{word}>)"
        )],
        CMakeForm::Variables { has_both_languages } => (["C", "CXX"].iter())
            .filter(|each| has_both_languages || **each == name)
            .map(|each| format!("{indent}set(CMAKE_{each}_FLAGS \"${{CMAKE_{each}_FLAGS}} {word}\")"))
            .collect(),
    };
    let mut lines = vec![format!("if(CMAKE_{name}_COMPILER_ID MATCHES \"GNU|Clang\")")];
    for flag in flags {
        let Some((result, refuser, asked)) = &flag.guard else {
            lines.extend(add("  ", flag.word));
            continue;
        };
        let (unless, word) = match form {
            _ if !guard::must_mind_partner(asked, *refuser) => (String::new(), flag.word.to_owned()),
            CMakeForm::Variables { .. } => {
                (format!(" AND NOT CMAKE_{partner}_COMPILER_ID MATCHES \"Clang\""), flag.word.to_owned())
            }
            // Options also reach a language that is enabled further down, whose compiler is not known yet.
            _ => (String::new(), format!("$<$<NOT:$<{partner}_COMPILER_ID:Clang>>:{}>", flag.word)),
        };
        lines.extend([
            format!("  include(Check{name}CompilerFlag)"),
            format!("  check_{}_compiler_flag({} HAVE_{result}_FLAG)", name.to_lowercase(), flag.word),
            format!("  if(HAVE_{result}_FLAG{unless})"),
        ]);
        lines.extend(add("    ", &word));
        lines.push("  endif()".to_owned());
    }
    lines.push("endif()".to_owned());
    lines
}
