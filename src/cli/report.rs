//! `passtat report`.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use clap::builder::PossibleValue;
use passtat::format::{At, Statistic};

use super::input::{self, Places, Scope};
use super::output::{FormatName, Output, Warnings, to_file};
use crate::analysis::opcodes::code::{Code, Detail};
use crate::analysis::time::charts::{heat, treemaps};
use crate::analysis::time::pipeline::Pipelines;
use crate::analysis::time::rankings::{Listing, Rankings};
use crate::analysis::time::stacks::Stacks;
use crate::analysis::time::totals::{Times, how_to_record};
use crate::logs;
use crate::logs::recording::{ModuleLog, Recording};
use crate::render::document::Document;
use crate::render::views::histogram::Histograms;
use crate::render::views::report::Report;
use crate::render::views::sections::Section;
use crate::render::views::{charts, pipeline, stacks};

const ROWS_WITH_BY: usize = 20;
/// Keeps the page of a large build to a few megabytes.
const ROWS_ON_A_PAGE: usize = 20_000;

/// Say where the time went
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat report                                 one screen about ./passtat-out
  passtat report --by header --top 30
  passtat report --by function --sort size       the templates and generics with the most IR
  passtat report --by step                       every program, and what the build waited for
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
    Stack,
    Pipeline,
    Analysis,
}

