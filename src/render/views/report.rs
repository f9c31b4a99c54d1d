//! `passtat report`: each heading is a question.

use passtat::format::Statistic;

use super::{ROUGH_NOTE, is_rough, undivided_note, unfinished};
use crate::analysis::share;
use crate::analysis::time::Time;
use crate::analysis::time::rankings::{HotspotRow, Rankings};
use crate::analysis::time::totals::{NOTICEABLE_NS, Place, Times, Work, how_to_record};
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
        self.times.undivided_ns().into_iter().for_each(|time_ns| document.say(undivided_note(time_ns)));
        for &section in sections {
            let mut table = self.table(section, top(section));
            table.notes.extend(self.caveat(section));
            if sections == [Section::Passes] && !self.times.is_partial() {
                let (overhead, outside) = (self.part(self.times.overhead), self.part(self.times.outside));
                table.notes.push(format!(
                    "The rest is {outside} outside passes, and passtat's own {overhead} in the optimizer."
                ));
            }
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
        let Times { total, outside, overhead, .. } = self.times;
        document.fact("modules", total.count);
        document.time_fact("time_ns", self.times.whole());
        document.time_fact("optimizer_time_ns", total.optimizer);
        document.time_fact("backend_time_ns", total.backend);
        document.time_fact("outside_time_ns", *outside);
        document.fact("overhead_ns", overhead.wall);
        document.fact("overhead_cpu_time_ns", overhead.cpu);
        document.fact("instructions_before", total.before);
        document.fact("instructions_after", total.after);
    }

    fn part(&self, part: Time) -> String {
        format!("{} ({})", time(part.cpu), percent_of(part.cpu, self.times.whole().cpu))
    }

    fn summary(&self) -> String {
        let (Times { total, outside, knows_waits, .. }, whole) = (self.times, self.times.whole());
        let (backend, elsewhere) = match self.recording.has(Statistic::Backend) {
            true => (format!(", {} in the back end", self.part(total.backend)), "outside LLVM's passes"),
            false => (String::new(), "outside it"),
        };
        let waiting = match whole.wall - whole.cpu {
            waited if waited > whole.cpu / 4 + NOTICEABLE_NS => {
                format!(" Not counted: {} of waiting.", time(waited))
            }
            _ => String::new(),
        };
        format!(
            "{} took {}{}: {} in the optimizer{backend}, and {} {elsewhere}.{waiting} The IR went from {} to {} instructions.",
            counted(total.count, "module"),
            time(whole.cpu),
            if *knows_waits { " of processor time" } else { "" },
            self.part(total.optimizer),
            self.part(*outside),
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

    fn share(&self, time: Time) -> Option<f64> {
        share(time.cpu, self.times.whole().cpu)
    }

    fn passes(&self, top: usize) -> Table {
        let counts_changes = !self.times.chosen.symbols.is_narrowed();
        Table::of("passes", "Which passes?", &self.rankings.passes, top)
            .text("name", "pass", |row| &row.name)
            .text("stage", "stage", |row| row.place.stage())
            .data("kind", |row| if row.place == Place::Analysis { "analysis" } else { "pass" })
            .time("time_ns", "time", |row| row.work.time)
            .rough_if(|row| rests_on_few_samples(&row.work))
            .column("share", "share", Unit::Share, |row| self.share(row.work.time))
            .column("runs", "runs", Unit::Count, |row| (row.work.runs > 0).then_some(row.work.runs))
            .data("changed", |row| (row.place == Place::Optimizer && counts_changes).then_some(row.changed))
            .data("delta", |row| (row.place == Place::Optimizer).then_some(row.work.delta))
            .data("samples", |row| (row.place == Place::Backend).then_some(row.work.samples))
            .bar(|row| row.work.time.cpu)
            .done()
    }

    fn functions(&self, top: usize) -> Table {
        let rows = &self.rankings.functions;
        Table::of("functions", "Which functions?", rows, top)
            .text("function", "function", |row| &row.name)
            .data("symbol", |row| &row.symbol)
            .time("time_ns", "time", |row| row.totals.time())
            .rough_if(|row| is_rough(row.totals.time(), row.totals.backend, row.totals.samples))
            .column("share", "share", Unit::Share, |row| self.share(row.totals.time()))
            .column("copies", "copies", Unit::Count, |row| row.totals.count.max(1))
            .shown_if(rows.iter().take(top).any(|row| row.totals.count > 1))
            .time("optimizer_time_ns", "", |row| row.totals.optimizer)
            .time("backend_time_ns", "", |row| row.totals.backend)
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
            .time("time_ns", "time", |row| row.time())
            .time("optimizer_time_ns", "optimizer", |row| row.total.totals.optimizer)
            .time("backend_time_ns", "back end", |row| row.total.totals.backend)
            .shown_if(self.times.total.backend.wall > 0)
            .time("outside_time_ns", "outside", |row| row.total.outside)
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
            .time("time_ns", "time", |row| row.work().time)
            .rough_if(|row| rests_on_few_samples(&row.work()))
            .column("share", "share", Unit::Share, |row| self.share(row.work().time))
            .column("runs", "runs", Unit::Count, |row| (row.work().runs > 0).then_some(row.work().runs))
            .column("delta", "IR change", Unit::Signed, |row| {
                (row.place != Place::Backend).then_some(row.work().delta)
            })
            .data("samples", |row| (row.place == Place::Backend).then_some(row.work().samples))
            .done()
    }

    fn growth(&self, top: usize) -> Table {
        let (rows, functions) = (self.rankings.growth(), &self.rankings.functions);
        Table::of("growth", "What grew the IR?", &rows, top)
            .text("name", "pass", |(row, _)| &row.name)
            .column("delta", "IR change", Unit::Signed, |(row, _)| row.work.delta)
            .text("function", "most in", |(_, most)| most.map(|most| &functions[most.function as usize].name))
            .column("function_delta", "there", Unit::Signed, |(_, most)| most.map(|most| most.work().delta))
            .done()
    }
}

fn rests_on_few_samples(work: &Work) -> bool {
    is_rough(work.time, work.time, work.samples)
}
