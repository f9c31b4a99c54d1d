//! clang's front end: headers, templates, phases, and compiles that never reach the optimizer.

use crate::support::*;

const SLOW_CONSTANT: &str =
    "constexpr long spin(long n) { long x = 0; for (long i = 0; i < n; i++) x ^= i; return x; }\n";

#[test]
fn headers_and_templates_are_charged_to_the_users_lines_and_the_object_is_the_same() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.write("own.h", "#pragma once\n#include <regex>\n");
        let source = "#include <cstddef>\n#include \"own.h\"\n\nbool m(const char *s) { return std::regex_match(s, std::regex(s)); }\n";
        place.write("a.cpp", source);
        let ran =
            place.run("clang++ -c a.cpp -o plain.o; passtat run -q -- clang++ -c a.cpp; cmp a.o plain.o");
        assert_eq!(ran.err.lines().filter(|line| line.contains("warning")).count(), 0, "{}", ran.err);

        let report = place.json("passtat report");
        let (own, regex) = (&report["headers"][0], &report["headers"][1]);
        assert_eq!((&own["header"], &own["included_at"]), (&"own.h".into(), &"a.cpp:2".into()));
        assert_eq!(
            (&regex["included_at"], &regex["chain"]),
            (&"own.h:2".into(), &"a.cpp → own.h → <regex>".into())
        );
        assert_has(report["templates"][0]["template"].as_str().unwrap(), &["regex"]);
        assert_eq!(report["templates"][0]["requested_at"], "a.cpp:4");
        let figure = |key: &str| report[key].as_u64().unwrap();
        let parts =
            ["frontend_time_ns", "optimizer_cpu_time_ns", "backend_cpu_time_ns", "unexplained_time_ns"];
        assert_eq!(parts.map(figure).iter().sum::<u64>(), figure("cpu_time_ns"));
        assert!(10 * figure("unexplained_time_ns") < figure("cpu_time_ns"));

        let log = &place.steps("passtat-out")[0];
        let outermost = log.headers.iter().filter(|header| header.includer.is_none());
        let self_times = log.headers.iter().map(|header| header.self_cpu_time_ns);
        assert_eq!(outermost.map(|header| header.cpu_time_ns).sum::<u64>(), self_times.sum::<u64>());
        assert!(place.run("passtat report").out.lines().count() < 45);
    }
}

#[test]
fn an_include_has_its_line_however_the_lines_end() {
    let place = Place::new();
    place
        .write("one.h", "\n\n#include \"two.h\"\n")
        .write("two.h", "")
        .write("three.h", "")
        .write("forced.h", "");
    for (index, end) in ["\n", "\r\n", "\r"].into_iter().enumerate() {
        let source = "\u{feff}#define NAME \"three.h\"\n#include \"one.h\"\n#line 90\n\n#include NAME\n";
        place.write("a.c", source.replace('\n', end));
        place.run(&format!("passtat run -q -o out{index} -- clang -include forced.h -c a.c"));
        let headers = place.steps(&format!("out{index}")).remove(0).headers;
        let lines = Vec::from_iter(headers.iter().map(|header| header.line));
        assert_eq!(lines, [None, Some(2), Some(3), Some(5)], "{end:?}");
    }
}

#[test]
fn compiles_that_run_no_pass_are_recorded() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.write("p.h", "#include <stdio.h>\n").write("good.c", "#include \"p.h\"\n");
        place
            .write("bad.c", "#include \"p.h\"\nint f( {\n")
            .write("m.cppm", "export module m;\nexport int f();\n");
        place.run(
            "passtat run -q -- sh -c 'clang -x c-header p.h -o p.pch; clang -fsyntax-only good.c; clang -c bad.c; \
             clang++ -std=c++20 --precompile m.cppm -o m.pcm'",
        );
        let report = place.json("passtat report");
        let mut steps: Vec<_> = (report["steps"].as_array().unwrap().iter())
            .filter(|step| step["watched"] == false)
            .map(|step| format!("{} {}", step["output"].as_str().unwrap(), step["failed"]))
            .collect();
        steps.sort();
        assert_eq!(steps, ["(good.c) false", "bad.o true", "m.pcm false", "p.pch false"], "on {version}");
        assert_eq!(row(&report["headers"], "header", "p.h")["compiles"], 2);
        assert_eq!(report["files"].as_array().unwrap().len(), 4);
    }
}

