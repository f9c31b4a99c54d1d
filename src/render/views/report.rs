//! `passtat report`: each heading is a question.

use passtat::format::Statistic;
use passtat::format::names::UNATTRIBUTED;

use super::definitions::{defined_at, title_of_places};
use super::frontend::{FrontEndView, list_phases};
use super::sections::Section;
use super::{ROUGH_NOTE, ir_size, is_rough, steps, undivided_note, unfinished};
use crate::model::recording::Recording;
use crate::query::time::Time;
use crate::query::time::hotspots::HotspotRow;
use crate::query::time::rankings::{FileRow, PassRow, Rankings};
use crate::query::time::steps::Load;
use crate::query::time::totals::{NOTICEABLE_NS, Place, Times, Work, how_to_record};
use crate::query::{Sum, share};
use crate::render::document::{Document, Table, Unit, Value};
use crate::render::units::{count, counted, percent_of, time};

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
        if self.recording.modules + self.recording.steps == 0 {
            return document;
        }
        document.heading("How much time?");
        document.say(self.summary());
        self.times.undivided_ns().into_iter().for_each(|time_ns| document.say(undivided_note(time_ns)));
        false_claims(self.times).into_iter().for_each(|sentence| document.say(sentence));
        let (front_end, is_alone) = (FrontEndView::new(self.times, self.rankings), sections.len() == 1);
        for &section in sections {
            let mut table = self.table(section, top(section), &front_end, is_alone);
            table.notes.extend(self.caveat(section));
            if sections == [Section::Pass] && !self.times.is_partial() {
                let (overhead, outside) =
                    (self.part(self.times.overhead.cpu), self.part(self.times.outside.time.cpu));
                table.notes.push(format!(
                    "The rest is {outside} outside passes, and passtat's own {overhead} in the optimizer."
                ));
            }
            document.csv_table.get_or_insert(table.key);
            let is_expected = is_alone || self.recording.modules > 0 && section.is_of_passes();
            document.add(if is_expected { table } else { table.hidden_if_empty() });
        }
        if sections.contains(&Section::Header) {
            let (table, saving_ns) = front_end.precompiled_headers();
            document.fact("precompile_saving_ns", saving_ns);
            document.add(table);
        }
        document.add(front_end.phases());
        let claims = Vec::from_iter(&self.times.false_claims);
        let claims = Table::of("false_claims", "", &claims, usize::MAX)
            .data("name", |row| row.0)
            .data("runs", |row| *row.1);
        document.add(claims.done());
        let cells = document.tables().flat_map(Table::for_people).flat_map(|column| column.values.iter());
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
        document.time_fact("outside_time_ns", outside.time);
        document.fact("frontend_time_ns", outside.front_end_ns);
        document.fact("link_time_ns", outside.link_ns);
        document.fact("unexplained_time_ns", outside.unexplained_ns());
        let load = self.load();
        document.fact("build_time_ns", load.as_ref().map(|load| load.time.wall));
        document.fact("build_cpu_time_ns", load.as_ref().map(|load| load.time.cpu));
        document.fact("remainder_cpu_time_ns", load.as_ref().and_then(|load| load.remainder_ns));
        document.fact("processors", load.as_ref().map(|load| load.processors));
        document.fact("busy_processors", load.as_ref().map(Load::busy));
        document.fact("overhead_ns", overhead.wall);
        document.fact("overhead_cpu_time_ns", overhead.cpu);
        document.fact("instructions_before", total.before);
        document.fact("instructions_after", total.after);
    }

    fn part(&self, part_ns: Sum) -> String {
        format!("{} ({})", time(part_ns), percent_of(part_ns, self.times.whole().cpu))
    }

    fn load(&self) -> Option<Load> {
        Load::of(&self.recording.runs, &self.times.steps).filter(|_| !self.times.chosen.files.is_narrowed())
    }

    fn summary(&self) -> String {
        let (Times { total, knows_waits, front_ends, .. }, whole) = (self.times, self.times.whole());
        let mut sentences = Vec::new();
        if whole.cpu > 0 || total.count > 0 {
            let compiles = self.times.steps.iter().filter(|step| !step.was_watched).count();
            sentences.push(format!(
                "{} took {}{}: {}.",
                if total.count > 0 { counted(total.count, "module") } else { counted(compiles, "compile") },
                time(whole.cpu),
                if *knows_waits { " of processor time" } else { "" },
                self.parts()
            ));
        }
        if front_ends.compiles > 0 {
            sentences.push(format!("In clang's front end: {}.", list_phases(&front_ends.phases)));
        }
        if whole.wall - whole.cpu > whole.cpu / 4 + NOTICEABLE_NS {
            sentences.push(format!(
                "That leaves out {} of waiting for a processor or input, summed over the compiles.",
                time(whole.wall - whole.cpu)
            ));
        }
        if total.count > 0 && self.recording.uncounted < self.recording.modules {
            sentences.push(format!(
                "The IR went from {} to {} instructions.",
                count(total.before),
                count(total.after)
            ));
        }
        sentences.extend(self.load().map(|load| steps::load(&load, self.times)));
        sentences.join(" ")
    }

    fn parts(&self) -> String {
        let (Times { total, outside, .. }, has_backend) =
            (self.times, self.recording.has(Statistic::Backend));
        let elsewhere = match has_backend {
            _ if outside.front_end_ns > 0 => "elsewhere",
            true => "outside LLVM's passes",
            false => "outside it",
        };
        let parts = [
            (outside.front_end_ns > 0, outside.front_end_ns, "in the front end"),
            (total.count > 0, total.optimizer.cpu, "in the optimizer"),
            (has_backend, total.backend.cpu, "in the back end"),
            (outside.link_ns > 0, outside.link_ns, "in linking"),
        ];
        let rest_ns = outside.unexplained_ns();
        let has_a_rest = rest_ns > 0 || parts.iter().all(|(is_known, ..)| !is_known);
        let shown = parts.into_iter().chain([(has_a_rest, rest_ns, elsewhere)]).filter(|part| part.0);
        let mut phrases =
            Vec::from_iter(shown.map(|(_, time_ns, place)| format!("{} {place}", self.part(time_ns))));
        if let [_, .., last] = &mut phrases[..] {
            last.insert_str(0, "and ");
        }
        phrases.join(", ")
    }

    /// Why a section says less than its reader may think.
    fn caveat(&self, section: Section) -> Option<String> {
        let chosen = &self.times.chosen;
        let (statistic, is_from_hotspots) = match section {
            Section::Pass | Section::Growth => (Statistic::Passes, chosen.symbols.is_narrowed()),
            Section::Function => (Statistic::Functions, chosen.passes.is_narrowed()),
            Section::Hotspot => (Statistic::Functions, false),
            Section::Header | Section::Template | Section::Declaration
                if self.times.front_ends.compiles == 0 =>
            {
                return Some("clang's front end was not recorded here. That takes a build with clang, under `passtat run`.".to_owned());
            }
            Section::Declaration if self.rankings.declarations.is_empty() => {
                return Some(
                    "No declaration in your own code took as long as three samples, or about 12 ms."
                        .to_owned(),
                );
            }
            Section::Step | Section::Target if self.recording.steps == 0 => {
                return Some("No steps were recorded here: `passtat run` records them.".to_owned());
            }
            _ => return None,
        };
        match self.recording.lacking(statistic) {
            0 if is_from_hotspots => Some(
                "A log keeps only the notable times of a pass on a function, so this list is incomplete."
                    .to_owned(),
            ),
            0 => None,
            lacking => {
                Some(format!("Missing from {}: {}.", counted(lacking, "log"), how_to_record(statistic)))
            }
        }
    }

    fn table(&self, section: Section, top: usize, front_end: &FrontEndView, in_depth: bool) -> Table {
        match section {
            Section::Pass => self.passes(top),
            Section::Function => self.functions(top, in_depth),
            Section::File => self.files(top),
            Section::Hotspot => self.hotspots(top),
            Section::Growth => self.growth(top),
            Section::Header => front_end.headers(top, in_depth),
            Section::Template => front_end.templates(top),
            Section::Declaration => front_end.declarations(top),
            Section::Step => steps::steps(self.times, self.load().as_ref(), top, in_depth),
            Section::Target => steps::targets(self.times, top),
            Section::Directory => steps::directories(self.times, self.rankings, top),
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
            .when(self.recording.has(Statistic::Memory), |table| {
                let bytes = |row: &PassRow| row.memory_bytes;
                table.column("", "memory", Unit::Bytes, bytes).data("memory_bytes", bytes)
            })
            .bar(|row| row.work.time.cpu)
            .done()
    }

    fn functions(&self, top: usize, in_depth: bool) -> Table {
        let rows = &self.rankings.functions;
        let root = self.times.definitions.root(&self.times.chosen.files.names);
        let table = Table::of("functions", "Which functions?", rows, top)
            .text("function", "function", |row| &row.name)
            .names("symbol", &self.times.chosen.symbols.names, |row| row.symbol)
            .time("time_ns", "time", |row| row.totals().time())
            .rough_if(|row| is_rough(row.totals().time(), row.totals().backend, row.totals().samples))
            .column("share", "share", Unit::Share, |row| self.share(row.totals().time()))
            .column("copies", "copies", Unit::Count, |row| row.totals().count.max(1))
            .shown_if(rows.iter().take(top).any(|row| row.totals().count > 1))
            .time("optimizer_time_ns", "", |row| row.totals().optimizer)
            .time("backend_time_ns", "", |row| row.totals().backend)
            .data("samples", |row| row.totals().samples)
            .column("instructions_before", "IR before", Unit::Count, |row| row.totals().before)
            .column("instructions_after", "IR after", Unit::Count, |row| row.totals().after)
            .when(in_depth, |table| {
                table.text("", title_of_places(rows.iter().take(top)), |row| defined_at(row, &root))
            })
            .data("file", |row| row.file.as_deref())
            .data("line", |row| row.line.map(u64::from))
            .done();
        if self.rankings.listing.by_size {
            ir_size::functions(table, rows, self.times.total.before, &root)
        } else {
            table
        }
    }

    fn files(&self, top: usize) -> Table {
        let rows = &self.rankings.all_files();
        let has_front_end = self.times.outside.front_end_ns > 0 && !self.times.is_partial();
        // Of a compile that had no plugin, only the whole time is known.
        let is_divided = |row: &FileRow| row.total.totals.count > 0 || row.total.outside.front_end_ns > 0;
        let table = Table::of("files", "Which files?", rows, top)
            .text("file", "file", |row| &row.name)
            .data("path", |row| &row.path)
            .time("time_ns", "time", |row| row.time())
            .column("", "front end", Unit::Time, |row| {
                is_divided(row).then_some(row.total.outside.front_end_ns)
            })
            .shown_if(has_front_end)
            .time("optimizer_time_ns", "optimizer", |row| {
                is_divided(row).then_some(row.total.totals.optimizer)
            })
            .time("backend_time_ns", "back end", |row| is_divided(row).then_some(row.total.totals.backend))
            .shown_if(self.times.total.backend.wall > 0)
            .time("outside_time_ns", "outside", |row| row.total.outside.time)
            .shown_if(!self.times.is_partial() && !has_front_end)
            .column("instructions_before", "IR before", Unit::Count, |row| {
                is_divided(row).then_some(row.total.totals.before)
            })
            .column("instructions_after", "IR after", Unit::Count, |row| {
                row.total.has_after.then_some(row.total.totals.after)
            })
            .column("modules", "modules", Unit::Count, |row| row.total.totals.count)
            .shown_if(rows.iter().take(top).any(|row| row.total.totals.count > 1))
            .data("frontend_time_ns", |row| row.total.outside.front_end_ns)
            .done();
        if self.rankings.listing.by_size {
            ir_size::files(table, rows, self.times.total.before)
        } else {
            table
        }
    }

    fn hotspots(&self, top: usize) -> Table {
        let Rankings { hotspots, functions, pass_names, .. } = self.rankings;
        let function = |row: &HotspotRow| &functions[row.function as usize];
        Table::of("hotspots", "Which pass on which function?", hotspots, top)
            .text("name", "pass", |row| &pass_names[row.pass as usize])
            .data("stage", |row| row.place.stage())
            .text("function", "function", |row| &function(row).name)
            .names("symbol", &self.times.chosen.symbols.names, |row| function(row).symbol)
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
            .column("lasting_delta", "lasted, at most", Unit::Signed, |(row, _)| row.lasting)
            .shown_if(rows.iter().take(top).any(|(row, _)| row.lasting < row.work.delta))
            .done()
    }
}

fn false_claims(times: &Times) -> Vec<String> {
    let claims = times.false_claims.iter().map(|(pass, &runs)| {
        format!("{pass} changed the IR in {} in which it said that it preserved everything. Later passes may then use stale analyses.", counted(runs, "run"))
    });
    let unattributed = times.has_unattributed.then(|| {
        format!(
            "Some changes are {UNATTRIBUTED}: a pass made them and didn't say so. To name it, {}.",
            how_to_record(Statistic::Verify)
        )
    });
    claims.chain(unattributed).collect()
}

fn rests_on_few_samples(work: &Work) -> bool {
    is_rough(work.time, work.time, work.samples)
}
