//! A finding at a glance: its title, its figure, its place, and the next thing to do.

use super::explain_sentences::Sentences;
use super::{reasons, some_of};
use crate::advice::finding::{Finding, Subject};
use crate::advice::settings::Edit;
use crate::model::front_end::Location;
use crate::model::symbols;
use crate::render::document::Card;
use crate::render::units::time;

pub fn card(finding: &Finding<Subject>, rank: usize, sentences: &Sentences) -> Card {
    let (title, place, next) = words(&finding.subject, sentences);
    let remedy = finding.remedies.iter().find_map(|remedy| remedy.words(finding.compiler));
    let next = match &finding.subject {
        Subject::Headers { precompiled: Some(precompiled), .. } => {
            let names = precompiled.headers.iter().map(|row| sentences.front_end.header(row));
            format!("precompile {}", some_of(names.collect()))
        }
        Subject::Templates { repeated, .. } if !repeated.is_empty() => {
            format!("make {} an extern template", repeated[0].name)
        }
        _ => remedy.map_or(next, str::to_owned),
    };
    let (took, saving) = (time(finding.weight_ns()), finding.saving_ns().map(time));
    let figure = match (&finding.subject, saving) {
        (Subject::Setting(_), _) => format!("save about {took}"),
        (Subject::Reason { .. }, _) | (_, None) => took,
        (Subject::Alone(_) | Subject::Serial { .. }, Some(saving)) => {
            format!("save about {saving} of {took} of waiting")
        }
        (_, Some(saving)) => format!("save about {saving} of {took}"),
    };
    Card { rank, title, figure, place, next, detail: Vec::new() }
}

/// The title, the place, and what to do where no remedy is known.
fn words(subject: &Subject, sentences: &Sentences) -> (String, Option<String>, String) {
    let Sentences { build, front_end, steps, .. } = sentences;
    let at = |location: &Option<Location>| location.as_ref().map(|at| front_end.location(at));
    let by = |table: &str| format!("see `passtat report --by {table}`");
    let investigate = || "run the command that `passtat explain` prints".to_owned();
    match subject {
        Subject::Setting(setting) => {
            let (title, place) = match setting.edit {
                Edit::Unity => ("Compile in unity batches".to_owned(), None),
                _ => (format!("Set {}", setting.change), Some("in cargo's profile".to_owned())),
            };
            (title, place, "`passtat tune -- COMMAND` measures it, and makes the patch".to_owned())
        }
        Subject::Reason { root: (reason, _), project } => {
            let place = reasons::path(*reason).map(|path| project.shorten(path));
            ("What ran again".to_owned(), place, by("reason"))
        }
        Subject::Linking { costliest, .. } => {
            ("Linking".to_owned(), Some(steps.for_people(costliest)), by("step"))
        }
        Subject::Function { suspect, .. } => {
            let file = build.root.shorten(suspect.history.module_unit().name());
            (format!("The function {}", symbols::plain(&suspect.symbol)), Some(file), investigate())
        }
        Subject::Generic { name, file, .. } => {
            (format!("Instances of {name}"), Some(file.name.clone()), investigate())
        }
        Subject::Pass { name, file } => (format!("The pass {name}"), Some(file.name.clone()), investigate()),
        Subject::Undivided => ("The back end, undivided".to_owned(), None, "see `passtat doctor`".to_owned()),
        Subject::Outside { file, activity, .. } => {
            let title = activity
                .map_or("Work outside the passes".to_owned(), |it| format!("Time in {}", it.phrase()));
            (title, Some(file.name.clone()), by("phase"))
        }
        Subject::Macro(row) => {
            (format!("The macro {}", row.name), row.most_in.map(|unit| unit.name().to_owned()), by("macro"))
        }
        Subject::Headers { costliest, .. } => {
            ("Headers".to_owned(), costliest.first().and_then(|row| at(&row.included_at)), by("header"))
        }
        Subject::Templates { costliest, .. } => {
            ("Templates".to_owned(), costliest.first().and_then(|row| at(&row.location)), by("template"))
        }
        Subject::Declaration(row) => {
            (format!("The declaration {}", row.name), at(&row.location), by("declaration"))
        }
        Subject::Alone(step) => {
            ("A step that ran alone".to_owned(), Some(steps.for_people(step)), by("critical-path"))
        }
        Subject::Tool { costliest, .. } => {
            (costliest.tool.clone(), Some(steps.for_people(costliest)), by("step"))
        }
        Subject::Serial { .. } => ("One step at a time".to_owned(), None, by("jobs")),
    }
}
