//! Brings an environment variable into being.
//!
//! It is empty in the build that was evaluated. Other arguments, matrix rows or callers may set it, so a new
//! assignment keeps what it finds.

use super::{Edit, Flag, Format, Place, Program, above_comments, format, guard, indentation, lead, step};
use crate::source::{Project, SourceFile, path};
use crate::syntax::{dockerfile, shell};

pub(super) fn create(
    file: &SourceFile,
    name: &str,
    base: &str,
    place: &Place,
    flags: &[Flag],
) -> Vec<Vec<Edit>> {
    let at = match place {
        Place::Before(span) | Place::After(span) => span.range(),
        Place::Command(program) => program.command.range(),
        Place::Yaml(section) => section.key.range(),
    };
    let Some(guarded) = guard::spell(file, at.start, flags) else { return Vec::new() };
    // An earlier fix of the same kind set it for one command only.
    let earlier = format!(" {name}=\"{}\" ", format!("{base} {}", guarded.words.join(" ")).trim_start());
    let is_mentioned = file.content().matches(name).count() > file.content().matches(&earlier).count()
        || matches!(place, Place::Command(program) if program.has_variable);
    let may_be_set = is_mentioned || matches!(place, Place::Command(program) if program.may_inherit);
    let new = New { file, name, base, is_mentioned, may_be_set, words: guarded.words.join(" ") };
    match place {
        // A branch that other values turn on would set it a second time.
        Place::Yaml(_) if is_set_by_template(file, name, &new.words) => Vec::new(),
        Place::Yaml(section) => section.add(file, name, &new.value()),
        Place::Before(_) => vec![new.before_instruction(at.start, true)],
        Place::After(_) => vec![vec![Edit::lines_after(file, at.end, &new.instruction(at.start, true))]],
        Place::Command(program) => step::add_variable(file, program.command, name, base, &new.words)
            .unwrap_or_else(|| new.for_command(program, &guarded.helpers)),
    }
}

/// Whether a template names the variable anywhere but where an earlier fix has given it these words.
fn is_set_by_template(file: &SourceFile, name: &str, words: &str) -> bool {
    let mut after_mentions = file.content().split(name).skip(1);
    path::parent(file.path()).split('/').any(|folder| folder == "templates")
        && after_mentions.any(|rest| !rest.lines().take(2).any(|line| line.contains(words)))
}

/// Whether a chart's examples or other values set it, or a file of variables that another manifest names. One of the two
/// values would be lost.
pub(super) fn is_set_by_users(project: &Project, manifest: &SourceFile, name: &str) -> bool {
    let has_line = |file: &str, fits: &dyn Fn(&str) -> bool| {
        project.open(file).is_some_and(|file| file.body().lines().map(str::trim).any(fits))
    };
    let is_yaml = |file: &str| matches!(path::extension(file), "yaml" | "yml");
    let Some(templates) = path::ancestors(manifest.path()).find(|folder| path::name(folder) == "templates")
    else {
        let folder = path::parent(manifest.path());
        let (names, place) = (project.names_in(folder), |file: &str| path::join(folder, file));
        let assigns =
            |line: &str| line.split_once('=').is_some_and(|(own, value)| own == name && !value.is_empty());
        let mut others =
            names.iter().filter(|other| is_yaml(other) && **other != path::name(manifest.path()));
        let holds_variables = |file: &&&str| **file != ".env" && file.split('.').any(|part| part == "env");
        let setters: Vec<_> =
            names.iter().filter(holds_variables).filter(|file| has_line(&place(file), &assigns)).collect();
        return !setters.is_empty()
            && others.any(|other| {
                has_line(&place(other), &|line| setters.iter().any(|file| line.contains(**file)))
            });
    };
    let is_example = |file: &&String| {
        path::below(templates, file).is_none() && (is_yaml(file) || path::extension(file) == "md")
    };
    let (item, key) = (format!("- name: {name}"), format!("{name}:"));
    let mut examples = project.paths_below(path::parent(templates)).iter().filter(is_example);
    examples.any(|file| has_line(file, &|line| line == item || line.starts_with(&key)))
}

