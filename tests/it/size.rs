//! Code size in bytes, and the budgets that follow outputs and steps.

use serde_json::Value as Json;

use crate::made_up;
use crate::support::*;

const HEADER: &str = "template <int N> __attribute__((noinline)) int work(const int *p) { int s = 0;\n#pragma unroll\n\
                      for (int i = 0; i < N; i++) s = s * 31 + p[i] / (i + 3); return s; }\n";

fn library() -> Place {
    let place = Place::new();
    place.write("h.h", HEADER).write(
        "a.cpp",
        "#include \"h.h\"\nint table[5000] = {1};\nint a(int *p) { return work<90>(p) + work<2>(p); }\n",
    );
    place.write(
        "b.cpp",
        "#include \"h.h\"\nstatic int zeros[77];\nint *b(int *p) { return zeros + work<90>(p); }\n",
    );
    place.write(
        "Makefile",
        "lib.so: liba.a b.o\n\tclang++ -shared b.o -Wl,--whole-archive liba.a -Wl,--no-whole-archive -o $@\n\
                             liba.a: a.o\n\tar rc $@ a.o\n%.o: %.cpp\n\tclang++ -O2 -g -fPIC -c $<\n",
    );
    place
}

/// `name bytes` for each row, in the order of the names.
fn listed(table: &Json, key: &str) -> String {
    let mut rows = Vec::from_iter(
        table
            .as_array()
            .unwrap()
            .iter()
            .map(|row| format!("{} {}\n", row[key].as_str().unwrap(), row["bytes"])),
    );
    rows.sort();
    rows.concat()
}

#[test]
fn a_linked_output_speaks_for_its_inputs_and_agrees_with_binutils_after_it_is_gone() {
    let place = library();
    place.run("passtat run -q -- make");
    let sections = place.run("size -A lib.so | awk '/^\\./ { print $1, $2 }' | LC_ALL=C sort").out;
    let symbols = place
        .run("nm -S -t d lib.so | awk 'NF == 4 { print $4, $2 + 0 }' | LC_ALL=C sort; rm *.o *.a *.so")
        .out;
    assert_eq!(listed(&place.json("passtat size --by section")["sections"], "name"), sections);
    assert_eq!(listed(&place.json("passtat size --instances")["symbols"], "symbol"), symbols);

    let all = place.json("passtat size");
    assert_eq!(all["outputs"].as_array().unwrap().len(), 1);
    assert_eq!(
        all["files"].as_array().unwrap().iter().map(|row| row["bytes"].as_u64().unwrap()).sum::<u64>(),
        all["bytes"]
    );
    let (table, work) = (row(&all["symbols"], "name", "table"), row(&all["symbols"], "name", "work<>"));
    assert!(table["file"].as_str().unwrap().ends_with("/a.cpp") && table["instructions_after"].is_null());
    assert_eq!((&work["instances"], &work["cause"]), (&2.into(), &"LoopFullUnrollPass".into()));
    assert!(work["location"].as_str().unwrap().ends_with("/h.h:1"));
    assert_eq!(row(&all["dropped"], "name", "work<90>(int const*)")["copies"], 1);
    assert_has(&place.exits(2, "passtat size --function wrok").err, &["no symbol matches", "work<>"]);
}

#[test]
fn library_code_is_charged_to_the_users_line_in_objects_too() {
    let place = Place::new();
    place.write("a.cpp", "#include <vector>\nint one(int x) { return x + 1; }\nvoid add(std::vector<int> &v) {\n  v.insert(v.begin() + v[0], 3, 7);\n  v.push_back(1);\n}\n");
    for build in [
        "clang++ -c -gline-tables-only",
        "clang++ -c -gdwarf-4 -gz -ffunction-sections",
        "clang++ -shared -g",
        "g++ -c -g",
    ] {
        let rows =
            place
                .json(&format!("passtat run -q -- {build} -O2 -fPIC a.cpp -o out.o; passtat size --by line"))
                ["lines"]
                .clone();
        let lines = Vec::from_iter(
            rows.as_array()
                .unwrap()
                .iter()
                .map(|row| row["location"].as_str().unwrap().rsplit('/').next().unwrap()),
        );
        assert!(
            lines.iter().all(|line| line.starts_with("a.cpp:")) && lines.contains(&"a.cpp:2"),
            "{build}: {lines:?}"
        );
        assert!(
            rows[0]["callee"]
                .as_str()
                .is_some_and(|name| name.contains("push_back") || name.contains("insert")),
            "{build}: {rows}"
        );
    }
    assert_has(
        &place.exits(2, "passtat run -q -- clang++ -c a.cpp; passtat size --by line").err,
        &["-gline-tables-only"],
    );
}

