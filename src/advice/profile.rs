//! Where one compile's samples fell: on which pass and function, and in which of the compiler's own code.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use passtat::format::Stage;

use crate::model::activities::{Activity, Doing};
use crate::model::costs::Sum;
use crate::model::read::stacks::Sample;
use crate::query::ranked;
use crate::thresholds::investigation::{
    COMMON_FRAME_SHARE, HOT_FRAME_SHARE, LEAST_SHARE_OF_A_FUNCTION, MOST_HOT_FRAMES, SHARE_OF_A_RIVAL,
    WEIGHT_OF_THE_BACK_END, part,
};

/// A pass on a function, or the front end.
#[derive(Clone, Default)]
pub struct Spot {
    /// `None` outside LLVM's passes.
    pub pass: Option<(String, Stage)>,
    /// `None` also for a pass whose time is spread over the module.
    pub symbol: Option<String>,
    pub time_ns: u64,
    /// Of all passes on the function.
    pub function_time_ns: u64,
    /// The next slowest of those, if it has much of their time.
    pub rival: Option<(String, u64)>,
    pub memory_bytes: u64,
    /// For which procedural macros were asleep.
    pub wait_ns: u64,
    /// The kinds of a front end's work with their times, the longest first.
    pub activities: Vec<(Activity, u64)>,
    /// Whether the type checker did most of the trait solving itself, as it does for what it can't yet infer.
    pub is_inferring: bool,
    /// The frames that are common in its stacks, the innermost first, with their shares.
    pub frames: Vec<(String, f64)>,
}

const INFERENCE: Doing = Doing { activity: Activity::Traits, within: Activity::TypeChecking };

fn pass_of(sample: &Sample) -> Option<(&String, Stage)> {
    sample.name.as_ref().zip(sample.stage)
}

fn heaviest<'a, K: Ord>(
    samples: impl Iterator<Item = &'a Sample>,
    key: impl Fn(&'a Sample) -> K,
    weight: fn(&Sample) -> u64,
) -> Option<(K, u64)> {
    let mut sums = BTreeMap::new();
    samples.for_each(|sample| *sums.entry(key(sample)).or_default() += weight(sample));
    sums.into_iter().max_by_key(|(_, sum)| *sum)
}

impl Spot {
    /// The costliest of the front end, one function with its slowest pass, and one pass everywhere.
    pub fn slowest(samples: &[Sample]) -> Self {
        let time = |sample: &Sample| sample.cpu_time_ns + sample.wait_ns;
        let in_passes = || samples.iter().filter(|sample| pass_of(sample).is_some());
        let outside_ns = samples.iter().map(time).sum::<u64>() - in_passes().map(time).sum::<u64>();
        let on_functions = in_passes().filter(|sample| sample.symbol.is_some());
        let (symbol, function_ns) =
            heaviest(on_functions, |sample| sample.symbol.as_ref(), time).unwrap_or_default();
        let (pass, pass_ns) = heaviest(in_passes(), pass_of, time).unwrap_or_default();
        if outside_ns >= function_ns.max(pass_ns) {
            return Self::of(samples, None, None);
        }
        if function_ns < part(pass_ns, LEAST_SHARE_OF_A_FUNCTION) {
            return Self::of(samples, pass, None);
        }
        let on_it = || in_passes().filter(|sample| sample.symbol.as_ref() == symbol);
        let weight = |sample: &Sample| match sample.stage {
            Some(Stage::Backend) => part(sample.cpu_time_ns, WEIGHT_OF_THE_BACK_END),
            _ => sample.cpu_time_ns,
        };
        let pass = heaviest(on_it(), pass_of, weight).and_then(|(pass, _)| pass);
        let rival = heaviest(on_it().filter(|sample| pass_of(sample) != pass), pass_of, time)
            .filter(|(_, time_ns)| *time_ns >= part(function_ns, SHARE_OF_A_RIVAL))
            .and_then(|(rival, time_ns)| Some((rival?.0.clone(), time_ns)));
        Self { function_time_ns: function_ns, rival, ..Self::of(samples, pass, symbol) }
    }

    /// The pass, or the front end, in which the peak memory rose most.
    pub fn hungriest(samples: &[Sample]) -> Self {
        let pass = heaviest(samples.iter(), pass_of, |sample| sample.memory_bytes);
        Self::of(samples, pass.and_then(|(pass, _)| pass), None)
    }

    fn of(samples: &[Sample], pass: Option<(&String, Stage)>, symbol: Option<&String>) -> Self {
        let is_there = |sample: &&Sample| {
            pass_of(sample) == pass && symbol.is_none_or(|_| sample.symbol.as_ref() == symbol)
        };
        let there: Vec<&Sample> = samples.iter().filter(is_there).collect();
        let work = |sample: &&Sample| {
            Some((sample.doing()?.activity, Sum::from(sample.cpu_time_ns + sample.wait_ns)))
        };
        let activities = ranked(there.iter().filter_map(work), |time_ns| *time_ns);
        let time_ns = there.iter().map(|sample| sample.cpu_time_ns).sum();
        Self {
            pass: pass.map(|(name, stage)| (name.clone(), stage)),
            symbol: symbol.cloned(),
            time_ns,
            function_time_ns: time_ns,
            rival: None,
            is_inferring: 2 * there.iter().filter(|it| it.doing() == Some(INFERENCE)).count() > there.len(),
            memory_bytes: there.iter().map(|sample| sample.memory_bytes).sum(),
            wait_ns: there.iter().map(|sample| sample.wait_ns).sum(),
            activities: activities
                .into_iter()
                .map(|(activity, time_ns)| (activity, time_ns as u64))
                .collect(),
            frames: common_frames(&there),
        }
    }

