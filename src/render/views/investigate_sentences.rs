//! What `passtat investigate` says: the line, the cause, the evidence and the remedy.

use passtat::format::Stage;
use passtat::format::hosts::HostKind;

use super::oddities::{of_the_function, of_the_source};
use super::remedies::untried;
use crate::advice::investigation::{Change, Investigation, Proof, SELECTION, Trial};
use crate::advice::measure::End;
use crate::advice::profile::Spot;
use crate::advice::remedies::SourceEdit;
use crate::advice::subject::{Kind, Subject};
use crate::model::costs::Ends;
use crate::model::shapes::Place;
use crate::model::symbols;
use crate::render::units::{bytes, count, counted, percent, percent_of, time};
use crate::thresholds::MUCH_MEMORY;
use crate::thresholds::findings::MOST_OF_A_KIND;
use crate::thresholds::investigation::{ALL_PASSES_WORTH_A_WORD, LEAST_HUGE, SHARE_WORTH_A_WORD, part};

pub fn paragraphs(found: &Investigation) -> Vec<String> {
    let mut all = match (found.is_in_one_place(), found.has_a_culprit()) {
        (true, _) => vec![place(found), cause(found), evidence(found), remedy(found)],
        (false, true) => vec![spread(found), cause(found), remedy(found)],
        (false, false) => vec![ordinary(found)],
    };
    all.retain(|text| !text.is_empty());
    all
}

/// Files beside the source lose their directory.
pub fn at(found: &Investigation, (file, line): &Place) -> String {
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
    let costliest =
        found.subjects.first().filter(|_| found.kind == HostKind::Rust).map_or(String::new(), |subject| {
            let place =
                subject.place.as_ref().map_or(String::new(), |place| format!(" ({})", at(found, place)));
            format!(
                " {} The most for one thing, {}, went to {}{place}.",
                kinds_of_work(found),
                time(subject.time_ns),
                name_of(subject)
            )
        });
    format!(
        "{} took {}, and no one function, pass or declaration stands out in it.{headers}{costliest} `passtat run` and `passtat \
         explain` show where a whole build's time goes.",
        found.source,
        time(whole_ns)
    )
}

fn spread(found: &Investigation) -> String {
    let opening =
        format!("{} took {}, spread over many functions and passes.", found.source, time(found.whole_ns()));
    let Some(subject) = found.slow_instances() else { return opening };
    let line =
        subject.place.as_ref().map_or(String::new(), |place| format!(" Look at {}.", at(found, place)));
    format!("{opening} {} of that went to {}.{line}", time(subject.time_ns), name_of(subject))
}

fn name_of(subject: &Subject) -> String {
    let name = subject.name.as_deref().unwrap_or("one declaration");
    match &subject.kind {
        Kind::Declaration => name.to_owned(),
        Kind::Template => format!("instantiating {name}"),
        Kind::Instances(instances) => format!("{} of {name}", counted(*instances, "instance")),
        Kind::ProceduralMacro => format!("the procedural macro {name}"),
        Kind::Macro { .. } => format!("the macro {name}"),
        Kind::Derives { uses, .. } => format!("the code of {}", counted(*uses, "derive")),
        Kind::Trait { .. } => format!("the trait {name}"),
    }
}

/// What there is to add to its name.
fn about(found: &Investigation, subject: &Subject) -> Option<String> {
    Some(match &subject.kind {
        Kind::Macro { uses, bytes: size, definition } => format!(
            "The macro{} was expanded {}, counting its own calls of itself, to {} in all.",
            definition
                .as_ref()
                .map_or(String::new(), |place| format!(", which is defined at {},", at(found, place))),
            counted(*uses, "time"),
            bytes(*size as f64)
        ),
        Kind::Derives { each, costliest: (place, most_ns), .. } => {
            let named =
                each.iter().take(MOST_OF_A_KIND).map(|(name, time_ns)| format!("{name} {}", time(*time_ns)));
            let named = Vec::from_iter(named).join(", ");
            format!(
                "By derive: {named}. The costliest one, at {}, took {}.",
                at(found, place),
                time(*most_ns)
            )
        }
        Kind::Trait { items: items @ 2.., costliest: Some(costliest) } => {
            format!("It is asked for again by each of {}, such as {costliest}.", counted(*items, "item"))
        }
        _ => return None,
    })
}

