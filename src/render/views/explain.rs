//! `passtat explain`: findings as sentences.

use passtat::format::hosts::HostKind;
use passtat::format::names::UNDIVIDED;
use passtat::format::{Stage, Statistic};

use super::explain_build::BuildSentences;
use super::frontend::list_phases;
use super::{FEW_SAMPLES, undivided_note, unfinished};
use crate::analysis::Sum;
use crate::analysis::diagnosis::causes::{Cause, Finding, PassOnFunction, Suspect};
use crate::analysis::time::rankings::Rankings;
use crate::analysis::time::totals::{Times, how_to_record};
use crate::logs::recording::Recording;
use crate::logs::symbols;
use crate::logs::unfinished::{Fate, Pattern};
use crate::render::document::{Block, Document, Table};
use crate::render::units::{changes, count, counted, fine_time, number, percent_of, time};

pub struct Explanation<'a> {
    pub recording: &'a Recording,
    pub times: &'a Times,
    pub rankings: &'a Rankings,
    /// Makes one word for the shell.
    pub quoted: fn(&str) -> String,
}

impl Explanation<'_> {
    pub fn document(&self, findings: &[Finding]) -> Document {
        let mut document = Document::new("passtat explain");
        document.csv_table = Some("findings");
        unfinished::add(&self.recording.unfinished, &mut document);
        for compile in self.recording.unfinished.iter().take(1) {
            if let Some(grower) = compile.grower.as_ref().filter(|_| compile.has_grown()) {
                document.say(advice(grower, false));
            }
            if let (Some(pass), Some(symbol), true) = (
                &compile.pass,
                &compile.symbol,
                compile.pattern() == Pattern::Stuck || compile.fate == Fate::Crashed,
            ) {
                self.add_command(pass, symbol, &compile.file, &mut document);
            }
        }
        let build = BuildSentences::new(self.times, self.rankings);
        let texts: Vec<Vec<String>> =
            findings.iter().map(|finding| self.sentences(finding, &build)).collect();
        for (finding, paragraphs) in findings.iter().zip(&texts) {
            paragraphs.iter().for_each(|paragraph| document.say(paragraph));
            if let Finding::Function {
                suspect,
                slowest: Some(slowest),
                cause: Cause::Growth(_) | Cause::SlowPass { .. },
            } = finding
            {
                self.add_command(&slowest.name, &suspect.symbol, &self.file_of(suspect), &mut document);
            }
        }
        if findings.is_empty() && self.recording.modules + self.recording.steps > 0 {
            document.say(self.nothing_stands_out());
        }
        if self.recording.modules > 0 && !self.recording.has(Statistic::Functions) {
            document.say(format!(
                "These logs say nothing of functions: {}.",
                how_to_record(Statistic::Functions)
            ));
        }
        document.add(table(&findings.iter().zip(texts).collect::<Vec<_>>(), &build));
        document
    }

    fn with_share(&self, time_ns: Sum) -> String {
        format!("{} ({} of the time)", time(time_ns), percent_of(time_ns, self.times.whole().cpu))
    }

    fn file_of(&self, suspect: &Suspect) -> String {
        self.times.chosen.root().shorten(&suspect.file)
    }

    fn add_command(&self, pass: &str, symbol: &str, file: &str, document: &mut Document) {
        document.say(format!(
            "To get the IR and the command for a bug report, with COMMAND as what compiles {file}:"
        ));
        let (pass, symbol) = ((self.quoted)(pass), (self.quoted)(symbol));
        document.blocks.push(Block::Command(format!(
            "passtat reproduce --pass {pass} --function {symbol} -o repro -- COMMAND"
        )));
    }

    fn sentences(&self, finding: &Finding, build: &BuildSentences) -> Vec<String> {
        match finding {
            Finding::Build(finding) => build.of(finding),
            Finding::Function { suspect, slowest, cause } => self.of_function(suspect, *slowest, cause),
            Finding::Undivided(undivided) => vec![undivided_note(undivided.cpu)],
            Finding::Pass { name, time } => vec![format!(
                "{name} took {}, and no one function accounts for it. `passtat report --pass {}` shows where.",
                self.with_share(time.cpu),
                (self.quoted)(name)
            )],
            Finding::Outside { file, host, time: outside, file_time_ns } => {
                let place = if outside.cpu == *file_time_ns {
                    format!(", in {file}")
                } else {
                    format!(", most of all in {file} ({})", time(*file_time_ns))
                };
                let front_ends = &self.times.front_ends;
                if front_ends.compiles > 0 && host.is_none_or(|host| host.kind == HostKind::Driver) {
                    let (outside, phases) = (self.with_share(outside.cpu), list_phases(&front_ends.phases));
                    return vec![format!(
                        "{outside} went outside LLVM's passes{place}. In clang's front end: {phases}."
                    )];
                }
                let work = host.map_or("the program's own work", |host| host.other_work);
                let tool = host.map_or("Try a profiler, such as perf.", |host| host.other_work_advice);
                let caveat = match self.recording.has(Statistic::Backend) {
                    true => String::new(),
                    false => format!(
                        " The back end counts as outside here: {}.",
                        how_to_record(Statistic::Backend)
                    ),
                };
                let (outside, passes) = (self.with_share(outside.cpu), time(self.times.total.time().cpu));
                vec![
                    format!(
                        "{outside} went outside LLVM's passes{place}. All passes together took {passes}, so look in {work}.{caveat}"
                    ),
                    tool.to_owned(),
                ]
            }
        }
    }

    fn of_function(&self, suspect: &Suspect, slowest: Option<&PassOnFunction>, cause: &Cause) -> Vec<String> {
        let function = symbols::demangled(&suspect.symbol);
        let mut first =
            format!("{function} in {} took {}.", self.file_of(suspect), self.with_share(suspect.time.cpu));
        let Some(slowest) = slowest else { return vec![first] };
        let (name, stage) =
            (&slowest.name, if slowest.stage == Stage::Backend { "the back end's " } else { "" });
        let caveat = slowest.samples.filter(|&samples| Sum::from(samples) < FEW_SAMPLES);
        let caveat =
            caveat.map_or(String::new(), |samples| format!(", by only {}", counted(samples, "sample")));
        first += &format!(" Its slowest pass was {stage}{name}, with {}{caveat}.", time(slowest.time_ns));
        let size = count(slowest.before);
        match cause {
            Cause::Growth(grower) => {
                let role = if grower.name == *name {
                    "It made its own work:".to_owned()
                } else {
                    "That pass is a victim. The cause is earlier:".to_owned()
                };
                let mut growth = format!(
                    "{role} {} grew {function} from {} to {} instructions",
                    grower.name,
                    count(grower.before),
                    count(grower.after)
                );
                if grower.delta > grower.after - grower.before {
                    growth += &format!(
                        " in one run, and by {} over {}",
                        count(grower.delta),
                        counted(grower.runs, "run")
                    );
                }
                if !grower.opcodes.is_empty() {
                    growth += &format!(" ({})", changes(&grower.opcodes, 4));
                }
                vec![first, growth + ".", advice(&grower.name, suspect.is_rust)]
            }
            Cause::SlowPass { here, elsewhere } => {
                let beside = match elsewhere {
                    Some(elsewhere) if *elsewhere > 0.0 => format!(
                        "{} times its {} elsewhere in the build",
                        number(here / elsewhere),
                        fine_time(*elsewhere)
                    ),
                    _ => format!(
                        "and all other passes together {} for the whole function",
                        time(suspect.time.cpu - slowest.time_ns)
                    ),
                };
                let spare = if suspect.is_rust {
                    "a lower opt-level for its crate"
                } else {
                    "__attribute__((optnone)) on it"
                };
                vec![
                    first,
                    format!(
                        "The pass is slow on its own: nothing had grown the function much. It took {} for each of {size} instructions, {beside}.",
                        fine_time(*here)
                    ),
                    format!(
                        "That is worth a report to LLVM. Until then, split the function, or try {spare}."
                    ),
                ]
            }
            Cause::Size => vec![
                first
                    + &format!(
                        " Nothing stands out: it came in with {} instructions, no pass grew it much, and none was slow for its size.",
                        count(suspect.initial)
                    ),
            ],
        }
    }

    fn nothing_stands_out(&self) -> String {
        let Rankings { passes, functions, .. } = self.rankings;
        let watched = self.times.steps.iter().filter(|step| step.was_watched).map(|step| step.time.cpu);
        let all_ns = self.times.whole().cpu + watched.sum::<Sum>();
        let mut text = format!("Nothing stands out in the {} of this build.", time(all_ns));
        if let Some(pass) = passes.iter().find(|pass| pass.name != UNDIVIDED) {
            text +=
                &format!(" The slowest pass, {}, took {}.", pass.name, self.with_share(pass.work.time.cpu));
        }
        if let Some(function) = functions.first() {
            text += &format!(
                " The slowest function, {}, took {}.",
                function.name,
                self.with_share(function.totals.time().cpu)
            );
        }
        text
    }
}

