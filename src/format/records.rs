//! The kinds of line. A field that is `None` was not recorded, which is not the same as 0.
//! Only a wait is left out where it is 0. A time less its wait is processor time.

use super::field::{record, words};
use super::{Collect, Opcodes, Text};

words! {
    /// Which of a source's runs through the optimizer a log describes.
    Phase {
        /// The only one: there is no link-time optimization.
        "compile" => Compile,
        /// The first of two, which leaves bitcode for the linker.
        "prelink" => Prelink,
        /// The second, for one module.
        "thinlto" => ThinLto,
        /// The second, for all modules merged into one.
        "lto" => Lto,
    }
}

words! {
    /// The half of LLVM that a pass belongs to.
    Stage {
        /// The IR optimizer.
        "optimizer" => Optimizer,
        /// Code generation.
        "backend" => Backend,
    }
}

words! {
    /// When a histogram was taken.
    At {
        /// Before the first pass.
        "before" => Before,
        /// After the last pass.
        "after" => After,
        /// At a `passtat-snapshot`.
        "snapshot" => Snapshot,
    }
}

words! {
    /// Where a function's body belongs, if not to the module.
    Body {
        /// ThinLTO copied it from another module, so that it can be inlined here.
        "imported" => Imported,
    }
}

words! {
    /// What a fingerprint is of.
    SymbolKind {
        /// A function with a body.
        "function" => Function,
        /// A global variable or an alias.
        "variable" => Variable,
        /// The target, the module's flags and its assembly.
        "module" => Module,
    }
}

words! {
    /// The last that is known of an unfinished compile.
    State {
        /// It was at work, and either still is or was killed.
        "running" => Running,
        /// It crashed.
        "crashed" => Crashed,
    }
}

record! {
    /// One module's way through a pipeline: the first line of a log.
    Module needs "id" {
        /// The format's version. [`Log::write`](super::Log::write) fills it in.
        "format" => format: u64,
        /// Random. Two logs with one id are copies.
        "id" => id: Text<'a>,
        /// The compiler's working directory.
        "directory" => directory: Text<'a>,
        /// The version of the host's LLVM.
        "llvm" => llvm: Text<'a>,
        /// `clang`, `opt`, `lld`, `rustc`, or the name of another program.
        "host" => host: Text<'a>,
        /// The module's place in link-time optimization.
        "phase" => phase: Phase,
        /// What was recorded.
        "collect" => collect: Collect,
        /// The compiler's process id.
        "pid" => pid: u64,
        /// When the pipeline started, in nanoseconds since 1970.
        "start" => start: u64,
        /// Random, and shared by the logs of one process. Process ids get reused.
        "process" => process: Option<Text<'a>>,
        /// `PASSTAT_RUN`, which `passtat run` sets.
        "run" => run: Option<Text<'a>>,
        /// The crate that rustc was compiling. Its modules' names don't always say.
        "crate" => crate_name: Option<Text<'a>>,
        /// The file that a compiler driver was told to write, where it was told.
        "output" => output: Option<Text<'a>>,
        /// With the statistic `pipeline`, the options that chose it, such as the text of `-passes`.
        "pipeline" => pipeline: Option<Text<'a>>,
        /// Set if another process ran the optimizer, as with `-disable-llvm-passes`. Nothing is counted.
        "only" => only: Option<Stage>,
        /// The log's length. [`Log::write`](super::Log::write) fills it in.
        "#Lines" => lines: u64,
        /// Instructions before the first pass.
        "#InstructionsBefore" => instructions_before: u64,
        /// Instructions after the last pass.
        "#InstructionsAfter" => instructions_after: u64,
        /// How many of the instructions before are in imported bodies.
        "#ImportedBefore" => imported_before: Option<u64>,
        /// How many of the instructions after are in imported bodies.
        "#ImportedAfter" => imported_after: Option<u64>,
        /// The samples that the back end's times rest on.
        "#Samples" => samples: Option<u64>,
        /// The plugin's own share of `time_ns`.
        "Overhead[ns]" => overhead_ns: u64,
        /// The wall time of the optimizer's pipeline.
        "Time[ns]" => time_ns: u64,
        /// The wall time of the back end, where one ran.
        "BackendTime[ns]" => backend_time_ns: Option<u64>,
        /// The age of the process when the log was written.
        "ProcessTime[ns]" => process_time_ns: Option<u64>,
        /// The part of `time_ns` that was spent waiting for a processor, or asleep.
        "Wait[ns]" => wait_ns: Option<u64>,
        /// The same for `overhead_ns`.
        "OverheadWait[ns]" => overhead_wait_ns: Option<u64>,
        /// The same for `backend_time_ns`.
        "BackendWait[ns]" => backend_wait_ns: Option<u64>,
        /// The processor time of all of the process's threads when the log was written.
        "ProcessCpuTime[ns]" => process_cpu_time_ns: Option<u64>,
    }
}

