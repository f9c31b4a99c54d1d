//! What the two test programs share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

pub const VERSIONS: [u32; 3] = [14, 19, 22];
pub const PASSTAT: &str = env!("CARGO_BIN_EXE_passtat");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A command that the developer's own settings don't reach.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        let is_cargos = text.starts_with("CARGO_")
            && !["CARGO_HOME", "CARGO_REGISTR", "CARGO_NET", "CARGO_HTTP"]
                .iter()
                .any(|kept| text.starts_with(kept));
        let is_ours = text.starts_with("PASSTAT_") && text != "PASSTAT_WERROR";
        if is_cargos
            || is_ours
            || [
                "CC",
                "CXX",
                "COLUMNS",
                "GITHUB_STEP_SUMMARY",
                "MAKEFLAGS",
                "MAKELEVEL",
                "RUSTFLAGS",
                "RUSTC_BOOTSTRAP",
                "RUSTC_WRAPPER",
            ]
            .contains(&&*text)
        {
            command.env_remove(name);
        }
    }
    let beside = PathBuf::from(PASSTAT).with_file_name("");
    command.env("PATH", format!("{}:{}", beside.display(), std::env::var("PATH").unwrap()));
    command.env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
    command
}

/// The plugin for one compiler, from the command's cache.
pub fn plugin_for(compiler: &str) -> String {
    static BUILT: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let build = || {
        let output = command(PASSTAT).args(["plugin", "--cc", compiler]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    built.entry(compiler.to_owned()).or_insert_with(build).clone()
}
