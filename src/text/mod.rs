//! Text that people write, and text that is shown to them.

pub mod csv_input;
pub mod csv_output;
pub mod small_file;
pub mod visible;
