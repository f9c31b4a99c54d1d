//! `diff --same-code` and `pairs`.

use crate::support::*;

const RECORD: &str = "export PASSTAT_COLLECT=fingerprints; record() { PASSTAT_DIR=$1 \"${@:2}\"; }";

#[test]
fn names_lines_paths_and_debug_information_do_not_count() {
    let source = r#"#include <stdio.h>
        struct NAME { int a; long b; }; static const int table[] = {1, 2, 3};
        static inline void add(int *__restrict NAME_to, int *__restrict from) { *NAME_to += *from; }
        int f(struct NAME *NAME_p, int n, int *q) {
            int NAME_sum = 0;
            for (int i = 0; i < n; i++) { NAME_sum += table[i % 3]; add(q, q + i); }
            __asm__ volatile("nop"); puts("hello"); return NAME_sum + ((char *)(NAME_p + n))[1];
        }"#;
    for version in VERSIONS {
        let place = Place::on(version);
        place
            .write("a/old.c", source.replace("NAME_", "x_"))
            .write("b/new.c", format!("// moved\n\n{}", source.replace("NAME_", "y_")));
        let ran = place.run(&format!(
            "{RECORD}; record old clang -fpass-plugin=$PLUGIN -O2 -fno-discard-value-names -c a/old.c
             record new clang -fpass-plugin=$PLUGIN -O2 -fno-discard-value-names -g -c b/new.c; passtat diff old new --same-code"
        ));
        assert_has(&ran.out, &["The code is the same"]);
    }
}

#[test]
fn every_kind_of_change_counts() {
    let module = "%pair = type { i32, i32 }\n@table = global [2 x i32] [i32 1, i32 2]\n@.str = private unnamed_addr constant [2 x i8] c\"a;\"\n\
        module asm \"nop\"\ndeclare void @left(ptr) #0\ndeclare void @right(ptr) #0\n\
        define i32 @f(i32 %a, i32 %b, ptr %p) {\n  %d = sub nsw i32 %a, %b\n  %c = icmp slt i32 %d, 7\n  %g = getelementptr %pair, ptr %p, i32 1\n\
          %v = load i32, ptr %g, align 4, !range !0\n  call void asm \"cli\", \"\"()\n  br i1 %c, label %x, label %y\n\
        x:\n  call void @left(ptr @.str)\n  call void @right(ptr @table)\n  ret i32 %v\ny:\n  ret i32 %d\n}\nattributes #0 = { nounwind }\n!0 = !{i32 0, i32 9}\n";
    let changes = [
        ("i32 %d, 7", "i32 %d, 8"),
        ("%a, %b", "%b, %a"),
        ("slt", "ult"),
        ("sub nsw", "sub"),
        ("{ i32, i32 }", "{ i32, i64 }"),
        ("nounwind", "cold"),
        ("call void @left", "call void @right"),
        ("%x, label %y", "%y, label %x"),
        ("cli", "sti"),
        ("i32 2]", "i32 3]"),
        ("a;", "a,"),
        ("align 4", "align 2"),
        ("i32 9}", "i32 8}"),
        ("asm \"nop", "asm \"ret"),
        ("define i32", "define weak i32"),
        ("= load", "= load volatile"),
    ];
    for version in VERSIONS {
        let place = Place::on(version);
        let opt = format!(
            "opt {} -load-pass-plugin=$PLUGIN -passes=no-op-module -disable-output",
            if version < 15 { "-opaque-pointers" } else { "" }
        );
        place.write("old.ll", module).run(&format!("{RECORD}; record old {opt} old.ll"));
        for (from, to) in changes {
            place.write("new.ll", module.replace(from, to));
            let ran = place.attempt(&format!("{RECORD}; rm -rf new; record new {opt} new.ll || exit 9; passtat diff old new --same-code --function f"));
            assert_eq!(ran.status, 1, "LLVM {version}: {from} to {to}\n{}", ran.err);
            assert_has(&ran.out, &["does not prove different behaviour"]);
        }
    }
}

#[test]
fn what_no_instruction_names_is_reached_too() {
    let table = "#define S __attribute__((section(\"tab\")))\n S int a = 1; S int b = 2; extern int __start_tab[]; int main() { return *__start_tab; }";
    let locals = "int main() { static int count; static const int steps[] = {1, 5, 9}; return count += steps[count]; }";
    for (status, source, from, to) in [
        (1, table, "S int a = 1; S int b = 2;", "S int b = 2; S int a = 1;"),
        (1, table, "a = 1", "a = 3"),
        (1, "int helper() { return 1; } int main() { __asm__(\"call helper\"); }", "1", "2"),
        (
            1,
            "void *memmove(void *a, const void *b, unsigned long n) { return a + 1; } int main(int n, char **v) { __builtin_memmove(v[0], *v + n, n); }",
            "+ 1",
            "+ 2",
        ),
        (
            1,
            "int __udivti3() { return 1; } volatile unsigned __int128 x; int main() { return x / x; }",
            "n 1",
            "n 2",
        ),
        (
            1,
            "void _Exit(int); __attribute__((destructor)) void last() { _Exit(1); } int main() {}",
            "(1)",
            "(2)",
        ),
        (1, locals, "5", "6"),
        (0, locals, "count", "total"),
    ] {
        let place = Place::new();
        place.write("old.c", source).write("new.c", source.replace(from, to));
        place.exits(status, &format!("{RECORD}; for side in old new; do record $side clang -fpass-plugin=$PLUGIN -w -O2 -c $side.c || exit 9; done; passtat diff old new --same-code --function main"));
    }
}

