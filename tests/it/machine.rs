//! Machine instructions, against llvm-objdump.

use std::collections::BTreeMap;

use crate::support::*;

const SOURCE: &str = "static __attribute__((noinline)) int twin(int *p) { return p[N] * N; }\n\
                      __attribute__((weak)) int shared(int a) { return a * 77; }\n\
                      int NAME(int *p, int n) { int s = 0; while (n--) s += twin(p + n); return s; }\n";

fn sums(place: &Place, line: &str, key: &str, figure: &str) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for row in place.json(line)["opcodes"].as_array().unwrap() {
        *sums.entry(row[key].as_str().unwrap_or_default().to_owned()).or_default() +=
            row[figure].as_u64().unwrap();
    }
    sums
}

#[test]
fn mnemonics_equal_objdumps_and_each_function_has_its_bytes() {
    for target in ["x86_64", "aarch64"] {
        let place = Place::new();
        place.write("a.c", SOURCE).write("b.c", SOURCE).write("build", format!(
            "cc='clang --target={target}-linux-gnu -O2 -fPIC -ffunction-sections -fno-unique-section-names'\n\
             $cc -DN=1 -DNAME=a -c a.c; $cc -DN=900 -DNAME=b -c b.c; $1"
        ));
        place.run("PASSTAT_COLLECT=+machine passtat run -q -o out -- sh -e build 'ld.lld-22 -shared a.o b.o -o l.so'");
        let mut expected = BTreeMap::new();
        for line in place.run("llvm-objdump-22 -dz --no-show-raw-insn l.so").out.lines() {
            if let Some(mnemonic) = line.split('\t').nth(1).filter(|_| line.starts_with(' ')) {
                *expected.entry(mnemonic.to_owned()).or_default() += 1;
            }
        }
        assert_eq!(sums(&place, "passtat histogram out --at machine", "opcode", "count"), expected);

        place.run("PASSTAT_COLLECT=+machine passtat run -q -o archive -- sh -e build 'ar rc l.a a.o b.o'");
        for (file, recording) in [("a", "out"), ("b", "out"), ("b", "archive")] {
            let mut expected = BTreeMap::new();
            for line in place.run(&format!("llvm-nm-22 -S -td {file}.o | grep ' [Tt] [a-z]'")).out.lines() {
                let words = Vec::from_iter(line.split(' '));
                expected.insert(words[3].to_owned(), words[1].parse().unwrap());
            }
            let line = format!("passtat histogram {recording} --at machine --by function --file {file}.c");
            let mut bytes = sums(&place, &line, "function", "bytes");
            assert_eq!(bytes.remove("shared").is_some(), file == "a");
            assert_eq!(bytes, expected);
        }
        let shared =
            &place.json("passtat histogram out --at machine --by function --function shared")["opcodes"][0];
        assert_eq!(shared["instructions"], 2);
    }
}

#[test]
fn diff_compares_mnemonics_and_names_both_llvms() {
    let place = Place::new();
    place.write("a.c", "int f(int a, int b) { return a OP b; }").run(
        "PASSTAT_COLLECT=+machine passtat run -q -o old -- clang-19 --target=aarch64 -O2 -DOP=+ -c a.c
         PASSTAT_COLLECT=+machine passtat run -q -o new -- clang-22 --target=aarch64 -O2 -DOP=% -c a.c
         passtat run -q -o plain -- clang-22 -DOP=% -c a.c",
    );
    let json = place.json("passtat diff old new");
    let changes = json["machine"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", it["opcode"], it["delta_bytes"]));
    assert_eq!(Vec::from_iter(changes), [r#""add" -4"#, r#""msub" 4"#, r#""sdiv" 4"#]);
    assert_has(&place.run("passtat diff old new").out, &["from LLVM 19.", "from LLVM 22."]);
    for line in ["diff old plain --by machine", "histogram plain --at machine"] {
        assert_has(&place.exits(2, &format!("passtat {line}")).err, &["PASSTAT_COLLECT=+machine"]);
    }
    assert_has(&place.exits(2, "passtat histogram new --at machine --opcode sdv").err, &["sdiv"]);
}
