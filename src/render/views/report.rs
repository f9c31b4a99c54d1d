//! `passtat report`: each heading is a question.

use passtat::format::Statistic;

use super::{ROUGH_NOTE, marked, unfinished};
use crate::analysis::time::rankings::{HotspotRow, Rankings};
use crate::analysis::time::totals::{Place, Times, Work, how_to_record};
use crate::analysis::{Sum, share};
use crate::logs::recording::Recording;
use crate::render::document::{Document, Table, Unit, Value};
use crate::render::units::{count, counted, percent_of, time};

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Passes,
    Functions,
    Files,
    Hotspots,
    Growth,
}

impl Section {
    pub const ALL: [Self; 5] = [Self::Passes, Self::Functions, Self::Files, Self::Hotspots, Self::Growth];
}

pub struct Report<'a> {
    pub recording: &'a Recording,
    pub times: &'a Times,
    pub rankings: &'a Rankings,
}

impl Report<'_> {
    /// `top` gives the number of rows for each section.
    pub fn document(&self, sections: &[Section], top: impl Fn(Section) -> usize) -> Document {
        let mut document = Document::new("passtat report");
        unfinished::add(&self.recording.unfinished, &mut document);
        self.add_facts(&mut document);
        if self.recording.modules == 0 {
            return document;
        }
        document.heading("How much time?");
        document.say(self.summary());
        for &section in sections {
            let mut table = self.table(section, top(section));
            table.notes.extend(self.caveat(section));
            document.csv_table.get_or_insert(table.key);
            document.add(table);
        }
        let cells = document.tables().flat_map(Table::for_people).flat_map(|column| &column.values);
        if { cells }.any(|value| matches!(value, Value::Rough(_))) {
            document.say(ROUGH_NOTE);
        }
        document
    }

    fn add_facts(&self, document: &mut Document) {
        let Times { total, outside_ns, overhead_ns, .. } = self.times;
        document.fact("modules", total.count);
        document.fact("time_ns", total.time_ns() + outside_ns);
        document.fact("optimizer_time_ns", total.optimizer_ns);
        document.fact("backend_time_ns", total.backend_ns);
        document.fact("outside_time_ns", *outside_ns);
        document.fact("overhead_ns", *overhead_ns);
        document.fact("instructions_before", total.before);
        document.fact("instructions_after", total.after);
        document.facts.insert("warnings".to_owned(), self.recording.warnings.clone().into());
    }

    fn summary(&self) -> String {
        let Times { total, outside_ns, .. } = self.times;
        let all = total.time_ns() + outside_ns;
        let part = |part_ns| format!("{} ({})", time(part_ns), percent_of(part_ns, all));
        let (backend, outside) = match self.recording.has(Statistic::Backend) {
            true => (format!(", {} in the back end", part(total.backend_ns)), "outside LLVM's passes"),
            false => (String::new(), "outside it"),
        };
        format!(
            "{} took {}: {} in the optimizer{backend}, and {} {outside}. The IR went from {} to {} instructions.",
            counted(total.count, "module"),
            time(all),
            part(total.optimizer_ns),
            part(*outside_ns),
            count(total.before),
            count(total.after),
        )
    }

    /// Why a section says less than its reader may think.
    fn caveat(&self, section: Section) -> Option<String> {
        let chosen = &self.times.chosen;
        let (statistic, is_from_hotspots) = match section {
            Section::Passes | Section::Growth => (Statistic::Passes, chosen.symbols.is_narrowed()),
            Section::Functions => (Statistic::Functions, chosen.passes.is_narrowed()),
            Section::Hotspots => (Statistic::Functions, false),
            Section::Files => return None,
        };
        match self.recording.lacking(statistic) {
            0 if is_from_hotspots => {
                Some("From hotspots: only where a pass matters to a function.".to_owned())
            }
            0 => None,
            lacking => {
                Some(format!("Missing from {}: {}.", counted(lacking, "log"), how_to_record(statistic)))
            }
        }
    }

    fn table(&self, section: Section, top: usize) -> Table {
        match section {
            Section::Passes => self.passes(top),
            Section::Functions => self.functions(top),
            Section::Files => self.files(top),
            Section::Hotspots => self.hotspots(top),
            Section::Growth => self.growth(top),
        }
    }

    fn share_of_passes(&self, time_ns: Sum) -> Option<f64> {
        share(time_ns, self.times.total.time_ns())
    }

    fn passes(&self, top: usize) -> Table {
        let counts_changes = !self.times.chosen.symbols.is_narrowed();
        Table::of("passes", "Which passes?", &self.rankings.passes, top)
            .text("name", "pass", |row| &row.name)
            .text("stage", "stage", |row| row.place.stage())
            .data("kind", |row| if row.place == Place::Analysis { "analysis" } else { "pass" })
            .column("time_ns", "time", Unit::Time, |row| time_of(&row.work))
            .column("share", "share", Unit::Share, |row| self.share_of_passes(row.work.time_ns))
            .column("runs", "runs", Unit::Count, |row| (row.work.runs > 0).then_some(row.work.runs))
            .data("changed", |row| (row.place == Place::Optimizer && counts_changes).then_some(row.changed))
            .data("delta", |row| (row.place == Place::Optimizer).then_some(row.work.delta))
            .data("samples", |row| (row.place == Place::Backend).then_some(row.work.samples))
            .bar(|row| row.work.time_ns)
            .done()
    }

    fn functions(&self, top: usize) -> Table {
        let rows = &self.rankings.functions;
        Table::of("functions", "Which functions?", rows, top)
            .text("function", "function", |row| &row.name)
            .data("symbol", |row| &row.symbol)
            .column("time_ns", "time", Unit::Time, |row| {
                marked(row.totals.time_ns(), row.totals.backend_ns, row.totals.samples)
            })
            .column("share", "share", Unit::Share, |row| self.share_of_passes(row.totals.time_ns()))
            .column("copies", "copies", Unit::Count, |row| row.totals.count.max(1))
            .shown_if(rows.iter().take(top).any(|row| row.totals.count > 1))
            .data("optimizer_time_ns", |row| row.totals.optimizer_ns)
            .data("backend_time_ns", |row| row.totals.backend_ns)
            .data("samples", |row| row.totals.samples)
            .column("instructions_before", "IR before", Unit::Count, |row| row.totals.before)
            .column("instructions_after", "IR after", Unit::Count, |row| row.totals.after)
            .done()
    }

    fn files(&self, top: usize) -> Table {
        let rows = &self.rankings.files;
        Table::of("files", "Which files?", rows, top)
            .text("file", "file", |row| &row.name)
            .data("path", |row| &row.path)
            .column("time_ns", "time", Unit::Time, |row| row.time_ns())
            .column("optimizer_time_ns", "optimizer", Unit::Time, |row| row.total.totals.optimizer_ns)
            .column("backend_time_ns", "back end", Unit::Time, |row| row.total.totals.backend_ns)
            .shown_if(self.times.total.backend_ns > 0)
            .column("outside_time_ns", "outside", Unit::Time, |row| row.total.outside_ns)
            .shown_if(!self.times.is_partial())
            .column("instructions_before", "IR before", Unit::Count, |row| row.total.totals.before)
            .column("instructions_after", "IR after", Unit::Count, |row| {
                row.total.has_after.then_some(row.total.totals.after)
            })
            .column("modules", "modules", Unit::Count, |row| row.total.totals.count)
            .shown_if(rows.iter().take(top).any(|row| row.total.totals.count > 1))
            .done()
    }

    fn hotspots(&self, top: usize) -> Table {
        let Rankings { hotspots, functions, pass_names, .. } = self.rankings;
        let function = |row: &HotspotRow| &functions[row.function as usize];
        Table::of("hotspots", "Which pass on which function?", hotspots, top)
            .text("name", "pass", |row| &pass_names[row.pass as usize])
            .data("stage", |row| row.place.stage())
            .text("function", "function", |row| &function(row).name)
            .data("symbol", |row| &function(row).symbol)
            .column("time_ns", "time", Unit::Time, |row| time_of(&row.work()))
            .column("share", "share", Unit::Share, |row| self.share_of_passes(row.work().time_ns))
            .column("runs", "runs", Unit::Count, |row| (row.work().runs > 0).then_some(row.work().runs))
            .column("delta", "IR change", Unit::Signed, |row| {
                (row.place != Place::Backend).then_some(row.work().delta)
            })
            .data("samples", |row| (row.place == Place::Backend).then_some(row.work().samples))
            .done()
    }

    fn growth(&self, top: usize) -> Table {
        let Rankings { passes, hotspots, functions, pass_names, .. } = self.rankings;
        let mut most_grown: Vec<Option<&HotspotRow>> = vec![None; pass_names.len()];
        for row in hotspots {
            let most = &mut most_grown[row.pass as usize];
            if row.work().delta > most.map_or(0, |most| most.work().delta) {
                *most = Some(row);
            }
        }
        let most_grown_by = |name: &String| most_grown[pass_names.iter().position(|known| known == name)?];
        let mut rows: Vec<_> = passes
            .iter()
            .filter(|row| row.work.delta > 0)
            .map(|row| (row, most_grown_by(&row.name)))
            .collect();
        rows.sort_by_key(|(row, _)| (-row.work.delta, &row.name));
        Table::of("growth", "What grew the IR?", &rows, top)
            .text("name", "pass", |(row, _)| &row.name)
            .column("delta", "IR change", Unit::Signed, |(row, _)| row.work.delta)
            .text("function", "most in", |(_, most)| most.map(|most| &functions[most.function as usize].name))
            .column("function_delta", "there", Unit::Signed, |(_, most)| most.map(|most| most.work().delta))
            .done()
    }
}

fn time_of(work: &Work) -> Value {
    marked(work.time_ns, work.time_ns, work.samples)
}
