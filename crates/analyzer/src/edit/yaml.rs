//! Edits that depend on the structure of YAML.

use std::ops::Range;

use super::{Edit, Place, line_start};
use crate::source::{SourceFile, Span};
use crate::syntax::yaml::Node;

/// How a section lists variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// `- name: A` and `value: b`.
    NameAndValue,
    /// `A: b`, unless the section already has `- A=b`.
    MapOrList,
}

/// A section of a map, such as `env`, that is to get a new entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Section {
    /// The section's key, or if there is none yet, another key of the map.
    pub key: Span,
    name: &'static str,
    exists: bool,
    is_list: bool,
    form: Form,
    /// Whether the entry may replace a value that is out of sight, which YAML has no way to keep.
    pub may_replace: bool,
}

impl Place {
    pub(crate) fn in_yaml(map: &Node, name: &'static str, form: Form) -> Option<Self> {
        let own = map.entry(name);
        let (key, value) = own.or_else(|| ["image", "uses", "name"].iter().find_map(|key| map.entry(key)))?;
        let is_list = form == Form::NameAndValue || matches!(value, Node::List(_));
        Some(Place::Yaml(Section {
            key: key.exact_span()?,
            name,
            exists: own.is_some(),
            is_list,
            form,
            may_replace: false,
        }))
    }

    pub(crate) fn over_unseen_values(mut self, has_any: bool) -> Self {
        if let Place::Yaml(section) = &mut self {
            section.may_replace |= has_any;
        }
        self
    }
}

impl Section {
    /// Whether a template has the section in a branch, or includes one. The map would then have its key twice.
    fn may_come_with_other_values(&self, file: &SourceFile, column: usize) -> bool {
        let (above, below) = file.content().split_at(line_start(file, self.key.range().start));
        let width = |line: &str| line.len() - line.trim_start().len();
        let is_inside = |line: &&str| {
            width(line) >= column || line.trim().is_empty() || line.trim_start().starts_with(['{', '#'])
        };
        let is_first_key = below.trim_start().starts_with('-');
        let before = above.lines().rev().take_while(|line| !is_first_key && is_inside(line));
        let (key, indent) = (format!("{}:", self.name), format!("indent {column} "));
        before.chain(below.lines().skip(1).take_while(is_inside)).any(|line| {
            width(line) == column && line.trim_start().starts_with(&key)
                || line.contains(&indent) && line.to_lowercase().replace("envfrom", "").contains(self.name)
        })
    }

    pub(super) fn add(&self, file: &SourceFile, name: &str, value: &str) -> Vec<Vec<Edit>> {
        let key = self.key.range();
        let column = key.start - line_start(file, key.start);
        let (block, flow) = match (self.form, self.is_list) {
            (Form::NameAndValue, _) => (
                format!("- name: {name}\n  value: \"{value}\""),
                format!("{{name: {name}, value: \"{value}\"}}"),
            ),
            (_, true) => (format!("- {name}={value}"), format!("\"{name}={value}\"")),
            (_, false) => (format!("{name}: \"{value}\""), format!("{name}: \"{value}\"")),
        };
        let indented = |width: usize| {
            block.lines().map(|line| format!("{:width$}{line}", "")).collect::<Vec<_>>().join("\n")
        };
        let after = file.content()[key.end..].trim_start_matches([':', ' ', '"', '\'']);
        let is_in_flow = file.content()[..key.start].trim_end().ends_with(['{', ','])
            && !file.content()[..key.start].trim_end().ends_with("{{");
        if !self.exists && self.may_come_with_other_values(file, column) {
            return Vec::new();
        }
        let edits = match (self.exists, after.starts_with(['[', '{']) && !after.starts_with("{{")) {
            (false, _) if is_in_flow => {
                let whole = if self.is_list { format!("[{flow}]") } else { format!("{{{flow}}}") };
                vec![Edit::insert(file, key.start, format!("{}: {whole}, ", self.name))]
            }
            (false, _) => vec![Edit::lines_after(
                file,
                key.end,
                &format!("{:column$}{}:\n{}", "", self.name, indented(column + 2)),
            )],
            (true, true) => {
                let glue = if after[1..].trim_start().starts_with([']', '}']) { "" } else { ", " };
                vec![Edit::insert(file, file.content().len() - after.len() + 1, flow + glue)]
            }
            // In a template, the next line need not show where the entries are.
            (true, false) => {
                let next = after
                    .lines()
                    .skip(1)
                    .find(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', '{']));
                let seen =
                    next.map(|line| line.len() - line.trim_start().len()).filter(|&width| width >= column);
                seen.into_iter()
                    .chain([column + 2, column])
                    .map(|width| Edit::lines_after(file, key.end, &indented(width)))
                    .collect()
            }
        };
        edits.into_iter().map(|edit| vec![edit]).collect()
    }
}

/// What precedes a word on its line, and the quote that closes it, if it is a whole item of a block list.
fn block_item<'f>(file: &'f SourceFile, word: &Range<usize>) -> Option<(&'f str, &'f str)> {
    let lead = &file.content()[line_start(file, word.start)..word.start];
    let (dash, quote) = lead.split_at(lead.trim_end_matches(['"', '\'']).len());
    let tail =
        file.content()[word.end..].strip_prefix(quote)?.lines().next().unwrap_or_default().trim_start();
    (dash.trim() == "-" && (tail.is_empty() || tail.starts_with('#'))).then_some((lead, quote))
}

pub(super) fn without_item(file: &SourceFile, word: &Range<usize>) -> Option<Edit> {
    let (lead, _) = block_item(file, word)?;
    let end =
        file.content()[word.end..].find('\n').map_or(file.content().len(), |newline| word.end + newline + 1);
    Some(Edit::replace(file, word.start - lead.len()..end, ""))
}

/// New items beside the anchor, if that is a whole item of a block list or an unquoted one of a flow list.
pub(super) fn items(file: &SourceFile, anchor: &Range<usize>, after: bool, words: &[String]) -> Option<Edit> {
    if let Some((lead, quote)) = block_item(file, anchor) {
        let lines = words.iter().map(|word| format!("{lead}{word}{quote}")).collect::<Vec<_>>().join("\n");
        return Some(if after {
            Edit::lines_after(file, anchor.end, &lines)
        } else {
            Edit::insert(file, anchor.start - lead.len(), lines + "\n")
        });
    }
    let rest = &file.content()[anchor.end..];
    let is_in_flow = file.content()[..anchor.start].trim_end().ends_with(['[', ','])
        && rest.trim_start().starts_with([',', ']']);
    let spelt =
        words.iter().map(|word| if word.contains([':', ',']) { format!("\"{word}\"") } else { word.clone() });
    let joined = spelt.collect::<Vec<_>>().join(", ");
    is_in_flow.then(|| {
        if after {
            Edit::insert(file, anchor.end, format!(", {joined}"))
        } else {
            Edit::insert(file, anchor.start, format!("{joined}, "))
        }
    })
}
