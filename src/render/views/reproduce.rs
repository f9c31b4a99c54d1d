//! `passtat reproduce`.

use super::unfinished;
use crate::model::symbols;
use crate::model::unfinished::{Fate, Unfinished};
use crate::query::time::reproduction::{ReplayEnd, Reproduction};
use crate::render::units::time;

/// Lines, and no `Document`: they are never wrapped, and have no other format.
pub fn lines(reproduction: &Reproduction) -> [String; 4] {
    let Reproduction { pass, symbol, time_ns, fate, ir, script, command_line, .. } = reproduction;
    let run = match fate {
        None if reproduction.all_runs_ns / 2 >= *time_ns => {
            format!("took {}, and {} in its slowest run", time(reproduction.all_runs_ns), time(*time_ns))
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

fn verdict(reproduction: &Reproduction) -> String {
    match (&reproduction.replay, reproduction.has_reproduced()) {
        (ReplayEnd::Finished { pass_time_ns }, false)
            if !reproduction.was_slow() && reproduction.fate.is_none() =>
        {
            format!(
                "There is nothing to reproduce: the pass was not slow. It took {} in the replay.",
                time(*pass_time_ns)
            )
        }
        (ReplayEnd::Stopped { wall_time_ns }, false) => {
            format!(
                "It did not reproduce: the replay was stopped after {}, which shows nothing.",
                time(*wall_time_ns)
            )
        }
        (ReplayEnd::Stopped { wall_time_ns }, true) => {
            format!("It reproduced: the replay was stopped after {}.", time(*wall_time_ns))
        }
        (ReplayEnd::Failed { complaint }, true) => {
            format!("It reproduced: the replay crashed too ({complaint}).")
        }
        (ReplayEnd::Failed { complaint }, false) => {
            format!("It did not reproduce: the replay failed ({complaint}).")
        }
        (ReplayEnd::Finished { pass_time_ns }, true) => {
            format!("It reproduced: the pass took {} in the replay.", time(*pass_time_ns))
        }
        (ReplayEnd::Finished { pass_time_ns }, false) => format!(
            "It did not reproduce: the pass took {} in the replay. It may depend on parameters or options that the replay lacks.",
            time(*pass_time_ns)
        ),
    }
}

pub fn not_reached(compile: &Unfinished) -> String {
    format!("the compile never got there. {}", unfinished::sentence(compile))
}
