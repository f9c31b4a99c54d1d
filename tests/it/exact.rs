//! The counts equal those of the IR that LLVM prints, and the compile's result doesn't change.

use std::collections::BTreeMap;

use passtat::format::{At, Log, Phase, Stage};

use crate::support::*;

/// Inlining, argument promotion, loops that are deleted, unswitched and vectorized, exceptions,
/// a cold part to outline, and a function that is skipped.
const VARIED: &str = "
    void sink(int); [[noreturn]] __attribute__((cold)) void fail(int); struct Guard { ~Guard(); };
    static int twice(int x) { return x + x; }
    __attribute__((noinline)) static int promoted(const int *p, int unused) { return *p * 3; }
    static int odd(int n); static int even(int n) { return n ? odd(n - 1) : 1; } static int odd(int n) { sink(n); return n ? even(n - 1) : 0; }
    __attribute__((optnone, noinline)) int spared(int x) { return twice(x); }
    int loops(int *a, int n, bool flag) {
        int sum = 0;
        for (int i = 0; i < n; i++) {}
        for (int i = 0; i < 3; i++) sum += twice(a[i]);
        for (int i = 0; i < n; i++) { if (flag) a[i] += sum; else a[i] = 0; }
        return promoted(&sum, n) + even(n);
    }
    int guarded(int x) {
        Guard guard;
        switch (x) { case 1: return 7; case 2: return 9; case 3: return 4; }
        if (x < 0) { sink(x); sink(x * 5); sink(x * 7); sink(x * 9); fail(x); }
        return x;
    }";

const COROUTINE: &str = "
    #include <coroutine>
    struct Task { struct promise_type {
        Task get_return_object() { return {}; } std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; } void return_void() {} void unhandled_exception() {} }; };
    Task count(int *out) { *out = 1; co_await std::suspend_always{}; *out = 2; }";

/// Each pass's changes, from the module as printed before and after every run.
fn printed_changes(dumps: &str) -> BTreeMap<String, Counts> {
    let mut changes: BTreeMap<String, Counts> = BTreeMap::new();
    let mut last: Option<(&str, Counts)> = None;
    let mut open = Vec::new();
    let starts: Vec<usize> =
        memchr::memmem::find_iter(dumps.as_bytes(), "*** IR Dump ").chain([dumps.len()]).collect();
    for bounds in starts.windows(2) {
        let (title, ir) = dumps[bounds[0]..bounds[1]].split_once('\n').unwrap();
        // A pass of LLVM 14 runs a legacy manager of its own, which prints too.
        let Some((title, _)) = title.split_once(" on ") else { continue };
        let pass = open.last().copied().unwrap_or("(pass-manager)");
        match title.strip_prefix("*** IR Dump Before ") {
            Some(inner) => open.push(inner),
            None => assert_eq!(title.strip_prefix("*** IR Dump After "), open.pop()),
        }
        if last.as_ref().is_some_and(|(text, _)| *text == ir) {
            continue;
        }
        let counts = count_printed(ir);
        if let Some((_, before)) = last {
            let sums = changes.entry(pass.to_owned()).or_default();
            counts.iter().for_each(|(opcode, count)| *sums.entry(opcode.clone()).or_default() += count);
            before.iter().for_each(|(opcode, count)| *sums.entry(opcode.clone()).or_default() -= count);
            sums.retain(|_, sum| *sum != 0);
        }
        last = Some((ir, counts));
    }
    changes.retain(|_, sums| !sums.is_empty());
    changes
}

fn recorded_changes(log: &Log) -> BTreeMap<String, Counts> {
    let mut recorded: BTreeMap<String, Counts> = BTreeMap::new();
    log.passes.iter().for_each(|pass| add(recorded.entry(pass.name.to_string()).or_default(), &pass.opcodes));
    recorded.retain(|_, sums| !sums.is_empty());
    recorded
}

