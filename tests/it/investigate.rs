//! `passtat investigate`, and the statistics that it rests on.

use passtat::format::StacksFile;

use crate::support::*;

/// It never ends within a test's patience.
fn endless_unroll() -> String {
    cases::forced_unroll(16_000)
}

#[test]
fn a_pragma_gets_its_line_and_a_remedy_that_was_tried() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.write("a.c", endless_unroll());
        let found =
            place.json_of("passtat investigate --time-limit 1 --format json -- clang -O2 -MD -c a.c -o a.o");
        let finding = &found["findings"][0];
        assert_eq!(
            (&finding["function"], &finding["location"]),
            (&"smear".into(), &"a.c:4".into()),
            "{found}"
        );
        assert_has(finding["remedy"].as_str().unwrap(), &["remove the pragma"]);
        assert_eq!(row(&found["trials"], "change", finding["remedy"].as_str().unwrap())["helps"], true);
        assert_eq!((place.files(".").len(), place.read("a.c")), (1, endless_unroll()));
    }
}

#[test]
fn a_build_is_stopped_at_its_stuck_compile_and_a_report_is_left() {
    let place = Place::new();
    place.write("sub/slow.c", endless_unroll()).write("sub/quick.c", "int quick;");
    place.write("sub/Makefile", "CFLAGS = -O2\nall: quick.o slow.o\n");
    let ran = place.run("passtat investigate --time-limit 1 -o bug -- make -C sub CC=clang");
    assert_has(&ran.out, &["slow.c had not finished", "slow.c:4"]);
    assert_has(&place.read("bug/report.md"), &["clang version", "before.ll"]);
    assert_has(&place.read("bug/before.ll"), &["@smear"]);
    assert_has(&place.exits(2, "passtat investigate -o bug -- true").err, &["not empty"]);
}

#[test]
fn an_ordinary_compile_has_no_finding_and_a_wrong_one_is_an_error() {
    let place = Place::new();
    let found = place.json_of("passtat investigate --format json -- clang -O2 -c $INPUTS/lua/lvm.c");
    assert_eq!((&found["findings"], &found["trials"]), (&serde_json::json!([]), &serde_json::json!([])));
    place.write("bad.c", "int f( {");
    assert_has(
        &place.exits(2, "passtat investigate -- clang -c bad.c").err,
        &["the compile failed", "bad.c:1"],
    );
    assert_has(&place.exits(2, "passtat investigate -- true").err, &["ran no clang"]);
}

#[test]
fn a_slow_pass_under_opt_is_proved_by_skipping_it() {
    let place = Place::new();
    place.write("chain.ll", cases::select_chain(3000));
    let found =
        place.json_of("passtat investigate --time-limit 1 --format json -- opt -passes=instcombine chain.ll");
    assert_eq!(found["findings"][0]["cause"], "InstCombinePass");
    assert_eq!(found["trials"][0]["change"], "skip InstCombinePass on any_flag");
}

#[test]
fn stacks_name_their_pass_and_memory_its_taker_and_the_object_is_the_same() {
    let place = Place::new();
    place.write("a.c", cases::forced_unroll(600));
    place.run("clang -O2 -c a.c -o plain.o; PASSTAT_COLLECT=+stacks,+memory passtat run -q -- clang -O2 -c a.c; cmp a.o plain.o");
    let path =
        place.files("passtat-out").into_iter().find(|path| path.extension().unwrap() == "stacks").unwrap();
    let bytes = std::fs::read(path).unwrap();
    let file = StacksFile::parse(&bytes).unwrap();
    let on_smear = file.stacks.iter().find(|stack| stack.function == Some("smear".into())).unwrap();
    let is_known =
        |address| file.libraries.iter().any(|library| (library.start..=library.end).contains(&address));
    assert!(on_smear.addresses().count() > 5 && on_smear.addresses().all(is_known));
    // A killed compiler may leave half a line.
    let end_of_samples = bytes.windows(7).position(|start| start == b"\nFrame ").unwrap();
    assert_eq!(StacksFile::parse(&bytes[..end_of_samples - 3]).unwrap().stacks.len(), file.stacks.len() - 1);

    let report = place.json("passtat report --by stack --function smear --folded folded.txt");
    let samples = report["stacks"].as_array().unwrap().iter().map(|row| row["samples"].as_u64().unwrap());
    let on_smear = file.stacks.iter().filter(|stack| stack.function == Some("smear".into()));
    assert_eq!(samples.sum::<u64>(), on_smear.count() as u64);
    assert!(place.read("folded.txt").lines().all(|line| line.split(';').nth(1) == Some("smear")));
    let hungriest = &place.json("passtat report --by pass --sort memory")["passes"][0];
    assert_eq!(
        hungriest["memory_bytes"].as_u64().unwrap(),
        place.log("passtat-out").memory.iter().map(|line| line.bytes).max().unwrap()
    );

    let added: u64 = place.log("passtat-out").memory.iter().map(|line| line.bytes).sum();
    assert!((1..place.steps("passtat-out")[0].step.peak_memory_bytes.unwrap()).contains(&added));
    assert!(
        row(&place.json("passtat report")["passes"], "name", "LoopFullUnrollPass")["memory_bytes"].as_u64()
            > Some(0)
    );
}

