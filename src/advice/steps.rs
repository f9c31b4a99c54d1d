//! What stands out in the front end, and among a build's steps.

use std::collections::BTreeMap;

use passtat::format::hosts::Host;

use super::finding::{Finding, Subject};
use super::precompiled::Precompiled;
use super::remedies::{self, CompilerKind, Fact, owner};
use crate::model::build::Build;
use crate::model::costs::{Sum, Time};
use crate::model::front_end::headers::HeaderRow;
use crate::model::front_end::instances::InstanceRow;
use crate::model::paths;
use crate::model::steps::Step;
use crate::model::units::Unit;
use crate::query::phases;
use crate::query::rankings::Rankings;
use crate::query::steps::Load;
use crate::thresholds::findings::*;
use crate::thresholds::{HALF, NEARLY_ALL};

pub fn findings<'a>(rankings: &'a Rankings) -> Vec<Finding<Subject<'a>>> {
    let (build, load) = (rankings.build, Load::of(rankings.build));
    let whole_ns = build.total.time().cpu.max(load.map_or(0, |load| load.time.cpu));
    let least_ns = LEAST_PART_NS.max(PART_OF_THE_BUILD.of(whole_ns));
    let mut findings = of_the_front_end(rankings, least_ns);
    findings.extend(of_tools(build).filter(|finding| finding.cost.cpu >= least_ns));
    findings.extend(load.and_then(|load| of_the_order(build, load)));
    findings
}

fn of_the_front_end<'a>(rankings: &'a Rankings, least_ns: Sum) -> Vec<Finding<Subject<'a>>> {
    let (front_ends, mut findings) = (&rankings.build.front_ends, Vec::new());
    let finding = |subject, time_ns, fact| {
        Finding::of(subject, Time::of_cpu(time_ns)).remedied(&[fact], CompilerKind::Clang)
    };
    for row in rankings.declarations.iter().take_while(|row| row.figures.cpu_ns >= least_ns) {
        findings.push(finding(Subject::Declaration(row), row.figures.cpu_ns, Fact::Declaration));
    }
    if front_ends.headers.cpu_ns >= least_ns {
        let (costliest, precompiled) =
            (outermost(&rankings.headers), Precompiled::of(&rankings.headers, front_ends));
        findings.push(finding(
            Subject::Headers { costliest, precompiled },
            front_ends.headers.cpu_ns,
            Fact::Headers,
        ));
    }
    let time_ns = front_ends.phases.instantiation;
    if time_ns >= least_ns {
        let mut costliest = Vec::from_iter(&rankings.templates);
        costliest.sort_by_key(|row| -row.figures.outermost_cpu_ns);
        costliest.truncate(MOST_OF_A_KIND);
        costliest.retain(|row| row.figures.outermost_cpu_ns >= NAMED_TEMPLATE.of(time_ns));
        let is_worth_it = |row: &&InstanceRow| row.saving_ns() >= WORTH_AN_EXTERN_TEMPLATE.of(time_ns);
        let repeated = rankings.instances.iter().filter(|row| row.declaration.is_some()).filter(is_worth_it);
        let repeated = repeated.take(MOST_OF_A_KIND).collect();
        findings.push(finding(Subject::Templates { costliest, repeated }, time_ns, Fact::Templates));
    }
    for row in rankings.macros.iter().take_while(|row| row.cost.weight_ns() >= least_ns) {
        let problem = if row.cost.wait_ns > row.cost.cpu_ns { Fact::Waiting } else { Fact::ProceduralMacro };
        let (facts, cost) = ([problem, owner(row.most_in.is_none_or(Unit::is_own))], row.cost);
        let time = Time { wall: cost.weight_ns(), cpu: cost.cpu_ns };
        findings.push(Finding::of(Subject::Macro(row), time).remedied(&facts, CompilerKind::Rustc));
    }
    findings
}

fn outermost(headers: &[HeaderRow]) -> Vec<&HeaderRow> {
    let mut chosen: Vec<&HeaderRow> = Vec::new();
    for row in headers.iter().filter(|row| !paths::is_a_source(row.path.as_bytes())) {
        let is_slight =
            chosen.first().is_some_and(|first| row.figures.cpu_ns < NAMED_HEADER.of(first.figures.cpu_ns));
        if chosen.len() == MOST_OF_A_KIND || is_slight {
            break;
        }
        if !chosen.iter().any(|known| row.chain.contains(&known.path) || known.chain.contains(&row.path)) {
            chosen.push(row);
        }
    }
    chosen
}

/// One for each tool that had no plugin.
fn of_tools(build: &Build) -> impl Iterator<Item = Finding<Subject<'_>>> {
    let mut tools: BTreeMap<&str, Vec<&Step>> = BTreeMap::new();
    let had_no_plugin = |step: &&Step| step.was_watched && step.process.is_none() && step.lto.time_ns == 0;
    for step in build.steps.iter().filter(had_no_plugin).filter(|step| !step.coordinates) {
        // In a sampled run a compiler that dies names no process, and then looks like a tool with no plugin.
        if build.recording.unfinished.is_empty() || Host::named(step.tool.as_bytes()).is_none() {
            tools.entry(&step.tool).or_default().push(step);
        }
    }
    tools.into_values().map(|steps| {
        let cost = steps.iter().fold(Time::default(), |sum, step| sum + step.time);
        Finding::of(Subject::Tool { steps: steps.len(), costliest: steps[0] }, cost)
    })
}

/// A step that held the build up, or a build that ran one step at a time.
fn of_the_order(build: &Build, load: Load) -> Option<Finding<Subject<'_>>> {
    let working = Vec::from_iter(build.steps.iter().filter(|step| !step.coordinates));
    if load.processors < 2 || load.time.wall < LEAST_BUILD_NS || working.len() < 2 {
        return None;
    }
    let step = *working.iter().max_by_key(|step| step.alone_ns)?;
    if step.alone_ns >= HOLDS_UP.of(load.time.wall) && step.time.cpu < THREADED.of(step.time.wall) {
        let in_macros_ns = step.unit.as_ref().map_or(0, |unit| phases::in_macros(build, unit).weight_ns());
        let facts = match step.lto.is_full {
            // To split the crate would not help, and the macro has a finding of its own.
            _ if in_macros_ns >= HALF.of(step.time.wall) => Vec::new(),
            _ if !step.is_mostly_lto() => {
                vec![Fact::SlowStep, owner(step.unit.as_ref().is_none_or(|it| it.is_own()))]
            }
            true => vec![Fact::Lto, Fact::FullLto],
            false => vec![Fact::Lto],
        };
        return Some(
            Finding::of(Subject::Alone(step), step.time).remedied(&facts, CompilerKind::of_tool(&step.tool)),
        );
    }
    let is_serial = working.iter().filter(|step| step.unit.is_some()).count() >= LEAST_SERIAL_COMPILES
        && working.iter().all(|step| step.alone_ns >= NEARLY_ALL.of(step.time.wall))
        && load.busy() < SERIAL_PROCESSORS;
    let remedies = remedies::for_serial(&Vec::from_iter(build.steps.iter().map(|step| &*step.tool)));
    is_serial.then(|| Finding {
        remedies,
        ..Finding::of(Subject::Serial { processors: load.processors }, load.time)
    })
}
