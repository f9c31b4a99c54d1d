//! Which labels are allowed.

use anyhow::{Result, bail};

/// The columns of the first release, which refused labels with their names. This never grows: a label
/// that was valid has to stay so, and gets a prefix in a table that has since gained its name.
const FIRST_COLUMNS: &str = "\
    at backend_time_ns blocks changed collect count counts_after counts_before crate_name \
    debug_intrinsics declared_functions delta depth directory entry_allocas external_functions file \
    format function globals hash host id imported imported_after imported_before inlined instructions \
    instructions_after instructions_before internal_functions kind line llvm local name opcode order \
    origin overhead_ns path phase pid process process_time_ns run runs samples saved_size sites size \
    source stage start start_ns symbol time_ns uncosted uses was";

pub const PREFIX: &str = "label_";

pub fn check(labels: &[(String, String)]) -> Result<()> {
    for (index, (name, _)) in labels.iter().enumerate() {
        let earlier = labels[..index].iter().map(|(name, _)| name.as_str());
        if earlier.chain(FIRST_COLUMNS.split(' ')).any(|taken| taken == name) {
            bail!("there already is a column named {name}: choose another label");
        }
    }
    Ok(())
}
