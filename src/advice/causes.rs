//! Why a build was slow: which of its functions, passes and files stand out.

use passtat::format::hosts::Host;
use passtat::format::names::UNDIVIDED;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::build::{self, BuildFinding};
use super::commands::Compile;
use super::generics::{self, Generic};
use super::suspect::LEAST_SAMPLES;
pub use super::suspect::{Cause, PassOnFunction, Speed, Suspect};
use crate::model::filter::ActiveFilter;
use crate::model::names::Id;
use crate::model::recording::ModuleLog;
use crate::query::time::Time;
use crate::query::time::rankings::{FileRow, Rankings};
use crate::query::time::steps::Load;
use crate::query::time::totals::{NOTICEABLE_NS, Place, Times};
use crate::query::{Sum, narrow};

/// The slowest functions that are looked at.
const SUSPECTS: usize = 32;
const MOST_OF_A_KIND: usize = 3;
/// Another function's speed means something from this size on.
const LEAST_INSTRUCTIONS_ELSEWHERE: Sum = 500;
/// Nothing that takes less is a finding.
const LEAST_NS: Sum = 50_000_000;
/// From here on a function is worth a look, though the build has larger worries.
const LONG_NS: Sum = 250_000_000;
/// No accident of the machine adds this much processor time to one function.
const BEYOND_NOISE_NS: Sum = 1_000_000_000;

pub enum Finding<'a> {
    Function {
        suspect: &'a Suspect,
        slowest: Option<&'a PassOnFunction>,
        cause: Cause,
        /// That of all passes on its file.
        file_time_ns: Sum,
    },
    Generic {
        generic: Generic,
        file: &'a FileRow,
    },
    Build(BuildFinding<'a>),
    /// One pass is slow across many functions.
    Pass {
        name: &'a str,
        time: Time,
    },
    /// Much of the time is the back end's, and there are no samples to say where.
    Undivided(Time),
    /// With the file that has most of that time, and its host.
    Outside {
        file: &'a FileRow,
        host: Option<&'static Host>,
        time: Time,
        file_time_ns: Sum,
    },
}

impl Finding<'_> {
    /// Whether no one compile has half of it, or a second of it, so that a look at one would find nothing.
    pub fn is_spread(&self) -> bool {
        matches!(self, Self::Outside { time, file_time_ns, .. } if 2 * file_time_ns < time.cpu || *file_time_ns < 1_000_000_000)
    }

    pub fn time(&self) -> Time {
        match self {
            Self::Function { suspect, .. } => suspect.time,
            Self::Generic { generic, .. } => generic.time,
            Self::Build(finding) => finding.time(),
            Self::Pass { time, .. } | Self::Outside { time, .. } | Self::Undivided(time) => *time,
        }
    }

    /// A compiler that dies writes no step, and then looks like a tool with no plugin.
    pub fn may_be_an_unfinished_compile(&self) -> bool {
        matches!(self, Self::Build(BuildFinding::Tool { costliest, .. }) if Host::named(costliest.tool.as_bytes()).is_some())
    }

    /// The compile that is worth a second run.
    pub fn compile<'a>(&'a self, rankings: &'a Rankings) -> Option<Compile<'a>> {
        let of = |file: &'a FileRow| Compile { file: &file.path, process: None, pid: None };
        match self {
            Self::Function { cause: Cause::Size | Cause::Slight | Cause::Refuted { .. }, .. } => None,
            Self::Function { suspect, .. } => {
                Some(Compile { file: &suspect.file, process: suspect.process.as_deref(), pid: None })
            }
            Self::Generic { file, .. } | Self::Outside { file, .. } => Some(of(file)),
            Self::Pass { .. } => rankings.files.iter().max_by_key(|file| passes_ns(file)).map(of),
            Self::Build(_) | Self::Undivided(_) => None,
        }
    }
}

#[derive(Default)]
struct SeenFile {
    host: Option<&'static Host>,
    /// Each function's wall and processor time.
    functions: Vec<(Id, [u64; 2])>,
    /// One for each of `functions`.
    likenesses: Vec<Likeness>,
}

/// Copies of a function are alike if they share both sizes, and having a back end.
type Likeness = ([u32; 2], bool);

fn likeness(sizes: [u64; 2], has_backend: bool) -> Likeness {
    (sizes.map(narrow), has_backend)
}

/// Its ids are those of the one `ActiveFilter` that all its methods are given.
#[derive(Default)]
pub struct Evidence {
    /// The slowest first.
    pub suspects: Vec<Suspect>,
    /// The sizes of all functions, as `Suspect::size` takes them.
    instructions: Sum,
    files: FxHashMap<String, SeenFile>,
}

fn passes_ns(file: &FileRow) -> Sum {
    file.total.totals.time().cpu
}

