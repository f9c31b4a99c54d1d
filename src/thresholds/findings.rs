//! What stands out in one build, and what gets room in a report.

use super::Share;

const MS: i128 = 1_000_000;

// Any finding.

/// Nothing that takes less is a finding.
pub const LEAST_NS: i128 = 50 * MS;
/// It must have this share of the build. In a large build nothing has, so it may instead take
/// `FILES_WORTH` times as long as the median file.
pub const OF_THE_BUILD: Share = Share(1, 100);
pub const FILES_WORTH: i128 = 2;
/// More of one kind would say nothing new.
pub const MOST_OF_A_KIND: usize = 3;

/// A rough guess at what rearranging ordinary code gains, of the time that it takes now.
pub const SAVED_BY_HAND: Share = Share(1, 5);
/// A setting of the whole build is a finding if its estimate has this time and this share.
pub const LEAST_FOR_A_SETTING_NS: i128 = 1_000 * MS;
pub const WORTH_A_SETTING: Share = Share(1, 20);

// A function.

/// The slowest functions that are looked at.
pub const SUSPECTS: usize = 32;
/// From here on a function is worth a look, though the build has larger worries.
pub const LONG_NS: i128 = 250 * MS;
/// It leads if it has this share of the build, or is long and has `LONG_OF_THE_BUILD` or half of its file.
pub const LEADS_THE_BUILD: Share = Share(4, 10);
pub const LONG_OF_THE_BUILD: Share = Share(2, 10);
/// One with no fault but its size must take this long, and nearly all of its file's time.
pub const LARGE_NS: i128 = 500 * MS;
/// One that only took in its callees is ordinary, unless it takes this long.
pub const INLINED_NS: i128 = 2_000 * MS;
/// One that is far too slow for its size, or the instances of one generic, need not lead from here on.
pub const ODD_NS: i128 = 100 * MS;
/// The same code, this many times faster in other compiles, shows that the machine was to blame.
pub const REFUTING_FACTOR: i128 = 5;
/// No accident of the machine adds this much processor time to one function.
pub const BEYOND_NOISE_NS: i128 = 1_000 * MS;

// A pass on a function.

/// What a busy pass takes for an instruction of ordinary code. Only its order of magnitude matters.
pub const USUAL_NS: f64 = 2_000.0;
/// A pass is slow at this many times its usual cost.
pub const SLOW_FACTOR: f64 = 5.0;
/// No growth accounts for this many times the usual cost.
pub const BEYOND_GROWTH_FACTOR: f64 = 250.0;
/// The speed in the rest of the build means something from this size on.
pub const LEAST_INSTRUCTIONS_ELSEWHERE: i128 = 500;
/// The slowest pass is to blame from this share of the function's time on. With no speed to compare, from half.
pub const LEADING_PASS: Share = Share(1, 3);
/// Inlining doubles many a function, so growth is a cause from this factor on.
pub const GROWTH_FACTOR: i128 = 3;
/// A smaller function counts as this large, since one inlined call triples it.
pub const LEAST_START: i128 = 10;
/// In an unfinished compile, one run is stuck from this time on, if it also has this share of the compile.
pub const LEAST_STUCK_NS: u64 = 100 * MS as u64;
pub const STUCK_OF_THE_COMPILE: Share = Share(1, 10);
/// One trip through the optimizer is a few hundred runs on a function, and some more for each loop.
pub const CYCLING_RUNS: u64 = 2_000;
pub const CYCLING_GROWTH_FACTOR: u64 = 10;

// A generic, and a pass over the whole build.

/// Fewer are named one by one, as functions.
pub const LEAST_INSTANCES: usize = 4;
/// Of the passes' time on its file.
pub const GENERIC_OF_ITS_FILE: Share = Share(1, 5);
/// A pass that is slow everywhere has this share of the build, and half of the time in passes.
pub const PASS_OF_THE_BUILD: Share = Share(1, 3);
/// Of the back end. Less that no samples divide misleads nobody.
pub const UNDIVIDED: Share = Share(1, 10);

// Outside the passes.

/// Of a front end's time. In ordinary code no kind of work has this much.
pub const LEADING_ACTIVITY: Share = Share(1, 2);
/// Of the time in templates. A line that saves less is not worth its upkeep.
pub const WORTH_AN_EXTERN_TEMPLATE: Share = Share(1, 20);
/// Starting the compiler is outside the passes too, and takes some tens of milliseconds.
pub const LEAST_OUTSIDE_NS: i128 = 100 * MS;
/// Of the build, or of one file. An ordinary optimized build has about half.
pub const MOSTLY_OUTSIDE: Share = Share(2, 3);
/// Such a file must have this share of the build, or take `OUTSIDE_FILES_WORTH` times the median file.
pub const OUTSIDE_OF_THE_BUILD: Share = Share(1, 5);
pub const OUTSIDE_FILES_WORTH: i128 = 20;
/// A look at one compile finds nothing in less.
pub const WORTH_A_SECOND_RUN_NS: i128 = 1_000 * MS;
/// Headers, templates, one declaration or one tool stand out from this time and this share on.
pub const LEAST_PART_NS: i128 = 60 * MS;
pub const PART_OF_THE_BUILD: Share = Share(1, 6);
/// A header is named with this share of the costliest, and a template with that of all instantiation.
pub const NAMED_HEADER: Share = Share(1, 10);
pub const NAMED_TEMPLATE: Share = Share(1, 20);

// A precompiled header.

/// A header belongs in it if this many compiles, and this share of them, read it.
pub const LEAST_COMPILES: usize = 3;
pub const COMMON_HEADER: Share = Share(1, 3);
/// Of the saving. One with less only lengthens the list.
pub const PRECOMPILED_HEADER: Share = Share(1, 50);
/// Of the front end. Loading it would take a smaller saving back.
pub const WORTH_PRECOMPILING: Share = Share(1, 20);

// The order of steps.

/// A reason for a rebuild, or for a broken budget of time, is named with this share of the costliest.
pub const NAMED_REASON: Share = Share(1, 10);
/// Nobody minds how a shorter build is scheduled.
pub const LEAST_BUILD_NS: i128 = 500 * MS;
/// A step holds the build up if it ran alone for this share of it, and had no threads of its own.
pub const HOLDS_UP: Share = Share(1, 4);
pub const THREADED: Share = Share(3, 2);
/// A build is serial if it had this many compiles, and kept fewer processors busy than this.
pub const LEAST_SERIAL_COMPILES: usize = 4;
pub const SERIAL_PROCESSORS: f64 = 1.2;

// Bytes.

/// No advice on a smaller share is worth its line. Code must be half, since its remedies cost speed.
pub const WORTH_SHRINKING: Share = Share(1, 20);
/// Of the compiles' time, for the copies that the linker dropped.
pub const WORTH_NOT_COMPILING: Share = Share(1, 100);
/// From this share of the inlined code on, libraries crowd out what the user can edit.
pub const MUCH_LIBRARY_CODE: f64 = 1.0 / 3.0;

// A report's first screen.

/// A section on the front end or the steps displaces one on passes from this time and this share on.
pub const LEAST_FOR_A_SECTION_NS: i128 = 100 * MS;
pub const WORTH_A_SECTION: Share = Share(1, 7);
/// In a shorter build, starting the tools outweighs any pass, and says nothing of the code.
pub const LEAST_TO_DROP_PASSES_NS: i128 = 500 * MS;
/// Waiting is mentioned from this share of the processor time on, and other programs' time from that.
pub const MUCH_WAITING: Share = Share(1, 4);
pub const OTHER_PROGRAMS: Share = Share(1, 20);
