//! The later runs that only look, for the shape and the lines of the source or the function.

use anyhow::Result;
use passtat::format::Stage;
use passtat::format::hosts::HostKind;
use passtat::format::names::{FRONT_END, capture};

use super::compile::Compile;
use super::rustc;
use crate::advice::investigation::{Growth, Investigation, SELECTION};
use crate::experiments::runner::{Capture, Ran, file_in};
use crate::experiments::saved::Saved;
use crate::model::shapes::Shape;
use crate::thresholds::investigation::{
    LEAST_GROWTH, LEAST_GROWTH_IN_SELECTION, LEAST_SELECTED, MOST_SLOWDOWN_OF_A_LOOK,
};

/// Measures the source. For rustc that also finds the items and macros that took long.
pub fn look_at_the_source(compile: &Compile, found: &mut Investigation) -> Result<()> {
    let limit_ns = MOST_SLOWDOWN_OF_A_LOOK * found.baseline.cpu_time_ns;
    if found.kind == HostKind::Rust {
        return rustc::look_at_the_crate(&compile.with(&[], limit_ns), found);
    }
    if found.kind == HostKind::Driver {
        let capture = Capture { mode: capture::SHAPES, pass: FRONT_END, symbol: "" };
        // What takes long to parse has shown its shape by then.
        let limit_ns = limit_ns.min(compile.limits.cpu_time_ns);
        let ran = compile.with(&["-fsyntax-only"], limit_ns).run("frontend", Some(capture))?;
        found.source_shape = Shape::read(&ran.scratch.path().join(capture::SOURCE_SHAPE));
    }
    Ok(())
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
    let limit_ns = compile.limits.cpu_time_ns.min(MOST_SLOWDOWN_OF_A_LOOK * found.baseline.cpu_time_ns);
    let ran = compile.with(&more, limit_ns).run("passes,progress,frontend", Some(capture))?;
    let file = |ending| file_in(ran.scratch.path(), ending);
    let at_the_pass = Saved::of_the_optimizer(ran.scratch.path())?.map(|saved| saved.ir);
    for (shape, path) in found.shapes.iter_mut().zip([file(".start"), at_the_pass, file(".backend.ll")]) {
        if let Some(path) = path {
            *shape = Shape::read(&path);
        }
    }
    if found.kind != HostKind::Rust {
        found.source_shape = Shape::read(&ran.scratch.path().join(capture::SOURCE_SHAPE));
    } else if found.source_shape.0.is_empty() {
        rustc::look_at_the_function(&compile.with(&[], limit_ns), found)?;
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
