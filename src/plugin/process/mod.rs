//! One compiler process: who it is, its modules, and every file that is written.

mod capture;
mod code_generation;
mod compilation;
mod identity;
mod module_files;
mod output;
mod parsing;
mod phase;
mod progress;
mod settings;
pub mod stacks;
pub mod step;
pub mod waits;

pub use capture::save_source_shape;
pub use code_generation::CodeGeneration;
pub use compilation::Compilation;
pub use identity::PROCESS;
pub use parsing::Parsing;
pub use phase::Hints;
