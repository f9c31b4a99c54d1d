//! Compiles `src/plugin/shim`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::abi::LAYOUT;
use crate::llvm::{Llvm, NEWEST_TESTED, major_of};

/// Each group is compiled as one file, since most of the time goes to reading LLVM's headers.
/// The first includes `PassBuilder.h`.
const GROUPS: [&[&str]; 2] = [
    &["callbacks.cpp", "analyses.cpp", "inspect.cpp", "repeat.cpp", "pipeline.cpp"],
    &["ir.cpp", "shapes.cpp", "backend.cpp"],
];

pub fn compile() -> Result<(), String> {
    println!("cargo::rerun-if-changed=src/plugin/shim");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rerun-if-env-changed=PASSTAT_WERROR");
    let llvm = Llvm::for_this_machine()?;
    // An upgrade in place changes this header, and nothing in our environment.
    let version_header = llvm.include_dir.join("llvm/Config/llvm-config.h");
    println!("cargo::rerun-if-changed={}", version_header.display());
    println!("cargo::rustc-env=PASSTAT_LLVM_VERSION={}", llvm.version);
    println!("cargo::rustc-check-cfg=cfg(plugin_api_2)");
    if major_of(&llvm.version) >= Some(22) {
        println!("cargo::rustc-cfg=plugin_api_2");
    }
    // Functions that another LLVM lacks must not stop the load before our version check has run.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,lazy");
    // The host unloads its plugins as it ends, and a timer's signal may still be on its way.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").debug(false).opt_level(2);
    // LLVM's headers are not ours to keep free of warnings.
    build.flag("-isystem").flag(&llvm.include_dir);
    let flags = llvm.query("--cxxflags")?;
    for define in flags.split_whitespace().filter(|flag| flag.starts_with("-D")) {
        build.flag(define);
    }
    // We hand the host standard containers, so we need its library, which it has loaded, and which g++ can't use.
    if flags.split_whitespace().any(|flag| flag == "-stdlib=libc++") {
        let beside = Path::new(&llvm.query("--bindir")?).join("clang++");
        build.compiler(if beside.is_file() { beside } else { "clang++".into() });
        build.flag("-stdlib=libc++").cpp_link_stdlib(None);
    }
    // rustc's LLVM has no type information for ours to refer to.
    build.flag("-fno-rtti").flag("-fno-exceptions").flag("-fvisibility-inlines-hidden");
    build.define("NDEBUG", None);
    // Its check is a missing symbol, which fails the compile. `version.rs` checks with a message.
    build.define("LLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING", "1");
    build.warnings(true).extra_warnings(true);
    build.warnings_into_errors(env::var_os("PASSTAT_WERROR").is_some());
    generate("layout.inc", &layout_checks())?;
    let (shim, failed) = (Path::new("src/plugin/shim"), |error| {
        if major_of(&llvm.version) > Some(NEWEST_TESTED) {
            return format!(
                "the C++ shim, which is tested up to LLVM {NEWEST_TESTED}, did not compile: try a newer passtat"
            );
        }
        format!("the C++ shim did not compile (is g++ installed?): {error}")
    });
    for object in build.clone().file(shim.join("on_load.cpp")).try_compile_intermediates().map_err(failed)? {
        println!("cargo::rustc-link-arg-cdylib={}", object.display());
    }
    for (number, group) in GROUPS.iter().enumerate() {
        let includes: String = group.iter().map(|file| format!("#include \"{file}\"\n")).collect();
        build.file(generate(&format!("group{number}.cpp"), &includes)?);
    }
    build.include(shim).include(out_dir()).try_compile("passtat_shim").map_err(failed)
}

fn out_dir() -> PathBuf {
    env::var_os("OUT_DIR").expect("cargo sets OUT_DIR").into()
}

fn generate(name: &str, text: &str) -> Result<PathBuf, String> {
    let path = out_dir().join(name);
    fs::write(&path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    Ok(path)
}

/// Assertions that the shim lays out the shared types as Rust does.
fn layout_checks() -> String {
    let capitalized = |word: &str| word.get(..1).map(|first| first.to_uppercase() + &word[1..]);
    let check = |&(expression, member, value): &(&str, &str, usize)| {
        let expression =
            expression.replace("{}", &member.split('_').filter_map(capitalized).collect::<String>());
        format!("static_assert({expression} == {value}, \"shim.h and abi.rs disagree\");\n")
    };
    LAYOUT.iter().map(check).collect()
}
