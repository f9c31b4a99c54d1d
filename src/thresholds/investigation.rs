//! When `investigate` and `reproduce` take a compile for slow, and a trial for a help.

const MS: u64 = 1_000_000;

/// A share of a time or a size: `part(200, 0.25)` is 50.
pub fn part(whole: u64, share: f64) -> u64 {
    (whole as f64 * share) as u64
}

// The limits of a trial.

/// A compile that needs more is itself the finding.
pub const MOST_MEMORY_BYTES: u64 = 4 << 30;
/// On a small machine, the rest is left to its other work.
pub const MOST_SHARE_OF_MEMORY: f64 = 0.5;
/// A compile that only waits, as for its input, uses no processor time. It is stopped after this many time limits.
pub const LIMITS_OF_WAITING: u64 = 20;
/// Nor is it stopped sooner than this, since a crowded machine makes any compile wait.
pub const LEAST_WAITING_NS: u64 = 60_000 * MS;
/// A pipeline that cycles has no one long run of a pass, and is stopped after this many time limits.
pub const LIMITS_FOR_A_COMPILE: u64 = 30;
/// Line tables, dumps and measuring slow a compile down, but not to this many times its own time.
pub const MOST_SLOWDOWN_OF_A_LOOK: u64 = 3;
/// Each can take most of the compile's time, and the user is waiting.
pub const MOST_TRIALS: usize = 14;
/// Of the passes that changed the function before the slow one, those that did so most are tried.
pub const MOST_EARLIER_PASSES: usize = 3;
/// How far to look on PATH for a newer compiler: ten years of LLVM's releases.
pub const RELEASES_AHEAD: u32 = 20;

// Whether a compile has a culprit.

/// Nobody waits for a compile or a pass that takes less.
pub const LEAST_SLOW_NS: u64 = 200 * MS;
/// With no declaration to blame, a front end needs longer than ordinary C++ takes to be of note.
pub const LEAST_SLOW_FRONT_END_NS: u64 = 600 * MS;
/// Of the compile. With less, one kind of a front end's work is no more than its part of ordinary code.
pub const LEAST_SHARE_OF_AN_ACTIVITY: f64 = 0.4;
/// Of the front end. A kind of work with this much gets advice, if something else stands out.
pub const SHARE_WORTH_ADVICE: f64 = 0.25;
/// With more of the time in headers, a front end is ordinary.
pub const MOST_SHARE_OF_HEADERS: f64 = 1.0 / 3.0;
/// A large function takes long in all passes alike, and none of them has this much of the compile.
pub const LEAST_SHARE_OF_A_PASS: f64 = 1.0 / 6.0;
/// From here on a function is of note, however evenly its passes share the time.
pub const LONG_FUNCTION_NS: u64 = 2_000 * MS;
/// To mend what has less of the compile would hardly show.
pub const LEAST_SHARE_OF_A_CULPRIT: f64 = 0.25;
/// Where the slowest function has less than this of the slowest pass's time, the pass is slow everywhere.
pub const LEAST_SHARE_OF_A_FUNCTION: f64 = 0.5;

// Whether a trial helps.

/// It must save most of the slow pass's time.
pub const SAVING_OF_THE_CULPRIT: f64 = 0.6;
/// Of the whole compile. Two runs of one compile can differ by a quarter.
pub const LEAST_SAVING: f64 = 0.3;
/// Of a compile in which nothing stands out. An option that saves this much accounts for it.
pub const SAVING_OF_A_DEAR_OPTION: f64 = 0.5;
/// Of the whole compile, which has other work to do however slow the culprit is.
pub const MOST_SAVING_ASKED: f64 = 0.6;

// What the evidence shows.

