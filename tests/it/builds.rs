//! `passtat run` on unedited builds.

use crate::support::*;

const MAIN: &str = "int helper(void); int main(void) { return helper(); }\n";
const HELPER: &str = "int helper(void) { return 0; }\n";

#[test]
fn make_succeeds_with_werror_assembly_spaces_and_response_files() {
    for version in VERSIONS {
        let place = Place::on(version);
        place
            .write("my app/main.c", MAIN)
            .write("my app/helper.c", HELPER)
            .write("my app/flags", "-O2 -Werror");
        place.write("my app/empty.s", ".section .note.GNU-stack,\"\",@progbits\n");
        place.write("my app/Makefile", "app: main.o helper.o empty.o\n\t$(CC) @flags $^ -o $@\n%.o: %.c\n\t$(CC) @flags -c $<\n%.o: %.s\n\t$(CC) -Werror -c $<\n");
        let build = format!("passtat run -o 'the logs' -- make -C 'my app' CC=clang-{version}");
        let ran = place.run(&format!("{build}; 'my app/app'"));
        assert_has(&ran.err, &["Which passes?", "recorded 2 compiles"]);
        assert!(!ran.err.contains("warning") && !ran.out.contains("Which"), "{}", ran.err);

        place.write("the logs/notes.txt", "mine").write("the logs/statistics.log", "someone else's");
        assert_has(&place.run(&build).err, &["earlier-1", "recorded 0 compiles", "up to date"]);
        assert_eq!(place.logs("the logs/earlier-1").len(), 2);
        assert_eq!(
            place.read("the logs/notes.txt") + &place.read("the logs/statistics.log"),
            "minesomeone else's"
        );
    }
}

#[test]
fn cmake_and_ninja_with_thin_lto_need_no_flag() {
    let place = Place::on(19);
    place.write("main.c", MAIN).write("helper.c", HELPER);
    place.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_executable(app main.c helper.c)\n",
    );
    let ran = place.run(
        "cmake -G Ninja -B build -DCMAKE_C_COMPILER=/usr/bin/clang-19 -DCMAKE_C_FLAGS='-O2 -Werror -flto=thin' \
           -DCMAKE_EXE_LINKER_FLAGS='-fuse-ld=lld -Wl,--thinlto-cache-dir=cache'
         CC=gcc passtat run -- cmake --build build",
    );
    assert_has(&ran.err, &["recorded 2 compiles and 2 modules at link time"]);
}

#[test]
fn cargo_keeps_its_flags_and_wrapper_and_builds_the_same_binary() {
    let place = Place::new();
    place.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\nthe-dep = { path = 'dep' }\n[workspace]\n");
    place.write("dep/Cargo.toml", "[package]\nname = 'the-dep'\nedition = '2021'\n");
    place.write(
        "dep/src/lib.rs",
        "#[inline(never)] pub fn describe(n: usize) -> String { format!(\"{n} words\") }",
    );
    place.write(
        "src/main.rs",
        "#[cfg(configured)] fn main() { println!(\"{}\", the_dep::describe(std::env::args().count())); }",
    );
    // A build script that finds nightly features would switch on other code.
    place.write("build.rs", r##"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        std::fs::write(format!("{out}/probe.rs"), "#![feature(never_type)] fn main() {}").unwrap();
        let mut probe = std::process::Command::new(std::env::var("RUSTC_WRAPPER").unwrap());
        let probed = probe.args([&std::env::var("RUSTC").unwrap(), "probe.rs"]).current_dir(out).output().unwrap();
        assert_eq!(probed.status.code(), Some(1));
    }"##);
    place.write("tools/wrapper", "#!/bin/sh\necho \"$*\" >>\"$CALLS\"\nexec \"$@\"\n");
    place.write(
        ".cargo/config.toml",
        "[build]\nrustflags = ['--cfg', 'configured', '--check-cfg', 'cfg(configured)']\nrustc-wrapper = 'tools/wrapper'\n",
    );
    let ran = place.run(
        "chmod +x tools/wrapper; export CALLS=$PWD/calls; cargo build -q --release; mv target/release/app plain; rm -r target calls
         passtat run -- cargo build -q --release; cmp plain target/release/app; grep -q the_dep calls",
    );
    assert!(!ran.err.contains("passtat: warning"), "{}", ran.err);
    assert_has(&ran.err, &["recorded 3 compiles"]);
    place
        .write("nightly.rs", "#![feature(never_type)] fn main() {}")
        .exits(1, "passtat run -o refused -- rustc nightly.rs");
    let report = place.json("passtat report --file the-dep");
    assert!(row(&report["files"], "file", "the_dep")["instructions_after"].as_u64() > Some(0));
    row(&report["functions"], "function", "the_dep::describe");

    assert!(!place.run("CALLS=$PWD/calls passtat run -o debug -- cargo build -q").err.contains("warning"));
    assert_eq!(place.run_file("debug").run.fresh_cargo, Some(true));
    let again = place.run("touch src/main.rs; CALLS=$PWD/calls passtat run -o again -- cargo build -q");
    assert!(!again.err.contains("warning"), "{}", again.err);
    assert_eq!(place.run_file("again").run.fresh_cargo, Some(false));
    assert_eq!(place.json("passtat report debug")["files"].as_array().unwrap().len(), 3);
}

