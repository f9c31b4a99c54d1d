//! When two recordings differ by more than chance, and what is named as the cause.

use super::Share;

/// What a change between two single measurements must reach to be worth a look.
#[derive(Clone, Copy)]
pub struct Margin {
    pub least_ns: i128,
    /// Of the larger time, on top of `least_ns`.
    pub share: Share,
}

/// Much averages out in a part of the build, such as the front end.
pub const OF_A_PART: Margin = Margin { least_ns: 200_000_000, share: Share(15, 100) };
/// Wider, as there are many rows, and less averages out in each.
pub const OF_A_ROW: Margin = Margin { least_ns: 50_000_000, share: Share(33, 100) };
/// A pass must take twice or half the time.
pub const OF_A_PASS: Margin = Margin { least_ns: 100_000_000, share: Share(1, 2) };
/// A row that moves the build by less is no news, whatever it did itself.
pub const LEAST_OF_THE_BUILD: Share = Share(1, 100);
/// A count of samples varies by its square root, and this many of those are no chance.
pub const SAMPLE_DEVIATIONS: f64 = 3.0;
/// Steps that only one side ran are mentioned from this share of its time on.
pub const LONE_STEPS: Share = Share(1, 20);

/// A budget on the growth of time allows this much more: a step or two of start-up.
pub const TIME_ALLOWANCE_NS: i128 = 100_000_000;
/// One on memory allows these two more, since allocators round, and threads overlap by chance.
pub const MEMORY_ALLOWANCE_BYTES: i128 = 4 << 20;
pub const MEMORY_ALLOWANCE_PERCENT: i128 = 5;
/// With fewer, their scatter says little.
pub const LEAST_UNCHANGED_STEPS: usize = 3;
/// A step's standard deviation as a share of its time, where the recordings don't tell: that of a shared machine.
pub const USUAL_SCATTER: f64 = 0.12;
/// About 95% of chance differences are within this many standard deviations.
pub const DEVIATIONS: f64 = 2.0;

/// A pass that did less of a function's growth is not its cause.
pub const CAUSE_OF_GROWTH: Share = Share(1, 4);
/// Of a noisy figure some part always changed most. It is named from this share of the change on.
pub const CAUSE_OF_A_JUMP: Share = Share(1, 3);

/// An exact figure of a trend jumps by this much. Less is the drift of everyday commits.
pub const EXACT_JUMP: Share = Share(1, 100);
/// A measurement may be off by a quarter, and the median of a few by nearly as much.
pub const JUMP_FACTOR: f64 = 1.5;
/// A level of one or two measurements may be a quarter low, and the next a quarter high.
pub const JUMP_FACTOR_OF_FEW: f64 = 1.7;
/// For the last recording, which no other can confirm.
pub const JUMP_FACTOR_AT_THE_END: f64 = 3.0;
/// Smaller jumps are within what starting a few compilers varies by.
pub const LEAST_JUMP_NS: f64 = 200e6;
pub const LEAST_JUMP_BYTES: f64 = (32 << 20) as f64;

/// The usual level of a test.
pub const SIGNIFICANCE: f64 = 0.05;
/// In a benchmark, passes with less of the time go into one row: each test makes the others harder to pass.
pub const LEAST_SHARE_OF_A_PASS: f64 = 0.01;
