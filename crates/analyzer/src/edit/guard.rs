//! Flags that some compilers refuse go into portable files only behind a probe.

use super::{Compiler, Edit, Flag, Format, Refuser, above_comments, indentation, lead, logical_line, uses};
use crate::eval::bake;
use crate::eval::machine::names_other_processor;
use crate::facts::Language;
use crate::source::{Project, SourceFile, path};
use crate::syntax::make::{self, Line, Operator, Statement};
use crate::syntax::shell;

/// Parts of the name of a variable that chooses a cross compiler.
const PREFIXES: &[&str] = &["CROSS", "HOST", "PREFIX", "TARGET", "TOOLCHAIN"];
const TARGET_OPTIONS: &[&str] = &[
    "--cross-compile-prefix",
    "--cross-prefix",
    "--host",
    "--toolchain",
    "-DCMAKE_C_COMPILER",
    "-DCMAKE_TOOLCHAIN_FILE",
];
/// What a makefile mentions if it is written for more than GNU make.
const OTHER_MAKES: &[&str] = &[".POSIX:", "AIX", "HP-UX", "Solaris", "SunOS"];
const NMAKE_FILES: &[&str] =
    &["Makefile.msc", "Makefile.msvc", "Makefile.nmake", "Makefile.vc", "Makefile.watcom", "NMakefile"];
/// Where a project lists the platforms of its images, besides its workflows.
const PLATFORM_LISTS: &[&str] = &[".gitlab-ci.yml", ".goreleaser.yaml", ".goreleaser.yml", "Makefile"];

/// Ends the name of a script's variable that holds the answer of a probe.
const ANSWER_SUFFIX: &str = "_flag";

/// The words to write at the anchor, and the lines that they need elsewhere.
#[derive(Default)]
pub(super) struct Guarded {
    pub words: Vec<String>,
    pub helpers: Vec<Edit>,
}

/// `None` if a flag needs a guard that this place can't have.
pub(super) fn spell(file: &SourceFile, anchor: usize, flags: &[Flag]) -> Option<Guarded> {
    let mut guarded = Guarded::default();
    for flag in flags {
        let Some((name, refuser, compiler)) = &flag.guard else {
            guarded.words.push(flag.word.to_owned());
            continue;
        };
        let partner = must_mind_partner(compiler, *refuser).then(|| partner(file, compiler)).flatten();
        let ask = |compiler: &str| probe(compiler, partner.as_deref(), flag.word, *refuser);
        match Format::of(file) {
            _ if is_chosen_by_argument(file, compiler) || may_be_refused(file, anchor, *refuser) => {
                return None;
            }
            // The compiler that matters is in the image, where a probe can't reach it.
            Format::Make | Format::Shell
                if crate::tools::docker::mentions_container(logical_line(file, anchor)) =>
            {
                return None;
            }
            Format::Declarative | Format::Just => return None,
            Format::Make if compiler.meets_nmake => return None,
            Format::Make => in_makefile(file, anchor, name, compiler, ask, &mut guarded)?,
            Format::Shell => in_script(file, anchor, name, compiler, ask, &mut guarded)?,
            Format::Dockerfile if compiler.is_for_other_processors => return None,
            _ if mentions_other_processor(file.content()) => return None,
            _ => guarded.words.push(flag.word.to_owned()),
        }
    }
    Some(guarded)
}

fn mentions_other_processor(text: &str) -> bool {
    text.contains("arm/v")
        || text.split(|character: char| !character.is_ascii_alphanumeric()).any(names_other_processor)
}

/// Whether some goal or option may hand the flag to a tool that refuses it, though the probe has passed.
pub(super) fn may_be_refused(file: &SourceFile, anchor: usize, refuser: Refuser) -> bool {
    let is_assembler = refuser == Refuser::Assembler;
    let refuses = |compiler: &str| {
        let compiler = compiler.to_lowercase();
        mentions_other_processor(&compiler) || is_assembler && compiler.contains("clang")
    };
    is_assembler && file.content().lines().any(|line| line.split('#').next().unwrap_or(line).contains("-m32"))
        || Format::of(file) == Format::Make && uses::compilers(file, anchor).into_iter().any(refuses)
}

fn has_variable(code: &str, option: &str) -> bool {
    code.split(option).skip(1).any(|rest| {
        rest.strip_prefix(['=', ' ']).is_some_and(|value| value.trim_start_matches('"').starts_with('$'))
    })
}