/// Passes add and remove a few instructions all the time. Growth is by this factor or more.
pub const LEAST_GROWTH: u64 = 2;
/// Instruction selection usually makes a few machine instructions for each in the IR, and not this many.
pub const LEAST_GROWTH_IN_SELECTION: u64 = 20;
/// Fewer machine instructions make no pass slow.
pub const LEAST_SELECTED: u64 = 1000;
/// A pass that never ends has nearly all of the time up to the stop.
pub const ENDLESS_SHARE: f64 = 0.9;
/// One that takes more memory is building something, and may yet finish.
pub const ENDLESS_MOST_BYTES: u64 = 64 << 20;
/// On a function this large, a pass may be merely slow.
pub const ENDLESS_MOST_INSTRUCTIONS: u64 = 100;
/// A frame on fewer of the stacks is one callee among many.
pub const COMMON_FRAME_SHARE: f64 = 0.2;
/// A frame on this many leads: there is room for only one rival.
pub const HOT_FRAME_SHARE: f64 = 0.4;
/// More make the sentence a stack trace, which the bug report has.
pub const MOST_HOT_FRAMES: usize = 3;
/// Headers in a compile's time, or a pass in its peak memory, are mentioned from this share on.
pub const SHARE_WORTH_A_WORD: f64 = 0.25;
/// Of the time on a function. A second pass with this much may be the slowest in the next run.
pub const SHARE_OF_A_RIVAL: f64 = 0.2;
/// Of two passes that are about as slow, the optimizer's is taken: it comes first, and a tie must not flip from run to run.
pub const WEIGHT_OF_THE_BACK_END: f64 = 0.75;
/// A function that comes to LLVM this large is slow in whichever pass has most to do.
pub const LEAST_HUGE: u64 = 50_000;
/// The time of all passes on a function is news if it is this many times that of the slowest.
pub const ALL_PASSES_WORTH_A_WORD: f64 = 1.5;

// What is odd about a function.

/// In bytes. Ordinary code loads and stores no larger value at once.
pub const ORDINARY_VALUE: u64 = 256;
/// Among more, no one loop is to blame.
pub const ORDINARY_LOOPS: u64 = 50;
/// By the names of a shape's features. Few functions that people write come up to these.
pub const ORDINARY: [(&str, u64); 13] = [
    ("integer", 128),
    ("type", ORDINARY_VALUE),
    ("block", 500),
    ("loops", ORDINARY_LOOPS),
    ("depth", 6),
    ("switch", 100),
    ("switches", 12),
    ("edges", 100),
    ("alloca", 64 << 10),
    ("allocas", 500),
    ("global", 1 << 20),
    ("blocks", 1000),
    ("debug", 10_000),
];
/// The same for the source: one macro's tokens, one line's instances, one name's overloads, and so on.
pub const ORDINARY_SOURCE: [(&str, u64); 17] = [
    ("tokens", 20_000),
    ("all-tokens", 1_000_000),
    ("impls", 300),
    ("instances", 2_000),
    ("overloads", 150),
    ("specializations", 300),
    ("own-instances", 300),
    ("elements", 40),
    ("values", 5_000),
    ("members", 1_000),
    ("operators", 200),
    ("statements", 2_000),
    ("locals", 500),
    ("labels", 100),
    ("awaits", 50),
    ("cleanups", 5_000),
    ("arms", 200),
];
/// One oddity brings others with it, and those say nothing new.
pub const MOST_ODDITIES: usize = 3;
/// A function of ordinary code has no opcode that is this much of it.
pub const MONOTONOUS_SHARE: f64 = 0.5;
/// In a small function any opcode can be.
pub const LEAST_MONOTONOUS: u64 = 1000;
/// A function with fewer instructions may be one statement, which can't be split.
pub const LEAST_TO_SPLIT: u64 = 200;

// Replays and copies.

/// A pass that took less was not slow, however well the replay matches it.
pub const LEAST_TO_REPRODUCE_NS: u64 = 50 * MS;
/// A replay may be this many times faster and still count, as it lacks the pipeline's parameters and analyses.
pub const MOST_SPEEDUP_OF_A_REPLAY: u64 = 3;
/// Copies in one module may share a constant or a helper. With less of their code left, they were merged.
pub const LEAST_SHARE_OF_COPIES_LEFT: f64 = 0.9;
