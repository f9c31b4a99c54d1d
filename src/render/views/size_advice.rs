//! What usually shrinks each kind of an output's bytes.

use crate::query::size::options::UsualOptions;
use crate::query::size::overheads::Use;

/// The words of a piece of advice, and the options of a build that has already taken it.
type Cure = (&'static str, &'static [&'static str]);

fn for_c(kind: Use) -> &'static [Cure] {
    match kind {
        Use::Code => &[("-Os or -Oz, which give up some speed", &["-Os", "-Oz"])],
        Use::Exports => &[
            ("-fvisibility=hidden", &["-fvisibility=hidden"]),
            ("-fvisibility-inlines-hidden", &["-fvisibility-inlines-hidden"]),
            ("a version script that exports only the interface", &[]),
        ],
        Use::Unwinding => &[
            ("-fno-exceptions, where nothing throws", &["-fno-exceptions"]),
            (
                "-fno-asynchronous-unwind-tables, where nothing needs a backtrace",
                &["-fno-asynchronous-unwind-tables"],
            ),
        ],
        Use::Relocations => &[
            ("-Wl,-z,pack-relative-relocs", &[]),
            ("hidden visibility or -Wl,-Bsymbolic-functions in a shared library", &["-fvisibility=hidden"]),
        ],
        Use::Debug => {
            &[("-gline-tables-only", &["-gline-tables-only", "-g1"]), ("-gz", &["-gz"]), ("strip", &[])]
        }
        Use::Tables => &[("strip", &[])],
        _ => &[],
    }
}

fn for_rust(kind: Use) -> &'static [Cure] {
    match kind {
        Use::Code => {
            &[("opt-level = \"s\" or \"z\", which give up some speed", &["opt-level=s", "opt-level=z"])]
        }
        Use::Exports => &[("a cdylib in place of a dylib", &[])],
        Use::Unwinding => &[("panic = \"abort\"", &["panic=abort"])],
        Use::Relocations => &[("-Clink-arg=-Wl,-z,pack-relative-relocs", &[])],
        Use::Debug => &[
            ("debug = \"line-tables-only\"", &["debuginfo=line-tables-only"]),
            ("strip = \"debuginfo\"", &["strip=debuginfo", "strip=symbols"]),
        ],
        Use::Tables => &[("strip = \"symbols\"", &["strip=symbols"])],
        _ => &[],
    }
}

pub fn cure(kind: Use, is_rust: bool, options: &UsualOptions) -> Option<String> {
    let all = if is_rust { for_rust(kind) } else { for_c(kind) };
    let open = all.iter().filter(|(_, signs)| !signs.iter().any(|option| options.has(option)));
    Some(Vec::from_iter(open.map(|cure| cure.0)).join("; ")).filter(|words| !words.is_empty())
}
