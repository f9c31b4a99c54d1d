//! The lines of the user's own code that pulled library code in, by inlining.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;

use rustc_hash::FxHashMap;

use super::collector::{Collector, FunctionId, Labels, Needs};
use crate::format::command_line::{CommandLine, Program};
use crate::format::paths::{self, Libraries};
use crate::format::stream::Stream;
use crate::format::{At, Site, Text};
use crate::plugin::llvm::{Function, Instruction, Module};

/// The user's file and line, and the library function that is called there.
type Call = (String, u32, Vec<u8>);

pub struct SiteCollector {
    directory: Text<'static>,
    libraries: Libraries,
    instructions: BTreeMap<(FunctionId, Call), u64>,
}

impl Default for SiteCollector {
    fn default() -> Self {
        let directory = env::current_dir().unwrap_or_default().into_os_string().into_encoded_bytes().into();
        let (mut libraries, words) =
            (Libraries::default(), Vec::from_iter(env::args_os().map(OsString::into_encoded_bytes)));
        libraries.add_command(&directory, &CommandLine::of_program(Program::Driver, words));
        Self { directory, libraries, instructions: BTreeMap::new() }
    }
}

impl SiteCollector {
    fn call_of(&self, instruction: &Instruction) -> Option<Call> {
        let path = |file: &[u8]| paths::absolute(&self.directory, &file.into());
        let mut callee =
            Some(instruction.subprogram()?.source()).filter(|it| self.libraries.have(&path(&it.file)))?;
        for caller in instruction.callers() {
            let file = path(&caller.file);
            if !self.libraries.have(&file) {
                return Some((file, caller.line, callee.name));
            }
            callee = caller;
        }
        None
    }
}

impl Collector for SiteCollector {
    fn needs(&self) -> Needs {
        Needs { final_module: true, ..Needs::default() }
    }

    fn survey<'a>(&mut self, at: At, ir: Module<'a>, functions: &[(FunctionId, Function<'a>)]) {
        self.instructions.clear();
        for &(id, function) in functions.iter().filter(|_| at == At::After) {
            let mut calls: FxHashMap<_, (Option<Call>, u64)> = FxHashMap::default();
            for instruction in ir.instructions(function, false).iter().filter(|it| it.inlined_at().is_some())
            {
                let key = (instruction.subprogram(), instruction.inlined_at());
                calls.entry(key).or_insert_with(|| (self.call_of(instruction), 0)).1 += 1;
            }
            for (call, count) in calls.into_values().filter_map(|(call, count)| Some((call?, count))) {
                *self.instructions.entry((id, call)).or_default() += count;
            }
        }
    }

    fn lines(&self, _: &dyn Labels) -> usize {
        self.instructions.len()
    }

    fn write(&self, labels: &dyn Labels, stream: &mut Stream) {
        for ((id, (file, line, callee)), &instructions) in &self.instructions {
            stream.add(&Site {
                function: labels.function(*id, At::After).into(),
                file: file.as_str().into(),
                line: (*line).into(),
                callee: callee.as_slice().into(),
                instructions,
            });
        }
    }
}
