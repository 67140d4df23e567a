//! The built-in functions.

use super::Make;
use super::variables::Origin;
use super::words::{self, Pattern};
use crate::source::{Gap, Text, UNKNOWN, pattern};
use crate::syntax::make as syntax;

/// The most arguments that a function takes, or `None` if there is no such function.
pub(super) fn argument_count(name: &str) -> Option<usize> {
    Some(match name {
        "strip" | "sort" | "words" | "firstword" | "lastword" | "dir" | "notdir" | "suffix" | "basename"
        | "wildcard" | "realpath" | "abspath" | "value" | "eval" | "origin" | "flavor" | "shell"
        | "error" | "warning" | "info" | "guile" => 1,
        "findstring" | "filter" | "filter-out" | "word" | "addsuffix" | "addprefix" | "join" | "file" => 2,
        "subst" | "patsubst" | "wordlist" | "if" | "foreach" | "let" => 3,
        "or" | "and" | "call" | "intcmp" => usize::MAX,
        _ => return None,
    })
}

/// Whether a condition is not empty, if that can be known.
pub(super) fn truth(condition: &Text) -> Option<bool> {
    Text::equals(condition, &Text::default()).map(|empty| !empty)
}

impl Make<'_, '_> {
    pub(super) fn function(&mut self, name: &str, args: &[Text]) -> Text {
        let arg = |index: usize| args.get(index).cloned().unwrap_or_default();
        match name {
            "if" => {
                let condition = self.expand(&arg(0).trim());
                match truth(&condition) {
                    Some(holds) => {
                        self.evaluator.shadow_untaken(&arg(if holds { 2 } else { 1 }));
                        self.expand(&arg(if holds { 1 } else { 2 }))
                    }
                    None => Text::either(
                        &Gap::condition(arg(0).extent(..)),
                        &self.expand(&arg(1)),
                        &self.expand(&arg(2)),
                    ),
                }
            }
            "or" | "and" => self.short_circuit(name == "or", args),
            "foreach" => {
                let (variable, list) = (self.expand(&arg(0)).trim(), self.expand(&arg(1)));
                self.for_each(variable.as_str(), &list, &arg(2))
            }
            "let" => {
                let (names, list) = (self.expand(&arg(0)), self.expand(&arg(1)));
                let (names, mut values): (Vec<Text>, _) = (names.words().collect(), list.words());
                let bound = names.iter().enumerate().map(|(index, name)| {
                    let value = Text::join(
                        values.by_ref().take(if index + 1 == names.len() { usize::MAX } else { 1 }),
                        " ",
                    );
                    (name.to_string(), value)
                });
                self.with_locals(bound.collect(), |make| make.expand(&arg(2)))
            }
            _ => {
                let expanded: Vec<Text> = args.iter().map(|arg| self.expand(arg)).collect();
                self.evaluator.spend(expanded.iter().map(Text::weight).sum::<usize>() / 32);
                self.eager(name, &expanded)
            }
        }
    }

    fn short_circuit(&mut self, stops_at: bool, args: &[Text]) -> Text {
        let Some((first, rest)) = args.split_first() else { return Text::default() };
        let value = self.expand(&first.trim());
        let go_on = |make: &mut Self| {
            crate::eval::Interpreter::nested(make, |make| make.short_circuit(stops_at, rest))
                .unwrap_or_default()
        };
        match truth(&value) {
            _ if rest.is_empty() => value,
            Some(holds) if holds == stops_at => value,
            Some(_) => go_on(self),
            None => Text::either(
                &Gap::condition(first.extent(..)),
                &go_on(self),
                &if stops_at { value } else { Text::default() },
            ),
        }
    }

    fn for_each(&mut self, variable: &str, list: &Text, body: &Text) -> Text {
        let results = list.words().map(|word| match word.sides().filter(|_| word.len() == 1) {
            Some(_) => word.map_choices(|side| self.for_each(variable, side, body)),
            None => self.with_locals(vec![(variable.to_owned(), word)], |make| make.expand(body)),
        });
        Text::join(results, " ")
    }

