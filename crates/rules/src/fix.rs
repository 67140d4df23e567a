//! Applies fixes in memory, and keeps only those that do what they say and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use fpguard_analyzer::edit::{self, Edit, Intent};
use fpguard_analyzer::facts::Root;
use fpguard_analyzer::{Memory, Project};
use rustc_hash::FxHashSet;

use crate::engine::{Report, findings, with_request};
use crate::rules::RULES;
use crate::{Finding, Remedy, Settings, Severity};

/// Every fix removes a finding, but one may reveal another. This bounds a cycle of those.
const MAX_FIXES: usize = 10_000;
/// A root is small if it runs less than one in so many of the commands that a fix bears on.
const SMALL_SHARE: usize = 32;
/// The rules that tell when a fix broke something, whatever the config says of them.
const WATCHDOGS: [&str; 3] = ["rejected-flag", "undecided", "unreadable-file"];

#[non_exhaustive]
pub struct Fixed {
    /// With every accepted fix made.
    pub project: Project,
    /// As they were found; their spans are in the versions of the files before each fix.
    pub applied: Vec<Finding>,
    pub declined: Vec<Declined>,
    /// What is left.
    pub report: Report,
}

/// A fix that was on offer and failed its check.
#[non_exhaustive]
pub struct Declined {
    pub finding: Finding,
    pub why: &'static str,
}

/// Fixes the findings of at least the given severity.
pub fn fix(project: &Project, settings: &Settings, least: Severity, allow_unsafe: bool) -> Fixed {
    let analysis = with_request(settings, true, |request| fpguard_analyzer::analyze(project, request));

    let mut fixer = Fixer {
        project: project.clone(),
        roots: analysis.roots,
        memory: analysis.memory,
        watchful: watchful(settings),
        allow_unsafe,
    };
    let (mut applied, mut declined, mut tried) = (Vec::new(), Vec::new(), BTreeSet::new());
    let mut left = findings(&fixer.project, settings, &fixer.roots);
    let mut is_retry_due = false;
    while applied.len() < MAX_FIXES {
        let is_due = |finding: &&Finding| {
            settings
                .fixes_only_in
                .as_ref()
                .is_none_or(|path| fixer.project.file(finding.at.file).path() == path)
                && finding.severity >= least
                && fixer.usable(finding).next().is_some()
        };
        let mut due: Vec<&Finding> = left.iter().filter(is_due).collect();
        due.sort_by_key(|finding| turn(finding));
        let Some(finding) =
            due.into_iter().find(|finding| !tried.contains(&fixer.identity(finding))).cloned()
        else {
            // A later fix may have removed what stood in the way of one that was declined.
            if !std::mem::take(&mut is_retry_due) {
                break;
            }
            tried.clear();
            declined.clear();
            continue;
        };
        let identity = fixer.identity(&finding);
        match fixer.attempt(&finding, fixer.usable(&finding)) {
            Ok(_) => {
                applied.push(Finding { at: finding.fixed_at.unwrap_or(finding.at), ..finding });
                is_retry_due |= !tried.is_empty();
                left = findings(&fixer.project, settings, &fixer.roots);
            }
            Err(why) => {
                tried.insert(identity);
                declined.push(Declined { finding, why });
            }
        }
    }
    let remaining: BTreeSet<_> = left.iter().map(|finding| fixer.identity(finding)).collect();
    declined.retain(|declined| remaining.contains(&fixer.identity(&declined.finding)));
    Fixed {
        project: fixer.project,
        applied,
        declined,
        report: Report {
            findings: left,
            roots: fixer.roots,
            passed_over: analysis.passed_over,
            memory: Default::default(),
        },
    }
}

/// A misspelt flag may be the very one that another finding misses, so it comes first. What other fixes leave over comes
/// last, since each fix that follows a declined one means trying that again.
fn turn(finding: &Finding) -> (bool, bool) {
    let is_left_over = RULES.iter().any(|rule| rule.name == finding.rule && rule.covered_by.is_some());
    (!WATCHDOGS.contains(&finding.rule), is_left_over)
}