/// The records found the pass. Its name only picks the switch that governs it.
fn advice(grower: &str, is_rust: bool) -> String {
    let remedies = [
        (
            "Unroll",
            "Remove the loop's unroll pragma or give it a small count; with no pragma, try -fno-unroll-loops.",
            "Hide the loop's bounds from the optimizer, or try opt-level=s for the crate.",
        ),
        (
            "AlwaysInliner",
            "Take always_inline off the largest of its callees.",
            "Take #[inline(always)] off the largest of its callees.",
        ),
        (
            "Inliner",
            "Mark its largest callees noinline, and look for always_inline or flatten.",
            "Mark its largest callees #[inline(never)].",
        ),
        (
            "Unswitch",
            "Test fewer unchanging conditions inside the loop, or build the file with -O2, which copies no loops for them.",
            "Test fewer unchanging conditions inside the loop, or try opt-level=2.",
        ),
        (
            "Vectorize",
            "Turn that off for the loop with #pragma clang loop vectorize(disable), or try -fno-slp-vectorize.",
            "Try -Cno-vectorize-loops or -Cno-vectorize-slp.",
        ),
    ];
    let Some(&(word, in_c, in_rust)) = remedies.iter().find(|(word, ..)| grower.contains(word)) else {
        return format!("Split the function, so that {grower} has less to multiply.");
    };
    let callees = if word.contains("Inliner") { " `passtat histogram --inlined` ranks them." } else { "" };
    format!("{}{callees}", if is_rust { in_rust } else { in_c })
}