    fn with_locals(&mut self, locals: Vec<(String, Text)>, step: impl FnOnce(&mut Self) -> Text) -> Text {
        let outer = self.locals.len();
        self.locals.extend(locals);
        let result = if self.evaluator.spend(1) { step(self) } else { Text::default() };
        self.locals.truncate(outer);
        result
    }

    fn call(&mut self, args: &[Text]) -> Text {
        let name = args[0].trim().first_choice();
        if argument_count(name.as_str()).is_some() && args.len() > 1 {
            return crate::eval::Interpreter::nested(self, |make| make.function(name.as_str(), &args[1..]))
                .unwrap_or_default();
        }
        let outer_calls = self.unsure_calls.len();
        if args.iter().any(|arg| arg.known().is_none()) {
            // A recursion that ends by something unknown would never end here.
            let item = self.locals.iter().rfind(|(name, _)| name.parse::<usize>().is_err());
            let call = Text::join(args.iter().chain(item.map(|(_, value)| value)), ",");
            if self.unsure_calls.iter().any(|outer| outer == call.as_str()) {
                return Text::default();
            }
            self.unsure_calls.push(call);
        }
        // The arguments of an outer call must not show through.
        let outer_count = self
            .locals
            .iter()
            .filter_map(|(name, _)| name.parse::<usize>().ok())
            .max()
            .map_or(0, |last| last.min(99) + 1);
        let numbered = (0..args.len().max(outer_count))
            .map(|index| (index.to_string(), args.get(index).cloned().unwrap_or_default()));
        let expanding = std::mem::take(&mut self.expanding);
        let result = self.with_locals(numbered.collect(), |make| make.expand_definitions(name.as_str()));
        self.expanding = expanding;
        self.unsure_calls.truncate(outer_calls);
        result
    }

