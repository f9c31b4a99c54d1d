//! Facts about the process that the plugin finds itself in.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use once_cell::sync::Lazy;

use super::ffi::system;

const KNOWN_HOSTS: [&str; 4] = ["clang", "lld", "rustc", "opt"];

/// These keep a pipeline on one thread, and their module past its end. Others get no timers.
pub fn is_known_host() -> bool {
    KNOWN_HOSTS.contains(&HOST.as_str())
}

/// `clang`, `opt`, `lld` or `rustc`, whatever version or target the program's name adds.
pub static HOST: Lazy<String> = Lazy::new(|| {
    let program = env::current_exe().unwrap_or_default();
    let name = program.file_name().unwrap_or("unknown".as_ref()).to_string_lossy();
    let is_word_of_name =
        |host: &&str| name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word == *host);
    KNOWN_HOSTS.into_iter().find(is_word_of_name).unwrap_or(&name).to_owned()
});

/// rustc's `--crate-name`, else what it derives from the source's name.
pub static CRATE: Lazy<Option<String>> = Lazy::new(|| {
    if *HOST != "rustc" {
        return None;
    }
    let words: Vec<String> = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let separate = words.windows(2).find(|pair| pair[0] == "--crate-name").map(|pair| pair[1].as_str());
    let joined = || words.iter().find_map(|word| word.strip_prefix("--crate-name="));
    let source = || words.iter().find_map(|word| word.strip_suffix(".rs")?.rsplit('/').next());
    separate.or_else(joined).or_else(source).map(|name| name.replace('-', "_"))
});

pub static TOKEN: Lazy<String> = Lazy::new(|| format!("{:016x}", random()));

/// `std` seeds each thread's hash keys from the system, which spares us a dependency.
pub fn random() -> u64 {
    RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}

pub fn nanoseconds_since_1970() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_nanos() as u64)
}

/// Good to one tick of the kernel's, 10 ms. The time of our loading won't do: some clangs load
/// plugins after the front end.
pub fn age() -> Option<Duration> {
    static STARTED: Lazy<Option<Duration>> = Lazy::new(|| {
        let stat = fs::read("/proc/self/stat").ok()?;
        // The program's name, in brackets, may hold spaces. The start time is the 20th field after.
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let ticks: u64 = std::str::from_utf8(after_name).ok()?.split_whitespace().nth(19)?.parse().ok()?;
        Some(Duration::from_secs(ticks) / system::kernel_ticks_per_second()?)
    });
    system::time_since_boot()?.checked_sub((*STARTED)?)
}
