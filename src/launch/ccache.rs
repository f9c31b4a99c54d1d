//! Counts the compiles that ccache answers, from its log of statistics.

use std::env;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use passtat::format::GapCause;

use super::gaps::Omission;

pub const SETTING: &str = "CCACHE_STATSLOG";

pub struct StatisticsLog {
    pub path: PathBuf,
    /// What the user's own log held before the build.
    start: u64,
}

impl StatisticsLog {
    pub fn open(scratch: &Path) -> Self {
        let path = env::var_os(SETTING).map_or(scratch.join("ccache"), PathBuf::from);
        Self { start: path.metadata().map_or(0, |file| file.len()), path }
    }

    /// `None` if ccache never ran.
    pub fn hits(&self) -> Option<u64> {
        let mut file = self.path.is_file().then(|| File::open(&self.path))?.ok()?;
        file.seek(SeekFrom::Start(self.start)).ok()?;
        let lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
        lines.map(|line| u64::from(line.ends_with(b"_cache_hit"))).reduce(|sum, hit| sum + hit)
    }
}

pub fn omission(hits: u64) -> Omission {
    let text = format!(
        "ccache answered {hits} of the compiles from its cache, and those left no log: set CCACHE_DISABLE=1"
    );
    Omission { compiles: Some(hits), ..Omission::new(GapCause::CompilerCache, text) }
}
