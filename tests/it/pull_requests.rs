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

    /// Returns what it did.
    fn change(&mut self) -> &'static str {
        let chosen = self.below(self.sources.len());
        let path = self.sources.keys().nth(chosen).unwrap().clone();
        let (bytes, change) =
            (self.sources[&path], ["add", "program", "remove", "rename", "grow", "shrink"][self.below(6)]);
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
        change
    }

    fn run(&self, script: &str) -> Ran {
        self.place.attempt(&format!("export CCACHE_DIR=$PWD/cache; cd tree; {script}"))
    }
}

#[test]
fn no_verdict_on_bytes_is_wrong() {
    let mut told = [0; 3];
    for seed in 0..10 {
        let mut project =
            Project { place: Place::new(), random: Noise(seed), sources: BTreeMap::new(), names: 0 };
        project.place.write("tree/Makefile", MAKEFILE);
        (0..3).for_each(|_| project.add("one"));
        let clean_bytes = |project: &Project| project.run(CLEAN_BYTES).out.trim().parse::<u64>().unwrap();
        assert_eq!(project.run("passtat run -q -o ../old -- make -s").status, 0);
        let (old, change) = (clean_bytes(&project), project.change());
        let is_broken = 100 * clean_bytes(&project) > 102 * old;
        let retry = ["true", "make -s; rm */*.o */app"][project.below(2)];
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
