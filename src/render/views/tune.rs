//! `passtat tune`.

use crate::advice::settings::{Goal, Setting};
use crate::advice::tuning::{Trial, Tuning};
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
        .data("change", |row| &row.setting.change)
        .data(&key, |row| saving(row))
        .data("gives_up", |row| row.setting.gives_up)
        .data("helps", |row| row.helps(noise))
        .data("chosen", |row| row.is_chosen)
        .data("failure", |row| row.saving.as_ref().err());
    document.add(for_programs.done());
    let table =
        Table::of("", format!("What saves the most, of {} {what}?", shown(before)), &helped, usize::MAX)
            .text("", "change", |row| &row.setting.change)
            .column("", "saves", unit, |row| saving(row))
            .column("", "share", Unit::Share, |row| share(saving(row)?, before))
            .text("", "chosen", |row| match (row.is_chosen, row.setting.is_safe) {
                (true, _) => "yes",
                (false, true) => "no",
                (false, false) => "up to you",
            })
            .text("", "gives up", |row| row.setting.gives_up)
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
        Err(reason) if !tuning.patch.is_empty() => format!("The patch has not been built: {reason}."),
        Err(reason) => format!("There is no patch: {reason}."),
    });
    if helped.iter().any(|trial| !trial.setting.is_safe) {
        document.say(
            "What is up to you is in no patch. If you can give that up, make the change as its row has it.",
        );
    }
    if tuning.contradicts_itself() {
        document.say("That is far from what the changes saved apart, so the machine's speed varied. Run this again when it is quiet.");
    }
    let (mut idle, mut unmeasured) = (Vec::new(), Vec::new());
    for Trial { setting: Setting { change, .. }, saving, .. } in others {
        match saving {
            Ok(saving) => idle.push(format!("{change} (saved {})", percent_of(*saving, before))),
            Err(reason) => unmeasured.push(format!("{change} ({reason})")),
        }
    }
    if !idle.is_empty() {
        document.say(format!("Not shown to help: {}.", idle.join("; ")));
    }
    if !unmeasured.is_empty() {
        document.say(format!(
            "Not measured: {}. If time ran out, give a longer --time-limit.",
            unmeasured.join("; ")
        ));
    }
    tuning.notes.iter().for_each(|note| document.say(note));
    match next {
        Some(line) => {
            document.say("Apply them, and then run your tests:");
            document.blocks.push(Block::Command(line));
        }
        None if !tuning.patch.is_empty() => document.say("With -o DIR, the patch is saved."),
        None => {}
    }
    document
}
