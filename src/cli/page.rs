//! What `passtat report` adds when it writes a page.

use passtat::format::{At, Statistic};
use serde_json::json;

use super::{explain, graph, heap};
use crate::advice::findings::findings;
use crate::model::build::Build;
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::model::stacks::Stacks;
use crate::query::explorer::{self, Links};
use crate::query::rankings::Rankings;
use crate::query::sizes::Sizes;
use crate::render::document::{Document, Table};
use crate::render::views::explorer::Explorer;
use crate::render::views::graph::Question;
use crate::render::views::histogram::Histograms;
use crate::render::views::sections::Section;
use crate::render::views::size::SizeView;
use crate::render::views::stacks;

/// Of a table that leads to no other view.
pub const ROWS: usize = 1_000;
const ORIGINS: usize = 20;

pub fn detail(filter: &Filter) -> Detail {
    // Bytes belong to no pass.
    let products = filter.pass.is_none();
    Detail {
        hotspots: true,
        histories: true,
        passes_of_modules: true,
        opcodes: true,
        origins: Some(At::After),
        includes: true,
        instances: true,
        types: true,
        savings: true,
        products,
        symbols: products,
        lines: products,
        ..Detail::default()
    }
}

/// What a page needs of a build that is best had before its rankings take their room.
pub struct Prepared {
    stacks: Stacks,
    lines: Table,
}

pub fn prepare(build: &mut Build) -> Prepared {
    let lines = SizeView::new(&Sizes::of(build, &build.filter)).lines(ROWS).hidden_if_empty();
    build.products.lines = Default::default();
    Prepared { stacks: Stacks::load(build, false), lines }
}

pub fn add_findings(rankings: &Rankings, document: &mut Document) {
    if !rankings.build.filter.is_partial() {
        explain::explanation(rankings, "", true).add(&findings(rankings, None), document);
    }
}

/// `is_whole` is false for a page of one table. `rows` is for each section that the page opens with.
pub fn add(
    document: &mut Document,
    rankings: &mut Rankings,
    Prepared { stacks, lines }: Prepared,
    is_whole: bool,
    rows: Option<usize>,
) {
    let (build, cut) = (rankings.build, explorer::keep_heaviest(rankings.hotspots_mut()));
    heap::return_free_pages();
    if is_whole {
        document.add(stacks::table(&stacks, ROWS).hidden_if_empty());
    }
    if is_whole && build.recording.modules > 0 {
        add_histograms(document, build);
    }
    let sizes = &Sizes::of(build, &build.filter);
    if is_whole && !build.products.all.is_empty() {
        document.add(lines);
        add_sizes(document, sizes);
    }
    if let Some(graph) = rankings.graph.as_ref().filter(|_| is_whole) {
        for table in graph::tables(build, graph, sizes, &Question::ALL, &build.filter, ROWS) {
            document.add(table.hidden_if_empty());
        }
    }
    heap::return_free_pages();
    let explorer = Explorer { build, rankings, links: &Links::of(build), stacks: &stacks, sizes };
    let leading =
        is_whole.then(|| Vec::from_iter(Section::for_a_screen(rankings).into_iter().map(Section::table)));
    document.charts.insert("build".to_owned(), explorer.facts());
    document.charts.insert("overview".to_owned(), json!({"leading": leading, "rows": rows}));
    document.sheets = Some(explorer.sheets(cut));
}

fn add_histograms(document: &mut Document, build: &Build) {
    let histograms = Histograms { build, at: None, opcode: None, top: ROWS };
    document.add(histograms.opcodes());
    if build.recording.has(Statistic::Origins) {
        document.add(histograms.inlined());
        document.add(histograms.origins(ORIGINS));
    }
    if build.recording.has(Statistic::Hoisting) {
        for table in histograms.hoisting() {
            document.add(table);
        }
    }
}

fn add_sizes(document: &mut Document, sizes: &Sizes) {
    let view = SizeView::new(sizes);
    if !sizes.is_narrowed() {
        document.add(view.each_output(ROWS));
        document.add(view.uses());
        view.add_dropped(ROWS, document);
    }
}
