//! `passtat explain`: findings as sentences.

use passtat::format::Statistic;
use passtat::format::hosts::HostKind;
use passtat::format::names::UNDIVIDED;

use super::explain_advice::NextStep;
use super::explain_build::BuildSentences;
use super::frontend::list_phases;
use super::remedies::untried;
use super::with_share;
use super::{explain_function, undivided_note, unfinished};
use crate::advice::causes::{Cause, Finding, PassOnFunction, Suspect};
use crate::advice::commands::{Commands, Compile};
use crate::advice::remedies::{self, CompilerKind, Fact, Remedy};
use crate::model::recording::Recording;
use crate::model::symbols;
use crate::query::Sum;
use crate::query::time::rankings::Rankings;
use crate::query::time::totals::{Times, how_to_record};
use crate::render::document::{Document, Table};
use crate::render::units::{counted, percent_of, time};

pub struct Explanation<'a> {
    pub recording: &'a Recording,
    pub times: &'a Times,
    pub rankings: &'a Rankings,
    pub commands: &'a Commands,
    pub next_step: NextStep<'a>,
}

impl Explanation<'_> {
    pub fn document(&self, findings: &[Finding]) -> Document {
        let mut document = Document::new("passtat explain");
        document.csv_table = Some("findings");
        unfinished::add(&self.recording.unfinished, &mut document);
        self.add(findings, &mut document);
        document
    }

    pub fn add(&self, findings: &[Finding], document: &mut Document) {
        let mut offered = Vec::new();
        let mut offer = |compile: Compile, document: &mut Document| {
            let rerun = self.commands.rerun(compile);
            if !offered.contains(&rerun) {
                self.next_step.add(&rerun, &self.times.chosen.root().shorten(compile.file), document);
                offered.push(rerun);
            }
        };
        if let Some(stopped) = self.recording.unfinished.first() {
            let compile = Compile { file: &stopped.file, process: None, pid: Some(stopped.pid) };
            if let (Some(grower), Some(symbol), true) =
                (&stopped.grower, &stopped.symbol, stopped.has_grown())
            {
                let compiler = self.commands.host(compile).map_or(CompilerKind::Clang, CompilerKind::of_host);
                let remedies =
                    remedies::for_growth(grower, symbol, compiler, self.commands.command_line(compile));
                if let Some(text) = self.advice(&remedies, compiler) {
                    document.say(text);
                }
            }
            offer(compile, document);
        }
        let build = BuildSentences::new(self.times, self.rankings, self.commands);
        let texts: Vec<Vec<String>> =
            findings.iter().map(|finding| self.sentences(finding, &build)).collect();
        for (finding, paragraphs) in findings.iter().zip(&texts) {
            paragraphs.iter().for_each(|paragraph| document.say(paragraph));
            if !finding.is_spread() {
                finding.compile(self.rankings).into_iter().for_each(|compile| offer(compile, document));
            }
        }
        if findings.is_empty() && self.recording.unfinished.is_empty() {
            document.say(self.nothing_stands_out(&build));
        }
        if self.recording.modules > 0 && !self.recording.has(Statistic::Functions) {
            document.say(format!(
                "These logs say nothing of functions: {}.",
                how_to_record(Statistic::Functions)
            ));
        }
        document.add(table(&findings.iter().zip(texts).collect::<Vec<_>>(), &build));
    }

    fn advice(&self, remedies: &[&Remedy], compiler: CompilerKind) -> Option<String> {
        let mut text = untried(remedies, compiler)?;
        let any_for = |facts: &[Fact]| remedies.iter().any(|remedy| remedy.applies(facts));
        if any_for(&[Fact::DebugInformation]) {
            text += " Debug records cost time, and are in no count.";
        }
        if any_for(&[Fact::ForcedInlining, Fact::Pass("Inliner"), Fact::Own])
            && self.recording.has(Statistic::Origins)
        {
            text += " `passtat histogram --inlined` ranks the callees.";
        }
        Some(text)
    }

    fn sentences(&self, finding: &Finding, build: &BuildSentences) -> Vec<String> {
        match finding {
            Finding::Build(finding) => build.of(finding),
            Finding::Function { suspect, slowest, cause, file_time_ns } => {
                let opening = format!(
                    "{} in {} took {}{}.",
                    symbols::demangled(&suspect.symbol),
                    self.times.chosen.root().shorten(&suspect.file),
                    with_share(self.times, suspect.time.cpu),
                    if suspect.is_in_lto { " in link-time optimization" } else { "" }
                );
                let command =
                    finding.compile(self.rankings).and_then(|compile| self.commands.command_line(compile));
                let compiler = suspect.host.map_or(CompilerKind::Clang, CompilerKind::of_host);
                let remedies = remedies::for_function(suspect, cause, compiler, command);
                let has_stacks = !self.recording.stack_files.is_empty();
                let mut paragraphs = explain_function::paragraphs(
                    opening,
                    suspect,
                    *slowest,
                    cause,
                    *file_time_ns,
                    has_stacks,
                );
                paragraphs.extend(self.advice(&remedies, compiler));
                paragraphs
            }
            Finding::Generic { generic, file } => vec![
                format!(
                    "{} of {} took {} together: {} of the passes' time on {}.",
                    counted(generic.instances, "instance"),
                    generic.name,
                    with_share(self.times, generic.time.cpu),
                    percent_of(generic.time.cpu, file.total.totals.time().cpu),
                    file.name
                ),
                untried(&remedies::for_generic(&generic.name), CompilerKind::Other).unwrap_or_default(),
            ],
            Finding::Undivided(undivided) => vec![undivided_note(undivided.cpu)],
            Finding::Pass { name, time } => vec![format!(
                "{name} took {}, and no one function accounts for it. `passtat report --pass {}` shows where.",
                with_share(self.times, time.cpu),
                (self.next_step.quoted)(name)
            )],
            Finding::Outside { file, host, time: outside, file_time_ns } => {
                let (path, file) = (&file.path, &file.name);
                let place = if outside.cpu == *file_time_ns {
                    format!(", in {file}")
                } else {
                    format!(", most of all in {file} ({})", time(*file_time_ns))
                };
                let front_ends = &self.times.front_ends;
                if front_ends.compiles > 0 && host.is_none_or(|host| host.kind == HostKind::Driver) {
                    let (outside, phases) =
                        (with_share(self.times, outside.cpu), list_phases(&front_ends.phases));
                    return vec![format!(
                        "{outside} went outside LLVM's passes{place}. In clang's front end: {phases}."
                    )];
                }
                let work = host.map_or("the program's own work", |host| host.other_work);
                let advice = if host.is_some_and(|host| host.kind == HostKind::Rust) {
                    let advice = build.for_a_slow_step(Some(path), CompilerKind::Rustc);
                    format!("{advice} `passtat report --by step` splits each crate.")
                } else {
                    let tool = host.map_or("Try a profiler, such as perf.", |host| host.other_work_advice);
                    format!("{tool} (This advice was not tried.)")
                };
                let caveat = match self.recording.has(Statistic::Backend) {
                    true => String::new(),
                    false => format!(
                        " The back end counts as outside here: {}.",
                        how_to_record(Statistic::Backend)
                    ),
                };
                let (outside, passes) =
                    (with_share(self.times, outside.cpu), time(self.times.total.time().cpu));
                vec![
                    format!(
                        "{outside} went outside LLVM's passes{place}. All passes together took {passes}, so look in {work}.{caveat}"
                    ),
                    advice,
                ]
            }
        }
    }

    fn nothing_stands_out(&self, build: &BuildSentences) -> String {
        let Rankings { passes, functions, .. } = self.rankings;
        let watched = self.times.steps.iter().filter(|step| step.was_watched).map(|step| step.time.cpu);
        let all_ns = self.times.whole().cpu + watched.sum::<Sum>();
        let mut text = format!("Nothing stands out in the {} of this build.", time(all_ns));
        text.extend(build.costliest_step());
        if let Some(pass) = passes.iter().find(|pass| pass.name != UNDIVIDED) {
            text += &format!(
                " The slowest pass, {}, took {}.",
                pass.name,
                with_share(self.times, pass.work.time.cpu)
            );
        }
        if let Some(function) = functions.first() {
            text += &format!(
                " The slowest function, {}, took {}.",
                function.name,
                with_share(self.times, function.totals().time().cpu)
            );
        }
        text
    }
}

