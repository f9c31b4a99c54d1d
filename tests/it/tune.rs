//! `tune`.

use crate::support::*;

#[test]
fn a_cmake_patch_leaves_out_what_clashes_and_the_program_does_as_before() {
    let place = Place::new();
    for n in 0..8 {
        let helper = if n < 2 { "same".to_owned() } else { format!("own{n}") };
        let source = format!(
            "#include <regex>\nstd::regex *r{n};\n#define LOCAL_{n} 1\nstatic int {helper}() {{ return {n}; }}\nint f{n}() {{ return {helper}(); }}\n"
        );
        place.write(format!("my p/f{n}.cpp"), source);
    }
    place.write("my p/a.cpp", "#define own5() 100\nint a() { return own5(); }\n");
    place.write("my p/checked.h", "#ifndef NDEBUG\n#define _GLIBCXX_DEBUG\n#endif\n#include <vector>\n");
    place.write(
        "my p/g.cpp",
        "#include \"checked.h\"\nstatic_assert(sizeof(std::vector<int>) > 24);\nint g();\n",
    );
    place.write("my p/main.cpp", "int a(), f1(), f5();\nint main() { return a() + f1() + f5() != 106; }\n");
    let lists = "cmake_minimum_required(VERSION 3.20)\r\nproject(p CXX)\r\nfile(GLOB all *.cpp)\r\nadd_executable(p ${all})\r\nset_property(SOURCE f6.cpp PROPERTY COMPILE_DEFINITIONS X)";
    place.write("my p/CMakeLists.txt", lists);
    place.run("cmake -G Ninja -S 'my p' -B b -DCMAKE_CXX_COMPILER=clang++-22");
    let json = place.json("passtat tune -o tuned --time-limit 600 --format json -- cmake --build b #");
    assert_eq!(row(&json["trials"], "change", "unity batches")["chosen"], true);
    assert_eq!(place.read("my p/CMakeLists.txt"), lists);
    place.run("git -C 'my p' apply $PWD/tuned/tune.patch; cmake --build b; b/p");
    let merged = place.run("cat b/CMakeFiles/p.dir/Unity/*.cxx").out;
    assert!(merged.contains("f0.cpp") && merged.contains("f7.cpp"), "{merged}");
    assert!(!merged.contains("f1.cpp") && !merged.contains("a.cpp"), "{merged}");
    assert_has(&place.exits(2, "passtat tune -- cmake --build b").err, &["up to date"]);
    assert_has(&place.exits(2, "passtat tune -o tuned -- true").err, &["there already"]);
}

#[test]
fn cargo_keeps_each_dependency_that_something_names_and_its_manifests_layout() {
    let place = Place::new();
    let manifest = |name: &str| format!("[package]\nname = '{name}'  # kept\nedition = '2021'\n");
    let slow = String::from_iter(
        (0..3000).map(|n| format!("pub fn f{n}(v: &[u8]) -> String {{ format!(\"{{v:?}}{n}\") }}\n")),
    );
    for (name, source) in [("idle", &*slow), ("elsewhere", ""), ("tested", "pub fn t() {}")] {
        place.write(format!("{name}/Cargo.toml"), manifest(name)).write(format!("{name}/src/lib.rs"), source);
    }
    let dependencies =
        ["idle", "elsewhere", "tested"].map(|name| format!("{name} = {{ path = '../{name}' }}\n"));
    let before = format!("{}[dependencies]\n{}", manifest("app"), dependencies.concat());
    let main = "#[cfg(windows)] use elsewhere;\nfn main() {}\n#[test] fn t() { tested::t() }\n";
    place.write("app/Cargo.toml", &before).write("app/src/main.rs", main);
    place.run("cd app; cargo generate-lockfile; passtat tune -o ../tuned --time-limit 600 -- cargo build; test ! -e target");
    assert_eq!(place.read("app/Cargo.toml"), before);
    place.run("cd app; git apply ../tuned/tune.patch; cargo test -q --locked");
    assert!(place.read("app/Cargo.toml").starts_with(&before.replace(&dependencies[0], "")));
}

#[test]
fn bytes_that_cost_behaviour_are_offered_and_not_patched() {
    let place = Place::new();
    place.write(
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2021'\n[profile.release]\nlto = false # why\n",
    );
    place.write("src/main.rs", "fn main() { println!(\"{:?}\", std::env::args()); }");
    let json = place
        .json("passtat tune --goal bytes -o tuned --time-limit 600 --format json -- cargo build --release #");
    assert!(row(&json["trials"], "change", "lto = true")["saving_bytes"].as_u64() > Some(10_000));
    assert_eq!(row(&json["trials"], "change", "panic = \"abort\"")["chosen"], false);
    let patch = place.read("tuned/tune.patch");
    assert!(patch.contains("+lto = true # why\n") && !patch.contains("panic"), "{patch}");
}

