//! `passtat explain`'s sentences on one function.

use passtat::format::{Stage, Statistic};

use super::FEW_SAMPLES;
use crate::advice::causes::{Cause, PassOnFunction, Speed, Suspect};
use crate::model::symbols;
use crate::query::Sum;
use crate::query::time::totals::how_to_record;
use crate::render::units::{changes, count, counted, fine_time, number, percent_of, time};

/// The first goes on from `opening`.
pub fn paragraphs(
    opening: String,
    suspect: &Suspect,
    slowest: Option<&PassOnFunction>,
    cause: &Cause,
    file_time_ns: Sum,
    has_stacks: bool,
) -> Vec<String> {
    let Some(slowest) = slowest else { return vec![opening] };
    let stage = if slowest.stage == Stage::Backend { "the back end's " } else { "" };
    let caveat = slowest.samples.filter(|&samples| Sum::from(samples) < FEW_SAMPLES);
    let caveat = caveat.map_or(String::new(), |samples| format!(", by only {}", counted(samples, "sample")));
    let first = format!(
        "{opening} Its slowest pass was {stage}{}, with {}{caveat}.",
        slowest.name,
        time(slowest.time_ns)
    );
    let second = match cause {
        Cause::Growth(grower) if grower.name == slowest.name => {
            format!("It made its own work: {}.", growth(grower, suspect))
        }
        Cause::Growth(grower) => {
            format!("That pass is a victim. The cause is earlier: {}.", growth(grower, suspect))
        }
        Cause::SlowPass { speed, trigger } => {
            let history = match trigger {
                Some(grower) => format!(
                    "{}, which is too little to account for that, but may be what sets it off.",
                    growth(grower, suspect)
                ),
                None => "Nothing had grown the function much.".to_owned(),
            };
            let next = slowest.library.as_ref().map_or("That is worth a report to LLVM.".to_owned(), |path| {
                let first = if has_stacks { String::new() } else { format!(" First {}.", how_to_record(Statistic::Stacks)) };
                format!("It is in your plugin, {path}, and `passtat report --by stack` shows where inside it.{first}")
            });
            format!(
                "The pass is slow on its own: it took {}. {history} {next}",
                cost(speed, suspect.time.cpu - slowest.time_ns)
            )
        }
        Cause::Size => format!(
            "Nothing stands out: it came in with {} instructions, no pass grew it much, and none was slow for its size.",
            count(suspect.initial)
        ),
        Cause::Large => format!(
            "Its size is the cause: it came in with {} instructions, and had {} of the passes' time on its file. No \
             pass grew it much, and none was slow for that size.",
            count(suspect.initial),
            percent_of(suspect.time.cpu, file_time_ns)
        ),
        Cause::Uncounted => {
            "No optimizer ran here, so the function's size is not known, nor whether that is slow for it."
                .to_owned()
        }
        Cause::Slight => "Nothing stands out: that is too little to judge by.".to_owned(),
        Cause::Refuted { copies, time_ns } => format!(
            "Nothing stands out: the same code took {} on average in {}.",
            time(*time_ns),
            counted(*copies, "other module")
        ),
    };
    vec![first, second]
}

fn growth(grower: &PassOnFunction, suspect: &Suspect) -> String {
    let mut text = format!(
        "{} grew {} from {} to {} instructions",
        grower.name,
        symbols::demangled(&suspect.symbol),
        count(grower.before),
        count(grower.after)
    );
    if grower.delta > grower.after - grower.before {
        text += &format!(" in one run, and by {} over {}", count(grower.delta), counted(grower.runs, "run"));
    }
    if !grower.opcodes.is_empty() {
        text += &format!(" ({})", changes(&grower.opcodes, 4));
    }
    text
}

fn cost(speed: &Speed, other_passes_ns: Sum) -> String {
    let beside = match speed.elsewhere {
        Some(elsewhere) if elsewhere > 0.0 => {
            format!(
                "{} times its {} elsewhere in the build",
                number(speed.here / elsewhere),
                fine_time(elsewhere)
            )
        }
        _ => format!("and all other passes together {} for the whole function", time(other_passes_ns)),
    };
    format!("{} for each of {}, {beside}", fine_time(speed.here), counted(speed.instructions, "instruction"))
}
