//! Remedies that were not tried, in words.

use crate::advice::remedies::{CompilerKind, Remedy};

/// `None` if none of them is advice. `separator` is "; " for those that add up, and "; or " for choices.
pub fn listed(remedies: &[&Remedy], compiler: CompilerKind, separator: &str) -> Option<String> {
    let words = Vec::from_iter(remedies.iter().filter_map(|remedy| remedy.words(compiler)));
    if words.is_empty() { None } else { Some(words.join(separator)) }
}

/// A sentence that offers a choice among them.
pub fn untried(remedies: &[&Remedy], compiler: CompilerKind) -> Option<String> {
    Some(format!("Untried: {}.", listed(remedies, compiler, "; or ")?))
}
