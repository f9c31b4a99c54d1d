//! Turns the front end's samples into named templates and instances.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::includes::Includes;
use super::samples::{Samples, Subject};
use crate::format::{Instance, Template, TemplateCount, Text};
use crate::plugin::llvm::clang::Ast;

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

pub fn counts(ast: Ast) -> Vec<TemplateCount<'static>> {
    let mut counts: BTreeMap<Vec<u8>, u64> = BTreeMap::new();
    for (name, count) in ast.instance_counts() {
        *counts.entry(name).or_default() += u64::from(count);
    }
    counts.into_iter().map(|(name, instances)| TemplateCount { name: name.into(), instances }).collect()
}

/// Those that the user's own lines asked for. Spelling out all that they asked for in turn would be dear.
pub fn instances(samples: &Samples, ast: Ast) -> Vec<Instance<'static>> {
    // Each frame's samples and time, with those of the frames inside it, which come later.
    let mut costs = vec![(0, 0); samples.frames.len()];
    for streak in &samples.streaks {
        if let Subject::Template(frame) = streak.subject {
            let (count, time_ns) = &mut costs[frame as usize];
            (*count, *time_ns) = (*count + streak.samples, *time_ns + streak.time.as_nanos() as u64);
        }
    }
    let mut lines: BTreeMap<(Vec<u8>, &[u8], u32), Instance> = BTreeMap::new();
    for (index, frame) in samples.frames.iter().enumerate().rev() {
        let (count, time_ns) = costs[index];
        if let Some(outer) = frame.outer.map(|outer| &mut costs[outer as usize]) {
            *outer = (outer.0 + count, outer.1 + time_ns);
        }
        let Some(place) = ast.place_of(frame.instantiation.requested_at).filter(|it| !it.is_system) else {
            continue;
        };
        if let Some((name, declaration)) = ast.spelling_of(frame.instantiation.template) {
            let line = lines.entry((name, place.path, place.line)).or_default();
            line.declaration = declaration.map(Text::from);
            (line.samples, line.cpu_time_ns) = (line.samples + count, line.cpu_time_ns + time_ns);
        }
    }
    let named = |((name, file, line), figures): ((Vec<u8>, &[u8], u32), Instance<'static>)| Instance {
        name: name.into(),
        file: file.to_vec().into(),
        line: line.into(),
        ..figures
    };
    lines.into_iter().map(named).collect()
}
