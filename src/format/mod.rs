//! The log format: its records, its line grammar, and the names of files and settings.
//!
//! ```
//! use passtat::format::Log;
//!
//! let text = b"Module a.c format:1 id:9f2c #Lines:2 Time[ns]:900\n\
//!              Pass a.c name:SROAPass stage:optimizer #Runs:8 #op.load:-22 Time[ns]:700\n";
//! let log = Log::parse(text)?;
//! assert_eq!(log.passes[0].name, "SROAPass");
//! assert_eq!(log.passes[0].opcodes.get("load"), -22);
//! # Ok::<(), passtat::format::Error>(())
//! ```

#![forbid(unsafe_code)]

#[cfg(feature = "plugin")]
mod amend;
#[doc(hidden)]
pub mod cells;
mod collect;
#[doc(hidden)]
pub mod command_line;
mod error;
mod field;
mod files;
#[doc(hidden)]
pub mod hosts;
mod log;
pub mod names;
#[doc(hidden)]
pub mod pass_names;
#[doc(hidden)]
pub mod paths;
mod places;
mod records;
mod run_records;
mod size_records;
mod stack_records;
mod step_records;
#[cfg(feature = "plugin")]
pub(crate) mod stream;
mod text;

pub use collect::{Collect, Statistic};
pub use error::Error;
pub use field::Opcodes;
pub use files::MAX_LINE_BYTES;
pub use log::{Log, RunFile, SizeFile, Snapshot, StepFile};
pub use places::Places;
pub use records::*;
pub use run_records::*;
pub use size_records::*;
pub use stack_records::*;
pub use step_records::*;
pub use text::Text;

/// The version of the format that this crate writes, and the newest that it reads.
pub const VERSION: u32 = 1;
