//! `passtat explain`'s sentences on the front end and the steps. None of this advice was tried.

use super::frontend::FrontEndView;
use super::remedies::untried;
use super::steps::StepNames;
use super::with_share;
use crate::advice::build::BuildFinding;
use crate::advice::commands::{Commands, Compile};
use crate::advice::remedies::{self, CompilerKind, Fact};
use crate::query::frontend::Location;
use crate::query::frontend::headers::HeaderRow;
use crate::query::frontend::templates::NamedRow;
use crate::query::time::rankings::Rankings;
use crate::query::time::totals::Times;
use crate::render::units::{counted, percent_of, time};

fn advice(facts: &[Fact], compiler: CompilerKind) -> String {
    untried(&remedies::select(facts, compiler, &[]), compiler).unwrap_or_default()
}

pub struct BuildSentences<'a> {
    times: &'a Times,
    commands: &'a Commands,
    front_end: FrontEndView<'a>,
    steps: StepNames,
}

impl<'a> BuildSentences<'a> {
    pub fn new(times: &'a Times, rankings: &'a Rankings, commands: &'a Commands) -> Self {
        Self {
            times,
            commands,
            front_end: FrontEndView::new(times, rankings),
            steps: StepNames::of(&times.steps),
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
        let is_one_line = 10 * row.location_cpu_ns >= 9 * row.figures.cpu_ns;
        let place = self.at(if is_one_line { ", asked for at " } else { ", such as at " }, &row.location);
        format!("{} ({}{place})", row.name, time(row.figures.cpu_ns))
    }

    pub fn for_a_slow_step(&self, file: Option<&str>, compiler: CompilerKind) -> String {
        let is_own = file.is_none_or(|file| self.commands.is_own(Compile { file, process: None, pid: None }));
        advice(&[Fact::SlowStep, remedies::owner(is_own)], compiler)
    }

    pub fn of(&self, finding: &BuildFinding) -> Vec<String> {
        let listed = |which: &str, names: Vec<String>| match &names[..] {
            [] => "No one of them stands out.".to_owned(),
            _ => format!("The costliest{which}: {}.", names.join("; ")),
        };
        match finding {
            BuildFinding::Headers { time_ns, costliest, precompiled } => {
                let names = listed(
                    ", each with what it includes",
                    costliest.iter().map(|row| self.header(row)).collect(),
                );
                let advice = match precompiled {
                    Some(advice) => format!(
                        "{} That is an estimate, and was not tried. In CMake, name them in target_precompile_headers.",
                        self.front_end.precompiled(advice, usize::MAX)
                    ),
                    None => advice(&[Fact::Headers], CompilerKind::Clang),
                };
                vec![
                    format!("Reading headers took {}. {names}", with_share(self.times, *time_ns)),
                    format!("{advice} `passtat report --by header` ranks all headers."),
                ]
            }
            BuildFinding::Templates { time_ns, costliest } => vec![
                format!(
                    "Instantiating templates took {}. {}",
                    with_share(self.times, *time_ns),
                    listed(
                        " that no other template asked for",
                        costliest.iter().map(|row| self.template(row)).collect()
                    )
                ),
                format!(
                    "{} `passtat report --by template` has them all.",
                    advice(&[Fact::Templates], CompilerKind::Clang)
                ),
            ],
            BuildFinding::Declaration(row) => vec![
                format!(
                    "{}{} took {} to parse, check or evaluate.",
                    row.name,
                    self.at(" at ", &row.location),
                    with_share(self.times, row.figures.cpu_ns)
                ),
                advice(&[Fact::Declaration], CompilerKind::Clang),
            ],
            BuildFinding::Alone(step) if 2 * step.lto.time_ns >= step.time.cpu.max(1) => vec![format!(
                "For {} the build waited for {} ({}) alone, and {} of its processor time was link-time optimization. \
                 {}",
                time(step.alone_ns),
                self.steps.for_people(step),
                step.tool,
                percent_of(step.lto.time_ns, step.time.cpu),
                advice(
                    if step.lto.is_full { &[Fact::Lto, Fact::FullLto] } else { &[Fact::Lto] },
                    CompilerKind::of_tool(&step.tool)
                )
            )],
            BuildFinding::Alone(step) => vec![format!(
                "For {} the build waited for {} ({}) alone, with no other step to run. {}",
                time(step.alone_ns),
                self.steps.for_people(step),
                step.tool,
                self.for_a_slow_step(step.file.as_deref(), CompilerKind::of_tool(&step.tool))
            )],
            BuildFinding::Tool { time: all, steps, costliest } => vec![format!(
                "{} took {} of processor time in {}, {} of it for {}. It has no plugin, so that is all there is to \
                 see of it: `passtat report --by step`.",
                costliest.tool,
                time(all.cpu),
                counted(*steps, "step"),
                time(costliest.time.cpu),
                self.steps.for_people(costliest)
            )],
            BuildFinding::Serial(load) => {
                let tools = Vec::from_iter(self.times.steps.iter().map(|step| &*step.tool));
                vec![format!(
                    "The build ran one step at a time, on a machine with {} processors. {}",
                    load.processors,
                    untried(&remedies::for_serial(&tools), CompilerKind::Other).unwrap_or_default()
                )]
            }
        }
    }

    /// `None` unless there are several.
    pub fn costliest_step(&self) -> Option<String> {
        let steps = || self.times.steps.iter().filter(|step| !step.was_watched);
        let step = steps().max_by_key(|step| step.time.cpu).filter(|_| steps().nth(1).is_some())?;
        let (name, took) = (self.steps.for_people(step), with_share(self.times, step.time.cpu));
        Some(format!(" The costliest compile, {name}, took {took}."))
    }

    /// The finding's `kind`, `name` and `location`, for programs.
    pub fn subject(&self, finding: &BuildFinding) -> (&'static str, Option<String>, Option<String>) {
        let shown = |at: &Option<Location>| at.as_ref().map(|at| self.front_end.location(at));
        let named = |kind, row: Option<&NamedRow>| {
            (kind, row.map(|row| row.name.clone()), row.and_then(|row| shown(&row.location)))
        };
        match finding {
            BuildFinding::Headers { costliest, .. } => {
                let first = costliest.first();
                ("headers", first.map(|row| row.path.clone()), first.and_then(|row| shown(&row.included_at)))
            }
            BuildFinding::Templates { costliest, .. } => named("templates", costliest.first().copied()),
            BuildFinding::Declaration(row) => named("declaration", Some(row)),
            BuildFinding::Alone(step) => ("alone", Some(self.steps.output(step)), None),
            BuildFinding::Tool { costliest, .. } => ("tool", Some(costliest.tool.clone()), None),
            BuildFinding::Serial(_) => ("serial", None, None),
        }
    }
}
