//! Recursion in the functions of shell scripts and CMake files.

use crate::source::Text;

/// How often a function may be inside itself where something unknown decides that: with the same arguments, and with any.
const MAX_REPEATS: usize = 2;
const MAX_UNSURE_DEPTH: usize = 8;

/// The functions being run.
#[derive(Default)]
pub(super) struct Calls(Vec<Call>);

struct Call {
    name: String,
    /// Kept only for a function that is inside itself.
    args: Option<Text>,
    /// The number of undecided conditions around it.
    doubts: usize,
}

impl Calls {
    /// Says no to a recursion that ends by something unknown, and so would never end here.
    pub fn enter(&mut self, name: &str, args: &[Text], doubts: usize) -> bool {
        let earlier = || self.0.iter().filter(|call| call.name == name);
        let args = earlier().next().map(|_| Text::join(args, " "));
        if let Some(args) = &args {
            let is_adrift = args.known().is_none();
            let unsure = || earlier().filter(|call| is_adrift || call.doubts < doubts);
            let repeats =
                unsure().filter(|call| call.args.as_ref().is_some_and(|other| other == args.as_str()));
            if unsure().count() >= MAX_UNSURE_DEPTH || repeats.count() >= MAX_REPEATS {
                return false;
            }
        }
        self.0.push(Call { name: name.to_owned(), args, doubts });
        true
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }
}
