//! For `passtat reproduce`: saves the module as it was before one pass's slowest run on one function.
//!
//! It leaves `<id>.running.ll` during a run, `<id>.<nanoseconds>.ll` for the slowest that ended,
//! and `<id>.backend.ll` if the optimizer had no such pass. Beside a run's IR, a `.pass` file has what it
//! ran on and its text for `opt`. `<id>.command` has the working directory and the command line.
//! For `investigate` the same files hold shapes in place of IR, and `<id>.start` those before any pass.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::identity::Process;
use super::settings::Wanted;
use crate::format::names::capture::SOURCE_SHAPE;
use crate::format::pass_names::{is_called, without_parameters};
use crate::plugin::llvm::{Function, Ir, Module, Unit};
use crate::plugin::sys::clock::thread_time;
use crate::plugin::sys::fault;

pub struct Capture {
    wanted: &'static Wanted,
    id: String,
    /// The depth of the run that is being timed, and the processor time at its start.
    running: Option<(usize, Duration)>,
    slowest: Option<Duration>,
}

impl Capture {
    pub fn new(wanted: &'static Wanted, id: &str, process: &Process, ir: Module) -> Self {
        let capture = Self { wanted, id: id.to_owned(), running: None, slowest: None };
        let directory = process.settings.working_dir.as_os_str().as_encoded_bytes();
        capture.save("command", &[directory, &process.command_line.words.join(&0)].join(&0));
        if wanted.saves_shapes && capture.function_in(Unit::Module, ir).is_some() {
            capture.save("start", &capture.contents(Unit::Module, ir));
        }
        capture
    }

    /// Says whether this run is being saved.
    #[cold]
    pub fn begin_pass<'a>(
        &mut self,
        class: &str,
        alias: Option<&str>,
        unit: Unit<Module<'a>>,
        depth: usize,
        ir: Module<'a>,
    ) -> bool {
        let wanted = String::from_utf8_lossy(&self.wanted.pass);
        let is_wanted = self.running.is_none()
            && (is_called(class, &wanted) || alias == Some(without_parameters(&wanted)))
            && self.function_in(unit, ir).is_some();
        if is_wanted {
            self.save("running.ll", &self.contents(unit, ir));
            self.running = Some((depth, thread_time()));
        }
        is_wanted
    }

    pub fn describe(&self, text: &str, unit: Unit<Module>) {
        let is_local = matches!(unit, Unit::Function(_) | Unit::Loop(_));
        self.save(
            "running.pass",
            format!("{}\n{text}", if is_local { "function" } else { "module" }).as_bytes(),
        );
    }

    #[cold]
    pub fn end_pass(&mut self, depth: usize) {
        let Some((_, started)) = self.running.take_if(|running| running.0 == depth) else { return };
        let took = thread_time().saturating_sub(started);
        for ending in ["pass", "ll"] {
            let finished = |took: Duration| self.path(&format!("{}.{ending}", took.as_nanos()));
            // What fails to move is still there, and whole, under its old name.
            let _ = fs::rename(self.path(&format!("running.{ending}")), finished(took));
            if let Some(other) = self.slowest.filter(|&other| other != took) {
                let _ = fs::remove_file(finished(other.min(took)));
            }
        }
        self.slowest = self.slowest.max(Some(took));
    }

    pub fn end_optimizer(&self, ir: Module) {
        if self.slowest.is_none() && self.function_in(Unit::Module, ir).is_some() {
            self.save("backend.ll", &self.contents(Unit::Module, ir));
        }
    }

    fn contents<'a>(&self, unit: Unit<Module<'a>>, ir: Module<'a>) -> Vec<u8> {
        match (unit, self.function_in(unit, ir)) {
            _ if !self.wanted.saves_shapes => ir.text(),
            // A loop pass runs too often for a look at the whole function each time.
            (Unit::Loop(of_loop), _) => ir.shape_of_loop(of_loop),
            (_, function) => function.map_or(Vec::new(), |function| ir.shapes(function)),
        }
    }

    /// With no symbol, the largest.
    fn function_in<'a>(&self, unit: Unit<Module<'a>>, ir: Module<'a>) -> Option<Function<'a>> {
        if self.wanted.symbol.is_empty() {
            return ir
                .functions_of(unit)
                .into_iter()
                .max_by_key(|&function| ir.instructions(function, false).len());
        }
        // ThinLTO may have added a suffix.
        let is_it = |name: &[u8]| {
            name.strip_prefix(&*self.wanted.symbol)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(b".llvm."))
        };
        ir.functions_of(unit).into_iter().find(|&function| is_it(ir.name(function)))
    }

    fn path(&self, ending: &str) -> PathBuf {
        self.wanted.directory.join(format!("{}.{ending}", self.id))
    }

    fn save(&self, ending: &str, bytes: &[u8]) {
        save(self.wanted, &format!("{}.{ending}", self.id), bytes);
    }
}

pub fn save_source_shape(process: &Process, text: &[u8]) {
    if let Some(wanted) = &process.settings.capture {
        save(wanted, SOURCE_SHAPE, text);
    }
}

/// Whole or not at all, since the compile may be killed at any time.
fn save(wanted: &Wanted, name: &str, bytes: &[u8]) {
    let [partial, path] = [&format!("{name}.partial"), name].map(|name| wanted.directory.join(name));
    if let Err(error) = fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, path)) {
        fault::report(&format!("cannot write to {}: {error}", wanted.directory.display()));
    }
}
