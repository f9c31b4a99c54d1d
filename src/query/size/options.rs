//! The options that a build already has, so that nobody is told to add them.

use passtat::format::Role;
use rustc_hash::FxHashMap;

use crate::model::steps::StepLog;

/// How the options that bear on size begin, in clang and gcc and after rustc's `-C`.
const STARTS: [&str; 8] =
    ["-fno-", "-fvisibility", "-O", "-g", "debuginfo=", "opt-level=", "panic=", "strip="];
/// What `clang -cc1` is given, unless the driver had the second.
const OFF_IN_CC1: [(&str, &str); 2] =
    [("-fexceptions", "-fno-exceptions"), ("-funwind-tables=2", "-fno-asynchronous-unwind-tables")];
/// What it is given for the second.
const RENAMED_IN_CC1: [(&str, &str); 2] =
    [("-debug-info-kind=line-tables-only", "-gline-tables-only"), ("--compress-debug-sections=zlib", "-gz")];

#[derive(Default)]
pub struct UsualOptions {
    compiles: usize,
    counts: FxHashMap<String, usize>,
}

impl UsualOptions {
    pub fn add(&mut self, entry: &StepLog) {
        if entry.log.step.role != Some(Role::Compile) && !entry.has_its_own_file {
            return;
        }
        self.compiles += 1;
        let command = &entry.log.step.options;
        let has = |wanted: &str| command.iter().any(|word| *word == wanted);
        let words = command.iter().filter_map(|word| str::from_utf8(word.as_bytes()).ok());
        let given = words.map(|word| word.trim_start_matches("-C"));
        let implied = OFF_IN_CC1.iter().filter(|(on, _)| has("-cc1") && !has(on)).map(|(_, off)| *off);
        let implied =
            implied.chain(RENAMED_IN_CC1.iter().filter(|(there, _)| has(there)).map(|(_, name)| *name));
        for option in given.filter(|word| STARTS.iter().any(|start| word.starts_with(start))).chain(implied) {
            *self.counts.entry(option.to_owned()).or_default() += 1;
        }
    }

    /// Whether most compiles have it.
    pub fn has(&self, option: &str) -> bool {
        self.counts.get(option).is_some_and(|&count| 2 * count > self.compiles)
    }
}
