//! Profiling agents, and the kernel settings that hold them in check. Only what a container runs counts.

use super::{Model, options};
use crate::eval::{Command, Evaluator, Exit, Sight};
use crate::facts::{KernelSetting, Profiler, Rate};
use crate::source::{Text, path};
use crate::syntax::yaml::{self, Node};

/// Where an agent takes its rate from.
enum Knob {
    Option(&'static [&'static str]),
    PeriodInMilliseconds(&'static str),
    Variable(&'static str),
    /// A key at any depth of a YAML config, below another that starts with the first name.
    Key(&'static str, &'static str),
    /// An attribute of a block in Alloy's syntax.
    Attribute(&'static str, &'static str),
    /// `profile:hz:99` in a program.
    Probe,
}

struct Agent {
    name: &'static str,
    programs: &'static [&'static str],
    /// Patterns for the images that start it.
    images: &'static [&'static str],
    /// The first that is set decides.
    knobs: &'static [Knob],
    /// It has other uses, and profiles only if its arguments or its config hold this.
    needs: &'static str,
    reads_eh_frame: bool,
}

const fn agent(
    name: &'static str,
    programs: &'static [&'static str],
    images: &'static [&'static str],
    knobs: &'static [Knob],
) -> Agent {
    Agent { name, programs, images, knobs, needs: "", reads_eh_frame: false }
}

const fn eh_frame(agent: Agent) -> Agent {
    Agent { reads_eh_frame: true, ..agent }
}

const AGENTS: &[Agent] = &[
    eh_frame(agent(
        "the OpenTelemetry eBPF profiler",
        &["otelcol-ebpf-profiler", "ebpf-profiler", "otel-profiling-agent"],
        &["opentelemetry-collector-ebpf-profiler", "opentelemetry-ebpf-profiler*"],
        &[
            Knob::Option(&["-samples-per-second", "--samples-per-second"]),
            Knob::Variable("OTEL_PROFILING_AGENT_SAMPLES_PER_SECOND"),
            Knob::Key("profiling", "samples_per_second"),
        ],
    )),
    eh_frame(agent(
        "Parca",
        &["parca-agent"],
        &["parca-agent"],
        &[
            Knob::Option(&["--profiling-cpu-sampling-frequency"]),
            Knob::Key("", "profiling-cpu-sampling-frequency"),
        ],
    )),
    Agent {
        needs: "pyroscope.ebpf",
        ..eh_frame(agent(
            "Grafana Alloy",
            &["alloy"],
            &["alloy"],
            &[Knob::Attribute("pyroscope.ebpf", "sample_rate")],
        ))
    },
    eh_frame(agent(
        "Perforator",
        &["perforator-agent"],
        &["perforator/agent"],
        &[Knob::Key("perf_events", "frequency")],
    )),
    eh_frame(agent("lightswitch", &["lightswitch"], &["lightswitch"], &[Knob::Option(&["--sample-freq"])])),
    Agent {
        needs: "on_cpu",
        ..agent(
            "DeepFlow",
            &["deepflow-agent"],
            &["deepflow-agent"],
            &[Knob::Key("on_cpu", "sampling_frequency")],
        )
    },
    agent(
        "Pixie",
        &["pem"],
        &["*vizier-pem_image"],
        &[Knob::PeriodInMilliseconds("--stirling_profiler_stack_trace_sample_period_ms")],
    ),
    agent("profile-bee", &["probee", "profile-bee"], &[], &[Knob::Option(&["--frequency", "-f"])]),
    agent(
        "bcc's profile",
        &["profile", "profile-bpfcc", "profile.py"],
        &[],
        &[Knob::Option(&["-F", "--frequency"])],
    ),
    Agent { needs: "record", ..agent("perf", &["perf"], &[], &[Knob::Option(&["-F", "--freq"])]) },
    Agent { needs: "profile:", ..agent("bpftrace", &["bpftrace"], &[], &[Knob::Probe]) },
];