#[test]
fn cargos_program_is_the_only_output() {
    let place = Place::new();
    place.write("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[workspace]\n");
    place.write("src/main.rs", "fn main() { println!(\"hi\") }").write("build.rs", "fn main() {}");
    let all = place.json("passtat run -q -- cargo build -q; passtat size");
    assert_eq!(listed(&all["outputs"], "name"), format!("app {}\n", all["bytes"]));
    assert!(
        row(&all["files"], "name", "app")["bytes"].as_u64().unwrap()
            < row(&all["files"], "name", "std")["bytes"].as_u64().unwrap()
    );

    // The units of the library have no line of the user's, and the program's own has library code too.
    let path =
        place.files("passtat-out").into_iter().find(|path| path.extension().is_some_and(|it| it == "size"));
    let text = std::fs::read(path.unwrap()).unwrap();
    let sizes = passtat::format::SizeFile::parse(&text).unwrap();
    let lines_of =
        |name| sizes.source_lines.iter().filter(move |line| line.symbol.to_string().contains(name));
    assert!(lines_of("3app4main").any(|line| line.line == Some(1)));
    let print = sizes.symbols.iter().find(|it| it.symbol.to_string().contains("5stdio6__print")).unwrap();
    let lines = Vec::from_iter(lines_of("5stdio6__print").map(|line| (line.line, line.bytes)));
    assert_eq!(lines, [(None, print.bytes)]);
}

#[test]
fn bytes_and_source_gate_an_incremental_build_and_name_the_cause() {
    let place = library();
    let verdict =
        |status, rule: &str| place.exits(status, &format!("passtat diff old new --budget {rule}")).out;
    place.run("passtat run -q -o old -- make; passtat run -q -o new -- make");
    assert_has(&verdict(2, "'bytes<=+0'"), &["didn't make lib.so"]);
    verdict(0, "'bytes<=+0' --budget 'source_bytes<=+0' --missing unchanged");

    place.run("sed -i 's/5000/9000/; 1a #include <map>' a.cpp; passtat run -q -o new -- make");
    // The link's output is whole, whatever was not compiled again.
    assert_has(&verdict(1, "'bytes<=+1%'"), &["table (a.cpp) +16,000"]);
    verdict(0, "'bytes<=+17KiB'");
    verdict(0, "'bytes<=+0' --function work");
    // b.cpp was not compiled again, and even its removal could not undo the first growth.
    verdict(1, "'source_bytes<=+5%'");
    verdict(2, "'source_bytes<=+9MB'");
    assert_has(&verdict(1, "'source_bytes<=+5%' --missing unchanged"), &["<map> at a.cpp:2 +"]);

    place.run("touch a.cpp; passtat run -q -o new -- make a.o");
    assert_has(
        &verdict(2, "'bytes<=+90%' --missing unchanged"),
        &["made a.o, and not what the old one linked"],
    );
}

#[test]
fn source_bytes_are_exact_and_an_inline_function_weighs_once() {
    let place = library();
    let bytes = |name: &str| place.read(name).len() as u64;
    place.write("c.cpp", "#include \"h.h\"\nint c(int *p) { return work<90>(p); }\n");
    place.run("passtat run -q -o old -- clang++ -O2 -DLONG=xxxxxxxx -c a.cpp; passtat run -q -o new -- clang++ -O2 -c a.cpp c.cpp");
    assert_eq!(place.steps("old")[0].step.source_bytes, Some(bytes("a.cpp") + bytes("h.h")));
    place.run("passtat diff old new --budget 'bytes<=+200' --missing removed");
}

