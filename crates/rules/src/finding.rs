use fpguard_analyzer::edit::{Flag, Intent, Site};
use fpguard_analyzer::facts::{Artifact, Cause, Constant, Loss, Root};
use fpguard_analyzer::{Project, Span};

/// The most places that one fix edits.
const MAX_INTENTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
    pub at: Span,
    /// What the text at that place does.
    pub label: String,
    /// The other places that bear on it.
    pub trace: Vec<(Span, String)>,
    pub help: Option<String>,
    /// Best first. `fix` takes the first that passes its check.
    pub remedies: Vec<Remedy>,
    /// The names of the artifacts that it affects.
    pub artifacts: Vec<String>,
    /// Other places that this finding stands for: in generated files, or in builds that are out of sight.
    pub elsewhere: Vec<Span>,
    /// The one of those that the remedies are for, if they do nothing at `at`.
    pub(crate) fixed_at: Option<Span>,
    /// Out of sight, so that one finding stands for all of its kind in a file.
    pub(crate) is_unseen: bool,
    /// One finding stands for all of its rule.
    pub(crate) is_project_wide: bool,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remedy {
    pub title: String,
    pub safe: bool,
    pub(crate) intents: Vec<Intent>,
    /// A rule whose finding was hidden behind this one, and may now show.
    pub(crate) reveals: Option<&'static str>,
    /// Flags that its edits bring or take away without naming them.
    pub(crate) implied: &'static [&'static str],
}

impl Finding {
    /// The engine fills in the rule, and lowers the severity to the configured one.
    pub(crate) fn new(at: Span, message: String, label: impl Into<String>) -> Self {
        let (trace, help, remedies, artifacts, elsewhere) = Default::default();
        Self {
            rule: "",
            severity: Severity::Error,
            message,
            at,
            label: label.into(),
            trace,
            help,
            remedies,
            artifacts,
            elsewhere,
            fixed_at: None,
            is_unseen: false,
            is_project_wide: false,
        }
    }

    pub(crate) fn about(artifact: &Artifact, at: Span, predicate: &str, label: impl Into<String>) -> Self {
        let name = &artifact.name;
        Self {
            artifacts: vec![artifact.name.clone()],
            ..Self::new(at, format!("{name}: {predicate}"), label)
        }
    }

    /// `by_default` is the label for a loss that no option asks for.
    pub(crate) fn of_loss(artifact: &Artifact, loss: &Loss, predicate: &str, by_default: &str) -> Self {
        let label = match &loss.cause {
            Cause::Flags(_) => "this option asks for that".to_owned(),
            Cause::Implied(_) | Cause::Default => by_default.to_owned(),
            Cause::Setting(how) => how.clone(),
            Cause::Unseen(what) => format!("{what} is out of sight, and is not handed the flag"),
        };
        let mut finding = Self::about(artifact, loss.at, predicate, label);
        finding.trace.extend(
            loss.dead_flag.iter().filter(|dead| dead.at != loss.at).map(|dead| (dead.at, dead.why.clone())),
        );
        if let Cause::Unseen(what) = &loss.cause {
            finding.message += &format!(", unless {what} adds the flag");
            (finding.severity, finding.is_unseen) = (Severity::Warning, true);
        }
        finding
    }

    pub(crate) fn at_most(self, severity: Severity) -> Self {
        Self { severity: self.severity.min(severity), ..self }
    }

    /// The files don't prove that a build is ever shipped, if another is seen to be in its place.
    pub(crate) fn seen_from(mut self, root: &Root) -> Self {
        let doubt = match (&root.released_by, &root.left_out_by) {
            _ if self.artifacts.is_empty() || self.severity != Severity::Error => return self,
            (Some(release), _) => format!("{release} seems to ship the same code in another way"),
            (None, Some(workflow)) => format!("{workflow} publishes other builds"),
            (None, None) => return self,
        };
        self.severity = Severity::Warning;
        self.help.get_or_insert_with(|| {
            format!(
                "no caller of this is in sight, and {doubt}; if this one ships too, name it under `[[build]]`"
            )
        });
        self
    }