#[test]
fn a_slow_constant_gets_its_line() {
    let place = Place::new();
    place.write(
        "a.cpp",
        format!(
            "{SLOW_CONSTANT}#include <open.h>\nconstexpr long answer = spin(600000);\n#include <close.h>\n"
        ),
    );
    place.write("system/open.h", "namespace lib {\n").write("system/close.h", "}\n");
    place.run("passtat run -q -- clang++ -isystem system -fconstexpr-steps=99999999 -c a.cpp");
    let explained = place.json("passtat explain");
    let finding = row(&explained["findings"], "kind", "declaration");
    assert_eq!((&finding["name"], &finding["location"]), (&"lib::answer".into(), &"a.cpp:3".into()));
}

#[test]
fn a_front_end_that_is_killed_leaves_its_line() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.write("a.cpp", format!("{SLOW_CONSTANT}\nconstexpr long answer = spin(2000000000);\n"));
        place.attempt(
            "passtat run -q -- bash -c 'ulimit -t 1; clang++ -fconstexpr-steps=2147483647 -c a.cpp'",
        );
        let compile = &place.json("passtat explain")["unfinished"][0];
        assert_eq!((&compile["stage"], &compile["state"]), (&"frontend".into(), &"killed".into()));
        assert!(compile["location"].as_str().unwrap().ends_with("/a.cpp:3"), "{compile}");
    }
}

/// Compiles of 100 ms, of which 60 are in `common.h`, and 40 of those in `<vector>`.
fn made_up(place: &Place, compiles: usize) {
    for n in 0..compiles {
        place.write(
            format!("out/{n:016}.step"),
            format!(
                "Step s format:1 process:{n} directory:/p/b tool:clang input:../s{n}.cc output:{n}.o #Lines:4 \
                 Time[ns]:100000000 CpuTime[ns]:100000000 ParsingCpuTime[ns]:70000000 InstantiationCpuTime[ns]:25000000\n\
                 Header s file:../common.h system:0 line:{line} #Includes:1 SelfCpuTime[ns]:20000000 CpuTime[ns]:60000000\n\
                 Header s file:/usr/include/c++/12/vector system:1 includer:0 line:7 #Includes:1 SelfCpuTime[ns]:40000000 CpuTime[ns]:40000000\n\
                 Template s name:T<> file:../s{n}.cc line:9 #Samples:5 SelfCpuTime[ns]:1 OutermostCpuTime[ns]:20000000 CpuTime[ns]:{time}\n",
                line = n + 1,
                time = 20_000_000 + usize::from(n == 2),
            ),
        );
    }
}

#[test]
fn a_precompiled_header_is_advised_with_its_saving() {
    let place = Place::new();
    made_up(&place, 4);
    let report = place.json("passtat report out");
    assert_eq!(report["precompile_saving_ns"], 180_000_000);
    assert_eq!(
        report["precompile"],
        serde_json::json!([{"path": "/p/common.h", "cpu_time_ns": 240_000_000}])
    );
    assert_eq!(
        (&report["frontend_time_ns"], &report["unexplained_time_ns"]),
        (&380_000_000.into(), &20_000_000.into())
    );
    assert_eq!(report["headers"][1]["included_at"], "common.h:7");
    assert_eq!(report["templates"][0]["requested_at"], "s2.cc:9");
    assert_has(
        &place.run("passtat explain out").out,
        &["Precompiling common.h would save up to 180 ms (45.0%)"],
    );
    assert_eq!(place.json("passtat report out --file s1.cc")["headers"][0]["included_at"], "s1.cc:2");
    assert_has(&place.exits(2, "passtat report out --by header --pass GVN").err, &["only by --file"]);
}