impl Evidence {
    pub fn add(&mut self, entry: &ModuleLog, chosen: &mut ActiveFilter) {
        if chosen.files.choose(entry.file.as_bytes()).is_none() {
            return;
        }
        let (file, module) = (self.files.entry(entry.file.to_owned()).or_default(), &entry.log.module);
        file.host = file.host.or(Host::named(module.host.as_bytes()));
        if file.functions.is_empty() && !chosen.symbols.is_narrowed() {
            file.functions.reserve_exact(entry.log.functions.len());
            file.likenesses.reserve_exact(entry.log.functions.len());
        }
        for function in &entry.log.functions {
            let (before, after) = (function.instructions_before, function.instructions_after);
            self.instructions += Sum::from(before.max(after));
            let Some(symbol) = chosen.symbol(&function.function) else { continue };
            let time = Time::of(function.time_ns, function.wait_ns)
                + Time::of(function.backend_time_ns, function.backend_wait_ns);
            let packed = [time.wall, time.cpu].map(|time_ns| time_ns.try_into().unwrap_or(u64::MAX));
            file.functions.push((symbol, packed));
            file.likenesses.push(likeness([before, after], module.backend_time_ns.is_some()));
            let place = self.suspects.partition_point(|suspect| suspect.time.cpu >= time.cpu);
            if place < SUSPECTS {
                self.suspects.insert(place, Suspect::of(entry, function, symbol, time));
                self.suspects.truncate(SUSPECTS);
            }
        }
    }