/// A variable hides what `go env -w` has stored, and the build may run in that image without being seen to.
pub(super) fn is_stored_for_go(project: &Project, edited: &SourceFile, name: &str) -> bool {
    let stores = |file: &String| {
        let is_it = |line: &str| {
            line.contains("go env -w") && line.contains(name) && !line.trim_start().starts_with('#')
        };
        crate::roots::is_dockerfile(path::name(file))
            && project.open(file).is_some_and(|file| file.content().lines().any(is_it))
    };
    name.starts_with("CGO_") && Format::of(edited) != Format::Dockerfile && project.paths().iter().any(stores)
}

/// Whether a makefile sets `SHELL` to one of Windows, or tests for it. Without a POSIX shell, make says `sh.exe`.
fn expects_windows_shell(makefile: &SourceFile) -> bool {
    let is_of_windows = |word: &str| {
        let word = word.to_ascii_lowercase();
        word == "sh.exe" || matches!(word.trim_end_matches(".exe"), "cmd" | "comspec" | "powershell" | "pwsh")
    };
    makefile.content().lines().filter_map(|line| line.split('#').next()).any(|code| {
        let mut words = code.split(|letter: char| !letter.is_alphanumeric() && !"._".contains(letter));
        words.clone().any(|word| word == "SHELL") && words.any(is_of_windows)
    })
}

struct New<'n> {
    file: &'n SourceFile,
    name: &'n str,
    /// What its reader assumes without it.
    base: &'n str,
    words: String,
    /// Whether something sets it, if only in another case.
    is_mentioned: bool,
    /// The same, or a base image might.
    may_be_set: bool,
}

