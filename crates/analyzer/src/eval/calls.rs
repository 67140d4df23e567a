//! Recursion in the functions of shell scripts and CMake files.

use crate::source::Text;

const MAX_UNSURE_RECURSION: usize = 2;

/// The functions being run, each with the number of undecided conditions around its call.
#[derive(Default)]
pub(super) struct Calls(Vec<(String, usize)>);

impl Calls {
    /// Says no to a recursion that ends by something unknown, and so would never end here.
    pub fn enter(&mut self, name: &str, args: &[Text], doubts: usize) -> bool {
        let is_adrift = || args.iter().any(|word| word.known().is_none());
        let earlier = self.0.iter().filter(|(other, then)| other == name && (*then < doubts || is_adrift()));
        let is_open = earlier.take(MAX_UNSURE_RECURSION).count() < MAX_UNSURE_RECURSION;
        self.0.extend(is_open.then(|| (name.to_owned(), doubts)));
        is_open
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }
}
