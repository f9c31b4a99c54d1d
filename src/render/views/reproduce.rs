//! `passtat reproduce`.

use super::unfinished;
use crate::advice::measure::End;
use crate::advice::reproduction::{PassRun, Reproduction};
use crate::model::symbols;
use crate::model::unfinished::{Fate, Unfinished};
use crate::render::units::time;

/// Lines, and no `Document`: they are never wrapped, and have no other format.
pub fn lines(reproduction: &Reproduction) -> [String; 4] {
    let Reproduction { original, ir, script, command_line, .. } = reproduction;
    let PassRun { pass, symbol, time_ns, all_runs_ns, fate } = original;
    let run = match fate {
        None if all_runs_ns / 2 >= *time_ns => {
            format!("took {}, and {} in its slowest run", time(*all_runs_ns), time(*time_ns))
        }
        None => format!("took {}", time(*time_ns)),
        Some(Fate::Crashed) => "crashed".to_owned(),
        Some(_) => format!("had not ended after {}", time(*time_ns)),
    };
    let unit = symbol.as_deref().map_or("the module".to_owned(), symbols::demangled);
    let what = if reproduction.is_cut_down { "that function's IR" } else { "the IR" };
    [
        format!("In the compile, {pass} on {unit} {run}."),
        format!("{} holds {what} from just before, and {} runs:", ir.display(), script.display()),
        format!("  {command_line}"),
        verdict(reproduction),
    ]
}

pub fn verdict(reproduction: &Reproduction) -> String {
    let (original, took) = (&reproduction.original, time(reproduction.time_ns));
    match (&reproduction.end, reproduction.has_reproduced()) {
        (End::Finished, true) => format!("It reproduced: the pass took {took} in the replay."),
        (End::Finished, false) if !original.was_slow() && original.fate.is_none() => {
            format!("There is nothing to reproduce: the pass was not slow. It took {took} in the replay.")
        }
        (End::Finished, false) => format!(
            "It did not reproduce: the pass took {took} in the replay. It may depend on parameters or options that the replay lacks."
        ),
        (End::Failed(complaint), true) => format!("It reproduced: the replay crashed too ({complaint})."),
        (End::Failed(complaint), false) => format!("It did not reproduce: the replay failed ({complaint})."),
        (End::OutOfMemory, true) => format!("It reproduced: the replay ran out of memory after {took}."),
        (End::OutOfMemory, false) => {
            format!("It did not reproduce: the replay ran out of memory after {took}.")
        }
        (End::TimeLimit, true) => format!("It reproduced: the replay was stopped after {took}."),
        (End::TimeLimit, false) => {
            format!("It did not reproduce: the replay was stopped after {took}, which shows nothing.")
        }
    }
}

pub fn not_reached(compile: &Unfinished) -> String {
    format!("the compile never got there. {}", unfinished::sentence(compile))
}
