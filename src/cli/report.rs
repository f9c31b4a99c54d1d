//! `passtat report`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use clap::builder::PossibleValue;
use passtat::format::Statistic;

use super::input::{self, Places, Scope};
use super::output::{FormatName, Output, Warnings, to_file};
use super::{explain, graph, page};
use crate::model::build::Build;
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::model::read::recording::how_to_record;
use crate::model::stacks::Stacks;
use crate::query::graph::jobs::Graph;
use crate::query::rankings::{Listing, PassOrder, Rankings};
use crate::query::sizes::Sizes;
use crate::render::document::Document;
use crate::render::views::graph::Question;
use crate::render::views::report::Report;
use crate::render::views::sections::Section;
use crate::render::views::{pipeline, provenance, stacks};

const ROWS_WITH_BY: usize = 20;

/// Say where the time went
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat report                                 one screen about ./passtat-out
  passtat report --by header --top 30
  passtat report --by function --sort size       the templates and generics with the most IR
  passtat report --by phase --file app           where rustc's own time goes, for one crate
  passtat report --by step                       every program
  passtat report --by reason                     why a rebuild ran
  passtat report --by edit                       the files that are dearest to edit
  passtat report --pass InstCombine --by file    where one pass spends its time
  passtat report shard-1 shard-2 -o report.html")]
pub struct Arguments {
    #[command(flatten)]
    places: Places,
    /// One table in depth
    #[arg(long, value_enum)]
    by: Option<By>,
    /// Rows in each table, or 0 for all [default: a screenful in text and Markdown, else all]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// `size` orders `--by function` or `--by file` by IR. `memory` orders `--by pass`, and needs that statistic
    #[arg(long, value_enum, default_value = "time")]
    sort: Sort,
    /// A row for each instance of a template or generic
    #[arg(long)]
    instances: bool,
    /// With `--by stack`, also write folded stacks for flame-graph tools
    #[arg(long, value_name = "FILE")]
    folded: Option<PathBuf>,
    /// Only this pass, by its class or as in -passes
    #[arg(long, value_name = "P")]
    pass: Option<String>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq)]
enum By {
    Section(Section),
    Graph(Question),
    Stack,
    Pipeline,
    Analysis,
}

