//! Dockerfile instructions: continuations, comments, flags and heredocs, as BuildKit reads them.

use super::SyntaxError;
use crate::source::{Span, Text};

const KEYWORDS: &[&str] = &[
    "ADD",
    "ARG",
    "CMD",
    "COPY",
    "ENTRYPOINT",
    "ENV",
    "EXPOSE",
    "FROM",
    "HEALTHCHECK",
    "LABEL",
    "MAINTAINER",
    "ONBUILD",
    "RUN",
    "SHELL",
    "STOPSIGNAL",
    "USER",
    "VOLUME",
    "WORKDIR",
];

#[derive(Debug)]
pub(crate) struct Dockerfile {
    pub instructions: Vec<Instruction>,
    pub escape: char,
    pub errors: Vec<SyntaxError>,
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    /// In upper case.
    pub keyword: &'static str,
    /// The leading `--name=value` words.
    pub flags: Vec<Text>,
    /// The rest of the line, with continuations joined.
    pub arguments: Text,
    pub heredocs: Vec<Heredoc>,
    /// From the keyword to the end of the last heredoc.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Heredoc {
    pub name: String,
    pub body: Text,
    pub quoted: bool,
}

impl Instruction {
    /// What an `ONBUILD` leaves for the stages that start from its own.
    pub(crate) fn trigger(&self) -> Option<Instruction> {
        let inner = instruction(&self.arguments, &mut Vec::new())?;
        Some(Instruction { heredocs: self.heredocs.clone(), span: self.span, ..inner })
    }

    pub(crate) fn flag_values(&self, name: &str) -> impl Iterator<Item = Text> {
        self.flags
            .iter()
            .filter_map(move |flag| flag.strip_prefix("--")?.strip_prefix(name)?.strip_prefix("="))
    }
}

pub(crate) fn parse(text: &Text) -> Dockerfile {
    let escape = escape_directive(text.as_str());
    let mut file = Dockerfile { instructions: Vec::new(), escape, errors: Vec::new() };
    let mut lines = text.as_str().lines();
    while let Some(first) = lines.find(|line| !is_blank_or_comment(line)) {
        let mut joined = Text::default();
        let mut line = first.trim_start();
        while let Some(continued) = line.trim_end_matches([' ', '\t']).strip_suffix(escape) {
            joined.push(&text.sub(continued));
            line = lines.find(|line| !is_blank_or_comment(line)).unwrap_or("");
        }
        joined.push(&text.sub(line.trim_end()));
        let Some(mut instruction) = instruction(&joined, &mut file.errors) else { continue };
        if matches!(instruction.keyword, "RUN" | "COPY" | "ADD" | "ONBUILD") {
            read_heredocs(&mut instruction, text, &mut lines, &mut file.errors);
        }
        file.instructions.push(instruction);
    }
    file
}

fn is_blank_or_comment(line: &str) -> bool {
    matches!(line.trim_start().bytes().next(), None | Some(b'#'))
}

fn escape_directive(text: &str) -> char {
    let mut directives = text.lines().map_while(|line| line.trim_start().strip_prefix('#')?.split_once('='));
    let backtick =
        directives.any(|(key, value)| key.trim().eq_ignore_ascii_case("escape") && value.trim() == "`");
    if backtick { '`' } else { '\\' }
}

fn instruction(line: &Text, errors: &mut Vec<SyntaxError>) -> Option<Instruction> {
    let span = line.extent(..)?;
    let (written, mut rest) = first_word(line.as_str());
    let Some(&keyword) = KEYWORDS.iter().find(|keyword| keyword.eq_ignore_ascii_case(written)) else {
        let shown: String = written.chars().take(40).collect();
        errors.push(SyntaxError::new(
            line.sub(written).span(),
            format!("`{shown}` is not a Dockerfile instruction"),
        ));
        return None;
    };
    let mut flags = Vec::new();
    while rest.starts_with("--") && !matches!(keyword, "CMD" | "ENTRYPOINT") {
        let (flag, after) = first_word(rest);
        flags.push(line.sub(flag));
        rest = after;
    }
    Some(Instruction { keyword, flags, arguments: line.sub(rest), heredocs: Vec::new(), span })
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    (word, rest.trim_start())
}

