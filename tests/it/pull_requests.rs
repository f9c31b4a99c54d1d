//! Random projects and pull requests: a verdict agrees with `size -A` on clean builds, or can't tell.

use std::collections::BTreeMap;

use crate::made_up::Noise;
use crate::support::*;

const MAKEFILE: &str = "CC=ccache clang\nall: $(addsuffix app,$(wildcard */))\n.SECONDARY:\n.SECONDEXPANSION:\n\
                        %/app: $$(subst .c,.o,$$(wildcard $$*/*.c))\n\t$(CC) $^ -o $@\n";
const CLEAN_BYTES: &str =
    "rm -rf ../clean; cp -r . ../clean; cd ../clean; rm -f */*.o */app; CCACHE_DISABLE=1 make -s
                           size -A */app | awk '$3 > 0 && $1 ~ /^[.]/ { all += $2 } END { print all }'";

struct Project {
    place: Place,
    random: Noise,
    /// By path, the bytes of its table.
    sources: BTreeMap<String, u64>,
    names: u64,
}

impl Project {
    fn below(&mut self, count: usize) -> usize {
        self.random.around(1_000_000) as usize / 1000 % count
    }

    fn set(&mut self, path: String, bytes: u64) {
        self.names += 1;
        self.place
            .write(format!("tree/{path}"), format!("const char table{}[{bytes}] = {{1}};\n", self.names));
        self.sources.insert(path, bytes);
    }

    fn add(&mut self, program: &str) {
        self.place.write(format!("tree/{program}/main.c"), "int main(void) {}\n");
        let bytes = self.random.around(40_000);
        self.set(format!("{program}/s{}.c", self.names), bytes);
    }

    fn change(&mut self, change: &str) {
        let chosen = self.below(self.sources.len());
        let path = self.sources.keys().nth(chosen).unwrap().clone();
        let bytes = self.sources[&path];
        match change {
            "add" => self.add("one"),
            "program" => self.add("two"),
            "grow" => self.set(path, bytes + 30_000),
            "shrink" => self.set(path, bytes / 2),
            _ => {
                self.sources.remove(&path);
                self.place.run(&format!("rm tree/{path} tree/{}/app", &path[..3]));
                if change == "rename" {
                    self.set(path.replace("/s", "/renamed"), bytes);
                }
            }
        }
    }

    fn run(&self, script: &str) -> Ran {
        self.place.attempt(&format!("export CCACHE_DIR=$PWD/cache; cd tree; {script}"))
    }
}

#[test]
fn no_verdict_on_bytes_is_wrong() {
    let mut told = [0; 3];
    let changes = ["add", "program", "remove", "rename", "grow", "shrink"];
    let cases =
        changes.iter().flat_map(|change| ["true", "make -s; rm */*.o */app"].map(|retry| (change, retry)));
    for (seed, (change, retry)) in (0..).zip(cases) {
        let mut project =
            Project { place: Place::new(), random: Noise(seed), sources: BTreeMap::new(), names: 0 };
        project.place.write("tree/Makefile", MAKEFILE);
        (0..3).for_each(|_| project.add("one"));
        let clean_bytes = |project: &Project| project.run(CLEAN_BYTES).out.trim().parse::<u64>().unwrap();
        assert_eq!(project.run("passtat run -q -o ../old -- make -s").status, 0);
        let old = clean_bytes(&project);
        project.change(change);
        let is_broken = 100 * clean_bytes(&project) > 102 * old;
        for (recording, missing) in [("", ""), ("", "--missing unchanged"), ("--base ../old", "")] {
            let script = format!(
                "cp -a . ../saved; {retry}; passtat run -q {recording} -o ../new -- make -s || exit 3
                 passtat diff ../old ../new {missing} --budget 'bytes<=+2%' || echo status $?; rm -r ../new; cd ..; rm -r tree; mv saved tree"
            );
            let ran = project.run(&script);
            let status =
                ran.out.rsplit_once("status ").map_or(0, |(_, status)| status.trim().parse().unwrap());
            assert!(
                ran.status == 0 && [usize::from(is_broken), 2].contains(&status),
                "{seed} {change} {script}\n{}{}",
                ran.out,
                ran.err
            );
            assert!(
                status < 2 || recording.is_empty(),
                "with a base it can tell: {seed} {change}\n{}",
                ran.out
            );
            told[status] += 1;
        }
    }
    assert!(told[0] > 0 && told[1] > 0, "{told:?}");
}