/// "The front end's time is in solving trait bounds (81%) and ...".
fn kinds_of_work(found: &Investigation) -> String {
    let named = found.activities().count().max(1);
    let whole_ns = found.spot.weight_ns().into();
    let kinds = found.spot.activities.iter().take(named);
    let kinds = Vec::from_iter(
        kinds.map(|(it, time_ns)| format!("{} ({})", it.phrase(), percent_of((*time_ns).into(), whole_ns))),
    );
    if kinds.is_empty() {
        String::new()
    } else {
        format!("The front end's time is most of all in {}.", kinds.join(", and in "))
    }
}

fn place(found: &Investigation) -> String {
    let (spot, whole) = (&found.spot, time(found.baseline.cpu_time_ns));
    let end = match &found.baseline.end {
        End::Finished if spot.wait_ns > 0 => format!("took {whole}, and waited for {}", time(spot.wait_ns)),
        End::Finished => format!("took {whole}"),
        End::TimeLimit => format!("had not finished after {whole}, and was stopped"),
        End::OutOfMemory => {
            format!("ran out of memory, at {} after {whole}", bytes(found.baseline.peak_bytes as f64))
        }
        End::Failed(complaint) => format!("failed after {whole} ({complaint})"),
    };
    let on = match (&spot.symbol, found.subject().filter(|it| it.name.is_some())) {
        (Some(symbol), _) if found.is_generated() => {
            format!(", on {}, which the compiler generated", symbols::demangled(symbol))
        }
        (Some(symbol), _) => format!(", on the function {}", symbols::demangled(symbol)),
        (None, Some(subject)) if found.baseline.end != End::Finished => {
            format!(", which had come to {}", name_of(subject))
        }
        (None, Some(subject)) => {
            format!(", and {} to {}", time(subject.time_ns.min(spot.weight_ns())), name_of(subject))
        }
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
    let rival = spot
        .rival
        .as_ref()
        .map_or(String::new(), |(pass, time_ns)| format!(" Another {} went to {pass}.", time(*time_ns)));
    format!(
        "{} {end}. {} of that went to {}{on}.{rival}{all}{line}",
        found.source,
        time(spot.weight_ns()),
        work(found, spot)
    )
}

fn cause(found: &Investigation) -> String {
    let Some(trial) = found.dear_option() else { return cause_in_the_compiler(found) };
    let option = match &trial.tried.change {
        Change::Without(_, words) => words.join(" "),
        _ => "the liveness of variables, which -Og extends".to_owned(),
    };
    if found.proof().is_some() {
        return format!("{} It takes {option} to set that off.", cause_in_the_compiler(found));
    }
    let growth = found.growth_by_the_option.map_or(String::new(), |Ends { before, after }| {
        format!(
            " With it the front end hands LLVM {} instructions, and without it {}.",
            count(after),
            count(before)
        )
    });
    format!("The cause is {option}.{growth}")
}

fn cause_in_the_compiler(found: &Investigation) -> String {
    let slowest = found.spot.pass.as_ref().map(|(name, _)| name.as_str()).filter(|_| found.is_in_one_place());
    let growth = |pass: &str| {
        let growth = found.growth.as_ref().filter(|growth| growth.pass == pass)?;
        let unit = if growth.is_of_the_backend { "machine instructions" } else { "instructions" };
        let what = if found.spot.symbol.is_some() && found.is_in_one_place() { "function" } else { "module" };
        Some(format!(
            " {pass} grew the {what} from {} to {} {unit}.",
            count(growth.before),
            count(growth.after)
        ))
    };
    let selection = found.growth.as_ref().filter(|growth| growth.pass.contains(SELECTION));
    match (found.proof().map(|trial| (&trial.tried.proves, &trial.tried.change)), slowest) {
        (Some((Proof::DebugInformation, _)), _) => {
            "The cause is debug information, and not the code.".to_owned()
        }
        (Some((Proof::Warning, _)), _) => "The cause is the analysis behind a warning.".to_owned(),
        (Some((Proof::Pass(pass), change)), _) => {
            let took = time(found.proof().map_or(0, |trial| trial.measure.cpu_time_ns));
            let victim = slowest.filter(|slowest| slowest != pass);
            let role = victim.map_or(String::new(), |victim| format!(", which makes {victim} slow"));
            let how =
                if let Change::Options(words) = change { words.join(" ") } else { "it skipped".to_owned() };
            format!(
                "The cause is {pass}{role}. With {how}, the compile took {took}.{}",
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
        (_, Some(slowest)) if found.shapes[0].figure("function") >= LEAST_HUGE => format!(
            "{slowest} is a victim. The cause is earlier: the front end hands LLVM a function of {} instructions.",
            count(found.shapes[0].figure("function"))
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
        _ if !found.is_in_one_place() => String::new(),
        _ => {
            let more = found.subject().and_then(|subject| about(found, subject));
            let mut sentences = vec![kinds_of_work(found)];
            if found.spot.is_inferring {
                sentences.push("The type checker does that while it infers types.".to_owned());
            }
            sentences.extend(more);
            if found.lacks_items && found.subject().is_none() {
                sentences.push(
                    "The run that was to name its items didn't finish, as a higher --time-limit may let it."
                        .to_owned(),
                );
            }
            sentences.join(" ")
        }
    }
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
    if let Some((pass, global)) = found.origin() {
        let global = global.map_or(String::new(), |it| {
            format!(", for the global {} of {} bytes", symbols::demangled(&it.detail), count(it.figure))
        });
        sentences.push(format!("{pass} wrote that function{global}."));
    }
    if let Some((pass, runs)) = found.loop_pass() {
        sentences.push(format!(
            "{pass} ran {} on it, as it does for each loop, and each run can pay for the whole function.",
            counted(*runs, "time")
        ));
    }
    if found.looks_endless() {
        let size = found.shapes[1].figure("function");
        sentences.push(format!("On a function of {size} instructions, that is likely an endless loop."));
    }
    let at = |place: &Place| at(found, place);
    let of_the_source =
        Vec::from_iter(found.source_oddities().into_iter().map(|odd| of_the_source(odd, &at)));
    let of_the_function = Vec::from_iter(found.oddities().iter().map(|odd| of_the_function(odd, &at)));
    for (what, odd) in [("source", of_the_source), ("function's IR", of_the_function)] {
        if !odd.is_empty() {
            sentences.push(format!("Unlike ordinary code, the {what} has {}.", odd.join("; ")));
        }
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
        .filter(|_| found.is_in_one_place())
        .map_or(String::new(), |symbol| format!(" on {}", symbols::demangled(symbol)));
    match change {
        Change::Skip(pass) => format!("skip {pass}{on}"),
        Change::Compiler(name) => format!("use {name}"),
        Change::Options(words) => format!("add {}", words.join(" ")),
        Change::Without(_, words) => format!("leave out {}", words.join(" ")),
        Change::Source((file, line), edit) => {
            let file = short(found, file);
            match edit {
                SourceEdit::RemovePragma => format!("remove the pragma of the loop at {file}:{line}"),
                SourceEdit::BeforeLoop(new) => format!("put `{new}` before {file}:{line}"),
                SourceEdit::OnFunction(words) => format!("put `{words}` on the function at {file}:{line}"),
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
    let mut sentences = Vec::new();
    match (found.remedy(), found.helpful().next()) {
        (Some(trial), _) => sentences.push(format!("What worked: {}.", helped(trial))),
        (None, Some(trial)) if found.kind == HostKind::Tool => {
            sentences.push(format!(
                "What worked: {}. To skip a pass yourself, leave it out of -passes.",
                helped(trial)
            ));
        }
        _ if found.trials.is_empty() => {}
        _ => sentences.push("No option or edit that was tried helped.".to_owned()),
    }
    let newer = found.helpful().find(|trial| matches!(trial.tried.change, Change::Compiler(_)));
    if let Some(newer) = newer.filter(|&newer| found.remedy().is_some_and(|it| !std::ptr::eq(it, newer))) {
        sentences.push(format!("So did a newer compiler: {}.", helped(newer)));
    }
    let is_mended = found.remedy().is_some_and(
        |it| matches!(it.tried.change, Change::Source(_, edit) if !matches!(edit, SourceEdit::OnFunction(_))),
    );
    if !is_mended && found.kind != HostKind::Tool {
        let advice = found.advice();
        sentences.extend(untried(&advice[..advice.len().min(MOST_OF_A_KIND)], found.compiler()));
    }
    sentences.join(" ")
}
