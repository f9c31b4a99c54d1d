//! `passtat explain`: findings as sentences.

use passtat::format::Statistic;
use passtat::format::names::UNDIVIDED;

use super::cards::card;
use super::explain_advice::NextStep;
use super::explain_sentences::Sentences;
use super::findings::{self, FindingRow};
use super::{reasons, with_share};
use crate::advice::commands::{Compile, LookUp};
use crate::advice::finding::{Finding, Subject};
use crate::advice::remedies::{self, CompilerKind};
use crate::advice::suspect::Cause;
use crate::model::costs::Sum;
use crate::model::front_end::Location;
use crate::model::read::recording::how_to_record;
use crate::model::unfinished::Fate;
use crate::query::rankings::Rankings;
use crate::render::document::{Block, Card, Document};
use crate::render::units::time;
use crate::thresholds::findings::MOST_OF_A_KIND;

pub struct Explanation<'a> {
    pub rankings: &'a Rankings<'a>,
    pub look_up: LookUp,
    pub next_step: NextStep<'a>,
}

impl Explanation<'_> {
    pub fn add(&self, findings: &[Finding<Subject>], document: &mut Document) {
        let (build, sentences) = (self.rankings.build, Sentences::new(self.rankings, self.next_step.quoted));
        let (recording, mut offered, mut rows) = (&build.recording, Vec::new(), Vec::new());
        let mut offer = |compile: Compile, crashed_in: Option<&str>, document: &mut Document| {
            let rerun = compile.rerun(build, self.look_up);
            if !offered.contains(&rerun) {
                self.next_step.add(&rerun, &build.root.shorten(compile.file), crashed_in, document);
                offered.push(rerun);
            }
        };
        if let Some(stopped) = recording.unfinished.first() {
            let compile = Compile { file: &stopped.file, process: None, pid: Some(stopped.pid) };
            if let (Some(grower), Some(symbol), true) =
                (&stopped.grower, &stopped.symbol, stopped.has_grown())
            {
                let step = compile.step(build);
                let compiler = step.map_or(CompilerKind::Clang, |step| CompilerKind::of_tool(&step.tool));
                let remedies =
                    remedies::for_growth(grower, symbol, compiler, step.map(|step| &*step.command));
                let advice = sentences.advice(&remedies, compiler);
                if !advice.is_empty() {
                    document.say(advice);
                }
            }
            // The verifier only finds what another pass broke.
            let culprit = if stopped.is_in_the_verifier() { &stopped.changer } else { &stopped.pass };
            offer(compile, culprit.as_deref().filter(|_| stopped.fate == Fate::Crashed), document);
        }
        for (finding, rank) in findings.iter().zip(1..) {
            let (detail, card) = (sentences.of(finding), card(finding, rank, &sentences));
            rows.push(FindingRow {
                time: finding.cost,
                saving_ns: finding.saving_ns(),
                text: detail.join(" "),
                ..row(&finding.subject, &sentences)
            });
            document.blocks.push(Block::Card(Card { detail, ..card }));
            if let Some(compile) = finding.compile() {
                offer(compile, None, document);
            }
        }
        if findings.iter().filter_map(Finding::saving_ns).count() > 1 {
            document.say("The savings are estimates. They overlap, so they don't add up.");
        }
        if findings.is_empty() && recording.unfinished.is_empty() {
            document.say(self.nothing_stands_out(&sentences));
        }
        if recording.modules > 0 && !recording.has(Statistic::Functions) {
            document.say(format!(
                "These logs say nothing of functions: {}.",
                how_to_record(Statistic::Functions)
            ));
        }
        let table = findings::with_subject(findings::table(&rows).time("time_ns", "", |row| row.time));
        let table =
            table.data("location", |row| row.location.as_ref()).data("saving_ns", |row| row.saving_ns);
        document.add(table.done());
    }

    /// Only the first few, and without their detail.
    pub fn add_briefly(&self, findings: &[Finding<Subject>], document: &mut Document) {
        let sentences = Sentences::new(self.rankings, self.next_step.quoted);
        if !findings.is_empty() {
            document.heading(
                "What would save the most? These estimates overlap: `passtat explain` has the detail.",
            );
        }
        for (finding, rank) in findings.iter().zip(1..=MOST_OF_A_KIND) {
            document.blocks.push(Block::Card(card(finding, rank, &sentences)));
        }
    }

    fn nothing_stands_out(&self, sentences: &Sentences) -> String {
        let Rankings { build, passes, .. } = self.rankings;
        let (watched, compiles): (Vec<_>, Vec<_>) = build.steps.iter().partition(|step| step.was_watched);
        let all_ns = build.total.time().cpu + watched.iter().map(|step| step.time.cpu).sum::<Sum>();
        let mut text = format!("Nothing stands out in the {} of this build.", time(all_ns));
        let mut add = |what: &str, name: &str, time_ns| {
            text += &format!(" The {what}, {name}, took {}.", with_share(build, time_ns))
        };
        if let (Some(step), 2..) = (compiles.iter().max_by_key(|step| step.time.cpu), compiles.len()) {
            add("costliest compile", &sentences.steps.for_people(step), step.time.cpu);
        }
        if let Some(pass) = passes.iter().find(|pass| pass.name != UNDIVIDED) {
            add("slowest pass", &pass.name, pass.total.work.time.cpu);
        }
        if let Some(function) = self.rankings.by_function().functions.first() {
            add("slowest function", &function.label, function.cost().time().cpu);
        }
        text
    }
}