#[test]
fn bare_commands_are_recorded() {
    let place = Place::new();
    place.write("a.ll", "define void @f() {\n ret void\n}\n").write("a.rs", "fn main() {}");
    place.run("passtat run -o opt -- timeout 60 opt -passes=dce -disable-output a.ll; passtat run -o rustc -- rustc a.rs");
    assert_eq!(place.log("opt").module.host, "opt");
    assert_eq!(place.logs("rustc")[0].module.host, "rustc");
    place.run("echo 'int x = ANSWER;' | CCC_OVERRIDE_OPTIONS='+-DANSWER=42' passtat run -o clang -- clang -x c -c - -o a.o");
    assert_eq!(place.log("clang").module.host, "clang");
}

#[test]
fn status_and_signals_pass_through() {
    let place = Place::new();
    place.exits(7, "passtat run -- sh -c 'exit 7'");
    place.exits(137, "passtat run -- sh -c 'kill -KILL $$'");
    assert_has(&place.exits(127, "passtat run -- no-such-program").err, &["not found"]);
    place.exits(
        9,
        "passtat run -- sh -c 'trap \"exit 9\" TERM; touch ready; for _ in $(seq 600); do sleep 0.1; done' &
                    until [ -e ready ]; do sleep 0.05; done; kill -TERM $!; wait $!",
    );
}

#[test]
fn what_leaves_no_log_is_warned_of() {
    let place = Place::new();
    place.write("helper.c", HELPER).write("main.c", MAIN);
    assert_has(
        &place.run("CC=gcc passtat run -- make helper.o").err,
        &["recorded 0 compiles", "gcc has no LLVM passes"],
    );
    let ran = place
        .run("export CCACHE_DIR=$PWD/ccache; for _ in 1 2; do passtat run -- ccache clang -c helper.c; done");
    assert_has(&ran.err, &["recorded 1 compile", "ccache answered 1"]);
    assert_has(
        &place.run("passtat run -- clang -flto -c helper.c").err,
        &["no link-time optimization was recorded"],
    );
    place.run("passtat run --append -- clang -c main.c");
    assert_eq!(place.json("passtat report")["modules"], 2);
}

#[test]
fn the_doctor_says_what_to_mend() {
    let place = Place::new();
    assert_has(&place.run("passtat doctor --cc clang-19").out, &["LLVM 19", "left a log"]);
    let fake = |banner: &str| {
        format!(
            "#!/bin/sh\n[ \"$1\" = --version ] && echo '{banner}' && exit\necho 'unable to load plugin' >&2; exit 1\n"
        )
    };
    for (banner, advice) in [
        ("clang version 13.0.1", "LLVM 14 or later"),
        ("clang version 17.0.6", "llvm-17-dev"),
        ("Apple clang version 15.0.0", "Apple"),
        ("Vendor clang version 22.1.0", "statically linked or vendor"),
    ] {
        assert_has(
            &place.write("cc", fake(banner)).exits(1, "chmod +x cc; passtat doctor --cc ./cc").out,
            &["mend", advice],
        );
    }
    assert_has(&place.exits(1, "passtat doctor --cc gcc").out, &["is gcc"]);
    assert_has(&place.run("passtat completions bash").out, &["--by"]);
}
