//! What `run` stores: every step with its files, no secret, and in any surroundings.

use passtat::format::{Places, Role, RunFile, Step};

use crate::support::*;

const SOURCES: [(&str, &str); 4] = [
    ("gen.py", "print('#define N', open('n.txt').read())"),
    ("n.txt", "3"),
    ("main.c", "#include \"n.h\"\nint f(void); int main(void) { return N - f(); }\n"),
    ("f.c", "int f(void) { return 3; }\n"),
];

fn project() -> Place {
    let place = Place::new();
    for (name, text) in SOURCES {
        place.write(name, text);
    }
    place
}

/// The names of the project's own files among them.
fn own(run: &RunFile, places: &Option<Places>) -> String {
    let files = places.iter().flat_map(|places| places.below(run.files.len())).map(|place| &run.files[place]);
    let paths = files.map(|file| file.path.to_string());
    let mut names = Vec::from_iter(
        paths.filter_map(|path| Some(path.strip_prefix(&format!("{}/", run.source))?.to_owned())),
    );
    names.sort();
    names.join(" ")
}

fn edges(run: &RunFile) -> Vec<String> {
    let shown =
        |step: &Step| format!("{}: {} > {}", step.tool, own(run, &step.reads), own(run, &step.writes));
    run.steps.iter().filter(|step| step.writes.is_some()).map(shown).collect()
}

fn products(run: &RunFile) -> Vec<String> {
    let products = run.files.iter().filter(|file| file.product.is_some());
    products.map(|file| file.path.to_string().rsplit('/').next().unwrap().to_owned()).collect()
}

#[test]
fn each_job_is_one_step_with_what_it_read_and_wrote() {
    let place = project();
    place.write(
        "Makefile",
        "all:\n\t/usr/bin/python3 gen.py >n.h\n\tcd . && gcc -c main.c\n\tccache clang -c f.c -o f.tmp.o && mv f.tmp.o f.o\n\
         \tar rc libf.a f.o\n\techo main.o libf.a >list; clang @list -o app\n\tcp app copy\n\tgcc -c f.c -o spare.o\n",
    );
    place.run("CCACHE_DIR=$PWD/.ccache passtat run -q -- make >said");
    let run = place.run_file("passtat-out");
    let expected = [
        "python3: gen.py n.txt > n.h",
        "gcc: main.c n.h > main.o",
        "clang: f.c > f.tmp.o",
        "mv: f.tmp.o > f.o",
        "ar: f.o > libf.a",
        "ld: libf.a main.o > app list",
        "cp: app > copy",
        "gcc: f.c > spare.o",
    ];
    assert_eq!(edges(&run), expected);
    assert_eq!(products(&run), ["app", "spare.o"]);
    let hash = |name: &str| {
        run.files.iter().find(|file| file.path.to_string().ends_with(name)).unwrap().hash.clone().unwrap()
    };
    assert!(hash("/app") == hash("/copy") && hash("/app") != hash("/main.c"));
}

#[test]
fn a_hit_in_a_cache_has_its_headers_from_the_depfile() {
    let place = project();
    place.run(
        "export CCACHE_DIR=$PWD/.ccache; echo '#define N 3' >n.h; ccache gcc -MMD -c main.c
         passtat run -q -- sh -c 'ccache gcc -MMD -c main.c; rm main.d'",
    );
    let run = place.run_file("passtat-out");
    assert_eq!(edges(&run), ["gcc: main.c n.h > main.o"]);
    assert_eq!(run.gaps[0].compiles, Some(1));
}

#[test]
fn a_driver_with_several_sources_makes_a_step_for_each_and_one_for_the_link() {
    let place = project();
    for (compiler, linker) in [("gcc", "ld"), ("clang", "ld"), ("clang -flto -fuse-ld=lld", "lld")] {
        place.run(&format!(
            "rm -rf out; echo '#define N 3' >n.h; passtat run -q -o out -- {compiler} main.c f.c"
        ));
        let steps = place.run_file("out").steps;
        let shown =
            |step: &Step| format!("{} {}", step.tool, step.input.as_ref().or(step.output.as_ref()).unwrap());
        let compiler = compiler.split(' ').next().unwrap();
        let expected = [format!("{linker} a.out"), format!("{compiler} main.c"), format!("{compiler} f.c")];
        assert_eq!(Vec::from_iter(steps.iter().map(shown)), expected);
    }
}

