//! What a caller asks of a Dockerfile.

use crate::eval::CHECKOUT;
use crate::eval::disk::Disk;
use crate::eval::machine::Target;
use crate::source::Text;

/// The name of an argument that stands for all that a caller may hand over.
pub(crate) const ANY_ARGUMENT: &str = "*";

/// Paths are those of the caller's disk.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub file: String,
    /// Guessed if there is none.
    pub context: Option<String>,
    /// The folders that `--from` can name, each after its name.
    pub further_contexts: Vec<(String, String)>,
    /// What `FROM` and `--from` get in the place of a name.
    pub bases: Vec<(String, Base)>,
    pub target: Option<String>,
    pub args: Vec<(String, Text)>,
    /// Set when the caller builds for one platform.
    pub platform: Option<Target>,
    pub tags: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Base {
    Image(Text),
    Built(Request),
}

impl Request {
    /// Itself, and all that is built for it.
    pub(super) fn with_bases(&self) -> Vec<&Request> {
        let below = self.bases.iter().flat_map(|(_, base)| match base {
            Base::Built(request) => request.with_bases(),
            Base::Image(_) => Vec::new(),
        });
        std::iter::once(self).chain(below).collect()
    }

    /// What it holds of the caller's own files.
    pub(super) fn texts(&self) -> impl Iterator<Item = &Text> {
        let images = self.bases.iter().filter_map(|(_, base)| match base {
            Base::Image(name) => Some(name),
            Base::Built(_) => None,
        });
        self.args.iter().map(|(_, value)| value).chain(images)
    }

    /// Whether no command has changed what it reads.
    pub(super) fn is_untouched(&self, disk: &Disk) -> bool {
        let further = self.further_contexts.iter().map(|(_, folder)| folder.as_str());
        further
            .chain([self.context.as_deref().unwrap_or(CHECKOUT), &self.file])
            .all(|place| disk.is_untouched(place))
    }

    /// Whether both make the same image, whatever they call it.
    pub fn is(&self, other: &Request) -> bool {
        let same = |(ours, theirs): (&(String, Text), &(String, Text))| {
            // Nothing is ever reported at an unknown value without flags, so its place is of no account.
            let has_place = |value: &Text| value.known().is_some() || value.may_hold_flags();
            let has_place = has_place(&ours.1) || has_place(&theirs.1);
            let is_alike = |(first, second): (&&Text, &&Text)| {
                first.as_str() == second.as_str() && (!has_place || first.all_spans().eq(second.all_spans()))
            };
            let [first, second] = [&ours.1, &theirs.1].map(Text::with_sides);
            ours.0 == theirs.0 && first.len() == second.len() && first.iter().zip(&second).all(is_alike)
        };
        let same_base = |(ours, theirs): (&(String, Base), &(String, Base))| match (&ours.1, &theirs.1) {
            _ if ours.0 != theirs.0 => false,
            (Base::Image(first), Base::Image(second)) => first.is(second),
            (Base::Built(first), Base::Built(second)) => first.is(second),
            _ => false,
        };
        (&self.file, &self.context, &self.target, &self.platform)
            == (&other.file, &other.context, &other.target, &other.platform)
            && self.further_contexts == other.further_contexts
            && self.bases.len() == other.bases.len()
            && self.bases.iter().zip(&other.bases).all(same_base)
            && self.args.len() == other.args.len()
            && self.args.iter().zip(&other.args).all(same)
    }
}

/// Whether a further context is a folder, and not an image, a URL or a service.
pub(crate) fn is_folder_context(place: &Text) -> bool {
    !place.as_str().contains(':')
}
