//! Why a build was slow. Every judgement is a ratio within the build, so it holds on any machine.

use passtat::format::hosts::{Host, HostKind};
use passtat::format::names::UNDIVIDED;
use passtat::format::{Function, Hotspot, Log, Stage};
use rustc_hash::FxHashMap;

use super::build::{self, BuildFinding};
use crate::analysis::Sum;
use crate::analysis::time::Time;
use crate::analysis::time::rankings::Rankings;
use crate::analysis::time::steps::Load;
use crate::analysis::time::totals::{NOTICEABLE_NS, Place, Times};
use crate::logs::filter::{ActiveFilter, Filter};
use crate::logs::recording::ModuleLog;
use crate::logs::symbols;

/// The slowest functions that are looked at.
const SUSPECTS: usize = 8;
/// Another function's speed means something from this size on.
const LEAST_INSTRUCTIONS_ELSEWHERE: Sum = 500;

/// One pass on one function.
#[derive(Clone)]
pub struct PassOnFunction {
    pub name: String,
    pub stage: Stage,
    /// Processor time, as is every figure here.
    pub time_ns: Sum,
    pub samples: Option<u64>,
    pub runs: u64,
    pub before: Sum,
    pub after: Sum,
    pub delta: Sum,
    pub opcodes: Vec<(String, Sum)>,
    order: u64,
}

impl PassOnFunction {
    fn of(hotspot: &Hotspot) -> Self {
        let mut opcodes: Vec<(String, Sum)> =
            hotspot.opcodes.iter().map(|(name, change)| (name.to_string(), change.into())).collect();
        opcodes.sort_by_key(|(_, change)| -change);
        let (before, after) = (hotspot.instructions_before.into(), hotspot.instructions_after.into());
        Self {
            name: hotspot.name.to_string(),
            stage: hotspot.stage,
            time_ns: Time::of(hotspot.time_ns, hotspot.wait_ns).cpu,
            samples: hotspot.samples,
            runs: hotspot.runs.unwrap_or(1),
            before,
            after,
            delta: hotspot.delta.map_or(after - before, Into::into),
            opcodes,
            order: hotspot.order.unwrap_or(u64::MAX),
        }
    }
}

/// One function in one module.
pub struct Suspect {
    pub file: String,
    pub symbol: String,
    pub time: Time,
    pub initial: Sum,
    pub is_rust: bool,
    size: Sum,
    module_time_ns: Sum,
    passes: Vec<PassOnFunction>,
}

pub enum Cause {
    /// An earlier pass, or the slow one itself, grew the function.
    Growth(PassOnFunction),
    /// With its speed here and, where there is enough other code, elsewhere, in ns an instruction.
    SlowPass { here: f64, elsewhere: Option<f64> },
    /// It is no slower than its size suggests.
    Size,
}

pub enum Finding<'a> {
    Function {
        suspect: &'a Suspect,
        slowest: Option<&'a PassOnFunction>,
        cause: Cause,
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
        file: &'a str,
        host: Option<&'static Host>,
        time: Time,
        file_time_ns: Sum,
    },
}

impl Finding<'_> {
    pub fn time(&self) -> Time {
        match self {
            Self::Function { suspect, .. } => suspect.time,
            Self::Build(finding) => finding.time(),
            Self::Pass { time, .. } | Self::Outside { time, .. } | Self::Undivided(time) => *time,
        }
    }
}

pub struct Evidence {
    pub chosen: ActiveFilter,
    /// The slowest first.
    pub suspects: Vec<Suspect>,
    /// The sizes of all functions, as `size_of` takes them.
    instructions: Sum,
    hosts: FxHashMap<String, Option<&'static Host>>,
}

fn size_of(function: &Function) -> Sum {
    function.instructions_before.max(function.instructions_after).into()
}

impl Evidence {
    pub fn new(filter: &Filter) -> Self {
        Self {
            chosen: ActiveFilter::new(filter),
            suspects: Vec::new(),
            instructions: 0,
            hosts: FxHashMap::default(),
        }
    }

    pub fn add(&mut self, entry: &ModuleLog) {
        if self.chosen.files.choose(entry.file.as_bytes()).is_none() {
            return;
        }
        self.hosts
            .entry(entry.file.to_owned())
            .or_insert_with(|| Host::named(entry.log.module.host.as_bytes()));
        for function in &entry.log.functions {
            self.instructions += size_of(function);
            let time = Time::of(function.time_ns, function.wait_ns)
                + Time::of(function.backend_time_ns, function.backend_wait_ns);
            let place = self.suspects.partition_point(|suspect| suspect.time.cpu >= time.cpu);
            if self.chosen.symbol(&function.function).is_some() && place < SUSPECTS {
                self.suspects.insert(place, suspect(entry.log, entry.file, function, time));
                self.suspects.truncate(SUSPECTS);
            }
        }
    }

