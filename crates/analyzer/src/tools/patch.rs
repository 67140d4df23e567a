//! `patch` and `git apply`, on the project's own files. A patch can bring a flag, and an edit to its context breaks it.

use super::options;
use crate::eval::disk::Entry;
use crate::eval::{Command, Evaluator, Exit};
use crate::source::{Text, path};

/// With these, nothing is patched, or not as written.
const OTHER_MODES: &[&str] = &["--check", "--dry-run", "--reverse", "--stat", "-R"];

/// Lines that stand together before and after.
#[derive(Default)]
struct Hunk<'p> {
    /// The index of the line that it says it starts at.
    start: usize,
    old: Vec<&'p str>,
    new: Vec<Line>,
}

enum Line {
    Added(Text),
    /// By its index in `old`.
    Kept(usize),
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let parsed = options::parse(command.args(), "-p -i -d -F --input --directory");
    if !parsed.operands.is_empty() {
        return Exit::unmodelled(command);
    }
    let cwd = parsed.value(&["-d", "--directory"]).map_or(command.cwd.clone(), |folder| command.path(folder));
    let command = &Command { cwd, ..command.clone() };
    let stripped = parsed.value(&["-p"]).and_then(|count| count.as_str().parse().ok());
    let files: Vec<Text> = parsed.values(&["-i", "--input"]).cloned().collect();
    apply_all(evaluator, command, &files, stripped)
}

/// `stripped` is how many folders of a name in the patch do not count. Without it, none does.
pub(super) fn apply_all(
    evaluator: &mut Evaluator,
    command: &Command,
    files: &[Text],
    stripped: Option<usize>,
) -> Exit {
    if evaluator.project_path(&command.cwd).is_none() || command.has(OTHER_MODES) {
        return Exit::unmodelled(command);
    }
    let named: Vec<Text> =
        files.iter().filter_map(|file| Some(evaluator.peek(&command.path(file))?.text())).collect();
    for patch in named.iter().chain(command.stdin.iter().filter(|_| files.is_empty())) {
        for part in patch.as_str().split("\n+++ ").skip(1) {
            let (header, body) = part.split_once('\n').unwrap_or_default();
            let name = header.split('\t').next().unwrap_or_default().trim_end();
            let name = stripped
                .map_or(Some(path::name(name)), |count| name.splitn(count.saturating_add(1), '/').nth(count));
            if let Some(name) = name {
                apply(evaluator, &path::join(&command.cwd, name), &hunks(patch, body));
            }
        }
    }
    Exit::unmodelled(command)
}

fn hunks<'p>(patch: &'p Text, body: &'p str) -> Vec<Hunk<'p>> {
    let (mut all, mut left) = (Vec::<Hunk>::new(), 0);
    for line in body.lines() {
        if let Some(ranges) = line.strip_prefix("@@ -") {
            let old = ranges.split(' ').next().unwrap_or_default();
            let (start, count) = old.split_once(',').unwrap_or((old, "1"));
            left = count.parse::<usize>().unwrap_or(0);
            all.push(Hunk {
                start: start.parse::<usize>().unwrap_or(0).saturating_sub(1),
                ..Hunk::default()
            });
        } else if let Some(hunk) = all.last_mut() {
            match line.split_at_checked(1).unwrap_or((" ", "")) {
                // A fix that added a line to the patch would spoil its counts, so its text is no place to edit.
                ("+", added) => hunk.new.push(Line::Added(Text::derived(added, patch.sub(added).span()))),
                (sign @ (" " | "-"), kept) if left > 0 => {
                    hunk.new.extend((sign == " ").then_some(Line::Kept(hunk.old.len())));
                    hunk.old.push(kept);
                    left -= 1;
                }
                _ => {}
            }
        }
    }
    all
}

/// Where a hunk fits, at `first` or later, and nearest to where it says.
fn locate(evaluator: &mut Evaluator, hunk: &Hunk, lines: &[Text], first: usize) -> Option<usize> {
    let said = hunk.start.min(lines.len());
    let near =
        (0..=lines.len()).flat_map(|distance| [said.checked_add(distance), said.checked_sub(distance)]);
    near.flatten().take_while(|_| evaluator.spend(hunk.old.len().div_ceil(16))).find(|&start| {
        let there = lines.get(start..start + hunk.old.len()).filter(|_| start >= first);
        there.is_some_and(|there| {
            there.iter().zip(&hunk.old).all(|(line, old)| line.as_str().trim_end() == old.trim_end())
        })
    })
}

fn apply(evaluator: &mut Evaluator, place: &str, hunks: &[Hunk]) {
    // Most patches are for sources, which decide no flags.
    if matches!(path::extension(place), "c" | "cc" | "cpp" | "h" | "hpp" | "rs") {
        return;
    }
    let Some(content) = evaluator.peek(place) else { return };
    let lines: Vec<Text> = content.text().lines().collect();
    let (mut patched, mut done) = (Vec::new(), 0);
    for hunk in hunks.iter().filter(|hunk| !hunk.old.is_empty()) {
        let Some(start) = locate(evaluator, hunk, &lines, done) else {
            // `patch` may still manage, but a fix must not bring this about.
            return evaluator.note_command(&["does not apply".into(), place.into()]);
        };
        patched.extend(&lines[done..start]);
        patched.extend(hunk.new.iter().map(|line| match line {
            Line::Added(text) => text,
            Line::Kept(index) => &lines[start + index],
        }));
        done = start + hunk.old.len();
    }
    let mut text = Text::join(patched.into_iter().chain(&lines[done..]), "\n");
    text.push_str("\n");
    content.id().into_iter().for_each(|file| evaluator.reach(file));
    evaluator.write(place, Entry::Written(text));
}
