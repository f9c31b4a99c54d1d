//! Turns the front end's samples into named templates and declarations.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::includes::Includes;
use super::samples::{Samples, Subject};
use crate::format::{Declaration, Template};
use crate::plugin::llvm::clang::{Ast, Location};

/// With fewer samples a declaration is not slow, and may be chance.
const LEAST_SAMPLES: u64 = 3;

/// A line of the user's own code.
type Request<'a> = Option<(&'a [u8], u32)>;

pub fn by_request(samples: &Samples, includes: &Includes, ast: Ast) -> Vec<Template<'static>> {
    let mut names: FxHashMap<_, Rc<[u8]>> = FxHashMap::default();
    // An outer frame comes before those inside it.
    let mut frames: Vec<(Rc<[u8]>, Request)> = Vec::with_capacity(samples.frames.len());
    for frame in &samples.frames {
        let template = frame.instantiation.template;
        let name = names.entry(template).or_insert_with(|| ast.name_of(template).into()).clone();
        let place = ast.place_of(frame.instantiation.requested_at);
        let own = place.as_ref().filter(|place| !place.is_system).map(|place| (place.path, place.line));
        let request =
            own.or_else(|| frames[frame.outer? as usize].1).or_else(|| includes.included_at(place?.file?));
        frames.push((name, request));
    }

    let mut lines: BTreeMap<(&[u8], Request), Template> = BTreeMap::new();
    let mut stack = Vec::new();
    for streak in &samples.streaks {
        let Subject::Template(innermost) = streak.subject else { continue };
        stack.clear();
        stack.extend(std::iter::successors(Some(innermost), |&frame| samples.frames[frame as usize].outer));
        stack.reverse();
        let (name_at, time_ns) =
            (|depth: usize| &*frames[stack[depth] as usize].0, streak.time.as_nanos() as u64);
        // A template that instantiates itself counts once, where it was first asked for.
        for depth in
            (0..stack.len()).filter(|&depth| (0..depth).all(|outer| name_at(outer) != name_at(depth)))
        {
            let line = lines.entry((name_at(depth), frames[stack[depth] as usize].1)).or_default();
            line.samples += streak.samples;
            line.cpu_time_ns += time_ns;
            line.self_cpu_time_ns += if name_at(depth) == name_at(stack.len() - 1) { time_ns } else { 0 };
            line.outermost_cpu_time_ns += if depth == 0 { time_ns } else { 0 };
        }
    }
    let named = |((name, request), figures): ((&[u8], Request), Template<'static>)| Template {
        name: name.to_vec().into(),
        file: request.map(|(file, _)| file.to_vec().into()),
        line: request.map(|(_, line)| line.into()),
        ..figures
    };
    lines.into_iter().map(named).collect()
}

/// Those in the user's own code, slowest first.
pub fn slow_declarations(samples: &Samples, ast: Ast) -> Vec<Declaration<'static>> {
    let tokens = samples.streaks.iter().filter_map(|streak| match streak.subject {
        Subject::Token(location) | Subject::Generation(location)
            if ast.place_of(location).is_some_and(|place| !place.is_system) =>
        {
            Some((location, streak))
        }
        _ => None,
    });
    let (locations, streaks): (Vec<Location>, Vec<_>) = tokens.unzip();
    if streaks.iter().map(|streak| streak.samples).sum::<u64>() < LEAST_SAMPLES {
        return Vec::new();
    }
    let mut found: FxHashMap<_, (u64, u64)> = FxHashMap::default();
    for ((declaration, streak), token) in
        ast.declarations_at(&locations).into_iter().zip(streaks).zip(locations)
    {
        // The brace that ends a namespace sets off the generation of all that is in it.
        if declaration.is_none() && matches!(streak.subject, Subject::Generation(_)) {
            continue;
        }
        let key = declaration.map_or((None, token), |(declaration, location)| (Some(declaration), location));
        let (count, time_ns) = found.entry(key).or_default();
        (*count, *time_ns) = (*count + streak.samples, *time_ns + streak.time.as_nanos() as u64);
    }
    let slow = found.into_iter().filter(|(_, (count, _))| *count >= LEAST_SAMPLES);
    let mut declarations: Vec<_> = slow
        .filter_map(|((declaration, location), (samples, cpu_time_ns))| {
            let (place, name) = (
                ast.place_of(location)?,
                declaration.map_or(b"(a declaration)".into(), |known| ast.name_of(known)),
            );
            Some(Declaration {
                name: name.into(),
                file: place.path.to_vec().into(),
                line: place.line.into(),
                samples,
                cpu_time_ns,
            })
        })
        .collect();
    declarations.sort_by_key(|declaration| std::cmp::Reverse(declaration.cpu_time_ns));
    declarations
}