fn table(rows: &[(&Finding, Vec<String>)], build: &BuildSentences) -> Table {
    fn parts<'a>(
        finding: &'a Finding,
    ) -> Option<(&'a Suspect, Option<&'a PassOnFunction>, Option<&'a PassOnFunction>)> {
        let Finding::Function { suspect, slowest, cause } = finding else { return None };
        Some((suspect, *slowest, if let Cause::Growth(grower) = cause { Some(grower) } else { None }))
    }
    Table::of("findings", "", rows, usize::MAX)
        .data("kind", |row| match row.0 {
            Finding::Function { cause: Cause::Growth(_), .. } => "growth",
            Finding::Function { cause: Cause::SlowPass { .. }, .. } | Finding::Pass { .. } => "slow_pass",
            Finding::Function { .. } => "ordinary",
            Finding::Outside { .. } => "outside",
            Finding::Undivided(_) => "undivided",
            Finding::Build(finding) => build.subject(finding).0,
        })
        .time("time_ns", "", |row| row.0.time())
        .data("path", |row| Some(&parts(row.0)?.0.file))
        .data("function", |row| Some(symbols::demangled(&parts(row.0)?.0.symbol)))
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
        .data_at_the_end(
            "location",
            |row| if let Finding::Build(it) = row.0 { build.subject(it).2 } else { None },
        )
        .done()
}