fn row(subject: &Subject, sentences: &Sentences) -> FindingRow {
    let of_kind = |kind| FindingRow { kind, ..FindingRow::default() };
    let named = |kind, name: &str, location: &Option<Location>| {
        let location = location.as_ref().map(|at| sentences.front_end.location(at));
        FindingRow { name: Some(name.to_owned()), location, ..of_kind(kind) }
    };
    match subject {
        Subject::Setting(setting) => named("setting", &setting.change, &None),
        Subject::Reason { root: (reason, _), .. } => FindingRow {
            path: reasons::path(*reason).map(str::to_owned),
            name: reasons::name(*reason),
            cause: Some(reasons::word(*reason).to_owned()),
            ..of_kind("reason")
        },
        Subject::Linking { costliest, .. } => named("linking", &sentences.steps.output(costliest), &None),
        Subject::Function { suspect, cause, .. } => FindingRow {
            path: Some(suspect.history.module_unit().name().to_owned()),
            symbol: Some(suspect.symbol.clone()),
            name: suspect.slowest().map(|slowest| suspect.build.pass(slowest.pass)),
            cause: cause.grower().map(|grower| suspect.build.pass(grower.pass)),
            instructions: cause.grower().map(|grower| grower.instructions),
            ..of_kind(match cause {
                Cause::Growth(_) => "growth",
                Cause::SlowPass { .. } => "slow_pass",
                Cause::Large => "large",
                _ => "ordinary",
            })
        },
        Subject::Generic { name, file, .. } => FindingRow {
            path: Some(file.unit.name().to_owned()),
            function: Some(name.clone()),
            ..of_kind("generic")
        },
        Subject::Pass { name, .. } => named("slow_pass", name, &None),
        Subject::Outside { file, activity, .. } => FindingRow {
            path: Some(file.unit.name().to_owned()),
            cause: activity.map(|activity| activity.word().to_owned()),
            ..of_kind("outside")
        },
        Subject::Undivided => of_kind("undivided"),
        Subject::Headers { costliest, .. } => {
            costliest.first().map_or(of_kind("headers"), |row| named("headers", &row.path, &row.included_at))
        }
        Subject::Macro(row) => named("macro", row.name, &None),
        Subject::Templates { costliest, .. } => {
            costliest.first().map_or(of_kind("templates"), |row| named("templates", &row.name, &row.location))
        }
        Subject::Declaration(row) => named("declaration", &row.name, &row.location),
        Subject::Alone(step) => named("alone", &sentences.steps.output(step), &None),
        Subject::Tool { costliest, .. } => named("tool", &costliest.tool, &None),
        Subject::Serial { .. } => of_kind("serial"),
    }
}
