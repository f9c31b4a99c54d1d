//! How the loader and the wrappers inside a build talk to `passtat run`. Their stderr won't do: a
//! build system may hide it, or store it and replay it in later builds.
//!
//! A question, and its answer, is a list of words that each end in NUL.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use super::gaps::Omission;

/// Names a directory that lasts as long as the run. Not a setting: only `passtat run` sets it.
pub const SCRATCH: &str = "PASSTAT_SCRATCH";
pub const SOCKET: &str = "socket";

pub fn words_of(bytes: &[u8]) -> Vec<OsString> {
    let words = bytes.split_inclusive(|&byte| byte == 0).filter_map(|word| word.strip_suffix(b"\0"));
    words.map(|word| OsStr::from_bytes(word).to_owned()).collect()
}

pub fn send(mut stream: &UnixStream, words: &[impl AsRef<OsStr>]) -> io::Result<()> {
    stream.write_all(
        &words.iter().flat_map(|word| [word.as_ref().as_bytes(), b"\0"]).collect::<Vec<_>>().concat(),
    )?;
    stream.shutdown(Shutdown::Write)
}

pub fn receive(mut stream: &UnixStream) -> io::Result<Vec<OsString>> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).map(|_| words_of(&bytes))
}

/// The answer is empty if the run is over. That is no reason to fail a compile.
pub fn ask(words: &[&OsStr]) -> Vec<OsString> {
    let attempt = || {
        let stream = UnixStream::connect(Path::new(&env::var_os(SCRATCH)?).join(SOCKET)).ok()?;
        send(&stream, words).and_then(|()| receive(&stream)).ok()
    };
    attempt().unwrap_or_default()
}

pub fn tell_of(omission: &Omission) {
    ask(&["gap".as_ref(), serde_json::to_string(omission).expect("it is plain data").as_ref()]);
}