#[test]
fn objects_that_no_link_took_are_named_and_may_join_the_link_later() {
    let place = library();
    place.write("main.cpp", "int a(int *), *b(int *);\nint main() { return USES; }\n");
    place.write("c.cpp", "#include \"h.h\"\nint c(int *p) { return work<90>(p); }\n");
    for (name, uses) in [("old", "a(0)"), ("new", "a(0)+*b(0)")] {
        place.run(&format!(
            "passtat run -q -o {name} -- sh -c 'clang++ -O2 -fno-exceptions -gline-tables-only -gz -c a.cpp b.cpp c.cpp main.cpp \"-DUSES={uses}\"
             ar rc l.a a.o b.o c.o; clang++ main.o l.a -o app'; rm *.o l.a app"
        ));
    }
    assert_has(&place.run("passtat size old").out, &["in 2 files that no link took"]);
    let old = place.json("passtat size old");
    let loaded = old["kinds"].as_array().unwrap().iter().filter(|row| row["loaded"] == true);
    assert_eq!(loaded.map(|row| row["bytes"].as_u64().unwrap()).sum::<u64>(), old["bytes"]);
    let advice = row(&old["kinds"], "kind", "unwind tables")["advice"].to_string();
    assert!(advice.contains("-fno-asynchronous") && !advice.contains("-fno-exceptions"), "{advice}");
    assert_eq!(row(&old["kinds"], "kind", "debug information")["advice"], "strip");
    let instances = place.json("passtat size old --instances");
    assert_eq!(row(&instances["symbols"], "name", "work<90>(int const*)")["copies"], 2);
    place.run("passtat diff old new --budget 'bytes<=+5%'");
}

#[test]
fn a_gcc_build_of_c_gets_advice_that_gcc_takes_for_c() {
    let place = Place::new();
    place.write("a.c", "int main(void) { return 0; }");
    let sizes = place.json("passtat run -q -- gcc -gdwarf-4 -Os a.c -o app; passtat size");
    let advice = |kind| row(&sizes["kinds"], "kind", kind)["advice"].clone();
    assert_eq!(advice("debug information"), "-g1; -gz; strip");
    assert_eq!(advice("unwind tables"), "-fno-asynchronous-unwind-tables, where nothing needs a backtrace");
    assert!(advice("code").is_null());
}

#[test]
fn an_object_is_not_linked_for_sharing_an_inline_function_with_the_program() {
    let place = library();
    let link = |name: &str| {
        format!(
            "passtat run -q -o {name} -- sh -c 'for s in $0; do clang++ -O2 -c $s; done; clang++ main.o -o app'"
        )
    };
    place.write("main.cpp", "int main() {}").run(&format!("{} 'a.cpp main.cpp'", link("old")));
    place.write("main.cpp", "#include \"h.h\"\nint more[3000] = {1};\nint main() { return work<90>(more); }");
    place.run(&format!("{} main.cpp", link("new")));
    place.exits(1, "passtat diff old new --missing unchanged --budget 'bytes<=+1%'");
    place.exits(2, "passtat diff old new --budget 'bytes<=+1%'");
}

#[test]
fn a_growth_that_no_missing_compile_could_undo_breaks_its_budget() {
    let place = Place::new();
    place.write("all.h", "#include <stdio.h>\n");
    for name in ["a", "b", "c"] {
        place.write(format!("{name}.c"), "#include <stdio.h>\n");
    }
    place.run(
        "passtat run -q -o with -- sh -c 'clang -x c-header all.h -o all.pch; clang -include-pch all.pch -c a.c b.c c.c'
         passtat run -q -o without -- clang -c a.c b.c c.c",
    );
    place.exits(1, "passtat diff with without --budget 'source_bytes<=+5%'");
    // Its users were compiled again without the precompiled header, so that has left the build.
    place.run("passtat diff with without --budget 'source_bytes<=+400%'");
    let trend = place.json("passtat trend without with without/.");
    assert!(trend["warnings"].as_array().is_none_or(Vec::is_empty), "{trend}");
    place.run("passtat run -q -o reusing -- clang -include-pch all.pch -c a.c b.c c.c");
    assert_has(
        &place.json("passtat trend with reusing")["warnings"].to_string(),
        &["reusing is partial", "all.h"],
    );
}

