//! Finds out which LLVM the host has, without touching any of its C++ objects.

use std::ffi::{CStr, c_uint, c_void};

use once_cell::sync::Lazy;

const BUILT_FOR: &str = env!("PASSTAT_LLVM_VERSION");

pub static LLVM_VERSION: Lazy<String> = Lazy::new(|| match host_version() {
    Some(version) if version.contains('.') => version,
    _ => BUILT_FOR.to_owned(),
});

fn symbol(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: the name ends in NUL, and the lookup has no other effect.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address)
}

/// Only the major version before 16, which is told by what the C API has gained.
fn host_version() -> Option<String> {
    if let Some(address) = symbol(c"LLVMGetVersion") {
        type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
        let (mut major, mut minor, mut patch) = (0, 0, 0);
        // SAFETY: that is the function's signature in every LLVM that has it.
        unsafe {
            std::mem::transmute::<*mut c_void, GetVersion>(address)(&mut major, &mut minor, &mut patch)
        };
        return Some(format!("{major}.{minor}.{patch}"));
    }
    let gains = [
        (c"LLVMPointerTypeInContext", "15"),
        (c"LLVMGetGEPSourceElementType", "14"),
        (c"LLVMGetFirstFunction", "13 or older"),
    ];
    gains.into_iter().find(|(name, _)| symbol(name).is_some()).map(|(_, version)| version.to_owned())
}

fn major(version: &str) -> &str {
    version.split(['.', ' ']).next().unwrap_or(version)
}

/// The version of the plugin API that the host speaks.
pub fn api_version() -> u32 {
    let version = host_version().unwrap_or_else(|| BUILT_FOR.to_owned());
    if major(&version).parse().is_ok_and(|major: u32| major >= 22) { 2 } else { 1 }
}

/// The error says why the shim must not be called in this host, and what to do.
pub fn check() -> Result<(), String> {
    let Some(version) = host_version() else {
        return Err("this compiler exports no LLVM for a plugin to use: try a distribution's clang".into());
    };
    let wanted = major(&version);
    if wanted != major(BUILT_FOR) {
        return Err(format!(
            "this plugin was built for LLVM {BUILT_FOR}, and the compiler has LLVM {version}, so nothing is \
             recorded: use the one from `passtat plugin --cc COMPILER`, or rebuild with LLVM_CONFIG=llvm-config-{wanted}"
        ));
    }
    // A build with assertions lays out LLVM's classes differently.
    let host_checks = symbol(c"_ZN4llvm23EnableABIBreakingChecksE").is_some();
    if host_checks != super::shim::passtat_abi_breaking_checks() {
        return Err(format!(
            "this plugin was built for another build of LLVM {version}, and only one has assertions, so nothing \
             is recorded: rebuild with LLVM_CONFIG set to the compiler's own llvm-config"
        ));
    }
    Ok(())
}