/// Splits at blanks outside quotes and `${}`. The words keep their quotes.
pub(crate) fn words(text: &Text, escape: char) -> Vec<Text> {
    let (mut closer, mut escaped, mut previous) = (None, false, ' ');
    let parts = text.as_str().split(|character: char| {
        let splits = character.is_whitespace() && closer.is_none() && !escaped;
        match (closer, character) {
            _ if escaped => {}
            (None, '"' | '\'') => closer = Some(character),
            (None, '{') if previous == '$' => closer = Some('}'),
            (Some(expected), _) if expected == character => closer = None,
            _ => {}
        }
        escaped = !escaped && character == escape && closer != Some('\'');
        previous = character;
        splits
    });
    parts.filter(|part| !part.is_empty()).map(|part| text.sub(part)).collect()
}

fn read_heredocs<'a>(
    instruction: &mut Instruction,
    text: &Text,
    lines: &mut (impl Iterator<Item = &'a str> + Clone),
    errors: &mut Vec<SyntaxError>,
) {
    if !instruction.arguments.as_str().contains("<<") || instruction.arguments.as_str().starts_with("[\"") {
        return;
    }
    let words = words(&instruction.arguments, '\\');
    for (index, word) in words.iter().enumerate() {
        let Some(marker) = word.as_str().trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix("<<")
        else {
            continue;
        };
        let strips_tabs = marker.starts_with('-');
        let mut marker = marker.trim_start_matches('-');
        let detached = marker.is_empty();
        if detached {
            marker = words.get(index + 1).map_or("", Text::as_str);
        }
        let name = marker.replace(['"', '\'', '\\'], "");
        let unindent = |line: &'a str| if strips_tabs { line.trim_start_matches('\t') } else { line };
        // `$((1 << 4))` is no heredoc, and only the missing end shows that.
        if name.is_empty()
            || name.contains('<')
            || detached && !lines.clone().any(|line| unindent(line) == name)
        {
            continue;
        }
        let mut body = Text::default();
        loop {
            let Some(line) = lines.next() else {
                errors.push(SyntaxError::new(word.span(), format!("the heredoc `{name}` is not closed")));
                break;
            };
            instruction.span.end = text.sub(line).span().map_or(instruction.span.end, |span| span.end);
            if unindent(line) == name {
                break;
            }
            body.push(&text.sub(unindent(line)));
            body.push_str("\n");
        }
        instruction.heredocs.push(Heredoc { quoted: name.len() != marker.len(), name, body });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Project;

    const INSTRUCTIONS: &[&str] = &[
        "RUN make \\\n  # a comment\n\n  -j4",
        "run --mount=type=cache,target=/x cc -O2 a.c",
        "RUN <<EOF\nset -e\nFROM is no instruction here\nEOF",
        "RUN <<-'END'\n\techo \\\n\tEND",
        "COPY <<EOF /etc/a\nRUN neither is this\nEOF",
        "  ENV A=\"1 2\" \\  \n  B=3",
        "# RUN a comment \\",
        "CMD [\"java\", \\\n \"-jar\"]",
        "FROM debian",
        "",
    ];

    #[test]
    fn instructions_start_where_an_independent_parser_says() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let lines = std::iter::repeat_with(|| INSTRUCTIONS[random.usize(..INSTRUCTIONS.len())]).take(8);
            let source = format!("FROM scratch\n{}\n", lines.collect::<Vec<_>>().join("\n"));
            let project = Project::in_memory([("Dockerfile".to_owned(), source.clone().into_bytes())].into());
            let ours = project.open("Dockerfile").unwrap().parsed(parse);
            let theirs = parse_dockerfile::parse(&source).unwrap();
            assert!(ours.errors.is_empty(), "{source}");
            let starts: Vec<usize> =
                ours.instructions.iter().map(|instruction| instruction.span.range().start).collect();
            let expected: Vec<usize> = theirs.instructions.iter().map(keyword_start).collect();
            assert_eq!(starts, expected, "{source}");
        }
    }

    fn keyword_start(instruction: &parse_dockerfile::Instruction) -> usize {
        use parse_dockerfile::Instruction::{Cmd, Copy, Env, From, Run};
        match instruction {
            Cmd(cmd) => cmd.cmd.span.start,
            Copy(copy) => copy.copy.span.start,
            Env(env) => env.env.span.start,
            From(from) => from.from.span.start,
            Run(run) => run.run.span.start,
            other => panic!("{other:?} is not generated"),
        }
    }
}