/// What `perf record -F max` comes to with the kernel's default limit.
const MAX_PERF_HZ: u64 = 100_000;
const PERF_WITH_VALUE: &str =
    "-C -F -G -c -e -m -o -p -t -u --call-graph --cgroup --count --cpu --event --freq --output --pid --tid";

pub(super) fn model_for(program: &str) -> Option<Model> {
    match program {
        "sysctl" => Some(sysctl),
        _ => AGENTS.iter().any(|agent| agent.programs.contains(&program)).then_some(run),
    }
}

/// The program that an agent's image starts.
pub(super) fn entrypoint(is_named: impl Fn(&str) -> bool) -> Option<&'static [&'static str]> {
    AGENTS
        .iter()
        .find(|agent| agent.images.iter().any(|wanted| is_named(wanted)))
        .map(|agent| &agent.programs[..1])
}

fn run(evaluator: &mut Evaluator, command: &Command) -> Exit {
    let agent = AGENTS.iter().find(|agent| agent.programs.contains(&command.program()));
    let is_in_bcc_image = evaluator.image.as_ref().is_some_and(|image| image.reference.contains("bcc"));
    // A name such as `profile` may as well be that of one of the project's services.
    let is_own = command.program() == "profile"
        && (evaluator.ledger.products.iter().any(|product| product.name == command.program())
            || command.argv.len() == 1 && command.argv[0] == *"profile" && !is_in_bcc_image);
    let Some(agent) = agent.filter(|_| evaluator.is_in_container() && !is_own) else {
        return evaluator.run_unknown(command);
    };
    let (own, profiled) = command
        .args()
        .split_at(command.args().iter().position(|word| word == "--").unwrap_or(command.args().len()));
    let configs = configs(evaluator, command);
    let is_live = |line: &str| !line.trim_start().starts_with(['#', '/']) && line.contains(agent.needs);
    let profiles =
        agent.needs.is_empty() || own.iter().chain(&configs).any(|text| text.as_str().lines().any(is_live));
    if profiles && !(agent.name == "perf" && measures_a_test(evaluator, command)) {
        let rate = agent.knobs.iter().find_map(|knob| knob.read(command, own, &configs));
        let call_graph = value_of(own, &["--call-graph"])
            .filter(|mode| agent.name == "perf" && mode.as_str().starts_with("dwarf"));
        evaluator.profilers.push(Profiler {
            name: agent.name,
            at: command.place_of_program(),
            rate: rate.map(|(hertz, written)| Rate { hertz, at: command.place_of(&written) }),
            copies_stacks: call_graph.map(|mode| command.place_of(&mode)),
            unlimited_cpu: evaluator.confinement.unlimited_cpu,
            reads_eh_frame: agent.reads_eh_frame,
        });
    }
    evaluator.started(None, Sight::Seen);
    match profiled.get(1..) {
        Some(program @ [_, ..]) => evaluator.run(&command.with_argv(program.to_vec())),
        _ => Exit::unmodelled(command),
    }
}

/// Sampling that ends with a test or a benchmark is not continuous.
fn measures_a_test(evaluator: &Evaluator, perf: &Command) -> bool {
    let parsed = options::parse_leading(perf.args().get(1..).unwrap_or_default(), PERF_WITH_VALUE);
    parsed.operands.first().is_some_and(|program| {
        crate::roots::is_development_file(path::name(program.as_str()))
            || evaluator.is_test_path(&perf.path(program))
    })
}

/// The files that the command names, or else those that are mounted into the container.
fn configs(evaluator: &mut Evaluator, command: &Command) -> Vec<Text> {
    let named = command
        .args()
        .iter()
        .map(|word| command.path(&word.sub(word.as_str().rsplit(['=', ':']).next().unwrap_or_default())));
    let mut read = |places: Vec<String>| -> Vec<Text> {
        places.iter().filter_map(|place| evaluator.peek(place)).map(|content| content.text()).collect()
    };
    let found = read(named.collect());
    if !found.is_empty() {
        return found;
    }
    let mounted = evaluator.confinement.mounted.clone();
    mounted.iter().filter_map(|place| evaluator.peek(place)).map(|content| content.text()).collect()
}

