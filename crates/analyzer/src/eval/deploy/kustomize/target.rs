//! Which objects a patch is for.

use crate::source::regex;
use crate::syntax::yaml::Node;

/// An empty field fits every object.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Target {
    kind: String,
    name: String,
    labels: String,
    annotations: String,
}

/// What the layers so far have called an object, and the labels that they gave it.
#[derive(Default)]
pub(super) struct Identity<'o> {
    pub names: Vec<String>,
    pub labels: Vec<&'o (String, String)>,
}

impl Target {
    pub fn named(kind: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), name: name.to_owned(), ..Self::default() }
    }

    /// A patch with no selector names its object itself.
    pub fn of(selector: &Node, body: &Node) -> Option<Self> {
        let field = |key: &str| selector.str_at(&[key]).to_owned();
        if selector.is_null() {
            let name = body.text_at(&["metadata", "name"])?;
            return Some(Self::named(body.str_at(&["kind"]), name.as_str()));
        }
        (!body.is_null()).then(|| Self {
            kind: field("kind"),
            name: field("name"),
            labels: field("labelSelector"),
            annotations: field("annotationSelector"),
        })
    }

    pub fn fits(&self, object: &Node, identity: &Identity) -> bool {
        let own = |set: &str, key: &str| Some(object.text_at(&["metadata", set, key])?.as_str());
        let label = |key: &str| {
            let given = identity.labels.iter().rfind(|(name, _)| name == key);
            given.map(|(_, value)| value.as_str()).or(own("labels", key))
        };
        identity.names.iter().any(|name| matches(&self.name, name))
            && matches(&self.kind, object.str_at(&["kind"]))
            && selects(&self.labels, label)
            && selects(&self.annotations, |key| own("annotations", key))
    }
}

pub(super) fn matches(pattern: &str, name: &str) -> bool {
    pattern.is_empty()
        || pattern == name
        || pattern.contains(['*', '+', '?', '|', '[', '('])
            && regex(&format!("^(?:{pattern})$")).is_some_and(|regex| regex.is_match(name))
}

/// Kubernetes' selectors: `a=b`, `a!=b`, `a in (b,c)`, `a notin (b)`, `a` and `!a`, with commas between.
fn selects<'v>(selector: &str, value_of: impl Fn(&str) -> Option<&'v str>) -> bool {
    let mut is_in_set = false;
    let terms = selector.split(move |letter: char| {
        is_in_set = letter == '(' || is_in_set && letter != ')';
        letter == ',' && !is_in_set
    });
    terms.map(str::trim).filter(|term| !term.is_empty()).all(|term| {
        let operators = [("!=", false), ("==", true), ("=", true), (" notin", false), (" in", true)];
        let Some(((key, values), is_wanted)) =
            operators.iter().find_map(|(operator, is_wanted)| Some((term.split_once(operator)?, *is_wanted)))
        else {
            return value_of(term.trim_start_matches('!')).is_some() != term.starts_with('!');
        };
        let mut values = values.trim_matches([' ', '(', ')']).split(',').map(str::trim);
        value_of(key.trim()).is_some_and(|value| values.any(|other| other == value)) == is_wanted
    })
}
