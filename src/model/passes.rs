//! What a pass's name says that its records can't.

/// LCSSA's phis only rename a value for the loop passes, and the next clean-up takes them out again.
pub fn adds_only_scaffolding(pass: &[u8]) -> bool {
    pass == b"LCSSAPass"
}
