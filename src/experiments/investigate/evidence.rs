//! The first run of a compile, with stacks, and all that it tells.

use std::cmp::Reverse;

use anyhow::{Result, bail};

use super::compile::Compile;
use crate::advice::investigation::{Growth, Investigation};
use crate::advice::measure::End;
use crate::advice::profile::Spot;
use crate::advice::subject::{Kind, Subject};
use crate::experiments::runner::{Ran, file_in};
use crate::model::build::Build;
use crate::model::costs::{Ends, PassKind, Sum};
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::model::front_end::templates::NamedRow;
use crate::model::names::Id;
use crate::model::read::frames::Symbolizer;
use crate::model::read::stacks::{self, Sample};
use crate::model::shapes::Shape;
use crate::model::symbols::{self, without_promotion};
use crate::query::histories::{History, histories};
use crate::query::rankings::{PassRow, passes};
use crate::query::{ranked, rollup};
use crate::thresholds::findings::LEAST_INSTANCES;
use crate::thresholds::investigation::LEAST_GROWTH;

pub fn first_look(compile: &Compile) -> Result<Investigation> {
    let collect = "passes,opcodes,functions,backend,progress,frontend,stacks";
    let ran = compile.run(collect, None)?;
    let samples = file_in(&ran.logs, ".stacks")
        .map(|path| stacks::read(&path, &mut Symbolizer::default()))
        .transpose()?;
    let detail = Detail { histories: true, whole_histories: true, ..Detail::default() };
    let build = Build::load(std::slice::from_ref(&ran.logs), &Filter::default(), detail, &|_| {})?;
    match (&ran.measure.end, &samples) {
        (End::Failed(complaint), _) if build.recording.unfinished.is_empty() => {
            bail!("the compile failed: {complaint}")
        }
        (_, None) => {
            let reason = compile.recorder.problems().into_iter().next();
            bail!("the compiler took no plugin: {}", reason.unwrap_or("see `passtat doctor`".to_owned()))
        }
        _ => {}
    }
    let samples = samples.unwrap_or_default().samples;
    let spot = Spot::slowest(&samples);
    let growth = spot.symbol.as_deref().and_then(|symbol| growth_in_the_optimizer(&build, symbol));
    let library = spot.pass.as_ref().and_then(|(pass, _)| library_of(&build, pass));
    let invocation = &compile.invocation;
    let mut found = Investigation {
        kind: invocation.kind,
        source: invocation.source.display().to_string(),
        path: invocation.directory.join(&invocation.source),
        command: invocation.command_line(),
        baseline: ran.measure.clone(),
        subjects: subjects(&build, &samples, &spot),
        instances: instances(&build, &samples),
        earlier_passes: spot.symbol.as_deref().map_or(Vec::new(), |symbol| earlier_passes(&build, symbol)),
        runs: spot.symbol.as_deref().map_or(Vec::new(), |symbol| runs(&build, symbol)),
        major: compile.compiler().map_or(0, |compiler| compiler.major),
        header_time_ns: build.front_ends.headers.cpu_ns as u64,
        hungriest: Spot::hungriest(&samples),
        spot,
        library,
        growth,
        lacks_items: false,
        growth_by_the_option: None,
        instructions: build.total.instructions.before as u64,
        shapes: Default::default(),
        source_shape: Shape::default(),
        trials: Vec::new(),
    };
    if found.spot.symbol.is_none() || !found.is_in_one_place() {
        found.growth = growth_of_the_module(&build);
    }
    Ok(found)
}

/// A compile that was stopped has no log.
fn library_of(build: &Build, pass: &str) -> Option<String> {
    let stuck = build.recording.unfinished.iter().find(|compile| compile.pass.as_deref() == Some(pass));
    let of_a_log = || passes(build).into_iter().find(|row| row.name == pass)?.total.library.clone();
    stuck.and_then(|compile| compile.library.clone()).or_else(of_a_log)
}

fn growth_in_the_optimizer(build: &Build, symbol: &str) -> Option<Growth> {
    let mut all = Vec::new();
    let growth = |pass: String, before, after| Growth { pass, before, after, is_of_the_backend: false };
    for compile in
        build.recording.unfinished.iter().filter(|compile| compile.symbol.as_deref() == Some(symbol))
    {
        if let (Some(pass), Some(before), Some(now)) =
            (&compile.grower, compile.instructions_before, compile.instructions)
        {
            all.push(growth(pass.clone(), before, now));
        }
    }
    for history in histories_of(build, symbol) {
        for hotspot in history.growth(build) {
            let Ends { before, after } = hotspot.instructions;
            all.push(growth(
                build.pass(hotspot.pass),
                before,
                after.max(before.saturating_add(hotspot.work.delta as u64)),
            ));
        }
    }
    all.retain(|growth| growth.after >= LEAST_GROWTH * growth.before.max(1));
    all.into_iter().max_by_key(|growth| growth.after - growth.before)
}

