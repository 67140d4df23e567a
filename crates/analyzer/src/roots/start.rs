//! How each kind of root is set going, with production defaults.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::names::starts_service;
use super::{Request, Start};
use crate::eval::deploy::{compose, kubernetes, links::Links};
use crate::eval::machine::Machine;
use crate::eval::{CHECKOUT, Command, Evaluator, Shared, bake, dockerfile, helm, make, shell, workflow};
use crate::facts::{Arch, Artifact, Problem, Root};
use crate::probe;
use crate::source::{Project, Span, Text, path};
use crate::syntax::{json, toml};
use crate::tools::unseen;

/// Goals that build for production in a fresh checkout.
const RELEASE_GOALS: &[&str] = &["release", "dist", "production", "prod"];
/// What else the name of a goal with `release` in it may have, as `build-x86_64-unknown-linux-musl-release` does.
const BESIDE_RELEASE: &[&str] =
    &["64", "aarch64", "amd64", "arm64", "build", "gnu", "linux", "musl", "static", "unknown", "x86"];
/// Where a default goal that builds nothing, such as `help`, leaves the work.
const BUILD_GOALS: &[&str] = &["all", "build"];
/// Older C projects have a goal for each system.
const SYSTEM_GOALS: &[&str] = &["linux"];
/// The least stack that a root starts with, in bytes.
const ROOT_STACK: usize = 1 << 20;

pub(super) fn named_builds(project: &Project, config: &str) -> Vec<Text> {
    let Some(config) = project.open(config).map(|file| file.parsed(toml::parse)) else { return Vec::new() };
    let builds = config.root.get(&["build"]).map_or(&[][..], toml::Node::items);
    builds.iter().filter_map(|build| build.get(&["command"])?.text().cloned()).collect()
}

/// What all roots of one analysis are evaluated in.
#[derive(Clone, Copy)]
pub(super) struct World<'w> {
    pub project: &'w Project,
    pub request: &'w Request<'w>,
    pub shared: &'w Shared<'w>,
}

impl World<'_> {
    fn on(self, arch: Arch, mut root: Root, on_look: &dyn Fn()) -> Root {
        let (World { project, request, shared }, path, start) = (self, root.path.clone(), root.start);
        let Some(head) = project.open(&path).map(|file| file.head()) else { return root };
        let mut evaluator = Evaluator::new(
            project,
            &mut root,
            Machine::new(request.arches, arch, on_look),
            shared,
            head,
            request.transcribe,
        );
        let evaluated = catch_unwind(AssertUnwindSafe(move || {
            // A worker that waits takes up other roots, on whatever is left of its stack.
            stacker::maybe_grow(ROOT_STACK, 4 * ROOT_STACK, || begin(&mut evaluator, &path, start, head));
            evaluator.finish()
        }));
        match evaluated {
            Ok((artifacts, _)) => root.artifacts = artifacts,
            Err(_) => root.problems.push(Problem {
                at: head,
                cause: "fpguard failed on it, which is a bug in fpguard".to_owned(),
            }),
        }
        root
    }
}

pub(super) fn evaluate(world: World, path: &str, start: Start, links: &Arc<Links>) -> Root {
    let fresh = || Root::new(path, start, links);
    let Some((&first, others)) = world.request.arches.split_first() else { return fresh() };
    // As soon as the build asks for its machine, the other architectures start beside it.
    let (mut root, more) = std::thread::scope(|scope| {
        let more = OnceCell::new();
        let start_others = || {
            _ = more.get_or_init(|| {
                others
                    .iter()
                    .map(|&arch| scope.spawn(move || world.on(arch, fresh(), &|| ())))
                    .collect::<Vec<_>>()
            })
        };
        let root = world.on(first, fresh(), &start_others);
        (
            root,
            more.into_inner()
                .into_iter()
                .flatten()
                .filter_map(|thread| thread.join().ok())
                .collect::<Vec<Root>>(),
        )
    });
    for other in more {
        root.absorb(&other);
        merge(&mut root.artifacts, other.artifacts);
    }
    release_unbuilt(&mut root);
    root
}

/// Files that a root has read but not built or started stay roots of their own.
fn release_unbuilt(root: &mut Root) {
    if root.start == Start::Script && root.artifacts.is_empty() {
        // A script that only prepares a build, such as `autogen.sh`, does not speak for it.
        root.reached.retain(|file| !super::is_build_file(file));
        // Nor does one that calls a service's script on the way, such as `restart.sh`.
        if !starts_service(&root.path) {
            root.reached.retain(|file| !starts_service(file));
        }
    }
    // These are read before it shows whether anything is compiled, as for `make dist`.
    if matches!(root.start, Start::Script | Start::ImageScript | Start::Workflow)
        && root.artifacts.iter().all(|artifact| artifact.compiles.is_empty())
    {
        let has_doubts = root.artifacts.iter().any(|artifact| !artifact.gaps.is_empty());
        root.reached.retain(|file| match super::candidates::kind_of(file) {
            Some(Start::Autotools | Start::Bazel) => false,
            Some(Start::CMake) => has_doubts,
            _ => true,
        });
    }
}