fn table(rows: &[(&Finding, Vec<String>)], build: &BuildSentences) -> Table {
    fn parts<'a>(
        finding: &'a Finding,
    ) -> Option<(&'a Suspect, Option<&'a PassOnFunction>, Option<&'a PassOnFunction>)> {
        let Finding::Function { suspect, slowest, cause, .. } = finding else { return None };
        Some((suspect, *slowest, cause.grower()))
    }
    Table::of("findings", "", rows, usize::MAX)
        .data("kind", |row| match row.0 {
            Finding::Function { cause: Cause::Growth(_), .. } => "growth",
            Finding::Function { cause: Cause::SlowPass { .. }, .. } | Finding::Pass { .. } => "slow_pass",
            Finding::Function { cause: Cause::Large, .. } => "large",
            Finding::Function { .. } => "ordinary",
            Finding::Generic { .. } => "generic",
            Finding::Outside { .. } => "outside",
            Finding::Undivided(_) => "undivided",
            Finding::Build(finding) => build.subject(finding).0,
        })
        .time("time_ns", "", |row| row.0.time())
        .data("path", |row| match row.0 {
            Finding::Generic { file, .. } => Some(&file.path),
            other => Some(&parts(other)?.0.file),
        })
        .data("function", |row| match row.0 {
            Finding::Generic { generic, .. } => Some(generic.name.clone()),
            other => Some(symbols::demangled(&parts(other)?.0.symbol)),
        })
        .data("symbol", |row| Some(&parts(row.0)?.0.symbol))
        .data("name", |row| match row.0 {
            Finding::Pass { name, .. } => Some((*name).to_owned()),
            Finding::Build(finding) => build.subject(finding).1,
            other => Some(parts(other)?.1?.name.clone()),
        })
        .data("cause", |row| Some(&parts(row.0)?.2?.name))
        .data("instructions_before", |row| Some(parts(row.0)?.2?.before))
        .data("instructions_after", |row| Some(parts(row.0)?.2?.after))
        .data("text", |row| row.1.join(" "))
        .data("location", |row| if let Finding::Build(it) = row.0 { build.subject(it).2 } else { None })
        .done()
}
