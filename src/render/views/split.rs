//! What every answer on time starts with: one line and one bar of where it went.

use passtat::format::Statistic;

use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::render::document::{Block, Document, Segment};
use crate::render::units::{counted, percent_of, time};

/// Less is left by rounding.
const LEAST_REST_NS: Sum = 1_000;

/// Says whether any time was recorded inside a compiler.
pub fn add(build: &Build, document: &mut Document) -> bool {
    let (total, whole_ns) = (build.total, build.total.time().cpu);
    if whole_ns == 0 && total.count == 0 {
        return false;
    }
    let (outside, has_backend) = (total.outside, build.recording.has(Statistic::Backend));
    let elsewhere = match has_backend {
        _ if outside.front_end_ns > 0 => "elsewhere",
        true => "outside LLVM's passes",
        false => "outside it",
    };
    let known = [
        (outside.front_end_ns > 0, Segment::FrontEnd, outside.front_end_ns, "in the front end"),
        (total.count > 0, Segment::Optimizer, total.optimizer.cpu, "in the optimizer"),
        (total.backend.cpu > 0, Segment::BackEnd, total.backend.cpu, "in the back end"),
        (outside.link_ns > 0, Segment::Linking, outside.link_ns, "in linking"),
    ];
    let rest_ns = outside.unexplained_ns();
    let has_a_rest = rest_ns >= LEAST_REST_NS || known.iter().all(|(is_known, ..)| !is_known);
    let parts = Vec::from_iter(
        known.into_iter().chain([(has_a_rest, Segment::Rest, rest_ns, elsewhere)]).filter(|it| it.0),
    );

    let phrase =
        |time_ns: Sum, place| format!("{} ({}) {place}", time(time_ns), percent_of(time_ns, whole_ns));
    let mut phrases = Vec::from_iter(parts.iter().map(|&(_, _, time_ns, place)| phrase(time_ns, place)));
    if let [_, .., last] = &mut phrases[..] {
        last.insert_str(0, "and ");
    }
    let compiles = build.steps.iter().filter(|step| !step.was_watched).count();
    document.say(format!(
        "{}{} took {}{}: {}.",
        if build.filter.is_partial() { "As a whole, " } else { "" },
        if total.count > 0 { counted(total.count, "module") } else { counted(compiles, "compile") },
        time(whole_ns),
        if build.knows_waits { " of processor time" } else { "" },
        phrases.join(", ")
    ));
    let shares =
        parts.iter().map(|&(_, part, time_ns, _)| (part, time_ns.max(0) as f64 / whole_ns.max(1) as f64));
    document.blocks.push(Block::Bar(shares.collect()));
    true
}
