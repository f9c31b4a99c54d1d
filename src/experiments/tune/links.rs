//! The links of a C or C++ build, run again with another linker.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::process::Command;

use anyhow::Result;
use passtat::format::Role;
use passtat::format::command_line::{Argument, CommandLine};

use super::Session;
use crate::model::costs::Sum;
use crate::model::paths::last_part;
use crate::query::graph::jobs::Graph;
use crate::record::commands;

pub struct Link {
    directory: String,
    pub words: Vec<OsString>,
    pub cpu_ns: Sum,
    /// How many of the most edited files go into it.
    pub edits: Sum,
}

/// Whether it would have the linker write among the user's files. `written` has the names of those that the link wrote.
fn names_an_output(argument: &Argument, written: &[&str]) -> bool {
    let text = format!("{}={}", argument.name, String::from_utf8_lossy(argument.bytes()));
    let is_written = |word: &str| written.contains(&last_part(word));
    argument.name == "-o"
        || ["-Wl,", "-Xlinker"].iter().any(|it| text.starts_with(it))
            && text.split([',', '=']).any(is_written)
}

pub fn links(graph: &Graph, edited: &[String]) -> Vec<Link> {
    let (mut links, mut reached) = (Vec::new(), vec![0u32; graph.jobs.len()]);
    for (place, job) in graph.jobs.iter().enumerate() {
        for file in job.reads.below(graph.files.len()) {
            reached[place] |=
                edited.iter().position(|it| *it == *graph.files[file].path).map_or(0, |bit| 1 << bit);
        }
        for user in &job.users {
            reached[user.job as usize] |= reached[place];
        }
        for member in job.members.iter().filter(|it| it.step.role == Some(Role::Link)) {
            let (step, Some(key)) = (member.step, &member.step.command_key) else { continue };
            let Some(words) = commands::look_up(key.run.as_bytes(), key.hash.as_bytes()) else { continue };
            let written = job.writes.iter().map(|&file| &*graph.files[file].path);
            // A library's own name is also its soname.
            let beside =
                Vec::from_iter(written.filter(|path| Some(*path) != step.output.as_deref()).map(last_part));
            let words = CommandLine::of(words).words_without(|argument| names_an_output(argument, &beside));
            links.push(Link {
                directory: key.directory.clone(),
                words: words.into_iter().map(OsString::from_vec).collect(),
                cpu_ns: step.time.cpu,
                edits: reached[place].count_ones().into(),
            });
        }
    }
    links
}

impl Link {
    /// Beside a run as it is, since the first had the recorder around it and its inputs in no cache.
    pub fn saving_ns(&self, options: &[String], session: &Session) -> Result<Sum> {
        let time = |more: &[String]| -> Result<Sum> {
            let (runner, mut command) = (session.runner()?, Command::new(&self.words[0]));
            command.args(&self.words[1..]).args(more).arg("-o").arg(runner.scratch.path().join("output"));
            Ok(runner.succeed(command.current_dir(&self.directory))?.measure.cpu_time_ns.into())
        };
        let (before, after) = (time(&[])?.max(1), time(options)?);
        Ok(self.cpu_ns * (before - after) / before)
    }
}
