//! Makes a CMake project's outputs smaller. Each trial is a build of a copy, since it is the links that decide.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::cmake::CMakeProject;
use super::compiles::NO_COMPILES;
use super::{Session, figure, outcome, replays};
use crate::advice::tuning::{Goal, NO_HELP, Trial, Tuning};
use crate::model::costs::Sum;
use crate::thresholds::tuning::LEAST_SHARE_OF_BYTES;

/// Each with what it gives up, whether it is safe, and its lines, whose words in capitals are filled in.
const CANDIDATES: [(&str, &str, bool, &[&str]); 4] = [
    (
        "-ffunction-sections and --gc-sections",
        "",
        true,
        &[
            "target_compile_options(TARGET PRIVATE \"$<IF_CONFIG:-ffunction-sections;-fdata-sections>\")",
            "target_link_options(TARGET PRIVATE $<$<AND:IF_CONFIG,$<PLATFORM_ID:Linux>>:LINKER:--gc-sections>)",
        ],
    ),
    ("lto", "build time", true, &["set_target_properties(TARGET PROPERTIES LTO_PROPERTY ON)"]),
    ("-Os", "some of the program's speed", false, &["target_compile_options(TARGET PRIVATE -Os)"]),
    (
        "identical code folding, with lld",
        "backtraces that name the right function",
        false,
        &[
            "target_compile_options(TARGET PRIVATE -ffunction-sections)",
            "target_link_options(TARGET PRIVATE -fuse-ld=lld LINKER:--icf=safe)",
        ],
    ),
];

pub fn tune(command: &[OsString], session: &mut Session) -> Result<Tuning> {
    let first = session.record_first(Command::new(&command[0]).args(&command[1..]))?;
    let (groups, session) = (replays::groups(&first).0, &*session);
    let Some(group) = groups.first() else { bail!(NO_COMPILES) };
    let project = CMakeProject::of(&group.directory)
        .context("--goal bytes is for CMake and cargo: see `passtat size`")?;
    let targets = BTreeSet::from_iter(groups.iter().map(|group| &*group.target));
    let build_with = |lines: &[&str]| {
        let property = project.property_of_this_config("INTERPROCEDURAL_OPTIMIZATION");
        let filled = |line: &&str, target| {
            line.replace("IF_CONFIG", &project.is_this_config())
                .replace("LTO_PROPERTY", &property)
                .replace("TARGET", target)
        };
        let of = |target| (target, lines.iter().map(|line| filled(line, target)).collect());
        let copy = project.patched(&Vec::from_iter(targets.iter().copied().map(of)))?;
        Ok((figure(&project.build(&copy, &groups, session)?, Goal::Bytes), copy.patch()?))
    };
    // Paths are among the bytes, and a copy has others.
    let before: Sum = build_with(&[])?.0;
    let noise = LEAST_SHARE_OF_BYTES.of(before);
    let (mut trials, mut chosen, mut best) = (Vec::new(), Vec::new(), Err(NO_HELP.to_owned()));
    for (change, gives_up, is_safe, lines) in CANDIDATES {
        let mut trial = Trial::new(change, gives_up, is_safe);
        if session.has_time_for_a_trial() {
            (session.tell)(&format!("trying {change}"));
            let mut built = outcome(build_with(lines));
            trial.saving = built.clone().map(|(after, _)| before - after);
            if is_safe && trial.helps(noise) {
                let together = [&chosen[..], lines].concat();
                if !chosen.is_empty() {
                    built = outcome(build_with(&together));
                }
                let so_far = best.as_ref().map_or(before, |(after, _)| *after);
                if built.as_ref().is_ok_and(|(after, _)| so_far - after > noise) {
                    (trial.is_chosen, chosen, best) = (true, together, built);
                }
            }
        }
        trials.push(trial);
    }
    let mut tuning = Tuning::new(Goal::Bytes, before, noise, trials);
    tuning.conclude(best, project.root.display().to_string());
    Ok(tuning)
}
