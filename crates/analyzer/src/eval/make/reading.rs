//! The first phase: reads lines into variables and rules.

use super::Make;
use super::conditionals::Conditionals;
use super::rules::{RecipeLine, RuleId};
use super::variables::Origin;
use crate::eval::Interpreter;
use crate::eval::disk::{Content, Found};
use crate::source::{Gap, Text, path, pattern};
use crate::syntax::make::{self as syntax, Assignment, Line, Makefile, Statement, find_outside_references};

/// A build's settings come first, and lists of dependencies follow by the hundred.
const MAX_CONFIGURED_INCLUDES: usize = 8;

impl Make<'_, '_> {
    pub(super) fn read_file(&mut self, name: &Text, content: &Content) {
        let mut list = self.value("MAKEFILE_LIST");
        list.push_word(name);
        self.define("MAKEFILE_LIST", list, false, Origin::File);
        self.files.extend(content.file().map(|file| file.id));
        let makefile = content.parsed(syntax::parse);
        self.nested(|make| make.read_lines(&makefile, Origin::File));
    }

    pub(super) fn read_lines(&mut self, makefile: &Makefile, origin: Origin) {
        let outer = self.at;
        let (mut conditionals, mut rule) = (Conditionals::default(), None);
        let mut lines = makefile.lines.iter();
        while let Some(line) = lines.next().filter(|_| self.evaluator.spend(1)) {
            self.at = self.evaluator.visit(line.span.or(Some(outer)));
            if let Some(rule) = rule.filter(|_| self.starts_recipe(line)) {
                if conditionals.skipping() {
                    self.evaluator.shadow_untaken(&line.raw);
                } else {
                    self.add_recipe_line(rule, line.raw.slice(1..));
                }
                continue;
            }
            match &line.statement {
                Statement::Blank => {}
                Statement::If(test) => self.open_conditional(&mut conditionals, test, false),
                Statement::Else(test) => self.enter_else(&mut conditionals, test.as_ref()),
                Statement::Endif => self.close_conditional(&mut conditionals),
                Statement::Define(head) => {
                    let value = self.define_body(&mut lines);
                    if !conditionals.skipping() {
                        self.assign(&Assignment { value, ..head.clone() }, origin);
                        rule = None;
                    }
                }
                Statement::Assign(assignment) if conditionals.skipping() => {
                    self.evaluator.shadow_untaken(&assignment.value)
                }
                _ if conditionals.skipping() => {}
                statement => rule = self.statement(statement, origin),
            }
        }
        self.close_all(&mut conditionals);
        self.at = outer;
    }

    fn starts_recipe(&self, line: &Line) -> bool {
        let prefix =
            self.globals.get(".RECIPEPREFIX").and_then(|prefix| prefix.value.as_str().chars().next());
        line.raw.as_str().starts_with(prefix.unwrap_or('\t'))
    }

    fn define_body(&mut self, lines: &mut std::slice::Iter<Line>) -> Text {
        let (mut body, mut depth) = (Vec::new(), 0);
        for line in lines {
            match line.statement {
                _ if line.raw.as_str().starts_with('\t') => {}
                Statement::Define(_) => depth += 1,
                Statement::Endef if depth == 0 => return Text::join(body, "\n"),
                Statement::Endef => depth -= 1,
                _ => {}
            }
            body.push(syntax::join_continuations(&line.raw));
        }
        self.evaluator.problem(self.at, "this `define` has no `endef`");
        Text::default()
    }

    /// Gives the rule that recipe lines now belong to, if any.
    fn statement(&mut self, statement: &Statement, origin: Origin) -> Option<RuleId> {
        match statement {
            Statement::Assign(assignment) => self.assign(assignment, origin),
            Statement::Undefine(assignment) => {
                let name = self.expand(&assignment.name);
                if self
                    .globals
                    .get(name.as_str())
                    .is_some_and(|old| old.origin <= origin || assignment.modifiers.overrides)
                {
                    self.globals.remove(name.as_str());
                }
            }
            Statement::Include { optional, paths } => {
                for name in self.expand(paths).possible_words() {
                    self.include(&name, *optional || paths.as_str().contains("wildcard "));
                }
            }
            Statement::Export { on, names } if names.trim().is_empty() => self.exports_all = *on,
            Statement::Export { on, names } => {
                self.expand(names).words().for_each(|name| self.set_export(name.as_str(), *on))
            }
            Statement::Vpath(arguments) => {
                let arguments = self.expand(arguments);
                self.rules.add_vpath(arguments.as_str());
            }
            Statement::Other(line) => return self.rule_line(line),
            _ => self.evaluator.problem(self.at, "this `endef` belongs to no `define`"),
        }
        None
    }

