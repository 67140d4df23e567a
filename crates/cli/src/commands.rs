//! What each subcommand does. Each returns whether the run passes.

use std::io::Write;

use fpguard_rules::{RULES, Severity, Strategy};

use crate::args::{Command, Format, Reporting, Scope};
use crate::output::{self, Checked};
use crate::{Failure, config, workspace, write};

pub fn run(command: &Command, out: &mut Vec<u8>) -> Result<bool, Failure> {
    match command {
        Command::Check { scope, reporting } => report(&check(scope)?, reporting, out),
        Command::Fix { scope, reporting, diff, allow_unsafe } => {
            fix(scope, reporting, *diff, *allow_unsafe, out)
        }
        Command::Explain { scope } => Ok(output::explain::write(&check(scope)?, out).map(|()| true)?),
        Command::Rules { name } => rules(name.as_deref(), out).map(|()| true),
    }
}

fn check(scope: &Scope) -> Result<Vec<Checked>, Failure> {
    let workspaces = workspace::open(scope)?.into_iter();
    Ok(workspaces
        .map(|workspace| Checked {
            report: fpguard_rules::check(&workspace.project, &workspace.settings),
            workspace,
        })
        .collect())
}

fn passes(checked: &[Checked], fail_on: Severity) -> bool {
    checked.iter().flat_map(|checked| &checked.report.findings).all(|finding| finding.severity < fail_on)
}

fn report(checked: &[Checked], reporting: &Reporting, out: &mut Vec<u8>) -> Result<bool, Failure> {
    match reporting.format {
        Format::Text => output::text::write(checked, out)?,
        Format::Concise => output::text::write_concise(checked, out)?,
        Format::Json => output::json::write(checked, out)?,
    }
    Ok(passes(checked, reporting.fail_on))
}

fn fix(
    scope: &Scope,
    reporting: &Reporting,
    diff: bool,
    allow_unsafe: bool,
    out: &mut Vec<u8>,
) -> Result<bool, Failure> {
    let (mut checked, mut changes, mut account) = (Vec::new(), Vec::new(), Vec::new());
    for mut workspace in workspace::open(scope)? {
        let mut fixed = fpguard_rules::fix(
            &workspace.project,
            &workspace.settings,
            reporting.fail_on.min(Severity::Warning),
            allow_unsafe,
        );
        changes.extend(write::changes(&workspace, &fixed.project));
        output::text::write_fixes(&workspace, &fixed, diff, &mut account)?;
        // What is still on offer after a fix is only what it was not allowed to try.
        fixed
            .report
            .findings
            .iter_mut()
            .for_each(|finding| finding.remedies.retain(|remedy| !remedy.safe && !allow_unsafe));
        workspace.project = fixed.project;
        checked.push(Checked { workspace, report: fixed.report });
    }
    if diff {
        changes.iter().try_for_each(|change| change.write_patch(out))?;
        _ = std::io::stderr().write_all(&account);
        return Ok(changes.is_empty() && passes(&checked, reporting.fail_on));
    }
    write::commit(&changes)?;
    if reporting.format != Format::Json {
        out.extend(account);
    }
    report(&checked, reporting, out)
}

fn rules(name: Option<&str>, out: &mut Vec<u8>) -> Result<(), Failure> {
    if let Some(name) = name {
        return Ok(out.write_all(config::rule_named(name).map_err(Failure::Message)?.page.as_bytes())?);
    }
    let [first, second, third] = Strategy::ALL.map(Strategy::name);
    writeln!(out, "{:<24}{first:<15}{second:<10}{third:<9}reports", "rule")?;
    for rule in RULES {
        let [first, second, third] =
            Strategy::ALL.map(|strategy| rule.default(strategy).map_or("off", Severity::name));
        writeln!(
            out,
            "{:<24}{first:<15}{second:<10}{third:<9}{}",
            rule.name,
            rule.page.lines().nth(2).unwrap_or_default()
        )?;
    }
    Ok(())
}