    /// The functions whose arguments are all expanded first.
    fn eager(&mut self, name: &str, args: &[Text]) -> Text {
        let empty = Text::default();
        let [first, second, third] = std::array::from_fn(|index| args.get(index).unwrap_or(&empty));
        let unknown = |make: &Self| {
            Text::unknown(Gap::result_of(Some(make.at), format!("the result of `$({name})`"), args))
        };
        let number = |text: &Text| text.as_str().trim().parse::<usize>().ok();
        if matches!(name, "wildcard" | "realpath" | "file") || name == "shell" && first.known().is_none() {
            self.reusable.note_changeable();
        }
        match name {
            "call" => self.call(args),
            "subst" if first.is_empty() => Text::join([third, second], ""),
            "subst" => replace(third, first.as_str(), second),
            "patsubst" => words::substitute(third, &Pattern::new(first.as_str()), second),
            "strip" => words::map(first, &mut |word| word),
            "findstring" => find_string(first, second).unwrap_or_else(|| unknown(self)),
            "filter" | "filter-out" => words::filter(first, second, name == "filter"),
            "sort" => {
                let mut sorted: Vec<Text> = first.words().collect();
                sorted.sort_by(|a, b| a.as_str().cmp(b.as_str()));
                sorted.dedup_by(|a, b| a.known().is_some() && a.as_str() == b.as_str());
                Text::join(sorted, " ")
            }
            "words" if first.known().is_some() => first.words().count().to_string().as_str().into(),
            "firstword" => first.words().next().unwrap_or_default(),
            "lastword" => first.words().last().unwrap_or_default(),
            "word" => match number(first).and_then(|index| second.words().nth(index.checked_sub(1)?)) {
                None if first.known().and(second.known()).is_none() => unknown(self),
                word => word.unwrap_or_default(),
            },
            "wordlist" => match number(first).zip(number(second)) {
                Some((from, to)) => Text::join(third.words().take(to).skip(from.saturating_sub(1)), " "),
                None => unknown(self),
            },
            "dir" | "notdir" | "suffix" | "basename" => {
                words::map(first, &mut |word| words::file_part(name, &word))
            }
            "addprefix" => words::map(second, &mut |word| Text::join([first, &word], "")),
            "addsuffix" => words::map(second, &mut |word| Text::join([&word, first], "")),
            "join" => {
                let (mut left, mut right) = (first.words(), second.words());
                let pairs = std::iter::from_fn(|| {
                    Some(Text::join([left.next(), right.next()].into_iter().flatten(), ""))
                        .filter(|pair| !pair.is_empty())
                });
                Text::join(pairs, " ")
            }
            "wildcard" => words::map(first, &mut |word| self.wildcard(&word)),
            "abspath" | "realpath" => words::map(first, &mut |word| {
                let absent = name == "realpath" && self.find(word.as_str()).exists() == Some(false);
                if absent {
                    Text::default()
                } else if word.known().is_none() {
                    word
                } else {
                    Text::derived(&self.path(word.as_str()), word.span())
                }
            }),
            "value" => self
                .local(first.as_str())
                .or_else(|| Some(self.definitions(first.as_str()).pop()?.value.clone()))
                .unwrap_or_default(),
            "origin" if self.local(first.as_str()).is_some() => "automatic".into(),
            "origin" => self
                .definitions(first.as_str())
                .pop()
                .map_or("undefined", |variable| variable.origin.name())
                .into(),
            "flavor" => self
                .definitions(first.as_str())
                .pop()
                .map_or("undefined", |variable| if variable.recursive { "recursive" } else { "simple" })
                .into(),
            "eval" => {
                self.evaluator.spend(first.len() / 8);
                // What it reads may assign a variable and use it, so nothing is reused meanwhile.
                self.with_locals(vec![Default::default()], |make| {
                    make.read_lines(&syntax::parse(first), Origin::File);
                    Text::default()
                });
                self.reusable.forget();
                Text::default()
            }
            "shell" => self.shell(first),
            "file" => self.file(first, second).unwrap_or_else(|| unknown(self)),
            // A build that ships got past its checks, so `error` is one that a guess tripped.
            "error" | "warning" | "info" => Text::default(),
            _ => unknown(self),
        }
    }

    fn wildcard(&mut self, word: &Text) -> Text {
        let found = self.evaluator.glob(&self.options.folder, word.as_str());
        if found.is_empty() && self.find(word.as_str()).exists().is_none() {
            return Text::unknown(Gap::harmless(word.span(), format!("the files that match `{word}`")));
        }
        if !found.is_empty() && !pattern::has_wildcard(word.as_str()) {
            return word.clone();
        }
        Text::derived(&found.join(" "), word.span())
    }

    fn file(&mut self, operation: &Text, content: &Text) -> Option<Text> {
        let operation = operation.as_str().trim();
        let path = self.path(operation.trim_start_matches(['<', '>']).trim());
        if operation.starts_with('<') {
            return self.evaluator.peek(&path).map(|content| content.text().trim());
        }
        self.evaluator.write_text(
            &path,
            &Text::join([content, &"\n".into()], ""),
            operation.starts_with(">>"),
        );
        Some(Text::default())
    }
}

fn replace(text: &Text, from: &str, to: &Text) -> Text {
    if from.contains(UNKNOWN) {
        text.clone()
    } else {
        text.replace(from, to).map_choices(|side| replace(side, from, to))
    }
}

fn find_string(wanted: &Text, within: &Text) -> Option<Text> {
    if within.as_str().contains(wanted.known()?) {
        return Some(wanted.clone());
    }
    match within.sides() {
        Some((condition, [first, second])) if within.gaps().count() < 4 => {
            Some(Text::either(&condition, &find_string(wanted, &first)?, &find_string(wanted, &second)?))
        }
        // An unknown piece with no sign of flags does not hold the flag that is looked for.
        _ if wanted.may_hold_flags() && !within.gaps().any(|gap| gap.may_hold_flags()) => {
            Some(Text::default())
        }
        _ => within.known().map(|_| Text::default()),
    }
}
