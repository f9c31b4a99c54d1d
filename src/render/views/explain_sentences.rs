//! `passtat explain`'s sentences on each kind of finding.

use passtat::format::Statistic;
use passtat::format::hosts::{Host, HostKind};

use super::frontend::FrontEndView;
use super::phases::{self, sentences};
use super::remedies::untried;
use super::steps::StepNames;
use super::{explain_function, reasons, undivided_note, with_share};
use crate::advice::finding::{Finding, Subject};
use crate::advice::remedies::{CompilerKind, Fact, Remedy};
use crate::advice::settings::Edit;
use crate::model::activities::Activity;
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::front_end::Location;
use crate::model::front_end::headers::HeaderRow;
use crate::model::front_end::instances::InstanceRow;
use crate::model::front_end::templates::NamedRow;
use crate::model::read::recording::how_to_record;
use crate::query::phases::{crates_of, of_crates, of_the_front_ends};
use crate::query::rankings::{FileRow, Rankings};
use crate::render::units::{counted, percent_of, time};
use crate::thresholds::NEARLY_ALL;

pub struct Sentences<'a> {
    pub build: &'a Build,
    pub front_end: FrontEndView<'a>,
    pub steps: StepNames,
    /// Makes one word for the shell.
    quoted: fn(&str) -> String,
}

impl<'a> Sentences<'a> {
    pub fn new(rankings: &'a Rankings, quoted: fn(&str) -> String) -> Self {
        let build = rankings.build;
        Self { build, front_end: FrontEndView::new(rankings), steps: StepNames::of(&build.steps), quoted }
    }

    /// Its paragraphs.
    pub fn of(&self, Finding { subject, cost, remedies, compiler }: &Finding<Subject>) -> Vec<String> {
        let (took, advice) = (with_share(self.build, cost.cpu), self.advice(remedies, *compiler));
        let mut paragraphs = match subject {
            Subject::Setting(setting) => vec![format!(
                "{} It gives up {}. Untried: `passtat tune -- COMMAND` measures it and other changes, and makes a patch.",
                match setting.edit {
                    Edit::Unity =>
                        "The sources of a batch read their headers and make their instances only once.",
                    _ => "rustc and the linker then have less to do.",
                },
                setting.gives_up
            )],
            Subject::Reason { root, project } => {
                vec![format!("{} {advice}", reasons::sentence(root, project))]
            }
            Subject::Linking { links, costliest, all_ns } => vec![format!(
                "Linking took {} of the rebuild's {}, {}{}. {advice}",
                time(cost.cpu),
                time(*all_ns),
                if *links > 1 {
                    format!("in {}, most of all for ", counted(*links, "step"))
                } else {
                    "for ".to_owned()
                },
                self.steps.for_people(costliest)
            )],
            Subject::Function { suspect, cause, file_time_ns } => {
                [explain_function::paragraphs(suspect, cause, *file_time_ns), vec![advice]].concat()
            }
            Subject::Generic { name, instances, file } => {
                let (instances, part) =
                    (counted(*instances, "instance"), percent_of(cost.cpu, file.cost.in_passes().cpu));
                vec![
                    format!(
                        "{instances} of {name} took {took} together: {part} of the passes' time on {}.",
                        file.name
                    ),
                    advice,
                ]
            }
            Subject::Undivided => vec![undivided_note(cost.cpu)],
            Subject::Pass { name, .. } => vec![format!(
                "{name} took {took}, and no one function accounts for it. `passtat report --pass {}` shows where.",
                (self.quoted)(name)
            )],
            Subject::Outside { file, host, activity } => {
                self.outside(file, *host, *activity, cost.cpu, advice)
            }
            Subject::Macro(row) => {
                let waited = match row.cost.wait_ns {
                    0 => String::new(),
                    wait_ns => format!(", and waited for {}", time(wait_ns)),
                };
                let place =
                    row.most_in.map_or(String::new(), |unit| format!(", most of all in {}", unit.name()));
                vec![format!("The procedural macro {} took {took}{waited}{place}.", row.name), advice]
            }
            Subject::Headers { costliest, precompiled } => {
                let names =
                    listed(", each with what it includes", costliest.iter().map(|row| self.header(row)));
                let advice = precompiled.as_ref().map_or(advice, |precompiled| {
                    let saving = self.front_end.precompiled(precompiled, usize::MAX);
                    format!("{saving} That is an estimate, and was not tried. In CMake, name them in target_precompile_headers, or let `passtat tune` do it.")
                });
                vec![
                    format!("Reading headers took {took}. {names}"),
                    format!("{advice} `passtat report --by header` ranks all headers."),
                ]
            }
            Subject::Templates { costliest, repeated } => {
                let names = listed(
                    " that no other template asked for",
                    costliest.iter().map(|row| self.template(row)),
                );
                let mut paragraphs = vec![format!("Instantiating templates took {took}. {names}")];
                paragraphs.extend(repeated.iter().map(|row| extern_template(row)));
                paragraphs.push(format!("{advice} `passtat report --by template` has them all."));
                paragraphs
            }
            Subject::Declaration(row) => {
                vec![
                    format!(
                        "{}{} took {took} to parse, check or evaluate{}.",
                        row.name,
                        self.at(" at ", &row.location),
                        row.statement.map_or(String::new(), |line| format!(", most of it on line {line}"))
                    ),
                    advice,
                ]
            }
            Subject::Alone(step) => {
                let rest = match step.is_mostly_lto() {
                    true => format!(
                        "and {} of its processor time was link-time optimization",
                        percent_of(step.lto.time_ns, cost.cpu)
                    ),
                    false => "with no other step to run".to_owned(),
                };
                let (alone, name) = (time(step.alone_ns), self.steps.for_people(step));
                vec![format!(
                    "For {alone} the build waited for {name} ({}) alone, {rest}. {advice}",
                    step.tool
                )]
            }
            Subject::Tool { steps, costliest } => vec![format!(
                "{} took {} of processor time in {}, {} of it for {}. It has no plugin, so that is all there is to \
                 see of it: `passtat report --by step`.",
                costliest.tool,
                time(cost.cpu),
                counted(*steps, "step"),
                time(costliest.time.cpu),
                self.steps.for_people(costliest)
            )],
            Subject::Serial { processors } => {
                vec![format!(
                    "The build ran one step at a time, on a machine with {processors} processors. {advice}"
                )]
            }
        };
        paragraphs.iter_mut().for_each(|paragraph| paragraph.truncate(paragraph.trim_end().len()));
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        paragraphs
    }

