//! `passtat investigate`: the line, the cause, the evidence and the remedy.

use passtat::format::Stage;
use passtat::format::hosts::HostKind;

use super::findings::{self, FindingRow};
use super::reproduce;
use crate::advice::activities;
use crate::advice::investigation::{Attachment, Change, Investigation, Proof, SELECTION, Trial};
use crate::advice::measure::End;
use crate::advice::oddities::Oddity;
use crate::advice::profile::Spot;
use crate::advice::remedies::SourceEdit;
use crate::model::costs::{Ends, Time};
use crate::model::symbols;
use crate::render::document::{Block, Document, Table, Unit};
use crate::render::units::{bytes, count, percent, percent_of, time};
use crate::thresholds::MUCH_MEMORY;
use crate::thresholds::investigation::{ALL_PASSES_WORTH_A_WORD, SHARE_WORTH_A_WORD, part};

pub fn document(found: &Investigation) -> Document {
    let mut document = Document::new("passtat investigate");
    document.csv_table = Some("findings");
    let paragraphs = match found.has_a_culprit() {
        true => vec![place(found), cause(found), evidence(found), remedy(found)],
        false => vec![ordinary(found)],
    };
    paragraphs.iter().filter(|text| !text.is_empty()).for_each(|text| document.say(text));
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

/// Files beside the source lose their directory.
fn at(found: &Investigation, (file, line): &(String, u64)) -> String {
    format!("{}:{line}", short(found, file))
}

fn short<'a>(found: &'a Investigation, file: &'a str) -> &'a str {
    if found.path == std::path::Path::new(file) { &found.source } else { file }
}

fn work(found: &Investigation, spot: &Spot) -> String {
    match (&spot.pass, found.kind) {
        (Some((name, Stage::Backend)), _) => format!("the back end's {name}"),
        (Some((name, _)), _) => name.clone(),
        (None, HostKind::Driver) => "clang's front end".to_owned(),
        (None, HostKind::Fortran) => "flang's front end".to_owned(),
        (None, HostKind::Rust) => "rustc's own work, outside LLVM's passes".to_owned(),
        (None, _) => "work outside the passes".to_owned(),
    }
}

fn ordinary(found: &Investigation) -> String {
    let whole_ns = found.baseline.cpu_time_ns;
    let headers = match found.header_time_ns {
        time_ns if time_ns >= part(whole_ns, SHARE_WORTH_A_WORD) => {
            format!(" Reading headers took {}.", percent_of(time_ns.into(), whole_ns.into()))
        }
        _ => String::new(),
    };
    format!(
        "{} took {}, and no one function, pass or declaration stands out in it.{headers} `passtat run` and `passtat \
         explain` show where a whole build's time goes.",
        found.source,
        time(whole_ns)
    )
}

fn place(found: &Investigation) -> String {
    let (spot, whole) = (&found.spot, time(found.baseline.cpu_time_ns));
    let end = match &found.baseline.end {
        End::Finished => format!("took {whole}"),
        End::TimeLimit => format!("had not finished after {whole}, and was stopped"),
        End::OutOfMemory => {
            format!("ran out of memory, at {} after {whole}", bytes(found.baseline.peak_bytes as f64))
        }
        End::Failed(complaint) => format!("failed after {whole} ({complaint})"),
    };
    let subject = found.subject.as_ref().filter(|_| spot.pass.is_none());
    let on = match (&spot.symbol, subject.and_then(|it| Some((it.name.as_ref()?, it.is_a_template)))) {
        (Some(symbol), _) if found.is_generated() => {
            format!(", on {}, which the compiler generated", symbols::demangled(symbol))
        }
        (Some(symbol), _) => format!(", on the function {}", symbols::demangled(symbol)),
        (None, Some((name, true))) => format!(", instantiating {name}"),
        (None, Some((name, false))) => format!(", on {name}"),
        (None, None) if matches!(spot.pass, Some((_, Stage::Optimizer))) => {
            ", over the whole module".to_owned()
        }
        (None, None) => String::new(),
    };
    let line = found.place().map_or(String::new(), |place| {
        let is_a_loop = found.place_of("loop").as_ref() == Some(&place);
        format!(" {} {}.", if is_a_loop { "The loop is at" } else { "Look at" }, at(found, &place))
    });
    let all = match spot.function_time_ns {
        all_ns if all_ns >= part(spot.time_ns, ALL_PASSES_WORTH_A_WORD) => {
            format!(" All passes on it took {}.", time(all_ns))
        }
        _ => String::new(),
    };
    format!(
        "{} {end}. {} of that went to {}{on}.{all}{line}",
        found.source,
        time(spot.time_ns),
        work(found, spot)
    )
}

fn cause(found: &Investigation) -> String {
    let slowest = found.spot.pass.as_ref().map(|(name, _)| name.as_str());
    let growth = |pass: &str| {
        let growth = found.growth.as_ref().filter(|growth| growth.pass == pass)?;
        let unit = if growth.is_of_the_backend { "machine instructions" } else { "instructions" };
        Some(format!(
            " {pass} grew the function from {} to {} {unit}.",
            count(growth.before),
            count(growth.after)
        ))
    };
    let selection = found.growth.as_ref().filter(|growth| growth.pass.contains(SELECTION));
    match (found.proof(), slowest) {
        (Some(Proof::DebugInformation), _) => "The cause is debug information, and not the code.".to_owned(),
        (Some(Proof::Warning), _) => "The cause is the analysis behind a warning.".to_owned(),
        (Some(Proof::Pass(pass)), Some(slowest)) => {
            let role = if pass == slowest { String::new() } else { format!(", which makes {slowest} slow") };
            format!(
                "The cause is {pass}{role}. With it skipped, the compile is fast.{}",
                growth(pass).unwrap_or_default()
            )
        }
        (_, Some(slowest))
            if found
                .remedy()
                .is_some_and(|it| matches!(it.tried.change, Change::Source(_, SourceEdit::RemovePragma))) =>
        {
            format!("The cause is the loop's pragma, which {slowest} obeys whatever it costs.")
        }
        (_, Some(slowest)) if selection.is_some() => format!(
            "Instruction selection turned the function's {} instructions into {} machine instructions, and {slowest} pays for those.",
            count(selection.map_or(0, |it| it.before)),
            count(selection.map_or(0, |it| it.after))
        ),
        (_, Some(slowest)) => {
            let size = found.shapes[1..]
                .iter()
                .chain(&found.shapes)
                .map(|shape| shape.figure("function"))
                .find(|&it| it > 0);
            let rate = size.filter(|_| found.spot.symbol.is_some()).map_or(String::new(), |size| {
                format!(
                    " It took {} for each of the function's {} instructions.",
                    time(found.spot.time_ns / size),
                    count(size)
                )
            });
            let grower = found.growth.as_ref().filter(|growth| growth.pass != slowest);
            let earlier = grower
                .and_then(|it| growth(&it.pass))
                .map_or(String::new(), |text| format!(" Before it,{text}"));
            format!(
                "{slowest} is slow on this input, and no trial traced that to another pass.{rate}{earlier}"
            )
        }
        _ => activities::of(&found.spot)
            .map_or(String::new(), |activity| format!("The time is in {activity}.")),
    }
}

fn oddity(found: &Investigation, Oddity { feature, is_from_the_start }: &Oddity) -> String {
    let (figure, detail) = (count(feature.figure), &feature.detail);
    let what = match feature.name.as_str() {
        "type" => format!("one {detail} of a value of {figure} bytes"),
        "integer" => format!("a {detail} of {figure} bits"),
        "block" if detail == "loops" => format!("one block of {figure} instructions that loops to itself"),
        "block" => format!("one block of {figure} instructions"),
        "depth" => format!("loops {figure} deep"),
        "switch" => format!("a switch of {figure} cases"),
        "edges" => format!("a block with {figure} edges"),
        "alloca" => format!("a local of {figure} bytes"),
        "allocas" => format!("{figure} locals"),
        "global" => format!("the global {} of {figure} bytes", symbols::demangled(detail)),
        "debug" => format!("{figure} records of debug information"),
        "opcode" => format!("{figure} {detail} instructions"),
        plural => format!("{figure} {plural}"),
    };
    let place = feature.place.as_ref().map_or(String::new(), |place| format!(" ({})", at(found, place)));
    format!("{what}{place}{}", if *is_from_the_start { "" } else { " after earlier passes" })
}

/// The last two parts of a path, where Rust's `<a::Type as b::Trait>` is its type.
fn brief(frame: &str) -> String {
    let method = frame.strip_prefix('<').and_then(|rest| rest.rsplit_once(">::"));
    let path = method.map_or(frame.to_owned(), |(of, method)| {
        format!("{}::{method}", of.split(" as ").next().unwrap_or(of))
    });
    path[path.rmatch_indices("::").nth(1).map_or(0, |(at, _)| at + 2)..].to_owned()
}

fn evidence(found: &Investigation) -> String {
    let mut sentences = Vec::new();
    if let Some(path) = &found.library {
        sentences.push(format!("The pass is not LLVM's: it is in {path}."));
    }
    if found.looks_endless() {
        let size = found.shapes[1].figure("function");
        sentences.push(format!("On a function of {size} instructions, that is likely an endless loop."));
    }
    let odd: Vec<String> = found.oddities().iter().map(|odd| oddity(found, odd)).collect();
    if !odd.is_empty() {
        sentences.push(format!("Unlike ordinary code, the function has {}.", odd.join("; ")));
    }
    let frames = found
        .spot
        .hot_frames()
        .into_iter()
        .map(|(name, share)| format!("{} ({})", brief(name), percent(*share)));
    let frames = frames.collect::<Vec<_>>().join(", ");
    if !frames.is_empty() {
        sentences.push(format!("Inside the compiler, the samples there were in or under {frames}."));
    }
    if found.baseline.peak_bytes >= MUCH_MEMORY
        && found.hungriest.memory_bytes >= part(found.baseline.peak_bytes, SHARE_WORTH_A_WORD)
    {
        let [peak, part] =
            [found.baseline.peak_bytes, found.hungriest.memory_bytes].map(|it| bytes(it as f64));
        sentences.push(format!(
            "Memory reached {peak}, of which {part} was taken in {}.",
            work(found, &found.hungriest)
        ));
    }
    sentences.join(" ")
}

pub fn change(found: &Investigation, change: &Change) -> String {
    let on = found
        .spot
        .symbol
        .as_ref()
        .map_or(String::new(), |symbol| format!(" on {}", symbols::demangled(symbol)));
    match change {
        Change::Skip(pass) => format!("skip {pass}{on}"),
        Change::Compiler(name) => format!("use {name}"),
        Change::Options(words) => format!("add {}", words.join(" ")),
        Change::Source((file, line), edit) => {
            let file = short(found, file);
            match edit {
                SourceEdit::RemovePragma => format!("remove the pragma of the loop at {file}:{line}"),
                SourceEdit::BeforeLoop(new) => format!("put `{new}` before {file}:{line}"),
                SourceEdit::OnFunction(words) => format!("put `{words}` on the function at {file}:{line}"),
                SourceEdit::ReplaceWord(old, "") => format!("remove `{old}` in {file}"),
                SourceEdit::ReplaceWord(old, new) => format!("write `{new}` for `{old}` in {file}"),
            }
        }
    }
}

fn remedy(found: &Investigation) -> String {
    let helped = |trial: &Trial| {
        let price = trial.tried.gives_up.map_or(String::new(), |what| format!(", which may give up {what}"));
        let (change, took) = (change(found, &trial.tried.change), time(trial.measure.cpu_time_ns));
        format!("{change}{price}. The compile then took {took}")
    };
    let newer =
        found.trials.iter().find(|trial| trial.helps && matches!(trial.tried.change, Change::Compiler(_)));
    if let Some((remedy, newer)) =
        found.remedy().zip(newer).filter(|(remedy, newer)| remedy.tried.change != newer.tried.change)
    {
        return format!("What worked: {}. So did a newer compiler: {}.", helped(remedy), helped(newer));
    }
    match (found.remedy(), found.trials.iter().find(|trial| trial.helps)) {
        (Some(trial), _) => format!("What worked: {}.", helped(trial)),
        (None, Some(trial)) if found.kind == HostKind::Tool => {
            format!("What worked: {}. To skip a pass yourself, leave it out of -passes.", helped(trial))
        }
        _ if found.trials.is_empty() => "No option or small edit is known for this, so none was tried: the code itself has to ask less of the compiler.".to_owned(),
        _ => "No change of the source or the options that was tried helped.".to_owned(),
    }
}

fn findings(found: &Investigation, text: &str) -> Table {
    let growth = found.growth.as_ref().filter(|growth| found.culprit() == Some(&growth.pass));
    let slowest = found.spot.pass.as_ref().map(|(name, _)| name.as_str());
    let kind = match found.proof() {
        Some(Proof::DebugInformation) => "debug_information",
        Some(Proof::Warning) => "warning",
        _ if slowest.is_none() => "outside",
        _ if growth.is_some() || found.culprit() != slowest => "growth",
        _ => "slow_pass",
    };
    let subject = found.subject.as_ref().and_then(|subject| subject.name.clone());
    let row = FindingRow {
        kind,
        time: Time::of_cpu(found.spot.function_time_ns.into()),
        path: Some(found.path.display().to_string()),
        function: None,
        symbol: found.spot.symbol.clone(),
        name: slowest.map(str::to_owned).or(subject),
        cause: if let Some(Proof::Pass(pass)) = found.proof() { Some(pass.clone()) } else { None },
        instructions: growth.map(|growth| Ends { before: growth.before, after: growth.after }),
        text: text.to_owned(),
        location: found.place().map(|place| at(found, &place)),
    };
    let rows = if found.has_a_culprit() { vec![row] } else { Vec::new() };
    findings::with_subject(findings::table(&rows).data("time_ns", |row| row.time.wall))
        .data("cpu_time_ns", |row| row.time.cpu)
        .data("location", |row| row.location.as_ref())
        .data("remedy", |_| found.remedy().map(|trial| change(found, &trial.tried.change)))
        .done()
}
