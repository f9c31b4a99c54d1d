//! `passtat report`.

use anyhow::Result;
use passtat::format::{At, Statistic};

use super::input::{self, Places, Scope};
use super::output::{FormatName, Output, Warnings};
use crate::analysis::opcodes::code::{Code, Detail};
use crate::analysis::time::charts::{heat, treemaps};
use crate::analysis::time::rankings::Rankings;
use crate::analysis::time::totals::Times;
use crate::render::document::Document;
use crate::render::views::charts;
use crate::render::views::histogram::Histograms;
use crate::render::views::report::{Report, Section};

const ROWS_WITH_BY: usize = 20;
/// Keeps the page of a large build to a few megabytes.
const ROWS_ON_A_PAGE: usize = 20_000;

/// Say where the time went
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat report                                 one screen about ./passtat-out
  passtat report --by function --top 30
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
    /// Only this pass, with or without its `Pass` suffix
    #[arg(long, value_name = "P")]
    pass: Option<String>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Pass,
    Function,
    File,
    Hotspot,
    Growth,
}

/// The rows with which all sections fit one screen.
pub fn screenful(section: Section) -> usize {
    if section == Section::Passes { 5 } else { 3 }
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let Arguments { places, by, top, pass, scope, output } = arguments;
    let is_page = output.format() == FormatName::Html;
    let filter = scope.filter(pass.as_ref());
    let mut times = Times::new(&filter, is_page);
    let mut code = is_page.then(|| Code::new(&filter, Detail { functions: false, origins: Some(At::After) }));
    let mut warnings = Warnings::default();
    let recording = input::read(&places.paths(), &mut warnings, |entry| {
        times.add(entry);
        code.iter_mut().for_each(|code| code.add(entry));
    })?;
    if recording.modules > 0 {
        times.chosen.check()?;
    }
    times.finish();
    let rankings = Rankings::of(&mut times);

    let sections = match by {
        None => &Section::ALL[..],
        Some(By::Pass) => &[Section::Passes],
        Some(By::Function) => &[Section::Functions],
        Some(By::File) => &[Section::Files],
        Some(By::Hotspot) => &[Section::Hotspots],
        Some(By::Growth) => &[Section::Growth],
    };
    let top = top.or(is_page.then_some(ROWS_ON_A_PAGE));
    let rows = |section| output.top(top, if by.is_some() { ROWS_WITH_BY } else { screenful(section) });
    let mut document =
        Report { recording: &recording, times: &times, rankings: &rankings }.document(sections, rows);
    if output.format() == FormatName::Csv && recording.modules > 0 {
        input::warn_of_unfinished(&recording, &mut warnings);
    }
    if let Some(code) = code.filter(|_| by.is_none() && recording.modules > 0) {
        document.charts.insert("treemap".to_owned(), charts::treemap(&treemaps(&times, &rankings)));
        document.charts.extend(heat(&rankings).map(|heat| ("heat".to_owned(), charts::heat(&heat))));
        let top = rows(Section::Files);
        add_histograms(
            &Histograms { recording: &recording, code: &code, at: None, opcode: None, top },
            &mut document,
        );
    }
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
