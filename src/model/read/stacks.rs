//! Reads `.stacks` files.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use passtat::format::{self, StacksFile, Stage, Text};
use rustc_hash::FxHashMap;

use super::frames::{Frame, Symbolizer};
use super::recording::Recording;
use super::steps::token_in;
use crate::model::activities::{self, Activity, Doing};
use crate::model::token::{Token, token};

pub struct Sample {
    pub name: Option<String>,
    pub symbol: Option<String>,
    pub stage: Option<Stage>,
    /// The innermost first, without those that have no symbol and those of the C and C++ libraries.
    pub frames: Vec<Rc<Frame>>,
    /// What the compiler's peak memory rose by since the last sample.
    pub memory_bytes: u64,
    pub cpu_time_ns: u64,
    /// Of a procedural macro that was asleep.
    pub wait_ns: u64,
}

impl Sample {
    /// `None` in a pass too.
    pub fn doing(&self) -> Option<Doing> {
        if self.stage.is_some() {
            return None;
        }
        // A macro may have a copy of some of rustc's crates.
        if self.frames.iter().any(|frame| frame.macro_crate.is_some()) {
            return Some(Doing { activity: Activity::Macros, within: Activity::Macros });
        }
        activities::doing(self.frames.iter().filter_map(|frame| frame.clue()))
    }

    /// The procedural macro that was running. Its function is at its crate's root, and may be too deep to see.
    pub fn procedural_macro(&self) -> Option<&str> {
        let crate_name = self.frames.iter().find_map(|frame| frame.macro_crate.as_deref())?;
        let mut name = crate_name;
        for frame in &self.frames {
            let function = frame.name().strip_prefix(crate_name).and_then(|rest| rest.strip_prefix("::"));
            if function.is_some_and(|function| !function.contains("::")) {
                name = frame.name();
            } else if name != crate_name && frame.name().contains("bridge::client::run_client") {
                break;
            }
        }
        Some(name)
    }
}

impl Recording {
    /// Visits every sample of the chosen processes once.
    pub fn read_stacks(&mut self, is_chosen: impl Fn(Token) -> bool, mut visit: impl FnMut(&Sample)) {
        let (mut files, mut symbolizer) = (self.stack_files.clone(), Symbolizer::default());
        // A copy has the same name.
        files.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        files.dedup_by(|a, b| a.file_name() == b.file_name());
        for path in files.iter().filter(|path| is_chosen(token(token_in(path)))) {
            match read(path, &mut symbolizer) {
                Ok(stacks) => stacks.samples.iter().for_each(&mut visit),
                Err(error) => self.leave_out(path, &error),
            }
        }
    }
}

#[derive(Default)]
pub struct ProcessStacks {
    pub samples: Vec<Sample>,
    pub is_transient: bool,
}

pub fn read(path: &Path, symbolizer: &mut Symbolizer) -> Result<ProcessStacks> {
    let bytes = fs::read(path)?;
    let file = StacksFile::parse(&bytes)?;
    let mut peak_bytes = file.stacks.first().map_or(0, |first| first.peak_memory_bytes);
    let stored =
        file.frames.iter().map(|line| (line.address, Rc::new(Frame::called(&line.name.to_string()))));
    let stored = FxHashMap::from_iter(stored);
    let mut frame =
        |address| symbolizer.frame(&file.libraries, address).or_else(|| stored.get(&address).cloned());
    let samples = file.stacks.iter().map(|stack| Sample {
        name: stack.name.as_ref().map(Text::to_string),
        symbol: stack.function.as_ref().map(Text::to_string),
        stage: stack.stage,
        frames: stack.addresses().filter_map(&mut frame).collect(),
        memory_bytes: stack
            .peak_memory_bytes
            .saturating_sub(std::mem::replace(&mut peak_bytes, stack.peak_memory_bytes)),
        cpu_time_ns: stack.cpu_time_ns,
        wait_ns: stack.wait_ns.unwrap_or(0),
    });
    Ok(ProcessStacks { samples: samples.collect(), is_transient: file.libraries[0].transient == Some(true) })
}

/// The file with a name for each of its addresses. `None` if it has them, or is not to last.
pub fn with_names(path: &Path, symbolizer: &mut Symbolizer) -> Result<Option<Vec<u8>>> {
    let bytes = fs::read(path)?;
    let file = StacksFile::parse(&bytes)?;
    if !file.frames.is_empty() || file.libraries[0].transient == Some(true) {
        return Ok(None);
    }
    // A compiler that was killed may have left half a line.
    let mut named = bytes[..memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1)].to_vec();
    for address in BTreeSet::from_iter(file.stacks.iter().flat_map(|stack| stack.addresses())) {
        if let Some(frame) = symbolizer.frame(&file.libraries, address) {
            let mut line = format::Frame::default();
            (line.address, line.name) = (address, frame.name().as_bytes().into());
            line.write(token_in(path), &mut named);
        }
    }
    Ok(Some(named))
}
