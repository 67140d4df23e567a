//! What each subcommand does. Each returns whether the run passes.

use std::io::{self, Write};
use std::path::Path;

use clap::CommandFactory;
use fpguard_rules::{RULES, Severity, Strategy};

use crate::args::{Arguments, Command, Format, Reporting, Scope};
use crate::baseline::Baseline;
use crate::output::{self, Checked};
use crate::{Failure, config, init, lsp, pages, verify, workspace, write};

pub fn run(command: &Command, out: &mut Vec<u8>) -> Result<bool, Failure> {
    match command {
        Command::Check { scope, write_baseline: Some(path), .. } => {
            let count = output::count(Baseline::write(&check(scope)?, path)?, "finding");
            writeln!(out, "Recorded {count} in {}.", output::plain(&path.to_string_lossy()))?;
        }
        Command::Check { scope, reporting, baseline, .. } => {
            let mut known = baseline.as_deref().map(Baseline::read).transpose()?.unwrap_or_default();
            let mut checked = check(scope)?;
            checked.iter_mut().for_each(|checked| known.apply(checked));
            // Freeing every parse takes longer than the exit that follows.
            return report(checked.leak(), reporting, out);
        }
        Command::Fix { scope, reporting, diff, allow_unsafe } => {
            return fix(scope, reporting, *diff, *allow_unsafe, out);
        }
        Command::Explain { scope } => output::explain::write(&check(scope)?, out)?,
        Command::Verify { files, all, choices, reporting } => {
            let (judged, mut text) = (verify::run(files, *all, choices)?, Vec::new());
            output::binaries::write(&judged, reporting.format, &mut text)?;
            deliver(text, &output::binaries::summary(&judged), reporting, out)?;
            return Ok(judged
                .iter()
                .flat_map(|judged| &judged.verified.findings)
                .all(|flaw| flaw.severity < reporting.fail_on));
        }
        Command::Rules { name } => rules(name.as_deref(), out)?,
        Command::Init { folder } => check(&Scope { paths: vec![folder.clone()], ..Scope::default() })?
            .iter()
            .try_for_each(|checked| init::write(checked, out))?,
        Command::Lsp { .. } => return Ok(lsp::serve()?),
        Command::Schema => writeln!(out, "{:#}", init::schema())?,
        Command::Completions { shell } => {
            clap_complete::generate(*shell, &mut Arguments::command(), "fpguard", out)
        }
    }
    Ok(true)
}

fn check(scope: &Scope) -> Result<Vec<Checked>, Failure> {
    let workspaces = workspace::open(scope)?.into_iter();
    Ok(workspaces
        .map(|workspace| {
            Checked::new(fpguard_rules::check(&workspace.project, &workspace.settings), workspace)
        })
        .collect())
}

fn passes(checked: &[Checked], fail_on: Severity) -> bool {
    checked.iter().flat_map(|checked| &checked.report.findings).all(|finding| finding.severity < fail_on)
}

fn report(checked: &[Checked], reporting: &Reporting, out: &mut Vec<u8>) -> Result<bool, Failure> {
    let mut text = Vec::new();
    match reporting.format {
        Format::Text => output::text::write(checked, &mut text)?,
        Format::Concise => output::text::write_concise(checked, &mut text)?,
        Format::Json => output::json::write(checked, &mut text)?,
        Format::Sarif => output::sarif::write(checked, &mut text)?,
        Format::Github => output::github::write(checked, &mut text)?,
    }
    if reporting.format == Format::Text && !reporting.quiet {
        output::text::write_hint(checked, &mut text)?;
    }
    deliver(text, &output::summary(checked), reporting, out)?;
    Ok(passes(checked, reporting.fail_on))
}

fn deliver(
    mut text: Vec<u8>,
    summary: &str,
    reporting: &Reporting,
    out: &mut Vec<u8>,
) -> Result<(), Failure> {
    if !matches!(reporting.format, Format::Json | Format::Sarif) && !reporting.quiet {
        writeln!(text, "{summary}")?;
    }
    match &reporting.output_file {
        Some(file) => save(file, &anstream::adapter::strip_bytes(&text).into_vec()),
        None => Ok(out.write_all(&text)?),
    }
}

fn save(file: &Path, bytes: &[u8]) -> Result<(), Failure> {
    std::fs::write(file, bytes)
        .map_err(|error| Failure::Message(format!("can't write {}: {}", file.display(), error.kind())))
}

fn fix(
    scope: &Scope,
    reporting: &Reporting,
    diff: bool,
    allow_unsafe: bool,
    out: &mut Vec<u8>,
) -> Result<bool, Failure> {
    let (mut checked, mut changes, mut account, mut piped) = (Vec::new(), Vec::new(), Vec::new(), None);
    for mut workspace in workspace::open(scope)? {
        workspace.settings.fixes_only_in.clone_from(&workspace.piped);
        let mut fixed = fpguard_rules::fix(
            &workspace.project,
            &workspace.settings,
            reporting.fail_on.min(Severity::Warning),
            allow_unsafe,
        );
        changes.extend(write::changes(&workspace, &fixed.project));
        piped = piped.or(workspace.piped.as_ref().and_then(|path| fixed.project.open(path)));
        output::text::write_fixes(&workspace, &fixed, diff, &mut account)?;
        // What is still on offer after a fix is only what it was not allowed to try.
        fixed
            .report
            .findings
            .iter_mut()
            .for_each(|finding| finding.remedies.retain(|remedy| !remedy.safe && !allow_unsafe));
        workspace.project = fixed.project;
        checked.push(Checked::new(fixed.report, workspace));
    }
    account.retain(|_| !reporting.quiet);
    if diff || piped.is_some() {
        // Both must keep every byte, so unlike other output they are not made printable.
        let mut exact = Vec::new();
        match piped.filter(|_| !diff) {
            Some(file) if changes.iter().all(|change| change.name == file.path()) => {
                exact.extend(file.bytes())
            }
            Some(_) => {
                return Err(Failure::Message(
                    "the fix also changes other files, so it can't be piped; use --diff".to_owned(),
                ));
            }
            None => changes.iter().try_for_each(|change| change.write_patch(&mut exact))?,
        }
        _ = io::stderr().write_all(&account);
        match &reporting.output_file {
            Some(file) => save(file, &exact)?,
            None => crate::print(io::stdout().lock(), &exact)?,
        }
        return Ok((changes.is_empty() || !diff) && passes(&checked, reporting.fail_on));
    }
    write::commit(&changes)?;
    out.extend(account.iter().filter(|_| matches!(reporting.format, Format::Text | Format::Concise)));
    report(&checked, reporting, out)
}

fn rules(name: Option<&str>, out: &mut Vec<u8>) -> Result<(), Failure> {
    if let Some(name) = name {
        return Ok(
            out.write_all(pages::page(config::rule_named(name).map_err(Failure::Message)?.name).as_bytes())?
        );
    }
    let [first, second, third] = Strategy::ALL.map(Strategy::name);
    writeln!(out, "{:<26}{first:<15}{second:<10}{third:<9}reports", "rule")?;
    for rule in RULES {
        let [first, second, third] =
            Strategy::ALL.map(|strategy| rule.default(strategy).map_or("off", Severity::name));
        writeln!(out, "{:<26}{first:<15}{second:<10}{third:<9}{}", rule.name, pages::summary(rule.name))?;
    }
    Ok(())
}