#[test]
fn products_are_weighed_whatever_their_version_linker_or_machine() {
    let place = Place::new();
    let grown = |old: &str, new: &str| {
        for (name, bytes, build) in [("old", 16, old), ("new", 1016, new)] {
            place.write(
                "a.c",
                format!("const char table[{bytes}] = {{1}}; const char *main(void) {{ return table; }}"),
            );
            place.run(&format!("rm -rf {name}; passtat run -q -o {name} -- clang -w -O1 a.c {build}"));
        }
        let budget =
            &place.json("passtat diff old new --missing unchanged --budget 'bytes<=+1MiB'")["budgets"][0];
        budget["new"].as_i64().unwrap() - budget["old"].as_i64().unwrap()
    };
    let wasm = "--target=wasm32 -nostdlib -Wl,--no-entry,--export-all";
    for (old, new) in [
        ("-fuse-ld=lld", "-fuse-ld=lld"),
        (wasm, wasm),
        ("-shared -fPIC -o l.so.1.2", "-shared -fPIC -o l.so.1.3"),
    ] {
        assert!((990..1020).contains(&grown(old, new)), "{new}");
    }
    place.run("passtat run -q -o windows -- clang -w --target=x86_64-w64-mingw32 -c a.c; passtat run -q --append -o windows -- clang -w -c a.c -o elf.o");
    assert_has(
        &place.exits(2, "passtat diff windows windows --budget 'bytes<=+1%' -o page.md; exit $?").err,
        &["bytes of a.o are not known"],
    );
    place.exits(2, "passtat diff old none --budget 'bytes<=+1%' -o page.md");
    assert_has(&place.read("page.md"), &["Can't tell", "cannot read none"]);
}

/// Two programs that share `common.c`, of which `one` is built and recorded as `old`.
fn one_of_two_programs(flags: &str, targets: &str) -> Place {
    let place = Place::new();
    place.write("common.c", "const char table[50000] = {1}; int f(int x) { return table[x]; }");
    for name in ["one.c", "two.c"] {
        place.write(name, "int f(int); int main(int n, char **v) { return f(n); }");
    }
    place.write(
        "Makefile",
        format!("CC=clang\nLDFLAGS={flags}\nall: $(TARGETS)\none: one.o common.o\ntwo: two.o common.o\n"),
    );
    place.run(&format!("TARGETS='{targets}' passtat run -q -o old -- make -s"));
    place
}

#[test]
fn a_second_program_is_not_the_first_renamed_though_they_share_a_source() {
    for flags in ["", "-s"] {
        let place = one_of_two_programs(flags, "one");
        place.run("touch two.c; TARGETS='one two' passtat run -q -o new -- make -s");
        for budget in ["bytes<=+2%", "instructions<=+2%"] {
            place.exits(2, &format!("passtat diff old new --budget '{budget}'"));
            place.exits(1, &format!("passtat diff old new --missing unchanged --budget '{budget}'"));
        }
        place.run("passtat run -q -o renamed -- clang one.o common.o -s -o three");
        place.run("passtat diff old renamed --missing unchanged --budget 'bytes<=+2%'");
    }
}

#[test]
fn a_program_that_was_not_linked_again_is_not_unchanged_if_its_object_is_not() {
    let place = one_of_two_programs("", "one two");
    place.run("sed -i s/50000/53000/ common.c; TARGETS=one passtat run -q -o new -- make -s");
    assert_has(
        &place.exits(2, "passtat diff old new --missing unchanged --budget 'bytes<=+4%'").err,
        &["two"],
    );
    place.run("echo wrong >common.c; TARGETS=one passtat run -q -o failed -- make -s || true");
    place.exits(2, "passtat diff old failed --each file --budget 'bytes<=+1%'");
}