/// Whether this code may choose another compiler than the one that a probe before it asks.
fn chooses_another(code: &str, compiler: &Compiler, asked: &str) -> bool {
    let variable = compiler_variable(compiler);
    let (start, default) = (format!("{variable}="), format!("${{{variable}:-{asked}}}"));
    let lines = code.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut values =
        lines.flat_map(|line| line.split([' ', '\t', ';'])).filter_map(|word| word.strip_prefix(&start));
    let own = [asked.to_owned(), default, format!("${variable}"), format!("${{{variable}}}")];
    values.any(|value| !own.iter().any(|own| own == value.trim_matches(['"', '\''])))
        || has_variable(code, "--host")
}

/// Whether the command sets up a build for whichever target a variable names, so that no probe knows its compiler.
fn is_chosen_by_argument(file: &SourceFile, compiler: &Compiler) -> bool {
    let command = compiler.program.command;
    // Options are often gathered in a variable before the command.
    let is_chosen_here = command.file == file.id
        && (has_variable(file.content().get(command.range()).unwrap_or_default(), "CC")
            || TARGET_OPTIONS.iter().any(|option| has_variable(file.content(), option)));
    let is_chosen_elsewhere = Format::of(file) == Format::Shell
        && file.content().contains("CROSS_COMPILE")
        && !file.content().contains("CC=");
    (is_chosen_here || is_chosen_elsewhere) && written_compiler(file, compiler).is_none()
}

/// What a driver refuses depends on the processor, which the compilers of both languages share.
pub(super) fn must_mind_partner(compiler: &Compiler, refuser: Refuser) -> bool {
    compiler.partner.is_some() && refuser == Refuser::Assembler
}

/// The other language's compiler. A script that spells its compilers out leaves users no choice of them.
fn partner(file: &SourceFile, compiler: &Compiler) -> Option<String> {
    let (variable, default) = if compiler.language == Language::Cxx { ("CC", "cc") } else { ("CXX", "c++") };
    let is_left_to_users =
        ["$", "${"].iter().any(|start| file.content().contains(&format!("{start}{variable}")));
    let is_spelled_out = || written_compiler(file, compiler).is_some_and(|written| !written.contains('$'));
    match Format::of(file) {
        Format::Make => {
            Some(format!("{}$({})", compiler.prefix, variable_in(file, compiler.partner.as_ref()?)))
        }
        _ if !is_left_to_users && is_spelled_out() => None,
        _ => Some(format!("${{{variable}:-{default}}}")),
    }
}

/// Shell code that prints the flag if the compiler takes it, and its partner too.
pub(super) fn probe(compiler: &str, partner: Option<&str>, flag: &str, refuser: Refuser) -> String {
    let test = |compiler: &str| match refuser {
        Refuser::Driver => format!("{compiler} -Werror {flag} -E -x c /dev/null"),
        // The assembler objects only when there is a function to describe.
        Refuser::Assembler => {
            format!("echo 'void f(void) {{}}' | {compiler} -g {flag} -c -x c -o /dev/null -")
        }
    };
    let tests = std::iter::once(compiler).chain(partner).map(|each| test(each) + " >/dev/null 2>&1 && ");
    format!("{}echo {flag}", tests.collect::<String>())
}

/// The compiler as the command in this file spells it, if that is a compiler and nothing more.
fn written_compiler<'f>(file: &'f SourceFile, compiler: &Compiler) -> Option<&'f str> {
    let candidates = (compiler.program.command.file == file.id).then(|| compiler.program.candidates(file))?;
    candidates.into_iter().map(|word| &file.content()[word]).find(|word| {
        let name = word.trim_matches(['"', '$', '(', ')', '{', '}']);
        let (first, last) =
            (name.split(':').next().unwrap_or(name), name.rsplit([')', '}', '/']).next().unwrap_or(name));
        matches!(first, "CC" | "CXX") || crate::tools::cc::is_driver(last)
    })
}

/// The compiler as a command's own `CC=clang-$VERSION` spells it, which may be another in the next run.
fn assigned_in_command<'f>(command: &'f str, compiler: &Compiler) -> Option<&'f str> {
    let start = format!("{}=", compiler_variable(compiler));
    let value = command.split_ascii_whitespace().find_map(|word| word.strip_prefix(&start))?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./+${}:".contains(&byte);
    let value = value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(value);
    Some(value).filter(|value| !value.is_empty() && value.bytes().all(is_plain))
}

