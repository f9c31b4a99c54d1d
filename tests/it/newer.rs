//! An LLVM is never refused for being new. The compilers here are LLVM 22's, under another number.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

const OPTIMIZE: &str = "opt-99 -passes=instcombine -S a.ll -o b.ll";

/// Puts a script in `bin`.
fn install(place: &Place, name: &str, script: &str) {
    place.write(format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(place.path("bin").join(name), Permissions::from_mode(0o755)).unwrap();
}

fn install_config(place: &Place, major: u32, headers: &str) {
    let script = format!(
        "case $1 in --version) echo {major}.1.0;; --includedir) echo {headers};; *) llvm-config-22 $1;; esac"
    );
    install(place, &format!("llvm-config-{major}"), &script);
}

/// An `opt-99` that runs `script` unless it is asked for its version.
fn install_opt(place: &Place, script: &str) {
    let version = "[ \"$1\" = --version ] && echo 'LLVM version 99.1.0' && exit";
    install_host(place, "opt-99", &format!("{version}\n{script}"));
}

#[track_caller]
/// A program that offers LLVM's symbols, as a compiler does, and then becomes the script.
fn install_host(place: &Place, name: &str, script: &str) {
    install(place, &format!("{name}.sh"), script);
    let path = place.path(format!("bin/{name}.sh")).display().to_string();
    let main =
        format!("int main(int n, char **words) {{ unsetenv(\"LD_PRELOAD\"); execv(\"{path}\", words); }}");
    place.write(
        "host.c",
        format!("#include <stdlib.h>\n#include <unistd.h>\nvoid _ZN4llvm4errsEv(void) {{}}\n{main}"),
    );
    place.run(&format!("gcc -rdynamic host.c -o bin/{name}"));
}

fn assert_one_reason(said: &str, parts: &[&str]) {
    let reasons: Vec<_> = said.lines().filter(|line| line.contains(parts[0])).collect();
    assert_eq!(reasons.len(), 1, "{said}");
    assert_has(reasons[0], parts);
}

#[test]
fn a_rustc_with_no_headers_builds_as_ever_and_its_steps_are_recorded() {
    for major in [24, 99] {
        let place = Place::new();
        let rustc = place.run("rustc --print sysroot").out.trim().to_owned() + "/bin/rustc";
        let version = format!("{rustc} -vV | sed 's/^LLVM version.*/LLVM version: {major}.1.0/'");
        install_host(&place, "rustc", &format!("[ \"$1\" = -vV ] && {version} && exit\nexec {rustc} \"$@\""));
        place.write("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2021\"\n");
        place.write("src/main.rs", "fn main() { println!(\"whole\") }");
        for (build, program) in
            [("cargo build -q --release", "target/release/app"), ("rustc src/main.rs", "main")]
        {
            let ran = place.run(&format!(
                "export PATH=$PWD/bin:$PATH RUSTC=$PWD/bin/rustc; {build}; mv {program} plain; rm -rf target passtat-out
                 passtat run -- {build}; cmp plain {program}"
            ));
            assert_one_reason(&ran.err, &["found no headers", &format!("llvm-{major}-dev")]);
            assert!(
                place.run_file("passtat-out").steps.iter().any(|step| step.tool == "rustc"),
                "{}",
                ran.err
            );
        }
    }
}

#[test]
fn a_clang_whose_headers_do_not_fit_is_found_on_path_and_still_compiles() {
    for major in [24, 99] {
        let place = Place::new();
        let version = format!("[ \"$1\" = --version ] && echo 'clang version {major}.1.0' && exit");
        install_host(&place, &format!("clang-{major}"), &format!("{version}\nsleep 0.2; exec gcc \"$@\""));
        install_config(&place, major, &place.path("include").display().to_string());
        place
            .write("include/llvm/Passes/PassBuilder.h", "")
            .write("include/llvm/ADT/StringRef.h", "#error changed\n");
        let ran = place
            .write("a.c", "int x;\n")
            .run(&format!("PATH=$PWD/bin:$PATH; passtat run -- clang-{major} -c a.c -o a.o; test -s a.o"));
        assert_one_reason(&ran.err, &["did not build", &format!("LLVM {major}.1.0"), "try a newer passtat"]);
        assert!(!place.run_file("passtat-out").steps.is_empty());

        let ran = place.exits(2, "rm bin/llvm-config-*; PATH=$PWD/bin $(which passtat) plugin");
        assert_has(&ran.err, &[&format!("found no headers for LLVM {major}")]);
    }
}

#[test]
fn a_plugin_that_builds_records_if_it_passes_its_probe_and_is_kept_out_if_it_crashes() {
    let place = Place::new();
    place.write("a.ll", "define i32 @f(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n");
    install_config(&place, 99, "/usr/lib/llvm-22/include");
    place.write(
        "99.c",
        "void LLVMGetVersion(unsigned *a, unsigned *b, unsigned *c) { *a = 99, *b = 1, *c = 0; }",
    );
    place.run(&format!("{OWN_CACHE} gcc -shared -fPIC 99.c -o bin/99.so"));
    let commands = [OPTIMIZE.to_owned(), format!("sh -c '{OPTIMIZE}'")];
    let record = |command: &str| {
        place.run(&format!(
            "PATH=$PWD/bin:$PATH XDG_CACHE_HOME=\"$PWD/my cache\"; rm -rf b.ll passtat-out; passtat run -- {command}"
        ))
    };

    install_opt(&place, "LD_PRELOAD=$(dirname $0)/99.so exec opt-22 \"$@\"");
    let doctor = "PATH=$PWD/bin:$PATH XDG_CACHE_HOME=\"$PWD/my cache\" passtat doctor --cc opt-99";
    assert_has(&place.run(doctor).out, &["LLVM 99", "left a log"]);

    install_opt(&place, "case $1 in *-load-pass-plugin*) kill -SEGV $$;; esac; exec opt-22 \"$@\"");
    for command in &commands {
        assert_one_reason(&record(command).err, &["fails with the plugin", "LLVM 99"]);
        assert_has(&place.read("b.ll"), &["ret i32 %x"]);
    }
}
