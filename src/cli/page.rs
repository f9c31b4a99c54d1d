//! What `passtat report` reads and adds when it writes a page.

use std::path::PathBuf;

use passtat::format::hosts::HostKind;
use passtat::format::{At, Statistic};
use serde_json::json;

use super::heap;
use crate::advice::causes::Evidence;
use crate::advice::commands::Commands;
use crate::model::filter::{ActiveFilter, Filter};
use crate::model::recording::{ModuleLog, Recording};
use crate::model::steps::StepLog;
use crate::query::explorer::links::Links;
use crate::query::explorer::tree::Flames;
use crate::query::opcodes::code::{Code, Detail};
use crate::query::size::causes::Histories;
use crate::query::size::lines::Lines;
use crate::query::size::options::UsualOptions;
use crate::query::size::outputs::Outputs;
use crate::query::size::rankings::Sizes;
use crate::query::time::rankings::Rankings;
use crate::query::time::stacks::pass_of;
use crate::query::time::steps::Load;
use crate::query::time::totals::Times;
use crate::record::commands;
use crate::render::document::{Block, Document};
use crate::render::views::explain::Explanation;
use crate::render::views::explain_advice::NextStep;
use crate::render::views::explorer::Explorer;
use crate::render::views::histogram::Histograms;
use crate::render::views::provenance::{narrowing, provenance};
use crate::render::views::sections::Section;
use crate::render::views::size::SizeView;
use crate::render::visible;
use crate::toolchain::quoted;

/// Of a table that leads to no other view.
pub const ROWS: usize = 1_000;
const ORIGINS: usize = 20;

pub struct Page<'a> {
    filter: &'a Filter,
    links: Links,
    code: Code,
    evidence: Evidence,
    commands: Commands,
    histories: Histories,
    options: UsualOptions,
    is_rust: bool,
}

impl<'a> Page<'a> {
    pub fn new(filter: &'a Filter) -> Self {
        Self {
            filter,
            links: Links::default(),
            code: Code::new(filter, Detail { functions: false, origins: Some(At::After) }),
            evidence: Evidence::default(),
            commands: Commands::new(commands::look_up),
            histories: Histories::default(),
            options: UsualOptions::default(),
            is_rust: false,
        }
    }

    pub fn add(&mut self, entry: &ModuleLog, times: &mut Times) {
        self.links.add(entry, times);
        self.code.add(entry);
        self.evidence.add(entry, &mut times.chosen);
        self.histories.add(entry);
        self.is_rust |= entry.log.module.host_kind() == Some(HostKind::Rust);
    }

    pub fn add_step(&mut self, entry: &StepLog, times: &mut Times) {
        self.links.add_step(entry, times);
        self.commands.add(entry);
        self.options.add(entry);
    }

    /// `leading` has the sections that the page opens with, each with `rows` rows. `None` leaves that to the document.
    ///
    /// Each part is read as late and dropped as soon as it can be, since all at once take too much memory.
    pub fn add_to(
        mut self,
        document: &mut Document,
        places: &[PathBuf],
        (recording, times, rankings): (&mut Recording, &Times, &Rankings),
        leading: Option<&[Section]>,
        rows: Option<usize>,
    ) {
        document
            .blocks
            .insert(0, Block::Paragraph(provenance(places, recording, &self.links.hosts, self.filter)));
        if leading.is_some() && !times.is_partial() && recording.modules + recording.steps > 0 {
            self.add_findings(document, recording, times, rankings);
        }
        (self.evidence, self.commands) = (Evidence::default(), Commands::new(commands::look_up));
        if leading.is_some() && recording.modules > 0 {
            self.add_histograms(document, recording);
        }
        self.code = Code::new(self.filter, Detail { functions: false, origins: None });
        heap::return_free_pages();
        let (outputs, lines) = self.read_outputs(recording);
        let sizes = Sizes { outputs: &outputs, histories: &self.histories, filter: self.filter };
        if leading.is_some() && !outputs.all.is_empty() {
            add_sizes(document, &SizeView::new(sizes, &lines, self.is_rust, &self.options), times);
        }
        drop(lines);
        heap::return_free_pages();
        let flames = &self.read_flames(recording);
        let explorer = Explorer { times, rankings, links: &self.links, flames, sizes };
        let leading = leading.map(|sections| Vec::from_iter(sections.iter().map(|section| section.table())));
        document.charts.insert("build".to_owned(), explorer.facts());
        document.charts.insert("overview".to_owned(), json!({"leading": leading, "rows": rows, "narrowing": narrowing(self.filter).map(|text| visible(&text))}));
        document.sheets = Some(explorer.sheets());
    }

    fn read_outputs(&self, recording: &mut Recording) -> (Outputs, Lines) {
        let (mut outputs, mut lines) = (Outputs::default(), Lines::default());
        // Bytes belong to no pass.
        if self.filter.pass.is_none() {
            recording.read_outputs(|file| {
                outputs.add(file);
                lines.add(file, self.filter);
            });
        }
        (outputs, lines)
    }

    fn read_flames(&self, recording: &mut Recording) -> Flames {
        let (mut flames, mut chosen) = (Flames::default(), ActiveFilter::new(self.filter));
        // Stacks belong to no file.
        if self.filter.file.is_none() {
            recording.read_stacks(|sample| {
                pass_of(sample, &mut chosen).into_iter().for_each(|pass| flames.add(pass, sample));
            });
        }
        flames
    }

    fn add_findings(
        &self,
        document: &mut Document,
        recording: &Recording,
        times: &Times,
        rankings: &Rankings,
    ) {
        let next_step = NextStep { quoted: |word| quoted(word), here: "", is_for_a_page: true };
        let mut findings =
            self.evidence.findings(&times.chosen, times, rankings, Load::of(&recording.runs, &times.steps));
        findings.retain(|finding| recording.unfinished.is_empty() || !finding.may_be_an_unfinished_compile());
        document.heading("What stands out?");
        Explanation { recording, times, rankings, commands: &self.commands, next_step }
            .add(&findings, document);
    }

    fn add_histograms(&self, document: &mut Document, recording: &Recording) {
        let histograms = Histograms { recording, code: &self.code, at: None, opcode: None, top: ROWS };
        document.add(histograms.opcodes());
        if recording.has(Statistic::Origins) {
            document.add(histograms.inlined());
            document.add(histograms.origins(ORIGINS));
        }
        if recording.has(Statistic::Hoisting) {
            histograms.hoisting().into_iter().for_each(|table| document.add(table));
        }
    }
}

fn add_sizes(document: &mut Document, view: &SizeView, times: &Times) {
    document.add(view.lines(ROWS).hidden_if_empty());
    if !view.sizes.is_narrowed() {
        document.add(view.each_output(ROWS));
        document.add(view.uses());
        view.add_dropped(times.whole().cpu, ROWS, document);
    }
}