#[test]
fn a_crowd_of_short_steps_loses_none_and_adds_up_to_the_kernels_time() {
    let place = Place::new();
    place.write(
        "Makefile",
        ".PHONY: all\nall: $(shell seq -f %g.o 300)\n%.o:\n\t@echo 'int x$*;' | gcc -x c -c - -o $@\n",
    );
    place.run("passtat run -q -- make -j64");
    let run = place.run_file("passtat-out");
    assert_eq!(run.steps.iter().filter(|step| step.role == Some(Role::Compile)).count(), 300);
    assert_eq!(products(&run).len(), 300);
    let report = place.json("passtat report");
    let (remainder, all) =
        (report["remainder_cpu_time_ns"].as_i64().unwrap(), report["build_cpu_time_ns"].as_i64().unwrap());
    assert!(remainder.abs() < all / 200, "{remainder} of {all}");
    assert_has(&place.run("passtat report --by step").out, &["is in no step"]);
}

#[test]
fn a_steps_memory_is_not_its_parents() {
    let place = project();
    place.run(
        "echo 'int main() {}' | gcc -static -x c - -o static
         passtat run -q -- python3 -c 'import subprocess as s; ballast = b\"x\" * (400 << 20); s.run([\"clang\", \"-c\", \"f.c\"]); s.run(\"./static\")'",
    );
    let steps = place.run_file("passtat-out").steps;
    let peak = |tool| steps.iter().find(|step| step.tool == tool).unwrap().peak_memory_bytes;
    assert!((10 << 20..300 << 20).contains(&peak("clang").unwrap()));
    assert!(place.steps("passtat-out")[0].step.peak_memory_bytes.unwrap() < 300 << 20);
    assert_eq!(peak("static"), None);
}

#[test]
fn probes_are_no_compiles_and_make_no_product() {
    let place = project();
    place.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_library(f f.c)\n");
    place.run("CC=clang passtat run -q -- sh -c 'cmake -G Ninja -B b && cmake --build b'");
    let run = place.run_file("passtat-out");
    assert!(run.steps.iter().any(|step| step.role == Some(Role::Probe)));
    assert_eq!((place.logs("passtat-out").len(), products(&run)), (1, vec!["libf.a".to_owned()]));
}

#[test]
fn no_secret_and_no_unrelated_name_is_stored_or_shown() {
    let place = project();
    place.write("payroll.xlsx", "").write(".env", "");
    place.write("tool", "#!/bin/sh\ncat .env \"$HOME/payroll\" >made\n");
    place.run(
        "chmod +x tool; mkdir .home shown; touch .home/payroll; umask 0; passtat plugin --cc clang
         HOME=$PWD/.home TOKEN=SECRET passtat run -q -o out -- sh -c 'stat -c %a $PASSTAT_SOCKET ${PASSTAT_SOCKET%/*} >modes
           clang -DKEY=SECRET -Wl,SECRET -fplugin-arg-x=SECRET -w -c f.c; ./tool -o Proxy=me:SECRET https://ci:SECRET@host/gen.py'
         [ \"$(xargs <modes)\" = '700 700' ]; [ $(stat -c %a $XDG_CACHE_HOME/passtat/commands/$(basename out/*.run .run)) = 600 ]
         grep -q made out/*.run; grep -q SECRET $XDG_CACHE_HOME/passtat/commands/$(basename out/*.run .run)
         for it in out $ROOT/tests/fixtures/released-2/new; do
           passtat report $it -o shown/page.html; passtat trace $it -o shown/trace.json; passtat export $it -o shown/export
           passtat explain $it >shown/explain; passtat report $it --by step --top 0 --format json >shown/steps
           GITHUB_STEP_SUMMARY=shown/summary passtat diff $it $it --budget 'time<=+50%' --top 0 >shown/diff
           if grep -ralE 'SECRET|payroll|\\.env' out shown; then exit 1; fi
         done",
    );
}

#[test]
fn a_checkout_stays_clean_and_its_build_scripts_up_to_date() {
    for repository in ["git init -q; git add -A; git -c user.name=a -c user.email=a@b commit -qm a", "true"] {
        let place = Place::new();
        place.write("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n");
        place
            .write("build.rs", "fn main() {}")
            .write("src/main.rs", "fn main() {}")
            .write(".gitignore", "/target");
        place.run(&format!("cargo generate-lockfile; {repository}; passtat run -q -- cargo build"));
        assert!(!place.run("passtat run -q -- cargo build").err.contains("Compiling"));
        assert!(!place.run("cargo package --list --offline").out.contains("passtat-out"));
        place.run("[ ! -e .git ] || [ -z \"$(git status --porcelain)\" ]");
    }
}

#[test]
fn the_build_runs_whatever_is_amiss_around_it() {
    let place = project();
    place.run(
        "env -u HOME -u XDG_CACHE_HOME passtat run -q -- gcc -c f.c; rm f.o
         HOME=/dev/null XDG_CACHE_HOME=/dev/null/x TMPDIR=$PWD/none passtat run -q -o homeless -- cp f.c f.o; ls homeless/*.run; rm f.o
         TMPDIR=$PWD/none passtat run -q -o no-tmp -- clang -c f.c; ls no-tmp/*.log; rm f.o",
    );
    assert_has(
        &place.run("PASSTAT_DIR=/dev/null/x passtat run -- clang -c f.c; rm f.o").err,
        &["is not recorded"],
    );
    place.exits(2, "passtat run -o /dev/null/x -- clang -c f.c");

    place.run("passtat run -q -o outer -- sh -c 'passtat run -q -- clang -c f.c; passtat run -q -o inner -- clang -c f.c'");
    assert_eq!((place.logs("outer").len(), place.logs("inner").len()), (1, 1));
}

#[test]
fn a_damaged_library_is_never_loaded() {
    let place = project();
    let own = "export XDG_CACHE_HOME=$PWD/cache";
    place.run(&format!(
        "mkdir -p cache/passtat; cp -a $(dirname $PLUGIN) $(dirname $PLUGIN)/../clang-22* cache/passtat; {own}
         truncate -s 5000 cache/passtat/llvm-*/libpasstat-clang.so
         passtat run -q -- clang -c f.c; grep -q Parsing passtat-out/*.step; rm f.o"
    ));
    // With no cargo to make the plugin again, the build goes on without it.
    let ran = place.run(&format!(
        "{own}; truncate -s 5000 cache/passtat/llvm-*/libpasstat.so; mkdir bin; ln -s $(which passtat) bin
         PATH=$PWD/bin:/usr/lib/llvm-22/bin passtat run -q -- clang -c f.c; test -s f.o"
    ));
    assert_has(&ran.err, &["building one takes cargo"]);
}

