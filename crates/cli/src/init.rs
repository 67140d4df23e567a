//! `fpguard init`, and the JSON Schema of the file that it writes.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};

use fpguard_analyzer::facts::Arch;
use fpguard_rules::{Budget, RULES, Strategy};
use serde_json::{Map, Value, json};

use crate::config::{FILE_NAME, LIMITS};
use crate::output::{Checked, plain};
use crate::{Failure, pages};

const REST: &str = r#"
# The processors that you ship for.
# arch = ["x86_64", "aarch64"]

# Paths that don't ship.
# exclude = ["legacy/**"]

# error, warning, note or off. `fpguard rules` lists them.
# [rules]
# musl-libc = "note"

# The production build, if `fpguard explain` shows another.
# [[build]]
# command = "make release"
"#;

pub fn write(checked: &Checked, out: &mut Vec<u8>) -> Result<(), Failure> {
    let workspace = &checked.workspace;
    // Frame pointers serve every profiler, so one that needs them decides.
    let (strategy, reason) = match checked.profilers().min_by_key(|profiler| profiler.reads_eh_frame) {
        Some(profiler) => {
            let strategy = if profiler.reads_eh_frame { Strategy::EhFrame } else { Strategy::FramePointer };
            (
                strategy,
                format!(
                    "This one fits {}, which {} runs.",
                    profiler.name,
                    plain(workspace.project.file(profiler.at.file).path())
                ),
            )
        }
        None => (Strategy::FramePointer, "No profiler was found, and this one serves them all.".to_owned()),
    };
    let text = format!(
        "# How your profiler walks stacks: frame-pointer, eh-frame or sframe.\n# {reason}\nstrategy = \"{}\"\n{REST}",
        strategy.name()
    );
    let shown = workspace.show(FILE_NAME);
    let written = OpenOptions::new()
        .write(true)
        .create_new(true)
        .open(workspace.top.join(FILE_NAME))
        .and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Failure::Message(format!("{shown} exists already, and was left as it is"))
        }
        cause => Failure::Message(format!("can't write {shown}: {cause}")),
    })?;
    Ok(writeln!(out, "Wrote {} with the {} strategy. {reason}", plain(&shown), strategy.name())?)
}

pub fn schema() -> Value {
    let table = |properties: Map<String, Value>| json!({ "type": "object", "additionalProperties": false, "properties": properties });
    let patterns = |description: &str| json!({ "description": description, "type": "array", "items": { "type": "string" } });
    let rule = |name: &str| {
        (
            name.to_owned(),
            json!({ "description": pages::summary(name), "enum": ["error", "warning", "note", "off"] }),
        )
    };
    let limits = LIMITS.map(|(name, field)| {
        (
            name.to_owned(),
            json!({ "type": "integer", "minimum": 1, "default": *field(&mut Budget::default()) }),
        )
    });
    let names: Vec<&str> = RULES.iter().map(|rule| rule.name).collect();
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": FILE_NAME,
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "strategy": { "description": "How your profiler walks stacks.", "enum": Strategy::ALL.map(Strategy::name) },
            "arch": {
                "description": "The processors that you ship for.",
                "type": "array",
                "minItems": 1,
                "items": { "enum": [Arch::X86_64.name(), Arch::Aarch64.name()] },
            },
            "exclude": patterns("Paths with no roots and no findings."),
            "validated-images": patterns("Images whose musl is rebuilt with frame pointers."),
            "rules": table(names.iter().map(|name| rule(name)).collect()),
            "ignore": {
                "description": "For each pattern of files, the rules that are not reported there.",
                "type": "object",
                "additionalProperties": { "type": "array", "items": { "enum": names } },
            },
            "budget": table(limits.into_iter().collect()),
            "build": {
                "description": "The production builds, where they can't be guessed.",
                "type": "array",
                "items": {
                    "type": "object",
                    "additionalProperties": false,
                    "required": ["command"],
                    "properties": { "command": { "type": "string" } },
                },
            },
        },
    })
}