#[test]
fn a_copy_counts_once_and_a_cut_file_is_named() {
    let place = Place::new();
    made_up(&place, 2);
    place.run("cd out; z=000000000000000; cp ${z}0.step ${z}c.step; head -n2 ${z}1.step >cut-${z}d.step; sed -i 's/$/\\r/' ${z}1.step");
    let report = place.json("passtat report out");
    assert_eq!(report["cpu_time_ns"], 200_000_000);
    assert_has(&report["warnings"].to_string(), &["left out out/cut-"]);
    assert_eq!(report["precompile_saving_ns"], serde_json::Value::Null);
}

#[test]
fn a_unity_files_time_goes_to_the_sources_inside() {
    let place = Place::new();
    place.write(
        "out/0000000000000000.step",
        "Step u format:1 process:u directory:/p tool:clang input:unity.cxx #Lines:3 Time[ns]:100 CpuTime[ns]:100 ParsingCpuTime[ns]:100\n\
         Header u file:a.cpp system:0 line:1 #Includes:1 SelfCpuTime[ns]:70 CpuTime[ns]:70\n\
         Header u file:b.cpp system:0 line:2 #Includes:1 SelfCpuTime[ns]:20 CpuTime[ns]:20\n",
    );
    let csv = place.run("passtat report out --by file --format csv | cut -d, -f1,3").out;
    assert_eq!(
        csv.split_whitespace().collect::<Vec<_>>(),
        ["file,time_ns", "a.cpp,70", "b.cpp,20", "unity.cxx,10"]
    );
    assert_eq!(place.json("passtat report out --file b.cpp")["cpu_time_ns"], 20);
}

#[test]
fn a_template_has_its_exact_instances_and_an_extern_line_that_works() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.write(
            "t.h",
            "#include <regex>\n\
             template <int N> struct Chain : Chain<N - 1> {};\n\
             template <> struct Chain<0> { int value; };\n\
             template <class C> bool matches(const C *text, int (&)[2]) { return std::regex_match(text, std::basic_regex<C>(text)); }\n",
        );
        for (name, length) in [("a", 200), ("b", 3)] {
            let body = format!(
                "bool {name}(int (&two)[2]) {{ return matches(\"\", two) + Chain<{length}>().value; }}"
            );
            place.write(format!("{name}.cpp"), format!("#include \"t.h\"\n{body}\n"));
        }
        place.run("passtat run -q -- clang++ -c a.cpp b.cpp");
        let counts = place.steps("passtat-out").into_iter().flat_map(|file| file.template_counts);
        assert_eq!(counts.filter(|it| it.name == "Chain<>").map(|it| it.instances).sum::<u64>(), 203);
        let template =
            row(&place.json("passtat report --by template")["templates"], "template", "matches<>").clone();
        assert_eq!((&template["instances"], &template["compiles"]), (&2.into(), &2.into()));
        assert!(template["requested_at_cpu_time_ns"].as_u64() < template["cpu_time_ns"].as_u64());

        let instances = place.json("passtat report --by template --instances");
        let instance = row(&instances["templates"], "template", "matches<char>(const char *, int (&)[2])");
        assert_has(instance["lines"].as_str().unwrap(), &["a.cpp:2", "b.cpp:2"]);
        let line = instance["extern_template"].as_str().unwrap();
        assert_has(&place.run("passtat explain").out, &["2 compiles make the same instance"]);
        place.write("t.h", place.read("t.h") + line).run("passtat run -q -o after -- clang++ -c a.cpp");
        assert!(place.steps("after")[0].template_counts.iter().all(|it| it.name != "matches<>"));
        assert!(!place.run("passtat explain passtat-out --file a.cpp").out.contains("extern template"));
    }
}