/// Adds what the evaluated build does not show: a prefix is empty by default, and other processors are not judged.
pub(super) fn with_other_builds(project: &Project, edited: &SourceFile, flag: &Flag) -> Flag {
    let mut flag = flag.clone();
    if let Some((.., compiler)) = &mut flag.guard {
        match Format::of(edited) {
            Format::Make => {
                compiler.prefix = written_prefix(project, compiler).unwrap_or_default();
                compiler.meets_nmake = is_included_for_nmake(project, edited);
            }
            Format::Dockerfile => {
                compiler.is_for_other_processors = builds_images_for_other_processors(project)
            }
            _ => {}
        }
    }
    flag
}

fn is_included_for_nmake(project: &Project, makefile: &SourceFile) -> bool {
    let includes_it =
        |line: &str| line.to_lowercase().contains("include") && line.contains(path::name(makefile.path()));
    let folders = path::ancestors(path::parent(makefile.path()));
    let others = folders.flat_map(|folder| NMAKE_FILES.iter().map(move |name| path::join(folder, name)));
    others.filter_map(|other| project.open(&other)).any(|other| other.content().lines().any(includes_it))
}

fn written_prefix(project: &Project, compiler: &Compiler) -> Option<String> {
    let (file, command) = (project.file(compiler.program.command.file), compiler.program.command.range());
    let name = compiler.variable.as_deref().unwrap_or(compiler_variable(compiler));
    let references = [format!("$({name})"), format!("${{{name}}}")];
    let before_reference = |word: &'_ str| {
        let prefix = references.iter().find_map(|reference| word.strip_suffix(reference.as_str()))?;
        Some(prefix[prefix.rfind('$').unwrap_or(0)..].to_owned())
    };
    // Other variables in that place, such as `$(Q)`, quieten the recipe.
    let is_prefix = |prefix: &String| {
        prefix.starts_with('$')
            && prefix.ends_with([')', '}'])
            && PREFIXES.iter().any(|sign| prefix.contains(sign))
    };
    let in_command =
        file.content().get(command).unwrap_or_default().split_whitespace().find_map(before_reference);
    let elsewhere = || file.content().split_whitespace().filter_map(before_reference).find(is_prefix);
    in_command.or_else(elsewhere).filter(is_prefix)
}

fn builds_images_for_other_processors(project: &Project) -> bool {
    let lists = project
        .paths_below(".github")
        .iter()
        .map(String::as_str)
        .chain(PLATFORM_LISTS.iter().copied())
        .chain(bake::FILES);
    lists.filter(|list| path::extension(list) != "md").filter_map(|list| project.open(list)).any(|list| {
        // Bake often puts the names of its platforms together.
        bake::FILES.contains(&list.path()) && mentions_other_processor(list.content())
            || list
                .content()
                .split("linux/")
                .skip(1)
                .any(|platform| platform.starts_with("arm/") || names_other_processor(platform))
    })
}

fn compiler_variable(compiler: &Compiler) -> &'static str {
    if compiler.language == Language::Cxx { "CXX" } else { "CC" }
}

/// Another makefile's variable means nothing here, unless this one has it too.
fn variable_in<'c>(makefile: &SourceFile, compiler: &'c Compiler) -> &'c str {
    let own = compiler.variable.as_deref().filter(|variable| makefile.content().contains(variable));
    own.unwrap_or(compiler_variable(compiler))
}

