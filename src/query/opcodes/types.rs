//! A build's instructions by type, and its calls by intrinsic.

use crate::model::build::Build;
use crate::model::costs::{Ends, Sum};
use crate::model::types::InstructionKind;
use crate::query::ranked;

type Rows<K> = Vec<(K, Ends<Sum>)>;

/// By opcode and type.
pub fn by_type<'a>(build: &'a Build, opcode: Option<&str>) -> Rows<(&'a str, &'a str)> {
    rows(build, opcode, |kind| Some((&*kind.opcode, &*kind.of_type)))
}

pub fn by_intrinsic<'a>(build: &'a Build, opcode: Option<&str>) -> Rows<&'a str> {
    rows(build, opcode, |kind| kind.intrinsic.as_deref())
}

/// The most instructions first, at whichever end has more.
fn rows<'a, K: Ord>(
    build: &'a Build,
    opcode: Option<&str>,
    key: fn(&'a InstructionKind) -> Option<K>,
) -> Rows<K> {
    let chosen =
        build.code.types.0.iter().filter(|(kind, _)| opcode.is_none_or(|opcode| kind.opcode == opcode));
    let counts = chosen.filter_map(|(kind, counts)| Some((key(kind)?, *counts)));
    let mut rows = ranked(counts, |counts: &Ends<Sum>| counts.before.max(counts.after.abs()));
    rows.retain(|(_, counts)| counts.before != 0 || counts.after != 0);
    rows
}
