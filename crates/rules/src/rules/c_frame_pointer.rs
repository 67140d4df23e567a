use fpguard_analyzer::facts::{Arch, Cause, Compile, Loss};

use super::{C_FAMILY, Context, c_leaf_frame_pointer, code_in};
use crate::{Finding, Remedy};

const FLAG: &str = "-fno-omit-frame-pointer";

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let report = |(artifact, compile, loss): (_, &Compile, &Loss)| {
        let predicate = format!("{} is built without frame pointers", code_in(artifact, compile, loss));
        let level = if let Cause::Implied(level) = &loss.cause {
            format!("`{level}`")
        } else {
            "optimisation".to_owned()
        };
        let flip = Remedy::replace(loss, &[FLAG]).map(|flip| {
            flip.safe_if(is_project_wide(context, compile, loss)).revealing(c_leaf_frame_pointer::NAME)
        });
        Finding::of_loss(
            artifact,
            loss,
            &predicate,
            &format!("{level} omits them on x86_64, and no flag keeps them"),
        )
        .with_remedies(own_switch(loss))
        .with_remedies(flip)
        .with_remedies(additions(context, compile, loss))
    };
    context.losses(C_FAMILY, |code| &code.frames).into_iter().map(report).collect()
}

fn own_switch(loss: &Loss) -> Option<Remedy> {
    let switch = loss.dead_flag.as_ref()?.switch.as_ref()?;
    let remedy = Remedy::new(format!("turn {} on", switch.name), vec![switch.turn_on.clone()]);
    let implied = &[FLAG, "-fomit-frame-pointer", c_leaf_frame_pointer::FLAG, "-momit-leaf-frame-pointer"];
    Some(Remedy { implied, ..remedy.revealing(c_leaf_frame_pointer::NAME) })
}

/// At each site, both flags; failing that, the one that every compiler takes.
fn additions(context: &Context, compile: &Compile, loss: &Loss) -> Vec<Remedy> {
    let leaf = context.settings.arches.contains(&Arch::Aarch64).then(|| c_leaf_frame_pointer::flag(compile));
    let at_site = |site| {
        let both = leaf.clone().map(|leaf| Remedy::add(site, &[FLAG.into(), leaf]));
        both.into_iter().chain([Remedy::add(site, &[FLAG.into()]).revealing(c_leaf_frame_pointer::NAME)])
    };
    loss.sites.iter().flat_map(at_site).collect()
}

/// An omit that only some files get may be there for a reason, such as assembly that needs the register.
fn is_project_wide(context: &Context, compile: &Compile, loss: &Loss) -> bool {
    let mut peers = context
        .compiles(C_FAMILY)
        .filter(|(_, other)| other.language == compile.language && other.folder == compile.folder);
    peers.all(|(_, other)| {
        other.code.iter().all(|code| {
            compile.code.iter().all(|own| own.arch != code.arch)
                || code.frames.loss().is_some_and(|its| its.at == loss.at)
        })
    })
}