fn in_script(
    file: &SourceFile,
    anchor: usize,
    name: &str,
    compiler: &Compiler,
    ask: impl Fn(&str) -> String,
    guarded: &mut Guarded,
) -> Option<()> {
    let script = file.parsed(shell::parse);
    let starts_line = |start: usize| lead(file, start).trim().is_empty();
    let around = script
        .statements
        .iter()
        .map(|statement| statement.range())
        .filter(|statement| statement.contains(&anchor));
    let statement =
        around.filter(|statement| starts_line(statement.start)).max_by_key(|statement| statement.start)?;
    let (start, command) = (statement.start, file.content().get(statement)?);
    let name = name.to_lowercase() + ANSWER_SUFFIX;
    let variable = compiler_variable(compiler);
    // A variable that names the compiler may be set only further down.
    let is_set_later = file.content()[start..].lines().any(|line| line.contains(&format!("{variable}=")));
    let assigned = assigned_in_command(command, compiler).unwrap_or(&compiler.program.name);
    let fallback = format!("${{{variable}:-{assigned}}}");
    let written = written_compiler(file, compiler).filter(|written| !is_set_later || !written.contains('$'));
    // What a statement only assigns may reach any later command.
    let is_for_later = uses::assigned(file, anchor).is_some()
        && !(compiler.program.command.file == file.id && compiler.program.command.range().contains(&anchor));
    let reach = if is_for_later { &file.content()[start..] } else { command };
    if written.is_none() && chooses_another(reach, compiler, assigned) {
        return None;
    }
    let program = written.unwrap_or(&fallback);
    let helper = format!("{}{name}=$({} || true)\n", indentation(file, start), ask(program));
    let earlier = format!("\n{}", helper.trim());
    if !file.content()[..start].match_indices(&earlier).any(|(newline, _)| still_holds(file, newline + 1)) {
        guarded.helpers.push(Edit::insert(file, above_comments(file, start), helper));
    }
    guarded.words.push(format!("${name}"));
    Some(())
}

/// Whether a script's probe always runs, and asks the compiler that all later commands use.
fn still_holds(file: &SourceFile, probe: usize) -> bool {
    let script = file.parsed(shell::parse);
    let (before, after) = file.content().split_at_checked(probe).unwrap_or_default();
    let may_change_compiler = |line: &&str| {
        ["CC=", "CXX=", "PATH="].iter().any(|sign| line.contains(sign))
            || line.split_whitespace().next().is_some_and(|first| matches!(first, "." | "source"))
    };
    // A function, of this file or a sourced one, may be called later.
    let is_done_with = |line: &str| {
        line.starts_with(char::is_alphabetic) && !line.starts_with("source") && !line.contains("()")
    };
    script.statements.iter().all(|other| other.range().start >= probe || !other.range().contains(&probe))
        && before.lines().filter(may_change_compiler).all(is_done_with)
        && !after.lines().any(|line| may_change_compiler(&line))
}

/// Whether both edits add the same probe to a script, and the first makes the second needless.
pub(super) fn answers_for(project: &Project, first: &Edit, second: &Edit) -> bool {
    first.path == second.path
        && first.start < second.start
        && first.text.trim() == second.text.trim()
        && first.text.split_once("=$(").is_some_and(|(name, _)| name.ends_with(ANSWER_SUFFIX))
        && project.open(&first.path).is_some_and(|file| still_holds(&file, first.start))
}

