//! `passtat report`: each heading is a question.

use std::sync::Arc;

use passtat::format::Statistic;
use passtat::format::names::UNATTRIBUTED;

use super::definitions::{defined_at, line_of, title_of_places};
use super::frontend::{FrontEndView, not_recorded};
use super::sections::Section;
use super::{ROUGH_NOTE, ir_size, is_rough, phases, reasons, split, steps, undivided_note, unfinished};
use crate::advice::passes::undivided;
use crate::model::build::Build;
use crate::model::costs::{PassKind, Sum, Time, Work};
use crate::model::hotspots::HotspotRow;
use crate::model::names::Id;
use crate::model::read::recording::how_to_record;
use crate::query::graph::jobs::Graph;
use crate::query::graph::reasons::Reasons;
use crate::query::phases::of_the_front_ends;
use crate::query::rankings::{ByFunction, FileRow, FunctionRow, PassRow, Rankings, root_of_definitions};
use crate::query::steps::Load;
use crate::query::{rollup, share};
use crate::render::document::{Document, Table, Unit, Value};
use crate::render::units::{count, counted, percent_of, time};
use crate::thresholds::NOTICEABLE_NS;
use crate::thresholds::findings::MUCH_WAITING;

pub struct Report<'a> {
    build: &'a Build,
    rankings: &'a Rankings<'a>,
}

impl<'a> Report<'a> {
    pub fn of(rankings: &'a Rankings) -> Self {
        Self { build: rankings.build, rankings }
    }

    /// `top` gives the number of rows for each section. `add_findings` comes after the bar.
    pub fn document(
        &self,
        sections: &[Section],
        top: impl Fn(Section) -> usize,
        add_findings: impl FnOnce(&mut Document),
    ) -> Document {
        let mut document = Document::new("passtat report");
        unfinished::add(&self.build.recording.unfinished, &mut document);
        self.add_facts(&mut document);
        if self.build.recording.modules + self.build.recording.steps == 0 {
            return document;
        }
        document.heading("How much time?");
        let mut remarks = self.remarks();
        // With no plugin in any compiler, these are all that is known.
        if !split::add(self.build, &mut document) && !remarks.is_empty() {
            document.say(std::mem::take(&mut remarks).join(" "));
        }
        add_findings(&mut document);
        if let Some(finding) = undivided(self.build) {
            document.say(undivided_note(finding.cost.cpu));
        }
        let liars = self.rankings.passes.iter().filter(|pass| pass.total.false_claims > 0);
        let claims = Vec::from_iter(rollup(liars.map(|pass| (&pass.name, pass.total.false_claims))));
        add_false_claims(&claims, self.build, &mut document);
        let (front_end, is_alone) = (FrontEndView::new(self.rankings), sections.len() == 1);
        for &section in sections {
            let mut table = self.table(section, top(section), &front_end, is_alone);
            table.notes.extend(self.caveat(section));
            if sections == [Section::Pass] && !self.build.filter.is_partial() {
                let (overhead, outside) =
                    (self.part(self.build.overhead.cpu), self.part(self.build.total.outside.time.cpu));
                table.notes.push(format!(
                    "The rest is {outside} outside passes, and passtat's own {overhead} in the optimizer."
                ));
            }
            document.csv_table.get_or_insert(table.key);
            let is_expected = is_alone || self.build.recording.modules > 0 && section.is_of_passes();
            document.add(if is_expected { table } else { table.hidden_if_empty() });
        }
        if sections.contains(&Section::Header) {
            let (table, saving_ns) = front_end.precompiled_headers();
            document.fact("precompile_saving_ns", saving_ns);
            document.add(table);
        }
        if !sections.contains(&Section::Phase) {
            document.add(Table { title: String::new(), ..phases::phases(self.build, usize::MAX, false) });
        }
        let claims = Table::of("false_claims", "", &claims, usize::MAX)
            .data("name", |row| row.0)
            .data("runs", |row| row.1);
        document.add(claims.done());
        let cells = document.tables().flat_map(Table::for_people).flat_map(|column| column.values.iter());
        if { cells }.any(|value| matches!(value, Value::Rough(_))) {
            remarks.push(ROUGH_NOTE.to_owned());
        }
        if !remarks.is_empty() {
            document.say(remarks.join(" "));
        }
        document
    }