#[test]
fn each_pass_is_charged_with_the_difference_of_the_printed_ir() {
    for version in VERSIONS {
        for (source, pipeline) in [(VARIED, "default<O3>,hotcoldsplit,mergefunc"), (COROUTINE, "default<O1>")]
        {
            let place = Place::on(version);
            place.write("a.cpp", source).run(&format!(
                "clang++ -std=c++20 -O3 -Xclang -disable-llvm-passes -S -emit-llvm a.cpp -o before.ll
                 opt -load-pass-plugin=$PLUGIN -passes='{pipeline}' before.ll -S -o after.ll
                 opt -passes='{pipeline}' -print-before-all -print-after-all -print-module-scope before.ll -disable-output 2>dumps"
            ));
            let log = place.log("passtat-out");
            assert_eq!(histogram(&log, At::Before, false), count_printed(&place.read("before.ll")));
            assert_eq!(histogram(&log, At::After, false), count_printed(&place.read("after.ll")));
            let recorded = recorded_changes(&log);
            assert!(recorded.len() > 4);
            assert_eq!(recorded, printed_changes(&place.read("dumps")), "LLVM {version}, {pipeline}");
            assert_books_balance(&log);
        }
    }
}

fn analysis_runs(log: &Log) -> Counts {
    log.analyses.iter().map(|line| (line.name.to_string(), line.runs as i64)).collect()
}

/// Registers one more analysis after passtat has had its turn, and has a pass that asks for it.
const OTHER_PLUGIN: &str = r#"
    #include "llvm/Passes/PassBuilder.h"
    #if __has_include("llvm/Plugins/PassPlugin.h")
    #include "llvm/Plugins/PassPlugin.h"
    #else
    #include "llvm/Passes/PassPlugin.h"
    #endif
    using namespace llvm;
    struct Late : AnalysisInfoMixin<Late> {
        struct Result {}; static AnalysisKey Key; Result run(Function &, FunctionAnalysisManager &) { return {}; }
    };
    AnalysisKey Late::Key;
    extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
        return {LLVM_PLUGIN_API_VERSION, "other", "1", [](PassBuilder &Builder) {
            Builder.registerAnalysisRegistrationCallback([&Builder](FunctionAnalysisManager &Analyses) {
                if (Analyses.registerPass([] { return Late(); })) Builder.registerFunctionAnalyses(Analyses);
            });
            Builder.registerPeepholeEPCallback([](FunctionPassManager &Passes, OptimizationLevel) {
                Passes.addPass(RequireAnalysisPass<Late, Function>());
            });
        }};
    }"#;

#[test]
fn analyses_run_as_often_as_llvm_says_those_of_other_plugins_too() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.write("a.cpp", VARIED).write("other.cpp", OTHER_PLUGIN).run(
            "clang++ $(llvm-config --cxxflags) -fno-rtti -shared -fPIC other.cpp -o other.so
             clang++ -O3 -c a.cpp -Xclang -fdebug-pass-manager -fpass-plugin=$PLUGIN -fpass-plugin=./other.so 2>said",
        );
        let mut printed = Counts::new();
        for line in place.read("said").lines() {
            if let Some((name, _)) =
                line.trim().strip_prefix("Running analysis: ").and_then(|rest| rest.split_once(" on "))
            {
                *printed.entry(name.to_owned()).or_default() += 1;
            }
        }
        let recorded = analysis_runs(&place.log("passtat-out"));
        assert!(recorded["Late"] > 1 && recorded.len() > 20);
        assert_eq!(recorded, printed, "LLVM {version}");
    }
}

/// Loads the plugin before or after it registers its analyses.
const HOST: &str = r#"
    #include "llvm/IRReader/IRReader.h"
    #include "llvm/Passes/PassBuilder.h"
    #include "llvm/Plugins/PassPlugin.h"
    #include "llvm/Support/SourceMgr.h"
    using namespace llvm;
    int main(int, char **words) {
        LLVMContext Context; SMDiagnostic Problem; auto M = parseIRFile("a.ll", Problem, Context);
        PassInstrumentationCallbacks Callbacks; PassBuilder Builder(nullptr, {}, {}, &Callbacks);
        auto load_if = [&](StringRef When) { if (When == words[2]) cantFail(PassPlugin::Load(words[1])).registerPassBuilderCallbacks(Builder); };
        LoopAnalysisManager L; FunctionAnalysisManager F; CGSCCAnalysisManager C; ModuleAnalysisManager A;
        load_if("early");
        Builder.registerLoopAnalyses(L); Builder.registerFunctionAnalyses(F); Builder.registerCGSCCAnalyses(C); Builder.registerModuleAnalyses(A);
        Builder.crossRegisterProxies(L, F, C, A);
        load_if("late");
        Builder.buildPerModuleDefaultPipeline(OptimizationLevel::O2).run(*M, A);
    }"#;

