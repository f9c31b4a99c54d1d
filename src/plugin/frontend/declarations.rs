//! Finds the declarations that the parser was slow to get past.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::samples::{Samples, Subject};
use crate::format::Declaration;
use crate::plugin::llvm::clang::{Ast, Location};

/// With fewer samples a declaration is not slow, and may be chance.
const LEAST_SAMPLES: u64 = 3;

#[derive(Default)]
struct Cost {
    samples: u64,
    time_ns: u64,
    /// The time at each line.
    lines: BTreeMap<u32, u64>,
}

/// Those in the user's own code, slowest first.
pub fn slow(samples: &Samples, ast: Ast) -> Vec<Declaration<'static>> {
    let (mut locations, mut streaks): (Vec<Location>, _) = (Vec::new(), Vec::new());
    for streak in &samples.streaks {
        if let Subject::Token(location) | Subject::Generation(location) = streak.subject
            && let Some(place) = ast.place_of(location).filter(|place| !place.is_system)
        {
            locations.push(location);
            streaks.push((streak, place.line));
        }
    }
    if streaks.iter().map(|(streak, _)| streak.samples).sum::<u64>() < LEAST_SAMPLES {
        return Vec::new();
    }
    let mut found: FxHashMap<_, Cost> = FxHashMap::default();
    for ((declaration, (streak, line)), token) in
        ast.declarations_at(&locations).into_iter().zip(streaks).zip(locations)
    {
        // The brace that ends a namespace sets off the generation of all that is in it.
        if declaration.is_none() && matches!(streak.subject, Subject::Generation(_)) {
            continue;
        }
        let key = declaration.map_or((None, token), |(declaration, location)| (Some(declaration), location));
        let (cost, time_ns) = (found.entry(key).or_default(), streak.time.as_nanos() as u64);
        (cost.samples, cost.time_ns) = (cost.samples + streak.samples, cost.time_ns + time_ns);
        // A function is checked as a whole at its last brace, which is no statement of it.
        if !ast.ends_a_block(token) {
            *cost.lines.entry(line).or_default() += time_ns;
        }
    }
    let mut declarations = Vec::new();
    for ((declaration, location), cost) in found.into_iter().filter(|(_, it)| it.samples >= LEAST_SAMPLES) {
        let Some(place) = ast.place_of(location) else { continue };
        let statement =
            cost.lines.iter().find(|&(&line, &time_ns)| line != place.line && 2 * time_ns > cost.time_ns);
        declarations.push(Declaration {
            name: declaration.map_or(b"(a declaration)".into(), |known| ast.name_of(known)).into(),
            file: place.path.to_vec().into(),
            line: place.line.into(),
            statement: statement.map(|(&line, _)| line.into()),
            samples: cost.samples,
            cpu_time_ns: cost.time_ns,
        });
    }
    declarations.sort_by_key(|declaration| std::cmp::Reverse(declaration.cpu_time_ns));
    declarations
}