    fn add_facts(&self, document: &mut Document) {
        let (Build { total, overhead, .. }, outside) = (self.build, self.build.total.outside);
        document.fact("modules", total.count);
        document.time_fact("time_ns", self.build.total.time());
        document.time_fact("optimizer_time_ns", total.optimizer);
        document.time_fact("backend_time_ns", total.backend);
        document.time_fact("outside_time_ns", outside.time);
        document.fact("frontend_time_ns", outside.front_end_ns);
        document.fact("link_time_ns", outside.link_ns);
        document.fact("unexplained_time_ns", outside.unexplained_ns());
        let load = Load::of(self.build);
        document.fact("build_time_ns", load.as_ref().map(|load| load.time.wall));
        document.fact("build_cpu_time_ns", load.as_ref().map(|load| load.time.cpu));
        document.fact("critical_path_ns", self.rankings.graph.as_ref().map(Graph::critical_path_ns));
        document.fact("remainder_cpu_time_ns", load.as_ref().and_then(|load| load.remainder_ns));
        document.fact("processors", load.as_ref().map(|load| load.processors));
        document.fact("busy_processors", load.as_ref().map(Load::busy));
        document.fact("overhead_ns", overhead.wall);
        document.fact("overhead_cpu_time_ns", overhead.cpu);
        document.fact("instructions_before", total.instructions.before);
        document.fact("instructions_after", total.instructions.after);
    }

    fn part(&self, part_ns: Sum) -> String {
        format!("{} ({})", time(part_ns), percent_of(part_ns, self.build.total.time().cpu))
    }

    fn remarks(&self) -> Vec<String> {
        let (total, whole, mut sentences) = (self.build.total, self.build.total.time(), Vec::new());
        sentences.extend(phases::sentences(of_the_front_ends(self.build)));
        if whole.wall - whole.cpu > MUCH_WAITING.of(whole.cpu) + NOTICEABLE_NS {
            sentences.push(format!(
                "These times leave out {} of waiting for a processor or input, summed over the compiles.",
                time(whole.wall - whole.cpu)
            ));
        }
        if total.count > 0 && self.build.recording.uncounted < self.build.recording.modules {
            sentences.push(format!(
                "The IR went from {} to {} instructions.",
                count(total.instructions.before),
                count(total.instructions.after)
            ));
        }
        sentences.extend(Load::of(self.build).map(|load| steps::load(&load, self.build)));
        if let Some(graph) = &self.rankings.graph {
            sentences
                .extend(Reasons::of(graph).changes().next().map(|it| reasons::sentence(it, &graph.root)));
        }
        sentences
    }

    /// Why a section says less than its reader may think.
    fn caveat(&self, section: Section) -> Option<String> {
        let filter = &self.build.filter;
        let (statistic, is_from_hotspots) = match section {
            Section::Pass | Section::Growth => (Statistic::Passes, filter.function.is_some()),
            Section::Function => (Statistic::Functions, filter.pass.is_some()),
            Section::Hotspot => (Statistic::Functions, false),
            Section::Header | Section::Template | Section::Declaration
                if self.build.front_ends.compiles == 0 =>
            {
                return Some(not_recorded("clang"));
            }
            Section::Declaration if self.rankings.declarations.is_empty() => {
                return Some(
                    "No declaration in your own code took as long as three samples, or about 12 ms."
                        .to_owned(),
                );
            }
            Section::Macro if self.build.front_ends.crates.is_empty() => {
                return Some(not_recorded("rustc"));
            }
            Section::Macro => {
                return Some("This is the time in the macro itself. `passtat investigate --file CRATE` adds that of the code it generates, and covers macro_rules too.".to_owned());
            }
            Section::Step | Section::Target if self.build.recording.steps == 0 => {
                return Some("No steps were recorded here: `passtat run` records them.".to_owned());
            }
            _ => return None,
        };
        match self.build.recording.lacking(statistic) {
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
            Section::Pass => self.passes(top, in_depth),
            Section::Function => self.functions(top, in_depth),
            Section::File => self.files(top),
            Section::Hotspot => self.hotspots(top),
            Section::Growth => self.growth(top),
            Section::Header => front_end.headers(top, in_depth),
            Section::Template if in_depth && self.rankings.listing.instances => front_end.instances(top),
            Section::Template => front_end.templates(top, in_depth),
            Section::Phase => phases::phases(self.build, top, in_depth),
            Section::Macro => phases::macros(self.build, &self.rankings.macros, top),
            Section::Declaration => front_end.declarations(top),
            Section::Step => steps::steps(self.build, Load::of(self.build).as_ref(), top, in_depth),
            Section::Target => steps::targets(self.build, top),
            Section::Directory => steps::directories(self.rankings, top),
        }
    }