record! {
    /// All runs of one pass.
    Pass needs "name" {
        /// LLVM's class name, or in the back end its description.
        "name" => name: Text<'a>,
        /// Where it ran.
        "stage" => stage: Stage,
        /// What `-passes` called it, if a plugin parsed that.
        "alias" => alias: Option<Text<'a>>,
        /// The plugin that it is in, unless it is the compiler's own.
        "library" => library: Option<Text<'a>>,
        /// How often it ran. Not known for the back end.
        "#Runs" => runs: Option<u64>,
        /// The runs that changed the IR, or said so.
        "#Changed" => changed: Option<u64>,
        /// The runs that were seen to change a count, and said that they preserved everything.
        "#Unreported" => unreported: Option<u64>,
        /// The instructions that it added, less those that it removed.
        "#Delta" => delta: Option<i64>,
        /// The samples that its time rests on, in the back end.
        "#Samples" => samples: Option<u64>,
        /// The change for each opcode.
        "#op." => opcodes: Opcodes<'a, i64>,
        /// The processor time of the runs that changed nothing.
        "Idle[ns]" => idle_cpu_time_ns: Option<u64>,
        /// Self time.
        "Time[ns]" => time_ns: u64,
        /// The part of `time_ns` that was spent waiting for a processor, or asleep.
        "Wait[ns]" => wait_ns: Option<u64>,
    }
}

record! {
    /// All runs of one of the optimizer's analyses.
    Analysis needs "name" {
        /// LLVM's class name.
        "name" => name: Text<'a>,
        /// How often it was computed.
        "#Runs" => runs: u64,
        /// Self time.
        "Time[ns]" => time_ns: u64,
        /// The part of `time_ns` that was spent waiting for a processor, or asleep.
        "Wait[ns]" => wait_ns: Option<u64>,
    }
}

record! {
    /// The instructions of the module or of one function, by opcode.
    Histogram needs "at" {
        /// When it was taken.
        "at" => at: At,
        /// The label of a snapshot.
        "label" => label: Option<Text<'a>>,
        /// The function's symbol at that time, or `None` for the whole module.
        "function" => function: Option<Text<'a>>,
        /// Basic blocks.
        "#Blocks" => blocks: u64,
        /// Calls of `llvm.dbg.*`, which no other count includes.
        "#DebugIntrinsics" => debug_intrinsics: Option<u64>,
        /// Global variables that the module defines.
        "#Globals" => globals: Option<u64>,
        /// Allocas in entry blocks.
        "#EntryAllocas" => entry_allocas: Option<u64>,
        /// Functions that the module defines, and others can call.
        "#ExternalFunctions" => external_functions: Option<u64>,
        /// Functions that the module defines for itself alone.
        "#InternalFunctions" => internal_functions: Option<u64>,
        /// Functions that the module only declares, intrinsics aside.
        "#DeclaredFunctions" => declared_functions: Option<u64>,
        /// The count of each opcode.
        "#op." => opcodes: Opcodes<'a, u64>,
        /// The target's code-size cost of each opcode's instructions, in cost units.
        "#size." => sizes: Opcodes<'a, i64>,
        /// The size of each opcode's instructions and of those that would be dead without them.
        "#saved." => saved: Opcodes<'a, i64>,
        /// The instructions of each opcode that have no valid cost.
        "#uncosted." => uncosted: Opcodes<'a, u64>,
    }
}

