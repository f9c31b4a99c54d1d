//! What stands out in a build outside LLVM's passes: in the front end, and among its steps.

use crate::query::Sum;
use crate::query::frontend::headers::HeaderRow;
use crate::query::frontend::precompiled::Precompiled;
use crate::query::frontend::templates::NamedRow;
use crate::query::time::Time;
use crate::query::time::rankings::Rankings;
use crate::query::time::steps::{Load, StepRow};
use crate::query::time::totals::{NOTICEABLE_NS, Times};

const MOST_NAMED: usize = 3;

pub enum BuildFinding<'a> {
    /// The costliest, none of them reached through another.
    Headers {
        time_ns: Sum,
        costliest: Vec<&'a HeaderRow>,
        precompiled: Option<Precompiled<'a>>,
    },
    /// The costliest that no other template asked for.
    Templates {
        time_ns: Sum,
        costliest: Vec<&'a NamedRow>,
    },
    Declaration(&'a NamedRow),
    /// The other processors had nothing to do.
    Alone(&'a StepRow),
    /// A tool that has no plugin, with its costliest step.
    Tool {
        time: Time,
        steps: usize,
        costliest: &'a StepRow,
    },
    /// No two steps ever ran at once, though they could have.
    Serial(Load),
}

impl BuildFinding<'_> {
    pub fn time(&self) -> Time {
        let both = |time_ns| Time { wall: time_ns, cpu: time_ns };
        match self {
            Self::Headers { time_ns, .. } | Self::Templates { time_ns, .. } => both(*time_ns),
            Self::Declaration(row) => both(row.figures.cpu_ns),
            Self::Alone(step) => step.time,
            Self::Tool { time, .. } | Self::Serial(Load { time, .. }) => *time,
        }
    }
}

pub fn findings<'a>(times: &'a Times, rankings: &'a Rankings, load: Option<Load>) -> Vec<BuildFinding<'a>> {
    let load = load.filter(|_| !times.chosen.files.is_narrowed());
    let whole_ns = times.whole().cpu.max(load.as_ref().map_or(0, |load| load.time.cpu));
    let is_notable = |time_ns: Sum| time_ns >= (3 * NOTICEABLE_NS).max(whole_ns / 6);
    let mut findings = Vec::new();

    let declarations = rankings.declarations.iter().take_while(|row| is_notable(row.figures.cpu_ns));
    findings.extend(declarations.map(BuildFinding::Declaration));
    let time_ns = times.front_ends.headers.cpu_ns;
    if is_notable(time_ns) {
        let precompiled = Precompiled::of(&rankings.headers, &times.front_ends);
        findings.push(BuildFinding::Headers {
            time_ns,
            costliest: outermost(&rankings.headers),
            precompiled,
        });
    }
    let time_ns = times.front_ends.phases.instantiation;
    if is_notable(time_ns) {
        let mut costliest: Vec<&NamedRow> = rankings.templates.iter().collect();
        costliest.sort_by_key(|row| -row.figures.outermost_cpu_ns);
        costliest.truncate(MOST_NAMED);
        costliest.retain(|row| 20 * row.figures.outermost_cpu_ns >= time_ns);
        costliest.sort_by_key(|row| -row.figures.cpu_ns);
        findings.push(BuildFinding::Templates { time_ns, costliest });
    }

    let working: Vec<&StepRow> = times.steps.iter().filter(|step| !step.coordinates).collect();
    let mut tools: Vec<(&StepRow, Time, usize)> = Vec::new();
    for step in working.iter().filter(|step| step.was_watched && step.lto.time_ns == 0) {
        match tools.iter_mut().find(|(first, ..)| first.tool == step.tool) {
            Some((_, time, steps)) => (*time, *steps) = (*time + step.time, *steps + 1),
            None => tools.push((step, step.time, 1)),
        }
    }
    tools.retain(|(_, time, _)| is_notable(time.cpu));
    findings.extend(tools.iter().map(|&(costliest, time, steps)| BuildFinding::Tool {
        time,
        steps,
        costliest,
    }));

    let Some(load) = load.filter(|load| load.processors > 1 && load.time.wall >= 25 * NOTICEABLE_NS) else {
        return findings;
    };
    let is_alone = |step: &&StepRow| 10 * step.alone_ns >= 9 * step.time.wall;
    let compiles = working.iter().filter(|step| step.file.is_some()).count();
    let held_up = working.iter().max_by_key(|step| step.alone_ns).filter(|step| {
        // One with threads of its own leaves no processor idle.
        working.len() > 1 && 4 * step.alone_ns >= load.time.wall && 2 * step.time.cpu < 3 * step.time.wall
    });
    if let Some(step) = held_up {
        findings.push(BuildFinding::Alone(step));
    } else if compiles >= 4 && working.iter().all(is_alone) && load.busy() < 1.2 {
        findings.push(BuildFinding::Serial(load));
    }
    findings
}

fn outermost(headers: &[HeaderRow]) -> Vec<&HeaderRow> {
    let mut chosen: Vec<&HeaderRow> = Vec::new();
    for row in headers.iter().filter(|row| !crate::model::paths::is_a_source(row.path.as_bytes())) {
        let is_known =
            |known: &&HeaderRow| row.chain.contains(&known.path) || known.chain.contains(&row.path);
        let is_slight = chosen.first().is_some_and(|first| 10 * row.figures.cpu_ns < first.figures.cpu_ns);
        if chosen.len() == MOST_NAMED || is_slight {
            break;
        }
        if !chosen.iter().any(is_known) {
            chosen.push(row);
        }
    }
    chosen
}