#[test]
fn seeded_mutations_of_real_ir_are_all_caught() {
    let place = Place::new();
    let opt = "opt -load-pass-plugin=$PLUGIN -passes=no-op-module -disable-output";
    place.run(&format!(
        "clang -O2 -S -emit-llvm $INPUTS/lua/ltable.c -o old.ll; {RECORD}; record old {opt} old.ll"
    ));
    let ir = place.read("old.ll");
    let mutations = [
        (" = add ", " = sub "),
        (" nsw ", " "),
        ("icmp eq ", "icmp ne "),
        ("= zext i", "= sext i"),
        (", align 8", ", align 4"),
        (" inbounds ", " "),
        ("i64 8\n", "i64 9\n"),
        ("  store ", "  store volatile "),
        ("= and ", "= or "),
        ("tail call ", "call "),
        (" noundef %", " %"),
    ];
    let mut state: usize = 1;
    for (from, to) in mutations.iter().cycle().take(55) {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let places: Vec<usize> = ir.match_indices(from).map(|(at, _)| at).collect();
        let at = places[(state >> 33) % places.len()];
        place.write("new.ll", format!("{}{to}{}", &ir[..at], &ir[at + from.len()..]));
        place.exits(
            1,
            &format!(
                "{RECORD}; rm -rf new; record new {opt} new.ll || exit 9; passtat diff old new --same-code"
            ),
        );
    }
}

#[test]
fn a_function_is_judged_with_what_it_reaches_in_any_file() {
    let place = Place::new();
    for (side, factor) in [("old", 2), ("new", 3)] {
        place.write(
            format!("{side}/main.c"),
            "int scale(int); int caller(int x) { return scale(x) + 1; } int loner(int x) { return -x; }",
        );
        place.write(
            format!("{side}/scale.c"),
            format!("int factor = {factor}; int scale(int x) {{ return x * factor; }}"),
        );
        place.run(&format!("cd {side}; PASSTAT_COLLECT=+fingerprints clang -O2 -fpass-plugin=$PLUGIN -c *.c; PASSTAT_DIR=../plain clang -fpass-plugin=$PLUGIN -c main.c"));
    }
    place.run("passtat diff old new --same-code --function loner");
    let renamed =
        "cp old/main.c a.c; cp old/scale.c b.c; record renamed clang -O2 -fpass-plugin=$PLUGIN -c a.c b.c";
    place.run(&format!("{RECORD}; {renamed}; passtat diff old renamed --same-code"));
    assert_has(
        &place.run("passtat diff old/passtat-out/main* new/passtat-out/main* --same-code").out,
        &["no log defines, such as scale"],
    );
    assert_has(
        &place.exits(1, "passtat diff old new --same-code --function caller").out,
        &["factor", "variable", "scale.c"],
    );
    place.exits(2, "passtat diff old new --same-code --function nobody");
    assert_has(
        &place.exits(2, "passtat diff plain plain --same-code").err,
        &["PASSTAT_COLLECT=+fingerprints"],
    );
    place.exits(2, "cp -r old cut; sed -i '$d' cut/passtat-out/scale*; passtat diff cut cut --same-code");
}

#[test]
fn pairs_are_scored_and_the_scores_read_back() {
    let place = Place::new();
    for (name, body) in [("sum", "x + x"), ("shift", "x * 2"), ("triple", "x * 3"), ("broken", "y")] {
        place.write(format!("corpus/{name}.c"), format!("int f(int x) {{ return {body}; }}"));
    }
    place.write(
        "corpus/pairs.csv",
        "\u{feff}My corpus;;\r\n\r\nProgram; Benchmark ;Expected;OLD;New\r\n=double;math;eq;sum.c;shift.c\r\n;;;;\r\ntriple;math;NEQ;sum.c;triple.c\r\nbroken;other;Eq;sum.c;broken.c\r\n",
    );
    let ran = place.run("passtat pairs corpus/pairs.csv -o out --flags='-O2 -g' --flags=-O0 --passes 'sroa,instcombine' --format csv");
    let totals = "configuration,type,eq_eq,eq_neq,neq_neq,neq_eq,errors\nO0,,0,1,1,0,1\nO2_g,,1,0,1,0,1\nsroa_instcombine,,1,0,1,0,1\n";
    assert_eq!(ran.out, totals);
    assert_has(&ran.err, &["undeclared identifier"]);
    assert_eq!(place.run("passtat pairs out --format csv").out, totals);
    let results = "type;benchmark;program;expected;result;correct\n;math;'=double;Eq;Neq;False\n;math;triple;Neq;Neq;True\n;other;broken;Eq;Error;False\n";
    assert_eq!(place.read("out/O0/results.csv"), results);
    assert_eq!(place.json("passtat pairs out --wrong")["wrong"][0]["program"], "=double");
    assert_eq!(place.json("passtat pairs out --by benchmark --config O0")["totals"][1]["errors"], 1);
    assert_eq!(
        place.json("mkdir old; cp -r out/O2_g old/O0; passtat pairs out --against old")["changed"][0]["old_result"],
        "Eq"
    );
    place.write("bad.csv", "benchmark,program,expected,old,new\n\na,b,maybe,x.c,y.c\n");
    assert_has(&place.exits(2, "passtat pairs bad.csv -o out").err, &["line 3, column expected", "maybe"]);
}