record! {
    /// The instructions that came from one source function, by their debug locations.
    Origin needs "at" {
        /// When they were counted.
        "at" => at: At,
        /// The symbol of the function that holds them, or `None` for the whole module.
        "function" => function: Option<Text<'a>>,
        /// The innermost inlined function, or `None` for instructions with no location.
        "origin" => origin: Option<Text<'a>>,
        /// The file that defines the origin.
        "file" => file: Option<Text<'a>>,
        /// The line that defines the origin.
        "line" => line: Option<u64>,
        /// How many of the instructions were inlined, and are not in the origin's own body.
        "#Inlined" => inlined: u64,
        /// The places that the origin was inlined at.
        "#Sites" => sites: u64,
        /// The count of each opcode.
        "#op." => opcodes: Opcodes<'a, u64>,
    }
}

record! {
    /// The library code that one line of the user's own code pulled into one function by inlining, after
    /// the last pass.
    Site needs "file" {
        /// The symbol of the function that holds it.
        "function" => function: Text<'a>,
        /// The user's file.
        "file" => file: Text<'a>,
        /// The line in `file`.
        "line" => line: u64,
        /// The library function that the line calls.
        "callee" => callee: Text<'a>,
        /// With those of all that it calls in turn.
        "#Instructions" => instructions: u64,
    }
}

record! {
    /// The instructions of one opcode and one type: in one function, or as one pass changed them.
    Typed needs "opcode" {
        /// The function's last symbol, in a line that has no `name`.
        "function" => function: Option<Text<'a>>,
        /// The pass.
        "name" => name: Option<Text<'a>>,
        /// As in textual IR.
        "opcode" => opcode: Text<'a>,
        /// That of the result, or of what is stored, compared or returned.
        "type" => of_type: Text<'a>,
        /// The intrinsic that they call, without the types in its name.
        "intrinsic" => intrinsic: Option<Text<'a>>,
        /// The function's, before the first pass.
        "#Before" => before: Option<u64>,
        /// The function's, after the last pass.
        "#After" => after: Option<u64>,
        /// Those that the pass added, less those that it removed.
        "#Delta" => delta: Option<i64>,
    }
}

record! {
    /// What the runs of one of the optimizer's passes or analyses added to the compiler's peak memory.
    Memory needs "name" {
        /// The pass or analysis.
        "name" => name: Text<'a>,
        /// Without what the runs inside it added.
        "#Bytes" => bytes: u64,
    }
}

record! {
    /// All runs of the pass or pass manager at one place in the optimizer's pipeline.
    Position needs "name" {
        /// LLVM's class name.
        "name" => name: Text<'a>,
        /// Its place in the order of the pipeline, from 1. What never ran has none.
        "position" => position: u64,
        /// As in `-passes`, with its parameters where the host tells them, and without what it encloses.
        "text" => text: Text<'a>,
        /// How many positions enclose it.
        "#Depth" => depth: u64,
        /// How often it ran.
        "#Runs" => runs: u64,
        /// The instructions that it added, less those that it removed.
        "#Delta" => delta: i64,
        /// The change for each opcode.
        "#op." => opcodes: Opcodes<'a, i64>,
        /// The processor time of the analyses that it asked for.
        "AnalysisCpuTime[ns]" => analysis_cpu_time_ns: u64,
        /// The processor time of the runs that changed nothing.
        "Idle[ns]" => idle_cpu_time_ns: Option<u64>,
        /// Self time.
        "Time[ns]" => time_ns: u64,
        /// The part of `time_ns` that was spent waiting for a processor, or asleep.
        "Wait[ns]" => wait_ns: Option<u64>,
    }
}