/// Adds what another architecture made of the same artifacts.
fn merge(all: &mut Vec<Artifact>, more: Vec<Artifact>) {
    let mut unmatched: Vec<usize> = (0..all.len()).collect();
    for artifact in more {
        let Some(found) = unmatched
            .iter()
            .position(|&index| all[index].at == artifact.at && all[index].name == artifact.name)
        else {
            all.push(artifact);
            continue;
        };
        let same = &mut all[unmatched.remove(found)];
        same.has_own_code |= artifact.has_own_code;
        same.compiles.extend(artifact.compiles);
        same.launches.extend(artifact.launches);
        same.strips.extend(artifact.strips);
        same.gaps.extend(artifact.gaps);
        same.profilers.extend(artifact.profilers);
    }
}

fn begin(evaluator: &mut Evaluator, file: &str, start: Start, head: Span) {
    let place = path::join(CHECKOUT, file);
    let Some(content) = evaluator.read(&place) else { return };
    let folder = path::parent(&place);
    let make = Command::new(&["make", "-f", path::name(file)], folder, head);
    match start {
        Start::Named(index) => {
            let Some(code) = named_builds(evaluator.project, file).into_iter().nth(index) else { return };
            let command = Command::new(&["sh"], folder, code.extent(..).unwrap_or(head));
            shell::run_text(evaluator, &code, &command);
            if evaluator.has_made_nothing() {
                unseen::unknown_build(
                    evaluator,
                    &command,
                    "what this command builds, since fpguard saw it build nothing".to_owned(),
                );
            }
        }
        Start::Dockerfile => {
            dockerfile::build(evaluator, &dockerfile::Request { file: place, ..Default::default() })
        }
        Start::Bpf | Start::BpfHeader => {
            content.file().into_iter().for_each(|file| probe::bpf::examine(evaluator, file))
        }
        Start::ProfilerSource => content.file().into_iter().for_each(|file| probe::examine(evaluator, file)),
        Start::Workflow => workflow::run(evaluator, &place, head),
        Start::GoReleaser => {
            // A config in a folder of its own is still used from the module's top.
            let top =
                path::ancestors(folder).find(|above| evaluator.find(&path::join(above, "go.mod")).is_here());
            run(evaluator, &["goreleaser", "release", "-f", &place], top.unwrap_or(folder), head)
        }
        Start::Bake => bake::run_root(evaluator, &place, head),
        Start::ComposeBuilds => compose::build(evaluator, &place),
        Start::ComposeServices => compose::deploy(evaluator, &place),
        Start::Manifest => {
            content.file().into_iter().for_each(|file| kubernetes::deploy_file(evaluator, file))
        }
        Start::Chart => helm::deploy(evaluator, folder, head),
        Start::CMake => {
            run(evaluator, &["cmake", "-B", "/build", "-DCMAKE_BUILD_TYPE=Release"], folder, head);
            run(evaluator, &["cmake", "--build", "/build", "--target", "install"], folder, head);
        }
        Start::Meson => run(evaluator, &["meson", "compile"], folder, head),
        Start::Autotools => {
            run(evaluator, &["./configure"], folder, head);
            evaluator.build(&make, "make".to_owned(), |evaluator| {
                ["make", "make install"]
                    .iter()
                    .for_each(|words| run(evaluator, &words.split(' ').collect::<Vec<_>>(), folder, head));
                if !has_compiled(evaluator) && has_c(evaluator, folder) {
                    let what =
                        "the command that builds this, since `make` does not; name it under `[[build]]`";
                    unseen::unknown_build(evaluator, &make, what.to_owned());
                }
            });
        }
        Start::Bazel | Start::BazelFragment => {
            run(evaluator, &["bazel", "build", "-c", "opt", "//..."], folder, head)
        }
        Start::Cargo => run(evaluator, &["cargo", "build", "--release", "--workspace"], folder, head),
        Start::CargoConfig => run(evaluator, &["cargo", "build", "--release"], path::parent(folder), head),
        Start::GoModule => run(evaluator, &["go", "build", "./..."], folder, head),
        Start::Script | Start::ImageScript => super::script::run(evaluator, &content, &place, head),
        Start::Package => {
            if content
                .parsed(json::parse)
                .value
                .get("scripts")
                .and_then(|scripts| scripts.get("start"))
                .is_some()
            {
                let services = evaluator.launch(&Command::new(&["npm", "start"], folder, head));
                evaluator.add_artifacts(services);
            }
        }
        Start::ImageGoals => super::image_goals::run(evaluator, &make),
        Start::Makefile | Start::MakeFragment => {
            makefile(evaluator, &make, start == Start::MakeFragment);
            super::image_goals::leave_to_other_goals(evaluator);
        }
    }
}

