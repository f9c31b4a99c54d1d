//! The command carries what it needs to build the plugin.

use crate::support::*;

#[test]
fn a_lone_binary_builds_its_plugin_once_even_after_an_interruption() {
    let place = Place::new();
    place.write("a.c", "int f(void) { return 1; }");
    let ran = place.run(&format!(
        "{OWN_CACHE}
         cp $(command -v passtat) .; echo left by another release >'my cache'/passtat/build/src/plugin.rs
         timeout -s KILL 1 ./passtat plugin --cc clang-14 2>/dev/null || true
         ./passtat plugin --cc clang-14 >one & ./passtat plugin --cc clang-14 >two; wait $!; cmp one two
         ./passtat run -q -- clang-14 -c a.c; nm -D \"$(cat one)\""
    ));
    assert_has(&ran.out, &["_Unwind_RaiseException"]);
    assert_eq!(ran.err.matches("building the plugin").count(), 1, "{}", ran.err);
    assert_eq!(place.log("passtat-out").functions[0].function, "f");
}

/// Packs the command for LLVM 19 and 22, and unpacks it. What follows has an empty cache, and no cargo or C++ compiler.
const UNPACKED: &str = "
    LLVM_CONFIGS='llvm-config-19 llvm-config-22' $ROOT/scripts/dist.sh $(command -v passtat) dist >/dev/null 2>&1
    tar xf dist/passtat-*.tar.gz; mv passtat-*-linux 'moved here'; dpkg-deb -c dist/passtat_*.deb >listed
    mkdir tools; ln -s $(command -v clang-19 clang-22 clang-14 cp ld mv) $(rustc --print sysroot)/bin/rustc tools
    export PATH=\"$PWD/moved here/bin:$PWD/tools\" XDG_CACHE_HOME=$PWD/cache
";

#[test]
fn the_archive_records_with_no_tools_and_only_with_a_plugin_that_fits() {
    let place = Place::new();
    place.write("a.c", "#include <stdio.h>\nint f(void) { return 1; }").write("a.rs", "pub fn f() {}");
    let ran = place.run(&format!(
        "{UNPACKED}
         for v in 19 22; do passtat run -q -o $v -- clang-$v -O1 -c a.c; done
         passtat run -q -o rust -- rustc --crate-type lib a.rs
         passtat run -q -o lto -- clang-22 -O1 -flto=thin -fuse-ld=lld -shared a.c; passtat doctor --cc clang-19
         echo then >&2; passtat run -q -o 14 -- clang-14 -c a.c
         cp 'moved here'/lib/passtat/llvm-22*/*.so 'moved here'/lib/passtat/llvm-19*
         XDG_CACHE_HOME=$PWD/empty passtat run -q -o misfit -- clang-19 -c a.c -o misfit.o"
    ));
    let (ready, lacking) = ran.err.split_once("then\n").unwrap();
    assert_eq!(ready, "");
    for version in ["19", "22"] {
        assert!(place.log(version).module.llvm.to_string().starts_with(version));
        assert!(!place.steps(version)[0].headers.is_empty());
    }
    assert_eq!((place.logs("rust").len(), place.logs("lto").len()), (1, 2));
    assert_has(lacking, &["no plugin for LLVM 14", "doesn't fit"]);
    assert!(place.logs("misfit").is_empty() && place.path("misfit.o").exists());
    let files = ["./usr/bin/passtat", "man1/passtat-run.1.gz", "completions/passtat", "/libpasstat-clang.so"];
    assert_has(&place.read("listed"), &files);
    assert!(!place.read("listed").contains("passtat-help"));
    let shipped = place.run("cd 'moved here'/share; cat doc/passtat/ARCHITECTURE.md >/dev/null; zcat man/man1/passtat-run.1.gz; cat fish/*/*").out;
    assert!(shipped.contains(".SH EXAMPLES\n.nf\n") && !shipped.contains("\"package\""), "{shipped}");
}

#[test]
fn the_package_holds_every_source() {
    let listed = Place::new().run("cd $ROOT; cargo package --list --allow-dirty").out;
    let sources = Place::new().run("cd $ROOT; find build src -type f").out;
    assert_has(&listed, &sources.lines().chain(["Cargo.lock", "build.rs"]).collect::<Vec<_>>());
}
