//! `passtat tune`.

use crate::advice::tuning::{Goal, Trial, Tuning};
use crate::model::costs::Sum;
use crate::query::share;
use crate::render::document::{Block, Document, Table, Unit};
use crate::render::units::percent_of;

/// `next` is the command that applies the patch, if that was saved.
pub fn document(tuning: &Tuning, next: Option<String>) -> Document {
    let Tuning { before, noise, .. } = *tuning;
    let (unit, ending, what) = match tuning.goal {
        Goal::Time => (Unit::Time, "ns", "of processor time"),
        Goal::Edit => (Unit::Time, "ns", "of processor time for each edit"),
        Goal::Bytes => (Unit::Bytes, "bytes", "of outputs"),
    };
    let (shown, key) = (|figure: Sum| unit.show(&figure.into()), format!("saving_{ending}"));
    let saving = |trial: &Trial| trial.saving.clone().ok();
    let mut trials = Vec::from_iter(&tuning.trials);
    trials.sort_by_key(|trial| std::cmp::Reverse(saving(trial)));
    let (helped, others): (Vec<&Trial>, Vec<&Trial>) = trials.iter().partition(|trial| trial.helps(noise));

    let mut document = Document::new("passtat tune");
    document.fact(&format!("before_{ending}"), before);
    document.fact(&format!("noise_{ending}"), noise);
    document.fact(&key, tuning.proof.clone().ok());
    let for_programs = Table::of("trials", "", &trials, usize::MAX)
        .data("change", |row| &row.change)
        .data(&key, |row| saving(row))
        .data("gives_up", |row| row.gives_up)
        .data("helps", |row| row.helps(noise))
        .data("chosen", |row| row.is_chosen)
        .data("failure", |row| row.saving.as_ref().err());
    document.add(for_programs.done());
    let table =
        Table::of("", format!("What saves the most, of {} {what}?", shown(before)), &helped, usize::MAX)
            .text("", "change", |row| &row.change)
            .column("", "saves", unit, |row| saving(row))
            .column("", "share", Unit::Share, |row| share(saving(row)?, before))
            .text("", "chosen", |row| row.is_chosen)
            .text("", "gives up", |row| row.gives_up)
            .when(tuning.goal != Goal::Bytes, |table| {
                table.note(format!("Each is one measurement, which may be off by {} or more.", shown(noise)))
            });
    document.add(table.done().hidden_if_empty());
    document.say(match &tuning.proof {
        Ok(all) => {
            format!(
                "With the chosen changes the project builds, and that saves {} ({}).",
                shown(*all),
                percent_of(*all, before)
            )
        }
        Err(reason) => format!("There is no patch: {reason}."),
    });
    if !others.is_empty() {
        let each = |trial: &&Trial| match &trial.saving {
            Ok(saving) => format!("{} (saved {})", trial.change, percent_of(*saving, before)),
            Err(reason) => format!("{} ({reason})", trial.change),
        };
        document.say(format!("Not shown to help: {}.", Vec::from_iter(others.iter().map(each)).join("; ")));
    }
    tuning.notes.iter().for_each(|note| document.say(note));
    match next {
        Some(line) => {
            document.say("To apply them:");
            document.blocks.push(Block::Command(line));
        }
        None if !tuning.patch.is_empty() => document.say("With -o DIR, the patch is saved."),
        None => {}
    }
    document
}
