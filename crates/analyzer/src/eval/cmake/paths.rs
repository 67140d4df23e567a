//! `file()`, and the commands that take paths apart.

use super::CMake;
use super::arguments::{after, has, list};
use crate::eval::disk::Hidden;
use crate::source::{Text, path, pattern};

impl CMake<'_, '_> {
    pub(super) fn in_source(&self, written: &Text) -> String {
        path::join(self.source_folder(), written.first_choice().as_str())
    }

    pub(super) fn file(&mut self, operation: &str, args: &[Text]) {
        match (operation, args) {
            ("GLOB" | "GLOB_RECURSE", [output, rest @ ..]) => {
                let base = after(rest, "RELATIVE").map(|base| self.in_source(base));
                let patterns = rest.iter().filter(|word| {
                    word.as_str().contains(['*', '?', '.', '[']) && Some(self.in_source(word)) != base
                });
                let patterns: Vec<String> = patterns.map(|word| self.in_source(word)).collect();
                let found: Vec<String> = patterns
                    .iter()
                    .flat_map(|wanted| self.glob(wanted, operation == "GLOB_RECURSE"))
                    .collect();
                let shown = found
                    .iter()
                    .map(|file| base.as_ref().and_then(|base| path::below(base, file)).unwrap_or(file));
                self.set(output.as_str(), shown.collect::<Vec<_>>().join(";").as_str().into());
            }
            ("READ" | "STRINGS", [file, output, rest @ ..]) => {
                let content = self.evaluator.peek(&self.in_source(file)).map(|content| content.text());
                let regex = after(rest, "REGEX").and_then(|wanted| self.regex(wanted));
                self.evaluator.spend(content.as_ref().map_or(0, Text::len) / 8);
                let is_wanted =
                    |line: &&str| !line.is_empty() && regex.as_ref().is_none_or(|regex| regex.is_match(line));
                let lines =
                    |text: Text| list(text.as_str().lines().filter(is_wanted).map(|line| text.sub(line)));
                let value = content.map(|text| if operation == "READ" { text } else { lines(text) });
                self.set(output.as_str(), value.unwrap_or_else(|| self.unknown("file", [])));
            }
            ("WRITE" | "APPEND", [file, parts @ ..]) => self.evaluator.write_text(
                &self.in_source(file),
                &Text::join(parts, ""),
                operation == "APPEND",
            ),
            ("DOWNLOAD", [_, file, ..]) => self.evaluator.disk.hide(
                &path::join(&self.model.directories[self.directory].binary, file.as_str()),
                Hidden::new(self.at, true),
            ),
            ("SIZE" | "TIMESTAMP" | "MD5" | "SHA1" | "SHA256" | "READ_SYMLINK", [_, output, ..]) => {
                self.set(output.as_str(), self.unknown("file", []))
            }
            ("TO_CMAKE_PATH" | "TO_NATIVE_PATH", [input, output]) => self.set(output.as_str(), input.clone()),
            ("REAL_PATH", [input, output, ..]) => {
                self.set(output.as_str(), self.in_source(input).as_str().into())
            }
            ("RELATIVE_PATH", [output, base, file]) => self.set(
                output.as_str(),
                match base.known().zip(file.known()) {
                    Some((base, file)) => {
                        path::relative(&path::join("/", base), &path::join("/", file)).as_str().into()
                    }
                    None => path::below(base.as_str(), file.as_str())
                        .map_or_else(|| self.unknown("file", []), Text::from),
                },
            ),
            _ => {}
        }
    }

    fn glob(&mut self, wanted: &str, recursive: bool) -> Vec<String> {
        // One name stands for the files of a submodule that is not checked out.
        let folder = path::parent(pattern::fixed_start(wanted));
        if !self.evaluator.find(folder).is_here()
            && crate::tools::git::is_in_submodule(self.evaluator, folder)
        {
            return vec![wanted.replace('*', "sources")];
        }
        if !recursive {
            return self.evaluator.glob("/", wanted);
        }
        let (mut found, mut open) = (Vec::new(), self.evaluator.glob("/", path::parent(wanted)));
        while let Some(folder) = open.pop().filter(|folder| folder.len() < 1000) {
            for name in self.evaluator.list(&folder) {
                let place = path::join(&folder, &name);
                if self.evaluator.find(&place).is_folder() {
                    open.push(place);
                } else if pattern::matches(path::name(wanted), &name) {
                    found.push(place);
                }
            }
        }
        found.sort();
        found
    }

