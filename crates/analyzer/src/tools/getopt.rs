//! util-linux's `getopt`, which prints a script's arguments in a regular form, for `eval set --`.

use super::options;
use crate::eval::{Command, Evaluator, Exit};
use crate::source::Text;

pub(super) fn run(_: &mut Evaluator, command: &Command) -> Exit {
    let own =
        options::parse_leading(command.args(), "-o -l -n -s --options --long --longoptions --name --shell");
    let (letters, given) = match (own.value(&["-o", "--options"]), &own.operands[..]) {
        (Some(letters), given) | (None, [letters, given @ ..]) => (letters.as_str(), given),
        _ => return Exit::unmodelled(command),
    };
    let long =
        own.values(&["-l", "--long", "--longoptions"]).flat_map(|names| names.as_str().split([',', ' ']));
    let long = long.filter_map(|name| name.strip_suffix(':')).map(|name| format!("--{name}"));
    let short = letters.split_inclusive(':').filter_map(|run| run.strip_suffix(':')?.chars().last());
    let with_value: Vec<String> = long.chain(short.map(|letter| format!("-{letter}"))).collect();
    let parsed = options::parse(given, &with_value.join(" "));
    // The oldest form, with no options of its own, quotes nothing.
    let quoted = |word: &Text| match own.options.is_empty() {
        true => word.clone(),
        false => Text::join(["'".into(), word.replace("'", &r"'\''".into()), "'".into()], ""),
    };
    let options = parsed.options.iter().flat_map(|option| {
        std::iter::once(option.name.as_str().into()).chain(option.value.as_ref().map(quoted))
    });
    Exit::line(Text::join(options.chain(["--".into()]).chain(parsed.operands.iter().map(quoted)), " "))
}
