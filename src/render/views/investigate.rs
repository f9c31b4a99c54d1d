//! `passtat investigate`: the line, the cause, the evidence and the remedy.

use super::findings::{self, FindingRow};
pub use super::investigate_sentences::change;
use super::investigate_sentences::{at, paragraphs};
use super::reproduce;
use crate::advice::investigation::{Attachment, Investigation, Proof};
use crate::advice::measure::End;
use crate::advice::subject::Kind;
use crate::model::costs::{Ends, Time};
use crate::render::document::{Block, Document, Table, Unit};

pub fn document(found: &Investigation) -> Document {
    let mut document = Document::new("passtat investigate");
    document.csv_table = Some("findings");
    let paragraphs = paragraphs(found);
    paragraphs.iter().for_each(|text| document.say(text));
    document.fact("cpu_time_ns", found.baseline.cpu_time_ns);
    document.fact("peak_memory_bytes", found.baseline.peak_bytes);
    document.fact("end", end_word(&found.baseline.end));
    document.add(findings(found, &paragraphs.join(" ")));
    let trials = Table::of("trials", "What was tried?", &found.trials, usize::MAX)
        .text("change", "change", |trial| change(found, &trial.tried.change))
        .column("cpu_time_ns", "time", Unit::Time, |trial| trial.measure.cpu_time_ns)
        .text("helps", "helps", |trial| trial.helps)
        .data("end", |trial| end_word(&trial.measure.end))
        .text("", "note", |trial| match trial.measure.end {
            End::Finished => "",
            End::Failed(_) => "did not compile",
            _ => "stopped then",
        })
        .shown_if(found.trials.iter().any(|trial| trial.measure.end != End::Finished));
    document.add(trials.done().hidden_if_empty());
    document
}

pub fn bug_report(found: &Investigation, attachment: &Attachment) -> Document {
    let mut document = document(found);
    document.heading("How to reproduce it");
    document.blocks.push(Block::Command(attachment.versions.clone()));
    document.blocks.push(Block::Command(attachment.command.clone()));
    match (attachment.input, &attachment.reproduction) {
        (None, _) => document.say(format!("Attach {}.", found.source)),
        (Some(input), None) => document.say(format!("The input is {input}.")),
        (Some(input), Some(reproduction)) => {
            let what = if reproduction.is_cut_down { "that function alone," } else { "the whole module" };
            document.say(format!("{input} is {what} before the slow pass. This replays it:"));
            document.blocks.push(Block::Command(reproduction.command_line.clone()));
            let more = if reproduction.has_reproduced() { "" } else { " So attach the source too." };
            document.say(reproduce::verdict(reproduction) + more);
        }
    }
    let profile = Table::of("profile", "Where inside the compiler?", &found.spot.frames, 30)
        .text("frame", "frame", |row| &row.0)
        .column("share", "on the stack", Unit::Share, |row| row.1);
    document.add(profile.done());
    document
}

fn end_word(end: &End) -> &'static str {
    match end {
        End::Finished => "finished",
        End::TimeLimit => "time_limit",
        End::OutOfMemory => "out_of_memory",
        End::Failed(_) => "failed",
    }
}

fn findings(found: &Investigation, text: &str) -> Table {
    let growth = found.growth.as_ref().filter(|growth| found.culprit() == Some(&growth.pass));
    let slowest = found.spot.pass.as_ref().map(|(name, _)| name.as_str());
    let proof = found.proof().map(|trial| &trial.tried.proves);
    let subject = if found.is_in_one_place() { found.subject() } else { found.slow_instances() };
    let slowest = slowest.filter(|_| found.is_in_one_place());
    let kind = match (proof, subject.map(|subject| &subject.kind)) {
        (Some(Proof::DebugInformation), _) => "debug_information",
        (Some(Proof::Warning), _) => "warning",
        (None, _) if found.dear_option().is_some() => "option",
        (_, Some(Kind::Instances(_))) => "generic",
        (_, Some(Kind::ProceduralMacro | Kind::Macro { .. } | Kind::Derives { .. })) => "macro",
        (None, _) if slowest.is_none() => "outside",
        _ if growth.is_some() || found.culprit() != slowest => "growth",
        _ => "slow_pass",
    };
    let cause = match proof {
        Some(Proof::Pass(pass)) => Some(pass.clone()),
        _ => found.activities().next().map(|(activity, _)| activity.word().to_owned()),
    };
    let row = FindingRow {
        kind,
        time: Time::of_cpu(found.spot.function_time_ns.into()),
        path: Some(found.path.display().to_string()),
        symbol: found.spot.symbol.clone().filter(|_| found.is_in_one_place()),
        name: slowest.map(str::to_owned).or_else(|| subject?.name.clone()),
        cause,
        instructions: growth.map(|growth| Ends { before: growth.before, after: growth.after }),
        text: text.to_owned(),
        location: found.place().map(|place| at(found, &place)),
        ..FindingRow::default()
    };
    let rows = if found.has_a_culprit() { vec![row] } else { Vec::new() };
    findings::with_subject(findings::table(&rows).data("time_ns", |row| row.time.wall))
        .data("cpu_time_ns", |row| row.time.cpu)
        .data("location", |row| row.location.as_ref())
        .data("remedy", |_| found.remedy().map(|trial| change(found, &trial.tried.change)))
        .done()
}