    /// What stands out, most important first. A function that was asked for always does.
    pub fn findings<'a>(
        &'a self,
        chosen: &ActiveFilter,
        times: &'a Times,
        rankings: &'a Rankings,
        load: Option<Load>,
    ) -> Vec<Finding<'a>> {
        let examined = self.suspects.iter().map(|suspect| self.examine(suspect, rankings));
        if chosen.symbols.is_narrowed() {
            return examined.take(1).collect();
        }
        let whole_ns = times.whole().cpu;
        let usual_file_ns = rankings.files.get(rankings.files.len() / 2).map_or(0, |file| file.time().cpu);
        // In a large build no file has much of the whole, and one can still be the one to wait for.
        let matters =
            |time_ns: Sum| time_ns >= LEAST_NS && (100 * time_ns >= whole_ns || time_ns >= 2 * usual_file_ns);
        let mut seen = FxHashSet::default();
        let stands_out = |finding: &Finding<'a>| {
            let Finding::Function { suspect, cause, file_time_ns, .. } = finding else { return false };
            let time_ns = self.time_in_its_file(suspect);
            matters(time_ns)
                && is_odd(suspect, cause, time_ns, *file_time_ns, whole_ns)
                && seen.insert(suspect.id)
        };
        let mut findings: Vec<Finding> = examined.filter(stands_out).take(MOST_OF_A_KIND).collect();

        let files =
            rankings.files.par_iter().filter(|file| passes_ns(file) >= LONG_NS && matters(passes_ns(file)));
        let generics = files.filter_map(|file| {
            let generic = generics::costliest(&self.files.get(&file.path)?.functions, &chosen.symbols.names)?;
            let time_ns = generic.time.cpu;
            (time_ns >= 2 * LEAST_NS && matters(time_ns) && 5 * time_ns >= passes_ns(file))
                .then_some(Finding::Generic { generic, file })
        });
        let mut generics: Vec<Finding> = generics.collect();
        generics.sort_by_key(|finding| -finding.time().cpu);
        findings.extend(generics.into_iter().take(MOST_OF_A_KIND));

        if let Some(pass) =
            rankings.passes.iter().find(|pass| pass.name != UNDIVIDED).filter(|_| findings.is_empty())
            && let time = pass.work.time
            && time.cpu >= LEAST_NS.max(whole_ns / 3).max(times.total.time().cpu / 2)
            && Speed::of(time.cpu, self.instructions, None).is_slow()
            && self.suspects.first().is_none_or(|suspect| self.refutation(suspect).is_none())
            && (pass.place != Place::Backend || pass.work.samples >= LEAST_SAMPLES.into())
        {
            findings.push(Finding::Pass { name: &pass.name, time });
        }
        let undivided =
            rankings.passes.iter().find(|pass| pass.name == UNDIVIDED && times.undivided_ns().is_some());
        findings.extend(undivided.map(|pass| Finding::Undivided(pass.work.time)));
        if let Some(file) = rankings.files.iter().max_by_key(|file| file.total.outside.time.cpu) {
            let (file_time_ns, is_most) =
                (file.total.outside.time.cpu, |part: Sum, whole: Sum| 3 * part >= 2 * whole);
            let is_everywhere = is_most(times.outside.time.cpu, whole_ns);
            let is_of_note = is_everywhere
                || is_most(file_time_ns, file.time().cpu)
                    && (5 * file_time_ns >= whole_ns || file_time_ns >= 20 * usual_file_ns);
            // Starting the compiler is outside the passes too, and takes some tens of milliseconds.
            if is_of_note && file_time_ns >= 5 * NOTICEABLE_NS {
                findings.push(Finding::Outside {
                    file,
                    host: self.files.get(&file.path).and_then(|seen| seen.host).or_else(|| {
                        let step = times.steps.iter().find(|step| step.file.as_ref() == Some(&file.path))?;
                        Host::named(step.tool.as_bytes())
                    }),
                    time: if is_everywhere { times.outside.time } else { file.total.outside.time },
                    file_time_ns,
                });
            }
        }
        findings.extend(build::findings(times, rankings, load).into_iter().map(Finding::Build));
        findings.sort_by_key(|finding| match finding {
            // A step can hold up the build in its sleep.
            Finding::Build(BuildFinding::Alone(step)) => -step.cost_ns(),
            _ => -finding.time().cpu,
        });
        findings
    }

    /// Under LTO a function has two logs.
    fn time_in_its_file(&self, suspect: &Suspect) -> Sum {
        let functions = self.files.get(&suspect.file).into_iter().flat_map(|file| &file.functions);
        functions.filter(|(symbol, _)| *symbol == suspect.id).map(|(_, [_, cpu])| Sum::from(*cpu)).sum()
    }

    fn examine<'a>(&self, suspect: &'a Suspect, rankings: &Rankings) -> Finding<'a> {
        let slowest = suspect.slowest();
        let others = self.instructions - suspect.size();
        let elsewhere = slowest.filter(|_| others >= LEAST_INSTRUCTIONS_ELSEWHERE).and_then(|slowest| {
            let mut passes = rankings.passes.iter();
            let total =
                passes.find(|pass| pass.name == slowest.name && pass.place == slowest.stage.into())?;
            Some((total.work.time.cpu - slowest.time_ns).max(0) as f64 / others as f64)
        });
        let cause = self.refutation(suspect).unwrap_or_else(|| suspect.cause(elsewhere));
        let file_time_ns = rankings.files.iter().find(|file| file.path == suspect.file).map_or(0, passes_ns);
        let is_large = self.time_in_its_file(suspect) >= (2 * LONG_NS).max(9 * file_time_ns / 10);
        let cause = if is_large && matches!(cause, Cause::Size) { Cause::Large } else { cause };
        Finding::Function { suspect, slowest, cause, file_time_ns }
    }

    fn refutation(&self, suspect: &Suspect) -> Option<Cause> {
        let own = likeness([suspect.initial as u64, suspect.last as u64], suspect.has_backend);
        let all = self.files.values().flat_map(|file| file.functions.iter().zip(&file.likenesses));
        let alike = all.filter(|&(function, likeness)| function.0 == suspect.id && *likeness == own);
        let times = alike.map(|((_, [_, cpu_ns]), _)| (1, *cpu_ns));
        let (copies, all_ns): (Sum, u64) = times.reduce(|a, b| (a.0 + b.0, a.1.saturating_add(b.1)))?;
        let copies = copies - 1;
        let time_ns = (Sum::from(all_ns) - suspect.time.cpu).checked_div(copies)?;
        ((NOTICEABLE_NS.max(5 * time_ns)..BEYOND_NOISE_NS).contains(&suspect.time.cpu))
            .then_some(Cause::Refuted { copies, time_ns })
    }
}

/// The less that is wrong with a function, the more of its file's time it takes to be of note.
fn is_odd(suspect: &Suspect, cause: &Cause, time_ns: Sum, file_time_ns: Sum, whole_ns: Sum) -> bool {
    let has_tenths = |tenths: Sum, of_ns: Sum| 10 * time_ns >= tenths * of_ns;
    let leads = has_tenths(4, whole_ns)
        || time_ns >= LONG_NS && (has_tenths(5, file_time_ns) || has_tenths(2, whole_ns));
    let is_all = has_tenths(9, file_time_ns);
    match cause {
        Cause::Uncounted => leads && time_ns >= LONG_NS,
        Cause::SlowPass { speed, .. } => leads || speed.is_beyond_growth() && time_ns >= 2 * LEAST_NS,
        Cause::Growth(_) if suspect.has_multiplied() => leads,
        Cause::Growth(_) => leads && (is_all || time_ns >= 8 * LONG_NS || suspect.is_its_whole_module()),
        Cause::Large => true,
        Cause::Size | Cause::Slight | Cause::Refuted { .. } => false,
    }
}