    /// A label on each constant.
    pub(crate) fn with_factors(mut self, factors: &[Constant], units: &[&str]) -> Self {
        let unit = |index: usize| units.get(index).or(units.last()).copied().unwrap_or_default();
        self.trace.extend(
            factors
                .iter()
                .enumerate()
                .map(|(index, factor)| (factor.at, format!("{} {}", factor.value, unit(index)))),
        );
        self
    }

    pub(crate) fn with_step(mut self, at: Span, why: impl Into<String>) -> Self {
        self.trace.push((at, why.into()));
        self
    }

    pub(crate) fn with_help(self, help: &str) -> Self {
        Self { help: Some(help.to_owned()), ..self }
    }

    pub(crate) fn with_remedies(mut self, remedies: impl IntoIterator<Item = Remedy>) -> Self {
        self.remedies.extend(remedies.into_iter().filter(|remedy| !remedy.intents.is_empty()));
        self
    }

    /// Takes in another finding with the same cause, so that one fix covers both.
    pub(crate) fn absorb(&mut self, other: Finding) {
        self.severity = self.severity.max(other.severity);
        if (other.at.file, other.at.range().start) != (self.at.file, self.at.range().start)
            && !self.elsewhere.contains(&other.at)
        {
            self.elsewhere.push(other.at);
        }
        for name in other.artifacts {
            if !self.artifacts.contains(&name) {
                self.artifacts.push(name);
            }
        }
        if self.remedies.is_empty() && self.is_unseen && other.at != self.at {
            (self.remedies, self.fixed_at) = (other.remedies, Some(other.at));
            return;
        }
        for (ours, theirs) in
            self.remedies.iter_mut().zip(other.remedies).filter(|(ours, theirs)| ours.title == theirs.title)
        {
            ours.safe &= theirs.safe;
            for intent in theirs.intents {
                ours.intents.retain(|known| !intent.replaces(known));
                let same =
                    ours.intents.iter().position(|known| known.repeats(&intent) || known.replaces(&intent));
                match same {
                    Some(index) => ours.intents[index].cover(&intent),
                    None if ours.intents.len() < MAX_INTENTS => ours.intents.push(intent),
                    None => {}
                }
            }
        }
    }
}

impl Remedy {
    pub(crate) fn new(title: impl Into<String>, intents: Vec<Intent>) -> Self {
        Self { title: title.into(), safe: true, intents, reveals: None, implied: &[] }
    }

    /// A comment that hides the finding, if its file can hold one.
    pub fn ignore(project: &Project, finding: &Finding) -> Option<Self> {
        let intent = Intent::Ignore { at: finding.at, rule: finding.rule };
        let covered = crate::RULES.iter().find(|rule| rule.covered_by == Some(finding.rule));
        (!intent.spellings(project).is_empty()).then(|| Self {
            reveals: covered.map(|rule| rule.name),
            ..Self::new(format!("ignore {} here", finding.rule), vec![intent])
        })
    }

    pub(crate) fn add(site: &Site, flags: &[Flag]) -> Self {
        let words: Vec<&str> = flags.iter().map(|flag| flag.word).collect();
        let place = site.new_variable().map(|name| format!(" to {name}")).unwrap_or_default();
        Self::new(
            format!("add `{}`{place}", words.join(" ")),
            vec![Intent::Add { site: site.clone(), flags: flags.to_vec() }],
        )
        .safe_if(!site.may_replace_value())
    }

    /// Puts `with` in the place of the options that ask for a loss; with nothing, removes them.
    pub(crate) fn replace(loss: &Loss, with: &[&'static str]) -> Option<Self> {
        let Cause::Flags(words) = &loss.cause else { return None };
        let old = words.last()?;
        let title = if with.is_empty() {
            format!("remove `{old}`")
        } else {
            format!("change `{old}` to `{}`", with.join(" "))
        };
        let mut intents: Vec<Intent> =
            words.iter().map(|word| Intent::replace(word, with)).collect::<Option<_>>()?;
        intents.dedup();
        Some(Self::new(title, intents))
    }

    pub(crate) fn safe_if(self, safe: bool) -> Self {
        Self { safe: self.safe && safe, ..self }
    }

    pub(crate) fn revealing(self, rule: &'static str) -> Self {
        Self { reveals: Some(rule), ..self }
    }
}