#[test]
fn time_and_memory_allow_for_noise() {
    let place = Place::new();
    for (name, header) in [("old", 700), ("noisy", 950), ("slow", 4000)] {
        made_up::build(&place, name, &format!("/{name}"), header);
    }
    assert_has(&place.exits(2, "passtat diff old noisy --budget 'time<=+15%'").out, &["noise hides whether"]);
    assert_has(
        &place.run("passtat diff old noisy --budget 'time<=+50%' --budget 'memory<=+0'").out,
        &["5% and 4.00 MiB more, for noise"],
    );
    assert_has(
        &place.exits(1, "passtat diff old slow --budget 'time<=+1s'").out,
        &["Most of time<=+1s: a.cpp +3.30 s"],
    );
    place.exits(1, "passtat diff old noisy --budget 'memory<=32MiB'");
}

#[test]
fn an_incremental_build_keeps_each_symbol_with_its_source() {
    let place = library();
    place.run("passtat run -q -o old -- make; touch b.cpp; passtat run -q -o new -- make");
    let files = &place.json("passtat size new --by file")["files"];
    assert!(row(files, "name", "(unknown source)")["bytes"].as_u64() > Some(20_000), "{files}");
    let gate = "passtat diff old new --missing unchanged --budget 'bytes<=+0'";
    place.run(&format!("{gate} --each file; {gate} --each function"));
    let budget = &place.json(&format!("{gate} --file a.cpp"))["budgets"][0];
    assert!(budget["new"] == budget["old"] && budget["new"].as_u64() > Some(20_000), "{budget}");

    // An output has its strings too.
    place.run(
        r#"printf 'const char *text() { return "%09000d"; }' 0 >>b.cpp; passtat run -q -o text -- make"#,
    );
    place.exits(1, "passtat diff old text --missing unchanged --budget 'bytes<=+5000' --file lib.so");

    place.run("touch b.cpp; passtat run -q -o object -- make b.o");
    let said = place.exits(2, "passtat diff old object --missing unchanged --budget 'bytes<=+1%'").err;
    assert!(said.contains("not what the old one linked") && !said.contains("the old build didn't"), "{said}");

    place.write("slow.cpp", "#include <regex>\nint f() { return 1; }\n");
    place.run("passtat run -q -o clang -- clang++ -c slow.cpp -o s.o; passtat run -q -o gcc -- g++ -c slow.cpp -o s.o");
    let said = place.exits(2, "passtat diff clang gcc --missing unchanged --budget 'source_bytes<=+0'").err;
    assert_has(&said, &["compile it with clang"]);
}

#[test]
fn lines_are_the_same_however_their_debug_information_is_laid_out() {
    let place = Place::new();
    place.write("library/l.h", "struct Box { int all[9]; };\n__attribute__((always_inline)) inline int sum(Box &b, int n) { int s = 0; while (n--) s += b.all[n] / (n + 1); return s; }\n");
    place.write(
        "a.cpp",
        "#include <l.h>\nvoid e();\nint f(Box &b, int n) {\n  e();\n  return sum(b, n);\n}\n",
    );
    for options in [
        "-gsplit-dwarf",
        "-fdebug-types-section",
        "-gsplit-dwarf -fdebug-types-section",
        "--target=riscv64-linux-gnu",
    ] {
        place.run(&format!(
            "rm -rf out; passtat run -q -o out -- clang++ -O1 -g -isystem library {options} -c a.cpp"
        ));
        let lines = &place.json("passtat size out --by line")["lines"];
        assert!(
            lines[0]["location"] == place.path("a.cpp:5").to_str().unwrap()
                && lines[0]["inlined_bytes"].as_u64().unwrap() > 10,
            "{options}: {lines}"
        );
        assert!(
            row(lines, "location", place.path("a.cpp:4").to_str().unwrap())["bytes"].as_u64().unwrap() < 12,
            "{options}: {lines}"
        );
    }
}