#[test]
fn whatever_its_options_write_is_gone_afterwards() {
    let place = Place::new();
    place.write("tree/a.c", "#include <stddef.h>\nint f(int x) { return x * x; }\n").write("beside/kept", "");
    place.write("tree/m.f90", "module m\ninteger :: x\nend\n").write("tree/m.mod", "the build's own");
    let listing = "find . -type f | sort | xargs cksum; find . -type d";
    let before = place.run(listing).out;
    let can_layer = place.attempt("unshare -rm true").status == 0;
    for compile in [
        "clang -O2 -c a.c --save-temps",
        "clang -O2 -c a.c -foptimization-record-file=../beside/r.yaml -fstack-usage",
        "clang -c a.c -fmodules -fmodules-cache-path=$PWD/../beside/modules",
        "flang-22 -c m.f90",
    ] {
        let ran = place.attempt(&format!("cd tree; passtat investigate -- {compile}"));
        assert!(
            !can_layer || ran.status == 0 && ran.out.contains(" took "),
            "{compile}: {}{}",
            ran.out,
            ran.err
        );
        assert_eq!(place.run(listing).out, before, "{compile}");
    }
}

#[test]
fn no_compile_outlives_it_even_if_it_is_killed() {
    let place = Place::new();
    place.write("a.cpp", "constexpr long spin() { for (long i = 1; i; i++); return 0; }\nconstexpr long never = spin();\n").run(
        "compilers() { for it in /proc/[0-9]*; do if grep -qsa \"^clang.*$PWD/a.cpp\" $it/cmdline; then echo $it; fi; done; }
         passtat investigate --time-limit 100 -- clang++ -fconstexpr-steps=2147483647 -c $PWD/a.cpp &
         until [ -n \"$(compilers)\" ]; do kill -0 $!; sleep 0.1; done; kill -KILL $!
         for _ in $(seq 50); do [ -n \"$(compilers)\" ] || exit 0; sleep 0.1; done; exit 1",
    );
}

#[test]
fn a_macro_is_named_with_its_tokens_and_its_statement() {
    let place = Place::new();
    let nested = (0..7).fold("x".to_owned(), |inner, _| format!("MANY({inner})"));
    place.write(
        "a.c",
        format!("#define MANY(a) (a + a * a - a + a * a)\nint f(int x) {{\n  return sizeof {nested};\n}}\n"),
    );
    let found = place.json_of("passtat investigate --format json -- clang -c a.c");
    assert_eq!(found["findings"][0]["location"], "a.c:3", "{found}");
    assert_has(
        found["findings"][0]["text"].as_str().unwrap(),
        &["macro MANY that expands to 671,845 tokens", "Untried: "],
    );
}

#[test]
fn a_dear_option_is_found_though_its_cost_is_spread_and_an_old_compile_is_found_by_name() {
    let place = Place::new();
    let line = "r[i & 7] += b->get(i + 1) << (i >> 9 & 7); i = r[2] * 3 - i; b->set(r[i & 15] / i);";
    let functions: String =
        (0..70).map(|it| format!("void f{it}(Bus *b, int *r, int &i) {{ {} }}\n", line.repeat(4))).collect();
    place.write(
        "a.cpp",
        format!("struct Bus {{ virtual int get(int); virtual void set(int); }};\n{functions}"),
    );
    place
        .write("Makefile", "a.o: a.cpp\n\tclang++ -O2 -fsanitize=undefined -c a.cpp\n")
        .run("touch -d 2020-01-01 a.cpp; touch a.o");
    let found = place.json_of("passtat investigate --file a.cpp --format json -- make");
    let finding = &found["findings"][0];
    assert_eq!(
        (&finding["kind"], &finding["remedy"]),
        (&"option".into(), &"leave out -fsanitize=undefined".into()),
        "{found}"
    );
    assert_has(&place.run("date -r a.cpp +%Y").out, &["2020"]);
}