/// The project after the first of these remedies that passes its check, or why none does.
pub fn try_fix<'r>(
    project: &Project,
    settings: &Settings,
    report: &Report,
    finding: &Finding,
    remedies: &'r [Remedy],
) -> Result<(&'r Remedy, Project), &'static str> {
    let edits: Vec<Edit> = remedies
        .iter()
        .flat_map(|remedy| &remedy.intents)
        .flat_map(|intent| intent.spellings(project))
        .flatten()
        .collect();
    let paths = changed_paths(project, &edits);
    let affected: Vec<&Root> =
        report.roots.iter().filter(|root| paths.iter().any(|path| root.inputs.contains(path))).collect();
    let watchful = watchful(settings);
    let (roots, memory) = with_request(&watchful, true, |request| {
        Memory::default().reevaluate(project, request, &affected, &[])
    });
    let mut fixer = Fixer { project: project.clone(), roots, memory, watchful, allow_unsafe: true };
    fixer.attempt(finding, remedies.iter()).map(|remedy| (remedy, fixer.project))
}

/// The edited files, and the folder of each new one, which a build may have found missing.
fn changed_paths(project: &Project, edits: &[Edit]) -> Vec<String> {
    let files: BTreeSet<&str> = edits.iter().map(|edit| edit.path.as_str()).collect();
    let new = files.iter().filter(|file| project.open(file).is_none());
    let folders = new.filter_map(|file| Some(file.rsplit_once('/')?.0));
    folders.chain(files.iter().copied()).map(str::to_owned).collect()
}

fn watchful(settings: &Settings) -> Settings {
    let mut watchful = Settings { keeps_causes_apart: true, ..settings.for_some_roots() };
    watchful.severities.extend(WATCHDOGS.map(|rule| (rule, Some(Severity::Error))));
    watchful
}

#[derive(Clone, Copy, Default)]
struct Count {
    all: usize,
    errors: usize,
}

struct Fixer {
    project: Project,
    roots: Vec<Root>,
    memory: Memory,
    watchful: Settings,
    allow_unsafe: bool,
}

impl Fixer {
    fn usable<'f>(&self, finding: &'f Finding) -> impl Iterator<Item = &'f Remedy> + use<'f> {
        let allow_unsafe = self.allow_unsafe;
        finding.remedies.iter().filter(move |remedy| remedy.safe || allow_unsafe)
    }

    /// Tells a finding from others, even after lines above it have moved.
    fn identity(&self, finding: &Finding) -> (&'static str, String, String, String) {
        let file = self.project.file(finding.at.file);
        let line =
            file.content().lines().nth(file.position(finding.at.range().start).0 - 1).unwrap_or_default();
        (finding.rule, file.path().to_owned(), line.to_owned(), finding.message.clone())
    }

    fn attempt<'r>(
        &mut self,
        finding: &Finding,
        remedies: impl Iterator<Item = &'r Remedy>,
    ) -> Result<&'r Remedy, &'static str> {
        let mut first_failure = None;
        for remedy in remedies {
            let spellings: Vec<Vec<Vec<Edit>>> =
                remedy.intents.iter().map(|intent| intent.spellings(&self.project)).collect();
            for edits in edit::combine(&spellings) {
                match self.try_edits(finding, remedy, &edits) {
                    Ok(()) => return Ok(remedy),
                    Err(why) => first_failure = first_failure.or(Some(why)),
                }
            }
        }
        Err(first_failure.unwrap_or("it can't be written there"))
    }

    fn try_edits(&mut self, finding: &Finding, remedy: &Remedy, edits: &[Edit]) -> Result<(), &'static str> {
        let edited = edit::apply(&self.project, edits).ok_or("its edits overlap")?;
        let changed = changed_paths(&self.project, edits);
        let affected: Vec<usize> = (0..self.roots.len())
            .filter(|&index| changed.iter().any(|path| self.roots[index].inputs.contains(path)))
            .collect();
        let size = |index: &usize| self.roots[*index].transcript.len();
        let total: usize = affected.iter().map(size).sum();
        // A wrong spelling shows in the small roots too, which spares the large ones.
        let (small, large): (Vec<usize>, Vec<usize>) =
            affected.iter().partition(|index| size(index) * SMALL_SHARE < total);
        let (mut after, memory) = self.evaluate_alike(&self.memory, &edited, &small, &changed, remedy)?;
        let (more, memory) = self.evaluate_alike(&memory, &edited, &large, &[], remedy)?;
        after.extend(more);
        let affected = [small, large].concat();
        let before: Vec<&Root> = affected.iter().map(|&index| &self.roots[index]).collect();
        let (old, new) = (self.tally(&self.project, before), self.tally(&edited, after.iter().collect()));
        let target = (finding.rule, self.project.file(finding.at.file).path().to_owned());
        let [was, is] = [&old, &new].map(|tally| tally.get(&target).copied().unwrap_or_default());
        let is_milder = remedy.reveals == Some(finding.rule) && is.errors < was.errors;
        if is.all >= was.all && !is_milder {
            return Err("the finding would remain");
        }
        let has_grown = |key, count: &Count| count.all > old.get(key).map_or(0, |old| old.all);
        if new.iter().any(|(key, count)| has_grown(key, count) && Some(key.0) != remedy.reveals) {
            return Err("it would cause another finding");
        }
        affected.into_iter().zip(after).for_each(|(index, root)| self.roots[index] = root);
        (self.project, self.memory) = (edited, memory);
        Ok(())
    }

    /// Evaluates roots in the edited project, and fails if they do anything new but what the remedy means.
    fn evaluate_alike(
        &self,
        memory: &Memory,
        edited: &Project,
        indices: &[usize],
        changed: &[String],
        remedy: &Remedy,
    ) -> Result<(Vec<Root>, Memory), &'static str> {
        let before: Vec<&Root> = indices.iter().map(|&index| &self.roots[index]).collect();
        let (after, memory) = with_request(&self.watchful, true, |request| {
            memory.reevaluate(edited, request, &before, changed)
        });
        for (old, new) in before.iter().zip(&after) {
            if old.checksummed != new.checksummed {
                return Err(
                    "the build checks the program against a written checksum, which must change with it",
                );
            }
            if shape(old) != shape(new) || !runs_alike(old, new, remedy) {
                return Err("it would change more than the intended flags");
            }
        }
        Ok((after, memory))
    }

    /// How many findings each rule has in each file.
    fn tally(&self, project: &Project, roots: Vec<&Root>) -> BTreeMap<(&'static str, String), Count> {
        let mut counts = BTreeMap::new();
        for finding in findings(project, &self.watchful, roots) {
            let key = (finding.rule, project.file(finding.at.file).path().to_owned());
            let count: &mut Count = counts.entry(key).or_default();
            count.all += 1;
            count.errors += usize::from(finding.severity == Severity::Error);
        }
        counts
    }
}