#[test]
fn a_host_that_loads_the_plugin_late_has_its_analyses_recorded() {
    let place = Place::new();
    place.write("a.cpp", VARIED).write("host.cpp", HOST).run(
        "clang++ host.cpp $(llvm-config --cxxflags --ldflags --libs) -o host
         clang++ -O2 -Xclang -disable-llvm-passes -S -emit-llvm a.cpp
         for when in early late; do PASSTAT_DIR=$when ./host $PLUGIN $when; done",
    );
    let [early, late] = ["early", "late"].map(|directory| analysis_runs(&place.log(directory)));
    assert!(early.len() > 20);
    assert_eq!(early, late);
}

/// With `timeline` no run takes the recorder's short way, and a large module is walked in another order.
#[test]
fn the_short_way_and_large_modules_count_the_same() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.run(
            "clang -O1 -Xclang -disable-llvm-passes -c -emit-llvm $INPUTS/lua/l{vm,code,gc}.c; llvm-link *.bc -S -o before.ll
             record() { PASSTAT_DIR=$1 PASSTAT_COLLECT=$2 opt -load-pass-plugin=$PLUGIN -passes='default<O1>' before.ll -S -o after.ll; }
             record short ''; record long +timeline; record times passes",
        );
        let [short, long, times] = ["short", "long", "times"].map(|directory| place.log(directory));
        assert!(short.module.instructions_before > 20_000);
        assert_eq!(histogram(&short, At::Before, false), count_printed(&place.read("before.ll")));
        assert_eq!(histogram(&short, At::After, false), count_printed(&place.read("after.ll")));
        assert_eq!(recorded_changes(&short), recorded_changes(&long));
        assert_eq!(short.histograms, long.histograms);
        let runs = |log: &Log| -> Vec<_> {
            let passes = log.passes.iter().map(|pass| (pass.name.to_string(), pass.runs));
            passes.chain(log.analyses.iter().map(|line| (line.name.to_string(), Some(line.runs)))).collect()
        };
        assert_eq!(runs(&short), runs(&long));
        assert_eq!(runs(&times), runs(&long));
        for hotspot in &short.hotspots {
            let spans = long.spans.iter().filter(|span| {
                span.name == hotspot.name && span.function.as_ref() == Some(&hotspot.function)
            });
            // A module or CGSCC pass also counts as running on each function that it changed.
            let runs = spans.count() as u64;
            assert!(
                hotspot.runs == Some(runs) || runs == 0 || hotspot.name == "InlinerPass",
                "{hotspot:?}: {runs}"
            );
            assert_eq!(hotspot.delta, Some(hotspot.opcodes.iter().map(|(_, delta)| delta).sum()));
        }
    }
}

/// From some size on, a loop pass's changes are found near the loop and not by a full count.
#[test]
fn many_loops_in_one_function_are_charged_as_in_many() {
    let nest = |j| {
        format!(
            "for (int i = 0; i < n; i++) for (int k = 0; k < 3; k++) {{ if (n > {j}) a[i] += b[k] * (n + {j}); }} sink(a);\n"
        )
    };
    for version in [14, 22] {
        let place = Place::on(version);
        place.write(
            "a.c",
            format!(
                "void sink(int *); void f(int *a, int *b, int n) {{ {} {} }}",
                "sink(a);".repeat(700),
                (0..16).map(nest).collect::<String>()
            ),
        );
        place.run(
            "clang -O2 -Xclang -disable-llvm-passes -S -emit-llvm a.c -o - | opt -passes=sroa,loop-simplify,lcssa -S -o a.ll
             passes='loop-mssa(loop-rotate,licm),loop(indvars,loop-unroll-full,loop-deletion)'
             opt -load-pass-plugin=$PLUGIN -passes=$passes -disable-output a.ll
             opt -passes=$passes -print-before-all -print-after-all -print-module-scope a.ll -disable-output 2>dumps",
        );
        let log = place.log("passtat-out");
        assert!(log.module.instructions_before > 1000);
        assert_eq!(recorded_changes(&log), printed_changes(&place.read("dumps")), "LLVM {version}");
    }
}