fn run(evaluator: &mut Evaluator, words: &[&str], folder: &str, at: Span) {
    evaluator.run(&Command::new(words, folder, at));
}

/// Runs make, and says whether that built anything.
pub(super) fn run_goal(evaluator: &mut Evaluator, make: &Command, goal: Option<&str>) -> bool {
    let before = evaluator.ledger.products.len();
    evaluator.run(&make.with_argv(make.argv.iter().cloned().chain(goal.map(Text::from)).collect()));
    evaluator.ledger.products.len() > before
}

pub(super) fn makefile(evaluator: &mut Evaluator, make: &Command, is_fragment: bool) {
    let Some(mut offer) = make::survey(evaluator, make) else { return };
    let needs_configure = offer.needs_configure && !is_fragment;
    let prepare = |evaluator: &mut Evaluator| {
        evaluator.disk = crate::eval::disk::Disk::with_project(CHECKOUT);
        if needs_configure {
            run(evaluator, &["./configure"], &make.cwd, make.at);
        }
    };
    if needs_configure {
        prepare(evaluator);
        offer = make::survey(evaluator, make).unwrap_or(offer);
    }
    prepare(evaluator);
    if offer.default_goal.is_empty() {
        for (variable, flags) in &offer.flags {
            let (compiler, source) =
                if *variable == "CFLAGS" { ("cc", "main.c") } else { ("c++", "main.cc") };
            let argv = std::iter::once(compiler.into())
                .chain(flags.words())
                .chain(["-c".into(), source.into()])
                .collect();
            evaluator.build(make, format!("what is built with {}", make.argv[2]), |evaluator| {
                evaluator.run(&make.with_argv(argv))
            });
            evaluator.ship_checkout();
        }
        if !offer.flags.is_empty() || is_fragment {
            return;
        }
    }
    let offered =
        |goals: &'static [&'static str]| goals.iter().copied().filter(|goal| offer.goals.contains(*goal));
    let mut has_built = false;
    let mut releases: Vec<&str> = offered(RELEASE_GOALS).collect();
    if releases.is_empty() {
        releases = offer.goals.iter().map(String::as_str).filter(|goal| builds_release(goal)).collect();
        releases.sort_unstable();
    }
    for goal in releases.into_iter().filter(|goal| *goal != offer.default_goal) {
        has_built |= run_goal(evaluator, make, Some(goal));
        evaluator.ship_checkout();
        prepare(evaluator);
    }
    evaluator.has_released = has_built;
    evaluator.build(make, "make".to_owned(), |evaluator| {
        let builds_image = offer.image_goals.contains(&offer.default_goal);
        let only_tests =
            offer.default_goal.split(['-', '_']).next().is_some_and(|word| matches!(word, "test" | "tests"))
                && offer.default_goal.contains(['-', '_'])
                && !has_c(evaluator, &make.cwd);
        _ = !builds_image && !only_tests && run_goal(evaluator, make, None)
            || offered(BUILD_GOALS).any(|goal| run_goal(evaluator, make, Some(goal)))
            || offered(SYSTEM_GOALS)
                .any(|goal| has_c(evaluator, &make.cwd) && run_goal(evaluator, make, Some(goal)));
        offered(&["install"]).for_each(|goal| _ = run_goal(evaluator, make, Some(goal)));
        let built_nothing = !has_built && !has_compiled(evaluator);
        if let Some(gap) = offer.unseen.clone().filter(|_| built_nothing && has_c(evaluator, &make.cwd)) {
            evaluator.produce_unknown(make, gap);
        } else if let Some(at) = offer.link.filter(|_| built_nothing && offer.image_goals.is_empty()) {
            let what = "the command that builds this, since no usual goal does; name it under `[[build]]`"
                .to_owned();
            unseen::unknown_build(evaluator, &Command { at, ..make.clone() }, what);
            evaluator.reach(make.at.file);
        }
    });
}

fn builds_release(goal: &str) -> bool {
    goal.split(['-', '_', '.']).filter(|word| !BESIDE_RELEASE.contains(word)).eq(["release"])
}

/// A part that is out of sight counts too.
fn has_compiled(evaluator: &Evaluator) -> bool {
    evaluator
        .ledger
        .products
        .iter()
        .any(|product| !product.made.compiles.is_empty() || product.made.gap.is_some())
}

fn has_c(evaluator: &Evaluator, folder: &str) -> bool {
    let is_c = |file: &String| matches!(path::extension(file), "c" | "cc" | "cpp");
    evaluator
        .project_path(folder)
        .is_some_and(|folder| evaluator.project.paths_below(&folder).iter().any(is_c))
}
