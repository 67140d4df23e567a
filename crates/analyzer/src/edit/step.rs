//! A variable for a workflow's step, which every row of a matrix shares.

use super::{Edit, Form, Place};
use crate::source::{SourceFile, Span};
use crate::syntax::yaml::{self, Node};

/// `None` where an assignment before the command will do. PowerShell, on Windows, would not take that.
pub(super) fn add_variable(
    file: &SourceFile,
    command: Span,
    name: &str,
    base: &str,
    words: &str,
) -> Option<Vec<Vec<Edit>>> {
    let stream = crate::eval::workflow::is_workflow(file.path()).then(|| file.parsed(yaml::parse))?;
    let jobs = stream.first().at(&["jobs"]).entries();
    let holds_command = |step: &&Node| {
        step.text_at(&["run"]).and_then(|code| code.extent(..)).is_some_and(|code| code.contains(command))
    };
    let (job, step) = jobs
        .iter()
        .find_map(|(_, job)| Some((job, job.at(&["steps"]).items().iter().find(holds_command)?)))?;
    let own = step.text_at(&["env", name]).and_then(|value| value.trim().extent(..));
    if let Some(value) = own.filter(|_| base.is_empty()) {
        return Some(vec![vec![Edit::insert(file, value.range().end, format!(" {words}"))]]);
    }
    let has_shell = [
        step.at(&["shell"]),
        job.at(&["defaults", "run", "shell"]),
        stream.first().at(&["defaults", "run", "shell"]),
    ]
    .iter()
    .any(|shell| !shell.is_null());
    if has_shell
        || !job.str_at(&["runs-on"]).contains("${{")
        || !file.content().to_lowercase().contains("windows")
    {
        return None;
    }
    let value = match base {
        _ if !file.content().contains(name) => format!("{base} {words}"),
        "" => format!("${{{{ env.{name} }}}} {words}"),
        _ => format!("${{{{ env.{name} || '{base}' }}}} {words}"),
    };
    Some(match Place::in_yaml(step, "env", Form::MapOrList).filter(|_| own.is_none()) {
        Some(Place::Yaml(section)) => section.add(file, name, value.trim_start()),
        _ => Vec::new(),
    })
}