impl New<'_> {
    fn value(&self) -> String {
        format!("{} {}", self.base, self.words).trim_start().to_owned()
    }

    /// `NAME="…"`, for a shell.
    fn assignment(&self) -> String {
        let (name, base, format) = (self.name, self.base, Format::of(self.file));
        let has_callers = matches!(format, Format::Make | Format::Shell | Format::Just);
        let escape = if format == Format::Make { "$" } else { "" };
        let value = match base {
            _ if !has_callers && !self.may_be_set => self.value(),
            "" if format == Format::Make => format!("$${name} {}", self.words),
            "" => format!("${{{name}-}} {}", self.words),
            _ => format!("{escape}${{{name}:-{base}}} {}", self.words),
        };
        format!("{name}=\"{value}\"")
    }

    /// The same inside a string of shell code, where only the inner shell may look up what is set already.
    fn assignment_within(&self, outer: char) -> String {
        let dollar = if Format::of(self.file) == Format::Make { "$$" } else { "$" };
        match (self.may_be_set, outer) {
            (true, '"') => self.assignment().replace('"', "\\\"").replace(dollar, &format!("\\{dollar}")),
            (true, _) => self.assignment(),
            (false, '"') => format!("{}='{}'", self.name, self.value()),
            (false, _) => format!("{}=\"{}\"", self.name, self.value()),
        }
    }

    /// `env "NAME=…"`, for a command that no shell reads. CMake can tell what its caller has set.
    fn through_env(&self) -> String {
        let name = self.name;
        let value = match format::is_cmake(self.file) {
            true => format!("{} $ENV{{{name}}} {}", self.base, self.words).trim_start().to_owned(),
            false => self.value(),
        };
        format!("env \"{name}={value}\" ")
    }

    /// A Dockerfile's `ENV`, in the style of the instruction at `start`.
    fn instruction(&self, start: usize, may_be_set: bool) -> String {
        let (name, base) = (self.name, self.base);
        let keyword =
            if self.file.content()[start..].starts_with(char::is_lowercase) { "env" } else { "ENV" };
        let value = match base {
            _ if !may_be_set => self.value(),
            "" => format!("${{{name}}} {}", self.words),
            _ => format!("${{{name}:-{base}}} {}", self.words),
        };
        format!("{}{keyword} {name}=\"{value}\"", indentation(self.file, start))
    }

    fn before_instruction(&self, start: usize, may_be_set: bool) -> Vec<Edit> {
        vec![Edit::insert(
            self.file,
            above_comments(self.file, start),
            self.instruction(start, may_be_set) + "\n",
        )]
    }

    fn for_command(&self, program: &Program, helpers: &[Edit]) -> Vec<Vec<Edit>> {
        let (file, command) = (self.file, program.command);
        // Such a shell takes no assignment before a command.
        if Format::of(file) == Format::Just && program.has_windows_shell
            || Format::of(file) == Format::Make && expects_windows_shell(file)
        {
            return Vec::new();
        }
        let insert = |start: usize, text: String| {
            helpers.iter().cloned().chain([Edit::insert(file, start, text)]).collect()
        };
        let programs = || program.candidates(file).into_iter().map(|word| word.start);
        // A wrapper may take the command as one word of code, and hand its own variables on.
        let script = (Format::of(file) == Format::Shell).then(|| file.parsed(shell::parse));
        let statements = script.iter().flat_map(|script| &script.statements);
        let wrapper = statements
            .filter(|statement| statement.contains(command))
            .map(|statement| statement.range().start)
            .max();
        let starts = programs().chain([command.range().start]).chain(wrapper);
        let prefixed = starts.map(|start| insert(start, format!("{} ", self.assignment())));
        // The command may be the start of a string that `sh -c` is given.
        let in_string = programs().filter(|_| !self.is_mentioned).filter_map(|start| {
            let start = start + usize::from(file.content()[start..].starts_with(['"', '\'']));
            let outer = file.content()[..start].chars().next_back().filter(|last| "\"'".contains(*last))?;
            Some(insert(start, format!("{} ", self.assignment_within(outer))))
        });
        let parsed = (Format::of(file) == Format::Dockerfile).then(|| file.parsed(dockerfile::parse));
        let mut instructions = parsed.iter().flat_map(|parsed| &parsed.instructions);
        let enclosing = instructions.find(|instruction| instruction.span.contains(command));
        // No shell reads the command that a container is given, or that CMake runs.
        let opens_string = |word: &str| word.matches(['"', '\'']).count() % 2 == 1;
        let through_env = (program.candidates(file).into_iter())
            .filter(|word| !self.is_mentioned && !opens_string(&file.content()[word.clone()]))
            .map(|word| insert(word.start, self.through_env()));
        // Only these take a variable as an argument.
        let takes_arguments =
            ["make", "configure"].iter().any(|name| program.name.ends_with(name)) && program.name != "cmake";
        let end = programs().next_back().filter(|_| !takes_arguments).unwrap_or(command.range().end);
        (self.extend(program, end).into_iter())
            .chain(prefixed)
            .chain(in_string)
            .chain(enclosing.map(|found| self.before_instruction(found.span.range().start, self.may_be_set)))
            .chain(through_env)
            .collect()
    }

    /// Adds to the nearest earlier `NAME="…"`, which came to nothing when it was evaluated.
    fn extend(&self, program: &Program, before: usize) -> Option<Vec<Edit>> {
        let (file, opening) = (self.file, format!(" {}=\"", self.name));
        let start = file.content()[..before].rfind(&opening)? + opening.len();
        let length = file.content()[start..].find('"')?;
        let glue = if length > 0 { " " } else { "" };
        // The default goes first, so that whatever the value holds in another build still wins.
        let edits = match (self.base, length) {
            ("", _) | (_, 0) => vec![Edit::insert(file, start + length, format!("{glue}{}", self.value()))],
            (base, _) => vec![
                Edit::insert(file, start, format!("{base} ")),
                Edit::insert(file, start + length, format!(" {}", self.words)),
            ],
        };
        let reaches_it = program.has_variable || start > program.command.range().start;
        (reaches_it && !lead(file, start).contains('#')).then_some(edits)
    }
}