/// An edit that breaks a command or a manifest can make its finding vanish along with the code that it was about.
fn shape(root: &Root) -> (Vec<(BTreeSet<&str>, bool)>, usize) {
    let artifacts = root.artifacts.iter().map(|artifact| {
        (
            artifact.compiles.iter().map(|compile| compile.source.as_str()).collect(),
            artifact.launches.is_empty(),
        )
    });
    (artifacts.collect(), root.broken_documents)
}

/// A flag may sit inside another word, as in `CFLAGS=-O2` or `-Wl,-s`.
fn tokens(word: &str) -> impl Iterator<Item = &str> {
    word.split([' ', '\t', '\n', ',', '=', '"', '\'', '\\']).filter(|token| !token.is_empty())
}

/// Whether two roots run the same commands, but for what the remedy means to change.
fn runs_alike(old: &Root, new: &Root, remedy: &Remedy) -> bool {
    let (old, new): (FxHashSet<_>, FxHashSet<_>) =
        (old.transcript.iter().collect(), new.transcript.iter().collect());
    let (gone, added) = (commands(old.difference(&new), remedy), commands(new.difference(&old), remedy));
    // Most commands are untouched, so they are looked at only if the others differ.
    gone == added || {
        let untouched = commands(old.intersection(&new), remedy);
        gone.symmetric_difference(&added).all(|command| untouched.contains(command))
    }
}

/// The commands without what the remedy means to add or remove. Words stay apart, since a blank that
/// goes into an unquoted value splits it.
fn commands<'r>(
    all: impl Iterator<Item = &'r &'r Vec<String>>,
    remedy: &'r Remedy,
) -> FxHashSet<Vec<Vec<&'r str>>> {
    let created =
        |intent: &'r Intent| if let Intent::Add { site, .. } = intent { site.new_variable() } else { None };
    let created: Vec<&str> = remedy.intents.iter().filter_map(created).collect();
    let mut intended: Vec<&str> = remedy.intents.iter().flat_map(Intent::words).flat_map(tokens).collect();
    intended.extend(remedy.implied);
    intended.extend(created.iter().flat_map(|name| ["env", name]));
    // Code for an inner shell shows how a new variable keeps its old value.
    let is_intended = |token: &str| {
        let looked_up = token.strip_prefix("${").and_then(|rest| rest.strip_suffix("-}"));
        intended.contains(&token) || looked_up.is_some_and(|name| created.contains(&name))
    };
    let only_adds = remedy.intents.iter().all(|intent| matches!(intent, Intent::Add { .. }));
    let remaining = |(index, word): (usize, &'r String)| {
        // A flag that lands inside a quoted option or program makes one word of two, which nothing accepts.
        let is_glued = only_adds
            && (index == 0 || word.starts_with('-'))
            && word.split('=').next().is_some_and(|name| name.contains(' '));
        // A flag may be cut at its comma, and a quoted value at a blank.
        let is_torn = matches!(word.as_str(), "-Wa" | "-Wl") || word.matches('"').count() % 2 == 1;
        // A quoted variable that has lost its only word is still an argument.
        let is_emptied = !only_adds && word.is_empty();
        let damage = (is_glued || is_torn || is_emptied).then_some(" ");
        let kept: Vec<&str> = tokens(word).filter(|token| !is_intended(token)).chain(damage).collect();
        Some(kept).filter(|kept| !kept.is_empty())
    };
    // A container's variable leaves this behind once its name and value are taken out.
    let is_new_variable = |command: &Vec<Vec<&str>>| !created.is_empty() && command[..] == [["variable"]];
    all.map(|command| command.iter().enumerate().filter_map(remaining).collect())
        .filter(|command| !is_new_variable(command))
        .collect()
}