#[test]
fn only_what_really_happened_to_a_file_is_recorded() {
    let place = project();
    place
        .write("x.rs", "fn main() {}")
        .write("data", "")
        .write("notes.txt", "")
        .write("configure", "gcc -c f.c -o probe.o");
    place.run(
        "rustc x.rs; sleep 0.05
         passtat run -q -- sh -c 'rustc x.rs --emit=obj; grep -q TODO notes.txt; sh ./configure
           /usr/bin/python3 -c \"print(open(\\\"data\\\", \\\"r+\\\").read())\" >made
           gcc -c f.c; ld -r f.o -o r.o; gcc -shared r.o -o f.so'",
    );
    let run = place.run_file("passtat-out");
    assert_eq!(
        edges(&run),
        ["rustc: x.rs > x.o", "python3: data > made", "gcc: f.c > f.o", "ld: f.o > r.o", "ld: r.o > f.so"]
    );
    assert_eq!((products(&run), run.gaps.len()), (vec!["x.o".to_owned(), "f.so".to_owned()], 0));
    assert!(run.files.iter().all(|file| !file.path.to_string().ends_with("notes.txt")));
}

#[test]
fn a_base_makes_an_incremental_or_cached_build_whole() {
    let place = project();
    place.write("n.h", "#define N 3").write("g.c", "int g(int x) { return x / 3; }");
    place.write("Makefile", "CC=ccache clang -O1\napp: main.o f.o $(MORE)\n\t$(CC) $^ -o $@\n");
    let same = "for m in instructions bytes source_bytes; do for it in 'clean rolled' 'rolled clean'; do passtat diff $it --budget \"$m<=+0\"; done; done";
    place.run("export CCACHE_DIR=$PWD/.ccache; passtat run -q -o rolled -- make MORE=g.o");
    for (change, build, compiles) in [
        ("echo 'int h(int x) { return x * x; }' >>f.c", "make MORE=g.o", 3),
        ("true", "make MORE=g.o", 3),
        ("rm *.o", "make MORE=g.o", 3),
        ("rm app", "make", 2),
    ] {
        place.run(&format!(
            "export CCACHE_DIR=$PWD/.ccache; sleep 0.05; {change}; passtat run -q --base rolled -o rolled -- {build}
             rm -rf clean; CCACHE_DISABLE=1 passtat run -q -o clean -- {build} -B; {same}"
        ));
        let report = place.json("passtat report rolled");
        assert_eq!(
            (&report["modules"], &report["warnings"]),
            (&compiles.into(), &serde_json::json!([])),
            "{change}"
        );
    }
    assert_has(&place.run("passtat run --base none -- true").err, &["there is no base"]);
}