    fn symbol(&self, row: &FunctionRow) -> Id {
        self.build.functions.all[row.function as usize].symbol
    }

    fn share(&self, time: Time) -> Option<f64> {
        share(time.cpu, self.build.total.time().cpu)
    }

    fn passes(&self, top: usize, in_depth: bool) -> Table {
        let has_idle_runs = in_depth && self.rankings.passes.iter().any(|row| row.total.idle_ns.is_some());
        let counts_changes = self.build.filter.function.is_none();
        Table::of("passes", "Which passes?", &self.rankings.passes, top)
            .sorted_by(self.rankings.listing.passes.word())
            .text("name", "pass", |row| &row.name)
            .text("stage", "stage", |row| row.kind.stage().as_str())
            .data("kind", |row| if row.kind == PassKind::Analysis { "analysis" } else { "pass" })
            .time("time_ns", "time", |row| row.total.work.time)
            .rough_if(|row| rests_on_few_samples(&row.total.work))
            .column("share", "share", Unit::Share, |row| self.share(row.total.work.time))
            .column("runs", "runs", Unit::Count, |row| {
                (row.total.work.runs > 0).then_some(row.total.work.runs)
            })
            .column("changed", "changed", Unit::Count, |row| {
                (row.kind == PassKind::Optimizer && counts_changes).then_some(row.total.work.changed)
            })
            .shown_if(has_idle_runs)
            .column("idle_cpu_time_ns", "idle", Unit::Time, |row| row.total.idle_ns)
            .shown_if(has_idle_runs)
            .when(has_idle_runs, |table| {
                table.note("Idle is the time of the runs that reported no change, and changed no count.")
            })
            .data("delta", |row| (row.kind == PassKind::Optimizer).then_some(row.total.work.delta))
            .data("samples", |row| (row.kind == PassKind::Backend).then_some(row.total.work.samples))
            .when(self.build.recording.has(Statistic::Memory), |table| {
                let bytes = |row: &PassRow| row.total.memory_bytes;
                table.column("", "memory", Unit::Bytes, bytes).data("memory_bytes", bytes)
            })
            .bar(|row| row.total.work.time.cpu)
            .done()
    }

    fn functions(&self, top: usize, in_depth: bool) -> Table {
        let rows = &self.rankings.by_function().functions;
        let (root, all) = (root_of_definitions(self.build), &self.build.functions);
        let files = Vec::from_iter(all.files.all().into_iter().map(Arc::<str>::from));
        let table = Table::of("functions", "Which functions?", rows, top)
            .sorted_by("time")
            .data("function", |row| &row.name)
            .text("", "function", |row| if in_depth { &row.name } else { &row.label })
            .names("symbol", &all.symbols.names, |row| self.symbol(row))
            .time("time_ns", "time", |row| row.cost().time())
            .rough_if(|row| is_rough(row.cost().time(), row.cost().backend, row.cost().samples))
            .column("share", "share", Unit::Share, |row| self.share(row.cost().time()))
            .column("copies", "copies", Unit::Count, |row| row.cost().count.max(1))
            .shown_if(rows.iter().take(top).any(|row| row.cost().count > 1))
            .time("optimizer_time_ns", "", |row| row.cost().optimizer)
            .time("backend_time_ns", "", |row| row.cost().backend)
            .data("samples", |row| row.cost().samples)
            .column("instructions_before", "IR before", Unit::Count, |row| row.cost().instructions.before)
            .column("instructions_after", "IR after", Unit::Count, |row| row.cost().instructions.after)
            .when(in_depth, |table| {
                table.text("", title_of_places(self.build, rows, top), |row| {
                    defined_at(self.build, row, &root)
                })
            })
            .data("file", |row| all.definition(row.function).map(|(file, _)| &files[file as usize]))
            .data("line", |row| line_of(self.build, row))
            .done();
        if self.rankings.listing.by_size { ir_size::functions(table, rows, self.build, &root) } else { table }
    }