    /// With the waits.
    pub fn weight_ns(&self) -> u64 {
        self.time_ns + self.wait_ns
    }

    /// Whether the name of a common frame has one of the words.
    pub fn passes_through(&self, words: &[&str]) -> bool {
        self.frames.iter().any(|(name, _)| words.iter().any(|word| name.contains(word)))
    }

    /// The innermost frames that are hot, else the innermost that are common.
    pub fn hot_frames(&self) -> Vec<&(String, f64)> {
        const PLUMBING: [&str; 15] = [
            "PassModel",
            "PassManager",
            "Adaptor",
            "std::",
            "core::",
            "alloc::",
            "DenseMap",
            "SmallVector",
            "{closure",
            "__rust_",
            "rustc_query_",
            "rustc_interface",
            "rustc_driver",
            "rustc_data_structures",
            "stacker::",
        ];
        // From here on outward, frames only say which pass or phase it is.
        const ENTRIES: [&str; 6] =
            ["Pass::run", "::runOn", "PassManager::run", "ParseAST", "emitBackend", "EmitBackend"];
        let inner =
            self.frames.iter().take_while(|(name, _)| !ENTRIES.iter().any(|word| name.contains(word)));
        let telling = inner.filter(|(name, _)| !PLUMBING.iter().any(|word| name.contains(word)));
        let mut frames: Vec<_> = telling.collect();
        if frames.iter().any(|(_, share)| *share >= HOT_FRAME_SHARE) {
            frames.retain(|(_, share)| *share >= HOT_FRAME_SHARE);
        }
        frames.truncate(MOST_HOT_FRAMES);
        frames.sort_by(|a, b| a.1.total_cmp(&b.1));
        frames
    }
}

fn common_frames(samples: &[&Sample]) -> Vec<(String, f64)> {
    // For each frame: its samples, and the sum of its distances from the innermost.
    let mut seen: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    for sample in samples {
        for (depth, frame) in sample.frames.iter().enumerate() {
            if sample.wait_ns == 0 && sample.frames[..depth].iter().all(|inner| inner.name() != frame.name())
            {
                let (count, depths) = seen.entry(frame.name()).or_default();
                (*count, *depths) = (*count + 1, *depths + depth);
            }
        }
    }
    let mut frames = Vec::from_iter(seen);
    // By mean depth, in hundredths.
    frames.sort_by_key(|&(_, (count, depths))| (100 * depths / count, Reverse(count)));
    let shares = frames.into_iter().map(|(name, (count, _))| (name, count as f64 / samples.len() as f64));
    shares
        .filter(|(_, share)| *share >= COMMON_FRAME_SHARE)
        .map(|(name, share)| (name.to_owned(), share))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::read::frames::Frame;

    fn sample(pass: &str, symbol: &str, cpu_time_ns: u64, frames: &[&str]) -> Sample {
        let some = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        let frame = |&name: &&str| Frame::called(name).into();
        let (stage, frames) = (some(pass).map(|_| Stage::Optimizer), frames.iter().map(frame).collect());
        Sample {
            name: some(pass),
            symbol: some(symbol),
            stage,
            frames,
            memory_bytes: 0,
            cpu_time_ns,
            wait_ns: 0,
        }
    }

    #[test]
    fn the_spot_is_a_function_a_pass_or_the_front_end() {
        let shown = |samples: &[Sample]| {
            let spot = Spot::slowest(samples);
            (spot.pass.map(|pass| pass.0), spot.symbol, spot.time_ns)
        };
        let function = [sample("A", "f", 5, &[]), sample("B", "f", 6, &[]), sample("", "", 10, &[])];
        assert_eq!(shown(&function), (Some("B".into()), Some("f".into()), 6));
        let spread = ["f", "g", "h"].map(|symbol| sample("A", symbol, 5, &[]));
        assert_eq!(shown(&spread), (Some("A".into()), None, 15));
        assert_eq!(shown(&[sample("A", "f", 5, &[]), sample("", "", 9, &[])]), (None, None, 9));
    }

    #[test]
    fn the_hot_frame_is_the_innermost_that_most_stacks_share() {
        let samples = ["a", "b", "c"]
            .map(|leaf| sample("", "", 1, &[leaf, "walk", "walk", "PassManager::run", "main"]));
        assert_eq!(Spot::slowest(&samples).hot_frames()[0], &("walk".to_owned(), 1.0));
    }
}
