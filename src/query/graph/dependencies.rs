//! What each of cargo's packages costs, and what would go with it.

use std::collections::{BTreeMap, BTreeSet};

use super::jobs::{Graph, Job};
use crate::model::costs::Sum;
use crate::model::units::{Package, Unit};
use crate::query::sizes::Sizes;

#[derive(Default)]
pub struct Dependency<'a> {
    pub features: BTreeSet<String>,
    /// Of its crates and its build script.
    pub cpu_ns: Sum,
    /// Of its symbols in the build's products.
    pub bytes: Sum,
    /// These three are with the packages that nothing else needs.
    pub exclusive_cpu_ns: Sum,
    pub exclusive_bytes: Sum,
    pub exclusive_packages: usize,
    pub asked_for_by: BTreeSet<&'a Package>,
    pub other_versions: Vec<&'a str>,
    is_primary: bool,
}

fn package_of<'a>(job: &Job<'a>) -> Option<&'a Package> {
    let step = job.step();
    step.script.as_ref().or(step.unit.as_ref())?.as_crate()?.package.as_ref()
}

/// With the most exclusive time first.
pub fn dependencies<'a>(graph: &Graph<'a>, sizes: &Sizes) -> Vec<(&'a Package, Dependency<'a>)> {
    let (mut all, mut libraries) = (BTreeMap::<_, Dependency>::new(), BTreeMap::<&str, BTreeSet<_>>::new());
    // By job. One inside a build script belongs to that, which comes later.
    let (mut owners, mut sources) = (vec![None; graph.jobs.len()], BTreeMap::new());
    for (place, job) in graph.jobs.iter().enumerate().rev() {
        let outer = || owners[job.users.iter().find(|edge| edge.file.is_none())?.job as usize];
        owners[place] = package_of(job).or_else(outer);
        let Some(package) = owners[place] else { continue };
        let (row, step) = (all.entry(package).or_default(), job.step());
        row.cpu_ns += job.cpu_ns;
        row.is_primary |= step.is_primary;
        let features = step.command.values("--cfg").filter_map(|value| value.strip_prefix(b"feature="));
        row.features.extend(features.map(|name| String::from_utf8_lossy(name).trim_matches('"').to_owned()));
        if let Some(compiled) = step.unit.as_ref().and_then(Unit::as_crate) {
            libraries.entry(&compiled.name).or_default().insert(package);
        }
        for member in &job.members {
            if let Some(Unit::Source(source)) = &member.step.unit {
                sources.insert(source, package);
            }
        }
        for file in job.members.iter().flat_map(|&member| graph.placed(member, &member.edges.externs)) {
            let used = graph.makers[file].and_then(|maker| package_of(&graph.jobs[maker as usize]));
            if let Some(used) = used.filter(|&used| used != package) {
                all.entry(used).or_default().asked_for_by.insert(package);
            }
        }
    }
    for symbol in sizes.all_chosen() {
        let package = match sizes.unit_of(symbol) {
            Some(Unit::Source(source)) => sources.get(&source).map(|&package| package.clone()),
            // A symbol has only its crate's name, which may be that of two versions.
            Some(Unit::Crate(author)) => author.package.clone().or_else(|| {
                libraries.get(&*author.name).filter(|all| all.len() == 1)?.first().map(|&it| it.clone())
            }),
            None => None,
        };
        if let Some(row) = package.and_then(|package| all.get_mut(&package)) {
            row.bytes += Sum::from(symbol.bytes);
        }
    }
    let mut rows = Vec::from_iter(all);
    add_exclusive(&mut rows);
    for namesakes in rows.chunk_by_mut(|a, b| a.0.name == b.0.name) {
        let versions = Vec::from_iter(namesakes.iter().map(|&(package, _)| &*package.version));
        for (package, row) in namesakes {
            row.other_versions = versions.iter().copied().filter(|it| *it != package.version).collect();
        }
    }
    rows.sort_by_key(|(_, row)| -row.exclusive_cpu_ns);
    rows
}

/// Takes each package away in turn, and looks at what the packages that cargo was asked for still reach.
fn add_exclusive(rows: &mut [(&Package, Dependency)]) {
    let mut uses = vec![Vec::new(); rows.len()];
    for (place, (_, row)) in rows.iter().enumerate() {
        for user in row.asked_for_by.iter().filter_map(|user| rows.binary_search_by_key(user, |it| it.0).ok())
        {
            uses[user].push(place);
        }
    }
    let roots = Vec::from_iter(
        (0..rows.len()).filter(|&it| rows[it].1.is_primary || rows[it].1.asked_for_by.is_empty()),
    );
    for gone in 0..rows.len() {
        let (mut is_left, mut pending) = (vec![false; rows.len()], roots.clone());
        while let Some(place) = pending.pop() {
            if place != gone && !std::mem::replace(&mut is_left[place], true) {
                pending.extend(&uses[place]);
            }
        }
        for place in (0..rows.len()).filter(|&place| !is_left[place]) {
            let Dependency { cpu_ns, bytes, .. } = rows[place].1;
            let row = &mut rows[gone].1;
            row.exclusive_cpu_ns += cpu_ns;
            row.exclusive_bytes += bytes;
            row.exclusive_packages += 1;
        }
    }
}
