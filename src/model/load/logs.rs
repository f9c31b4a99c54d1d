//! Adds a log to a build.

use std::hash::BuildHasher;

use passtat::format::hosts::{Host, HostKind};
use passtat::format::names::{UNATTRIBUTED, UNDIVIDED};
use passtat::format::{self, Stage, Statistic, Text};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Loader;
use crate::model::build::Build;
use crate::model::costs::{Cost, Ends, Outside, PassKind, Sum, Time, Work, or_zero};
use crate::model::functions::LogFiles;
use crate::model::lasting::Remains;
use crate::model::modules::{FunctionCopy, Hotspot, Module};
use crate::model::names::{Id, row};
use crate::model::opcodes::ByOpcode;
use crate::model::packed::Column;
use crate::model::processes::process_of;
use crate::model::read::recording::ModuleLog;
use crate::model::token::token;
use crate::model::{paths, symbols};
use crate::thresholds::NOTICEABLE_NS;

impl Loader {
    fn add_cost(&mut self, function: Id, cost: Cost) {
        if self.keeps_costs {
            *row(&mut self.build.functions.costs, function) += cost;
        }
    }

    pub(super) fn add_log(&mut self, entry: &ModuleLog) {
        let (log, role, line) = (entry.log, entry.role, &entry.log.module);
        let own = |all: u64, imported: Option<u64>| Sum::from(all) - or_zero(imported);
        let own_after = own(line.instructions_after, line.imported_after);
        let whole = Cost {
            count: 1,
            optimizer: Time::of(line.time_ns, line.wait_ns),
            backend: Time::of(line.backend_time_ns, line.backend_wait_ns),
            outside: Outside::default(),
            samples: or_zero(line.samples),
            instructions: Ends {
                before: own(line.instructions_before, line.imported_before)
                    * Sum::from(role.speaks_for.before),
                after: own_after * Sum::from(role.speaks_for.after),
            },
        };
        self.processes.add(line, &role.unit, &whole);
        self.build.units.insert(role.unit.clone());
        if self.detail.fingerprints {
            self.build.fingerprints.add(entry);
        }
        let mut module = self.module(entry);
        if self.build.filter.has_unit(&role.unit) {
            let build = &mut self.build;
            build.total += whole;
            build.overhead += Time::of(line.overhead_ns, line.overhead_wait_ns);
            build.knows_waits &= line.process_cpu_time_ns.is_some();
            build.hosts.insert((line.host.to_string(), line.llvm.to_string()));
            if build.filter.function.is_none() {
                module.chosen_after = Some(own_after.max(0) as u64);
            }
            self.add_rows(entry, whole, &mut module);
            let Build { code, functions, pass_names, pipelines, filter, .. } = &mut self.build;
            if self.detail.opcodes {
                code.add(entry, functions, filter, self.detail);
                code.add_hoists(log, pass_names, functions, filter);
            }
            if self.detail.opcodes_by_type {
                code.types.add(entry, pass_names, functions, filter);
            }
            if self.detail.pipelines {
                pipelines.add(log, pass_names, filter, &mut code.opcodes);
            }
        }
        self.build.modules.push(module);
    }

    fn module(&self, ModuleLog { log, role }: &ModuleLog) -> Module {
        let line = &log.module;
        let hash = |text: &Text| FxBuildHasher.hash_one(symbols::without_promotion(text.as_bytes()));
        let (mut names_hash, mut code_hash) = (0u64, 0u64);
        for fingerprint in &log.fingerprints {
            names_hash = names_hash.wrapping_add(hash(&fingerprint.symbol));
            code_hash = code_hash.wrapping_add(hash(&fingerprint.hash));
        }
        if log.fingerprints.is_empty() {
            let own = log.functions.iter().filter(|function| function.body.is_none());
            names_hash = own.map(|function| hash(&function.function)).fold(0, u64::wrapping_add);
        }
        let name = match line.host_kind() {
            Some(HostKind::Rust) => Some(log.source.to_string()),
            _ => line.output.as_ref().map(|output| paths::absolute(&line.directory, output)),
        };
        Module {
            id: token(line.id.as_bytes()),
            role: (*role).clone(),
            phase: line.phase,
            host: Host::named(line.host.as_bytes()),
            process: process_of(line),
            run: line.run.as_ref().map(|run| token(run.as_bytes())),
            start: line.start,
            is_counted: line.only.is_none(),
            has_backend: line.backend_time_ns.is_some(),
            instructions: Ends { before: line.instructions_before, after: line.instructions_after },
            cost: None,
            chosen_after: None,
            name: name.map(Box::from),
            names_hash,
            code_hash,
            passes: Column::default(),
            functions: Column::default(),
            hotspots: Column::default(),
        }
    }

