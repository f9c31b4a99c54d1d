//! Whatever goes wrong, the compile succeeds and no log is lost.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

const SOURCE: &str = "int twice(int x) { return 2 * x; }\n";

#[test]
fn racing_compilers_each_get_a_name() {
    let place = Place::new();
    place.write("a.ll", "define void @f() {\n ret void\n}\n").run(
        "umask 027; export PASSTAT_MODULE= PASSTAT_UNIQUE=
         seq 64 | xargs -P 64 -I{} opt -load-pass-plugin=$PLUGIN -passes=dce -disable-output a.ll",
    );
    let ids: std::collections::BTreeSet<_> =
        place.logs("passtat-out").into_iter().map(|log| log.module.id).collect();
    assert_eq!(ids.len(), 64);
    assert_eq!(
        place.path("passtat-out/statistics-63.log").metadata().unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn odd_names_come_back_as_they_were() {
    let long = format!("{}.c", "é".repeat(124));
    for name in [b"a b:c%41.c".as_slice(), b"caf\xe9\n.c", long.as_bytes()] {
        let place = Place::new();
        place.write(
            OsStr::from_bytes(name),
            r#"int f(void) __asm__("a b:%20\xff,é"); int f(void) { return 1; }"#,
        );
        let ran = place
            .run("PASSTAT_COLLECT=all PASSTAT_DIR='o: %/é' clang -O1 -fpass-plugin=$PLUGIN -w -c *.c -o a.o");
        assert_eq!(ran.err, "");
        let log = place.log("o: %/é");
        assert_eq!(log.source.as_bytes(), name);
        assert_eq!(log.functions[0].function.as_bytes(), b"a b:%20\xff,\xc3\xa9");
        assert_eq!(log.fingerprints[1].uses, [log.functions[0].function.clone()]);
    }
}

#[test]
fn a_log_that_cannot_be_written_costs_one_line() {
    // A limit on file size stands in for a full disk.
    for (set_up, cause) in [("touch passtat-out", "cannot write to"), ("ulimit -f 2", "too large")] {
        let place = Place::new();
        let ran = place
            .write("a.c", SOURCE)
            .run(&format!("{set_up}; clang -O2 -fpass-plugin=$PLUGIN -c a.c; test -s a.o"));
        assert_eq!(ran.err.lines().count(), 1, "{}", ran.err);
        assert_has(&ran.err, &["passtat: ", cause]);
        assert!(!place.path("passtat-out").is_dir() || place.files("passtat-out").is_empty());
    }
}

#[test]
fn a_plugin_for_another_llvm_names_both_and_lets_the_compile_succeed() {
    for host in VERSIONS {
        for built_for in VERSIONS.into_iter().filter(|&other| other != host) {
            let place = Place::on(host);
            let plugin = plugin(built_for);
            let ran = place
                .write("a.c", SOURCE)
                .run(&format!("clang -O2 -fpass-plugin={plugin} -c a.c; test -s a.o"));
            assert_has(
                &ran.err,
                &[&format!("built for LLVM {built_for}"), &format!("has LLVM {host}"), "passtat plugin"],
            );
            assert!(!place.path("passtat-out").exists());
        }
    }
}

#[test]
fn loading_twice_records_once() {
    for version in VERSIONS {
        let place = Place::on(version);
        place
            .write("a.c", SOURCE)
            .run("cp $PLUGIN copy.so; clang -O2 -fpass-plugin={$PLUGIN,$PLUGIN,./copy.so} -c a.c");
        assert_books_balance(&place.log("passtat-out"));
    }
}