record! {
    /// The runs of one analysis that one pass asked for, after one other had thrown the result away.
    Request needs "name" {
        /// The analysis.
        "name" => name: Text<'a>,
        /// The pass that asked, itself or through another analysis.
        "requester" => requester: Text<'a>,
        /// The pass that had not preserved the last result. `None` where there was none.
        "invalidator" => invalidator: Option<Text<'a>>,
        /// How often it was computed.
        "#Runs" => runs: u64,
        /// Self time.
        "Time[ns]" => time_ns: u64,
        /// The part of `time_ns` that was spent waiting for a processor, or asleep.
        "Wait[ns]" => wait_ns: Option<u64>,
    }
}

record! {
    /// The instructions that one pass moved to a dominating block or out of a loop.
    Hoist needs "name" {
        /// The pass.
        "name" => name: Text<'a>,
        /// The function's last symbol, or `None` for the whole module.
        "function" => function: Option<Text<'a>>,
        /// The count of each opcode.
        "#op." => opcodes: Opcodes<'a, u64>,
    }
}

record! {
    /// A function that had a body at some point of the pipeline.
    Function needs "function" {
        /// Its last symbol.
        "function" => function: Text<'a>,
        /// Its first symbol, if a pass renamed it.
        "was" => was: Option<Text<'a>>,
        /// The file that defines it, where it has debug information.
        "file" => file: Option<Text<'a>>,
        /// The line in `file`.
        "line" => line: Option<u64>,
        /// The instance's `<u8, bool>`, where a Rust symbol lacks that and debug information has it. A long one is cut.
        "types" => types: Option<Text<'a>>,
        /// Set if its body belongs to another module.
        "body" => body: Option<Body>,
        /// Its size before the first pass: 0 if a pass made it.
        "#InstructionsBefore" => instructions_before: u64,
        /// Its size after the last pass: 0 if a pass deleted it.
        "#InstructionsAfter" => instructions_after: u64,
        /// The samples that `backend_time_ns` rests on.
        "#Samples" => samples: Option<u64>,
        /// The self time of the optimizer's passes and analyses that ran on it alone.
        "Time[ns]" => time_ns: u64,
        /// The back end's time on it.
        "BackendTime[ns]" => backend_time_ns: Option<u64>,
        /// The part of `time_ns` that was spent waiting for a processor, or asleep.
        "Wait[ns]" => wait_ns: Option<u64>,
        /// The same for `backend_time_ns`.
        "BackendWait[ns]" => backend_wait_ns: Option<u64>,
    }
}

record! {
    /// All runs of one pass on one function, where they matter by time or by growth.
    Hotspot needs "name" {
        /// The pass.
        "name" => name: Text<'a>,
        /// Where it ran.
        "stage" => stage: Stage,
        /// The function's last symbol.
        "function" => function: Text<'a>,
        /// The weightiest run's place among all pass runs of the optimizer, from 1.
        "#Order" => order: Option<u64>,
        /// How often the pass ran on the function. Not known for the back end.
        "#Runs" => runs: Option<u64>,
        /// The function's size before the weightiest run.
        "#InstructionsBefore" => instructions_before: u64,
        /// The function's size after the weightiest run.
        "#InstructionsAfter" => instructions_after: u64,
        /// The change in size over all runs.
        "#Delta" => delta: Option<i64>,
        /// The samples that its time rests on, in the back end.
        "#Samples" => samples: Option<u64>,
        /// The change for each opcode over all runs.
        "#op." => opcodes: Opcodes<'a, i64>,
        /// Self time over all runs.
        "Time[ns]" => time_ns: u64,
        /// The part of `time_ns` that was spent waiting for a processor, or asleep.
        "Wait[ns]" => wait_ns: Option<u64>,
    }
}

