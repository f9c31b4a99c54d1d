//! The environment variables, read once in a process.

use std::env;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::format::{Collect, Statistic, names};
use crate::plugin::collectors;
use crate::plugin::sys::fault;

pub struct Settings {
    /// Absolute, so that it holds if the host changes its directory.
    pub output_dir: PathBuf,
    pub working_dir: PathBuf,
    pub collect: Collect,
    pub module: Option<Vec<u8>>,
    pub unique: Option<Vec<u8>>,
    pub run: Option<Vec<u8>>,
    pub capture: Option<Wanted>,
    /// For `passtat cost`: how often to run which pipeline.
    pub repeat: Option<(u32, Vec<u8>)>,
}

/// What `passtat reproduce` or `investigate` asks for.
pub struct Wanted {
    pub directory: PathBuf,
    pub pass: Vec<u8>,
    pub symbol: Vec<u8>,
    pub saves_shapes: bool,
    pub skips: bool,
}

impl Settings {
    /// Whether anything needs more of the IR than its opcodes.
    pub fn inspects(&self) -> bool {
        self.capture.is_some() || collectors::demanded(self.collect).next().is_some()
    }

    pub(super) fn read() -> Self {
        let bytes = |name| env::var_os(name).map(OsStringExt::into_vec);
        let (collect, complaint) =
            Collect::from_setting(&String::from_utf8_lossy(&bytes(names::COLLECT).unwrap_or_default()));
        // A trace shows each pass's parameters.
        let implied = collect.has(Statistic::Timeline).then_some(Statistic::Pipeline);
        let collect = Collect::from(Vec::from_iter(collect.iter().chain(implied)));
        if let Some(complaint) = complaint {
            fault::report(&complaint);
        }
        let working_dir = env::current_dir().unwrap_or_default();
        let dir = env::var_os(names::DIR).filter(|dir| !dir.is_empty());
        Self {
            output_dir: working_dir.join(dir.as_ref().map_or(Path::new(names::DEFAULT_DIR), Path::new)),
            working_dir,
            collect,
            module: bytes(names::MODULE),
            unique: bytes(names::UNIQUE),
            run: bytes(names::RUN).filter(|run| !run.is_empty()),
            repeat: env::var(names::repeat::TIMES)
                .ok()
                .and_then(|times| times.parse().ok().zip(bytes(names::repeat::PIPELINE))),
            capture: env::var_os(names::capture::DIR).and_then(|directory| {
                Some(Wanted {
                    directory: directory.into(),
                    pass: bytes(names::capture::PASS)?,
                    symbol: bytes(names::capture::SYMBOL)?,
                    saves_shapes: env::var_os(names::capture::MODE)
                        .is_some_and(|mode| mode == names::capture::SHAPES),
                    skips: env::var_os(names::capture::MODE).is_some_and(|mode| mode == names::capture::SKIP),
                })
            }),
        }
    }
}
