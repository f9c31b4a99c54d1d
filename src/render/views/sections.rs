//! The sections of a report, and which of them get the room on one screen.

use crate::model::costs::Sum;
use crate::query::rankings::Rankings;
use crate::thresholds::findings::{LEAST_FOR_A_SECTION_NS, LEAST_TO_DROP_PASSES_NS, WORTH_A_SECTION};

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
    Phase,
    Macro,
    Step,
    Target,
    Directory,
}

const ON_A_SCREEN: usize = 5;

impl Section {
    pub const ALL: [Self; 13] = {
        use Section::*;
        [
            Pass,
            Function,
            File,
            Hotspot,
            Growth,
            Header,
            Template,
            Declaration,
            Phase,
            Macro,
            Step,
            Target,
            Directory,
        ]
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
            Self::Phase => "phases",
            Self::Macro => "macros",
            Self::Step => "steps",
            Self::Target => "targets",
            Self::Directory => "directories",
        }
    }

    /// The rows with which five sections fit one screen.
    pub fn screenful(self) -> usize {
        if matches!(self, Self::Pass | Self::Phase) { 5 } else { 3 }
    }

    pub fn has_hotspots(self) -> bool {
        matches!(self, Self::Hotspot | Self::Growth)
    }

    pub fn names_functions(self) -> bool {
        self == Self::Function || self.has_hotspots()
    }

    pub fn is_of_passes(self) -> bool {
        self == Self::Pass || self.names_functions()
    }

    /// Whether `--pass` and `--function` can narrow it.
    pub fn can_be_partial(self) -> bool {
        self.is_of_passes() || matches!(self, Self::File | Self::Directory)
    }

    /// A section on the front end or the steps displaces one on passes, if much of the time is its.
    pub fn for_a_screen(rankings: &Rankings) -> Vec<Self> {
        use Section::*;
        let (build, files) = (rankings.build, rankings.recorded_files().count());
        let has_passes = build.total.count > 0;
        if build.filter.is_partial() {
            return Self::ALL[..ON_A_SCREEN].to_vec();
        }
        let watched = build.steps.iter().filter(|step| step.was_watched).map(|step| step.weight_ns());
        let is_rust = build.steps.iter().any(|step| step.crate_type.is_some());
        let steps_ns = watched.sum::<Sum>()
            + if is_rust { build.total.outside.time.cpu } else { build.total.outside.link_ns };
        let mut weighed = [
            (Header, build.front_ends.headers.cpu_ns),
            (Template, build.front_ends.phases.instantiation),
            (Declaration, rankings.declarations.iter().take(3).map(|row| row.figures.cpu_ns).sum()),
            (Step, steps_ns),
            (Phase, build.front_ends.crates.iter().flat_map(|it| &it.parts).map(|part| part.cpu_ns).sum()),
            (Macro, rankings.macros.iter().map(|row| row.cost.weight_ns()).sum()),
        ];
        weighed.sort_by_key(|(_, time_ns)| -time_ns);
        let least_ns = WORTH_A_SECTION.of(build.total.time().cpu).max(if has_passes {
            LEAST_FOR_A_SECTION_NS
        } else {
            1
        });
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (section, time_ns) in
            weighed.into_iter().filter(|(_, time_ns)| *time_ns >= least_ns).take(ON_A_SCREEN - 1)
        {
            if time_ns > build.total.in_passes().cpu { before.push(section) } else { after.push(section) }
        }
        // Where the passes are the smaller part, one table of them is enough, and below a share none.
        let is_minor = |section: &&Self| {
            let is_worth_one = **section == Pass && build.total.in_passes().cpu >= least_ns;
            let is_long = build.total.time().cpu >= LEAST_TO_DROP_PASSES_NS;
            section.is_of_passes() && is_long && !before.is_empty() && !is_worth_one
        };
        let room = ON_A_SCREEN - before.len() - after.len();
        // One file's table would repeat the summary.
        let by_need = if files > 1 {
            [Pass, File, Function, Hotspot, Growth]
        } else {
            [Pass, Function, Hotspot, Growth, File]
        };
        let has_rows = |section: &&Self| has_passes || **section == File && files > 0;
        let kept: Vec<&Self> =
            by_need.iter().filter(has_rows).filter(|it| !is_minor(it)).take(room).collect();
        before.extend(Self::ALL.iter().filter(|section| kept.contains(section)).chain(&after));
        before
    }
}