#[test]
fn a_step_that_was_skipped_is_no_saving() {
    let place = Place::new();
    for (side, steps) in [("old", [("cc", 10), ("ld", 60)].as_slice()), ("new", &[("cc", 30)])] {
        let mut lines = format!("Run /b format:1 id:{side} status:0 exact:1 #Lines:{}\n", steps.len() + 1);
        for (tool, seconds) in steps {
            lines += &format!(
                "Step /b pid:{seconds} tool:{tool} output:{tool}.out CpuTime[ns]:{seconds}000000000\n"
            );
        }
        place.write(format!("{side}/0000000000000000.run"), lines);
    }
    assert_has(&place.exits(2, "passtat diff old new --budget 'time<=+10%'").err, &["ld.out"]);
    place.exits(1, "passtat diff old new --missing unchanged --budget 'time<=+10%'");
    place.run("passtat diff old new --missing removed --budget 'time<=+10%'");
}

#[test]
fn a_new_source_that_a_cache_answered_is_never_taken_as_unchanged() {
    let place = Place::new();
    place.write("a.c", "int a(void) { return 1; }");
    place
        .write("Makefile", "export CCACHE_DIR=cache\nCC=ccache clang\nall: $(subst .c,.o,$(wildcard *.c))\n");
    place.run("passtat run -q -o old -- make -s; echo 'int b(void) { return 2; }' >b.c; make -s; rm b.o");
    place.run("passtat run -q -o new -- make -s; rm b.o; passtat run -q --base old -o based -- make -s");
    place.run("passtat run -q --base based -o rolled -- make -s");
    for budget in ["instructions<=+0", "source_bytes<=+0"] {
        assert_has(
            &place.exits(2, &format!("passtat diff old new --missing unchanged --budget '{budget}'")).err,
            &["b.c"],
        );
        assert_has(&place.exits(2, &format!("passtat diff old rolled --budget '{budget}'")).err, &["cache"]);
    }
}

#[test]
fn a_source_that_changed_is_not_unchanged_though_its_object_is() {
    let place = Place::new();
    place.write("a.c", "int a;\n").write("Makefile", "export CCACHE_DIR=cache\nCC=ccache clang\nall: a.o\n");
    place.run("passtat run -q -o old -- make -s; echo '#include <stdio.h>' >>a.c; make -s; rm a.o");
    place.run("passtat run -q -o new -- make -s");
    assert_has(
        &place.exits(2, "passtat diff old new --missing unchanged --budget 'source_bytes<=+5%'").err,
        &["a.o"],
    );
}

#[test]
fn a_base_leaves_behind_what_left_the_build() {
    let place = Place::new();
    place.write("a.c", "int main(void) {}").write("b.c", "int b(void) { return 2; }").write("c.c", "int c;");
    place.write("Makefile", "CC=clang\n$(NAME): $(subst .c,.o,$(wildcard *.c))\n\t$(CC) $^ -o $@\n");
    place.run("NAME=app passtat run -q -o old -- make -s");
    place.run("NAME=tool passtat run -q --base old -o renamed -- make -s");
    place.run("rm b.c tool; NAME=tool passtat run -q --base renamed -o removed -- make -s");
    for (old, new) in [("old", "renamed"), ("renamed", "removed")] {
        place.run(&format!("passtat diff {old} {new} --budget 'bytes<=+0' --budget 'instructions<=+0' --budget 'source_bytes<=+0'"));
    }

    place.write("c/src/main.rs", "fn main() {}").write("c/src/lib.rs", "pub fn f() {}");
    place.write(
        "c/Cargo.toml",
        "[package]\nname = 'c'\nversion = '0.1.0'\n[profile.dev]\nincremental = false\n",
    );
    place.run("cd c; passtat run -q -o old -- cargo build -q; sed -i s/0.1.0/0.2.0/ Cargo.toml");
    place.run("cd c; passtat run -q --base old -o new -- cargo build -q; passtat diff old new --budget 'instructions<=+0' --budget 'bytes<=+1%'");
}