impl ValueEnum for By {
    fn value_variants<'a>() -> &'a [Self] {
        Vec::from_iter(Section::ALL.map(Self::Section).into_iter().chain([
            Self::Stack,
            Self::Pipeline,
            Self::Analysis,
        ]))
        .leak()
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Section(section) => section.to_possible_value(),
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
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let Arguments { by, sort, instances, folded, .. } = arguments;
    if *sort == Sort::Memory && *by != Some(By::Section(Section::Pass)) {
        bail!("--sort memory goes with --by pass");
    }
    if *sort == Sort::Size && !matches!(by, Some(By::Section(Section::Function | Section::File))) {
        bail!("--sort size goes with --by function or --by file");
    }
    let names_functions =
        matches!(by, None | Some(By::Section(Section::Function | Section::Hotspot | Section::Growth)));
    if *instances && !names_functions {
        bail!("--instances goes with --by function, hotspot or growth, or with no --by");
    }
    match *by {
        Some(By::Stack) => report_stacks(arguments),
        _ if folded.is_some() => bail!("--folded goes with --by stack"),
        Some(By::Pipeline | By::Analysis) => report_pipeline(arguments),
        Some(By::Section(section)) => report_sections(arguments, &Some(section)),
        None => report_sections(arguments, &None),
    }
}

fn report_sections(arguments: &Arguments, by: &Option<Section>) -> Result<()> {
    let Arguments { places, top, sort, instances, pass, scope, output, .. } = arguments;
    let is_page = output.format() == FormatName::Html;
    let filter = scope.filter(places.pass(pass)?.as_ref());
    let mut times = Times::new(&filter, is_page);
    let mut code = is_page.then(|| Code::new(&filter, Detail { functions: false, origins: Some(At::After) }));
    let mut warnings = Warnings::default();
    if let Some(by) = by.filter(|by| times.is_partial() && !by.can_be_partial()) {
        let by = by.to_possible_value().unwrap_or_default();
        bail!("--by {} can't be narrowed by --pass or --function, only by --file", by.get_name());
    }
    let add = |times: &mut Times, entry: &ModuleLog| {
        times.add(entry);
        code.iter_mut().for_each(|code| code.add(entry));
    };
    let recording = input::read_with_steps(&places.paths(), &mut warnings, &mut times, add, Times::add_step)?;
    if recording.modules + recording.steps > 0 {
        times.chosen.check()?;
    }
    times.finish();
    let listing = Listing { by_size: *sort == Sort::Size, instances: *instances };
    let mut rankings = Rankings::listed(&mut times, listing);
    if *sort == Sort::Memory {
        if !recording.has(Statistic::Memory) {
            bail!("these logs say nothing of memory: {}", how_to_record(Statistic::Memory));
        }
        rankings.passes.sort_by_key(|row| Reverse(row.memory_bytes));
    }

    let is_a_screen = matches!(output.format(), FormatName::Text | FormatName::Markdown) && top.is_none();
    let mut sections = match by {
        Some(by) => vec![*by],
        None if is_a_screen => Section::for_a_screen(&times, &rankings),
        None => Section::ALL
            .into_iter()
            .filter(|section| section.can_be_partial() || !times.is_partial())
            .collect(),
    };
    if is_page && by.is_none() {
        let leading = Section::for_a_screen(&times, &rankings);
        sections
            .sort_by_key(|section| leading.iter().position(|known| known == section).unwrap_or(usize::MAX));
    }
    let top = top.or(is_page.then_some(ROWS_ON_A_PAGE));
    let rows =
        |section: Section| output.top(top, if by.is_some() { ROWS_WITH_BY } else { section.screenful() });
    let mut document =
        Report { recording: &recording, times: &times, rankings: &rankings }.document(&sections, rows);
    if output.format() == FormatName::Csv && recording.modules > 0 {
        input::warn_of_unfinished(&recording, &mut warnings);
    }
    let roots = if is_page && by.is_none() { treemaps(&times, &rankings) } else { Vec::new() };
    if !roots.is_empty() {
        document.charts.insert("treemap".to_owned(), charts::treemap(&roots, &times, &rankings));
    }
    if let Some(code) = code.filter(|_| by.is_none() && recording.modules > 0) {
        document.charts.extend(heat(&rankings).map(|heat| ("heat".to_owned(), charts::heat(&heat))));
        let top = rows(Section::File);
        add_histograms(
            &Histograms { recording: &recording, code: &code, at: None, opcode: None, top },
            &mut document,
        );
    }
    output.print_with(document, &mut warnings)
}

fn report_stacks(Arguments { places, top, folded, pass, scope, output, .. }: &Arguments) -> Result<()> {
    if scope.file.is_some() {
        bail!("--by stack can't be narrowed by --file, only by --pass or --function");
    }
    let mut recording = Recording::find(&places.paths())?;
    let mut files = std::mem::take(&mut recording.stack_files);
    if files.is_empty() {
        bail!("this recording has no stacks: {}", how_to_record(Statistic::Stacks));
    }
    // A copy has the same name.
    files.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
    files.dedup_by(|a, b| a.file_name() == b.file_name());
    let mut totals = Stacks::new(&scope.filter(places.pass(pass)?.as_ref()), folded.is_some());
    for path in files {
        match logs::stacks::read(&path) {
            Ok(samples) => samples.iter().for_each(|sample| totals.add(sample)),
            Err(error) => recording.leave_out(&path, &error),
        }
    }
    let mut warnings = Warnings::default();
    warnings.extend(recording.all_warnings(false));
    totals.chosen.check()?;
    if let Some((path, lines)) = folded.as_ref().zip(totals.folded.as_ref()) {
        to_file(path, |out| stacks::write_folded(lines, out))?;
    }
    output.print_with(stacks::document(&totals, output.top(*top, ROWS_WITH_BY)), &mut warnings)
}

fn report_pipeline(Arguments { places, by, top, pass, scope, output, .. }: &Arguments) -> Result<()> {
    if scope.function.is_some() {
        bail!("this table can't be narrowed by --function, only by --pass or --file");
    }
    let (mut totals, mut warnings) =
        (Pipelines::new(&scope.filter(places.pass(pass)?.as_ref())), Warnings::default());
    let recording = input::read(&places.paths(), &mut warnings, |entry| totals.add(entry))?;
    input::warn_of_unfinished(&recording, &mut warnings);
    input::require(&recording, Statistic::Pipeline, &mut warnings)?;
    totals.chosen.check()?;
    let mut document = Document::new("passtat report");
    document.add(match by {
        Some(By::Pipeline) => pipeline::positions(&totals, output.top(*top, usize::MAX)),
        _ => pipeline::requests(&totals, output.top(*top, ROWS_WITH_BY)),
    });
    output.print_with(document, &mut warnings)
}

fn add_histograms(histograms: &Histograms, document: &mut Document) {
    document.add(histograms.opcodes());
    if histograms.recording.has(Statistic::Origins) {
        document.add(histograms.inlined());
        document.add(histograms.origins(ROWS_WITH_BY));
    }
    if histograms.recording.has(Statistic::Hoisting) {
        histograms.hoisting().into_iter().for_each(|table| document.add(table));
    }
}