    /// The forms of `cmake_path` that change a variable, or test it.
    fn change_path(&mut self, form: &str, variable: &Text, args: &[Text]) {
        let old = self.value(variable.as_str());
        let inputs = args.split(|word| word == "OUTPUT_VARIABLE").next().unwrap_or_default();
        let base = after(args, "BASE_DIRECTORY")
            .map_or(self.source_folder().to_owned(), |base| self.in_source(base));
        let new = match (form, old.known()) {
            ("APPEND", _) => {
                Some(inputs.iter().fold(old.clone(), |start, part| match part.as_str().starts_with('/') {
                    false if !start.is_empty() => {
                        Text::join([&start.sub(start.as_str().trim_end_matches('/')), part], "/")
                    }
                    _ => part.clone(),
                }))
            }
            ("NORMAL_PATH", Some(old)) => Some(or_here(&path::join("", old))),
            ("ABSOLUTE_PATH", Some(old)) => Some(path::join(&base, old).as_str().into()),
            ("RELATIVE_PATH", Some(old)) => Some(or_here(&path::relative(&base, old))),
            _ => None,
        };
        let answers =
            ["HAS_", "IS_", "COMPARE", "HASH", "NATIVE_PATH"].iter().any(|start| form.starts_with(start));
        let output = after(args, "OUTPUT_VARIABLE").or(args.last().filter(|_| answers)).unwrap_or(variable);
        self.set(output.as_str(), new.unwrap_or_else(|| self.unknown("cmake_path", [])));
    }

    pub(super) fn path_command(&mut self, name: &str, args: &[Text]) {
        let (output, file, part) = match (name, args) {
            ("aux_source_directory", [folder, output]) => {
                let found: Vec<String> = ["*.c", "*.cc", "*.cpp", "*.cxx"]
                    .iter()
                    .flat_map(|kind| self.glob(&path::join(&self.in_source(folder), kind), false))
                    .collect();
                return self.list(
                    "APPEND",
                    output.as_str(),
                    &found.iter().map(|file| file.as_str().into()).collect::<Vec<_>>(),
                );
            }
            ("get_filename_component", [output, file, part, ..]) => (output, file.clone(), part.as_str()),
            ("cmake_path", [form, variable, part, .., output]) if form == "GET" => {
                (output, self.value(variable.as_str()), part.as_str())
            }
            ("cmake_path", [form, output, .., file]) if form == "SET" => (output, file.clone(), ""),
            ("cmake_path", [form, variable, rest @ ..]) => {
                return self.change_path(form.as_str(), variable, rest);
            }
            _ => return,
        };
        let whole = file.as_str();
        let value = match part {
            _ if file.len() == 1 && file.known().is_none() => file.clone(),
            "ABSOLUTE" | "REALPATH" if file.known().is_some() => {
                let base = after(args, "BASE_DIR")
                    .map_or(self.source_folder().to_owned(), |base| self.in_source(base));
                path::join(&base, whole).as_str().into()
            }
            _ => file.sub(component(whole, part, has(args, "LAST_ONLY"))),
        };
        self.set(output.as_str(), value);
    }
}

fn or_here(path: &str) -> Text {
    if path.is_empty() { "." } else { path }.into()
}

/// The part of a path that `get_filename_component` or `cmake_path(GET)` names, or else all of it.
fn component<'p>(whole: &'p str, part: &str, last_only: bool) -> &'p str {
    let name = path::name(whole);
    let dot = if last_only || matches!(part, "NAME_WLE" | "LAST_EXT") {
        name.rfind('.')
    } else {
        name.match_indices('.').map(|(at, _)| at).find(|&at| at > 0 || matches!(part, "NAME_WE" | "EXT"))
    };
    // Only `cmake_path` takes a leading dot for part of the stem.
    let dot = dot.filter(|&at| at > 0 || !matches!(part, "STEM" | "EXTENSION"));
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    // The root is its own parent, which is how a search upwards ends.
    let trimmed = match whole.trim_end_matches('/') {
        "" => whole,
        trimmed => trimmed,
    };
    match part {
        "PARENT_PATH" if name.is_empty() => trimmed,
        "DIRECTORY" | "PATH" | "PARENT_PATH" => &whole[..path::parent(trimmed).len()],
        "NAME" | "FILENAME" => name,
        "NAME_WE" | "NAME_WLE" | "STEM" => stem,
        "EXT" | "LAST_EXT" | "EXTENSION" => extension,
        _ => whole,
    }
}

#[cfg(test)]
mod tests {
    use super::component;

    /// The values are those of CMake 3.25.
    #[test]
    fn paths_come_apart_as_in_cmake() {
        let parts = "DIRECTORY NAME NAME_WE NAME_WLE EXT LAST_EXT PARENT_PATH STEM EXTENSION";
        for (path, expected, last_only) in [
            ("/", "/||||||/||", "|"),
            ("/a", "/|a|a|a|||/|a|", "a|"),
            ("/a/b//", "/a||||||/a/b||", "|"),
            ("a", "|a|a|a||||a|", "a|"),
            ("a/b.tar.gz", "a|b.tar.gz|b|b.tar|.tar.gz|.gz|a|b|.tar.gz", "b.tar|.gz"),
            ("/a/.hidden", "/a|.hidden|||.hidden|.hidden|/a|.hidden|", ".hidden|"),
            ("/a/.h.c", "/a|.h.c||.h|.h.c|.c|/a|.h|.c", ".h|.c"),
        ] {
            let found: Vec<&str> = parts.split(' ').map(|part| component(path, part, false)).collect();
            assert_eq!(found.join("|"), expected, "{path}");
            assert_eq!(["STEM", "EXTENSION"].map(|part| component(path, part, true)).join("|"), last_only);
        }
    }
}
