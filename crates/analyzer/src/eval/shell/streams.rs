//! Where a command's input comes from, and where its output goes.

use super::{Flow, Shell};
use crate::source::{Gap, Text, UNKNOWN, path};
use crate::syntax::shell::{Redirect, Word};

fn is_for_the_build(path: &str) -> bool {
    !path.starts_with("/dev/") && path::extension(path) != "log"
}

impl Shell<'_, '_> {
    pub(super) fn print(&mut self, text: &Text) {
        match &self.state.output_file {
            Some(path) => self.evaluator.write_text(path, text, true),
            None => self.stdout.push(text),
        }
    }

    /// Gives what `step` prints, wherever the shell's own output goes.
    pub(super) fn capture<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> (T, Text) {
        let (outer, file) = (std::mem::take(&mut self.stdout), self.state.output_file.take());
        let result = step(self);
        self.state.output_file = file;
        (result, std::mem::replace(&mut self.stdout, outer))
    }

    /// `exec` without a command. Another descriptor is taken to be the output that the shell began with.
    pub(super) fn redirect_for_good(&mut self, redirects: &[Redirect]) {
        for redirect in redirects {
            match redirect {
                Redirect::Output { append, target } => {
                    let path = self.path_of(target);
                    self.write_output(&path, *append, |_| Flow::Next);
                    let is_followed = is_for_the_build(&path) && !path.contains(UNKNOWN);
                    self.state.output_file = is_followed.then(|| path.into());
                }
                Redirect::OutputElsewhere => self.state.output_file = None,
                _ => {}
            }
        }
    }

    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        step: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let (mut input, mut output) = (None, None);
        for redirect in redirects {
            match redirect {
                Redirect::Output { append, target } => output = Some((self.path_of(target), *append)),
                Redirect::OutputElsewhere => output = Some(("/dev/null".to_owned(), false)),
                Redirect::Input(source) => {
                    let path = self.path_of(source);
                    let unknown = Text::unknown(Gap::harmless(Some(self.at), "this command's input"));
                    input = Some(self.evaluator.peek(&path).map_or(unknown, |content| content.text()));
                }
                Redirect::HereString(word) => input.insert(self.string(word)).push_str("\n"),
                Redirect::Heredoc(body) => {
                    input = Some(body.get().map(|word| self.string(word)).unwrap_or_default())
                }
                Redirect::Other => {}
            }
        }
        let outer_input = input.map(|input| self.stdin.replace(input));
        let flow = match output {
            Some((path, append)) => self.write_output(&path, append, step),
            None => step(self),
        };
        if let Some(outer) = outer_input {
            self.stdin = outer;
        }
        flow
    }

    fn write_output(&mut self, path: &str, append: bool, step: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let outer = std::mem::replace(&mut self.evaluator.generating, is_for_the_build(path));
        let (flow, output) = self.capture(step);
        self.evaluator.generating = outer;
        if !path.starts_with("/dev/") {
            self.evaluator.write_text(path, &output, append);
        }
        flow
    }

    fn path_of(&mut self, word: &Word) -> String {
        let written = self.string(word).first_choice();
        path::join(&self.state.cwd, written.as_str())
    }
}