    /// Empty if there is none.
    pub fn advice(&self, remedies: &[&Remedy], compiler: CompilerKind) -> String {
        let Some(mut text) = untried(remedies, compiler) else { return String::new() };
        let any_for = |facts: &[Fact]| remedies.iter().any(|remedy| remedy.applies(facts));
        if any_for(&[Fact::DebugInformation]) {
            text += " Debug records cost time, and are in no count.";
        }
        if any_for(&[Fact::ForcedInlining, Fact::Pass("Inliner"), Fact::Own])
            && self.build.recording.has(Statistic::Origins)
        {
            text += " `passtat histogram --inlined` ranks the callees.";
        }
        text
    }

    fn outside(
        &self,
        file: &FileRow,
        host: Option<&Host>,
        activity: Option<Activity>,
        time_ns: Sum,
        advice: String,
    ) -> Vec<String> {
        let (Build { front_ends, recording, total, .. }, in_the_file_ns) =
            (self.build, file.cost.outside.time.cpu);
        let place = match in_the_file_ns == time_ns {
            true => format!("in {}", file.name),
            false => format!("most of all in {} ({})", file.name, time(in_the_file_ns)),
        };
        let opening = format!("{} went outside LLVM's passes, {place}.", with_share(self.build, time_ns));
        if front_ends.compiles > 0 && host.is_none_or(|host| host.kind == HostKind::Driver) {
            let of_clang =
                of_the_front_ends(self.build).into_iter().filter(|row| row.compiler == Some("clang"));
            return vec![format!("{opening} {}", sentences(of_clang.collect()).concat())];
        }
        let of_the_crate = of_crates(crates_of(self.build, file.unit));
        if !of_the_crate.is_empty() {
            let leader = match activity {
                Some(activity) => format!("Most of that is {}.", activity.phrase()),
                None => {
                    "No one kind of work leads, though one item or the code of derives still may.".to_owned()
                }
            };
            return vec![
                format!("{opening} The longest phases there: {}. {leader}", phases::listed(&of_the_crate)),
                advice,
            ];
        }
        let work = host.map_or("the program's own work", |host| host.other_work);
        let mut first =
            format!("{opening} All passes together took {}, so look in {work}.", time(total.in_passes().cpu));
        if recording.modules > 0 && !recording.has(Statistic::Backend) {
            first += &format!(" The back end counts as outside here: {}.", how_to_record(Statistic::Backend));
        }
        let tool = host.map_or("Try a profiler, such as perf.", |host| host.other_work_advice);
        match advice.is_empty() {
            true => vec![first, format!("{tool} (This advice was not tried.)")],
            false => vec![first, format!("{advice} `passtat report --by step` splits each crate.")],
        }
    }

    fn at(&self, words: &str, location: &Option<Location>) -> String {
        location.as_ref().map_or(String::new(), |at| format!("{words}{}", self.front_end.location(at)))
    }

    fn header(&self, row: &HeaderRow) -> String {
        let (name, compiles) = (self.front_end.header(row), row.figures.compiles);
        let place = self.at(if compiles > 1 { ", such as at " } else { ", included at " }, &row.included_at);
        format!("{name} ({} in {}{place})", time(row.figures.cpu_ns), counted(compiles, "compile"))
    }

    fn template(&self, row: &NamedRow) -> String {
        let line = row.location.as_ref().map_or(String::new(), |at| {
            let at = self.front_end.location(at);
            if row.location_cpu_ns >= NEARLY_ALL.of(row.figures.cpu_ns) {
                format!(", asked for at {at}")
            } else {
                format!(
                    ", at several lines, of which {at} asks for {}",
                    time(row.location_cpu_ns.min(row.figures.outermost_cpu_ns))
                )
            }
        });
        let instances = match row.figures.instances {
            0 => String::new(),
            instances => format!(" in {}", counted(instances, "instance")),
        };
        format!("{} ({}{instances}{line})", row.name, time(row.figures.outermost_cpu_ns))
    }
}

fn extern_template(row: &InstanceRow) -> String {
    let declaration = row.declaration.as_deref().unwrap_or_default();
    format!(
        "{} compiles make the same instance. To save about {} (untried), write `extern template {declaration};` in a \
         header that they include, and the same without `extern` in one source.",
        row.compiles,
        time(row.saving_ns())
    )
}

fn listed(which: &str, names: impl Iterator<Item = String>) -> String {
    match Vec::from_iter(names).join("; ") {
        names if names.is_empty() => "No one of them stands out.".to_owned(),
        names => format!("The costliest{which}: {names}."),
    }
}