fn histories_of<'a>(build: &'a Build, symbol: &str) -> impl Iterator<Item = History<'a>> {
    let id = build.functions.symbols.names.find(without_promotion(symbol.as_bytes()));
    histories(build).filter(move |it| Some(build.functions.all[it.function as usize].symbol) == id)
}

/// Only what lasted counts, as most growth of a whole module is soon undone.
fn growth_of_the_module(build: &Build) -> Option<Growth> {
    let (before, grower) =
        (build.total.instructions.before as u64, passes(build).into_iter().max_by_key(PassRow::lasting)?);
    let after = before + grower.lasting() as u64;
    (after >= LEAST_GROWTH * before.max(1)).then_some(Growth {
        pass: grower.name,
        before,
        after,
        is_of_the_backend: false,
    })
}

/// From the IR that a trial's optimizer was given to so many `instructions`, if those are many more.
pub fn growth_since(trial: &Ran, instructions: u64) -> Result<Option<Ends<u64>>> {
    let build =
        Build::load(std::slice::from_ref(&trial.logs), &Filter::default(), Detail::default(), &|_| {})?;
    let before = build.total.instructions.before as u64;
    Ok((before > 0 && instructions >= LEAST_GROWTH * before).then_some(Ends { before, after: instructions }))
}

fn runs(build: &Build, symbol: &str) -> Vec<(String, u64)> {
    let hotspots = histories_of(build, symbol).flat_map(|history| history.hotspots);
    hotspots.map(|hotspot| (build.pass(hotspot.pass), hotspot.work.runs as u64)).collect()
}

fn earlier_passes(build: &Build, symbol: &str) -> Vec<String> {
    let mut changes = Vec::new();
    for history in histories_of(build, symbol) {
        let optimizer =
            history.hotspots.iter().filter(|it| it.kind == PassKind::Optimizer && it.work.delta != 0);
        changes.extend(optimizer.map(|hotspot| (build.pass(hotspot.pass), hotspot.work.delta.abs())));
    }
    // The plugin can't skip what is no pass.
    changes.retain(|(name, _)| !name.starts_with('('));
    ranked(changes, |change| *change).into_iter().map(|(name, _)| name).collect()
}

/// What the first run tells of the front end, the costliest first.
fn subjects(Build { recording, front_ends, .. }: &Build, samples: &[Sample], spot: &Spot) -> Vec<Subject> {
    if let Some(reading) = recording.unfinished.iter().find_map(|compile| compile.reading.as_ref()) {
        return vec![Subject {
            kind: if reading.template.is_some() { Kind::Template } else { Kind::Declaration },
            name: reading.template.clone(),
            place: reading.line.map(|line| (reading.file.clone(), line)),
            time_ns: spot.time_ns,
        }];
    }
    let subject = |row: NamedRow, kind| Subject {
        kind,
        place: row.location.and_then(|at| Some((at.file, row.statement.or(at.line)?))),
        name: Some(row.name),
        time_ns: row.figures.cpu_ns as u64,
    };
    let mut all = Vec::new();
    all.extend(
        front_ends
            .templates
            .slow_declarations()
            .into_iter()
            .next()
            .map(|row| subject(row, Kind::Declaration)),
    );
    all.extend(front_ends.templates.ranked().into_iter().next().map(|row| subject(row, Kind::Template)));
    let macros = samples
        .iter()
        .filter_map(|it| Some((it.procedural_macro()?, Sum::from(it.cpu_time_ns + it.wait_ns))));
    all.extend(ranked(macros, |time_ns| *time_ns).into_iter().map(|(name, time_ns)| Subject {
        kind: Kind::ProceduralMacro,
        name: Some(name.to_owned()),
        place: None,
        time_ns: time_ns as u64,
    }));
    all.sort_by_key(|subject| Reverse(subject.time_ns));
    all
}

fn instances(build: &Build, samples: &[Sample]) -> Option<Subject> {
    let by_symbol =
        rollup(samples.iter().filter_map(|it| Some((it.symbol.as_deref()?, Sum::from(it.cpu_time_ns)))));
    let by_family = by_symbol.iter().map(|(symbol, &time_ns)| (symbols::family(symbol), time_ns));
    let (family, time_ns) = ranked(by_family, |time_ns| *time_ns).into_iter().next()?;
    let functions = &build.functions;
    let members = Vec::from_iter(
        (0..functions.all.len() as Id).filter(|&it| symbols::family(&functions.symbol(it)) == family),
    );
    let place = functions
        .definition(*members.first()?)
        .and_then(|(file, line)| Some((functions.files.get(file), line?)));
    let name = symbols::shared_name(&Vec::from_iter(members.iter().map(|&it| functions.symbol(it))));
    let kind = Kind::Instances(members.len());
    (members.len() >= LEAST_INSTANCES).then_some(Subject {
        kind,
        name: Some(name),
        place,
        time_ns: time_ns as u64,
    })
}