#[test]
fn a_cmake_program_loses_the_code_that_nothing_calls() {
    let place = Place::new();
    let idle = String::from_iter(
        (0..200).map(|n| format!("int idle{n}(int *p) {{ return p[{n}] * 77 / p[0]; }}\n")),
    );
    place.write("p/a.c", idle + "int main(void) { return 0; }");
    place.write(
        "p/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_executable(p a.c)\n",
    );
    place.run("cmake -G Ninja -S p -B b -DCMAKE_C_COMPILER=gcc; passtat tune --goal bytes -o tuned -- cmake --build b");
    place.run(
        "nm b/p | grep -q idle7; git -C p apply ../tuned/tune.patch; cmake --build b; b/p; nm b/p >after",
    );
    assert!(!place.read("after").contains("idle7"));
}

#[test]
fn for_edits_a_header_is_precompiled_and_no_sources_are_merged() {
    let place = Place::new();
    let body =
        |n| String::from_iter((0..300).map(|k| format!("int f{n}_{k}(int a) {{ return a * {k}; }}\n")));
    for n in 0..4 {
        place.write(format!("f{n}.cpp"), format!("#include <regex>\nstd::regex *r{n};\n{}", body(n)));
    }
    let ran = place
        .write("Makefile", "all: f0.o f1.o f2.o f3.o\n")
        .run("passtat tune --goal edit --format json -- make CXX=clang++-22");
    let json: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    let chosen = json["trials"].as_array().unwrap().iter().filter(|trial| trial["chosen"] == true);
    assert_eq!(Vec::from_iter(chosen.map(|trial| &trial["change"])), ["a precompiled header"]);
}

#[test]
fn no_link_and_no_setting_leads_a_trial_to_the_users_files() {
    let place = Place::new();
    let manifest = |name: &str, rest: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n{rest}");
    let member = manifest("m", "[dependencies]\nidle = { path = 'idle' }\n");
    place
        .write("m/Cargo.toml", &member)
        .write("m/src/lib.rs", "")
        .write("ws/Cargo.toml", "[workspace]\nmembers = ['m']\n");
    place.write("m/idle/Cargo.toml", manifest("idle", "")).write("m/idle/src/lib.rs", "");
    assert_has(&place.run("cd ws; ln -s ../m m; passtat tune -- cargo build").out, &["out of the project"]);
    assert_eq!(place.read("m/Cargo.toml"), member);

    place.write("p/a.c", "int main(void) { return 0; }").write("p/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nset(OUT ${CMAKE_SOURCE_DIR}/bin CACHE PATH out)\n\
         add_executable(p a.c)\nset_target_properties(p PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OUT})\n",
    );
    place.run(
        "cmake -G Ninja -S p -B b -DCMAKE_C_COMPILER=gcc; cmake --build b; cp p/bin/p before
         passtat tune --goal bytes -- cmake --build b --clean-first; cmp before p/bin/p",
    );
}

fn cmake_project(place: &Place, compiler: &str) {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\nfile(GLOB all *.cpp)\nadd_executable(p ${all})\n";
    place.write("p/CMakeLists.txt", lists);
    place.run(&format!("cmake -G Ninja -S p -B b -DCMAKE_CXX_COMPILER={compiler}"));
}

#[test]
fn an_unused_include_goes_unless_its_source_has_a_condition() {
    let place = Place::new();
    // Their macros keep them from sharing anything.
    let source = |name: &str, rest: &str| {
        format!(
            "#include <regex>\r\n#include \"p.h\"\r\n#define N 1\r\n{rest}int {name}() {{ return N - ONE; }}\r\n"
        )
    };
    place.write("p/p.h", "#pragma once\nconstexpr int ONE = 1;\n").write("p/main.cpp", source("main", ""));
    place.write("p/other.cpp", source("other", "#ifdef _WIN32\r\nint x;\r\n#endif\r\n"));
    cmake_project(&place, "clang++-22");
    let said = place.run("passtat tune -o tuned --time-limit 600 -- cmake --build b").out;
    assert_has(
        &said,
        &["Not measured: ", "unity batches (it fits none of the sources, as main.cpp sets a macro"],
    );
    place.run("git -C p apply ../tuned/tune.patch; cmake --build b; b/p");
    assert_eq!(place.read("p/main.cpp"), source("main", "").replace("#include <regex>\r\n", ""));
    assert!(place.read("p/other.cpp").contains("<regex>"));
}