    /// Hotspots are all that a log says of one pass on one function. So they stand for a pass's time
    /// under `--function`, and for a function's under `--pass`.
    fn add_rows(&mut self, entry: &ModuleLog, whole: Cost, module: &mut Module) {
        let (by_pass, by_function) = (self.build.filter.pass.is_some(), self.build.filter.function.is_some());
        let remains = Remains::of(entry.log);
        let mut passes = self.passes(entry.log, &remains);
        let mut copies = self.copies(entry);
        let mut hotspots = self.hotspots(entry.log, &remains);
        if by_function {
            passes = Vec::from_iter(hotspots.iter().map(|it| (it.pass, it.kind, it.work)));
            let own = copies.iter().filter(|copy| copy.is_own);
            module.chosen_after = own.map(|copy| copy.instructions.after).reduce(u64::saturating_add);
        }
        let (mut of_passes, mut of_functions) = (Cost::default(), Cost::default());
        for &(pass, kind, work) in &passes {
            self.build.passes.entry((pass, kind)).or_default().work += work;
            of_passes += Cost::of_work(kind, &work);
        }
        for copy in &mut copies {
            if by_pass {
                (copy.optimizer, copy.backend, copy.samples) = Default::default();
            }
            let cost = copy.cost(entry.role.speaks_for);
            self.add_cost(copy.function, cost);
            of_functions += cost;
        }
        for hotspot in &hotspots {
            if self.detail.hotspots {
                self.build.hotspots.add(hotspot);
            }
            if by_pass {
                self.add_cost(hotspot.function, Cost::of_work(hotspot.kind, &hotspot.work));
            }
            if by_function {
                self.build.passes.entry((hotspot.pass, hotspot.kind)).or_default().opcodes +=
                    &hotspot.opcodes;
            }
        }
        let (cost, is_there) = match (by_pass, by_function) {
            (false, false) => (whole, true),
            (false, true) => (of_functions, !copies.is_empty()),
            (true, false) => (Cost { instructions: whole.instructions, ..of_passes }, !passes.is_empty()),
            (true, true) => {
                (Cost { instructions: of_functions.instructions, ..of_passes }, !passes.is_empty())
            }
        };
        module.cost = is_there.then(|| Cost { count: 1, ..cost }.into());
        if self.detail.passes_of_modules {
            module.passes = Column::of(&passes);
        }
        if self.detail.histories {
            let slow = copies.iter().filter(|copy| copy.time().cpu >= NOTICEABLE_NS);
            let slow = FxHashSet::from_iter(slow.map(|copy| copy.function));
            let keeps_all = self.detail.whole_histories || by_pass;
            hotspots.retain(|it| {
                keeps_all
                    || it.work.delta > 0
                    || it.instructions.before != it.instructions.after
                    || slow.contains(&it.function)
            });
            (module.functions, module.hotspots) = (Column::of(&copies), Column::of(&hotspots));
        }
    }

