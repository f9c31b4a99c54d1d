//! Compiles that are still running, or died: what their progress files say.

use std::fs::{File, TryLockError};
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use passtat::format::{MAX_LINE_BYTES, Progress, Stage, State, Text, pass_names};

use super::lasting::adds_only_scaffolding;
use super::{paths, symbols};
use crate::thresholds::findings::{
    CYCLING_GROWTH_FACTOR, CYCLING_RUNS, GROWTH_FACTOR, LEAST_START, LEAST_STUCK_NS, STUCK_OF_THE_COMPILE,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Running,
    Killed,
    Crashed,
}

/// What kept a compile from finishing.
#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    /// One run of a pass took most of the time.
    Stuck,
    /// Passes kept running on a function that kept growing.
    Growing,
    /// Many short runs, and no growth.
    Moving,
}

/// Where clang's front end was.
pub struct Reading {
    pub file: String,
    /// `None` once all is parsed.
    pub line: Option<u64>,
    pub template: Option<String>,
}

impl Reading {
    pub fn location(&self) -> String {
        self.line.map_or(self.file.clone(), |line| format!("{}:{line}", self.file))
    }
}

pub struct Unfinished {
    pub id: Vec<u8>,
    pub pid: u64,
    pub run: Option<Vec<u8>>,
    /// Whether a log of it was read, with all until its crash.
    pub has_log: bool,
    pub file: String,
    pub fate: Fate,
    /// If this is set, no pass had run.
    pub reading: Option<Reading>,
    pub peak_memory_bytes: Option<u64>,
    pub stage: Stage,
    pub pass: Option<String>,
    /// The plugin that holds the pass.
    pub library: Option<String>,
    pub analysis: Option<String>,
    pub symbol: Option<String>,
    /// The last pass that was seen to change the function.
    pub changer: Option<String>,
    /// The pass that grew the function most.
    pub grower: Option<String>,
    pub runs: Option<u64>,
    pub instructions_before: Option<u64>,
    pub instructions: Option<u64>,
    pub pass_time_ns: u64,
    pub function_time_ns: Option<u64>,
    pub time_ns: u64,
    wait_ns: u64,
}

impl Unfinished {
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        // The compiler holds a lock for as long as it lives.
        let is_alive = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let mut bytes = Vec::new();
        file.take(MAX_LINE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        let (source, progress) = Progress::parse(&bytes)?;
        let text = |text: &Option<Text>| text.as_ref().map(Text::to_string);
        Ok(Self {
            id: progress.id.as_bytes().to_vec(),
            pid: progress.pid,
            run: progress.run.as_ref().map(|run| run.as_bytes().to_vec()),
            has_log: false,
            file: paths::absolute(&progress.directory, &source),
            fate: match progress.state {
                State::Crashed => Fate::Crashed,
                _ if is_alive => Fate::Running,
                _ => Fate::Killed,
            },
            reading: progress.file.as_ref().map(|file| Reading {
                file: paths::absolute(&progress.directory, file),
                line: progress.line,
                template: text(&progress.template),
            }),
            peak_memory_bytes: progress.peak_memory_bytes,
            stage: progress.stage,
            pass: text(&progress.name),
            library: text(&progress.library),
            analysis: text(&progress.analysis),
            symbol: text(&progress.function),
            changer: text(&progress.changer),
            grower: text(&progress.grower).filter(|pass| !adds_only_scaffolding(pass.as_bytes())),
            runs: progress.runs,
            instructions_before: progress.instructions_before,
            instructions: progress.instructions,
            pass_time_ns: progress.pass_time_ns,
            function_time_ns: progress.function_time_ns,
            time_ns: progress.time_ns,
            wait_ns: progress.wait_ns.unwrap_or(0),
        })
    }

    pub fn function(&self) -> Option<String> {
        self.symbol.as_deref().map(symbols::demangled)
    }

    /// Of one of its wall times, if waits were spread evenly over the compile.
    pub fn cpu_ns(&self, time_ns: u64) -> u64 {
        let wait_ns = (u128::from(time_ns) * u128::from(self.wait_ns)).checked_div(self.time_ns.into());
        time_ns.saturating_sub(wait_ns.unwrap_or(0).try_into().unwrap_or(u64::MAX))
    }

    pub fn is_in_the_verifier(&self) -> bool {
        self.pass.as_ref().is_some_and(|pass| pass_names::is_called(pass, "verify"))
    }

    pub fn has_grown(&self) -> bool {
        self.instructions
            .zip(self.instructions_before)
            .is_some_and(|(now, before)| now / GROWTH_FACTOR as u64 >= before.max(LEAST_START as u64))
    }

    pub fn may_be_cycling(&self) -> bool {
        let (before, now) = (self.instructions_before.unwrap_or(0), self.instructions.unwrap_or(0));
        self.stage == Stage::Optimizer
            && self.runs >= Some(CYCLING_RUNS)
            && now / CYCLING_GROWTH_FACTOR >= before
            && self.function_time_ns >= Some(self.time_ns / 2)
    }

    pub fn pattern(&self) -> Pattern {
        if (self.pass.is_some() || self.reading.is_some())
            && self.pass_time_ns
                >= (self.function_time_ns.unwrap_or(0) / 2)
                    .max(STUCK_OF_THE_COMPILE.of(self.time_ns.into()) as u64)
            && self.cpu_ns(self.pass_time_ns) >= LEAST_STUCK_NS
        {
            Pattern::Stuck
        } else if self.has_grown() {
            Pattern::Growing
        } else {
            Pattern::Moving
        }
    }
}