    fn include(&mut self, name: &Text, optional: bool) {
        if pattern::has_wildcard(name.as_str()) {
            for found in self.evaluator.glob(&self.options.folder, name.as_str()) {
                if let Some(content) = self.evaluator.read(&self.path(&found)) {
                    self.read_file(&found.as_str().into(), &content);
                }
            }
            return;
        }
        let folders = std::iter::once("").chain(self.options.include_folders.iter().map(String::as_str));
        let candidates: Vec<String> =
            folders.map(|folder| self.path(&path::join(folder, name.as_str()))).collect();
        if let Some(content) = candidates.iter().find_map(|candidate| self.evaluator.read(candidate)) {
            return self.read_file(name, &content);
        }
        let lists_headers =
            matches!(path::extension(name.as_str()), "d" | "dep" | "deps" | "depend" | "Po" | "Plo" | "env");
        let is_generated_elsewhere = matches!(self.find(name.as_str()), Found::Here(_));
        let is_configured = !lists_headers && self.configure_writes(name.as_str());
        self.needs_configure |= is_configured;
        if !lists_headers && (!optional || is_generated_elsewhere || is_configured) {
            self.doubt_flags(Gap::flags(Some(self.at), format!("the included file `{name}`")));
        }
        self.missing_includes.push(name.as_str().to_owned());
    }

    /// Whether a script in this folder seems to write that file. A user writes one that is named `local`.
    fn configure_writes(&mut self, file: &str) -> bool {
        let name = path::name(file);
        let is_write = |line: &str| {
            line.rsplit_once(name).is_some_and(|(lead, _)| {
                !lead.trim_start().starts_with('#')
                    && (lead.contains(['>', '=', '('])
                        || ["cp ", "mv ", "tee "].iter().any(|program| lead.contains(program)))
            })
        };
        !name.is_empty()
            && !name.contains("local")
            && self.missing_includes.len() < MAX_CONFIGURED_INCLUDES
            && self
                .evaluator
                .peek(&self.path("configure"))
                .is_some_and(|script| script.as_str().lines().any(is_write))
    }

    fn rule_line(&mut self, line: &Text) -> Option<RuleId> {
        // A line with no colon of its own may expand to a rule, or to nothing.
        let colon = find_outside_references(line.as_str(), b":");
        let (targets, rest) = match colon {
            Some(colon) => (self.expand(&line.slice(..colon)), line.slice(colon + 1..)),
            None => {
                let expanded = self.expand(line);
                let Some((targets, rest)) = expanded.split_once(':') else {
                    // Text that a function made may rest on a guess.
                    if !line.as_str().contains(['$', crate::source::UNKNOWN])
                        && self.locals.is_empty()
                        && self.evaluator.doubt().is_none()
                        && line.written_span().is_some()
                    {
                        self.evaluator.problem(
                            self.at,
                            "this line is neither a rule nor an assignment; a recipe must start with a tab",
                        );
                    }
                    return None;
                };
                (targets, rest.replace("$", &"$$".into()))
            }
        };
        let double_colon = rest.as_str().starts_with(':');
        let rest = rest.slice(usize::from(double_colon)..);
        let targets: Vec<Text> =
            targets.possible_words().into_iter().filter(|target| target != "&").collect();
        let semicolon = find_outside_references(rest.as_str(), b";");
        let head = rest.slice(..semicolon.unwrap_or(rest.len()));
        if let Some(Statement::Assign(assignment)) =
            syntax::definition(&head).and_then(|_| syntax::definition(&rest))
        {
            self.add_target_variable(&targets, &assignment);
            return None;
        }
        let prerequisites = self.expand(&head);
        let rule = self.add_rule(&targets, &prerequisites, double_colon);
        if let Some(semicolon) = semicolon {
            self.add_recipe_line(rule, rest.slice(semicolon + 1..));
        }
        Some(rule)
    }

    fn add_recipe_line(&mut self, rule: RuleId, text: Text) {
        let at = text.trim().extent(..);
        self.rules.all[rule].recipe.push(RecipeLine { text, at, doubt: self.evaluator.doubt() });
    }
}
