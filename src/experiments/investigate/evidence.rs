//! The runs that only look: a first with stacks, and a second for the function's shape and lines.

use anyhow::{Result, bail};
use passtat::format::Stage;
use passtat::format::hosts::HostKind;
use passtat::format::names::capture;

use super::compile::Compile;
use crate::advice::investigation::{Growth, Investigation, SELECTION, Subject};
use crate::advice::measure::End;
use crate::advice::profile::Spot;
use crate::experiments::runner::{Capture, Ran, file_in};
use crate::experiments::saved::Saved;
use crate::model::build::Build;
use crate::model::costs::Ends;
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::model::front_end::templates::NamedRow;
use crate::model::read::stacks;
use crate::model::shapes::Shape;
use crate::model::symbols::without_promotion;
use crate::query::histories::histories;
use crate::query::rankings::passes;
use crate::thresholds::investigation::{
    LEAST_GROWTH, LEAST_GROWTH_IN_SELECTION, LEAST_SELECTED, MOST_SLOWDOWN_OF_A_LOOK,
};

pub fn first_look(compile: &Compile) -> Result<Investigation> {
    let collect = "passes,opcodes,functions,backend,progress,frontend,stacks";
    let ran = compile.run(collect, None)?;
    let samples = file_in(&ran.logs, ".stacks").map(|path| stacks::read(&path)).transpose()?;
    let detail = Detail { histories: true, ..Detail::default() };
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
    let samples = samples.unwrap_or_default();
    let spot = Spot::slowest(&samples);
    let growth = growth_in_the_optimizer(&build, spot.symbol.as_deref());
    let library = spot.pass.as_ref().and_then(|(pass, _)| library_of(&build, pass));
    let invocation = &compile.invocation;
    Ok(Investigation {
        kind: invocation.kind,
        source: invocation.source.display().to_string(),
        path: invocation.directory.join(&invocation.source),
        command: invocation.command_line(),
        baseline: ran.measure.clone(),
        subject: subject(&build, &spot),
        header_time_ns: build.front_ends.headers.cpu_ns as u64,
        hungriest: Spot::hungriest(&samples),
        spot,
        library,
        growth,
        shapes: Default::default(),
        trials: Vec::new(),
    })
}

/// A compile that was stopped has no log.
fn library_of(build: &Build, pass: &str) -> Option<String> {
    let stuck = build.recording.unfinished.iter().find(|compile| compile.pass.as_deref() == Some(pass));
    let of_a_log = || passes(build).into_iter().find(|row| row.name == pass)?.total.library.clone();
    stuck.and_then(|compile| compile.library.clone()).or_else(of_a_log)
}

fn growth_in_the_optimizer(build: &Build, symbol: Option<&str>) -> Option<Growth> {
    let (symbol, mut all) = (symbol?, Vec::new());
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
    let id = build.functions.symbols.names.find(without_promotion(symbol.as_bytes()));
    for history in histories(build).filter(|it| Some(build.functions.all[it.function as usize].symbol) == id)
    {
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

fn subject(Build { recording, front_ends, .. }: &Build, spot: &Spot) -> Option<Subject> {
    if let Some(reading) = recording.unfinished.iter().find_map(|compile| compile.reading.as_ref()) {
        return Some(Subject {
            name: reading.template.clone(),
            place: reading.line.map(|line| (reading.file.clone(), line)),
            is_a_template: reading.template.is_some(),
            time_ns: spot.time_ns,
        });
    }
    let subject = |row: NamedRow, is_a_template| Subject {
        place: row.location.and_then(|at| Some((at.file, at.line?))),
        name: Some(row.name),
        is_a_template,
        time_ns: row.figures.cpu_ns as u64,
    };
    let declaration =
        front_ends.templates.slow_declarations().into_iter().next().map(|row| subject(row, false));
    let template = front_ends.templates.ranked().into_iter().next().map(|row| subject(row, true));
    declaration.into_iter().chain(template).max_by_key(|subject| subject.time_ns)
}

/// Measures the function around `pass`, with line tables. In the back end it also follows the machine code's size.
pub fn look_at_the_function(
    compile: &Compile,
    found: &mut Investigation,
    pass: &str,
    with_sizes: bool,
) -> Result<()> {
    let mut more = Vec::new();
    let options = match compile.invocation.kind {
        HostKind::Driver => Some(("-gline-tables-only", "-Rpass-analysis=size-info")),
        HostKind::Rust => Some(("-Cdebuginfo=1", "-Cremark=size-info")),
        _ => None,
    };
    if let Some((lines, sizes)) = options {
        if !found.command.has_full_debug_info() {
            more.push(lines);
        }
        if with_sizes {
            more.push(sizes);
        }
    }
    let symbol = found.spot.symbol.clone().unwrap_or_default();
    let capture = Capture { mode: capture::SHAPES, pass, symbol: &symbol };
    let limit_ns = MOST_SLOWDOWN_OF_A_LOOK * found.baseline.cpu_time_ns;
    let ran = compile.with(&more, limit_ns).run("passes,progress", Some(capture))?;
    let file = |ending| file_in(ran.scratch.path(), ending);
    let at_the_pass = Saved::of_the_optimizer(ran.scratch.path())?.map(|saved| saved.ir);
    for (shape, path) in found.shapes.iter_mut().zip([file(".start"), at_the_pass, file(".backend.ll")]) {
        if let Some(path) = path {
            *shape = Shape::read(&path);
        }
    }
    if with_sizes && matches!(found.spot.pass, Some((_, Stage::Backend))) {
        let (optimizer, size) = (found.growth.take(), found.shapes[2].figure("function"));
        let factor = |growth: &Growth| growth.after / growth.before.max(1);
        found.growth =
            optimizer.into_iter().chain(growth_in_the_backend(&ran, &symbol, size)).max_by_key(factor);
    }
    Ok(())
}

fn growth_in_the_backend(ran: &Ran, symbol: &str, size: u64) -> Option<Growth> {
    let growths = ran.lines().filter_map(|line| size_remark(&line, symbol));
    // Instruction selection makes the first of them, so it is held against the IR.
    let judged = growths.filter_map(|it| match it.before {
        0 => (it.pass.contains(SELECTION)
            && size > 0
            && it.after >= LEAST_SELECTED.max(LEAST_GROWTH_IN_SELECTION * size))
        .then_some(Growth { before: size, ..it }),
        _ => (it.after >= LEAST_GROWTH * it.before).then_some(it),
    });
    judged.max_by_key(|it| it.after - it.before)
}

fn size_remark(line: &str, symbol: &str) -> Option<Growth> {
    let (head, counts) =
        line.split_once(&format!(": Function: {symbol}: MI Instruction count changed from "))?;
    let (before, after) = counts.split_once(';')?.0.split_once(" to ")?;
    let pass = head.rsplit(": ").next()?.to_owned();
    Some(Growth { pass, before: before.parse().ok()?, after: after.parse().ok()?, is_of_the_backend: true })
}