fn in_makefile(
    file: &SourceFile,
    anchor: usize,
    name: &str,
    compiler: &Compiler,
    ask: impl Fn(&str) -> String,
    guarded: &mut Guarded,
) -> Option<()> {
    let makefile = file.parsed(make::parse);
    let lines = &makefile.lines;
    let anchored =
        lines.iter().position(|line| line.span.is_some_and(|span| span.range().contains(&anchor)))?;
    // Recipes are expanded last, so one definition serves them all.
    let is_recipe =
        |line: &Line| line.raw.as_str().starts_with('\t') && matches!(line.statement, Statement::Other(_));
    let own = lines.iter().position(is_recipe).filter(|_| is_recipe(&lines[anchored])).unwrap_or(anchored);
    let blocks = block_starts(lines);
    let start_of_block = |line: usize| blocks.iter().copied().rfind(|&start| start <= line);
    let first = start_of_block(own)?;
    let usual = compiler_variable(compiler);
    let written = written_compiler(file, compiler).filter(|written| {
        compiler.variable.is_none() || !written.starts_with('$') || !written.ends_with([')', '}'])
    });
    let variable = if written.is_none() { variable_in(file, compiler) } else { usual };
    let partner = compiler.partner.as_ref().map(|partner| variable_in(file, partner));
    let name = format!("{variable}_{name}_FLAG");
    let prefixed = format!("{}$({variable})", compiler.prefix);
    let code = ask(written.filter(|_| compiler.prefix.is_empty()).unwrap_or(&prefixed));
    let is_compiler = |name: &str| {
        name == usual
            || partner == Some(name)
            || name.starts_with("CROSS")
            || prefixed.split(['(', ')', '{', '}']).any(|part| part == name)
    };
    let chosen_later = (own + 1..lines.len()).rfind(|&index| matches!(&lines[index].statement, Statement::Assign(assignment) if is_compiler(assignment.name.as_str())));
    let is_chosen_elsewhere = |line: &Line| match &line.statement {
        Statement::Other(rule) => {
            rule.as_str().contains('=')
                && rule.words().any(|word| is_compiler(word.as_str()))
                && !line.raw.as_str().starts_with('\t')
        }
        // An optional file that a variable names is taken to list dependencies.
        Statement::Include { optional, paths } => {
            !(*optional && paths.as_str().contains('$') || paths.as_str().contains(".d"))
        }
        _ => false,
    };
    let asks_once = !lines[first..].iter().any(is_chosen_elsewhere)
        && crate::eval::make::DEFAULT_NAMES.contains(&path::name(file.path()))
        && !may_meet_another_make(file);
    let helper = format!("{name} {}= $(shell {code})", if asks_once { ":" } else { "" });
    let assignment = |line: &'_ Line| {
        if let Statement::Assign(assignment) = &line.statement { Some(assignment.clone()) } else { None }
    };
    let is_defined = lines.iter().filter_map(assignment).any(|assignment| assignment.name == *name);
    if let Some(last) = chosen_later {
        let end = blocks.iter().find(|&&start| start > last).map_or(lines.len(), |&next| next);
        let end =
            lines[..end].iter().rfind(|line| !matches!(line.statement, Statement::Blank))?.span?.range().end;
        let target = assignment(&lines[own]).filter(|own| {
            lines
                .iter()
                .filter_map(assignment)
                .any(|other| other.name.as_str() == own.name.as_str() && other.operator == Operator::Simple)
        });
        // A `:=` variable would take the answer before the compiler is chosen, so it is added to afterwards.
        let append = target.map(|target| {
            format!(
                "{}{} += $({name})",
                if target.modifiers.overrides { "override " } else { "" },
                target.name
            )
        });
        let added: Vec<String> = (!is_defined).then_some(helper).into_iter().chain(append.clone()).collect();
        guarded.helpers.extend((!added.is_empty()).then(|| Edit::lines_after(file, end, &added.join("\n"))));
        if append.is_some() {
            return Some(());
        }
    } else if !lines[..own].iter().filter_map(assignment).any(|assignment| assignment.name == *name) {
        let is_chosen_in_block = lines[first..own]
            .iter()
            .filter_map(assignment)
            .any(|assignment| is_compiler(assignment.name.as_str()));
        let helper = if is_chosen_in_block { helper.replacen(":=", "=", 1) } else { helper };
        guarded.helpers.push(Edit::insert(
            file,
            above_comments(file, lines[first].span?.range().start),
            helper + "\n",
        ));
    }
    let block = &lines[start_of_block(anchored)?..anchored];
    let in_define = block.iter().any(|line| matches!(line.statement, Statement::Define(_)))
        && lines[anchored].raw.as_str().contains("$$");
    guarded.words.push(format!("{}$({name})", if in_define { "$" } else { "" }));
    Some(())
}

/// To the makes of other systems, `:=` may be an error, while `$(shell …)` is only an unset macro.
fn may_meet_another_make(makefile: &SourceFile) -> bool {
    let text = makefile.content();
    OTHER_MAKES.iter().any(|sign| text.contains(sign)) && !text.contains(":=") && !text.contains("$(shell")
}

/// The lines before which an assignment can go without landing in a rule, conditional or `define`.
fn block_starts(lines: &[Line]) -> Vec<usize> {
    let (mut starts, mut depth, mut in_rule) = (Vec::new(), 0usize, false);
    for (index, line) in lines.iter().enumerate() {
        if in_rule && line.raw.as_str().starts_with('\t') || matches!(line.statement, Statement::Blank) {
            continue;
        }
        let is_conditional =
            matches!(line.statement, Statement::If(_) | Statement::Else(_) | Statement::Endif);
        if depth == 0 && !(in_rule && is_conditional) {
            starts.push(index);
        }
        match line.statement {
            Statement::If(_) | Statement::Define(_) => depth += 1,
            Statement::Endif | Statement::Endef => depth = depth.saturating_sub(1),
            _ => {}
        }
        in_rule = if is_conditional { in_rule } else { matches!(line.statement, Statement::Other(_)) };
    }
    starts
}
