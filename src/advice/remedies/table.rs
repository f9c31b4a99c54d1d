//! Every remedy. Among those for one problem, and among all that can be tried on a compile, the least invasive
//! comes first.
//!
//! `explain` and `size` show the rows that have words, and `investigate` tries those that have options or an
//! edit of the source.

use passtat::format::command_line::CommandLine;

use super::edit::SourceEdit::{BeforeLoop, OnFunction, RemovePragma};
use super::row::Fact::*;
use super::row::{BuildTool, Remedy, advice, advised, options, source, when, without};
use crate::model::activities::Activity as A;
use crate::model::products::uses::Use;

const SPEED: &str = "some of the program's speed";
const WARNING: &str = "that warning";

pub static REMEDIES: &[Remedy] = &[
    when(&[SlowCompile])
        .needs(&[Since(21)])
        .clang(options("-fextend-variable-liveness=none"))
        .unless(|command| !command.has_any("-Og -fextend-variable-liveness"))
        .gives_up("seeing a variable in the debugger after its last use"),
    when(&[DebugInformation, Doing(A::DebugInformation), Bytes(Use::Debug)])
        .clang(advised("-gline-tables-only"))
        .gcc(advised("-g1"))
        .rustc(options("-Cdebuginfo=line-tables-only").saying("debug = \"line-tables-only\""))
        .unless(|command| !command.has_full_debug_info())
        .gives_up("variables in the debugger"),
    //
    // A slow function: a line of its source.
    when(&[Pass("Unroll")])
        .needs(&[Own])
        .clang(
            source(RemovePragma)
                .saying("if the loop has an unroll pragma, remove it or give it a small count"),
        )
        .rustc(advice("hide the loop's bounds with std::hint::black_box")),
    when(&[Pass("LoopVectorize")]).needs(&[Own]).clang(source(RemovePragma)),
    when(&[Pass("Unroll")])
        .needs(&[Own, NoLoopPragma])
        .clang(source(BeforeLoop("#pragma clang loop unroll(disable)"))),
    when(&[Odd("type")])
        .c(advice("keep the large value in a constant of its own and refer to that, or have it made at run time: with consteval, write constexpr"))
        .rustc(advice("keep the large value in a static or on the heap, and pass it by reference")),
    when(&[Odd("elements")])
        .c(advice("give the array a plain type with no constructor, such as const char * or a simple struct, or fill it in a loop"))
        .rustc(advice("make the table a static or a const slice of plain values, such as &[&str], and build the rest from that in a loop")),
    when(&[Odd("values")]).c(advice("keep the data in a string literal, or in a file for #embed or .incbin")),
    when(&[Odd("cleanups")]).rustc(advice("build the value in a plain fn that the async fn calls")),
    when(&[Odd("awaits")]).rustc(advice("split the async fn into several with a few dozen awaits each")),
    when(&[Odd("tokens"), Odd("all-tokens")])
        .c(advice("make the macro an inline function, or put each inner use of it into a variable first")),
    when(&[Odd("instances"), Odd("own-instances")])
        .c(advice("ask for fewer combinations of types or values at that line, such as one std::visit for each variant")),
    when(&[Odd("operators")]).any(advice("break the expression into statements, or into a loop over a table")),
    when(&[Odd("loops"), Odd("block"), Odd("switches")])
        .any(advice("turn the repeated statements into a loop over a table, or share them out among functions")),
    when(&[Odd("switch"), Odd("edges"), Odd("labels"), Odd("arms")])
        .any(advice("move the cases' bodies into functions of their own, or make a table of them")),
    when(&[Odd("integer")]).any(advice("do the wide arithmetic in one function that is not inlined, or in a loop over words")),
    when(&[ForcedInlining])
        .clang(advice("take always_inline off the largest of its callees that are your own"))
        .rustc(advice("take #[inline(always)] off the largest of its callees that are your own")),
    when(&[Pass("Inliner")])
        .needs(&[Own])
        .c(advice("move what it repeats into a noinline function of your own"))
        .rustc(advice("move what it repeats into an #[inline(never)] function of your own")),
    when(&[Pass("Unswitch")]).needs(&[Own]).any(advice("test fewer unchanging conditions inside the loop")),
    //
    // An option for one pass.
    when(&[Pass("Unroll")])
        .needs(&[Optimized])
        .c(options("-fno-unroll-loops")
            .saying("build the file with -fno-unroll-loops, which a pragma overrides"))
        .rustc(options("-Cllvm-args=-unroll-threshold=0"))
        .gives_up(SPEED),
    when(&[Pass("Unroll")])
        .needs(&[Optimized])
        .rustc(options("-Copt-level=z").saying("build the crate with opt-level=z"))
        .gives_up(SPEED),
    when(&[Pass("SLPVectorize")])
        .needs(&[Optimized])
        .clang(options("-fno-slp-vectorize").saying("build the file with -fno-slp-vectorize"))
        .gcc(options("-fno-tree-slp-vectorize"))
        .rustc(options("-Cno-vectorize-slp").saying("build the crate with -Cno-vectorize-slp"))
        .gives_up(SPEED),
    when(&[Pass("LoopVectorize")])
        .needs(&[Optimized])
        .clang(options("-fno-vectorize").saying("build the file with -fno-vectorize"))
        .gcc(options("-fno-tree-loop-vectorize"))
        .rustc(options("-Cno-vectorize-loops").saying("build the crate with -Cno-vectorize-loops"))
        .gives_up(SPEED),
    when(&[Pass("Unswitch")])
        .c(options("-O2").saying("build the file with -O2, which copies no loops for a condition"))
        .rustc(options("-Copt-level=2").saying("build the crate with opt-level=2"))
        .unless(|command| command.level() != '3')
        .gives_up(SPEED),
    when(&[Pass("Inliner")])
        .needs(&[Optimized])
        .c(options("-fno-inline-functions"))
        .rustc(options("-Cllvm-args=-inline-threshold=25"))
        .gives_up(SPEED),
    when(&[Pass("LoopRotate")]).llvm("-rotation-max-header-size=0"),
    when(&[Pass("JumpThreading")]).llvm("-jump-threading-threshold=0"),
    when(&[Pass("GVN")]).llvm("-enable-gvn-memdep=false"),
    when(&[Pass("DSE")]).llvm("-dse-memoryssa-scanlimit=10"),
    when(&[Pass("LICM")]).llvm("-disable-licm-promotion"),
    //
    // What turns a pass of the back end off, or makes it plainer. A longer name comes before one that it holds.
    when(&[BackendPass("Early Tail Duplication")]).llvm("-disable-early-taildup"),
    when(&[BackendPass("Tail Duplication")]).llvm("-disable-tail-duplicate"),
    when(&[BackendPass("PostRA Machine Instruction Scheduler")]).llvm("-enable-post-misched=false"),
    when(&[BackendPass("Machine Instruction Scheduler")]).llvm("-enable-misched=false"),
    when(&[BackendPass("Greedy Register")]).llvm("-regalloc=basic"),
    when(&[BackendPass("Fast Register")]).llvm("-optimize-regalloc"),
    when(&[BackendPass("Coalescer"), BackendPass("Coalescing")]).llvm("-join-liveintervals=false"),
    when(&[BackendPass("Common Subexpression")]).llvm("-disable-machine-cse"),
    when(&[BackendPass("Loop Invariant")]).llvm("-disable-machine-licm"),
    when(&[BackendPass("sinking")]).llvm("-disable-machine-sink"),
    when(&[BackendPass("Block Placement")]).llvm("-disable-block-placement"),
    when(&[BackendPass("Control Flow Optimizer")]).llvm("-disable-branch-fold"),
    when(&[BackendPass("CodeGen Prepare")]).llvm("-disable-cgp"),
    when(&[BackendPass("Strength Reduction")]).llvm("-disable-lsr"),
    when(&[BackendPass("Copy Propagation")]).llvm("-disable-copyprop"),
    when(&[BackendPass("Peephole")]).llvm("-disable-peephole"),
    when(&[BackendPass("stack slots")]).llvm("-no-stack-coloring"),
    when(&[BackendPass("Stack Slot Coloring")]).llvm("-disable-ssc"),
    //
    // The user's own options that are dear.
    when(&[SlowCompile]).c(without("-mllvm")).rustc(without("-Cllvm-args")).gives_up("what those options are for"),
    when(&[SlowCompile])
        .c(without("-ftrivial-auto-var-init -ffast-math -funroll-loops -fzero-call-used-regs -fstack-protector-all"))
        .gives_up("what those options are for"),
    when(&[SlowCompile])
        .c(without("--coverage -fprofile-arcs -fprofile-instr-generate -fcoverage-mapping -fprofile-generate -fsanitize-coverage"))
        .rustc(without("-Cinstrument-coverage -Cprofile-generate"))
        .gives_up("the coverage or the profile of this code"),
    when(&[SlowCompile]).c(without("-fsanitize")).rustc(without("-Zsanitizer")).gives_up("the sanitizers' checks"),
    when(&[SlowCompile])
        .c(without("-march -mcpu"))
        .rustc(without("-Ctarget-cpu"))
        .gives_up("that processor's own instructions"),
    //
    // The whole function, and the whole file.
    when(&[SlowFunction])
        .needs(&[Own, ManyStatements])
        .any(advice("if it has many statements, split the function")),
    when(&[Pass("Inliner"), GrownFunction])
        .needs(&[Optimized])
        .c(options("-fno-inline").saying("build the file with -fno-inline"))
        .gives_up(SPEED),
    when(&[SlowFunction, SlowEverywhere])
        .needs(&[Optimized])
        .c(options("-O2"))
        .rustc(options("-Copt-level=2"))
        .gives_up(SPEED),
    // It is tried on -O0 too, whose back end is slow on some code that the optimizer would remove.
    when(&[SlowFunction, SlowEverywhere]).c(options("-O1")).rustc(options("-Copt-level=1")),
    when(&[SlowFunction])
        .needs(&[Own, Optimized])
        .clang(
            source(OnFunction("__attribute__((optnone))"))
                .saying("put __attribute__((optnone)) on the function"),
        )
        .gives_up("that function's speed"),
    when(&[SlowFunction, SlowEverywhere])
        .needs(&[Optimized])
        .c(options("-O0").saying("build the file at a lower -O level"))
        .rustc(options("-Copt-level=0").saying("build the crate at a lower opt-level"))
        .gives_up("most of the program's speed"),
    //
    // The front end.
    when(&[Frame("UninitializedVariables")]).clang(options("-Wno-uninitialized")).gives_up(WARNING),
    when(&[Frame("hreadSafety")]).clang(options("-Wno-thread-safety")).gives_up(WARNING),
    when(&[Frame("nreachable")]).clang(options("-Wno-unreachable-code")).gives_up(WARNING),
    when(&[Frame("Unsequenced")]).clang(options("-Wno-unsequenced")).gives_up(WARNING),
    when(&[Frame("Warnings"), Frame("CheckImplicitConversions")])
        .clang(options("-w"))
        .gives_up("all warnings"),
    when(&[Doing(A::Constants)]).clang(options("-fexperimental-new-constant-interpreter")),
    when(&[Doing(A::Lints)]).rustc(options("-Awarnings")).gives_up("all warnings"),
    when(&[Waiting]).rustc(advice("have the macro read a stored answer, such as sqlx's offline data, or move its slow part into a build script")),
    when(&[ProceduralMacro])
        .rustc(advice("set opt-level = 3 under [profile.dev.build-override], which makes macros slower to build and faster to run")),
    when(&[ProceduralMacro, Derives]).needs(&[Own]).rustc(advice("drop the derives and macros that nothing needs, or move those types into a crate that seldom changes")),
    when(&[Doing(A::Macros)])
        .needs(&[Own])
        .c(advice("have the macro name each argument once, or generate the code ahead of the build"))
        .rustc(advice("if a macro_rules calls itself for each entry, write one $(...)* repetition in its place")),
    when(&[Doing(A::Parsing), Doing(A::Lowering), Doing(A::Metadata), Doing(A::Incremental)])
        .needs(&[Own])
        .c(advice("move generated data into a file that is embedded or read, and split the rest among sources"))
        .rustc(advice("move generated data into a file for include_bytes!, and split the rest among crates")),
    when(&[Doing(A::Resolution), Doing(A::Lookup)])
        .needs(&[Own])
        .c(advice("spread the names over smaller namespaces or classes, and drop using-directives"))
        .rustc(advice("import names one by one in place of globs, and have macros define fewer names in one scope")),
    when(&[Doing(A::TypeChecking)])
        .needs(&[Own])
        .rustc(advice("write out the types of literals and closures, and break long chains and functions up")),
    when(&[Doing(A::WellFormedness)])
        .needs(&[Own])
        .rustc(advice("shorten the bounds on the item, or replace its many impls by one generic one")),
    when(&[Doing(A::Coherence), Odd("impls")])
        .needs(&[Own])
        .rustc(advice("replace the trait's many impls by a generic one, or give each its own outermost type")),
    when(&[Doing(A::DropCheck), Doing(A::Layout)])
        .needs(&[Own])
        .rustc(advice("keep the type from growing as it nests: name the same parameters in the inner use, or hold that behind Box<dyn Trait>")),
    when(&[Doing(A::Traits)])
        .needs(&[Own])
        .rustc(advice("cut the type short at one place, as by returning Box<dyn Trait> or Pin<Box<dyn Future + Send>>, so that the bound is proved once")),
    when(&[Doing(A::Exhaustiveness)])
        .needs(&[Own])
        .rustc(advice("split the match into several, as on one field or one range at a time")),
    when(&[Doing(A::BorrowCheck), Doing(A::Mir), Doing(A::Coroutines), Doing(A::Warnings), Doing(A::Lints)])
        .needs(&[Own])
        .any(advice("split the function, since this work grows faster than its length")),
    when(&[Doing(A::Constants)])
        .needs(&[Own])
        .c(advice("leave the value to be zeroed or computed at run time, as by taking constexpr off its constructor, or generate it"))
        .rustc(advice("compute the value at run time, as in a LazyLock, or in a build script")),
    when(&[Doing(A::Monomorphization), Doing(A::Ir), Doing(A::Modules), Doing(A::DebugInformation)])
        .needs(&[Own])
        .c(advice("have less code generated: share what templates and macros repeat in ordinary functions"))
        .rustc(advice("have fewer and shorter instances: move what doesn't depend on a type into a plain fn, or take &dyn Trait")),
    when(&[Doing(A::Linking)]).rustc(advice("build fewer crate types, and bundle fewer static libraries")),
    when(&[Doing(A::Overloads)])
        .c(advice("define the overloads as friends inside their classes, or in their types' own namespaces, so that each call has few candidates")),
    when(&[Doing(A::Constraints)]).c(advice("name each group of || and && as a concept, and let fewer overloads differ only in their constraints")),
    when(&[Doing(A::Initializers)]).c(advice("initialize the elements in their order with plain values, or embed the data")),
    when(&[Doing(A::Templates)]).c(advice("make fewer instances: use a fold or an alias in place of recursion, and share what doesn't depend on the types")),
    when(&[SlowEverywhere]).any(advice("split the file, or have less code generated in it")),
    when(&[Declaration]).any(advice("if it is a constant, compute it at run time or in a generator")),
    when(&[Declaration]).any(advice("if it is a long function, split it")),
    when(&[Headers])
        .c(advice("drop such an #include, or move it from a header to the one source that needs it")),
    when(&[Templates]).c(advice("put such a use behind an ordinary function in one source")),
    when(&[Templates]).c(advice("where the line is an #include, precompile that header")),
    when(&[Instances])
        .needs(&[Own])
        .any(advice("move the part that doesn't depend on its parameters into an ordinary function")),
    when(&[Instances]).needs(&[Foreign]).any(advice("use it with fewer different types")),
    when(&[Dropped])
        .c(advice("extern template, or defining the function in one source"))
        .rustc(advice("fewer #[inline] attributes, or fewer codegen units")),
    //
    // The build's steps.
    when(&[Linking]).needs(&[SlowLinker]).any(advice("link with -fuse-ld=lld or -fuse-ld=mold")),
    when(&[Linking]).needs(&[ManyLinks]).any(advice("build only the target that you are about to run")),
    when(&[Linking])
        .c(advised("-gsplit-dwarf"))
        .rustc(options("-Csplit-debuginfo=unpacked").saying("split-debuginfo = \"unpacked\""))
        .unless(|command| !command.has_full_debug_info()),
    when(&[Linking])
        .any(advice("less debug information"))
        .unless(|command| !command.has_full_debug_info())
        .gives_up("variables in the debugger"),
    when(&[Linking]).c(advice("shared libraries in the builds that you don't ship")),
    when(&[Rewritten]).any(advice("have the generator leave a file alone whose contents would be the same")),
    when(&[Lto])
        .needs(&[FullLto])
        .clang(options("-flto=thin").saying("-flto=thin, which runs in parallel"))
        .rustc(options("-Clto=thin").saying("lto = \"thin\", which runs in parallel"))
        .gives_up(SPEED),
    when(&[Lto]).any(advice("no LTO in the builds that you don't ship")),
    when(&[SlowStep])
        .needs(&[Own])
        .any(advice("make it faster, cache its result, or split it"))
        .rustc(advice("split the crate so that its parts compile side by side")),
    when(&[SlowStep])
        .needs(&[Foreign])
        .rustc(advice("turn off those of the crate's features that you don't use")),
    when(&[Serial(BuildTool::Make)]).any(advice("run several at once, with make -j$(nproc)")),
    when(&[Serial(BuildTool::Parallel)])
        .any(advice("lift any limit on its jobs, or loosen the chain in which each step needs the last")),
    when(&[Serial(BuildTool::Other)]).any(advice("run several at once")),
    //
    // The outputs' bytes.
    when(&[Bytes(Use::Code)])
        .clang(options("-Os").saying("-Os or -Oz, which give up some speed"))
        .gcc(options("-Os").saying("-Os, which gives up some speed"))
        .rustc(options("-Copt-level=s").saying("opt-level = \"s\" or \"z\", which give up some speed"))
        .unless(|command| command.level() == 'z')
        .gives_up(SPEED),
    when(&[Bytes(Use::Exports)])
        .c(advised("-fvisibility=hidden"))
        .gives_up("the exports that are not marked"),
    when(&[Bytes(Use::Exports)]).needs(&[Cxx]).c(advised("-fvisibility-inlines-hidden")),
    when(&[Bytes(Use::Exports)])
        .c(advice("a version script that exports only the interface"))
        .rustc(advice("a cdylib in place of a dylib")),
    when(&[Bytes(Use::Unwinding)])
        .needs(&[Cxx])
        .c(options("-fno-exceptions").saying("-fno-exceptions, where nothing throws"))
        .unless(|command| is_a_job_without(command, "-fexceptions"))
        .gives_up("exceptions"),
    when(&[Bytes(Use::Unwinding)])
        .c(options("-fno-asynchronous-unwind-tables")
            .saying("-fno-asynchronous-unwind-tables, where nothing needs a backtrace"))
        .unless(|command| is_a_job_without(command, "-funwind-tables"))
        .gives_up("backtraces"),
    when(&[Bytes(Use::Unwinding)])
        .rustc(options("-Cpanic=abort").saying("panic = \"abort\""))
        .gives_up("catching panics"),
    when(&[Bytes(Use::Relocations)])
        .c(advised("-Wl,-z,pack-relative-relocs"))
        .rustc(advised("-Clink-arg=-Wl,-z,pack-relative-relocs"))
        .gives_up("running on a glibc older than 2.36"),
    when(&[Bytes(Use::Relocations)])
        .c(advice("hidden visibility or -Wl,-Bsymbolic-functions in a shared library"))
        .unless(|command| command.value("-fvisibility") == Some(b"hidden")),
    when(&[Bytes(Use::Debug)]).c(advised("-gz")).unless(|command| {
        let format = command.value("-gz").or(command.value("--compress-debug-sections"));
        format.is_some_and(|format| format != b"none")
    }),
    when(&[Bytes(Use::Debug)])
        .c(advice("strip"))
        .rustc(options("-Cstrip=debuginfo").saying("strip = \"debuginfo\""))
        .unless(|command| command.has("-s") || command.value("-Cstrip") == Some(b"symbols"))
        .gives_up("debugging"),
    when(&[Bytes(Use::Tables)])
        .c(options("-s").saying("strip"))
        .rustc(options("-Cstrip=symbols").saying("strip = \"symbols\""))
        .gives_up("names in backtraces"),
];

/// `clang -cc1` is told what is on, where its driver is told what is off.
fn is_a_job_without(command: &CommandLine, option: &str) -> bool {
    command.has("-cc1") && !command.has(option)
}