    /// What stands out, most important first. A function that was asked for always does.
    pub fn findings<'a>(
        &'a self,
        times: &'a Times,
        rankings: &'a Rankings,
        load: Option<Load>,
    ) -> Vec<Finding<'a>> {
        let examined = self.suspects.iter().map(|suspect| self.examine(suspect, rankings));
        if self.chosen.symbols.is_narrowed() {
            return examined.take(1).collect();
        }
        let whole_ns = times.whole().cpu;
        let usual_file_ns = rankings.files.get(rankings.files.len() / 2).map_or(0, |file| file.time().cpu);
        // In a large build no file has much of the whole, and one can still be the one to wait for.
        let is_notable = |time_ns: Sum, of_its_file_ns: Sum| {
            time_ns >= NOTICEABLE_NS
                && (5 * time_ns >= whole_ns || time_ns >= 20 * usual_file_ns && 2 * time_ns >= of_its_file_ns)
        };
        let stands_out = |finding: &Finding| match finding {
            Finding::Function { suspect, cause, .. } => {
                is_notable(suspect.time.cpu, suspect.module_time_ns) && !matches!(cause, Cause::Size)
            }
            _ => false,
        };
        let mut findings: Vec<Finding> = examined.filter(stands_out).take(3).collect();

        if let Some(pass) =
            rankings.passes.iter().find(|pass| pass.name != UNDIVIDED).filter(|_| findings.is_empty())
            && pass.work.time.cpu >= NOTICEABLE_NS.max(whole_ns / 3).max(times.total.time().cpu / 2)
        {
            findings.push(Finding::Pass { name: &pass.name, time: pass.work.time });
        }
        let undivided =
            rankings.passes.iter().find(|pass| pass.name == UNDIVIDED && times.undivided_ns().is_some());
        findings.extend(undivided.map(|pass| Finding::Undivided(pass.work.time)));
        if let Some(file) = rankings.files.iter().max_by_key(|file| file.total.outside.time.cpu) {
            let (file_time_ns, is_most) =
                (file.total.outside.time.cpu, |part: Sum, whole: Sum| 3 * part >= 2 * whole);
            let is_everywhere = is_most(times.outside.time.cpu, whole_ns);
            let is_of_note =
                is_everywhere || is_most(file_time_ns, file.time().cpu) && is_notable(file_time_ns, 0);
            // Starting the compiler is outside the passes too, and takes some tens of milliseconds.
            if is_of_note && file_time_ns >= 5 * NOTICEABLE_NS {
                findings.push(Finding::Outside {
                    file: &file.name,
                    host: self.hosts.get(&file.path).copied().flatten().or_else(|| {
                        let step = times.steps.iter().find(|step| step.file.as_ref() == Some(&file.path))?;
                        Host::named(step.tool.as_bytes())
                    }),
                    time: if is_everywhere { times.outside.time } else { file.total.outside.time },
                    file_time_ns,
                });
            }
        }
        findings.extend(build::findings(times, rankings, load).into_iter().map(Finding::Build));
        findings.sort_by_key(|finding| -finding.time().cpu);
        findings
    }

    fn examine<'a>(&self, suspect: &'a Suspect, rankings: &Rankings) -> Finding<'a> {
        let slowest = suspect.passes.iter().max_by_key(|pass| pass.time_ns);
        let cause = slowest.and_then(|slowest| {
            growth(suspect, slowest).or_else(|| self.slowness(suspect, slowest, rankings))
        });
        Finding::Function { suspect, slowest, cause: cause.unwrap_or(Cause::Size) }
    }

    fn slowness(&self, suspect: &Suspect, slowest: &PassOnFunction, rankings: &Rankings) -> Option<Cause> {
        let here = slowest.time_ns as f64 / suspect.size.max(slowest.before).max(1) as f64;
        let total = rankings
            .passes
            .iter()
            .find(|pass| pass.name == slowest.name && pass.place == Place::from(slowest.stage));
        let others = self.instructions - suspect.size;
        let elsewhere = total
            .filter(|_| others >= LEAST_INSTRUCTIONS_ELSEWHERE)
            .map(|total| (total.work.time.cpu - slowest.time_ns).max(0) as f64 / others as f64);
        let is_slow = match elsewhere {
            Some(elsewhere) => 3 * slowest.time_ns >= suspect.time.cpu && here >= 5.0 * elsewhere,
            None => 2 * slowest.time_ns >= suspect.time.cpu,
        };
        is_slow.then_some(Cause::SlowPass { here, elsewhere })
    }
}

fn suspect(log: &Log, file: &str, function: &Function, time: Time) -> Suspect {
    Suspect {
        file: file.to_owned(),
        symbol: String::from_utf8_lossy(symbols::without_promotion(function.function.as_bytes()))
            .into_owned(),
        time,
        initial: function.instructions_before.into(),
        is_rust: log.module.host_kind() == Some(HostKind::Rust),
        size: size_of(function),
        module_time_ns: (Time::of(log.module.time_ns, log.module.wait_ns)
            + Time::of(log.module.backend_time_ns, log.module.backend_wait_ns))
        .cpu,
        passes: log
            .hotspots
            .iter()
            .filter(|hotspot| hotspot.function == function.function)
            .map(PassOnFunction::of)
            .collect(),
    }
}

/// The earlier pass that at least tripled the function, if that growth was still there for `slowest`.
fn growth(suspect: &Suspect, slowest: &PassOnFunction) -> Option<Cause> {
    let grower =
        suspect.passes.iter().filter(|pass| pass.order <= slowest.order).max_by_key(|pass| pass.delta)?;
    let from = if suspect.initial > 0 { suspect.initial.min(grower.before) } else { grower.before };
    let size = slowest.before.max(slowest.after);
    (grower.delta >= (2 * from).max(200) && size >= 3 * from).then(|| Cause::Growth(grower.clone()))
}