#[test]
fn a_repeated_instance_and_a_common_header_are_precompiled() {
    let place = Place::new();
    let members =
        String::from_iter((0..400).map(|n| {
            format!("template <class T> int g{n}(T t) {{ return std::to_string(t).size() + {n}; }}\n")
        }));
    let calls = String::from_iter((0..400).map(|n| format!(" + g{n}(t)")));
    place.write("p/p.h", format!("#pragma once\n#include <string>\n{members}template <class T> int all(T t) {{ return START{calls}; }}\n"));
    place.write("p/z.h", "#pragma once\n#define START 0\n");
    for n in 0..6 {
        // They clash, so that no batch makes the instance once.
        place.write(
            format!("p/f{n}.cpp"),
            format!(
                "#include \"z.h\"\n#include \"p.h\"\nstatic int same;\nint f{n}() {{ return all(same); }}\n"
            ),
        );
    }
    place.write("p/main.cpp", "int f3();\nstatic double all(double x) { return x / 2; }\nint main() { return f3() != 80200 || all(5) != 2.5; }\n");
    cmake_project(&place, "clang++-22");
    let json = place.json("passtat tune -o tuned --time-limit 600 --format json -- cmake --build b #");
    assert_eq!(row(&json["trials"], "change", "extern templates, precompiled")["chosen"], true, "{json}");
    assert_has(&place.read("tuned/tune.patch"), &["/p.h>", "extern template int all<int>(int);"]);
    place.run(
        "git -C p apply ../tuned/tune.patch; cmake --build b; b/p
         cmake -B b -S p -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON; cmake --build b; b/p",
    );
}

#[test]
fn no_replay_writes_a_file_of_the_users_build() {
    let place = Place::new();
    place.write("Tile-Map.cpp", "#include <regex>\nint main() {}\n").write(
        "build.sh",
        "clang++-22 -Wp,-MD,m.d -c Tile-Map.cpp && g++ Tile-Map.o -o m -Wl,-Map,m.map && cp m.d d && cp m.map map",
    );
    let json =
        place.json("PATH=$PATH:/usr/lib/llvm-22/bin passtat tune --goal edit --format json -- sh build.sh #");
    assert!(row(&json["trials"], "change", "-fuse-ld=lld")["saving_ns"].is_number(), "{json}");
    place.run("cmp m.d d; cmp m.map map");
}

#[test]
fn a_large_build_is_sampled_and_all_of_it_is_merged() {
    let place = Place::new();
    for n in 0..130 {
        place.write(
            format!("f{n}.c"),
            format!("#include <stdio.h>\nint f{n}(void) {{ return puts(\"\"); }}\n"),
        );
    }
    place.write("Makefile", "a.so: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -shared $^ -o $@\n");
    let said = place.run("passtat tune --time-limit 600 -- make -j4 CC=gcc CFLAGS=-fPIC").out;
    assert_has(&said, &["a sample of 66 compiles"]);
    assert!((0..130).all(|n| said.contains(&format!("/f{n}.c"))), "{said}");
}

#[test]
fn features_are_put_back_until_the_tests_compile_and_are_only_offered() {
    let place = Place::new();
    let features = "[features]\ndefault = ['used', 'tested', 'idle']\nused = []\ntested = []\nidle = []\n";
    let idle = String::from_iter(
        (0..3000).map(|n| format!("pub fn f{n}(v: &[u8]) -> String {{ format!(\"{{v:?}}{n}\") }}\n")),
    );
    place.write("dep/Cargo.toml", format!("[package]\nname = 'dep'\nedition = '2021'\n{features}")).write(
        "dep/src/lib.rs",
        format!("#[cfg(feature = \"used\")] pub fn used() {{}}\n#[cfg(feature = \"tested\")] pub fn tested() {{}}\n#[cfg(feature = \"idle\")] pub mod idle {{ {idle} }}"),
    );
    place.write("app/Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\ndep = { path = '../dep' }\n[profile.dev]\ndebug = false\nincremental = false\n");
    place.write("app/src/main.rs", "fn main() { dep::used() }\n#[test] fn t() { dep::tested() }\n");
    let json = place.json("cd app; passtat tune --time-limit 600 --format json -- cargo build #");
    let trial = json["trials"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["change"].as_str().unwrap().contains("features of dep"))
        .unwrap();
    assert_has(trial["change"].as_str().unwrap(), &["used", "tested"]);
    assert!(
        !trial["change"].as_str().unwrap().contains("idle")
            && trial["helps"] == true
            && trial["chosen"] == false,
        "{json}"
    );
}
