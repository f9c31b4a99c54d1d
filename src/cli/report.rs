//! `passtat report`.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ValueEnum;
use clap::builder::PossibleValue;
use passtat::format::Statistic;

use super::input::{self, Places, Scope};
use super::output::{FormatName, Output, Warnings, to_file};
use super::page::{self, Page};
use crate::model::recording::Recording;
use crate::query::time::pipeline::Pipelines;
use crate::query::time::rankings::{Listing, Rankings};
use crate::query::time::stacks::Stacks;
use crate::query::time::totals::{Times, how_to_record};
use crate::render::document::Document;
use crate::render::views::report::Report;
use crate::render::views::sections::Section;
use crate::render::views::{pipeline, stacks};

const ROWS_WITH_BY: usize = 20;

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
    let filter = scope.filter(&places.paths(), places.pass(pass)?.as_ref());
    let mut times = Times::new(&filter, is_page);
    let mut page = is_page.then(|| Page::new(&filter));
    let mut warnings = Warnings::default();
    if let Some(by) = by.filter(|by| times.is_partial() && !by.can_be_partial()) {
        let by = by.to_possible_value().unwrap_or_default();
        bail!("--by {} can't be narrowed by --pass or --function, only by --file", by.get_name());
    }
    let mut recording = input::read_with_steps(
        &places.paths(),
        &mut warnings,
        &mut (&mut times, &mut page),
        |(times, page), entry| {
            times.add(entry);
            page.iter_mut().for_each(|page| page.add(entry, times));
        },
        |(times, page), entry| {
            times.add_step(entry);
            page.iter_mut().for_each(|page| page.add_step(entry, times));
        },
    )?;
    input::warn_of_merged(&recording, scope, &mut warnings);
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
    let sections = match by {
        Some(by) => vec![*by],
        None if is_a_screen => Section::for_a_screen(&times, &rankings),
        None => Section::ALL
            .into_iter()
            .filter(|section| section.can_be_partial() || !times.is_partial())
            .collect(),
    };
    let rows = |section: Section| match by {
        // The page makes these tables itself, and takes only their notes.
        None if is_page && !matches!(section, Section::Growth | Section::Declaration) => 1,
        _ if is_page => output.top(top.or(Some(page::ROWS)), 0).max(page::ROWS),
        None => output.top(*top, section.screenful()),
        Some(_) => output.top(*top, ROWS_WITH_BY),
    };
    let mut document =
        Report { recording: &recording, times: &times, rankings: &rankings }.document(&sections, rows);
    if output.format() == FormatName::Csv && recording.modules > 0 {
        input::warn_of_unfinished(&recording, &mut warnings);
    }
    if let Some(page) = page {
        let leading = by.is_none().then(|| Section::for_a_screen(&times, &rankings));
        page.add_to(
            &mut document,
            &places.paths(),
            (&mut recording, &times, &rankings),
            leading.as_deref(),
            *top,
        );
        warnings.extend(recording.all_warnings(false));
    }
    output.print_with(document, &mut warnings)
}

fn report_stacks(Arguments { places, top, folded, pass, scope, output, .. }: &Arguments) -> Result<()> {
    if scope.file.is_some() {
        bail!("--by stack can't be narrowed by --file, only by --pass or --function");
    }
    let mut recording = Recording::find(&places.paths())?;
    if recording.stack_files.is_empty() {
        bail!("this recording has no stacks: {}", how_to_record(Statistic::Stacks));
    }
    let mut totals =
        Stacks::new(&scope.filter(&places.paths(), places.pass(pass)?.as_ref()), folded.is_some());
    recording.read_stacks(|sample| totals.add(sample));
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
        (Pipelines::new(&scope.filter(&places.paths(), places.pass(pass)?.as_ref())), Warnings::default());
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