    fn files(&self, top: usize) -> Table {
        let rows = &self.rankings.files;
        let has_front_end = self.build.total.outside.front_end_ns > 0 && !self.build.filter.is_partial();
        // Of a compile that had no plugin, only the whole time is known.
        let is_divided = |row: &FileRow| row.cost.count > 0 || row.cost.outside.front_end_ns > 0;
        let table = Table::of("files", "Which files?", rows, top)
            .sorted_by("time")
            .text("file", "file", |row| &row.name)
            .data("path", |row| row.unit.name())
            .time("time_ns", "time", |row| row.cost.time())
            .column("", "front end", Unit::Time, |row| {
                is_divided(row).then_some(row.cost.outside.front_end_ns)
            })
            .shown_if(has_front_end)
            .time("optimizer_time_ns", "optimizer", |row| is_divided(row).then_some(row.cost.optimizer))
            .time("backend_time_ns", "back end", |row| is_divided(row).then_some(row.cost.backend))
            .shown_if(self.build.total.backend.wall > 0)
            .time("outside_time_ns", "outside", |row| row.cost.outside.time)
            .shown_if(!self.build.filter.is_partial() && !has_front_end)
            .column("instructions_before", "IR before", Unit::Count, |row| {
                is_divided(row).then_some(row.cost.instructions.before)
            })
            .column("instructions_after", "IR after", Unit::Count, |row| {
                row.has_after.then_some(row.cost.instructions.after)
            })
            .column("modules", "modules", Unit::Count, |row| row.cost.count)
            .shown_if(rows.iter().take(top).any(|row| row.cost.count > 1))
            .data("frontend_time_ns", |row| row.cost.outside.front_end_ns)
            .done();
        if self.rankings.listing.by_size { ir_size::files(table, rows, self.build) } else { table }
    }

    fn hotspots(&self, top: usize) -> Table {
        let ByFunction { hotspots, functions, .. } = self.rankings.by_function();
        let function = |row: &HotspotRow| &functions[row.function as usize];
        let pass_names = self.build.pass_names.names.all();
        Table::of("hotspots", "Which pass on which function?", hotspots, top)
            .sorted_by("time")
            .text("name", "pass", |row| &pass_names[row.pass as usize])
            .data("stage", |row| row.kind.stage().as_str())
            .text("function", "function", |row| &function(row).label)
            .names("symbol", &self.build.functions.symbols.names, |row| self.symbol(function(row)))
            .time("time_ns", "time", |row| row.work().time)
            .rough_if(|row| rests_on_few_samples(&row.work()))
            .column("share", "share", Unit::Share, |row| self.share(row.work().time))
            .column("runs", "runs", Unit::Count, |row| (row.work().runs > 0).then_some(row.work().runs))
            .column("delta", "IR change", Unit::Signed, |row| {
                (row.kind != PassKind::Backend).then_some(row.work().delta)
            })
            .data("samples", |row| (row.kind == PassKind::Backend).then_some(row.work().samples))
            .done()
    }

    fn growth(&self, top: usize) -> Table {
        let (rows, functions) = (self.rankings.growth(), &self.rankings.by_function().functions);
        Table::of("growth", "What grew the IR?", &rows, top)
            .sorted_by("growth that lasted")
            .text("name", "pass", |(row, _)| &row.name)
            .column("delta", "IR change", Unit::Signed, |(row, _)| row.total.work.delta)
            .text("function", "most in", |(_, most)| {
                most.map(|most| &functions[most.function as usize].label)
            })
            .column("function_delta", "there", Unit::Signed, |(_, most)| most.map(|most| most.work().delta))
            .column("lasting_delta", "lasted, at most", Unit::Signed, |(row, _)| row.lasting())
            .shown_if(rows.iter().take(top).any(|(row, _)| row.lasting() < row.total.work.delta))
            .done()
    }
}

fn add_false_claims(claims: &[(&String, Sum)], build: &Build, document: &mut Document) {
    for &(pass, runs) in claims {
        document.say(format!("{pass} changed the IR in {} in which it said that it preserved everything. Later passes may then use stale analyses.", counted(runs, "run")));
    }
    if build.has_unattributed {
        let setting = how_to_record(Statistic::Verify);
        document.say(format!(
            "Some changes are {UNATTRIBUTED}: a pass made them and didn't say so. To name it, {setting}."
        ));
    }
}

fn rests_on_few_samples(work: &Work) -> bool {
    is_rough(work.time, work.time, work.samples)
}