record! {
    /// The hash of one function or global after optimization.
    Fingerprint needs "hash" {
        /// Its symbol, or [`MODULE_SYMBOL`](super::names::MODULE_SYMBOL).
        "symbol" => symbol: Text<'a>,
        /// What it is.
        "kind" => kind: SymbolKind,
        /// Whether only its own module can refer to it.
        "local" => local: bool,
        /// Equal for the same code, under one version of LLVM.
        "hash" => hash: Text<'a>,
        /// The symbols that it refers to, its own among them.
        "uses" => uses: Vec<Text<'a>>,
    }
}

record! {
    /// One run of a pass, pass manager or analysis. Spans are in the order of their starts.
    Span needs "name" {
        /// LLVM's class name.
        "name" => name: Text<'a>,
        /// The function, if it ran on one alone.
        "function" => function: Option<Text<'a>>,
        /// The `position` of its `Position` line, for a pass.
        "position" => position: Option<u64>,
        /// How many spans enclose it.
        "#Depth" => depth: u64,
        /// The module's size at its end, if that changed.
        "#Instructions" => instructions: Option<u64>,
        /// Its start, from the start of the pipeline.
        "Start[ns]" => start_ns: u64,
        /// Its length, with that of the spans that it encloses.
        "Time[ns]" => time_ns: u64,
    }
}

record! {
    /// Where an unfinished compile was last seen: the only line of a progress file.
    Progress needs "id" {
        /// The format's version. [`Progress::write`] fills it in.
        "format" => format: u64,
        /// The id of the compile's log. While this file exists, that log is unfinished. A crash may leave one, with all until then.
        "id" => id: Text<'a>,
        /// The compiler's working directory.
        "directory" => directory: Text<'a>,
        /// The compiler's process id.
        "pid" => pid: u64,
        /// `PASSTAT_RUN`, which `passtat run` sets.
        "run" => run: Option<Text<'a>>,
        /// Whether it crashed.
        "state" => state: State,
        /// The half of LLVM that it was in.
        "stage" => stage: Stage,
        /// The pass, unless it was between passes.
        "name" => name: Option<Text<'a>>,
        /// The plugin that holds the pass, if it is not the compiler's own.
        "library" => library: Option<Text<'a>>,
        /// The analysis that the pass was waiting for.
        "analysis" => analysis: Option<Text<'a>>,
        /// The function that the pass ran on.
        "function" => function: Option<Text<'a>>,
        /// Set while clang's front end is at work: the file that it is in. `stage` then means nothing.
        "file" => file: Option<Text<'a>>,
        /// The line in `file`.
        "line" => line: Option<u64>,
        /// The template that the front end was instantiating for that line.
        "template" => template: Option<Text<'a>>,
        /// The most memory that the compiler has held.
        "#PeakBytes" => peak_memory_bytes: Option<u64>,
        /// The last pass that was seen to change the function.
        "changer" => changer: Option<Text<'a>>,
        /// The pass that has grown the function most.
        "grower" => grower: Option<Text<'a>>,
        /// The run's place among all pass runs of the optimizer, from 1.
        "#Order" => order: Option<u64>,
        /// The optimizer's pass runs on the function so far.
        "#Runs" => runs: Option<u64>,
        /// The function's size before the first pass.
        "#InstructionsBefore" => instructions_before: Option<u64>,
        /// The function's size when this run began.
        "#Instructions" => instructions: Option<u64>,
        /// The instructions that `grower` has added.
        "#Grown" => grown: Option<u64>,
        /// How long this run of the pass had lasted.
        "PassTime[ns]" => pass_time_ns: u64,
        /// This stage's time on the function so far.
        "FunctionTime[ns]" => function_time_ns: Option<u64>,
        /// How long ago the optimizer started.
        "Time[ns]" => time_ns: u64,
        /// The part of `time_ns` that was spent waiting for a processor, or asleep.
        "Wait[ns]" => wait_ns: Option<u64>,
    }
}