fn value_of(words: &[Text], names: &[&str]) -> Option<Text> {
    let at = |(index, word): (usize, &Text)| {
        names.iter().find_map(|name| match word.strip_prefix(name)? {
            rest if rest.is_empty() => words.get(index + 1).cloned(),
            rest => rest.strip_prefix("=").or((name.len() == 2).then_some(rest)),
        })
    };
    words.iter().enumerate().rev().find_map(at)
}

impl Knob {
    /// The rate, and the text that sets it.
    fn read(&self, command: &Command, words: &[Text], configs: &[Text]) -> Option<(u64, Text)> {
        let written = match self {
            Knob::Option(names) => value_of(words, names),
            Knob::PeriodInMilliseconds(name) => {
                return value_of(words, &[name])
                    .and_then(|period| Some((1000u64.checked_div(period.as_str().parse().ok()?)?, period)));
            }
            Knob::Variable(name) => command.env.get(name).cloned(),
            Knob::Key(section, key) => configs
                .iter()
                .find_map(|config| find_key(yaml::parse(config).first(), section, key, &mut 10_000)),
            Knob::Attribute(block, name) => {
                configs.iter().find_map(|config| find_attribute(config, block, name))
            }
            Knob::Probe => return words.iter().chain(configs).find_map(probe_rate),
        }?;
        Some((if written == *"max" { MAX_PERF_HZ } else { written.as_str().parse().ok()? }, written))
    }
}

fn find_key(node: &Node, section: &str, key: &str, budget: &mut usize) -> Option<Text> {
    *budget = budget.checked_sub(1)?;
    let below = node
        .entries()
        .iter()
        .map(|(name, value)| (if name.as_str().starts_with(section) { "" } else { section }, value));
    let mut children = below.chain(node.items().iter().map(|item| (section, item)));
    node.text_at(&[key])
        .filter(|_| section.is_empty())
        .cloned()
        .or_else(|| children.find_map(|(section, child)| find_key(child, section, key, budget)))
}

fn find_attribute(config: &Text, block: &str, name: &str) -> Option<Text> {
    let mut depth = 0;
    config.lines().find_map(|line| {
        let code = line.as_str().split("//").next().unwrap_or_default().trim();
        if depth > 0 || code.starts_with(block) {
            let value = code
                .split_once(name)
                .filter(|(before, _)| !before.ends_with('_'))
                .and_then(|(_, rest)| rest.trim_start().strip_prefix('='));
            depth += code.matches('{').count() as i32 - code.matches('}').count() as i32;
            return value.map(|value| line.sub(value.trim_matches([' ', '\t', '}'])));
        }
        None
    })
}

fn probe_rate(program: &Text) -> Option<(u64, Text)> {
    let (unit, rest) = program.as_str().split_once("profile:")?.1.split_once(':')?;
    let digits = &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()];
    let (number, per_second) = (
        digits.parse().ok()?,
        [("s", 1u64), ("ms", 1000), ("us", 1_000_000)].into_iter().find(|(name, _)| *name == unit),
    );
    Some((
        per_second.map_or(Some(number), |(_, per_second)| per_second.checked_div(number))?,
        program.sub(digits),
    ))
}

fn sysctl(evaluator: &mut Evaluator, command: &Command) -> Exit {
    for (name, value) in command.args().iter().filter_map(|word| word.split_once('=')) {
        evaluator.set_in_kernel(&name.as_str().replace('.', "/"), &value, command.place_of(&value));
    }
    Exit::unmodelled(command)
}

impl Evaluator<'_> {
    /// Notes a write to a file under `/proc/sys`.
    pub fn set_in_kernel(&mut self, file: &str, value: &Text, at: crate::source::Span) {
        let name = path::name(file.trim());
        if let Some(value) =
            value.as_str().trim().parse().ok().filter(|_| self.is_in_container() && name.starts_with("perf_"))
        {
            self.root.kernel_settings.push(KernelSetting { name: name.to_owned(), value, at });
        }
    }
}
