//! The command carries what it needs to build the plugin.

use crate::support::*;

#[test]
fn a_lone_binary_builds_its_plugin_once_even_after_an_interruption() {
    let place = Place::new();
    place.write("a.c", "int f(void) { return 1; }");
    // The shared build directory only saves compiling the dependencies again.
    let ran = place.run(
        "cp $(command -v passtat) .; mkdir -p 'my cache/passtat'
         flock $XDG_CACHE_HOME/passtat/lock cp -a $XDG_CACHE_HOME/passtat/build 'my cache/passtat'
         rm -r 'my cache'/passtat/build/target/release/.fingerprint/passtat-*
         export XDG_CACHE_HOME=\"$PWD/my cache\"; echo left by another release >'my cache'/passtat/build/src/plugin.rs
         timeout -s KILL 1 ./passtat plugin --cc clang-14 2>/dev/null || true
         ./passtat plugin --cc clang-14 >one & ./passtat plugin --cc clang-14 >two; wait $!; cmp one two
         ./passtat run -q -- clang-14 -c a.c",
    );
    assert_eq!(ran.err.matches("building the plugin").count(), 1, "{}", ran.err);
    assert_eq!(place.log("passtat-out").functions[0].function, "f");
}

#[test]
fn the_package_holds_every_source() {
    let listed = Place::new().run("cd $ROOT; cargo package --list --allow-dirty").out;
    let sources = Place::new().run("cd $ROOT; find build src -type f").out;
    assert_has(&listed, &sources.lines().chain(["Cargo.lock", "build.rs"]).collect::<Vec<_>>());
}
