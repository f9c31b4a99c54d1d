//! The sections of a report, and which of them get the room on one screen.

use crate::query::Sum;
use crate::query::time::rankings::Rankings;
use crate::query::time::totals::{NOTICEABLE_NS, Times};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Section {
    Pass,
    Function,
    File,
    Hotspot,
    Growth,
    Header,
    Template,
    Declaration,
    Step,
    Target,
    Directory,
}

const ON_A_SCREEN: usize = 5;

impl Section {
    pub const ALL: [Self; 11] = {
        use Section::*;
        [Pass, Function, File, Hotspot, Growth, Header, Template, Declaration, Step, Target, Directory]
    };

    /// The key of its table.
    pub fn table(self) -> &'static str {
        match self {
            Self::Pass => "passes",
            Self::Function => "functions",
            Self::File => "files",
            Self::Hotspot => "hotspots",
            Self::Growth => "growth",
            Self::Header => "headers",
            Self::Template => "templates",
            Self::Declaration => "declarations",
            Self::Step => "steps",
            Self::Target => "targets",
            Self::Directory => "directories",
        }
    }

    /// The rows with which five sections fit one screen.
    pub fn screenful(self) -> usize {
        if self == Self::Pass { 5 } else { 3 }
    }

    pub fn is_of_passes(self) -> bool {
        matches!(self, Self::Pass | Self::Function | Self::Hotspot | Self::Growth)
    }

    /// Whether `--pass` and `--function` can narrow it.
    pub fn can_be_partial(self) -> bool {
        self.is_of_passes() || matches!(self, Self::File | Self::Directory)
    }

    /// A section on the front end or the steps displaces one on passes, if much of the time is its.
    pub fn for_a_screen(times: &Times, rankings: &Rankings) -> Vec<Self> {
        use Section::*;
        let has_passes = times.total.count > 0;
        if times.is_partial() {
            return Self::ALL[..ON_A_SCREEN].to_vec();
        }
        let watched = times.steps.iter().filter(|step| step.was_watched).map(|step| step.cost_ns());
        let is_rust = times.steps.iter().any(|step| step.crate_type.is_some());
        let steps_ns =
            watched.sum::<Sum>() + if is_rust { times.outside.time.cpu } else { times.outside.link_ns };
        let mut weighed = [
            (Header, times.front_ends.headers.cpu_ns),
            (Template, times.front_ends.phases.instantiation),
            (Declaration, rankings.declarations.iter().take(3).map(|row| row.figures.cpu_ns).sum()),
            (Step, steps_ns),
        ];
        weighed.sort_by_key(|(_, time_ns)| -time_ns);
        let least_ns = (times.whole().cpu / 7).max(if has_passes { 5 * NOTICEABLE_NS } else { 1 });
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (section, time_ns) in weighed.into_iter().filter(|(_, time_ns)| *time_ns >= least_ns) {
            if time_ns > times.total.time().cpu { before.push(section) } else { after.push(section) }
        }
        let room = ON_A_SCREEN - before.len() - after.len();
        // One file's table would repeat the summary.
        let by_need = if rankings.files.len() > 1 {
            [Pass, File, Function, Hotspot, Growth]
        } else {
            [Pass, Function, Hotspot, Growth, File]
        };
        let has_rows = |section: &&Self| has_passes || **section == File && !rankings.files.is_empty();
        let kept: Vec<&Self> = by_need.iter().filter(has_rows).take(room).collect();
        before.extend(Self::ALL.iter().filter(|section| kept.contains(section)).chain(&after));
        before
    }
}
