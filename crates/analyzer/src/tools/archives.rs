//! `tar` and `zip`. What goes into an archive may end up anywhere; what comes out of one is unseen, unless it is piped.

use super::{files, options};
use crate::eval::disk::{Entry, Found, Hidden};
use crate::eval::{Command, Evaluator, Exit};
use crate::source::{Text, path};

/// Starts the text that stands for an archive in a pipe. Its folder follows, and then a line for each member.
const PIPED: &str = "tar of ";
/// Starts a further line, with a pattern of members that are left out.
const LEFT_OUT: &str = "without ";

/// The options with which `dpkg` and `dpkg-deb` unpack into a folder.
pub(super) const UNPACKING: &[&str] = &["-R", "-X", "-x", "--extract", "--raw-extract"];

/// What a Debian package holds is taken for a download, unless the package came with the build's context.
pub(super) fn unpack_package(evaluator: &mut Evaluator, command: &Command) -> Exit {
    if let [option, package, folder] = command.args()
        && UNPACKING.contains(&option.as_str())
    {
        let is_own = matches!(
            evaluator.find(&command.path(package)),
            Found::Unknown(Some(Hidden { downloaded: false, .. }))
        );
        evaluator.disk.hide(&command.path(folder), Hidden::new(command.at, !is_own));
    }
    Exit::unmodelled(command)
}

fn is_output_of(text: &Text, programs: &[&str]) -> bool {
    text.gaps().any(|gap| programs.iter().any(|program| gap.what.ends_with(program)))
}

pub(super) fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let mut args = command.args().to_vec();
    // `tar xzf a.tgz` has options without a dash.
    if let Some(first) = args
        .first_mut()
        .filter(|first| command.program().ends_with("tar") && !first.as_str().starts_with('-'))
    {
        let letters: String = first
            .as_str()
            .chars()
            .filter(|&letter| letter != 'f')
            .chain(first.as_str().matches('f').map(|_| 'f'))
            .collect();
        *first = Text::from(format!("-{letters}").as_str());
    }
    let parsed = options::parse(&args, "-f -C -d --file --directory --exclude --strip-components");
    let folder =
        parsed.value(&["-C", "--directory", "-d"]).map_or(command.cwd.clone(), |folder| command.path(folder));
    if command.program() == "unzip" && (parsed.operands.is_empty() || parsed.has(&["-l", "-t", "-v"])) {
        return Exit::unmodelled(command);
    }
    if command.program() == "unzip" || parsed.has(&["-x", "--extract"]) {
        let named = parsed.value(&["-f", "--file"]).or(parsed.operands.first());
        let archive = named.map(|archive| evaluator.find(&command.path(archive)));
        let is_the_projects = match &archive {
            Some(Found::Here(Entry::Written(text))) => !is_output_of(text, &["`curl`", "`wget`"]),
            Some(Found::Unknown(Some(hidden))) => !hidden.downloaded,
            _ => false,
        };
        let is_exported = command.stdin.iter().any(|input| is_output_of(input, &["`git`"]));
        let piped = command.stdin.as_ref().and_then(|input| input.known()?.strip_prefix(PIPED));
        if let Some(listing) =
            piped.filter(|_| parsed.operands.is_empty() && !parsed.has(&["--strip-components"]))
        {
            let (origin, members) = listing.split_once('\n').unwrap_or_default();
            for line in members.lines() {
                match line.strip_prefix(LEFT_OUT) {
                    Some(pattern) => {
                        let found = evaluator.glob(&folder, pattern);
                        found.iter().for_each(|member| evaluator.remove(&path::join(&folder, member)));
                    }
                    None => {
                        let to = path::join(&folder, line.trim_start_matches('/'));
                        files::copy(evaluator, command, &path::join(origin, line), &to);
                    }
                }
            }
        } else if !is_exported {
            // A JVM build leaves its distribution there.
            let is_built = matches!(archive, Some(Found::Absent))
                && named.is_some_and(|name| {
                    ["target/", "build/"].iter().any(|folder| name.as_str().contains(folder))
                });
            let is_assembled =
                matches!(archive, Some(Found::Unknown(Some(Hidden { is_assembled: true, .. }))));
            let hidden = Hidden {
                is_assembled: is_the_projects || is_built || is_assembled,
                ..Hidden::new(command.at, !is_the_projects)
            };
            evaluator.disk.hide(&folder, hidden);
        }
    } else if command.program() == "zip" || parsed.has(&["-c", "--create", "-r"]) {
        evaluator.let_arguments_escape(&Command {
            cwd: folder.clone(),
            ..command.with_argv(command.argv[..1].iter().chain(&parsed.operands).cloned().collect())
        });
        if parsed.operands.iter().any(|member| member.len() == 1 && member.known().is_none()) {
            evaluator.let_escape(&folder);
        }
        parsed
            .values(&["-f", "--file"])
            .for_each(|archive| evaluator.write_unknown(&command.path(archive), command.at));
        let is_piped = command.program() != "zip"
            && parsed.value(&["-f", "--file"]).is_none_or(|archive| archive == "-");
        if is_piped && parsed.operands.iter().all(|member| member.known().is_some()) {
            let left_out =
                parsed.values(&["--exclude"]).map(|pattern| Text::join([&LEFT_OUT.into(), pattern], ""));
            let listing = Text::join(parsed.operands.iter().cloned().chain(left_out), "\n");
            return Exit::printing(format!("{PIPED}{folder}\n{listing}").as_str().into());
        }
    }
    Exit::unmodelled(command)
}