impl ValueEnum for By {
    fn value_variants<'a>() -> &'a [Self] {
        let (sections, questions) = (Section::ALL.map(Self::Section), Question::ALL.map(Self::Graph));
        [&sections[..], &questions, &[Self::Stack, Self::Pipeline, Self::Analysis]].concat().leak()
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Section(section) => section.to_possible_value(),
            Self::Graph(question) => question.to_possible_value(),
            Self::Stack => Some("stack".into()),
            Self::Pipeline => Some("pipeline".into()),
            Self::Analysis => Some("analysis".into()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Sort {
    Time,
    Size,
    Memory,
    Idle,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let Arguments { by, sort, instances, folded, .. } = arguments;
    if matches!(sort, Sort::Memory | Sort::Idle) && *by != Some(By::Section(Section::Pass)) {
        bail!("--sort idle or --sort memory goes with --by pass");
    }
    if *sort == Sort::Size && !matches!(by, Some(By::Section(Section::Function | Section::File))) {
        bail!("--sort size goes with --by function or --by file");
    }
    let names_functions = by.is_none_or(|by| matches!(by, By::Section(section) if section.names_functions()));
    if *instances && !names_functions && *by != Some(By::Section(Section::Template)) {
        bail!("--instances goes with --by function, hotspot, growth or template, or with no --by");
    }
    match *by {
        Some(By::Stack) if arguments.output.format() == FormatName::Html && folded.is_none() => {
            report_sections(arguments, &None)
        }
        Some(By::Stack) => report_stacks(arguments),
        _ if folded.is_some() => bail!("--folded goes with --by stack"),
        Some(By::Pipeline | By::Analysis) => report_pipeline(arguments),
        Some(By::Section(section)) => report_sections(arguments, &Some(section)),
        Some(By::Graph(question)) => report_graph(arguments, question),
        None => report_sections(arguments, &None),
    }
}

fn report_sections(arguments: &Arguments, by: &Option<Section>) -> Result<()> {
    let Arguments { places, top, sort, instances, pass, scope, output, .. } = arguments;
    let is_page = output.format() == FormatName::Html;
    let (filter, mut warnings) = (scope.filter(pass.clone()), Warnings::default());
    if let Some(by) = by.filter(|by| filter.is_partial() && !by.can_be_partial()) {
        let by = by.to_possible_value().unwrap_or_default();
        bail!("--by {} can't be narrowed by --pass or --function, only by --file", by.get_name());
    }
    let (functions, hotspots) =
        (by.is_none_or(Section::names_functions), by.is_none_or(Section::has_hotspots));
    let is_a_screen = by.is_none() && output.is_a_screen();
    let detail = if is_page {
        page::detail(&filter)
    } else if is_a_screen {
        Detail { hotspots, types: *instances, ..explain::for_findings() }
    } else {
        Detail { functions, hotspots, instances: *instances, types: *instances, ..Detail::default() }
    };
    let mut build = input::load_some(places, &filter, detail, &mut warnings)?;
    input::warn_of_merged(&build, &mut warnings);
    if build.recording.modules + build.recording.steps > 0 {
        build.check_filter()?;
    }
    if arguments.by == Some(By::Stack) {
        require_stacks(&build)?;
    }
    let prepared = is_page.then(|| page::prepare(&mut build));
    warnings.extend(build.recording.all_warnings());
    let passes = match sort {
        Sort::Memory if !build.recording.has(Statistic::Memory) => {
            bail!("these logs say nothing of memory: {}", how_to_record(Statistic::Memory))
        }
        Sort::Memory => PassOrder::Memory,
        Sort::Idle => PassOrder::Idle,
        Sort::Time | Sort::Size => PassOrder::Time,
    };
    let mut rankings =
        Rankings::of(&mut build, Listing { by_size: *sort == Sort::Size, instances: *instances, passes });
    let recording = &rankings.build.recording;
    let sections = match by {
        Some(by) => vec![*by],
        None if is_a_screen && top.is_none() => Section::for_a_screen(&rankings),
        None => Section::ALL
            .into_iter()
            .filter(|section| section.can_be_partial() || !filter.is_partial())
            .collect(),
    };
    let rows = |section: Section| match by {
        // The page makes these tables itself, and takes only their notes.
        None if is_page
            && !matches!(
                section,
                Section::Growth | Section::Declaration | Section::Phase | Section::Macro
            ) =>
        {
            1
        }
        _ if is_page => output.top(top.or(Some(page::ROWS)), 0).max(page::ROWS),
        None => output.top(*top, section.screenful()),
        Some(_) => output.top(*top, ROWS_WITH_BY),
    };
    let mut document = Report::of(&rankings).document(&sections, rows, |document| {
        if is_a_screen {
            explain::add_briefly(&rankings, document);
        } else if is_page && by.is_none() {
            page::add_findings(&rankings, document);
        }
    });
    provenance::add(rankings.build, &filter, &mut document);
    if output.format() == FormatName::Csv && recording.modules > 0 {
        input::warn_of_unfinished(recording, &mut warnings);
    }
    if let Some(prepared) = prepared {
        page::add(&mut document, &mut rankings, prepared, by.is_none(), *top);
        if arguments.by == Some(By::Stack) {
            document.charts.insert("firstView".to_owned(), "flames".into());
        }
    }
    output.print_with(document, &mut warnings)
}

fn report_graph(
    Arguments { places, top, pass, scope, output, .. }: &Arguments,
    question: Question,
) -> Result<()> {
    let (filter, whole, mut warnings) = (scope.filter(pass.clone()), Filter::default(), Warnings::default());
    let is_of_the_whole = matches!(question, Question::CriticalPath | Question::Jobs);
    if filter.is_partial() || is_of_the_whole && filter.is_narrowed() {
        bail!(
            "this table can't be narrowed{}",
            if is_of_the_whole { "" } else { " by --pass or --function, only by --file" }
        );
    }
    let build = input::load_some(places, &whole, graph::detail(&[question]), &mut warnings)?;
    let Some(graph) = Graph::of(&build) else {
        bail!(
            "{} doesn't know the files of its steps: record the build with `passtat run`",
            build.recording.places
        );
    };
    let (filter, top) = (
        build.recording.resolve(&filter),
        output.top(*top, if is_of_the_whole { usize::MAX } else { ROWS_WITH_BY }),
    );
    let mut document = Document::new("passtat report");
    provenance::add(&build, &scope.filter(None), &mut document);
    document.fact("critical_path_ns", graph.critical_path_ns());
    for table in graph::tables(&build, &graph, &Sizes::of(&build, &whole), &[question], &filter, top) {
        document.add(table);
    }
    output.print_with(document, &mut warnings)
}

fn require_stacks(build: &Build) -> Result<()> {
    if build.recording.stack_files.is_empty() {
        bail!("this recording has no stacks: {}", how_to_record(Statistic::Stacks));
    }
    Ok(())
}

fn report_stacks(Arguments { places, top, folded, pass, scope, output, .. }: &Arguments) -> Result<()> {
    let (filter, mut warnings) = (scope.filter(pass.clone()), Warnings::default());
    // Stacks know a process, and only the rest of the recording knows that one's file.
    let detail = Detail { without_logs: filter.file.is_none(), ..Detail::default() };
    let mut build = input::load(&places.paths(), &filter, detail)?;
    require_stacks(&build)?;
    build.check_file()?;
    let totals = Stacks::load(&mut build, folded.is_some());
    warnings.extend(build.recording.all_warnings());
    totals.symbols.check()?;
    totals.passes.check()?;
    if let Some((path, lines)) = folded.as_ref().zip(totals.folded.as_ref()) {
        to_file(path, |out| stacks::write_folded(lines, out))?;
    }
    let mut document = Document::new("passtat report");
    provenance::add(&build, &filter, &mut document);
    document.add(stacks::table(&totals, output.top(*top, ROWS_WITH_BY)));
    output.print_with(document, &mut warnings)
}

fn report_pipeline(Arguments { places, by, top, pass, scope, output, .. }: &Arguments) -> Result<()> {
    if scope.function.is_some() {
        bail!("this table can't be narrowed by --function, only by --pass or --file");
    }
    let (detail, mut warnings) = (Detail { pipelines: true, ..Detail::default() }, Warnings::default());
    let build = input::load_some(places, &scope.filter(pass.clone()), detail, &mut warnings)?;
    input::warn_of_unfinished(&build.recording, &mut warnings);
    input::require(&build.recording, Statistic::Pipeline, &mut warnings)?;
    build.check_filter()?;
    let positions = || build.pipelines.pipelines.values().flat_map(|pipeline| &pipeline.positions);
    if !build.filter.parameters.is_empty() && !positions().any(|position| position.is_chosen) {
        bail!(
            "that pass never ran with {}: leave the parameters out to see those that it had",
            build.filter.parameters.join(";")
        );
    }
    let mut document = Document::new("passtat report");
    provenance::add(&build, &scope.filter(pass.clone()), &mut document);
    document.add(match by {
        Some(By::Pipeline) => pipeline::positions(&build, output.top(*top, usize::MAX)),
        _ => pipeline::requests(&build, output.top(*top, ROWS_WITH_BY)),
    });
    output.print_with(document, &mut warnings)
}