    /// With the analyses.
    fn passes(&mut self, log: &format::Log, remains: &Remains) -> Vec<(Id, PassKind, Work)> {
        let (build, mut rows) = (&mut self.build, Vec::new());
        for pass in &log.passes {
            // Older logs call a back end with no samples its emission.
            let is_undivided =
                pass.name == UNDIVIDED || pass.stage == Stage::Backend && log.module.samples == Some(0);
            let (time, delta) = (Time::of(pass.time_ns, pass.wait_ns), or_zero(pass.delta));
            if is_undivided {
                build.undivided += time;
            }
            let name = if is_undivided { UNDIVIDED.as_bytes() } else { pass.name.as_bytes() };
            let (Some(id), None) = (build.pass_names.choose(name), &build.filter.function) else { continue };
            build.has_unattributed |= pass.name == UNATTRIBUTED && !log.module.collect.has(Statistic::Verify);
            if self.detail.opcodes || pass.unreported.is_some() || pass.library.is_some() {
                let total = build.passes.entry((id, pass.stage.into())).or_default();
                total.opcodes.add_record(&pass.opcodes, 1, &mut build.code.opcodes);
                total.false_claims += or_zero(pass.unreported);
                total.library = pass.library.as_ref().map(Text::to_string);
            }
            if let Some(idle_ns) = pass.idle_cpu_time_ns {
                *build.passes.entry((id, pass.stage.into())).or_default().idle_ns.get_or_insert(0) +=
                    Sum::from(idle_ns);
            }
            let (runs, samples, changed) = (or_zero(pass.runs), or_zero(pass.samples), or_zero(pass.changed));
            let lasting = remains.lasting(None, &pass.name, delta, &pass.opcodes);
            rows.push((id, pass.stage.into(), Work { time, runs, samples, changed, delta, lasting }));
        }
        for analysis in &log.analyses {
            if let Some(id) = build.pass_names.choose(analysis.name.as_bytes()) {
                let time = Time::of(analysis.time_ns, analysis.wait_ns);
                rows.push((
                    id,
                    PassKind::Analysis,
                    Work { time, runs: analysis.runs.into(), ..Work::default() },
                ));
            }
        }
        for memory in &log.memory {
            let (id, None) = (build.pass_names.choose(memory.name.as_bytes()), &build.filter.function) else {
                continue;
            };
            if let Some(&(id, kind, _)) =
                rows.iter().find(|row| Some(row.0) == id && row.1 != PassKind::Backend)
            {
                let most = &mut build.passes.entry((id, kind)).or_default().memory_bytes;
                *most = Some(memory.bytes).max(*most);
            }
        }
        rows
    }

    fn copies(&mut self, entry: &ModuleLog) -> Vec<FunctionCopy> {
        let (mut copies, mut files) = (Vec::new(), LogFiles::default());
        for line in if self.detail.functions { &entry.log.functions[..] } else { &[] } {
            let Some(function) = self.build.functions.add(line, entry, &mut files) else { continue };
            copies.push(FunctionCopy {
                function,
                is_own: line.body.is_none(),
                instructions: Ends { before: line.instructions_before, after: line.instructions_after },
                optimizer: Time::of(line.time_ns, line.wait_ns),
                backend: Time::of(line.backend_time_ns, line.backend_wait_ns),
                samples: line.samples.unwrap_or(0),
            });
        }
        copies
    }

    fn hotspots<'a>(&mut self, log: &'a format::Log, remains: &Remains<'a>) -> Vec<Hotspot> {
        let (Self { build, detail, .. }, mut hotspots) = (self, Vec::new());
        let is_in_depth = detail.histories || build.filter.is_partial();
        for line in if detail.hotspots || is_in_depth { &log.hotspots[..] } else { &[] } {
            let Some(pass) = build.pass_names.choose(line.name.as_bytes()) else { continue };
            let Some(function) = build.functions.named(&line.function) else { continue };
            let (runs, samples, delta) = (or_zero(line.runs), or_zero(line.samples), or_zero(line.delta));
            let mut work =
                Work { time: Time::of(line.time_ns, line.wait_ns), runs, samples, delta, ..Work::default() };
            let mut opcodes = ByOpcode::default();
            if is_in_depth && (delta > 0 || build.filter.function.is_some()) {
                work.lasting = remains.lasting(Some(&line.function), &line.name, delta, &line.opcodes);
                opcodes.add_record(&line.opcodes, 1, &mut build.code.opcodes);
            }
            let instructions = Ends { before: line.instructions_before, after: line.instructions_after };
            hotspots.push(Hotspot {
                function,
                pass,
                kind: line.stage.into(),
                work,
                order: line.order,
                instructions,
                opcodes,
            });
        }
        hotspots
    }
}
