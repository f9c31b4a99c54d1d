//! `passtat size`.

use anyhow::{Result, bail};

use super::input::{self, Places, Scope};
use super::output::{FormatName, Output, Warnings};
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::query::sizes::Sizes;
use crate::render::document::Document;
use crate::render::views::provenance;
use crate::render::views::size::SizeView;

const ROWS: usize = 6;
const ROWS_WITH_BY: usize = 20;

/// Show where the bytes of the build's programs and libraries come from
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat size
  passtat size --by line                          needs -g or -gline-tables-only
  passtat size --function std::vector<>::insert --instances
  passtat size --by symbol --file libz.so         --file also takes an output's name")]
pub struct Arguments {
    #[command(flatten)]
    places: Places,
    /// One table in depth
    #[arg(long, value_enum)]
    by: Option<By>,
    /// A row for each instance of a template or generic
    #[arg(long)]
    instances: bool,
    /// Rows in each table, or 0 for all [default: a screenful in text and Markdown, 10000 in a page, else all]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum By {
    Symbol,
    Line,
    Section,
    File,
}

pub fn execute(Arguments { places, by, instances, top, scope, output }: &Arguments) -> Result<()> {
    // A symbol's file is found among all functions, so the filter waits for that.
    let detail = Detail {
        histories: true,
        products: true,
        symbols: true,
        lines: true,
        types: *instances,
        ..Detail::default()
    };
    let (build, mut warnings) =
        (input::load(&places.paths(), &Filter::default(), detail)?, Warnings::default());
    let (filter, outputs) = (build.recording.resolve(&scope.filter(None)), &build.products);
    warnings.extend(build.recording.all_warnings());
    let unweighed = build.recording.unweighed.iter();
    warnings.extend(unweighed.map(|path| {
        format!("left out {path}, which is not all ELF or WebAssembly, and so can't be weighed")
    }));
    if outputs.all.is_empty() {
        bail!(
            "there are no sizes here. `size` reads a recording, not a binary: `passtat run` notes the ELF objects, archives and programs that a build writes"
        );
    }
    let (sizes, lines) = (Sizes::of(&build, &filter), &outputs.lines);
    if *by == Some(By::Line) && !lines.exist() && !sizes.is_narrowed() {
        bail!(
            "no output has line tables: build with -gline-tables-only (cargo: debug = \"line-tables-only\"), and don't strip it"
        );
    } else if sizes.is_narrowed() && lines.ranked(&filter, 0).1 == 0 {
        sizes.check_filter()?;
    }

    let (view, mut document) = (SizeView::new(&sizes), Document::new("passtat size"));
    let by = by.or((*instances || filter.function.is_some()).then_some(By::Symbol));
    let rows = output.top(*top, if by.is_some() { ROWS_WITH_BY } else { ROWS });
    provenance::add(&build, &scope.filter(None), &mut document);
    view.add_summary(&mut document);
    if output.format() == FormatName::Html {
        document.charts.insert("bytes".to_owned(), view.tree());
    }
    match by {
        Some(By::Symbol) => document.add(view.symbols(*instances, true, rows)),
        Some(By::Line) => document.add(view.lines(rows)),
        Some(By::Section) => document.add(view.sections(rows)),
        Some(By::File) => document.add(view.files(rows)),
        None => {
            document.csv_table = Some("symbols");
            let is_a_screen = output.is_a_screen();
            if !sizes.is_narrowed() {
                document.add(view.each_output(rows));
                document.add(view.uses());
            }
            document.add(view.symbols(false, !is_a_screen, rows));
            document.add(view.lines(rows).hidden_if_empty());
            // In Rust the files are crates, which is the first thing that people ask.
            if !is_a_screen || build.has_rust() {
                document.add(view.files(rows));
            }
            if !is_a_screen {
                document.add(view.sections(rows));
            }
            if !sizes.is_narrowed() {
                view.add_dropped(output.top(*top, ROWS / 2), &mut document);
            }
        }
    }
    output.print_with(document, &mut warnings)
}
