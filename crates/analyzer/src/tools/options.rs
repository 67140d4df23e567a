//! Reads a command line the way `getopt_long` does.

use crate::source::Text;

pub(crate) struct Parsed {
    pub options: Vec<Given>,
    pub operands: Vec<Text>,
}

pub(crate) struct Given {
    /// `-x` or `--name`.
    pub name: String,
    pub value: Option<Text>,
    /// The words that it was given in. A letter may share its word with others.
    pub words: Vec<Text>,
}

impl Given {
    pub fn is(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    /// Its words, unless another option shares the first.
    pub fn own_words(&self) -> Option<&[Text]> {
        let first = self.words.first()?;
        let attached = self.value.as_ref().filter(|_| self.words.len() == 1).map_or(0, Text::len);
        (self.name.starts_with("--") || first.len() == self.name.len() + attached).then_some(&self.words)
    }
}

/// `with_value` names the options that take one, separated by spaces.
pub(crate) fn parse(args: &[Text], with_value: &str) -> Parsed {
    read(args, with_value, false)
}

/// For a program that runs another: options end at the first operand.
pub(crate) fn parse_leading(args: &[Text], with_value: &str) -> Parsed {
    read(args, with_value, true)
}

/// Without each of these options that another follows: its value came from a variable that the real caller sets.
pub(crate) fn without_emptied(args: &[Text], names: &str) -> Vec<Text> {
    let is_emptied = |at: usize| {
        names.split(' ').any(|name| args[at] == *name)
            && args.get(at + 1).is_some_and(|next| next.len() > 1 && next.as_str().starts_with('-'))
    };
    (0..args.len()).filter(|&at| !is_emptied(at)).map(|at| args[at].clone()).collect()
}

fn read(args: &[Text], with_value: &str, stops_at_operand: bool) -> Parsed {
    let takes_value = |name: &str| with_value.split(' ').any(|known| known == name);
    let mut parsed = Parsed { options: Vec::new(), operands: Vec::new() };
    let mut words = args.iter();
    while let Some(word) = words.next() {
        let mut give = |name: String, attached: Option<Text>| {
            let next = (attached.is_none() && takes_value(&name)).then(|| words.next().cloned()).flatten();
            parsed.options.push(Given {
                name,
                words: std::iter::once(word.clone()).chain(next.clone()).collect(),
                value: attached.or(next),
            });
        };
        if word == "--" {
            parsed.operands.extend(words.by_ref().cloned());
        } else if word.as_str().starts_with("--") {
            let (name, attached) =
                word.split_once('=').map_or((word.clone(), None), |(name, value)| (name, Some(value)));
            give(name.as_str().to_owned(), attached);
        } else if word.len() > 1 && word.as_str().starts_with('-') {
            for (at, letter) in word.as_str().char_indices().skip(1) {
                let name = format!("-{letter}");
                if takes_value(&name) {
                    give(name, Some(word.slice(at + 1..)).filter(|value| !value.is_empty()));
                    break;
                }
                give(name, None);
            }
        } else {
            parsed.operands.push(word.clone());
            if stops_at_operand {
                parsed.operands.extend(words.by_ref().cloned());
            }
        }
    }
    parsed
}

impl Parsed {
    pub fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|option| option.is(names))
    }

    /// Whether it has no other options than these, which are separated by spaces.
    pub fn has_only(&self, names: &str) -> bool {
        self.options.iter().all(|option| names.split(' ').any(|name| name == option.name))
    }

    pub fn values(&self, names: &[&str]) -> impl Iterator<Item = &Text> {
        self.options.iter().filter(|option| option.is(names)).filter_map(|option| option.value.as_ref())
    }

    pub fn value(&self, names: &[&str]) -> Option<&Text> {
        self.values(names).last()
    }
}

/// The value under any of these names in a list such as `type=bind,target=/src`.
pub(crate) fn field(list: &Text, names: &[&str]) -> Option<Text> {
    let mut pairs = list.split(',').filter_map(|pair| pair.split_once('='));
    pairs.find(|(name, _)| names.contains(&name.as_str())).map(|(_, value)| value)
}
