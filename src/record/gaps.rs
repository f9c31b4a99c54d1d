//! Work of a build that leaves no log.

use std::collections::{BTreeMap, BTreeSet};

use passtat::format::{Gap, GapCause, Role, Step};

use super::steps::Gathered;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Omission {
    pub cause: GapCause,
    /// A sentence, with the cure.
    pub text: String,
    pub crate_name: Option<String>,
    pub compiles: Option<u64>,
}

/// What the logs of a run say of it.
#[derive(Default)]
pub struct Logs {
    pub count: u64,
    /// The `process` of each.
    pub processes: BTreeSet<Vec<u8>>,
    /// The processes of clang that left bitcode for a link.
    pub awaiting_a_link: BTreeSet<Vec<u8>>,
    pub have_a_link: bool,
}

impl Omission {
    pub fn new(cause: GapCause, text: impl Into<String>) -> Self {
        Self { cause, text: text.into(), crate_name: None, compiles: None }
    }

    pub fn unrecorded(text: impl Into<String>) -> Self {
        Self::new(GapCause::Unrecorded, text)
    }

    pub fn record(&self) -> Gap<'static> {
        let mut gap = Gap::default();
        (gap.cause, gap.text, gap.compiles) =
            (self.cause, self.text.clone().into_bytes().into(), self.compiles);
        gap.name = self.crate_name.clone().map(|name| name.into_bytes().into());
        gap
    }
}

fn has_option(step: &Step, start: &str) -> bool {
    step.options.iter().any(|option| option.as_bytes().starts_with(start.as_bytes()))
}

/// One for each reason why a step that compiled has no log.
pub(super) fn of_steps(steps: &[Gathered], logs: &Logs) -> BTreeSet<Omission> {
    let mut omissions = BTreeSet::new();
    for Gathered { step, silence, had_plugin, is_incremental, .. } in steps {
        if *is_incremental {
            let text = "incremental compilation skips unchanged modules: for all of them, clean or set CARGO_INCREMENTAL=0";
            let crate_name = step.input.as_ref().map(ToString::to_string);
            omissions.insert(Omission { crate_name, ..Omission::new(GapCause::Incremental, text) });
        }
        if step.role != Some(Role::Compile) || step.failed.is_some() || step.cache.is_some() {
            continue;
        }
        let has_a_log =
            step.process.as_ref().is_some_and(|process| logs.processes.contains(process.as_bytes()));
        let reason = match silence {
            Some(silence) => Some(*silence),
            None if has_a_log || !had_plugin => None,
            None if has_option(step, "-fthinlto-index") => {
                Some("up to LLVM 22, no plugin gets into the back ends of distributed ThinLTO")
            }
            None if step.tool == "opt" => {
                Some("it ran no pipeline of the new pass manager, and a plugin can't see legacy passes")
            }
            None => None,
        };
        if let Some(reason) = reason {
            omissions.insert(Omission::unrecorded(format!(
                "the passes of {} were not recorded: {reason}",
                step.tool
            )));
        }
    }
    omissions
}

/// One for each cache that ran no compiler for some step.
pub(super) fn of_caches(steps: &[Step]) -> Vec<Omission> {
    let (mut omissions, mut cached) = (Vec::new(), BTreeMap::new());
    for step in steps.iter().filter(|step| step.role == Some(Role::Compile) && step.failed.is_none()) {
        if let Some(cache) = &step.cache {
            *cached.entry(cache.to_string()).or_insert(0) += 1;
        }
    }
    for (cache, compiles) in cached {
        let text = match &*cache {
            "ccache" => format!(
                "ccache answered {compiles} of the compiles from its cache, and those left no log: set CCACHE_DISABLE=1"
            ),
            _ => format!(
                "{compiles} of the compiles went to {cache}, whose server works outside the build, so they left no log: \
                 build without it"
            ),
        };
        omissions.push(Omission { compiles: Some(compiles), ..Omission::new(GapCause::CompilerCache, text) });
    }
    omissions
}

/// Set if bitcode was linked, and that link left no log.
pub(super) fn of_lto(
    steps: &[Gathered],
    logs: &Logs,
    linker_problems: &BTreeSet<String>,
) -> Option<Omission> {
    let is_distributed = steps.iter().any(|gathered| has_option(&gathered.step, "-fthinlto-index"));
    let makes_bitcode = |it: &&Gathered| {
        it.step.process.as_ref().is_some_and(|it| logs.awaiting_a_link.contains(it.as_bytes()))
    };
    let bitcode =
        BTreeSet::from_iter(steps.iter().filter(makes_bitcode).filter_map(|gathered| gathered.edges.output));
    let is_unrecorded = |gathered: &Gathered| {
        let has_logs = gathered.step.linker.as_ref().is_some_and(|it| logs.processes.contains(it.as_bytes()));
        let takes_bitcode =
            makes_bitcode(&gathered) || gathered.edges.reads.iter().any(|file| bitcode.contains(file));
        gathered.edges.links && takes_bitcode && !has_logs
    };
    if logs.awaiting_a_link.is_empty()
        || is_distributed
        || logs.have_a_link && !steps.iter().any(is_unrecorded)
    {
        return None;
    }
    let which = if logs.have_a_link { " for some of its links" } else { "" };
    let reason = match linker_problems.first() {
        Some(problem) => problem,
        None if steps.iter().any(|gathered| gathered.edges.links) => {
            "it is recorded when clang links with -fuse-ld=lld, as other linkers can't load the plugin"
        }
        None => "nothing was linked",
    };
    Some(Omission::unrecorded(format!(
        "the build uses -flto, and no link-time optimization was recorded{which}: {reason}"
    )))
}