#[test]
fn an_archive_with_a_member_that_cannot_be_weighed_is_not_weighed() {
    let place = Place::new();
    place.write("a.c", "int a;").write("b.c", "int b;");
    place.run(
        "passtat run -q -o out -- sh -c 'clang -c a.c; clang -flto -c b.c; ar rc l.a a.o b.o'; clang -c a.c",
    );
    assert_has(&place.attempt("passtat size out").err, &["l.a"]);
}

/// The figures of a recording that are exact.
fn exact_figures(place: &Place, directory: &str) -> [serde_json::Value; 3] {
    let (report, size) = (
        place.json(&format!("passtat report {directory}")),
        place.json(&format!("passtat size {directory}")),
    );
    [report["modules"].clone(), report["instructions_after"].clone(), size["bytes"].clone()]
        .map(|it| it.as_u64().unwrap().into())
}

#[test]
fn a_rolled_baseline_is_whole_after_a_revert() {
    let place = Place::new();
    let manifest = |name: &str, rest: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\n{rest}");
    place.write("c/dep/Cargo.toml", manifest("dep", "")).write("c/dep/build.rs", "fn main() {}");
    place.write("c/dep/src/lib.rs", "pub fn f(x: u8) -> u8 { x / 3 }");
    place.write("c/src/main.rs", "fn main() { #[cfg(feature = \"dep\")] dep::f(9); }");
    place.write(
        "c/Cargo.toml",
        manifest(
            "c",
            "[dependencies]\ndep = { path = 'dep', optional = true }\n[profile.dev]\nincremental = false",
        ),
    );
    place.run("cd c; passtat run -q -o ../0 -- cargo build -q -F dep; passtat run -q --base ../0 -o ../1 -- cargo build -q");
    place.run("cd c; passtat run -q --base ../1 -o ../2 -- cargo build -q -F dep; passtat run -q --base ../2 -o ../3 -- cargo build -q");
    let figures = ["0", "1", "2", "3"].map(|directory| exact_figures(&place, directory));
    assert_eq!(figures[..2], figures[2..]);
    assert_eq!(place.json("passtat report 1")["files"].as_array().unwrap().len(), 1);
    place.exits(1, "passtat diff 1 2 --budget 'instructions<=+1%'");
    assert_eq!(
        place
            .run("passtat diff 2 3 --budget 'instructions<=+0' --budget 'bytes<=+0'; passtat trend 0 1 2 3")
            .err,
        ""
    );
}

#[test]
fn a_rolled_baseline_outlives_a_failure_and_says_what_it_never_saw() {
    let place = Place::new();
    place.write("a.c", "int a(void) { return 1; }").write("b.c", "int b(void) { return 2; }");
    place.write("Makefile", "CC=clang\nCFLAGS=-MMD\nl.a: $(subst .c,.o,$(wildcard *.c))\n\t$(RM); ar rc $@ $($(IN))\n-include *.d\n");
    let roll = |from: u32, edit: &str, how: &str| {
        place
            .attempt(&format!(
                "sleep .02; {edit}; passtat run -q --base {from} -o {} -- make -s {how}",
                from + 1
            ))
            .err
    };
    let (whole, in_place) = ("IN=^ RM='rm -f l.a'", "IN=? RM=:");
    place.run(&format!("passtat run -q -o 0 -- make -s {whole}"));
    roll(0, "echo wrong >>a.c", whole);
    roll(1, "sed -i s/wrong// a.c", whole);
    roll(2, "touch b.c", in_place);
    assert_eq!(
        ["2", "3"].map(|it| exact_figures(&place, it)),
        ["0", "0"].map(|it| exact_figures(&place, it))
    );
    roll(3, "mv a.c c.c", whole);
    place.run("passtat diff 2 4 --budget 'instructions<=+0'");
    assert_has(
        &roll(4, "echo 'int d(void) { return 4; }' >d.c; make -s d.o", whole),
        &["the base lacks", "d.o"],
    );
    place.exits(2, "passtat diff 4 5 --budget 'instructions<=+0'");
}
