//! Adds a step to a build.

use std::sync::Arc;

use passtat::format::command_line::{CommandLine, Program};
use passtat::format::{self, Text};

use super::Loader;
use crate::model::build::OutsideCost;
use crate::model::costs::{Cost, Outside, Sum, Time, or_zero};
use crate::model::front_end::crates::CrateWork;
use crate::model::front_end::inner_sources;
use crate::model::packed::Column;
use crate::model::read::steps::StepLog;
use crate::model::steps::{CommandKey, Step};
use crate::model::token::token;

impl Loader {
    /// Comes after all logs.
    pub(super) fn add_step(&mut self, entry: &StepLog) {
        let (line, mut step) = (&entry.log.step, self.step(entry));
        self.build.units.extend(step.unit.clone());
        if let (Some(unit), true) = (&step.unit, step.has_its_own_file) {
            self.build.compiled.insert(unit.clone());
        }
        if step.was_watched {
            step.lto = self.processes.lto_of(line);
            return self.build.steps.push(step);
        }
        let unit = step.unit.clone().or_else(|| self.processes.unit_of(step.process?));
        (step.cost, step.lto) = self.processes.take(line);
        let work = CrateWork::of(entry.log, &unit, &mut step.cost.outside);
        let mut outside = step.cost.outside;
        for (source, time_ns) in inner_sources(entry.log) {
            self.build.units.insert(source.clone());
            self.add_outside(OutsideCost { unit: Some(source), outside: outside.take_front_end(time_ns) });
        }
        if self.add_outside(OutsideCost { unit, outside }) {
            let (includes, templates) = self.build.front_ends.add(entry.log, step.file().unwrap_or_default());
            self.build.front_ends.crates.extend(work);
            if self.detail.instances {
                self.build.front_ends.instances.add(entry.log);
            }
            if self.detail.savings {
                self.build.front_ends.savings.add(entry.log);
            }
            if self.detail.includes {
                (step.includes, step.templates) = (Column::of(&includes), Column::of(&templates));
            }
        }
        self.build.steps.push(step);
    }

    /// As it is seen from the outside.
    fn step(&mut self, entry: &StepLog) -> Step {
        let (line, tool) = (&entry.log.step, entry.log.step.tool.to_string());
        let options = Vec::from_iter(line.options.iter().cloned().map(Text::into_owned));
        let command = self.commands.entry((tool.clone(), options)).or_insert_with(|| {
            Arc::new(CommandLine::of_stored(Program::named(tool.as_bytes()), &line.options))
        });
        let own_command = || Some((line.command_hash.clone()?.into_owned(), line.directory.to_string()));
        let command_key = if line.package.is_some() { entry.cargo.clone() } else { own_command() };
        let run = line.run.clone().unwrap_or_default().into_owned();
        let link_ns = or_zero(line.link_cpu_time_ns);
        let time = Time { wall: line.time_ns.into(), cpu: Sum::from(line.cpu_time_ns) + link_ns };
        let link_ns = if line.role == Some(format::Role::Link) { time.cpu } else { link_ns };
        let token_of = |text: &Option<Text>| text.as_ref().map(|text| token(text.as_bytes()));
        Step {
            unit: entry.unit.clone(),
            output: entry.output.clone(),
            role: line.role,
            crate_type: line.crate_type.as_ref().map(Text::to_string),
            script: entry.script.clone(),
            target: entry.target.clone(),
            command: command.clone(),
            command_key: command_key.map(|(hash, directory)| CommandKey { run, hash, directory }),
            tool,
            is_under_cargo: line.package.is_some(),
            is_primary: line.primary == Some(true),
            run: token_of(&line.run),
            place: entry.place,
            process: token_of(&line.process),
            linker: token_of(&line.linker),
            pid: line.pid,
            start: line.start.into(),
            time,
            alone_ns: 0,
            peak_memory_bytes: line.peak_memory_bytes,
            cost: Cost { count: 1, ..Outside { time, front_end_ns: 0, link_ns }.into() },
            lto: Default::default(),
            was_watched: !entry.has_its_own_file && !self.processes.knows(line),
            has_its_own_file: entry.has_its_own_file,
            coordinates: line.coordinates == Some(true),
            failed: line.failed == Some(true),
            is_cached: line.cache.is_some(),
            work: entry.work,
            source_bytes: line.source_bytes,
            includes: Column::default(),
            templates: Column::default(),
        }
    }
}
