//! What stands out in the passes together, and outside them.

use passtat::format::hosts::{Host, HostKind};
use passtat::format::names;

use super::finding::{Finding, Subject};
use super::functions::median_file_ns;
use super::remedies::{CompilerKind, Fact, owner};
use super::suspect::Speed;
use crate::model::build::Build;
use crate::model::costs::{PassKind, Sum, Time};
use crate::query::phases;
use crate::query::rankings::Rankings;
use crate::thresholds::findings::*;
use crate::thresholds::{FEW_SAMPLES, HALF, NOTICEABLE_NS};

/// `instructions` are those of all functions.
pub fn slow_everywhere<'a>(rankings: &'a Rankings, instructions: Sum) -> Option<Finding<Subject<'a>>> {
    let (total, pass) =
        (rankings.build.total, rankings.passes.iter().find(|pass| pass.name != names::UNDIVIDED)?);
    let (work, least_ns) =
        (pass.total.work, PASS_OF_THE_BUILD.of(total.time().cpu).max(HALF.of(total.in_passes().cpu)));
    let stands_out = work.time.cpu >= LEAST_NS.max(least_ns)
        && Speed::of(work.time.cpu, instructions, None).is_slow()
        && (pass.kind != PassKind::Backend || work.samples >= FEW_SAMPLES);
    let file = rankings.files.iter().max_by_key(|file| file.cost.in_passes().cpu)?;
    stands_out.then(|| Finding::of(Subject::Pass { name: &pass.name, file }, work.time))
}

/// The back end's time that no samples divide, if that is enough to mislead.
pub fn undivided<'a>(build: &Build) -> Option<Finding<Subject<'a>>> {
    let misleads = build.undivided.cpu >= NOTICEABLE_NS.max(UNDIVIDED.of(build.total.backend.cpu));
    misleads.then(|| Finding::of(Subject::Undivided, build.undivided))
}

pub fn outside<'a>(rankings: &'a Rankings) -> Option<Finding<Subject<'a>>> {
    let (build, file) =
        (rankings.build, rankings.recorded_files().max_by_key(|file| file.cost.outside.time.cpu)?);
    let (whole_ns, in_the_file) = (build.total.time().cpu, file.cost.outside.time);
    let is_everywhere = build.total.outside.time.cpu >= MOSTLY_OUTSIDE.of(whole_ns);
    let is_much = in_the_file.cpu
        >= OUTSIDE_OF_THE_BUILD.of(whole_ns).min(OUTSIDE_FILES_WORTH * median_file_ns(rankings));
    let is_in_one_file = is_much && in_the_file.cpu >= MOSTLY_OUTSIDE.of(file.cost.time().cpu);
    if in_the_file.cpu < LEAST_OUTSIDE_NS || !is_everywhere && !is_in_one_file {
        return None;
    }
    // The macros have findings of their own.
    if phases::in_macros(build, file.unit).cpu_ns >= HALF.of(build.total.outside.time.cpu) {
        return None;
    }
    let of_a_step = || {
        Host::named(build.steps.iter().find(|step| step.unit.as_ref() == Some(file.unit))?.tool.as_bytes())
    };
    let host = build.modules_of(file.unit).iter().find_map(|module| module.host).or_else(of_a_step);
    let cost: Time = if is_everywhere { build.total.outside.time } else { in_the_file };
    let activities = phases::activities(phases::crates_of(build, file.unit));
    let leader = activities.first().filter(|(_, time_ns)| *time_ns >= LEADING_ACTIVITY.of(in_the_file.cpu));
    let activity = leader.map(|(activity, _)| *activity);
    let finding = Finding::of(Subject::Outside { file, host, activity }, cost);
    if host.is_none_or(|host| host.kind != HostKind::Rust) {
        return Some(finding);
    }
    let problem = match activity {
        _ if phases::in_macros(build, file.unit).cpu_ns >= HALF.of(in_the_file.cpu) => Fact::ProceduralMacro,
        Some(activity) if file.unit.is_own() => Fact::Doing(activity),
        _ if in_the_file.cpu < LEAST_BUILD_NS => return Some(finding),
        _ => Fact::SlowStep,
    };
    Some(finding.remedied(&[problem, owner(file.unit.is_own())], CompilerKind::Rustc))
}