#[test]
fn the_object_is_the_same_with_every_statistic() {
    for version in VERSIONS {
        for (source, options) in [
            ("lua/ltable.c", "-O0 -g"),
            ("lua/lparser.c", "-O2"),
            ("lua/ltable.c", "-Os -flto"),
            ("meshopt/stripifier.cpp", "-O3 -g"),
        ] {
            let place = Place::on(version);
            let compile = format!("clang {options} -c $INPUTS/{source}");
            let ran = place.run(&format!(
                "{compile} -o a.o; PASSTAT_COLLECT=all {compile} -o b.o -fpass-plugin=$PLUGIN; cmp a.o b.o"
            ));
            assert_eq!(ran.err, "");
            assert_books_balance(&place.log("passtat-out"));
        }
    }
}

#[test]
fn sqlite_balances_and_is_unchanged() {
    let place = Place::new();
    let compile = "clang -O2 -c sqlite3.c";
    place.run(&format!("cp $INPUTS/sqlite/sqlite3.c .; {compile} -o a.o & {compile} -o b.o -fpass-plugin=$PLUGIN; wait $!; cmp a.o b.o"));
    let log = place.log("passtat-out");
    assert_books_balance(&log);
    assert!(log.functions.len() > 2000);
    assert!(place.files("passtat-out")[0].metadata().unwrap().len() <= 3_000_000);
}

#[test]
fn sizes_equal_the_cost_models() {
    for version in VERSIONS {
        let place = Place::on(version);
        let sources = if version == 22 { "*.cpp" } else { "vertex*.cpp" };
        place.run(&format!(
            "PASSTAT_COLLECT=sizes clang++ -O2 -S -emit-llvm -fpass-plugin=$PLUGIN $INPUTS/meshopt/{sources}
             for file in *.ll; do opt -relocation-model=pic -passes='print<cost-model>' -cost-kind=code-size -disable-output $file; done 2>costs"
        ));
        let mut printed = Counts::new();
        for line in place.read("costs").lines() {
            if let Some((head, instruction)) = line.split_once(" for instruction: ") {
                *printed.entry(opcode_of(instruction).unwrap().to_owned()).or_default() +=
                    head.rsplit(' ').next().unwrap().parse::<i64>().unwrap();
            }
        }
        printed.retain(|_, size| *size != 0);
        let mut recorded = Counts::new();
        let logs = place.logs("passtat-out");
        logs.iter()
            .flat_map(|log| &log.histograms)
            .filter(|line| line.at == At::After)
            .for_each(|line| add(&mut recorded, &line.sizes));
        assert!(recorded.len() > 20);
        assert_eq!(recorded, printed, "LLVM {version}");
    }
}

#[test]
fn lld_records_thin_and_full_lto_on_many_threads() {
    for version in [19, 22] {
        for (mode, phase, modules) in [("thin", Phase::ThinLto, 4), ("full", Phase::Lto, 1)] {
            let place = Place::on(version);
            place.run(&format!(
                "clang -O2 -fPIC -flto={mode} -c $INPUTS/lua/l{{string,mem,func,zio}}.c
                 link() {{ clang -O2 -shared -flto={mode} -fuse-ld=lld -Wl,--thinlto-jobs=4,-z,undefs -Wl,--noinhibit-exec *.o $@ 2>/dev/null; }}
                 link -o a.so; PASSTAT_COLLECT=all link -o b.so -Wl,--load-pass-plugin=$PLUGIN; cmp a.so b.so"
            ).replace("-fPIC", "-fPIC -D'visibility(x)=visibility(\"default\")'"));
            let logs = place.logs("passtat-out");
            assert_eq!(logs.len(), modules);
            for log in &logs {
                assert_eq!((log.module.phase, log.module.host.to_string()), (phase, "lld".to_owned()));
                assert!(log.passes.iter().any(|pass| pass.stage == Stage::Backend));
                assert_books_balance(log);
            }
        }
    }
}

#[test]
fn rustc_is_recorded_and_builds_the_same() {
    let place = Place::new();
    place.write(
        "app.rs",
        "fn main() { let mut v: Vec<String> = std::env::args().collect(); v.sort(); println!(\"{v:?}\"); }",
    );
    place.run(
        "export RUSTC_BOOTSTRAP=1; rustc -O app.rs; mv app plain
         PASSTAT_COLLECT=all rustc -O app.rs -Zllvm-plugins=$(passtat plugin --cc rustc); cmp app plain",
    );
    let logs = place.logs("passtat-out");
    logs.iter().for_each(assert_books_balance);
    assert!(logs.iter().all(|log| log.module.host == "rustc" && log.module.crate_name == Some("app".into())));
    assert!(logs.iter().flat_map(|log| &log.functions).any(|function| function.backend_time_ns.is_some()));
}
