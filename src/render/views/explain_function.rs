//! `passtat explain`'s sentences on one function.

use passtat::format::Statistic;

use crate::advice::suspect::{Cause, Speed, Suspect};
use crate::model::costs::{PassKind, Sum};
use crate::model::modules::Hotspot;
use crate::model::read::recording::how_to_record;
use crate::model::symbols;
use crate::render::units::{changes, count, counted, fine_time, number, percent_of, time};
use crate::thresholds::FEW_SAMPLES;

pub fn paragraphs(suspect: &Suspect, cause: &Cause, file_time_ns: Sum) -> Vec<String> {
    let Suspect { history, build, symbol } = suspect;
    let opening = format!(
        "{} in {} took {}{}.",
        symbols::demangled(symbol),
        build.root.shorten(history.module_unit().name()),
        super::with_share(build, history.time.cpu),
        if history.module.is_of_a_link() { " in link-time optimization" } else { "" }
    );
    let Some(slowest) = suspect.slowest() else { return vec![opening] };
    let (stage, caveat) = match (slowest.kind, slowest.work.samples) {
        (PassKind::Backend, samples @ ..FEW_SAMPLES) => {
            ("the back end's ", format!(", by only {}", counted(samples, "sample")))
        }
        (PassKind::Backend, _) => ("the back end's ", String::new()),
        _ => ("", String::new()),
    };
    let (name, took) = (build.pass(slowest.pass), time(slowest.work.time.cpu));
    let first = format!("{opening} Its slowest pass was {stage}{name}, with {took}{caveat}.");
    let second = match cause {
        Cause::Growth(grower) if grower.pass == slowest.pass => {
            format!("It made its own work: {}.", growth(grower, suspect))
        }
        Cause::Growth(grower) => {
            format!("That pass is a victim. The cause is earlier: {}.", growth(grower, suspect))
        }
        Cause::SlowPass { speed, trigger } => {
            let earlier = match trigger {
                Some(grower) => format!(
                    "{}, which is too little to account for that, but may be what sets it off.",
                    growth(grower, suspect)
                ),
                None => "Nothing had grown the function much.".to_owned(),
            };
            let next = build.passes.get(&(slowest.pass, slowest.kind)).and_then(|pass| pass.library.as_ref()).map_or("That is worth a report to LLVM.".to_owned(), |path| {
                let first = if !build.recording.stack_files.is_empty() { String::new() } else { format!(" First {}.", how_to_record(Statistic::Stacks)) };
                format!("It is in your plugin, {path}, and `passtat report --by stack` shows where inside it.{first}")
            });
            format!(
                "The pass is slow on its own: it took {}. {earlier} {next}",
                cost(speed, history.time.cpu - slowest.work.time.cpu)
            )
        }
        Cause::Size => format!(
            "Nothing stands out: it came in with {} instructions, no pass grew it much, and none was slow for its size.",
            count(history.instructions.before)
        ),
        Cause::Large => format!(
            "Its size is the cause: it came in with {} instructions, and had {} of the passes' time on its file. No \
             pass grew it much, and none was slow for that size.",
            count(history.instructions.before),
            percent_of(history.time.cpu, file_time_ns)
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

fn growth(grower: &Hotspot, suspect: &Suspect) -> String {
    let mut text = format!(
        "{} grew {} from {} to {} instructions",
        suspect.build.pass(grower.pass),
        symbols::demangled(&suspect.symbol),
        count(grower.instructions.before),
        count(grower.instructions.after)
    );
    if grower.work.delta > Sum::from(grower.instructions.after) - Sum::from(grower.instructions.before) {
        text += &format!(
            " in one run, and by {} over {}",
            count(grower.work.delta),
            counted(grower.work.runs, "run")
        );
    }
    let mut opcodes = grower.opcodes.ranked(&suspect.build.code.opcodes);
    opcodes.sort_by_key(|(_, change)| -change);
    if !opcodes.is_empty() {
        text += &format!(" ({})", changes(&opcodes, 4));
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
